# The left-hand side of a regression mixture's formula.

# An outcome has its `expression` and `name`, a `margin` as in independent-variables.R, the name of the
# column of `sizes` if it has one, and the expression for the `failures` if it is a cbind().
describe_outcome <- function(expression, distribution, frame, options, environment) {
  is_pair <- is_outcome_pair(expression, distribution, options)
  value <- if (is_pair) expression[[2]] else expression
  outcome <- list(
    expression = expression, value = value, failures = if (is_pair) expression[[3]], environment = environment,
    name = if (is.name(value)) as.character(value) else deparse1(value)
  )
  is_binary <- distribution == "binomial" && !is_pair && is.null(options$trials)
  margin <- list(kind = distribution)
  if (is_binary) margin <- binary_margin(evaluate_columns(value, frame, environment), outcome$name)
  if (is_pair) options$trials <- 1
  sized <- add_sizes(stats::setNames(list(margin), outcome$name), frame, options)
  c(outcome, list(margin = sized$margins[[1]], sizes = names(sized$given), given = sized$given))
}

is_outcome_pair <- function(expression, distribution, options) {
  is_pair <- is.call(expression) && identical(expression[[1]], quote(cbind))
  if (is_pair && (distribution != "binomial" || length(expression) != 3 || !is.null(options$trials))) {
    fail("argument", "`formula` takes one outcome, or a binomial `cbind(successes, failures)` without `trials`.")
  }
  is_pair
}

binary_margin <- function(column, name) {
  values <- stats::na.omit(category_values(column, name))
  if (length(unique(values)) > 2 || (is.numeric(values) && !is_whole(c(0, values)))) {
    advice <- if (is.numeric(values)) "For successes out of several, give counts and `trials`." else "Merge them."
    fail("data", "`%s` is not binary: it has the values %s. %s", name, quote_names(sort(unique(values)), 4), advice)
  }
  categorical_margin(column, name, "binary")
}

# An expression of the data's columns, in which SPSS's codes for missing are NA.
evaluate_columns <- function(expression, frame, environment) {
  if (is.name(expression)) return(frame[[as.character(expression)]])
  columns <- expression_columns(expression, frame)
  values <- explain_design_error(eval(expression, columns, environment))
  if (NCOL(values) != 1 || length(values) != nrow(frame)) {
    fail("argument", "`%s` in `formula` must give one value for each row.", deparse1(expression))
  }
  is_undefined <- if (is.double(values)) is.nan(values) & !Reduce(`|`, lapply(columns, is.na))
  if (any(is_undefined)) fail("data", "`%s` is undefined in row %d.", deparse1(expression), which(is_undefined)[1])
  drop(values)
}

expression_columns <- function(expression, frame) {
  read <- function(column) if (inherits(column, "haven_labelled")) drop_spss_missing(column) else column
  new_frame(lapply(frame[all.vars(expression)], read), nrow(frame))
}

read_expression <- function(expression, frame, environment) {
  read_indicator(evaluate_columns(expression, frame, environment), deparse1(expression))
}

# Each row's exposure or trials; NULL if all have 1.
outcome_sizes <- function(outcome, given, row_count) {
  sizes <- margin_sizes(outcome$margin, given)
  if (!identical(sizes, 1)) rep_len(replace(sizes, sizes == 0, NA), row_count)
}

# The problem's `columns`, with the `exposure`, or the `given` column of `trials`.
read_response <- function(outcome, frame, given) {
  column <- evaluate_columns(outcome$value, frame, outcome$environment)
  margin <- outcome$margin
  if (!is.null(outcome$failures)) {
    read <- function(column, name) read_counts(column, name, list(kind = "binomial", size = most_trials), NULL)
    failures <- read(evaluate_columns(outcome$failures, frame, outcome$environment), deparse1(outcome$failures))
    given <- list(trials = read(column, outcome$name) + failures)
    column[is.na(failures)] <- NA
    outcome$margin <- margin <- list(kind = "binomial", given = 1)
  }
  values <- switch(margin$kind,
    normal = read_indicator(column, outcome$name),
    categorical = match(category_codes(column, outcome$name, margin), margin$codes) - 1,
    read_counts(column, outcome$name, margin, given)
  )
  sizes <- outcome_sizes(outcome, given, nrow(frame))
  list(
    columns = stats::setNames(list(values), outcome$name), exposure = if (margin$kind == "poisson") sizes,
    trials = if (margin$kind == "binomial" && !is.null(sizes)) list(`(trials)` = sizes)
  )
}

decode_outcome <- function(columns, fit) {
  margin <- fit$problem$family$outcome$margin
  if (margin$kind == "categorical") columns[[1]] <- decode_categories(margin$codes[columns[[1]] + 1], margin)
  columns
}

# Adds to a simulated outcome what the formula needs to make it again, where that is plain.
outcome_sources <- function(columns, given, fit) {
  outcome <- fit$problem$family$outcome
  has_form <- function(expression, form) is.call(expression) && identical(expression[-2], form)
  with_column <- function(expression, values) {
    if (is.name(expression)) replace(columns, as.character(expression), list(values)) else columns
  }
  if (has_form(outcome$value, quote(log()))) return(with_column(outcome$value[[2]], exp(columns[[1]])))
  if (is.null(outcome$failures)) return(columns)
  # As in `cbind(right, items - right)`.
  if (has_form(outcome$failures, call("-", outcome$value))) return(with_column(outcome$failures[[2]], given$`(trials)`))
  with_column(outcome$failures, given$`(trials)` - columns[[1]])
}
