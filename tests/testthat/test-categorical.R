fit_items <- function(data, classes = 2, ...) fit_mixture(data, classes, family = "categorical", seed = 1, ...)

test_that("every way of storing an item gives the same fit", {
  data <- test_items()
  data$q2 <- with_gaps(data$q2)
  expected <- fit_items(data)
  stored <- list(
    data$q2 == 1, data$q2 + 1, as.character(data$q2), factor(data$q2, 0:2, c("no", "yes", "unused")),
    addNA(factor(data$q2)), ifelse(is.na(data$q2), " ", c("no ", "yes")[data$q2 + 1]),
    factor(ifelse(is.na(data$q2), "", paste0(c("no", "yes")[data$q2 + 1], c("", "\u00a0")))),
    c("faux", "vrai \xe9")[data$q2 + 1], data$q2 * 0.1 * 3 / 0.3
  )
  for (column in stored) {
    fit <- fit_items(replace(data, "q2", list(column)))
    expect_equal(unname(coef(fit)), unname(coef(expected)), tolerance = 1e-4)
    expect_equal(predict(fit, fit$data, "posterior"), posterior(expected), tolerance = 1e-4)
  }
  expect_equal(fit_items(as.matrix(data))$loglik, expected$loglik)
  reversed <- fit_items(data[300:1, 5:1])
  expect_equal(posterior(reversed)[300:1, ], posterior(expected), tolerance = 1e-4, ignore_attr = TRUE)
})

test_that("SPSS labels name the levels, and user-missing codes are missing", {
  skip_if_not_installed("haven")
  data <- test_items()
  data$q1[1:20] <- NA
  expected <- fit_items(data)
  data$q1 <- haven::labelled_spss(replace(data$q1, 1:20, 9), c(wrong = 0, right = 1, skipped = 9), na_values = 9)
  data$q2 <- haven::labelled(c("n", "y")[data$q2 + 1], c(no = "n", yes = "y"))
  fit <- fit_items(data)
  expect_equal(fit$loglik, expected$loglik)
  expect_equal(coef(fit)[["probability[q1=right, 1]"]], coef(expected)[["probability[q1=1, 1]"]], tolerance = 1e-4)
  expect_equal(predict(fit, haven::as_factor(haven::zap_missing(data))), predict(fit))
})

test_that("equal patterns are the same as frequency weights", {
  data <- test_items()
  counted <- as.data.frame(table(data))
  fit <- fit_items(counted, weights = "Freq", weight_type = "frequency")
  expect_equal(tidy(fit), tidy(fit_items(data)), tolerance = 1e-4)
  expect_error(fit_items(counted), "`Freq` looks like the count", class = "latentmix_error_data")
})

test_that("thresholds are cumulative logits, for levels that have an order", {
  data <- data.frame(likert(d = 2), group = factor(rep(c("a", "b", "c"), 40)))
  summary <- summary(fit_items(data, 1))
  shares <- cumsum(prop.table(table(data$v1)))
  cuts <- head(shares, -1)
  expect_equal(summary$thresholds[paste0("v1<=", names(cuts)), ], qlogis(cuts), ignore_attr = TRUE)
  expect_equal(summary$errors$thresholds[1], sqrt(1 / (120 * shares[[1]] * (1 - shares[[1]]))), tolerance = 1e-6)
  expect_false(any(grepl("group", rownames(summary$thresholds))))
  expect_null(summary(fit_mixture(data, 1, family = "nominal"))$thresholds)
  expect_true("group<=b" %in% rownames(summary(fit_mixture(data, 1, family = "ordinal"))$thresholds))
})

test_that("an estimate at the boundary is exact, named, and a true maximum", {
  data <- test_items(d = 6)
  data$q6[rowSums(data[1:5]) < 4] <- 0
  fit <- fit_items(data)
  term <- "probability[q6=1, 1]"
  expect_identical(coef(fit)[[term]], 0)
  expect_identical(coef(fit)[["threshold[q6<=0, 1]"]], Inf)
  expect_equal(summary(fit)$boundary$term, term)
  expect_output(print(fit), "At the boundary")
  expect_false(anyNA(expect_no_warning(tidy(fit, conf.int = TRUE))[c("std.error", "conf.low", "conf.high")]))
  lifted <- replace(coef(fit), c("probability[q6=0, 1]", term), c(1 - 1e-5, 1e-5))
  expect_lt(sum(naive_independent_rows(lifted, data, 2)), fit$loglik)
  # From there, EM alone could never reach the maximum of data in which the level does occur.
  other <- test_items(d = 6)
  expect_equal(fit_items(other, starts = fit)$loglik, fit_items(other)$loglik)
})

test_that("a level that one row has is kept, also when a resample lacks it", {
  data <- test_items()
  data$q1[7] <- 2
  fit <- fit_items(data, 1:2)
  expect_equal(fit_table(fit)$npar, c(6, 13))
  expect_lt(abs(fit$loglik - naive_independent_loglik(fit)), 1e-5)
  bounds <- confint(fit, method = "bootstrap", replicates = 39, seed = 1)
  expect_equal(attr(bounds, "failed"), 0)
  expect_false(anyNA(bounds))
  expect_equal(boot_lrt(fit, 19, seed = 1)$failed, 0)
  # It is no parameter if its row is left out.
  expect_equal(fit_table(fit_items(data, weights = as.numeric(data$q1 != 2)))$npar, 11)
})

test_that("the rank of the Jacobian finds the models that are known not to be identified", {
  status <- function(levels, classes, ...) {
    data <- expand.grid(lapply(levels, seq_len))
    data$x <- sin(seq_len(nrow(data)))
    problem <- fit_mixture(data, 1, variables = seq_along(levels), family = "categorical", ...)$problem
    npar <- classes * sum(levels - 1) + (classes - 1) * max(1, length(problem$covariates))
    identification_caveat(list(classes = classes, npar = npar), problem) %||% "ok"
  }
  # Goodman's (1974) case; two-way tables of rank K; Strassen's 3 x 3 x 3; and the defective 3 x 4 x 4.
  expect_equal(status(rep(2, 4), 3), "not identified: 14 parameters, rank 13")
  expect_equal(status(c(5, 5), 2), "not identified: 17 parameters, rank 15")
  expect_equal(status(c(3, 3, 3), 4), "not identified: 27 parameters, rank 25")
  expect_equal(status(c(3, 4, 4), 5), "not identified: 44 parameters, rank 43")
  expect_equal(status(rep(2, 5), 6), "not identified: 35 parameters, rank 31")
  expect_equal(c(status(rep(2, 3), 2), status(rep(2, 5), 5), status(rep(2, 6), 9), status(rep(2, 9), 20)), rep("ok", 4))
  expect_equal(status(2, 2), "not identified: 3 parameters, rank 1")
  expect_equal(status(c(2, 2), 2), "not identified: 5 parameters, rank 3")
  expect_equal(status(c(3, 3), 2, covariates = ~x), "ok")
  # K binomial classes need 2K - 1 trials.
  for (trials in c(4, 5, 20)) {
    problem <- fit_mixture(0:trials, 1, family = "binomial", trials = trials)$problem
    is_identified <- function(k) is.null(identification_caveat(list(classes = k, npar = 2 * k - 1), problem))
    expect_equal(vapply(2:12, is_identified, TRUE), 2 * (2:12) - 1 <= trials)
  }
})

test_that("bivariate residuals find a dependent pair, and are Pearson's statistic for one class", {
  data <- test_items(600)
  data$copy <- replace(data$q3, 1:200, rev(data$q3)[1:200])
  found <- diagnostics(fit_items(data))
  expect_equal(unlist(found$bivariate_residuals[1, 1:2]), c(first = "q3", second = "copy"))
  expect_gt(found$bivariate_residuals$residual[1], 10)
  expect_output(print(found), "Largest bivariate residuals")
  ratings <- as.data.frame(likert(d = 2))
  reference <- suppressWarnings(chisq.test(table(ratings)))
  found <- diagnostics(fit_items(ratings, 1))$bivariate_residuals
  expect_equal(c(found$statistic, found$df), unname(c(reference$statistic, reference$parameter)))
})

test_that("new rows are matched by level, and a new level is refused", {
  data <- test_items()
  data$q1 <- c("no", "yes")[data$q1 + 1]
  data$q2 <- data$q2 == 1
  fit <- fit_items(data)
  rows <- transform(data[c(2, 9), 5:1], q1 = factor(q1, c("maybe", "yes", "no")), q2 = as.integer(q2), q3 = factor(q3))
  expect_equal(predict(fit, rows, "posterior"), posterior(fit)[c(2, 9), ], ignore_attr = TRUE)
  expect_equal(predict(fit, data[5, ], "density"), predict(fit, type = "density")[5])
  expect_false(anyNA(predict(fit, transform(rows, q1 = NA, q2 = NA_real_, q3 = NA_character_))))
  expect_error(predict(fit, transform(rows, q1 = "maybe")), "`q1` has the new level `maybe`", class = "latentmix_error")
  expect_error(predict(fit, transform(rows, q3 = 7)), "`q3` has the new level `7`", class = "latentmix_error_data")
})

test_that("columns that are not categories get a message naming the cause", {
  data <- test_items()
  with_column <- function(column, ...) fit_items(replace(data, "odd", list(column)), ...)
  refuses <- function(column, pattern) expect_error(with_column(column), pattern, class = "latentmix_error")
  refuses(factor("a", c("a", "b")), "`odd` is constant")
  refuses(c("", "a"), "`odd` is constant")
  refuses(NA, "`odd` has no values")
  refuses("", "`odd` has no values")
  refuses(c("yes", "Yes", "no"), "differ only in case")
  refuses(c("1", "2", "."), "mixes numbers and text")
  refuses(c(1, 2, 1.47), "1.47 in row 3")
  refuses(sprintf("p%03d", 1:300), "identifier")
  refuses(1:100, "100 distinct values")
  refuses(Sys.Date() + 0:1, "class `Date`")
  expect_error(fit_mixture(likert(), family = "binary"), "`v1` is not binary", class = "latentmix_error_data")
  expect_error(fit_mixture(c("low", "mid", "high"), family = "ordinal"), "order", class = "latentmix_error_data")
  expect_warning(with_column(c(1, 2, 99)), "99, which looks like a code for missing")
  expect_output(print(with_column(c("a", "b", "N/A"))), "looks like a mark for missing")
  expect_error(fit_mixture(data == 1, family = "normal"), "categorical", class = "latentmix_error_data")
})
