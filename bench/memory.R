# Peak memory of a large fit, above that of R with the data loaded. Linux only.
source("bench/helpers.R")

measure <- function(rows) {
  path <- tempfile()
  saveRDS(simulated_set(rows, 10, 5), path, compress = FALSE)
  in_process("latentmix", values = list(path = path), quote({
    megabytes <- function(field) {
      as.double(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
    }
    x <- readRDS(path)
    before <- megabytes("VmRSS")
    seconds <- system.time(fit_mixture(x, 5, "VVV"))[["elapsed"]]
    data.frame(Rows = nrow(x), Seconds = seconds, MB = megabytes("VmHWM") - before)
  }))
}
print_table(rbind(measure(1e5), measure(1e6)))
