# Checks that the mclust-style functions share.

# The data as `columns` for the engine, with the row and column names that the user gave.
read_mclust_data <- function(data, is_for_fit = TRUE) {
  if (missing(data)) fail("argument", "`data` is missing.")
  columns <- in_mclust_terms({
    columns <- read_all_columns(data)
    if (is_for_fit) check_variation(columns)
    columns
  })
  variables <- if (is.data.frame(data)) names(columns) else if (is.matrix(data)) colnames(data)
  list(columns = columns, rows = given_row_names(data), variables = variables, is_vector = is.null(dim(data)))
}

# Many complete rows of doubles are checked by each column's extremes, which `read` gets in their place.
# The engine then takes the `whole` data as they are, since copying them would take longer than its work.
read_many_rows <- function(data, read) {
  if (missing(data)) fail("argument", "`data` is missing.")
  if (NROW(data) < 10000 || !holds_plain_doubles(data)) return(read(data))
  extremes <- matrix(call_engine("mclust_extremes", list(columns = data)), 2, dimnames = list(NULL, colnames(data)))
  found <- if (!anyNA(extremes)) tryCatch(read(extremes), latentmix_error = function(error) NULL)
  is_in_order <- is.null(colnames(data)) || identical(names(found$columns), colnames(data))
  if (is.null(found) || !is_in_order) return(read(data))
  replace(found, c("rows", "whole"), list(given_row_names(data), data))
}

holds_plain_doubles <- function(data) {
  is_plain <- function(values, dimensions) is.double(values) && !is.object(values) && length(dim(values)) == dimensions
  NCOL(data) > 0 && if (is.data.frame(data)) all(vapply(data, is_plain, TRUE, 0)) else is_plain(data, 2)
}

# Restart loops read the same data thousands of times, and a plain vector needs no frame.
read_all_columns <- function(data) {
  if (is.numeric(data) && is.null(dim(data))) return(list(x = read_indicator(data, "x")))
  frame <- as_plain_frame(data)
  read_indicators(frame, check_variables(NULL, frame))
}

# mclust does not carry a vector's names over to `z`.
posterior_names <- function(data) {
  list(if (!data$is_vector) data$rows, NULL)
}

given_row_names <- function(data) {
  if (is.data.frame(data) && .row_names_info(data) < 0) return(NULL)
  if (is.null(dim(data))) names(data) else rownames(data)
}

data_matrix <- function(data) {
  if (!is.null(data$whole)) return(as.matrix(data$whole))
  values <- matrix(unlist(data$columns, use.names = FALSE), ncol = length(data$columns))
  if (!is.null(data$rows) || !is.null(data$variables)) dimnames(values) <- list(data$rows, data$variables)
  values
}

# New rows for a fit of `dim` variables. Columns go by position only if no name matches.
read_new_rows <- function(data, variables, dim) {
  if (is.vector(data) && dim > 1) data <- t(data)
  is_by_name <- any(colnames(data) %in% variables) && !anyDuplicated(variables) && all(nzchar(variables))
  if (is_by_name) {
    columns <- read_indicators(match_new_data(data, variables), variables)
    return(list(columns = columns, rows = given_row_names(data), variables = variables))
  }
  if (NCOL(data) != dim) {
    fail("data", "The data have %s, but the model has %d.", count_of(NCOL(data), "column"), dim)
  }
  read_mclust_data(data, is_for_fit = FALSE)
}

# The native checks advise on arguments that only fit_mixture() has.
in_mclust_terms <- function(code) {
  withCallingHandlers(code, latentmix_error = function(error) {
    message <- gsub("a `model`", "a model", conditionMessage(error), fixed = TRUE)
    message <- sub("`rounding`", "the `rounding` of fit_mixture()", message, fixed = TRUE)
    message <- sub("Choose the numeric columns with `variables`.*", "Drop it from `data`.", message)
    message <- sub("Leave it out with `variables`", "Drop it from `data`", message)
    message <- sub("Name the columns to model in `variables`.*", "Drop it from `data`, or use fit_mixture().", message)
    message <- sub("`family` =", "fit_mixture() with `family` =", message, fixed = TRUE)
    error$message <- message
    stop(error)
  })
}

one_class_names <- c(X = "E", XII = "EII", XXI = "EEI", XXX = "EEE")

check_mclust_models <- function(models, dim) {
  codes <- if (dim == 1) c("E", "V") else multivariate_models
  if (is.character(models) && length(models) == 1 && models %in% codes) return(models[[1]])
  is_one_class <- models %in% names(one_class_names)
  if (any(is_one_class)) models[is_one_class] <- one_class_names[models[is_one_class]]
  models <- in_mclust_terms(check_models(models, dim))
  if (!all(models %in% codes)) {
    fail("argument", "%s is a model of fit_mixture() only.", quote_names(setdiff(models, codes)))
  }
  models
}

check_mclust_model <- function(model, dim) {
  if (missing(model) || length(model) != 1) fail("argument", "`modelName` must be one model code.")
  check_mclust_models(model, dim)
}

# do.call("dens", fit) passes every field of a result, so those names are not misspellings.
check_result_dots <- function(...) {
  fields <- c(
    "call", "data", "modelName", "prior", "n", "d", "G", "BIC", "loglik", "df", "bic", "icl", "hypvol",
    "parameters", "Vinv", "z", "classification", "uncertainty", "density", "control"
  )
  unknown <- setdiff(...names() %||% character(...length()), fields)
  do.call(check_no_dots, stats::setNames(as.list(unknown), unknown))
}

check_number <- function(value, name, lengths = 1) {
  if (!is.numeric(value) || !length(value) %in% lengths || !all(is.finite(value) & value >= 0)) {
    fail("argument", "`%s` must be a finite number that is not negative.", name)
  }
  value
}

check_list_of <- function(value, name, fields) {
  if (!is.null(value) && !is.list(value)) fail("argument", "`%s` must be a list.", name)
  given <- names(value) %||% character(length(value))
  if (!all(given %in% fields)) {
    unknown <- quote_names(setdiff(given, fields))
    fail("argument", "`%s` takes %s, not %s.", name, quote_names(fields, Inf), unknown)
  }
  value
}

# Evaluates `code` without the engine's progress bar, unless `verbose`.
with_progress_bar <- function(verbose, code) {
  if (!check_flag(verbose, "verbose")) {
    before <- options(cli.progress_show_after = Inf)
    on.exit(options(before))
  }
  code
}

warn_unfitted <- function(candidates, lead = NULL) {
  reasons <- vapply(candidates, function(candidate) {
    paste0(candidate_label(candidate), " has ", candidate_status(candidate), ".")
  }, "")
  if (length(reasons) > 3) reasons <- c(reasons[1:3], sprintf("So do %d more.", length(reasons) - 3))
  text <- c(lead, reasons, "Try fewer classes, or a model with equal variances.")
  warning(warningCondition(paste(text, collapse = " "), class = "latentmix_warning_collapse"))
}
