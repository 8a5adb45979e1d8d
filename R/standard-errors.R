#' Standard errors and confidence intervals
#'
#' The default covariance is the sandwich, as in Mplus's MLR. It allows for the fit's `cluster`
#' and sampling `weights`. Where the information matrix is singular, a warning names the
#' parameters involved, and their entries are `NA`.
#'
#' With `unit` or `cluster`, tests and intervals use a t distribution whose degrees of freedom come from the number
#' of units or clusters that bear on each parameter. Where those are too few for a sandwich, as in a class of one
#' speaker, the standard error is at least the model's own, and a message says so.
#'
#' Wald intervals stay within range. Those of proportions and probabilities follow the binomial likelihood, and
#' those of variances and rates are made on the log scale.
#' Bootstrap intervals are percentile intervals from resampled rows, or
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
  list(
    table = table, covariance = matrix, variance = variance, unidentified = table$term[is_unknown & !is_held],
    degrees = covariance$degrees[at], fallen_back = table$term[covariance$has_fallen_back[at] %in% TRUE & !is_unknown],
    sizes = fit$n * ifelse(is_membership(table) | is.na(table$class), 1, fit$parameters$proportions[table$class])
  )
}

held_terms <- function(fit) {
  table <- parameter_table(fit)
  table <- take_rows(table, which(!is_membership(table)))
  table$term[family_of(fit$problem)$held(table, fit)]
}

warn_unidentified <- function(estimates) {
  note <- unidentified_note(estimates$unidentified)
  if (!is.null(note)) warning(warningCondition(note, class = "latentmix_warning_singular"))
  note <- fallback_note(estimates$fallen_back)
  if (!is.null(note)) rlang::inform(note, class = "latentmix_message_fallback")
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
    do.call(cbind, bounded_interval(estimates, level))
  } else {
    bootstrap_interval(fit, tails, check_count(replicates, "replicates", limits$replicates), seed, threads)
  }
  dimnames(bounds) <- list(terms, paste(format(100 * tails, trim = TRUE), "%"))
  structure(bounds[rows, , drop = FALSE], failed = attr(bounds, "failed"))
}

wald_columns <- function(estimate, variance, degrees) {
  error <- sqrt(pmax(variance, 0))
  statistic <- ifelse(error > 0, estimate / error, NA_real_)
  list(estimate = estimate, std.error = error, statistic = statistic, p.value = 2 * stats::pt(-abs(statistic), degrees))
}

# `range` is "real", "positive" or "unit", for all estimates or for each. `sizes` are the cases behind a share.
wald_interval <- function(estimate, variance, level, degrees, range = "real", sizes = 0) {
  critical <- stats::qt((1 + check_fraction(level, "level")) / 2, degrees)
  columns <- lapply(list(estimate, variance, critical, sizes), function(x) rep_len(as.double(x), length(estimate)))
  if (length(estimate) == 0) return(list(conf.low = numeric(), conf.high = numeric()))
  call_engine("intervals", list(columns = columns, range = rep_len(range, length(estimate))))
}

# A probability of 0 or 1 has no variance of its own. It borrows what the uncertain classes add to the
# others of its class.
bounded_interval <- function(estimates, level) {
  table <- estimates$table
  variance <- estimates$variance
  is_share <- table$range == "unit" & !is_membership(table)
  is_end <- is_share & table$estimate %in% 0:1 & variance %in% 0
  added <- pmax(variance - table$estimate * (1 - table$estimate) / estimates$sizes, 0)
  typical <- function(class) max(stats::median(added[is_share & !is_end & table$class %in% class]), 0, na.rm = TRUE)
  variance[is_end] <- vapply(table$class[is_end], typical, 0)
  wald_interval(table$estimate, variance, level, estimates$degrees, table$range, estimates$sizes)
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
