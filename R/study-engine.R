# Analyses that the engine runs from the draw to the standard errors, and its rows as blocks.

# The most replications whose raw results are held at once.
largest_batch <- 1000

run_in_engine <- function(cell, replications) {
  if (length(cell$plans) == 0) return(list())
  layouts <- unique(lapply(cell$plans, `[[`, "layout"))
  with_layout <- function(plan) c(plan$request, layout = Position(function(one) identical(one, plan$layout), layouts))
  request <- population_request(cell$population, cell$condition[["n"]])
  request[c("layouts", "analyses")] <- list(layouts, lapply(cell$plans, with_layout))
  batches <- lapply(cut_runs(replications, largest_batch), function(run) {
    results <- call_engine("study", c(request, list(seeds = cell$first_seed + run)))
    Map(tabulate_rows, cell$plans, results, list(cell))
  })
  stack_by_analysis(batches)
}

# Rows with estimates from one candidate are taken together.
tabulate_rows <- function(plan, rows, cell) {
  candidate <- paste(field(rows, "model", ""), field(rows, "classes", 0L))
  candidate[!is_fitted(rows)] <- ""
  groups <- split(seq_along(rows), match(candidate, candidate))
  block <- stack_blocks(lapply(groups, function(at) {
    if (is_fitted(rows[at[1]])) estimated_block(rows[at], plan, cell) else failed_block(rows[at], plan)
  }))
  block$rows <- as.list(take_rows(block$rows, order(unlist(groups))))
  for (by in c(criteria, "bootstrap")) block$rows[[paste0("classes_", by)]] <- field(rows, by, NA_integer_)
  block$rows[c("loglik", "entropy")] <- list(field(rows, "loglik"), field(rows, "relative_entropy"))
  block
}

failed_block <- function(rows, plan) {
  status <- function(row) {
    if (is.null(row)) return("a variable is constant in the sample")
    candidate_status(if (is.character(row$collapse$variable)) row else new_candidate(row, plan$fit$problem))
  }
  blank_block(length(rows), vapply(rows, status, ""))
}

# Replications by `width` values.
row_values <- function(rows, name, width) {
  matrix(unlist(lapply(rows, function(row) row[[name]] %||% rep(NA_real_, width))), length(rows), byrow = TRUE)
}

estimated_block <- function(rows, plan, cell) {
  block <- blank_block(length(rows))
  block$rows <- with_outcome(block$rows, field(rows, "converged", NA), field(rows, "is_proper", NA))
  if (isFALSE(plan$keep)) return(block)
  fit <- outline_fit(plan$fit, rows[[1]]$model, rows[[1]]$classes)
  table <- parameter_table(fit)
  values <- function(name) row_values(rows, name, nrow(table))[, table$is_reported, drop = FALSE]
  error <- sqrt(pmax(values("variance"), 0))
  estimate <- values("estimate")
  table <- with_truth(table[table$is_reported, ], fit, cell)
  # As in coef(), a logit that runs off to infinity has no estimate.
  estimate[is.na(error) & rep(table$kind == "logit", each = length(rows))] <- NA
  block <- with_estimates(block, table, orient_factors(estimate, table, fit), error, plan$keep)
  if (is.null(plan$steps) || fit$classes == 1) block else with_third_step(block, rows, plan, fit$classes, cell)
}

# Enough of a candidate to name its parameters.
outline_fit <- function(fit, model, classes) {
  labels <- if (has_groups(fit)) fit$class_names %||% class_labels(fit) else seq_len(classes)
  terms <- names(fit$problem$covariates)
  labels <- c(labels, if (!is.null(fit$problem$noise)) "noise")
  parameters <- list(
    proportions = stats::setNames(numeric(length(labels)), labels),
    logits = if (!is.null(terms)) matrix(0, length(terms), classes, dimnames = list(terms, NULL))
  )
  replace(fit, c("model", "classes", "parameters"), list(model, classes, parameters))
}

# A failure here leaves step one's choice of classes standing.
with_third_step <- function(block, rows, plan, class_count, cell) {
  for (at in which(vapply(rows, function(row) !is.null(row$obstacle), TRUE))) {
    error <- rlang::catch_cnd(fail_step(rows[[at]]$obstacle, plan$steps, seq_len(class_count)))
    block$rows$status[at] <- paste("step three:", conditionMessage(error))
    block$rows$converged[at] <- block$rows$admissible[at] <- FALSE
  }
  models <- lapply(plan$steps$models, step_rows, plan$steps, class_count)
  widths <- class_count * vapply(plan$steps$models, function(model) length(model$rows$term), 0L)
  shown <- stack_rows(models)
  at <- shown$at + rep(cumsum(widths) - widths, vapply(models, function(model) length(model$at), 0L))
  values <- function(name) row_values(rows, name, sum(widths))[, at, drop = FALSE]
  error <- sqrt(pmax(values("later_variance"), 0))
  estimate <- replace(values("later_estimate"), is.na(error) & rep(shown$is_logit, each = length(rows)), NA)
  third <- with_named_estimates(block, step_terms(shown), estimate, error, cell, plan$keep)
  if (!class_count %in% cell$class_count) third$truth$truth[] <- NA
  for (part in c("estimate", "std.error")) block$rows[[part]] <- cbind(block$rows[[part]], third$rows[[part]])
  block$truth <- Map(c, block$truth, third$truth)
  block
}

# As in `logit[x, 1]`, `distal[y, 1]`, `distal[y = yes, 1]` and `distal[y ~ x, 1]`.
step_terms <- function(rows) {
  outcome <- paste0(rows$outcome, ifelse(is.na(rows$level), "", paste(" =", rows$level)))
  relation <- c(coefficient = "~", variance = "~~", covariance = "~~")[rows$kind]
  subject <- ifelse(rows$is_logit, rows$term, ifelse(is.na(relation), outcome, paste(outcome, relation, rows$term)))
  sprintf("%s[%s, %d]", ifelse(rows$is_logit, "logit", "distal"), subject, rows$class)
}
