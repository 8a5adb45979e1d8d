# Where the report of a confirmatory factor analysis differs: it has one model, and no search for classes.

#' @rawNamespace S3method(estimation_sentences, latentmix_cfa, cfa_sentences)
cfa_sentences <- function(fit) {
  family <- fit$problem$family
  candidate <- chosen_candidate(fit)
  estimator <- c(ML = "maximum likelihood", ULS = "unweighted least squares")[[family$estimator]]
  c(
    sprintf(
      "A confirmatory factor model (%s) with %s was estimated by %s, %s a mean structure.", describe_factor_model(fit),
      count_of(candidate$npar, "parameter"), estimator, if (family$has_means) "with" else "without"
    ),
    if (fit$classes > 1) sprintf("The groups were %s.", enumerate(with_reference(class_labels(fit)), 30)),
    sprintf(
      "The solution was reached by %d of %s, and %s.", candidate$maxima$count[1], count_of(candidate$starts, "start"),
      if (candidate$converged) "converged" else "did not converge"
    )
  )
}

#' @rawNamespace S3method(fit_section, latentmix_cfa, cfa_fit_section)
cfa_fit_section <- function(fit, indices) {
  c(
    list(document_table("Likelihood", format_cells(fit_table(fit)[c("loglik", "npar", "AIC", "BIC", "saBIC")]))),
    if (is.data.frame(indices)) list(document_table("Fit indices", format_cells(format_indices(indices))))
  )
}

#' @rawNamespace S3method(result_tables, latentmix_cfa, cfa_result_tables)
cfa_result_tables <- function(x) {
  result_tables(summary(x))
}
