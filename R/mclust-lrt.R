#' Bootstrap likelihood ratio tests with mclust's interface
#'
#' Tests 1 class against 2, 2 against 3 and so on, with [boot_lrt()].
#'
#' @inheritParams Mclust
#' @inheritParams me
#' @param nboot The number of simulated samples for each test.
#' @param level Without `maxG`, testing stops at the first p-value above this.
#' @param maxG The largest number of classes to test against one more. Every test up to it is run.
#' @param ... Arguments of [mclustBIC()] for the fits to the data, such as `control` and `prior`.
#' @return A list of the smaller class counts `G`, the `modelName`, the observed statistics `obs`,
#'   the simulated ones `boot` (replicates by tests, `NA` where one failed) and each `p.value`. A
#'   simulated statistic that cannot reach the observed one is a lower bound. A test that cannot be
#'   run keeps its place, with `NA`, and printing gives the reason.
#' @examples
#' tests <- mclustBootstrapLRT(faithful$waiting, "E", nboot = 99)
#' tests
#' plot(tests, G = 2)
#' @export
# nolint start: object_name_linter.
mclustBootstrapLRT <- function(data, modelName = NULL, nboot = 999, level = 0.05, maxG = NULL,
                               verbose = interactive(), ...) {
  # nolint end
  model <- check_mclust_model(modelName, length(read_mclust_data(data)$columns))
  nboot <- check_count(nboot, "nboot", limits$replicates)
  level <- check_fraction(level, "level")
  if ("G" %in% ...names()) fail("argument", "Give the number of classes to test as `maxG`, not `G`.")
  counts <- seq_len(check_count(maxG %||% 8, "maxG", limits$classes - 1) + 1)
  fits <- table_fits(mclustBIC(data, G = counts, modelNames = model, verbose = verbose, ...))
  check_can_simulate(fits$problem)
  fit <- as_native_fit(fits)
  tests <- list()
  for (classes in counts[-1]) {
    test <- with_progress_bar(verbose, boot_lrt(fit, nboot, classes = classes))
    tests <- c(tests, list(test))
    if (is.null(maxG) && !isTRUE(test$p_value <= level)) break
  }
  simulated <- lapply(tests, function(test) attr(test, "statistics")[[1]][seq_len(nboot)])
  tests <- do.call(rbind, lapply(tests, as_plain_frame))
  result <- list(
    G = seq_along(simulated), modelName = model, obs = tests$statistic,
    boot = do.call(cbind, simulated), p.value = tests$p_value
  )
  structure(result, notes = lrt_notes(tests), class = c("latentmix_mclustLRT", "mclustBootstrapLRT"))
}

lrt_labels <- function(counts) {
  paste(counts, "vs", counts + 1)
}

lrt_notes <- function(tests) {
  labels <- lrt_labels(tests$null_classes)
  smallest <- enumerate(labels[is_smallest_p(tests)])
  failed <- tests$failed
  collapsed <- tests$collapsed
  c(
    sprintf("%s: the smallest p-value that this many replicates can give.", smallest),
    sprintf("%s: %s failed, and are left out.", labels, count_of(failed, "replicate"))[failed > 0],
    sprintf("%s: the larger model collapsed in %d, which count as no gain.", labels, collapsed)[collapsed > 0],
    sprintf("%s: %s.", labels, tests$status)[tests$status != "ok"]
  )
}

#' @export
print.latentmix_mclustLRT <- function(x, ...) {
  print_banner("Bootstrap sequential LRT for the number of mixture components")
  print_settings(c(Model = x$modelName, Replications = nrow(x$boot)))
  labels <- paste(lrt_labels(x$G), " ")
  print(new_frame(list(LRTS = x$obs, `bootstrap p-value` = x$p.value), row_names = labels), ...)
  print_notes(attr(x, "notes"))
  invisible(x)
}
