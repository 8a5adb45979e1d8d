#' Fit factor mixture models
#'
#' Fits a factor model in each of several hidden classes, searching each class count for its best
#' admissible maximum, and returns the fit with the lowest BIC. All that works on a fit of
#' [fit_mixture()] works on this one, as do [standardized_solution()] and [factor_scores()].
#'
#' @inheritSection fit_cfa Syntax
#' @section What varies by class:
#' `varying` takes any of `"means"` (of the factors), `"covariances"` (the factors' variances and
#' covariances), `"variances"` (the former alone), `"intercepts"`, `"loadings"`, `"residuals"`
#' (variances), `"residual_covariances"` and `"regressions"`, and single terms such as `"x3 ~ 1"` or
#' `"f =~ x2"`. In the syntax, `c(a, b)*` or `c(0, NA)*` gives a term a label or value for each class.
#'
#' The last class is the reference: its factor means are 0 and, with `identification = "variance"`,
#' its factor variances are 1. A factor all of whose indicators have varying intercepts has mean 0 in
#' every class. For a growth mixture, fix the loadings and the intercepts and free the factor means.
#'
#' @section Covariates:
#' `covariates` act on class, and regressions in the syntax on factors and items. The usual approaches are:
#'
#' | Approach | Call |
#' |---|---|
#' | One step | `fit_fmm(model, data, covariates = ~x)` |
#' | One step, with a direct effect | `fit_fmm(c(model, "f ~ x"), data, covariates = ~x)` |
#' | Three steps | `three_step(fit_fmm(model, data), ~x)` |
#' | Three steps, with a direct effect | `three_step(fit_fmm(c(model, "f ~ x"), data), ~x)` |
#' | The same, corrected | `three_step(fit_fmm(c(model, "f ~ x"), data, covariates = ~x), ~ x + z, method = "DIF")` |
#'
#' Without that correction the effects on class are biased, since step one leaves them out.
#'
#' @inheritParams fit_cfa
#' @inheritParams fit_mixture
#' @param data A data frame or matrix.
#' @param classes The class counts to fit. With `c(...)` in the syntax, the default is its length.
#' @param varying The parameters that differ between classes: see below.
#' @param admissible Whether to keep variances positive and correlations within 1. An estimate at such
#'   a bound is reported. `FALSE` allows Heywood cases, as Mplus does.
#' @param starts As for [fit_mixture()]. A list has `proportions` and `values`, a matrix with a row
#'   for any of the terms and a column for each class. Start values in the syntax that differ by
#'   class also replace the search.
#' @return A `latentmix_fit`, whose `parameters` have `values` (terms by classes) and the `means` and
#'   `covariances` that those imply. A term that differs by class is named like `f~1[2]`.
#' @examplesIf requireNamespace("lavaan", quietly = TRUE)
#' model <- "verbal =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"
#' fit <- fit_fmm(model, lavaan::HolzingerSwineford1939, covariates = ~grade, seed = 1)
#' fit
#' summary(fit)
#' @export
fit_fmm <- function(model, data, classes = 1:3, ..., varying = "means", covariates = NULL,
                    identification = c("marker", "variance"), admissible = TRUE, weights = NULL, weight_type = NULL,
                    cluster = NULL, starts = NULL, tolerance = 1e-10, seed = NULL, threads = NULL) {
  check_no_lavaan_arguments(...names(), "fit_fmm", fmm_advice())
  check_no_dots(...)
  if (missing(model) || missing(data)) fail("argument", "`model` and `data` are both needed.")
  statements <- read_syntax(model)
  frame <- as_plain_frame(data)
  width <- max(modifier_widths(statements))
  options <- list(
    classes = if (!missing(classes)) classes else if (width > 1) width, covariates = covariates,
    weights = column_or_value(substitute(weights), weights, frame), weight_type = weight_type,
    cluster = column_or_value(substitute(cluster), cluster, frame), tolerance = tolerance, seed = seed,
    threads = threads
  )
  if (width > 1) {
    check_modifier_widths(statements, check_class_counts(options$classes, NULL), "classes, and `classes` is %s")
  }
  slots <- new_slots(statements, check_choice(identification, "identification", c("marker", "variance")))
  settings <- list(
    estimator = "ML", is_bounded = check_flag(admissible, "admissible"), is_grouped = FALSE, has_means = TRUE
  )
  problem <- read_factor_columns(frame, slots$roles$indicators, slots$roles$given)
  problem$family <- new_factor_family(slots, select_slots(varying, slots, "varying"), settings)
  options$starts <- starts %||% class_start_values(problem$family, width)
  estimate(specify(list(problem = problem, models = "FMM"), frame, options, classes), data)
}

class_start_values <- function(family, class_count) {
  if (!any(vapply(family$modifiers, function(modifier) length(unique(modifier$start)) > 1, TRUE))) return(NULL)
  values <- add_tables(family, class_count)$tables[[1]]$value
  list(proportions = rep(1, class_count), values = structure(values, dimnames = list(family$term, NULL)))
}
