# From the engine's values for a model of a plan, which come class by class, to the tables of three_step().

report_step <- function(part, model, plan, fit, case_count, level) {
  degrees <- step_degrees(part, plan)
  labels <- class_labels(fit)
  rows <- step_rows(model, plan, fit$classes)
  variance <- replace(diag(part$covariance), part$is_unidentified, NA)[rows$at]
  rows$size <- part$class_sizes[rows$class]
  rows$class <- class_column(fit, rows$class)
  describe <- if (is.null(plan$settings$slopes)) odds_table else joint_table
  if (is.null(plan$design)) describe <- outcome_table
  described <- describe(rows, part$values[rows$at], variance, level, degrees)
  tests <- function(sets) {
    each <- Map(
      class_wald_test, sets, rep(names(model$tests), each = length(sets)), rep(model$tests, each = length(sets)),
      MoreArgs = list(part, labels, degrees)
    )
    new_frame(stack_rows(each))
  }
  sparse <- sprintf("Class %s has under 20 rows here, too few for its tests.", labels[part$class_sizes < 20])
  list(
    estimates = described$estimates, notes = c(described$notes, if (plan$settings$method != "evidence") sparse),
    overall = tests(list(seq_along(labels)))[-2], pairwise = tests(utils::combn(fit$classes, 2, simplify = FALSE)),
    rows = new_frame(list(of = model$name, used = length(part$rows), left_out = case_count - length(part$rows)))
  )
}

# The smallest class has the fewest cases for a sandwich. The classic methods keep Mplus's normal tests.
step_degrees <- function(part, plan) {
  min(cluster_degrees(part$cluster_count), if (plan$settings$method == "evidence") max(min(part$class_sizes) - 1, 2))
}

# The values that are shown, with their `class` and their place `at` among all. The reference class has no logits.
step_rows <- function(model, plan, class_count) {
  rows <- lapply(model$rows, rep, class_count)
  rows$class <- rep(seq_len(class_count), each = length(model$rows$term))
  rows$at <- seq_along(rows$class)
  rows$is_logit <- rep(seq_along(model$rows$term) <= length(plan$request$covariates), class_count)
  lapply(rows, `[`, !rows$is_logit | rows$class != (plan$settings$reference %||% class_count))
}

odds_table <- function(rows, estimate, variance, level, degrees) {
  table <- odds_ratio_table(rows[c("class", "term")], replace(estimate, is.na(variance), NA), variance, level, degrees)
  list(estimates = table, notes = separation_note(sprintf("logit[%s, %s]", rows$term, rows$class)[is.na(variance)]))
}

outcome_table <- function(rows, estimate, variance, level, degrees) {
  is_share <- rows$kind == "probability"
  interval <- wald_interval(estimate, variance, level, degrees, ifelse(is_share, "unit", "real"), rows$size)
  outside <- unique(rows$term[is_share & (estimate < 0 | estimate > 1)])
  errors <- wald_columns(estimate, variance, degrees)[1:2]
  list(
    estimates = new_frame(c(rows[c("class", "term", "level")], errors, interval)),
    notes = c(
      sprintf("BCH gave `%s` a probability outside 0 to 1. The default `method` cannot.", outside),
      bound_note(rows$term, variance)
    )
  )
}

joint_table <- function(rows, estimate, variance, level, degrees) {
  is_variance <- rows$kind == "variance"
  tests <- wald_columns(estimate, variance, degrees)
  tests[c("statistic", "p.value")] <- lapply(tests[c("statistic", "p.value")], replace, is_variance, NA)
  interval <- wald_interval(estimate, variance, level, degrees, ifelse(is_variance, "positive", "real"))
  table <- c(rows[c("class", "outcome", "kind", "term", "level")], tests, interval)
  order <- order(!rows$is_logit, match(rows$outcome, rows$outcome))
  list(estimates = take_rows(table, order), notes = bound_note(rows$outcome, variance))
}

bound_note <- function(outcomes, variance) {
  sprintf("Some estimates for `%s` are at a bound, and have no standard error.", unique(outcomes[is.na(variance)]))
}

# The Wald test that some of a class's values, at `rows`, are equal in some classes.
class_wald_test <- function(classes, term, rows, part, labels, degrees) {
  picked <- diag(length(part$values) / length(labels))[rows, , drop = FALSE]
  contrast <- kronecker(diff(diag(length(labels))[classes, ]), picked)
  covariance <- contrast %*% tcrossprod(part$covariance, contrast)
  is_testable <- !any(abs(contrast) %*% part$is_unidentified > 0) && all(diag(covariance) > 0) &&
    rcond(stats::cov2cor(covariance)) > 1e-12
  scaled <- contrast %*% part$values / sqrt(abs(diag(covariance)))
  statistic <- if (is_testable) sum(scaled * solve(stats::cov2cor(covariance), scaled)) else NA_real_
  df <- nrow(contrast)
  list(
    term = term, classes = paste(labels[classes], collapse = " vs "), statistic = statistic, df = df,
    p.value = stats::pf(statistic / df, df, degrees, lower.tail = FALSE)
  )
}

# What a plot of the class probabilities needs. The logits are each class's first values.
membership_curves <- function(part, plan, fit) {
  terms <- names(plan$request$covariates)
  is_logit <- rep(seq_along(plan$models[[1]]$rows$term) <= length(terms), fit$classes)
  list(
    design = plan$design, frame = plan$frame, degrees = step_degrees(part, plan),
    weights = replace(numeric(nrow(fit$data)), part$rows, case_weights(fit$problem)[part$rows]),
    logits = matrix(part$values[is_logit], ncol = fit$classes, dimnames = list(terms, class_labels(fit))),
    covariance = if (!any(part$is_unidentified[is_logit])) part$covariance[is_logit, is_logit]
  )
}
