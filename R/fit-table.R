#' Compare the candidates of a fit
#'
#' `fit_table()` has a row for each model and class count. `choose_fit()` returns the fit with
#' another of those rows chosen; nothing is fitted again.
#'
#' @section Columns:
#' With log-likelihood LL, p parameters, n rows, K classes and E = -sum(posterior * log(posterior)):
#'
#' | Column | Definition |
#' |---|---|
#' | `shape` | For the [auto_family]: the terms that the model has besides its classes |
#' | `AIC` | -2 LL + 2 p |
#' | `BIC` | -2 LL + p log(n) |
#' | `dBIC` | With sampling weights: -2 LL / D + p log(n / D), where D = n sum(w^2) / sum(w)^2 |
#' | `CAIC` | -2 LL + p (log(n) + 1) |
#' | `saBIC` | -2 LL + p log((n + 2) / 24) |
#' | `ICL` | BIC + 2 E |
#' | `CLC` | -2 LL + 2 E |
#' | `NEC` | E / (LL - LL of one class); 1 for one class |
#' | `entropy` | 1 - E / (n log(K)); `NA` for one class |
#' | `smallest_class` | The smallest estimated class proportion |
#' | `replicated` | How many starts ended at this maximum; most starts are dropped before they end |
#' | `status` | `"ok"`, or what went wrong |
#'
#' Lower is better, except for `entropy`.
#'
#' @param fit A result of [fit_mixture()], [fit_fmm()] or [fit_cfa()].
#' @param ... More fits of the same rows and variables, for one table with a first column `fit`.
#'   Means are then counted as parameters in every fit. A density is not compared with a probability,
#'   but beside a fit of the [auto_family] a normal one is scored on the same intervals.
#' @param classes,model Choose among these only.
#' @param by The criterion: by default `"BIC"` or, with sampling weights, `"dBIC"`.
#'   Choosing by `"entropy"` takes the highest, and skips one-class fits.
#' @return `fit_table()`: a data frame. `choose_fit()`: a fit.
#' @examples
#' fit <- fit_mixture(faithful, classes = 1:3, seed = 1)
#' fit_table(fit)
#' choose_fit(fit, classes = 2, model = "VVV")$parameters
#' choose_fit(fit, by = "ICL")$classes
#' @export
fit_table <- function(fit, ...) {
  if (...length() == 0) return(candidate_table(as_fit(fit)))
  expressions <- c(if (!missing(fit)) list(substitute(fit)), as.list(substitute(list(...)))[-1])
  stack_fit_tables(c(if (!missing(fit)) list(fit), list(...)), expressions)
}

candidate_table <- function(fit, uncounted = 0L) {
  candidates <- fit$candidates
  classes <- field(candidates, "classes", 0L)
  loglik <- field(candidates, "loglik")
  npar <- field(candidates, "npar", 0L) + uncounted
  of_fitted <- function(value, absent) {
    vapply(candidates, function(one) if (is.null(one$collapse)) value(one) else absent, absent)
  }
  table <- new_frame(c(
    list(model = field(candidates, "model", ""), classes = classes),
    if (has_shape(fit)) list(shape = field(candidates, "shape", NA_character_)),
    list(loglik = loglik, npar = npar),
    information_criteria(
      loglik, npar, fit$n, design_effect(fit$problem), classes, field(candidates, "soft_entropy"),
      field(candidates, "one_class_loglik")
    ),
    list(
      smallest_class = of_fitted(function(one) min(one$parameters$proportions), NA_real_),
      replicated = of_fitted(function(one) one$maxima$count[1], 0L),
      status = vapply(candidates, candidate_status, "")
    )
  ))
  as_result_table(table, "Fit of the candidate models")
}

criteria <- c("BIC", "AIC", "CAIC", "saBIC", "ICL", "CLC", "NEC", "entropy")

criteria_in <- function(table) {
  c(intersect("dBIC", names(table)), criteria)
}

default_criterion <- function(problem) {
  if (is.null(design_effect(problem))) "BIC" else "dBIC"
}

# BIC itself, unless there are sampling weights.
adjusted_bic <- function(loglik, npar, problem) {
  information_criteria(loglik, npar, sample_size(problem), design_effect(problem) %||% 1)$dBIC
}

# dBIC needs a design `effect`, and the criteria of classification need the arguments after it.
information_criteria <- function(loglik, npar, n, effect = NULL, classes = NA, entropy = NA, one_class = NA) {
  columns <- lapply(list(loglik, npar, classes, entropy, one_class), function(x) rep_len(as.double(x), length(loglik)))
  found <- call_engine("criteria", list(columns = columns, n = as.double(n), design_effect = effect %||% 1))
  found[c(names(found)[1:4], if (!is.null(effect)) "dBIC", if (!missing(classes)) names(found)[-(1:5)])]
}

#' @rdname fit_table
#' @export
choose_fit <- function(fit, classes = NULL, model = NULL, by = NULL) {
  fit <- as_fit(fit)
  usual <- default_criterion(fit$problem)
  by <- check_choice(by %||% usual, "by", union(usual, criteria))
  rows <- select_rows(fit, classes, model)
  if (!any(is_fitted(fit$candidates[rows]))) fail_collapsed(fit$candidates[rows], fit$problem)
  row <- if (length(rows) == 1 && by == usual) rows else best_row(candidate_table(fit), by, rows)
  if (is.na(row)) fail("argument", "No candidate has a value for `%s`. Choose `by` another.", by)
  fit$chosen <- row
  fit$chosen_by <- if (is.null(classes) && is.null(model)) by else NA_character_
  shown <- c("model", "classes", "loglik", "parameters")
  fit[shown] <- fit$candidates[[row]][shown]
  fit
}

# The rows of the table with these class counts and models; NULL stands for any.
select_rows <- function(fit, classes, model) {
  if (!is.null(classes)) classes <- check_counts(classes, "classes", limits$classes)
  if (!is.null(model)) model <- family_of(fit$problem)$model_codes(model, fit)
  matches <- function(wanted, name, absent) {
    present <- field(fit$candidates, name, absent)
    if (!all(wanted %in% present)) {
      fail(
        "argument", "The fit has no candidate with `%s` = %s; it has %s.",
        name, enumerate(setdiff(wanted, present)), enumerate(unique(present), 14)
      )
    }
    present %in% (wanted %||% present)
  }
  which(matches(classes, "classes", 0L) & matches(model, "model", ""))
}

# Ties, such as the one-class fits of EEE and VVV, go to the row that comes first.
best_row <- function(table, by, rows = seq_len(nrow(table))) {
  values <- table[[by]][rows] * if (by == "entropy") -1 else 1
  competes <- as.double(!(table[["status"]] %||% "")[rows] %in% stray_status)
  rows[as.integer(call_engine("lowest", list(values = values, competes = competes)))][1]
}

chosen_candidate <- function(fit) {
  fit$candidates[[fit$chosen]]
}

as_fit <- function(fit) {
  if (inherits(fit, "latentmix_Mclust")) fit <- native_fit(fit)
  if (!inherits(fit, "latentmix_fit")) {
    fail("argument", "`fit` must be a result of fit_mixture(), not %s.", quote_names(class(fit)[1]))
  }
  if (fit$format_version > format_version) {
    fail("argument", "`fit` was saved by a later version of latentmix. Update the package.")
  }
  fit
}
