#' The chi-square test and fit indices of a factor analysis
#'
#' The model is compared with one that leaves each group's means and covariances free, and CFI and
#' TLI with one in which the variables are uncorrelated. A pair of variables that no row of a group has
#' both of counts neither in SRMR nor in the degrees of freedom, and neither does a parameter that only such
#' pairs could determine.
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
#' @examplesIf requireNamespace("lavaan", quietly = TRUE)
#' fit_indices(fit_cfa("f =~ x1 + x2 + x3 + x9", lavaan::HolzingerSwineford1939))
#' @export
fit_indices <- function(fit, level = 0.9) {
  if (!inherits(fit, "latentmix_cfa")) fail("argument", "`fit` must be a result of fit_cfa().")
  level <- check_fraction(level, "level")
  groups <- lapply(seq_len(fit$classes), function(group) reference_fits(group_problem(fit$problem, group)))
  is_ml <- !is_least_squares(fit)
  is_standard <- is_ml && !has_complex_design(fit$problem)
  is_scaled <- !is_ml || fit$problem$family$has_rows
  request <- list(
    tests = c("standard", "scaled")[c(is_standard, is_scaled)], groups = groups,
    values = fit$parameters$values, n = fit$n, loglik = fit$loglik, npar = full_npar(fit),
    trace = if (is_ml && is_scaled) fit_covariance(fit)$trace
  )
  found <- call_engine("factor_indices", c(fit$problem, request))
  p_value <- replace(stats::pchisq(found$chisq, found$df, lower.tail = FALSE), found$df == 0, NA)
  new_frame(c(
    list(test = request$tests), found[c("chisq", "df")], list(p_value = p_value),
    found[c("scaling", "CFI", "TLI", "RMSEA")], rmsea_interval(found, level), found["SRMR"]
  ))
}

# The indices, or the reason that there are none.
try_fit_indices <- function(fit) {
  tryCatch(fit_indices(fit), latentmix_error = conditionMessage)
}

format_indices <- function(indices) {
  digits <- c(chisq = 2, df = 0, p_value = 3, CFI = 3, TLI = 3, RMSEA = 3, SRMR = 3)
  new_frame(c(indices["test"], Map(format_fixed, indices[names(digits)], digits)))
}

# What the engine needs of a group for its saturated and baseline models.
reference_fits <- function(problem) {
  normal <- function(columns, model) one_normal(replace(problem, c("columns", "given"), list(columns, NULL)), model)
  list(
    joint = normal(c(problem$columns, problem$given), "VVV"),
    given = if (!is.null(problem$given)) normal(problem$given, "VVV"),
    baseline = normal(problem$columns, "VVI"), size = sum(row_weights(problem))
  )
}

# The rows and their fit.
one_normal <- function(problem, model) {
  problem$guard <- "singular"
  found <- search_candidates(problem, model, 1L, em_control(1e-13), seed = 0)
  candidate <- found$candidates[[1]]
  if (is.null(candidate$parameters)) {
    fail("data", "There is no chi-square test, since the unrestricted model has no maximum for these rows.")
  }
  c(problem, candidate[c("parameters", "loglik", "npar")])
}

# As in lavaan, it takes each test's statistic and degrees of freedom times its `stretch`.
rmsea_interval <- function(tests, level) {
  df <- tests$stretch * tests$df
  lapply(c(RMSEA_low = 1 + level, RMSEA_high = 1 - level) / 2, function(probability) {
    excess <- mapply(noncentrality, probability, tests$stretch * tests$chisq, df)
    ifelse(tests$df > 0, sqrt(excess / (df * tests$group_size)), 0)
  })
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
