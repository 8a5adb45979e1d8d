# Signs that a file was not the plain table that its reader took it for.

# Why columns that the user named are not in the frame, as far as that shows.
explain_absent_columns <- function(absent, frame) {
  present <- as_text(names(frame))
  similar <- present[spelling_key(present) %in% spelling_key(absent)]
  if (length(similar) > 0) return(sprintf(" Did you mean %s?", quote_names(similar)))
  top <- lapply(Filter(is_text, frame), function(column) as_text(utils::head(column, 20)))
  rows <- unlist(lapply(top, function(cells) which(grepl(absent[1], cells, fixed = TRUE))))
  if (length(rows) > 0) {
    return(sprintf(" Row %d holds that name: if lines stand above the header, read the file with `skip`.", min(rows)))
  }
  if (is_unsplit(frame)) paste0(" ", unsplit_advice) else ""
}

# What is left of a name without its case, spaces and punctuation.
spelling_key <- function(names) {
  gsub("[\\p{P}\\s]", "", tolower(as_text(names)), perl = TRUE)
}

is_text <- function(column) {
  is.character(column) || is.factor(column)
}

unsplit_advice <- "Each line was read as one value: give the file's separator, as in `sep = \";\"`."

is_unsplit <- function(frame) {
  length(frame) == 1 && is_text(frame[[1]]) && grepl(".[.,;\t].", as_text(names(frame))) && nrow(frame) > 0 &&
    all(grepl("[;\t]|,.*,|[^0-9],|,[^0-9]", as_text(utils::head(frame[[1]], 20))))
}

# Spreadsheets often end in a row of totals or averages, which would become a class of its own.
check_no_summary_row <- function(frame, variables) {
  columns <- Filter(is.numeric, unclass(frame)[intersect(variables, names(frame))])
  if (length(columns) == 0 || nrow(frame) < 6) return(invisible())
  filled <- if (anyNA(columns[[1]])) which(!is.na(columns[[1]])) else seq_len(nrow(frame))
  rows <- filled[seq.int(to = length(filled), length.out = max(min(length(filled) - 5, 4), 0))]
  cells <- unlist(lapply(unclass(frame), function(column) if (is_text(column)) as.character(column[rows])))
  pattern <- "^\\W*((grand )?totals?|sum|mean|average)\\W*$"
  labelled <- rep_len(rows, length(cells))[grepl(pattern, cells, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)]
  for (row in rows) {
    kind <- summary_kind(row, columns, row %in% labelled)
    if (!is.null(kind)) {
      fail(
        "data", "Row %d holds the %s of %s over the rows above it. Remove it, and any like it: it is not a case.",
        row, kind, quote_names(names(columns), 4)
      )
    }
  }
}

# A total stands out by its size. An average does not, so it must say what it is.
summary_kind <- function(row, columns, is_labelled) {
  first <- as.double(columns[[1]])
  if (!is_labelled && !isTRUE(abs(first[row]) > 3 * max(abs(first[seq_len(row - 1)]), na.rm = TRUE))) return(NULL)
  # In a handful of rows, an outlier can equal the sum of the others by chance.
  if (!is_labelled && row <= 20) return(NULL)
  matches <- function(summarise) {
    all(na.rm = TRUE, vapply(lapply(columns, as.double), function(values) {
      above <- values[seq_len(row - 1)]
      # A sheet may have been saved with its figures rounded.
      slack <- 0.05 * stats::sd(above, na.rm = TRUE) + 1e-4 * abs(values[row])
      abs(values[row] - summarise(above, na.rm = TRUE)) <= slack
    }, TRUE))
  }
  if (matches(sum)) "total" else if (is_labelled && matches(mean)) "average"
}

# Categories that are probably one, typed in two ways.
spelling_note <- function(levels, name) {
  keys <- sub("[.]$", "", gsub("\\s+", " ", tolower(as_text(levels))))
  twins <- levels[keys %in% keys[duplicated(keys)]]
  if (length(twins) > 0) {
    sprintf("`%s` has the values %s, which count as different. Is that a slip in typing?", name, quote_names(twins))
  }
}
