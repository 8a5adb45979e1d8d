apart <- function(gap = 2, ...) {
  population_model(list(means = rbind(a = c(0, gap), b = c(0, gap))), ...)
}

profiles <- function(...) analysis_model(fit_mixture, model = "EEI", ...)

# A study with these estimates of `theta`, whose truth is 1, so that its summaries can be checked by hand.
study_of <- function(analyses, conditions = list(n = 20), replications = 40, truth = c(theta = 1), ...) {
  run_study(
    generate = function(n) data.frame(y = rnorm(n, 1)), analyses = analyses, conditions = conditions,
    replications = replications, truth = truth, seed = 1, ...
  )
}

local_plan <- function(..., caller = parent.frame()) {
  skip_if_not_installed("future")
  withr::defer(future::plan("sequential"), caller)
  future::plan(...)
}

# Runs an analysis in the engine, and again with a sample and a fit that R makes.
expect_engine_matches_r <- function(population, fit, ..., n = 300) {
  arguments <- list(...)
  analyses <- list(engine = analysis_model(fit, ...), r = function(data) do.call(fit, c(list(data = data), arguments)))
  cell <- prepare_cell(new_cell(list(n = n), "", population, NULL, analyses, NULL), 1)
  expect_named(cell$plans, "engine")
  study <- run_study(population, analyses, list(n = n), 3, seed = 1)
  rows <- split(study$replications, study$replications$analysis)
  expect_identical(rows$engine$status, rep("ok", 3))
  for (name in c("status", "classes_BIC", "loglik", "entropy", "estimate", "std.error")) {
    expect_equal(rows$engine[[name]], rows$r[[name]], tolerance = 1e-3, label = name)
  }
  study
}

# The study whose checkpoints are in fixtures/. A change to it would no longer match them.
fixture_study <- function(checkpoint, replications = 2, gap = 3) {
  means <- outer(c(a = 1, b = 1, c = 1, d = 1), c(0, gap))
  syntax <- "f =~ a + b + c + d"
  analyses <- list(
    mixture = analysis_model(fit_mixture, classes = 2, model = "EEI"), cfa = analysis_model(fit_cfa, model = syntax),
    fmm = analysis_model(fit_fmm, model = syntax, classes = 1)
  )
  population <- population_model(list(means = means))
  run_study(population, analyses, list(n = 100), replications, checkpoint = checkpoint, seed = 1)
}

# Likewise, with a call that names no family, of which fixtures/checkpoint-normal has a piece from version 0.1.1.
bare_study <- function(checkpoint, replications = 2, ...) {
  population <- population_model(list(means = outer(c(a = 1, b = 1, c = 1), c(0, 3))), rounding = 1)
  analysis <- analysis_model(fit_mixture, classes = 2, ...)
  run_study(population, analysis, list(n = 100), replications, checkpoint = checkpoint, seed = 1)
}

# With a third step that names no method, of which fixtures/checkpoint-steps has a piece from version 0.1.1.
steps_study <- function(checkpoint, replications = 2, ...) {
  analysis <- profiles(classes = 2, three_step = list(covariates = ~x, ...))
  run_study(apart(logits = c(x = 1)), analysis, list(n = 150), replications, checkpoint = checkpoint, seed = 1)
}
