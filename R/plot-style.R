# The look that all plots share. Classes differ in shape and line as well as in colour, so that
# they can be told apart in grey.

# ggplot2 supplies the pronoun when it evaluates a mapping.
utils::globalVariables(".data")

# Paul Tol's colour-blind safe "muted" scheme, with the two that are faint on white last.
group_colours <- c("#332288", "#CC6677", "#117733", "#44AA99", "#882255", "#999933", "#AA4499", "#88CCEE", "#DDCC77")
group_shapes <- c(16, 17, 15, 18, 1, 2, 0, 4, 6, 5, 3, 8, 7, 10)
group_lines <- c("solid", "42", "12", "1343", "82", "22", "13", "6222", "F4")

# A plot of `data` whose aesthetics are given as the names of its columns.
new_plot <- function(data, ...) {
  ggplot2::ggplot(data, mapping(...)) +
    ggplot2::theme_bw() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      strip.background = ggplot2::element_rect(fill = "grey95"),
      legend.key.width = ggplot2::unit(2.2, "lines"),
      legend.text = ggplot2::element_text(margin = ggplot2::margin(2, 0, 2, 4)),
      plot.caption.position = "plot",
      plot.caption = ggplot2::element_text(hjust = 0)
    )
}

mapping <- function(...) {
  do.call(ggplot2::aes, lapply(list(...), as.name))
}

# One legend for the aesthetics that tell the `levels` of a group apart.
group_scales <- function(levels, title, aesthetics = c("colour", "shape", "linetype")) {
  colours <- if (length(levels) > length(group_colours)) grDevices::hcl.colors(length(levels)) else group_colours
  values <- list(colour = colours, fill = colours, shape = group_shapes, linetype = group_lines)
  lapply(aesthetics, function(aesthetic) {
    ggplot2::scale_discrete_manual(
      aesthetic,
      name = title, values = rep_len(values[[aesthetic]], length(levels)), limits = levels, labels = fit_label
    )
  })
}

# Where each class has a panel of its own, all are drawn alike and there is no legend.
uniform_scales <- function(labels) {
  values <- list(colour = group_colours[1], fill = group_colours[1], shape = 16, linetype = "solid")
  lapply(names(values), function(aesthetic) {
    ggplot2::scale_discrete_manual(aesthetic, values = rep(values[[aesthetic]], length(labels)), guide = "none")
  })
}

class_scales <- function(fit) {
  if (length(class_labels(fit)) == 1) uniform_scales(1) else group_scales(class_labels(fit), class_noun(fit))
}

class_noun <- function(fit) UseMethod("class_noun")

#' @export
class_noun.latentmix_fit <- function(fit) "Class"

#' @export
class_noun.latentmix_cfa <- function(fit) "Group"

# Users' names, broken after a space or other separator. A name that is too long for its lines loses
# its middle, since ends tend to differ more.
fit_label <- function(labels, width = 22, lines = 3) {
  vapply(gsub("\\s+", " ", as_text(labels)), USE.NAMES = FALSE, FUN.VALUE = "", function(label) {
    size <- nchar(label)
    most <- if (lines == 1) width else floor(0.85 * width * lines)
    if (size > most) label <- paste0(substr(label, 1, most - 11), "...", substr(label, size - 7, size))
    pieces <- regmatches(label, gregexpr(sprintf(".{1,%1$d}$|.{1,%1$d}[ _/-]|.{%1$d}", width), label, perl = TRUE))
    paste(trimws(pieces[[1]]), collapse = "\n")
  })
}

# A narrow panel for each class, by `facet(...)`. Names that do not fit across are turned upright.
class_panels <- function(labels, room, facet, ...) {
  is_turned <- max(nchar(as_text(labels))) > max(room %/% length(labels), 1)
  prefix <- if (room %/% length(labels) >= 8) class_prefix(labels) else ""
  labeller <- ggplot2::labeller(class = function(names) fit_label(paste0(prefix, names)), variable = fit_label)
  strip <- if (is_turned) ggplot2::element_text(angle = 90, hjust = 0, size = 8) else ggplot2::element_text()
  list(
    facet(..., labeller = labeller),
    ggplot2::theme(strip.text.x = strip, axis.text.x = ggplot2::element_text(size = 7))
  )
}

# A point for each class's estimate, side by side, on a bar whose aesthetics are in `...`.
dodged_estimates <- function(width, size, ...) {
  dodge <- ggplot2::position_dodge(width)
  list(
    ggplot2::geom_linerange(mapping(...), position = dodge, na.rm = TRUE, show.legend = FALSE),
    ggplot2::geom_point(mapping(shape = "class"), position = dodge, size = size, na.rm = TRUE)
  )
}

axis_title <- function(name) {
  fit_label(name, 60, 1)
}

panels_by <- function(column, ..., width = 22, prefix = "") {
  labeller <- ggplot2::as_labeller(function(labels) fit_label(paste0(prefix, labels), width))
  ggplot2::facet_wrap(column, labeller = labeller, ...)
}

# "Class 2" reads better than "2", but a name stands alone.
class_prefix <- function(labels) {
  if (all(grepl("^[0-9]+$", labels))) "Class " else ""
}

in_order <- function(values) {
  factor(values, unique(values))
}

whole_breaks <- function(limits) {
  breaks <- pretty(limits, 6)
  breaks[breaks == round(breaks)]
}

# The height that a plot needs at the width of a page, which write_report() reads.
with_height <- function(plot, inches) {
  attr(plot, "inches") <- min(max(inches, 3.4), 8.5)
  plot
}

# At most `most` of these rows, evenly spread, so that a plot is the same every time.
spread_rows <- function(rows, most) {
  if (length(rows) <= most) rows else rows[unique(1 + floor((seq_len(most) * (sqrt(5) - 1) / 2) %% 1 * length(rows)))]
}
