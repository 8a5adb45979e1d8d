#' Fisher information, and what a mean structure would add to it
#'
#' `information()` gives the information matrix of a fit's free parameters, or the one to expect from
#' `n` rows of a population. `relative_efficiency()` compares each parameter's asymptotic variance with
#' and without the mean structure (Yung and Bentler 1999), for normal rows. Restricted means can make
#' a weak loading far more precise; unrestricted ones add nothing.
#'
#' @param object A fit, a [population_model()], or a population as lavaan syntax with a value for every
#'   term. `relative_efficiency()` needs a factor model with one class, or a result of [fit_cfa()].
#' @param model The factor model that would be fitted to the population. Syntax with values needs one.
#' @param ... Further arguments of [fit_cfa()], or for several classes of [fit_fmm()].
#' @param n The number of rows: by default the fit's, or 1 for a population.
#' @param type `"observed"`, `"outer"` for the outer product of the scores, or for a factor analysis
#'   without missing values `"expected"`, which is then the default.
#' @param seed For a population without a `model` or with several classes, whose information is averaged
#'   over 100,000 simulated rows.
#' @return `information()`: a matrix named as in [coef()], without the parameters that others determine,
#'   such as the last proportion. `relative_efficiency()`: a data frame with each `term` that is free in
#'   both models, its `estimate`, its variance `with_means` and `without_means`, and their `ratio`.
#'   For ULS the variances are those of the normal-theory sandwich.
#' @examples
#' population <- c("f =~ 0.3*a + 0.3*b + 0.3*c + 0.3*d", "f ~ 6*1")
#' model <- c("f =~ a + b + c + d", "f ~ 1", "a + b + c + d ~ 0*1")
#' relative_efficiency(population, model, n = 100, identification = "variance")
#'
#' information(fit_mixture(faithful$waiting, classes = 2, model = "E", seed = 1))
#' @export
information <- function(object, model = NULL, ..., n = NULL, type = NULL, seed = NULL) {
  population <- if (!is_any_fit(object)) read_population(object)
  has_moments <- is.null(population) || (!is.null(model) && population$classes == 1)
  fit <- if (has_moments) fit_of_moments(object, model, ...) else fit_of_many_rows(population, model, seed, ...)
  check_maximum_likelihood(fit)
  choices <- setdiff(family_of(fit$problem)$error_types(fit$problem), "robust")
  type <- check_choice(type %||% choices[1], "type", choices)
  check_has_information(fit)
  measured <- ask_of_fit("information", fit, errors = type)
  table <- parameter_table(fit)
  jacobian <- measured$jacobian
  # Parameters that are not reported, such as uncounted means, are held at their estimates.
  rows <- order(!table$is_reported)
  rows <- rows[independent_rows(jacobian[rows, , drop = FALSE])]
  if (length(rows) < ncol(jacobian)) fail("data", "A parameter is at the edge of its range, and has no information.")
  size <- sqrt(rowSums(jacobian[rows, , drop = FALSE]^2))
  inverse <- solve(jacobian[rows, , drop = FALSE] / size) / rep(size, each = length(rows))
  result <- crossprod(inverse, measured$matrix %*% inverse) * row_count_for(object, n) / fit$n
  dimnames(result) <- rep(list(table$term[rows]), 2)
  result[table$is_reported[rows], table$is_reported[rows], drop = FALSE]
}

# The first rows that span all the others.
independent_rows <- function(matrix) {
  matrix[!is.finite(rowSums(matrix)), ] <- 0
  decomposition <- qr(t(matrix), tol = 1e-7)
  decomposition$pivot[seq_len(decomposition$rank)]
}

row_count_for <- function(object, n) {
  if (!is.null(n)) check_count(n, "n", .Machine$integer.max) else if (is_any_fit(object)) nobs(object) else 1
}

# So many rows that dividing by n or by n - 1 comes to the same.
endless_rows <- 1e9

# A fit as it is, or `model` fitted to a population's moments.
fit_of_moments <- function(object, model, ...) {
  if (is_any_fit(object) && is.null(model)) {
    check_no_dots(...)
    return(as_fit(object))
  }
  if (is.null(model)) fail("argument", "A population needs the `model` that would be fitted to it.")
  population <- read_population(object)
  if (population$classes > 1 || !identical(population$problem$family$name %||% "factor", "factor")) {
    fail("argument", "With `model`, the population must be one normal class.")
  }
  moments <- population_moments(population)
  fit <- fit_cfa(model, covariances = moments$cov, means = moments$center, n = endless_rows, ...)
  if (!chosen_candidate(fit)$converged) fail("data", "`model` does not converge for this population.")
  fit
}

population_moments <- function(population) {
  problem <- population$problem
  moments <- if (is.null(problem$given)) {
    list(center = population$parameters$means[, 1], cov = as.matrix(population$parameters$covariances[, , 1]))
  } else {
    given <- weighted_moments(problem$given, row_weights(problem))
    is_normal <- names(problem$given) %in% population$normal
    given$center[is_normal] <- 0
    given$cov[outer(is_normal, is_normal, `|`)] <- diag(length(is_normal))[outer(is_normal, is_normal, `|`)]
    implied_moments(population, list(given))[[1]]
  }
  names <- names(c(problem$columns, problem$given))
  list(center = unname(moments$center), cov = structure(moments$cov, dimnames = list(names, names)))
}

read_population <- function(object) {
  if (is.character(object)) population_model(object) else as_population(object)
}

# On a large sample: `model` fitted from the true classes, or else the population's own at its true values.
fit_of_many_rows <- function(population, model, seed, ...) {
  frame <- simulate(population, nsim = 1, seed = seed, n = 1e5)
  if (!is.null(model)) return(fit_fmm(model, frame, population$classes, ..., starts = attr(frame, "classes")))
  check_no_dots(...)
  family <- population$problem$family
  if (identical(family$name, "factor") && max(table_for(family, population$classes)$parameter) == 0) {
    fail("argument", "Syntax with values does not say what is free. Give the `model` that would be fitted.")
  }
  fit <- population
  rows <- c(family_of(fit$problem)$read_rows(frame, fit), list(covariates = design_columns(fit$design, frame)))
  fit$problem[c("weights", "frequencies", "clusters")] <- NULL
  fit$problem[names(rows)] <- rows
  start <- list(models = fit$model, classes = fit$classes, parameters = fit$parameters, control = em_control(0, 0))
  found <- call_engine("climb", c(fit$problem, start))$candidates[[1]]
  fit$candidates <- list(c(fit[c("model", "classes", "parameters")], found["npar"]))
  fit$chosen <- 1L
  fit$n <- sample_size(fit$problem)
  fit
}

#' @rdname information
#' @export
relative_efficiency <- function(object, model = NULL, ..., n = NULL) {
  fit <- fit_of_moments(object, model, ...)
  if (!has_groups(fit) || !fit$problem$family$has_means) {
    fail("argument", "`object` must be a population, or a result of fit_cfa() with a mean structure.")
  }
  fits <- lapply(c(TRUE, FALSE), refit_implied, fit = fit)
  tables <- lapply(fits, function(one) estimates_with_covariance(one, fit_covariance(one, "expected")))
  variances <- lapply(tables, function(one) one$variance * fits[[1]]$n / row_count_for(object, n))
  at <- match(tables[[2]]$table$term, tables[[1]]$table$term)
  table <- new_frame(list(
    term = tables[[2]]$table$term, estimate = tables[[1]]$table$estimate[at], with_means = variances[[1]][at],
    without_means = variances[[2]], ratio = variances[[1]][at] / variances[[2]]
  ))
  as_result_table(table, "Asymptotic variances")
}

# The fit's model and estimates on the moments that those imply, with or without the mean structure.
refit_implied <- function(fit, has_means) {
  moments <- implied_moments(fit)
  names <- names(c(fit$problem$columns, fit$problem$given))
  sizes <- round(chosen_candidate(fit)$modal_sizes / fit$n * endless_rows)
  covariances <- lapply(moments, function(group) structure(group$cov, dimnames = list(names, names)))
  rows <- moment_rows(covariances, lapply(moments, function(group) unname(group$center)), sizes, names)
  problem <- read_factor_columns(rows$frame, fit$variables, names(fit$problem$given))
  problem[c("weights", "frequencies", "equal")] <- list(rows$counts, TRUE, TRUE)
  if (fit$classes > 1) problem$labels <- as.double(rows$frame$.group)
  problem$family <- fit$problem$family
  if (!has_means) {
    problem$family <- add_tables(without_means(problem$family), fit$classes, fit$classes, " without its means")
    is_level <- problem$family$op == "~1"
    # The means do not bear on the other parameters' variances, so any values will do.
    fit$parameters$values[is_level, ] <- 0
    fit$candidates[[1]]$parameters <- fit$parameters
  }
  fit$problem <- problem
  fit$n <- sum(sizes)
  fit
}
