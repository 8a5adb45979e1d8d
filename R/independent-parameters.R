# Each margin's natural parameters, such as probabilities and rates, by which users state it.

continuous_kinds <- c("normal", "lognormal", "hurdle")

margins_of <- function(fit) {
  fit$problem$family$margins
}

# For each margin, its parameters by classes; NULL if the packed `values` are not those of these margins.
natural_parameters <- function(values, margins) {
  request <- list(family = list(margins = margins), values = values, classes = ncol(values))
  natural <- call_engine("independent_natural", request)
  if (!is.null(natural)) stats::setNames(lapply(natural, matrix, ncol = ncol(values)), names(margins))
}

# The `mean` and `variance` in each class, from a margin's natural parameters. With one class, `size`
# can have a value for each row.
margin_moments <- function(natural, margin, size) {
  if (margin$kind %in% c("lognormal", "hurdle")) {
    positive <- if (margin$kind == "hurdle") 1 - natural[1, ] else 1
    spread <- natural[nrow(natural), ]^2
    level <- exp(natural[nrow(natural) - 1, ] + spread / 2)
    return(list(mean = positive * level, variance = positive * level^2 * (expm1(spread) + 1 - positive)))
  }
  mean <- if (margin$kind == "categorical") drop(margin$codes %*% natural) else size * natural[1, ]
  variance <- switch(margin$kind,
    categorical = colSums(outer(margin$codes, mean, `-`)^2 * natural),
    binomial = mean * (1 - natural[1, ]),
    poisson = mean,
    negbin = mean + natural[2, ] * mean^2,
    normal = natural[2, ]
  )
  list(mean = mean, variance = variance)
}

# Counts are described at their mean exposure or number of trials.
independent_moments <- function(parameters, problem) {
  margins <- problem$family$margins
  sizes <- lapply(problem$given, stats::weighted.mean, if (!is.null(problem$given)) row_weights(problem))
  moments <- Map(
    function(natural, margin) margin_moments(natural, margin, margin_sizes(margin, sizes)),
    natural_parameters(parameters$values, margins), margins
  )
  part <- function(name) do.call(rbind, lapply(moments, `[[`, name))
  parameters$means <- part("mean")
  parameters$covariances <- apply(part("variance"), 2, diag, length(margins))
  parameters
}

# Start values: an earlier fit's parameters, or `proportions` and the `variables`' own parameters.
read_independent_start <- function(parameters, problem, options) {
  margins <- complete_independent(problem, options)$family$margins
  if (!is.null(parameters$variables)) return(stated_parameters(parameters, margins))
  start <- check_packed_start(parameters, problem)
  if (is.null(natural_parameters(start$values, margins))) {
    fail("argument", "`starts` is from a fit with other families or levels.")
  }
  start
}

stated_parameters <- function(parameters, margins) {
  proportions <- parameters$proportions
  if (!is_finite_numbers(proportions) || any(proportions <= 0) || !is.list(parameters$variables)) {
    fail("argument", "The parameters need positive `proportions`, and a list of `variables`.")
  }
  request <- list(family = list(margins = margins), classes = length(proportions))
  stated <- lapply(names(margins), function(name) parameters$variables[[name]])
  kinds <- call_engine("independent_kinds", request)
  request$natural <- Map(check_natural, stated, margins, kinds, names(margins), request$classes)
  values <- matrix(call_engine("independent_pack", request), ncol = request$classes)
  list(proportions = proportions / sum(proportions), values = values)
}

check_natural <- function(natural, margin, kinds, name, class_count) {
  kinds <- kinds[kinds != "threshold"]
  is_binary <- length(margin$codes) == 2 && is.numeric(natural) && length(natural) == class_count
  if (is_binary) natural <- rbind(1 - natural, natural)
  rows <- margin$labels %||% kinds
  is_shaped <- length(natural) == length(kinds) * class_count && (!is.matrix(natural) || ncol(natural) == class_count)
  if (!is_finite_numbers(natural) || !is_shaped) {
    fail("argument", "`%s` needs a row for each of %s, and a column for each class.", name, quote_names(rows))
  }
  order <- if (setequal(rownames(natural), rows)) match(rows, rownames(natural)) else seq_along(rows)
  natural <- matrix(as.double(natural), ncol = class_count)[order, , drop = FALSE]
  is_wrong <- (natural < 0 & !kinds %in% c("mean", "meanlog")) | (natural == 0 & kinds %in% c("variance", "sdlog")) |
    (natural > 1 & endsWith(kinds, "probability"))
  if (any(is_wrong)) fail("argument", "The %s of `%s` is out of range.", kinds[row(natural)[is_wrong][1]], name)
  if (margin$kind != "categorical") return(natural)
  if (any(abs(colSums(natural) - 1) > 0.02)) fail("argument", "The probabilities of `%s` must sum to 1.", name)
  prop.table(natural, 2)
}
