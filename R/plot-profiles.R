# Mean profiles, and the layout that they share with other estimates by class and variable.

# Variables by classes, by the delta method, since means are not parameters of every family.
# NA where a mean depends on a parameter that is not identified.
mean_variances <- function(fit, covariance) {
  means <- fit$parameters$means
  table <- parameter_table(fit)
  variance <- if (is.null(fit$parameters$values)) {
    diag(covariance$covariance)[table$kind == "mean"]
  } else {
    slope <- function(direction) {
      moved <- list(proportions = fit$parameters$proportions, values = fit$parameters$values + 1e-3 * direction)
      (family_of(fit$problem)$moments(moved, fit$problem)$means - as.vector(means)) / 1e-3
    }
    rowSums(matrix(apply(utils::tail(covariance$root, length(fit$parameters$values)), 2, slope), length(means))^2)
  }
  unknown <- table[covariance$is_unidentified & !is_membership(table), ]
  is_own <- unknown$variable %in% fit$variables
  variance[paste(col(means), fit$variables) %in% paste(unknown$class, unknown$variable)] <- NA
  variance[col(means) %in% unknown$class[!is_own] | anyNA(unknown$class)] <- NA
  replace(means, TRUE, variance)
}

plot_profiles <- function(fit, variables = NULL, scale = NULL, level = 0.95) {
  among <- numeric_variables(fit)
  if (length(among) == 0) fail("argument", "Categories have no means. Plot the \"items\" instead.")
  variables <- plotted_variables(fit, variables, among)
  moments <- lapply(sample_moments(fit), `[`, variables)
  spread <- moments$sd
  is_mixed <- max(spread) > 5 * min(spread) || diff(range(moments$mean)) > 10 * max(spread)
  scale <- scale %||% if (is_mixed) "standardised" else "raw"
  if (identical(scale, "standardized")) scale <- "standardised"
  is_raw <- check_choice(scale, "scale", c("raw", "standardised")) == "raw"
  means <- in_variable_order(family_of(fit$problem)$mean_intervals(fit, level), variables)
  numbers <- c("estimate", "conf.low", "conf.high")
  if (!is_raw) means[numbers] <- (means[numbers] - moments$mean[means$variable]) / spread[means$variable]
  draw_profiles(means, fit, if (is_raw) "Mean" else "Standardised mean", level, baseline = if (!is_raw) 0)
}

in_variable_order <- function(points, variables) {
  points[order(match(points$variable, variables), na.last = NA), ]
}

delta_mean_intervals <- function(fit, level) {
  means <- fit$parameters$means
  covariance <- available_covariance(fit)
  variance <- if (is.null(covariance)) NA_real_ else c(mean_variances(fit, covariance))
  interval <- wald_interval(c(means), variance, level, stats::median(covariance$degrees %||% Inf))
  data.frame(class = c(col(means)), variable = fit$variables, estimate = c(means), interval)
}

# The rows of the parameter table of one kind, with intervals where there are any.
estimates_of_kind <- function(fit, kind, level) {
  covariance <- available_covariance(fit)
  estimates <- if (is.null(covariance)) {
    estimates_without_covariance(reported_estimates(fit))
  } else {
    estimates_with_covariance(fit, covariance)
  }
  data.frame(estimates$table, bounded_interval(estimates, level))[estimates$table$kind == kind, ]
}

# `points` has a `class` number, a `variable`, an `estimate` and its interval. Many or long names go
# down the side, and many classes get a panel each, with the others behind in grey.
draw_profiles <- function(points, fit, title, level, baseline = NULL, limits = NULL) {
  points$variable <- in_order(points$variable)
  points$class <- class_factor(fit, points$class)
  labels <- class_labels(fit)[seq_len(fit$classes)]
  count <- nlevels(points$variable)
  is_upright <- count * max(nchar(as_text(levels(points$variable))), 5) <= 60
  has_panels <- is_tangled(fit$classes, count)
  width <- if (has_panels) 0 else min(0.08 * fit$classes, 0.5)
  dodge <- ggplot2::position_dodge(width)
  others <- data.frame(points[c("variable", "estimate")], other = points$class)
  plot <- new_plot(points, x = "variable", y = "estimate", colour = "class", group = "class") +
    (if (!is.null(baseline)) ggplot2::geom_hline(yintercept = baseline, colour = "grey60")) +
    (if (!is.null(limits)) ggplot2::expand_limits(y = limits)) +
    (if (has_panels) ggplot2::geom_line(mapping(group = "other"), others, colour = "grey85", linewidth = 0.3)) +
    (if (count > 1) ggplot2::geom_line(mapping(linetype = "class"), position = dodge)) +
    dodged_estimates(width, 2 - 0.6 * has_panels, ymin = "conf.low", ymax = "conf.high") +
    (if (has_panels || fit$classes == 1) uniform_scales(labels) else group_scales(labels, class_noun(fit))) +
    ggplot2::labs(x = NULL, y = title, caption = interval_caption(points, level))
  if (is_upright && !has_panels) return(plot + ggplot2::scale_x_discrete(labels = fit_label))
  if (has_panels) {
    plot <- plot + class_panels(labels, 50, ggplot2::facet_wrap, "class", nrow = 1) +
      ggplot2::scale_y_continuous(breaks = inner_breaks)
  }
  plot <- plot + ggplot2::scale_x_discrete(limits = rev, labels = side_label) + ggplot2::coord_flip()
  with_height(plot, 1.2 + has_panels + 0.2 * count)
}

is_tangled <- function(classes, variables) {
  variables > 1 && (classes > 6 || (classes > 3 && classes * variables > 40))
}

# A break at the edge of a narrow panel would run into its neighbour's.
inner_breaks <- function(limits) {
  breaks <- pretty(limits, 3)
  inner <- breaks[abs(breaks - mean(limits)) < 0.4 * diff(limits)]
  if (length(inner) > 1) inner else breaks
}

side_label <- function(labels) {
  fit_label(labels, 40, 1)
}

interval_caption <- function(points, level) {
  if (!all(is.na(points$conf.low))) sprintf("Bars: %g%% confidence intervals.", 100 * level)
}
