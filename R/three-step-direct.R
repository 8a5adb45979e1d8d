# Vermunt and Magidson's (2021) step two, for covariates that act on the indicators directly. Step one
# has them on class as well, and the errors of assignment depend on them.

check_direct_step_one <- function(fit, covariates, settings) {
  if (is.null(fit$problem$covariates)) {
    fail("argument", "`method` = \"DIF\" needs a `fit` whose `covariates` are those with direct effects.")
  }
  on_class <- all.vars(fit$design$terms)
  lacking <- setdiff(family_of(fit$problem)$given_names(fit), on_class)
  if (length(lacking) > 0) {
    fail("argument", "%s has direct effects, so the fit needs it among its `covariates` too.", quote_names(lacking))
  }
  lacking <- setdiff(on_class, if (is.character(covariates)) covariates else all.vars(covariates))
  if (length(lacking) > 0) fail("argument", "`covariates` must include %s, as step one does.", quote_names(lacking))
  if (settings$assignment != "modal") fail("argument", "`method` = \"DIF\" needs modal assignment.")
}

# A function of the posterior that gives, by row and true class, the probability of the row's own
# assignment. Each class has a logit of the assignments on the covariates, weighted by its posterior.
# A nearby posterior gets one Newton step from the fit to `rows`.
errors_by_row <- function(fit, rows, assignments) {
  design <- do.call(cbind, unname(fit$problem$covariates))[rows$is_used, , drop = FALSE]
  part <- logit_part(qr.Q(qr(design)) * sqrt(nrow(design)), fit$classes)
  own_log <- function(theta) rowSums(assignments * part$log_joint(theta))
  of_class <- function(posterior) {
    weights <- rows$weights * posterior / sum(rows$weights)
    gradient <- function(theta) drop(weights %*% part$scores(theta, assignments))
    theta <- stats::nlminb(
      part$start, function(theta) -sum(weights * own_log(theta)), function(theta) -gradient(theta),
      lower = -200, upper = 200, control = list(rel.tol = 1e-14, sing.tol = 1e-20)
    )$par
    hessian <- numeric_jacobian(gradient, theta)
    inverse <- invert_information(-(hessian + t(hessian)) / 2, diag(length(theta)))$inverse
    pull <- part$scores(theta, assignments) %*% inverse
    function(moved) exp(own_log(theta + drop((rows$weights * (moved - posterior)) %*% pull) / sum(rows$weights)))
  }
  fits <- lapply(matrix_columns(rows$posterior, ""), of_class)
  function(posterior) mapply(function(fitted, moved) fitted(moved), fits, matrix_columns(posterior, ""))
}
