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
    slots[c("matrix", "to", "from", "lhs", "op", "rhs", "term", "set", "default", "modifiers")], settings
  )
}

tells_classes_apart <- function(modifier) {
  !is.null(modifier) && (length(unique(modifier$fixed)) > 1 || length(unique(modifier$label)) > 1)
}

# The slots whose default of 0 or 1 sets a factor's origin or unit. Where the classes can differ in
# that, it need only be set in one of them.
reference_slots <- function(family) {
  is_default <- !is.na(family$default) & vapply(family$modifiers, function(one) is.null(one$fixed), TRUE)
  is_candidate <- is_default & family$is_varying & family$set %in% c("means", "variances")
  if (!any(is_candidate)) return(is_candidate)
  is_common <- !family$is_varying | vapply(family$modifiers, is_common_modifier, TRUE)
  loadings <- family$op == "=~"
  anchored <- family$to[family$op == "~1" & is_common & family$to <= family$indicators]
  with_origin <- family$from[loadings & family$to %in% anchored]
  with_unit <- family$from[loadings & is_common]
  is_candidate & ifelse(family$set == "means", family$to %in% with_origin, family$to %in% with_unit)
}

is_common_modifier <- function(modifier) {
  length(unique(modifier$label)) == 1 || (length(unique(modifier$fixed)) == 1 && !anyNA(modifier$fixed))
}

# With fewer classes than a `c(...)` has values, as for the one-class fit, the last values count.
new_table <- function(family, class_count, is_reference) {
  slot_count <- length(family$op)
  fixed <- matrix(family$default, slot_count, class_count)
  if (class_count > 1) fixed[is_reference, -if (family$is_grouped) 1 else class_count] <- NA
  start <- fixed * NA
  key <- row(fixed) + slot_count * (col(fixed) - 1L) * family$is_varying
  labels <- matrix(NA_character_, slot_count, class_count)
  by_class <- function(values) rev(rep_len(rev(values), class_count))
  for (at in which(lengths(family$modifiers) > 0)) {
    modifier <- family$modifiers[[at]]
    if (any(lengths(modifier[c("fixed", "label")]) > 1)) key[at, ] <- at + slot_count * (seq_len(class_count) - 1L)
    if (!is.null(modifier$fixed)) fixed[at, ] <- by_class(modifier$fixed)
    if (!is.null(modifier$start)) start[at, ] <- by_class(modifier$start)
    if (!is.null(modifier$label)) labels[at, ] <- by_class(modifier$label)
  }
  if (!all(is.na(labels))) {
    key <- labelled_keys(key, labels, family$term)
    fixed[is.na(fixed)] <- fixed[!is.na(fixed)][match(key[is.na(fixed)], key[!is.na(fixed)])]
  }
  is_free <- is.na(fixed)
  parameter <- array(0L, dim(fixed))
  parameter[is_free] <- match(key[is_free], unique(key[is_free]))
  list(parameter = parameter, value = replace(fixed, is_free, start[is_free]))
}

# Slots with one label get one key. A label can also be another slot's term, as from `equal()`.
labelled_keys <- function(key, labels, terms) {
  at <- which(!labels %in% c(NA, "", "NA"))
  named <- match(labels[at], terms)
  key[at] <- -match(labels[at], labels)
  key[at[!is.na(named)]] <- key[cbind(named, col(key)[at])[!is.na(named), , drop = FALSE]]
  key
}

add_tables <- function(family, class_counts) {
  is_reference <- if (max(class_counts) > 1) reference_slots(family)
  family$tables <- lapply(class_counts, new_table, family = family, is_reference = is_reference)
  check_count(max(vapply(family$tables, function(table) max(table$parameter), 0L), 1), "parameters", limits$parameters)
  family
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

check_identified <- function(family, circumstance = "") {
  found <- call_engine("factor_unidentified", list(family = family))
  at <- Position(length, found, nomatch = 0)
  if (at == 0) return(invisible())
  table <- family$tables[[at]]
  count <- ncol(table$value)
  if (count > 1 && !family$is_grouped) circumstance <- paste(" with", count_of_classes(count))
  fail(
    "argument", "The model is not identified%s: no data could determine %s. Fix some of them, or make them equal.",
    circumstance, quote_names(unique(class_terms(family, table)[table$parameter %in% found[[at]]]), 14)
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
