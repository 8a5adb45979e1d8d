# The search on wide and on incomplete data. See speed.R.

# Three classes that share one factor, with this share of the values missing.
gapped_set <- function(rows, variables, missing = 0) {
  x <- simulated_set(rows, variables, 3) + 0.6 * stats::rnorm(rows)
  replace(x, stats::runif(length(x)) < missing, NA)
}

# A job's code sees the names in its values, which lintr cannot know.
# nolint start: object_usage_linter.

# The peer is the same call on the complete data, so the target is a third.
gaps_job <- function(family, size, missing) {
  job(
    sprintf("Gaps: %s, %d x %d, %d%% missing, against none", family, size[1], size[2], 100 * missing), 0.33,
    list(x = gapped_set(size[1], size[2], missing), complete = gapped_set(size[1], size[2]), family = family),
    fit_mixture(x, family = family), fit_mixture(complete, family = family), "latentmix"
  )
}

# nolint end

cases <- expand.grid(missing = c(0.05, 0.2), size = list(c(300, 10), c(500, 20)), family = c("auto", "normal"))

questionnaire <- function(rows, items, factors) {
  set.seed(1)
  scores <- matrix(stats::rnorm(rows * factors), rows) + 0.6 * stats::rnorm(rows)
  factor <- rep_len(seq_len(factors), items)
  x <- 0.7 * scores[, factor] + stats::rt(rows * items, 8)
  data <- as.data.frame(replace(x, stats::runif(length(x)) < 0.05, NA))
  list(data = data, model = paste0("f", factor, " =~ ", names(data), collapse = "\n"))
}

c(
  Map(gaps_job, as.character(cases$family), cases$size, cases$missing),
  list(
    job(
      "One VEV cell, 1,500 x 30, 3 classes", 10, list(x = simulated_set(1500, 30, 3)),
      Mclust(x, 3, "VEV"), Mclust(x, 3, "VEV", verbose = FALSE)
    ),
    job(
      "Slow: CFA and fit indices, 600 x 58, 5% missing", 20, questionnaire(600, 58, 6),
      fit_indices(fit_cfa(model, data)), fitMeasures(cfa(model, data, missing = "fiml")), "lavaan"
    ),
    job(
      "Slow: bare call, bfi's 25 items", 10, list(x = psych::bfi[1:25]),
      fit_mixture(x), Mclust(stats::na.omit(x), verbose = FALSE)
    )
  )
)
