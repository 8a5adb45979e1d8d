three_factors <- "f1 =~ y1 + y2 + y3 + y4 + y5; f2 =~ y6 + y7 + y8 + y9 + y10; f3 =~ y11 + y12 + y13 + y14 + y15"
one_factor <- "f =~ a + b + c + d"
residuals_of <- function(value) sprintf("%s ~~ %s*%1$s", letters[1:4], value)

test_that("the reference sample gives OpenMx's fit", {
  data <- read.csv(shared_path("data", "fmm.csv"))
  expected <- read.csv(shared_path("data", "fmm-openmx.csv"))
  fit <- fit_fmm(three_factors, data, covariates = ~x, seed = 1)
  expect_equal(c(fit$classes, attr(logLik(fit), "df")), c(2, 53))
  expect_lt(abs(fit$loglik + 18623.620), 0.001)
  terms <- c("logit[(Intercept), 1]", "logit[x, 1]", sub(" (class 1)", "[1]", expected$term[-(1:2)], fixed = TRUE))
  found <- tidy(fit, type = "observed")
  found <- found[match(terms, found$term), ]
  expect_lt(max(abs(found$estimate - expected$estimate)), 1e-4)
  # OpenMx's numerical Hessian is 1.3% off on the first logit, so the Mplus rule of 2% applies.
  expect_lt(max(abs(found$std.error / expected$se_observed - 1)), 0.02)
})

test_that("varying loadings and a covariate on the factor agree with OpenMx", {
  skip_if_not_installed("OpenMx")
  syntax <- "f =~ 1*a + c(0.4, 1.2)*b + 0.8*c + c(1.3, 0.6)*d; f ~ c(2, 0)*1 + c(0.6, -0.3)*x; d ~ 0.4*x"
  data <- draw_factor_rows(c(syntax, residuals_of(0.3)), 600, proportions = c(0.4, 0.6))
  fit <- fit_fmm(c(one_factor, "f + d ~ x"), data, 2, varying = c("means", "loadings", "f ~ x"), seed = 1)
  reference <- callr::r(args = list(data), function(data) {
    library(OpenMx)
    items <- letters[1:4]
    class <- function(k) {
      own <- function(terms) paste0(terms, k)
      mxModel(
        paste0("class", k), type = "RAM", manifestVars = c(items, "x"), latentVars = "f",
        mxPath("f", items, free = items != "a", values = rbind(1, c(0.4, 1.2), 0.8, c(1.3, 0.6))[, k],
               labels = own(items)),
        mxPath("x", c("f", "d"), values = c(c(0.6, -0.3)[k], 0.4), labels = c(own("fx"), "dx")),
        mxPath(c(items, "f", "x"), arrows = 2, values = c(rep(0.3, 4), 1, 1), labels = paste0("v", c(items, "f", "x"))),
        mxPath("one", c(items, "x"), labels = paste0("m", c(items, "x"))),
        mxPath("one", "f", free = k == 1, values = c(2, 0)[k], labels = own("mean")), mxFitFunctionML(vector = TRUE)
      )
    }
    fit <- mxRun(silent = TRUE, mxModel(
      "mixture", class(1), class(2), mxData(data, "raw"), mxMatrix("Full", 1, 2, c(TRUE, FALSE), 0, name = "logits"),
      mxExpectationMixture(c("class1", "class2"), "logits", scale = "softmax"), mxFitFunctionML()
    ))
    list(loglik = -fit$output$fit / 2, estimate = coef(fit), se = fit$output$standardErrors[, 1])
  })
  of_x <- sum(dnorm(data$x, mean(data$x), sqrt(mean((data$x - mean(data$x))^2)), log = TRUE))
  expect_lt(abs(fit$loglik + of_x - reference$loglik), 1e-3)
  terms <- c(
    b1 = "f=~b[1]", b2 = "f=~b[2]", d1 = "f=~d[1]", d2 = "f=~d[2]", fx1 = "f~x[1]", fx2 = "f~x[2]", dx = "d~x",
    vf = "f~~f", va = "a~~a", mb = "b~1", mean1 = "f~1[1]"
  )
  expect_equal(unname(coef(fit)[terms]), unname(reference$estimate[names(terms)]), tolerance = 1e-3)
  expect_equal(unname(sqrt(diag(vcov(fit, "observed")))[terms]), unname(reference$se[names(terms)]), tolerance = 2e-3)
})

test_that("every set can vary, and the scores match numerical derivatives", {
  syntax <- "f =~ 1*a + 0.7*b + 0.8*c + 1.1*d; f ~ c(3, 0)*1 + 0.5*x; f ~~ c(0.5, 1)*f"
  data <- draw_factor_rows(c(syntax, residuals_of("c(0.3, 0.6)")), 400)
  data$b[1:30] <- NA
  data$d[21:50] <- NA
  sets <- c("means", "covariances", "residuals", "loadings", "intercepts", "regressions")
  previous <- NULL
  for (count in seq_along(sets)) {
    fit <- fit_fmm(c(one_factor, "f ~ x"), data, 2, varying = sets[seq_len(count)], seed = 1)
    expect_equal(fit_table(fit)$npar, c(15, 16, 20, 23, 26, 27)[count])
    if (count > 1) expect_equal(anova(fit, previous, type = "observed")$loglik, c(previous$loglik, fit$loglik))
    previous <- fit
  }
  free <- which(table_for(fit$problem$family, 2)$parameter > 0)
  by_row <- function(theta) {
    values <- replace(fit$parameters$values, free, theta[-1])
    density <- function(v, row) {
      seen <- !is.na(unlist(data[row, 1:4]))
      loadings <- v[1:4]
      means <- v[paste0(letters[1:4], "~1")] + loadings * (v[["f~1"]] + v[["f~x"]] * data$x[row])
      gap <- (unlist(data[row, 1:4]) - means)[seen]
      sigma <- (v[["f~~f"]] * tcrossprod(loadings) + diag(v[paste0(letters[1:4], "~~", letters[1:4])]))[seen, seen]
      exp(-sum(gap * solve(sigma, gap)) / 2) / sqrt(det(2 * pi * sigma))
    }
    vapply(1:60, function(row) log(sum(c(theta[1], 1 - theta[1]) * apply(values, 2, density, row))), 0)
  }
  theta <- c(fit$parameters$proportions[1], fit$parameters$values[free])
  scores <- numDeriv::jacobian(by_row, theta, "simple", method.args = list(eps = 1e-7))
  fit$problem$weights <- as.double(seq_len(400) <= 60)
  fit$problem$frequencies <- TRUE
  expect_equal(unname(information(fit, type = "outer")), crossprod(scores), tolerance = 1e-4)
})

test_that("the reference class and the order of rows and variables do not matter", {
  syntax <- c("f =~ 1*a + 0.7*b + 0.8*c + 1.1*d; f ~ c(7, 3.5, 0)*1; f ~~ c(0.3, 0.6, 1)*f", residuals_of(0.3))
  data <- draw_factor_rows(syntax, 900, proportions = c(0.2, 0.3, 0.5))
  fit <- fit_fmm(one_factor, data, 3, varying = c("means", "covariances"), seed = 1)
  expect_equal(unname(fit$parameters$proportions), c(0.5, 0.3, 0.2), tolerance = 0.1)
  expect_equal(fit$loglik, naive_loglik(data, fit$parameters))
  other <- fit_fmm(
    "f =~ d + c + b + a", data[900:1, ], 3, varying = c("means", "covariances"), identification = "variance", seed = 2
  )
  expect_equal(other$parameters$means[4:1, ], fit$parameters$means, tolerance = 1e-4)
  expect_equal(unname(other$parameters$values[c("f~1", "f~~f"), 3]), c(0, 1))
  intervals <- confint(fit, c("f~1[1]", "f~1[2]"), method = "bootstrap", replicates = 99, seed = 1)
  expect_equal(intervals, confint(fit, c("f~1[1]", "f~1[2]")), tolerance = 0.05, ignore_attr = TRUE)
  stated <- fit_fmm(c(one_factor, "f ~ c(NA, 0, NA)*1 + start(7, 0, -3)*1"), data, varying = "covariances")
  expect_equal(stated$loglik, fit$loglik)
})

test_that("solutions are admissible unless asked otherwise", {
  data <- draw_factor_rows(c("f =~ 1*a + 0.5*b + 0.5*c; a ~~ -0.1*a; g =~ 1*d + 1*e; f ~~ 0.3*g"), 300)
  model <- "f =~ a + b + c; g =~ d + e"
  free <- fit_fmm(model, data, 1, admissible = FALSE, seed = 1)
  expect_equal(free$loglik, fit_cfa(model, data)$loglik)
  expect_lt(coef(free)[["a~~a"]], 0)
  fit <- fit_fmm(model, data, 1, seed = 1)
  expect_equal(fit$loglik, fit_cfa(c(model, "a ~~ 0*a"), data)$loglik, tolerance = 1e-6)
  expect_match(printed(fit), "`a~~a` is at its bound")
  expect_equal(names(which(is.na(diag(vcov(fit))))), "a~~a")
  data <- draw_factor_rows("f =~ 1*a + 1*b; g =~ 1*c + 1*d; f ~~ 1.2*g", 300)
  fit <- fit_fmm("f =~ a + b; g =~ c + d", data, 1, seed = 1)
  expect_equal(fit$loglik, fit_cfa(one_factor, data)$loglik, tolerance = 1e-6)
  expect_match(printed(fit), "a correlation is perfect")
})

test_that("the shared tools work, and one table holds three kinds of fit", {
  data <- draw_factor_rows(c("f =~ 1*a + 0.7*b + 0.8*c + 1.1*d; f ~ c(3.5, 0)*1", residuals_of(0.4)), 300)
  fit <- fit_fmm(one_factor, data, seed = 1)
  tests <- boot_lrt(fit, 39, seed = 1)
  expect_equal(tests$p_value > 0.05, c(FALSE, TRUE))
  expect_lt(lmr_test(fit)$p_value[1], 0.01)
  twice <- fit_fmm(one_factor, data, 2, weights = rep(2, 300), weight_type = "frequency", seed = 1)
  expect_equal(c(coef(twice), twice$loglik), c(coef(fit), 2 * fit$loglik), tolerance = 1e-5)
  expect_equal(fit_fmm(one_factor, data, seed = 1, threads = 1)$candidates, fit$candidates, tolerance = 0)
  expect_gt(abs(cor(factor_scores(fit)[, "f"], rowMeans(data))), 0.99)
  saturated <- fit_cfa("a ~~ b + c + d; b ~~ c + d; c ~~ d", data, mean_structure = FALSE)
  mixture <- fit_mixture(data[4:1], 1, "VVV", seed = 1)
  table <- fit_table(saturated, mixture, fit, cfa = fit_cfa(one_factor, data))
  expect_equal(table$fit, c("saturated", "mixture", rep("fit", 3), "cfa"))
  expect_equal(table$BIC[c(1, 3)], table$BIC[c(2, 6)])
  expect_failure_of(fit_table(fit, fit_cfa(one_factor, data[-1, ])), "argument", "rows")
  expect_failure_of(fit_table(fit, fit_cfa("f =~ a + b + c", data)), "argument", "`d`")
  expect_failure_of(fit_fmm(one_factor, data, varying = "loading"), "argument", "`loading`")
  expect_failure_of(fit_fmm(one_factor, data, varying = NULL), "argument", "differs between classes")
  expect_failure_of(fit_fmm(c(one_factor, "f ~ 1"), data), "argument", "not identified")
})

test_that("the correction for direct effects recovers the effects on class", {
  population <- population_model(
    c("f =~ 1*a + 1*b + 1*c + 1*d; f ~ c(3, 0)*1 + 0.6*x", residuals_of(0.5)),
    proportions = c(0.7, 0.3), logits = c(x = 1, z = -0.5)
  )
  data <- simulate(population, n = 10000, seed = 1)
  model <- c(one_factor, "f ~ x")
  fit <- fit_fmm(model, data, 2, covariates = ~x, seed = 1)
  corrected <- tidy(three_step(fit, ~ x + z, method = "DIF"))
  expect_lt(max(abs(corrected$estimate - c(log(7 / 3), 1, -0.5)) / corrected$std.error), 2.5)
  # With no other covariate, step three differs from step one only because its errors are not exactly logistic.
  again <- tidy(three_step(fit, ~x, method = "DIF"))
  expect_lt(max(abs(again$estimate - covariate_effects(fit)$estimate) / again$std.error), 0.25)
  expect_true(all(again$std.error >= covariate_effects(fit)$std.error))
  plain <- tidy(three_step(fit_fmm(model, data, 2, seed = 1), ~ x + z))
  expect_lt(plain$estimate[2], 0.8)
  expect_failure_of(three_step(fit, ~z, method = "DIF"), "argument", "must include `x`")
})
