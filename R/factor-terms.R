# Reads the terms and formulas in a model's lines. R's parser turns them into trees, which are never evaluated.

refuse_text <- function(advice) {
  stop(errorCondition(advice, class = "latentmix_unread"))
}

read_tree <- function(text) {
  tryCatch(str2lang(text), error = function(error) refuse_text("Check its `+`, `*`, commas and brackets."))
}

is_call_to <- function(tree, name, count = length(tree) - 1) {
  is.call(tree) && is.name(tree[[1]]) && as.character(tree[[1]]) %in% name && length(tree) == count + 1
}

operands_of <- function(tree) {
  operands <- unname(as.list(tree)[-1])
  if (length(operands) == 0 || any(vapply(operands, identical, TRUE, substitute()))) refuse_text("A value is missing.")
  operands
}

# The terms of a sum, as trees. `0.5?x` is short for `start(0.5)*x`.
read_sum <- function(text) {
  tree <- read_tree(gsub("\\(?(-?[0-9]*\\.?[0-9]+)\\)?\\s*\\?", "start(\\1)*", sub("^\\s*\\+", "", text)))
  terms <- list()
  while (is_call_to(tree, "+", 2)) {
    terms <- c(list(tree[[3]]), terms)
    tree <- tree[[2]]
  }
  c(list(tree), terms)
}

read_name <- function(tree) {
  if (is_call_to(tree, ":")) refuse_text("Make the product a column of the data, and name that.")
  if (!is.name(tree) || make.names(as.character(tree)) != as.character(tree)) {
    refuse_text("A term is a name, or one modifier and a name, as in `0.7*x1`. An intercept is `1`, as in `x1 ~ 5*1`.")
  }
  as.character(tree)
}

# A term's `name`, which is "1" for an intercept, and its `modifier`.
read_term <- function(tree, op) {
  if (op == "~" && identical(tree, 0)) return(list(name = "1", modifier = list(fixed = 0)))
  is_modified <- is_call_to(tree, "*", 2)
  target <- if (is_modified) tree[[3]] else tree
  if (identical(target, quote(intercept))) refuse_text("lavaan's syntax reserves the name `intercept`. Use another.")
  list(
    name = if (op == "~" && identical(target, 1)) "1" else read_name(target),
    modifier = if (is_modified) read_modifier(tree[[2]])
  )
}

# The `fixed` values, `start` values or `label`s, with one for all classes or one for each.
read_modifier <- function(tree) {
  is_wrapped <- is_call_to(tree, c("start", "label", "equal"))
  entries <- if (is_wrapped) operands_of(tree) else list(tree)
  entries <- do.call(c, lapply(entries, function(one) if (is_call_to(one, "c")) operands_of(one) else list(one)))
  if (is_call_to(tree, "start")) return(list(start = vapply(entries, read_number, 0)))
  is_label <- vapply(entries, function(entry) is.name(entry) || is.character(entry), TRUE)
  label <- replace(character(length(entries)), is_label, gsub("\\s", "", vapply(entries[is_label], as.character, "")))
  fixed <- replace(rep(NA_real_, length(entries)), !is_label, vapply(entries[!is_label], read_number, 0))
  if (is_wrapped && !all(is.na(fixed))) refuse_text("A label is a name, not a number.")
  # Among quoted labels, NA stands for none.
  has_values <- !all(is_label) && !(all(is.na(fixed)) && any(vapply(entries, is.character, TRUE)))
  c(if (has_values) list(fixed = fixed), if (any(is_label)) list(label = label))
}

# The arithmetic that a model may use, and each function's number of operands.
arithmetic <- c(`+` = 2, `-` = 2, `*` = 2, `/` = 2, `^` = 2, sqrt = 1, exp = 1, log = 1, abs = 1)

# A formula's numbers, labels and functions in postfix order: a list of `step`s, and the `value` or `label` of each.
postfix <- function(tree, advice) {
  step <- function(step, value = NA, label = "") list(step = step, value = as.double(value), label = label)
  if (is.numeric(tree)) return(step("number", value = tree))
  if (is.name(tree)) return(step("estimate", label = as.character(tree)))
  if (is_call_to(tree, c("(", "+"), 1)) return(postfix(tree[[2]], advice))
  if (is_call_to(tree, "-", 1)) tree <- call("-", 0, tree[[2]])
  if (!is_call_to(tree, names(which(arithmetic == length(tree) - 1)))) refuse_text(advice)
  do.call(Map, c(c, lapply(operands_of(tree), postfix, advice), list(step(as.character(tree[[1]])))))
}

read_number <- function(tree) {
  if (identical(tree, NA)) return(NA_real_)
  advice <- "A term can have a finite fixed value, a start value or a label. For two of them, repeat the term."
  formula <- postfix(tree, advice)
  if (any(formula$step == "estimate")) refuse_text(advice)
  value <- if (is.numeric(tree)) tree else delta_method(formula)[1]
  if (!is.finite(value)) refuse_text(advice)
  value
}
