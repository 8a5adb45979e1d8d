#' Standard errors and confidence intervals
#'
#' The default covariance is the sandwich, as in Mplus's MLR. It allows for the fit's `cluster`
#' and sampling `weights`. Where the information matrix is singular, a warning names the
#' parameters involved, and their entries are `NA`.
#'
#' Wald intervals are made on the logit scale for proportions and the log scale for variances, so
#' they stay within range. Bootstrap intervals are percentile intervals from resampled rows, or
#' clusters, with each replicate's classes matched to the fit's.
#'
#' @param object A result of [fit_mixture()].
#' @param type `"robust"` for the sandwich, `"observed"` for the inverse of the observed
#'   information, or `"outer"` for the inverse of the outer product of the scores. [fit_cfa()] has
#'   `"expected"` too.
#' @param parm The names or positions of parameters, as in [coef()]; by default all.
#' @param level The confidence level.
#' @param method `"wald"` or `"bootstrap"`.
#' @param replicates The number of bootstrap samples.
#' @inheritParams fit_mixture
#' @return A matrix with a row for each parameter of [coef()]. Bootstrap intervals have an
#'   attribute `"failed"`, the number of samples in which the fit collapsed.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' sqrt(diag(vcov(fit)))
#' confint(fit, c("proportion[1]", "mean[waiting, 1]"))
#' confint(fit, 1:2, method = "bootstrap", replicates = 199, seed = 1)
#' @export
vcov.latentmix_fit <- function(object, type = c("robust", "observed", "outer"), ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  estimates <- estimates_with_covariance(fit, fit_covariance(fit, type))
  warn_unidentified(estimates)
  estimates$covariance
}

# The reported rows of the parameter table, and their covariance with NA for what is not identified.
estimates_with_covariance <- function(fit, covariance) {
  table <- reported_estimates(fit)
  at <- as.integer(rownames(table))
  is_unknown <- covariance$is_unidentified[at] | is.na(table$estimate)
  matrix <- covariance$covariance[at, at, drop = FALSE]
  is_held <- table$term %in% held_terms(fit)
  matrix[is_unknown | is_held, ] <- NA
  matrix[, is_unknown | is_held] <- NA
  dimnames(matrix) <- list(table$term, table$term)
  variance <- pmax(unname(diag(matrix)), 0)
  list(table = table, covariance = matrix, variance = variance, unidentified = table$term[is_unknown & !is_held])
}

held_terms <- function(fit) {
  table <- parameter_table(fit)
  table <- take_rows(table, which(!is_membership(table)))
  table$term[family_of(fit$problem)$held(table, fit)]
}

warn_unidentified <- function(estimates) {
  note <- unidentified_note(estimates$unidentified)
  if (!is.null(note)) warning(warningCondition(note, class = "latentmix_warning_singular"))
}

#' @rdname vcov.latentmix_fit
#' @export
confint.latentmix_fit <- function(object, parm = NULL, level = 0.95, method = c("wald", "bootstrap"),
                                  type = c("robust", "observed", "outer"), replicates = 999, ...,
                                  seed = NULL, threads = NULL) {
  check_no_dots(...)
  fit <- as_fit(object)
  tails <- (1 + c(-1, 1) * check_fraction(level, "level")) / 2
  terms <- reported_estimates(fit)$term
  type <- check_covariance_type(type, fit)
  rows <- match(parm %||% terms, if (is.numeric(parm)) seq_along(terms) else terms)
  if (anyNA(rows)) fail("argument", "`parm` must be among the names of coef(), such as `%s`.", terms[1])
  bounds <- if (check_choice(method, "method", c("wald", "bootstrap")) == "wald") {
    estimates <- estimates_with_covariance(fit, fit_covariance(fit, type))
    warn_unidentified(estimates)
    do.call(cbind, bounded_interval(estimates, level, fit$problem))
  } else {
    bootstrap_interval(fit, tails, check_count(replicates, "replicates", limits$replicates), seed, threads)
  }
  dimnames(bounds) <- list(terms, paste(format(100 * tails, trim = TRUE), "%"))
  structure(bounds[rows, , drop = FALSE], failed = attr(bounds, "failed"))
}

# With clusters the reference distribution is t, since there may be few of them.
error_degrees <- function(problem) {
  if (is.null(problem$clusters)) Inf else cluster_count(problem) - 1
}

wald_columns <- function(estimate, variance, problem) {
  error <- sqrt(pmax(variance, 0))
  statistic <- ifelse(error > 0, estimate / error, NA_real_)
  p_value <- 2 * stats::pt(-abs(statistic), error_degrees(problem))
  list(estimate = estimate, std.error = error, statistic = statistic, p.value = p_value)
}

# `range` is "real", "positive" or "unit", for all estimates or for each.
wald_interval <- function(estimate, variance, level, problem, range = "real") {
  margin <- stats::qt((1 + check_fraction(level, "level")) / 2, error_degrees(problem)) * sqrt(pmax(variance, 0))
  is_positive <- range == "positive" & estimate > 0
  is_share <- range == "unit" & estimate > 0 & estimate < 1
  lapply(list(conf.low = -margin, conf.high = margin), function(shift) {
    odds <- estimate / (1 - estimate) * exp(shift / (estimate * (1 - estimate)))
    bound <- ifelse(is_positive, estimate * exp(shift / estimate), estimate + shift)
    ifelse(is_share %in% TRUE, 1 / (1 + 1 / odds), bound)
  })
}

bounded_interval <- function(estimates, level, problem) {
  wald_interval(estimates$table$estimate, estimates$variance, level, problem, estimates$table$range)
}

bootstrap_interval <- function(fit, tails, replicates, seed, threads) {
  check_maximum_likelihood(fit)
  check_has_rows(fit, "Bootstrap intervals")
  check_resample_size(fit$problem)
  request <- list(
    model = fit$model, parameters = fit$parameters, kind = "bs", replicates = replicates, attempts = 1,
    control = em_control(1e-8), seed = check_seed(seed), wants_reports = TRUE
  )
  result <- resample_fit(c(fit$problem, request), threads)
  if (result$failures == replicates) fail("collapse", "The fit collapsed in every bootstrap sample.")
  if (result$failures > 0.05 * replicates) {
    note <- sprintf("The fit collapsed in %d of %d bootstrap samples, which are left out.", result$failures, replicates)
    warning(warningCondition(note, class = "latentmix_warning_collapse"))
  }
  table <- parameter_table(fit)
  draws <- matrix(result$reports, nrow(table))
  bounds <- t(apply(draws, 1, stats::quantile, tails, type = 6, names = FALSE, na.rm = TRUE))
  bounds[is_separated(fit, table), ] <- NA
  structure(bounds[table$is_reported, , drop = FALSE], failed = result$failures)
}
