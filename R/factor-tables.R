# A factor model's `family`, as the engine reads it: the slots' `matrix`, `to` and `from`, and for each
# class count a table of slots by classes with
#   parameter  the free parameter's number, or 0
#   value      the fixed value, or else the start value or NA

new_factor_family <- function(slots, is_varying, settings) {
  roles <- slots$roles
  c(
    list(
      name = "factor", indicators = length(roles$indicators), factors = roles$factors,
      nodes = length(roles$indicators) + length(roles$factors), given = length(roles$given),
      is_varying = is_varying, is_numbered = any(vapply(slots$modifiers, tells_classes_apart, TRUE))
    ),
    slots[c("matrix", "to", "from", "lhs", "op", "rhs", "term", "set", "default", "modifiers")], settings,
    if (length(slots$defined) > 0) slots["defined"]
  )
}

tells_classes_apart <- function(modifier) {
  !is.null(modifier) && (length(unique(modifier$fixed)) > 1 || length(unique(modifier$label)) > 1)
}

# A label can be another slot's term, as from `equal()`.
numbered_modifiers <- function(family) {
  labels <- c(family$term, unlist(lapply(family$modifiers, `[[`, "label")))
  lapply(which(lengths(family$modifiers) > 0), function(slot) {
    modifier <- family$modifiers[[slot]]
    list(
      slot = slot, fixed = as.double(modifier$fixed), start = as.double(modifier$start),
      label = match(modifier$label, labels, 0L, incomparables = c(NA, "", "NA"))
    )
  })
}

# The model must be identified with the class counts that are `checked`.
add_tables <- function(family, class_counts, checked = NULL, circumstance = "") {
  found <- call_engine("factor_tables", list(
    family = family, varying = which(family$is_varying), modifiers = numbered_modifiers(family),
    classes = as.integer(class_counts), checked = as.integer(checked), most = limits$parameters
  ))
  family$tables <- found$tables
  check_count(max(vapply(family$tables, function(table) max(table$parameter), 0L), 1), "parameters", limits$parameters)
  for (count in checked) check_means_reached(family, table_for(family, count))
  at <- Position(length, found$unidentified)
  if (!is.na(at)) fail_unidentified(family, family$tables[[at]], found$unidentified[[at]], circumstance)
  family
}

# Factor means are 0 unless the syntax says otherwise, which is seldom meant where that leaves an indicator's mean at 0.
check_means_reached <- function(family, table) {
  is_unstated <- family$set == "means" & !is.na(family$default)
  for (class in seq_len(ncol(table$value))) {
    is_used <- table$parameter[, class] > 0 | table$value[, class] != 0
    is_path <- family$matrix == 1 & is_used
    to <- family$to[is_path]
    from <- family$from[is_path]
    stuck <- setdiff(seq_len(family$indicators), follow_paths(family$to[family$op == "~1" & is_used], from, to))
    sources <- setdiff(follow_paths(stuck, to, from), family$to[family$op == "=~"])
    factors <- paste(family$lhs[is_unstated & family$to %in% sources], collapse = " + ")
    if (!nzchar(factors)) next
    fail(
      "argument", "The model fixes the mean of %s at 0, since intercepts and factor means are both 0. %s",
      quote_names(family$lhs[family$op == "~1" & family$to %in% stuck]),
      sprintf("Add the line `%s ~ NA*1` to estimate the factor means, or `%1$s ~ 0*1` to keep them at 0.", factors)
    )
  }
}

# The `nodes`, and all that the paths lead to from them.
follow_paths <- function(nodes, from, to) {
  while (length(more <- setdiff(to[from %in% nodes], nodes)) > 0) nodes <- c(nodes, more)
  nodes
}

table_for <- function(family, class_count) {
  Find(function(table) ncol(table$value) == class_count, family$tables)
}

# Whether each slot differs between the classes of a table.
differs_by_class <- function(table) {
  fixed <- replace(table$value, table$parameter > 0, 0)
  rowSums(table$parameter != table$parameter[, 1] | fixed != fixed[, 1]) > 0
}

# Slots by classes: the term, with the class where that matters.
class_terms <- function(family, table, labels = seq_len(ncol(table$value))) {
  terms <- matrix(family$term, length(family$term), length(labels))
  at <- differs_by_class(table)
  terms[at, ] <- sprintf("%s[%s]", terms[at, ], rep(labels, each = sum(at)))
  terms
}

fail_unidentified <- function(family, table, parameters, circumstance) {
  count <- ncol(table$value)
  if (count > 1 && !family$is_grouped) circumstance <- paste(" with", count_of_classes(count))
  fail(
    "argument", "The model is not identified%s: no data could determine %s. Fix some of them, or make them equal.",
    circumstance, quote_names(unique(class_terms(family, table)[table$parameter %in% parameters]), 14)
  )
}

check_modifier_widths <- function(statements, counts, what) {
  widths <- modifier_widths(statements)
  advice <- sprintf("Its `c(...)` needs a value for each of the %s.", sprintf(what, enumerate(counts)))
  refuse_statements(statements, widths > 1 & (length(counts) > 1 | widths != counts[1]), advice)
}

# The indicators and covariates that a model names, from the data.
read_factor_columns <- function(frame, indicators, given) {
  check_variables(c(indicators, given), frame)
  numbers <- lapply(unclass(frame)[given], function(column) if (is.logical(column)) as.double(column) else column)
  columns <- list(columns = read_indicators(frame, indicators))
  if (length(given) > 0) columns$given <- Map(read_indicator, numbers, given)
  columns
}

check_factor_columns <- function(problem) {
  is_used <- row_weights(problem) > 0
  columns <- c(problem$columns, problem$given)
  if (!all(is_used)) columns <- lapply(columns, `[`, is_used)
  check_variation(columns)
  is_remote <- vapply(columns[names(problem$given)], function(x) abs(mean(x)) > 1e4 * stats::sd(x), TRUE)
  if (any(is_remote)) {
    fail("data", "The covariate %s is far from 0 for its spread. Centre it.", quote_names(names(which(is_remote))))
  }
  dependent <- dependent_columns(columns)
  if (length(dependent) > 0) {
    fail("data", "%s are linearly dependent, as when one is a total of others. Leave one out.", quote_names(dependent))
  }
  if (sample_size(problem) <= length(columns)) {
    fail(
      "data", "A factor model of %s needs more rows than that, and there are %d.",
      count_of(length(columns), "variable"), sample_size(problem)
    )
  }
}

# A problem on placeholder rows, and its parameters, from syntax that states the values as fixed or
# start values. As in lavaan's simulateData(), variances left out are 1 and other parameters 0.
factor_population <- function(syntax, classes = NULL, argument = "model") {
  statements <- read_syntax(syntax, argument)
  if (length(statements$defined) > 0) fail("argument", "A population has no `:=`. Put it in the model that is fitted.")
  classes <- classes %||% max(modifier_widths(statements))
  check_modifier_widths(statements, classes, "%s classes")
  slots <- new_slots(statements, "none")
  settings <- list(estimator = "ML", is_bounded = FALSE, is_grouped = FALSE, has_means = TRUE)
  family <- add_tables(new_factor_family(slots, logical(length(slots$op)), settings), classes)
  values <- family$tables[[1]]$value
  is_unstated <- seq_along(statements$op) %in% slots$statement[is.na(rowSums(values))]
  refuse_statements(statements, is_unstated, "In a population every term needs a value, as in `0.7*x1`.")
  values[is.na(values)] <- (slots$set %in% c("residuals", "variances"))[row(values)[is.na(values)]]
  family$tables <- list(list(parameter = array(0L, dim(values)), value = values))
  placeholder <- function(names) sapply(names, function(name) c(-1, 1), simplify = FALSE)
  problem <- list(columns = placeholder(slots$roles$indicators), family = family)
  if (family$given > 0) problem$given <- placeholder(slots$roles$given)
  parameters <- shape_parameters(list(proportions = rep(1 / classes, classes), values = values), problem)
  check <- function(class) check_covariance(as.matrix(parameters$covariances[, , class]), class)
  lapply(seq_len(classes), check)
  list(problem = problem, model = "FMM", parameters = parameters)
}
