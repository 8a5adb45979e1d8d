# A second table with the fit's rows, which merge() or sorting may have put in another order.

# `data` in the order of the fit's rows.
line_up_rows <- function(data, fit) {
  frame <- as_plain_frame(data)
  if (nrow(frame) != nrow(fit$data)) fail("data", "`data` must have the fit's %s.", count_of(nrow(fit$data), "row"))
  fitted <- comparable_columns(fit$data)
  given <- comparable_columns(frame)
  if (!any(names(fitted) %in% names(given))) given <- lapply(Filter(is_fractional, fitted), find_column, given)
  shared <- intersect(names(fitted), names(Filter(length, given)))
  if (identical(fitted[shared], given[shared])) return(frame)
  keys <- shared[mapply(has_same_values, fitted[shared], given[shared])]
  rows <- match_rows(fitted[keys], given[keys], fit$problem)
  if (length(keys) == 0 || anyDuplicated(row_codes(fitted[keys]))) {
    changed <- Filter(function(name) !is_recoding(fitted[[name]], given[[name]][rows]), setdiff(shared, keys))
    if (length(changed) > 0) fail_other_rows(changed)
  }
  if (!is.unsorted(rows)) return(frame)
  new_frame(take_frame_rows(frame, rows), length(rows), if (.row_names_info(frame) > 0) rownames(frame)[rows])
}

comparable_columns <- function(frame) {
  lapply(Filter(is.atomic, unclass(frame)), function(column) {
    if (inherits(column, "haven_labelled")) column <- drop_spss_missing(column)
    if (is.numeric(column)) as.double(column) else as.character(column)
  })
}

is_fractional <- function(values) {
  is.double(values) && any(values != round(values), na.rm = TRUE)
}

# A fit to a vector or a bare matrix has no names to go by.
find_column <- function(values, columns) {
  Find(function(column) has_same_values(values, column), columns)
}

has_same_values <- function(first, second) {
  identical(sort(first, method = "radix"), sort(second, method = "radix"))
}

# For each row, the first row that equals it.
row_codes <- function(columns) {
  refine <- function(codes, column) {
    pairs <- codes * as.double(length(column)) + match(column, column)
    match(pairs, pairs)
  }
  Reduce(refine, columns, 0)
}

# For each fitted row, its place among the `given` ones.
match_rows <- function(fitted, given, problem) {
  rows <- seq_along(problem$columns[[1]])
  if (identical(fitted, given)) return(rows)
  codes <- row_codes(Map(c, fitted, given))
  own <- codes[rows]
  other <- codes[-rows]
  # Rows with the same keys may change places only if the fit cannot tell them apart.
  used <- c(problem$columns, problem$given, problem$covariates, problem[c("weights", "units", "clusters", "labels")])
  is_unambiguous <- all(vapply(Filter(length, used), function(values) identical(c(values), values[own]), TRUE))
  if (!is_unambiguous || !has_same_values(own, other)) fail_other_rows(names(fitted)[!mapply(identical, fitted, given)])
  replace(rows, order(own), order(other))
}

# Whether a column was only scaled, relabelled or cleaned.
is_recoding <- function(fitted, given) {
  is_known <- !is.na(fitted) & !is.na(given)
  fitted <- fitted[is_known]
  given <- given[is_known]
  if (!is.double(fitted) || !is.double(given)) return(identical(given, given[match(fitted, fitted)]))
  !is.unsorted(given[order(fitted, given)]) || !is.unsorted(given[order(-fitted, given)])
}

fail_other_rows <- function(names) {
  fail(
    "data", "`data` differs from the fit's data in %s, and the shared columns do not say which row is which. %s",
    quote_names(names), "Put its rows in the fit's order and drop any changed column, or give both an identifier."
  )
}
