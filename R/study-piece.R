# A piece of a study: some replications of one condition. It gives a block for each analysis, with
# `rows` of results and the `truth` of its terms.

run_piece <- function(piece) {
  cell <- piece$cell
  rlang::local_options(!!!cell$defaults)
  in_engine <- run_in_engine(cell, piece$replications)
  in_r <- run_in_r(cell, piece$replications, cell$analyses[!names(cell$analyses) %in% names(cell$plans)])
  blocks <- lapply(c(in_engine, in_r), function(block) {
    block$rows$replication <- piece$replications
    block$rows$seed <- cell$first_seed + piece$replications
    block$rows$true_classes[] <- as.integer(cell$class_count %||% NA)
    block
  })
  list(condition = piece$condition, replications = piece$replications, blocks = blocks)
}

blank_rows <- function(count, status = "ok") {
  counts <- rep(NA_integer_, count)
  choices <- sapply(paste0("classes_", c(criteria, "bootstrap")), function(name) counts, simplify = FALSE)
  c(
    list(
      replication = counts, seed = rep(NA_real_, count), status = rep_len(status, count),
      warning = rep(NA_character_, count), converged = logical(count), admissible = logical(count),
      true_classes = counts
    ),
    choices,
    list(
      loglik = rep(NA_real_, count), entropy = rep(NA_real_, count), estimate = matrix(0, count, 0),
      std.error = matrix(0, count, 0)
    )
  )
}

blank_block <- function(count = 1, status = "ok") {
  list(rows = blank_rows(count, status), truth = list(term = character(), range = character(), truth = numeric()))
}

stack_blocks <- function(blocks) {
  truth <- stack_rows(lapply(blocks, `[[`, "truth"))
  list(rows = stack_rows(lapply(blocks, `[[`, "rows")), truth = lapply(truth, `[`, !duplicated(truth$term)))
}

# From lists that each have a block for every analysis, one such list.
stack_by_analysis <- function(lists) {
  do.call(Map, c(list(function(...) stack_blocks(list(...))), lists))
}

# Stores `estimate` and `error`, which are replications by the rows of `table`. That has each one's
# `term`, `kind`, `range` and `truth`.
with_estimates <- function(block, table, estimate, error, keep = NULL) {
  at <- which(matches_terms(table$term, keep))
  # A threshold can be infinite, and a parameter that is fixed or at its bound has no test.
  estimate[!is.finite(estimate)] <- NA
  table$truth <- no_nan(table$truth)
  error[error %in% 0 | !is.finite(error) | is.na(estimate)] <- NA
  named <- function(values) structure(values[, at, drop = FALSE], dimnames = list(NULL, table$term[at]))
  block$rows[c("estimate", "std.error")] <- list(named(estimate), named(error))
  block$truth <- lapply(unclass(table)[c("term", "range", "truth")], `[`, at)
  block
}

with_outcome <- function(rows, converged, is_proper) {
  rows$converged <- converged
  rows$admissible <- converged & is_proper
  rows$status <- ifelse(converged, ifelse(is_proper, "ok", "Heywood case"), "not converged")
  rows
}
