# The works that a methods paragraph can cite, by the way it cites them.

known_works <- c(
  `Box & Cox, 1964` = paste(
    "Box, G. E. P., & Cox, D. R. (1964). An analysis of transformations.",
    "Journal of the Royal Statistical Society B, 26, 211-252."
  ),
  `Lumley & Scott, 2015` = paste(
    "Lumley, T., & Scott, A. (2015). AIC and BIC for modeling with complex survey data.",
    "Journal of Survey Statistics and Methodology, 3, 1-18."
  ),
  `Mendell & Elston, 1974` = paste(
    "Mendell, N. R., & Elston, R. C. (1974). Multifactorial qualitative traits: Genetic analysis and",
    "prediction of recurrence risks. Biometrics, 30, 41-57."
  ),
  `Tobin, 1958` = paste(
    "Tobin, J. (1958). Estimation of relationships for limited dependent variables.", "Econometrica, 26, 24-36."
  ),
  `Tukey, 1960` = paste(
    "Tukey, J. W. (1960). A survey of sampling from contaminated distributions. In I. Olkin et al. (Eds.),",
    "Contributions to probability and statistics (pp. 448-485). Stanford University Press."
  )
)

cited_works <- function(text) {
  unname(known_works[vapply(names(known_works), grepl, TRUE, text, fixed = TRUE)])
}

# latentmix itself, as it is cited in the `text` and in `full`.
own_citation <- function() {
  entry <- utils::citation("latentmix")
  authors <- format(entry$author, include = c("given", "family"))
  list(
    text = paste0(authors, ", ", entry$year),
    full = sprintf("%s (%s). %s. %s.", authors, entry$year, entry$title, entry$note)
  )
}
