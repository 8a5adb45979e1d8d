#' Impute missing values
#'
#' Fits one multivariate normal to all the observed values, and draws each row's missing values
#' given its others. [Mclust()] needs no imputation: it uses incomplete rows as they are.
#'
#' @inheritParams Mclust
#' @param categorical Whether each column is categorical. Only numeric columns can be imputed, so
#'   `TRUE` is an error.
#' @param seed A whole number. By default one is drawn from R's generator.
#' @return `data` with its missing values filled in.
#' @examples
#' head(imputeData(airquality[1:4], seed = 1))
#' @export
# nolint start: object_name_linter.
imputeData <- function(data, categorical = NULL, seed = NULL, verbose = interactive()) {
  # nolint end
  if (!all(categorical %in% FALSE)) fail("argument", "imputeData() cannot impute `categorical` columns.")
  read <- read_mclust_data(data)
  values <- data_matrix(read)
  seed <- check_seed(seed)
  if (!anyNA(values)) return(data)
  fit <- with_progress_bar(verbose, in_mclust_terms(
    fit_mixture(new_frame(read$columns), 1, "VVV", names(read$columns), seed = seed)
  ))
  filled <- engine_statistic(
    "mclust_impute", columns = read$columns, covariance = fit$parameters$covariances,
    draws = draw_normal(fit$parameters, nrow(values), seed)[, -1, drop = FALSE]
  )
  if (!is.data.frame(data)) return(replace(data, is.na(values), unlist(filled)[is.na(values)]))
  if (ncol(data) != ncol(values)) data <- as_plain_frame(data)
  for (column in which(colSums(is.na(values)) > 0)) data[[column]] <- filled[[column]]
  data
}
