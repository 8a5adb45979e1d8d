#' Relate classes to covariates or outcomes, allowing for classification error
#'
#' The classes stay as `fit` found them. Rows are assigned to classes, and the assignments are
#' related to other columns of the fit's data with a correction for the errors of assignment
#' (Vermunt 2010). Rows that lack a covariate or the outcome are left out of that last step only.
#' The fit's `weights` and `cluster` apply.
#'
#' With both `covariates` and `distal`, one model regresses class on the covariates, and each outcome
#' on them within class, so that the classes are compared with the covariates held constant.
#' Continuous outcomes are jointly normal, with residual variances that vary by class and residual
#' covariances that do not. A categorical outcome has logits against its first level. Rows that lack
#' an outcome are kept. Intercepts are at covariates of 0, so centre the covariates to get adjusted means.
#'
#' @param fit A result of [fit_mixture()] or [fit_fmm()] without `covariates`, with at least two classes.
#' @param covariates A one-sided formula of predictors of class.
#' @param distal The names of outcome columns. Numbers are continuous;
#'   factors, text and logical values are categorical.
#' @param method `"ML"` or `"BCH"`. The default is ML for covariates and BCH for outcomes, where
#'   ML assumes that a continuous outcome is normal within classes. `"DIF"` is ML with Vermunt and
#'   Magidson's (2021) correction for covariates that also act on factors or items: `fit` then has those
#'   as direct effects and as its `covariates`, and the errors of assignment depend on them.
#' @param assignment `"modal"` puts each row in its most probable class; `"proportional"` spreads
#'   it by its posterior.
#' @param se `"corrected"` adds the uncertainty of the fit's own estimates (Bakk, Oberski and
#'   Vermunt 2014). `"fixed"` takes the classification errors as known, as Mplus does.
#' @param slopes With both `covariates` and `distal`: whether the outcomes' slopes are `"equal"` or
#'   `"varying"` across classes.
#' @param data Where the covariates and outcomes are, if not in the fit's own data, as after
#'   [Mclust()]. It must have the same rows in the same order.
#' @inheritParams covariate_effects
#' @return A list that prints its `estimates`, which [tidy()] also gives: log odds ratios for
#'   covariates, and each class's mean or category probabilities for outcomes. It has Wald tests of
#'   each term across all classes (`overall`) and for each pair (`pairwise`, not adjusted for their
#'   number), and the table of `classification` probabilities by true class.
#' @examples
#' fit <- fit_mixture(iris, classes = 2, model = "VVV", variables = 2:3, seed = 1)
#' three_step(fit, distal = "Sepal.Length")
#'
#' fit <- fit_mixture(mtcars, classes = 2, model = "E", variables = "mpg", seed = 1)
#' three_step(fit, covariates = ~qsec)
#' three_step(fit, covariates = ~qsec, distal = "drat", method = "ML")
#' @export
three_step <- function(fit, covariates = NULL, distal = NULL, method = NULL,
                       assignment = c("modal", "proportional"), se = c("corrected", "fixed"),
                       reference = NULL, level = 0.95, data = NULL, slopes = c("equal", "varying")) {
  fit <- as_fit(fit)
  if (!is.null(data)) fit$data <- check_same_rows(as_plain_frame(data), fit$data)
  for (columns in list(covariates, distal)) fit$data <- spread_over_units(fit$data, columns, fit$problem$units)
  is_given <- c(covariates = !is.null(covariates), distal = !is.null(distal))
  check_step_three(is_given, !is.null(reference), !missing(slopes))
  settings <- list(
    method = check_choice(method %||% if (is.null(distal)) "ML" else "BCH", "method", c("ML", "BCH", "DIF")),
    assignment = check_choice(assignment, "assignment", c("modal", "proportional")),
    se = check_choice(se, "se", c("corrected", "fixed")),
    reference = if (is_given[["covariates"]]) check_reference(reference, class_labels(fit)),
    slopes = if (all(is_given)) check_choice(slopes, "slopes", c("equal", "varying"))
  )
  check_step_one(fit, covariates, settings)
  assigned <- assign_classes(fit, settings)
  models <- step_three_models(fit, covariates, distal, assigned, settings)
  parts <- lapply(models, run_step_three, fit, assigned, settings$method, level)
  combined <- function(name) do.call(rbind, lapply(parts, `[[`, name))
  result <- c(settings, sapply(c("estimates", "overall", "pairwise", "rows"), combined, simplify = FALSE))
  result$membership <- parts[[1]]$membership
  result$classification <- assigned$table
  caveat <- sprintf("The first step is in doubt (%s), and so is this one.", chosen_candidate(fit)$caveat)
  result$notes <- c(caveat, unlist(lapply(parts, `[[`, "notes")))
  structure(result, class = "latentmix_three_step")
}

check_step_three <- function(is_given, has_reference, has_slopes) {
  if (!any(is_given)) fail("argument", "Give `covariates`, `distal` or both.")
  if (has_reference && !is_given[["covariates"]]) fail("argument", "`reference` is for `covariates` only.")
  if (has_slopes && !all(is_given)) fail("argument", "`slopes` needs both `covariates` and `distal`.")
}

step_three_models <- function(fit, covariates, distal, assigned, settings) {
  membership <- if (!is.null(covariates)) covariate_model(covariates, fit, assigned, settings$reference)
  if (is.null(distal)) return(list(membership))
  if (inherits(distal, "formula")) distal <- all.vars(distal)
  if (!is.character(distal)) fail("argument", "`distal` must be the names of columns.")
  distal <- check_variables(distal, fit$data)
  if (is.null(membership)) return(lapply(distal, distal_model, fit, assigned, settings$method))
  list(joint_model(membership, distal, fit, assigned, settings$slopes))
}

run_step_three <- function(model, fit, assigned, method, level) {
  problem <- step_three_rows(fit$problem, assigned, model)
  result <- fit_step_three(model, assigned, method, problem)
  colnames(result$values) <- class_labels(fit)
  membership <- if (!is.null(model$design)) membership_curves(model, result, fit, assigned, problem)
  c(report_step_three(model, result, level, problem), list(membership = membership))
}

# What a plot of the class probabilities needs. The logits are the first rows of the values.
membership_curves <- function(model, result, fit, assigned, problem) {
  is_logit <- row(result$values) <= ncol(model$whiten)
  names <- list(colnames(model$whiten), class_labels(fit))
  list(
    design = model$design, frame = fit$data[all.vars(model$design$terms)], degrees = error_degrees(problem),
    weights = replace(numeric(nrow(fit$data)), which(assigned$is_used)[model$is_used], problem$weights),
    logits = matrix(result$values[is_logit], ncol = fit$classes, dimnames = names),
    covariance = if (!any(result$is_unidentified[is_logit])) result$covariance[is_logit, is_logit]
  )
}

check_same_rows <- function(frame, fitted) {
  if (nrow(frame) != nrow(fitted)) fail("data", "`data` must have the fit's %s.", count_of(nrow(fitted), "row"))
  frame
}

check_step_one <- function(fit, covariates, settings) {
  if (fit$classes < 2) fail("argument", "`fit` has one class; choose one with more.")
  if (settings$method == "DIF") return(check_direct_step_one(fit, covariates, settings))
  if (!is.null(fit$problem$covariates) || !is.null(fit$problem$noise)) {
    fail("argument", "`fit` must have no `covariates` and no noise class.")
  }
}

# Step two: the assignments of the rows that the fit used, the probability of each assignment by
# true class (`table`), that table or under "DIF" each row's own probabilities (`errors`), and how
# those move with the fit's sampling error (`shifts`).
assign_classes <- function(fit, settings) {
  rows <- classified_rows(fit)
  classes <- seq_len(fit$classes)
  shares <- rows$posterior
  if (settings$assignment == "modal") shares <- indicator_matrix(modal_class(shares), classes)
  table_for <- function(posterior) crossprod(posterior, rows$weights * shares) / colSums(rows$weights * posterior)
  errors <- table_for(rows$posterior)
  if (rcond(errors) < 1e-6) {
    fail(
      "data", "The assignments cannot tell the classes apart, as when one is no row's modal class. %s",
      "Try `assignment` = \"proportional\", or fewer classes."
    )
  }
  table <- structure(errors, dimnames = list(class = class_labels(fit), assigned = class_labels(fit)))
  if (settings$method == "DIF") {
    table_for <- errors_by_row(fit, rows, shares)
    errors <- table_for(rows$posterior)
  }
  shifts <- list()
  if (settings$se == "corrected") {
    packed <- pack_parameters(fit$parameters, fit)
    shifts <- lapply(asplit(fit_covariance(fit)$root(), 2), function(direction) {
      moved <- unpack_parameters(packed + 1e-5 * direction, fit)
      tryCatch((table_for(classified_rows(fit, moved)$posterior) - errors) / 1e-5, latentmix_error = function(e) Inf)
    })
    if (!isTRUE(all(abs(unlist(shifts)) < 100))) {
      fail("data", "The classes are too poorly determined for a third step. Try fewer classes.")
    }
  }
  c(rows, list(shares = shares, table = table, errors = errors, shifts = shifts))
}

# The weights and clusters of the rows that reach step three, in the form of a problem.
step_three_rows <- function(problem, assigned, model) {
  weights <- assigned$weights[model$is_used]
  rows <- list(
    columns = list(weights), weights = weights, frequencies = problem$frequencies,
    clusters = problem$clusters[assigned$is_used][model$is_used],
    class_sizes = colSums(weights * assigned$shares[model$is_used, , drop = FALSE])
  )
  if (cluster_count(rows) == 1) fail("data", "The rows that have `%s` are all in one cluster.", model$name)
  rows
}

report_step_three <- function(model, result, level, problem) {
  variance <- replace(diag(result$covariance), result$is_unidentified, NA)
  pairs <- utils::combn(ncol(result$values), 2, simplify = FALSE)
  tests <- function(sets) {
    do.call(rbind, lapply(names(model$terms), function(term) {
      do.call(rbind, lapply(sets, class_wald_test, term, model$terms[[term]], result, problem))
    }))
  }
  described <- model$describe(as.vector(result$values), variance, level, problem)
  sparse <- sprintf(
    "Class %s has under 20 rows here, too few for its tests.", colnames(result$values)[problem$class_sizes < 20]
  )
  c(
    described["estimates"],
    list(
      notes = c(described$notes, sparse, few_clusters_note(problem)),
      overall = tests(list(seq_len(ncol(result$values))))[-2], pairwise = tests(pairs),
      rows = new_frame(list(of = model$name, used = sum(model$is_used), left_out = sum(!model$is_used)))
    )
  )
}

# The Wald test that some rows of the values (terms by classes) are equal in some classes.
class_wald_test <- function(classes, term, rows, result, problem) {
  contrast <- kronecker(diff(diag(ncol(result$values))[classes, ]), diag(nrow(result$values))[rows, , drop = FALSE])
  difference <- contrast %*% as.vector(result$values)
  covariance <- contrast %*% tcrossprod(result$covariance, contrast)
  is_testable <- !any(abs(contrast) %*% result$is_unidentified > 0) && all(diag(covariance) > 0) &&
    rcond(stats::cov2cor(covariance)) > 1e-12
  scaled <- difference / sqrt(abs(diag(covariance)))
  statistic <- if (is_testable) sum(scaled * solve(stats::cov2cor(covariance), scaled)) else NA_real_
  df <- nrow(contrast)
  new_frame(list(
    term = term, classes = paste(colnames(result$values)[classes], collapse = " vs "), statistic = statistic, df = df,
    p.value = stats::pf(statistic / df, df, error_degrees(problem), lower.tail = FALSE)
  ))
}

#' @export
print.latentmix_three_step <- function(x, digits = 3, ...) {
  cat(sprintf("Three-step analysis: %s, %s assignment, %s standard errors\n", x$method, x$assignment, x$se))
  writeLines(sprintf("%s: %s used, %s left out", x$rows$of, count_of(x$rows$used, "row"), x$rows$left_out))
  odds <- paste("Log odds against class", rownames(x$classification)[x$reference])
  title <- if (is.null(x$reference)) "Outcomes by class" else paste0(odds, if (!is.null(x$slopes)) ", and outcomes")
  estimates <- x$estimates[!names(x$estimates) %in% "statistic"]
  if (!all(is.na(estimates$level))) estimates$level[is.na(estimates$level)] <- ""
  print_section(title, format_estimates(estimates, digits), row.names = FALSE)
  print_section("Wald tests across all classes", format_estimates(x$overall, digits), row.names = FALSE)
  if (nrow(x$classification) > 2) {
    print_section("Pairwise Wald tests", format_estimates(x$pairwise, digits), row.names = FALSE)
  }
  print_notes(x$notes)
  invisible(x)
}

#' @export
tidy.latentmix_three_step <- function(x, ...) {
  check_no_dots(...)
  x$estimates
}
