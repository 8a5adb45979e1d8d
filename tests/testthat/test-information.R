# A normal fit's parameters in one vector, and back.
pack_parameters <- function(parameters, fit) {
  unname(c(parameters$proportions, parameters$logits, pack_moments(parameters, fit)))
}

unpack_parameters <- function(packed, fit) {
  classes <- seq_len(fit$classes)
  c(list(proportions = packed[classes]), unpack_moments(packed[-classes], fit))
}

# A map from free parameters, which are 0 at the fit, to parameters that obey its model. It is
# built from volumes, shapes and rotations, and shares nothing with the engine's coordinates.
free_parameters <- function(fit) {
  dim <- length(fit$variables)
  letter <- c(strsplit(fit$model, "")[[1]], "I", "I")[1:3]
  copies <- c(I = 0, E = 1, V = fit$classes)[letter]
  sizes <- c(fit$classes - 1, dim * fit$classes, copies * c(1, dim - 1, dim * (dim - 1) / 2))
  part_of <- function(theta, part, class) {
    values <- theta[rep(1:5, sizes) == part]
    if (length(values) == 0) 0 else matrix(values, ncol = copies[part - 2])[, min(class, copies[part - 2])]
  }
  at <- function(theta) {
    parameters <- fit$parameters
    odds <- parameters$proportions * exp(c(theta[seq_len(sizes[1])], 0))
    parameters$proportions <- odds / sum(odds)
    parameters$means <- parameters$means + theta[rep(1:5, sizes) == 2]
    for (class in seq_len(fit$classes)) {
      sigma <- matrix(fit$parameters$covariances[, , class], dim)
      frame <- matrix(fit$parameters$covariances[, , if (letter[3] == "E") 1 else class], dim)
      axes <- if (letter[3] == "I") diag(dim) else eigen(frame)$vectors
      shape <- rep_len(part_of(theta, 4, class), dim - 1)
      lengths <- diag(t(axes) %*% sigma %*% axes) * exp(part_of(theta, 3, class) + c(shape, -sum(shape)))
      turn <- matrix(0, dim, dim)
      turn[lower.tri(turn)] <- part_of(theta, 5, class)
      axes <- axes %*% solve(diag(dim) - turn + t(turn), diag(dim) + turn - t(turn))
      parameters$covariances[, , class] <- axes %*% (lengths * t(axes))
    }
    parameters
  }
  list(at = at, packed = function(theta) pack_parameters(at(theta), fit), zero = numeric(sum(sizes)))
}

# The three covariances of coef(), from numerical derivatives of each row's log-likelihood.
numerical_covariances <- function(by_row, reported, zero, weights = 1, clusters = NULL) {
  derivative <- function(f, theta) numDeriv::jacobian(f, theta, method.args = list(eps = 1e-3, r = 2, zero.tol = Inf))
  scores <- weights * derivative(by_row, zero)
  total <- function(theta) sum(weights * by_row(theta))
  hessian <- numDeriv::hessian(total, zero, method.args = list(eps = 2e-3, r = 2))
  totals <- if (is.null(clusters)) scores else rowsum(scores, clusters) * sqrt(max(clusters) / (max(clusters) - 1))
  free <- list(observed = solve(-hessian), outer = solve(crossprod(totals)))
  free$robust <- free$observed %*% crossprod(totals) %*% free$observed
  jacobian <- derivative(reported, zero)
  c(lapply(free, function(covariance) jacobian %*% covariance %*% t(jacobian)), list(gradient = colSums(scores)))
}

expect_covariances <- function(fit, expected, types = c("observed", "outer", "robust")) {
  expect_lt(max(abs(expected$gradient)), 0.01, label = paste(fit$model, "gradient"))
  for (type in types) {
    units <- pmax(sqrt(diag(expected[[type]])), 1e-6)
    gap <- (unname(vcov(fit, type)) - expected[[type]]) / outer(units, units)
    expect_lt(max(abs(gap)), 1e-4, label = paste(fit$model, type))
  }
}

sheared <- function(seed = 3) {
  x <- two(240, 3, 2.5, seed) %*% diag(c(1, 2, 0.6))
  x[1:120, ] <- x[1:120, ] %*% matrix(c(1, 0.2, 0, 0.3, 1.1, 0.1, -0.2, 0, 0.8), 3)
  x
}

test_that("scores and information match numerical derivatives for all 16 models", {
  for (x in list(sheared(), with_gaps(sheared()))) {
    for (model in c(all_models, "E", "V")) {
      data <- if (nchar(model) == 1) x[, 1, drop = FALSE] else x
      fit <- fit_mixture(data, 2, model, tolerance = 1e-14, seed = 1)
      expect_equal(fit$loglik, naive_loglik(data, fit$parameters), tolerance = 1e-11)
      free <- free_parameters(fit)
      by_row <- function(theta) log(rowSums(naive_joint(data, free$at(theta))))
      expect_covariances(fit, numerical_covariances(by_row, free$packed, free$zero))
    }
  }
})

test_that("they match with covariates, sampling weights and clusters", {
  data <- regressed(300)
  data[items] <- with_gaps(as.matrix(data[items]), 0.1)
  data$w <- rep_len(c(0.5, 1, 1.5), 300)
  fit <- fit_mixture(
    data, 2, "VVI", items,
    covariates = ~ x + group, weights = "w", cluster = "school", tolerance = 1e-14, seed = 1
  )
  design <- model.matrix(~ x + group, data)
  free <- free_parameters(fit)
  at <- function(theta) {
    parameters <- free$at(c(0, theta[-(1:4)]))
    parameters$logits[, 1] <- parameters$logits[, 1] + theta[1:4] * c(1, 0.05, 1, 1)
    parameters$proportions <- colMeans(data$w * proportions(exp(design %*% parameters$logits), 1))
    parameters
  }
  by_row <- function(theta) log(rowSums(naive_joint(data[items], at(theta), design)))
  reported <- function(theta) pack_parameters(at(theta), fit)[-(7:10)]
  expect_equal(unname(coef(fit)), reported(numeric(16)), tolerance = 1e-6)
  expect_covariances(fit, numerical_covariances(by_row, reported, numeric(16), data$w, data$school), "robust")
  expect_failure_of(vcov(fit, "observed"), "argument", "robust")
})

test_that("they match for rounded scores", {
  x <- with_gaps(pmin(round(two(300, 2, 3) * 2), 8), 0.1)
  fit <- fit_mixture(x, 2, "VVI", rounding = list(step = c(v1 = 1, v2 = 1), ceiling = 8), tolerance = 1e-14, seed = 1)
  free <- free_parameters(fit)
  by_row <- function(theta) {
    parameters <- free$at(theta)
    log(rowSums(sapply(1:2, function(class) {
      sds <- sqrt(diag(parameters$covariances[, , class]))
      below <- function(bounds) pnorm(t(bounds), parameters$means[, class], sds)
      mass <- below(ifelse(x == 8, Inf, x + 0.5)) - below(x - 0.5)
      parameters$proportions[class] * exp(colSums(log(mass), na.rm = TRUE))
    })))
  }
  expect_equal(fit$loglik, sum(by_row(free$zero)), tolerance = 1e-11)
  expect_covariances(fit, numerical_covariances(by_row, free$packed, free$zero))
})

test_that("constrained fits are maxima, with the right information", {
  x <- with_gaps(sheared(), 0.1)
  colnames(x) <- items
  constraints <- list(
    equal_means = "v3", fixed_means = list(v1 = c(NA, 0)), equal_variances = "v2", fixed_variances = c(v3 = 1),
    zero_covariances = c("v1", "v3"), equal_covariances = c("v1", "v2")
  )
  fit <- fit_mixture(x, 2, "VVV", constraints = constraints, tolerance = 1e-14, seed = 1)
  estimates <- coef(fit)
  fixed <- c(
    `mean[v1, 2]` = 0, `variance[v3, 1]` = 1, `variance[v3, 2]` = 1,
    `covariance[v1, v3, 1]` = 0, `covariance[v1, v3, 2]` = 0
  )
  expect_equal(estimates[names(fixed)], fixed)
  keys <- sub("(mean\\[v3|variance\\[v2|covariance\\[v1, v2|proportion)(, |\\[)[12]\\]", "\\1", names(estimates))
  map <- outer(keys, setdiff(keys, names(fixed)), `==`) * ifelse(names(estimates) == "proportion[2]", -1, 1)
  expect_equal(fit_table(fit)$npar, ncol(map))
  reported <- function(theta) unname(estimates) + drop(map %*% theta)
  by_row <- function(theta) log(rowSums(naive_joint(x, unpack_parameters(reported(theta), fit))))
  expect_covariances(fit, numerical_covariances(by_row, reported, numeric(ncol(map))))
})

test_that("standard errors follow the units", {
  errors <- function(x) sqrt(diag(vcov(fit_mixture(x, 2, "VEE", seed = 1))))[3:5]
  units <- c(1e-6, 1, 1e7)
  expect_equal(errors(sheared() %*% diag(units) + 1) / units, errors(sheared()), tolerance = 1e-4)
})

test_that("a singular information matrix names the parameters involved", {
  x <- two(200)
  x[cbind(1:200, 1:2)] <- NA
  fit <- fit_mixture(x, 2, "VVV", seed = 1)
  expect_warning(covariance <- vcov(fit), "`covariance\\[v1, v2, 1\\]` and `covariance\\[v1, v2, 2\\]`\\.")
  expect_equal(sum(is.na(diag(covariance))), 2)
  expect_match(printed(summary(fit)), "singular")
})

test_that("intervals stay in range, and the bootstrap agrees with them", {
  small <- confint(fit_mixture(rbind(two(60, 2, 0), 9 + two(4, 2, 0)), 2, "VVI", seed = 1), level = 0.9999)
  expect_true(all(small[grepl("^(proportion|variance)", rownames(small)), ] > 0) && all(small[1:2, ] < 1))
  # Equal sizes, so that unaligned replicates would swap labels.
  fit <- fit_mixture(two(600), 2, "VVI", seed = 1)
  wald <- confint(fit)
  resampled <- confint(fit, method = "bootstrap", seed = 1)
  expect_lt(max(abs(resampled - wald) / (wald[, 2] - wald[, 1])), 0.15)
})

test_that("the tidiers have broom's columns", {
  fit <- fit_mixture(iris, 2, "VVI", 1:2, seed = 1)
  tidied <- tidy(fit, conf.int = TRUE)
  expect_equal(tidied$std.error, unname(sqrt(diag(vcov(fit)))))
  expect_equal(cbind(tidied$conf.low, tidied$conf.high), confint(fit), ignore_attr = TRUE)
  expect_equal(unlist(glance(fit)[c("logLik", "BIC", "nobs")]), c(logLik = fit$loglik, BIC = BIC(fit), nobs = 150))
  expect_equal(augment(fit)[c("Species", ".probability_2")], data.frame(iris[5], .probability_2 = posterior(fit)[, 2]))
  expect_equal(nrow(augment(fit, newdata = c(5, 3))), 1)
  expect_equal(tidy(gpcm(as.matrix(faithful), 2, "VVV"))$term[1], "proportion[1]")
  expect_equal(as.integer(augment(fit, newdata = iris[c(1, 150), ])$.class), predict(fit)[c(1, 150)])
})
