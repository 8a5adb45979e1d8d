# Between the engine's parameters and mclust's list of `pro`, `mean`, `variance` and `Vinv`.

variance_fields <- list(
  E = "sigmasq", V = c("sigmasq", "scale"), X = "sigmasq",
  EII = c("sigma", "Sigma", "sigmasq", "scale"), VII = c("sigma", "sigmasq", "scale"),
  EEI = c("sigma", "Sigma", "scale", "shape"), EEE = c("sigma", "Sigma", "cholSigma"),
  VVV = c("sigma", "cholsigma"), XII = c("sigmasq", "Sigma", "sigma", "scale"),
  XXI = c("Sigma", "sigma", "scale", "shape"), XXX = c("Sigma", "cholSigma", "cholsigma", "sigma")
)

as_mclust_parameters <- function(parameters, model, variables) {
  means <- parameters$means
  dim <- nrow(means)
  sigma <- array(parameters$covariances, c(dim, dim, ncol(means)), list(variables, variables, NULL))
  list(
    pro = unname(parameters$proportions),
    mean = if (dim > 1) {
      matrix(means, dim, dimnames = list(variables, NULL))
    } else {
      stats::setNames(c(means), if (model != "X") seq_along(means))
    },
    variance = c(list(modelName = model, d = dim, G = ncol(means)), describe_variance(sigma, model))
  )
}

describe_variance <- function(sigma, model) {
  fields <- variance_fields[[model]] %||%
    c("sigma", "scale", "shape", if (!endsWith(model, "I")) "orientation")
  is_known <- !anyNA(sigma)
  factors <- if (is_known && any(c("shape", "orientation") %in% fields)) factor_covariances(sigma, model)
  variances <- unname(sigma[1, 1, if (startsWith(model, "V")) TRUE else 1])
  root <- function(covariance) if (is_known) chol(covariance) else covariance
  value <- function(name) {
    switch(name,
      sigma = sigma,
      Sigma = sigma[, , 1],
      sigmasq = variances,
      scale = factors$scale %||% variances,
      cholSigma = ,
      cholsigma = if (model == "VVV") {
        array(apply(sigma, 3, root), dim(sigma), dimnames(sigma))
      } else if (model == "XXX") {
        unname(root(sigma[, , 1]))
      } else {
        root(sigma[, , 1])
      },
      factors[[name]] %||% NA_real_
    )
  }
  stats::setNames(lapply(fields, value), fields)
}

# Each covariance as scale * orientation %*% diag(shape) %*% t(orientation), with shared parts once.
factor_covariances <- function(sigma, model) {
  varies <- strsplit(model, "")[[1]] == "V"
  classes <- seq_len(dim(sigma)[3])
  axes_of <- function(covariance) eigen(covariance, symmetric = TRUE)$vectors
  orientation <- sigma
  orientation[] <- if (endsWith(model, "I")) {
    diag(nrow(sigma))
  } else if (varies[3]) {
    apply(sigma, 3, axes_of)
  } else {
    # Unequal weights keep classes with mirrored shapes from adding up to a sphere.
    axes_of(matrix(matrix(sigma, ncol = length(classes)) %*% sqrt(classes), nrow(sigma)))
  }
  along_axes <- function(class) {
    colSums(orientation[, , class] * (sigma[, , class] %*% orientation[, , class]))
  }
  spread <- unname(vapply(classes, along_axes, numeric(nrow(sigma))))
  scale <- exp(colMeans(log(spread)))
  shape <- sweep(spread, 2, scale, "/")
  if (endsWith(model, "I")) colnames(shape) <- classes
  list(
    scale = if (varies[1]) scale else scale[1], shape = if (varies[2]) shape else shape[, 1],
    orientation = if (varies[3]) orientation else orientation[, , 1]
  )
}

# A `model` code and the engine's `parameters`, with the `noise` log-density if there is one.
read_mclust_parameters <- function(parameters, model) {
  if (missing(parameters) || !is.list(parameters) || !is.list(parameters[["variance"]])) {
    fail("argument", "`parameters` must be a list of `pro`, `mean` and `variance`, as in a fit.")
  }
  if (missing(model)) fail("argument", "`modelName` must be one model code.")
  means <- parameters[["mean"]]
  if (!is.numeric(means) || !all(is.finite(means))) {
    fail("argument", "`parameters$mean` must be finite numbers.")
  }
  means <- if (isTRUE(nchar(model) == 1)) matrix(means, 1) else as.matrix(means)
  storage.mode(means) <- "double"
  model <- check_mclust_model(model, nrow(means))
  noise <- if (!is.null(parameters[["Vinv"]])) log(check_density(parameters[["Vinv"]]))
  list(model = model, noise = noise, parameters = list(
    proportions = read_proportions(parameters[["pro"]], ncol(means) + length(noise)), means = means,
    covariances = read_covariances(parameters[["variance"]], model, nrow(means), ncol(means))
  ))
}

check_density <- function(density) {
  if (check_number(density, "Vinv") == 0) fail("argument", "`Vinv` must be positive.")
  density
}

read_proportions <- function(proportions, count) {
  check_count(count, "G", limits$classes)
  proportions <- proportions %||% rep(1, count)
  is_valid <- is.numeric(proportions) && all(is.finite(proportions) & proportions >= 0) &&
    sum(proportions) > 0
  if (!is_valid || length(proportions) != count) {
    fail("argument", "`parameters$pro` must be %s, one for each class.", count_of(count, "proportion"))
  }
  as.double(proportions / sum(proportions))
}

# As in mclust, a model's own fields count, so a script can change `sigmasq` and leave `sigma`.
read_covariances <- function(variance, model, dim, classes) {
  part <- function(name, size) {
    values <- variance[[name]]
    if (!is.numeric(values) || !length(values) %in% (size * c(1, classes))) {
      fail("argument", "`parameters$variance` has no `%s` of the right size for %s.", name, model)
    }
    lapply(asplit(matrix(as.double(values), size, classes), 2), matrix, nrow = min(size, dim))
  }
  own <- c(
    E = "sigmasq", V = "sigmasq", EII = "sigmasq", VII = "sigmasq", EEE = "cholSigma", VVV = "cholsigma"
  )
  own <- if (model %in% names(own)) own[[model]] else "shape"
  source <- c(intersect(c(own, "Sigma", "sigma"), names(variance)), own)[1]
  compose <- function(scale, shape, axes) c(scale) * axes %*% (c(shape) * t(axes))
  covariances <- switch(source,
    sigmasq = lapply(part(source, 1), function(value) diag(c(value), dim)),
    cholSigma = ,
    cholsigma = lapply(part(source, dim^2), crossprod),
    shape = Map(
      compose, part("scale", 1), part("shape", dim),
      if (endsWith(model, "I")) list(diag(dim)) else part("orientation", dim^2)
    ),
    part(source, dim^2)
  )
  for (class in seq_len(classes)) check_covariance(covariances[[class]], class)
  array(unlist(covariances), c(dim, dim, classes))
}

# The `posterior` and `log_density` of rows, whose columns are matched to those of the means.
evaluate_mixture <- function(mixture, data) {
  means <- mixture$parameters$means
  data <- read_many_rows(data, function(data) read_new_rows(data, rownames(means), nrow(means)))
  problem <- list(columns = data$columns, whole = data$whole, noise = mixture$noise)
  c(evaluate_rows(problem, check_models("VVV", nrow(means)), mixture$parameters), list(data = data))
}

# One class of a mixture, by itself.
mixture_component <- function(mixture, class) {
  parameters <- mixture$parameters
  list(parameters = list(
    proportions = 1, means = parameters$means[, class, drop = FALSE],
    covariances = parameters$covariances[, , class, drop = FALSE]
  ))
}

fitted_mixture <- function(fit) {
  if (fit$G == 0) fail("argument", "This fit has only noise, and no classes.")
  read_mclust_parameters(fit$parameters, fit$modelName)
}
