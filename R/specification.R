# Fitting is "specify, then estimate". A specification has the `problem`, whose `family` describes the
# classes, the `grid` of candidates to search, any `start`, and the names of the columns in other `roles`.
# `options` holds the arguments of fit_mixture(), with `classes` NULL if the user left it out.

# The bare call goes on to this many classes while the most that it has tried is the best.
most_default_classes <- 12L

specify <- function(measured, frame, options, default_classes) {
  check_no_summary_row(frame, names(measured$problem$columns))
  rows <- add_row_design(measured$problem, frame, options)
  check_terms_freeze(rows$problem, rows$design, frame)
  options$models <- measured$models
  is_open <- is.null(options$classes) && family_of(rows$problem)$has_shape
  is_count <- is.null(options$starts) || is_start_count(options$starts)
  start <- if (!is_count) read_start_values(options$starts, rows$problem, options)
  options$classes <- check_class_counts(options$classes %||% start$classes %||% default_classes, start)
  problem <- family_of(rows$problem)$complete(rows$problem, options)
  grid <- new_grid(
    problem, options$models, options$classes, em_control(check_fraction(options$tolerance, "tolerance")),
    if (is_start_count(options$starts)) check_count(options$starts, "starts", limits$starts),
    needs_support = is_count && family_of(problem)$needs_support
  )
  if (is_open) grid$most_classes <- most_default_classes
  c(new_spec(problem, frame, grid, rows$design, options), list(start = start, seed = check_seed(options$seed)))
}

new_spec <- function(problem, frame, grid, design, options) {
  roles <- lapply(options[intersect(names(options), c("weights", "cluster", "unit", "group"))], columns_named_by)
  list(
    problem = problem, variables = names(problem$columns), data = frame, grid = grid, design = design, roles = roles,
    threads = options$threads, unnamed_weights = if (is.numeric(options[["weights"]])) options[["weights"]]
  )
}

# A shape is best found class by class.
new_grid <- function(problem, models, classes, control, starts = NULL, needs_support = FALSE) {
  family <- family_of(problem)
  c(
    if (is.null(models)) family$default_models(problem) else list(models = models),
    list(
      classes = as.integer(classes), control = control, starts = starts, needs_support = needs_support,
      is_stepwise = family$has_shape
    )
  )
}

# A study gives a template in place of data, and takes the specification to its own samples.
estimate <- function(spec, data) {
  if (inherits(data, "latentmix_template")) return(spec)
  warn_about_data(spec)
  found <- if (is.null(spec$start)) {
    search_grid(spec$problem, spec$grid, spec$seed %||% 0, spec$threads)
  } else {
    climb_from_start(spec$problem, spec$grid, spec$start, spec$threads)
  }
  family <- family_of(spec$problem)
  found$candidates <- family$finish_candidates(found$candidates, spec)
  fit <- new_fit(found, spec$problem, spec$data, spec$seed, spec$design)
  fit$group <- spec$roles$group
  structure(fit, class = c(family$subclass, class(fit)))
}

is_start_count <- function(starts) {
  is.numeric(starts) && length(starts) == 1
}

# The problem with its weights, units, covariates on class and clusters, and the covariates' `design`.
add_row_design <- function(problem, frame, options) {
  problem <- add_weights(problem, options[["weights"]], options$weight_type, frame)
  problem <- add_units(problem, options, frame)
  by_unit <- spread_over_units(frame, options$covariates, problem$units)
  learnt <- if (!is.null(options$covariates)) new_design(options$covariates, by_unit, row_weights(problem) > 0)
  design <- learnt$design
  check_not_indicators(all.vars(design$terms), names(problem$columns))
  problem$covariates <- if (!is.null(design)) matrix_columns(learnt$matrix, "")
  list(problem = check_units(add_clusters(normalize_weights(problem), options$cluster, frame)), design = design)
}

# Without `variables`, the indicators are all columns that no other argument names.
indicator_names <- function(frame, options) {
  named <- c(Filter(is.character, options["covariates"]), lapply(options[column_options], columns_named_by))
  check_variables(options$variables %||% names(frame)[!names(frame) %in% unlist(named)], frame)
}

column_options <- c("covariates", "weights", "cluster", "unit")

columns_in_roles <- function(options) {
  unlist(lapply(options[c(column_options, "exposure", "trials")], size_columns))
}

choose_indicators <- function(frame, options) {
  indicators <- read_indicators(frame, indicator_names(frame, options))
  check_variation(indicators)
  if (is.null(options$variables) && options$is_table) check_no_identifier(indicators)
  indicators
}

check_class_counts <- function(classes, start) {
  counts <- sort(unique(check_counts(classes, "classes", limits$classes)))
  if (!is.null(start) && !identical(counts, start$classes)) {
    fail("argument", "`starts` has %s, so `classes` must be that.", count_of_classes(start$classes))
  }
  counts
}

new_fit <- function(found, problem, frame, seed, design = NULL) {
  fit <- list(
    format_version = format_version, version = installed_version(), variables = names(problem$columns),
    n = sample_size(problem), seed = seed, data = frame, problem = problem, design = design,
    recording = found$recording, candidates = found$candidates
  )
  choose_fit(structure(fit, class = "latentmix_fit"))
}
