# Mclust() with its defaults on the corpus: its time and its cells beside mclust's, and how many seeds reach the
# best known maximum. Any higher maximum that it meets is written to corpus-maxima.csv.
# Usage: Rscript bench/corpus.R [seeds] [pattern]
source("bench/helpers.R")
source("bench/corpus-sets.R")
library(latentmix)
options(cli.progress_show_after = Inf)
arguments <- replace(c("20", ""), seq_along(commandArgs(TRUE)), commandArgs(TRUE))
maxima_file <- "bench/corpus-maxima.csv"
peer_seconds <- 120

timed_fit <- quote({
  began <- Sys.time()
  fit <- Mclust(x, verbose = FALSE)
  seconds <- as.double(Sys.time() - began, units = "secs")
  list(seconds = seconds, bic = unclass(fit$BIC)[, ], loglik = unclass(mclustLoglik(fit$BIC))[, ])
})

# NULL if mclust does not end in time.
peer_run <- function(x) {
  code <- bquote({
    Mclust(datasets::faithful, 1:2, verbose = FALSE)
    set.seed(1)
    .(timed_fit)
  })
  tryCatch(in_process("mclust", code, list(x = x), peer_seconds), callr_timeout_error = function(error) NULL)
}

# How many of mclust's fits in these cells the guard admits, once they have been climbed to a maximum.
admitted_count <- function(x, classes, models) {
  fits <- in_process("mclust", values = list(x = x, classes = classes, models = models), quote({
    Map(function(...) withr::with_seed(1, Mclust(x, ..., verbose = FALSE)$parameters), classes, models)
  }))
  is_admitted <- function(fit, model) {
    covariances <- if (is.matrix(x)) fit$variance$sigma else rep_len(fit$variance$sigmasq, length(fit$pro))
    start <- list(proportions = fit$pro, means = fit$mean, covariances = covariances)
    refit <- tryCatch(suppressWarnings(fit_mixture(x, model = model, starts = start)), latentmix_error = identity)
    !inherits(refit, "error")
  }
  sum(unlist(Map(is_admitted, fits, models)))
}

# The best known log-likelihoods, classes by models, after these runs.
best_known <- function(name, runs) {
  maxima <- utils::read.csv(maxima_file, check.names = FALSE)
  is_own <- maxima$set == name
  best <- do.call(pmax, c(list(t(maxima[is_own, -(1:2)])), lapply(runs, `[[`, "loglik"), na.rm = TRUE))
  maxima[is_own, -(1:2)] <- t(round(best, 3))
  utils::write.csv(maxima, maxima_file, quote = FALSE, na = "", row.names = FALSE)
  best
}

judge <- function(name, x, is_held_out) {
  x <- drop(x)
  peer <- peer_run(x)
  runs <- lapply(seq_len(as.integer(arguments[1])), function(seed) withr::with_seed(seed, eval(timed_fit)))
  best <- best_known(name, runs)
  seconds <- stats::median(vapply(runs, `[[`, 0, "seconds"))
  shortfall <- vapply(runs, function(run) 2 * (best - run$loglik)[which.max(run$bic)], 0)
  own <- runs[[1]]$loglik
  below <- which(!is.na(peer$loglik %||% NA) & !(own > (peer$loglik %||% NA) - 0.01) %in% TRUE, arr.ind = TRUE)
  message(name, ": ", signif(peer$seconds %||% NA, 3), " s against ", signif(seconds, 3), " s")
  data.frame(
    Data = name, Size = paste(NROW(x), "x", NCOL(x)), `Held out` = if (is_held_out) "yes" else "",
    `mclust, ms` = round(1000 * (peer$seconds %||% NA)), `Ours, ms` = round(1000 * seconds),
    Ratio = round((peer$seconds %||% NA) / seconds, 1),
    `Cells below` = if (is.null(peer)) NA else admitted_count(x, below[, 1], colnames(own)[below[, 2]]),
    `Seeds at the best` = sum(shortfall < 0.03), `Mean BIC short` = round(mean(shortfall), 1), check.names = FALSE
  )
}

`%||%` <- rlang::`%||%`
invisible(Mclust(datasets::faithful, 1:2))
sets <- c(tuning_sets, held_out_sets)
sets <- sets[grepl(arguments[2], names(sets))]
table <- do.call(rbind, Map(judge, names(sets), sets, names(sets) %in% names(held_out_sets)))
print_table(table[order(table$`mclust, ms`), ])
slow <- table[which(table$`mclust, ms` > 300), ]
cat("Geometric mean where mclust takes over 0.3 s:", exp(mean(log(slow$`mclust, ms` / slow$`Ours, ms`))), "\n")
