# Plots of who is in which class: uncertainty, covariates, outcomes and known groups.

plot_uncertainty <- function(fit) {
  if (length(class_labels(fit)) < 2) fail("argument", "`fit` has one class, so no row is uncertain.")
  weights <- case_weights(fit$problem)
  is_case <- weights > 0
  probabilities <- posterior(fit)[is_case, , drop = FALSE]
  modal <- modal_class(probabilities)
  cases <- data.frame(
    class = class_factor(fit, modal), probability = pmin(probabilities[cbind(seq_along(modal), modal)], 1),
    weight = weights[is_case]
  )
  sums <- rowsum(cbind(cases$weight * cases$probability, cases$weight), modal)
  averages <- data.frame(class = class_factor(fit, sort(unique(modal))), probability = sums[, 1] / sums[, 2])
  lowest <- floor(20 / ncol(probabilities))
  plot <- new_plot(cases, x = "probability") +
    ggplot2::geom_histogram(mapping(weight = "weight"), breaks = (lowest:20) / 20, fill = "grey65", colour = "white") +
    ggplot2::geom_vline(mapping(xintercept = "probability"), averages, colour = group_colours[1], linetype = "42") +
    panels_by("class", prefix = class_prefix(class_labels(fit)), drop = FALSE) +
    ggplot2::labs(
      x = "Probability of the most probable class", y = "Cases",
      caption = sprintf("Dashed lines: averages. Entropy %.2f.", fit_table(fit)$entropy[fit$chosen])
    )
  with_height(plot, 1.7 * ceiling(ncol(probabilities) / 3))
}

plot_covariate <- function(fit, covariate = NULL, level = 0.95) {
  if (fit$classes < 2) fail("argument", "`fit` has one class; choose one with more.")
  if (is.null(fit$design)) {
    if (!is_name(covariate)) fail("argument", "`fit` has no covariates, so name a column as `covariate`.")
    return(plot(three_step(fit, covariates = covariate), level = level))
  }
  at <- fit$classes + seq_along(fit$parameters$logits)
  covariance <- available_covariance(fit)
  is_known <- !is.null(covariance) && !any(covariance$is_unidentified[at])
  membership <- list(
    design = fit$design, frame = spread_over_units(fit$data, fit$design$terms, fit$problem$units),
    weights = case_weights(fit$problem), logits = fit$parameters$logits,
    covariance = if (is_known) covariance$covariance[at, at], degrees = min(covariance$degrees[at], Inf)
  )
  plot_membership(membership, covariate, level)
}

# `membership` is a multinomial logit: its `design`, the `frame` and `weights` of its rows, its
# `logits` (terms by classes), their `covariance` if they have one, and its error `degrees`.
plot_membership <- function(membership, covariate, level) {
  names <- all.vars(membership$design$terms)
  covariate <- check_one_of(covariate, "covariate", names)
  curves <- probability_curves(membership, covariate, check_fraction(level, "level"))
  labels <- levels(curves$class)
  plot <- new_plot(curves, x = "value", y = "probability", ymin = "low", ymax = "high", colour = "class")
  is_curve <- !is.factor(curves$value)
  plot <- plot + if (is_curve) {
    list(
      ggplot2::geom_ribbon(mapping(fill = "class"), alpha = 0.2, colour = NA, na.rm = TRUE, show.legend = FALSE),
      ggplot2::geom_line(mapping(linetype = "class"), linewidth = 0.8)
    )
  } else {
    c(dodged_estimates(0.5, 2.2), level_axis(curves$value))
  }
  plot <- plot + if (length(labels) > 4) {
    c(uniform_scales(labels), panels_by("class", prefix = class_prefix(labels)))
  } else {
    group_scales(labels, "Class", c("colour", if (is_curve) c("fill", "linetype") else "shape"))
  }
  caption <- c(
    if (!all(is.na(curves$low))) sprintf("With %g%% intervals.", 100 * level),
    if (length(names) > 1) "Averaged over the other covariates."
  )
  plot <- plot + ggplot2::expand_limits(y = 0:1) +
    ggplot2::labs(x = axis_title(covariate), y = "Probability of class", caption = paste(caption, collapse = " "))
  with_height(plot, 1.7 * ceiling(length(labels) / 3))
}

check_one_of <- function(name, argument, names) {
  name <- name %||% names[1]
  if (!is_name(name) || !name %in% names) fail("argument", "`%s` must be one of %s.", argument, quote_names(names))
  name
}

level_axis <- function(levels) {
  is_crowded <- sum(nchar(as_text(unique(levels)))) > 30
  ggplot2::scale_x_discrete(labels = fit_label, guide = ggplot2::guide_axis(angle = if (is_crowded) 45 else 0))
}

# The mean class probabilities if every row had each value of the covariate in turn.
probability_curves <- function(membership, covariate, level) {
  design <- freeze_design(membership$design, membership$frame)
  values <- covariate_frame(design, membership$frame)
  check_row_by_row(design, values)
  used <- which(membership$weights > 0 & stats::complete.cases(values))
  grid <- covariate_grid(values[[covariate]][used], covariate, design)
  rows <- spread_rows(used, if (ncol(values) > 1) 1000 else 1)
  weights <- membership$weights[rows] / sum(membership$weights[rows])
  labels <- colnames(membership$logits)
  curves <- do.call(rbind, lapply(seq_along(grid$values), function(at) {
    others <- replace(values[rows, , drop = FALSE], covariate, list(grid$values[at]))
    averaged <- average_probabilities(design_matrix(design, others), weights, membership)
    data.frame(value = grid$axis[at], class = in_order(labels), averaged)
  }))
  odds_error <- curves$error / (curves$probability * (1 - curves$probability))
  margin <- stats::qt((1 + level) / 2, membership$degrees) * odds_error
  curves[c("low", "high")] <- stats::plogis(stats::qlogis(curves$probability) + cbind(-margin, margin))
  curves
}

# The `values` at which to predict, and their places on the `axis`.
covariate_grid <- function(observed, name, design) {
  values <- sort(unique(observed))
  is_curve <- !is.factor(observed) && length(values) > 2 && !is_made_factor(name, design)
  if (is_curve) values <- seq(min(values), max(values), length.out = 60)
  list(values = values, is_curve = is_curve, axis = if (is_curve) values else in_order(as.character(values)))
}

# As in `~ factor(year)`, which has no value between the years.
is_made_factor <- function(covariate, design) {
  terms <- as.list(attr(design$terms, "variables"))[-1]
  covariate %in% unlist(lapply(terms[attr(design$terms, "dataClasses") %in% c("factor", "ordered")], all.vars))
}

average_probabilities <- function(design_matrix, weights, membership) {
  probabilities <- class_probabilities(design_matrix, membership$logits)
  error_of <- function(class) {
    if (is.null(membership$covariance)) return(NA_real_)
    slopes <- probabilities[, class] * ((col(probabilities) == class) - probabilities)
    gradient <- as.vector(crossprod(design_matrix, weights * slopes))
    sqrt(max(gradient %*% membership$covariance %*% gradient, 0))
  }
  list(
    probability = pmin(as.vector(weights %*% probabilities), 1),
    error = vapply(seq_len(ncol(probabilities)), error_of, 0)
  )
}

#' Plot classes against other variables
#'
#' For [three_step()] with covariates, each class's probability against a covariate; with outcomes,
#' each class's mean or category probabilities. For [cross_classes()], each class's share of each
#' group.
#'
#' @param x A result of [three_step()] or [cross_classes()].
#' @param covariate The covariate to show; by default the first. The probabilities are averaged over
#'   the values that the rows have on the others.
#' @param level The confidence level for a covariate's intervals.
#' @param ... Must be empty.
#' @return A ggplot object, which [ggplot2::autoplot()] also gives.
#' @examples
#' fit <- fit_mixture(mtcars, classes = 2, model = "E", variables = "mpg", seed = 1)
#' plot(three_step(fit, covariates = ~qsec))
#' plot(three_step(fit, distal = c("hp", "wt")))
#' plot(cross_classes(fit, "cyl"))
#' @export
plot.latentmix_three_step <- function(x, covariate = NULL, level = 0.95, ...) {
  check_no_dots(...)
  if (!is.null(x$membership)) return(plot_membership(x$membership, covariate, level))
  outcomes <- x$estimates
  outcomes$class <- in_order(as.character(outcomes$class))
  outcomes$panel <- in_order(ifelse(is.na(outcomes$level), outcomes$term, paste0(outcomes$term, ": ", outcomes$level)))
  plot <- new_plot(outcomes, y = "class", x = "estimate", xmin = "conf.low", xmax = "conf.high") +
    ggplot2::geom_linerange(colour = group_colours[1], na.rm = TRUE) +
    ggplot2::geom_point(colour = group_colours[1], size = 2) +
    ggplot2::scale_y_discrete(limits = rev, labels = fit_label) +
    panels_by("panel", scales = "free_x") +
    ggplot2::labs(x = "Mean or probability, with its interval", y = "Class")
  with_height(plot, (0.7 + 0.25 * nlevels(outcomes$class)) * ceiling(nlevels(outcomes$panel) / 3))
}

#' @rdname plot.latentmix_three_step
#' @export
plot.latentmix_crossed <- function(x, ...) {
  check_no_dots(...)
  cells <- x$table
  labels <- unique(as.character(cells$class))
  cells$class <- factor(cells$class, labels)
  cells$variable <- in_order(cells$variable)
  # Two variables may have a level of the same name.
  cells$group <- in_order(paste(as.integer(cells$variable), cells$level))
  plot <- new_plot(cells, x = "share_of_level", y = "group") +
    ggplot2::geom_col(fill = group_colours[1], width = 0.7) +
    class_panels(labels, 60, ggplot2::facet_grid, variable ~ class, scales = "free_y", space = "free_y") +
    ggplot2::scale_x_continuous(limits = 0:1, breaks = 0:3 / 4, labels = c("0", "", "50%", "")) +
    ggplot2::scale_y_discrete(limits = rev, labels = function(groups) side_label(sub("^[0-9]+ ", "", groups))) +
    ggplot2::labs(x = "Share of the group, allowing for classification error", y = NULL)
  with_height(plot, 2 + 0.22 * nlevels(cells$group))
}
