# How often three_step() rejects at 5% where classes differ in nothing but their indicators, and how often
# it finds a real difference. Usage: Rscript bench/level-steps.R [samples] [cases].
source("bench/helpers.R")
library(latentmix)
arguments <- as.integer(commandArgs(trailingOnly = TRUE))
samples <- c(arguments, 1000)[1]
cases <- c(arguments[-1], 500)[1]
tests <- paste0("t", 1:3)

# Classes of 25% and 75%. Half the cases are in a group `g`, which is unrelated to class but has less evidence:
# two of three tests are missing, or there are 2 rows of one test and not 12.
draw <- function(design) {
  is_first <- stats::runif(cases) < 0.25
  g <- rep_len(0:1, cases)
  skewed <- function() stats::rexp(cases) - 1
  data <- data.frame(
    id = seq_len(cases), g, category = factor(g), shifted = 1.5 * g + stats::rnorm(cases),
    skewed = 1.5 * g + skewed(), uneven = g + stats::rnorm(cases) * ifelse(is_first, 2, 1),
    skew_by_class = g + skewed() * ifelse(is_first, -1.5, 1), x = stats::rnorm(cases),
    real = 0.4 * is_first + g + stats::rnorm(cases)
  )
  if (design == "units") {
    rows <- rep(seq_len(cases), ifelse(g == 1, 2, 12))
    return(cbind(data[rows, ], t1 = is_first[rows] + stats::rnorm(length(rows))))
  }
  data[tests] <- lapply(tests, function(test) 1.5 * is_first + stats::rnorm(cases))
  if (design == "gaps") data[g == 1, tests[-1]] <- NA
  data
}

rejections <- function(seed, design) {
  set.seed(seed)
  data <- draw(design)
  fit <- if (design == "units") {
    fit_mixture(data, 2, "E", "t1", unit = "id", seed = seed)
  } else {
    fit_mixture(data, 2, "EEI", tests, seed = seed)
  }
  rejects <- function(..., term = 1) {
    tryCatch(suppressWarnings(three_step(fit, ...))$overall$p.value[term] < 0.05, latentmix_error = function(error) NA)
  }
  warns <- function(...) !is.null(rlang::catch_cnd(three_step(fit, ...), "latentmix_warning_assignment"))
  outcomes <- c("category", "g", "shifted", "skewed", "uneven", "skew_by_class")
  c(
    `covariate g` = rejects(~g), vapply(outcomes, function(name) rejects(distal = name), NA),
    `skewed, given x` = rejects(~x, "skewed", term = 2), `category, given x` = rejects(~x, "category", term = 2),
    `ML, covariate g` = rejects(~g, method = "ML"), `BCH, shifted` = rejects(distal = "shifted", method = "BCH"),
    `ML warns` = warns(~g, method = "ML"), `BCH warns` = warns(distal = "shifted", method = "BCH"),
    `real difference` = rejects(distal = "real"), `real difference, BCH` = rejects(distal = "real", method = "BCH")
  )
}

options(latentmix.threads = 1)
results <- lapply(c(complete = "complete", gaps = "gaps", units = "units"), function(design) {
  do.call(cbind, parallel::mclapply(seq_len(samples), rejections, design, mc.cores = 2))
})
rates <- sapply(results, rowMeans, na.rm = TRUE)
print_table(data.frame(Test = rownames(rates), rates, Failed = rowSums(is.na(do.call(cbind, results)))))
