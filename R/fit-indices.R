#' The chi-square test and fit indices of a factor analysis
#'
#' The model is compared with one that leaves each group's means and covariances free, and CFI and
#' TLI with one in which the variables are uncorrelated.
#'
#' The `"scaled"` test does not assume normal rows. For ML it is Yuan and Bentler's (2000), as in
#' Mplus's MLR. For ULS, whose plain statistic is not chi-square, it is scaled and shifted
#' (Asparouhov and Muthen 2010). Its indices use the scaled statistics in place of the plain ones.
#'
#' @param fit A result of [fit_cfa()].
#' @param level The level of the interval for RMSEA.
#' @return A data frame with a row for each `test` that is valid for the fit: `chisq`, `df`,
#'   `p_value`, the `scaling` that the statistic was divided by, `CFI`, `TLI`, `RMSEA` with its
#'   interval, and `SRMR`.
#' @examples
#' fit_indices(fit_cfa("f =~ x1 + x2 + x3 + x9", lavaan::HolzingerSwineford1939))
#' @export
fit_indices <- function(fit, level = 0.9) {
  if (!inherits(fit, "latentmix_cfa")) fail("argument", "`fit` must be a result of fit_cfa().")
  level <- check_fraction(level, "level")
  groups <- lapply(seq_len(fit$classes), function(group) reference_fits(group_problem(fit$problem, group)))
  total <- function(model, name) sum(vapply(groups, function(group) group[[model]][[name]](), 0))
  df <- total("saturated", "npar") - c(full_npar(fit), total("baseline", "npar"))
  tests <- if (is_least_squares(fit)) least_squares_tests(fit, groups, df) else likelihood_tests(fit, total, df)
  size <- fit$n - is_least_squares(fit) * fit$classes
  rows <- lapply(tests, test_indices, df, size / fit$classes, level)
  columns <- do.call(Map, c(c, unname(rows)))
  new_frame(c(list(test = names(tests)), columns, list(SRMR = rep(srmr(fit, groups), length(rows)))))
}

# The indices, or the reason that there are none.
try_fit_indices <- function(fit) {
  tryCatch(fit_indices(fit), latentmix_error = conditionMessage)
}

format_indices <- function(indices) {
  digits <- c(chisq = 2, df = 0, p_value = 3, CFI = 3, TLI = 3, RMSEA = 3, SRMR = 3)
  new_frame(c(indices["test"], Map(format_fixed, indices[names(digits)], digits)))
}

# A group's saturated and baseline models, given the covariates. Each has functions for its `loglik`,
# `npar` and the `trace` of its information's inverse times its scores' outer product.
reference_fits <- function(problem) {
  normal <- function(columns, model) one_normal(replace(problem, c("columns", "given"), list(columns, NULL)), model)
  joint <- normal(c(problem$columns, problem$given), "VVV")
  saturated <- joint
  if (!is.null(problem$given)) {
    given <- normal(problem$given, "VVV")
    saturated <- Map(function(whole, part) function() whole() - part(), joint[1:3], given[1:3])
  }
  baseline <- normal(problem$columns, "VVI")
  list(saturated = saturated, baseline = baseline, moments = joint$moments, size = sum(row_weights(problem)))
}

one_normal <- function(problem, model) {
  problem$guard <- "singular"
  found <- search_candidates(problem, model, 1L, em_control(1e-13), seed = 0)
  candidate <- found$candidates[[1]]
  if (is.null(candidate$parameters)) {
    fail("data", "There is no chi-square test, since the unrestricted model has no maximum for these rows.")
  }
  moments <- list(center = drop(candidate$parameters$means), cov = as.matrix(candidate$parameters$covariances[, , 1]))
  trace <- function() {
    if (!has_complex_design(problem) && !anyNA(problem$columns, TRUE)) return(normal_trace(problem, moments, model))
    fit_covariance(new_fit(found, problem, NULL, NULL))$trace
  }
  list(loglik = function() candidate$loglik, npar = function() candidate$npar + 0, trace = trace, moments = moments)
}

# For complete, independent rows the trace is a function of their Mahalanobis distances.
normal_trace <- function(problem, moments, model) {
  z <- scale(do.call(cbind, problem$columns), moments$center, sqrt(diag(moments$cov)))
  squares <- if (model == "VVI") z^2 else stats::mahalanobis(z, FALSE, stats::cov2cor(moments$cov))
  weights <- row_weights(problem)
  (sum(weights * squares^2) / sum(weights) + ncol(z)) / 2
}

# Each test has the model's and the baseline's `chisq`, and their `scaling`. As in lavaan, RMSEA's
# interval takes the statistic and its degrees of freedom times `stretch`.
likelihood_tests <- function(fit, total, df) {
  chisq <- pmax(2 * (total("saturated", "loglik") - c(fit$loglik, total("baseline", "loglik"))), 0)
  tests <- if (!has_complex_design(fit$problem)) list(standard = list(chisq = chisq, scaling = c(1, 1), stretch = 1))
  if (!fit$problem$family$has_rows) return(tests)
  scaling <- (total("saturated", "trace") - c(fit_covariance(fit)$trace, total("baseline", "trace"))) / df
  scaling[df == 0] <- 1
  scaling[scaling <= 0] <- NA
  c(tests, list(scaled = list(chisq = chisq / scaling, scaling = scaling, stretch = scaling[1])))
}

least_squares_tests <- function(fit, groups, df) {
  own <- fit$variables
  statements <- list(lhs = own, op = rep("~~", length(own)), rhs = own, modifiers = vector("list", length(own)))
  rows <- list(frame = new_frame(fit$problem$columns), counts = row_weights(fit$problem))
  if (fit$classes > 1) rows$group <- factor(fit$problem$labels)
  options <- list(estimator = "ULS", has_means = TRUE, max_iterations = 50)
  baseline <- fit_groups(statements, new_slots(statements, "marker"), rows, options)
  test <- function(model, df) {
    squares <- function(group, implied) {
      residuals <- sample_covariance(group, fit) - implied$cov
      (group$size - 1) * (sum(residuals[lower.tri(residuals, TRUE)]^2) + sum((group$moments$center - implied$center)^2))
    }
    traces <- least_squares_sandwich(model, covariance_choices(fit)[1])$traces %||% c(NA, NA)
    scaling <- if (df > 0) sqrt(traces[2] / df) else 1
    shift <- if (df > 0) df - traces[1] / scaling else 0
    c(sum(unlist(Map(squares, groups, implied_moments(model)))) / scaling + shift, scaling)
  }
  found <- mapply(test, list(fit, baseline), df)
  list(scaled = list(chisq = pmax(found[1, ], 0), scaling = found[2, ], stretch = 1))
}

sample_covariance <- function(group, fit) {
  group$moments$cov * group$size / (group$size - is_least_squares(fit))
}

# Each group's moments of the indicators and covariates, under the model.
implied_moments <- function(fit, given = given_moments(fit)) {
  family <- fit$problem$family
  at <- c(seq_len(family$indicators), family$nodes + seq_len(family$given))
  moments <- Map(joint_moments, implied_nodes(family, fit$parameters$values), given)
  lapply(moments, function(group) list(center = group$center[at], cov = group$cov[at, at, drop = FALSE]))
}

srmr <- function(fit, groups) {
  of_group <- function(group, implied) {
    sample <- sample_covariance(group, fit)
    sd <- sqrt(diag(sample))
    residuals <- ((sample - implied$cov) / tcrossprod(sd))[lower.tri(sample, TRUE)]
    sqrt(mean(c(residuals, if (fit$problem$family$has_means) (group$moments$center - implied$center) / sd)^2))
  }
  stats::weighted.mean(unlist(Map(of_group, groups, implied_moments(fit))), field(groups, "size"))
}

test_indices <- function(test, df, group_size, level) {
  chisq <- test$chisq
  excess <- pmax(chisq - df, 0)
  is_testable <- df[1] > 0
  tails <- (1 + c(1, -1) * level) / 2
  bounds <- vapply(tails, noncentrality, 0, test$stretch * chisq[1], test$stretch * df[1]) / test$stretch
  rmsea <- if (is_testable) sqrt(c(excess[1], bounds) / (df[1] * group_size)) else c(0, 0, 0)
  list(
    chisq = chisq[1], df = df[1],
    p_value = if (is_testable) stats::pchisq(chisq[1], df[1], lower.tail = FALSE) else NA_real_,
    scaling = test$scaling[1], CFI = 1 - excess[1] / max(excess, 1e-6),
    TLI = if (is_testable) 1 - (chisq[1] / df[1] - 1) / (chisq[2] / df[2] - 1) else 1,
    RMSEA = rmsea[1], RMSEA_low = rmsea[2], RMSEA_high = rmsea[3]
  )
}

# The noncentrality at which `chisq` is this quantile. R's distribution function fails for very large
# ones, where the normal approximation is exact enough.
noncentrality <- function(probability, chisq, df) {
  if (is.na(chisq)) return(NA_real_)
  if (df == 0 || stats::pchisq(chisq, df) < probability) return(0)
  if (chisq > 1e4) return(max(chisq - df - stats::qnorm(probability) * sqrt(4 * chisq - 2 * df), 0))
  gap <- function(ncp) suppressWarnings(stats::pchisq(chisq, df, ncp)) - probability
  stats::uniroot(gap, c(0, chisq + 20 * sqrt(chisq) + 100), tol = 1e-9)$root
}
