#' Simulate from a fitted mixture
#'
#' @param object A result of [fit_mixture()].
#' @param nsim The number of samples.
#' @param n The rows in each sample; by default as many as were fitted.
#' @inheritParams fit_mixture
#' @return A data frame whose attribute `"classes"` holds the class that each row was drawn from.
#'   For more than one sample, a list of these. Values are continuous, even if the data were not.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' head(simulate(fit, seed = 2))
#' @export
simulate.latentmix_fit <- function(object, nsim = 1, seed = NULL, n = nobs(object), ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  samples <- draw_samples(fit$parameters, n, nsim, check_seed(seed))
  frames <- lapply(samples, function(sample) {
    structure(new_frame(stats::setNames(sample$columns, fit$variables)), classes = sample$classes)
  })
  if (nsim == 1) frames[[1]] else frames
}

draw_samples <- function(parameters, n, nsim, seed) {
  nsim <- check_count(nsim, "nsim", limits$replicates)
  n <- check_count(n, "n", limits$simulated_values %/% (nrow(parameters$means) * nsim))
  request <- list(parameters = parameters, rows = n, samples = nsim, seed = seed)
  call_engine("simulate", request)
}
