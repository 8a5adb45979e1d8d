# Times each job beside its peer, each in a process of its own.
# Usage: Rscript bench/speed.R [pattern] [library], to run only the jobs whose name matches, and to take
# the latentmix that is installed in that library as every job's peer. Jobs named "Slow:" take minutes, and run
# only if a pattern asks for them.
source("bench/helpers.R")

# The median seconds for a unit, over as many as five runs while they take under two seconds.
seconds <- function(package, code, values, library = NULL) {
  in_process(package, values = values, libraries = c(library, .libPaths()), bquote({
    times <- units <- numeric()
    while (length(times) < 5 && sum(times) < 2) {
      began <- Sys.time()
      done <- .(code)
      times <- c(times, as.double(Sys.time() - began, units = "secs"))
      units <- c(units, if (is.numeric(done) && length(done) == 1) done else 1)
    }
    stats::median(times / units)
  }))
}

read_jobs <- function(file) source(file, local = new.env())$value
jobs <- unlist(lapply(Sys.glob("bench/jobs-*.R"), read_jobs), recursive = FALSE)
pattern <- c(commandArgs(trailingOnly = TRUE), "")[1]
if (pattern == "") jobs <- Filter(function(job) !startsWith(job$name, "Slow:"), jobs)
baseline <- commandArgs(trailingOnly = TRUE)[-1]
print_table(do.call(rbind, lapply(Filter(function(job) grepl(pattern, job$name), jobs), function(job) {
  ours <- seconds("latentmix", job$ours, job$values())
  if (length(baseline) > 0) job[c("package", "peer", "target")] <- list("latentmix", job$ours, 1)
  has_peer <- nzchar(system.file(package = job$package))
  peer <- if (has_peer) seconds(job$package, job$peer, job$values(), baseline) else NA
  message(job$name, ": ", signif(peer, 3), " s against ", signif(ours, 3), " s")
  data.frame(
    Job = job$name, Peer = job$package, `Peer, ms` = format(signif(1000 * peer, 3)),
    `Ours, ms` = format(signif(1000 * ours, 3)), Ratio = format(signif(peer / ours, 3)),
    Target = job$target, check.names = FALSE
  )
})))
