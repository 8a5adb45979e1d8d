# The tables of BIC, ICL and log-likelihood, and what is read from them.

# On mclust's scale, where higher is better.
criterion_values <- function(candidates, n, criterion) {
  names(candidates) <- NULL
  loglik <- field(candidates, "loglik")
  if (criterion == "loglik") return(loglik)
  bic <- -information_criteria(loglik, field(candidates, "npar", 0L), n)$BIC
  if (criterion == "BIC") bic else bic - 2 * field(candidates, "modal_entropy")
}

new_criterion_table <- function(fits, criterion) {
  n <- sample_size(fits$problem)
  dim <- length(fits$problem$columns)
  at <- match(table_cells(fits$models, fits$counts)$key, names(fits$candidates))
  fits$candidates <- fits$candidates[at[!is.na(at)]]
  values <- matrix(
    NA_real_, length(fits$counts), length(fits$models), dimnames = list(fits$counts, fits$models)
  )
  values[!is.na(at)] <- criterion_values(fits$candidates, n, criterion)
  settings <- fits$settings
  kind <- if (criterion == "loglik") "mclustLoglik" else paste0("mclust", criterion)
  structure(values,
    G = as.double(fits$counts), modelNames = fits$models, prior = settings$prior, Vinv = settings$Vinv,
    control = settings$control, initialization = settings$initialization, warn = settings$warn,
    n = n, d = dim, oneD = dim == 1, criterion = criterion, returnCodes = 0 - is.na(values), fits = fits,
    class = c("latentmix_mclust_table", kind)
  )
}

#' Take the best fits from a table
#'
#' `mclustModel()` returns the best fit in a table. `summary()` lists the best three values and,
#' given `data`, adds the best fit and its classification. `pickBIC()` lists the best `k` values.
#'
#' @param data The data that the table was computed from.
#' @param BICvalues,object,x A result of [mclustBIC()] or [mclustICL()].
#' @param G,modelNames Choose among these only.
#' @param k,pick How many values to list.
#' @param ... For `print()`, arguments for printing a matrix. Otherwise it must be empty.
#' @return `mclustModel()`: a list with `modelName`, `n`, `d`, `G`, `bic`, `loglik`, `parameters` and
#'   `z`, as in [Mclust()]; or `NULL`, with a warning, if the table has no fit. Values are named by
#'   model and class count, as in `"VVV,3"`.
#' @examples
#' table <- mclustBIC(faithful, 1:3, c("EEE", "VVV"))
#' summary(table)
#' mclustModel(faithful, table, G = 2)$parameters$mean
#' @export
mclustModel <- function(data, BICvalues, G = NULL, modelNames = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  if (missing(BICvalues)) fail("argument", "`BICvalues` is missing.")
  data <- read_mclust_data(data, is_for_fit = FALSE)
  fits <- check_same_data(table_fits(BICvalues), data$columns)
  candidate <- best_candidate(BICvalues, G, modelNames)
  if (!is.null(candidate)) structure(describe_candidate(candidate, fits, data), class = "mclustModel")
}

#' @rdname mclustModel
#' @export
pickBIC <- function(x, k = 3, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  if (!is.matrix(x) || is.null(colnames(x))) fail("argument", "`x` must be a result of mclustBIC().")
  values <- stats::setNames(as.vector(x), table_cells(colnames(x), rownames(x))$key)
  utils::head(values[order(-ranking_values(x), na.last = NA)], check_count(k, "k", .Machine$integer.max))
}

# Ties, such as the one-class fits of EEE and VVV, go to the model that comes first.
ranking_values <- function(table) {
  round(as.vector(table), 7)
}

select_cells <- function(table, counts, models) {
  if (is.null(counts) && is.null(models)) return(table)
  if (!is.null(models)) models <- check_mclust_models(models, attr(table, "d"))
  pick <- function(wanted, present, name) {
    if (is.null(wanted)) return(TRUE)
    is_wanted <- present %in% wanted
    if (!any(is_wanted)) {
      fail("argument", "The table has no such `%s`; it has %s.", name, enumerate(present, 14))
    }
    is_wanted
  }
  table[pick(counts, rownames(table), "G"), pick(models, colnames(table), "modelNames"), drop = FALSE]
}

best_candidate <- function(table, counts = NULL, models = NULL) {
  candidates <- table_fits(table)$candidates
  cells <- select_cells(table, counts, models)
  keys <- table_cells(dimnames(cells)[[2]], dimnames(cells)[[1]])$key
  best <- which.max(ranking_values(cells))
  if (length(best) > 0) return(candidates[[keys[best]]])
  warn_unfitted(candidates[names(candidates) %in% keys], "The result is NULL, as no model could be fitted.")
  NULL
}

describe_candidate <- function(candidate, fits, data) {
  n <- sample_size(fits$problem)
  noise <- fits$settings$Vinv
  is_single <- candidate$classes == 1 && is.null(noise)
  name <- if (is_single) gsub("[EV]", "X", candidate$model) else candidate$model
  if (candidate$classes == 0) {
    parameters <- list(pro = 1, mean = NULL, variance = NULL)
    z <- matrix(1, length(data$columns[[1]]))
  } else {
    parameters <- as_mclust_parameters(candidate$parameters, name, data$variables)
    z <- evaluate_rows(fits$problem, candidate$model, candidate$parameters)$posterior
  }
  if (!is_single) parameters["Vinv"] <- list(noise)
  if (!is_single) dimnames(z) <- posterior_names(data)
  bic <- criterion_values(list(candidate), n, "BIC")
  if (is_single) names(bic) <- names(with_keys(list(candidate)))
  model <- list(
    modelName = name, n = n, d = length(data$columns), G = candidate$classes, bic = bic,
    loglik = candidate$loglik, parameters = parameters
  )
  c(model, if (!is.null(noise)) list(Vinv = noise), list(z = z))
}

# Noise is class 0.
classify_rows <- function(model, rows) {
  modal <- modal_class(model$z)
  if (ncol(model$z) == 1) rows <- NULL
  list(
    classification = stats::setNames(as.double(modal * (modal <= model$G)), rows),
    uncertainty = stats::setNames(1 - model$z[cbind(seq_along(modal), modal)], rows)
  )
}

column_labels <- function(classes, has_noise) {
  c(seq_len(classes), if (has_noise) 0)
}

#' @rdname mclustModel
#' @export
# nolint start: object_name_linter.
summary.latentmix_mclust_table <- function(object, data, G = NULL, modelNames = NULL, ...) {
  # nolint end
  check_no_dots(...)
  best <- pickBIC(select_cells(object, G, modelNames))
  class <- c("latentmix_table_summary", paste0("summary.", class(object)[2]))
  if (missing(data)) return(structure(best, class = class))
  model <- mclustModel(data, object, G, modelNames)
  if (is.null(model)) return(NULL)
  structure(
    c(model, classify_rows(model, given_row_names(data))),
    bestBICvalues = best, prior = attr(object, "prior"), control = attr(object, "control"),
    initialization = attr(object, "initialization"), class = class
  )
}

#' @export
print.latentmix_table_summary <- function(x, digits = getOption("digits"), ...) {
  criterion <- sub("summary.mclust", "", class(x)[2], fixed = TRUE)
  best <- if (is.list(x)) attr(x, "bestBICvalues") else unclass(x)
  shown <- rbind(best, best - best[1])
  rownames(shown) <- c(criterion, paste(criterion, "diff"))
  cat("Best ", criterion, " values:\n", sep = "")
  print(shown, digits = digits)
  if (is.list(x)) {
    cat("\nClassification table for model (", names(best)[1], "): \n", sep = "")
    print(table(factor(x$classification, column_labels(x$G, !is.null(x$Vinv)))))
  }
  invisible(x)
}

#' @rdname mclustModel
#' @export
print.latentmix_mclust_table <- function(x, pick = 3, ...) {
  criterion <- attr(x, "criterion")
  titles <- c(
    BIC = "Bayesian Information Criterion (BIC)", ICL = "Integrated Complete-data Likelihood (ICL) criterion",
    loglik = "Log-likelihood"
  )
  cat(titles[[criterion]], ": \n", sep = "")
  print(x[, , drop = FALSE], ...)
  if (criterion != "loglik") {
    cat("\nTop", pick, "models based on the", criterion, "criterion: \n")
    print(pickBIC(x, pick), ...)
  }
  candidates <- table_fits(x)$candidates
  unfitted <- candidates[!is_fitted(candidates)]
  print_notes(status_notes(list(
    model = field(unfitted, "model", ""), classes = field(unfitted, "classes", 0L),
    status = vapply(unfitted, candidate_status, "")
  )))
  invisible(x)
}
