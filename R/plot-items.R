# Each class's response probabilities on the categorical variables.

# The labels of each categorical variable's categories.
item_categories <- function(fit) {
  lapply(Filter(function(margin) margin$kind == "categorical", margins_of(fit)), `[[`, "labels")
}

plot_items <- function(fit, variables = NULL, level = 0.95) {
  categories <- item_categories(fit)
  if (length(categories) == 0) fail("argument", "`fit` has no categorical variable. Plot the \"profiles\" instead.")
  categories <- categories[plotted_variables(fit, variables, names(categories))]
  points <- in_variable_order(estimates_of_kind(fit, "probability", level), names(categories))
  widest <- categories[[which.max(lengths(categories))]]
  is_one_scale <- all(unlist(categories) %in% widest)
  if (is_one_scale && length(widest) %in% 3:11) return(draw_stacks(points, fit, widest))
  # Of two categories, one says it all.
  first <- vapply(categories, function(labels) if (length(labels) == 2) labels[1] else NA_character_, "")
  points <- points[!(points$level == first[points$variable]) %in% TRUE, ]
  is_one_answer <- length(unique(points$level)) == 1
  if (!is_one_answer) points$variable <- paste0(points$variable, ": ", points$level)
  title <- if (is_one_answer) sprintf("Probability of \"%s\"", axis_title(points$level[1])) else "Probability"
  draw_profiles(points, fit, title, level, limits = 0:1)
}

# Items with the same categories, such as ratings: a bar for each, from light to dark.
draw_stacks <- function(points, fit, categories) {
  points$variable <- in_order(points$variable)
  points$level <- factor(points$level, categories)
  points$class <- class_factor(fit, points$class)
  shades <- grDevices::hcl.colors(length(categories) + 1, "YlGnBu", rev = TRUE)[-1]
  plot <- new_plot(points, x = "estimate", y = "variable", fill = "level") +
    ggplot2::geom_col(position = ggplot2::position_stack(reverse = TRUE), colour = "white", linewidth = 0.2) +
    class_panels(class_labels(fit), 50, ggplot2::facet_wrap, "class", nrow = 1) +
    ggplot2::scale_fill_manual("Response", values = shades, labels = fit_label, drop = FALSE) +
    ggplot2::scale_x_continuous(breaks = c(0, 0.5, 1), labels = c("0", ".5", "1")) +
    ggplot2::scale_y_discrete(limits = rev, labels = side_label) +
    ggplot2::labs(x = "Probability", y = NULL) +
    ggplot2::theme(legend.position = "bottom", legend.key.width = ggplot2::unit(1, "lines"))
  with_height(plot, 2.2 + 0.2 * nlevels(points$variable))
}
