# Fits random factor models here and in lavaan, and compares their degrees of freedom and log-likelihoods.
# Usage: Rscript bench/lavaan.R [models] [first seed]. Model i has seed i.
library(latentmix)
`%||%` <- latentmix:::`%||%`
source("tests/testthat/helper-lavaan-models.R")
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
seeds <- seq(c(arguments[-1], 1)[1], length.out = c(arguments, 300)[1])

outcomes <- vapply(seeds, function(seed) {
  outcome <- compare_with_lavaan(seed)
  if (startsWith(outcome, "WRONG")) {
    case <- random_case(seed)
    cat("Seed ", seed, ": ", outcome, "\n  ", deparse1(case[names(case) != "data"]), "\n", sep = "")
  }
  outcome
}, "")
print(as.data.frame(table(outcome = outcomes)), right = FALSE)
quit(status = as.integer(any(startsWith(outcomes, "WRONG"))))
