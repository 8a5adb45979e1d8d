# Fits the first replications of every cell of the weak-loadings study with lavaan too.
# Usage: Rscript weak-loadings-lavaan.R [replications]

for (file in c("helpers.R", "weak-loadings-design.R")) source(system.file("studies", file, package = "latentmix"))

study <- run_study(population, analyses, conditions, replications_or(1), seed = 1)
rows <- with_models(study$replications)

# Lavaan frees an intercept that the syntax does not mention, as latentmix does.
# lintr cannot see the functions of the design.
# nolint start: object_usage_linter.
refit <- function(row) {
  sample <- simulate(population(row$factors, row$correlation), n = row$n, seed = row$seed)
  time <- system.time(gcFirst = FALSE, fit <- suppressWarnings(lavaan::cfa(
    model_syntax(row$factors, row$correlation, row$constraint), sample,
    estimator = row$estimator, std.lv = TRUE, meanstructure = row$constraint != "CFA", test = "none"
  )))
  converged <- lavaan::lavInspect(fit, "converged")
  terms <- weak_loadings(row$factors)
  loadings <- lavaan::coef(fit)[terms]
  data.frame(
    row[c("factors", "correlation", "constraint", "estimator", "n", "replication", "admissible")],
    lavaan_admissible = converged && suppressWarnings(lavaan::lavInspect(fit, "post.check")),
    difference = max(abs(loadings * sign(sum(loadings)) - row$estimate[, terms])),
    loglik_gain = if (converged && row$estimator == "ML") row$loglik - as.numeric(lavaan::logLik(fit)) else NA,
    lavaan_cpu_seconds = time[["user.self"]] + time[["sys.self"]]
  )
}
# nolint end

write_table("weak-loadings", "lavaan", do.call(rbind, lapply(split(rows, seq_len(nrow(rows))), refit)))
