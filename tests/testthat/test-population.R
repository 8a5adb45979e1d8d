test_that("samples have the stated classes, moments, covariate effect and missing values", {
  covariances <- array(c(1, 0.5, 0.5, 2, 3, -1, -1, 1), c(2, 2, 2))
  means <- rbind(a = c(0, 2), b = c(5, 1))
  population <- population_model(
    list(means = means, covariances = covariances),
    proportions = c(0.75, 0.25), logits = c(x = 1.5), missing = c(b = 0.2)
  )
  sample <- simulate(population, n = 1e5, seed = 1)
  class <- attr(sample, "classes")
  expect_named(sample, c("a", "b", "x"))
  expect_equal(colMeans(is.na(sample)), c(a = 0, b = 0.2, x = 0), tolerance = 0.02)
  expect_gt(ks.test(sample$x, "pnorm")$p.value, 0.01)
  expect_equal(unname(coef(glm(class == 1 ~ x, binomial, sample))), c(log(3), 1.5), tolerance = 0.02)
  for (k in 1:2) {
    rows <- na.omit(sample[class == k, 1:2])
    expect_equal(colMeans(rows), means[, k], tolerance = 0.02)
    expect_equal(unname(cov(rows)), covariances[, , k], tolerance = 0.02)
  }
  share <- integrate(function(x) plogis(log(3) + 1.5 * x) * dnorm(x), -Inf, Inf)$value
  expect_equal(coef(population)[["proportion[1]"]], share, tolerance = 5e-4)
})

test_that("covariates come from the user's rows, beside normal ones", {
  pool <- data.frame(l1 = rep(c("de", "fr", "sv"), c(2, 1, 1)), unused = 1:4)[rep(1:4, 5), ]
  population <- apart(covariates = ~ l1 + age, logits = c(l1sv = 2, age = -1), data = pool)
  sample <- simulate(population, n = 5e4, seed = 1)
  expect_named(sample, c("a", "b", "l1", "age"))
  expect_equal(as.vector(table(sample$l1)) / 5e4, c(0.5, 0.25, 0.25), tolerance = 0.02)
  found <- coef(glm(attr(sample, "classes") == 1 ~ l1 + age, binomial, sample))
  expect_lt(max(abs(found - c(0, 0, 2, -1))), 0.08)
  expect_equal(coef(population)[["proportion[1]"]], mean(attr(sample, "classes") == 1), tolerance = 0.01)
})

test_that("a fit's population has its estimates, covariates and missing rates", {
  data <- regressed()
  data$v1[1:120] <- NA
  fit <- fit_mixture(data, 2, "EEI", items, covariates = ~ x + group, seed = 1)
  population <- population_model(fit)
  expect_equal(coef(population), coef(fit))
  sample <- simulate(population, n = 2e4, seed = 1)
  expect_true(all(paste(sample$x, sample$group) %in% paste(data$x, data$group)))
  expect_equal(mean(is.na(sample$v1)), 0.2, tolerance = 0.05)
  weaker <- coef(population_model(fit, logits = c(groupb = 0.1)))
  expect_equal(weaker[["logit[groupb, 1]"]], 0.1)
  expect_equal(weaker[["logit[x, 1]"]], coef(fit)[["logit[x, 1]"]])
})

test_that("scores can be recorded on a rating scale", {
  population <- population_model(list(means = rbind(a = c(2, 4.5))), rounding = list(step = 1, floor = 1, ceiling = 5))
  scores <- simulate(population, n = 5e4, seed = 1)$a
  expected <- diff(c(0, (pnorm(1:4 + 0.5, 2) + pnorm(1:4 + 0.5, 4.5)) / 2, 1))
  expect_equal(c(table(scores)) / 5e4, setNames(expected, 1:5), tolerance = 0.02)
})

test_that("categories and counts are stated as for a fit", {
  variables <- list(
    passed = c(0.9, 0.2), grade = rbind(low = c(0.1, 0.6), mid = 0.3, high = c(0.6, 0.1)), errors = c(0.01, 0.05)
  )
  population <- population_model(
    list(variables = variables),
    family = c("categorical", errors = "poisson"), exposure = "words", data = data.frame(words = c(100, 300))
  )
  sample <- simulate(population, n = 5e4, seed = 1)
  for (k in 1:2) {
    rows <- sample[attr(sample, "classes") == k, ]
    expect_equal(mean(rows$passed), variables$passed[k], tolerance = 0.03)
    expect_equal(c(prop.table(table(rows$grade))), variables$grade[, k], tolerance = 0.03)
    means <- as.vector(tapply(rows$errors, rows$words, mean))
    expect_equal(means, c(100, 300) * variables$errors[k], tolerance = 0.03)
  }
})

test_that("a population that cannot be is refused by name", {
  refuses <- function(code, pattern) expect_error(code, pattern, class = "latentmix_error")
  refuses(population_model(list(mean = 1:2)), "`mean`")
  refuses(population_model(list(means = rbind(a = 0:1), variances = -1)), "positive definite")
  refuses(population_model(list(means = rbind(a = 0:1, b = 0:1), variances = c(a = 1, z = 2))), "nothing for `b`")
  refuses(apart(proportions = c(0.5, 0.7)), "add up to 1")
  refuses(apart(logits = 2), "named by term")
  refuses(apart(logits = c(z = 1), covariates = ~x), "`z`")
  refuses(apart(covariates = ~ I(x^2)), "in `data`")
  refuses(apart(logits = c(a = 1)), "defines the classes")
  refuses(apart(missing = 10), "share")
  refuses(simulate(apart()), "sample size")
  refuses(simulate(apart(), n = 1e9), "at most")
})
