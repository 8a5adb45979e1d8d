# The Mplus reference cases and their pass rule.

mplus_case <- function(name) {
  skip_if_not_installed("jsonlite")
  list(
    data = read.csv(shared_path("mplus", name, "data.csv")),
    models = jsonlite::fromJSON(shared_path("mplus", name, "expected.json"))$models
  )
}

# Mplus's free estimates, under the names that coef() uses.
mplus_terms <- function(estimates, variables) {
  estimates <- estimates[!estimates$fixed, ]
  is_logit <- estimates$class == 0
  class <- ifelse(is_logit, sub(".*#", "", estimates$lhs), estimates$class)
  is_swapped <- match(estimates$lhs, variables) > match(estimates$rhs, variables)
  pair <- ifelse(is_swapped, paste0(estimates$rhs, ", ", estimates$lhs), paste0(estimates$lhs, ", ", estimates$rhs))
  is_variance <- estimates$lhs == estimates$rhs
  kind <- ifelse(is_logit, "logit", ifelse(estimates$op == "~1", "mean", ifelse(is_variance, "variance", "covariance")))
  variable <- ifelse(kind == "covariance", pair, estimates$lhs)
  variable[is_logit] <- ifelse(estimates$op == "~1", "(Intercept)", estimates$rhs)[is_logit]
  data.frame(term = sprintf("%s[%s, %s]", kind, variable, class), est = estimates$est, se = estimates$se)
}

# Mplus's estimates in the shape of a fit's parameters.
mplus_parameters <- function(expected, variables, terms = NULL) {
  classes <- seq_along(expected$class_proportions)
  estimates <- mplus_terms(expected$estimates, variables)
  value <- function(names) replace(estimates$est[match(names, estimates$term)], !names %in% estimates$term, 0)
  by_class <- function(kind, rows) {
    matrix(value(outer(rows, classes, sprintf, fmt = paste0(kind, "[%s, %d]"))), length(rows))
  }
  at <- seq_along(variables)
  pairs <- outer(at, at, function(i, j) paste0(variables[pmin(i, j)], ", ", variables[pmax(i, j)]))
  covariances <- by_class("covariance", as.vector(pairs))
  covariances[as.vector(diag(length(at)) == 1), ] <- by_class("variance", variables)
  odds <- exp(drop(by_class("logit", "(Intercept)")))
  list(
    proportions = odds / sum(odds), means = by_class("mean", variables),
    covariances = array(covariances, c(length(at), length(at), length(classes))),
    logits = if (!is.null(terms)) by_class("logit", terms)
  )
}

# Without covariates Mplus still reports logits, and we report proportions.
with_mplus_logits <- function(found, fit) {
  if (!is.null(fit$parameters$logits) || fit$classes == 1) return(found)
  shares <- found$estimate[seq_len(fit$classes)]
  slopes <- cbind(diag(1 / shares[-fit$classes], fit$classes - 1), -1 / shares[fit$classes])
  errors <- sqrt(diag(slopes %*% vcov(fit)[seq_along(shares), seq_along(shares)] %*% t(slopes)))
  rbind(found[c("term", "estimate", "std.error")], data.frame(
    term = sprintf("logit[(Intercept), %d]", seq_along(errors)),
    estimate = log(shares[-fit$classes] / shares[fit$classes]), std.error = errors
  ))
}

# `allowed` is the gap in the estimates, and the relative gap in their standard errors.
expect_mplus_values <- function(found, reference, allowed = c(0.005, 0.02), label = "") {
  expect_lte(max(abs(found$estimate - reference$est)), allowed[1], label = paste(label, "estimate gap"))
  gaps <- abs(found$std.error - reference$se) / pmax(allowed[2] * reference$se, 0.002)
  expect_lte(max(gaps), 1, label = paste(label, "standard error gap"))
}

expect_mplus_estimates <- function(fit, expected, label) {
  reference <- mplus_terms(expected$estimates, fit$variables)
  found <- with_mplus_logits(tidy(fit), fit)
  expect_lt(abs(fit$loglik - expected$loglik), 0.01, label = paste(label, "log-likelihood gap"))
  expect_mplus_values(found[match(reference$term, found$term), ], reference, label = label)
  expect_equal(fit_covariance(fit)$scaling, expected$scaling_factor, tolerance = 0.005, label = label)
}

# The default search must reach Mplus's maximum or a better one; the rest is compared from Mplus's
# estimates. Returns that second fit.
expect_mplus_fit <- function(data, expected, model, label, variables = names(data), covariates = NULL) {
  classes <- length(expected$class_proportions)
  fit_with <- function(...) fit_mixture(data, classes, model, variables, covariates = covariates, seed = 1, ...)
  found <- fit_with()
  expect_equal(fit_table(found)$npar, expected$npar, label = label)
  design <- if (!is.null(covariates)) model.matrix(covariates, data)
  expect_equal(found$loglik, naive_loglik(data[variables], found$parameters, design), tolerance = 1e-10)
  start <- mplus_parameters(expected, variables, colnames(design))
  matched <- fit_with(starts = start)
  expect_gt(found$loglik, expected$loglik - 0.01, label = label)
  expect_mplus_estimates(matched, expected, label)
  invisible(matched)
}

expect_mplus_tech11 <- function(larger, smaller, expected, label) {
  expect_lt(abs(smaller$loglik - expected$h0_loglik), 0.01, label = label)
  larger$candidates <- c(list(chosen_candidate(smaller)), larger$candidates)
  found <- lmr_test(larger)
  expect_equal(found$df, expected$df)
  expect_lt(abs(found$lmr_statistic - expected$lmr_value), 0.02, label = label)
  expect_lt(max(abs(c(found$mean - expected$mean, found$sd - expected$sd))) / expected$sd, 0.02, label = label)
  expect_lt(max(abs(c(found$p_value - expected$vlmr_p, found$lmr_p_value - expected$lmr_p))), 0.005, label = label)
}
