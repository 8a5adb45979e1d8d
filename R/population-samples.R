#' @rdname population_model
#' @param object A population.
#' @param nsim The number of samples.
#' @param n The rows in each sample, or the units if the population has them.
#' @export
simulate.latentmix_population <- function(object, nsim = 1, seed = NULL, n, ...) {
  check_no_dots(...)
  if (missing(n)) fail("argument", "Give the sample size, as in `n = 500`.")
  nsim <- check_count(nsim, "nsim", limits$replicates)
  draws <- draw_population(object, check_sample_size(n, object, nsim), check_seed(seed), nsim)
  frames <- lapply(draws, sample_frame, object)
  if (nsim == 1) frames[[1]] else frames
}

check_sample_size <- function(n, population, samples = 1) {
  width <- length(population$variables) + length(population$problem$covariates) + length(population$problem$given) + 2
  width <- width * row_total(population$problem) / sample_size(population$problem)
  check_count(n, "n", limits$simulated_values %/% (width * samples))
}

# What the engine needs to draw samples of size `n`.
population_request <- function(population, n) {
  normals <- normal_positions(population)
  sampling <- list(
    size = n, normals = normals, missing = population$missing, rounding = population$rounding,
    pool_ends = if (any(normals == 0)) cumsum(row_weights(population$problem))
  )
  if (!is.null(population$problem$units)) sampling[c("pool_ends", "unit_rows")] <- unit_pool(population$problem)
  c(population$problem, population[c("model", "parameters")], list(sampling = sampling))
}

# Each draw has the rows' `classes`, their `pool_rows`, and a `table` of the problem's `columns`,
# `covariates` and `given`, followed by ones and the classes.
draw_population <- function(population, n, seed, samples = 1) {
  call_engine("study_draw", c(population_request(population, n), list(samples = samples, seed = seed)))
}

sample_frame <- function(draw, population) {
  own <- seq_along(population$variables)
  given <- draw$table[length(own) + length(population$problem$covariates) + seq_along(population$problem$given)]
  columns <- sampled_columns(lapply(draw$table[own], no_nan), given, draw$units, population)
  conditions <- lapply(population$data, `[`, draw$pool_rows)
  normals <- match(seq_along(population$normal), normal_positions(population))
  conditions[population$normal] <- draw$table[length(own) + normals]
  if (!is.null(population$group)) {
    conditions[[population$group]] <- factor(draw$classes, seq_len(population$classes), population$group_names)
  }
  structure(new_frame(c(columns, conditions)), classes = draw$classes)
}
