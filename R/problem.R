# A problem is what all candidates of a fit share. The engine reads these fields, each of which
# has every input row:
#   columns      the indicators, a named list of doubles with NA for missing
#   whole        a matrix or frame that the engine reads in their place: see read_many_rows()
#   given        columns that the classes are conditioned on, such as predictors, likewise
#   covariates   the design matrix for class membership, likewise
#   weights      case weights; `frequencies` is TRUE if they count rows
#   units        whole numbers for the units whose rows share a class: see units.R
#   clusters     integer codes
#   labels       known classes counted from 1, with 0 for unknown
# and these:
#   family       see family.R
#   raw          TRUE if the family keeps its own table of the rows, and needs them uncentred; for
#                the normal family, it stands for `rounding` with covariances
#   rounding     list(step, floor, ceiling), each with a value for every variable
#   constraints  list(variables, values) for each constrained mean or covariance
#   equal        TRUE to hold the proportions equal
#   noise        the log-density of a noise class, whose proportion comes last
#   priors       conjugate priors: list(model, classes, shrinkage, mean, dof, scale) for each candidate
#   guard        "singular" to reject only solutions that cannot be computed

# For each reason to leave rows out of a fit, whether it applies to each row.
unusable_rows <- function(problem) {
  gaps <- function(columns, combine) Reduce(combine, lapply(columns, is.na))
  has_complete_column <- !all(vapply(problem$columns, anyNA, TRUE))
  conditions <- c(problem$covariates, problem$given)
  list(
    `no value on any variable` = if (!has_complete_column) gaps(problem$columns, `&`),
    `a missing covariate` = if (length(conditions) > 0) gaps(conditions, `|`),
    `no unit` = if (anyNA(problem$units)) is.na(problem$units),
    `a weight of 0` = if (!is.null(problem$weights)) problem$weights == 0
  )
}

# The weight of each row in the likelihood: 0 if it is left out.
row_weights <- function(problem) {
  weights <- problem$weights %||% rep(1, length(problem$columns[[1]]))
  for (is_unusable in unusable_rows(problem)) weights[is_unusable] <- 0
  weights
}

# The number of things that are put into classes: units if there are any, and otherwise rows.
sample_size <- function(problem) {
  if (is.null(problem$units)) row_total(problem) else sum(case_weights(problem) > 0)
}

row_total <- function(problem) {
  if (!is.null(problem$whole)) return(NROW(problem$whole))
  first <- problem$columns[[1]]
  if (all(lengths(problem[c("weights", "covariates", "given")]) == 0) && !anyNA(first)) return(length(first))
  if (isTRUE(problem$frequencies)) round(sum(row_weights(problem))) else sum(row_weights(problem) > 0)
}

# Whether rows are not a simple random sample, so that only robust inference holds.
has_complex_design <- function(problem) {
  !is.null(problem$clusters) || (!is.null(problem$weights) && !isTRUE(problem$frequencies))
}

# Kish's factor by which sampling weights raise a mean's variance; NULL without them.
design_effect <- function(problem) {
  if (!isFALSE(problem$frequencies)) return(NULL)
  call_engine("design_effect", list(weights = case_weights(problem)))
}

# For tasks that need only the model.
first_row <- function(problem) {
  problem[c("weights", "frequencies", "units", "clusters", "labels")] <- NULL
  parts <- intersect(c("columns", "given", "covariates"), names(Filter(length, problem)))
  row <- if (anyNA(rapply(problem[parts], function(column) column[1]))) which.max(row_weights(problem)) else 1
  replace(problem, parts, lapply(problem[parts], lapply, `[`, row))
}

cluster_count <- function(problem) {
  length(unique(problem$clusters[row_weights(problem) > 0]))
}

# The indicators without the rows that are left out.
usable_columns <- function(problem) {
  is_used <- row_weights(problem) > 0
  if (all(is_used)) problem$columns else lapply(problem$columns, `[`, is_used)
}

# Lines for the printed fit about what was done with the rows.
describe_rows <- function(problem) {
  left_out <- vapply(unusable_rows(problem), sum, 0)
  left_out <- left_out[left_out > 0]
  missing <- sum(vapply(usable_columns(problem), function(values) sum(is.na(values)), 0))
  c(
    if (length(left_out) > 0) {
      sprintf(
        "Left out: %s (%s)", count_of(sum(row_weights(problem) == 0), "row"),
        paste(format_count(left_out), "with", names(left_out), collapse = "; ")
      )
    },
    if (missing > 0) paste("Full-information ML with", count_of(missing, "missing value")),
    if (!is.null(problem$weights)) if (problem$frequencies) "Frequency weights" else "Sampling weights",
    if (!is.null(problem$units)) paste("The rows of each of", count_of(sample_size(problem), "unit"), "share a class"),
    if (!is.null(problem$clusters)) paste("Rows in", count_of(cluster_count(problem), "cluster")),
    if (!is.null(problem$covariates)) paste("Class regressed on", quote_names(names(problem$covariates)[-1])),
    if (!is.null(problem$rounding)) "Interval likelihood for rounded scores",
    if (!is.null(problem$constraints)) paste("With", count_of(length(problem$constraints), "constraint"))
  )
}
