# Categorical indicators: from columns as users have them to numeric codes, and back.

most_levels <- 50

# A margin with the `codes` that the engine sees, their `labels`, and what `type` of column they came
# from. Numbers are their own codes; other levels, which are `stored` as text, count from 1, or from 0
# if there are two.
categorical_margin <- function(column, name, family) {
  values <- category_values(column, name)
  is_number <- is.numeric(values)
  levels <- if (is_number) sort(unique(values)) else levels(droplevels(values))
  check_level_count(length(levels), name)
  if (is_number) check_whole(values, name, "is not a category. If it is one, make the column a factor")
  if (is.character(column) && !is_number) check_text_levels(levels, column, name, family)
  list(
    kind = "categorical", codes = as.double(if (is_number) levels else seq_along(levels) - (length(levels) == 2)),
    labels = value_labels(levels, column), stored = if (!is_number) levels,
    type = if (is_number) "number" else if (is.logical(column)) "logical" else "factor",
    is_ordered = family == "ordinal" || (family != "nominal" && (is_number || is.ordered(column)))
  )
}

# Numbers, or else a factor. Blanks are missing, and text that is all numbers is read as numbers.
category_values <- function(column, name) {
  if (inherits(column, "haven_labelled")) column <- drop_spss_missing(column)
  if (is.logical(column)) return(factor(column, c(FALSE, TRUE)))
  if (!is.character(column) && !is.factor(column)) return(read_indicator(column, name))
  distinct <- if (is.factor(column)) levels(column) else unique(column)
  text <- clean_text(distinct)
  rows <- match(column, distinct)
  if (is.factor(column)) return(factor(text, unique(text))[rows])
  numbers <- suppressWarnings(as.numeric(text))
  if (identical(is.finite(numbers), !is.na(text))) return(numbers[rows])
  factor(text, sort(unique(text), method = "radix"))[rows]
}

clean_text <- function(text) {
  is_broken <- !validEnc(text)
  text[is_broken] <- encodeString(text[is_broken])
  text <- trimws(enc2utf8(text), whitespace = "[\\h\\v]")
  replace(text, !nzchar(text), NA)
}

# SPSS's or Stata's value labels, where a value has one of its own.
value_labels <- function(values, column) {
  labels <- attr(column, "labels", exact = TRUE)
  text <- clean_text(as.character(names(labels)))[match(values, labels)]
  is_unusable <- is.na(text) | text %in% text[duplicated(text)]
  ifelse(is_unusable, if (is.numeric(values)) format(values, trim = TRUE, scientific = FALSE) else values, text)
}

check_level_count <- function(count, name) {
  if (count > most_levels) {
    fail(
      "limit", "`%s` has %s, and a categorical variable can have %d. %s", name, count_of(count, "distinct value"),
      most_levels, "If it is an identifier, leave it out with `variables`; if a score, give it another `family`."
    )
  }
}

# Typing mistakes would each become a category.
check_text_levels <- function(levels, column, name, family) {
  advice <- "If these are all categories, make the column a factor."
  if (family == "ordinal" && length(levels) > 2) {
    fail("data", "`%s` is text, so the order of its levels is unknown. Make it a factor.", name)
  }
  twins <- levels[tolower(levels) %in% tolower(levels)[duplicated(tolower(levels))]]
  if (length(twins) > 0) {
    fail("data", "`%s` has the values %s, which differ only in case. %s", name, quote_names(twins), advice)
  }
  if (sum(!is.na(suppressWarnings(as.numeric(levels)))) >= max(2, length(levels) / 2)) {
    fail("data", "Column `%s` mixes numbers and text: %s %s", name, explain_non_numeric(column), advice)
  }
}

# A column's codes. A value may be given as it was fitted or by its label, and is NA only if missing.
category_codes <- function(column, name, margin) {
  values <- category_values(column, name)
  at <- if (is.numeric(values) && margin$type == "number") {
    match(values, margin$codes)
  } else {
    if (is.numeric(values)) values <- factor(values, labels = value_labels(sort(unique(values)), column))
    match_levels(values, margin)
  }
  row <- which(is.na(at) & !is.na(values))[1]
  if (!is.na(row)) {
    fail(
      "data", "`%s` has the new level `%s` in row %d. The fit knows %s; make other values NA.",
      name, as.character(values[row]), row, quote_names(margin$labels)
    )
  }
  margin$codes[at]
}

match_levels <- function(values, margin) {
  text <- levels(values)
  numbers <- ifelse(text %in% c("FALSE", "TRUE"), text == "TRUE", suppressWarnings(as.numeric(text)))
  at <- if (margin$type == "factor") match(text, margin$stored) else match(numbers, margin$codes)
  ifelse(is.na(at), match(text, margin$labels), at)[values]
}

decode_categories <- function(codes, margin) {
  switch(margin$type,
    number = codes,
    logical = codes == 1,
    factor = factor(codes, margin$codes, margin$labels, ordered = margin$is_ordered)
  )
}

has_thresholds <- function(margin) {
  margin$is_ordered || length(margin$codes) == 2
}

level_concerns <- function(margin, name) {
  odd <- margin$labels[grepl("^(na|n/a|nan|null|#n/a|#null!|missing|[.?-])$", margin$labels, ignore.case = TRUE)]
  if (length(odd) > 0) {
    sprintf("`%s` has the category %s, which looks like a mark for missing. If so, make it NA.", name, quote_names(odd))
  }
}
