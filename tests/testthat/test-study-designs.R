# A population of speakers with 2 to 6 rows each, in schools, with covariates that come from its data.
speakers <- withr::with_seed(1, {
  people <- data.frame(id = 1:120, age = runif(120, 1, 3), school = rep(1:30, 4), l1 = factor(rep(c("a", "b"), 60)))
  people$class <- runif(120) < plogis(people$age - 2)
  rows <- people[rep(people$id, rep_len(2:6, 120)), ]
  cbind(rows, a = rnorm(nrow(rows), 2 * rows$class), b = rnorm(nrow(rows), 2 * rows$class))
})
of_speakers <- population_model(
  fit_mixture(speakers, 2, "EEI", c("a", "b"), unit = "id", covariates = ~ age + l1 + school, seed = 1)
)

plans_of <- function(population, analysis) {
  prepare_cell(new_cell(list(n = 100), "", population, NULL, analysis, NULL), 1)$plans
}

# The study's second row, and the fit that the same call gives for its sample.
row_and_fit <- function(population, analysis, is_in_engine = TRUE, n = 150) {
  expect_length(plans_of(population, analysis), as.integer(is_in_engine))
  row <- run_study(population, analysis, list(n = n), 2, seed = 1)$replications[2, ]
  sample <- simulate(population, n = n, seed = row$seed)
  list(row = row, fit = call_fit(analysis, sample, list(population = population), row$seed))
}

# Two classes may be numbered either way, which leaves the errors as they are.
expect_same_errors <- function(row, errors, terms = TRUE) {
  expect_equal(sort(unname(row$std.error[, terms])), sort(unname(errors)), tolerance = 1e-4)
}

test_that("units, clusters, weights and covariates run in the engine as in a fit of the same sample", {
  designs <- list(
    list(unit = "id"), list(cluster = "id"), list(unit = "id", cluster = "school"),
    list(unit = "id", weights = "age"), list(weights = "school", weight_type = "frequency"),
    list(unit = "id", covariates = ~ log(age) * l1), list(unit = "id", se = "observed")
  )
  for (design in designs) {
    found <- row_and_fit(of_speakers, do.call(profiles, c(list(classes = 2), design)))
    expect_equal(found$row$loglik, found$fit$loglik, tolerance = 1e-8)
    expect_same_errors(found$row, sqrt(diag(vcov(found$fit, design$se %||% "robust"))))
  }
})

test_that("a term that depends on its sample is made afresh for each", {
  for (covariates in c(~ scale(age), ~ I(age - mean(age)))) {
    found <- row_and_fit(of_speakers, profiles(classes = 2, unit = "id", covariates = covariates), FALSE)
    expect_same_errors(found$row, sqrt(diag(vcov(found$fit))))
  }
  found <- row_and_fit(apart(logits = c(x = 1)), profiles(classes = 2, covariates = ~ x + I(x^2)), FALSE)
  expect_same_errors(found$row, sqrt(diag(vcov(found$fit))))
})

test_that("every kind of third step runs in the engine as in three_step()", {
  steps <- list(
    list(covariates = ~ age + l1), list(distal = c("age", "l1")), list(covariates = ~age, method = "BCH"),
    list(distal = "b"), list(covariates = ~age, distal = "school")
  )
  for (step in steps) {
    unit <- if (!identical(step$distal, "b")) "id"
    analysis <- analysis_model(fit_mixture, classes = 2, model = "E", variables = "a", unit = unit, three_step = step)
    found <- row_and_fit(of_speakers, analysis)
    expected <- tidy(suppressWarnings(do.call(three_step, c(list(found$fit), step))))
    expect_same_errors(found$row, expected$std.error, grepl("^(logit|distal)", colnames(found$row$std.error)))
  }
  expect_true(all(c("logit[age, 1]", "distal[school ~ age, 2]") %in% colnames(found$row$estimate)))
})

test_that("the default family runs in the engine, with each sample's own recording", {
  means <- outer(c(a = 1, b = 1, c = 1), c(2, 4))
  population <- population_model(list(means = means), rounding = list(step = 1, floor = 1, ceiling = 5), missing = 0.05)
  found <- row_and_fit(population, analysis_model(fit_mixture, classes = 1:3, bootstrap = 19))
  expect_identical(found$row$classes_BIC, found$fit$classes)
  expect_identical(found$row$classes_bootstrap, 2L)
  expect_equal(found$row$loglik, choose_fit(found$fit, 2)$loglik, tolerance = 1e-6)
  expect_same_errors(found$row, sqrt(diag(vcov(choose_fit(found$fit, 2)))))
})

test_that("a study has the standard errors of vcov() where a factor is barely identified", {
  population <- population_model("f =~ 0.25 * a + 0.2 * b + 0.15 * c + 0.1 * d")
  syntax <- "f =~ a + b + c + d"
  for (fit in c(fit_cfa, fit_fmm)) {
    analysis <- do.call(analysis_model, c(fit, model = syntax, if (identical(fit, fit_fmm)) list(classes = 1)))
    rows <- run_study(population, analysis, list(n = 80), 30, seed = 1)$replications
    expected <- vapply(rows$seed, function(seed) {
      own <- call_fit(analysis, simulate(population, n = 80, seed = seed), list(), seed)
      errors <- sqrt(diag(suppressWarnings(vcov(own))))
      replace(errors, errors == 0, NA)
    }, rows$std.error[1, ])
    expect_true(anyNA(expected[-1, ]) && max(expected, na.rm = TRUE) > 10)
    expect_equal(t(rows$std.error), expected, tolerance = 1e-6)
  }
})

test_that("a missing column or an invalid bootstrap stops a study before any sample", {
  stops <- function(analysis, text) expect_failure_of(run_study(of_speakers, analysis, list(n = 50)), "argument", text)
  stops(profiles(classes = 2, three_step = ~agee), "no column `agee`")
  stops(profiles(classes = 1:2, cluster = "school", bootstrap = 19), "not valid with")
})
