# What independence within class leaves unexplained: see diagnostics.R.

# For the rows that are used, each variable's standardised residual in one class. Levels that have no
# order have none.
pearson_residuals <- function(fit, class) {
  margins <- margins_of(fit)
  residual <- function(column, values, margin) {
    moments <- margin_moments(natural_parameters(values, margin), margin, margin_sizes(margin, fit$problem$given))
    is_nominal <- margin$kind == "categorical" && !has_thresholds(margin)
    (column - moments$mean) / replace(sqrt(moments$variance), is_nominal | moments$variance <= 0, NA)
  }
  values <- values_by_margin(fit$parameters$values[, class, drop = FALSE], margins)
  residuals <- do.call(cbind, unname(Map(residual, fit$problem$columns, values, margins)))
  residuals[row_weights(fit$problem) > 0, , drop = FALSE]
}

diagnose_categories <- function(fit, rows) {
  is_categorical <- margin_kinds(fit$problem) == "categorical"
  if (sum(is_categorical) < 2) return(NULL)
  list(bivariate_residuals = bivariate_residuals(fit, rows, is_categorical), pattern_fit = pattern_fit(fit, rows))
}

# Pearson's chi-square for each two-way table, over its degrees of freedom. A table holds the rows that
# have both variables, and the classes are mixed as the posteriors of those rows say.
bivariate_residuals <- function(fit, rows, is_categorical) {
  margins <- margins_of(fit)[is_categorical]
  columns <- usable_columns(fit$problem)[is_categorical]
  probabilities <- do.call(rbind, values_by_margin(fit$parameters$values, margins_of(fit))[is_categorical])^2
  level_counts <- vapply(margins, slot_count, 0)
  owner <- rep(seq_along(margins), level_counts)
  has_level <- do.call(cbind, Map(function(column, margin) outer(column, margin$codes, `==`), columns, margins))
  has_level[is.na(has_level)] <- FALSE
  is_observed <- !is.na(do.call(cbind, columns))
  expected <- Reduce(`+`, lapply(seq_len(fit$classes), function(class) {
    sizes <- crossprod(is_observed, rows$weights * rows$posterior[, class] * is_observed)
    sizes[owner, owner] * tcrossprod(probabilities[, class])
  }))
  terms <- ifelse(expected > 0, (crossprod(has_level, rows$weights * has_level) - expected)^2 / expected, 0)
  pairs <- which(upper.tri(diag(length(margins))) & crossprod(is_observed) > 0, arr.ind = TRUE)
  statistic <- rowsum(t(rowsum(terms, owner)), owner)[pairs]
  df <- unname((level_counts[pairs[, 1]] - 1) * (level_counts[pairs[, 2]] - 1))
  table <- list(
    first = names(margins)[pairs[, 1]], second = names(margins)[pairs[, 2]], statistic = statistic, df = df,
    residual = statistic / df
  )
  new_frame(lapply(table, `[`, order(-table$residual)))
}

# The same number for rows that are equal in all these columns.
pattern_numbers <- function(columns) {
  refine <- function(patterns, column) {
    pairs <- patterns * as.double(length(column)) + match(column, column)
    match(pairs, pairs)
  }
  Reduce(refine, columns, 0)
}

# The chi-square tests of the whole table of patterns, where the rows are a simple sample of complete
# patterns. A table with more cells than rows is too sparse for p-values.
pattern_fit <- function(fit, rows) {
  problem <- fit$problem
  columns <- usable_columns(problem)
  is_plain <- is.null(problem$covariates) && is.null(problem$units) && !has_complex_design(problem)
  if (!is_plain || any(margin_kinds(problem) != "categorical") || anyNA(columns, recursive = TRUE)) return(NULL)
  patterns <- pattern_numbers(columns)
  observed <- drop(rowsum(rows$weights, patterns, reorder = FALSE))
  log_density <- evaluate_rows(problem, fit$model, fit$parameters)$log_density[rows$is_used][!duplicated(patterns)]
  log_ratio <- log(observed / fit$n) - log_density
  statistic <- c(sum(observed * expm1(log_ratio)), 2 * sum(observed * log_ratio))
  cells <- prod(vapply(margins_of(fit), slot_count, 0))
  df <- cells - 1 - chosen_candidate(fit)$npar
  is_testable <- df > 0 && cells <= fit$n && is.null(chosen_candidate(fit)$caveat)
  p_value <- if (is_testable) stats::pchisq(statistic, df, lower.tail = FALSE) else c(NA_real_, NA_real_)
  new_frame(list(test = c("Pearson", "likelihood ratio"), statistic = statistic, df = rep(df, 2), p_value = p_value))
}
