# The standardised loadings of a factor model.

has_loadings <- function(fit) {
  "loading" %in% parameter_table(fit)$kind
}

# Profiles come first only where there are latent classes for them to describe.
factor_plots <- function(fit) {
  has_classes <- fit$classes > 1 && is.null(fit$problem$labels)
  if (has_loadings(fit)) c(if (has_classes) variable_plots(fit), "loadings") else variable_plots(fit)
}

plot_loadings <- function(fit, level = 0.95) {
  if (!has_loadings(fit)) fail("argument", "This plot is for a fit with factors.")
  loadings <- standardized_solution(fit, level)
  loadings <- loadings[loadings$op == "=~", ]
  by_class <- !all(is.na(loadings$class))
  labels <- c(class_labels(fit), if (by_class && anyNA(loadings$class)) "(all)")
  loadings$class <- factor(labels[replace(as.integer(loadings$class), is.na(loadings$class), length(labels))], labels)
  loadings[c("lhs", "rhs")] <- lapply(loadings[c("lhs", "rhs")], in_order)
  plot <- new_plot(loadings, x = "estimate", y = "rhs", colour = "class", group = "class") +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    dodged_estimates(0.7, 2, xmin = "conf.low", xmax = "conf.high") +
    (if (by_class) group_scales(labels, class_noun(fit), c("colour", "shape")) else uniform_scales(labels)) +
    ggplot2::facet_grid(lhs ~ ., scales = "free_y", space = "free_y", labeller = ggplot2::as_labeller(fit_label)) +
    ggplot2::scale_y_discrete(limits = rev, labels = side_label) +
    ggplot2::expand_limits(x = 1) +
    ggplot2::labs(x = "Standardised loading", y = NULL, caption = interval_caption(loadings, level)) +
    ggplot2::theme(strip.text.y = ggplot2::element_text(angle = 0))
  with_height(plot, 1 + 0.1 * nlevels(loadings$rhs) + 0.1 * nrow(loadings))
}
