#' Fit Gaussian mixtures and latent profile models
#'
#' Fits every combination of `model` and `classes`, searching each for its best maximum, and
#' returns the fit with the lowest BIC. The others are kept inside: see [fit_table()] and
#' [choose_fit()].
#'
#' @section Models:
#' A code's letters say whether the volume, the shape and the orientation of the classes'
#' covariance matrices are **E**qual, **V**arying or those of the **I**dentity matrix: `EII`,
#' `VII`, `EEI`, `VEI`, `EVI`, `VVI`, `EEE`, `VEE`, `EVE`, `VVE`, `EEV`, `VEV`, `EVV` and `VVV`.
#' One variable has `E` and `V`. The words `"unrestricted"`, `"homoscedastic"` and `"profile"`
#' stand for `VVV`, `EEE` and `VVI`.
#'
#' @section Collapsed classes:
#' A mixture's likelihood has high maxima at which a class fits tied scores or a few points that
#' happen to line up. Those are never returned. A solution is set aside if a class has less
#' variance than rounding to the variable's steps would add (step^2 / 12), if it is both small and
#' very thin, or if it holds less than half a row. Where no solution is left, the table says why.
#'
#' @section Class numbers:
#' Classes are numbered from the largest to the smallest, and classes of equal size from low to
#' high means. Start values keep their own numbering.
#'
#' @param data A data frame, matrix or vector.
#' @param classes The class counts to fit.
#' @param model The covariance models to fit. The default is `EEI`, `VVI`, `EEE` and `VVV`, or `E`
#'   and `V` for one variable.
#' @param variables The names or positions of the columns to model; by default, all. The other
#'   columns stay with the fit.
#' @param starts By default, the search goes on until more starts stop helping. A number fixes the
#'   starts for each model and class count. Start values replace the search: a class for each row,
#'   a matrix of class probabilities, an earlier fit, or a list like a fit's `parameters`.
#' @param tolerance The gain in log-likelihood, per row, at which a fit has converged.
#' @param seed A whole number. By default one is drawn from R's generator, so [set.seed()] works.
#' @param threads The number of threads; by default all cores. It never changes a result.
#' @param ... Must be empty.
#' @return A `latentmix_fit`: a list with the chosen `model`, its number of `classes`, its `loglik`
#'   and its `parameters`, which are `proportions`, `means` (variables by classes) and
#'   `covariances` (variables by variables by classes). It also holds the `data` and the `seed`.
#' @seealso [posterior()], [boot_lrt()], [summary.latentmix_fit()]
#' @examples
#' fit <- fit_mixture(faithful, classes = 1:4, seed = 1)
#' fit
#' summary(fit)
#' @export
fit_mixture <- function(data, classes = 1:6, model = NULL, variables = NULL, ..., starts = NULL,
                        tolerance = 1e-10, seed = NULL, threads = NULL) {
  check_no_dots(...)
  if (missing(data)) fail("argument", "`data` is missing.")
  frame <- as_plain_frame(data)
  indicators <- read_indicators(frame, check_variables(variables, frame))
  check_variation(indicators)
  if (is.null(variables) && !is.null(dim(data))) check_no_identifier(indicators)
  models <- check_models(model, length(indicators))
  control <- em_control(check_fraction(tolerance, "tolerance"))
  seed <- check_seed(seed)
  problem <- list(columns = indicators)
  counts <- sort(unique(check_counts(classes, "classes", limits$classes)))
  found <- if (is.null(starts) || (is.numeric(starts) && length(starts) == 1)) {
    if (!is.null(starts)) starts <- check_count(starts, "starts", limits$starts)
    search_candidates(problem, models, counts, control, seed, starts, threads)
  } else {
    start <- read_start_values(starts, indicators)
    if (!missing(classes) && !identical(counts, start$classes)) {
      fail("argument", "`starts` has %s, so `classes` must be that.", count_of_classes(start$classes))
    }
    # Plain EM steps decide which maximum the user's start leads to, as in other programs.
    control$accelerate_below <- 1e-8
    climb_candidates(problem, models, start, control, threads)
  }
  check_independent(found$candidates, indicators)
  new_fit(found, problem, frame, seed)
}

new_fit <- function(found, problem, frame, seed) {
  fit <- list(
    format_version = format_version, variables = names(problem$columns),
    n = sample_size(problem), seed = seed, data = frame, problem = problem,
    recording = found$recording, candidates = found$candidates
  )
  choose_fit(structure(fit, class = "latentmix_fit"))
}

# Linear dependence makes every fit of a model with covariances fail, so it is looked for only then.
check_independent <- function(candidates, indicators) {
  models <- field(candidates, "model", "")
  failed <- setdiff(models, models[is_fitted(candidates)])
  dependent <- if (!all(is_diagonal_model(failed))) dependent_columns(indicators)
  if (length(dependent) > 0) {
    fail(
      "data", "%s are linearly dependent, as when one is a total of others. %s",
      quote_names(dependent), "Leave one out, or use a `model` without covariances, such as \"VVI\"."
    )
  }
}
