# What independence within class leaves unexplained: see diagnostics.R.

# For each variable, its natural parameters by classes.
natural_by_margin <- function(fit) {
  natural_parameters(fit$parameters$values, margins_of(fit))
}

# For the rows that are used, each variable's standardised residual in one class. Levels that have no
# order have none.
pearson_residuals <- function(fit, class) {
  residual <- function(column, natural, margin) {
    sizes <- margin_sizes(margin, fit$problem$given)
    moments <- margin_moments(natural[, class, drop = FALSE], margin, sizes)
    is_nominal <- margin$kind == "categorical" && !has_thresholds(margin)
    (column - moments$mean) / replace(sqrt(moments$variance), is_nominal | moments$variance <= 0, NA)
  }
  residuals <- Map(residual, fit$problem$columns, natural_by_margin(fit), margins_of(fit))
  do.call(cbind, unname(residuals))[row_weights(fit$problem) > 0, , drop = FALSE]
}

diagnose_categories <- function(fit, rows) {
  is_categorical <- margin_kinds(fit$problem) == "categorical"
  if (sum(is_categorical) < 2) return(NULL)
  items <- list(
    columns = usable_columns(fit$problem)[is_categorical],
    codes = lapply(margins_of(fit)[is_categorical], `[[`, "codes"),
    probabilities = natural_by_margin(fit)[is_categorical]
  )
  pairs <- engine_statistic("diagnose_pairs", items = items, rows = rows)
  list(
    bivariate_residuals = largest_residuals(pairs, names(items$codes)),
    pattern_fit = if (all(is_categorical)) pattern_fit(fit, rows, items)
  )
}

# The chi-square tests of the whole table of patterns, where the rows are a simple sample of complete
# patterns. A table with more cells than rows is too sparse for p-values.
pattern_fit <- function(fit, rows, items) {
  problem <- fit$problem
  is_plain <- is.null(problem$covariates) && is.null(problem$units) && !has_complex_design(problem)
  if (!is_plain || anyNA(items$columns, recursive = TRUE)) return(NULL)
  log_density <- evaluate_rows(problem, fit$model, fit$parameters)$log_density[rows$is_used]
  statistic <- engine_statistic(
    "diagnose_patterns", items = items, weights = rows$weights, log_density = log_density, n = fit$n
  )
  cells <- prod(lengths(items$codes))
  df <- cells - 1 - chosen_candidate(fit)$npar
  is_testable <- df > 0 && cells <= fit$n && is.null(chosen_candidate(fit)$caveat)
  p_value <- if (is_testable) stats::pchisq(statistic, df, lower.tail = FALSE) else c(NA_real_, NA_real_)
  new_frame(list(test = c("Pearson", "likelihood ratio"), statistic = statistic, df = rep(df, 2), p_value = p_value))
}
