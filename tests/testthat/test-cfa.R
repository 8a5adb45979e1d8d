with_gaps <- function() {
  withr::local_seed(1)
  data <- pupils()
  data[paste0("x", 1:9)] <- lapply(data[paste0("x", 1:9)], function(x) replace(x, runif(length(x)) < 0.1, NA))
  data
}

test_that("one-group models agree with lavaan", {
  models <- list(
    plain = abilities,
    residual_covariances = c(abilities, "x7 ~~ x8; x3 ~~ x5; visual ~~ 0*speed"),
    cross_loading = c(abilities, "visual =~ x9"),
    labels = "visual =~ a*x1 + a*x2 + x3; textual =~ NA*x4 + b*x5 + b*x6; textual ~~ 1*textual; x4 ~~ r*x4; x6 ~~ r*x6",
    second_order = c(abilities, "g =~ visual + textual + speed"),
    structural = c(abilities, "speed ~ visual + textual"),
    covariates = c(abilities, "visual + textual + speed ~ ageyr + sex; x3 ~ sex"),
    observed_outcome = "textual =~ x4 + x5 + x6; x1 + x9 ~ start(0.5)*textual + ageyr",
    means = "speed =~ x7 + x8 + x9; textual =~ x4 + x5 + x6; x7 ~ 0*1; speed ~ 1; x8 ~ i*1; x9 ~ i*1"
  )
  for (name in names(models)) {
    fit <- fit_cfa(models[[name]], pupils())
    expect_lavaan(fit, lavaan_cfa(models[[name]], pupils(), meanstructure = TRUE), "expected", name)
  }
  for (name in c("plain", "covariates", "means")) {
    reference <- lavaan_cfa(models[[name]], pupils(), meanstructure = TRUE, estimator = "MLR")
    expect_lavaan(fit_cfa(models[[name]], pupils()), reference, "robust", name, "scaled")
  }
  single <- "textual =~ x4 + x5 + x6; one =~ x1"
  expect_lavaan(fit_cfa(single, pupils()), lavaan::cfa(single, pupils(), meanstructure = TRUE), "expected", "single")
  fit <- fit_cfa(abilities, pupils(), mean_structure = FALSE, identification = "variance")
  reference <- lavaan_cfa(abilities, pupils(), std.lv = TRUE, information = "observed")
  expect_lavaan(fit, reference, "observed", "unit variances")
  expect_equal(c(logLik(fit), BIC(fit)), c(lavaan::logLik(reference), lavaan::fitMeasures(reference)[["bic"]]))
})

test_that("groups and invariance agree with lavaan", {
  previous <- NULL
  for (count in c(0, 1, 2, 4)) {
    equal <- c("loadings", "intercepts", "residuals", "means")[seq_len(count)]
    fit <- fit_cfa(abilities, pupils()[301:1, ], group = school, equal = equal)
    reference <- lavaan_cfa(
      abilities, pupils(), group = "school", group.label = class_labels(fit), group.equal = c(equal, ""[count == 0])
    )
    expect_lavaan(fit, reference, "expected", toString(equal))
    expect_equal(fit$loglik, as.vector(lavaan::logLik(reference)))
    if (!is.null(previous)) {
      expected <- lavaan::lavTestLRT(previous$reference, reference)
      expect_equal(anova(fit, previous$fit, type = "observed")$statistic, expected[["Chisq diff"]], tolerance = 1e-5)
    }
    previous <- list(fit = fit, reference = reference)
  }
  data <- transform(pupils(), school = as.character(school))
  model <- c(abilities, "x1 ~~ c(0.4, NA)*x1")
  equal <- c("loadings", "intercepts")
  fit <- fit_cfa(model, data, group = "school", equal = equal, partial = "x3 ~ 1", identification = "variance")
  reference <- lavaan_cfa(model, data, group = "school", group.equal = equal, group.partial = "x3~1", std.lv = TRUE)
  expect_lavaan(fit, reference, "expected", "partial")
})

test_that("missing values, weights and clusters agree with lavaan", {
  data <- with_gaps()
  expect_lavaan(fit_cfa(abilities, data), lavaan_cfa(abilities, data, missing = "ml"), "observed", "FIML")
  reference <- lavaan_cfa(abilities, data, missing = "ml", estimator = "MLR", group = "sex", group.equal = "loadings")
  expect_lavaan(fit_cfa(abilities, data, group = "sex", equal = "loadings"), reference, "robust", "groups", "scaled")
  data <- transform(pupils(), w = 0.5 + agemo / 7)
  reference <- lavaan_cfa(abilities, data, sampling.weights = "w", meanstructure = TRUE, estimator = "MLR")
  expect_lavaan(fit_cfa(abilities, data, weights = w), reference, "robust", "weights", "scaled")
  expect_warning(twice <- fit_cfa(abilities, rbind(pupils(), pupils()), cluster = "id"), "twice")
  expect_equal(vcov(twice), vcov(fit_cfa(abilities, pupils())) * 301 / 300, tolerance = 1e-5)
})

test_that("ULS has lavaan's sandwich and scaled test", {
  uls <- function(...) lavaan_cfa(..., estimator = "ULS", se = "robust.sem", test = "scaled.shifted")
  fit <- fit_cfa(abilities, pupils(), "ULS", mean_structure = FALSE)
  expect_lavaan(fit, uls(abilities, pupils()), "robust", "ULS", "scaled")
  equal <- c("loadings", "intercepts")
  reference <- uls(abilities, pupils(), group = "sex", group.equal = equal)
  fit <- fit_cfa(abilities, pupils(), "ULS", group = "sex", equal = equal)
  expect_lavaan(fit, reference, "robust", "groups", "scaled")
})

test_that("the weak-loadings models agree with lavaan under ML and ULS", {
  design <- weak_loadings_design(3, 0.5)
  data <- draw_factor_rows(design$population, 500)
  tight <- list(optim.gn.tol.x = 1e-9, gn.args = list(tol_x = 1e-9, tol_g = 1e-12))
  tight <- tight[names(tight) %in% names(lavaan::lavOptions())]
  for (name in paste0("C", 1:5)) {
    model <- design$models[[name]]
    fit <- fit_cfa(model, data, identification = "variance")
    # lavaan's default optimiser stops 0.007 short on the weak factor's mean.
    arguments <- c(list(model, data, std.lv = TRUE, optim.method = "GN"), tight)
    reference <- do.call("cfa", arguments, envir = asNamespace("lavaan"))
    expect_lavaan(fit, reference, "expected", name)
    reference <- lavaan_cfa(model, data, std.lv = TRUE, estimator = "ULS", se = "robust.sem", test = "scaled.shifted")
    expect_lavaan(fit_cfa(model, data, "ULS", identification = "variance"), reference, "robust", name, "scaled")
  }
})

test_that("moments give the fit of their rows", {
  x <- pupils()[paste0("x", 9:1)]
  from_rows <- fit_cfa(abilities, x)
  fit <- fit_cfa(abilities, covariances = replace(cov(x), upper.tri(cov(x)), NA), means = colMeans(x), n = 301)
  expect_equal(tidy(fit), tidy(from_rows, type = "expected"), tolerance = 1e-6)
  expect_equal(fit_indices(fit), fit_indices(from_rows)[1, ], tolerance = 1e-6)
  parts <- split(x, pupils()$school)
  fit <- fit_cfa(abilities, covariances = lapply(parts, cov), n = sapply(parts, nrow), equal = "loadings")
  from_rows <- fit_cfa(abilities, pupils(), group = "school", equal = "loadings", mean_structure = FALSE)
  expect_equal(coef(fit), coef(from_rows), tolerance = 1e-5)
  expect_failure_of(factor_scores(fit), "argument", "only moments")
  expect_failure_of(vcov(fit, type = "robust"), "argument", "expected")
  expect_failure_of(fit_cfa(abilities, covariances = cov(x) - diag(9), n = 301), "data", "positive definite")
  expect_failure_of(fit_cfa(c(abilities, "x1 ~ 0*1"), covariances = cov(x), n = 301), "argument", "`means`")
})

test_that("the standardised solution and factor scores are lavaan's", {
  model <- c(abilities, "x7 ~~ x8; speed ~ visual + ageyr")
  data <- with_gaps()
  fit <- fit_cfa(model, data, group = "sex")
  reference <- lavaan_cfa(model, data, group = "sex", missing = "ml")
  expected <- lavaan::standardizedSolution(reference)
  found <- standardized_solution(fit, type = "observed")
  found <- found[!is.na(found$class), ]
  key <- function(table, group) paste(term_key(table$lhs, table$op, table$rhs), group)
  at <- match(key(found, found$class), key(expected, expected$group))
  expect_lt(max(abs(found$estimate - expected$est.std[at]), abs(found$std.error - expected$se[at])), 1e-3)
  scores <- lavaan::lavPredict(reference)
  expect_equal(factor_scores(fit)[order(data$sex), ], do.call(rbind, scores), tolerance = 1e-4, ignore_attr = TRUE)
  expect_equal(predict(fit, data[5:1, ]), factor_scores(fit)[5:1, ], ignore_attr = TRUE)
  expect_equal(sum(log(predict(fit, data[301:1, ], "density"))), fit$loglik)
  expect_named(augment(fit), c(names(data), ".score_visual", ".score_textual", ".score_speed"))
  drawn <- simulate(fit, seed = 1, n = 40000)
  expect_equal(coef(fit_cfa(model, drawn, group = "sex")), coef(fit), tolerance = 0.05)
})

test_that("units, origins and signs do not matter", {
  fit <- fit_cfa(c(abilities, "speed ~ ageyr"), pupils(), identification = "variance")
  data <- transform(pupils(), x1 = x1 * 1e6, x2 = x2 + 1e7, x5 = x5 / 1e6, ageyr = ageyr + 2000)
  data[c("x7", "x8", "x9")] <- -data[c("x7", "x8", "x9")]
  moved <- fit_cfa(c(abilities, "speed ~ ageyr"), data, identification = "variance")
  expect_equal(moved$loglik, fit$loglik, tolerance = 1e-8)
  expect_equal(standardized_solution(moved)[1:9, ], standardized_solution(fit)[1:9, ], tolerance = 1e-4)
  expect_equal(coef(moved)[["speed~ageyr"]], -coef(fit)[["speed~ageyr"]], tolerance = 1e-5)
})

test_that("standard errors do not depend on how far a predictor lies from 0", {
  fits <- list(
    function(by) fit_cfa(c(abilities, "speed ~ ageyr"), transform(pupils(), ageyr = ageyr + by)),
    function(by) fit_cfa("f =~ x1 + x2 + x3 + x4; x1 ~ 0*1; f ~ 1", transform(pupils(), x1 = x1 + by)),
    function(by) fit_cfa("f =~ x1 + x2 + x3 + x4; x5 ~ x4", transform(pupils(), x4 = x4 + by)),
    function(by) {
      data <- transform(pupils(), ageyr = ageyr + by)
      fit_fmm("f =~ x4 + x5 + x6; f ~ ageyr", data, 2, tolerance = 1e-14, seed = 1)
    }
  )
  errors <- function(fit) with(tidy(fit), std.error[!grepl("~1", term)])
  for (fit in fits) expect_lt(max(abs(errors(fit(9000)) / errors(fit(0)) - 1)), 1e-4)
})

test_that("the default reaches the best of many starts, whatever the identification", {
  withr::local_seed(1)
  for (case in 1:12) {
    model <- sprintf("f%d =~ %s", 1:2, tapply(paste0("x", sample(9)), rep_len(1:2, 9), paste, collapse = " + "))
    best <- fit_cfa(model, pupils(), starts = 60)
    expect_gt(fit_cfa(model, pupils())$loglik, best$loglik - 0.05)
  }
  items <- paste0("x", 1:9, collapse = " + ")
  bifactor <- c(abilities, paste("g =~", items), "g + visual ~~ 0*textual + 0*speed; g ~~ 0*visual; textual ~~ 0*speed")
  expect_equal(fit_cfa(bifactor, pupils())$loglik, fit_cfa(bifactor, pupils(), identification = "variance")$loglik)
})

test_that("trouble is named", {
  expect_failure_of(fit_cfa(c(abilities, "speed ~ 1"), pupils()), "argument", "`x7~1`, `x8~1`, `x9~1` and `speed~1`")
  expect_failure_of(fit_cfa("f =~ x1 + x2", pupils()), "argument", "not identified")
  moments <- function(r) cbind(a = c(1, r[1:2]), b = c(0, 1, r[3]), c = c(0, 0, 1))
  heywood <- fit_cfa("f =~ a + b + c", covariances = moments(c(0.7, 0.7, 0.3)), n = 100)
  expect_equal(coef(heywood)[["a~~a"]], 0.99 * (1 - 0.49 / 0.3), tolerance = 1e-6)
  expect_output(print(heywood), "Heywood case: `a~~a` is negative")
  runaway <- fit_cfa("f =~ a + b + c", covariances = moments(c(0.3, 0.3, -0.1)), n = 100, identification = "variance")
  expect_equal(fit_table(runaway)$status, "not converged")
  expect_output(print(runaway), "did not converge")
  expect_output(print(fit_cfa("f =~ a + b + c", covariances = moments(c(0.5, 0, 0)), n = 100)), "do not determine")
  expect_failure_of(fit_cfa("f =~ x1 + x2 + x3 + t", transform(pupils(), t = x1 + x2)), "data", "linearly dependent")
  expect_failure_of(fit_cfa(abilities, pupils(), group = "grade"), "data", "row 301")
  expect_failure_of(fit_cfa(abilities, pupils(), group = "ageyr"), "data", "In group `")
  expect_failure_of(fit_cfa(c(abilities, "speed ~ t"), transform(pupils(), t = ageyr + 1e6)), "data", "Centre")
  expect_failure_of(fit_cfa(abilities, with_gaps(), "ULS"), "argument", "missing values")
})

test_that("unsupported syntax is quoted", {
  lines <- c(
    "d := a * 2", "a > 0", "g <~ x1 + x2", "x1 | t1", "x1 ~*~ x1", "speed ~ x1:sex", "x1 ~~ lower(0)*x1",
    "speed ~ speed", "x1 ~~ c(1, 2)*x1", "x1 ~ visual", "g =~ x1 + 2 x2"
  )
  for (line in lines) {
    expect_error(fit_cfa(c(abilities, paste(line, "# why")), pupils()), line, "latentmix_error_argument", fixed = TRUE)
  }
  expect_failure_of(fit_cfa(c(abilities, "speed ~ visual", "visual ~ speed"), pupils()), "argument", "loop")
  expect_failure_of(fit_cfa("f =~ x1 + x2 + x33", pupils()), "data", "`x33`")
})
