test_that("one class matches glm", {
  data <- speaker_sample()
  data$year <- 2000 + round(5 * data$x)
  data$answer <- factor(data$deleted, labels = c("kept", "dropped"))
  cases <- list(
    list(time ~ poly(x, 2) * style, gaussian), list(log(words) ~ 0 + style + offset(x), gaussian),
    list(hedges ~ year + I(year^2) + offset(log(words)), poisson), list(hedges ~ 1, poisson),
    list(cbind(correct, words - correct) ~ x * style, binomial), list(answer ~ year + style, binomial)
  )
  for (case in cases) {
    fit <- fit_mixture(data, 1, formula = case[[1]], family = case[[2]])
    peer <- glm(case[[1]], case[[2]], data, control = list(epsilon = 1e-12))
    table <- tidy(fit, type = "observed")
    table <- table[table$kind == "coefficient", ]
    expect_equal(c(fit$loglik, BIC(fit)), c(logLik(peer), BIC(peer)), tolerance = 1e-10)
    expect_equal(setNames(table$estimate, table$variable), coef(peer), tolerance = 1e-6)
    dispersion <- if (peer$family$family == "gaussian") mean(residuals(peer)^2) else 1
    expect_equal(table$std.error, unname(sqrt(diag(vcov(peer, dispersion = dispersion)))), tolerance = 1e-4)
    expect_equal(fitted(fit, data[1:5, ])[, 1], unname(fitted(peer)[1:5]), tolerance = 1e-6)
    expect_equal(predict(fit, data[1:5, ], "density"), predict(fit, type = "density")[1:5])
    expect_length(predict(fit, simulate(fit, seed = 1)), nrow(data))
  }
})

test_that("likelihoods, scores and errors match plain R, with equal and varying coefficients", {
  skip_if_not_installed("numDeriv")
  data <- speaker_sample()
  # The lines cross here, so that they can share their intercept.
  data$x <- data$x - 1.15
  sharing <- list(list(NULL, "^$"), list(~x, "style"), list(~ 0 + x, "Intercept|style"))
  for (family in names(regression_cases)) {
    for (shared in sharing) {
      fit <- fit_case(data, family, varying = shared[[1]])
      by_row <- function(estimates) mix_densities(naive_regression(estimates, data, family), estimates)
      expect_numerical_inference(fit, by_row, free_terms(fit, c("coefficient", "variance"), shared[[2]]))
    }
  }
})

test_that("the search matches or beats flexmix's best of 20 starts", {
  skip_if_not_installed("flexmix")
  data <- speaker_sample(40, 5)
  peer <- callr::r(args = list(data), function(data) {
    set.seed(1)
    best <- function(formula, k, ...) {
      model <- flexmix::FLXMRglm(...)
      flexmix::stepFlexmix(formula, data, k = k, nrep = 20, model = model, verbose = FALSE)@logLik
    }
    c(
      best(time ~ x + style, 2), best(hedges ~ x + style | speaker, 3, family = "poisson", offset = log(data$words)),
      best(cbind(correct, words - correct) ~ x + style, 2, family = "binomial")
    )
  })
  fits <- list(fit_case(data, "normal"), fit_case(data, "poisson", 3, unit = "speaker"), fit_case(data, "binomial"))
  ours <- field(fits, "loglik")
  expect_true(all(ours > peer - 1e-4))
  expect_lt(max(ours - peer), 1)
})

test_that("parameters are recovered, and again from the fit's own draws", {
  data <- speaker_sample(600)
  for (family in names(regression_cases)) {
    fit <- fit_case(data, family, 1:3, varying = ~x, unit = "speaker", starts = 10)
    expect_equal(fit$classes, 2)
    expect_recovered(fit, setNames(as.vector(regression_truth), grep("^coef", names(coef(fit)), value = TRUE)))
    expect_recovered(fit_case(simulate(fit, seed = 1), family, varying = ~x, unit = "speaker", starts = fit), coef(fit))
  }
})

test_that("data in other forms gives the same fit", {
  data <- speaker_sample()
  reference <- fit_mixture(data, 2, formula = deleted ~ x + style, family = "binomial", unit = speaker, seed = 1)
  other <- data[rev(seq_len(nrow(data))), ]
  other$deleted <- c("no ", "yes")[1 + other$deleted]
  other <- rbind(other, transform(other[1:2, ], deleted = c("", "yes"), style = c("new", NA)))
  other$`odd %s name` <- 1.7e9 + 1e4 * other$x
  fit <- fit_mixture(other, 2, formula = deleted ~ `odd %s name` + style, family = "binomial", unit = speaker, seed = 2)
  expect_equal(fit$loglik, reference$loglik, tolerance = 1e-9)
  expect_equal(tidy(fit)$statistic[c(4, 5)], tidy(reference)$statistic[c(4, 5)], tolerance = 1e-3)
  expect_match(printed(fit), "Left out: 2 rows .*P\\(deleted = yes\\)")
  expect_equal(nrow(augment(fit)), nrow(other))
})

test_that("separation and weak designs are named", {
  data <- speaker_sample()
  data$deleted[data$style == "read"] <- TRUE
  fit <- fit_mixture(data, 1, formula = deleted ~ x + style, family = "binomial")
  expect_match(printed(fit), "no finite estimate of `coefficient[styleread, 1]`.", fixed = TRUE)
  expect_equal(is.na(tidy(fit)$std.error), c(FALSE, FALSE, FALSE, TRUE))
  single <- fit_mixture(data, 2, formula = deleted ~ x, family = "binomial", starts = 4, seed = 1)
  expect_match(printed(single), "give `unit`")
  expect_no_match(printed(fit_case(data, "poisson")), "Separation")
})

test_that("nested regressions can be tested", {
  data <- speaker_sample()
  fits <- lapply(list(~1, ~x, NULL), function(varying) fit_case(data, "poisson", varying = varying))
  tests <- anova(fits[[1]], fits[[2]], fits[[3]], type = "observed")
  expect_equal(tests$p_value[2:3] < 0.01, c(TRUE, FALSE))
  other <- fit_case(data, "poisson", formula = hedges ~ age * style)
  expect_failure_of(anova(fits[[2]], other), "argument", "special case")
})

test_that("studies draw from stated and fitted regressions", {
  stated <- list(formula = y ~ x, coefficients = cbind(c(1, 0.5), c(2.5, -0.3)))
  population <- population_model(stated, proportions = c(0.7, 0.3), family = "poisson")
  fit <- fit_mixture(simulate(population, n = 2000, seed = 1), 2, formula = y ~ x, family = "poisson", seed = 1)
  expect_recovered(fit, coef(population))

  fit <- fit_case(speaker_sample(), "binomial", unit = "speaker")
  sample <- simulate(population_model(fit), n = 300, seed = 1)
  expect_equal(nrow(unique(cbind(sample$speaker, attr(sample, "classes")))), 300)
  expect_recovered(fit_case(sample, "binomial", unit = "speaker"), coef(fit))
})

test_that("bad formulas and outcomes are refused by name", {
  data <- speaker_sample(20)
  refuses <- function(kind, pattern, ...) expect_failure_of(fit_mixture(data, 1:2, ...), kind, pattern)
  refuses("argument", "use `unit`", formula = time ~ x + (1 | speaker))
  refuses("argument", "outcome and predictors", formula = ~x)
  refuses("data", "no column `z`", formula = time ~ z)
  refuses("data", "I\\(2 \\* x\\)", formula = time ~ x + I(2 * x))
  refuses("data", "exactly", formula = I(2 * x + 1) ~ x)
  refuses("data", "undefined in row", formula = log(time) ~ x)
  refuses("data", "not a (whole )?count", formula = time ~ x, family = "poisson")
  refuses("data", "`trials`", formula = correct ~ x, family = "binomial")
  refuses("data", "more than its `trials`", formula = correct ~ x, family = "binomial", trials = 2)
  refuses("argument", "probit", formula = deleted ~ x, family = binomial("probit"))
  refuses("argument", "`age`, which is not a term", formula = time ~ x, varying = ~age)
  refuses("argument", "nothing would differ", formula = hedges ~ x, family = "poisson", varying = ~0)
  refuses("argument", "defines the classes", formula = log(words) ~ x, covariates = ~words)
  expect_failure_of(fit_mixture(time ~ x, data = data), "argument", "name the formula")
})
