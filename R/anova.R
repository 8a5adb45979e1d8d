#' Test nested fits
#'
#' A likelihood ratio test between fits of the same rows with the same number of classes, each of
#' which lifts constraints of the one before or adds covariates. The robust test is scaled as by
#' Satorra and Bentler (2001), like Mplus's for MLR. With few units or clusters it is referred to an F
#' distribution, and added terms are scaled by their own design effect (Rao and Scott 1984).
#'
#' Between class counts the ratio is not chi-square: use [boot_lrt()] or [lmr_test()].
#'
#' @param object,... Fits, in any order.
#' @param type `"robust"` for the scaled test, or `"observed"` for the plain one.
#' @return A data frame with a row for each fit, from the fewest parameters to the most, and the
#'   test of each against the one before.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, seed = 1)
#' anova(choose_fit(fit, model = "EEE"), choose_fit(fit, model = "VVV"))
#' @export
anova.latentmix_fit <- function(object, ..., type = c("robust", "observed")) {
  do.call(check_no_dots, Filter(Negate(is.list), list(...)))
  fits <- unname(lapply(list(object, ...), as_fit))
  if (length(fits) < 2) fail("argument", "anova() needs two or more fits. Take them from one with choose_fit().")
  lapply(fits, check_maximum_likelihood)
  type <- if (missing(type)) covariance_types else check_choice(type, "type", c("robust", "observed"))
  type <- check_covariance_type(type, fits[[1]])
  npar <- vapply(fits, full_npar, 0L)
  fits <- fits[order(npar)]
  npar <- sort(npar)
  Map(check_nested, fits[-length(fits)], fits[-1])
  robust <- if (type == "robust") lapply(fits, fit_covariance)
  scaling <- if (is.null(robust)) rep(1, length(fits)) else field(robust, "scaling")
  correction <- diff(npar * scaling) / diff(npar)
  degrees <- rep(Inf, length(fits))
  for (at in seq_along(robust)[-1]) {
    few <- few_sets_test(fits[[at - 1]], fits[[at]], robust[[at]])
    correction[at - 1] <- few$correction %||% correction[at - 1]
    degrees[at] <- few$degrees
  }
  if (any(correction <= 0)) {
    fail("data", "The robust test's scaling factor is not positive, as can happen in small samples.")
  }
  loglik <- field(fits, "loglik")
  statistic <- c(NA, pmax(0, 2 * diff(loglik)) / correction)
  df <- c(NA, diff(npar))
  table <- new_frame(list(
    model = field(fits, "model", ""), classes = field(fits, "classes", 0L), loglik = loglik, npar = npar,
    scaling = scaling, statistic = statistic, df = df,
    p_value = stats::pf(statistic / df, df, degrees, lower.tail = FALSE)
  ))
  as_result_table(table, "Likelihood ratio tests")
}

# The scaling is estimated from the units or clusters that bear on the added parameters. With few of those,
# a difference of two fits' scalings is too small just when the statistic is large, so the added parameters'
# own design effect is taken (Rao & Scott 1984). Fits that differ in constraints have no such parameters.
few_sets_test <- function(inner, outer, robust) {
  table <- parameter_table(outer)
  is_size <- is_membership(table) & table$variable %in% c(NA, "(Intercept)")
  added <- which(table$is_reported & !is_size & !table$term %in% names(coef(inner)))
  degrees <- stats::median(robust$degrees[if (length(added) > 0) added else table$is_reported])
  if (degrees > 100 || length(added) != full_npar(outer) - full_npar(inner) || any(robust$is_unidentified[added])) {
    return(list(degrees = degrees))
  }
  own <- ask_of_fit("covariance", outer, errors = "observed")$covariance[added, added, drop = FALSE]
  effects <- qr.coef(qr(stats::cov2cor(own)), robust$covariance[added, added] / tcrossprod(sqrt(diag(own))))
  list(degrees = degrees, correction = mean(diag(effects), na.rm = TRUE))
}

check_nested <- function(inner, outer) {
  if (inner$classes != outer$classes) {
    fail(
      "argument", "The fits have %d and %d classes, and their likelihood ratio is not chi-square. %s",
      inner$classes, outer$classes, "Use boot_lrt() or lmr_test()."
    )
  }
  check_comparable(inner, outer)
  design_of <- function(fit) unname(fit$problem[c("clusters", "labels")])
  if (!identical(design_of(inner), design_of(outer))) {
    fail("argument", "The fits differ in their clusters or groups.")
  }
  is_nested <- is_same_family(inner, outer) &&
    family_of(inner$problem)$is_nested(inner, outer) && has_nested_membership(inner$problem, outer$problem)
  if (!is_nested || full_npar(inner) == full_npar(outer)) {
    fail("argument", "Neither fit is a special case of the other. Compare them by BIC.")
  }
  if (outer$loglik < inner$loglik - 0.01) {
    fail("data", "The freer fit has the lower likelihood. Fit it again with the other as `starts`.")
  }
}

has_nested_membership <- function(inner, outer) {
  is_used <- row_weights(inner) > 0
  design <- function(problem) do.call(cbind, c(list(is_used), unname(problem$covariates)))[is_used, , drop = FALSE]
  qr(cbind(design(outer), design(inner)))$rank == qr(design(outer))$rank &&
    identical(inner$noise, outer$noise) && (isTRUE(inner$equal) || !isTRUE(outer$equal))
}
