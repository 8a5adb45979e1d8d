# From the arguments of three_step() to a plan, which needs no estimates. Its `request` gives the engine the
# `settings`, the design's columns as `covariates`, and the `outcomes`, whose categories count from 1 to their
# `level_counts`. With covariates it has one of `models`, and otherwise one for each outcome. A model has a `name`,
# the `rows` that describe one class's values, and the `tests`: the places among those of each term.

plan_third_step <- function(fit, covariates = NULL, distal = NULL, method = NULL, assignment = NULL,
                       se = "corrected", slopes = NULL, reference = NULL) {
  is_given <- c(covariates = !is.null(covariates), distal = !is.null(distal))
  check_step_three(is_given, !is.null(reference), !is.null(slopes))
  settings <- c(step_method(method, assignment, is_given[["distal"]]), list(
    se = check_choice(se, "se", c("corrected", "fixed")),
    reference = if (is_given[["covariates"]] && !is.null(fit$classes)) check_reference(reference, class_labels(fit)),
    slopes = if (all(is_given)) check_choice(slopes %||% "equal", "slopes", c("equal", "varying"))
  ))
  check_step_one(fit, covariates, settings)
  frame <- spread_over_units(spread_over_units(fit$data, covariates, fit$problem$units), distal, fit$problem$units)
  is_used <- case_weights(fit$problem) > 0
  learnt <- if (is_given[["covariates"]]) new_design(covariates, frame, is_used)
  check_not_indicators(all.vars(learnt$design$terms), fit$variables)
  outcomes <- read_outcomes(distal, frame, is_used, fit$variables, all.vars(learnt$design$terms))
  levels <- lapply(outcomes, levels)
  request <- list(
    covariates = if (is.null(learnt)) list() else matrix_columns(learnt$matrix, ""),
    outcomes = lapply(outcomes, as.double), level_counts = lengths(levels)
  )
  models <- Map(lone_outcome, names(levels), levels)
  if (!is.null(learnt)) models <- list(joint_model(learnt, levels, settings$slopes))
  list(
    settings = settings, request = c(settings, request), models = unname(models), design = learnt$design,
    frame = frame[all.vars(learnt$design$terms)]
  )
}

step_method <- function(method, assignment, has_outcomes) {
  is_assigned <- !is.null(assignment) || identical(getOption("latentmix.default_steps"), "assigned")
  default <- if (!is_assigned) "evidence" else if (has_outcomes) "BCH" else "ML"
  method <- check_choice(method %||% default, "method", c("evidence", "ML", "BCH", "DIF"))
  choices <- c(if (method != "evidence") "modal", "proportional")
  list(method = method, assignment = check_choice(assignment %||% choices, "assignment", choices))
}

check_step_three <- function(is_given, has_reference, has_slopes) {
  if (!any(is_given)) fail("argument", "Give `covariates`, `distal` or both.")
  if (has_reference && !is_given[["covariates"]]) fail("argument", "`reference` is for `covariates` only.")
  if (has_slopes && !all(is_given)) fail("argument", "`slopes` needs both `covariates` and `distal`.")
}

check_step_one <- function(fit, covariates, settings) {
  if (settings$method == "DIF") return(check_direct_step_one(fit, covariates, settings))
  if (!is.null(fit$problem$covariates) || !is.null(fit$problem$noise)) {
    fail("argument", "`fit` must have no `covariates` and no noise class.")
  }
}

# Step one has the covariates that act on the indicators on class as well (Vermunt and Magidson 2021).
check_direct_step_one <- function(fit, covariates, settings) {
  if (is.null(fit$problem$covariates)) {
    fail("argument", "`method` = \"DIF\" needs a `fit` whose `covariates` are those with direct effects.")
  }
  on_class <- all.vars(fit$design$terms)
  lacking <- setdiff(family_of(fit$problem)$given_names(fit), on_class)
  if (length(lacking) > 0) {
    fail("argument", "%s has direct effects, so the fit needs it among its `covariates` too.", quote_names(lacking))
  }
  lacking <- setdiff(on_class, if (is.character(covariates)) covariates else all.vars(covariates))
  if (length(lacking) > 0) fail("argument", "`covariates` must include %s, as step one does.", quote_names(lacking))
  if (settings$assignment != "modal") fail("argument", "`method` = \"DIF\" needs modal assignment.")
}

# Numbers, or factors with the levels of the rows that are used.
read_outcomes <- function(distal, frame, is_used, indicators, covariates) {
  if (is.null(distal)) return(list())
  if (inherits(distal, "formula")) distal <- all.vars(distal)
  if (!is.character(distal)) fail("argument", "`distal` must be the names of columns.")
  distal <- check_variables(distal, frame)
  check_not_indicators(distal, indicators)
  both <- intersect(distal, covariates)
  if (length(both) > 0) fail("argument", "%s cannot be both a covariate and an outcome.", quote_names(both))
  sapply(distal, simplify = FALSE, function(name) {
    values <- read_covariate(frame[[name]], name)
    if (!is.factor(values) && !is.logical(values)) return(read_indicator(values, name))
    values <- factor(replace(values, !is_used, NA))
    check_count(max(nlevels(values), 1), paste("the categories of", name), limits$classes)
    values
  })
}

value_rows <- function(outcome, term, kind = "coefficient", level = NA_character_) {
  columns <- list(outcome = outcome, kind = kind, term = term, level = level)
  lapply(columns, rep_len, if (min(lengths(columns)) > 0) max(lengths(columns)) else 0)
}

lone_outcome <- function(name, levels) {
  rows <- value_rows(name, name, if (is.null(levels)) "mean" else "probability", levels %||% NA_character_)
  list(name = name, rows = rows, tests = stats::setNames(list(seq_len(max(length(levels) - 1, 1))), name))
}

# Class is regressed on the covariates, and so is each outcome within class.
joint_model <- function(learnt, levels, slopes) {
  terms <- colnames(learnt$matrix)
  labels <- attr(learnt$design$terms, "term.labels")
  tests <- split(seq_along(terms)[-1], factor(labels[attr(learnt$matrix, "assign")], labels))
  normal <- as.character(names(levels)[lengths(levels) == 0])
  pairs <- which(upper.tri(diag(length(normal))), arr.ind = TRUE)
  of_categories <- function(name) value_rows(name, terms, level = rep(levels[[name]][-1], each = length(terms)))
  rows <- stack_rows(c(
    list(value_rows("class", terms), value_rows(rep(normal, each = length(terms)), terms)),
    list(value_rows(normal, normal, "variance"), value_rows(normal[pairs[, 1]], normal[pairs[, 2]], "covariance")),
    lapply(setdiff(names(levels), normal), of_categories)
  ))
  if (length(levels) > 0) tests <- c(stats::setNames(tests, paste("class ~", labels)), outcome_tests(rows, slopes))
  list(name = "Covariates", rows = rows, tests = tests)
}

# Whether each outcome's intercepts differ between classes, all together, and then their slopes.
outcome_tests <- function(rows, slopes) {
  is_own <- rows$kind == "coefficient" & cumsum(rows$term == "(Intercept)") > 1
  outcomes <- factor(rows$outcome, unique(rows$outcome[is_own]))
  by_outcome <- function(is_tested) split(which(is_tested), outcomes[is_tested])
  intercepts <- by_outcome(is_own & rows$term == "(Intercept)")
  of_slopes <- if (slopes == "varying") by_outcome(is_own & rows$term != "(Intercept)")
  c(
    intercepts, if (length(intercepts) > 1) list(`all outcomes` = unlist(intercepts)),
    stats::setNames(of_slopes, if (slopes == "varying") paste("slopes of", names(of_slopes)))
  )
}

fail_step <- function(obstacle, plan, labels) {
  outcome <- names(plan$request$outcomes)[obstacle$at]
  switch(obstacle$kind,
    indistinct = fail(
      "data", "The assignments cannot tell the classes apart, as when one is no row's modal class. %s",
      if (plan$settings$assignment == "modal") "Try `assignment` = \"proportional\"." else "Try fewer classes."
    ),
    undetermined = fail("data", "The classes are too poorly determined for a third step. Try fewer classes."),
    dependent = fail("data", "A covariate is constant or determined by the others in the rows that are used."),
    one_cluster = fail("data", "The rows that have `%s` are all in one cluster.", plan$models[[obstacle$at]]$name),
    constant = fail("data", "The outcome `%s` does not vary in the rows that are used.", outcome),
    sparse = fail("data", "Class %s has under 3 rows with a value for `%s`.", labels[obstacle$class], outcome)
  )
  cause <- if (is.null(plan$design)) {
    sprintf("The model for `%s` collapsed in a class.", outcome)
  } else if (length(plan$request$outcomes) > 0) {
    "The model for the outcomes collapsed in a class, or has no finite maximum."
  } else {
    "Separation: the corrected class weights have no finite maximum. Merge rare levels."
  }
  fail("collapse", "%s Try another `method`.", cause)
}
