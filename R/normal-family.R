# The normal family: see family.R.

normal_family <- function() {
  list(
    title = function(fit) "Gaussian mixture",
    describe_model = function(fit) describe_model(fit$model),
    needs_support = TRUE, truth = moment_truth,
    complete = complete_normal,
    finish_candidates = function(candidates, spec) check_independent(candidates, spec$problem),
    collapse_advice = normal_collapse_advice,
    model_codes = function(model, fit) check_models(model, length(fit$variables)),
    read_start = function(parameters, problem, options) check_parameters(parameters, names(problem$columns)),
    read_rows = function(frame, fit) {
      columns <- read_indicators(frame, fit$variables)
      check_recorded(columns, fit$problem$rounding)
      list(columns = columns)
    },
    measures = function(problem) {
      ifelse(rep_len(problem$rounding$step %||% 0, length(problem$columns)) > 0, "probability", "density")
    },
    is_nested = function(inner, outer) {
      describe <- function(fit) list(model = fit$model, constraints = fit$problem$constraints)
      request <- list(inner = describe(inner), outer = describe(outer), variables = length(inner$variables))
      call_engine("is_nested", request)
    },
    concerns = function(fit) level_note(fit),
    summarise = summarise_normal,
    tables = normal_tables
  )
}

measure_normal <- function(frame, options) {
  indicators <- choose_indicators(frame, options)
  has_only_diagonal <- !is.null(options$rounding) && !is.null(options$constraints)
  models <- check_models(options$model %||% if (has_only_diagonal) c("EEI", "VVI"), length(indicators))
  list(problem = list(columns = indicators), models = models)
}

complete_normal <- function(problem, options) {
  check_variation(usable_columns(problem))
  problem$rounding <- read_rounding(options$rounding, problem$columns)
  if (!is.null(problem$rounding) && !all(is_diagonal_model(options$models))) {
    if (!is.null(options$constraints) || any(startsWith(options$models, "equal_"))) {
      fail("argument", "With `rounding`, only a `model` without covariances, such as \"VVI\", can have constraints.")
    }
    problem$raw <- TRUE
  }
  problem$constraints <- read_constraints(options$constraints, names(problem$columns), options$models, options$classes)
  problem
}

# Linear dependence makes every fit of a model with covariances fail, so it is looked for only then.
check_independent <- function(candidates, problem) {
  models <- field(candidates, "model", "")
  failed <- setdiff(models, models[is_fitted(candidates)])
  if (!all(is_diagonal_model(failed))) check_no_dependence(problem$columns)
  candidates
}

check_no_dependence <- function(columns) {
  dependent <- dependent_columns(columns)
  if (length(dependent) > 0) {
    fail(
      "data", "%s are linearly dependent, as when one is a total of others. %s",
      quote_names(dependent), "Leave one out, or use a `model` without covariances, such as \"VVI\"."
    )
  }
}

normal_collapse_advice <- function(candidate, problem) {
  equal <- if (nchar(candidate$model) == 1) "\"E\"" else "\"EEI\""
  c(
    sprintf("Try fewer classes, or a `model` with equal variances, such as %s.", equal),
    if ("below_resolution" %in% c(candidate$collapse$kind, candidate$set_aside$collapse$kind)) {
      "For scores in steps, at a bound or with many zeros, `family = \"auto\"` cannot collapse on ties."
    }
  )
}

summarise_normal <- function(fit, estimates) {
  by_class <- function(values, kind) replace(fit$parameters$means, TRUE, values[estimates$table$kind == kind])
  errors <- sqrt(estimates$variance)
  list(
    means = fit$parameters$means, variances = by_class(estimates$table$estimate, "variance"),
    errors = list(means = by_class(errors, "mean"), variances = by_class(errors, "variance")),
    correlations = if (!is_diagonal_model(fit$model)) lapply(asplit(fit$parameters$covariances, 3), stats::cov2cor)
  )
}

normal_tables <- function(summary, digits) {
  parts <- names(summary$errors)
  moments <- Map(format_with_errors, summary[parts], summary$errors, digits)
  names(moments) <- sprintf("%s by class (%s standard errors)", summary_parts[parts, "title"], summary$type)
  correlations <- summary$correlations
  is_shared <- length(unique(correlations)) == 1
  titles <- if (is_shared) "Correlations in every class" else sprintf("Correlations in class %s", names(correlations))
  c(moments, stats::setNames(lapply(correlations[seq_along(titles)], round, 2), titles))
}
