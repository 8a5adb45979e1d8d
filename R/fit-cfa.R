#' Confirmatory factor analysis
#'
#' Fits a factor model to one group or several, from rows or from their covariances and means. The
#' printed fit names non-convergence, Heywood cases and parameters that the data leave undetermined.
#' A model that no data could identify is an error.
#'
#' @section Syntax:
#' Models are written as for lavaan, with `=~` for loadings, `~~` for variances and covariances, `~ 1`
#' for intercepts and factor means, and `~` for regressions. A term can have a fixed value (`1*x`), be
#' freed (`NA*x`), have a start value (`start(0.5)*x`) or a label that makes parameters equal (`a*x`).
#' `c(0.5, NA)*x` or `c(1, a)*x` has an entry for each group or class. Other operators and modifiers are
#' errors, and nothing in a model is run as R code.
#'
#' `indirect := a * b` defines a parameter from labels, numbers, earlier definitions, `+ - * / ^`,
#' `sqrt()`, `exp()`, `log()` and `abs()`. [summary()] and [tidy()] give it with a delta-method standard
#' error. It is not a free parameter, so [coef()], [confint()] and studies leave it out.
#'
#' What the syntax leaves out is as in `lavaan::cfa()`. A variable that only predicts others is a
#' covariate: the likelihood is conditional on it, and rows that lack it are left out. Where a
#' factor's sign is open, it is such that its standardised loadings have a positive sum. Factor
#' means are 0 unless stated, so a growth model needs a line such as `i + s ~ NA*1`.
#'
#' @section Standard errors:
#' For ML the `type` of [vcov()], [summary()] and the others is `"robust"` (the default, as Mplus's
#' MLR), `"observed"`, `"outer"` or, without missing values, `"expected"`. For ULS it is a sandwich
#' either way: `"robust"` takes the fourth moments from the rows and `"expected"` from normal theory.
#' A fit to `covariances` has `"expected"` as its default.
#'
#' @param model The model: one string, or a vector of lines.
#' @param data A data frame or matrix. Missing values are handled by full-information ML.
#' @param estimator `"ML"`, or `"ULS"` for unweighted least squares, which needs complete rows, at most
#'   80 variables and no covariates.
#' @param mean_structure Whether the means are part of the model, as they are by default wherever they
#'   are known. `FALSE` leaves them unrestricted and uncounted, and ignores every `~ 1`.
#' @param identification `"marker"` fixes each factor's first loading at 1, and `"variance"` its variance.
#' @param group A column's name, or a value for each row. Groups are in the order of a factor's levels,
#'   or else of their first rows. The first is the reference.
#' @param group_order The groups' names, in another order. It is needed where the model's `c(...)` tells
#'   groups apart, and a factor's levels are not in the order of their first rows, which lavaan uses.
#' @param equal The parameters that all groups share: any of `"loadings"`, `"intercepts"`, `"residuals"`,
#'   `"residual_covariances"`, `"means"`, `"variances"`, `"covariances"` (the factors' variances and
#'   covariances) and `"regressions"`, or single terms such as `"f =~ x2"`. With equal intercepts,
#'   factor means are 0 in the first group and free in the others; likewise unit variances with equal
#'   loadings.
#' @param partial Terms that are exempt from `equal`.
#' @param covariances,means,n Instead of `data`: a covariance matrix with names and the divisor `n - 1`,
#'   optionally the means, and the number of rows. For groups, lists of these.
#' @param starts The number of starts. By default there are more than one where the first does not
#'   converge, fits poorly, is a Heywood case or has a weak factor.
#' @param max_iterations After this many, a start counts as not converged.
#' @inheritParams fit_mixture
#' @return A `latentmix_cfa`, which is a `latentmix_fit` whose classes are the groups.
#' @seealso [fit_indices()], [standardized_solution()], [factor_scores()], [relative_efficiency()]
#' @examplesIf requireNamespace("lavaan", quietly = TRUE)
#' model <- "visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"
#' pupils <- lavaan::HolzingerSwineford1939
#' summary(fit_cfa(model, pupils))
#'
#' configural <- fit_cfa(model, pupils, group = "school")
#' anova(configural, fit_cfa(model, pupils, group = "school", equal = "loadings"))
#' @export
fit_cfa <- function(model, data = NULL, estimator = c("ML", "ULS"), ..., mean_structure = NULL,
                    identification = c("marker", "variance"), group = NULL, group_order = NULL, equal = NULL,
                    partial = NULL, covariances = NULL, means = NULL, n = NULL, weights = NULL, weight_type = NULL,
                    cluster = NULL, starts = NULL, max_iterations = 250) {
  check_no_lavaan_arguments(...names(), "fit_cfa", cfa_advice)
  check_no_dots(...)
  if (missing(model)) fail("argument", "`model` is missing.")
  statements <- read_syntax(model)
  if (is.null(data) == is.null(covariances)) fail("argument", "Give either `data` or `covariances`.")
  slots <- new_slots(statements, check_choice(identification, "identification", c("marker", "variance")))
  rows <- if (is.null(data)) {
    check_moments_only(list(
      group = group, group_order = group_order, weights = weights, weight_type = weight_type, cluster = cluster
    ))
    moment_rows(covariances, means, n, c(slots$roles$indicators, slots$roles$given))
  } else {
    if (!is.null(means) || !is.null(n)) fail("argument", "`means` and `n` go with `covariances`, not with `data`.")
    frame <- as_plain_frame(data)
    check_no_summary_row(frame, slots$roles$indicators)
    list(
      frame = frame, has_means = TRUE, group = column_or_value(substitute(group), group, frame),
      weights = column_or_value(substitute(weights), weights, frame), weight_type = weight_type,
      cluster = column_or_value(substitute(cluster), cluster, frame)
    )
  }
  options <- list(
    estimator = check_estimator(estimator), equal = equal, partial = partial, group_order = group_order,
    has_means = check_mean_structure(mean_structure, rows$has_means, statements, equal),
    starts = if (!is.null(starts)) check_count(starts, "starts", limits$starts),
    max_iterations = check_count(max_iterations, "max_iterations", limits$starts)
  )
  estimate(specify_groups(statements, slots, rows, options), data)
}

check_mean_structure <- function(wanted, has_means, statements, equal) {
  is_needed <- isTRUE(wanted) || (is.null(wanted) && (any(statements$op == "~1") || "intercepts" %in% equal))
  if (is_needed && !has_means) fail("argument", "A mean structure needs `means` as well as `covariances`.")
  check_flag(wanted %||% has_means, "mean_structure")
}

specify_groups <- function(statements, slots, rows, options) {
  problem <- read_factor_columns(rows$frame, slots$roles$indicators, slots$roles$given)
  if (!is.null(rows$weights) || !is.null(rows$weight_type) || !is.null(rows$cluster)) {
    problem <- add_row_design(problem, rows$frame, rows)$problem
  }
  if (!is.null(rows$counts)) problem[c("weights", "frequencies")] <- list(rows$counts, TRUE)
  is_positional <- any(vapply(statements$modifiers, tells_classes_apart, TRUE))
  groups <- read_groups(rows$group, rows$frame, problem, options$group_order, is_positional)
  if (length(groups$names) > 1) problem[c("labels", "equal")] <- list(groups$labels, TRUE)
  check_groups(problem, groups$names)
  check_modifier_widths(statements, length(groups$names), "%s groups")
  problem$family <- group_family(statements, slots, options, length(groups$names))
  problem$family$has_rows <- is.null(rows$counts)
  if (options$estimator == "ULS") check_least_squares(problem)
  grid <- new_grid(problem, "CFA", length(groups$names), em_control(1e-12, options$max_iterations), options$starts)
  c(new_spec(problem, rows$frame, grid, NULL, rows), list(class_names = groups$names))
}

group_family <- function(statements, slots, options, group_count) {
  if (group_count == 1 && length(c(options$equal, options$partial)) > 0) fail("argument", "`equal` needs a `group`.")
  # As in lavaan, a factor's covariance with an observed variable is one of the factor's.
  sorted <- slots
  sorted$set[slots$set == "residual_covariances" & slots$rhs %in% slots$roles$factors] <- "factor_covariances"
  is_varying <- !select_slots(options$equal, sorted, "equal") | select_slots(options$partial, sorted, "partial")
  if (group_count > 1) {
    check_group_modifiers(statements, slots$statement[!is_varying])
    # As in lavaan, equal loadings free only those unit variances that the syntax leaves out.
    is_unit <- slots$set == "variances" & !is.na(slots$default) & !is.na(slots$statement) &
      any(slots$set == "loadings" & !is_varying)
    fix <- function(modifier) if (is.null(modifier$fixed)) c(list(fixed = 1), modifier) else modifier
    slots$modifiers[is_unit] <- lapply(slots$modifiers[is_unit], fix)
  }
  settings <- list(estimator = options$estimator, has_means = TRUE, is_bounded = FALSE, is_grouped = TRUE)
  family <- new_factor_family(slots, is_varying, settings)
  add_tables(if (options$has_means) family else without_means(family), group_count, checked = group_count)
}

# `shared` has the places of the statements that `equal` covers. Labels take a term out of its reach.
check_group_modifiers <- function(statements, shared) {
  has <- function(test) vapply(statements$modifiers, test, TRUE)
  refuse_statements(
    statements, has(function(modifier) any(grepl("~", modifier$label, fixed = TRUE))),
    "With groups, use labels in place of `equal()`, as in `c(a, b)*x1 + c(a, b)*x2`."
  )
  differs <- has(function(modifier) length(unique(modifier$fixed[!nzchar(modifier$label %||% "")])) > 1)
  refuse_statements(
    statements, differs & seq_along(differs) %in% shared,
    "Its values differ between groups, but `equal` makes them the same. Name the term in `partial`."
  )
}

without_means <- function(family) {
  at <- family$op == "~1"
  family$modifiers[at] <- list(NULL)
  family$default[at] <- ifelse(family$set[at] == "means", 0, NA)
  family$is_varying[at] <- TRUE
  family$has_means <- FALSE
  family
}

name_groups <- function(candidates, spec) {
  candidate <- candidates[[1]]
  if (is.null(candidate$parameters)) {
    fail("collapse", "No start gave a positive definite covariance matrix. Check the model's fixed and start values.")
  }
  candidate$npar <- candidate$npar - uncounted_means(spec$problem, candidate$classes)
  names(candidate$parameters$proportions) <- spec$class_names
  for (part in c("means", "covariances", "values")) {
    dimnames(candidate$parameters[[part]])[[length(dim(candidate$parameters[[part]]))]] <- spec$class_names
  }
  list(candidate)
}

# A fit without a mean structure still estimates the means, and its likelihood shows it.
uncounted_means <- function(problem, class_count) {
  if (isFALSE(problem$family$has_means)) class_count * length(problem$columns) else 0L
}

full_npar <- function(fit) {
  chosen_candidate(fit)$npar + uncounted_means(fit$problem, fit$classes)
}

check_least_squares <- function(problem) {
  obstacles <- c(
    `missing values` = any(vapply(usable_columns(problem), anyNA, TRUE)), covariates = !is.null(problem$given),
    `sampling weights or clusters` = has_complex_design(problem), `over 80 variables` = length(problem$columns) > 80
  )
  if (any(obstacles)) fail("argument", "ULS cannot handle %s. Use ML.", enumerate(names(which(obstacles))))
}
