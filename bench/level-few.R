# The level of tests that rest on few units or clusters, at 5%. Usage: Rscript bench/level-few.R [samples].
source("bench/helpers.R")
library(latentmix)
samples <- as.integer(c(commandArgs(trailingOnly = TRUE), 1000)[1])

# Clusters of 15 rows that differ in their mix of two classes, and covariates of the clusters that have no effect.
clustered <- function(count) {
  cluster <- rep(seq_len(count), each = 15)
  is_first <- stats::runif(length(cluster)) < stats::plogis(stats::rnorm(count)[cluster])
  data <- data.frame(cluster, x = stats::rnorm(count)[cluster], rare = as.numeric(cluster <= count / 5))
  data[c("a", "b")] <- lapply(1:2, function(item) 2 * is_first + stats::rnorm(length(cluster)))
  fit <- function(...) fit_mixture(data, 2, "EEI", c("a", "b"), cluster = "cluster", ..., seed = 1)
  plain <- fit()
  of_covariate <- function(covariates) {
    own <- fit(covariates = covariates)
    c(anova = anova(plain, own)$p_value[2], Wald = covariate_effects(own)$p.value[2])
  }
  c(x = of_covariate(~x), rare = of_covariate(~rare), `x, third step` = three_step(plain, ~x)$overall$p.value)
}

# Speakers with 20 rows each, some of them in a class of their own. The slope of `x` is 0 on average.
speakers <- function(in_class, count = 24) {
  speaker <- rep(seq_len(count), each = 20)
  data <- data.frame(speaker, x = stats::rnorm(length(speaker)), age = stats::rnorm(count)[speaker])
  data$y <- 4 * (speaker <= in_class) + stats::rnorm(length(speaker))
  fit <- fit_mixture(data, 2, "E", formula = y ~ x, unit = "speaker", seed = 1)
  table <- suppressMessages(tidy(fit))
  c(
    slope = table$p.value[table$term == "coefficient[x, 2]"],
    outcome = if (in_class > 3) three_step(fit, distal = "age")$overall$p.value
  )
}

rejections <- function(seed) {
  set.seed(seed)
  p_values <- c(
    `40 clusters` = clustered(40), `15 clusters` = clustered(15),
    unlist(lapply(c(`class of 1` = 1, `class of 3` = 3, `class of 5` = 5, `class of 10` = 10), speakers))
  )
  p_values < 0.05
}

options(latentmix.threads = 1)
attempt <- function(seed) tryCatch(rejections(seed), latentmix_error = function(error) NULL)
results <- parallel::mclapply(seq_len(samples), attempt)
rates <- rowMeans(do.call(cbind, results), na.rm = TRUE)
print_table(data.frame(Test = sub(".", ", ", names(rates), fixed = TRUE), Rejected = rates))
message(sum(lengths(results) == 0), " samples failed")
