test_that("the statistic comes from the table and the smallest p-value is marked", {
  fit <- fit_mixture(two(), 1:3, "EEE", seed = 1)
  tests <- boot_lrt(fit, 100, seed = 1, threads = 1)
  expect_equal(tests$statistic, 2 * diff(fit_table(fit)$loglik))
  expect_equal(tests$p_value[1], 1 / 101)
  expect_gt(tests$p_value[2], 0.05)
  expect_match(printed(tests), "<= 0.0099.*smallest p-value")
  expect_identical(boot_lrt(fit, 100, seed = 1, threads = 2), tests)
  longer <- boot_lrt(fit, 150, classes = 3, seed = 1)
  expect_identical(attr(longer, "statistics")[[1]][1:100], attr(tests, "statistics")[[2]])
})

test_that("p-values are uniform under the null", {
  p <- sapply(1:120, function(seed) {
    boot_lrt(fit_mixture(two(80, 2, 0, seed), 1:2, "EEI", seed = seed), 39, seed = seed)$p_value
  })
  expect_lte(sum(p <= 0.05), qbinom(0.995, 120, 0.05))
  expect_lt(abs(mean(p) - 0.5125), 3 * sqrt(1 / 12 / 120))
})

test_that("steps and a ceiling are not taken for a class", {
  p <- sapply(1:20, function(seed) {
    boot_lrt(fit_mixture(likert(500, 5, seed), 1:2, "EEE", seed = seed), 19, seed = seed)$p_value
  })
  expect_lte(sum(p <= 0.05), 4)
})

test_that("every test has a row, with its result or its reason", {
  tests <- boot_lrt(fit_mixture(likert(), 1:4, "VVI", seed = 1), 19, seed = 1)
  expect_equal(tests$classes, 2:4)
  expect_equal(is.na(tests$p_value), tests$status != "ok")
  expect_match(tests$status[3], "collapsed")
  expect_equal(boot_lrt(fit_mixture(scores(), 1:3, "V", seed = 1), 19)$status, c("ok", "ok"))
  expect_match(boot_lrt(fit_mixture(two(), c(1, 3), "EEE"), 19)$status, "no fit with 2 classes")
  expect_failure_of(boot_lrt(fit_mixture(two(), 2)), "argument", "K and K \\+ 1")
})

test_that("failed replicates are counted and shown", {
  x <- rbind(two(60, 2, 0), c(40, 40), c(40.01, 40.02), c(40.02, 39.99))
  tests <- boot_lrt(fit_mixture(x, 2:3, "VVI", seed = 1), 50, seed = 1)
  expect_gt(tests$failed, 0)
  expect_equal(tests$failed + tests$replicates, 50)
  expect_match(printed(tests), "Failed replicates")
})

test_that("stopping early keeps the decision", {
  fit <- fit_mixture(two(), 1:3, "EEE", seed = 1)
  early <- boot_lrt(fit, stop_early = TRUE, seed = 1, threads = 1)
  expect_lt(max(early$replicates), 300)
  expect_equal(early$p_value <= 0.05, boot_lrt(fit, seed = 1)$p_value <= 0.05)
  expect_identical(boot_lrt(fit, stop_early = TRUE, seed = 1, threads = 2), early)
})
