#' The metamodel of a Monte Carlo study
#'
#' An analysis of variance of a per-replication outcome on the study's design, with main effects
#' and two-way interactions (Skrondal 2000). With thousands of replications nearly every effect is
#' significant, so read the effect sizes.
#'
#' A filter leaves the design unbalanced, so each effect is tested after all others that do not
#' contain it (type II sums of squares).
#'
#' @inheritParams summary.latentmix_study
#' @param outcome `"rmsd"`, over `terms`; `"bias"`, the mean deviation of `terms` from the truth;
#'   `"correct"`, whether `by` chose the true class count; or `"admissible"`.
#' @param factors Columns of `object$replications`; by default the conditions and the analysis, if
#'   they vary.
#' @param order The highest order of interaction.
#' @param by The criterion for `"correct"` and for `filter = "enumerated"`.
#' @return A data frame with a row for each `effect`, and one for the residual: `df`,
#'   `sum_of_squares`, the F `statistic`, `p_value`, `eta_squared`, which is the effect's share of
#'   the total sum of squares, and `partial_eta_squared`, its share of itself plus the residual.
#' @examples
#' apart <- function(gap) population_model(list(means = rbind(a = c(0, gap))))
#' analysis <- analysis_model(fit_mixture, classes = 2, model = "E")
#' study <- run_study(apart, analysis, list(n = c(100, 400), gap = 2:3), replications = 20, seed = 1)
#' anova(study, "rmsd", terms = "mean*")
#' @export
anova.latentmix_study <- function(object, outcome = c("rmsd", "bias", "correct", "admissible"), terms = NULL,
                                  filter = NULL, ..., factors = NULL, order = 2, by = "BIC") {
  check_no_dots(...)
  outcome <- check_choice(outcome, "outcome", c("rmsd", "bias", "correct", "admissible"))
  is_of_estimates <- outcome %in% c("rmsd", "bias")
  groups <- study_groups(object, filter %||% if (is_of_estimates) "admissible" else "all", by, terms, is_of_estimates)
  factors <- factors %||% c(names(object$conditions), "analysis")
  check_columns_exist(factors, object$replications, "object$replications")
  outcome_of <- function(group) {
    values <- switch(outcome,
      correct = (group$rows[[criterion_columns(object, by, "by")[1]]] == group$rows$true_classes) %in% TRUE,
      admissible = group$rows$admissible,
      replication_deviations(group)[[outcome]]
    )
    replace(as.double(values), !group$is_used, NA)
  }
  values <- unlist(lapply(groups, outcome_of))
  design <- new_frame(stack_rows(lapply(groups, function(group) group$rows[factors])))
  is_used <- !is.na(values) & stats::complete.cases(design)
  design <- Filter(function(column) length(unique(column)) > 1, take_rows(design, which(is_used)))
  if (length(design) == 0) fail("argument", "None of the `factors` varies among the replications that pass `filter`.")
  structure(
    metamodel(values[is_used], design, min(check_count(order, "order", 10), length(design))),
    class = c("latentmix_study_anova", "data.frame"), outcome = outcome, filter = attr(groups, "filter"),
    used = sum(is_used), total = length(values)
  )
}

metamodel <- function(values, design, order) {
  effects <- do.call(c, lapply(seq_len(order), utils::combn, x = length(design), simplify = FALSE))
  table <- engine_statistic(
    "monte_carlo_metamodel", values = values, factors = lapply(design, label_codes), effects = effects
  )
  labels <- vapply(effects, function(factors) paste(names(design)[factors], collapse = ":"), "")
  p_value <- stats::pf(table$statistic, table$df, utils::tail(table$df, 1), lower.tail = FALSE)
  table <- append(table, list(p_value = p_value), after = match("statistic", names(table)))
  new_frame(c(list(effect = c(labels, "residual")), table))
}

#' @export
print.latentmix_study_anova <- function(x, digits = 3, ...) {
  if (!is.null(attr(x, "outcome"))) {
    cat(sprintf(
      "Metamodel of %s\nFilter: %s; %s of %s replications\n\n", attr(x, "outcome"), attr(x, "filter"),
      format_count(attr(x, "used")), format_count(attr(x, "total"))
    ))
  }
  columns <- unclass(x)[names(x)]
  is_rounded <- !names(x) %in% c("effect", "df")
  columns[is_rounded] <- lapply(columns[is_rounded], format_fixed, digits)
  print(new_frame(columns), row.names = FALSE)
  invisible(x)
}
