# The latent class cases. Mplus prints a threshold at its bound as 15, where ours is infinite.

# Mplus's estimates as start values. Probabilities of 0 are lifted, so that the fit has to find them.
mplus_lca_start <- function(expected, variables, terms = NULL) {
  estimates <- expected$estimates
  probabilities <- function(variable) {
    thresholds <- estimates[estimates$op == "|" & estimates$lhs == variable, ]
    prop.table(diff(rbind(0, plogis(matrix(thresholds$est, ncol = max(thresholds$class))), 1)) + 1e-7, 2)
  }
  list(
    proportions = expected$class_proportions, variables = sapply(variables, probabilities, simplify = FALSE),
    logits = if (!is.null(terms)) mplus_parameters(expected, variables, terms)$logits
  )
}

# Mplus's thresholds beside ours, and its logits.
compare_lca <- function(fit, expected) {
  reference <- expected$estimates
  found <- with_mplus_logits(tidy(fit), fit)
  is_logit <- reference$class == 0
  rows <- integer(nrow(reference))
  rows[!is_logit] <- which(startsWith(found$term, "threshold"))
  if (any(is_logit)) rows[is_logit] <- match(mplus_terms(reference[is_logit, ], fit$variables)$term, found$term)
  cbind(reference[c("est", "se", "fixed")], found[rows, c("estimate", "std.error")])
}

fit_lca <- function(case, expected, variables, covariates = NULL, ...) {
  classes <- length(expected$class_proportions)
  fit_mixture(case$data, classes, variables = variables, family = "categorical", covariates = covariates, seed = 1, ...)
}

expect_mplus_lca <- function(case, name, variables = names(case$data), covariates = NULL) {
  expected <- case$models[[name]]
  design <- if (!is.null(covariates)) model.matrix(covariates, case$data)
  found <- fit_lca(case, expected, variables, covariates)
  expect_equal(fit_table(found)$npar, expected$npar)
  expect_equal(nobs(found), expected$n)
  expect_gt(found$loglik, expected$loglik - 0.01, label = name)
  expect_lt(abs(found$loglik - naive_independent_loglik(found, design = design)), 1e-4, label = name)

  fit <- fit_lca(case, expected, variables, covariates, starts = mplus_lca_start(expected, variables, colnames(design)))
  expect_lt(abs(fit$loglik - expected$loglik), 0.01, label = name)
  both <- compare_lca(fit, expected)
  expect_equal(both$estimate[both$fixed], both$est[both$fixed] * Inf, label = name)
  free <- both[!both$fixed, ]
  expect_mplus_values(free, free, label = name)
  expect_equal(fit_covariance(fit)$scaling, expected$scaling_factor, tolerance = 0.001, label = name)
  expect_equal(fit_table(fit)$entropy, expected$entropy %||% NA_real_, tolerance = 0.002)
  invisible(fit)
}

test_that("binary items with missing values match Mplus", {
  case <- mplus_case("lca_binary_crdc")
  fits <- lapply(names(case$models), expect_mplus_lca, case = case)
  for (k in 2:4) expect_mplus_tech11(fits[[k]], fits[[k - 1]], case$models[[k]]$tech11, paste("k", k))
})

test_that("ordinal items match Mplus", {
  case <- mplus_case("lca_ordinal_election")
  fits <- lapply(names(case$models), expect_mplus_lca, case = case)
  for (k in 2:4) expect_mplus_tech11(fits[[k]], fits[[k - 1]], case$models[[k]]$tech11, paste("k", k))
})

test_that("latent classes with covariates match Mplus", {
  case <- mplus_case("lca_cov_lsay")
  expect_mplus_lca(case, "k4", names(case$data)[1:10], ~ female + minority + mathg12)
})

test_that("the cheating data match Mplus, in R3STEP and DU3STEP too", {
  case <- mplus_case("r3step_cheating")
  one <- expect_mplus_lca(case, "k1", names(case$data)[1:4])
  fit <- expect_mplus_lca(case, "k2", names(case$data)[1:4])
  expected <- case$models$k2
  expect_mplus_tech11(fit, one, expected$tech11, "cheating")
  tests <- diagnostics(fit)$pattern_fit
  expect_lt(max(abs(tests$statistic - unlist(expected$chisq_table[c("pearson", "lr")]))), 0.005)
  expect_equal(tests$df[1], expected$chisq_table$df)

  result <- three_step(fit, ~gpa, method = "ML", se = "fixed")
  expect_equal(result$rows$used, expected$r3step$n_used)
  expect_lt(max(abs(result$classification - expected$classification_probs_true_row)), 0.001)
  reference <- rbind(data.frame(expected$r3step$intercept), data.frame(expected$r3step$gpa))
  expect_mplus_values(tidy(result), reference)

  result <- three_step(fit, distal = "gpa", method = "ML", se = "fixed")
  expect_mplus_values(tidy(result), list(est = expected$du3step$means, se = expected$du3step$se))
  expect_equal(result$overall$statistic, expected$du3step$wald_chisq, tolerance = 0.02)
})

test_that("three classes on the cheating data reach Mplus's likelihood and are reported as not identified", {
  case <- mplus_case("r3step_cheating")
  fit <- fit_lca(case, case$models$k3, 1:4)
  expect_lt(abs(fit$loglik - case$models$k3$loglik), 0.01)
  expect_equal(fit_table(fit)$status, "not identified: 14 parameters, rank 13")
  expect_output(print(summary(fit)), "not identified")
})

test_that("a third step with a covariate and two outcomes matches Mplus, by BCH and by ML", {
  case <- mplus_case("threestep_bch_lsay")
  case$data$centred <- case$data$female - mean(case$data$female)
  fit <- expect_mplus_lca(case, "step1", names(case$data)[1:5])
  expect_equal(predict(fit), case$data$n)
  outcomes <- c("mathjob", "mathirt")
  # Our rows for Mplus's estimates, whose class k is our `classes[k]`.
  matching <- function(result, reference, classes) {
    is_logit <- reference$class == 0
    class <- classes[ifelse(is_logit, strtoi(sub("c#", "", reference$lhs)), reference$class)]
    is_pair <- reference$op == "~~" & reference$lhs != reference$rhs
    outcome <- ifelse(is_logit, "class", ifelse(is_pair, reference$rhs, reference$lhs))
    term <- ifelse(reference$op == "~1", "(Intercept)", ifelse(is_pair, reference$lhs, reference$rhs))
    found <- result$estimates
    found$term[found$term == "centred"] <- "female"
    found[match(paste(class, outcome, term), paste(found$class, found$outcome, found$term)), ]
  }
  free <- function(expected) expected$estimates[!expected$estimates$fixed & expected$estimates$op != ":=", ]
  joint_test <- function(result) result$overall[result$overall$term == "all outcomes", ]

  expected <- case$models$step3_bch
  result <- three_step(fit, ~female, outcomes, "BCH", se = "fixed", slopes = "varying")
  weights <- solve(result$classification)[predict(fit), ]
  expect_lt(max(abs(weights - as.matrix(case$data[paste0("bchw", 1:4)]))), 0.001)
  expect_equal(joint_test(result)$statistic, expected$wald$value, tolerance = 0.02)
  # Mplus's third step read those weights at three decimals, which moves a variance of 130 by 0.014.
  plan <- plan_third_step(fit, ~female, outcomes, "BCH", se = "fixed", slopes = "varying")
  plan$request$errors <- t(solve(as.matrix(case$data[match(1:4, case$data$n), paste0("bchw", 1:4)])))
  related <- ask_of_fit("relate", fit, plan = plan$request)
  rounded <- report_step(related$parts[[1]], plan$models[[1]], plan, fit, related$case_count, 0.95)
  expect_mplus_values(matching(rounded, free(expected), 1:4), free(expected), c(0.01, 0.07))
  expect_lt(max(abs(result$estimates$estimate - rounded$estimates$estimate) / result$estimates$std.error), 0.05)

  expected <- case$models$step3_ml
  result <- three_step(fit, ~centred, outcomes, "ML", se = "fixed", reference = 1)
  expect_mplus_values(matching(result, free(expected), c(2:4, 1)), free(expected))
  expect_equal(joint_test(result)$statistic, expected$wald$value, tolerance = 0.02)
  expect_equal(joint_test(result)$df, expected$wald$df)
})
