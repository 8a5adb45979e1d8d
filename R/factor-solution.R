#' Standardised estimates and factor scores
#'
#' `standardized_solution()` rescales the estimates so that all variables and factors have variance 1
#' within each class or group, like lavaan's `std.all`. `factor_scores()` gives each row's expected
#' factor values (the regression method); in a mixture they are averaged over the row's posterior.
#'
#' @param fit A result of [fit_cfa()] or [fit_fmm()].
#' @param newdata New rows, with the model's variables and its `group`.
#' @inheritParams vcov.latentmix_fit
#' @return `standardized_solution()`: a data frame with delta-method standard errors, and a row for
#'   each class wherever the standardised value differs between them. `factor_scores()`: a matrix
#'   with a row for each input row, which is `NA` if the row cannot be used.
#' @examplesIf requireNamespace("lavaan", quietly = TRUE)
#' fit <- fit_cfa("verbal =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
#' standardized_solution(fit)
#' head(factor_scores(fit))
#' @export
standardized_solution <- function(fit, level = 0.95, type = c("robust", "observed", "outer")) {
  fit <- check_factor_fit(fit)
  covariance <- fit_covariance(fit, type, wants_root = TRUE)
  solution <- factor_solution(fit, given = given_moments(fit))
  values <- solution$values
  estimate <- call_engine("factor_standardize", solution)
  solution$root <- utils::tail(covariance$root, length(values))
  variance <- call_engine("factor_standardized_variances", solution)
  variance[utils::tail(covariance$is_unidentified, length(values))] <- NA
  family <- fit$problem$family
  differs <- differs_across(estimate)
  is_shown <- (differs | col(values) == 1) & family$term %in% shown_slots(fit)$variable
  at <- which(is_shown)[order(row(values)[is_shown])]
  degrees <- utils::tail(covariance$degrees, length(values))[at]
  slot <- row(values)[at]
  class <- ifelse(differs[slot], col(values)[at], NA_integer_)
  table <- new_frame(c(
    list(term = paste0(family$term[slot], ifelse(is.na(class), "", sprintf("[%s]", class_labels(fit)[class])))),
    lapply(family[c("lhs", "op", "rhs")], `[`, slot), list(class = class_column(fit, class)),
    wald_columns(estimate[at], variance[at], degrees), wald_interval(estimate[at], variance[at], level, degrees)
  ))
  as_result_table(table, "Standardised estimates")
}

# Whether each row of slots by classes has several values, of which NA is one.
differs_across <- function(values) {
  rowSums(abs(values - values[, 1]) > 1e-12 | is.na(values) != is.na(values[, 1]), na.rm = TRUE) > 0
}

# A fit's model and estimates, as the engine's factor tasks read them.
factor_solution <- function(fit, ...) {
  list(family = fit$problem$family, values = fit$parameters$values, ...)
}

# The mean and covariance of columns under weights, or nothing without columns.
weighted_moments <- function(columns, weights) {
  if (length(columns) == 0) return(list(center = numeric(), cov = matrix(0, 0, 0)))
  stats::cov.wt(do.call(cbind, columns)[weights > 0, , drop = FALSE], weights[weights > 0], method = "ML")
}

# The covariates' moments in each group, or in all rows.
given_moments <- function(fit) {
  weights <- row_weights(fit$problem)
  in_class <- function(class) weighted_moments(fit$problem$given, weights * (class == (fit$problem$labels %||% class)))
  lapply(seq_len(fit$classes), in_class)
}

# Each group's moments of the indicators and covariates, under the model.
implied_moments <- function(fit, given = given_moments(fit)) {
  call_engine("factor_moments", factor_solution(fit, given = given))
}

# A checkpoint's hash covers the last digits of these moments, which the engine would round otherwise.
with_factor_moments <- function(parameters, problem) {
  given <- weighted_moments(problem$given, row_weights(problem))
  at <- seq_along(problem$columns)
  of_class <- function(nodes) {
    slopes <- rbind(nodes$regressions[, -1, drop = FALSE], diag(length(given$center)))
    explained <- slopes %*% tcrossprod(given$cov, slopes)
    means <- nodes$regressions[at, 1] + (slopes %*% given$center)[at]
    list(means = means, covariances = nodes$covariance[at, at] + explained[at, at])
  }
  classes <- call_engine("factor_nodes", list(family = problem$family, values = parameters$values))
  parameters[c("means", "covariances")] <- do.call(Map, c(c, lapply(classes, of_class)))
  parameters
}

#' @rdname standardized_solution
#' @export
factor_scores <- function(fit, newdata = NULL) {
  fit <- check_factor_fit(fit)
  frame <- if (is.null(newdata)) fit$data else match_new_data(newdata, fit$variables)
  if (has_groups(fit) && is.null(newdata)) check_has_rows(fit, "Factor scores")
  rows <- read_factor_columns(frame, fit$variables, names(fit$problem$given))
  posterior <- if (has_groups(fit)) group_matrix(fit, frame) else predict(fit, newdata, "posterior")
  scores <- call_engine("factor_scores", c(rows, factor_solution(fit, posterior = posterior)))
  dimnames(scores) <- list(if (.row_names_info(frame) > 0) rownames(frame), fit$problem$family$factors)
  scores
}
