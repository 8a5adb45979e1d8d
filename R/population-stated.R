# Populations from parameters that the user writes down.

# `options` has the arguments that population_model() shares with fit_mixture().
stated_population <- function(model, pool, options, proportions) {
  frame <- placeholder_frame(pool)
  if (is.character(model)) {
    if (!identical(options$family, "normal")) fail("argument", "A factor model has no `family`.")
    return(stated_factors(model, frame, if (length(proportions) > 0) length(proportions)))
  }
  if (!is.list(model) || is.data.frame(model) || !rlang::is_dictionaryish(model)) {
    fail("argument", "`model` must be a fit, lavaan syntax, or a list such as `list(means = rbind(a = c(0, 2)))`.")
  }
  listed_population(model, frame, options)
}

listed_population <- function(model, frame, options) {
  if (!is.null(model[["formula"]])) return(stated_regression(model, frame, options))
  distribution <- skewed_distribution(options$family)
  if (!is.null(distribution)) {
    refuse_options(options, c("exposure", "trials"), "this `family`")
    return(new_population(stated_skewed(model, nrow(frame), distribution), frame))
  }
  is_normal <- identical(options$family, "normal") && is.null(model[["variables"]])
  if (is_normal && !is.null(options$exposure %||% options$trials)) {
    fail("argument", "`exposure` and `trials` need a `family` of counts.")
  }
  new_population(if (is_normal) stated_normal(model, nrow(frame)) else stated_independent(model, frame, options), frame)
}

check_parameter_names <- function(stated, known) {
  unknown <- setdiff(names(stated), c(known, "proportions", "logits"))
  if (length(unknown) > 0) {
    fail("argument", "`model` has the unknown parameter %s. Use %s.", quote_names(unknown), quote_names(known))
  }
}

# Variables by classes, from a matrix, a list by variable, or one variable's vector.
read_means <- function(means) {
  if (is.data.frame(means)) fail("argument", "`means` must be a matrix of variables by classes, not a data frame.")
  if (is.list(means) && length(unique(lengths(means))) == 1) means <- do.call(rbind, means)
  if (!is_finite_numbers(means) || length(dim(means)) > 2 || max(abs(means)) > limits$magnitude) {
    fail("argument", "`model` needs `means`: finite numbers, variables by classes.")
  }
  if (!is.matrix(means)) means <- rbind(y = means)
  check_count(ncol(means), "classes", limits$classes)
  check_count(nrow(means), "variables", limits$variables)
  rownames(means) <- rownames(means) %||% paste0("y", seq_len(nrow(means)))
  if (!rlang::is_dictionaryish(asplit(means, 1))) fail("argument", "Each row of `means` needs its own name.")
  means
}

# A value for each entry of `means`, from one for all, one for each variable, or all of them.
read_like_means <- function(values, means, name) {
  values <- rows_as_matrix(values)
  is_shaped <- if (is.matrix(values)) {
    nrow(values) == nrow(means) && ncol(values) %in% c(1, ncol(means))
  } else {
    length(values) %in% c(1, if (nrow(means) == 1) ncol(means) else nrow(means))
  }
  if (!is.numeric(values) || anyNA(values) || !is_shaped) {
    fail("argument", "`%s` must be one number, one for each variable, or a matrix like `means`.", name)
  }
  named <- if (is.matrix(values)) rownames(values) else if (nrow(means) > 1) names(values)
  matrix(as.double(values), nrow(means), ncol(means))[order_of_variables(named, means, name), , drop = FALSE]
}

order_of_variables <- function(named, means, name) {
  order <- match(rownames(means), named %||% rownames(means))
  if (anyNA(order)) fail("argument", "`%s` has nothing for %s.", name, quote_names(rownames(means)[is.na(order)]))
  order
}

stated_covariances <- function(stated, means) {
  dim <- nrow(means)
  if (!is.null(stated[["variances"]]) && !is.null(stated[["covariances"]])) {
    fail("argument", "Give `variances` or `covariances`, not both.")
  }
  variances <- read_like_means(stated[["variances"]] %||% 1, means, "variances")
  covariances <- stated[["covariances"]] %||% apply(variances, 2, diag, dim)
  named <- if (!is.null(stated[["covariances"]])) rownames(if (is.list(covariances)) covariances[[1]] else covariances)
  covariances <- unlist(covariances)
  if (!is_finite_numbers(covariances) || !length(covariances) %in% (dim^2 * c(1, ncol(means)))) {
    fail("argument", "`covariances` must be one %d by %1$d matrix, or one for each class.", dim)
  }
  order <- order_of_variables(named, means, "covariances")
  covariances <- array(as.double(covariances), c(dim, dim, ncol(means)))[order, order, , drop = FALSE]
  for (class in seq_len(ncol(means))) check_covariance(matrix(covariances[, , class], dim), class)
  covariances
}

equal_proportions <- function(count) {
  rep(1 / count, count)
}

# The model is the simplest of the default four that holds.
stated_normal <- function(stated, rows) {
  check_parameter_names(stated, c("means", "variances", "covariances"))
  means <- read_means(stated[["means"]])
  covariances <- stated_covariances(stated, means)
  is_diagonal <- all(covariances[as.vector(diag(nrow(means)) == 0)] == 0)
  is_shared <- all(covariances == as.vector(covariances[, , 1]))
  model <- if (is_diagonal) c("VVI", "EEI") else c("VVV", "EEE")
  spreads <- sqrt(diag(matrix(covariances[, , 1], nrow(means))))
  columns <- Map(function(mean, sd, z) mean + sd * z, means[, 1], spreads, even_normals(rows, seq_along(spreads)))
  list(
    problem = list(columns = stats::setNames(columns, rownames(means))),
    model = check_models(model[1 + is_shared], nrow(means)),
    parameters = list(proportions = equal_proportions(ncol(means)), means = means + 0, covariances = covariances)
  )
}

stated_independent <- function(stated, frame, options) {
  check_parameter_names(stated, "variables")
  variables <- stated[["variables"]]
  if (!is.list(variables) || !rlang::is_dictionaryish(variables) || length(variables) == 0) {
    fail("argument", "For this `family`, `model` needs `variables`: a list of each one's parameters by class.")
  }
  options$variables <- names(variables)
  frame[names(variables)] <- 0
  frame[names(variables)] <- Map(placeholder_column, variables, families_by_variable(frame, options), nrow(frame))
  measured <- measure_independent(frame, options)
  class_count <- check_count(ncol(rbind(variables[[1]])), "classes", limits$classes)
  stated$proportions <- equal_proportions(class_count)
  parameters <- stated_parameters(stated, measured$problem$family$margins)
  list(problem = measured$problem, model = utils::tail(measured$models, 1), parameters = parameters)
}

# Values from which fit_mixture() would read the margin that these parameters state.
placeholder_column <- function(natural, family, rows) {
  values <- switch(family,
    poisson = ,
    negbin = ,
    binomial = 0:1,
    normal = ,
    lognormal = c(if (nrow(rbind(natural)) == 3) 0, 1, 2),
    if (nrow(rbind(natural)) == 1) 0:1 else rownames(natural) %||% seq_len(nrow(natural))
  )
  rep(if (is.character(values)) factor(values, unique(values)) else values, length.out = rows)
}
