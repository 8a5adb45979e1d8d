# Text and tables as Pandoc's Markdown.

# Punctuation becomes character references, which no dialect reads as markup. A backslash would not
# do: R Markdown reads `\(` as the start of a formula. Signs and points within numbers are safe.
escape_markdown <- function(text) {
  text <- trimws(gsub("[[:space:][:cntrl:]]+", " ", as_text(text)))
  found <- gregexpr("(?![-.][0-9]|,)[!-/:-@[-`{-~]|(?<=[-.])[-.]", text, perl = TRUE)
  regmatches(text, found) <- lapply(regmatches(text, found), function(marks) {
    sprintf("&#%d;", utf8ToInt(paste(marks, collapse = "")))
  })
  text
}

is_number_column <- function(cells) {
  all(grepl("^([-+<>\u2264 0-9.,()%*e]|NA|Inf|vs)*$", cells))
}

markdown_table <- function(table) {
  cells <- table$cells
  widths <- pmin(pmax(mapply(function(values, name) max(nchar(c(values, name))), cells, names(cells)), 3), 30)
  rules <- ifelse(vapply(cells, is_number_column, TRUE), "%s:", ":%s")
  row <- function(columns) paste0("| ", do.call(paste, c(unname(columns), sep = " | ")), " |")
  c(
    if (!is.null(table$caption)) c(paste("Table:", escape_markdown(table$caption)), ""),
    row(as.list(escape_markdown(names(cells)))), row(as.list(sprintf(rules, strrep("-", widths + 1)))),
    if (nrow(cells) > 0) row(lapply(cells, escape_markdown)), "",
    if (!is.null(table$note)) c(paste("*Note.*", escape_markdown(table$note)), "")
  )
}

# Our messages set names between backticks, which a document shows as quotation marks.
markdown_prose <- function(text) {
  escape_markdown(gsub("(?<!\\S)`([^`]+)`(?![[:alnum:]`])", "\u2018\\1\u2019", as_text(text), perl = TRUE))
}

markdown_list <- function(items) {
  if (length(items) > 0) c(paste("-", markdown_prose(items)), "")
}
