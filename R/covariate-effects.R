#' Effects of covariates on class
#'
#' The coefficients and odds ratios of a fit's multinomial regression of class on its `covariates`.
#'
#' Where covariates separate the classes, as when a level never occurs in a class, some
#' coefficients have no finite estimate. They are `NA`, and the printed fit names them.
#'
#' @param fit A result of [fit_mixture()] with `covariates`.
#' @param reference The number or name of the class that the others are compared with; by default
#'   the last.
#' @inheritParams vcov.latentmix_fit
#' @return A data frame with a row for each other class and term: the log odds ratio (`estimate`)
#'   with its test and interval, and the `odds.ratio` with its interval.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "V", covariates = ~waiting, seed = 1)
#' covariate_effects(fit, reference = 1)
#' @export
covariate_effects <- function(fit, reference = NULL, level = 0.95, type = c("robust", "observed", "outer")) {
  fit <- as_fit(fit)
  if (is.null(fit$parameters$logits) || fit$classes == 1) {
    fail("argument", "`fit` needs `covariates` and at least two classes.")
  }
  effects <- logit_effects(fit, fit_covariance(fit, type), reference, level)
  labels <- class_labels(fit)
  as_result_table(effects, paste("Log odds against class", labels[check_reference(reference, labels)]))
}

logit_effects <- function(fit, covariance, reference, level) {
  logits <- fit$parameters$logits
  at <- fit$classes + seq_along(logits)
  contrast <- reference_contrast(logits, check_reference(reference, class_labels(fit)))
  contrast$rows$class <- class_column(fit, contrast$rows$class)
  is_separated <- separated_logits(fit, contrast$matrix)
  is_unknown <- abs(contrast$matrix) %*% covariance$is_unidentified[at] > 0 & !any(is_separated)
  variance <- rowSums((contrast$matrix %*% covariance$covariance[at, at]) * contrast$matrix)
  estimate <- replace(drop(contrast$matrix %*% as.vector(logits)), is_separated, NA)
  degrees <- apply(contrast$matrix != 0, 1, function(is_used) min(covariance$degrees[at][is_used]))
  odds_ratio_table(contrast$rows, estimate, replace(variance, is_separated | is_unknown, NA), level, degrees)
}

# The number of the reference class. `classes` is their labels, or their count.
check_reference <- function(reference, classes) {
  labels <- if (is.character(classes)) classes else seq_len(classes)
  number <- match_classes(reference %||% length(labels), labels)
  if (length(number) != 1 || is.na(number)) {
    fail("argument", "`reference` must be a class from 1 to %d, or its name.", length(labels))
  }
  number
}

# The matrix that takes logits (terms by classes) to their differences from the reference class's.
reference_contrast <- function(logits, reference) {
  classes <- seq_len(ncol(logits))
  differences <- diag(ncol(logits))
  differences[, reference] <- -1
  list(
    matrix = kronecker(differences[-reference, , drop = FALSE], diag(nrow(logits))),
    rows = list(class = rep(classes[-reference], each = nrow(logits)), term = rep(rownames(logits), ncol(logits) - 1))
  )
}

odds_ratio_table <- function(rows, estimate, variance, level, degrees) {
  table <- c(rows, wald_columns(estimate, variance, degrees), wald_interval(estimate, variance, level, degrees))
  ratios <- lapply(table[c("estimate", "conf.low", "conf.high")], exp)
  new_frame(c(table, stats::setNames(ratios, c("odds.ratio", "odds.ratio.low", "odds.ratio.high"))))
}

# Which contrasts of the logits are running off to infinity.
separated_logits <- function(fit, contrasts) {
  request <- list(weights = case_weights(fit$problem), logits = fit$parameters$logits, contrasts = contrasts)
  call_engine("separated_logits", c(fit$problem["covariates"], request))
}

# For each row of the parameter table, whether it is a logit without a finite estimate.
is_separated <- function(fit, table = parameter_table(fit)) {
  result <- logical(nrow(table))
  if (!is.null(fit$parameters$logits) && fit$classes > 1) {
    result[table$kind == "logit"] <- separated_logits(fit, diag(length(fit$parameters$logits)))
  }
  result
}

separation_note <- function(terms) {
  if (length(terms) == 0) return(NULL)
  sprintf(
    "Separation: the covariates rule a class out for some rows, so there is no finite estimate of %s. %s",
    quote_names(terms), "Merge rare levels, or leave the covariate out."
  )
}
