#' Summarise a fit
#'
#' @param object A result of [fit_mixture()].
#' @param ... Ignored.
#' @return A list that prints the chosen model's `criteria`, its class `sizes`, and its `means`,
#'   standard deviations (`sds`) and, where the model has them, `correlations` within classes.
#' @examples
#' summary(fit_mixture(faithful, classes = 2, model = "VVV", seed = 1))
#' @export
summary.latentmix_fit <- function(object, ...) {
  fit <- as_fit(object)
  parameters <- fit$parameters
  covariances <- asplit(parameters$covariances, 3)
  sds <- parameters$means
  sds[] <- sqrt(unlist(lapply(covariances, diag)))
  summary <- list(
    heading = fit_heading(fit),
    criteria = fit_table(fit)[fit$chosen, ],
    sizes = new_frame(list(
      class = names(parameters$proportions), proportion = unname(parameters$proportions),
      modal_count = chosen_candidate(fit)$modal_sizes
    )),
    means = parameters$means,
    sds = sds,
    correlations = if (!is_diagonal_model(fit$model)) lapply(covariances, stats::cov2cor),
    concerns = fit_concerns(fit)
  )
  structure(summary, class = "summary.latentmix_fit")
}

#' @export
print.summary.latentmix_fit <- function(x, digits = 4, ...) {
  section <- function(title, value, ...) {
    cat("\n", title, "\n", sep = "")
    print(value, digits = digits, ...)
  }
  cat(x$heading, sep = "\n")
  shown <- Map(format_fixed, x$criteria[c("npar", criteria)], c(0, rep(2, 6), 3, 3))
  section("Fit", new_frame(shown), row.names = FALSE)
  section("Class sizes", x$sizes, row.names = FALSE)
  section("Means by class", x$means)
  section("Standard deviations by class", x$sds)
  is_shared <- length(unique(x$correlations)) == 1
  for (class in names(x$correlations)[if (is_shared) 1 else TRUE]) {
    title <- paste("Correlations in", if (is_shared) "every class" else paste("class", class))
    section(title, round(x$correlations[[class]], 2))
  }
  print_notes(x$concerns)
  invisible(x)
}
