#' Results in R Markdown and Quarto
#'
#' In a code chunk, these results print as formatted tables, for HTML, Word and PDF alike: a fit and
#' its [summary()], [tidy()], [fit_table()], [boot_lrt()], [lmr_test()], [anova()], [diagnostics()],
#' [covariate_effects()], [three_step()], [typical_cases()] and [cross_classes()]. Names of columns
#' and classes stay text, whatever characters they hold.
#'
#' For the console's layout, call `print()` on the result.
#'
#' @examplesIf requireNamespace("knitr", quietly = TRUE)
#' fit <- fit_mixture(faithful, classes = 1:3, model = "VVV", seed = 1)
#' cat(knitr::knit_print(fit_table(fit)))
#' @name knitted_tables
NULL

#' @rawNamespace S3method(knitr::knit_print, latentmix_fit, knit_fit)
knit_fit <- function(x, ...) {
  knit_result(x, fit_heading(x), utils::head(fit_concerns(x), most_notes))
}

#' @rawNamespace S3method(knitr::knit_print, summary.latentmix_fit, knit_summary)
knit_summary <- function(x, ...) {
  knit_result(x, x$heading, x$concerns)
}

#' @rawNamespace S3method(knitr::knit_print, latentmix_table, knit_tables)
#' @rawNamespace S3method(knitr::knit_print, latentmix_boot_lrt, knit_tables)
#' @rawNamespace S3method(knitr::knit_print, latentmix_three_step, knit_tables)
#' @rawNamespace S3method(knitr::knit_print, latentmix_diagnostics, knit_tables)
#' @rawNamespace S3method(knitr::knit_print, latentmix_crossed, knit_tables)
knit_tables <- function(x, ...) {
  if (length(x) == 0) return(knitr::normal_print(x))
  knit_result(x, notes = result_notes(x))
}

knit_result <- function(x, heading = NULL, notes = NULL) {
  # Sweave-style and HTML sources do not go through Markdown.
  if (!identical(knitr::opts_knit$get("out.format") %||% "markdown", "markdown")) return(knitr::normal_print(x))
  render <- if (isTRUE(knitr::pandoc_to("docx"))) word_table else markdown_table
  lines <- c(
    "", if (!is.null(heading)) c(markdown_prose(paste0(heading, ".", collapse = " ")), ""),
    unlist(lapply(result_tables(x), render)), markdown_list(notes), ""
  )
  # pdflatex does not know this sign.
  if (knitr::is_latex_output()) lines <- gsub("\u2264", "&#60;=", lines, fixed = TRUE)
  knitr::asis_output(paste(lines, collapse = "\n"))
}
