#' How well the classes are separated, and what they leave unexplained
#'
#' @param fit A result of [fit_mixture()].
#' @return A list that prints:
#'   * `classes`: each class's `proportion`, `modal_count`, the `average_posterior` of the rows
#'     assigned to it, and its `odds` of correct classification, for which Nagin (2005) asks 5;
#'   * `average_posteriors`: a row for each modal class and a column for each class;
#'   * `residual_correlations`: for each class and pair of variables, the posterior-weighted
#'     correlation among the rows that have both (`observed`), the model's (`implied`) and their
#'     difference (`residual`), largest first. Large ones suggest a `model` with covariances, or
#'     more classes. Counts are first standardised for their exposure or trials;
#'   * `bivariate_residuals`, for pairs of categorical variables: Pearson's `statistic` for their two-way
#'     table against the model's, and that over its `df` (`residual`), largest first. A residual above about 4
#'     suggests that the classes do not explain the pair's association;
#'   * `pattern_fit`, for complete categorical data without covariates: chi-square tests of the whole table
#'     of response patterns, with p-values unless it has more cells than there are rows.
#' @examples
#' diagnostics(fit_mixture(iris[1:4], classes = 3, model = "VVI", seed = 1))
#' @export
diagnostics <- function(fit) {
  fit <- as_fit(fit)
  rows <- classified_rows(fit)
  assigned <- rows$weights * indicator_matrix(modal_class(rows$posterior), seq_len(ncol(rows$posterior)))
  counts <- colSums(assigned)
  averages <- crossprod(assigned, rows$posterior) / replace(counts, counts == 0, NA)
  proportions <- fit$parameters$proportions
  dimnames(averages) <- list(modal = names(proportions), class = names(proportions))
  correct <- unname(diag(averages))
  odds <- correct / pmax(1 - correct, 0) / unname(proportions / (1 - proportions))
  if (!is.null(fit$problem$units)) rows <- classified_rows(fit, weights = row_weights(fit$problem))
  result <- list(
    classes = new_frame(list(
      class = names(proportions), proportion = unname(proportions), modal_count = counts,
      average_posterior = correct, odds = replace(odds, is.nan(odds), NA)
    )),
    average_posteriors = averages,
    residual_correlations = residual_correlations(fit, rows)
  )
  structure(c(result, family_of(fit$problem)$diagnose(fit, rows)), class = "latentmix_diagnostics")
}

# The posteriors and weights of the rows that the fit used; by default, of one row for each unit.
classified_rows <- function(fit, parameters = fit$parameters, weights = case_weights(fit$problem)) {
  is_used <- weights > 0
  posterior <- evaluate_rows(fit$problem, fit$model, parameters)$posterior
  list(is_used = is_used, weights = weights[is_used], posterior = posterior[is_used, , drop = FALSE])
}

residual_correlations <- function(fit, rows) {
  of_class <- function(class) {
    pairs <- engine_statistic(
      "diagnose_correlations", deviations = family_of(fit$problem)$residuals(fit, class),
      shares = rows$weights * rows$posterior[, class],
      covariance = fit$parameters$covariances[, , class]
    )
    c(list(class = class_column(fit, rep(class, length(pairs$first)))), pairs)
  }
  largest_residuals(stack_rows(lapply(seq_len(fit$classes), of_class)), fit$variables)
}

# The engine's table of pairs of variables, with their names, and the largest residual first.
largest_residuals <- function(pairs, variables) {
  pairs$first <- variables[pairs$first]
  pairs$second <- variables[pairs$second]
  take_rows(pairs, order(-abs(pairs$residual)))
}

#' @export
print.latentmix_diagnostics <- function(x, digits = 3, ...) {
  print_section("Classes", x$classes, digits = digits, row.names = FALSE, first = TRUE)
  print_section("Average posteriors by modal class", round(x$average_posteriors, digits))
  if (!is.null(x$pattern_fit)) print_section("Response patterns", x$pattern_fit, digits = digits, row.names = FALSE)
  if (!is.null(x$bivariate_residuals)) {
    largest <- utils::head(x$bivariate_residuals, 10)
    print_section("Largest bivariate residuals", largest, digits = digits, row.names = FALSE)
  }
  if (!all(is.na(x$residual_correlations$residual))) {
    largest <- utils::head(x$residual_correlations, 10)
    largest[4:6] <- round(largest[4:6], digits)
    print_section("Largest residual correlations", largest, row.names = FALSE)
  }
  invisible(x)
}
