# Step three with both covariates and outcomes: class is regressed on the covariates, and so is each
# outcome within class. See three-step-models.R for what a model has.
#
# The outcomes' distribution in one class is a `density`. It has a `start`, whether each parameter
# `is_shared` by the classes, the `rows` that describe its values, and functions of its parameters:
# `log_density` and `scores` for each row, and `values`.

joint_model <- function(membership, distal, fit, assigned, slopes) {
  outcomes <- lapply(stats::setNames(nm = distal), read_outcome, fit, assigned, membership$is_used)
  both <- intersect(distal, all.vars(membership$design$terms))
  if (length(both) > 0) fail("argument", "%s cannot be both a covariate and an outcome.", quote_names(both))
  is_categorical <- vapply(outcomes, function(outcome) !anyNA(outcome$levels), TRUE)
  is_slope_shared <- seq_len(ncol(membership$x)) > 1 & slopes == "equal"
  densities <- c(
    if (!all(is_categorical)) list(normal_regression(outcomes[!is_categorical], membership, is_slope_shared)),
    lapply(outcomes[is_categorical], logit_regression, membership, is_slope_shared)
  )
  parts <- c(list(membership), lapply(densities, in_each_class, fit$classes))
  rows <- do.call(rbind, lapply(unname(densities), `[[`, "rows"))
  rows <- rbind(value_rows("class", colnames(membership$whiten)), rows)
  names(membership$terms) <- paste("class ~", names(membership$terms))
  c(combine_parts(parts), list(
    name = "Covariates", is_used = membership$is_used, design = membership$design, whiten = membership$whiten,
    terms = c(membership$terms, outcome_tests(rows, slopes)),
    failure = "The model for the outcomes collapsed in a class, or has no finite maximum. Try the other `method`.",
    describe = function(estimate, variance, level, problem) {
      classes <- rep(seq_len(fit$classes), each = nrow(rows))
      table <- data.frame(
        class = class_column(fit, classes), rows[rep(seq_len(nrow(rows)), fit$classes), ],
        wald_columns(estimate, variance, problem), row.names = NULL
      )
      is_variance <- table$kind == "variance"
      table[is_variance, c("statistic", "p.value")] <- NA
      table <- cbind(table, wald_interval(estimate, variance, level, problem, ifelse(is_variance, "positive", "real")))
      is_logit <- seq_len(nrow(rows)) <= ncol(membership$x)
      table <- table[!is_logit | classes != membership$reference, ]
      table <- new_frame(as.list(table[order(match(table$outcome, rows$outcome)), ]))
      unknown <- unique(table$outcome[is.na(table$std.error)])
      list(estimates = table, notes = sprintf("Some estimates for `%s` are at a bound, and have no error.", unknown))
    }
  ))
}

value_rows <- function(outcome, term, kind = "coefficient", level = NA_character_) {
  data.frame(outcome = outcome, kind = kind, term = term, level = level)
}

# Whether each outcome's intercepts differ between classes, all together, and then their slopes.
outcome_tests <- function(rows, slopes) {
  is_own <- rows$kind == "coefficient" & cumsum(rows$term == "(Intercept)") > 1
  outcomes <- factor(rows$outcome, unique(rows$outcome[is_own]))
  by_outcome <- function(is_tested) split(which(is_tested), outcomes[is_tested])
  intercepts <- by_outcome(is_own & rows$term == "(Intercept)")
  of_slopes <- if (slopes == "varying") by_outcome(is_own & rows$term != "(Intercept)")
  c(
    intercepts, if (length(intercepts) > 1) list(`all outcomes` = unlist(intercepts)),
    stats::setNames(of_slopes, if (slopes == "varying") paste("slopes of", names(of_slopes)))
  )
}

# The part of a model in which each class has `density`.
in_each_class <- function(density, class_count) {
  keys <- outer(seq_along(density$start), seq_len(class_count), function(at, class) {
    paste(at, class * !density$is_shared[at])
  })
  index <- matrix(match(keys, unique(as.vector(keys))), ncol = class_count)
  by_class <- function(f) function(theta) do.call(cbind, lapply(seq_len(class_count), function(k) f(theta[index[, k]])))
  list(
    start = rep(density$start, class_count)[!duplicated(as.vector(index))],
    log_joint = by_class(density$log_density), values = by_class(density$values),
    scores = function(theta, shares) {
      scores <- matrix(0, nrow(shares), length(theta))
      for (k in seq_len(class_count)) {
        scores[, index[, k]] <- scores[, index[, k]] + shares[, k] * density$scores(theta[index[, k]])
      }
      scores
    }
  )
}

# Continuous outcomes, jointly normal. The parameters are the coefficients of each, the log residual
# standard deviations, and the residual covariances, which the classes share.
normal_regression <- function(outcomes, membership, is_slope_shared) {
  x <- membership$x
  y <- scale(do.call(cbind, lapply(outcomes, `[[`, "y")))
  names <- names(outcomes)
  pairs <- which(upper.tri(diag(ncol(y))), arr.ind = TRUE)
  kind <- rep(c("coefficient", "variance", "covariance"), c(ncol(x) * ncol(y), ncol(y), nrow(pairs)))
  patterns <- split(seq_len(nrow(y)), do.call(paste, unname(as.data.frame(is.na(y)))))
  moments <- function(theta) {
    covariance <- diag(exp(2 * theta[kind == "variance"]), ncol(y))
    covariance[rbind(pairs, pairs[, 2:1])] <- theta[kind == "covariance"]
    list(coefficients = matrix(theta[kind == "coefficient"], ncol(x)), covariance = covariance)
  }
  evaluate <- function(theta) {
    at <- moments(theta)
    normal_rows(y - x %*% at$coefficients, at$covariance, patterns)
  }
  list(
    start = numeric(length(kind)),
    is_shared = c(rep(is_slope_shared, ncol(y)), kind[kind != "coefficient"] != "variance"),
    rows = value_rows(
      c(rep(names, each = ncol(x)), names, names[pairs[, 1]]),
      c(rep(colnames(membership$whiten), ncol(y)), names, names[pairs[, 2]]), kind
    ),
    log_density = function(theta) evaluate(theta)$log_density,
    scores = function(theta) {
      rows <- evaluate(theta)
      by_covariance <- row_products(rows$weighted, rows$weighted) - rows$precision
      by_variance <- by_covariance[, diag(ncol(y)) == 1, drop = FALSE]
      cbind(
        row_products(x, rows$weighted), by_variance * rep(exp(2 * theta[kind == "variance"]), each = nrow(y)),
        by_covariance[, upper.tri(diag(ncol(y))), drop = FALSE]
      )
    },
    values = function(theta) {
      at <- moments(theta)
      units <- attr(y, "scaled:scale")
      coefficients <- membership$whiten %*% at$coefficients * rep(units, each = ncol(x))
      coefficients[1, ] <- coefficients[1, ] + attr(y, "scaled:center")
      covariance <- at$covariance * tcrossprod(units)
      c(coefficients, diag(covariance), covariance[pairs])
    }
  )
}

# For each row of residuals: the normal log-density of its observed entries up to a constant, their
# `precision` matrix, and the residuals `weighted` by it. Missing entries get 0.
normal_rows <- function(residuals, covariance, patterns) {
  dim <- ncol(residuals)
  rows <- list(log_density = numeric(nrow(residuals)), precision = matrix(0, nrow(residuals), dim^2))
  rows$weighted <- matrix(0, nrow(residuals), dim)
  for (at in patterns) {
    has <- !is.na(residuals[at[1], ])
    if (!any(has)) next
    root <- tryCatch(chol(covariance[has, has]), error = function(error) diag(NaN, sum(has)))
    precision <- if (anyNA(root)) root else chol2inv(root)
    rows$weighted[at, has] <- residuals[at, has, drop = FALSE] %*% precision
    rows$precision[at, outer(has, has, `&`)] <- rep(precision, each = length(at))
    rows$log_density[at] <- -sum(log(diag(root))) - rowSums((rows$weighted * residuals)[at, has, drop = FALSE]) / 2
  }
  rows
}

# A categorical outcome, as a multinomial logit against its first level.
logit_regression <- function(outcome, membership, is_slope_shared) {
  count <- length(outcome$levels)
  y <- replace(outcome$y, is.na(outcome$y), 0)[, c(2:count, 1)]
  part <- logit_part(membership$x, count)
  list(
    start = part$start, is_shared = rep(is_slope_shared, count - 1),
    rows = value_rows(
      outcome$name, colnames(membership$whiten), level = rep(outcome$levels[-1], each = ncol(membership$x))
    ),
    log_density = function(theta) rowSums(y * part$log_joint(theta)),
    scores = function(theta) part$scores(theta, y),
    values = function(theta) as.vector(membership$whiten %*% part$logits(theta)[, -count])
  )
}
