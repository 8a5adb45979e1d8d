# Each class's fitted regression over the observed outcomes.

regression_predictors <- function(fit) {
  all.vars(fit$problem$family$design$terms)
}

plot_regression <- function(fit, predictor = NULL) {
  names <- regression_predictors(fit)
  if (length(names) == 0) fail("argument", "This plot is for a fit whose `formula` has a predictor.")
  predictor <- check_one_of(predictor, "predictor", names)
  design <- fit$problem$family$design
  weights <- row_weights(fit$problem)
  used <- which(weights > 0)
  observed <- covariate_frame(design, fit$data)[[predictor]]
  grid <- covariate_grid(observed[used], predictor, design)
  rows <- spread_rows(used, 300)
  curves <- do.call(rbind, lapply(seq_along(grid$values), function(at) {
    means <- as.vector(weights[rows] %*% predict_at(fit, rows, predictor, grid$values[at])) / sum(weights[rows])
    data.frame(x = grid$axis[at], y = means, class = class_factor(fit, seq_len(fit$classes)))
  }))
  shown <- spread_rows(used, most_points)
  trials <- fit$problem$given[["(trials)"]]
  points <- data.frame(
    x = if (grid$is_curve) observed[shown] else grid$axis[match(observed[shown], grid$values)],
    y = (fit$problem$columns[[1]] / (trials %||% 1))[shown], class = class_factor(fit, predict(fit)[shown])
  )
  is_binomial <- fit$problem$family$distribution == "binomial"
  scatter <- ggplot2::position_jitter(0.15 * !grid$is_curve, 0.03 * (is_binomial && is.null(trials)), seed = 1)
  marked <- if (grid$is_curve) curves[curves$x == max(curves$x), ] else curves
  new_plot(curves, x = "x", y = "y", colour = "class", group = "class") +
    ggplot2::geom_point(
      mapping(shape = "class"), points,
      size = 1.1, alpha = 0.25, position = scatter, na.rm = TRUE, show.legend = FALSE
    ) +
    ggplot2::geom_line(mapping(linetype = "class"), linewidth = 0.9) +
    ggplot2::geom_point(mapping(shape = "class"), marked, size = 2.8) +
    class_scales(fit) +
    (if (!grid$is_curve) level_axis(grid$axis)) +
    ggplot2::labs(
      x = axis_title(predictor), y = paste0(axis_title(fit$variables), if (is_binomial) " (proportion)"),
      caption = if (length(names) > 1) "Lines are averaged over the other predictors."
    )
}

# What each class predicts for these rows with one predictor set to `value`. They keep their exposures.
predict_at <- function(fit, rows, predictor, value) {
  design <- freeze_design(fit$problem$family$design, fit$data)
  fit$data <- replace(take_frame_rows(fit$data, rows), predictor, list(value))
  fit$problem[c("columns", "given")] <- lapply(fit$problem[c("columns", "given")], lapply, `[`, rows)
  terms <- design_columns(design, fit$data)
  moved <- intersect(names(terms), names(fit$problem$given))
  fit$problem$given[moved] <- terms[moved]
  class_predictions(fit)
}
