two_factors <- "f =~ y1 + y2 + y3; g =~ y4 + y5 + y6"

stated <- function(..., extra = NULL) {
  population_model(c("f =~ 0.5*y1 + 0.8*y2 + 0.9*y3; g =~ -0.9*y4 + -1*y5 + 0.7*y6; f ~~ 0.4*g", extra), ...)
}

# How far the estimates from one large sample are from the truth that a study gives them.
gap_to_truth <- function(population, ..., n = 1e5) {
  table <- summary(run_study(population, analysis_model(...), list(n = n), 1, seed = 1), "parameters")
  max(abs(table$bias) / pmax(abs(table$truth), 1))
}

test_that("a factor population has the moments that lavaan implies", {
  syntax <- "f =~ 0.7*a + 0.8*b + 0.6*c; a ~~ 0.5*a + 0.2*b; b ~~ 1*b; c ~~ 2*c; f ~~ 1.5*f; f ~ 2*1; c ~ 1*1"
  implied <- lavaan::fitted(lavaan::lavaan(syntax, meanstructure = TRUE))
  sample <- simulate(population_model(syntax), n = 1e5, seed = 1)
  expect_equal(cov(sample), implied$cov, tolerance = 0.02, ignore_attr = TRUE)
  expect_equal(colMeans(sample), implied$mean, tolerance = 0.01, ignore_attr = TRUE)
  expect_error(population_model("f =~ 0.7*a + b"), "needs a value", class = "latentmix_error")
})

test_that("the truth is on the analysis's scale and origin, and signs follow it", {
  population <- stated(extra = "f ~ 2*1; g ~ -1*1; y1 ~ 3*1; g ~~ 2*g")
  expect_lt(gap_to_truth(population, fit_cfa, model = two_factors, se = "expected"), 0.05)
  expect_lt(gap_to_truth(population, fit_cfa, model = two_factors, identification = "variance", se = "expected"), 0.05)
  anchored <- c(two_factors, "y1 ~ 0*1; y5 ~ 1*1; f ~ 1; g ~ 1")
  expect_lt(gap_to_truth(population, fit_cfa, model = anchored, identification = "variance", se = "expected"), 0.05)

  regressed <- population_model("f =~ 0.5*y1 + 0.8*y2 + 0.9*y3; g =~ 2*y4 + 1*y5 + 1*y6; g ~ 0.5*f + 0.3*x; f ~ 1*1")
  expect_lt(gap_to_truth(regressed, fit_cfa, model = c(two_factors, "g ~ f + x"), se = "expected"), 0.05)

  mixed <- stated(extra = "f ~ c(1, 5)*1; g ~ c(0, 2)*1", proportions = c(0.3, 0.7))
  expect_lt(gap_to_truth(mixed, fit_fmm, model = two_factors, classes = 2, starts = 6, n = 15000), 0.12)
})

test_that("the engine's factor analyses are those of fit_cfa() and fit_fmm()", {
  expect_engine_matches_r(stated(missing = 0.1), fit_cfa, model = two_factors, identification = "variance")
  expect_engine_matches_r(stated(), fit_cfa, model = two_factors, estimator = "ULS")
  groups <- stated(extra = "f ~ c(0, 1)*1", proportions = c(girls = 0.4, boys = 0.6), group = "sex")
  equal <- c("loadings", "intercepts")
  study <- expect_engine_matches_r(groups, fit_cfa, model = two_factors, group = "sex", equal = equal, n = 900)
  expect_equal(summary(study, "parameters", "f~1[boys]")$truth, c(0.5, 0.5))
  mixed <- stated(extra = "f ~ c(4, 0)*1 + 0.3*x", proportions = c(0.3, 0.7), logits = c(x = 1))
  expect_engine_matches_r(mixed, fit_fmm, model = c(two_factors, "f ~ x"), classes = 1:2, covariates = ~x, n = 600)
})

test_that("replications of the weak-loadings study agree with lavaan, Heywood cases included", {
  design <- new.env()
  sys.source(system.file("studies", "weak-loadings-design.R", package = "latentmix"), design)
  analyses <- design$analyses(3, 0)[c("CFA ML", "C2 ML", "C5 ULS")]
  study <- run_study(design$population, analyses, list(n = 100, factors = 3, correlation = 0), 30, seed = 1)
  rows <- design$with_models(study$replications)
  heywood <- which(rows$status == "Heywood case")[1]
  for (at in c(heywood, which(rows$admissible & rows$replication <= 2))) {
    fit <- suppressWarnings(lavaan::cfa(
      design$model_syntax(3, 0, rows$constraint[at]), simulate(design$population(3, 0), n = 100, seed = rows$seed[at]),
      std.lv = TRUE, estimator = rows$estimator[at], meanstructure = rows$constraint[at] != "CFA"
    ))
    expect_identical(suppressWarnings(lavaan::lavInspect(fit, "post.check")), rows$admissible[at])
    if (at == heywood) next
    terms <- design$weak_loadings(3)
    loadings <- lavaan::coef(fit)[terms]
    expect_equal(rows$estimate[at, terms], loadings * sign(sum(loadings)), tolerance = 1e-3, ignore_attr = TRUE)
    if (rows$estimator[at] == "ULS") next
    expect_equal(rows$std.error[at, terms], sqrt(diag(lavaan::vcov(fit)))[terms], tolerance = 1e-3, ignore_attr = TRUE)
  }
})

test_that("sample sizes are planned for factor populations, stated or fitted", {
  power <- function(population, ...) plan_sample_size(population, ..., replications = 6, seed = 1)$curve$power
  expect_identical(power(stated(extra = "f ~ c(6, 0)*1"), n = 400), 1)
  expect_identical(power(stated(), effect = "f~~g", n = 2000), 1)
  expect_identical(power(fit_cfa(abilities, pupils(), group = "school"), effect = "visual=~x2[Pasteur]", n = 2000), 1)
  pilot <- fit_fmm(two_factors, simulate(stated(extra = "f ~ c(6, 0)*1"), n = 400, seed = 1), 2, seed = 1)
  expect_identical(power(pilot, n = 400), 1)
})
