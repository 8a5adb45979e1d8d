# 20 speakers with 30 rows each, the first `in_class` of them in a class of their own.
lone_speakers <- function(in_class) {
  withr::with_seed(1, {
    data <- data.frame(speaker = rep(1:20, each = 30), x = rnorm(600))
    cbind(data, y = data$x + 5 * (data$speaker <= in_class) + rnorm(600))
  })
}

test_that("a class of one speaker has the standard errors of that speaker's regression, and says so", {
  data <- lone_speakers(1)
  fit <- fit_mixture(data, 2, "V", formula = y ~ x, unit = "speaker", seed = 1)
  expect_message(table <- tidy(fit), "`coefficient\\[x, 2\\]`", class = "latentmix_message_fallback")
  expected <- sqrt(diag(vcov(lm(y ~ x, data[1:30, ]))) * 28 / 30)
  expect_equal(table$std.error[table$kind == "coefficient" & table$class == 2], unname(expected), tolerance = 1e-3)
  expect_match(printed(summary(fit)), "Too few independent cases")
  expect_no_message(tidy(fit_mixture(lone_speakers(10), 2, "V", formula = y ~ x, unit = "speaker", seed = 1)))
})

test_that("a level that one cluster or one row has alone gets no less than the model's own error", {
  data <- lone_speakers(0)
  data[c("one_speaker", "one_row")] <- list(as.numeric(data$speaker == 1), as.numeric(seq_len(600) == 1))
  designs <- list(list(formula = y ~ x + one_speaker, cluster = "speaker"), list(formula = y ~ x + one_row))
  for (design in designs) {
    table <- suppressMessages(tidy(do.call(fit_mixture, c(list(data, 1, "E"), design))))
    expected <- sqrt(diag(vcov(lm(design$formula, data))))[[3]]
    expect_equal(table$std.error[grepl("one_", table$term)], expected, tolerance = 0.02)
  }
})

test_that("a test has the degrees of freedom of the units that bear on it", {
  fit <- fit_mixture(lone_speakers(6), 2, "E", formula = y ~ x, unit = "speaker", seed = 1)
  degrees <- stats::setNames(fit_covariance(fit)$degrees, parameter_table(fit)$term)
  expect_equal(unname(degrees[sprintf("coefficient[(Intercept), %d]", 1:2)]), c(13, 5), tolerance = 0.1)
  row <- tidy(fit, conf.int = TRUE)[parameter_table(fit)$term == "coefficient[x, 2]", ]
  expect_equal((row$conf.high - row$estimate) / row$std.error, qt(0.975, degrees[["coefficient[x, 2]"]]))
})

test_that("anova() keeps its level for a covariate of few clusters", {
  p_values <- vapply(1:300, function(seed) {
    withr::local_seed(seed)
    cluster <- rep(1:15, each = 15)
    data <- data.frame(cluster, x = rnorm(15)[cluster], a = rnorm(225, 4 * (runif(225) < plogis(rnorm(15)[cluster]))))
    fit <- function(...) fit_mixture(data, 2, "E", "a", cluster = "cluster", ..., seed = 1)
    anova(fit(), fit(covariates = ~x))$p_value[2]
  }, 0)
  expect_lt(abs(mean(p_values < 0.05) - 0.05), 0.026)
})

test_that("a small probability's interval is close to that of the profile likelihood", {
  truth <- cbind(c(0.03, 0.25, 0.25, 0.3, 0.25), c(0.6, 0.75, 0.7, 0.75, 0.7))
  x <- withr::with_seed(6, t(apply(truth[, rep(1:2, c(100, 200))], 2, rbinom, n = 5, size = 1)))
  fit <- fit_mixture(as.data.frame(x), 2, family = "categorical", seed = 1)
  table <- tidy(fit, conf.int = TRUE)
  table <- table[table$kind == "probability" & table$level == "1", ]
  at <- which.min(table$estimate)
  loglik <- function(share, p) {
    p <- matrix(p, 5)
    sum(log(exp(x %*% log(p) + (1 - x) %*% log1p(-p)) %*% c(share, 1 - share)))
  }
  start <- qlogis(c(fit$parameters$proportions[1], table$estimate[-at]))
  deviance <- function(value) {
    loss <- function(free) -loglik(plogis(free[1]), append(plogis(free[-1]), value, at - 1))
    2 * (fit$loglik + optim(start, loss, method = "BFGS")$value)
  }
  limit <- uniroot(function(value) deviance(value) - qchisq(0.95, 1), table$estimate[at] + c(0.001, 0.4))$root
  expect_true(table$std.error[at] > table$estimate[at] && table$estimate[at] > 0)
  expect_equal(table$conf.high[at] / limit, 1, tolerance = 0.25)
})

test_that("with known classes, a probability's interval is the binomial likelihood's, also at 0", {
  fit <- fit_mixture(data.frame(a = rep(0:1, c(97, 3)), b = 0:1), 1, family = "categorical")
  expected <- plogis(suppressMessages(confint(glm(a ~ 1, binomial, fit$data))))
  expect_equal(unname(confint(fit, "probability[a=1, 1]")[1, ]), unname(expected), tolerance = 1e-3)
  expect_equal(wald_interval(0, 0, 0.95, Inf, "unit", 50)$conf.high, 1 - exp(-qchisq(0.95, 1) / 100))
  expect_lt(wald_interval(0.012, 0.047^2, 0.95, Inf, "positive")$conf.high, 0.2)
})
