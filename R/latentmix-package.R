#' @section Limits:
#' A fit takes at most 200 variables, 100 classes and 100,000 starts, and a test at most 100,000
#' replicates. Values must lie within 1e50 of zero, and a variable's range must exceed 1e-50.
#'
#' @section Options:
#' * `latentmix.threads`: the default for every `threads` argument. Unset, all cores are used.
#' * `cli.progress_show_after`: the seconds before a progress bar appears.
#'
#' @section Errors:
#' Every error has the class `latentmix_error` and one of `latentmix_error_argument`,
#' `latentmix_error_data`, `latentmix_error_limit`, `latentmix_error_collapse` and
#' `latentmix_error_engine`.
#'
#' @useDynLib latentmix, .registration = TRUE
#' @importFrom stats coef logLik nobs predict simulate
#' @keywords internal
"_PACKAGE"

limits <- list(
  variables = 200, classes = 100, starts = 1e5, replicates = 1e5, threads = 1024,
  magnitude = 1e50, simulated_values = 5e8
)

# Raise this, and add a migration, when a stored fit changes in a way that old ones do not follow.
format_version <- 1L
