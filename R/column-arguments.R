# Arguments that refer to columns by their bare names.

# The name of a column if the argument is one, given bare (`weights = w`) or as `data$w`. As in lm(), a
# column hides a variable of the same name. `value` must be the caller's argument, not yet evaluated.
column_or_value <- function(expression, value, frame) {
  if (is.null(expression)) return(NULL)
  quosure <- eval.parent(as.call(list(rlang::enquo, substitute(value))))
  expression <- rlang::quo_get_expr(quosure)
  if (is_bare_column(expression, frame)) return(bare_column(expression, rlang::quo_get_env(quosure), frame))
  is_lookup <- rlang::is_call(expression, c("$", "[[", "[", "~"))
  columns <- if (is.call(expression) && !is_lookup) named_columns(frame, all.vars(expression))
  value <- evaluate_argument(expression, columns, rlang::quo_get_env(quosure))
  names <- if (!is.null(value)) names(Filter(function(column) identical(column, value), frame))
  if (length(names) == 1) names else value
}

is_bare_column <- function(expression, frame) {
  is.name(expression) && as.character(expression) %in% names(frame)
}

evaluate_argument <- function(expression, columns, environment) {
  if (!is.language(expression) || inherits(expression, "formula")) return(expression)
  tryCatch(eval(expression, columns, environment), error = function(error) {
    fail("argument", "`%s` is no column, and cannot be evaluated: %s.", deparse1(expression), conditionMessage(error))
  })
}

# A wrapper's variable that holds NULL, or the names of other columns, may be meant just as well as the column.
bare_column <- function(symbol, environment, frame) {
  name <- as.character(symbol)
  held <- tryCatch(get0(name, environment, ifnotfound = name), error = function(error) name)
  if (inherits(held, "formula")) held <- all.vars(held)
  if (is.null(held) || (is.character(held) && all(held %in% names(frame)) && !all(held == name))) {
    fail(
      "argument", "`%s` is both a column and a variable that holds %s. Write \"%s\" for the column, or !!%s for that.",
      name, if (is.null(held)) "NULL" else quote_names(held), name, name
    )
  }
  name
}

# The names that a selection such as `c(a:d, -b)` picks, or the value of any other argument. One that begins
# with a negation starts from all columns but the `reserved` ones.
select_columns <- function(quosure, frame, reserved = NULL) {
  scope <- list(frame = frame, reserved = reserved, environment = rlang::quo_get_env(quosure))
  pick_columns(rlang::quo_get_expr(quosure), scope)
}

pick_columns <- function(part, scope) {
  if (is_bare_column(part, scope$frame)) return(bare_column(part, scope$environment, scope$frame))
  if (is_negation(part)) return(setdiff(names(scope$frame), c(pick_names(part[[2]], scope), scope$reserved)))
  if (rlang::is_call(part, "(")) return(pick_columns(part[[2]], scope))
  if (rlang::is_call(part, "c")) return(Reduce(function(a, b) add_pick(a, b, scope), as.list(part)[-1], NULL))
  if (is_column_range(part, scope$frame)) {
    ends <- match(c(pick_names(part[[2]], scope), pick_names(part[[3]], scope)), names(scope$frame))
    return(names(scope$frame)[ends[1]:ends[2]])
  }
  evaluate_argument(if (rlang::is_call(part, "all_of", n = 1)) part[[2]] else part, NULL, scope$environment)
}

is_negation <- function(part) {
  rlang::is_call(part, c("-", "!"), n = 1)
}

is_column_range <- function(part, frame) {
  is_column <- function(end) is_bare_column(end, frame) || is.character(end)
  rlang::is_call(part, ":") && (is_column(part[[2]]) || is_column(part[[3]]))
}

pick_names <- function(part, scope) {
  picked <- pick_columns(part, scope)
  if (length(picked) > 0) check_variables(picked, scope$frame) else character()
}

add_pick <- function(names, part, scope) {
  is_removal <- is_negation(part) && !is.null(names)
  if (is_removal) setdiff(names, pick_names(part[[2]], scope)) else c(names, pick_names(part, scope))
}
