#' Write a results section
#'
#' Writes a Word or HTML document with a methods paragraph, the fit table, tests of the number of
#' classes, the estimates, plots, any cautions about the fit, and the citation. The paragraph gives
#' the starts, how often the maximum was reached, the missing data, the seed and the version.
#'
#' Unless you pass tests of your own, it runs [boot_lrt()] with 99 replicates, up to one class more than the fit has.
#' A fit with `cluster` or sampling weights gets no test.
#'
#' It needs Pandoc, which comes with RStudio and Quarto.
#'
#' @inheritParams name_classes
#' @param file The path, ending in `.docx` or `.html`.
#' @param ... Further results to include: those of [boot_lrt()], [lmr_test()], [cross_classes()],
#'   [typical_cases()], [three_step()], [diagnostics()] and [anova()], data frames and ggplot objects.
#'   An argument's name becomes its caption.
#' @param title The document's title.
#' @param overwrite Whether to replace any existing file. By default only an earlier report is
#'   replaced, and not one that has since been saved from a word processor.
#' @return `file`, invisibly.
#' @seealso [knitted_tables] for the same tables in R Markdown and Quarto.
#' @examplesIf nzchar(Sys.which("pandoc"))
#' fit <- fit_mixture(iris, classes = 1:2, model = "VVV", variables = 2:3, seed = 1)
#' write_report(fit, tempfile(fileext = ".docx"), typical_cases(fit, 3))
#' @export
write_report <- function(fit, file, ..., title = "Mixture model results", overwrite = FALSE) {
  fit <- as_fit(fit)
  format <- report_format(if (!missing(file)) file)
  if (!is_name(title) || is.na(title)) fail("argument", "`title` must be a single piece of text.")
  check_destination(file, format, check_flag(overwrite, "overwrite"))
  results <- lapply(list(...), check_reportable, fit)
  pandoc <- find_pandoc()
  folder <- tempfile("report")
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  lines <- c(
    "---", paste0("title: \"", escape_markdown(title), "\""), paste0("keywords: [", report_mark, "]"), "lang: en-GB",
    "---", "", render_blocks(report_blocks(fit, results), format, folder)
  )
  written <- run_pandoc(pandoc, lines, format, folder)
  if (!suppressWarnings(file.copy(written, file, overwrite = TRUE, copy.mode = FALSE))) {
    fail("argument", "\"%s\" cannot be written. Is it open in another program, or read-only?", file)
  }
  invisible(file)
}

report_format <- function(file) {
  format <- if (is_name(file) && !is.na(file)) tolower(sub(".*[.]", "", file))
  if (!isTRUE(format %in% c("docx", "html", "htm"))) fail("argument", "`file` must end in .docx or .html.")
  if (format == "docx") "docx" else "html"
}

check_destination <- function(file, format, overwrite) {
  if (!dir.exists(dirname(file))) fail("argument", "The folder \"%s\" does not exist.", dirname(file))
  if (dir.exists(file)) fail("argument", "\"%s\" is a folder.", file)
  if (!overwrite && isTRUE(file.size(file) > 0) && !is_untouched_report(file, format)) {
    fail("argument", "\"%s\" exists and may hold your own work. Choose another name, or set `overwrite = TRUE`.", file)
  }
}

report_mark <- "latentmix-report"

# Word processors record who saved a document last; Pandoc does not.
is_untouched_report <- function(file, format) {
  read_head <- function() {
    connection <- if (format == "docx") unz(file, "docProps/core.xml") else file(file)
    on.exit(close(connection))
    open(connection, "rb")
    readBin(connection, "raw", 4000)
  }
  head <- tryCatch(suppressWarnings(read_head()), error = function(error) raw())
  has <- function(text) length(grepRaw(text, head, fixed = TRUE)) > 0
  has(report_mark) && !has("lastModifiedBy")
}

check_reportable <- function(result, fit) {
  kinds <- c("data.frame", "ggplot", paste0("latentmix_", c("three_step", "crossed", "diagnostics")))
  if (is.matrix(result)) result <- as.data.frame.matrix(result)
  if (!inherits(result, kinds) || (is.data.frame(result) && length(result) == 0)) {
    fail("argument", "A report takes results, data frames and plots, not `%s`. Check the spelling.", class(result)[1])
  }
  if (is.data.frame(result)) check_count(max(nrow(result), 1), "the rows of a table", 5000)
  if (is_class_test(result)) {
    table <- candidate_table(fit)
    rows <- which(paste(table$model, table$classes) %in% paste(result$model, result$classes))
    own <- if (length(rows) > 0) field(plan_tests(fit, rows), "statistic")
    is_own <- vapply(stats::na.omit(result$statistic), function(value) any(abs(own - value) < 0.01, na.rm = TRUE), TRUE)
    if (!all(is_own)) fail("argument", "These tests come from another fit: their statistics do not match its table.")
  }
  result
}

is_class_test <- function(result) {
  inherits(result, "latentmix_boot_lrt") || is_lmr_table(result)
}

find_pandoc <- function() {
  found <- Sys.which(c(file.path(Sys.getenv("RSTUDIO_PANDOC"), "pandoc"), "pandoc"))
  if (any(nzchar(found))) return(found[nzchar(found)][1])
  if (nzchar(Sys.which("quarto"))) return(c(Sys.which("quarto"), "pandoc"))
  fail("argument", "A report needs Pandoc. Work in RStudio, or install it from https://pandoc.org/installing.html.")
}

run_pandoc <- function(pandoc, lines, format, folder) {
  run <- function(...) suppressWarnings(system2(pandoc[1], shQuote(c(pandoc[-1], ...)), stdout = TRUE, stderr = TRUE))
  source <- file.path(folder, "report.md")
  target <- file.path(folder, paste0("report.", format))
  writeLines(as_text(lines), source, useBytes = TRUE)
  for_html <- if (format == "html") {
    c(
      if (any(grepl("--embed-resources", run("--help"), fixed = TRUE))) "--embed-resources" else "--self-contained",
      "--css", system.file("report.css", package = "latentmix")
    )
  }
  said <- run(
    source, "--from=markdown-smart", "--standalone", "--columns=10000", "--wrap=none", "--resource-path", folder,
    for_html, "--output", target
  )
  if (!is.null(attr(said, "status"))) fail("engine", "Pandoc failed: %s", paste(said, collapse = "\n"))
  target
}

# Blocks are lines of Markdown, tables, and figures, which have a `plot`.
render_blocks <- function(blocks, format, folder) {
  is_figure <- vapply(blocks, function(block) "plot" %in% names(block), TRUE)
  is_table <- vapply(blocks, function(block) "cells" %in% names(block), TRUE)
  unlist(lapply(seq_along(blocks), function(at) {
    block <- blocks[[at]]
    if (is.character(block)) return(c(block, ""))
    number <- if (is_figure[at]) paste("Figure", cumsum(is_figure)[at]) else paste("Table", cumsum(is_table)[at])
    block$caption <- paste(c(number, block$caption), collapse = ". ")
    if (is_table[at]) return(if (format == "docx") word_table(block) else markdown_table(block))
    name <- sprintf("figure-%d.png", at)
    height <- attr(block$plot, "inches") %||% 3.8
    # ggsave() would read a percent sign in the folder's name as a format.
    path <- file.path(gsub("%", "%%", folder, fixed = TRUE), name)
    ggplot2::ggsave(path, block$plot, width = 7.2, height = height, dpi = 220, bg = "white")
    c(sprintf("![%s](%s){width=6.4in}", escape_markdown(block$caption), name), "")
  }))
}
