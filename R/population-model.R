# A population has the fields of a fit that name and draw its parameters, on placeholder rows, and:
#   data      the pool of rows from which covariates and predictors are drawn
#   normal    the names of the columns of `data` that are instead independent and standard normal
#   missing   for each variable, the chance that a value is missing
#   group     the name of a column that shows the class, whose levels are `group_names`
#   rounding  like a problem's, with the `anchor` of each variable's steps

#' State a population to draw samples from
#'
#' A population is a model with a value for every parameter. [run_study()] and
#' [plan_sample_size()] draw their samples from one, and so does `simulate()`.
#'
#' @section Ways to state one:
#' * **A fit.** Its estimates become the true values, and its rows supply the covariates. Rows are
#'   drawn independently, whatever the fit's `cluster`. With `unit`, whole units are drawn, and `n` counts them.
#' * **lavaan's syntax** with a value on every term, as in `f =~ 0.7*y1 + 0.8*y2`, and one for each
#'   class where they differ, as in `f ~ c(1.5, 0)*1`. Variances that are left out are 1, and other
#'   parameters 0.
#' * **A list** with `means` (variables by classes, with row names), and either `variances` (one for
#'   each variable, or variables by classes) or `covariances` (one matrix, or an array with one for
#'   each class). Variances are 1 by default.
#' * **A list with `variables`**, for the [independent_families]. It holds each variable's
#'   parameters with a column for each class: a vector of rates or of a binary variable's
#'   probabilities of 1, or a matrix with a row for each category or parameter.
#' * **A list with `locations`**, for the [skewed_families], with `scales` (like `variances` or
#'   `covariances`) and `df` or `slants`.
#' * **A list with a `formula`**, for [regression_mixtures], with `coefficients` (terms by classes)
#'   and for a normal outcome `variances`.
#'
#' @param model A fit, a factor model or a list of parameters: see below.
#' @param proportions The classes' proportions; by default equal, or the fit's. With `logits` they
#'   hold where the covariates are 0.
#' @param logits The effects of covariates on the log odds of each class against the last: a matrix
#'   of terms by classes with row names, or for two classes a named vector such as `c(age = 0.5)`.
#'   Terms that are left out keep the fit's value, or are 0.
#' @param covariates A one-sided formula of covariates on class; by default the fit's, or the names
#'   of `logits`.
#' @param data Rows from which covariates and predictors are drawn, with replacement. One that is
#'   not in `data` is standard normal.
#' @param missing The chance that a value of an indicator is missing, completely at random: one
#'   number, or numbers named by variable. By default 0, or the shares that the fit's data lack.
#' @param rounding Steps in which scores are recorded, as in [fit_mixture()]. They pass through the
#'   floor, or else the ceiling or 0.
#' @param group The name of a column in which samples show each row's class, as a known group. The
#'   names of `proportions` are its levels.
#' @inheritParams fit_mixture
#' @return `population_model()`: a `latentmix_population`, whose true values [coef()] gives.
#'   `simulate()`: a data frame whose attribute `"classes"` holds each row's class, or a list of
#'   these.
#' @examples
#' population <- population_model(
#'   list(means = rbind(reading = c(0, 2), writing = c(0, 1.5))),
#'   proportions = c(0.7, 0.3), logits = c(age = 0.5), missing = 0.1
#' )
#' population
#' head(simulate(population, n = 200, seed = 1))
#'
#' population_model("f =~ 0.7*y1 + 0.8*y2 + 0.6*y3; f ~ c(1.5, 0)*1 + 0.3*age")
#'
#' answers <- list(q1 = c(0.9, 0.2), q2 = c(0.8, 0.3), errors = c(1, 6))
#' population_model(list(variables = answers), family = c("binary", errors = "poisson"))
#'
#' population_model(fit_mixture(faithful, classes = 2, model = "EEE", seed = 1))
#' @export
population_model <- function(model, ..., proportions = NULL, logits = NULL, covariates = NULL, data = NULL,
                             missing = NULL, rounding = NULL, group = NULL, family = "normal", exposure = NULL,
                             trials = NULL) {
  check_no_dots(...)
  if (base::missing(model)) fail("argument", "`model` is missing.")
  is_fit <- is_any_fit(model)
  options <- list(family = check_family(family), exposure = exposure, trials = trials, is_table = FALSE)
  stated <- intersect(names(match.call()), c("data", "group", names(options)))
  if (is_fit && length(stated) > 0) fail("argument", "A fit has its own %s.", quote_names(stated))
  if (!is_fit && is.list(model)) {
    proportions <- proportions %||% model[["proportions"]]
    logits <- logits %||% model[["logits"]]
  }
  if ("auto" %in% tolower(family)) fail("argument", "Only a fit can be an \"auto\" population. Name a `family`.")
  logits <- read_logits(logits)
  pool <- if (!is.null(data)) as_plain_frame(data)
  population <- if (is_fit) fitted_population(as_fit(model)) else stated_population(model, pool, options, proportions)
  population <- with_membership(population, proportions, logits, covariates)
  if (!is.null(group)) population <- with_groups(population, group, names(proportions) %||% class_labels(population))
  if (!is.null(missing)) population$missing <- read_missing_rates(missing, population$variables)
  if (!is.null(rounding)) population$rounding <- population_rounding(rounding, population)
  structure(with_condition_columns(population), class = "latentmix_population")
}

with_condition_columns <- function(population) {
  population$data <- population$data[condition_names(population)]
  # A size that no fitted count needed has been filled in, and now every row needs one.
  filled <- intersect(names(population$data), names(population$problem$given))
  population$data[filled] <- population$problem$given[filled]
  population
}

is_any_fit <- function(value) {
  inherits(value, c("latentmix_fit", "latentmix_Mclust"))
}

as_population <- function(population) {
  if (is_any_fit(population)) return(population_model(population))
  if (!inherits(population, "latentmix_population")) {
    fail("argument", "`population` must be a population_model() or a fit, not %s.", quote_names(class(population)[1]))
  }
  population
}

fitted_population <- function(fit, is_grouped = has_groups(fit) && fit$classes > 1) {
  check_can_simulate(fit$problem[!has_groups(fit) | names(fit$problem) != "labels"])
  weights <- row_weights(fit$problem)
  population <- fit[c("format_version", "problem", "variables", "model", "classes", "design", "data")]
  population$data <- spread_over_units(fit$data, fit$design$terms, fit$problem$units)
  population$parameters <- shape_parameters(fit$parameters, fit$problem)
  if (is_grouped) population <- with_groups(population, fit$group %||% "group", class_labels(fit))
  population$missing <- vapply(fit$problem$columns, function(values) stats::weighted.mean(is.na(values), weights), 0)
  if (!is.null(fit$problem$rounding)) {
    population$rounding <- c(fit$problem$rounding, list(anchor = vapply(fit$problem$columns, min, 0, na.rm = TRUE)))
  }
  population
}

# The classes become known, as a column of each sample.
with_groups <- function(population, name, labels) {
  if (!is_name(name) || name %in% c(NA, "", population$variables, condition_names(population))) {
    fail("argument", "`group` must be a name for a new column.")
  }
  c(population, list(group = name, group_names = labels))
}

# `measured` has a `problem` on the rows of `frame`, a `model` and the classes' `parameters`.
new_population <- function(measured, frame, normal = NULL) {
  variables <- names(measured$problem$columns)
  parameters <- shape_parameters(measured$parameters, measured$problem)
  list(
    format_version = format_version, problem = measured$problem, variables = variables, model = measured$model,
    classes = length(parameters$proportions), parameters = parameters, data = frame, normal = normal,
    missing = stats::setNames(numeric(length(variables)), variables)
  )
}

# The columns that the indicators are drawn given.
condition_names <- function(population) {
  as.character(union(all.vars(population$design$terms), family_of(population$problem)$given_names(population)))
}

# Enough copies of `pool`, or enough empty rows, for any design and any number of categories.
placeholder_frame <- function(pool) {
  rows <- limits$covariates + 50
  if (is.null(pool)) return(new_frame(list(), rows))
  if (nrow(pool) == 0) fail("data", "`data` has no rows.")
  take_rows(pool, rep(seq_len(nrow(pool)), ceiling(rows / nrow(pool))))
}

# `pool` with stand-ins for the normal variables among `names`.
with_normals <- function(pool, names) {
  rows <- nrow(pool)
  absent <- setdiff(names, names(pool))
  # Stand-ins that are added later must not repeat these.
  filled <- even_normals(rows, length(pool) + seq_along(absent))
  new_frame(c(as.list(pool), stats::setNames(filled, absent)), rows)
}

# Columns that fill the space of independent normals more evenly than random ones (Weyl sequences).
even_normals <- function(rows, columns) {
  steps <- exp(1 / (columns + 1)) %% 1 + sqrt(2) * columns^2 / 7
  lapply(steps, function(step) stats::qnorm(pmax((seq_len(rows) * step) %% 1, 0.5 / rows)))
}

# A data frame, or a list of rows, as a matrix; anything else as it is.
rows_as_matrix <- function(values) {
  if (is.data.frame(values)) return(as.matrix(values))
  if (is.list(values) && length(unique(lengths(values))) == 1) do.call(rbind, values) else values
}

read_logits <- function(logits) {
  if (is.null(logits)) return(NULL)
  logits <- rows_as_matrix(logits)
  if (is_finite_numbers(logits) && length(dim(logits)) < 3) logits <- as.matrix(logits)
  if (!is_finite_numbers(logits) || is.null(rownames(logits)) || anyDuplicated(rownames(logits))) {
    fail("argument", "`logits` must be numbers named by term, or a matrix of terms by classes with row names.")
  }
  logits
}

stated_proportions <- function(proportions, count) {
  is_valid <- is_finite_numbers(proportions) && length(proportions) == count && all(proportions > 0)
  if (!is_valid || abs(sum(proportions) - 1) > 0.02) {
    fail("argument", "`proportions` must be %s that add up to 1.", count_of(count, "positive number"))
  }
  as.vector(proportions / sum(proportions))
}

with_membership <- function(population, proportions, logits, covariates) {
  if (!is.null(proportions)) population$parameters$proportions[] <- stated_proportions(proportions, population$classes)
  if (is.null(covariates) && is.null(population$design)) covariates <- setdiff(rownames(logits), "(Intercept)")
  if (length(covariates) > 0) population <- with_design(population, covariates)
  terms <- names(population$problem$covariates)
  if (is.null(terms) && !is.null(logits)) fail("argument", "`logits` needs a covariate. Otherwise give `proportions`.")
  if (is.null(terms) || is.null(c(proportions, logits, covariates))) return(population)
  before <- population$parameters$logits
  shares <- population$parameters$proportions
  result <- matrix(0, length(terms), population$classes, dimnames = list(terms, names(shares)))
  result[1, ] <- log(shares)
  # An intercept holds only beside the slopes that it was estimated with.
  keeps_intercept <- is.null(proportions) && all(rownames(before) %in% terms)
  kept <- intersect(if (keeps_intercept) terms else terms[-1], rownames(before))
  result[kept, ] <- before[kept, ]
  result[rownames(logits), ] <- check_logits(logits, terms, population$classes)
  population$parameters$logits <- result - result[, population$classes]
  population$parameters$proportions[] <- average_proportions(population)
  population
}

check_logits <- function(logits, terms, class_count) {
  if (is.null(logits)) return(NULL)
  if (class_count == 1 && any(logits != 0)) fail("argument", "`logits` needs two or more classes.")
  unknown <- setdiff(rownames(logits), terms)
  if (length(unknown) > 0) {
    fail("argument", "`logits` has %s, but the covariates' terms are %s.", quote_names(unknown), quote_names(terms))
  }
  if (!ncol(logits) %in% (class_count - 0:1)) {
    fail("argument", "`logits` needs a column for each of %s, or for all but the last.", count_of_classes(class_count))
  }
  cbind(logits, 0)[, seq_len(class_count)]
}

with_design <- function(population, covariates) {
  names <- if (is.character(covariates)) covariates else all.vars(covariates)
  check_not_indicators(names, population$variables)
  population$normal <- union(population$normal, setdiff(names, names(population$data)))
  population$data <- with_normals(spread_over_units(population$data, names, population$problem$units), names)
  population$design <- new_design(covariates, population$data, row_weights(population$problem) > 0)$design
  check_plain_normals(population$design$terms, population$normal)
  population$problem$covariates <- design_columns(population$design, population$data)
  population
}

# The engine draws a normal variable, but cannot transform it.
check_plain_normals <- function(terms, normal) {
  for (term in lapply(attr(terms, "term.labels"), str2lang)) {
    if (!is.name(term) && any(all.vars(term) %in% normal)) {
      fail("argument", "The term `%s` needs its variables in `data`.", deparse1(term))
    }
  }
}

average_proportions <- function(population) {
  columns <- population$problem$covariates
  weights <- case_weights(population$problem)
  normals <- match(plain_names(columns), population$normal, 0L)
  if (any(normals > 0)) {
    weights <- rep(1, 50000)
    columns <- lapply(columns, `[`, spread_picks(cumsum(case_weights(population$problem)), length(weights)))
    columns[normals > 0] <- even_normals(length(weights), normals[normals > 0])
  }
  design <- do.call(cbind, unname(columns))[weights > 0, , drop = FALSE]
  colSums(weights[weights > 0] * class_probabilities(design, population$parameters$logits)) / sum(weights)
}

read_missing_rates <- function(missing, variables) {
  at <- if (is.null(names(missing))) seq_along(variables) else match(names(missing), variables)
  is_valid <- is_finite_numbers(missing) && all(missing >= 0 & missing < 1) && length(missing) %in% c(1, length(at))
  if (!is_valid || anyNA(at)) {
    fail("argument", "`missing` must be one share from 0 to under 1, or shares named among %s.", quote_names(variables))
  }
  stats::setNames(replace(numeric(length(variables)), at, missing), variables)
}

population_rounding <- function(rounding, population) {
  has_counts <- isTRUE(population$problem$family$distribution %in% c("binomial", "poisson"))
  if (has_counts || !is.null(margins_of(population))) fail("argument", "`rounding` is not for this `family`.")
  variables <- population$variables
  rounding <- read_rounding(rounding, stats::setNames(rep(list(NA_real_), length(variables)), variables))
  anchor <- ifelse(is.finite(rounding$floor), rounding$floor, ifelse(is.finite(rounding$ceiling), rounding$ceiling, 0))
  if (any(rounding$floor >= rounding$ceiling)) fail("argument", "The floor of `rounding` must be below its ceiling.")
  check_recorded(stats::setNames(as.list(anchor), variables), rounding)
  c(rounding, list(anchor = anchor))
}

#' @export
coef.latentmix_population <- function(object, ...) {
  coef_of(population_table(object))
}

population_table <- function(population) {
  if (!is.null(population$group)) names(population$parameters$proportions) <- population$group_names
  table <- parameter_table(population)
  if (isTRUE(population$is_stated_factors)) {
    is_shown <- !duplicated(table$term) & (table$estimate != 0 | !is.na(table$class))
    table$is_reported <- ifelse(is.na(table$op), table$is_reported, is_shown)
  }
  table[table$is_reported & (population$classes > 1 | table$kind != "proportion"), ]
}

#' @export
print.latentmix_population <- function(x, digits = 3, ...) {
  cat(sprintf("Population with %s on %s\n", count_of_classes(x$classes), quote_names(x$variables, 5)))
  pooled <- setdiff(names(x$data), x$normal)
  writeLines(as.character(c(
    if (length(x$normal) > 0) paste("Standard normal:", quote_names(x$normal)),
    if (length(pooled) > 0) paste("Drawn from the data:", quote_names(pooled)),
    if (any(x$missing > 0)) sprintf("Missing completely at random: %.1f%% of values", 100 * mean(x$missing)),
    if (!is.null(x$rounding)) paste("Recorded in steps:", quote_names(x$variables[x$rounding$step > 0]))
  )))
  print_section("True values", coef(x), digits = digits)
  invisible(x)
}
