# Start values as the engine takes them: list(classes, memberships) or list(classes, parameters).
read_start_values <- function(starts, problem, options = NULL) {
  indicators <- problem$columns
  if (inherits(starts, c("latentmix_fit", "latentmix_Mclust"))) starts <- as_fit(starts)$parameters
  if (is.data.frame(starts)) starts <- as.matrix(starts)
  if (is.list(starts)) {
    parameters <- family_of(problem)$read_start(starts, problem, options)
    parameters$logits <- start_logits(starts$logits, names(problem$covariates), length(parameters$proportions))
    return(list(classes = length(parameters$proportions), parameters = parameters))
  }
  if (NROW(starts) != length(indicators[[1]]) || anyNA(starts[row_weights(problem) > 0])) {
    fail(
      "argument", "`starts` must be a number, a list of parameters, or %s for each of the %s.",
      "a class or class probabilities", count_of(length(indicators[[1]]), "row")
    )
  }
  # Rows that the fit leaves out need no start, as in an earlier fit's posterior.
  starts[is.na(starts)] <- if (is.matrix(starts)) 1 else starts[!is.na(starts)][1]
  memberships <- if (is.matrix(starts)) check_memberships(starts) else indicator_matrix(starts)
  list(classes = ncol(memberships), memberships = memberships)
}

# Logits are a start only for the same terms; otherwise the proportions are.
start_logits <- function(logits, terms, class_count) {
  if (is_finite_numbers(logits) && identical(dim(logits), c(length(terms), class_count))) {
    rows <- match(terms, rownames(logits) %||% terms)
    if (!anyNA(rows)) as.double(logits[rows, ])
  }
}

# A column of zeros and ones for each distinct label, in sorted order.
indicator_matrix <- function(labels, levels = sort(unique(labels))) {
  check_count(length(levels), "classes", limits$classes)
  memberships <- matrix(0, length(labels), length(levels))
  memberships[cbind(seq_along(labels), match(labels, levels))] <- 1
  memberships
}

check_memberships <- function(memberships, argument = "starts") {
  check_count(ncol(memberships), "classes", limits$classes)
  is_valid <- (is.numeric(memberships) || is.logical(memberships)) &&
    all(is.finite(memberships) & memberships >= 0) && all(rowSums(memberships) > 0)
  if (!is_valid) fail("argument", "Each row of `%s` must hold class probabilities.", argument)
  memberships / rowSums(memberships)
}

# Outside the normal family, a list of start values must come from a fit of the same model.
check_packed_start <- function(parameters, problem) {
  is_complete <- is_finite_numbers(parameters$proportions) && is_finite_numbers(parameters$values) &&
    identical(ncol(parameters$values), length(parameters$proportions)) && all(parameters$proportions > 0)
  if (!is_complete || !identical(rownames(parameters$means), names(problem$columns))) {
    fail("argument", "As a list, `starts` must be the `parameters` of a fit of the same family and variables.")
  }
  list(proportions = parameters$proportions / sum(parameters$proportions), values = parameters$values)
}

check_parameter_sizes <- function(parameters, dim) {
  class_count <- length(parameters$proportions)
  sizes <- c(proportions = 1, means = dim, covariances = dim^2) * class_count
  is_complete <- all(vapply(parameters[names(sizes)], is_finite_numbers, TRUE)) &&
    all(lengths(parameters[names(sizes)]) == sizes)
  if (!is_complete || any(parameters$proportions <= 0) || (dim > 1 && NROW(parameters$means) != dim)) {
    fail(
      "argument", "As a list, `starts` needs positive `proportions`, `means` (%s) and %s.",
      "variables by classes", "`covariances` (variables by variables by classes)"
    )
  }
  check_count(class_count, "classes", limits$classes)
}

check_parameters <- function(parameters, variables) {
  dim <- length(variables)
  class_count <- check_parameter_sizes(parameters, dim)
  named <- if (dim > 1) rownames(parameters$means)
  order <- match(variables, named %||% variables)
  if (anyNA(order)) fail("argument", "`starts` has no mean for %s.", quote_names(variables[is.na(order)]))
  covariances <- array(as.double(parameters$covariances), c(dim, dim, class_count))
  for (class in seq_len(class_count)) check_covariance(matrix(covariances[, , class], dim), class)
  list(
    proportions = parameters$proportions / sum(parameters$proportions),
    means = matrix(as.double(parameters$means), dim)[order, , drop = FALSE],
    covariances = covariances[order, order, , drop = FALSE]
  )
}

check_covariance <- function(covariance, class) {
  is_regular <- !inherits(try(chol(covariance), silent = TRUE), "try-error")
  if (!is_regular || any(abs(covariance - t(covariance)) > 1e-8 * tcrossprod(sqrt(diag(covariance))))) {
    fail("argument", "The covariance of class %d is not symmetric and positive definite.", class)
  }
}
