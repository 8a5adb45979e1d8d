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
    latentmix_error_limit = identity, latentmix_error_argument = identity, latentmix_error_collapse = identity
  )
  has_errors <- !inherits(covariance, "error")
  estimates <- if (has_errors) estimates_with_covariance(fit, covariance) else estimates_without_covariance(table)
  has_effects <- has_errors && !is.null(fit$parameters$logits) && fit$classes > 1
  summary <- list(
    heading = fit_heading(fit), criteria = fit_table(fit)[fit$chosen, ], type = type,
    sizes = if (!has_groups(fit)) new_frame(list(
      class = names(fit$parameters$proportions), proportion = unname(fit$parameters$proportions),
      std.error = sqrt(estimates$variance[table$kind == "proportion"]),
      modal_count = chosen_candidate(fit)$modal_sizes
    )),
    family = fit$problem$family["name"],
    effects = if (has_effects) logit_effects(fit, covariance, reference, 0.95),
    reference = check_reference(reference, class_labels(fit)),
    concerns = c(
      fit_concerns(fit), if (!has_errors) conditionMessage(covariance),
      unidentified_note(setdiff(estimates$unidentified, table$term[is.na(table$estimate)])),
      fallback_note(estimates$fallen_back)
    )
  )
  structure(c(summary, family_of(fit$problem)$summarise(fit, estimates)), class = "summary.latentmix_fit")
}

estimates_without_covariance <- function(table) {
  list(table = table, variance = rep(NA_real_, nrow(table)), degrees = rep(Inf, nrow(table)))
}

#' @export
print.summary.latentmix_fit <- function(x, digits = 4, ...) {
  cat(x$heading, sep = "\n")
  shown <- Map(format_fixed, x$criteria[c("npar", criteria)], c(0, rep(2, 6), 3, 3))
  if (!is.null(x$criteria$dBIC)) shown$dBIC <- format_fixed(x$criteria$dBIC, 2)
  print_section("Fit", new_frame(if (is.null(x$sizes)) shown[1:5] else shown), row.names = FALSE)
  if (!is.null(x$sizes)) print_section("Class sizes", x$sizes, digits = digits, row.names = FALSE)
  tables <- family_of(x)$tables(x, digits)
  for (title in names(tables)) {
    print_section(title, tables[[title]], quote = FALSE, right = TRUE, row.names = FALSE)
  }
  if (!is.null(x$effects)) {
    title <- paste("Log odds against class", x$sizes$class[x$reference])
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
