# The speed-up of a study on two single-threaded workers, beside that of two independent processes,
# and its peak memory as replications grow. Usage: Rscript bench/workers.R [replications]
source("bench/helpers.R")

replications <- as.integer(c(commandArgs(trailingOnly = TRUE), 4000)[1])

# The seconds that the study takes in a new process, once its workers are up, and the memory in MB.
measure <- function(replications, workers = 1, starts = NULL) {
  library(latentmix)
  population <- population_model(list(means = rbind(a = c(0, 2), b = c(0, 2))), logits = c(x = 1))
  analysis <- analysis_model(fit_mixture, classes = 1:2, model = "EEI", covariates = ~x, starts = starts)
  run <- function(replications) run_study(population, analysis, list(n = 500), replications, seed = 1, threads = 1)
  if (workers > 1) future::plan("multisession", workers = workers)
  run(4)
  seconds <- system.time(study <- run(replications))[["elapsed"]]
  peak <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  c(seconds = seconds, peak = as.double(gsub("\\D", "", peak)) / 1024, rows = utils::object.size(study) / 2^20)
}

independent <- function() {
  processes <- lapply(1:2, function(at) callr::r_bg(measure, list(replications / 2)))
  max(vapply(processes, function(process) process$wait()$get_result()[["seconds"]], 0))
}

seconds <- apply(replicate(3, c(
  callr::r(measure, list(replications))[["seconds"]], independent(),
  callr::r(measure, list(replications, 2))[["seconds"]]
)), 1, stats::median)
print_table(data.frame(
  Run = c("One process", "Two independent processes", "Two workers"), Seconds = seconds,
  `Speed-up` = seconds[1] / seconds, `Share of independent` = seconds[2] / seconds, check.names = FALSE
))

counts <- replications * c(0.25, 2.5, 10)
memory <- vapply(counts, function(count) callr::r(measure, list(count, starts = 1)), numeric(3))
print_table(data.frame(
  Replications = counts, `Peak, MB` = memory["peak", ], `Result, MB` = memory["rows", ],
  check.names = FALSE
))
