# Whether the likelihoods of two fits are of the same thing.

check_maximum_likelihood <- function(fit) {
  if (is_least_squares(fit)) fail("argument", "This needs a fit by ML, and one is by ULS.")
}

check_comparable <- function(first, second) {
  differing <- c(setdiff(first$variables, second$variables), setdiff(second$variables, first$variables))
  if (length(differing) > 0) {
    fail("argument", "The fits differ in their variables: only one of them models %s.", quote_names(differing))
  }
  at <- match(first$variables, second$variables)
  measures <- lapply(list(first, second), function(fit) family_of(fit$problem)$measures(fit$problem))
  is_mixed <- measures[[1]] != measures[[2]][at]
  if (any(is_mixed)) {
    fail(
      "argument", "For %s one fit has a density and another a probability, which cannot be compared.",
      quote_names(first$variables[is_mixed])
    )
  }
  if (!has_same_rows(first, second)) {
    fail(
      "argument", "The fits differ in their rows, values, weights, units or rounding. %s",
      "Rows that lack a covariate are left out, so drop them for all the fits."
    )
  }
}

has_same_rows <- function(first, second) {
  describe <- function(fit) {
    problem <- fit$problem
    weights <- row_weights(problem)
    is_used <- weights > 0
    at <- match(first$variables, fit$variables)
    list(
      n = fit$n, weights = weights[is_used], units = problem$units[is_used],
      rounding = lapply(problem$rounding, `[`, at),
      columns = lapply(family_of(problem)$decode(usable_columns(problem), fit)[at], as.vector)
    )
  }
  isTRUE(all.equal(describe(first), describe(second), tolerance = 1e-12, check.attributes = FALSE))
}

# One table for several fits, which are called by their arguments' names or text.
stack_fit_tables <- function(fits, expressions) {
  fits <- lapply(fits, as_fit)
  lapply(fits, check_maximum_likelihood)
  recorded <- Find(has_shape, fits)
  if (!is.null(recorded)) fits <- lapply(fits, on_recording_of, recorded)
  lapply(fits[-1], check_comparable, first = fits[[1]])
  text <- vapply(expressions, function(one) if (is.language(one)) strtrim(deparse1(one), 40) else "fit", "")
  names <- names(fits) %||% character(length(fits))
  tables <- lapply(unname(fits), function(fit) candidate_table(fit, uncounted_means(fit$problem, fit$classes)))
  if (!is.null(recorded)) tables <- lapply(tables, with_shape_column)
  labels <- rep(make.unique(ifelse(nzchar(names), names, text)), vapply(tables, nrow, 0L))
  as_result_table(new_frame(c(list(fit = labels), do.call(Map, c(c, tables)))), "Fit of the candidate models")
}

# A normal fit, with its likelihoods on the intervals of a fit of the "auto" family.
on_recording_of <- function(fit, recorded) {
  if (!is.null(fit$problem$family) || !setequal(fit$variables, latent_variables(recorded$problem))) return(fit)
  fit$problem$family <- list(name = "auto", margins = margins_of(recorded)[fit$variables])
  fit$problem[c("raw", "rounding")] <- list(TRUE, NULL)
  score <- function(candidate) {
    loglik <- loglik_of(candidate, fit$problem)
    replace(candidate, c("loglik", "one_class_loglik", "shape"), list(loglik, NA_real_, "normal"))
  }
  fitted <- is_fitted(fit$candidates)
  fit$candidates[fitted] <- lapply(fit$candidates[fitted], score)
  fit
}

with_shape_column <- function(table) {
  if (is.null(table$shape)) append(table, list(shape = rep(NA_character_, nrow(table))), 2) else table
}
