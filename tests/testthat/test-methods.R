fit <- fit_mixture(iris, 1:3, c("profile", "homoscedastic"), variables = 1:4, seed = 1)

test_that("the table has the documented columns and choose_fit() follows it", {
  table <- fit_table(fit)
  expect_named(table, c(
    "model", "classes", "loglik", "npar", "AIC", "BIC", "CAIC", "saBIC", "ICL", "CLC", "NEC",
    "entropy", "smallest_class", "replicated", "status"
  ))
  expect_equal(BIC(fit), min(table$BIC))
  expect_equal(choose_fit(fit, by = "entropy")$loglik, table$loglik[which.max(table$entropy)])
  expect_equal(choose_fit(fit, 2, "VVI")$loglik, table$loglik[2])
  expect_equal(choose_fit(choose_fit(fit, 1)), fit)
  expect_failure_of(choose_fit(fit, 5), "argument", "it has 1, 2 and 3")
  expect_failure_of(choose_fit(fit, 1, by = "entropy"), "argument", "entropy")
})

test_that("the printed fit shows preferences and concerns", {
  expect_match(printed(fit), "BIC, AIC.*: EEE with 3 classes.*edge of the grid")
  expect_false(grepl("edge", printed(choose_fit(fit, 3))))
  expect_match(printed(summary(fit)), "Means by class.*Petal.Width.*Correlations in every class")
  expect_match(printed(summary(fit_mixture(faithful$waiting, 2, "V"))), "Variances by class")
})

test_that("predict() matches columns by name", {
  rows <- c(1, 60, 120)
  expected <- unname(posterior(fit)[rows, ])
  expect_equal(unname(predict(fit, iris[rows, 5:1], "posterior")), expected)
  expect_equal(unname(predict(fit, unname(as.matrix(iris[rows, 1:4])), "posterior")), expected)
  expect_equal(unname(predict(fit, unlist(iris[60, 4:1]), "posterior")[1, ]), expected[2, ])
  expect_equal(dim(predict(fit, iris[0, ], "posterior")), c(0, 3))
  expect_equal(rowSums(predict(fit, iris[1:2, 1:4] * 1e20, "posterior")), c(1, 1), ignore_attr = TRUE)
  expect_failure_of(predict(fit, iris[-2]), "data", "`Sepal.Width`")
})

test_that("simulate() draws from the fit", {
  sample <- simulate(fit, seed = 1, n = 60000)
  third <- sample[attr(sample, "classes") == 3, ]
  expect_equal(nrow(third) / 60000, fit$parameters$proportions[[3]], tolerance = 0.02)
  expect_equal(colMeans(third), fit$parameters$means[, 3], tolerance = 0.005)
  expect_equal(cov(third), fit$parameters$covariances[, , 3], tolerance = 0.03)
  expect_identical(simulate(fit, 2, seed = 5)[[1]], simulate(fit, seed = 5))
})

test_that("coef() names each estimate", {
  expect_equal(coef(fit)[["mean[Petal.Width, 2]"]], fit$parameters$means[4, 2])
  expect_equal(coef(fit)[["covariance[Sepal.Width, Petal.Length, 3]"]], fit$parameters$covariances[2, 3, 3])
  expect_equal(nobs(fit), 150)
})

test_that("bad arguments are named", {
  expect_failure_of(fit_mixture(faithful, modle = "VVV"), "argument", "`modle`")
  expect_failure_of(fit_mixture(faithful, model = "V"), "argument", "`V` is not a `model`")
  expect_failure_of(fit_mixture(faithful, 2.5), "argument", "`classes`")
  expect_failure_of(fit_mixture(faithful, 1e9), "limit", "`classes`")
  expect_failure_of(fit_mixture(faithful, starts = 1e9), "limit", "`starts`")
  expect_failure_of(fit_mixture(faithful, seed = NA), "argument", "`seed`")
  expect_failure_of(fit_mixture(faithful, variables = "wait"), "data", "`wait`")
  expect_failure_of(posterior(1), "argument", "`fit`")
})

test_that("posteriors of many new rows are the naive ones, whatever a sample of them shows", {
  fit <- fit_mixture(two(200, 3) + 1e6, 2, "VVV", seed = 1)
  rows <- two(6000, 3, seed = 2) + 1e6
  # Evenly spaced rows of these look constant, and then absent.
  rows[seq(1, 6000, by = 2), 1] <- 1e6
  rows[-c(2, 4001), 3] <- NA
  expect_equal(unname(predict(fit, rows, "posterior")), proportions(naive_joint(rows, fit$parameters), 1))
})
