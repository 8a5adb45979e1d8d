# A replication of the weak-loadings study, averaged over its 156 cells. See speed.R.

design <- "inst/studies/weak-loadings-design.R"

our_fits <- function(design) {
  study <- new.env()
  source(design, local = study)
  nrow(run_study(study$population, study$analyses, study$conditions, 1000, piece_size = 1000)$replications)
}

# lavaan gets one sample of each cell, which is drawn beforehand.
cell_samples <- function() {
  in_process("latentmix", values = list(design = design), quote({
    source(design, local = TRUE)
    rows <- with_models(run_study(population, analyses, conditions, 1)$replications)
    lapply(split(rows, seq_len(nrow(rows))), function(row) {
      list(
        model = model_syntax(row$factors, row$correlation, row$constraint), estimator = row$estimator,
        data = simulate(population(row$factors, row$correlation), n = row$n, seed = row$seed),
        meanstructure = row$constraint != "CFA", std.lv = TRUE, test = "none"
      )
    })
  }))
}

list(job(
  "Weak-loadings study, a replication with standard errors", 150,
  list(design = design, our_fits = our_fits, cells = cell_samples()),
  our_fits(design), length(lapply(cells, function(cell) suppressWarnings(do.call("cfa", cell)))), "lavaan"
))
