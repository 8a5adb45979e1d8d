#' Plot the results of a study by condition
#'
#' Draws one column of a summary against a condition, with a line for each analysis, a panel for
#' each combination of the other conditions, and bars of two Monte Carlo standard errors.
#'
#' @param x A result of [run_study()], or its [summary()][summary.latentmix_study].
#' @param y The summary's column to draw; by default its main one. For a study, the `measure`.
#' @param along The condition on the horizontal axis.
#' @param colour The column that gets a line for each value; by default the analysis, or if there is
#'   only one, the criterion or term.
#' @param ... For a study, further arguments to its summary.
#' @return A ggplot.
#' @examples
#' apart <- function(gap) population_model(list(means = rbind(a = c(0, gap))))
#' analysis <- analysis_model(fit_mixture, classes = 1:2, model = "E")
#' study <- run_study(apart, analysis, list(n = c(100, 400), gap = 2:3), replications = 20, seed = 1)
#' plot(study, "enumeration")
#' plot(summary(study, "parameters", terms = "mean*"), "coverage")
#' @export
plot.latentmix_study <- function(x, y = NULL, along = "n", colour = NULL, ...) {
  enumerates <- "classes_BIC" %in% names(x$replications) && !anyNA(x$replications$true_classes)
  plot(summary(x, y %||% if (enumerates) "enumeration" else "convergence", ...), along = along, colour = colour)
}

#' @rdname plot.latentmix_study
#' @export
plot.latentmix_study_summary <- function(x, y = NULL, along = "n", colour = NULL, ...) {
  check_no_dots(...)
  main <- c(convergence = "admissible", enumeration = "correct", parameters = "bias", rmsd = "rmsd", efficiency = "are")
  design <- intersect(c("analysis", "criterion", "term", attr(x, "conditions")), names(x))
  y <- check_choice(y %||% main[[attr(x, "measure")]], "y", setdiff(names(x), design))
  along <- check_choice(along, "along", design)
  others <- Filter(function(name) length(unique(x[[name]])) > 1, setdiff(design, along))
  colour <- check_choice(colour %||% c(others, "analysis")[1], "colour", design)
  panels <- setdiff(others, colour)
  margin <- 2 * (x[[paste0(y, "_mcse")]] %||% NA_real_)
  in_order <- function(values) factor(values, if (is.character(values)) unique(values) else sort(unique(values)))
  labelled <- function(name) factor(in_order(x[[name]]), labels = paste(name, "=", levels(in_order(x[[name]]))))
  points <- new_frame(list(
    along = if (is.numeric(x[[along]])) x[[along]] else in_order(x[[along]]), value = x[[y]],
    low = x[[y]] - margin, high = x[[y]] + margin, line = in_order(x[[colour]])
  ))
  if (length(panels) > 0) points$panel <- interaction(lapply(panels, labelled), sep = "\n", lex.order = TRUE)
  study_curves(points) +
    group_scales(levels(points$line), colour, c("colour", "shape")) +
    (if (length(panels) > 0) ggplot2::facet_wrap("panel")) +
    ggplot2::labs(x = along, y = y, caption = paste("Filter:", attr(x, "filter")))
}

study_curves <- function(points) {
  new_plot(points, x = "along", y = "value", colour = "line", shape = "line", group = "line") +
    (if (length(unique(points$along)) > 1) ggplot2::geom_line(na.rm = TRUE)) +
    ggplot2::geom_linerange(mapping(ymin = "low", ymax = "high"), na.rm = TRUE, show.legend = FALSE) +
    ggplot2::geom_point(na.rm = TRUE)
}
