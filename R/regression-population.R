# A population of regressions from parameters that the user writes down: see population-stated.R.

stated_regression <- function(stated, frame, options) {
  check_parameter_names(stated, c("formula", "coefficients", "variances"))
  formula <- stated[["formula"]]
  if (!inherits(formula, "formula") || length(formula) != 3 || !is.name(formula[[2]])) {
    fail("argument", "The `formula` of `model` must have a plain name as its outcome, as in `y ~ x`.")
  }
  normal <- setdiff(all.vars(formula[[3]]), names(frame))
  frame <- with_normals(frame, normal)
  frame[[as.character(formula[[2]])]] <- rep_len(c(0, 1), nrow(frame))
  measured <- measure_regression(frame, c(options, list(formula = formula)))
  problem <- measured$problem
  check_plain_normals(stats::terms(formula), normal)
  if (any(unlist(lapply(problem$family$offsets, all.vars)) %in% normal)) {
    fail("argument", "An offset needs its variables in `data`.")
  }
  stated$coefficients <- cbind(stated[["coefficients"]] %||% NA)
  stated$proportions <- equal_proportions(check_count(ncol(stated$coefficients), "classes", limits$classes))
  stated$variances <- stated[["variances"]] %||% 1
  parameters <- read_regression_start(stated, problem, argument = "model")
  model <- utils::tail(measured$models, 1)
  new_population(list(problem = problem, model = model, parameters = parameters), frame, normal)
}
