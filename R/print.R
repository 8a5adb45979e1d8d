#' @export
print.latentmix_fit <- function(x, ...) {
  table <- fit_table(x)
  cat(c(fit_heading(x), if (has_shape(x)) normal_claim(x), ""), sep = "\n")
  print(format_fit_table(table, x$chosen), row.names = FALSE, width = 200)
  writeLines(strwrap(status_notes(table), getOption("width"), indent = 2, exdent = 4))
  if (nrow(table) > 1) cat("", "Preferred by", preference_lines(table), sep = "\n")
  print_gravest(fit_concerns(x))
  invisible(x)
}

fit_heading <- function(fit) {
  family <- family_of(fit$problem)
  rows <- count_of(row_total(fit$problem), "row")
  c(sprintf("%s of %s on %s", family$title(fit), rows, quote_names(fit$variables, 5)), family$heading(fit))
}

search_heading <- function(fit) {
  candidate <- chosen_candidate(fit)
  family <- family_of(fit$problem)
  is_choice <- length(fit$candidates) > 1 && !is.na(fit$chosen_by)
  c(
    describe_rows(fit$problem),
    sprintf(
      "%s: %s (%s)", if (is_choice) paste("Best by", fit$chosen_by) else "Model",
      candidate_label(candidate), family$describe_model(fit)
    ),
    sprintf(
      "Log-likelihood %.3f, reached by %d of %s", fit$loglik, candidate$maxima$count[1],
      count_of(candidate$starts, "start")
    ),
    family$account(fit)
  )
}

format_fit_table <- function(table, chosen) {
  digits <- c(loglik = 2, npar = 0, AIC = 1, BIC = 1, dBIC = 1, saBIC = 1, ICL = 1, entropy = 2)
  has_shapes <- !is.null(table$shape)
  # The columns that make room for those that only some tables have.
  hidden <- c(if (has_shapes) c("AIC", "ICL"), if (!is.null(table$dBIC)) "saBIC")
  digits <- digits[names(digits) %in% setdiff(names(table), hidden)]
  new_frame(c(
    list(model = paste(ifelse(seq_len(nrow(table)) == chosen, "*", " "), table$model), K = table$classes),
    Map(format_fixed, table[names(digits)], digits),
    list(smallest = format_fixed(table$smallest_class, 2)),
    if (has_shapes) list(shape = format(shape_words(table$shape), width = 5)) else list(reps = table$replicated)
  ))
}

preference_lines <- function(table) {
  rows <- vapply(criteria_in(table), function(by) best_row(table, by), integer(1))
  rows <- rows[!is.na(rows)]
  vapply(unique(rows), function(row) {
    sprintf("  %s: %s", paste(names(rows)[rows == row], collapse = ", "), candidate_label(table[row, ]))
  }, "")
}

status_notes <- function(table) {
  vapply(setdiff(table$status, "ok"), function(status) {
    rows <- table$status == status
    sprintf("%s: %s.", enumerate(paste(table$model[rows], table$classes[rows]), 12), status)
  }, "", USE.NAMES = FALSE)
}
