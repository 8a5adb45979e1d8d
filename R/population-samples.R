#' @rdname population_model
#' @param object A population.
#' @param nsim The number of samples.
#' @param n The rows in each sample, or the units if the population has them.
#' @export
simulate.latentmix_population <- function(object, nsim = 1, seed = NULL, n, ...) {
  check_no_dots(...)
  if (missing(n)) fail("argument", "Give the sample size, as in `n = 500`.")
  draw_frames(object, n, nsim, seed)
}

draw_frames <- function(population, n, nsim, seed, is_spread = FALSE) {
  nsim <- check_count(nsim, "nsim", limits$replicates)
  request <- population_request(population, check_sample_size(n, population, nsim), is_spread)
  draws <- call_engine("draw", c(request, list(samples = nsim, seed = check_seed(seed))))
  frames <- lapply(draws, sample_frame, population)
  if (nsim == 1) frames[[1]] else frames
}

# Rows from normal classes, as a matrix whose first column is the class.
draw_normal <- function(parameters, n, seed) {
  dim <- nrow(parameters$means)
  population <- list(problem = list(columns = rep(list(c(0, 1)), dim)), model = "VVV", parameters = parameters)
  n <- check_count(n, "n", limits$simulated_values %/% dim)
  request <- c(population_request(population, min(n, 8192L)), list(rows = n, seed = seed))
  call_engine("draw_matrix", request)
}

check_sample_size <- function(n, population, samples = 1) {
  width <- length(population$variables) + length(population$problem$covariates) + length(population$problem$given) + 2
  width <- width * row_total(population$problem) / sample_size(population$problem)
  check_count(n, "n", limits$simulated_values %/% (width * samples))
}

# What the engine needs to draw samples of `n` cases. It picks those from the population's rows at random,
# unless they are to be spread evenly. A condition comes from the `pool` of those rows, or is a `normal`.
population_request <- function(population, n, is_spread = FALSE) {
  problem <- population$problem
  source <- function(values, normal) if (is.na(normal)) list(pool = values) else list(normal = normal)
  sources <- function(columns) Map(source, columns, match(plain_names(columns), population$normal))
  sampling <- list(
    size = n, covariates = sources(problem$covariates), given = sources(problem$given),
    normal_count = length(population$normal), missing = population$missing %||% numeric(length(problem$columns)),
    rounding = population$rounding
  )
  if (!is.null(problem$units) || !all(plain_names(c(problem$covariates, problem$given)) %in% population$normal)) {
    pool <- if (is.null(problem$units)) list(ends = cumsum(row_weights(problem))) else unit_pool(problem)
    sampling[c("ends", "unit_rows", "picks")] <- list(pool$ends, pool$rows, if (is_spread) spread_picks(pool$ends, n))
  }
  c(problem, population[c("model", "parameters")], list(sampling = sampling))
}

# The names of a design's columns, without the backticks that a formula needs.
plain_names <- function(columns) {
  sub("^`(.*)`$", "\\1", names(columns))
}

# `count` cases in proportion to their weights, which add up to `ends`: at the fit's own size, each once.
# Otherwise they are spaced by the golden ratio, which no pattern in the rows' order can follow.
spread_picks <- function(ends, count) {
  total <- ends[length(ends)]
  at <- if (count == round(total)) (seq_len(count) - 0.5) / count else (seq_len(count) * (sqrt(5) - 1) / 2) %% 1
  findInterval(at * total, ends) + 1L
}

# A draw as the user's data would have it.
sample_frame <- function(draw, population) {
  family <- family_of(population$problem)
  columns <- family$decode(stats::setNames(draw$columns, population$variables), population)
  columns <- family$sources(columns, stats::setNames(draw$given, names(population$problem$given)), population)
  if (length(draw$units) > 0) columns[[unit_name(population)]] <- draw$units
  conditions <- lapply(population$data, `[`, draw$pool_rows)
  conditions[population$normal] <- draw$normals
  if (!is.null(population$group)) {
    conditions[[population$group]] <- factor(draw$classes, seq_len(population$classes), population$group_names)
  }
  structure(new_frame(c(columns, conditions)), classes = draw$classes)
}

unit_name <- function(population) {
  population$problem$unit_columns$unit %||% "unit"
}
