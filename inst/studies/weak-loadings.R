# Reruns the weak-loadings study: 156 cells of 1,000 replications.
# Usage: Rscript weak-loadings.R [replications] [checkpoint folder]

for (file in c("helpers.R", "weak-loadings-design.R")) source(system.file("studies", file, package = "latentmix"))

study <- timed_study(
  "weak-loadings", population, analyses, conditions, replications_or(1000),
  checkpoint = checkpoint, piece_size = 1000, seed = 1
)

design <- c(names(conditions), "analysis")
columns_of <- function(measure, columns, ...) summary(study, measure, ...)[c(design, columns)]
efficiency <- do.call(rbind, lapply(c("ML", "ULS"), function(estimator) {
  table <- columns_of("efficiency", c("are", "are_mcse", "empirical_re"), reference = paste("CFA", estimator))
  table[endsWith(as.character(table$analysis), estimator), ]
}))
parts <- list(
  columns_of("convergence", c("total", "failed", "not_converged", "heywood")),
  columns_of("rmsd", c("used", "rmsd", "rmsd_mcse", "sd")), efficiency
)
cells <- with_models(Reduce(merge, parts))
keys <- c("factors", "correlation", "constraint", "estimator", "n")
write_table("weak-loadings", "cells", cells[do.call(order, cells[keys]), union(keys, setdiff(names(cells), design))])

study$replications <- with_models(study$replications)
write_table("weak-loadings", "anova", do.call(rbind, lapply(1:3, function(factors) {
  part <- study
  part$replications <- study$replications[study$replications$factors == factors, ]
  data.frame(factors, anova(part, "rmsd", factors = c("estimator", "n", "constraint", "correlation")))
})))
