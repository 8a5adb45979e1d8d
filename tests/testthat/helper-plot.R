# The data of a plot's layers with this geom, as they are drawn.
drawn <- function(plot, geom) {
  is_wanted <- vapply(plot$layers, function(layer) class(layer$geom)[1] == paste0("Geom", geom), TRUE)
  ggplot2::ggplot_build(plot)$data[is_wanted]
}

# Every piece of text in a plot as it is laid out.
plot_text <- function(plot) {
  withr::local_pdf(NULL)
  collect <- function(grob) {
    c(if (inherits(grob, "text")) as.character(grob$label), unlist(lapply(c(grob$grobs, grob$children), collect)))
  }
  unname(collect(ggplot2::ggplotGrob(plot)))
}

three_groups <- function(n = 300, seed = 1) {
  withr::local_seed(seed)
  truth <- sample(3, n, TRUE, c(0.5, 0.3, 0.2))
  data.frame(
    id = sprintf("s%03d", seq_len(n)), a = rnorm(n, c(4, 0, 8)[truth]), b = rnorm(n, c(0, 3, 5)[truth]),
    age = rnorm(n, truth), l1 = ifelse(runif(n) < c(0.8, 0.5, 0.2)[truth], "Swedish", "Spanish"), truth = truth
  )
}

three_classes <- function(data = three_groups(), classes = 3, ...) {
  fit_mixture(data, classes, "VVV", c("a", "b"), ..., seed = 1)
}
