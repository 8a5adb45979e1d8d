# From a formula and the data to the columns of a regression mixture's problem.

measure_regression <- function(frame, options) {
  refuse_options(options, c("variables", "constraints", "rounding"), "a `formula`")
  distribution <- check_regression_family(options$family)
  terms <- check_regression_formula(options$formula, frame, options)
  outcome <- describe_outcome(terms[[2]], distribution, frame, options, environment(terms))
  problem <- read_response(outcome, frame, outcome$given)
  is_used <- row_weights(add_weights(problem["columns"], options[["weights"]], options$weight_type, frame)) > 0
  check_variation(lapply(problem$columns, `[`, is_used))
  learnt <- learn_design(predictor_terms(terms), frame, is_used)
  family <- list(
    name = "regression", distribution = distribution, outcome = outcome[names(outcome) != "given"],
    label = regression_label(terms, outcome), offsets = as.list(attr(terms, "variables"))[1 + attr(terms, "offset")],
    design = learnt$design, has_intercept = attr(terms, "intercept") == 1
  )
  matrix <- learnt$matrix
  given <- c(predictor_columns(family, frame, problem$exposure, matrix), problem$trials)
  family <- c(family, list(
    terms = colnames(matrix), varying = varying_coefficients(options$varying, family$design$terms, matrix),
    has_offset = "(offset)" %in% names(given), has_trials = "(trials)" %in% names(given)
  ))
  models <- regression_models(options$model, distribution)
  if (length(family$varying) == 0) models <- check_something_varies(models, options$model)
  list(problem = list(columns = problem$columns, given = given, family = family), models = models)
}

check_regression_family <- function(family) {
  if (identical(tolower(unname(family)), "lognormal")) {
    fail("argument", "For a log-normal outcome, take its logarithm in the `formula`, as in `log(rt) ~ x`.")
  }
  aliases <- c(gaussian = "normal", binary = "binomial", categorical = "binomial")
  if (length(family) == 1 && tolower(family) %in% names(aliases)) family <- aliases[[tolower(family)]]
  check_choice(unname(family), "family", c("normal", "binomial", "poisson"))
}

# The name of one of glm()'s families, given as its function or its object.
glm_family_name <- function(family) {
  if (is.function(family)) family <- tryCatch(family(), error = function(error) NULL)
  if (!inherits(family, "family")) return(family)
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!identical(family$link, unname(links[family$family]))) {
    fail("argument", "`family` cannot be %s with the %s link. See ?regression_mixtures.", family$family, family$link)
  }
  sub("gaussian", "normal", family$family)
}

check_regression_formula <- function(formula, frame, options) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("argument", "`formula` must have an outcome and predictors, as in `rt ~ frequency + length`.")
  }
  if (any(c("|", "||") %in% all.names(formula[[3]])) && !"I" %in% all.names(formula[[3]])) {
    fail("argument", "`formula` can have no `|` or random effect. To give each speaker one class, use `unit`.")
  }
  # A dot stands for the columns that no other argument names.
  named <- unlist(lapply(options[c("weights", "cluster", "unit", "exposure", "trials")], columns_named_by))
  others <- frame[!names(frame) %in% named & !duplicated(names(frame))]
  terms <- explain_design_error(stats::terms(formula, data = others))
  check_variables(all.vars(terms), frame)
  if (length(attr(terms, "term.labels")) + attr(terms, "intercept") == 0) {
    fail("argument", "`formula` has no coefficients.")
  }
  # The first row of the factors is the outcome's.
  if (length(attr(terms, "factors")) > 0 && any(attr(terms, "factors")[1, ] > 0)) {
    fail("argument", "The outcome of `formula` is among its predictors.")
  }
  terms
}

# The right-hand side without its offsets.
predictor_terms <- function(terms) {
  labels <- attr(terms, "term.labels")
  formula <- stats::reformulate(c(labels, if (length(labels) == 0) "1"), intercept = attr(terms, "intercept") == 1)
  environment(formula) <- environment(terms)
  stats::terms(formula)
}

regression_label <- function(terms, outcome) {
  success <- outcome$margin$labels[2]
  name <- if (is.null(success)) deparse1(terms[[2]]) else sprintf("P(%s = %s)", outcome$name, success)
  paste(name, "~", strtrim(deparse1(terms[[3]]), 200))
}

# The `given` columns but for the trials.
predictor_columns <- function(family, frame, exposure, matrix = design_matrix(family$design, frame)) {
  offsets <- lapply(family$offsets, function(offset) {
    read_expression(offset[[2]], frame, environment(family$design$terms))
  })
  if (!is.null(exposure)) offsets <- c(offsets, list(log(exposure)))
  columns <- matrix_columns(matrix[, attr(matrix, "assign") > 0, drop = FALSE], "")
  c(Map(read_indicator, columns, names(columns)), if (length(offsets) > 0) list(`(offset)` = Reduce(`+`, offsets)))
}

formula_of_names <- function(names) {
  names <- setdiff(names, "(Intercept)")
  formula_of_columns(names, stats::setNames(as.list(names), names))
}

# The positions of the coefficients that vary by class.
varying_coefficients <- function(varying, terms, matrix) {
  if (is.null(varying)) return(seq_len(ncol(matrix)))
  if (is.character(varying) && length(varying) > 0) varying <- formula_of_names(varying)
  if (!inherits(varying, "formula") || length(varying) != 2) {
    fail("argument", "`varying` must be a one-sided formula of terms of `formula`, such as `~ 1` or `~ x`.")
  }
  wanted <- explain_design_error(stats::terms(varying))
  # `a:b` and `b:a` are one term.
  keys <- function(terms) {
    factors <- attr(terms, "factors")
    key <- function(label) paste(sort(rownames(factors)[factors[, label] > 0]), collapse = ":")
    vapply(attr(terms, "term.labels"), key, "")
  }
  at <- match(keys(wanted), keys(terms))
  if (anyNA(at)) {
    fail("argument", "`varying` has %s, which is not a term of `formula`.", quote_names(names(keys(wanted))[is.na(at)]))
  }
  which(attr(matrix, "assign") %in% c(at, if (attr(wanted, "intercept") == 1) 0))
}

regression_models <- function(model, distribution) {
  if (distribution == "normal") return(check_models(model, 1))
  if (!is.null(model) && !identical(tolower(model), distribution)) {
    fail("argument", "`model` chooses among residual variances, which a %s outcome lacks. Leave it out.", distribution)
  }
  distribution
}

check_something_varies <- function(models, asked) {
  if (!"V" %in% models || (!is.null(asked) && length(models) > 1)) {
    fail("argument", "With this `varying`, nothing would differ between the classes.")
  }
  "V"
}

complete_regression <- function(problem, options) {
  is_used <- row_weights(problem) > 0
  check_variation(usable_columns(problem))
  covariates <- if (is.character(options$covariates)) options$covariates else all.vars(options$covariates)
  check_not_indicators(covariates, all.vars(problem$family$outcome$value))
  count <- length(problem$family$terms)
  if (row_total(problem) <= count) {
    fail("data", "`formula` has %d coefficients, which needs more than %s.", count, count_of(row_total(problem), "row"))
  }
  check_design_rank(predictor_matrix(problem)[is_used, , drop = FALSE])
  problem
}

# The columns that the `given` ones are made from.
regression_given_names <- function(fit) {
  family <- fit$problem$family
  offsets <- unlist(lapply(family$offsets, all.vars))
  c(all.vars(family$design$terms), offsets, intersect(family$outcome$sizes, names(fit$data)))
}

read_new_sizes <- function(frame, fit) {
  names <- fit$problem$family$outcome$sizes
  if (!all(names %in% names(fit$data))) {
    fail("argument", "For new rows, `exposure` and `trials` must have been given as the names of columns.")
  }
  check_columns_exist(names, frame, "newdata")
  if (length(names) > 0) read_indicators(frame, names)
}

read_new_predictors <- function(frame, fit) {
  family <- fit$problem$family
  check_columns_exist(unlist(lapply(family$offsets, all.vars)), frame, "newdata")
  family$design <- freeze_design(family$design, fit$data)
  family$offsets <- lapply(family$offsets, freeze_expression, fit$data, environment(family$design$terms))
  check_new_covariates(family$design, frame, fit$data)
  is_poisson <- family$distribution == "poisson"
  exposure <- if (is_poisson) outcome_sizes(family$outcome, read_new_sizes(frame, fit), nrow(frame))
  if (!is.null(exposure)) check_sizes(exposure, family$outcome$sizes, "exposure")
  predictor_columns(family, frame, exposure)
}

read_regression_rows <- function(frame, fit) {
  outcome <- fit$problem$family$outcome
  parts <- c("value", "failures")
  outcome[parts] <- lapply(outcome[parts], freeze_expression, fit$data, outcome$environment)
  rows <- read_response(outcome, frame, read_new_sizes(frame, fit))
  list(columns = rows$columns, given = c(read_new_predictors(frame, fit), rows$trials))
}
