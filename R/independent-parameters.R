# Each margin's parameters. The engine packs probabilities, rates and dispersions as square roots,
# which are exactly 0 at the boundary.

continuous_kinds <- c("normal", "lognormal", "hurdle")

margins_of <- function(fit) {
  fit$problem$family$margins
}

slot_count <- function(margin) {
  switch(margin$kind, categorical = length(margin$codes), poisson = 1, hurdle = 4, 2)
}

# Each margin's rows of `values`, which is slots by classes.
values_by_margin <- function(values, margins) {
  owner <- rep(seq_along(margins), vapply(margins, slot_count, 0))
  stats::setNames(lapply(split(seq_along(owner), owner), function(at) values[at, , drop = FALSE]), names(margins))
}

# The kinds of the parameters that a margin is stated by.
natural_kinds <- function(margin) {
  switch(margin$kind,
    categorical = rep("probability", length(margin$codes)),
    binomial = "probability",
    poisson = "rate",
    negbin = c("rate", "dispersion"),
    normal = c("mean", "variance"),
    lognormal = c("meanlog", "sdlog"),
    hurdle = c("zero_probability", "meanlog", "sdlog")
  )
}

# Those parameters by classes, from the margin's packed values, and back.
natural_parameters <- function(values, margin) {
  switch(margin$kind,
    binomial = values[2, , drop = FALSE]^2,
    normal = values,
    lognormal = rbind(values[1, ], sqrt(values[2, ])),
    hurdle = rbind(values[1, ]^2, values[3, ], sqrt(values[4, ])),
    values^2
  )
}

packed_parameters <- function(natural, margin) {
  switch(margin$kind,
    binomial = sqrt(rbind(1 - natural, natural)),
    normal = natural,
    lognormal = rbind(natural[1, ], natural[2, ]^2),
    hurdle = rbind(sqrt(natural[1, ]), sqrt(1 - natural[1, ]), natural[2, ], natural[3, ]^2),
    sqrt(natural)
  )
}

# What is reported adds the thresholds, for which P(level <= j) = plogis(threshold j).
reported_parameters <- function(values, margin) {
  natural <- natural_parameters(values, margin)
  if (margin$kind == "hurdle") natural[2:3, values[2, ] == 0] <- NA
  if (margin$kind != "categorical" || !has_thresholds(margin)) return(natural)
  is_below <- levels_below(margin)
  rbind(natural, log(is_below %*% natural) - log((!is_below) %*% natural))
}

levels_below <- function(margin) {
  outer(seq_along(margin$codes[-1]), seq_along(margin$codes), `>=`)
}

# The derivatives of the reported parameters in one class's values.
reported_slopes <- function(values, margin) {
  if (margin$kind == "categorical" && has_thresholds(margin)) {
    is_below <- levels_below(margin)
    slopes <- is_below / drop(is_below %*% values^2) - (!is_below) / drop((!is_below) %*% values^2)
    slopes[!is.finite(rowSums(slopes)), ] <- 0
    return(rbind(diag(length(values)), slopes) %*% diag(2 * values))
  }
  switch(margin$kind,
    binomial = cbind(0, 2 * values[2]),
    normal = diag(2),
    lognormal = diag(c(1, 0.5 / sqrt(values[2]))),
    hurdle = diag(c(2 * values[1], 0, 1, 0.5 / sqrt(values[4])))[-2, ],
    diag(2 * values, length(values))
  )
}

report_independent <- function(packed, fit) {
  values <- values_by_margin(matrix(packed, ncol = fit$classes), margins_of(fit))
  as.vector(do.call(rbind, Map(reported_parameters, values, margins_of(fit))))
}

report_independent_jacobian <- function(packed, fit) {
  margins <- rep(margins_of(fit), fit$classes)
  block_diagonal(Map(reported_slopes, lapply(values_by_margin(cbind(packed), margins), drop), margins))
}

block_diagonal <- function(blocks) {
  rows <- rep(seq_along(blocks), vapply(blocks, nrow, 0L))
  columns <- rep(seq_along(blocks), vapply(blocks, ncol, 0L))
  replace(matrix(0, length(rows), length(columns)), outer(rows, columns, `==`), unlist(blocks, use.names = FALSE))
}

independent_slots <- function(fit) {
  of_margin <- function(margin, variable) {
    cuts <- if (margin$kind == "categorical" && has_thresholds(margin)) utils::head(margin$labels, -1)
    kind <- c(natural_kinds(margin), rep("threshold", length(cuts)))
    cbind(kind, variable, level = c(margin$labels, cuts) %||% NA)
  }
  slots <- matrix_columns(do.call(rbind, Map(of_margin, margins_of(fit), fit$variables)), "")
  relation <- ifelse(slots$kind == "threshold", "<=", "=")
  range <- ifelse(slots$kind %in% c("mean", "meanlog", "threshold"), "real", "positive")
  c(slots, list(
    subscript = ifelse(is.na(slots$level), slots$variable, paste0(slots$variable, relation, slots$level)),
    range = replace(range, endsWith(slots$kind, "probability"), "unit")
  ))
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
    function(values, margin) margin_moments(natural_parameters(values, margin), margin, margin_sizes(margin, sizes)),
    values_by_margin(parameters$values, margins), margins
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
  if (nrow(start$values) != sum(vapply(margins, slot_count, 0))) {
    fail("argument", "`starts` is from a fit with other families or levels.")
  }
  start
}

stated_parameters <- function(parameters, margins) {
  proportions <- parameters$proportions
  if (!is_finite_numbers(proportions) || any(proportions <= 0) || !is.list(parameters$variables)) {
    fail("argument", "The parameters need positive `proportions`, and a list of `variables`.")
  }
  read <- function(margin, name) {
    packed_parameters(check_natural(parameters$variables[[name]], margin, name, length(proportions)), margin)
  }
  values <- do.call(rbind, Map(read, margins, names(margins)))
  list(proportions = proportions / sum(proportions), values = unname(values))
}

check_natural <- function(natural, margin, name, class_count) {
  kinds <- natural_kinds(margin)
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
