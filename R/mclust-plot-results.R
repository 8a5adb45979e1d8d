#' Plot mclust-style tables, resamples and hierarchies
#'
#' A table is drawn as a line for each model, resamples as histograms with the observed value
#' marked, and a hierarchy as a dendrogram.
#'
#' @param x A result of [mclustBIC()], [mclustICL()], [mclustBootstrapLRT()], [MclustBootstrap()] or
#'   [hc()].
#' @param G For a table, the class counts to show. For tests, the smaller class count of one test.
#' @param modelNames The models to show.
#' @param symbols,colors A symbol and a colour for each model.
#' @param legendArgs Arguments for [legend()], or `NULL` for none.
#' @param what For resamples, the parameters to show, each in a plot of its own. For a hierarchy,
#'   whether heights are the classification log-likelihood or the number of clusters.
#' @param show.parest,show.confint Whether to mark the estimate and its 95% interval.
#' @param hist.col,hist.border,breaks The bars' fill, outline and breaks.
#' @param col,lwd,lty The line that marks the observed value.
#' @param maxG The most clusters to show. By default all, or for `"loglik"` as many, up to 100, as
#'   have a likelihood that exists and rises.
#' @param labels Whether to label the leaves, each by its first row.
#' @param hang As in [plot.hclust()].
#' @param xlab,ylab,xlim,ylim,main,... Graphical parameters.
#' @return `x`, invisibly.
#' @examples
#' plot(mclustBIC(faithful, 1:4, c("EEE", "VVI", "VVV")))
#' plot(hc(USArrests, "EII"), what = "merge", labels = TRUE)
#' @export
# nolint start: object_name_linter.
plot.latentmix_mclust_table <- function(x, G = NULL, modelNames = NULL, symbols = NULL, colors = NULL,
                                        xlab = NULL, ylab = attr(x, "criterion"),
                                        legendArgs = list(x = "bottomright", ncol = 2, cex = 1, inset = 0.01),
                                        ...) {
  # nolint end
  values <- select_cells(x, G, modelNames)[, , drop = FALSE]
  if (all(is.na(values))) fail("collapse", "The table has no fit to plot.")
  models <- colnames(values)
  counts <- as.integer(rownames(values))
  by_model <- function(style) {
    if (all(models %in% names(style))) style[models] else rep_len(style, length(models))
  }
  symbols <- by_model(symbols %||% mclust_settings()$bicPlotSymbols)
  colors <- by_model(colors %||% mclust_settings()$bicPlotColors)
  axes <- list(xlab = "Number of components", xaxt = "n")
  open_plot(list(xlab = xlab, ylab = ylab), counts, values, axes, ...)
  graphics::axis(1, counts)
  graphics::matlines(counts, values, type = "b", lty = 1, pch = symbols, col = colors)
  if (!is.null(legendArgs)) {
    key <- list(x = "bottomright", ncol = 2, inset = 0.01, legend = models, col = colors, pch = symbols)
    do.call(graphics::legend, utils::modifyList(key, legendArgs))
  }
  invisible(x)
}

#' @rdname plot.latentmix_mclust_table
#' @export
# nolint start: object_name_linter.
plot.latentmix_mclustLRT <- function(x, G = 1, hist.col = "grey", hist.border = "lightgrey", breaks = "Scott",
                                     col = "forestgreen", lwd = 2, lty = 3, main = NULL, ...) {
  # nolint end
  test <- check_count(G, "G", length(x$G))
  main <- main %||% sprintf("Bootstrap LRT for model %s with %s components", x$modelName, lrt_labels(test))
  labels <- list(xlab = "LRTS", main = if (!isFALSE(main)) main)
  draw_histogram(x$boot[, test], x$obs[test], labels, breaks, c(hist.col[1], hist.border[1]), ...)
  graphics::abline(v = x$obs[test], col = col, lwd = lwd, lty = lty)
  invisible(x)
}

#' @rdname plot.latentmix_mclust_table
#' @export
# nolint start: object_name_linter.
plot.latentmix_MclustBootstrap <- function(x, what = c("pro", "mean", "var"), show.parest = TRUE,
                                           show.confint = TRUE, hist.col = "grey", hist.border = "lightgrey",
                                           breaks = "Sturges", col = "forestgreen", lwd = 2, lty = 3,
                                           xlab = NULL, xlim = NULL, ylim = NULL, ...) {
  # nolint end
  what <- check_choice(what, "what", c("pro", "mean", "var"))
  values <- switch(what, pro = x$pro, mean = x$mean, var = replicate_variances(x))
  estimates <- switch(what, var = apply(x$parameters$variance, 3, diag), x$parameters[[what]])
  values <- matrix(values, nrow(values))
  variables <- if (what == "pro") "Mixing" else rownames(x$parameters$mean) %||% character(ncol(x$mean))
  classes <- names(x$parameters$pro)[seq_len(ncol(values) / length(variables))]
  kind <- c(pro = "proportion", mean = "mean", var = "variance")[[what]]
  labels <- rep_len(xlab %||% outer(paste(variables, kind), paste("for comp.", classes), paste), ncol(values))
  variable <- rep_len(seq_along(variables), ncol(values))
  for (at in order(variable)) {
    limits <- xlim %||% range(values[, variable == variable[at]], na.rm = TRUE)
    draw_histogram(
      values[, at], estimates[at], list(xlab = labels[at]), breaks, c(hist.col[1], hist.border[1]),
      xlim = limits, ylim = ylim, ...
    )
    if (show.parest) graphics::abline(v = estimates[at], col = col, lwd = lwd, lty = lty)
    interval <- replicate_statistic("ci", x$type, 0.95)(values[, at])
    if (show.confint) graphics::lines(interval, c(0, 0), col = col, lwd = 2 * lwd)
  }
  invisible(x)
}

draw_histogram <- function(values, observed, labels, breaks, colors, ..., ylim = NULL) {
  if (all(is.na(values))) fail("collapse", "There are no replicates to plot.")
  bars <- graphics::hist(values, if (sum(!is.na(values)) > 1) breaks else 1, plot = FALSE)
  ylim <- ylim %||% c(0, max(bars$density))
  open_plot(labels, c(bars$breaks, observed), ylim, list(ylab = "Density"), ylim = ylim, ...)
  plot(bars, freq = FALSE, col = colors[1], border = colors[2], add = TRUE)
}

#' @rdname plot.latentmix_mclust_table
#' @export
# nolint start: object_name_linter.
plot.latentmix_hc <- function(x, what = c("loglik", "merge"), maxG = NULL, labels = FALSE, hang = 0, ...) {
  # nolint end
  what <- check_choice(what, "what", c("loglik", "merge"))
  groups <- check_tree(x)
  if (ncol(x) < max(groups) - 1) fail("argument", "A dendrogram needs a hierarchy with `minclus = 1`.")
  most <- check_count(maxG %||% max(groups), "maxG", max(groups))
  levels <- if (what == "merge") seq_len(most) else rising_logliks(x, groups, min(most, limits$classes))
  if (length(levels) < 3) {
    fail("argument", "A dendrogram needs 3 clusters or more. Try `what = \"merge\"`, or a larger `maxG`.")
  }
  tree <- as_hclust(x, groups, levels)
  if (!check_flag(labels, "labels")) tree$labels[] <- ""
  ylab <- paste0(
    if (what == "merge") "Number of clusters (" else "Log-likelihood (", attr(x, "modelName"), " model)"
  )
  defaults <- list(x = tree, hang = hang, axes = FALSE, main = "", sub = "", xlab = "", ylab = ylab)
  do.call(plot, utils::modifyList(defaults, list(...)), quote = TRUE)
  ticks <- pretty(levels)
  graphics::axis(2, max(levels) - ticks, ticks)
  invisible(x)
}

# The classification log-likelihood with 1, 2, ... clusters, for as long as it exists and rises.
rising_logliks <- function(tree, groups, most) {
  values <- attr(tree, "data")
  model <- attr(tree, "modelName")
  logliks <- numeric()
  for (classes in seq_len(most)) {
    labels <- cut_tree(tree, groups, classes)
    step <- mstep(values, model, indicator_matrix(labels), warn = FALSE)
    if (attr(step, "returnCode") < 0) break
    mixture <- fitted_mixture(step)
    of_class <- function(class) {
      members <- values[labels == class, , drop = FALSE]
      sum(evaluate_mixture(mixture_component(mixture, class), members)$log_density)
    }
    loglik <- sum(vapply(seq_len(classes), of_class, 0))
    if (loglik <= max(logliks, -Inf)) break
    logliks <- c(logliks, loglik)
  }
  logliks
}

# The top of a hierarchy, in which the merge into k clusters lies at `levels[k]`.
as_hclust <- function(tree, groups, levels) {
  count <- length(levels)
  pairs <- tree[, seq(to = ncol(tree), length.out = count - 1)]
  leaves <- sort(unique(c(pairs)))
  pairs <- matrix(match(pairs, leaves), 2)
  node <- -seq_len(count)
  members <- as.list(seq_len(count))
  merge <- matrix(0L, count - 1, 2)
  for (step in seq_len(count - 1)) {
    pair <- pairs[, step]
    merge[step, ] <- node[pair]
    node[pair[1]] <- step
    members[pair] <- list(unlist(members[pair]), integer())
  }
  first_rows <- match(leaves, groups)
  structure(class = "hclust", list(
    merge = merge, height = max(levels) - rev(levels[-count]), order = members[[1]],
    labels = rownames(attr(tree, "data"))[first_rows] %||% as.character(first_rows)
  ))
}
