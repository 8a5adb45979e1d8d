#' Hierarchical starts
#'
#' `hc()` merges groups of rows two at a time, each time losing the least classification
#' likelihood (Fraley 1998). `hcRandomPairs()` merges them at random. `hclass()` cuts either
#' hierarchy into classes, and [Mclust()] takes it as `initialization = list(hcPairs = )`.
#'
#' `hc()` takes at most 20,000 rows or groups, and 2,500 for `EEE`.
#'
#' @param data A numeric vector, matrix or data frame; for `hc()`, without missing values.
#' @param modelName `"VVV"`, `"EEE"`, `"VII"` or `"EII"`; for one variable, `"V"` or `"E"`.
#' @param use What to cluster: the variables as they are (`"VARS"`), standardised (`"STD"`) or
#'   sphered (`"SPH"`); the principal components of their covariances (`"PCS"`) or correlations
#'   (`"PCR"`); or the latter with the square roots of their singular values (`"SVD"`).
#' @param partition A group for each row, to start from. By default each row is its own group.
#' @param minclus The number of groups at which merging stops.
#' @param seed Given to [set.seed()], unless `NULL`.
#' @param hcPairs A hierarchy.
#' @param G Numbers of classes.
#' @param ... Must be empty.
#' @return A hierarchy is a matrix with a column for each merge, holding the numbers of the two
#'   groups; the merged group keeps the smaller. `hclass()`: a matrix of classes, with a column for
#'   each of `G`.
#' @examples
#' tree <- hc(iris[1:4])
#' table(hclass(tree, 3), iris$Species)
#' Mclust(iris[1:4], 3, "VVV", initialization = list(hcPairs = tree))$loglik
#' @export
# nolint start: object_name_linter.
hc <- function(data, modelName = "VVV", use = "VARS", partition = NULL, minclus = 1, ...) {
  # nolint end
  check_no_dots(...)
  values <- data_matrix(read_mclust_data(data, is_for_fit = FALSE))
  if (anyNA(values)) {
    fail("data", "hc() cannot use missing values. Leave those rows out, or see imputeData().")
  }
  model <- check_mclust_model(modelName, ncol(values))
  if (ncol(values) > 1) check_choice(model, "modelName", c("VVV", "EEE", "VII", "EII"))
  use <- check_choice(use, "use", hc_transformations)
  groups <- check_partition(partition %||% seq_len(nrow(values)), nrow(values), model)
  fewest <- check_count(minclus, "minclus", max(groups) - 1)
  values <- transform_for_hc(values, use)
  request <- list(columns = matrix_columns(values, "V"), model = model, groups = groups, fewest = fewest)
  structure(
    matrix(as.double(call_engine("agglomerate", request)), 2),
    initialPartition = structure(as.double(groups), unique = max(groups)),
    dimensions = dim(data) %||% length(data),
    modelName = model, call = match.call(), use = use, data = values, class = c("latentmix_hc", "hc")
  )
}

hc_transformations <- c("VARS", "STD", "SPH", "PCS", "PCR", "SVD")

check_partition <- function(partition, row_count, model) {
  if (!is.atomic(partition) || length(partition) != row_count || anyNA(partition)) {
    fail("argument", "`partition` must give a group for each of the %s.", count_of(row_count, "row"))
  }
  groups <- match(partition, unique(c(partition)))
  if (max(groups, 0) < 2) fail("data", "A hierarchy needs at least 2 rows, in at least 2 groups.")
  most <- if (model == "EEE") 2500 else 20000
  if (max(groups) > most) {
    fail(
      "limit", "hc() takes at most %s groups for %s, not %s. Use some of the rows, or a `partition`.",
      format_count(most), model, format_count(max(groups))
    )
  }
  groups
}

transform_for_hc <- function(values, use) {
  if (use == "VARS") return(values)
  centred <- sweep(values, 2, colMeans(values))
  if (use %in% c("STD", "PCR", "SVD")) {
    spread <- apply(values, 2, stats::sd)
    centred <- sweep(centred, 2, ifelse(spread > 0, spread, 1), "/")
  }
  if (use == "STD") return(centred)
  parts <- svd(centred, nu = 0)
  # A direction without spread holds only rounding errors, which must not be scaled up.
  kept <- seq_len(max(1, sum(parts$d > 1e-12 * parts$d[1])))
  factor <- switch(use, SPH = sqrt(nrow(values)) / parts$d[kept], SVD = 1 / sqrt(parts$d[kept]), 1)
  if (parts$d[1] == 0) centred else sweep(centred %*% parts$v[, kept, drop = FALSE], 2, factor, "*")
}

#' @rdname hc
#' @export
hcRandomPairs <- function(data, seed = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  if (missing(data) || NROW(data) < 2) fail("data", "A hierarchy needs at least 2 rows.")
  if (!is.null(seed)) set.seed(check_seed(seed) %% .Machine$integer.max)
  row_count <- NROW(data)
  groups <- sample.int(row_count)
  kept <- absorbed <- integer()
  # Each round pairs off all groups, so that their sizes stay alike. One left over goes first next.
  while (length(groups) > 1) {
    second <- 2L * seq_len(length(groups) %/% 2L)
    left <- groups[second - 1L]
    right <- groups[second]
    smaller <- pmin.int(left, right)
    kept <- c(kept, smaller)
    absorbed <- c(absorbed, left + right - smaller)
    groups <- c(if (length(groups) %% 2L == 1L) groups[length(groups)], smaller)
  }
  pairs <- rbind(kept, absorbed, deparse.level = 0)
  structure(pairs, initialPartition = seq_len(row_count), dimensions = c(row_count, 2))
}

#' @rdname hc
#' @export
hclass <- function(hcPairs, G) { # nolint: object_name_linter.
  groups <- check_tree(hcPairs)
  counts <- if (missing(G)) seq(max(groups), max(2, max(groups) - ncol(hcPairs))) else G
  counts <- check_counts(counts, "G", max(groups))
  classes <- vapply(counts, cut_tree, numeric(length(groups)), tree = hcPairs, groups = groups)
  structure(classes, dimnames = list(NULL, counts))
}

# Returns the group that each row starts in.
check_tree <- function(tree) {
  groups <- attr(tree, "initialPartition")
  is_valid <- is.numeric(tree) && identical(nrow(tree), 2L) && is.numeric(groups) &&
    isTRUE(min(groups, tree) >= 1 & max(groups) <= length(groups) & max(tree) <= max(groups))
  if (!is_valid || any(tree[1, ] == tree[2, ])) {
    fail("argument", "`hcPairs` must be a result of hc() or hcRandomPairs().")
  }
  as.integer(groups)
}

cut_tree <- function(tree, groups, classes) {
  if (classes == 1) return(rep(1, length(groups)))
  merges <- max(groups) - classes
  if (merges > ncol(tree)) {
    fail("argument", "The hierarchy stops at %d groups, so it has no %d.", max(groups) - ncol(tree), classes)
  }
  first <- tree[2L * seq_len(merges) - 1L]
  second <- tree[2L * seq_len(merges)]
  root <- seq_len(max(groups))
  root[pmax.int(first, second)] <- as.integer(pmin.int(first, second))
  while (!identical(next_root <- root[root], root)) root <- next_root
  root <- root[groups]
  labels <- match(root, unique(root))
  if (max(labels) > classes) fail("argument", "`hcPairs` merges a group that no longer exists.")
  as.double(labels)
}

#' @export
print.latentmix_hc <- function(x, ...) {
  cat(
    "Call:\n", deparse1(attr(x, "call")), " \n\nModel-Based Agglomerative Hierarchical Clustering \n",
    sep = ""
  )
  print_settings(c(
    `Model name` = attr(x, "modelName"), Use = attr(x, "use"), `Number of objects` = attr(x, "dimensions")[1]
  ))
  invisible(x)
}
