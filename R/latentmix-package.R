#' @section Limits:
#' A fit takes at most 200 variables, 100 classes, 200 covariate terms and 100,000 starts, a test
#' at most 100,000 replicates, and standard errors at most 3,000 parameters. A study has at most
#' 10 million conditions times replications.
#' Values must lie within 1e50 of zero, and a variable's range must exceed 1e-50.
#'
#' @section Options:
#' * `latentmix.threads`: the default for every `threads` argument. Unset, all cores are used.
#' * `cli.progress_show_after`: the seconds before a progress bar appears.
#' * The environment variable `LATENTMIX_AVX512=no`, set before the first fit, limits the kernels to AVX2.
#'
#' @section Errors:
#' Every error has the class `latentmix_error` and one of `latentmix_error_argument`,
#' `latentmix_error_data`, `latentmix_error_limit`, `latentmix_error_collapse`,
#' `latentmix_error_checkpoint`, `latentmix_error_worker` and `latentmix_error_engine`.
#'
#' @useDynLib latentmix, .registration = TRUE
#' @importFrom stats anova coef confint logLik nobs predict simulate vcov
#' @keywords internal
"_PACKAGE"

limits <- list(
  variables = 200, classes = 100, starts = 1e5, replicates = 1e5, threads = 1024,
  covariates = 200, parameters = 3000, magnitude = 1e50, simulated_values = 5e8
)

# Raise this, and add a migration, when a stored fit changes in a way that old ones do not follow.
format_version <- 1L
