with_gaps <- function() {
  x <- two()
  x[3, 1] <- x[60, 2] <- x[7, ] <- NA
  x
}

test_that("incomplete rows are used, and results have a row for each input row", {
  withr::local_seed(1)
  x <- with_gaps()
  native <- fit_mixture(x, 2, "VVV")
  starts <- list(NULL, list(subset = 1:100), list(hcPairs = hc(two(), "EII")))
  for (start in starts) {
    fit <- Mclust(x, 2, "VVV", initialization = start)
    expect_equal(c(fit$n, fit$loglik), c(99, native$loglik))
    expect_equal(which(is.na(fit$classification)), 7)
    expect_equal(predict(fit)$z, fit$z, ignore_attr = TRUE)
  }
  expect_equal(em(x, "VVV", fit$parameters)$loglik, fit$loglik)
  expect_equal(estep(x, "VVV", fit$parameters)$loglik, fit$loglik)
  expect_equal(which(is.na(gpcm(x, 2, "VVV")$map)), 7)
  expect_equal(dim(Mclust(x, 2, "VVV", priorControl(), initialization = list(noise = 1:4))$z), c(100, 3))
  expect_equal(dim(na.omit(MclustBootstrap(fit, type = "jk")$pro)), c(99, 2))
  expect_equal(mclustBootstrapLRT(x, "EII", 9, maxG = 1)$p.value, 0.1)
  quiet_plots()
  expect_silent(plot(fit))
  expect_failure_of(hc(x), "data", "missing values")
})

test_that("imputed values follow the conditional normal, and the others are kept", {
  withr::local_seed(1)
  complete <- data.frame(a = rnorm(6000))
  complete$b <- 2 + 3 * complete$a + rnorm(6000, 0, 0.5)
  is_lost <- complete$a > 0.3
  data <- within(complete, b[is_lost] <- NA)
  filled <- imputeData(data, seed = 1)
  expect_identical(filled[!is_lost, ], complete[!is_lost, ])
  line <- lm(b ~ a, filled[is_lost, ])
  expect_equal(unname(c(coef(line), sigma(line))), c(2, 3, 0.5), tolerance = 0.03)
  expect_equal(imputeData(as.matrix(data), seed = 1), as.matrix(filled))
  expect_false(anyNA(imputeData(with_gaps())))
  expect_false(anyNA(imputeData(c(1, 4, NA, 2))))
})
