#' Summarise a fit
#'
#' @inheritParams vcov.latentmix_fit
#' @inheritParams covariate_effects
#' @param ... Ignored.
#' @return A list that prints the chosen model's `criteria`, its class `sizes`, and its `means`,
#'   `variances` and, where the model has them, `correlations` within classes and the `effects` of
#'   covariates. `errors` holds the standard errors of the proportions, means and variances.
#' @examples
#' summary(fit_mixture(faithful, classes = 2, model = "VVV", seed = 1))
#' @export
summary.latentmix_fit <- function(object, type = c("robust", "observed", "outer"), reference = NULL, ...) {
  fit <- as_fit(object)
  type <- check_covariance_type(type, fit)
  table <- reported_estimates(fit)
  covariance <- tryCatch(
    fit_covariance(fit, type),
    latentmix_error_limit = identity, latentmix_error_argument = identity
  )
  has_errors <- !inherits(covariance, "error")
  estimates <- if (has_errors) estimates_with_covariance(fit, covariance)
  errors <- sqrt(estimates$variance %||% rep(NA_real_, nrow(table)))
  by_class <- function(values, kind) replace(fit$parameters$means, TRUE, values[table$kind == kind])
  has_effects <- has_errors && !is.null(fit$parameters$logits) && fit$classes > 1
  summary <- list(
    heading = fit_heading(fit), criteria = fit_table(fit)[fit$chosen, ], type = type,
    sizes = new_frame(list(
      class = names(fit$parameters$proportions), proportion = unname(fit$parameters$proportions),
      std.error = errors[table$kind == "proportion"], modal_count = chosen_candidate(fit)$modal_sizes
    )),
    means = fit$parameters$means, variances = by_class(table$estimate, "variance"),
    errors = list(means = by_class(errors, "mean"), variances = by_class(errors, "variance")),
    correlations = if (!is_diagonal_model(fit$model)) lapply(asplit(fit$parameters$covariances, 3), stats::cov2cor),
    effects = if (has_effects) logit_effects(fit, covariance, reference, 0.95),
    reference = check_reference(reference, fit$classes),
    concerns = c(
      fit_concerns(fit), if (!has_errors) conditionMessage(covariance),
      unidentified_note(setdiff(estimates$unidentified, table$term[is.na(table$estimate)]))
    )
  )
  structure(summary, class = "summary.latentmix_fit")
}

#' @export
print.summary.latentmix_fit <- function(x, digits = 4, ...) {
  cat(x$heading, sep = "\n")
  shown <- Map(format_fixed, x$criteria[c("npar", criteria)], c(0, rep(2, 6), 3, 3))
  print_section("Fit", new_frame(shown), row.names = FALSE)
  print_section("Class sizes", x$sizes, digits = digits, row.names = FALSE)
  for (part in c("Means", "Variances")) {
    cells <- format_with_errors(x[[tolower(part)]], x$errors[[tolower(part)]], digits)
    print_section(sprintf("%s by class (%s standard errors)", part, x$type), cells, quote = FALSE, right = TRUE)
  }
  is_shared <- length(unique(x$correlations)) == 1
  for (class in names(x$correlations)[if (is_shared) 1 else TRUE]) {
    title <- paste("Correlations in", if (is_shared) "every class" else paste("class", class))
    print_section(title, round(x$correlations[[class]], 2))
  }
  if (!is.null(x$effects)) {
    title <- paste("Log odds against class", x$reference)
    print_section(title, format_estimates(x$effects, digits - 1), row.names = FALSE)
  }
  print_notes(x$concerns)
  invisible(x)
}

# "estimate (error)", with the decimals that each row's largest estimate needs.
format_with_errors <- function(estimates, errors, digits) {
  decimals <- pmax(0, digits - 1 - floor(log10(pmax(apply(abs(estimates), 1, max), 1e-300))))
  format <- ifelse(decimals > 8, "%.*g", "%.*f")
  decimals <- as.integer(ifelse(decimals > 8, digits, decimals))
  replace(estimates, TRUE, sprintf("%s (%s)", sprintf(format, decimals, estimates), sprintf(format, decimals, errors)))
}
