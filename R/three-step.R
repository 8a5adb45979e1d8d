#' Relate classes to covariates or outcomes, allowing for classification error
#'
#' The classes stay as `fit` found them, and are related to other columns of the fit's data with an
#' allowance for the uncertainty of each row's class. Rows that lack a covariate or the outcome are left
#' out of that last step only. The fit's `weights`, `unit` and `cluster` apply.
#'
#' The default uses each row's own evidence, so it holds where some rows are classified better than
#' others, as with missing values or speakers with more or fewer rows. Covariates and categorical outcomes
#' are fitted by two-step maximum likelihood (Bakk and Kuha 2018). Continuous outcomes, and all outcomes
#' beside covariates, need no distribution: they get BCH weights, from a table of errors for each group
#' of rows of which about as much was observed.
#'
#' With both `covariates` and `distal`, one model regresses class on the covariates, and each outcome
#' on them within class, so that the classes are compared with the covariates held constant.
#' Continuous outcomes are jointly normal, with residual variances that vary by class and residual
#' covariances that do not. A categorical outcome has logits against its first level. Rows that lack
#' an outcome are kept. Intercepts are at covariates of 0, so centre the covariates to get adjusted means.
#'
#' @param fit A result of [fit_mixture()] or [fit_fmm()] without `covariates`, with at least two classes.
#' @param covariates A one-sided formula of predictors of class.
#' @param distal The names of outcome columns. Numbers are continuous;
#'   factors, text and logical values are categorical.
#' @param method `"evidence"`, the default; or `"ML"` (Vermunt 2010) or `"BCH"`, as in Mplus. Those assign rows
#'   to classes and take one table of errors for all rows, with a warning where that visibly fails. ML
#'   assumes that a continuous outcome is normal within classes. `"DIF"` is ML with Vermunt and
#'   Magidson's (2021) correction for covariates that also act on factors or items: `fit` then has those
#'   as direct effects and as its `covariates`, and the errors of assignment depend on them.
#' @param assignment `"modal"` puts each row in its most probable class; `"proportional"` spreads
#'   it by its posterior. If you give it without a `method`, that is ML for covariates and BCH for outcomes.
#' @param se `"corrected"` adds the uncertainty of the fit's own estimates (Bakk, Oberski and
#'   Vermunt 2014). `"fixed"` takes the classification errors as known, as Mplus does.
#' @param slopes With both `covariates` and `distal`: whether the outcomes' slopes are `"equal"` or
#'   `"varying"` across classes.
#' @param data Where the covariates and outcomes are, if not in the fit's own data, as after
#'   [Mclust()]. It must have the fit's rows. They are matched by the columns that both tables share,
#'   and taken to be in the same order if there are none.
#' @inheritParams covariate_effects
#' @return A list that prints its `estimates`, which [tidy()] also gives: log odds ratios for
#'   covariates, and each class's mean or category probabilities for outcomes. It has Wald tests of
#'   each term across all classes (`overall`) and for each pair (`pairwise`, not adjusted for their
#'   number), and the table of `classification` probabilities by true class.
#' @examples
#' fit <- fit_mixture(iris, classes = 2, model = "VVV", variables = 2:3, seed = 1)
#' three_step(fit, distal = "Sepal.Length")
#'
#' fit <- fit_mixture(mtcars, classes = 2, model = "E", variables = "mpg", seed = 1)
#' three_step(fit, covariates = ~qsec)
#' three_step(fit, covariates = ~qsec, distal = "drat", method = "ML")
#' @export
three_step <- function(fit, covariates = NULL, distal = NULL, method = NULL,
                       assignment = c("modal", "proportional"), se = c("corrected", "fixed"),
                       reference = NULL, level = 0.95, data = NULL, slopes = c("equal", "varying")) {
  fit <- as_fit(fit)
  if (!is.null(data)) fit$data <- line_up_rows(data, fit)
  if (fit$classes < 2) fail("argument", "`fit` has one class; choose one with more.")
  plan <- plan_third_step(
    fit, covariates, distal, method, if (!missing(assignment)) assignment, se, if (!missing(slopes)) slopes, reference
  )
  warn_missing_codes(named_columns(fit$data, c(names(plan$frame), names(plan$request$outcomes))))
  related <- ask_of_fit("relate", fit, plan = plan$request, activity = "Third step")
  if (!is.null(related$obstacle)) fail_step(related$obstacle, plan, class_labels(fit))
  parts <- Map(report_step, related$parts, plan$models, MoreArgs = list(plan, fit, related$case_count, level))
  combined <- function(name) do.call(rbind, lapply(parts, `[[`, name))
  result <- c(plan$settings, sapply(c("estimates", "overall", "pairwise", "rows"), combined, simplify = FALSE))
  result$membership <- if (!is.null(plan$design)) membership_curves(related$parts[[1]], plan, fit)
  labels <- list(class = class_labels(fit), assigned = class_labels(fit))
  result$classification <- matrix(related$errors, fit$classes, byrow = TRUE, dimnames = labels)
  caveat <- sprintf("The first step is in doubt (%s), and so is this one.", chosen_candidate(fit)$caveat)
  result$notes <- c(warn_unequal_errors(related$parts, plan), caveat, unlist(lapply(parts, `[[`, "notes")))
  structure(result, class = "latentmix_three_step")
}

warn_unequal_errors <- function(parts, plan) {
  names <- field(plan$models, "name", "")[field(parts, "has_unequal_errors", FALSE)]
  if (length(names) == 0) return(NULL)
  note <- sprintf(
    "%s assumes the same errors of assignment for all rows, but here they differ with %s, %s", plan$settings$method,
    if (is.null(plan$design)) quote_names(names) else "the covariates or outcomes",
    "which can fake an effect. Leave out `method` and `assignment`."
  )
  warning(warningCondition(note, class = "latentmix_warning_assignment"))
  note
}

step_heading <- function(x) {
  method <- sprintf("%s, %s assignment", x$method, x$assignment)
  if (x$method == "evidence") method <- "each row's own evidence"
  sprintf("Three-step analysis: %s, %s standard errors", method, x$se)
}

#' @export
print.latentmix_three_step <- function(x, digits = 3, ...) {
  writeLines(step_heading(x))
  writeLines(sprintf("%s: %s used, %s left out", x$rows$of, count_of(x$rows$used, "row"), x$rows$left_out))
  odds <- paste("Log odds against class", rownames(x$classification)[x$reference])
  title <- if (is.null(x$reference)) "Outcomes by class" else paste0(odds, if (!is.null(x$slopes)) ", and outcomes")
  estimates <- x$estimates[!names(x$estimates) %in% "statistic"]
  if (!all(is.na(estimates$level))) estimates$level[is.na(estimates$level)] <- ""
  print_section(title, format_estimates(estimates, digits), row.names = FALSE)
  print_section("Wald tests across all classes", format_estimates(x$overall, digits), row.names = FALSE)
  if (nrow(x$classification) > 2) {
    print_section("Pairwise Wald tests", format_estimates(x$pairwise, digits), row.names = FALSE)
  }
  print_notes(x$notes)
  invisible(x)
}

#' @export
tidy.latentmix_three_step <- function(x, ...) {
  x$estimates
}
