# The candidates of a BIC table: from the search, or from the start that `initialization` describes.

# Unlike climb_from_start(), this leaves the one-class baseline to native_fit(): restart loops call
# it thousands of times, and for a small fit the threads cost more than the work.
climb_from <- function(problem, models, start, control) {
  threads <- if (length(models) == 1 && row_total(problem) < 10000) 1L
  ask_for_candidates("climb", problem, c(start, list(models = models, control = control)), threads)
}

check_initialization <- function(initialization, row_count) {
  check_list_of(initialization, "initialization", c("hcPairs", "subset", "noise"))
  noise <- check_rows(initialization[["noise"]], "noise", row_count)
  if (length(noise) == row_count) fail("argument", "`noise` must leave some rows to the classes.")
  list(
    hcPairs = initialization[["hcPairs"]],
    subset = check_rows(initialization[["subset"]], "subset", row_count),
    noise = noise
  )
}

check_rows <- function(rows, name, row_count) {
  if (is.null(rows)) return(NULL)
  if (is.logical(rows) && length(rows) == row_count && !anyNA(rows)) rows <- which(rows)
  if (!is_whole(rows) || any(rows < 1 | rows > row_count)) {
    fail(
      "argument", "`%s` must pick at least one of the %s, by number or with TRUE or FALSE for each.",
      name, count_of(row_count, "row")
    )
  }
  unique(rows)
}

fit_grid <- function(problem, models, counts, control, initialization) {
  if (!is.null(initialization$hcPairs) || !is.null(initialization$subset)) {
    return(climb_grid(problem, models, counts, control, initialization))
  }
  grid <- new_grid(problem, models, counts, search_control(control))
  grid$mclust_tolerance <- gain_per_row(control, problem$columns)
  grid$partitions <- mclust_partitions(problem$columns, counts, length(models), control, initialization)
  seed <- check_seed(NULL)
  c(search_grid(problem, grid, seed), list(seed = seed))
}

# The search also starts where mclust does, so that a cell which gets little else is not below mclust's.
mclust_partitions <- function(columns, counts, model_count, control, initialization) {
  settings <- mclust_settings()
  noise <- initialization$noise
  is_asked <- !is.null(noise) || settings$hcModelName != "VVV" || settings$hcUse != "SVD"
  is_table <- model_count * length(counts) > 1 && length(columns[[1]]) <= 10000 && !anyNA(columns, TRUE)
  if (!is_asked && !(is_table && max(counts) > 1)) return(NULL)
  rows <- start_rows(columns, initialization)
  partition <- start_partitioner(columns, rows, NULL)
  labels <- matrix(0L, length(columns[[1]]), length(counts))
  labels[rows, ] <- vapply(counts, partition, numeric(length(rows)))
  labels[noise, ] <- rep(counts + 1, each = length(noise))
  plain <- c(em_control(relative_tolerance(control), min(control$itmax[1], 10000), 0), is_relative = TRUE)
  list(classes = counts, labels = as.integer(labels), control = plain)
}

climb_grid <- function(problem, models, counts, control, initialization) {
  control <- given_start_control(control, problem$columns)
  rows <- start_rows(problem$columns, initialization)
  partition <- start_partitioner(problem$columns, rows, initialization$hcPairs)
  noise <- initialization$noise
  is_whole_sample <- length(rows) + length(noise) == length(problem$columns[[1]])
  join_climbs(lapply(counts, function(classes) {
    labels <- c(partition(classes), rep(classes + 1, length(noise)))
    memberships <- matrix(0, length(labels), classes + !is.null(noise))
    memberships[cbind(if (is_whole_sample) c(rows, noise) else seq_along(labels), labels)] <- 1
    start <- list(classes = classes, memberships = memberships)
    if (is_whole_sample) return(climb_from(problem, models, start, control))
    climb_from_subset(problem, c(rows, noise), models, start, control)
  }))
}

join_climbs <- function(climbs) {
  found <- climbs[[1]]
  found$candidates <- unlist(lapply(climbs, `[[`, "candidates"), recursive = FALSE)
  found
}

# An M-step on some of the rows gives the parameters from which all of them are fitted.
climb_from_subset <- function(problem, rows, models, start, control) {
  part <- problem
  part$columns <- lapply(problem$columns, `[`, rows)
  part$guard <- "singular"
  found <- climb_from(part, models, start, em_control(0, 0, accelerate_below = 0))
  for (at in which(is_fitted(found$candidates))) {
    climbed <- climb_from(problem, models[at], found$candidates[[at]][c("classes", "parameters")], control)
    found$candidates[at] <- climbed$candidates
    found$recording <- climbed$recording
  }
  found
}

# The rows that the hierarchy divides into classes.
start_rows <- function(columns, initialization) {
  rows <- initialization$subset %||% seq_along(columns[[1]])
  if (!is.null(initialization$noise)) rows <- setdiff(rows, initialization$noise)
  if (!is.null(initialization$hcPairs)) return(rows)
  rows <- rows[stats::complete.cases(new_frame(columns))[rows]]
  if (length(rows) < 2) {
    fail("data", "A hierarchical start needs at least 2 complete rows that are not noise.")
  }
  most <- mclust_settings()$subset
  if (is.null(initialization$subset) && length(rows) > most) sample(rows, most) else rows
}

# A function from a class count to a class for each of `rows`.
start_partitioner <- function(columns, rows, tree) {
  if (is.null(tree)) {
    values <- do.call(cbind, lapply(unname(columns), `[`, rows))
    settings <- mclust_settings()
    if (settings$hcUse == "RND") {
      tree <- hcRandomPairs(values)
    } else if (ncol(values) == 1) {
      return(function(classes) ceiling(classes * rank(values, ties.method = "first") / length(values)))
    } else {
      tree <- hc(values, if (nrow(values) > ncol(values)) settings$hcModelName else "EII", settings$hcUse)
    }
  }
  groups <- check_tree(tree)
  if (length(groups) != length(rows)) {
    fail(
      "argument", "`hcPairs` was built from %s, but the start has %d, apart from any noise.",
      count_of(length(groups), "row"), length(rows)
    )
  }
  # With more classes than groups, the empty ones make the candidate fail with its reason.
  function(classes) cut_tree(tree, groups, min(classes, max(groups)))
}

# Names the candidates as mclust names the cells of a table: "VVV,3".
with_keys <- function(candidates) {
  names(candidates) <- vapply(candidates, function(one) sprintf("%s,%d", one$model, one$classes), "")
  candidates
}

# The highest of the candidates for each model and class count. Near ties go to the earlier one.
best_candidates <- function(candidates) {
  ranked <- with_keys(candidates)[order(1e-10 * seq_along(candidates) - field(candidates, "loglik"))]
  ranked[!duplicated(names(ranked))]
}
