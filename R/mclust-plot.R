#' Plot mclust-style fits
#'
#' Base-graphics plots in mclust's style. Several variables give a matrix of panels, and the
#' ellipses lie one standard deviation from each class's mean.
#'
#' @section Further arguments:
#' * `"BIC"` takes those of [plot.latentmix_mclust_table()].
#' * `"classification"` and `"uncertainty"` take `colors` and `symbols` for the classes, `cex`, and
#'   `fillEllipses`.
#' * `"density"` takes `col`. For one variable it also takes `hist.col`, `hist.border` and `breaks`.
#'   For more it takes `type` (`"contour"`, `"hdr"`, `"image"` or `"persp"`), `transformation`
#'   (`"none"`, `"log"` or `"sqrt"`), `grid`, `nlevels`, `levels`, `drawlabels`, `prob` (the
#'   probabilities of the highest-density regions), `points.pch`, `points.col` and `points.cex`.
#' * `"diagnostic"`, for one variable, takes `type`: `"cdf"`, `"qq"` or both.
#'
#' Anything else, such as `xlim`, goes to [plot.default()].
#'
#' @param x A result of [Mclust()] or [densityMclust()].
#' @param what The plots to draw. Several give a menu in an interactive session.
#' @param dimens The positions of the variables to show; by default all.
#' @param xlab,ylab Axis labels, for a plot with one panel.
#' @param addEllipses Whether to draw the classes' ellipses.
#' @param main A title, or `TRUE` for the name of the plot.
#' @param data Rows to draw with the density.
#' @param ... See the section below.
#' @return `x`, invisibly.
#' @examples
#' fit <- Mclust(faithful, 2, "VVV")
#' plot(fit, what = "classification")
#' plot(fit, what = "density", type = "hdr")
#' @export
# nolint start: object_name_linter.
plot.latentmix_Mclust <- function(x, what = c("BIC", "classification", "uncertainty", "density"),
                                  dimens = NULL, xlab = NULL, ylab = NULL, addEllipses = TRUE, main = FALSE,
                                  ...) {
  # nolint end
  check_flag(addEllipses, "addEllipses")
  draw_each(what, c("BIC", "classification", "uncertainty", "density"), function(kind) {
    title <- if (isTRUE(main)) sub("^(.)", "\\U\\1", kind, perl = TRUE) else if (!isFALSE(main)) main
    if (kind == "BIC") return(plot(x$BIC, xlab = xlab, ylab = ylab %||% "BIC", main = title, ...))
    view <- new_view(x, dimens, xlab, ylab, title)
    if (kind == "density") plot_density(view, NULL, ...) else plot_classes(view, kind, addEllipses, ...)
  })
  invisible(x)
}

#' @rdname plot.latentmix_Mclust
#' @export
plot.latentmix_densityMclust <- function(x, data = NULL, what = c("BIC", "density", "diagnostic"), ...,
                                         dimens = NULL, xlab = NULL, ylab = NULL, main = NULL) {
  if (missing(what) && x$d > 1) what <- c("BIC", "density")
  if (!is.null(data)) data <- data_matrix(read_new_rows(data, colnames(x$data), x$d))
  draw_each(what, c("BIC", "density", "diagnostic"), function(kind) {
    view <- new_view(x, dimens, xlab, ylab, main)
    switch(kind,
      BIC = plot(x$BIC, xlab = xlab, ylab = ylab %||% "BIC", main = main, ...),
      density = plot_density(view, data[, view$dimens, drop = FALSE], ...),
      diagnostic = plot_diagnostics(view, data %||% view$values, ...)
    )
  })
  invisible(x)
}

draw_each <- function(what, choices, draw) {
  what <- vapply(what, check_choice, "", "what", choices, USE.NAMES = FALSE)
  if (length(what) == 1 || !interactive()) return(lapply(what, draw))
  while ((choice <- utils::menu(what, title = "Model-based clustering plots:")) > 0) draw(what[choice])
}

# What a plot shows of a fit: some variables, the mixture of those alone, and the labels.
new_view <- function(fit, dimens, xlab, ylab, main) {
  dimens <- unique(check_counts(dimens %||% seq_len(fit$d), "dimens", fit$d))
  unnamed <- if (fit$d == 1) strtrim(deparse(fit$call$data, nlines = 1), 40) else paste0("V", seq_len(fit$d))
  list(
    fit = fit, dimens = dimens, values = fit$data[, dimens, drop = FALSE],
    mixture = marginal_mixture(fitted_mixture(fit), dimens),
    names = (colnames(fit$data) %||% unnamed)[dimens],
    xlab = xlab, ylab = ylab, main = main
  )
}

# Noise has no marginal density, so a view of fewer variables shows the classes alone.
marginal_mixture <- function(mixture, dimens) {
  parameters <- mixture$parameters
  if (length(dimens) < nrow(parameters$means)) mixture$noise <- NULL
  proportions <- parameters$proportions[seq_len(ncol(parameters$means) + length(mixture$noise))]
  mixture$parameters <- list(
    proportions = proportions / sum(proportions), means = unname(parameters$means[dimens, , drop = FALSE]),
    covariances = parameters$covariances[dimens, dimens, , drop = FALSE]
  )
  mixture
}

# An empty plot that spans the values `across` and `up`. The labels of the `view`, and then the user's
# arguments in `...`, override the `defaults`.
open_plot <- function(view, across, up, defaults, ...) {
  labels <- Filter(Negate(is.null), view[c("xlab", "ylab", "main")])
  limits <- lapply(list(xlim = across, ylim = up), range, na.rm = TRUE)
  defaults <- c(defaults, limits, x = NA, y = NA, type = "n")
  do.call(graphics::plot.default, utils::modifyList(defaults, c(labels, list(...))), quote = TRUE)
}

# Calls `panel(pair)` for two variables, or for each pair of several. A panel that `opens` its own
# plot gets no axes.
draw_panels <- function(view, panel, ..., opens = FALSE, gap = 0.2) {
  values <- view$values
  count <- ncol(values)
  if (count == 2) {
    if (!opens) open_plot(view, values[, 1], values[, 2], list(xlab = view$names[1], ylab = view$names[2]), ...)
    return(panel(1:2))
  }
  before <- graphics::par(
    mfrow = c(count, count), mar = rep(gap / 2, 4), oma = c(3, 3, 3 + 2 * length(view$main), 3)
  )
  on.exit(graphics::par(before))
  bare <- list(axes = FALSE, ann = FALSE)
  draw_cell <- function(row, column) {
    if (row == column || !opens) open_plot(NULL, values[, column], values[, row], bare, ...)
    if (row == column) label_panel(view$names[row]) else panel(c(column, row))
    if (!opens) frame_panel(row, column, count)
  }
  Map(draw_cell, rep(seq_len(count), each = count), seq_len(count))
  graphics::title(view$main, outer = TRUE, line = 3)
}

label_panel <- function(name) {
  edges <- graphics::par("usr")
  size <- min(1.5, 0.9 * diff(edges[1:2]) / graphics::strwidth(name))
  graphics::text(mean(edges[1:2]), mean(edges[3:4]), name, cex = size)
}

# Axes alternate between the sides, as in pairs().
frame_panel <- function(row, column, count) {
  graphics::box()
  is_on_side <- c(row == count, column == 1, row == 1, column == count)
  has_turn <- c(column, row, column, row) %% 2 == c(1, 0, 0, 1)
  for (side in which(is_on_side & has_turn)) graphics::axis(side)
}
