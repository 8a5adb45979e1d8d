# How often the bootstrap test rejects a true null at the 5% level, with 99 replicates.
# Usage: Rscript bench/level.R [samples]. Sample i has seed i.
source("bench/helpers.R")
library(latentmix)
samples <- as.integer(c(commandArgs(trailingOnly = TRUE), 1000)[1])

# 200 rows; a second class has 40% of them and lies 3.5 standard deviations away on each variable.
normal_sample <- function(model, classes, rows = 200) {
  variables <- c(V = 1, EEI = 3, VVV = 2)[[model]]
  is_second <- classes == 2 & stats::runif(rows) < 0.4
  noise <- matrix(stats::rnorm(rows * variables), rows)
  if (model == "VVV") noise[, 2] <- 0.5 * noise[, 1] + sqrt(0.75) * noise[, 2]
  noise * ifelse(is_second & model != "EEI", 1.3, 1) + 3.5 * is_second
}

# 500 rows of five correlated five-point items, with a quarter of the answers at the ceiling.
rating_sample <- function(...) {
  latent <- 3.8 + 0.8 * stats::rnorm(500) + matrix(stats::rnorm(2500, 0, 0.7), 500)
  matrix(pmin(5, pmax(1, round(latent))), 500)
}

rejection_rate <- function(model, classes, draw = normal_sample, count = samples) {
  rejects <- function(seed) {
    set.seed(seed)
    fit <- fit_mixture(draw(model, classes), classes + 0:1, model, threads = 1)
    # With 99 replicates, an early stop comes only when rejection has become impossible.
    isTRUE(boot_lrt(fit, 99, stop_early = TRUE, threads = 1)$p_value <= 0.05)
  }
  rejected <- vapply(parallel::mclapply(seq_len(count), rejects, mc.cores = 2), identity, TRUE)
  data.frame(Model = model, Test = paste(classes, "vs", classes + 1), Samples = count, Rate = mean(rejected))
}

rates <- do.call(rbind, Map(rejection_rate, rep(c("V", "EEI", "VVV"), each = 2), 1:2))
print_table(rates)
cat("Pooled:", mean(rates$Rate), "\n\nFive-point items with a ceiling:\n")
print_table(rejection_rate("EEE", 1, rating_sample, samples %/% 2))

# Here BIC rules the extra class out, so the search of the real data is at its shallowest.
cat("1,500 rows:\n")
print_table(rejection_rate("VVV", 2, function(...) normal_sample(..., rows = 1500)))
