# Step three: a model for the true classes, fitted to the assigned ones.
#
# A model has `is_used` (over the rows of step one), a `start`, and functions of its parameters:
#   log_joint(theta)      rows by classes: log P(class, outcome | covariates)
#   scores(theta, shares) rows by parameters: the derivatives of log_joint, summed with `shares`
#   values(theta)         terms by classes: what is reported
# Parameters are scaled so that a row carries information of about 1 on each.

fit_step_three <- function(model, assigned, method, problem) {
  weights <- problem$weights
  assignments <- assigned$shares[model$is_used, , drop = FALSE]
  model_log_joint <- remember_last(model$log_joint)
  # Each row's term of the objective, and its share in each true class.
  evaluate <- remember_last(function(theta, errors) {
    log_joint <- model_log_joint(theta)
    # As where a trial step makes a covariance matrix impossible.
    if (anyNA(log_joint)) return(list(terms = -Inf, shares = log_joint))
    if (method == "BCH") {
      shares <- assignments %*% solve(errors)
      return(list(terms = rowSums(shares * log_joint), shares = shares))
    }
    largest <- log_joint[cbind(seq_along(weights), modal_class(log_joint))]
    joint <- exp(log_joint - largest)
    if (method == "DIF") {
      joint <- joint * errors[model$is_used, , drop = FALSE]
      marginal <- pmax(rowSums(joint), 1e-300)
      return(list(terms = largest + log(marginal), shares = joint / marginal))
    }
    marginal <- pmax(joint %*% errors, 1e-300)
    shares <- joint * tcrossprod(assignments / marginal, errors)
    list(terms = largest + rowSums(assignments * log(marginal)), shares = shares)
  })
  scores <- function(theta, errors = assigned$errors) model$scores(theta, evaluate(theta, errors)$shares)
  gradient <- function(...) drop(weights %*% scores(...))
  total <- sum(weights)
  optimum <- stats::nlminb(
    model$start, function(theta) -sum(weights * evaluate(theta, assigned$errors)$terms) / total,
    function(theta) -gradient(theta) / total,
    lower = -200, upper = 200, control = list(iter.max = 1000, eval.max = 2000, rel.tol = 1e-14, sing.tol = 1e-20)
  )
  theta <- optimum$par
  at_optimum <- gradient(theta)
  if (!isTRUE(max(abs(at_optimum)) < 1e-4 * total)) fail("collapse", "%s", model$failure)
  hessian <- numeric_jacobian(gradient, theta)
  jacobian <- numeric_jacobian(function(theta) as.vector(model$values(theta)), theta)
  inverted <- invert_information(-(hessian + t(hessian)) / 2, diag(total, length(theta)), jacobian)
  from_step_one <- vapply(assigned$shifts, function(shift) {
    (gradient(theta, assigned$errors + 1e-5 * shift) - at_optimum) / 1e-5
  }, theta)
  meat <- score_covariance(scores(theta), weights, problem$clusters, isTRUE(problem$frequencies)) +
    tcrossprod(matrix(from_step_one, length(theta)))
  bread <- jacobian %*% inverted$inverse
  covariance <- bread %*% tcrossprod(meat, bread)
  list(values = model$values(theta), covariance = covariance, is_unidentified = inverted$is_involved)
}

# An optimiser asks for the objective and then the gradient at one point, and they share most of their work.
remember_last <- function(f) {
  last <- new.env()
  function(...) {
    if (!identical(list(...), last$arguments)) list2env(list(value = f(...), arguments = list(...)), last)
    last$value
  }
}

score_covariance <- function(scores, weights, clusters, are_frequencies) {
  if (is.null(clusters)) return(crossprod(scores * if (are_frequencies) sqrt(weights) else weights))
  totals <- rowsum(weights * scores, clusters)
  crossprod(totals) * nrow(totals) / (nrow(totals) - 1)
}

numeric_jacobian <- function(f, theta, step = 1e-5) {
  moved <- function(at, by) f(replace(theta, at, theta[at] + by))
  column <- function(at) (moved(at, step) - moved(at, -step)) / (2 * step)
  do.call(cbind, lapply(seq_along(theta), column))
}

# Each row's products of every column of `a` with every column of `b`; `a` varies fastest.
row_products <- function(a, b) {
  a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] * b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
}

# A multinomial logit on `design` with the last category as reference, in the form of a model.
logit_part <- function(design, category_count) {
  logits <- function(theta) cbind(matrix(theta, ncol(design)), 0)
  list(
    start = numeric(ncol(design) * (category_count - 1)), logits = logits,
    log_joint = function(theta) {
      log_odds <- design %*% logits(theta)
      log_odds <- log_odds - log_odds[cbind(seq_len(nrow(design)), modal_class(log_odds))]
      log_odds - log(rowSums(exp(log_odds)))
    },
    scores = function(theta, shares) {
      residuals <- shares - rowSums(shares) * class_probabilities(design, logits(theta))
      row_products(design, residuals[, -category_count, drop = FALSE])
    }
  )
}
