# The chosen columns as a named list of doubles, finite or missing.
read_indicators <- function(frame, variables) {
  Map(read_indicator, unclass(frame)[match(variables, names(frame))], variables)
}

read_indicator <- function(column, name) {
  if (inherits(column, "haven_labelled")) column <- drop_spss_missing(column)
  is_blank <- is.logical(column) && all(is.na(column))
  if (!is.numeric(column) && !inherits(column, "difftime") && !is_blank) {
    fail("data", "Column `%s` is not numeric: %s", name, explain_non_numeric(column))
  }
  values <- as.double(column)
  if (max(-min(values, 0, na.rm = TRUE), values, na.rm = TRUE) > limits$magnitude) {
    row <- which.max(abs(values))
    advice <- if (is.finite(values[row])) "Rescale it." else "Was it divided by 0, or a log of 0?"
    fail("data", "Column `%s` has the value %g in row %d. %s", name, values[row], row, advice)
  }
  values
}

drop_spss_missing <- function(column) {
  values <- as.vector(unclass(column))
  range <- attr(column, "na_range") %||% c(Inf, -Inf)
  values[values %in% attr(column, "na_values") | (values >= range[1] & values <= range[2])] <- NA
  values
}

# A sample value and the likely reason that a column did not come out as numbers.
explain_non_numeric <- function(column) {
  if (is.logical(column)) return("it holds TRUE and FALSE, which need `family` = \"categorical\".")
  if (!is.character(column) && !is.factor(column)) {
    return(sprintf("it has class `%s`. Convert it, or leave it out.", class(column)[1]))
  }
  # encodeString() also makes text in a wrong encoding safe to search.
  text <- trimws(encodeString(as.character(column), na.encode = FALSE))
  is_filled <- !is.na(text) & nzchar(text)
  is_number <- !is.na(suppressWarnings(as.numeric(text)))
  odd_rows <- which(is_filled & !is_number)
  row <- c(odd_rows, which(is_filled), 1)[1]
  cause <- if (length(odd_rows) == 0) {
    "Its numbers are stored as text or as a factor: convert it with as.numeric(as.character())."
  } else if (grepl("^[-+]?[0-9. ]*,[0-9]", text[row])) {
    "That looks like a decimal comma, or a thousands separator: read the file with dec = \",\"."
  } else if (grepl("[0-9] ?%$", text[row])) {
    "Remove the percent signs and convert it with as.numeric()."
  } else if (any(is_number)) {
    "Correct that cell or, if it marks a missing value, list it in `na.strings` when reading."
  } else {
    "Choose the numeric columns with `variables`, or model categories with `family` = \"categorical\"."
  }
  sprintf("row %d holds \"%s\". %s", row, strtrim(text[row], 60), cause)
}

# What a fit needs of its indicators, beyond being numbers.
check_variation <- function(indicators) {
  row_count <- length(indicators[[1]])
  if (row_count < 2) {
    fail("data", "`data` has %s that can be used; a fit needs at least 2.", count_of(row_count, "row"))
  }
  is_empty <- vapply(indicators, function(values) anyNA(values) && all(is.na(values)), TRUE)
  if (any(is_empty)) {
    fail("data", "%s has no values. Leave it out with `variables`.", quote_names(names(which(is_empty))))
  }
  lowest <- vapply(indicators, min, 0, na.rm = TRUE)
  width <- vapply(indicators, max, 0, na.rm = TRUE) - lowest
  is_constant <- width <= 16 * .Machine$double.eps * abs(lowest)
  if (any(is_constant)) {
    fail(
      "data", "%s is constant: every row has the same value. Leave it out with `variables`.",
      quote_names(names(indicators)[is_constant])
    )
  }
  if (any(width < 1 / limits$magnitude)) {
    fail("limit", "%s varies too little. Rescale it.", quote_names(names(which.min(width))))
  }
}

identifier_pattern <- paste0(
  "(?i:(^|[^a-z])(id|identifier|rowid|rownames?|row[ ._]?(no|nr|num|number))$|^id[ ._])|[a-z]I[Dd]$|",
  "(?i:^(subj|subject|participant|speaker|respondent|case|pp)[ ._]?(id|no|nr|num|number)?$)"
)

check_no_identifier <- function(indicators) {
  found <- names(indicators)[unlist(Map(is_identifier, indicators, names(indicators)))]
  if (length(found) > 0) {
    fail(
      "data", "%s looks like a row number or an identifier. %s", quote_names(found),
      "Name the columns to model in `variables`, which may include it."
    )
  }
}

is_identifier <- function(values, name) {
  if (anyNA(values)) values <- values[!is.na(values)]
  if (length(values) == 0) return(FALSE)
  is_integral <- function(values) all(values == round(values))
  if (!is_integral(utils::head(values, 20)) || !is_integral(values)) return(FALSE)
  if (grepl(identifier_pattern, name, perl = TRUE, useBytes = TRUE)) return(TRUE)
  # Row numbers have gaps once rows have been filtered out.
  most_span <- if (is.unsorted(values)) 1.1 else if (name %in% c("X", "...1")) Inf else 2
  span <- max(values) - min(values) + 1
  length(values) >= 10 && span <= most_span * length(values) && !anyDuplicated(values)
}

# The columns that are exact linear functions of each other: NULL if none are, and empty too if there
# are too few rows to say.
dependent_columns <- function(indicators) {
  dependent <- engine_statistic("diagnose_dependence", columns = indicators)
  if (!is.null(dependent)) names(indicators)[dependent]
}
