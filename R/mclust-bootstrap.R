#' Resample the parameters of an mclust-style fit
#'
#' Refits the model to resampled data, starting from the fit, and matches each replicate's classes
#' to the fit's. `summary()` gives standard errors, intervals or averages.
#'
#' @param object A result of [Mclust()] or [densityMclust()]; for `summary()`, of
#'   `MclustBootstrap()`.
#' @param nboot The number of replicates. The jackknife has one for each row instead.
#' @param type The nonparametric bootstrap (`"bs"`), the weighted likelihood bootstrap (`"wlbs"`),
#'   the parametric bootstrap (`"pb"`; not with a noise class) or the jackknife (`"jk"`).
#' @param max.nonfit How many samples that cannot be fitted may be drawn again, shared evenly among
#'   the replicates. A replicate that has used its share is `NA`, with a warning.
#' @param what Standard errors, confidence intervals or averages. Intervals are percentiles, or for
#'   the jackknife normal ones.
#' @param conf.level The coverage of the intervals.
#' @param ... Must be empty.
#' @inheritParams Mclust
#' @return A list of `G`, `modelName`, the fit's `parameters`, `nboot`, `type`, the number of samples
#'   that could not be fitted (`nonfit`), and the arrays `pro`, `mean` and `variance`, whose first
#'   dimension is the replicate and whose last is the class.
#' @examples
#' replicates <- MclustBootstrap(Mclust(faithful, 2, "VVV"), nboot = 99)
#' summary(replicates, what = "ci")
#' @export
# nolint start: object_name_linter.
MclustBootstrap <- function(object, nboot = 999, type = c("bs", "wlbs", "pb", "jk"), max.nonfit = 10 * nboot,
                            verbose = interactive(), ...) {
  # nolint end
  check_no_dots(...)
  fit <- native_fit(check_mclust_fit(object))
  type <- check_choice(type, "type", names(resampling_names))
  if (type == "pb") check_can_simulate(fit$problem)
  check_count(nboot, "nboot", limits$replicates)
  attempts <- 1 + min(check_number(max.nonfit, "max.nonfit") %/% nboot, 1000)
  if (type == "jk") nboot <- check_count(fit$n, "the jackknife's rows", limits$replicates)
  control <- attr(object$BIC, "control")
  request <- list(
    model = fit$model, parameters = fit$parameters, kind = type, replicates = nboot, attempts = attempts,
    control = resampling_control(control, type), seed = check_seed(NULL)
  )
  drawn <- with_progress_bar(verbose, resample_fit(c(fit$problem, request)))
  warn_lost_replicates(sum(!drawn$is_fitted), nboot)
  result <- list(
    G = object$G, modelName = object$modelName, parameters = bootstrap_estimates(object, fit$parameters),
    nboot = nboot, type = type, nonfit = as.double(drawn$failures)
  )
  result <- c(result, stack_replicates(drawn, result$parameters))
  structure(result, class = c("latentmix_MclustBootstrap", "MclustBootstrap"))
}

resampling_names <- c(
  bs = "nonparametric bootstrap", wlbs = "weighted likelihood bootstrap", pb = "parametric bootstrap",
  jk = "jackknife"
)

# A bootstrap replicate lies about a standard error from the fit, and needs no more than a small
# share of that in precision. Leaving out one row moves the fit far less.
resampling_control <- function(control, type) {
  tolerance <- min(if (type == "jk") 1e-13 else 1e-7, relative_tolerance(control))
  em_control(tolerance, min(control$itmax[1], 10000))
}

warn_lost_replicates <- function(lost, replicates) {
  if (lost == 0) return(invisible())
  text <- sprintf("%d of %d replicates are NA, as a class collapsed. Try fewer classes.", lost, replicates)
  warning(warningCondition(text, class = "latentmix_warning_collapse"))
}

bootstrap_estimates <- function(object, parameters) {
  list(
    pro = stats::setNames(object$parameters$pro, column_labels(object$G, !is.na(object$hypvol))),
    mean = if (object$d > 1) object$parameters$mean else unname(parameters$means),
    variance = object$parameters$variance[["sigma"]] %||% unname(parameters$covariances)
  )
}

stack_replicates <- function(drawn, estimates) {
  stack <- function(name, dim, names) {
    values <- matrix(NA_real_, prod(dim), length(drawn$is_fitted))
    values[, drawn$is_fitted] <- drawn$parameters[[name]]
    array(t(values), c(ncol(values), dim), c(list(NULL), names))
  }
  variables <- rownames(estimates$mean)
  classes <- seq_len(ncol(estimates$mean))
  list(
    pro = stack("proportions", length(estimates$pro), list(names(estimates$pro))),
    mean = stack("means", dim(estimates$mean), list(variables, classes)),
    variance = stack("covariances", dim(estimates$variance), list(variables, variables, classes))
  )
}

#' @export
print.latentmix_MclustBootstrap <- function(x, ...) {
  cat("'MclustBootstrap' object:\n")
  utils::str(unclass(x), max.level = 1, give.attr = FALSE, strict.width = "wrap")
  invisible(x)
}

#' @rdname MclustBootstrap
#' @export
# nolint start: object_name_linter.
summary.latentmix_MclustBootstrap <- function(object, what = c("se", "ci", "ave"), conf.level = 0.95, ...) {
  # nolint end
  check_no_dots(...)
  what <- check_choice(what, "what", c("se", "ci", "ave"))
  statistic <- replicate_statistic(what, object$type, check_fraction(conf.level, "conf.level"))
  arrays <- unclass(object)[c("pro", "mean", "variance")]
  if (what == "ci") arrays$variance <- replicate_variances(object)
  summary <- c(
    unclass(object)[c("modelName", "G", "nboot", "type")], list(d = dim(object$mean)[2], what = what),
    if (what == "ci") list(conf.level = conf.level),
    lapply(arrays, function(values) apply(values, seq_along(dim(values))[-1], statistic))
  )
  class <- c("latentmix_MclustBoot_summary", "summary.MclustBootstrap")
  structure(summary, nonfit = object$nonfit, class = class)
}

# The diagonals of the covariances, shaped like the means.
replicate_variances <- function(object) {
  variances <- object$mean
  for (variable in seq_len(ncol(variances))) {
    variances[, variable, ] <- object$variance[, variable, variable, ]
  }
  variances
}

replicate_statistic <- function(what, type, level) {
  tails <- (1 + c(-1, 1) * level) / 2
  function(values) {
    values <- values[!is.na(values)]
    error <- stats::sd(values) * if (type == "jk") (length(values) - 1) / sqrt(length(values)) else 1
    if (what != "ci") return(if (what == "se") error else mean(values))
    bounds <- stats::quantile(values, tails)
    if (type == "jk") bounds[] <- mean(values) + stats::qnorm(tails) * error
    bounds
  }
}

#' @export
print.latentmix_MclustBoot_summary <- function(x, digits = getOption("digits"), ...) {
  titles <- c(se = "standard errors", ci = "confidence intervals", ave = "averages")
  print_banner(paste("Resampling", titles[[x$what]]), 58)
  print_settings(c(
    Model = x$modelName, `Num. of mixture components` = x$G,
    Replications = format(x$nboot, scientific = FALSE),
    Type = resampling_names[[x$type]], `Confidence level` = x$conf.level
  ))
  simplify <- if (x$d == 1) drop else identity
  print_parameter_blocks(x$pro, simplify(x$mean), simplify(x$variance), digits)
  failed <- attr(x, "nonfit")
  print_notes(if (failed > 0) paste(count_of(failed, "sample"), "could not be fitted, as a class collapsed."))
  invisible(x)
}
