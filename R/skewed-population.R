# A population of t or skew-normal classes from parameters that the user writes down: see
# population-stated.R.

stated_skewed <- function(stated, rows, distribution) {
  shape <- if (distribution == "t") "df" else "slants"
  check_parameter_names(stated, c("locations", "scales", shape))
  if (is.null(stated[["locations"]]) || is.null(stated[[shape]])) {
    fail("argument", "For this `family`, `model` needs `locations` (variables by classes) and `%s`.", shape)
  }
  # Scales that are not whole matrices are each variable's own.
  scales <- stated[["scales"]]
  dim <- nrow(read_means(stated[["locations"]]))
  is_whole_matrix <- length(dim(scales)) == 3 || (identical(dim(scales), c(dim, dim)) && isSymmetric(unname(scales)))
  normal <- list(means = stated[["locations"]])
  normal[[if (is_whole_matrix) "covariances" else "variances"]] <- scales
  measured <- stated_normal(normal, rows)
  if (shape == "slants") stated$slants <- read_like_means(stated$slants, measured$parameters$means, "slants")
  measured$problem$family <- list(name = "skewed", distribution = distribution)
  measured$model <- check_models("VVV", dim)
  measured$parameters <- read_skewed_start(c(measured$parameters, stated[shape]), measured$problem, argument = "model")
  measured
}
