# Whether seeds agree on thousands of rows, and how often normal data get one class.
source("bench/helpers.R")
library(latentmix)

agreement <- function(grid, ...) {
  fits <- lapply(1:10, function(seed) fit_mixture(data_set("bnc"), ..., family = "normal", seed = seed))
  chosen <- unique(vapply(fits, function(fit) paste(fit$model, fit$classes), ""))
  bic <- sprintf("%.2f", range(vapply(fits, stats::BIC, 0)))
  data.frame(Grid = grid, Chosen = toString(chosen), BIC = paste(bic, collapse = " to "))
}
print_table(rbind(agreement("default"), agreement("14 x 9", 1:9, all_models)))

counts <- vapply(1:100, function(seed) {
  set.seed(seed)
  fit_mixture(matrix(stats::rnorm(300), 100), family = "normal")$classes
}, 0)
cat("BIC chose one class in", sum(counts == 1), "of 100 normal samples (n = 100, d = 3).\n")
