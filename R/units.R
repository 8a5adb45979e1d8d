# Units, such as speakers or texts, whose rows all belong to one class. `problem$units` holds a code for
# each row, and `problem$unit_columns` the names of the `unit` and `weights` columns, for new rows.

add_units <- function(problem, options, frame) {
  if (is.null(options$unit)) return(problem)
  problem$units <- unit_codes(read_column_argument(options$unit, "unit", frame))
  is_used <- row_weights(problem[names(problem) != "units"]) > 0
  row <- which(is.na(problem$units) & is_used)[1]
  if (!is.na(row)) fail("data", "`unit` is missing in row %d. Give every row a unit.", row)
  if (isFALSE(problem$frequencies)) {
    weights <- replace(problem$weights, !is_used, NA)
    check_unit_constant(weights, problem$units, "Sampling `weights` are for whole units, but")
  }
  problem$unit_columns <- list(unit = columns_named_by(options$unit), weights = columns_named_by(options[["weights"]]))
  problem
}

# Codes in sorted order, so that the order of the rows cannot matter.
unit_codes <- function(column) {
  if (inherits(column, "haven_labelled")) column <- drop_spss_missing(column)
  if (!is.atomic(column)) fail("data", "`unit` must be a column of names or numbers.")
  if (!is.numeric(column)) {
    distinct <- unique(column)
    column <- clean_text(as.character(distinct))[match(column, distinct)]
  }
  as.double(match(column, sort(unique(column), method = "radix")))
}

# For each row, the first row of its unit that has a value.
unit_leaders <- function(has_value, units) {
  which(has_value)[match(units, units[has_value], incomparables = NA)]
}

check_unit_constant <- function(values, units, subject, advice = "") {
  leaders <- unit_leaders(!is.na(values), units)
  # Scores worked out row by row can differ in their last digits.
  differs <- if (is.double(values)) abs(values - values[leaders]) > 1e-10 * abs(values) else values != values[leaders]
  row <- which(differs)[1]
  if (!is.na(row)) fail("data", "%s rows %d and %d of one `unit` differ.%s", subject, leaders[row], row, advice)
  invisible(leaders)
}

# `frame` with each unit's one value of the columns that a formula or names refer to, in all its rows.
spread_over_units <- function(frame, columns, units) {
  if (is.null(units)) return(frame)
  for (name in intersect(if (is.character(columns)) columns else all.vars(columns), names(frame))) {
    values <- read_covariate(frame[[name]], name)
    subject <- sprintf("`%s` is related to class, so it needs one value for each unit, but", name)
    leaders <- check_unit_constant(unclass(values), units, subject, " Summarise it by unit first.")
    frame[[name]] <- frame[[name]][ifelse(is.na(leaders), seq_along(leaders), leaders)]
  }
  frame
}

check_units <- function(problem) {
  if (is.null(problem$units)) return(problem)
  if (sample_size(problem) < 2) fail("data", "`unit` must have at least two units with rows that can be used.")
  if (!is.null(problem$clusters)) {
    clusters <- replace(problem$clusters, row_weights(problem) == 0, NA)
    check_unit_constant(clusters, problem$units, "A unit must lie within one `cluster`, but")
  }
  problem
}

# Each row's weight among the things that are put into classes. A unit's is on its first row that is used.
case_weights <- function(problem) {
  weights <- row_weights(problem)
  if (is.null(problem$units)) return(weights)
  is_first <- weights > 0 & !duplicated(replace(problem$units, weights == 0, NA))
  if (isTRUE(problem$frequencies)) as.double(is_first) else weights * is_first
}

case_noun <- function(problem) {
  if (is.null(problem$units)) "row" else "unit"
}

# The problem with the units, and the frequencies within them, of new rows.
read_new_units <- function(problem, frame) {
  if (is.null(problem$units)) return(problem)
  names <- problem$unit_columns
  if (is.null(names$unit)) fail("argument", "For new rows, `unit` must have been given as the name of a column.")
  check_columns_exist(names$unit, frame, "newdata")
  problem$units <- unit_codes(frame[[names$unit]])
  problem$weights <- if (isTRUE(names$weights %in% names(frame))) read_weights(names$weights, frame)
  problem
}

# A unit's posterior rests on the rows that the fit used, each as often as it occurred.
unit_evidence <- function(problem) {
  if (is.null(problem$units) || is.null(problem$weights)) return(NULL)
  repeats <- if (isTRUE(problem$frequencies)) problem$weights else as.double(problem$weights > 0)
  list(weights = repeats, frequencies = TRUE)
}

# A row that was left out still belongs to its unit's class.
share_posterior <- function(posterior, units) {
  if (is.null(units) || !anyNA(posterior)) return(posterior)
  posterior[unit_leaders(!is.na(posterior[, 1]), units), , drop = FALSE]
}

# The running total of the units' weights, and each one's input rows, as often as they occurred.
unit_pool <- function(problem) {
  weights <- row_weights(problem)
  check_count(row_total(problem), "weights", limits$simulated_values %/% 10)
  rows <- rep(seq_along(weights) + 0, if (isTRUE(problem$frequencies)) weights else weights > 0)
  leaders <- which(case_weights(problem) > 0)
  units <- factor(match(problem$units[rows], problem$units[leaders]), seq_along(leaders))
  list(ends = cumsum(case_weights(problem)[leaders]), rows = unname(split(rows, units)))
}
