# Histograms with the classes' densities. Those come from the engine, as the density of rows that
# have one variable only, so they are right for every family.

plot_histograms <- function(fit, variables = NULL, bins = NULL) {
  among <- numeric_variables(fit)
  if (length(among) == 0) fail("argument", "Categories have no histogram. Plot the \"items\" instead.")
  shown <- plotted_variables(fit, variables, among, if (fit$classes > 4) 4 else 9)
  bins <- check_count(bins %||% min(max(round(sqrt(fit$n)), 8), 40), "bins", 1000)
  panels <- lapply(shown, density_panel, fit, bins)
  titles <- ifelse(is_lognormal(shown, fit), paste("log10", shown), shown)
  has_zeros <- "hurdle" %in% field(margins_of(fit)[shown], "kind", "")
  stack <- function(part) {
    do.call(rbind, Map(data.frame, variable = in_order(titles), lapply(panels, `[[`, part), row.names = list(NULL)))
  }
  curves <- stack("curves")
  plot <- new_plot(curves, x = "x", y = "height", group = "line") +
    ggplot2::geom_rect(
      mapping(xmin = "left", xmax = "right", ymin = "zero", ymax = "count"), stack("bars"),
      inherit.aes = FALSE, fill = "grey85", colour = "white", linewidth = 0.2
    ) +
    ggplot2::geom_line(data = stack("total"), linewidth = if (fit$classes > 1) 0.4 else 0.8) +
    ggplot2::labs(
      x = if (length(shown) == 1) axis_title(titles), y = "Count",
      caption = paste(c(
        if (fit$classes > 1) "Thin black line: the sum of the classes.",
        if (has_zeros) "A bar apart at the left holds the zeros.", selection_caption(fit, shown, among, variables)
      ), collapse = "\n")
    )
  if (length(class_labels(fit)) > 1) {
    peaks <- curves[order(-curves$height), ]
    plot <- plot + ggplot2::geom_line(mapping(colour = "class", linetype = "class"), linewidth = 0.8) +
      ggplot2::geom_point(
        mapping(colour = "class", shape = "class"), peaks[!duplicated(peaks[c("variable", "line")]), ],
        size = 2.2
      ) +
      class_scales(fit)
  }
  if (length(shown) == 1) return(plot)
  columns <- ceiling(sqrt(length(shown)))
  plot <- plot + panels_by("variable", scales = "free", ncol = columns, width = 54 %/% columns)
  with_height(plot, if (fit$classes > 4) 5.5 else 2.1 * ceiling(length(shown) / columns))
}

density_panel <- function(variable, fit, bins) {
  values <- fit$problem$columns[[variable]]
  weights <- row_weights(fit$problem)
  rows <- which(weights > 0 & !is.na(values))
  values <- values[rows]
  expected <- function(grid) sum(weights[rows]) * marginal_densities(fit, variable, grid, rows)
  panel <- if (is_lognormal(variable, fit)) {
    logarithmic_panel(values, bins, expected)
  } else {
    recording <- margins_of(fit)[[variable]]$recording %||% plain_recording(fit, variable)
    recorded_panel(values, bins, expected, recording, fit$parameters$means[variable, ])
  }
  edges <- panel$edges
  bin <- factor(findInterval(panel$values, edges, all.inside = TRUE), seq_along(edges[-1]))
  counts <- as.vector(tapply(weights[rows], bin, sum, default = 0))
  classes <- as.vector(col(panel$heights))
  list(
    bars = data.frame(left = edges[-length(edges)], right = edges[-1], zero = 0, count = counts),
    curves = data.frame(
      x = panel$grid, height = as.vector(panel$heights), class = class_factor(fit, classes),
      line = paste(classes, panel$is_zero)
    ),
    total = data.frame(x = panel$grid, height = rowSums(panel$heights), line = panel$is_zero)
  )
}

is_lognormal <- function(variables, fit) {
  variables %in% names(Filter(function(margin) margin$kind %in% c("lognormal", "hurdle"), margins_of(fit)))
}

# On their own scale, log-normal classes would hide in the first bar. Any zeros get a bar apart from
# the others, with each class's expected number drawn across it.
logarithmic_panel <- function(values, bins, expected) {
  logs <- log10(values[values > 0])
  edges <- bin_edges(logs, bins, NA)
  width <- edges[2] - edges[1]
  grid <- density_grid(logs, NA, numeric())
  heights <- expected(10^grid) * 10^grid * log(10) * width
  if (any(values == 0)) {
    zeros <- edges[1] - width * c(3.5, 4, 3)
    edges <- c(zeros[-1], edges)
    grid <- c(grid, zeros)
    heights <- rbind(heights, expected(c(0, 0, 0)))
  }
  list(values = log10(values), edges = edges, grid = grid, heights = heights, is_zero = grid < min(logs))
}

# Values in steps, and those at a floor or ceiling, have probabilities, which go to their bars.
recorded_panel <- function(values, bins, expected, recording, means) {
  edges <- bin_edges(values, bins, recording$step)
  width <- edges[2] - edges[1]
  if (length(recording$levels) > 0) {
    bar <- findInterval(recording$levels, edges, all.inside = TRUE)
    grid <- edges[sort(unique(bar))] + width / 2
    heights <- unname(rowsum(expected(recording$levels), bar))
  } else {
    grid <- density_grid(values, if (recording$is_stepped) recording$step else NA, means)
    is_end <- rowSums(abs(outer(grid, recording$ends, `-`)) < 1e-9 * recording$unit, na.rm = TRUE) > 0
    heights <- expected(grid) * ifelse(is_end, 1, width / if (recording$is_stepped) recording$step else 1)
  }
  list(values = values, edges = edges, grid = grid, heights = heights, is_zero = FALSE)
}

# For a variable without a recording of its own. It `is_stepped` if its values have probabilities.
plain_recording <- function(fit, variable) {
  at <- match(variable, fit$variables)
  is_stepped <- family_of(fit$problem)$measures(fit$problem)[at] == "probability"
  step <- if (is_stepped) fit$problem$rounding$step[at] %||% 1 else fit$recording$step[at]
  list(is_stepped = is_stepped, step = step, ends = NA, unit = NA)
}

# Bars that hold different numbers of possible scores would show peaks that are not there.
bin_edges <- function(values, bins, step) {
  span <- diff(range(values))
  if (!isTRUE(step > span / 1000)) return(seq(min(values), max(values), length.out = bins + 1))
  width <- step * max(1, round(span / bins / step))
  min(values) - step / 2 + width * 0:ceiling((span + step / 2) / width)
}

# The class means are among the points, so that a narrow class is drawn at its full height.
density_grid <- function(values, step, means) {
  grid <- c(seq(min(values), max(values), length.out = 300), means[means > min(values) & means < max(values)])
  if (!is.na(step)) grid <- min(values) + step * round((grid - min(values)) / step)
  sort(unique(unname(grid)))
}

# Grid points by classes: proportion times density, averaged over what these rows are conditioned on.
marginal_densities <- function(fit, variable, grid, rows) {
  problem <- fit$problem
  rows <- spread_rows(rows, if (length(c(problem$given, problem$covariates)) > 0) 300 else 1)
  weights <- row_weights(problem)[rows]
  repeated <- function(columns) if (length(columns) > 0) lapply(columns, `[`, rep(rows, each = length(grid)))
  problem$columns[] <- list(rep(NA_real_, length(grid) * length(rows)))
  problem$columns[[variable]] <- rep(grid, length(rows))
  problem$given <- repeated(problem$given)
  problem$columns[[variable]][problem$columns[[variable]] > trials_of(variable, problem)] <- NA
  problem$covariates <- repeated(problem$covariates)
  problem[c("labels", "units")] <- NULL
  evaluated <- evaluate_rows(problem, fit$model, fit$parameters)
  joint <- evaluated$posterior * exp(evaluated$log_density) * rep(weights / sum(weights), each = length(grid))
  # More successes than a row has trials were made missing, and have no probability.
  unname(rowsum(replace(joint, is.na(joint), 0), rep(seq_along(grid), length(rows))))
}

trials_of <- function(variable, problem) {
  margin <- problem$family$margins[[variable]]
  if (identical(margin$kind, "binomial")) margin_sizes(margin, problem$given) else problem$given[["(trials)"]] %||% Inf
}
