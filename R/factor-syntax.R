# From lavaan's model syntax to statements: `lhs`, `op`, `rhs`, a list of `modifiers` for each, and any parameters
# that are `defined`. lavaan's own parser would run a modifier as R code.

read_syntax <- function(model, argument = "model") {
  if (!is.character(model) || length(model) == 0 || anyNA(model)) {
    fail("argument", "`%s` must be text in lavaan's syntax, such as \"f =~ x1 + x2 + x3\".", argument)
  }
  text <- gsub("\u02dc", "~", paste(as_text(model), collapse = "\n"), fixed = TRUE)
  lines <- lapply(syntax_lines(text), function(line) in_line(line, read_line(line)))
  is_definition <- vapply(lines, function(line) line$op == ":=", TRUE)
  if (all(is_definition)) fail("argument", "The model is empty.")
  of_lines <- function(name) do.call(c, lapply(lines[!is_definition], `[[`, name))
  statements <- list(lhs = of_lines("lhs"), op = of_lines("ops"), rhs = of_lines("rhs"), text = text)
  modifiers <- statements$modifiers <- of_lines("modifiers")
  statements$defined <- read_definitions(lines[is_definition], unlist(lapply(modifiers, `[[`, "label")))
  statements
}

# Says which line it is that `code` refuses.
in_line <- function(line, code) {
  tryCatch(code, latentmix_unread = function(error) {
    fail("argument", "The model's line `%s` is not supported. %s", line, conditionMessage(error))
  })
}

# A definition has a `name` and a `formula`. Any other line has the `lhs`, `ops`, `rhs` and `modifiers`
# of its statements.
read_line <- function(text) {
  parts <- regmatches(text, regexec("^([^~=:<>|%]*)(=\\s*~|~\\s*~|:=|~(?!\\s*\\*))(.*)$", text, perl = TRUE))[[1]]
  if (length(parts) == 0) {
    is_constraint <- grepl("==", text, fixed = TRUE)
    refuse_text(if (is_constraint) lavaan_advice[["constraints"]] else "Use `=~`, `~`, `~~`, `~ 1` and `:=`.")
  }
  line <- list(text = text, op = gsub("\\s", "", parts[3]))
  if (line$op == ":=") {
    advice <- "A definition can have labels, numbers, `+ - * / ^`, `sqrt()`, `exp()`, `log()` and `abs()`."
    return(c(line, list(name = read_name(read_tree(parts[2])), formula = postfix(read_tree(parts[4]), advice))))
  }
  left <- vapply(read_sum(parts[2]), read_name, "")
  terms <- lapply(read_sum(parts[4]), read_term, line$op)
  right <- vapply(terms, `[[`, "", "name")
  if (line$op != "~~" && any(left %in% right)) refuse_text("A variable cannot depend on itself.")
  modifiers <- lapply(unname(split(terms, factor(right, unique(right)))), merge_modifiers)
  right <- rep(unique(right), length(left))
  c(line, list(
    lhs = rep(left, each = length(modifiers)), ops = replace(rep(line$op, length(right)), right == "1", "~1"),
    rhs = replace(right, right == "1", ""), modifiers = rep(modifiers, length(left))
  ))
}

# A term is repeated to give it several modifiers, as in `NA*x1 + a*x1`.
merge_modifiers <- function(terms) {
  modifier <- do.call(c, lapply(terms, `[[`, "modifier"))
  if (anyDuplicated(names(modifier))) refuse_text("It gives one term two values or two labels.")
  modifier[intersect(c("fixed", "start", "label"), names(modifier))]
}

# A line without an operator continues the one before.
syntax_lines <- function(text) {
  lines <- trimws(strsplit(gsub("[#!][^\n]*", "", text), "[\n;]")[[1]])
  lines <- lines[nzchar(lines)]
  has_operator <- grepl("[~=:<>|%]", gsub("\"[^\"]*\"", "", lines))
  vapply(split(lines, cumsum(has_operator)), paste, "", collapse = " ", USE.NAMES = FALSE)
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

# The number of values in each statement's `c(...)`, or 1.
modifier_widths <- function(statements) {
  vapply(statements$modifiers, function(modifier) max(1L, lengths(modifier)), 0L)
}
