# Whether a model of categorical and binomial variables is identified, by the rank of the Jacobian of
# its pattern probabilities at a generic point (Goodman 1974). Counting parameters misses some: three
# classes on four binary items have 14 parameters and 15 degrees of freedom, but rank 13.

# The most multiplications to spend on a rank. Beyond it, parameters are only counted.
most_rank_work <- 2e9

identification_caveat <- function(candidate, problem) {
  margins <- problem$family$margins
  is_finite <- all(margin_kinds(problem) %in% c("categorical", "binomial"))
  if (candidate$classes == 1 || !is_finite || !is.null(problem$units)) return(NULL)
  # No more than 2K moments of a binomial variable can matter.
  cells <- vapply(margins, function(margin) {
    if (margin$kind == "categorical") return(length(margin$codes))
    min(max(margin_sizes(margin, problem$given)), 2 * candidate$classes) + 1
  }, 0)
  if (meets_kruskal(cells, candidate$classes)) return(NULL)
  design <- varied_design_rows(problem, ceiling(2 * candidate$npar / (prod(cells) - 1)))
  rank <- if (nrow(design) * candidate$npar^3 <= most_rank_work) {
    numeric_rank(pattern_jacobian(margins, cells, candidate$classes, design, candidate$npar + 5))
  } else if (ncol(design) == 1) {
    prod(cells) - 1
  }
  if (isTRUE(rank < candidate$npar)) sprintf("not identified: %d parameters, rank %d", candidate$npar, rank)
}

# A sufficient condition (Allman, Matias and Rhodes 2009): three groups of variables, each with enough
# patterns. It spares all but small models the rank.
meets_kruskal <- function(cells, class_count) {
  groups <- c(1, 1, 1)
  for (count in sort(cells, decreasing = TRUE)) groups[which.min(groups)] <- min(groups) * count
  sum(pmin(groups, class_count)) >= 2 * class_count + 2
}

# Standardised rows of the covariates that span them all, and at least `count` in all where there are
# so many. Without covariates, a lone intercept.
varied_design_rows <- function(problem, count) {
  if (is.null(problem$covariates)) return(matrix(1))
  design <- unique(do.call(cbind, unname(problem$covariates))[row_weights(problem) > 0, , drop = FALSE])
  design <- qr.Q(qr(design, tol = 0))
  spanning <- qr(t(design), LAPACK = TRUE)$pivot[seq_len(ncol(design))]
  spaced <- round(seq(1, nrow(design), length.out = 2 * ncol(design) + count))
  rows <- design[union(spanning, spaced), , drop = FALSE]
  rows / max(abs(rows))
}

# There can be too many patterns to list, but generic linear combinations of their probabilities have
# the same rank, and each is a product over the variables. `count` of them are taken at each row of `design`.
pattern_jacobian <- function(margins, cells, class_count, design, count) {
  state <- new.env()
  state$drawn <- 0
  # Irregular numbers between -1 and 1 that leave R's generator alone.
  generic <- function(rows, columns) {
    at <- state$drawn + seq_len(rows * columns)
    state$drawn <- max(at)
    matrix((1e5 * sin(at^2)) %% 2 - 1, rows)
  }
  factors <- Map(margin_factors, margins, cells, MoreArgs = list(class_count, count, generic))
  products <- Reduce(`*`, lapply(factors, `[[`, "values"))
  of_margins <- do.call(cbind, lapply(factors, `[[`, "log_slopes"))
  owner <- rep_len(seq_len(class_count), ncol(of_margins))
  priors <- class_probabilities(design, generic(ncol(design), class_count))
  do.call(rbind, lapply(seq_len(nrow(design)), function(row) {
    joint <- products * rep(priors[row, ], each = count)
    of_logits <- (joint - outer(rowSums(joint), priors[row, ]))[, -1, drop = FALSE]
    cbind(kronecker(t(design[row, ]), of_logits), joint[, owner] * of_margins)
  }))
}

# One variable's factor in each combination and class, and the derivatives of its logarithm, with
# classes varying fastest. A binomial's probabilities span the polynomials in p, and so do cos(y acos(p)).
margin_factors <- function(margin, cells, class_count, count, generic) {
  weights <- generic(count, cells)
  if (margin$kind == "categorical") {
    values <- weights %*% rbind(1, generic(cells - 1, class_count))
    return(list(values = values, log_slopes = row_products(1 / values, weights[, -1, drop = FALSE])))
  }
  degrees <- seq_len(cells) - 1
  angles <- outer(degrees, pi * (seq_len(class_count) - 0.5 + 0.4 * drop(generic(class_count, 1))) / class_count)
  values <- weights %*% cos(angles)
  list(values = values, log_slopes = weights %*% (degrees * sin(angles)) / values)
}

numeric_rank <- function(matrix) {
  values <- svd(matrix / sqrt(rowSums(matrix^2)), 0, 0)$d
  sum(values > 1e-11 * values[1])
}
