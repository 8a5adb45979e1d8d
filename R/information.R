# From the engine's information matrices to the covariance of the estimates.

covariance_types <- c("robust", "observed", "outer")

# Directions with less than this share of the complete-data information are not identified.
least_information <- 1e-6

# For candidates of one model: each one's matrices, and `outer` for their scores side by side.
measure_information <- function(fit, candidates, threads = NULL) {
  if (!is.null(fit$problem$priors)) {
    fail("argument", "A fit with a prior has no likelihood-based standard errors. Use the bootstrap.")
  }
  if (min(field(candidates, "npar", 0L)) == 0) fail("argument", "A fit without free parameters has no information.")
  if (max(field(candidates, "npar", 0L)) > limits$parameters) {
    fail("limit", "Standard errors are for at most %s.", count_of(limits$parameters, "parameter"))
  }
  request <- list(model = candidates[[1]]$model, fits = lapply(candidates, `[[`, "parameters"))
  result <- call_engine("information", c(fit$problem, request), threads, "Standard errors")
  square <- function(values) matrix(values, sqrt(length(values)))
  clusters <- cluster_count(fit$problem)
  # A factor model can be undetermined even where the classes are known.
  ridge <- if (identical(fit$problem$family$name, "factor")) 1e-4 else 0
  list(
    fits = lapply(result$fits, function(one) {
      observed <- square(one$observed)
      complete <- square(one$complete)
      list(
        observed = observed, complete = complete, yardstick = complete + diag(ridge * diag(complete), nrow(complete)),
        jacobian = matrix(one$jacobian, ncol = ncol(observed))
      )
    }),
    outer = square(result$outer) * if (clusters > 0) clusters / (clusters - 1) else 1
  )
}

# The inverse of `information` on the directions where it is not negligible beside `yardstick`,
# and which rows of `jacobian` move along the other directions.
invert_information <- function(information, yardstick, jacobian = diag(nrow(information))) {
  diag(yardstick) <- diag(yardstick) * (1 + 1e-12) + 1e-200
  # A singular yardstick can be indefinite by rounding.
  root <- tryCatch(chol(yardstick), error = function(error) chol(yardstick + diag(1e-6 * diag(yardstick))))
  whiten <- backsolve(root, diag(nrow(yardstick)))
  spectrum <- eigen(crossprod(whiten, information %*% whiten), symmetric = TRUE)
  directions <- whiten %*% spectrum$vectors
  is_flat <- spectrum$values < least_information
  moves <- (jacobian %*% directions)^2
  kept <- directions[, !is_flat, drop = FALSE]
  list(
    inverse = kept %*% (t(kept) / spectrum$values[!is_flat]),
    is_singular = any(is_flat),
    is_involved = rowSums(moves[, is_flat, drop = FALSE]) > 1e-3 * rowSums(moves)
  )
}

# The first is the default.
covariance_choices <- function(fit) {
  if (is_cfa(fit)) cfa_covariance_choices(fit$problem) else covariance_types
}

check_covariance_type <- function(type, fit) {
  choices <- covariance_choices(fit)
  type <- check_choice(if (identical(type, covariance_types)) choices else type, "type", choices)
  if (type != "robust" && has_complex_design(fit$problem)) {
    fail("argument", "With sampling weights or `cluster`, only `type` = \"robust\" is valid.")
  }
  type
}

# The `covariance` of the rows of the parameter table, and which of them are not identified; a
# `root` of the packed parameters' covariance; and the `trace` and mean `scaling` behind robust tests.
fit_covariance <- function(fit, type = "robust") {
  if (is_least_squares(fit)) return(least_squares_covariance(fit, type))
  information <- measure_information(fit, list(chosen_candidate(fit)))
  own <- information$fits[[1]]
  jacobian <- with_average_proportions(own$jacobian, fit)
  reported <- report_jacobian(jacobian, fit)
  chosen <- switch(type, outer = information$outer, expected = own$complete, own$observed)
  inverted <- invert_information(chosen, own$yardstick, reported)
  free <- inverted$inverse
  if (type == "robust") free <- free %*% information$outer %*% free
  covariance <- reported %*% tcrossprod(free, reported)
  # A parameter that is held at a bound has no direction, and counts as 1.
  npar <- full_npar(fit)
  trace <- sum(inverted$inverse * information$outer) + npar - ncol(free)
  list(
    covariance = (covariance + t(covariance)) / 2, is_unidentified = inverted$is_involved,
    root = function() jacobian %*% matrix_root(free),
    trace = trace, scaling = trace / npar
  )
}

# With covariates, a proportion is the mean class probability, and moves with the logits.
with_average_proportions <- function(jacobian, fit) {
  if (is.null(fit$parameters$logits)) return(jacobian)
  rows <- membership_rows(fit)
  of_logits <- jacobian[fit$classes + seq_along(fit$parameters$logits), , drop = FALSE]
  for (class in seq_len(fit$classes)) {
    is_own <- col(rows$probabilities) == class
    slopes <- rows$probabilities[, class] * (is_own - rows$probabilities)
    jacobian[class, ] <- as.vector(crossprod(rows$design, rows$weights * slopes)) %*% of_logits / sum(rows$weights)
  }
  jacobian
}

unidentified_note <- function(terms) {
  if (length(terms) == 0) return(NULL)
  sprintf(
    "The information matrix is singular: the data do not determine %s. %s", quote_names(terms, 12),
    "Their standard errors are NA. Try fewer classes, or more constraints."
  )
}
