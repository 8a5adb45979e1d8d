# How often 95% intervals cover the truth. Usage: Rscript bench/coverage.R [samples].
source("bench/helpers.R")
library(latentmix)
samples <- as.integer(c(commandArgs(trailingOnly = TRUE), 1000)[1])
items <- paste0("v", 1:4)
gap <- 1.5

# 1,000 rows in two classes, the first `gap` higher on four items (entropy about 0.77). The log
# odds of the first are 0.5 + 0.8 x, and it adds 1 to the outcome y. In 100 clusters, a fifth of
# the variance of x and y is shared, and the classes are correlated too.
draw <- function(condition, rows = 1000) {
  cluster <- rep(1:100, length.out = rows)
  noise <- function(share = 0.2) {
    share <- share * (condition == "clustered")
    sqrt(share) * stats::rnorm(100)[cluster] + sqrt(1 - share) * stats::rnorm(rows)
  }
  x <- noise()
  first <- stats::pnorm(noise()) < stats::plogis(0.5 + 0.8 * x)
  data <- data.frame(cluster, x, y = first + noise())
  # A shared shift in every item would be a correlation within class, so each has its own.
  data[items] <- lapply(items, function(item) gap * first + noise())
  if (condition == "missing") {
    # At random given v1, which is always observed: 20% of all cells.
    chance <- ifelse(data$v1 > stats::median(data$v1), 0.4, 0.4 / 3)
    for (item in items[-1]) data[[item]][stats::runif(rows) < chance] <- NA
  }
  data
}

share <- stats::integrate(function(x) stats::plogis(0.5 + 0.8 * x) * stats::dnorm(x), -10, 10)$value

covers <- function(seed, condition) {
  set.seed(seed)
  data <- draw(condition)
  fit_with <- function(...) {
    fit_mixture(data, 2, "VVI", items, cluster = if (condition == "clustered") "cluster", ..., threads = 1)
  }
  has <- function(table, row, truth) table$conf.low[row] <= truth && truth <= table$conf.high[row]
  fit <- fit_with()
  estimates <- tidy(fit, conf.int = TRUE)
  one_step <- covariate_effects(fit_with(covariates = ~x))
  steps <- lapply(c(corrected = "corrected", fixed = "fixed"), function(se) {
    logits <- function(method = NULL) tidy(suppressWarnings(three_step(fit, ~x, method = method, se = se)))
    means <- function(method = NULL) tidy(suppressWarnings(three_step(fit, distal = "y", method = method, se = se)))
    c(
      intercept = has(logits(), 1, 0.5), slope = has(logits(), 2, 0.8), `outcome mean` = has(means(), 1, 1),
      `ML intercept` = has(logits("ML"), 1, 0.5), `ML slope` = has(logits("ML"), 2, 0.8),
      `BCH slope` = has(logits("BCH"), 2, 0.8), `BCH outcome mean` = has(means("BCH"), 1, 1)
    )
  })
  c(
    proportion = has(estimates, 1, share), mean = has(estimates, 4, gap), variance = has(estimates, 8, 1),
    `one-step intercept` = has(one_step, 1, 0.5), `one-step slope` = has(one_step, 2, 0.8), unlist(steps)
  )
}

options(latentmix.threads = 1)
rates <- sapply(c("complete", "missing", "clustered"), function(condition) {
  rowMeans(vapply(parallel::mclapply(seq_len(samples), covers, condition, mc.cores = 2), identity, logical(19)))
})
print_table(data.frame(Estimate = sub("(corrected|fixed)\\.(.*)", "three-step \\2, \\1", rownames(rates)), rates))
