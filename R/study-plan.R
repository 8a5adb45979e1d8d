# An analysis's specification, and where in a sample it finds its columns. Its fitting function gives the
# specification for a template: the population's own rows, in the form of a sample.

prepare_cell <- function(cell, first_seed, defaults = NULL) {
  cell[c("first_seed", "defaults")] <- list(first_seed, defaults %||% study_defaults)
  rlang::local_options(!!!cell$defaults)
  built_in <- Filter(is_specifiable, cell$analyses)
  if (is.null(cell$population) || length(built_in) == 0) return(cell)
  template <- sample_template(cell$population)
  plans <- Map(plan_analysis, built_in, names(built_in), list(template), list(cell))
  cell$plans <- Filter(Negate(is.null), plans)
  cell
}

is_specifiable <- function(analysis) {
  fitters <- list(fit_mixture, fit_cfa, fit_fmm, refit_population)
  !is.function(analysis) && any(vapply(fitters, identical, TRUE, analysis$fit))
}

# The `frame`, and for each column that is drawn afresh its `source` and its `values` there.
sample_template <- function(population) {
  problem <- population$problem
  rows <- seq_along(problem$columns[[1]])
  is_used <- row_weights(problem) > 0
  record <- function(values, at) {
    values <- on_steps(values, lapply(population$rounding, `[`, at))
    replace(values, !is_used | (population$missing[[at]] > 0 & rows == at), NA)
  }
  leaders <- if (is.null(problem$units)) rows else match(problem$units, problem$units)
  draw <- list(
    columns = Map(record, problem$columns, seq_along(problem$columns)), given = as.list(problem$given),
    normals = lapply(population$data[population$normal], `[`, leaders), pool_rows = rows, units = problem$units,
    classes = problem$labels %||% rep_len(seq_len(population$classes), length(rows))
  )
  numbered <- function(columns, kind) {
    one <- function(values, at) list(source = stats::setNames(list(at), kind), values = values)
    Map(one, columns, seq_along(columns))
  }
  drawn <- c(numbered(draw$columns, "indicator"), numbered(draw$normals, "normal"))
  drawn[population$group] <- list(list(source = list(drawn = "class"), values = draw$classes))
  if (!is.null(draw$units)) drawn[[unit_name(population)]] <- list(source = list(drawn = "unit"))
  frame <- sample_frame(draw, population)
  class(frame) <- c("latentmix_template", class(frame))
  list(frame = frame, drawn = drawn, pooled = setdiff(names(population$data), population$normal))
}

on_steps <- function(values, rounding) {
  if (!isTRUE(rounding$step > 0)) return(values)
  values <- rounding$anchor + rounding$step * round((values - rounding$anchor) / rounding$step)
  pmin(pmax(values, rounding$floor), rounding$ceiling)
}

# NULL if R must fit each sample. A mistake in the arguments stops the study here.
plan_analysis <- function(analysis, name, template, cell) {
  plan <- tryCatch(
    new_plan(suppressMessages(suppressWarnings(call_fit(analysis, template$frame, cell, 0))), analysis, cell),
    error = identity
  )
  # The template's values are not a sample's, so a fault in them need not be one there.
  if (inherits(plan, "latentmix_error_data") && !inherits(plan, "latentmix_error_column")) return(NULL)
  if (inherits(plan, "error")) {
    fail("argument", "The analysis %s failed for %s: %s", quote_names(name), cell$key, conditionMessage(plan))
  }
  spec <- plan$fit
  plan$layout <- sample_layout(spec, template)
  if (!is.null(plan$steps)) plan$request$plan <- step_layout(plan$steps, template)
  if (has_gap(c(plan$layout, plan$request$plan)) || !needs_only_engine(spec, cell)) return(NULL)
  settings <- spec$problem[!names(spec$problem) %in% c("given", "covariates", "labels", "units", "clusters", "weights")]
  plan$request <- c(settings, spec$grid, plan$request)
  plan
}

# What is asked of each sample's fits. `fit` is a specification or a fit.
new_plan <- function(fit, analysis, cell) {
  models <- fit$grid$models %||% unique(field(fit$candidates, "model", ""))
  if (!is.null(analysis$bootstrap)) {
    check_can_bootstrap(fit$problem)
    if (!has_shape(fit) && length(models) > 1) fail("argument", "`bootstrap` needs a single `model`.")
  }
  errors <- check_covariance_type(analysis$se %||% covariance_types, fit)
  steps <- if (!is.null(analysis$three_step)) {
    settings <- analysis$three_step[names(analysis$three_step) != "level"]
    do.call(plan_third_step, c(list(fit[c("problem", "data", "variables", "design")]), settings), quote = TRUE)
  }
  request <- list(
    true_class_count = cell$class_count, wants_estimates = !isFALSE(analysis$keep),
    errors = if (is.null(fit$problem$priors)) errors, plan = steps$request,
    bootstrap = if (!is.null(analysis$bootstrap)) {
      list(replicates = analysis$bootstrap, level = analysis$level, keeps_shape = has_shape(fit))
    }
  )
  list(fit = fit, steps = steps, request = request, keep = analysis$keep)
}

needs_only_engine <- function(spec, cell) {
  # Only R checks that a factor model has enough rows.
  shares <- if (is.null(spec$problem$labels)) 1 else cell$population$parameters$proportions
  least_group <- cell$condition[["n"]] * min(shares)
  has_enough_rows <- is.null(spec$problem$family$tables) || least_group >= 3 * length(spec$variables) + 10
  is.null(spec$start) && has_enough_rows && admits_all_draws(spec, cell$population)
}

# Categories and ranges are read from the template, so a sample must have no value beyond them.
admits_all_draws <- function(spec, population) {
  support <- function(margin) list(sub("negbin", "poisson", margin$kind), margin$codes, margin$size)
  margins <- Filter(function(margin) !margin$kind %in% c("normal", "score"), margins_of(spec))
  length(margins) == 0 || identical(lapply(margins, support), lapply(margins_of(population)[names(margins)], support))
}
