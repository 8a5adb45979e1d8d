constraint_kinds <- c(
  "equal_means", "equal_variances", "equal_covariances", "fixed_means", "fixed_variances", "zero_covariances"
)

# `constraints` as the engine takes them. `variables` holds one position for a mean and two for a
# variance or covariance; `values` is empty for equality across classes.
read_constraints <- function(constraints, variables, models, classes) {
  if (length(constraints) == 0) return(NULL)
  kinds <- names(constraints) %||% ""
  if (!is.list(constraints) || !all(kinds %in% constraint_kinds)) {
    fail("argument", "`constraints` must be a list with any of %s.", quote_names(constraint_kinds))
  }
  read <- function(value, kind) {
    if (endsWith(kind, "covariances")) {
      pairs <- constrained_pairs(value, kind, variables)
      return(lapply(pairs, new_constraint, if (kind == "zero_covariances") 0))
    }
    is_fixed <- startsWith(kind, "fixed")
    at <- constrained_variables(if (is_fixed) names(value) else value, kind, variables)
    values <- if (is_fixed) lapply(value, check_fixed_values, kind, classes) else list(NULL)
    Map(new_constraint, lapply(at, rep, 1 + endsWith(kind, "variances")), values)
  }
  entries <- unname(do.call(c, Map(read, constraints, kinds)))
  check_constraints_apply(entries, models, variables)
  if (length(entries) > 0) entries
}

new_constraint <- function(variables, values) {
  list(variables = variables, values = as.double(values))
}

constrained_variables <- function(names, kind, variables) {
  if (isTRUE(names)) return(seq_along(variables))
  if (!is.character(names) || length(names) == 0 || !all(names %in% variables)) {
    fail("argument", "`%s` in `constraints` must name variables among %s.", kind, quote_names(variables))
  }
  match(names, variables)
}

# Every pair within each set of variables.
constrained_pairs <- function(sets, kind, variables) {
  pairs_of <- function(set) {
    at <- sort(unique(constrained_variables(set, kind, variables)))
    if (length(at) < 2) fail("argument", "`%s` in `constraints` needs two or more variables in each set.", kind)
    utils::combn(at, 2, simplify = FALSE)
  }
  unique(do.call(c, lapply(if (is.list(sets)) sets else list(sets), pairs_of)))
}

check_fixed_values <- function(values, kind, classes) {
  given <- if (is.numeric(values)) values[!is.na(values)]
  lowest <- c(fixed_means = -limits$magnitude, fixed_variances = 0)[[kind]]
  if (length(given) == 0 || any(given <= lowest | given > limits$magnitude)) {
    fail("argument", "`%s` in `constraints` must hold finite numbers, and variances must be positive.", kind)
  }
  if (length(values) > 1 && !identical(classes, length(values))) {
    fail("argument", "`%s` has values for %d classes, so `classes` must be %2$d.", kind, length(values))
  }
  values
}

check_constraints_apply <- function(entries, models, variables) {
  targets <- lapply(entries, `[[`, "variables")
  sizes <- lengths(lapply(entries, `[[`, "values"))
  is_repeated <- duplicated(targets) | duplicated(targets, fromLast = TRUE)
  is_conflicting <- (is_repeated & sizes > 1) | (duplicated(Map(c, targets, sizes)) & sizes == 1)
  if (any(is_conflicting)) {
    name <- variables[unique(targets[is_conflicting][[1]])]
    fail("argument", "`constraints` has more than one rule for %s.", quote_names(name))
  }
  on_spread <- lengths(targets) == 2
  varying <- c("V", "VVI", "VVV", "equal_covariances")
  suitable <- c(varying, if (all(sizes[on_spread] <= 1)) c("E", "EEI", "EEE", "equal_variances"))
  if (any(on_spread) && !all(models %in% suitable)) {
    fail(
      "argument", "These `constraints` on variances or covariances do not suit `model` %s. Use %s.",
      enumerate(setdiff(models, suitable)), paste(suitable, collapse = ", ")
    )
  }
}
