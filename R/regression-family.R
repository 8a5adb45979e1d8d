# Regression mixtures: see family.R. `problem$family` has the outcome's `distribution`, the `design` of
# the predictors, the names of the coefficients (`terms`) and the positions of those `varying` by class.
# The problem's `given` columns are the predictors, then any offset, then any trials.

#' Regression mixtures
#'
#' With a `formula` in [fit_mixture()], each class is a regression of the outcome on the predictors.
#' `fitted()` gives what each class predicts.
#'
#' | `family` | Outcome | Link |
#' |---|---|---|
#' | `"normal"` | Numbers | Identity |
#' | `"binomial"` | Two values; `cbind(successes, failures)`; or successes with `trials` | Logit |
#' | `"poisson"` | Counts, optionally with an `exposure` | Log |
#'
#' Of two values, the higher number, the later level or `TRUE` is a success, and the printed fit names it.
#' The formula is read as by [glm()], with treatment contrasts, and can have an `offset()`. Rows that lack
#' the outcome or a predictor are left out and counted. For a normal outcome, `model` is `"E"` for one
#' residual variance and `"V"` for one in each class; by default both are fitted.
#'
#' Every coefficient varies by class unless `varying` picks some: `~ 1` for the intercept alone, `~ x` for
#' the intercept and the slope of `x`, or `~ 0 + x` for that slope alone.
#'
#' Give `unit` where a speaker or text has several rows. Without it each row has a class of its own, and a
#' single binary outcome says next to nothing about that.
#'
#' The fit's `means` and `covariances` are the outcome's in each class, over the predictors of all rows.
#'
#' @section Start values:
#' Besides the usual forms, `starts` can be a list of `proportions`, `coefficients` (terms by classes) and,
#' for a normal outcome, `variances`.
#'
#' @param object A result of [fit_mixture()] with a `formula`.
#' @param newdata New rows, which need no outcome.
#' @param ... Must be empty.
#' @return A matrix with a row for each input row and a column for each class: the outcome's mean, or for a
#'   binomial outcome the probability of a success.
#' @examples
#' fit <- fit_mixture(ChickWeight, 1:3, formula = weight ~ Time, unit = Chick, seed = 1)
#' summary(fit)
#' fitted(fit, newdata = data.frame(Time = c(0, 10, 20)))
#'
#' fit_mixture(warpbreaks, 1:3,
#'   formula = breaks ~ wool + tension, family = "poisson", varying = ~1, seed = 1
#' )
#' @name regression_mixtures
#' @importFrom stats fitted
#' @export
fitted.latentmix_fit <- function(object, newdata = NULL, ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  if (!identical(fit$problem$family$name, "regression")) fail("argument", "fitted() is for fits with a `formula`.")
  class_predictions(fit, if (!is.null(newdata)) as_plain_frame(newdata, "newdata"))
}

# Rows by classes: the mean for one trial, on the fit's own rows unless there is a `frame`.
class_predictions <- function(fit, frame = NULL) {
  problem <- fit$problem
  if (!is.null(frame)) problem$given <- read_new_predictors(frame, fit)
  means <- regression_means(problem, fit$parameters$values, nrow(frame %||% fit$data))
  structure(means, dimnames = list(NULL, class_labels(fit)))
}

regression_family <- function() {
  list(
    title = function(fit) {
      kinds <- c(normal = "Linear", binomial = "Logistic", poisson = "Poisson")
      paste(kinds[[fit$problem$family$distribution]], "regression mixture")
    },
    describe_model = describe_regression,
    complete = complete_regression,
    finish_candidates = check_inexact,
    model_codes = function(model, fit) regression_models(model, fit$problem$family$distribution),
    moments = regression_moments,
    slots = function(slots, fit) {
      names <- c(fit$problem$family$terms, fit$variables)[seq_along(slots$kind)]
      replace(slots, c("variable", "subscript"), list(names))
    },
    held = function(table, fit) if (fit$problem$family$distribution != "normal") separated_coefficients(fit) else FALSE,
    read_start = read_regression_start,
    data_names = function(fit) all.vars(fit$problem$family$outcome$expression),
    read_rows = read_regression_rows,
    given_names = regression_given_names,
    decode = decode_outcome,
    sources = outcome_sources,
    measures = function(problem) if (problem$family$distribution == "normal") "density" else "probability",
    is_nested = is_nested_regression,
    concerns = regression_concerns,
    summarise = summarise_regression,
    tables = function(summary, digits) lapply(summary$regressions, format_estimates, digits),
    plots = function(fit) c(if (length(regression_predictors(fit)) > 0) "regression", "density")
  )
}

describe_regression <- function(fit) {
  family <- fit$problem$family
  equal <- family$terms[setdiff(seq_along(family$terms), family$varying)]
  paste(collapse = "; ", c(
    family$label,
    if (length(equal) > 0) paste("equal coefficients for", quote_names(equal, 5)),
    if (family$distribution == "normal") sub("variances", "residual variances", describe_model(fit$model))
  ))
}

is_nested_regression <- function(inner, outer) {
  is_used <- row_weights(inner$problem) > 0
  fixed_part <- function(problem) c(problem$family["distribution"], problem$given[c("(offset)", "(trials)")])
  spans <- function(columns) {
    of <- function(fit) predictor_matrix(fit$problem)[is_used, columns(fit$problem$family), drop = FALSE]
    qr(cbind(of(outer), of(inner)))$rank == ncol(of(outer))
  }
  identical(unname(fixed_part(inner$problem)), unname(fixed_part(outer$problem))) && spans(function(family) TRUE) &&
    (inner$classes == 1 || (spans(function(family) family$varying) && (inner$model != "V" || outer$model == "V")))
}

summarise_regression <- function(fit, estimates) {
  table <- estimates$table
  tests <- wald_columns(table$estimate, estimates$variance, estimates$degrees)
  is_variance <- table$kind == "variance"
  tests[c("statistic", "p.value")] <- lapply(tests[c("statistic", "p.value")], replace, is_variance, NA)
  rows <- new_frame(c(list(term = ifelse(is_variance, "(Residual variance)", table$variable)), tests))
  is_own <- table$kind == "coefficient" | is_variance
  list(regressions = stats::setNames(split(rows[is_own, ], table$class[is_own]), paste("Class", class_labels(fit))))
}

regression_concerns <- function(fit) {
  family <- fit$problem$family
  separated <- held_terms(fit)
  is_single <- family$distribution == "binomial" && !family$has_trials && is.null(fit$problem$units)
  c(
    if (family$distribution == "normal") recording_concern(fit),
    if (is_single && max(field(fit$candidates, "classes", 0L)) > 1) {
      "One binary outcome says next to nothing about classes. If speakers or texts have several rows, give `unit`."
    },
    if (length(separated) > 0) {
      sprintf(
        "Separation: the outcome is certain for some rows of a class, or the class has no such rows, so %s. %s",
        paste("there is no finite estimate of", quote_names(separated)),
        "Merge rare levels, or let fewer terms be `varying`."
      )
    }
  )
}

check_inexact <- function(candidates, spec) {
  if (all(is.na(field(candidates, "one_class_loglik"))) && !any(is_fitted(candidates))) {
    fail("data", "The predictors determine `%s` exactly, so there are no residuals to model.", spec$variables)
  }
  candidates
}

recording_concern <- function(fit) {
  recording <- fit$recording
  is_bounded <- !is.na(recording$floor) || !is.na(recording$ceiling)
  if (fit$classes > 1 && (is_bounded || isTRUE(recording$step > recording$sd / 4))) {
    sprintf("Scores on `%s` come in coarse steps or pile up at an end, which can mimic a class.", fit$variables)
  }
}
