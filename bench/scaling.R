# An EM iteration on 100,000 x 10 with five VVV classes: against scikit-learn, against the core's peak
# rate, and on two threads against two processes.
source("bench/helpers.R")

x <- simulated_set(1e5, 10, 5)
iteration <- quote({
  start <- list(classes = 5L, memberships = diag(5)[seq_len(nrow(x)) %% 5 + 1, ])
  seconds <- function(iterations) {
    control <- latentmix:::em_control(0, iterations, accelerate_below = 0)
    problem <- list(columns = as.list(as.data.frame(x)))
    request <- c(problem, start, list(models = "VVV", control = control))
    system.time(latentmix:::call_engine("climb", request, threads))[["elapsed"]]
  }
  stats::median(replicate(3, seconds(700) - seconds(100))) / 600
})
ours <- function(threads, avx512 = "yes") {
  withr::with_envvar(c(LATENTMIX_AVX512 = avx512), in_process("latentmix", iteration, list(x = x, threads = threads)))
}

peak <- function(width) {
  program <- tempfile()
  system2("cc", c("-O2 -march=native -ffp-contract=fast", paste0("-DWIDTH=", width), "bench/peak.c -o", program))
  scan(text = system2(program, stdout = TRUE), quiet = TRUE)[1]
}

# Four classes against the fifth, 65 terms, once for the densities and once for the sums; and 55 products each time.
useful <- nrow(x) * 2 * (4 * 65 + 55)
one_thread <- c("OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
peer_seconds <- function(count) python_peer(x, "scikit-learn", "full", 5, count, one_thread)[[1]]
peer <- (peer_seconds(25) - peer_seconds(5)) / 20
has_avx512 <- any(grepl("avx512f", readLines("/proc/cpuinfo")))
seconds <- c(`AVX-512` = if (has_avx512) ours(1), AVX2 = ours(1, "no"))
rates <- vapply(c(if (has_avx512) 64, 32), peak, 0)
print_table(data.frame(
  Instructions = names(seconds), `Ours, ms` = 1000 * seconds, `scikit-learn, ms` = 1000 * peer, Ratio = peer / seconds,
  `Peak, G FMA/s` = rates / 1e9, `Share of peak` = useful / seconds / rates, check.names = FALSE
))

side_by_side <- mean(unlist(parallel::mclapply(1:2, function(process) ours(1), mc.cores = 2)))
gains <- seconds[[1]] / c(ours(2), side_by_side / 2)
print_table(data.frame(
  `Gain from two threads` = gains[1], `From two processes` = gains[2], Share = gains[1] / gains[2], check.names = FALSE
))
