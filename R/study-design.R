# From the arguments of run_study() to a cell for each condition.

#' An analysis for a Monte Carlo study
#'
#' Says how [run_study()] is to analyse each sample: the function that you would call on real data,
#' and its other arguments.
#'
#' @param fit [fit_mixture()], [fit_cfa()] or [fit_fmm()].
#' @param ... Its arguments, by name, other than `data`, `seed` and `threads`.
#' @param three_step A formula of covariates, or a list of arguments for [three_step()], to run
#'   after the fit. Its estimates are named as in `logit[x, 1]`, for outcomes `distal[y, 1]`, and for
#'   outcomes with covariates `distal[y ~ x, 1]`.
#' @param bootstrap The number of replicates with which [boot_lrt()] also chooses a class count:
#'   classes are added for as long as the test rejects. It needs a single `model`, or the [auto_family].
#' @param level The significance level of those tests.
#' @param se The `type` of standard errors, as in [vcov.latentmix_fit()].
#' @param keep The terms whose estimates are stored, as in [summary.latentmix_study()]; by default
#'   all. `FALSE` stores none, which saves the time for standard errors.
#' @return A `latentmix_analysis`.
#' @examples
#' analysis_model(fit_mixture, classes = 1:3, model = "EEE", covariates = ~x)
#' analysis_model(fit_mixture, classes = 1:3, model = "EEE", variables = c("a", "b"), three_step = ~x)
#' @export
analysis_model <- function(fit, ..., three_step = NULL, bootstrap = NULL, level = 0.05, se = "robust", keep = NULL) {
  if (missing(fit) || !is.function(fit) || !"data" %in% names(formals(fit))) {
    fail("argument", "`fit` must be a function such as fit_mixture, with no brackets after it.")
  }
  arguments <- list(...)
  if (any(c("data", "seed", "threads") %in% names(arguments))) {
    fail("argument", "run_study() supplies `data`, `seed` and `threads`. Leave them out here.")
  }
  three_step <- read_third_step(three_step)
  level <- check_fraction(level, "level")
  if (!is.null(bootstrap) && (check_count(bootstrap, "bootstrap", limits$replicates) + 1) * level < 1) {
    fail("argument", "A test at `level` %g cannot reject with %s.", level, count_of(bootstrap, "replicate"))
  }
  analysis <- list(
    fit = fit, arguments = arguments, three_step = three_step, bootstrap = bootstrap, level = level,
    se = check_choice(se, "se", c(covariance_types, "expected")),
    keep = if (isFALSE(keep)) FALSE else check_terms(keep, "keep")
  )
  structure(analysis, class = "latentmix_analysis")
}

read_third_step <- function(three_step) {
  if (!is.null(three_step) && !is.list(three_step)) three_step <- list(covariates = three_step)
  settings <- setdiff(names(formals(latentmix::three_step)), c("fit", "reference", "data"))
  if (!all(rlang::names2(three_step) %in% settings)) {
    fail("argument", "`three_step` must be a formula, or a list with any of %s.", quote_names(settings))
  }
  three_step
}

#' @export
print.latentmix_analysis <- function(x, ...) {
  settings <- c(x$arguments, Filter(Negate(is.null), x[c("three_step", "bootstrap", "keep")]))
  cat("Analysis for run_study()\n")
  writeLines(sprintf("  %s = %s", rlang::names2(settings), strtrim(vapply(settings, deparse1, ""), 70)))
  invisible(x)
}

check_terms <- function(terms, name) {
  if (!is.null(terms) && (!is.character(terms) || length(terms) == 0 || anyNA(terms))) {
    fail("argument", "`%s` must be names of parameters, in which * stands for any text.", name)
  }
  terms
}

# Which of `names` are among `terms`, where * is the only special character and spaces do not count.
matches_terms <- function(names, terms) {
  if (!is.character(terms)) return(rep(is.null(terms), length(names)))
  literal <- gsub("([^[:alnum:]*_])", "\\\\\\1", gsub(" ", "", terms, fixed = TRUE))
  pattern <- paste0("^(", paste(gsub("*", ".*", literal, fixed = TRUE), collapse = "|"), ")$")
  grepl(pattern, gsub(" ", "", names, fixed = TRUE), perl = TRUE)
}

read_conditions <- function(conditions) {
  if (!is.list(conditions) || !rlang::is_dictionaryish(conditions) || !all(vapply(conditions, is_plain_vector, TRUE))) {
    fail("argument", "`conditions` must be a data frame, or a named list of values to cross, with none missing.")
  }
  if (!"n" %in% names(conditions)) fail("argument", "`conditions` needs the sample size, `n`.")
  check_counts(conditions[["n"]], "n", limits$simulated_values)
  taken <- intersect(names(conditions), reserved_columns())
  if (length(taken) > 0) {
    fail("argument", "The results have their own column %s. Give that condition another name.", quote_names(taken))
  }
  is_crossed <- !is.data.frame(conditions)
  check_count(if (is_crossed) prod(lengths(conditions)) else nrow(conditions), "conditions", limits$replicates)
  columns <- if (is_crossed) expand.grid(conditions, stringsAsFactors = FALSE) else conditions
  conditions <- new_frame(lapply(columns, unname))
  keys <- condition_keys(conditions)
  if (anyDuplicated(keys)) fail("argument", "The condition %s occurs twice.", keys[anyDuplicated(keys)])
  conditions
}

is_plain_vector <- function(values) {
  is.atomic(values) && is.null(dim(values)) && length(values) > 0 && !anyNA(values)
}

# Text that names each condition by its values, whatever their types and the order of the columns.
condition_keys <- function(conditions) {
  as_text <- function(values) if (is.numeric(values)) sprintf("%.12g", values) else as.character(values)
  names <- sort(names(conditions), method = "radix")
  parts <- Map(paste, names, "=", lapply(conditions[names], as_text))
  enc2utf8(do.call(paste, c(unname(parts), sep = ", ")))
}

# Calls `f` with the conditions that it has arguments for, after the arguments in `first`.
call_with_condition <- function(f, condition, first = list()) {
  wanted <- names(formals(args(f)))
  is_wanted <- names(condition) %in% wanted[seq_along(wanted) > length(first)]
  takes_all <- identical(wanted, "...") && length(first) == 0
  do.call(f, c(first, condition[is_wanted | takes_all]), quote = TRUE)
}

new_cell <- function(condition, key, population, generate, analyses, truth) {
  condition <- lapply(condition, function(value) if (is.factor(value)) as.character(value) else value)
  for_condition <- function(value, name) {
    if (!is.function(value)) return(value)
    tryCatch(call_with_condition(value, condition), error = function(error) {
      fail("argument", "`%s` failed for %s: %s", name, key, conditionMessage(error))
    })
  }
  cell <- list(condition = condition, key = key, generate = generate)
  if (is.null(generate)) {
    cell$population <- as_population(for_condition(population, "population"))
    check_sample_size(condition[["n"]], cell$population)
  }
  if (is.function(analyses) && !names(formals(args(analyses)))[1] %in% c(names(condition), "...")) {
    analyses <- list(analyses)
  }
  cell$analyses <- read_analyses(for_condition(analyses, "analyses"))
  cell$truth <- read_truth(for_condition(truth, "truth"))
  cell$class_count <- if ("classes" %in% names(cell$truth)) cell$truth[["classes"]] else cell$population$classes
  cell
}

read_analyses <- function(analyses) {
  is_analysis <- function(value) inherits(value, "latentmix_analysis") || is.function(value)
  if (is_analysis(analyses)) analyses <- list(analyses)
  if (!is.list(analyses) || length(analyses) == 0 || !all(vapply(analyses, is_analysis, TRUE))) {
    fail("argument", "`analyses` must be results of analysis_model(), or functions of a sample, in a list.")
  }
  names <- rlang::names2(analyses)
  names[names == ""] <- which(names == "")
  if (anyDuplicated(names)) fail("argument", "Two `analyses` are named %s.", quote_names(names[anyDuplicated(names)]))
  stats::setNames(analyses, names)
}

read_truth <- function(truth) {
  if (is.list(truth)) truth <- unlist(truth)
  if (!is.null(truth) && (!is_finite_numbers(truth) || !rlang::is_dictionaryish(truth))) {
    fail("argument", "`truth` must be numbers named by term.")
  }
  truth
}

# The functions of the user's that run for each replication.
own_functions <- function(cells) {
  of_cell <- function(cell) {
    c(cell$generate, lapply(cell$analyses, function(analysis) if (is.function(analysis)) analysis else analysis$fit))
  }
  functions <- unique(unlist(lapply(cells, of_cell), use.names = FALSE))
  Filter(function(f) !is.primitive(f) && !isNamespace(environment(f)), functions)
}
