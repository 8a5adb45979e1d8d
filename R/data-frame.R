# `data` as a plain data frame. Its columns are not copied unless it is a matrix.
as_plain_frame <- function(data, argument = "data") {
  if (is.data.frame(data)) {
    rows <- if (.row_names_info(data) > 0) attr(data, "row.names")
    return(new_frame(spread_columns(c(unclass(data))), nrow(data), rows))
  }
  if (is.null(data) || !is.atomic(data) || length(dim(data)) > 2) {
    fail(
      "argument", "`%s` must be a data frame, a matrix or a vector, not %s.",
      argument, quote_names(class(data)[1])
    )
  }
  rows <- if (is.matrix(data)) rownames(data) else names(data)
  columns <- if (is.matrix(data)) matrix_columns(data, "V") else list(x = data)
  new_frame(columns, NROW(data), if (!anyDuplicated(rows) && !anyNA(rows)) rows)
}

new_frame <- function(columns, row_count = length(columns[[1]]), row_names = NULL) {
  structure(columns, class = "data.frame", row.names = row_names %||% .set_row_names(row_count))
}

# SPSS's labels survive even where haven, which has the method for that, is not loaded.
take_frame_rows <- function(frame, rows) {
  take <- function(column) {
    if (!inherits(column, "haven_labelled")) return(column[rows])
    `attributes<-`(as.vector(unclass(column))[rows], attributes(column))
  }
  new_frame(lapply(frame, take), length(rows))
}

matrix_columns <- function(matrix, prefix) {
  names <- colnames(matrix) %||% character(ncol(matrix))
  is_unnamed <- is.na(names) | !nzchar(names)
  names[is_unnamed] <- paste0(prefix, which(is_unnamed))
  columns <- lapply(seq_len(ncol(matrix)), function(j) unname(matrix[, j]))
  stats::setNames(columns, names)
}

# A column can itself be a matrix, as after `data$z <- scale(data$x)`.
spread_columns <- function(columns) {
  if (!any(vapply(columns, is.matrix, TRUE))) return(columns)
  do.call(c, unname(Map(spread_column, columns, names(columns))))
}

spread_column <- function(column, name) {
  if (!is.matrix(column)) return(stats::setNames(list(column), name))
  columns <- matrix_columns(column, "")
  stats::setNames(columns, if (ncol(column) == 1) name else paste(name, names(columns), sep = "."))
}

# The names that `variables` picks, by name or by position.
check_variables <- function(variables, frame) {
  if (length(variables) > max(ncol(frame), limits$variables)) {
    fail("limit", "`variables` has %s, more than `data` has columns.", count_of(length(variables), "value"))
  }
  if (is_whole(variables) && all(variables >= 1 & variables <= ncol(frame))) {
    variables <- names(frame)[variables]
  }
  variables <- variables %||% names(frame)
  if (!is.character(variables)) {
    fail("argument", "`variables` must be the names or the positions of columns of `data`.")
  }
  if (length(variables) == 0) fail("data", "There are no variables to model.")
  if (length(variables) > limits$variables) {
    fail("limit", "A fit takes at most %d variables, not %d.", limits$variables, length(variables))
  }
  check_columns_exist(variables, frame, "data")
  if (is_unsplit(frame)) fail("data", "`data` has only the column `%s`. %s", variables[1], unsplit_advice)
  repeated <- c(variables[duplicated(variables)], names(frame)[duplicated(names(frame))])
  repeated <- intersect(variables, repeated)
  if (length(repeated) > 0) {
    fail("data", "%s occurs more than once. Give each column its own name.", quote_names(repeated))
  }
  variables
}

check_columns_exist <- function(names, frame, argument) {
  absent <- setdiff(names, names(frame))
  if (length(absent) > 0) {
    fail(
      c("column", "data"), "`%s` has no column %s. Its columns are %s.%s",
      argument, quote_names(absent), quote_names(names(frame), 12), explain_absent_columns(absent, frame)
    )
  }
}
