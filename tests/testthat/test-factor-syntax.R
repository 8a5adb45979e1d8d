one <- "f =~ x1 + x2 + x3 + x4"
schools <- c("Pasteur", "Grant-White")

test_that("random models are lavaan's, or are refused for a cause", {
  outcomes <- vapply(61:75, compare_with_lavaan, "")
  expect_equal(grep("WRONG", outcomes, value = TRUE), character())
  expect_gt(sum(outcomes == "same"), 9)
})

test_that("with groups, only `equal` frees a factor's mean or variance", {
  check <- function(line, equal = NULL, is_unit = FALSE) {
    scale <- if (is_unit) "variance" else "marker"
    fit <- fit_cfa(c(one, line), pupils(), group = school, group_order = schools, equal = equal, identification = scale)
    reference <- lavaan_cfa(
      c(one, line), pupils(), group = "school", group.equal = equal %||% "", std.lv = is_unit, meanstructure = TRUE
    )
    expected <- as.vector(lavaan::fitMeasures(reference, c("df", "logl")))
    expect_equal(c(fit_indices(fit)$df[1], fit$loglik), expected, tolerance = 1e-7, label = line)
  }
  check("x3 ~ c(i, i)*1")
  check("x3 ~ c(2, 2)*1")
  check("f =~ c(l, l)*x5", is_unit = TRUE)
  check("f =~ c(NA, NA)*x5", "loadings")
  check("f =~ c(0.5, NA)*x5")
  check("f ~~ f", "loadings", is_unit = TRUE)
  expect_failure_of(check("f =~ c(0.5, NA)*x5", "loadings"), "argument", "`partial`")
  expect_failure_of(check("f =~ equal(\"f=~x2\")*x5"), "argument", "use labels")
})

test_that("values and labels can be mixed", {
  fit <- fit_cfa(c(one, "f ~~ c(1, v)*f"), pupils(), group = "sex")
  expect_lavaan(fit, lavaan_cfa(c(one, "f ~~ c(1, NA)*f"), pupils(), group = "sex"), "expected", "mixed")
  mixture <- fit_fmm(c(one, "f ~~ c(v, 0.5)*f"), pupils(), seed = 1)
  expect_equal(mixture$parameters$values[["f~~f", 2]], 0.5)
  expect_true("f~~f[1]" %in% names(coef(mixture)))
})

test_that("the order of groups is never a guess", {
  model <- "f =~ x1 + c(0.5, NA)*x2 + x3 + x4"
  advice <- "group_order = c(\"Pasteur\", \"Grant-White\")"
  expect_error(fit_cfa(model, pupils(), group = school), advice, fixed = TRUE)
  fit <- fit_cfa(model, pupils(), group = school, group_order = schools)
  expect_equal(fit$parameters$values[["f=~x2", "Pasteur"]], 0.5)
  expect_equal(predict(fit, pupils()[301:1, ]), predict(fit)[301:1, ], ignore_attr = TRUE)
  expect_output(print(fit), "`Pasteur` (the reference)", fixed = TRUE)
  expect_match(cfa_sentences(fit), "Pasteur (the reference)", fixed = TRUE, all = FALSE)
  expect_failure_of(fit_cfa(one, pupils(), group = school, group_order = "Pasteur"), "argument", "each group once")
})

test_that("a study's groups are in the order of its population", {
  population <- population_model("f =~ 1*a + c(0.5, 1)*b + 1*c + 1*d", proportions = c(z = 0.5, y = 0.5), group = "g")
  analysis <- analysis_model(fit_cfa, model = "f =~ a + c(0.5, NA)*b + c + d", group = "g")
  for (seed in 1:6) {
    fit <- call_fit(analysis, simulate(population, n = 200, seed = seed), list(population = population), 1)
    expect_equal(fit$parameters$values[["f=~b", "z"]], 0.5)
  }
})

test_that("a summary standardises by each class's variances", {
  fit <- fit_fmm("v =~ x4 + x5 + x6", pupils(), 2, varying = c("means", "residuals"), seed = 1)
  values <- fit$parameters$values
  explained <- values["v=~x5", ]^2 * values["v~~v", ]
  found <- summary(fit)$estimates
  found <- unlist(found[found$term == "v=~x5", c("standardized[1]", "standardized[2]")])
  expect_equal(found, sqrt(explained / (explained + values["x5~~x5", ])), ignore_attr = TRUE)
  expect_output(print(summary(fit)), "standardized[2]", fixed = TRUE)
  expect_true("standardized" %in% names(summary(fit_fmm(one, pupils(), 2, seed = 1))$estimates))
})

test_that("means that nothing can reach are refused, with the line to add", {
  growth <- c("i =~ 1*x4 + 1*x5 + 1*x6 + 1*x7; s =~ 0*x4 + 1*x5 + 2*x6 + 3*x7", "x4 + x5 + x6 + x7 ~ 0*1")
  expect_error(fit_fmm(growth, pupils()), "`i + s ~ NA*1`", fixed = TRUE)
  expect_error(fit_cfa(growth, pupils(), group = sex), "`i + s ~ NA*1`", fixed = TRUE)
  expect_error(fit_cfa(c(one, "x1 ~ 0*1"), pupils()), "`f ~ NA*1`", fixed = TRUE)
  reference <- suppressWarnings(lavaan::growth(growth, pupils()))
  expect_equal(fit_cfa(c(growth, "i + s ~ NA*1"), pupils())$loglik, as.vector(lavaan::logLik(reference)))
  expect_no_error(fit_cfa(c(growth, "i + s ~ 0*1"), pupils()))
})

test_that("pairs that are never observed together are not counted", {
  withr::local_seed(1)
  scores <- rnorm(900) + matrix(rnorm(5400, 0, 0.7), 900, dimnames = list(NULL, paste0("r", 1:6)))
  scores[col(scores) != sample(3, 900, TRUE) & col(scores) != 3 + sample(3, 900, TRUE)] <- NA
  model <- "f =~ r1 + r2 + r3 + r4 + r5 + r6"
  fit <- fit_cfa(model, scores)
  indices <- fit_indices(fit)
  # The loadings of one set can grow as those of the other shrink, so 17 of the 18 parameters count.
  expect_equal(indices$df, rep(6 + 6 + 9 - 17, 2))
  expect_equal(indices$scaling[2], 1, tolerance = 0.25)
  reference <- lavaan_cfa(model, as.data.frame(scores), missing = "ml", em.h1.iter.max = 1e4)
  expect_equal(indices$chisq[1], lavaan::lavInspect(reference, "test")[[1]]$stat, tolerance = 1e-2)
  alike <- "f =~ 1*r1 + 1*r2 + 1*r3 + 1*r4 + 1*r5 + 1*r6"
  for (line in c("", "r1 ~~ r2")) expect_equal(fit_indices(fit_cfa(c(alike, line), scores))$df[1], 6 + 6 + 9 - 13)
})

test_that("a model's text is never run", {
  withr::local_envvar(LATENTMIX_RAN = "no")
  code <- "Sys.setenv(LATENTMIX_RAN = 1)"
  forms <- c("start(%s)*x5", "c(1, %s)*x5", "%s*x5", "label(%s)*x5", "(%s)?x5", "sqrt(%s)*x5", "(%s)(1)*x5", "`%s`*1")
  for (line in c(paste("f =~", sprintf(forms, code)), sprintf(c("efa(%s)*g =~ x5", "d := %s"), code))) {
    expect_failure_of(fit_cfa(c(one, line), pupils()), "argument", "line")
    expect_failure_of(fit_fmm(c(one, line), pupils()), "argument", "line")
    expect_failure_of(population_model(line), "argument", "line")
  }
  expect_equal(Sys.getenv("LATENTMIX_RAN"), "no")
  for (line in c("x1 ~ 5", "f =~ 2*a*x5", "f =~ -a*x5", "2*g =~ x5", "f =~ c(1, )*x5", "x5 ~ intercept")) {
    expect_error(fit_cfa(c(one, line), pupils()), line, "latentmix_error_argument", fixed = TRUE)
  }
})

test_that("modifiers are read as lavaan reads them", {
  model <- c(
    "f + g =~ NA*x1 + a*x1 + -0.5*x2 +", "1/3*x3 + 0.7?x4 # why", "+ c(a, b)*x5 + c(\"a\", NA)*x6 + sqrt(0.5)*x7",
    "x2 ~~ start(c(1, 2))*x1 + label(\"r\")*x2; x1 ~ 0; x2 ~ c(NA, 1e-3)*1 + equal(\"f =~ x2\")*z\n"
  )
  parsed <- lavaan::lavParseModelString(paste(model, collapse = "\n"))
  expect_identical(read_syntax(model)$modifiers, attr(parsed, "modifiers")[parsed$mod.idx])
})

test_that("defined parameters are lavaan's", {
  model <- c(
    "f =~ x4 + k*x5 + x6; f ~ c(a, a2)*x1; x9 ~ c(b, b2)*f + c(d, 0)*x1", "ind := a * b", "gap := ind - a2*b2",
    "odd := -sqrt(abs(ind + d)) / exp(k)^2 + log(k)"
  )
  fit <- fit_cfa(model, pupils(), group = "sex")
  stated <- sub("c(d, 0)*x1", "c(NA, 0)*x1 + c(d, d2)*x1", model, fixed = TRUE)
  expected <- lavaan::parTable(lavaan_cfa(stated, pupils(), group = "sex", estimator = "MLR"))
  found <- tail(tidy(fit, conf.int = TRUE), 3)
  expect_equal(found$term, c("ind", "gap", "odd"))
  expected <- expected[expected$op == ":=", c("est", "se")]
  expect_equal(c(found$estimate, found$std.error), unlist(expected), tolerance = 1e-3, ignore_attr = TRUE)
  expect_equal(summary(fit)$defined$std.error, found$std.error)
  expect_output(print(fit), "ind")
  expect_true("Defined parameters" %in% vapply(result_tables(fit), `[[`, "", "caption"))
  mixture <- fit_fmm("f =~ m*x4 + x5 + x6; f ~ c(u, 0)*1; twice := 2 * u * m", pupils(), seed = 1)
  rows <- tidy(mixture)
  expect_equal(rows$std.error[rows$term == "twice"], 2 * rows$std.error[rows$term == "f~1[1]"])
  expect_failure_of(fit_cfa(c(one, "d := a * 2"), pupils()), "argument", "label `a`")
})

test_that("lavaan's arguments get advice", {
  expect_failure_of(fit_cfa(one, pupils(), std.lv = TRUE, missing = "ml"), "argument", "identification.*full-inf")
  expect_failure_of(fit_cfa(one, pupils(), group.equal = "loadings"), "argument", "Use `equal`")
  expect_failure_of(fit_cfa(one, pupils(), "MLR"), "argument", "MLR's standard errors")
  expect_failure_of(fit_fmm(one, pupils(), group.equal = "loadings"), "argument", "`varying`")
})
