# Pieces of printed output.

# Numbers with fixed decimals, and "-" for those that do not exist.
format_fixed <- function(values, digits) {
  ifelse(is.na(values), "-", formatC(values, format = "f", digits = digits))
}

# A table of estimates or tests, without the columns that add least.
format_estimates <- function(table, digits) {
  hidden <- if ("odds.ratio" %in% names(table)) c("statistic", "conf.low", "conf.high")
  table <- table[!names(table) %in% c(hidden, if (all(is.na(table$level))) "level")]
  is_number <- vapply(table, is.double, TRUE) & names(table) != "p.value"
  table[is_number] <- lapply(table[is_number], formatC, digits = digits, format = "fg", flag = "#")
  if (!is.null(table$p.value)) table$p.value <- sub("^0.000$", "<0.001", format_fixed(table$p.value, 3))
  stats::setNames(table, sub("odds.ratio.", "", names(table), fixed = TRUE))
}

print_section <- function(title, value, ..., first = FALSE) {
  cat(if (!first) "\n", title, "\n", sep = "")
  print(value, ...)
}

print_notes <- function(notes) {
  if (length(notes) == 0) return(invisible())
  cat("", strwrap(paste("!", notes), width = getOption("width"), exdent = 2), sep = "\n")
}

# Users' text as valid UTF-8. Bytes that are not text in any known encoding are shown by their codes.
as_text <- function(values) {
  text <- as.character(values)
  is_unmarked_utf8 <- Encoding(text) == "unknown" & validUTF8(text)
  if (any(is_unmarked_utf8)) Encoding(text[is_unmarked_utf8]) <- "UTF-8"
  iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte")
}
