expect_mplus_factor <- function(fit, expected, type, label) {
  reference <- expected$estimates[!expected$estimates$fixed & expected$estimates$class > 0, ]
  found <- factor_estimates(fit, term_key(reference$lhs, reference$op, reference$rhs), reference$class, type)
  expect_equal(chosen_candidate(fit)$npar, expected$npar, label = label)
  expect_lt(abs(fit$loglik - expected$loglik), 0.01, label = paste(label, "log-likelihood gap"))
  expect_lte(max(abs(found$estimate - reference$est)), 0.005, label = paste(label, "estimate gap"))
  allowed <- pmax(0.02 * reference$se, 0.002)
  expect_lte(max(abs(found$std.error - reference$se) / allowed), 1, label = paste(label, "standard error gap"))
  if (type == "robust") expect_equal(fit_covariance(fit)$scaling, expected$scaling_factor, tolerance = 0.005)
}

mplus_factor_start <- function(expected, fit) {
  family <- fit$problem$family
  estimates <- expected$estimates
  keys <- outer(term_key(family$lhs, family$op, family$rhs), seq_along(expected$class_proportions), paste)
  values <- estimates$est[match(keys, paste(term_key(estimates$lhs, estimates$op, estimates$rhs), estimates$class))]
  values <- matrix(values, nrow(keys), dimnames = list(family$term, NULL))
  list(proportions = expected$class_proportions, values = values)
}

loglik_at <- function(start, fit) {
  parameters <- shape_parameters(start, fit$problem)
  sum(evaluate_rows(fit$problem, fit$model, parameters)$log_density)
}

test_that("cfa_hs and cfa_hs_fiml", {
  for (case in lapply(c("cfa_hs", "cfa_hs_fiml"), mplus_case)) {
    for (name in names(case$models)) {
      expected <- case$models[[name]]
      fit <- fit_cfa(abilities, case$data, group = if (startsWith(name, "configural")) "school")
      type <- switch(expected$estimator, MLR = "robust", MLF = "outer", tolower(expected$information))
      expect_mplus_factor(fit, expected, type, name)
      indices <- fit_indices(fit)[1 + (type == "robust"), c("chisq", "df", "CFI", "TLI", "RMSEA", "SRMR")]
      gaps <- unlist(indices) - unlist(expected$chisq[c("value", "df", "cfi", "tli", "rmsea", "srmr")])
      expect_lt(max(abs(gaps) / c(10, 1, 1, 1, 1, 1)), 0.001, label = name)
    }
  }
})

test_that("fmm_growth_lsay", {
  case <- mplus_case("fmm_growth_lsay")
  scores <- names(case$data)
  model <- c(paste0("i =~ 1*", scores), paste0("s =~ ", 0:5, "*", scores), paste(scores, "~ 0*1"), "i + s ~ 1")
  fit_with <- function(...) fit_fmm(model, case$data, varying = c("means", "i ~~ s", "residuals"), seed = 1, ...)
  found <- fit_with(1:4)
  previous <- NULL
  for (classes in 1:3) {
    expected <- case$models[[classes]]
    best <- choose_fit(found, classes)
    expect_gt(best$loglik, expected$loglik - 0.01)
    expect_equal(best$loglik, naive_loglik(case$data, best$parameters))
    matched <- fit_with(starts = mplus_factor_start(expected, found))
    expect_mplus_factor(matched, expected, "robust", paste(classes, "classes"))
    matched$problem <- found$problem
    if (classes > 1) expect_mplus_tech11(matched, previous, expected$tech11, paste(classes, "classes"))
    previous <- matched
  }
  expect_equal(fit_table(found)$npar[4], case$models$k4$npar)
  expect_lt(abs(loglik_at(mplus_factor_start(case$models$k4, found), found) - case$models$k4$loglik), 0.01)
  expect_gt(min(choose_fit(found, 4)$parameters$values[paste0(scores, "~~", scores), ]), 0)
})

test_that("fmm_reading_sim", {
  case <- mplus_case("fmm_reading_sim")
  model <- "acc =~ naraacc + wordacc + nonwacc; comp =~ naracomp + woldcomp"
  found <- fit_fmm(c(model, "f8age + f9age ~ 1"), case$data, 3:4, varying = c("intercepts", "covariances"), seed = 1)
  expect_equal(fit_table(found)$npar, c(case$models$k3$npar, case$models$k4$npar))
  for (expected in case$models[c("k3", "k4")]) {
    expect_lt(abs(loglik_at(mplus_factor_start(expected, found), found) - expected$loglik), 0.01)
  }
  expect_gt(min(found$parameters$values["naracomp~~naracomp", ]), 0)
  ages <- "naracomp + naraacc + wordacc + nonwacc ~ f9age; woldcomp ~ f8age; yp_no ~ 1"
  expect_mplus_factor(fit_fmm(c(model, ages), case$data, 1, seed = 1), case$models$k1_age, "robust", "k1_age")
})
