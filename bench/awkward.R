# Runs the generated awkward cases of the tests, each under 30 seconds and all under 4 GB. Linux only.
# Usage: Rscript bench/awkward.R [first seed] [last seed]
system2("prlimit", c("--pid", Sys.getpid(), "--as=4000000000"))
library(latentmix)
options(cli.progress_show_after = Inf, latentmix.threads = 1)
helpers <- new.env(parent = asNamespace("latentmix"))
for (file in c("helper-kinds.R", "helper-awkward.R")) sys.source(file.path("tests/testthat", file), helpers)

bounds <- as.integer(c(commandArgs(trailingOnly = TRUE), 1, 10000))
seeds <- bounds[1]:bounds[2]
slowest <- c(NA, 0)
outcomes <- vapply(seeds, function(seed) {
  seconds <- system.time(outcome <- helpers$run_awkward_case(seed), gcFirst = FALSE)[["elapsed"]]
  if (seconds > slowest[2]) slowest <<- c(seed, seconds)
  if (outcome %in% c("result", "error")) return(outcome)
  cat(seed, outcome, "\n")
  "fault"
}, "")
print(table(factor(outcomes, c("result", "error", "fault"))))
cat("The slowest was case", slowest[1], "at", slowest[2], "s\n")
