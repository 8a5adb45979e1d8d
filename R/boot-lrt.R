#' Bootstrap likelihood ratio tests for the number of classes
#'
#' Tests each class count in the fit's table against one class fewer, by simulating samples from
#' the smaller fit. The statistic comes from the fits in the table.
#'
#' For the [auto_family], only the chosen `model` is tested unless you name others. The larger fit is
#' made again with the smaller one's `shape`, and each replicate estimates that shape anew.
#'
#' Where scores come in steps or pile up at a floor or ceiling, the simulated ones are rounded and
#' clipped likewise, and they have the data's covariates and missing values. With sampling weights
#' or `cluster`, use [lmr_test()].
#'
#' A replicate is searched as deeply as the real data while that could still
#' carry it past the observed statistic; the statistics of the others are lower bounds.
#'
#' After [future::plan()] the replicates are spread over the plan's workers, with the same results.
#'
#' @param fit A result of [fit_mixture()] with consecutive class counts.
#' @param replicates The number of simulated samples for each test.
#' @param model,classes Run only the tests whose larger fit has one of these models and class
#'   counts.
#' @param stop_early Whether to end a test once its decision at `level` is settled. The chance that
#'   this changes the decision is about 1 in 1,000, but the p-value is rougher.
#' @param level The significance level for `stop_early`.
#' @inheritParams fit_mixture
#' @return A data frame with a row for each test:
#'   * `model`, and `classes` against `null_classes`, which is one fewer;
#'   * `statistic`, twice the gain in log-likelihood;
#'   * `p_value`, (1 + replicates at least as large) / (1 + `replicates`);
#'   * `replicates`, the number used;
#'   * `failed`, the number left out because the smaller model could not be fitted;
#'   * `collapsed`, the number used with a statistic of 0 because the larger model had no admissible
#'     fit;
#'   * `status`, `"ok"` or the reason that there is no p-value.
#'
#'   The attribute `"statistics"` lists each test's simulated statistics.
#' @examples
#' fit <- fit_mixture(faithful, classes = 1:3, model = "VVV", seed = 1)
#' boot_lrt(fit, replicates = 99, seed = 1)
#' @export
boot_lrt <- function(fit, replicates = 999, model = NULL, classes = NULL, ..., stop_early = FALSE,
                     level = 0.05, seed = NULL, threads = NULL) {
  check_no_dots(...)
  fit <- as_fit(fit)
  check_can_bootstrap(fit$problem)
  level <- check_fraction(level, "level")
  seed <- check_seed(seed)
  tests <- planned_tests(fit, classes, model, threads)
  is_ready <- field(tests, "status", "") == "ok"
  request <- list(
    tests = lapply(tests[is_ready], `[`, c("model", "statistic", "parameters")),
    replicates = check_count(replicates, "replicates", limits$replicates),
    stop_at_level = if (check_flag(stop_early, "stop_early")) level, seed = seed
  )
  results <- rep(list(list(statistics = numeric(), collapsed = 0L)), length(tests))
  results[is_ready] <- run_tests(c(fit$problem, request), threads)
  new_boot_lrt(tests, results, request$seed)
}

# A test that may stop early must see its replicates in order, so it goes to one worker whole.
run_tests <- function(request, threads) {
  if (!has_workers() || length(request$tests) == 0) return(call_engine("bootstrap_lrt", request, threads, "Bootstrap"))
  requests <- lapply(request$tests, function(test) replace(request, "tests", list(list(test))))
  results <- map_replicates("bootstrap_lrt", requests, threads, may_cut = is.null(request$stop_at_level))
  lapply(results, function(result) replace(result[[1]], "collapsed", sum(result[[1]]$collapsed)))
}

check_can_bootstrap <- function(problem) {
  if (has_complex_design(problem)) {
    fail(
      "argument", "The bootstrap simulates independent, unweighted rows, so %s. Use lmr_test().",
      "it is not valid with sampling weights or `cluster`"
    )
  }
  check_can_simulate(problem)
  check_resample_size(problem)
}

# Under the "auto" family, the models that BIC did not choose leave out what the test must allow for.
planned_tests <- function(fit, classes, model, threads) {
  plan_tests(fit, select_rows(fit, classes, model %||% if (has_shape(fit)) fit$model), threads)
}

# A test for each of these rows of the table, apart from those with the fewest classes.
plan_tests <- function(fit, rows, threads = NULL) {
  counts <- field(fit$candidates, "classes", 0L)
  models <- field(fit$candidates, "model", "")
  rows <- rows[counts[rows] > min(counts)]
  if (length(rows) == 0) {
    fail("argument", "A test needs fits with K and K + 1 classes, as from `classes = 1:4`.")
  }
  lapply(fit$candidates[rows], function(larger) {
    smaller <- fit$candidates[models == larger$model & counts == larger$classes - 1]
    test <- list(model = larger$model, classes = larger$classes, status = "ok")
    if (length(smaller) == 0) {
      return(replace(test, "status", paste("the table has no fit with", count_of_classes(larger$classes - 1))))
    }
    if (has_shape(fit) && is_fitted(smaller)) larger <- with_shape_of(smaller[[1]], fit, threads)
    unfitted <- Filter(function(one) !is.null(one$collapse), c(smaller, list(larger)))
    if (length(unfitted) > 0) {
      return(replace(test, "status", paste(candidate_label(unfitted[[1]]), "has", candidate_status(unfitted[[1]]))))
    }
    statistic <- max(0, 2 * (larger$loglik - smaller[[1]]$loglik))
    c(test, list(statistic = statistic, parameters = smaller[[1]]$parameters, pair = c(list(larger), smaller)))
  })
}

# The fit with one class more than `smaller`, and the same terms in its shape.
with_shape_of <- function(smaller, fit, threads) {
  request <- c(smaller[c("model", "parameters")], list(seed = fit$seed, design_effect = design_effect(fit$problem)))
  new_candidate(call_engine("extend", c(fit$problem, request), threads), fit$problem)
}

new_boot_lrt <- function(tests, results, seed) {
  drawn <- lapply(results, function(result) as.double(result$statistics))
  statistics <- lapply(drawn, function(values) values[!is.na(values)])
  observed <- field(tests, "statistic")
  used <- lengths(statistics)
  exceeding <- unlist(Map(function(values, bar) sum(values >= bar), statistics, observed))
  status <- field(tests, "status", "")
  status[status == "ok" & used == 0] <- "every replicate failed"
  classes <- field(tests, "classes", 0L)
  table <- new_frame(list(
    model = field(tests, "model", ""), classes = classes, statistic = observed,
    p_value = ifelse(used > 0, (1 + exceeding) / (1 + used), NA_real_), replicates = used,
    failed = lengths(drawn) - used, collapsed = field(results, "collapsed", 0L),
    null_classes = classes - 1L, status = status
  ))
  structure(table, class = c("latentmix_boot_lrt", "data.frame"), statistics = statistics, seed = seed)
}

# Part of the table no longer matches the stored statistics, so it is a plain data frame.
#' @export
`[.latentmix_boot_lrt` <- function(x, ...) {
  new_frame(unclass(x)[names(x)])[...]
}

#' @export
print.latentmix_boot_lrt <- function(x, ...) {
  is_smallest <- x$p_value * (x$replicates + 1) < 1.5 & x$replicates > 0
  shown <- list(
    model = x$model, classes = paste(x$null_classes, "vs", x$classes),
    statistic = format_fixed(x$statistic, 2),
    p_value = paste0(ifelse(is_smallest, "<= ", ""), format_fixed(x$p_value, 4))
  )
  cat("Bootstrap likelihood ratio tests\n\n")
  print(new_frame(c(shown, unclass(x)[c("replicates", "failed", "collapsed")])), row.names = FALSE)
  print_notes(c(
    if (any(is_smallest)) {
      "<= marks the smallest p-value that this many replicates can give: none reached the statistic."
    },
    if (any(x$failed > 0)) "Failed replicates, in which the smaller model collapsed, are left out.",
    if (any(x$collapsed > 0)) "Replicates in which the larger model collapsed count as no gain.",
    sprintf("%s %s: %s.", x$model, shown$classes, x$status)[x$status != "ok"]
  ))
  invisible(x)
}
