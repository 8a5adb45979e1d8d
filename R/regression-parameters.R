# The engine packs a regression class as its coefficients and, for a normal outcome, its variance.

predictor_matrix <- function(problem, row_count = length(problem$columns[[1]])) {
  family <- problem$family
  slopes <- problem$given[seq_len(length(family$terms) - family$has_intercept)]
  values <- c(if (family$has_intercept) rep(1, row_count), unlist(slopes, use.names = FALSE))
  matrix(values, row_count, length(family$terms), dimnames = list(NULL, family$terms))
}

# Rows by classes: the outcome's mean for one trial.
regression_means <- function(problem, values, row_count = length(problem$columns[[1]])) {
  coefficients <- values[seq_along(problem$family$terms), , drop = FALSE]
  predictor <- predictor_matrix(problem, row_count) %*% coefficients + (problem$given[["(offset)"]] %||% 0)
  switch(problem$family$distribution,
    normal = predictor,
    binomial = 1 / (1 + exp(-predictor)),
    poisson = exp(pmin(predictor, 300))
  )
}

# Rows by classes: the `mean` and `variance` of the outcome in the rows that are used.
outcome_moments <- function(problem, values, is_used) {
  means <- regression_means(problem, values)[is_used, , drop = FALSE]
  trials <- problem$given[["(trials)"]][is_used] %||% 1
  variance <- switch(problem$family$distribution,
    normal = rep(values[nrow(values), ], each = nrow(means)),
    binomial = trials * means * (1 - means),
    poisson = means
  )
  list(mean = trials * means, variance = variance)
}

regression_moments <- function(parameters, problem) {
  weights <- row_weights(problem)
  rows <- outcome_moments(problem, parameters$values, weights > 0)
  weights <- weights[weights > 0] / sum(weights)
  parameters$means <- drop(weights %*% rows$mean)
  deviations <- rows$mean - rep(parameters$means, each = length(weights))
  parameters$covariances <- drop(weights %*% (rows$variance + deviations^2))
  parameters
}

# Terms by classes: whether a coefficient can run off without making any of its class's outcomes less
# likely, so that even known classes would carry no information on it.
separated_coefficients <- function(fit) {
  problem <- fit$problem
  rows <- classified_rows(fit, weights = row_weights(problem))
  engine_statistic(
    "diagnose_separation", rows = rows, varying = problem$family$varying,
    predictors = predictor_matrix(problem)[rows$is_used, ],
    variances = outcome_moments(problem, fit$parameters$values, rows$is_used)$variance
  )
}

read_regression_start <- function(parameters, problem, options = NULL, argument = "starts") {
  terms <- problem$family$terms
  is_normal <- problem$family$distribution == "normal"
  proportions <- parameters$proportions
  values <- parameters$values %||% stated_values(parameters, terms, is_normal)
  is_valid <- is_finite_numbers(values) && is_finite_numbers(proportions) &&
    identical(dim(values), c(length(terms) + is_normal, length(proportions))) &&
    all(c(proportions, if (is_normal) values[nrow(values), ]) > 0)
  if (!is_valid) {
    fail(
      "argument", "As a list, `%s` needs positive `proportions`%s, and `coefficients` by class for the terms %s.",
      argument, if (is_normal) " and `variances`" else "", quote_names(terms)
    )
  }
  list(proportions = proportions / sum(proportions), values = unname(values) + 0)
}

# NULL unless the `coefficients` are those of `terms`.
stated_values <- function(parameters, terms, is_normal) {
  coefficients <- parameters$coefficients
  class_count <- length(parameters$proportions)
  order <- match(terms, rownames(coefficients) %||% terms)
  if (!is.numeric(coefficients) || length(coefficients) != length(terms) * class_count || anyNA(order)) return(NULL)
  has_variances <- is_normal && length(parameters$variances) %in% c(1, class_count)
  rbind(matrix(coefficients, length(terms))[order, , drop = FALSE], if (has_variances) parameters$variances)
}
