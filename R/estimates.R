#' Estimates and likelihood of a fit
#'
#' [AIC()] and [BIC()] work through `logLik()`; lower is better.
#'
#' @param object A result of [fit_mixture()].
#' @param ... Ignored.
#' @return `coef()` names each class's proportion, means, variances and, where the model has them,
#'   covariances, as in `mean[waiting, 2]`. Parameters that classes share appear for each class.
#'   With covariates it also has logits against the last class, as in `logit[age, 1]`.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' coef(fit)
#' BIC(fit)
#' @export
coef.latentmix_fit <- function(object, ...) {
  coef_of(reported_estimates(as_fit(object)))
}

#' @rdname coef.latentmix_fit
#' @export
logLik.latentmix_fit <- function(object, ...) {
  structure(object$loglik, df = chosen_candidate(object)$npar, nobs = object$n, class = "logLik")
}

#' @rdname coef.latentmix_fit
#' @export
nobs.latentmix_fit <- function(object, ...) {
  object$n
}

reported_estimates <- function(fit) {
  table <- parameter_table(fit)
  table$estimate[is_separated(fit, table)] <- NA
  table[table$is_reported, ]
}

coef_of <- function(table) {
  stats::setNames(table$estimate, table$term)
}
