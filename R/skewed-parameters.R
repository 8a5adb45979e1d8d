# The engine packs a t or skew-normal class as its location, the entries of its scale matrix, and its
# shape: 1 / df, or the slant divided by the square root of each variable's scale.

# The lower triangle of a covariance matrix by rows, or its diagonal.
covariance_entries <- function(fit) {
  variables <- seq_along(fit$variables)
  if (is_diagonal_model(fit$model)) return(cbind(variables, variables))
  cbind(rep(variables, variables), sequence(variables))
}

pack_moments <- function(parameters, fit) {
  dim <- length(fit$variables)
  entries <- covariance_entries(fit)
  covariances <- matrix(parameters$covariances, dim^2)[(entries[, 1] - 1) * dim + entries[, 2], , drop = FALSE]
  rbind(matrix(parameters$means, dim), covariances)
}

unpack_moments <- function(packed, fit) {
  moments <- fit$parameters[c("means", "covariances")]
  packed <- matrix(packed, ncol = fit$classes)
  entries <- covariance_entries(fit)
  at <- cbind(entries[, 1], entries[, 2], rep(seq_len(fit$classes), each = nrow(entries)))
  moments$means[] <- packed[seq_along(fit$variables), ]
  moments$covariances[rbind(at, at[, c(2, 1, 3)])] <- packed[-seq_along(fit$variables), ]
  moments
}

# The rows of `values`, which has a column for each class or for each variant of one class.
skewed_parts <- function(values, fit) {
  entries <- covariance_entries(fit)
  part <- rep(1:3, c(length(fit$variables), nrow(entries), if (is_t(fit)) 1 else length(fit$variables)))
  parts <- lapply(c(location = 1, scale = 2, shape = 3), function(at) values[part == at, , drop = FALSE])
  c(parts, list(entries = entries, is_diagonal = entries[, 1] == entries[, 2]))
}

# The scale matrix times the shape. Unlike rowsum(), this takes complex numbers.
scaled_shape <- function(parts) {
  add_to <- function(to, from, is_counted) {
    outer(seq_len(nrow(parts$shape)), to, `==`) %*% (is_counted * parts$scale * parts$shape[from, , drop = FALSE])
  }
  entries <- parts$entries
  add_to(entries[, 1], entries[, 2], 1) + add_to(entries[, 2], entries[, 1], !parts$is_diagonal)
}

# A skew-normal class's mean less its location, for each variable and column.
mean_shift <- function(parts) {
  image <- scaled_shape(parts)
  image * rep(sqrt(2 / pi / (1 + colSums(parts$shape * image))), each = nrow(image))
}

# The engine gives a fit's moments, but not those of parameters that were stated or moved.
skewed_moments <- function(parameters, problem) {
  dim <- length(problem$columns)
  fit <- list(variables = names(problem$columns), problem = problem, classes = ncol(parameters$values))
  fit$model <- if (nrow(parameters$values) == 2 * dim + (if (is_t(fit)) 1 else dim)) "VVI" else "VVV"
  fit$parameters <- list(means = matrix(0, dim, fit$classes), covariances = array(0, c(dim, dim, fit$classes)))
  parts <- skewed_parts(parameters$values, fit)
  normal <- unpack_moments(rbind(parts$location, parts$scale), fit)
  shift <- if (is_t(fit)) 0 * normal$means else mean_shift(parts)
  parameters$means <- normal$means + shift
  parameters$covariances <- normal$covariances - as.vector(apply(shift, 2, tcrossprod))
  parameters
}

# For each class: 1 if its shape is at the upper bound, -1 if at the lower, and otherwise 0.
shape_bounds <- function(fit) {
  parts <- skewed_parts(fit$parameters$values, fit)
  if (is_t(fit)) return(findInterval(1 / parts$shape, df_bounds) - 1)
  as.double(colSums(parts$shape * scaled_shape(parts)) > slant_bound^2)
}

# Packed with whole scale matrices, whatever the model.
read_skewed_start <- function(parameters, problem, options = NULL, argument = "starts") {
  variables <- names(problem$columns)
  fit <- list(variables = variables, problem = problem, model = "VVV", classes = length(parameters$proportions))
  if (!is.null(parameters$values)) return(check_skewed_values(check_packed_start(parameters, problem), fit))
  shape <- if (is_t(fit)) parameters[["df"]] %||% 10 else parameters$slants
  sizes <- (if (is_t(fit)) 1 else length(variables)) * c(1, fit$classes)
  if (!is_finite_numbers(shape) || !length(shape) %in% sizes || any(is_t(fit) & shape < 1)) {
    wanted <- if (is_t(fit)) "`df` of at least 1" else "`slants` (variables by classes)"
    fail("argument", "As a list, `%s` needs `proportions`, `locations`, `scales` and %s.", argument, wanted)
  }
  locations <- parameters$locations %||% parameters$means
  scales <- parameters$scales %||% parameters$covariances
  normal <- list(proportions = parameters$proportions, means = locations, covariances = scales)
  normal <- check_parameters(normal, variables)
  shape <- matrix(shape, sizes[1], fit$classes)
  if (sizes[1] > 1) shape <- shape[match(variables, rownames(locations) %||% variables), ]
  shape <- if (is_t(fit)) 1 / shape else shape / sqrt(apply(normal$covariances, 3, diag))
  list(proportions = normal$proportions, values = rbind(pack_moments(normal, fit), matrix(shape, sizes[1])))
}

check_skewed_values <- function(start, fit) {
  dim <- length(fit$variables)
  lengths <- dim + c(dim, dim * (dim + 1) / 2) + if (is_t(fit)) 1 else dim
  if (!nrow(start$values) %in% lengths) fail("argument", "`starts` is from a fit of another family.")
  start
}
