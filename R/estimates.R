#' Estimates and likelihood of a fit
#'
#' [AIC()] and [BIC()] work through `logLik()`; lower is better.
#'
#' @param object A result of [fit_mixture()].
#' @param ... Ignored.
#' @return `coef()` names each class's proportion, means, variances and, where the model has them,
#'   covariances, as in `mean[waiting, 2]`. Parameters that classes share appear for each class.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' coef(fit)
#' BIC(fit)
#' @export
coef.latentmix_fit <- function(object, ...) {
  table <- parameter_table(as_fit(object))
  stats::setNames(table$estimate, table$term)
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

# The proportions, then class by class the means and the lower triangle of the covariance by rows.
parameter_table <- function(fit) {
  dim <- length(fit$variables)
  classes <- seq_len(fit$classes)
  is_diagonal <- is_diagonal_model(fit$model)
  row <- if (is_diagonal) seq_len(dim) else rep(seq_len(dim), seq_len(dim))
  column <- if (is_diagonal) row else sequence(seq_len(dim))
  of_class <- function(class) {
    c(fit$parameters$means[, class], fit$parameters$covariances[cbind(row, column, class)])
  }
  kind <- c(rep("mean", dim), ifelse(row == column, "variance", "covariance"))
  pair <- paste(fit$variables[column], fit$variables[row], sep = ", ")
  variable <- c(fit$variables, ifelse(row == column, fit$variables[row], pair))
  class <- rep(classes, each = length(kind))
  new_frame(list(
    term = c(sprintf("proportion[%d]", classes), sprintf("%s[%s, %d]", kind, variable, class)),
    class = c(classes, class),
    kind = c(rep("proportion", fit$classes), rep(kind, fit$classes)),
    variable = c(rep(NA, fit$classes), rep(variable, fit$classes)),
    estimate = unname(c(fit$parameters$proportions, unlist(lapply(classes, of_class))))
  ))
}
