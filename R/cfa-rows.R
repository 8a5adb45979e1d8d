# The rows of a confirmatory factor analysis: their groups, and stand-ins for published moments.

# `is_positional` says that the model's values go to the groups by position, so that their order must be beyond doubt.
read_groups <- function(group, frame, problem, order = NULL, is_positional = FALSE) {
  if (is.null(group) && !is.null(order)) fail("argument", "`group_order` needs a `group`.")
  if (is.null(group)) return(list(names = "1"))
  column <- read_group_column(read_column_argument(group, "group", frame))
  is_used <- row_weights(problem) > 0
  row <- which(is.na(column) & is_used)[1]
  if (!is.na(row)) fail("data", "`group` is missing in row %d. Give every row a group, or leave the row out.", row)
  names <- levels(droplevels(column[is_used]))
  check_count(length(names), "the number of groups", limits$classes)
  if (is.null(order) && is_positional) check_one_order(names, unique(as.character(column[is_used])))
  if (!is.null(order)) names <- check_group_order(order, names)
  list(names = names, labels = as.double(match(as.character(column), names, 0)))
}

check_one_order <- function(levels, appearance) {
  if (identical(levels, appearance)) return(invisible())
  argument <- function(names) sprintf("`group_order = c(%s)`", toString(encodeString(names, quote = "\"")))
  fail(
    "argument", "The model's `c(...)` goes to the groups in order, and they have two orders. Add %s for %s, or %s %s.",
    argument(levels), "that of the levels", argument(appearance), "for that of the rows, as in lavaan"
  )
}

check_group_order <- function(order, names) {
  if (!is.atomic(order) || length(order) != length(names) || !setequal(as.character(order), names)) {
    fail("argument", "`group_order` must name each group once: %s.", quote_names(names))
  }
  as.character(order)
}

read_group_column <- function(column) {
  if (is.factor(column) || inherits(column, "haven_labelled")) column <- read_covariate(column, "group")
  if (is.factor(column)) return(column)
  text <- trimws(as.character(column))
  factor(text, unique(text[nzchar(text)]))
}

# The problem with one group's rows alone.
group_problem <- function(problem, group) {
  is_own <- row_weights(problem) > 0 & (problem$labels %||% group) == group
  own <- Filter(length, c(
    lapply(problem[c("columns", "given")], lapply, `[`, is_own), lapply(problem[c("weights", "clusters")], `[`, is_own)
  ))
  own$frequencies <- problem$frequencies
  own
}

check_groups <- function(problem, names) {
  if (length(names) == 1) return(check_factor_columns(problem))
  for (group in seq_along(names)) {
    tryCatch(check_factor_columns(group_problem(problem, group)), latentmix_error_data = function(error) {
      fail("data", "In group `%s`: %s", names[group], conditionMessage(error))
    })
  }
}

# A column of zeros and ones for each of the fit's groups.
group_matrix <- function(fit, frame) {
  if (fit$classes == 1) return(matrix(1, nrow(frame)))
  labels <- fit$problem$labels
  if (!identical(frame, fit$data)) {
    if (is.null(fit$group)) fail("argument", "For new rows, fit the model with `group` as the name of a column.")
    check_columns_exist(fit$group, frame, "newdata")
    column <- as.character(read_group_column(frame[[fit$group]]))
    unknown <- setdiff(column, c(class_labels(fit), NA))
    if (length(unknown) > 0) fail("data", "`%s` has the new group %s.", fit$group, quote_names(unknown))
    labels <- match(column, class_labels(fit))
  }
  diag(fit$classes)[replace(labels, labels == 0, NA), , drop = FALSE]
}

check_has_rows <- function(fit, what) {
  if (isFALSE(fit$problem$family$has_rows)) fail("argument", "%s need the rows, and the fit has only moments.", what)
}

check_moments_only <- function(arguments) {
  given <- names(Filter(Negate(is.null), arguments))
  if (length(given) > 0) fail("argument", "%s goes with `data`. For groups, give lists of moments.", quote_names(given))
}

# Weighted rows that have exactly the moments given, and so the same normal likelihood as the real ones.
moment_rows <- function(covariances, means, n, variables) {
  is_list <- is.list(covariances) && !is.data.frame(covariances)
  if (!is_list) covariances <- list(covariances)
  if (!is.list(means)) means <- rep(list(means), if (is_list && !is.null(means)) 0 else length(covariances))
  n <- check_counts(unlist(n), "n", .Machine$integer.max)
  if (length(n) != length(covariances) || length(means) != length(n)) {
    fail("argument", "`n`, and `means` if given, need an entry for each matrix of `covariances`.")
  }
  points <- Map(sigma_points, lapply(covariances, read_covariance_matrix), means, n, list(variables))
  each <- nrow(points[[1]])
  names <- make.unique(names(covariances) %||% as.character(seq_along(n)))
  frame <- as_plain_frame(do.call(rbind, points))
  frame$.group <- factor(rep(names, each = each), names)
  list(frame = frame, group = ".group", counts = rep(n / each, each = each), has_means = !is.null(means[[1]]))
}

# Papers print one triangle, so the other may be blank or zero.
read_covariance_matrix <- function(matrix) {
  matrix <- if (is.data.frame(matrix)) as.matrix(matrix) else matrix
  names <- colnames(matrix) %||% rownames(matrix)
  if (!is.numeric(matrix) || !identical(dim(matrix), rep(length(names), 2))) {
    fail("argument", "`covariances` must be a square matrix of numbers, with the variables' names.")
  }
  dimnames(matrix) <- list(names, names)
  for (side in list(upper.tri(matrix), lower.tri(matrix))) {
    if (all(matrix[side] %in% c(0, NA))) matrix[side] <- t(matrix)[side]
  }
  if (!all(is.finite(matrix)) || !isSymmetric(matrix, tol = 1e-6)) {
    fail("data", "`covariances` must be symmetric and finite.")
  }
  matrix
}

sigma_points <- function(covariance, means, n, variables) {
  check_columns_exist(variables, as.data.frame(covariance), "covariances")
  means <- means %||% numeric(ncol(covariance))
  if (is.null(names(means)) && length(means) == ncol(covariance)) names(means) <- colnames(covariance)
  if (!is_finite_numbers(means[variables])) fail("argument", "`means` needs a number for each variable.")
  if (n <= length(variables)) fail("data", "`n` must exceed the number of variables.")
  root <- tryCatch(chol(covariance[variables, variables, drop = FALSE]), error = function(error) {
    fail("data", "`covariances` is not positive definite. Is an entry mistyped, or one variable a total of others?")
  })
  sweep(rbind(root, -root) * sqrt(length(variables) * (n - 1) / n), 2, means[variables], `+`)
}
