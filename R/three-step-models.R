# The models of step three: see three-step-estimation.R. Each also has a `name`, the `terms` to
# test (as rows of its values), a `failure` message, and
# `describe(estimate, variance, level, problem)`.

covariate_model <- function(covariates, fit, assigned, reference) {
  design <- new_design(covariates, fit$data, assigned$is_used)
  check_not_indicators(all.vars(design$terms), fit$variables)
  whole <- design_matrix(design, fit$data)
  is_used <- stats::complete.cases(whole)[assigned$is_used]
  x <- whole[assigned$is_used, , drop = FALSE][is_used, , drop = FALSE]
  whiten <- backsolve(qr.R(qr(x, tol = 0)), diag(ncol(x))) * sqrt(nrow(x))
  part <- logit_part(x %*% whiten, fit$classes)
  labels <- attr(design$terms, "term.labels")
  rows <- list(class = rep(seq_len(fit$classes), each = ncol(x)), term = rep(colnames(x), fit$classes))
  is_shown <- rows$class != reference
  c(part, list(
    name = "Covariates", is_used = is_used,
    terms = split(seq_len(ncol(x))[-1], factor(labels[attr(whole, "assign")], labels)),
    failure = "Separation: the corrected class weights have no finite maximum. Merge rare levels, or try \"ML\".",
    values = function(theta) whiten %*% (part$logits(theta) - part$logits(theta)[, reference]),
    describe = function(estimate, variance, level, problem) {
      estimate[is.na(variance)] <- NA
      table <- odds_ratio_table(lapply(rows, `[`, is_shown), estimate[is_shown], variance[is_shown], level, problem)
      separated <- sprintf("logit[%s, %d]", table$term, table$class)[is.na(table$estimate)]
      list(estimates = table, notes = separation_note(separated))
    }
  ))
}

distal_model <- function(name, fit, assigned, method) {
  check_not_indicators(name, fit$variables)
  outcome <- read_covariate(fit$data[[name]], name)[assigned$is_used]
  is_used <- !is.na(outcome)
  outcome <- outcome[is_used]
  if (length(unique(outcome)) < 2) fail("data", "The outcome `%s` does not vary in the rows that are used.", name)
  is_categorical <- is.factor(outcome) || is.logical(outcome)
  levels <- if (is_categorical) levels(factor(outcome)) else NA_character_
  check_count(length(levels), paste("the categories of", name), limits$classes)
  y <- if (is_categorical) indicator_matrix(as.character(outcome), levels) else cbind(read_indicator(outcome, name))
  shares <- (assigned$weights * assigned$shares)[is_used, , drop = FALSE]
  sizes <- colSums(shares)
  if (any(sizes < 3)) fail("data", "Class %d has under 3 rows with a value for `%s`.", which.min(sizes), name)
  distribution <- if (is_categorical) category_part else normal_part
  model <- if (method == "BCH") mean_part(y, shares) else with_class_sizes(distribution(y, shares), shares)
  c(model, list(
    name = name, is_used = is_used,
    terms = stats::setNames(list(seq_len(ncol(y) - is_categorical)), name),
    failure = sprintf("The model for `%s` collapsed in a class. Try the other `method`.", name),
    describe = function(estimate, variance, level, problem) {
      rows <- list(class = rep(seq_len(fit$classes), each = ncol(y)), term = name, level = levels)
      interval <- wald_interval(estimate, variance, level, problem, if (is_categorical) "unit" else "real")
      is_outside <- is_categorical && any(estimate < 0 | estimate > 1)
      list(
        estimates = data.frame(rows, wald_columns(estimate, variance, problem)[1:2], interval),
        notes = c(
          if (is_outside) sprintf("BCH gave `%s` a probability outside 0 to 1. `method` = \"ML\" cannot.", name),
          if (anyNA(variance)) sprintf("Some estimates for `%s` are at a bound, and have no standard error.", name)
        )
      )
    }
  ))
}

# Class means of the columns of `y`, by least squares.
mean_part <- function(y, shares) {
  standard <- scale(y)
  residuals <- function(theta, class) sweep(standard, 2, matrix(theta, ncol(y))[, class])
  classes <- seq_len(ncol(shares))
  list(
    start = as.vector(t(crossprod(shares, standard) / colSums(shares))),
    log_joint = function(theta) vapply(classes, function(class) -rowSums(residuals(theta, class)^2) / 2, y[, 1]),
    scores = function(theta, shares) {
      do.call(cbind, lapply(classes, function(class) shares[, class] * residuals(theta, class)))
    },
    values = function(theta) attr(standard, "scaled:center") + attr(standard, "scaled:scale") * matrix(theta, ncol(y))
  )
}

# A normal outcome with a mean and a log standard deviation for each class.
normal_part <- function(y, shares) {
  means <- mean_part(y, shares)
  classes <- seq_len(ncol(shares))
  standard <- drop(scale(y))
  log_sd <- function(theta) rep(theta[-classes], each = nrow(y))
  z <- function(theta) outer(standard, theta[classes], `-`) / exp(log_sd(theta))
  list(
    start = c(means$start, 0 * classes),
    log_joint = function(theta) -z(theta)^2 / 2 - log_sd(theta),
    scores = function(theta, shares) cbind(shares * z(theta) / exp(log_sd(theta)), shares * (z(theta)^2 - 1)),
    values = function(theta) means$values(theta[classes])
  )
}

# A probability for each category and class.
category_part <- function(y, shares) {
  identity <- diag(ncol(shares))
  probabilities <- function(theta) class_probabilities(identity, cbind(matrix(theta, ncol(shares)), 0))
  list(
    start = numeric(ncol(shares) * (ncol(y) - 1)),
    log_joint = function(theta) tcrossprod(y, log(probabilities(theta))),
    scores = function(theta, shares) {
      free <- as.vector(probabilities(theta)[, -ncol(y)])
      expected <- sweep(shares[, rep(seq_len(ncol(shares)), ncol(y) - 1), drop = FALSE], 2, free, `*`)
      row_products(shares, y[, -ncol(y), drop = FALSE]) - expected
    },
    values = function(theta) t(probabilities(theta))
  )
}

# Adds the class sizes, which ML must estimate together with the outcome's distribution.
with_class_sizes <- function(part, shares) {
  sizes <- logit_part(matrix(1, nrow(shares)), ncol(shares))
  own <- seq_along(sizes$start)
  list(
    start = c(log(colSums(shares)[own] / sum(shares[, ncol(shares)])), part$start),
    log_joint = function(theta) sizes$log_joint(theta[own]) + part$log_joint(theta[-own]),
    scores = function(theta, shares) cbind(sizes$scores(theta[own], shares), part$scores(theta[-own], shares)),
    values = function(theta) part$values(theta[-own])
  )
}
