#' Settings for mclust-style fits
#'
#' `emControl()` collects the settings of the EM algorithm. `mclust.options()` reads and changes
#' the defaults for this R process.
#'
#' @section Convergence:
#' [me()] and [em()] take plain EM steps and stop at `tol`. [Mclust()] and [mclustBIC()] treat
#' `tol` as the least that is asked for, and go on to the maximum. From a given start they take
#' plain steps until `tol` is met, so that they climb the hill that mclust climbs.
#'
#' @section Options:
#' * `emModelNames`: the models that are fitted by default to several variables.
#' * `hcModelName`, `hcUse`: the `modelName` and `use` of [hc()] for hierarchical starts, or
#'   `hcUse = "RND"` for random merges. That start is tried beside the search.
#' * `subset`: the most rows that such a start uses; they are drawn at random.
#' * `warn`: whether to warn of each model that could not be fitted.
#' * `fillEllipses`, `bicPlotSymbols`, `bicPlotColors`, `classPlotSymbols`, `classPlotColors`: the
#'   look of the plots.
#'
#' @param eps A solution counts as singular if a class's smallest eigenvalue is at most `eps` times
#'   its largest, or, in spherical models, at most `eps`. A small value does not switch off the
#'   guard against collapsed classes.
#' @param tol The relative change in log-likelihood at which EM has converged. A second number, for
#'   the inner loop of an M-step, is met by the time that EM has converged.
#' @param itmax The most EM iterations. A second number, for the inner loop, must be at least 120.
#' @param equalPro Whether the classes have equal proportions.
#' @param ... Nothing, to get all options; names, to get those; `name = value` pairs or a list of
#'   them, to set options.
#' @return `emControl()`: a list of its arguments. `mclust.options()`: the options asked for or,
#'   after setting some, all of them, invisibly.
#' @examples
#' Mclust(faithful, 2, "EEE", control = emControl(equalPro = TRUE))$parameters$pro
#' mclust.options("emModelNames")
#' @export
# nolint start: object_name_linter.
emControl <- function(eps = .Machine$double.eps, tol = c(1e-5, sqrt(.Machine$double.eps)),
                      itmax = c(.Machine$integer.max, .Machine$integer.max), equalPro = FALSE) {
  # nolint end
  if (is.numeric(itmax)) itmax[itmax == Inf] <- .Machine$integer.max
  check_counts(check_number(itmax, "itmax", 1:2), "itmax", .Machine$integer.max)
  list(
    eps = check_number(eps, "eps"), tol = rep_len(check_number(tol, "tol", 1:2), 2),
    itmax = c(itmax, .Machine$integer.max)[1:2], equalPro = check_flag(equalPro, "equalPro")
  )
}

check_em_control <- function(control, models) {
  control <- do.call(emControl, as.list(check_list_of(control, "control", names(formals(emControl)))))
  # The engine bounds an iterative M-step by itself, so only a limit above that bound is kept.
  iterative <- models[models %in% c("VEI", "VEE", "EVE", "VVE", "VEV")]
  if (control$itmax[2] < 120 && length(iterative) > 0) {
    fail("argument", "`itmax[2]` cannot cut the M-step of %s short. Leave it out.", enumerate(iterative))
  }
  control
}

has_iteration_limit <- function(control) {
  control$itmax[1] < .Machine$integer.max
}

# Without a limit on the iterations, a tolerance of 0 would never be met.
relative_tolerance <- function(control) {
  if (has_iteration_limit(control)) control$tol[1] else max(control$tol[1], 1e-15)
}

search_control <- function(control) {
  em_control(min(1e-10, relative_tolerance(control)), min(control$itmax[1], 10000))
}

# mclust's tolerance is relative to the log-likelihood, and the engine's is a gain per row. Half of
# what independent normals would give is a little past the point where mclust stops.
gain_per_row <- function(control, columns) {
  spread <- vapply(columns, function(values) {
    values <- values[!is.na(values)]
    sum((values - sum(values) / length(values))^2) / length(values)
  }, 0)
  row_loglik <- sum(log(2 * pi * spread) + 1) / 2
  relative_tolerance(control) * (abs(row_loglik) + 1 / length(columns[[1]])) / 2
}

given_start_control <- function(control, columns) {
  gain <- gain_per_row(control, columns)
  if (has_iteration_limit(control)) return(em_control(gain, control$itmax[1] - 1, accelerate_below = 0))
  em_control(min(1e-10, gain), control$itmax[1], accelerate_below = gain)
}

apply_eps <- function(candidate, eps) {
  if (eps <= .Machine$double.eps || is.null(candidate$parameters$covariances)) return(candidate)
  is_spherical <- candidate$model %in% c("E", "V", "EII", "VII")
  covariances <- candidate$parameters$covariances
  for (class in seq_len(candidate$classes)) {
    spectrum <- eigen(covariances[, , class], symmetric = TRUE)
    if (min(spectrum$values) > eps * if (is_spherical) 1 else max(spectrum$values)) next
    thinnest <- which.max(abs(spectrum$vectors[, nrow(covariances)]))
    candidate[c("parameters", "loglik", "soft_entropy", "modal_entropy", "modal_sizes")] <- NULL
    candidate$collapse <- list(kind = "singular", variable = rownames(covariances)[thinnest])
    break
  }
  candidate
}

default_mclust_options <- function() {
  codes <- c(multivariate_models, "E", "V")
  hues <- grDevices::colorRampPalette(c("forestgreen", "royalblue", "red3"))(12)
  list(
    emModelNames = multivariate_models, hcModelName = "VVV", hcUse = "SVD", subset = 2000,
    fillEllipses = FALSE,
    bicPlotSymbols = stats::setNames(c(17, 2, 16, 13, 10, 1, 15, 8, 5, 9, 12, 7, 14, 0, 17, 2), codes),
    bicPlotColors = stats::setNames(c("gray", "black", hues, "gray", "black"), codes),
    classPlotSymbols = c(16, 0, 17, 3, 15, 4, 1, 8, 2, 7, 5, 6, 9:14, 18),
    classPlotColors = c("dodgerblue2", "red3", "green3", unname(grDevices::palette.colors(16, "Alphabet"))),
    warn = FALSE
  )
}

mclust_state <- new.env()

mclust_settings <- function() {
  mclust_state$options <- mclust_state$options %||% default_mclust_options()
  mclust_state$options
}

#' @rdname emControl
#' @export
mclust.options <- function(...) { # nolint: object_name_linter.
  settings <- mclust_settings()
  given <- list(...)
  if (length(given) == 0) return(settings)
  if (is.null(names(given)) && is.list(given[[1]])) given <- do.call(c, given)
  asked <- names(given) %||% as.character(unlist(given))
  if (!all(asked %in% names(settings))) {
    fail("argument", "There is no option %s.", quote_names(setdiff(asked, names(settings))))
  }
  if (is.null(names(given))) return(if (length(asked) == 1) settings[[asked]] else settings[asked])
  settings[asked] <- Map(check_mclust_option, given, asked)
  mclust_state$options <- settings
  invisible(settings)
}

check_mclust_option <- function(value, name) {
  if (!is.atomic(value) || length(value) == 0) fail("argument", "`%s` needs a value.", name)
  switch(name,
    emModelNames = check_mclust_models(value, 2),
    hcModelName = check_choice(value, name, c("VVV", "EEE", "VII", "EII")),
    hcUse = check_choice(value, name, c(hc_transformations, "RND")),
    subset = if (identical(value, Inf)) value else as.double(check_count(value, name, .Machine$integer.max)),
    warn = ,
    fillEllipses = check_flag(value, name),
    value
  )
}
