# From lavaan's model syntax to statements: `lhs`, `op`, `rhs`, and a list of `modifiers` for each.

read_syntax <- function(model, argument = "model") {
  if (!is.character(model) || length(model) == 0 || anyNA(model)) {
    fail("argument", "`%s` must be text in lavaan's syntax, such as \"f =~ x1 + x2 + x3\".", argument)
  }
  text <- paste(model, collapse = "\n")
  parsed <- parse_syntax(text)
  if (inherits(parsed, "condition")) fail_unparsed(text, parsed)
  modifiers <- c(list(NULL), attr(parsed, "modifiers"))[parsed$mod.idx + 1]
  statements <- list(lhs = parsed$lhs, op = parsed$op, rhs = parsed$rhs, modifiers = modifiers, text = text)
  for (constraint in attr(parsed, "constraints")) {
    fail_statement(text, constraint, "Use a label for parameters that are equal, as in `a*x1 + a*x2`.")
  }
  check_supported(statements)
  statements
}

# Where lavaan warns, it has guessed at what was meant.
parse_syntax <- function(text) {
  tryCatch(lavaan::lavParseModelString(text), error = identity, warning = identity)
}

syntax_lines <- function(text) {
  lines <- trimws(strsplit(gsub("[#!][^\n]*", "", text), "[\n;]")[[1]])
  lines <- lines[nzchar(lines)]
  is_continued <- startsWith(lines, "+") | c(FALSE, grepl("[+~]$", utils::head(lines, -1)))
  vapply(split(lines, cumsum(!is_continued)), paste, "", collapse = " ", USE.NAMES = FALSE)
}

fail_unparsed <- function(text, condition) {
  lines <- syntax_lines(text)
  if (length(lines) == 0) fail("argument", "The model is empty.")
  breaks <- function(at) inherits(parse_syntax(paste(lines[seq_len(at)], collapse = "\n")), "condition")
  line <- lines[Position(breaks, seq_along(lines), nomatch = 1)]
  reason <- gsub("\\s+", " ", sub("^lavaan[ A-Z]*:", "", conditionMessage(condition)))
  fail("argument", "The model's line `%s` cannot be read: %s", line, trimws(reason))
}

# Quotes the first line that has the statement's parts.
fail_statement <- function(text, statement, advice) {
  lines <- syntax_lines(text)
  bare <- gsub("\\s", "", lines)
  has <- function(part) grepl(part, bare, fixed = TRUE)
  operator <- sub("~1", "~", statement$op, fixed = TRUE)
  at <- order(-(2 * has(paste0(statement$lhs, operator)) + has(statement$lhs) + has(statement$rhs)))[1]
  fail("argument", "The model's line `%s` is not supported. %s", lines[at], advice)
}

refuse_statements <- function(statements, is_refused, advice) {
  if (!any(is_refused)) return(invisible())
  fail_statement(statements$text, lapply(statements[c("lhs", "op", "rhs")], `[`, which.max(is_refused)), advice)
}

check_supported <- function(statements) {
  refuse_statements(statements, !statements$op %in% c("=~", "~", "~~", "~1"), "Use `=~`, `~`, `~~` and `~ 1`.")
  refuse_statements(
    statements, grepl(":", statements$rhs, fixed = TRUE), "Make the product a column of the data, and name that."
  )
  is_plain <- function(modifier) {
    if (is.null(modifier)) return(TRUE)
    all(names(modifier) %in% c("fixed", "start", "label")) && !any(is.infinite(c(modifier$fixed, modifier$start)))
  }
  refuse_statements(
    statements, !vapply(statements$modifiers, is_plain, TRUE),
    "A term can have a finite fixed value, a start value or a label."
  )
  is_path <- statements$op %in% c("=~", "~")
  refuse_statements(statements, is_path & statements$lhs == statements$rhs, "A variable cannot depend on itself.")
}

# The number of values in each statement's `c(...)`, or 1.
modifier_widths <- function(statements) {
  vapply(statements$modifiers, function(modifier) max(1L, lengths(modifier)), 0L)
}
