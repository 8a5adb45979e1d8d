plot_density <- function(view, data, ...) {
  if (ncol(view$values) == 1) plot_curve(view, data, ...) else plot_surfaces(view, data, ...)
}

density_at <- function(mixture, points) {
  exp(evaluate_mixture(mixture, unname(points))$log_density)
}

padded_grid <- function(values, count) {
  limits <- grDevices::extendrange(range(values, na.rm = TRUE), f = 0.1)
  seq(limits[1], limits[2], length.out = count)
}

# nolint start: object_name_linter.
plot_curve <- function(view, data, col = "gray30", hist.col = "lightgrey", hist.border = "white",
                       breaks = "Sturges", lwd = 1, lty = 1, ...) {
  # nolint end
  bars <- if (!is.null(data)) graphics::hist(data, breaks, plot = FALSE)
  grid <- padded_grid(c(view$values, data, list(...)[["xlim"]]), 1000)
  heights <- density_at(view$mixture, grid)
  open_plot(view, grid, c(0, heights, bars$density), list(xlab = view$names, ylab = "Density"), ...)
  if (!is.null(bars)) plot(bars, freq = FALSE, col = hist.col, border = hist.border, add = TRUE)
  graphics::lines(grid, heights, col = col, lwd = lwd, lty = lty)
}

# nolint start: object_name_linter.
plot_surfaces <- function(view, data, type = "contour", transformation = "none", grid = 200, nlevels = 11,
                          levels = NULL, prob = c(0.25, 0.5, 0.75), col = NULL, drawlabels = TRUE,
                          points.pch = 1, points.col = 1, points.cex = 0.8, ...) {
  # nolint end
  type <- check_choice(type, "type", c("contour", "hdr", "image", "persp"))
  transformation <- check_choice(transformation, "transformation", c("none", "log", "sqrt"))
  transform <- switch(transformation, none = identity, sqrt = sqrt, log = function(z) log(pmax(z, 1e-300)))
  grid <- check_count(if (type == "persp" && missing(grid)) 40 else grid, "grid", 2000)
  prob <- vapply(prob, check_fraction, 0, "prob")
  draw_panels(view, ..., opens = type == "persp", panel = function(pair) {
    mixture <- marginal_mixture(view$mixture, pair)
    x <- padded_grid(view$values[, pair[1]], grid)
    y <- padded_grid(view$values[, pair[2]], grid)
    z <- matrix(transform(density_at(mixture, cbind(x, rep(y, each = grid)))), grid)
    if (type == "persp") return(draw_perspective(view, pair, list(x = x, y = y, z = z), col, ...))
    switch(type,
      contour = graphics::contour(
        x, y, z,
        levels = levels %||% pretty(z, nlevels), col = col %||% "gray50", drawlabels = drawlabels, add = TRUE
      ),
      image = graphics::image(
        x, y, z, col = col %||% grDevices::hcl.colors(nlevels, "Blues", rev = TRUE), add = TRUE
      ),
      hdr = {
        # As in Hyndman (1996), a region's edge is a quantile of the density at the data.
        edges <- stats::quantile(density_at(mixture, view$values[, pair]), 1 - prob, na.rm = TRUE)
        edges <- unique(sort(transform(edges)))
        shades <- col %||%
          grDevices::colorRampPalette(c("gray90", "lightsteelblue", "slategray"))(length(edges))
        graphics::.filled.contour(x, y, z, c(edges, max(z, edges) + 1), rep_len(shades, length(edges)))
      }
    )
    # In a matrix of panels the points go above the diagonal, so that the surface shows below it.
    if (!is.null(data) && (ncol(data) == 2 || pair[1] > pair[2])) {
      graphics::points(data[, pair, drop = FALSE], pch = points.pch, col = points.col, cex = points.cex)
    }
    graphics::box()
  })
}

draw_perspective <- function(view, pair, surface, col, ...) {
  own <- if (ncol(view$values) == 2) view
  defaults <- list(
    xlab = own$xlab %||% view$names[pair[1]], ylab = own$ylab %||% view$names[pair[2]], zlab = "Density",
    main = own$main, theta = 30, phi = 20, expand = 0.7, col = col %||% "gray85", border = "gray25", lwd = 0.5
  )
  do.call(graphics::persp, utils::modifyList(c(surface, defaults), list(...)), quote = TRUE)
}

plot_diagnostics <- function(view, data, type = c("cdf", "qq"), col = "black", ...) {
  if (ncol(view$values) > 1 || !is.null(view$mixture$noise)) {
    fail("argument", "Diagnostic plots need one variable and no noise class.")
  }
  values <- sort(data)
  grid <- padded_grid(c(values, padded_grid(values, 2)), 2000)
  parameters <- view$mixture$parameters
  scores <- outer(c(parameters$means), grid, function(mean, at) at - mean) / sqrt(c(parameters$covariances))
  cumulative <- colSums(parameters$proportions * stats::pnorm(scores))
  for (kind in vapply(type, check_choice, "", "type", c("cdf", "qq"))) {
    if (kind == "cdf") {
      open_plot(view, values, 0:1, list(xlab = view$names, ylab = "Cumulative distribution"), ...)
      graphics::lines(values, seq_along(values) / length(values), type = "s", col = "gray60")
      graphics::lines(grid, cumulative, col = col, lwd = 2)
      graphics::legend(
        "bottomright", c("Estimated", "Empirical"), col = c(col[1], "gray60"), lwd = 2:1, bty = "n"
      )
    } else {
      expected <- stats::approx(cumulative, grid, stats::ppoints(length(values)), ties = mean, rule = 2)$y
      labels <- list(xlab = "Quantiles of the estimated density", ylab = "Sample quantiles")
      open_plot(view, expected, values, labels, ...)
      graphics::points(expected, values, col = col)
      graphics::abline(0, 1, lty = 2)
    }
  }
}
