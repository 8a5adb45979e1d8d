# The t and skew-normal families: see family.R. `problem$family$distribution` says which.

#' Classes with heavy tails or skew
#'
#' With `family = "t"` or `"skew_normal"` in [fit_mixture()], each class is a multivariate t or
#' skew-normal distribution. One such class can do the work of several normal ones. The likelihood is
#' on the scale of the data, so BIC compares these fits with the normal one.
#'
#' `model` constrains the scale matrices as it does a normal fit's covariances. Where all classes share
#' their scale matrix (`E`, `EII`, `EEI` and `EEE`), they share their degrees of freedom or slant too.
#'
#' | `family` | Parameters in each class | `means` and `covariances` of the fit |
#' |---|---|---|
#' | `"t"` | `location`, `scale`, `df` | The location and scale matrix, since a t class may have no moments |
#' | `"skew_normal"` | `location`, `scale`, `slant` | The true moments |
#'
#' A variable's `scale` is in squared units, like a variance. The skew-normal parameters are the `xi`,
#' `Omega` and `alpha` of the sn package. From them follow each variable's `mean`, `variance` and
#' `skewness`, which are reported too and are better determined where the slant is slight.
#'
#' @section Bounds:
#' Degrees of freedom lie between 1 and 1,000, and the size of the slant is at most 100. The likelihood
#' often rises all the way to a bound. The parameter is then held there, has no standard error, and is
#' named in the printed fit.
#'
#' @section Start values:
#' Besides the usual forms, `starts` can be a list of `proportions`, `locations` (variables by classes),
#' `scales` (variables by variables by classes) and either `df` or `slants` (variables by classes).
#'
#' @examples
#' fit_mixture(faithful, classes = 1:3, model = "VVV", family = "t", seed = 1)
#' summary(fit_mixture(airquality["Ozone"], classes = 1, family = "skew_normal", seed = 1))
#' @name skewed_families
NULL

skewed_distributions <- c("t", "skew_normal")

# The engine's bounds, less the margin within which it holds a parameter fixed.
df_bounds <- c(1.0001, 990)
slant_bound <- 99

skewed_family <- function() {
  list(
    title = function(fit) if (is_t(fit)) "Student's t mixture" else "Skew-normal mixture",
    describe_model = function(fit) {
      shape <- if (is_t(fit)) "degrees of freedom" else "slant"
      paste0(describe_model(fit$model), "; ", if (is_shared_model(fit$model)) "equal " else "varying ", shape)
    },
    complete = complete_skewed,
    finish_candidates = check_skewed_candidates,
    collapse_advice = function(...) "Try fewer classes or, for many ties, a `family` for counts or categories.",
    model_codes = function(model, fit) check_models(model, length(fit$variables)),
    moments = skewed_moments,
    held = function(table, fit) table$kind %in% c("df", "slant", "skewness") & shape_bounds(fit)[table$class] != 0,
    read_start = read_skewed_start,
    is_nested = function(inner, outer) is_t(inner) == is_t(outer) && normal_family()$is_nested(inner, outer),
    concerns = function(fit) bound_concerns(fit),
    summarise = summarise_skewed,
    tables = function(summary, digits) {
      cells <- format_with_errors(summary$estimates, summary$errors, digits)
      stats::setNames(list(cells), sprintf("Estimates by class (%s standard errors)", summary$type))
    }
  )
}

# Matrices of parameters by classes.
summarise_skewed <- function(fit, estimates) {
  table <- estimates$table
  is_own <- !is_membership(table)
  rows <- unique(ifelse(is.na(table$variable), table$kind, sprintf("%s[%s]", table$kind, table$variable))[is_own])
  by_class <- function(values) matrix(values[is_own], length(rows), dimnames = list(rows, class_labels(fit)))
  list(estimates = by_class(table$estimate), errors = by_class(sqrt(estimates$variance)))
}

is_t <- function(fit) {
  fit$problem$family$distribution == "t"
}

is_shared_model <- function(model) {
  !grepl("V", model, fixed = TRUE)
}

# "t" or "skew_normal" if `family` asks for one of them, which must then be for all variables.
skewed_distribution <- function(family) {
  names <- sub("^skew[-. ]?normal$", "skew_normal", tolower(family))
  if (!any(names %in% skewed_distributions)) return(NULL)
  if (length(unique(names)) > 1) {
    fail("argument", "The families \"t\" and \"skew_normal\" are multivariate, so they must be for all variables.")
  }
  names[[1]]
}

measure_skewed <- function(frame, options) {
  family <- list(name = "skewed", distribution = skewed_distribution(options$family))
  refuse_options(options, c("constraints", "rounding", "exposure", "trials"), "this `family`")
  options$family[] <- "normal"
  if (!is.null(names(options$family))) options$variables <- names(families_by_variable(frame, options))
  measured <- measure_normal(frame, options)
  tied <- measured$models[startsWith(measured$models, "equal_")]
  if (length(tied) > 0) fail("argument", "The `model` \"%s\" is for the normal family only.", tied[1])
  measured$problem$family <- family
  measured
}

complete_skewed <- function(problem, options) {
  check_variation(usable_columns(problem))
  problem
}

# Short steps can stall on the way to a singular scale matrix, so a model counts as failed if its
# one-class fit did.
check_skewed_candidates <- function(candidates, spec) {
  is_doubtful <- is.na(field(candidates, "one_class_loglik"))
  failed <- lapply(candidates[is_doubtful], replace, "loglik", NA_real_)
  check_independent(replace(candidates, is_doubtful, failed), spec$problem)
  candidates
}

refuse_options <- function(options, names, model) {
  given <- names[!vapply(options[names], is.null, TRUE)]
  if (length(given) > 0) fail("argument", "%s cannot be used with %s.", quote_names(given), model)
}

bound_concerns <- function(fit) {
  side <- shape_bounds(fit)
  say <- function(is_bound, ...) {
    classes <- paste(if (sum(is_bound) > 1) "classes" else "class", enumerate(class_labels(fit)[is_bound]))
    if (any(is_bound)) paste("In", classes, ...)
  }
  if (!is_t(fit)) {
    return(say(
      side > 0, "the slant is held at its bound, which gives a sharp edge. That happens by chance in small classes,",
      "and where scores have a floor or are more skewed than a skew-normal can be: then try \"lognormal\" or counts."
    ))
  }
  c(
    say(side > 0, "the tails are no heavier than normal: the degrees of freedom are held at their bound of 1,000."),
    say(side < 0, "the tails are extremely heavy: the degrees of freedom are held at 1. Check for wild values.")
  )
}
