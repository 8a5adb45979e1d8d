concerns_of <- function(x, ...) paste(summary(fit_mixture(x, 1:3, seed = 1, ...))$concerns, collapse = " ")

test_that("the summary says when one skewed or heavy-tailed class would do", {
  withr::local_seed(1)
  expect_match(concerns_of(rlnorm(600, 0, 0.6)), "One log-normal class .* `family = \"lognormal\"`")
  expect_match(concerns_of(rt(600, 3)), "One heavy-tailed class .* `family = \"t\"`")
  expect_match(concerns_of(abs(rnorm(600)) + 0.3 * rnorm(600)), "One skew-normal class")
  x <- with_gaps(exp(two(600, 2, 0) / 2 + rnorm(600) / 2), 0.05)
  expect_match(concerns_of(x), "One log-normal class .* the logarithms of `v1` and `v2`")
  expect_no_match(concerns_of(faithful), "fits at least as well")
})

test_that("the check's BIC is that of the fit that it points to", {
  withr::local_seed(2)
  data <- data.frame(time = rlnorm(300, 6, 0.5), count = sample(0:3, 300, TRUE))
  fit_as <- function(family, classes) {
    fit_mixture(data, classes, "V", family = family, weights = count, weight_type = "frequency", seed = 1)
  }
  expected <- vapply(c("t", "lognormal", "skew_normal"), function(family) BIC(fit_as(family, 1)), 0)
  expect_equal(one_class_rivals(fit_as("normal", 2), Inf)$BIC, unname(expected), tolerance = 1e-6)
})

# bench/one-class.R runs 100 samples of each.
test_that("across families, BIC finds one class in a skewed population", {
  withr::local_seed(3)
  draws <- list(function() rlnorm(600, 0, 0.5), function() abs(rnorm(600)) + 0.2 * rnorm(600))
  for (x in lapply(rep(draws, 2), do.call, list())) {
    fits <- lapply(c("normal", "t", "skew_normal", if (min(x) > 0) "lognormal"), function(family) {
      fit_mixture(x, 1:3, family = family, starts = 10, seed = 1)
    })
    expect_gt(fits[[1]]$classes, 1)
    expect_equal(fits[[which.min(sapply(fits, BIC))]]$classes, 1)
  }
})
