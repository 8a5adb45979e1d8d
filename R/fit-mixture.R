#' Find latent profiles and classes
#'
#' Fits every combination of `model` and `classes`, searching each for its best maximum, and
#' returns the fit with the lowest BIC. The others are kept inside: see [fit_table()] and
#' [choose_fit()].
#'
#' By default the model allows for steps, floors and ceilings, skew, stray rows and correlation, so that
#' none of those makes a class: see [auto_family]. `family = "normal"` gives plain normal mixtures.
#'
#' @section Models:
#' A code's letters say whether the volume, the shape and the orientation of the classes'
#' covariance matrices are **E**qual, **V**arying or those of the **I**dentity matrix: `EII`,
#' `VII`, `EEI`, `VEI`, `EVI`, `VVI`, `EEE`, `VEE`, `EVE`, `VVE`, `EEV`, `VEV`, `EVV` and `VVV`.
#' One variable has `E` and `V`. The words `"unrestricted"`, `"homoscedastic"` and `"profile"`
#' stand for `VVV`, `EEE` and `VVI`. Between `EEE` and `VVV` lie `"equal_variances"`, in which only
#' the covariances vary, and `"equal_covariances"`, in which only the variances do.
#' The [auto_family] also has `F1`, `F2` and so on, in which that many factors explain the correlations.
#'
#' @section Missing values:
#' Every observed value is used, by full-information maximum likelihood, which assumes that values
#' are missing at random. A row is left out, and counted in the printed fit, if it has no value on
#' any variable, lacks a covariate, or has a weight of 0.
#'
#' A value such as 999 or -99 that stands apart from the rest of its column gets a warning, of class
#' `latentmix_warning_missing_code`. Continuous rows that were copied get `latentmix_warning_repeated_rows`.
#'
#' @section Columns and variables:
#' As in [lm()], `weights = w` means the column `w`, even if there is a variable of that name. So do `unit`,
#' `cluster`, `exposure`, `trials` and `variables`. Write `!!w` for the variable.
#'
#' Terms such as `scale(y)` and `I(year - min(year))` keep the fitted rows' constants for new rows.
#' Those that cannot, such as `rank(x)`, are refused: make them columns.
#'
#' @section Units:
#' With `unit`, it is units that are put into classes, and their rows are independent given the class.
#' Proportions, entropy, [nobs()] and the sample size in BIC count units. Each row gets its unit's
#' posterior. `covariates`, the columns for [three_step()], sampling weights and `cluster` need one value
#' for each unit; a frequency weight says how often its row occurred within the unit.
#'
#' @section Constraints:
#' `constraints` is a list with any of:
#' * `equal_means`, `equal_variances`: the variables for which all classes share one value, or
#'   `TRUE` for all.
#' * `fixed_means`, `fixed_variances`: values named by variable. In a list, a variable can have a
#'   value for each class, with `NA` for free.
#' * `equal_covariances`, `zero_covariances`: a set of variables, which stands for all its pairs; a
#'   list of such sets; or `TRUE`.
#'
#' Those on variances and covariances need a `model` among `E`, `V`, `EEI`, `VVI`, `EEE`, `VVV` and
#' the two between the last two.
#'
#' @section Collapsed classes:
#' A mixture's likelihood has high maxima at which a class fits tied scores or a few points that
#' happen to line up. Those are never returned. A solution is set aside if a class has less
#' variance than rounding to the variable's steps would add (step^2 / 12), if it is narrow and
#' mostly one tied value, if it is both small and very thin, or if it holds less than half a row. Where
#' no solution is left the table says why, and the printed fit says if one that was set aside would have won.
#'
#' Among normal and `"auto"` candidates, one needs more rows than parameters, or ten values for each,
#' and more than five rows in every class. The others are chosen only if none has.
#'
#' @section Class numbers:
#' Classes are numbered from the largest to the smallest, and classes of equal size from low to
#' high means. Start values and constraints with a value for each class keep their own numbering.
#'
#' @param data A data frame, matrix or vector.
#' @param classes The class counts to fit. Left out, with the default family, they go on to as many as 12
#'   while the largest is the best.
#' @param model The covariance models to fit. The default is `EEI`, `VVI`, `EEE` and `VVV`, or `E`
#'   and `V` for one variable; the [auto_family] adds factor models.
#' @param variables The names or positions of the columns to model; by default, all that no other
#'   argument names. Bare names, ranges and negation work too, as in `c(agree:openness, -extra)`.
#'   The other columns stay with the fit.
#' @param family The distribution within a class. The default is `"auto"`, unless the call has a `model`
#'   other than `F1`, `F2` and so on, or `formula`, `exposure`, `trials`, `constraints`, `rounding` or start
#'   values: then it is `"normal"`. The others are `"categorical"`, `"poisson"`, `"negbin"`,
#'   `"binomial"` and `"lognormal"`; or a vector of these and `"normal"`, named by variable.
#'   See [independent_families].
#'   Or, for all variables, `"t"` or `"skew_normal"`: see [skewed_families].
#' @param formula,varying A regression within each class, and a one-sided formula of the terms whose
#'   coefficients differ between classes. See [regression_mixtures].
#' @param unit A column's name, or a value for each row. All rows of one unit, such as a speaker or a
#'   text, are in one class: see below.
#' @param exposure For Poisson and negative binomial counts, the name of a column such as each text's
#'   length. It is not logged.
#' @param trials For binomial variables, the number of trials or the name of a column.
#' @param covariates A one-sided formula of columns that predict class: see [covariate_effects()].
#' @param weights,cluster A column's name, or a value for each row. Standard errors allow for rows
#'   of one `cluster` being alike.
#' @param weight_type `"frequency"` if a weight says how often its row occurred, or `"sampling"`
#'   for survey weights, which are scaled to sum to the number of rows. Fractional weights are
#'   sampling weights; for whole numbers you must say. With those, `dBIC` chooses: see [fit_table()].
#' @param constraints Parameters that are fixed, or equal across classes: see below.
#' @param rounding For scores recorded in steps: the step, or `list(step, floor, ceiling)`, each
#'   one number or numbers named by variable. The likelihood is then the probability of the
#'   interval that rounds to each score, and cannot be compared with that of a fit without
#'   `rounding`. Means and covariances are those of the scores before rounding.
#' @param starts By default, the search goes on until more starts stop helping. A number fixes the
#'   starts for each model and class count. Start values replace the search: a class for each row,
#'   a matrix of class probabilities, an earlier fit, or a list like a fit's `parameters`.
#' @param tolerance The gain in log-likelihood, per row, at which a fit has converged.
#' @param seed A whole number. By default one is drawn from R's generator, so [set.seed()] works.
#' @param threads The number of threads; by default all cores. It never changes a result.
#' @param ... Must be empty.
#' @return A `latentmix_fit`: a list with the chosen `model`, its number of `classes`, its `loglik`
#'   and its `parameters`, which are `proportions`, `means` (variables by classes) and
#'   `covariances` (variables by variables by classes), and with covariates `logits`.
#'   It also holds the `data` and the `seed`.
#' @seealso [posterior()], [boot_lrt()], [summary.latentmix_fit()]
#' @examples
#' fit <- fit_mixture(faithful, classes = 1:4, seed = 1)
#' fit
#' summary(fit)
#'
#' fit_mixture(airquality, 1:3, "VVI", c("Ozone", "Wind"), covariates = ~Temp, seed = 1)
#' @export
fit_mixture <- function(data, classes = 1:6, model = NULL, variables = NULL, ..., family = NULL,
                        formula = NULL, varying = NULL, exposure = NULL, trials = NULL, unit = NULL, covariates = NULL,
                        weights = NULL, weight_type = NULL, cluster = NULL, constraints = NULL,
                        rounding = NULL, starts = NULL, tolerance = 1e-10, seed = NULL, threads = NULL) {
  check_no_dots(...)
  if (missing(data)) fail("argument", "`data` is missing.")
  if (inherits(data, "formula") || inherits(classes, "formula")) {
    fail("argument", "Give the data first and name the formula, as in fit_mixture(data, formula = y ~ x).")
  }
  frame <- as_plain_frame(data)
  options <- list(
    classes = if (!missing(classes)) classes, model = model, is_table = !is.null(dim(data)),
    covariates = covariates, weights = column_or_value(substitute(weights), weights, frame),
    weight_type = weight_type, cluster = column_or_value(substitute(cluster), cluster, frame),
    formula = formula, varying = varying, unit = column_or_value(substitute(unit), unit, frame),
    exposure = column_or_value(substitute(exposure), exposure, frame),
    trials = column_or_value(substitute(trials), trials, frame),
    constraints = constraints, rounding = rounding, starts = starts, tolerance = tolerance, seed = seed,
    threads = threads
  )
  options["variables"] <- list(select_columns(rlang::enquo(variables), frame, columns_in_roles(options)))
  options$family <- check_family(glm_family_name(family %||% default_family(options)))
  estimate(specify(measure_variables(frame, options), frame, options, classes), data)
}
