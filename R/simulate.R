#' Simulate from a fitted mixture
#'
#' @param object A result of [fit_mixture()].
#' @param nsim The number of samples.
#' @param n The rows in each sample; by default as many as were fitted.
#' @inheritParams fit_mixture
#' @return A data frame whose attribute `"classes"` holds the class that each row was drawn from.
#'   For more than one sample, a list of these. No value is missing, and values are continuous unless
#'   the fit has `rounding`. Covariates are taken from the fitted rows.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' head(simulate(fit, seed = 2))
#' @export
simulate.latentmix_fit <- function(object, nsim = 1, seed = NULL, n = nobs(object), ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  check_can_simulate(fit$problem)
  rows <- if (!is.null(fit$design)) covariate_rows(fit$problem, check_count(n, "n", limits$simulated_values))
  covariates <- if (!is.null(rows)) lapply(fit$problem$covariates, `[`, rows)
  samples <- draw_samples(fit$parameters, n, nsim, check_seed(seed), covariates)
  given <- lapply(fit$data[all.vars(fit$design$terms)], `[`, rows)
  frames <- lapply(samples, function(sample) {
    columns <- stats::setNames(apply_rounding(sample$columns, fit$problem), fit$variables)
    structure(new_frame(c(columns, given)), classes = sample$classes)
  })
  if (nsim == 1) frames[[1]] else frames
}

check_can_simulate <- function(problem) {
  if (!is.null(problem$noise)) fail("argument", "A noise class has a density but no region to draw from.")
  if (!is.null(problem$labels)) fail("argument", "A fit with known labels cannot be simulated from.")
}

# `count` rows in proportion to their weights: at the fit's own size, each once. Otherwise they are
# spaced by the golden ratio, which no pattern in the rows' order can follow.
covariate_rows <- function(problem, count) {
  ends <- cumsum(row_weights(problem))
  at <- if (count == sample_size(problem)) (seq_len(count) - 0.5) / count else (seq_len(count) * (sqrt(5) - 1) / 2) %% 1
  findInterval(at * ends[length(ends)], ends) + 1L
}

draw_samples <- function(parameters, n, nsim, seed, covariates = NULL) {
  nsim <- check_count(nsim, "nsim", limits$replicates)
  n <- check_count(n, "n", limits$simulated_values %/% (nrow(parameters$means) * nsim))
  request <- list(parameters = parameters, rows = n, samples = nsim, seed = seed, covariates = covariates)
  call_engine("simulate", request)
}
