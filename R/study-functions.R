# Analyses that R fits one replication at a time: the user's own, and those with columns that the engine
# cannot make.

run_in_r <- function(cell, replications, analyses) {
  if (length(analyses) == 0) return(list())
  state <- globalenv()$.Random.seed
  kinds <- RNGkind()
  on.exit(restore_generator(state, kinds))
  blocks <- lapply(cell$first_seed + replications, function(seed) {
    drawn <- attempt(seed, draw_for_cell(cell, seed))
    lapply(analyses, function(analysis) {
      # Half the range away, so that an analysis does not reuse the numbers behind its sample.
      result <- if (is.null(drawn$error)) attempt(seed + 2^30, analyse_sample(analysis, drawn$value, cell, seed))
      block <- result$value %||% blank_block(1, paste("error:", drawn$error %||% result$error))
      block$rows$warning <- c(drawn$warning, result$warning, NA_character_)[1]
      block
    })
  })
  stack_by_analysis(blocks)
}

restore_generator <- function(state, kinds) {
  suppressWarnings(do.call(RNGkind, as.list(kinds)))
  if (is.null(state)) rm(".Random.seed", envir = globalenv()) else assign(".Random.seed", state, envir = globalenv())
}

# The `value` of `code` or its `error`, and its first `warning`. The generator's kind is named
# because a worker's may differ from the caller's.
attempt <- function(seed, code) {
  set.seed(seed %% .Machine$integer.max, "Mersenne-Twister", "Inversion", "Rejection")
  first_warning <- NULL
  note <- function(warning) {
    first_warning <<- first_warning %||% conditionMessage(warning)[1]
    tryInvokeRestart("muffleWarning")
  }
  result <- tryCatch(
    list(value = withCallingHandlers(code, warning = note)),
    error = function(error) list(error = conditionMessage(error)[1])
  )
  c(result, list(warning = first_warning))
}

draw_for_cell <- function(cell, seed) {
  if (!is.null(cell$generate)) return(call_with_condition(cell$generate, cell$condition))
  simulate(cell$population, nsim = 1, n = cell$condition[["n"]], seed = seed)
}

# A sample's covariates are not its indicators, unless the analysis says so.
call_fit <- function(analysis, sample, cell, seed) {
  arguments <- analysis$arguments
  is_open <- "variables" %in% names(formals(analysis$fit)) && !any(c("variables", "formula") %in% names(arguments))
  names_all <- !is.null(arguments[["family"]]) && rlang::is_named(arguments[["family"]])
  if (is_open && !names_all) arguments$variables <- cell$population$variables
  if ("seed" %in% names(formals(analysis$fit))) arguments$seed <- seed
  if (identical(analysis$fit, fit_cfa)) arguments$group_order <- study_group_order(arguments, sample)
  do.call(analysis$fit, c(list(data = sample), arguments), quote = TRUE)
}

analyse_sample <- function(analysis, sample, cell, seed) {
  classes <- attr(sample, "classes")
  if (!is.function(analysis)) return(fit_block(call_fit(analysis, sample, cell, seed), classes, cell, analysis))
  result <- call_with_condition(analysis, cell$condition, list(sample))
  if (is_any_fit(result)) fit_block(result, classes, cell) else own_block(result, cell)
}

own_block <- function(result, cell) {
  result <- numbers_as_table(result)
  table <- if (is.list(result)) list(term = as.character(result[["term"]]), estimate = result[["estimate"]])
  is_valid <- (is.numeric(table$estimate) || is.logical(table$estimate)) &&
    length(table$term) == length(table$estimate) && rlang::is_dictionaryish(stats::setNames(table$term, table$term))
  if (!is_valid) {
    fail("argument", "An analysis must return a fit, distinctly named numbers, or a `term` and `estimate` table.")
  }
  block <- blank_block()
  block$rows <- with_outcome(block$rows, TRUE, TRUE)
  error <- as.double(result[["std.error"]] %||% rep(NA, length(table$term)))
  with_named_estimates(block, table$term, rbind(as.double(table$estimate)), rbind(error, deparse.level = 0), cell)
}

numbers_as_table <- function(result) {
  if (is.list(result) && !is.data.frame(result) && all(lengths(result) == 1)) result <- unlist(result)
  if (is.atomic(result) && length(result) == 1 && is.null(names(result))) names(result) <- "value"
  if (is.atomic(result)) list(term = names(result), estimate = result) else result
}

# For terms that are known by name alone.
with_named_estimates <- function(block, terms, estimate, error, cell, keep = NULL) {
  truth <- c(cell$truth, if (!is.null(cell$population)) coef(cell$population), numeric())
  table <- list(term = terms, range = rep("real", length(terms)), truth = unname(truth[terms]))
  with_estimates(block, table, estimate, error, keep)
}

fit_block <- function(fit, true_classes, cell, analysis = NULL) {
  fit <- as_fit(fit)
  plan <- new_plan(fit, analysis, cell)
  counts <- field(fit$candidates, "classes", 0L)
  is_aligned <- !is.null(true_classes) && !has_groups(fit) && any(counts[counts > 1] %in% cell$class_count)
  request <- list(
    models = unique(field(fit$candidates, "model", "")), candidates = fit$candidates, seed = fit$seed %||% 0,
    true_classes = if (is_aligned) classes_of_rows(fit, true_classes, cell$class_count) else integer(),
    design_effect = design_effect(fit$problem)
  )
  if (max(field(fit$candidates, "npar", 0L)) > limits$parameters) plan$request$errors <- NULL
  row <- call_engine("study_row", c(fit$problem, plan$request, request))
  row$collapse <- if (!is.null(row$collapse)) fit$candidates[[select_rows(fit, row$classes, row$model)]]$collapse
  tabulate_rows(plan, list(row), cell)
}

# An analysis may have dropped or reordered rows, which then keep their numbers as names.
classes_of_rows <- function(fit, true_classes, class_count) {
  codes <- if (is.numeric(true_classes)) true_classes else as.integer(factor(true_classes))
  rows <- match(rownames(fit$data), seq_along(codes))
  if (anyNA(rows)) rows <- seq_len(nrow(fit$data))
  if (length(rows) != length(codes) && identical(rows, seq_along(rows)) && .row_names_info(fit$data) < 0) {
    fail("data", "The fit's rows cannot be matched with the sample's, to align the classes. Keep their row names.")
  }
  if (!all(codes %in% seq_len(class_count))) fail("data", "The true classes must count from 1 to %d.", class_count)
  as.integer(codes[rows])
}
