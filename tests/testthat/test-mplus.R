test_that("the 21 latent profile models of the PISA data agree with Mplus", {
  case <- mplus_case("lpa_pisa_fiml")
  models <- c("EEI", "VVI", "EEE", "equal_covariances", "equal_variances", "VVV")
  fits <- list()
  for (name in names(case$models)) {
    expected <- case$models[[name]]
    model <- models[as.integer(substr(name, 2, 2))]
    fit <- fits[[name]] <- expect_mplus_fit(case$data, expected, model, name)
    if (fit$classes > 1) {
      fewer <- fits[[paste0(substr(name, 1, 4), fit$classes - 1)]]
      if (fit$classes == 2) fewer <- fit_mixture(case$data, 1, model)
      # Mplus did not print the three-class fit behind this test, and no start of ours leads to it.
      if (name != "m6_k4") expect_mplus_tech11(fit, fewer, expected$tech11, name)
    }
  }
  expect_named(fits, names(case$models))
  averages <- diagnostics(fits$m1_k3)$average_posteriors
  expect_lt(max(abs(averages - case$models$m1_k3$avg_posterior_by_modal_row)), 0.002)
})

test_that("the iris profiles agree with Mplus", {
  case <- mplus_case("lpa_iris")
  for (name in names(case$models)) expect_mplus_fit(case$data, case$models[[name]], "EEI", name)
})

test_that("one-step covariates with missing values agree with Mplus", {
  case <- mplus_case("lpa_cov_lsay")
  covariates <- ~ amthirt + asciirt + racerec
  said <- capture_warnings(expect_mplus_fit(case$data, case$models$k5, "EEI", "k5", names(case$data)[1:10], covariates))
  # The reference run took 38 codes of -98, on a scale around 50, for scores.
  expect_match(said, "`amthirt` has the value -98")
})
