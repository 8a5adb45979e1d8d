#' Cross the classes with known variables
#'
#' Tabulates the classes against groups that you know, such as first language or register, and
#' tests whether they are related.
#'
#' Counting each row in its most probable class makes groups look more alike than they are, because
#' some rows are misclassified. So the classes are held as `fit` found them, and their shares in
#' each group are estimated by maximum likelihood, the two-step method of Bakk and Kuha (2018). This
#' assumes that within a class the groups do not differ on the fit's variables.
#'
#' The test is a score test, which is Pearson's chi-square when classification is certain. It allows
#' for the fit's `weights` and `cluster`. For odds ratios with intervals, and for continuous
#' variables, use [three_step()].
#'
#' @inheritParams name_classes
#' @param by The names of columns, or a one-sided formula of them. Each is crossed on its own. Rows
#'   without a value are left out and counted.
#' @inheritParams three_step
#' @return A list that prints and plots. Its `table`, which [tidy()] also gives, has a row for each
#'   `variable`, `level` and `class`: the estimated `count`, its `share_of_level` and
#'   `share_of_class`, and the uncorrected `modal_count`. Its `tests` have a row for each variable.
#' @examples
#' fit <- fit_mixture(iris, classes = 2, model = "VVV", variables = 2:3, seed = 1)
#' crossed <- cross_classes(fit, "Species")
#' crossed
#' plot(crossed)
#' @export
cross_classes <- function(fit, by, data = NULL) {
  fit <- as_fit(fit)
  if (fit$classes < 2) fail("argument", "`fit` has one class; choose one with more.")
  frame <- describing_frame(fit, data)
  if (missing(by) || !(is.character(by) || inherits(by, "formula"))) {
    fail("argument", "`by` must name columns of the data, as in `by = \"L1\"`.")
  }
  by <- check_variables(if (is.character(by)) by else all.vars(by), frame)
  check_not_indicators(by, fit$variables)
  warn_missing_codes(named_columns(frame, by))
  posterior <- evaluate_rows(fit$problem, fit$model, fit$parameters)$posterior
  likelihoods <- posterior / pmax(prior_probabilities(fit), 1e-300)
  parts <- lapply(by, function(name) {
    cross_variable(fit, name, read_known_groups(frame[[name]], name), likelihoods, modal_class(posterior))
  })
  combined <- function(name) do.call(rbind, lapply(parts, `[[`, name))
  result <- list(table = combined("table"), tests = combined("test"), notes = unlist(lapply(parts, `[[`, "notes")))
  structure(result, class = "latentmix_crossed")
}

most_groups <- c(categories = 100, numbers = 20)

read_known_groups <- function(column, name) {
  values <- read_covariate(column, name)
  groups <- factor(values)
  if (is.numeric(values) && nlevels(groups) > most_groups[["numbers"]]) {
    fail("data", "`%s` has %d different numbers. Make it a factor, or use three_step().", name, nlevels(groups))
  }
  if (nlevels(groups) > most_groups[["categories"]]) {
    fail("limit", "`%s` has %d values, like an identifier; the limit is 100.", name, nlevels(groups))
  }
  groups
}

# `likelihoods` is rows by classes, each row up to a factor.
cross_variable <- function(fit, name, groups, likelihoods, modal) {
  problem <- fit$problem
  weights <- row_weights(problem)
  # Rows that share a class count once in each group.
  if (!is.null(problem$units)) weights[duplicated(cbind(problem$units, groups, weights > 0))] <- 0
  is_used <- weights > 0 & !is.na(groups)
  groups <- droplevels(groups[is_used])
  if (nlevels(groups) < 2) fail("data", "`%s` does not vary in the rows that are used.", name)
  clusters <- (problem$clusters %||% if (anyDuplicated(problem$units[is_used])) as.integer(problem$units))[is_used]
  crossed <- call_engine("cross", list(
    likelihoods = matrix_columns(likelihoods[is_used, , drop = FALSE], ""), weights = weights[is_used],
    frequencies = problem$frequencies, clusters = clusters, groups = as.integer(groups),
    is_robust = has_complex_design(problem) || !is.null(clusters)
  ))
  counts <- matrix(crossed$counts, ncol = nlevels(groups), dimnames = list(NULL, levels(groups)))
  classes <- class_factor(fit, modal[is_used])
  left_out <- sum(weights > 0 & !is_used)
  expected <- outer(rowSums(counts), colSums(counts)) / sum(counts)
  list(
    table = new_frame(list(
      variable = rep(name, length(counts)), level = colnames(counts)[col(counts)],
      class = class_column(fit, as.vector(row(counts))), count = as.vector(counts),
      share_of_level = as.vector(proportions(counts, 2)),
      share_of_class = as.vector(counts / pmax(rowSums(counts), 1e-300)),
      modal_count = as.vector(tapply(weights[is_used], list(classes, groups), sum, default = 0))
    )),
    test = new_frame(list(
      variable = name, statistic = crossed$statistic, df = crossed$df,
      p.value = stats::pchisq(crossed$statistic, crossed$df, lower.tail = FALSE),
      used = sum(is_used), left_out = left_out
    )),
    notes = c(
      spelling_note(levels(groups), name),
      if (left_out > 0) sprintf("`%s` is missing in %s, left out here.", name, count_of(left_out, "row")),
      if (mean(expected < 5) > 0.2) sprintf("Many cells of `%s` expect under 5 rows, so its test is rough.", name)
    )
  )
}

#' @export
print.latentmix_crossed <- function(x, ...) {
  tables <- result_tables(x)
  for (at in seq_along(tables)) {
    print_section(tables[[at]]$caption, tables[[at]]$cells, row.names = FALSE, first = at == 1)
    writeLines(strwrap(tables[[at]]$note))
  }
  print_notes(x$notes)
  invisible(x)
}

#' @export
tidy.latentmix_crossed <- function(x, ...) {
  x$table
}
