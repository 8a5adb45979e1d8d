test_that("incomplete rows are used, and empty ones counted", {
  x <- two()
  x[c(3, 107)] <- NA
  x[20, ] <- NA
  fit <- fit_mixture(x, 1:3, seed = 1)
  expect_equal(nobs(fit), 99)
  expect_equal(which(is.na(posterior(fit)[, 1])), 20)
  expect_equal(nrow(augment(fit)), 100)
  expect_match(printed(fit), "Left out: 1 row.*2 missing values")
  expect_equal(fit$loglik, fit_mixture(x[-20, ], 1:3, seed = 2)$loglik)
  joint <- naive_joint(x[3, , drop = FALSE], fit$parameters)
  new_row <- data.frame(v1 = NA, v2 = x[3, 2], v3 = x[3, 3])
  expect_equal(predict(fit, new_row, "posterior"), joint / sum(joint), ignore_attr = TRUE)
  expect_equal(predict(fit, c(NA, NA, NA)), NA_integer_)
  expect_equal(fit_mixture(x, model = fit$model, starts = posterior(fit))$loglik, fit$loglik)
})

test_that("missing values work with many variables and with a tight, distant class", {
  for (x in list(two(300, 20), rbind(two(100, 3, 0), 1e5 + two(60, 3, 0) / 10))) {
    x <- with_gaps(x, 0.1)
    fit <- fit_mixture(x, 2, "VVV", seed = 1)
    expect_equal(fit$loglik, naive_loglik(x, fit$parameters), tolerance = 1e-9)
    expect_length(unique(predict(fit)[1:100]), 1)
  }
})

test_that("bootstrap replicates keep the missing values", {
  x <- two(300, 2, 0)
  x[1:270, 2] <- NA
  fit <- fit_mixture(x, 1, "EEI")
  request <- list(model = "EEI", parameters = fit$parameters, kind = "pb", replicates = 400, attempts = 1, seed = 1)
  refits <- call_engine("resample", c(fit$problem, request, list(control = em_control(1e-8))))$parameters
  spread <- apply(matrix(refits$means, 2), 1, sd)
  expected <- sqrt(diag(fit$parameters$covariances[, , 1]) / c(300, 30))
  expect_equal(spread / expected, c(1, 1), tolerance = 0.1, ignore_attr = TRUE)
})

test_that("frequency weights are repeated rows", {
  x <- data.frame(two(), count = rep(0:3, 25))
  weighted <- fit_mixture(x, 1:2, weights = "count", weight_type = "frequency", seed = 1)
  repeated <- fit_mixture(x[rep(1:100, x$count), 1:3], 1:2, seed = 1)
  expect_equal(fit_table(weighted)[1:13], fit_table(repeated)[1:13], tolerance = 1e-6)
  expect_equal(vcov(weighted), vcov(repeated), tolerance = 1e-5)
  expect_equal(boot_lrt(weighted, 19, "EEI", seed = 1), boot_lrt(repeated, 19, "EEI", seed = 1), tolerance = 1e-4)
  expect_false(anyNA(posterior(weighted)))
})

test_that("sampling weights do not depend on their scale, and rule out the bootstrap test", {
  w <- rep(1:4, 25)
  fit <- fit_mixture(two(), 1:2, "VVI", weights = w, weight_type = "sampling", seed = 1)
  expect_equal(nobs(fit), 100)
  expect_equal(fit$loglik, sum(w / 2.5 * log(rowSums(naive_joint(two(), fit$parameters)))))
  expect_equal(vcov(fit_mixture(two(), 1:2, "VVI", weights = w / 7, seed = 1)), vcov(fit), tolerance = 1e-5)
  expect_failure_of(boot_lrt(fit), "argument", "lmr_test")
  expect_failure_of(boot_lrt(fit_mixture(two(), 1:2, cluster = rep(1:50, 2))), "argument", "lmr_test")
  expect_lt(lmr_test(fit)$p_value, 0.001)
})

test_that("copying each row within its cluster adds no precision", {
  single <- fit_mixture(two(), 2, "VVI", cluster = 1:100, seed = 1)
  expect_warning(doubled <- fit_mixture(rbind(two(), two()), 2, "VVI", cluster = rep(1:100, 2), seed = 1), "twice")
  expect_equal(vcov(doubled), vcov(single), tolerance = 1e-5)
  intervals <- lapply(list(single, doubled), confint, method = "bootstrap", replicates = 99, seed = 1)
  expect_equal(intervals[[1]], intervals[[2]], tolerance = 1e-4)
})

test_that("bad weights and clusters are named", {
  expect_failure_of(fit_mixture(two(), weights = rep(1:2, 50)), "argument", "ambiguous")
  expect_failure_of(fit_mixture(two(), weights = c(1, -1, rep(1, 98))), "data", "row 2")
  expect_failure_of(fit_mixture(two(), weights = rep(0.5, 100), weight_type = "frequency"), "data", "whole")
  expect_failure_of(fit_mixture(two(), weights = rep(0, 100)), "data", "0 rows")
  expect_failure_of(fit_mixture(two(), cluster = c(NA, 2:100)), "data", "row 1")
  expect_failure_of(fit_mixture(two(), cluster = "school"), "data", "`school`")
})

test_that("a column of weights is no indicator, however it is given", {
  data <- data.frame(two(), w = rep(c(0.5, 1.5), 50))
  expect_equal(fit_mixture(data, 1, weights = w)$variables, items)
  expect_equal(fit_mixture(data, 1, weights = data$w)$variables, items)
})

test_that("a likely code for missing is named", {
  expect_warning(fit_mixture(replace(two(), 1:6, -999), 2, seed = 1), "`v1` has the value -999")
  expect_silent(fit_mixture(c(1:99, 50), 1))
})

test_that("the likelihood is that of the observed values, however the gaps are spread", {
  scattered <- with_gaps(two(300, 7), 0.3)
  planned <- two(600, 7)
  planned[seq(1, 600, 3), 1:3] <- NA
  planned[seq(2, 600, 3), c(2, 6)] <- NA
  for (x in list(scattered[rowSums(!is.na(scattered)) > 0, ], planned)) {
    for (model in c("VII", "EEI", "EEE", "VVE", "VEV", "VVV")) {
      fit <- fit_mixture(x, 2, model, seed = 1, tolerance = 1e-13)
      expect_equal(fit$loglik, naive_loglik(x, fit$parameters), tolerance = 1e-11)
      # The statistics are right if the climb has ended where no move of a mean or of all spreads gains.
      moved <- function(step, part) {
        naive_loglik(x, replace(fit$parameters, part, list(fit$parameters[[part]] * (1 + step))))
      }
      for (part in c("means", "covariances")) expect_lt(abs(moved(1e-5, part) - moved(-1e-5, part)) / 2e-5, 0.01)
    }
  }
})

test_that("a class that is all but singular cannot gain by rounding in its gaps", {
  x <- with_gaps(rbind(two(100, 3, 0), 1e5 + two(60, 3, 0) / 10), 0.1)
  wide <- with_gaps(two(300, 10), 0.2)
  for (seed in 1:4) {
    for (fit in list(fit_mixture(x, 2, "VVV", seed = seed), fit_mixture(wide, 2:4, "VVV", seed = seed))) {
      expect_equal(max(chosen_candidate(fit)$maxima$loglik), naive_loglik(as.matrix(fit$data), fit$parameters))
    }
  }
})
