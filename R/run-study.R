#' Run a Monte Carlo study
#'
#' For each condition, draws samples from a population and gives each to every analysis.
#' [summary.latentmix_study()] turns the result into rates, bias, coverage and power.
#'
#' @section Estimates:
#' A replication's estimates come from the fit with the population's number of classes, or from the
#' best by BIC if the analysis does not try that number. Among several models, BIC picks. Classes
#' are renumbered to agree as far as they can with those that the rows were drawn from, and a
#' factor whose sign is arbitrary gets the population's. Standard errors are those of [vcov()].
#'
#' True values are the population's, put on the scale and origin by which the analysis identifies
#' its factors. An effect or covariance that the population lacks is 0.
#'
#' @section Your own functions:
#' `generate` returns a data frame, and can put each row's true class in its attribute `"classes"`.
#' An analysis takes a sample first, and returns a fit, named numbers, or a data frame with `term`,
#' `estimate` and perhaps `std.error`. Both get the conditions for which they have arguments. R's
#' generator is seeded for them, and an error counts as a failed replication. Numbers that you return
#' are compared by name with `truth`, or else with the population's [coef()] as it stands.
#'
#' @section Seeds:
#' A replication's `seed` depends on the study's seed, its condition's values and its number. So
#' adding replications, analyses or values of a condition leaves the earlier rows as they were, and
#' `simulate(population, n = n, seed = seed)` draws any one sample again.
#'
#' @section Workers:
#' By default a study uses this machine's threads. After [future::plan()] it is spread over that
#' plan's workers, with the same results, as are [boot_lrt()] and bootstrap intervals. Workers on
#' this machine share its cores, and others use [future::availableCores()] threads. Progress goes
#' to progressr if that is loaded.
#'
#' @param population A [population_model()] or a fit, or a function of the conditions that returns
#'   one.
#' @param analyses A named list of results of [analysis_model()] and of your own functions, or a
#'   function of the conditions that returns such a list.
#' @param conditions A named list of values to cross, or a data frame with a row for each condition.
#'   It must have the sample size, `n`.
#' @param replications The number of samples for each condition.
#' @param generate Instead of `population`, a function that draws one sample.
#' @param truth True values named by term, or a function of the conditions that returns them. They
#'   replace or add to the population's. The name `classes` gives the true class count.
#' @param checkpoint A folder in which each finished piece is saved. The same call then resumes,
#'   under any plan and with any number of `replications`. A folder from another design or seed is
#'   refused, and damaged pieces are computed again. Results from another version of latentmix are
#'   kept, with a message. Without a `seed`, the folder's is used.
#' @param piece_size The most replications that go to a worker, or into a file, at once.
#' @param threads The number of threads, for each worker if there are workers.
#' @inheritParams fit_mixture
#' @return A `latentmix_study`, with the `conditions`, the `seed`, the `truth` for each condition,
#'   analysis and term, and `replications`, which [as.data.frame()] also gives. That has a row for
#'   each condition, analysis and replication, with
#'   * its `seed`, its `status` (`"ok"` or what went wrong) and the first `warning`;
#'   * whether the fit `converged`, and is `admissible`, which a Heywood case is not;
#'   * `true_classes`, and the class count that each criterion chose, as in `classes_BIC`;
#'   * the `loglik` and `entropy` of the fit, and the matrices `estimate` and `std.error`, with a
#'     column for each term.
#' @seealso [plan_sample_size()], `vignette("studies")`
#' @examples
#' apart <- function(gap) population_model(list(means = rbind(a = c(0, gap), b = c(0, gap))))
#' study <- run_study(
#'   apart, list(profiles = analysis_model(fit_mixture, classes = 1:3, model = "EEI")),
#'   conditions = list(n = c(100, 200), gap = c(1.5, 2)), replications = 20, seed = 1
#' )
#' study
#' summary(study, "enumeration", criteria = "BIC")
#' summary(study, "parameters", terms = "mean[a, 2]")
#' @export
run_study <- function(population = NULL, analyses, conditions, replications = 1000, ..., generate = NULL,
                      truth = NULL, checkpoint = NULL, piece_size = 250, seed = NULL, threads = NULL) {
  check_no_dots(...)
  if (missing(analyses) || missing(conditions)) fail("argument", "A study needs `analyses` and `conditions`.")
  if (is.null(population) == is.null(generate)) fail("argument", "Give either `population` or `generate`.")
  if (!is.null(generate) && !is.function(generate)) fail("argument", "`generate` must be a function.")
  conditions <- read_conditions(conditions)
  replications <- check_count(replications, "replications", min(limits$replicates, most_samples %/% nrow(conditions)))
  piece_size <- check_count(piece_size, "piece_size", limits$replicates)
  keys <- condition_keys(conditions)
  cells <- lapply(seq_along(keys), function(at) {
    new_cell(conditions[at, , drop = FALSE], keys[at], population, generate, analyses, truth)
  })
  store <- if (is.null(checkpoint)) list(seed = check_seed(seed)) else open_checkpoint(checkpoint, cells, seed)
  pieces <- run_missing_pieces(cells, replications, piece_size, store, threads)
  study <- new_study(pieces, conditions, cells, replications, store$seed)
  warn_all_failed(study)
  study
}

# The most conditions times replications.
most_samples <- 1e7

run_missing_pieces <- function(cells, replications, piece_size, store, threads) {
  workers <- worker_count()
  if (workers > 1) piece_size <- min(piece_size, ceiling(length(cells) * replications / (2 * workers)))
  finished <- store$pieces
  of_condition <- split(as.list(finished), factor(field(finished, "condition", 0L), seq_along(cells)))
  first_seeds <- call_engine("study_seeds", list(seed = store$seed, keys = field(cells, "key", "")))
  pieces <- do.call(c, lapply(seq_along(cells), function(at) {
    left <- setdiff(seq_len(replications), unlist(lapply(of_condition[[at]], `[[`, "replications")))
    cell <- if (length(left) > 0) with_threads(threads, prepare_cell(cells[[at]], first_seeds[at], store$defaults))
    lapply(cut_runs(left, piece_size), function(run) list(condition = at, cell = cell, replications = run))
  }))
  report <- new_progress("Study", sum(lengths(lapply(pieces, `[[`, "replications"))))
  keep <- function(piece, at) {
    if (!is.null(store$folder)) save_piece(piece, store)
    finished[[length(finished) + 1]] <<- piece
    report(length(piece$replications))
  }
  tryCatch(
    map_pieces(pieces, run_piece, threads, keep, own_functions(cells)),
    latentmix_error_worker = function(error) fail_resumably(error, finished, cells, store)
  )
  finished
}

# What was finished is saved even if the user asked for no checkpoint.
fail_resumably <- function(error, finished, cells, store) {
  if (is.null(store$folder)) {
    store <- open_checkpoint(tempfile("study-"), cells, store$seed)
    lapply(finished, save_piece, store)
  }
  fail(
    "worker", "%s\nTo resume, run the study again with `checkpoint` = %s.",
    conditionMessage(error), encodeString(store$folder, quote = "\"")
  )
}

new_study <- function(pieces, conditions, cells, replications, seed) {
  blocks <- do.call(c, lapply(pieces, `[[`, "blocks"))
  condition <- rep(field(pieces, "condition", 0L), lengths(lapply(pieces, `[[`, "blocks")))
  analyses <- unique(unlist(lapply(cells, function(cell) names(cell$analyses))))
  analysis <- factor(names(blocks), analyses)
  # Terms come in the order of their first appearance, whichever piece was finished first.
  order <- order(condition, analysis, vapply(blocks, function(block) block$rows$replication[1], 0L))
  with_design <- function(part) {
    tables <- lapply(blocks[order], `[[`, part)
    block <- rep(order, vapply(tables, function(table) length(table[[1]]), 0L))
    design <- c(lapply(conditions, `[`, condition[block]), list(analysis = analysis[block]))
    group <- condition[block] * length(analyses) + as.integer(analysis[block])
    list(group = group, columns = c(design, stack_rows(tables)))
  }
  rows <- with_design("rows")
  # Runs that shared a checkpoint may have cut their pieces differently.
  replication <- rows$columns$replication
  kept <- which(replication <= replications & !duplicated(rows$group * (limits$replicates + 1) + replication))
  kept <- kept[order(rows$group[kept], replication[kept])]
  rows <- take_rows(rows$columns, kept)
  is_unused <- startsWith(names(rows), "classes_") & vapply(rows, function(column) all(is.na(column)), TRUE)
  truth <- with_design("truth")
  truth <- take_rows(truth$columns, which(!duplicated(paste(truth$group, truth$columns$term))))
  study <- list(conditions = conditions, seed = seed, replications = rows[!is_unused], truth = truth)
  structure(c(list(format_version = format_version), study), class = "latentmix_study")
}

take_rows <- function(columns, rows) {
  take <- function(column) if (is.matrix(column)) column[rows, , drop = FALSE] else column[rows]
  new_frame(lapply(columns, take), length(rows))
}

# Lists of columns, one below the other. Matrices are matched by column name, and filled with NA.
stack_rows <- function(tables) {
  stack <- function(name) {
    parts <- lapply(tables, `[[`, name)
    if (!is.matrix(parts[[1]])) return(unlist(parts, use.names = FALSE))
    terms <- unique(unlist(lapply(parts, colnames), use.names = FALSE))
    sizes <- vapply(parts, nrow, 0L)
    before <- cumsum(sizes) - sizes
    result <- matrix(NA_real_, sum(sizes), length(terms), dimnames = list(NULL, terms))
    for (at in seq_along(parts)) result[before[at] + seq_len(sizes[at]), colnames(parts[[at]])] <- parts[[at]]
    result
  }
  sapply(names(tables[[1]]), stack, simplify = FALSE)
}

warn_all_failed <- function(study) {
  rows <- study$replications
  for (analysis in setdiff(levels(rows$analysis), rows$analysis[rows$converged])) {
    status <- rows$status[rows$analysis == analysis][1]
    note <- sprintf("Every replication of the analysis %s failed. The first: %s", quote_names(analysis), status)
    warning(warningCondition(note, class = "latentmix_warning_study"))
  }
}

#' @export
as.data.frame.latentmix_study <- function(x, ...) {
  x$replications
}

#' @export
print.latentmix_study <- function(x, ...) {
  rows <- x$replications
  cat(sprintf(
    "Monte Carlo study: %s, %s, %s each (seed %.0f)\n", count_of(nrow(x$conditions), "condition"),
    count_of(nlevels(rows$analysis), "analysis", "analyses"), count_of(max(rows$replication), "replication"), x$seed
  ))
  values <- vapply(x$conditions, function(column) enumerate(unique(column)), "")
  writeLines(sprintf("  %s: %s", c(names(values), "analysis"), c(values, enumerate(levels(rows$analysis)))))
  statuses <- sort(table(rows$status), decreasing = TRUE)
  cat("\nStatus\n")
  writeLines(utils::head(sprintf("  %s: %s", format(format_count(statuses), justify = "right"), names(statuses)), 8))
  warnings <- stats::na.omit(rows$warning)
  print_notes(c(
    if (length(statuses) > 8) paste("And", count_of(sum(statuses[-(1:8)]), "row"), "with other failures."),
    if (length(warnings) > 0) sprintf("%s gave a warning, such as: %s", count_of(length(warnings), "row"), warnings[1])
  ))
  invisible(x)
}
