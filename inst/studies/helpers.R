# Shared by the scripts in this folder, which write their tables to the working directory.

library(latentmix)

# Runs the study, and writes what it took to `<name>-run.csv`.
timed_study <- function(name, ...) {
  time <- system.time(study <- run_study(...))
  write_table(name, "run", data.frame(
    version = format(utils::packageVersion("latentmix")), seed = study$seed, analyses = nrow(study$replications),
    cpu_seconds = time[["user.self"]] + time[["sys.self"]]
  ))
  study
}

write_table <- function(name, part, table) {
  table <- as.data.frame(lapply(table, function(column) if (is.double(column)) round(column, 4) else column))
  utils::write.csv(table, sprintf("%s-%s.csv", name, part), row.names = FALSE, na = "")
}

# The first argument after the script's name is the number of replications, and the second a
# checkpoint folder.
arguments <- commandArgs(trailingOnly = TRUE)
replications_or <- function(default) if (length(arguments) > 0) as.integer(arguments[1]) else default
checkpoint <- if (length(arguments) > 1) arguments[2]
