#' Summarise a Monte Carlo study
#'
#' Each summary has a row for each condition and analysis. It is taken over the replications that
#' pass `filter`, whose number is `used`, out of `total`. A column that ends in `_mcse` is the Monte
#' Carlo standard error of the one before it, and is printed in brackets.
#'
#' @section Measures:
#' * `"convergence"`: the shares that `failed` with an error or a collapse, were `not_converged`,
#'   were a `heywood` case, and were `admissible`. They add up to 1.
#' * `"enumeration"`: for each criterion, the shares that chose the `correct` number of classes,
#'   `fewer` and `more`. A replication that chose nothing is in none of the three.
#' * `"parameters"`: for each term, its `truth`, `bias`, `relative_bias`, the standard deviation of
#'   its estimates (`sd`), their `mean_se` and `rmse`, the `coverage` of the Wald interval, and the
#'   share of tests that rejected 0, which is `type_1_error` where the truth is 0 and `power`
#'   elsewhere. The last three are over the `tested` replications, which have a standard error.
#' * `"rmsd"`: the mean and `sd` of each replication's root mean square deviation from the truth,
#'   over `terms`.
#' * `"efficiency"`: the asymptotic relative efficiency, `are`, which is the mean squared standard
#'   error of `terms` over that of the `reference` analysis, and `empirical_re`, the same ratio for
#'   the variance of the estimates. Below 1 is more precise. Both analyses must pass `filter`.
#'
#' @param object A result of [run_study()].
#' @param measure What to summarise: see below.
#' @param terms Names of parameters, as in [coef()], in which `*` stands for any text; by default
#'   all.
#' @param filter The replications to use: `"all"`, the `"converged"`, the `"admissible"`, which are
#'   also free of Heywood cases, or the admissible ones that were correctly `"enumerated"`. The
#'   default is all for convergence and enumeration, and otherwise the admissible.
#' @param criteria The criteria for enumeration, among the columns of [fit_table()] and
#'   `"bootstrap"`.
#' @param by The criterion for `filter = "enumerated"`.
#' @param reference The name of the analysis that `"efficiency"` compares with; by default the first.
#' @param level The significance level. Intervals have confidence 1 - `level`.
#' @param ... Must be empty.
#' @return A data frame that [plot()][plot.latentmix_study] can draw.
#' @examples
#' population <- population_model(list(means = rbind(a = c(0, 2), b = c(0, 2))))
#' analyses <- list(
#'   free = analysis_model(fit_mixture, classes = 1:2, model = "VVV"),
#'   simple = analysis_model(fit_mixture, classes = 1:2, model = "EEI")
#' )
#' study <- run_study(population, analyses, list(n = c(100, 300)), replications = 20, seed = 1)
#' summary(study)
#' summary(study, "parameters", terms = "mean[*, 2]", filter = "enumerated")
#' summary(study, "efficiency", terms = "mean*")
#' @export
summary.latentmix_study <- function(object, measure = "convergence", terms = NULL, filter = NULL, ...,
                                    criteria = NULL, by = "BIC", reference = NULL, level = 0.05) {
  check_no_dots(...)
  measure <- check_choice(measure, "measure", names(measure_titles))
  is_of_estimates <- !measure %in% c("convergence", "enumeration")
  groups <- study_groups(object, filter %||% if (is_of_estimates) "admissible" else "all", by, terms, is_of_estimates)
  summarise <- switch(measure,
    convergence = summarise_convergence,
    enumeration = enumeration_summariser(object, criteria),
    parameters = function(group) summarise_parameters(group, check_fraction(level, "level")),
    rmsd = summarise_rmsd,
    efficiency = efficiency_summariser(groups, reference)
  )
  tables <- lapply(groups, function(group) {
    columns <- if (!is_of_estimates || nrow(group$truth) > 0) summarise(group)
    if (is.null(columns)) return(NULL)
    columns <- c(group$design, columns, list(total = nrow(group$rows)))
    lapply(columns, rep, length.out = max(lengths(columns)))
  })
  tables <- Filter(Negate(is.null), tables)
  if (length(tables) == 0) fail("argument", "No analysis in this study has what a summary of %s needs.", measure)
  structure(
    new_frame(stack_rows(tables)),
    class = c("latentmix_study_summary", "data.frame"), measure = measure, filter = attr(groups, "filter"),
    conditions = names(object$conditions)
  )
}

measure_titles <- c(
  convergence = "Convergence", enumeration = "Class enumeration", parameters = "Parameter recovery",
  rmsd = "Root mean square deviation", efficiency = "Relative efficiency"
)

# The columns of results and summaries, which a condition cannot be named after.
reserved_columns <- function() {
  c(
    "analysis", names(blank_rows(1L)), "criterion", "term", "range", "truth", "used", "total", "tested", "failed",
    "not_converged", "heywood", "correct", "fewer", "more", "bias", "relative_bias", "sd", "mean_se", "rmse",
    "coverage", "power", "type_1_error", "rmsd", "are", "empirical_re"
  )
}

# For each condition and analysis: its `design`, its `rows`, which of them pass the filter
# (`is_used`), and the `truth` of the chosen terms.
study_groups <- function(study, filter, by, terms, needs_terms) {
  rows <- study$replications
  filter <- check_choice(filter, "filter", c("all", "converged", "admissible", "enumerated"))
  is_used <- switch(filter,
    all = rep(TRUE, nrow(rows)),
    enumerated = rows$admissible & (rows[[criterion_columns(study, by, "by")[1]]] == rows$true_classes) %in% TRUE,
    rows[[filter]]
  )
  truth <- study$truth[matches_terms(study$truth$term, check_terms(terms, "terms")), , drop = FALSE]
  if (needs_terms && nrow(truth) == 0) {
    stored <- unique(study$truth$term)
    fail("argument", "No stored estimate matches `terms`. There are %s.", c(quote_names(stored), "none")[1])
  }
  rows[c("estimate", "std.error")] <- lapply(rows[c("estimate", "std.error")], function(values) {
    values[, colnames(values) %in% truth$term, drop = FALSE]
  })
  design <- c(names(study$conditions), "analysis")
  members <- split_by_columns(rows[design], rows[design])
  groups <- Map(function(at, terms) {
    list(
      design = take_rows(rows[design], at[1]), rows = take_rows(rows, at), is_used = is_used[at],
      truth = truth[terms, ]
    )
  }, members, split_by_columns(truth[design], rows[design]))
  label <- if (filter == "enumerated") paste("correctly enumerated by", by) else filter
  structure(unname(groups), filter = label)
}

# The row numbers of `table` for each distinct row of `reference`, in order.
split_by_columns <- function(table, reference) {
  key <- function(rows) do.call(paste, unname(Map(match, rows, lapply(reference, unique))))
  split(seq_len(nrow(table)), factor(key(table), unique(key(reference))))
}

criterion_columns <- function(study, chosen, name) {
  stored <- sub("^classes_", "", grep("^classes_", names(study$replications), value = TRUE))
  if (length(stored) == 0 || all(is.na(study$replications$true_classes))) {
    fail("argument", "Enumeration needs an analysis with several class counts, and a known true count.")
  }
  chosen <- chosen %||% intersect(c("AIC", "BIC", "saBIC", "bootstrap"), stored)
  chosen <- vapply(chosen, check_choice, "", name, stored, USE.NAMES = FALSE)
  stats::setNames(paste0("classes_", chosen), chosen)
}

# For each named logical vector or matrix, the columns' shares of TRUE and their standard errors.
means_with_errors <- function(...) {
  hits <- list(...)
  engine_statistic("monte_carlo_rates", outcomes = hits, names = names(hits), width = NCOL(..1))
}

no_nan <- function(values) unname(replace(values, !is.finite(values), NA))

summarise_convergence <- function(group) {
  rows <- group$rows[group$is_used, ]
  is_unfinished <- rows$status == "not converged"
  c(
    means_with_errors(
      failed = !rows$converged & !is_unfinished, not_converged = is_unfinished,
      heywood = rows$converged & !rows$admissible, admissible = rows$admissible
    ),
    list(used = nrow(rows))
  )
}

enumeration_summariser <- function(study, criteria) {
  columns <- criterion_columns(study, criteria, "criteria")
  function(group) {
    # An analysis that failed throughout has rates of 0, unlike one that makes no choice.
    is_made <- vapply(group$rows[columns], function(chosen) !all(is.na(chosen)), TRUE) | !any(group$rows$converged)
    if (!any(is_made) || anyNA(group$rows$true_classes)) return(NULL)
    rows <- group$rows[group$is_used, ]
    excess <- matrix(unlist(rows[columns[is_made]]) - rows$true_classes, nrow(rows), sum(is_made))
    rates <- lapply(list(correct = `==`, fewer = `<`, more = `>`), function(is) is(excess, 0) & !is.na(excess))
    c(list(criterion = names(columns)[is_made]), do.call(means_with_errors, rates), list(used = nrow(rows)))
  }
}

# The `estimate` and `std.error`, each as replications by terms.
group_values <- function(group, rows = group$is_used, terms = group$truth$term) {
  lapply(group$rows[c("estimate", "std.error")], function(values) values[rows, terms, drop = FALSE])
}

summarise_parameters <- function(group, level) {
  values <- group_values(group)
  terms <- group$truth
  ranges <- rep(terms$range, each = nrow(values$estimate))
  recovery <- engine_statistic(
    "monte_carlo_recovery", values = values, truth = terms$truth, is_signed = terms$range == "real",
    interval = wald_interval(c(values$estimate), c(values$std.error)^2, 1 - level, Inf, ranges),
    critical = stats::qnorm(1 - level / 2)
  )
  c(terms[c("term", "truth")], recovery)
}

# The `bias` and `rmsd` of each replication, used or not.
replication_deviations <- function(group) {
  engine_statistic(
    "monte_carlo_deviations", estimate = group_values(group, TRUE)$estimate,
    truth = group$truth$truth, replications = nrow(group$rows)
  )
}

summarise_rmsd <- function(group) {
  engine_statistic("monte_carlo_rmsd", rmsd = replication_deviations(group)$rmsd[group$is_used])
}

efficiency_summariser <- function(groups, reference) {
  analyses <- levels(groups[[1]]$design$analysis)
  reference <- reference %||% analyses[1]
  if (!is_name(reference) || !reference %in% analyses) {
    fail("argument", "`reference` must be one of %s.", quote_names(analyses))
  }
  references <- Filter(function(group) group$design$analysis == reference, groups)
  condition_of <- function(group) condition_keys(group$design[names(group$design) != "analysis"])
  conditions <- vapply(references, condition_of, "")
  function(group) {
    other <- references[match(condition_of(group), conditions)][[1]]
    terms <- intersect(group$truth$term, other$truth$term)
    if (length(terms) == 0) return(NULL)
    is_used <- group$is_used & other$is_used
    engine_statistic(
      "monte_carlo_efficiency", own = group_values(group, is_used, terms),
      reference = group_values(other, is_used, terms), terms = length(terms)
    )
  }
}

# Rows keep their heading and can be plotted; a choice of columns is a plain data frame.
#' @export
`[.latentmix_study_summary` <- function(x, ...) {
  part <- new_frame(unclass(x)[names(x)])[...]
  if (!is.data.frame(part) || !identical(names(part), names(x))) return(part)
  kept <- attributes(x)[c("class", "measure", "filter", "conditions")]
  do.call(structure, c(list(part), kept))
}

#' @export
print.latentmix_study_summary <- function(x, digits = 3, ...) {
  cat(sprintf(
    "%s (Monte Carlo standard errors)\nFilter: %s; `used` of `total` replications\n\n",
    measure_titles[[attr(x, "measure")]], attr(x, "filter")
  ))
  columns <- Filter(function(column) !all(is.na(column)), unclass(x)[names(x)])
  # What is in a term's own units gets more decimals where those are small.
  extra <- pmin(pmax(floor(-log10(x[["sd"]] %||% 1)) - 1, 0, na.rm = TRUE), 8)
  extra[x[["sd"]] %in% 0] <- 0
  for (name in setdiff(names(Filter(is.double, columns)), attr(x, "conditions"))) {
    has_units <- name %in% c("truth", "estimate", "bias", "sd", "mean_se", "rmse", "rmsd")
    as_text <- function(values) ifelse(is.na(values), "-", sprintf("%.*f", digits + has_units * extra, values))
    error <- x[[paste0(name, "_mcse")]] %||% NA
    columns[[name]] <- paste0(as_text(x[[name]]), ifelse(is.na(error), "", sprintf(" (%s)", as_text(error))))
  }
  print(new_frame(columns[!endsWith(as.character(names(columns)), "_mcse")], nrow(x)), row.names = FALSE)
  invisible(x)
}
