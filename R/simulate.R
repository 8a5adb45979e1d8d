#' Simulate from a fitted mixture
#'
#' @param object A result of [fit_mixture()].
#' @param nsim The number of samples.
#' @param n The rows in each sample, or with `unit` the units; by default as many as were fitted.
#' @inheritParams fit_mixture
#' @return A data frame whose attribute `"classes"` holds the class that each row was drawn from.
#'   For more than one sample, a list of these. No value is missing, and values are continuous unless
#'   the fit has `rounding` or is of the [auto_family], whose draws are recorded like the data, stray
#'   rows included. Covariates are taken from the fitted rows.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' head(simulate(fit, seed = 2))
#' @export
simulate.latentmix_fit <- function(object, nsim = 1, seed = NULL, n = nobs(object), ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  check_can_simulate(fit$problem)
  population <- with_condition_columns(fitted_population(fit, is_grouped = FALSE))
  population$missing[] <- 0
  draw_frames(population, n, nsim, seed, is_spread = TRUE)
}

check_can_simulate <- function(problem) {
  if (!is.null(problem$noise)) fail("argument", "A noise class has a density but no region to draw from.")
  if (!is.null(problem$labels)) fail("argument", "A fit with known labels cannot be simulated from.")
}
