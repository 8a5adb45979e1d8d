# The `exposure` of counts and the `trials` of binomial variables, both called sizes here. A margin has
# a fixed `size`, or the position of its sizes among the problem's `given` columns.

size_arguments <- c(poisson = "exposure", negbin = "exposure", binomial = "trials")

# Beyond these, doubles no longer hold a log-likelihood to four decimals.
most_count <- 1e10
most_trials <- 1e15

# The margins with their sizes, and the `given` columns as they are in `frame`.
add_sizes <- function(margins, frame, options) {
  arguments <- size_arguments[field(margins, "kind", "")]
  given <- list()
  for (argument in unique(size_arguments)) {
    sizes <- sizes_by_variable(options[[argument]], argument, names(margins)[arguments %in% argument], nrow(frame))
    for (variable in names(sizes)) {
      size <- sizes[[variable]]
      if (is.numeric(size) && length(size) == 1) {
        margins[[variable]]$size <- check_fixed_size(size, argument)
        next
      }
      name <- columns_named_by(size)[1] %||% sprintf("(%s of %s)", argument, variable)
      given[[name]] <- read_indicator(read_column_argument(size, argument, frame), name)
      margins[[variable]]$given <- match(name, names(given))
    }
  }
  list(margins = margins, given = given)
}

# An argument that is the same for all `variables`, or named by variable.
sizes_by_variable <- function(sizes, argument, variables, row_count) {
  if (length(variables) == 0 && !is.null(sizes)) {
    families <- names(size_arguments)[size_arguments == argument]
    fail("argument", "`%s` is for variables whose `family` is %s.", argument, paste(families, collapse = " or "))
  }
  is_by_row <- is.numeric(sizes) && length(sizes) == row_count && !all(names(sizes) %in% variables)
  if (is.null(names(sizes)) || is_by_row) sizes <- sapply(variables, function(variable) sizes, simplify = FALSE)
  sizes <- Filter(Negate(is.null), as.list(sizes))
  unknown <- setdiff(names(sizes), variables)
  if (length(unknown) > 0) {
    fail("argument", "`%s` names %s, but applies to %s.", argument, quote_names(unknown), quote_names(variables))
  }
  absent <- setdiff(variables, names(sizes))
  if (argument == "trials" && length(absent) > 0) {
    fail("argument", "The binomial variable %s needs `trials`: a number, or a column's name.", quote_names(absent))
  }
  sizes
}

# The columns that `exposure` or `trials` names.
size_columns <- function(sizes) {
  if (is.character(sizes)) sizes else if (is.list(sizes)) lapply(sizes, columns_named_by) else columns_named_by(sizes)
}

check_fixed_size <- function(size, argument) {
  is_valid <- is.finite(size) && size >= 1 / limits$magnitude && size <= most_trials
  if (!is_valid || (argument == "trials" && !is_whole(size))) {
    fail("argument", "`%s` must be a positive%s number.", argument, if (argument == "trials") " whole" else "")
  }
  as.double(size)
}

margin_sizes <- function(margin, given) {
  if (is.null(margin$given)) margin$size %||% 1 else given[[margin$given]]
}

fail_at_row <- function(is_wrong, values, name, cause) {
  row <- which(is_wrong)[1]
  if (!is.na(row)) fail("data", "`%s` is %s in row %d, which %s.", name, format(values[row], digits = 12), row, cause)
}

# Whole numbers, allowing for the error of arithmetic such as `proportion * 20`.
check_whole <- function(values, name, cause) {
  fail_at_row(abs(values - round(values)) > 1e-8 * pmax(1, pmin(abs(values), 1e5)), values, name, cause)
  round(values)
}

# A column's counts, checked against their sizes. Nothing out of nothing is a missing value.
read_counts <- function(column, name, margin, given) {
  counts <- read_indicator(if (is.logical(column)) as.double(column) else column, name)
  argument <- size_arguments[[margin$kind]]
  fail_at_row(counts < 0, counts, name, "is not a count. If it marks a missing value, make it NA")
  about <- function(cause) sprintf(cause, argument)
  counts <- check_whole(counts, name, about("is not a whole count. For a rate, give the count and its `%s`"))
  if (any(counts > most_count, na.rm = TRUE)) {
    fail("limit", "`%s` has a count above %g. Use the family \"lognormal\".", name, most_count)
  }
  sizes <- margin_sizes(margin, given)
  label <- names(given)[margin$given %||% 0]
  if (length(label) > 0) check_sizes(replace(sizes, is.na(counts), NA), label, argument)
  fail_at_row(!is.na(counts) & is.na(sizes), counts, name, about("lacks its `%s`. Fill that in, or make the count NA"))
  is_beyond <- if (argument == "trials") counts > sizes else counts > 0 & sizes == 0
  fail_at_row(is_beyond, counts, name, about("is more than its `%s` can give"))
  replace(counts, which(sizes == 0), NA)
}

check_sizes <- function(sizes, name, argument) {
  fail_at_row(sizes < 0, sizes, name, sprintf("is negative. `%s` is the size itself, not its logarithm", argument))
  fail_at_row(sizes > most_trials | (sizes > 0 & sizes < 1 / limits$magnitude), sizes, name, "is out of range")
  if (argument == "trials") fail_at_row(sizes != round(sizes), sizes, name, "is not a whole number of trials")
}

# The engine leaves out a row with a gap in `given`, but a size that no count uses is harmless.
fill_unused_sizes <- function(sizes) {
  is_usable <- !is.na(sizes) & sizes > 0
  replace(sizes, !is_usable, if (any(is_usable)) stats::quantile(sizes[is_usable], 0.5, type = 1, names = FALSE) else 1)
}
