# Covariates and outcomes in one third step. With classes so far apart that no row is misclassified,
# it must give ordinary regressions on the true classes.

apart <- function() {
  data <- regressed(400, gap = 20)
  data$y <- data$y + 0.3 * data$x
  data$y[1:30] <- NA
  data$passed[20:60] <- NA
  data$class <- factor(!data$first)
  data
}

test_that("outcomes of either kind match lm() and glm() when classes are certain", {
  data <- apart()
  fit <- fit_mixture(data, model = "EEI", variables = items, starts = data$class)
  coefficients <- function(result, outcome) {
    table <- tidy(result)
    table$estimate[table$outcome == outcome & table$kind == "coefficient"]
  }
  for (method in c("ML", "BCH")) {
    result <- three_step(fit, ~x, c("y", "passed"), method, se = "fixed", slopes = "varying")
    expect_equal(result$rows$used, 400)
    expect_equal(coefficients(result, "class"), unname(coef(glm(first ~ x, binomial, data))), tolerance = 1e-5)
    expect_equal(coefficients(result, "y"), unname(coef(lm(y ~ 0 + class / x, data))[c(1, 3, 2, 4)]), tolerance = 1e-5)
    peer <- glm(passed ~ 0 + class / x, binomial, data)
    expect_equal(coefficients(result, "passed"), unname(coef(peer)[c(1, 3, 2, 4)]), tolerance = 1e-4)
  }
  result <- three_step(name_classes(fit, c("a", "b")), ~x, "passed", se = "fixed")
  peer <- glm(passed ~ 0 + class + x, binomial, data)
  expect_equal(coefficients(result, "passed"), unname(coef(peer)[c(1, 3, 2, 3)]), tolerance = 1e-4)
  expect_equal(result$overall$term, c("class ~ x", "passed"))
  expect_output(print(result), "against class b, and outcomes")
})

test_that("a third step names what is wrong with its arguments or its first step", {
  data <- apart()
  fit <- fit_mixture(data, model = "EEI", variables = items, starts = data$class)
  expect_error(three_step(fit, ~x, "x"), "both a covariate and an outcome", class = "latentmix_error_argument")
  expect_error(three_step(fit, ~x, slopes = "equal"), "needs both", class = "latentmix_error_argument")
  expect_error(three_step(fit), "or both", class = "latentmix_error_argument")
  data <- cbind(test_items(d = 2), x = sin(1:300))
  fit <- fit_mixture(data, 2, variables = 1:2, family = "categorical", seed = 1)
  expect_match(three_step(fit, ~x, se = "fixed")$notes, "not identified", all = FALSE)
})
