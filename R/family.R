# What the shared code must know of each family. `problem$family` is NULL for the normal family, and
# otherwise plain data with a `name`, which the bridge reads too. See docs/adding-a-family.md.

family_of <- function(problem) {
  own <- switch(problem$family$name %||% "normal",
    auto = auto_family(),
    factor = if (isTRUE(problem$family$is_grouped)) cfa_family() else factor_family(),
    independent = independent_family(),
    regression = regression_family(),
    skewed = skewed_family(),
    normal = normal_family()
  )
  c(own, family_defaults())
}

# Besides overriding any of these, a family has:
#   title(fit)                   what the printed fit calls it
#   describe_model(fit)          the chosen model, in words
#   is_nested(inner, outer)      whether one fit's classes are a special case of the other's
family_defaults <- function() {
  list(
    # Whether the classes are known groups, and whether the search also chooses terms of a shape.
    has_groups = FALSE, has_shape = FALSE,
    # An S3 class for its fits, before "latentmix_fit".
    subclass = NULL,
    # Whether the family is one of the bare call's, whose classes need enough rows for their parameters.
    needs_support = FALSE,
    # Checks and completes a problem once its usable rows and class counts are known.
    complete = function(problem, options) problem,
    # For a complete problem whose measurement named no `models`.
    default_models = function(problem) NULL,
    # Checks the candidates that the engine found, and adds to them.
    finish_candidates = function(candidates, spec) candidates,
    collapse_advice = function(candidate, problem) "Try fewer classes.",
    model_codes = function(model, fit) model,
    # A candidate's status if it converged but should not be called "ok".
    caveat = function(candidate, problem) NULL,
    # `parameters` with the `means` and `covariances` of their packed `values`, if the family has those.
    moments = function(parameters, problem) parameters,
    # Changes the engine's description of the classes' parameters: see parameter-table.R.
    slots = function(slots, fit) slots,
    read_start = function(parameters, problem, options) check_packed_start(parameters, problem),
    # For the classes' rows of the parameter table, whether each is held at a bound and has no error.
    held = function(table, fit) FALSE,
    # The kinds of standard errors, the default first.
    error_types = function(problem) covariance_types,
    # The columns of the data from which the indicators are made.
    data_names = function(fit) fit$variables,
    # The `columns` and `given` of a problem for new rows.
    read_rows = function(frame, fit) list(columns = read_indicators(frame, fit$variables)),
    # The columns of the fit's data from which `given` was made.
    given_names = function(fit) NULL,
    # Simulated columns as the user's data has them.
    decode = function(columns, fit) columns,
    # With those and their `given` columns, the columns of `data_names`.
    sources = function(columns, given, fit) columns,
    # For each variable, whether the likelihood is a "density" or a "probability".
    measures = function(problem) rep("density", length(problem$columns)),
    # Lines for the printed fit: under its title, on what the model allowed for, and on what should raise doubt.
    heading = search_heading,
    account = function(fit) NULL,
    concerns = function(fit) NULL,
    # For diagnostics(): the used rows' residuals in a class, and further tables.
    residuals = function(fit, class) {
      sweep(do.call(cbind, unname(usable_columns(fit$problem))), 2, fit$parameters$means[, class])
    },
    diagnose = function(fit, rows) NULL,
    # The family's fields of a summary, and the titled tables that are printed from them.
    summarise = function(fit, estimates) list(estimates = class_estimates(estimates)),
    tables = function(summary, digits) list(Estimates = format_estimates(summary$estimates, digits)),
    # For a study: the population's values of these rows of the parameter table, or NA.
    truth = function(table, fit, population) if (is_same_family(fit, population)) coef(population)[table$term] else NA,
    # What a report's methods paragraph says of the family.
    sentences = function(fit) NULL,
    # The plots that show what the classes are like, the most telling first.
    plots = variable_plots,
    # For the profile plot: each `class` and `variable`'s mean as an `estimate`, with its interval.
    mean_intervals = delta_mean_intervals
  )
}

has_groups <- function(fit) {
  family_of(fit$problem)$has_groups
}

has_shape <- function(fit) {
  family_of(fit$problem)$has_shape
}

# The problem's `columns`, `given` and `family`, and the `models` to fit.
measure_variables <- function(frame, options) {
  if (is.null(options$formula) && !is.null(options$varying)) {
    fail("argument", "`varying` is for the coefficients of a `formula`.")
  }
  if ("auto" %in% tolower(options$family)) return(measure_auto(frame, options))
  if (!is.null(options$formula)) return(measure_regression(frame, options))
  if (!is.null(skewed_distribution(options$family))) return(measure_skewed(frame, options))
  is_normal <- all(tolower(options$family) == "normal", is.null(options$exposure), is.null(options$trials))
  if (!is_normal) return(measure_independent(frame, options))
  if (!is.null(names(options$family))) options$variables <- names(families_by_variable(frame, options))
  measure_normal(frame, options)
}

class_estimates <- function(estimates) {
  table <- estimates$table
  columns <- c(table[c("class", "kind", "variable")], wald_columns(table$estimate, estimates$variance, Inf)[1:2])
  new_frame(lapply(columns, `[`, !is_membership(table)))
}
