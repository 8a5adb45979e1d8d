# Checks against a likelihood that is written in plain R, from the names of coef().

# `by_case(estimates)` gives each row's or unit's log-likelihood. Each element of `free` names the terms
# that are one parameter. The estimate must be a maximum with the covariances that vcov() reports.
expect_numerical_inference <- function(fit, by_case, free, weights = 1, types = c("robust", "observed", "outer")) {
  estimates <- coef(fit)
  expect_equal(sum(weights * by_case(estimates)), fit$loglik, tolerance = 1e-10)
  last <- sprintf("proportion[%d]", fit$classes)
  shares <- if (is.null(fit$parameters$logits)) head(names(estimates), fit$classes - 1)
  free <- c(as.list(c(shares, grep("^logit", names(estimates), value = TRUE))), free)
  expect_equal(length(free), fit_table(fit)$npar[fit$chosen])
  shown <- vapply(free, `[`, "", 1)
  units <- sqrt(diag(vcov(fit))[shown])
  at <- function(theta) {
    estimates[unlist(free)] <- estimates[unlist(free)] + rep(theta * units, lengths(free))
    replace(estimates, last, 1 - sum(estimates[shares]))
  }
  steps <- list(eps = 0.01, r = 2)
  scores <- weights * numDeriv::jacobian(function(theta) by_case(at(theta)), 0 * units, method.args = steps)
  total <- function(theta) sum(weights * by_case(at(theta)))
  inverse <- solve(-numDeriv::hessian(total, 0 * units, method.args = steps))
  expect_lt(max(abs(colSums(scores))), 0.005)
  expected <- list(observed = inverse, outer = solve(crossprod(scores)), robust = crossprod(scores %*% inverse))
  for (type in types) {
    expect_equal(unname(vcov(fit, type)[shown, shown] / outer(units, units)), expected[[type]], tolerance = 1e-4)
  }
}

# The terms of these kinds as free parameters; those that match `shared` are one for all classes.
free_terms <- function(fit, kinds, shared = "^$") {
  terms <- grep(sprintf("^(%s)\\[", paste(kinds, collapse = "|")), names(coef(fit)), value = TRUE)
  unname(split(terms, ifelse(grepl(shared, terms), sub("[0-9]+\\]$", "", terms), terms)))
}

# From log-densities (cases by classes) to each case's log-likelihood.
mix_densities <- function(log_densities, estimates, design = NULL) {
  odds <- matrix(estimates[seq_len(ncol(log_densities))], nrow(log_densities), ncol(log_densities), byrow = TRUE)
  logits <- estimates[grep("^logit", names(estimates))]
  if (!is.null(design)) odds <- exp(design %*% cbind(matrix(logits, ncol(design)), 0))
  largest <- do.call(pmax, as.data.frame(log_densities))
  largest + log(rowSums(exp(log_densities - largest) * odds / rowSums(odds)))
}

# Rows by classes, for normal, t or skew-normal classes. Leaving a variable out of a skew-normal leaves
# the others' entries of `delta` as they are.
naive_densities <- function(estimates, x, classes) {
  names <- colnames(x)
  is_shaped <- any(startsWith(names(estimates), "scale"))
  kinds <- if (is_shaped) c("location", "scale", "scale") else c("mean", "variance", "covariance")
  patterns <- split(seq_len(nrow(x)), drop(is.na(x) %*% 2^seq_along(names)))
  sapply(seq_len(classes), function(class) {
    at <- function(kind, variables) unname(estimates[sprintf("%s[%s, %d]", kind, variables, class)])
    pair <- function(i, j) paste0(names[pmin(i, j)], ", ", names[pmax(i, j)])
    pairs <- outer(seq_along(names), seq_along(names), pair)
    scale <- matrix(at(kinds[3], pairs), length(names))
    scale[is.na(scale)] <- 0
    diag(scale) <- at(kinds[2], names)
    df <- estimates[sprintf("df[%d]", class)]
    slant <- at("slant", names) / sqrt(diag(scale))
    delta <- drop(scale %*% slant) / sqrt(1 + sum(slant * scale %*% slant))
    result <- numeric(nrow(x))
    for (rows in patterns) {
      seen <- !is.na(x[rows[1], ])
      own <- scale[seen, seen, drop = FALSE]
      deviations <- sweep(x[rows, seen, drop = FALSE], 2, at(kinds[1], names[seen]))
      distance <- mahalanobis(deviations, FALSE, own)
      result[rows] <- -log(det(own)) / 2 + if (is.na(df)) {
        -(distance + sum(seen) * log(2 * pi)) / 2
      } else {
        power <- (df + sum(seen)) / 2
        lgamma(power) - lgamma(df / 2) - sum(seen) * log(df * pi) / 2 - power * log1p(distance / df)
      }
      if (anyNA(delta)) next
      pull <- solve(own, delta[seen])
      argument <- deviations %*% pull / sqrt(1 - sum(pull * delta[seen]))
      result[rows] <- result[rows] + log(2) + pnorm(argument, log.p = TRUE)
    }
    result
  })
}

# Classes of 60% and 40%, at 0 and at `gap`. The first has 4 degrees of freedom, or slants of 4 and -2.
shaped_sample <- function(family, n = 500, gap = 5, seed = 1) {
  withr::local_seed(seed)
  is_second <- runif(n) < 0.4
  x <- matrix(rnorm(2 * n), n) %*% chol(matrix(c(1, 0.3, 0.3, 1), 2))
  df <- ifelse(is_second, 6, 4)
  pull <- ifelse(is_second, x %*% c(1, 3), x %*% c(4, -2))
  x <- x * if (family == "t") sqrt(df / rchisq(n, df)) else sign(pull - rnorm(n))
  structure(x + gap * is_second, dimnames = list(NULL, c("a", "b")))
}

# Every estimate is within four standard errors of the truth.
expect_recovered <- function(fit, truth) {
  expect_lt(max(abs(coef(fit)[names(truth)] - truth) / sqrt(diag(vcov(fit))[names(truth)])), 4)
}
