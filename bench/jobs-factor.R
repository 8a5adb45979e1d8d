# The jobs of factor models. See speed.R.

factor_syntax <- function(items) {
  sprintf("f%d =~ %s", seq_along(items), vapply(items, paste, "", collapse = " + "))
}

# Two classes with a covariate on class, as a RAM model for OpenMx. It starts near the truth.
openmx_fmm <- function(data, items, varying_loadings = FALSE, errors = "No") {
  path <- OpenMx::mxPath
  factors <- paste0("f", seq_along(items))
  all_items <- unlist(items)
  class <- function(k) {
    loadings <- function(factor, own) {
      is_free <- seq_along(own) > 1
      path(factor, own, free = is_free, values = 1, labels = paste0("l", own, if (varying_loadings) k))
    }
    pairs <- utils::combn(factors, 2)
    OpenMx::mxModel(
      paste0("class", k), type = "RAM", manifestVars = all_items, latentVars = factors,
      unname(Map(loadings, factors, items)), OpenMx::mxFitFunctionML(vector = TRUE),
      path(c(all_items, factors), arrows = 2, values = 0.5, labels = paste0("v", c(all_items, factors))),
      path(pairs[1, ], pairs[2, ], arrows = 2, values = 0.1, labels = paste0("c", pairs[1, ], pairs[2, ])),
      path("one", all_items, labels = paste0("m", all_items)), path("one", factors, free = k == 1, values = 2 - k)
    )
  }
  # An algebra over all rows is many times faster than a mixture with a definition variable.
  model <- OpenMx::mxModel(
    "mixture", class(1), class(2), OpenMx::mxData(data[all_items], "raw"),
    OpenMx::mxMatrix("Full", 2, 1, TRUE, 0, name = "logits"),
    OpenMx::mxMatrix("Full", nrow(data), 2, values = cbind(1, data$x), name = "design"),
    OpenMx::mxAlgebraFromString("1 / (1 + exp(-design %*% logits))", name = "p"),
    OpenMx::mxAlgebraFromString("-2 * sum(log(p * class1.fitfunction + (1 - p) * class2.fitfunction))", name = "fit"),
    OpenMx::mxFitFunctionAlgebra("fit")
  )
  for (option in c("Calculate Hessian", "Standard Errors")) model <- OpenMx::mxOption(model, option, errors)
  OpenMx::mxRun(model, silent = TRUE)
}

fmm_values <- function(data, items) {
  list(data = data, items = items, model = factor_syntax(items), openmx_fmm = openmx_fmm)
}

forty_items <- function() {
  set.seed(1)
  x <- stats::rnorm(1000)
  factors <- 1.5 * (stats::runif(1000) < stats::plogis(2 * x)) + matrix(stats::rnorm(4000), 1000)
  data.frame(y = 0.7 * factors[, rep(1:4, each = 10)] + stats::rnorm(40000, sd = 0.7), x = x)
}

paper <- fmm_values(utils::read.csv(shared_file("data", "fmm.csv")), split(paste0("y", 1:15), rep(1:3, each = 5)))
wide <- fmm_values(
  stats::setNames(forty_items(), c(paste0("y", 1:40), "x")), split(paste0("y", 1:40), rep(1:4, each = 10))
)
abilities <- list(
  model = factor_syntax(split(paste0("x", 1:9), rep(1:3, each = 3))), data = lavaan::HolzingerSwineford1939
)

# The engine's part of a call with one start: it prepares the rows, fits one class, and climbs.
engine_starts <- function(request) {
  length(lapply(1:100, function(seed) latentmix:::call_engine("search", replace(request, "seed", seed), 1)))
}
request <- in_process("latentmix", values = paper, quote({
  fit <- fit_fmm(model, data, 2, covariates = ~x, starts = 1)
  c(fit$problem, list(models = "FMM", classes = 1:2, starts = 1, control = latentmix:::em_control(1e-10)))
}))

list(
  job(
    "Factor mixture: one converged start in the engine, one thread, fmm.csv", 1000,
    c(paper, list(request = request, engine_starts = engine_starts)), engine_starts(request), openmx_fmm(data, items),
    "OpenMx"
  ),
  job(
    "Factor mixture: one converged start from R, fmm.csv", 1000, paper,
    length(replicate(20, fit_fmm(model, data, 2, covariates = ~x, starts = 1), FALSE)),
    openmx_fmm(data, items), "OpenMx"
  ),
  job(
    "Factor mixture: default search and standard errors against one start, fmm.csv", 100, paper,
    vcov(fit_fmm(model, data, covariates = ~x)), openmx_fmm(data, items, errors = "Yes"), "OpenMx"
  ),
  job(
    "Factor mixture: one converged start, varying loadings", 200, paper,
    fit_fmm(model, data, 2, varying = c("means", "loadings"), covariates = ~x, starts = 1),
    openmx_fmm(data, items, TRUE), "OpenMx"
  ),
  job(
    "Factor mixture: one converged start, 40 items", 200, wide,
    fit_fmm(model, data, 2, covariates = ~x, starts = 1), openmx_fmm(data, items), "OpenMx"
  ),
  job(
    "CFA, Holzinger and Swineford", 15, abilities,
    length(replicate(50, fit_cfa(model, data), FALSE)), length(replicate(10, cfa(model, data), FALSE)), "lavaan"
  ),
  job(
    "CFA with robust standard errors, test and summary", 5, abilities,
    length(replicate(20, summary(fit_cfa(model, data)), FALSE)),
    length(replicate(5, summary(cfa(model, data, estimator = "MLR"), fit.measures = TRUE, standardized = TRUE), FALSE)),
    "lavaan"
  )
)
