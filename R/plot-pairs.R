# Scatter plots of pairs of variables, with an ellipse from each class's means and covariances.

most_points <- 3000

plot_pairs <- function(fit, variables = NULL, level = 0.95) {
  among <- numeric_variables(fit)
  shown <- if (length(among) > 1) plotted_variables(fit, variables, among, if (fit$classes > 4) 2 else 4)
  if (length(shown) < 2) fail("argument", "Pairs need at least two numeric variables.")
  check_count(length(shown), "variables", 12)
  radius <- sqrt(stats::qchisq(check_fraction(level, "level"), 2))
  used <- which(row_weights(fit$problem) > 0)
  rows <- spread_rows(used, most_points)
  classes <- class_factor(fit, modal_class(posterior(fit))[rows])
  values <- lapply(stats::setNames(nm = shown), scattered_values, fit, rows)
  for_pairs <- function(make) {
    do.call(rbind, utils::combn(shown, 2, simplify = FALSE, function(pair) {
      data.frame(across = factor(pair[1], shown), down = factor(pair[2], shown), make(pair))
    }))
  }
  points <- for_pairs(function(pair) data.frame(x = values[[pair[1]]], y = values[[pair[2]]], class = classes))
  outlines <- for_pairs(function(pair) do.call(rbind, lapply(seq_len(fit$classes), class_outline, fit, pair, radius)))
  centres <- for_pairs(function(pair) {
    means <- unname(fit$parameters$means[pair, , drop = FALSE])
    data.frame(x = means[1, ], y = means[2, ], class = class_factor(fit, seq_len(fit$classes)))
  })
  alpha <- if (length(rows) > 300) 0.3 else 0.6
  plot <- new_plot(points, x = "x", y = "y", colour = "class") +
    ggplot2::geom_point(mapping(shape = "class"), size = 1.1, alpha = alpha, na.rm = TRUE, show.legend = FALSE) +
    ggplot2::geom_path(mapping(linetype = "class"), outlines, linewidth = 0.7, na.rm = TRUE) +
    ggplot2::geom_point(data = centres, size = 5, colour = "white", alpha = 0.85) +
    ggplot2::geom_point(mapping(shape = "class"), centres, size = 2.5, stroke = 0.9) +
    class_scales(fit) +
    ggplot2::labs(caption = paste(c(
      sprintf("Ellipses hold %g%% of a normal class with the same means and covariances.", 100 * level),
      if (length(rows) < length(used)) sprintf("Points: %s of the rows.", format_count(length(rows))),
      selection_caption(fit, shown, among, variables)
    ), collapse = "\n"))
  if (length(shown) == 2) {
    return(with_height(plot + ggplot2::labs(x = axis_title(shown[1]), y = axis_title(shown[2])), 4.8))
  }
  labeller <- ggplot2::as_labeller(function(labels) fit_label(labels, max(12, 60 %/% (length(shown) - 1))))
  plot <- plot + ggplot2::facet_grid(down ~ across, scales = "free", switch = "both", labeller = labeller) +
    ggplot2::labs(x = NULL, y = NULL) +
    ggplot2::theme(strip.placement = "outside", strip.background = ggplot2::element_blank())
  with_height(plot, 5.5)
}

# Scores in coarse steps are spread out within their step, or they would hide each other.
scattered_values <- function(variable, fit, rows) {
  values <- fit$problem$columns[[variable]][rows]
  at <- match(variable, fit$variables)
  step <- fit$recording$step[at] %||% NA
  if (is.na(step) || length(unique(values)) > 30) return(values)
  # Multiples of the root of a prime are evenly spread, and unrelated between variables.
  values + step * 0.6 * ((seq_along(values) * sqrt(c(2, 3, 5, 7, 11, 13, 17)[at %% 7 + 1]) * at) %% 1 - 0.5)
}

class_outline <- function(class, fit, pair, radius) {
  covariance <- fit$parameters$covariances[pair, pair, class]
  sd <- sqrt(diag(covariance))
  lag <- acos(min(max(covariance[1, 2] / prod(sd), -1), 1))
  angle <- seq(0, 2 * pi, length.out = 80)
  centre <- fit$parameters$means[pair, class]
  data.frame(
    x = centre[[1]] + radius * sd[[1]] * cos(angle), y = centre[[2]] + radius * sd[[2]] * cos(angle + lag),
    class = class_factor(fit, class)
  )
}
