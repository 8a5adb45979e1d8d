# The populations and models of Ximenez's Table 1, in "Recovery of weak factor loadings when adding
# the mean structure in confirmatory factor analysis". The last factor is the weak one.

structures <- list(
  list(sizes = 12, loadings = 0.3, intercepts = 3, means = 6),
  list(sizes = c(7, 5), loadings = c(0.8, 0.3), intercepts = c(8, 3), means = c(12, 6)),
  list(sizes = c(5, 4, 3), loadings = c(0.95, 0.7, 0.3), intercepts = c(9.5, 7, 3), means = c(12, 8, 6))
)

# For each number of factors and each constraint, the items whose intercepts are 0.
zero_intercepts <- list(
  list(C1 = 1, C2 = 1:12, C3 = c(1, 3, 5, 7, 9, 11)),
  list(C1 = c(1, 8), C2 = 1:12, C3 = 1:8, C4 = c(1, 8:12)),
  list(C1 = c(1, 6, 10), C2 = 1:12, C3 = c(1:6, 10), C4 = c(1, 6:10), C5 = c(1, 6, 10:12))
)

conditions <- expand.grid(n = c(100, 300, 500), correlation = c(0, 0.5), factors = 1:3)
conditions <- conditions[conditions$factors > 1 | conditions$correlation == 0, ]

factor_of_item <- function(factors) rep(seq_len(factors), structures[[factors]]$sizes)

factor_pairs <- function(factors, modifier) {
  pairs <- which(upper.tri(diag(factors)), arr.ind = TRUE)
  sprintf("f%d ~~ %sf%d", pairs[, 1], modifier, pairs[, 2])
}

population <- function(factors, correlation) {
  values <- structures[[factors]]
  own <- factor_of_item(factors)
  population_model(c(
    sprintf("f%d =~ %g*y%d", own, values$loadings[own], 1:12),
    sprintf("y%d ~~ %g*y%1$d", 1:12, 1 - values$loadings[own]^2),
    sprintf("y%d ~ %g*1", 1:12, values$intercepts[own]),
    sprintf("f%d ~ %g*1", seq_len(factors), values$means),
    factor_pairs(factors, paste0(correlation, "*"))
  ))
}

# Factors that are uncorrelated in the population are so in the model too.
model_syntax <- function(factors, correlation, constraint) {
  zeros <- zero_intercepts[[factors]][[constraint]]
  c(
    sprintf("f%d =~ y%d", factor_of_item(factors), 1:12),
    if (correlation == 0) factor_pairs(factors, "0*"),
    if (constraint != "CFA") c(sprintf("y%d ~ 0*1", zeros), sprintf("f%d ~ 1", seq_len(factors)))
  )
}

weak_loadings <- function(factors) sprintf("f%d=~y%d", factors, which(factor_of_item(factors) == factors))

analyses <- function(factors, correlation) {
  models <- expand.grid(
    constraint = c("CFA", names(zero_intercepts[[factors]])), estimator = c("ML", "ULS"), stringsAsFactors = FALSE
  )
  analysis <- function(constraint, estimator) {
    analysis_model(
      fit_cfa,
      model = model_syntax(factors, correlation, constraint), estimator = estimator, identification = "variance",
      mean_structure = constraint != "CFA", max_iterations = 250, se = "expected", keep = weak_loadings(factors)
    )
  }
  stats::setNames(Map(analysis, models$constraint, models$estimator), paste(models$constraint, models$estimator))
}

# `table` with the two parts of each analysis's name.
with_models <- function(table) {
  table$constraint <- sub(" .*", "", table$analysis)
  table$estimator <- sub(".* ", "", table$analysis)
  table
}
