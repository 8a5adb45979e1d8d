# Reruns the three studies of covariates in factor mixtures (doi:10.3758/s13428-022-01964-8):
# 128 populations of 200 replications, each analysed in two or four ways with one to three classes.
# Usage: Rscript factor-mixtures.R [replications] [checkpoint folder]

source(system.file("studies", "helpers.R", package = "latentmix"))

crossed <- function(d = 1:2, logit = c(0, 0.5, 2), proportion = 0.5, loadings = "strong", direct = 0) {
  expand.grid(
    n = c(250, 500, 1000, 2000), d = d, logit = logit, proportion = proportion, loadings = loadings, direct = direct,
    stringsAsFactors = FALSE
  )
}

# Study 2 has the direct effects. Study 3 analyses 16 of study 1's populations again.
conditions <- rbind(
  crossed(d = c(1, 1.5, 2), proportion = c(0.5, 0.75)), crossed(loadings = "weak"),
  crossed(logit = c(0.5, 2), direct = c(0.2, 0.6))
)

factor_of_item <- rep(1:3, each = 5)
measurement <- sprintf("f%d =~ y%d", factor_of_item, 1:15)

# The proportion holds at x = 0, and the factors' variance of 1 is residual, as in an Mplus population.
population <- function(d, logit, proportion, loadings, direct) {
  values <- if (loadings == "strong") c(0.7, 0.8, 0.7, 0.6, 0.8) else c(0.7, 0.55, 0.45, 0.6, 0.55)
  syntax <- c(
    sprintf("f%d =~ %g*y%d", factor_of_item, values, 1:15), sprintf("y%d ~~ %g*y%1$d", 1:15, 1 - values^2),
    sprintf("f%d ~~ %g*f%d", c(1, 1, 2), if (loadings == "strong") 0.25 else 0.5, c(2, 3, 3)),
    sprintf("f%d ~ c(%g, 0)*1", 1:3, d), if (direct > 0) sprintf("f%d ~ %g*x", 1:3, direct)
  )
  population_model(syntax, proportions = c(proportion, 1 - proportion), logits = c(x = logit))
}

# The paper used Mplus, whose default is 20 starts.
fmm <- function(model, ...) {
  analysis_model(fit_fmm, model = model, starts = 20, keep = c("logit[x, 1]", "f*~1[1]", "f*~x"), ...)
}

analyses <- function(d, logit, proportion, loadings, direct) {
  # Step one alone chooses the classes, and the paper looks at step three only where d is 2.
  third <- if (d == 2) list(covariates = ~x, method = "ML", se = "fixed")
  with_direct <- c(measurement, sprintf("f%d ~ x", 1:3))
  is_in_study_2_or_3 <- d != 1.5 && logit > 0 && proportion == 0.5 && loadings == "strong"
  c(
    list(`1S` = fmm(measurement, covariates = ~x), `3S` = fmm(measurement, three_step = third)),
    if (is_in_study_2_or_3) {
      list(`CF-1S` = fmm(with_direct, covariates = ~x), `F-3S` = fmm(with_direct, three_step = third))
    }
  )
}

study <- timed_study(
  "factor-mixtures", population, analyses, conditions, replications_or(200),
  checkpoint = checkpoint, seed = 1
)

design <- c(names(conditions), "analysis")
write_part <- function(part, table, columns) write_table("factor-mixtures", part, table[c(design, columns)])
write_part("convergence", summary(study), c("failed", "not_converged", "heywood", "total"))
write_part("enumeration", summary(study, "enumeration"), c("criterion", "correct", "fewer", "more", "total"))

# Study 1 is summarised over the replications that chose two classes, and the others over the admissible.
recovery <- function(filter) {
  table <- summary(study, "parameters", c("logit[x, 1]", "f1~1[1]", "f1~x"), filter, by = "saBIC")
  is_study_1 <- table$direct == 0 & table$analysis %in% c("1S", "3S")
  data.frame(table)[is_study_1 == (filter == "enumerated"), ]
}
write_part(
  "parameters", rbind(recovery("enumerated"), recovery("admissible")),
  c("term", "truth", "bias", "bias_mcse", "relative_bias", "coverage", "type_1_error", "power", "used")
)

source(system.file("studies", "factor-mixtures-findings.R", package = "latentmix"))
