# Results as tables for documents. write_report() and knitr both print these.

# A list of tables, each a `caption`, a data frame of text `cells`, and perhaps a `note`.
result_tables <- function(x) {
  UseMethod("result_tables")
}

# A data frame could have a column of this name.
result_notes <- function(x) {
  if (!inherits(x, c("data.frame", "ggplot"))) x[["notes"]]
}

document_table <- function(caption, cells, note = NULL) {
  cells <- new_frame(stats::setNames(lapply(cells, as_text), as_text(names(cells))), nrow(cells))
  list(caption = caption, cells = cells, note = if (length(note) > 0) paste(note, collapse = " "))
}

# Marks a data frame of results, so that documents format it.
as_result_table <- function(frame, caption, class = "latentmix_table") {
  structure(frame, class = unique(c(class, "latentmix_table", "data.frame")), caption = caption)
}

column_headings <- c(
  model = "Model", classes = "Classes", loglik = "LL", npar = "Par.", entropy = "Entropy", smallest_class = "Smallest",
  replicated = "Reached", status = "Status", class = "Class", term = "Term", level = "Level", kind = "Parameter",
  variable = "Variable", estimate = "Estimate", std.error = "SE", statistic = "Statistic", p.value = "p",
  p_value = "p", conf.low = "CI low", conf.high = "CI high", odds.ratio = "Odds ratio", odds.ratio.low = "CI low",
  odds.ratio.high = "CI high", lmr_statistic = "Adjusted", lmr_p_value = "Adjusted p", proportion = "Proportion",
  modal_count = "Assigned", average_posterior = "Average probability", odds = "Odds of correct assignment",
  replicates = "Replicates", failed = "Failed", collapsed = "Collapsed", scaling = "Scaling", first = "First",
  standardized = "Standardised", test = "Test", chisq = "Chi-square", fit = "Fit", outcome = "Outcome",
  with_means = "With means", without_means = "Without means", ratio = "Ratio",
  second = "Second", observed = "Observed", implied = "Implied", residual = "Residual", shape = "Shape"
)

column_decimals <- c(
  loglik = 2, AIC = 1, BIC = 1, dBIC = 1,
  CAIC = 1, saBIC = 1, ICL = 1, CLC = 1, NEC = 3, entropy = 2, smallest_class = 2,
  statistic = 2, lmr_statistic = 2, proportion = 3, average_posterior = 3, observed = 2, implied = 2, residual = 2
)

# A data frame of our own columns as text, under headings for readers.
format_cells <- function(frame) {
  columns <- as.list(frame)
  if (!is.null(columns[["null_classes"]])) columns$classes <- paste(columns$null_classes, "vs", columns$classes)
  hidden <- c(
    "null_classes", if (all(columns[["status"]] == "ok")) "status", if (all(is.na(columns[["level"]]))) "level",
    if ("odds.ratio" %in% names(columns)) c("statistic", "conf.low", "conf.high"),
    # A parameter's term spells out these columns.
    if (all(c("kind", "term", "variable") %in% names(columns))) c("class", "kind", "variable", "level"),
    if (all(c("term", "op") %in% names(columns))) c("class", "lhs", "op", "rhs"),
    if ("lmr_statistic" %in% names(columns)) c("mean", "sd")
  )
  columns <- columns[!names(columns) %in% hidden]
  cells <- Map(format_column, columns, names(columns))
  is_known <- names(cells) %in% names(column_headings)
  names(cells)[is_known] <- column_headings[names(cells)[is_known]]
  names(cells) <- sub("^standardized\\[(.*)\\]$", "Standardised (\\1)", names(cells))
  new_frame(cells, nrow(frame))
}

format_column <- function(values, name = "") {
  text <- if (grepl("p[._]value$", name)) {
    if (is.numeric(values)) format_probability(values) else sub("^0.000$", "<0.001", values)
  } else if (!is.numeric(values) || is.object(values)) {
    as_text(values)
  } else if (name %in% names(column_decimals)) {
    format_fixed(values, column_decimals[[name]])
  } else if (all(values == round(values), na.rm = TRUE)) {
    format_fixed(values, 0)
  } else {
    sub("\\.$", "", trimws(formatC(values, digits = 3, format = "fg", flag = "#")))
  }
  replace(text, is.na(values), "-")
}

# The labels if all values have one, or else the numbers.
labelled_values <- function(column) {
  labels <- attr(column, "labels")
  values <- drop_spss_missing(column)
  if (all(values %in% c(labels, NA))) names(labels)[match(values, labels)] else values
}

format_probability <- function(values) {
  ifelse(values < 0.0005, "<0.001", ifelse(values >= 0.9995, ">0.999", format_fixed(values, 3)))
}

# A family's table: a data frame, or a matrix with names for its rows.
format_any <- function(table) {
  if (!is.matrix(table)) return(format_cells(table))
  if (!is.null(colnames(table))) colnames(table) <- paste0(class_prefix(colnames(table)), colnames(table))
  cells <- if (is.numeric(table)) replace(format(table, trim = TRUE, digits = 3), is.na(table), "-") else table
  new_frame(c(if (!is.null(rownames(table))) list(` ` = rownames(table)), matrix_columns(cells, "")))
}

#' @export
result_tables.latentmix_table <- function(x) {
  list(document_table(attr(x, "caption"), format_cells(x), if (is_lmr_table(x)) lmr_caution))
}

# Users' own values are shown in full.
#' @export
result_tables.data.frame <- function(x) {
  frame <- as_plain_frame(x)
  in_full <- function(values) {
    if (inherits(values, "haven_labelled")) values <- labelled_values(values)
    if (!is.double(values) || is.object(values)) return(format_column(values))
    replace(format(values, trim = TRUE, scientific = 8), is.na(values), "-")
  }
  row_names <- if (is.character(attr(frame, "row.names"))) list(` ` = rownames(frame))
  list(document_table(NULL, new_frame(c(row_names, lapply(frame, in_full)), nrow(frame))))
}

#' @export
result_tables.latentmix_cases <- function(x) {
  if (is.numeric(x[[".probability"]])) x$.probability <- format_probability(x$.probability)
  headings <- c(.class = "Class", .row = "Row", .probability = "Probability")
  is_own <- names(x) %in% names(headings)
  names(x)[is_own] <- headings[names(x)[is_own]]
  list(document_table(attr(x, "caption"), result_tables.data.frame(x)[[1]]$cells))
}

#' @export
result_tables.latentmix_fit <- function(x) {
  table <- fit_table(x)
  shown <- c("model", "classes", "shape", "loglik", "npar", "AIC", "BIC", "dBIC", "CAIC", "saBIC", "ICL", "entropy")
  shown <- setdiff(intersect(shown, names(table)), if (any(c("shape", "dBIC") %in% names(table))) "CAIC")
  cells <- format_cells(table[c(shown, "smallest_class", "replicated")])
  if (all(table$model == x$model)) cells$Model <- NULL
  is_choice <- nrow(table) > 1
  if (is_choice) cells[x$chosen, 1] <- paste0(cells[x$chosen, 1], "*")
  list(document_table("Fit of the candidate models", cells, c(
    if (is_choice) "* The retained model.",
    "LL: log-likelihood. Par.: free parameters. Smallest: the smallest class proportion.",
    "Reached: the starts that ended at this maximum.",
    if (is_choice) paste0("Preferred by ", paste(trimws(preference_lines(table)), collapse = "; by "), "."),
    status_notes(table)
  )))
}

#' @export
result_tables.summary.latentmix_fit <- function(x) {
  estimates <- family_of(x)$tables(x, 4)
  sizes <- x$sizes
  sizes$std.error <- format_fixed(sizes$std.error, 3)
  c(
    if (NROW(x$sizes) > 1) {
      list(document_table("Class sizes", format_cells(sizes), "Assigned: cases whose most probable class it is."))
    },
    unname(Map(document_table, names(estimates), lapply(estimates, format_any))),
    if (!is.null(x$effects)) {
      list(document_table(paste("Log odds against class", x$sizes$class[x$reference]), format_cells(x$effects)))
    }
  )
}

#' @export
result_tables.latentmix_boot_lrt <- function(x) {
  cells <- format_cells(x)
  is_smallest <- is_smallest_p(x)
  # Rounded up, so that the bound holds.
  cells$p[is_smallest] <- paste0("\u2264", format_fixed(ceiling(1000 * x$p_value[is_smallest] - 1e-9) / 1000, 3))
  list(document_table("Bootstrap likelihood ratio tests", cells, c(
    if (any(is_smallest)) "\u2264: no replicate reached the observed statistic.",
    "Failed replicates are left out; in collapsed ones the larger model had no admissible fit, which counts as no gain."
  )))
}

is_smallest_p <- function(tests) {
  tests$replicates > 0 & tests$p_value * (tests$replicates + 1) < 1.5
}

#' @export
result_tables.latentmix_three_step <- function(x) {
  note <- c(
    paste0(step_heading(x), "."),
    sprintf("%s: %s used, %s left out.", x$rows$of, count_of(x$rows$used, "row"), x$rows$left_out)
  )
  odds <- paste("Log odds against class", rownames(x$classification)[x$reference])
  caption <- if (is.null(x$reference)) "Outcomes by class" else paste0(odds, if (!is.null(x$slopes)) ", and outcomes")
  c(
    list(document_table(caption, format_cells(x$estimates), note)),
    list(document_table("Wald tests across all classes", format_cells(x$overall))),
    if (nrow(x$classification) > 2) {
      list(document_table("Pairwise Wald tests", format_cells(x$pairwise), "Not adjusted for the number of tests."))
    }
  )
}

#' @export
result_tables.latentmix_diagnostics <- function(x) {
  residuals <- utils::head(x$residual_correlations, 10)
  c(
    list(classification_table(x)),
    if (NROW(residuals) > 0) list(document_table("Largest residual correlations", format_cells(residuals)))
  )
}

classification_table <- function(diagnostics) {
  averages <- diagnostics$average_posteriors
  cells <- format_any(replace(averages, TRUE, format_fixed(averages, 3)))
  names(cells)[1] <- "Assigned to"
  document_table("Average class probabilities of the cases assigned to each class", cells)
}

#' @export
result_tables.latentmix_crossed <- function(x) {
  lapply(seq_len(nrow(x$tests)), function(at) {
    test <- x$tests[at, ]
    cells <- x$table[x$table$variable == test$variable, ]
    labels <- unique(as.character(cells$class))
    text <- matrix(
      sprintf("%.1f (%.0f%%)", cells$count, 100 * cells$share_of_level),
      ncol = length(labels), byrow = TRUE, dimnames = list(unique(cells$level), labels)
    )
    outcome <- sprintf("Chi-square(%d) = %.2f, p = %s.", test$df, test$statistic, format_probability(test$p.value))
    document_table(paste("Classes by", test$variable), format_any(text), c(
      "Estimated counts and row percentages, allowing for classification error.",
      if (is.na(test$statistic)) "The data are too few for a test." else sub("= ([<>])", "\\1 ", outcome)
    ))
  })
}
