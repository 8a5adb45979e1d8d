# Runs the R tests against the installed package and writes their counts to the file given.
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  package = "latentmix", load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
is_failed <- results$failed > 0 | results$error | results$warning > 0
counts <- sprintf("%d passed; %d failed", sum(!is_failed & !results$skipped), sum(is_failed))
writeLines(counts, commandArgs(trailingOnly = TRUE)[1])
quit(status = as.integer(any(is_failed)))
