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
  colnames(whiten) <- colnames(x)
  x <- x %*% whiten
  part <- logit_part(x, fit$classes)
  labels <- attr(design$terms, "term.labels")
  rows <- list(class = rep(seq_len(fit$classes), each = ncol(x)), term = rep(colnames(x), fit$classes))
  is_shown <- rows$class != reference
  rows$class <- class_column(fit, rows$class)
  c(part, list(
    name = "Covariates", is_used = is_used, design = design, reference = reference, x = x, whiten = whiten,
    terms = split(seq_len(ncol(x))[-1], factor(labels[attr(whole, "assign")], labels)),
    failure = "Separation: the corrected class weights have no finite maximum. Merge rare levels, or try \"ML\".",
    values = function(theta) whiten %*% (part$logits(theta) - part$logits(theta)[, reference]),
    describe = function(estimate, variance, level, problem) {
      estimate[is.na(variance)] <- NA
      table <- odds_ratio_table(lapply(rows, `[`, is_shown), estimate[is_shown], variance[is_shown], level, problem)
      separated <- sprintf("logit[%s, %s]", table$term, table$class)[is.na(table$estimate)]
      list(estimates = table, notes = separation_note(separated))
    }
  ))
}

# For the rows of step one that are `wanted`: an outcome's `levels`, or NA if it is continuous, and `y`,
# which has its values or a column for each level.
read_outcome <- function(name, fit, assigned, wanted = TRUE) {
  check_not_indicators(name, fit$variables)
  values <- read_covariate(fit$data[[name]], name)[assigned$is_used][wanted]
  is_seen <- !is.na(values)
  if (length(unique(values[is_seen])) < 2) {
    fail("data", "The outcome `%s` does not vary in the rows that are used.", name)
  }
  sizes <- colSums(is_seen * (assigned$weights * assigned$shares)[wanted, , drop = FALSE])
  if (any(sizes < 3)) {
    fail("data", "Class %s has under 3 rows with a value for `%s`.", class_labels(fit)[which.min(sizes)], name)
  }
  if (!is.factor(values) && !is.logical(values)) {
    return(list(name = name, levels = NA_character_, y = cbind(read_indicator(values, name))))
  }
  levels <- levels(factor(values))
  check_count(length(levels), paste("the categories of", name), limits$classes)
  list(name = name, levels = levels, y = 1 * outer(as.character(values), levels, `==`))
}

distal_model <- function(name, fit, assigned, method) {
  outcome <- read_outcome(name, fit, assigned)
  is_used <- !is.na(outcome$y[, 1])
  is_categorical <- !anyNA(outcome$levels)
  y <- outcome$y[is_used, , drop = FALSE]
  shares <- (assigned$weights * assigned$shares)[is_used, , drop = FALSE]
  distribution <- if (is_categorical) category_part else normal_part
  model <- if (method == "BCH") mean_part(y, shares) else with_class_sizes(distribution(y, shares), shares)
  c(model, list(
    name = name, is_used = is_used,
    terms = stats::setNames(list(seq_len(ncol(y) - is_categorical)), name),
    failure = sprintf("The model for `%s` collapsed in a class. Try the other `method`.", name),
    describe = function(estimate, variance, level, problem) {
      classes <- class_column(fit, rep(seq_len(fit$classes), each = ncol(y)))
      rows <- list(class = classes, term = name, level = outcome$levels)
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
  sizes$start <- log(colSums(shares)[-ncol(shares)] / sum(shares[, ncol(shares)]))
  combine_parts(list(c(sizes, values = function(theta) NULL), part))
}

# Parts with parameters of their own, whose log-probabilities add.
combine_parts <- function(parts) {
  starts <- lapply(parts, `[[`, "start")
  owner <- rep(seq_along(parts), lengths(starts))
  each <- function(name, theta, ...) lapply(seq_along(parts), function(at) parts[[at]][[name]](theta[owner == at], ...))
  list(
    start = unname(unlist(starts)),
    log_joint = function(theta) Reduce(`+`, each("log_joint", theta)),
    scores = function(theta, shares) do.call(cbind, each("scores", theta, shares)),
    values = function(theta) do.call(rbind, each("values", theta))
  )
}
