# Factor models as populations, and their true values as an analysis identifies them.

is_factor_model <- function(fit) {
  identical(fit$problem$family$name, "factor")
}

stated_factors <- function(syntax, frame, class_count) {
  measured <- factor_population(syntax, class_count)
  variables <- names(measured$problem$columns)
  given <- names(measured$problem$given)
  normal <- setdiff(given, names(frame))
  frame <- with_normals(frame, given)
  frame[variables] <- even_normals(nrow(frame), ncol(frame) + seq_along(variables))
  rows <- read_factor_columns(frame, variables, given)
  measured$problem[names(rows)] <- rows
  measured$parameters <- measured$parameters[c("proportions", "values")]
  c(new_population(measured, frame, normal), list(is_stated_factors = TRUE))
}

# An analysis in which every parameter that the population states is free.
freed_factors <- function(population, classes) {
  family <- population$problem$family
  values <- population$parameters$values
  is_kept <- lengths(family$modifiers) > 0 & family$op != "~1"
  differs <- rowSums(values != values[, 1]) > 0
  # Loadings come first, so that each factor's first stays its marker.
  model <- paste(family$lhs, family$op, family$rhs)[is_kept]
  if (population$classes == 1) return(analysis_model(fit_cfa, model = model))
  varying <- c(if (any(differs & family$set == "means")) "means", family$term[differs & family$set != "means"])
  if (!is.null(population$group)) return(analysis_model(fit_cfa, model = model, group = population$group))
  analysis_model(fit_fmm, model = model, classes = classes, varying = varying, covariates = population$design$terms)
}

# Slots by classes, for the slots of `fit`. A factor has no unit or origin of its own, so the
# population's are changed to those that the fit's fixed parameters give it.
factor_truth <- function(fit, population) {
  family <- fit$problem$family
  own <- population$problem$family
  at <- match(family$term, own$term)
  at[is.na(at)] <- match(turned_terms(family), own$term)[is.na(at)]
  truth <- unname(population$parameters$values[at, , drop = FALSE])
  known <- c(population$variables, own$factors, names(population$data), "")
  truth[is.na(at) & family$lhs %in% known & family$rhs %in% known, ] <- 0
  call_engine("factor_truth", list(family = family, classes = fit$classes, truth = truth))
}

# The slot, among all classes', of each row of a factor model's parameter table; 0 or less for others.
table_slots <- function(table, fit) {
  as.integer(rownames(table)) - length(fit$parameters$proportions) - length(fit$parameters$logits)
}

# `estimate` (replications by the rows of `table`) with each factor whose sign is open turned to
# point the way of its true loadings.
orient_factors <- function(estimate, table, fit) {
  if (!is_factor_model(fit)) return(estimate)
  estimate[] <- call_engine("factor_orient", list(
    family = fit$problem$family, classes = fit$classes, estimate = estimate, replications = nrow(estimate),
    slots = pmax(table_slots(table, fit), 0L), truth = table$truth
  ))
  estimate
}

# Which group comes first in a study's sample is chance, so its groups are in the order of their levels.
study_group_order <- function(arguments, sample) {
  name <- columns_named_by(arguments[["group"]])
  column <- if (length(name) == 1) sample[[name]]
  arguments[["group_order"]] %||% if (is.factor(column)) levels(droplevels(column))
}
