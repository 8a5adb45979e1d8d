# Factor models as a family: see family.R.

factor_family <- function() {
  list(
    title = function(fit) "Factor mixture",
    describe_model = describe_factor_model,
    complete = complete_factor,
    collapse_advice = function(candidate, problem) "Try fewer classes, or fewer parameters in `varying`.",
    caveat = function(candidate, problem) {
      if (length(candidate$boundary) == 0) return(NULL)
      if (problem$family$is_bounded) "a variance is at its bound" else "Heywood case"
    },
    moments = function(parameters, problem) {
      rownames(parameters$values) <- problem$family$term
      if (length(parameters$means) > 0) parameters else with_factor_moments(parameters, problem)
    },
    slots = factor_slots,
    held = held_variances,
    read_start = read_factor_start,
    read_rows = function(frame, fit) read_factor_columns(frame, fit$variables, names(fit$problem$given)),
    given_names = function(fit) names(fit$problem$given),
    is_nested = is_nested_factor,
    truth = function(table, fit, population) {
      if (is_same_family(fit, population)) factor_truth(fit, population)[table_slots(table, fit)] else NA
    },
    concerns = improper_note,
    summarise = summarise_factor,
    tables = factor_tables,
    plots = factor_plots
  )
}

check_factor_fit <- function(fit) {
  fit <- as_fit(fit)
  if (!identical(fit$problem$family$name, "factor")) {
    fail("argument", "`fit` must be a result of fit_cfa() or fit_fmm().")
  }
  fit
}

complete_factor <- function(problem, options) {
  check_factor_columns(problem)
  # The one-class fit may be there only for NEC, which needs no more than its likelihood.
  problem$family <- add_tables(problem$family, union(1L, options$classes), checked = options$classes)
  asked <- Filter(function(table) ncol(table$value) %in% options$classes, problem$family$tables)
  if (any(vapply(asked, function(table) ncol(table$value) > 1 && !any(differs_by_class(table)), TRUE))) {
    fail("argument", "No parameter of the model differs between classes. Name some in `varying`.")
  }
  problem
}

describe_factor_model <- function(fit) {
  family <- fit$problem$family
  is_varying <- differs_by_class(table_for(family, fit$classes))
  sets <- sub("^(means|variances)$", "factor \\1", chartr("_", " ", unique(family$set[is_varying])))
  paste0(count_of(length(family$factors), "factor"), if (length(sets) > 0) paste("; varying:", enumerate(sets)))
}

slot_kinds <- c(
  loadings = "loading", regressions = "regression", residuals = "residual_variance", variances = "factor_variance",
  intercepts = "intercept", means = "factor_mean", residual_covariances = "residual_covariance",
  factor_covariances = "factor_covariance"
)

# The free parameters are reported, once for all classes where those share them.
factor_slots <- function(slots, fit) {
  family <- fit$problem$family
  table <- table_for(family, fit$classes)
  differs <- differs_by_class(table)
  is_free <- as.vector(table$parameter > 0)
  list(
    term = as.vector(class_terms(family, table, class_labels(fit))), kind = unname(slot_kinds[family$set]),
    variable = family$term, range = ifelse(family$set %in% c("residuals", "variances"), "positive", "real"),
    is_reported = is_free & (differs | col(table$value) == 1) & (family$has_means | family$op != "~1"),
    class = ifelse(differs & table$parameter >= 0, col(table$value), NA_integer_),
    lhs = family$lhs, op = family$op, rhs = family$rhs, free = is_free
  )
}

# Values are matched by term, so an earlier fit of another model is a start too.
read_factor_start <- function(parameters, problem, options) {
  proportions <- parameters$proportions
  values <- parameters$values
  is_complete <- is_finite_numbers(proportions) && all(proportions > 0) && is.numeric(values) &&
    identical(ncol(values), length(proportions)) && !any(is.infinite(values))
  if (!is_complete || !any(rownames(values) %in% problem$family$term)) {
    fail(
      "argument", "As a list, `starts` needs positive `proportions`, and `values`: %s, such as `%s`.",
      "a matrix with a column for each class and rows named by term", problem$family$term[1]
    )
  }
  values <- values[match(problem$family$term, rownames(values)), , drop = FALSE]
  list(proportions = proportions / sum(proportions), values = values + 0)
}

# By nesting and equivalence testing (Bentler & Satorra 2010): the freer model must be able to
# reproduce the moments that the other implies.
is_nested_factor <- function(inner, outer) {
  given <- lapply(list(inner = inner, outer = outer), function(fit) names(fit$problem$given))
  if (!all(given$inner %in% given$outer)) return(FALSE)
  request <- list(
    parameters = outer$parameters, inner = factor_solution(inner),
    indicator_places = match(outer$variables, inner$variables),
    given_places = match(given$outer, given$inner, 0L)
  )
  call_engine("factor_can_express", c(outer$problem, request))
}

# For places among all classes' slots, whether the node there covaries with no other.
is_lone_variance <- function(family, at) {
  is_zero <- Reduce(`&`, lapply(family$tables, function(table) rowSums(table$parameter > 0 | table$value != 0) == 0))
  is_pair <- family$op == "~~" & family$to != family$from & !is_zero
  !family$to[(at - 1) %% length(family$to) + 1] %in% c(family$to[is_pair], family$from[is_pair])
}

held_variances <- function(table, fit) {
  at <- if (fit$problem$family$is_bounded) chosen_candidate(fit)$boundary
  seq_along(fit$parameters$values) %in% at[is_lone_variance(fit$problem$family, at)]
}

improper_note <- function(fit) {
  at <- chosen_candidate(fit)$boundary
  if (length(at) == 0) return(NULL)
  family <- fit$problem$family
  terms <- class_terms(family, table_for(family, fit$classes), class_labels(fit))[at]
  is_alone <- is_lone_variance(family, at) | fit$parameters$values[at] < 0
  templates <- if (family$is_bounded) {
    c(
      "%s is at its bound of 0, and counts as fixed there. Without the bound it would be negative.",
      "The covariance matrix with %s is at its bound: a variance is 0 or a correlation is perfect."
    )
  } else {
    c(
      "Heywood case: %s is negative. The model may be wrong, or the sample too small for it.",
      "Heywood case: the covariance matrix with %s is not positive definite, as when a correlation exceeds 1."
    )
  }
  named <- lapply(list(terms[is_alone], terms[!is_alone]), unique)
  sprintf(templates, vapply(named, function(terms) paste(quote_names(terms), collapse = ""), ""))[lengths(named) > 0]
}

# Every slot, fixed ones included, apart from factor means that are 0 throughout.
summarise_factor <- function(fit, estimates) {
  table <- shown_slots(fit)
  at <- match(rownames(table), rownames(estimates$table))
  tests <- wald_columns(table$estimate, estimates$variance[at], estimates$degrees[at])
  tests$p.value[table$range != "real"] <- NA
  solution <- factor_solution(fit, given = given_moments(fit))
  standardized <- standardized_columns(call_engine("factor_standardize", solution), table, class_labels(fit))
  summary <- list(
    estimates = new_frame(c(table[c("term", "kind")], tests[-3], standardized)),
    indices = if (has_groups(fit)) try_fit_indices(fit)
  )
  summary$defined <- defined_table(estimates, fit)
  summary
}

# A value that classes share is standardised by each one's own variances. Where that matters, each has a column.
standardized_columns <- function(values, table, labels) {
  slot <- row(values)[table$slot]
  is_shared <- !duplicated(slot) & !duplicated(slot, fromLast = TRUE)
  if (!any(is_shared & differs_across(values)[slot])) return(list(standardized = values[table$slot]))
  of_class <- function(class) ifelse(is_shared | col(values)[table$slot] == class, values[slot, class], NA_real_)
  stats::setNames(lapply(seq_along(labels), of_class), sprintf("standardized[%s]", labels))
}

# The rows of the parameter table that a summary shows, with their place among the `slot`s.
shown_slots <- function(fit) {
  table <- parameter_table(fit)
  table <- table[!is.na(table$op), ]
  table$slot <- seq_len(nrow(table))
  is_hidden <- table$op == "~1" & (!fit$problem$family$has_means | (table$kind == "factor_mean" & is.na(table$class) &
    !table$free & table$estimate == 0))
  table <- table[!duplicated(table$term) & !is_hidden, ]
  table[order((table$slot - 1) %% length(fit$problem$family$op)), ]
}

factor_tables <- function(summary, digits) {
  titles <- c(
    loading = "Loadings", regression = "Regressions", factor_mean = "Factor means",
    factor_variance = "Factor variances", factor_covariance = "Factor covariances", intercept = "Intercepts",
    residual_variance = "Residual variances", residual_covariance = "Residual covariances"
  )
  parts <- split(summary$estimates[-2], factor(titles[summary$estimates$kind], titles), drop = TRUE)
  names(parts)[1] <- sprintf("%s (%s standard errors)", names(parts)[1], summary$type)
  tables <- lapply(parts, function(part) {
    shown <- format_estimates(part, digits)
    shown$std.error[is.na(part$std.error)] <- "-"
    is_scaled <- startsWith(names(part), "standardized")
    shown[is_scaled][is.na(part[is_scaled])] <- "-"
    shown[names(part) != "p.value" | !all(is.na(part$p.value))]
  })
  if (!is.null(summary$defined)) tables$`Defined parameters` <- format_estimates(summary$defined, digits)
  c(if (is.data.frame(summary$indices)) list(`Test of the model` = format_indices(summary$indices)), tables)
}
