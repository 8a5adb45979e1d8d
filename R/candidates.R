# A candidate is the result for one model and class count. It has `parameters` or a `collapse`.

search_candidates <- function(problem, models, classes, control, seed, starts = NULL, threads = NULL, ...) {
  search_grid(problem, new_grid(problem, models, classes, control, starts, ...), seed, threads)
}

search_grid <- function(problem, grid, seed, threads = NULL) {
  ask_for_candidates("search", problem, c(grid, list(seed = seed)), threads)
}

ask_for_candidates <- function(task, problem, request, threads = NULL) {
  request$design_effect <- design_effect(problem)
  found <- call_engine(task, c(problem, request), threads)
  found$candidates <- lapply(found$candidates, new_candidate, problem)
  found
}

climb_from_start <- function(problem, grid, start, threads = NULL) {
  one_class <- search_grid(problem, replace(grid, c("classes", "most_classes"), 1L), seed = 0, threads)$candidates
  # Plain EM steps decide which maximum the user's start leads to, as in other programs.
  control <- replace(grid$control, "accelerate_below", 1e-8)
  request <- c(start, list(models = field(one_class, "model", ""), control = control))
  found <- ask_for_candidates("climb", problem, request, threads)
  found$candidates <- Map(replace, found$candidates, "one_class_loglik", field(one_class, "loglik"))
  found
}

new_candidate <- function(found, problem) {
  named <- function(collapse) {
    replace(collapse, "variable", names(c(problem$columns, problem$given))[collapse$variable][1])
  }
  if (!is.null(found$set_aside)) found$set_aside$collapse <- named(found$set_aside$collapse)
  if (is.null(found$parameters)) return(replace(found, "collapse", list(named(found$collapse))))
  found$parameters <- shape_parameters(found$parameters, problem)
  if (!is.null(problem$family)) found$caveat <- family_of(problem)$caveat(found, problem)
  found
}

shape_parameters <- function(parameters, problem) {
  variables <- names(problem$columns)
  terms <- names(problem$covariates)
  dim <- length(variables)
  classes <- as.character(seq_len(length(parameters$proportions) - !is.null(problem$noise)))
  if (length(parameters$values) > 0) {
    parameters$values <- matrix(parameters$values, ncol = length(classes), dimnames = list(NULL, classes))
    parameters <- family_of(problem)$moments(parameters, problem)
  }
  shaped <- list(
    proportions = stats::setNames(parameters$proportions, c(classes, "noise")[seq_along(parameters$proportions)]),
    means = matrix(parameters$means, dim, dimnames = list(variables, classes)),
    covariances = array(
      parameters$covariances, c(dim, dim, length(classes)), list(variables, variables, classes)
    )
  )
  if (length(terms) > 0) shaped$logits <- matrix(parameters$logits, length(terms), dimnames = list(terms, classes))
  if (length(parameters$values) > 0) shaped$values <- parameters$values
  shaped
}

# One field of every candidate, with `absent` where it has none.
field <- function(candidates, name, absent = NA_real_) {
  vapply(candidates, function(candidate) candidate[[name]] %||% absent, absent)
}

is_fitted <- function(candidates) {
  !is.na(field(candidates, "loglik"))
}

candidate_label <- function(candidate) {
  paste(candidate$model, "with", count_of_classes(candidate$classes))
}

stray_status <- "passed over: a class is only a few stray rows"

candidate_status <- function(candidate) {
  if (!is.null(candidate$collapse)) return(paste("no admissible fit:", collapse_cause(candidate$collapse)))
  if (isFALSE(candidate$competes)) return(stray_status)
  if (candidate$converged) candidate$caveat %||% "ok" else "not converged"
}

collapse_cause <- function(collapse) {
  switch(collapse$kind,
    below_resolution = sprintf("a class collapsed on tied scores of `%s`", collapse$variable),
    singular = sprintf("a class collapsed, with no spread left in `%s`", collapse$variable),
    spurious = "a class collapsed on a few points",
    strays = "a class was only a few stray rows",
    unsupported = "too few rows for so many parameters",
    empty = "a class became empty",
    too_few_rows = "more classes than distinct rows",
    below_simpler = "all that did not collapse are worse than a simpler model"
  )
}

fail_collapsed <- function(candidates, problem = NULL) {
  candidate <- candidates[[1]]
  advice <- family_of(problem)$collapse_advice(candidate, problem)
  advice <- paste(c(if (length(candidates) > 1) "Nor has any other candidate.", advice), collapse = " ")
  fail("collapse", "%s has %s. %s", candidate_label(candidate), candidate_status(candidate), advice)
}
