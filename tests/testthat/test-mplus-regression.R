test_that("mixreg_ex7_1 passes", {
  case <- mplus_case("mixreg_ex7_1")
  expected <- case$models$k2
  fit_with <- function(...) {
    fit_mixture(case$data, 2, "V", formula = y ~ x1 + x2, varying = ~x2, covariates = ~x1, seed = 1, ...)
  }
  found <- fit_with()
  expect_equal(fit_table(found)$npar, expected$npar)
  expect_lt(abs(found$loglik - expected$loglik), 0.01)

  # Mplus puts the smaller class first.
  fit <- fit_with(starts = posterior(found)[, 2:1])
  reference <- expected$estimates
  kind <- ifelse(reference$class == 0, "logit", ifelse(reference$op == "~~", "variance", "coefficient"))
  variable <- ifelse(reference$op == "~1", "(Intercept)", reference$rhs)
  terms <- sprintf("%s[%s, %d]", kind, variable, pmax(reference$class, 1))
  expect_mplus_values(tidy(fit)[match(terms, names(coef(fit))), ], reference)
  expect_equal(fit_covariance(fit)$scaling, expected$scaling_factor, tolerance = 0.005)
  expect_equal(unname(fit$parameters$proportions), expected$class_proportions, tolerance = 1e-3)
  expect_equal(round(fit_table(fit)$entropy, 3), expected$entropy)
  expect_equal(tabulate(predict(fit)), expected$modal_counts)
})
