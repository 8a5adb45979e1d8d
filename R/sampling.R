# Weights and clusters.

# The names of the columns that an argument refers to, if it is a name or a formula.
columns_named_by <- function(argument) {
  if (inherits(argument, "formula")) all.vars(argument) else if (is_name(argument)) argument
}

is_name <- function(argument) {
  is.character(argument) && length(argument) == 1
}

# An argument that is a column's name, a formula with one column, or a value for each row.
read_column_argument <- function(argument, name, frame) {
  column <- columns_named_by(argument)
  if (length(column) == 1 && (is_name(argument) || identical(argument[[2]], as.name(column)))) {
    check_columns_exist(column, frame, "data")
    return(frame[[column]])
  }
  if (!is.atomic(argument) || length(argument) != nrow(frame)) {
    fail("argument", "`%s` must name a column, or have a value for each of the %s.", name, count_of(nrow(frame), "row"))
  }
  argument
}

read_weights <- function(weights, frame) {
  weights <- read_column_argument(weights, "weights", frame)
  weights <- read_indicator(if (is.logical(weights)) as.double(weights) else weights, "weights")
  row <- which(is.na(weights) | weights < 0)[1]
  if (!is.na(row)) fail("data", "`weights` is %g in row %d. To leave a row out, give it 0.", weights[row], row)
  weights
}

add_weights <- function(problem, weights, type, frame) {
  if (is.null(weights)) {
    if (!is.null(type)) fail("argument", "`weight_type` needs `weights`.")
    return(problem)
  }
  weights <- read_weights(weights, frame)
  if (is.null(type) && is_whole(weights) && any(weights > 1)) {
    fail(
      "argument", "Whole-number `weights` are ambiguous. Set `weight_type` to %s, or to %s.",
      "\"frequency\" if each says how often its row occurred", "\"sampling\" for survey weights"
    )
  }
  type <- type %||% if (is_whole(weights)) "frequency" else "sampling"
  problem$frequencies <- check_choice(type, "weight_type", c("sampling", "frequency")) == "frequency"
  if (problem$frequencies && !is_whole(weights)) fail("data", "Frequency `weights` must be whole numbers.")
  problem$weights <- weights
  problem
}

# Sampling weights sum to the number of rows, or of units, that are used.
normalize_weights <- function(problem) {
  if (isFALSE(problem$frequencies) && sample_size(problem) > 0) {
    problem$weights <- problem$weights * sample_size(problem) / sum(case_weights(problem))
  }
  problem
}

add_clusters <- function(problem, cluster, frame) {
  if (is.null(cluster)) return(problem)
  cluster <- read_column_argument(cluster, "cluster", frame)
  is_absent <- is.na(cluster) | as.character(cluster) %in% ""
  row <- which(is_absent & row_weights(problem) > 0)[1]
  if (!is.na(row)) fail("data", "`cluster` is missing in row %d. Give every row a cluster.", row)
  problem$clusters <- match(cluster, unique(cluster))
  if (cluster_count(problem) < 2) fail("data", "`cluster` must have at least two clusters.")
  problem
}

# Resampling lists every case, so frequencies cannot be endless.
check_resample_size <- function(problem) {
  check_count(row_total(problem), "weights", limits$simulated_values %/% (10 * length(problem$columns)))
}
