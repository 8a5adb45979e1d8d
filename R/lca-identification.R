# Whether a model of categorical and binomial variables is identified. Counting its parameters is not
# enough, so the engine finds the rank of its pattern probabilities.
identification_caveat <- function(candidate, problem) {
  kinds <- margin_kinds(problem)
  is_finite <- all(kinds %in% c("categorical", "binomial"))
  if (candidate$classes == 1 || !is_finite || !is.null(problem$units)) return(NULL)
  size_of <- function(margin) {
    if (margin$kind == "categorical") return(length(margin$codes))
    max(margin_sizes(margin, problem$given), na.rm = TRUE)
  }
  rank <- call_engine("diagnose_rank", list(
    kinds = kinds, sizes = vapply(problem$family$margins, size_of, 0),
    classes = candidate$classes, npar = candidate$npar, covariates = problem$covariates,
    weights = if (!is.null(problem$covariates)) row_weights(problem)
  ))
  if (!is.null(rank)) sprintf("not identified: %d parameters, rank %d", candidate$npar, rank)
}
