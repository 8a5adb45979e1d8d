clear <- regressed(400, gap = 30)

test_that("with certain classes, one-step and three-step are logistic regression", {
  reference <- glm(first ~ x + group, binomial, clear)
  case_scores <- model.matrix(reference) * residuals(reference, "response")
  sandwich <- vcov(reference) %*% crossprod(case_scores) %*% vcov(reference)
  one_step <- fit_mixture(clear, 2, "EEI", items, covariates = ~ x + group, seed = 1)
  step_one <- fit_mixture(clear, 2, "EEI", items, seed = 1)
  tables <- c(list(covariate_effects(one_step)), lapply(c("ML", "BCH"), function(method) {
    tidy(three_step(step_one, ~ x + group, method = method))
  }))
  for (table in tables) {
    expect_equal(table$odds.ratio, unname(exp(coef(reference))), tolerance = 1e-3)
    expect_equal(table$std.error, unname(sqrt(diag(sandwich))), tolerance = 1e-3)
  }
  expect_equal(covariate_effects(one_step, reference = 1)$estimate, -tables[[1]]$estimate)
  wald <- drop(coef(reference)[3:4] %*% solve(sandwich[3:4, 3:4], coef(reference)[3:4]))
  expect_equal(three_step(step_one, ~ x + group)$overall$statistic[2], wald, tolerance = 1e-3)
  expect_equal(anova(step_one, one_step, type = "observed")$statistic[2], reference$null.deviance - reference$deviance)
})

test_that("three classes match a multinomial regression, against any reference", {
  data <- data.frame(score = 50 * as.integer(iris$Species) + two(150, 1, 0)[, 1], width = iris$Sepal.Width)
  reference <- nnet::multinom(relevel(iris$Species, 2) ~ width, data, Hess = TRUE, trace = FALSE, reltol = 1e-14)
  fit <- fit_mixture(data, model = "E", covariates = ~width, starts = iris$Species)
  effects <- covariate_effects(fit, reference = 2, type = "observed")
  expect_equal(effects$estimate, c(t(coef(reference))), tolerance = 1e-3)
  expect_equal(effects$std.error, unname(sqrt(diag(vcov(reference)))), tolerance = 1e-3)
  steps <- three_step(fit_mixture(data, model = "E", variables = "score", starts = iris$Species), ~width, reference = 2)
  expect_equal(tidy(steps)$estimate, effects$estimate, tolerance = 1e-3)
  expect_equal(steps$pairwise$statistic[c(1, 3)], tidy(steps)$statistic[c(2, 4)]^2)
})

test_that("three-step undoes the bias of classification error", {
  data <- regressed(20000, gap = 1.2)
  fit <- fit_mixture(data, 2, "EEI", items, seed = 1)
  expect_lt(coef(glm(predict(fit) == 1 ~ x + group, binomial, data))[["x"]], 0.18)
  for (method in c("ML", "BCH")) {
    for (assignment in c("modal", "proportional")) {
      run <- function(...) tidy(three_step(fit, ..., method = method, assignment = assignment))
      found <- list(run(~ x + group)[-1, ], run(distal = c("y", "passed")))
      truth <- list(c(0.25, 0.8, 0), c(12, 10, 0.3, 0.7, 0.7, 0.3))
      for (at in 1:2) expect_lt(max(abs(found[[at]]$estimate - truth[[at]]) / found[[at]]$std.error), 3.3)
    }
  }
})

test_that("BCH means follow their formula, and step one adds uncertainty", {
  data <- regressed()
  data$y[1:30] <- NA
  fit <- fit_mixture(data, 2, "EEI", items, seed = 1)
  assigned <- diag(2)[predict(fit), ]
  weights <- (assigned %*% solve(proportions(crossprod(posterior(fit), assigned), 1)))[-(1:30), ]
  means <- colSums(weights * data$y[-(1:30)]) / colSums(weights)
  errors <- sqrt(colSums((weights * outer(data$y[-(1:30)], means, `-`))^2)) / colSums(weights)
  fixed <- three_step(fit, distal = "y", method = "BCH", se = "fixed")
  expect_equal(tidy(fixed)[c("estimate", "std.error")], data.frame(means, errors), tolerance = 1e-6, ignore_attr = TRUE)
  expect_true(all(tidy(three_step(fit, distal = "y", method = "BCH"))$std.error > errors))
  expect_match(printed(fixed), "570 rows used, 30 left out")
})

test_that("separation is named", {
  clear$group[clear$group == "c" & !clear$first] <- "a"
  fit <- fit_mixture(clear, 2, "EEI", items, covariates = ~ x + group, seed = 1)
  expect_match(printed(fit), "Separation.*estimate of `logit\\[groupc, 1\\]`\\.")
  expect_equal(is.na(covariate_effects(fit)$std.error), c(FALSE, FALSE, FALSE, TRUE))
  expect_true(is.na(coef(fit)[["logit[groupc, 1]"]]))
  for (method in c("ML", "BCH")) {
    steps <- three_step(fit_mixture(clear, 2, "EEI", items, seed = 1), ~ x + group, method = method)
    expect_match(steps$notes, "estimate of `logit\\[groupc, 1\\]`\\.")
  }
})

test_that("covariates travel through prediction, simulation and the bootstrap", {
  data <- regressed()
  data$x[5] <- NA
  data$group[6:7] <- c("", paste0(data$group[7], " "))
  fit <- fit_mixture(data[c(items, "x", "group")], 1:3, "EEI", covariates = ~ x + group, seed = 1)
  expect_equal(which(is.na(predict(fit))), 5:6)
  expect_match(printed(fit), "2 with a missing covariate")
  expect_equal(predict(fit, data[10, ], "posterior")[1, ], posterior(fit)[10, ])
  expect_failure_of(predict(fit, transform(data, group = "z")), "data", "new level `z`")
  expect_failure_of(predict(fit, data[items]), "data", "`x`")
  sample <- simulate(fit, seed = 1, n = 40000)
  slopes <- coef(glm(attr(sample, "classes") == 1 ~ x + group, binomial, transform(sample, group = trimws(group))))
  expect_equal(slopes, fit$parameters$logits[, 1], tolerance = 0.05)
  expect_equal(boot_lrt(fit, 39, seed = 1)$p_value < 0.05, c(TRUE, FALSE))
})

test_that("bad covariates are named", {
  fails <- function(covariates, kind, pattern) {
    data <- transform(clear, twice = 2 * x, same = "k", comma = sub(".", ",", round(x, 2), fixed = TRUE))
    expect_failure_of(fit_mixture(data, 2, "EEI", items, covariates = covariates), kind, pattern)
  }
  fails(~age, "data", "`age`")
  fails(y ~ x, "argument", "one-sided")
  fails(~ x + twice, "data", "`twice`")
  fails(~same, "data", "`same` does not vary")
  fails(~comma, "data", "decimal comma")
  fails(~ I(1 / (school - 1)), "data", "not finite in row 1")
  fails(~v1, "argument", "defines the classes")
})

test_that("diagnostics find what the classes leave unexplained", {
  x <- with_gaps(two(600, gap = 30) %*% matrix(c(1, 0, 0, 0.8, 0.6, 0, 0, 0, 1), 3), 0.1)
  fit <- fit_mixture(x, 2, "VVI", seed = 1)
  top <- diagnostics(fit)$residual_correlations[1, ]
  expect_equal(top$residual, cor(x[predict(fit) %in% top$class, ], use = "pairwise")[1, 2])
  row <- diagnostics(fit_mixture(faithful, 3, "EEE", seed = 1))$classes[3, ]
  expect_equal(qlogis(row$average_posterior) - qlogis(row$proportion), log(row$odds))
})

test_that("step three counts its own clusters and rows", {
  clear$y[clear$school > 3] <- NA
  steps <- three_step(fit_mixture(clear, 2, "EEI", items, cluster = school, seed = 1), distal = ~y)
  expect_equal((tidy(steps)$conf.high - tidy(steps)$estimate) / tidy(steps)$std.error, rep(qt(0.975, 2), 2))
  expect_equal(steps$overall$p.value, pf(steps$overall$statistic, 1, 2, lower.tail = FALSE))
  clear$y[clear$school > 1] <- NA
  fit <- fit_mixture(clear, 2, "EEI", items, cluster = "school", seed = 1)
  expect_failure_of(three_step(fit, distal = "y"), "data", "one cluster|under 3 rows")
})

test_that("covariates mean the same however they are written or reused", {
  data <- regressed()
  data$rating <- haven::labelled(rep(1:5, 120), c(low = 1, high = 5))
  data$half <- rep(c("pre", "post"), 300)
  fit_with <- function(covariates, ...) fit_mixture(data, 2, "EEI", items, covariates = covariates, seed = 1, ...)
  fit <- fit_with(~ x + rating + half)
  expect_equal(predict(fit, data[1, ], "posterior")[1, ], posterior(fit)[1, ])
  expect_equal(mean(simulate(fit, n = 300, seed = 1)$half == "pre"), 0.5, tolerance = 0.1)
  expect_equal(fit_with(~ half + rating + x, starts = fit)$loglik, fit$loglik)
  curved <- fit_with(~ poly(x, 2))
  expect_equal(anova(fit_with(~x), curved)$df[2], 1)
  expect_equal(predict(curved, data[1:2, ]), predict(curved)[1:2])
  expect_failure_of(fit_with(~ rank(x)), "data", "depends on the other rows")
  data$half[which.max(data$x)] <- NA
  expect_equal(nobs(fit_with(~ half + cut(x, 3))), 599)
})

test_that("three-step takes an mclust-style fit, with the other columns in `data`", {
  data <- regressed()
  expected <- tidy(three_step(fit_mixture(data, 2, "EEI", items), ~x))
  expect_equal(tidy(three_step(Mclust(data[items], 2, "EEI"), ~x, data = data)), expected, tolerance = 1e-3)
})
