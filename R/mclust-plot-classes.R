# nolint start: object_name_linter.
plot_classes <- function(view, kind, has_ellipses, colors = NULL, symbols = NULL, cex = 1,
                         fillEllipses = mclust_settings()$fillEllipses, ...) {
  # nolint end
  fit <- view$fit
  style <- class_style(fit$G, colors, symbols)
  # Noise, which is class 0, comes first.
  color <- c("black", style$colors)[fit$classification + 1]
  if (ncol(view$values) == 1) return(plot_strips(view, kind, color, cex, ...))
  symbol <- c(if (is.character(style$symbols)) "." else 20, style$symbols)[fit$classification + 1]
  size <- cex * ifelse(fit$classification == 0, 0.5, 1)
  if (kind == "uncertainty") {
    doubt <- fit$uncertainty / max(fit$uncertainty, 1e-12, na.rm = TRUE)
    size <- cex * (0.3 + 1.7 * doubt)
    color <- grDevices::adjustcolor(color, 0.7)
    symbol <- 19
  }
  draw_panels(view, ..., panel = function(pair) {
    graphics::points(view$values[, pair], col = color, pch = symbol, cex = size)
    parameters <- view$mixture$parameters
    for (class in seq_len(fit$G * has_ellipses)) {
      fill <- if (fillEllipses) grDevices::adjustcolor(style$colors[class], 0.3) else NA
      draw_ellipse(parameters$means[pair, class], parameters$covariances[pair, pair, class], fill)
    }
  })
}

class_style <- function(count, colors, symbols) {
  settings <- mclust_settings()
  list(
    colors = rep_len(colors %||% settings$classPlotColors, count),
    symbols = rep_len(symbols %||% settings$classPlotSymbols, count)
  )
}

draw_ellipse <- function(mean, covariance, fill) {
  spectrum <- eigen(covariance, symmetric = TRUE)
  axes <- spectrum$vectors %*% diag(sqrt(pmax(spectrum$values, 0)))
  angles <- seq(0, 2 * pi, length.out = 100)
  graphics::polygon(t(mean + axes %*% rbind(cos(angles), sin(angles))), col = fill, border = "gray30")
  ends <- cbind(mean - axes, mean + axes)
  graphics::segments(ends[1, 1:2], ends[2, 1:2], ends[1, 3:4], ends[2, 3:4], lty = 2, col = "gray30")
  graphics::points(mean[1], mean[2], pch = 8, col = "gray30")
}

plot_strips <- function(view, kind, color, size, ...) {
  fit <- view$fit
  values <- view$values[, 1]
  if (kind == "uncertainty") {
    open_plot(view, values, c(0, 1), list(xlab = view$names, ylab = "Uncertainty"), ...)
    graphics::segments(values, 0, values, fit$uncertainty, col = color)
    return(graphics::rug(values[!is.na(values)], quiet = TRUE))
  }
  labels <- column_labels(fit$G, !is.na(fit$hypvol))
  axes <- list(xlab = view$names, ylab = "Classification", yaxt = "n")
  open_plot(view, values, c(-0.2, length(labels) + 0.2), axes, ...)
  graphics::axis(2, c(0, seq_along(labels)), c("", labels))
  graphics::points(values, numeric(length(values)), pch = "|", cex = size)
  graphics::points(values, match(fit$classification, labels), pch = "|", col = color, cex = size)
}

#' Scatter plots by class
#'
#' `clPairs()` draws each pair of variables with a colour and a symbol for each class, and
#' `clPairsLegend()` adds a legend anywhere on the device.
#'
#' @param data A numeric vector, matrix or data frame.
#' @param classification A class for each row.
#' @param symbols,colors,cex,pch,col The symbol, colour and size for each class.
#' @param labels,cex.labels,gap As in [pairs()].
#' @param grid Whether to draw grid lines.
#' @param x,y The legend's upper left corner, from 0 to 1 across the device.
#' @param class The names of the classes.
#' @param box Whether to frame the legend.
#' @param ... Arguments for [pairs()] or [legend()].
#' @return `clPairs()`, invisibly: the number of variables `d`, and each `class` with its `col`,
#'   `pch` and `cex`.
#' @examples
#' key <- clPairs(iris[1:3], iris$Species, lower.panel = NULL)
#' clPairsLegend(0.1, 0.4, key$class, key$col, key$pch)
#' @export
# nolint start: object_name_linter.
clPairs <- function(data, classification, symbols = NULL, colors = NULL, cex = NULL,
                    labels = dimnames(data)[[2]], cex.labels = 1.5, gap = 0.2, grid = FALSE, ...) {
  # nolint end
  columns <- read_mclust_data(data, is_for_fit = FALSE)$columns
  labels <- labels %||% names(columns)
  if (missing(classification)) classification <- rep(1, length(columns[[1]]))
  if (length(classification) != length(columns[[1]])) {
    fail("argument", "`classification` must give a class for each row.")
  }
  classes <- as.factor(classification)
  style <- class_style(nlevels(classes), colors, symbols)
  sizes <- rep_len(cex %||% 1, nlevels(classes))
  check_flag(grid, "grid")
  panel <- function(x, y, ...) {
    if (grid) graphics::grid()
    graphics::points(x, y, col = style$colors[classes], pch = style$symbols[classes], cex = sizes[classes])
  }
  if (length(columns) > 2) {
    graphics::pairs(new_frame(columns), labels, panel, cex.labels = cex.labels, gap = gap, ...)
  } else {
    heights <- if (length(columns) == 2) columns[[2]] else as.integer(classes)
    open_plot(NULL, columns[[1]], heights, list(xlab = labels[1], ylab = c(labels, "Class")[2]), ...)
    panel(columns[[1]], heights)
  }
  invisible(
    list(d = length(columns), class = levels(classes), col = style$colors, pch = style$symbols, cex = sizes)
  )
}

#' @rdname clPairs
#' @export
clPairsLegend <- function(x, y, class, col, pch, cex = 1, box = TRUE, ...) { # nolint: object_name_linter.
  graphics::legend(
    graphics::grconvertX(x, "ndc"), graphics::grconvertY(y, "ndc"),
    legend = class, col = col, pch = pch, pt.cex = cex, text.col = col, title.col = graphics::par("fg"),
    bty = if (check_flag(box, "box")) "o" else "n", xpd = NA, ...
  )
}
