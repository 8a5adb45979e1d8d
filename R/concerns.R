# Sentences about whatever should make a user doubt the chosen fit, the gravest first. Those that are
# named "remark" only describe the fit.
fit_concerns <- function(fit) {
  concerns <- family_of(fit$problem)$concerns(fit)
  if (has_groups(fit)) return(concerns)
  candidate <- chosen_candidate(fit)
  table <- parameter_table(fit)
  concerns <- c(
    if (!candidate$converged) "The fit did not converge; the data may support fewer classes. Try fewer `classes`.",
    one_class_concern(fit), concerns, separation_note(table$term[is_separated(fit, table)]), edge_concern(fit),
    size_concerns(fit), search_concern(candidate), remark = set_aside_concern(fit)
  )
  unname(concerns[order(startsWith(rlang::names2(concerns), "remark"))])
}

# A printed fit shows no more notes than this.
most_notes <- 3

print_gravest <- function(notes) {
  print_notes(utils::head(notes, most_notes))
  more <- length(notes) - most_notes
  if (more > 0) writeLines(sprintf("summary() has %s.", count_of(more, "more note")))
}

edge_concern <- function(fit) {
  counts <- range(field(fit$candidates, "classes", 0L))
  if (counts[1] == counts[2] || is.na(fit$chosen_by)) return(NULL)
  template <- "The best class count is the %s that was tried, at the edge of the grid. Try %s."
  c(
    if (fit$classes == counts[2]) sprintf(template, "largest", "more `classes`"),
    if (fit$classes == counts[1] && fit$classes > 1) sprintf(template, "smallest", "fewer `classes`")
  )
}

search_concern <- function(candidate) {
  if (candidate$classes == 1 || candidate$maxima$count[1] > 1) return(NULL)
  sprintf(
    "Only one start reached this maximum, so there may be a better one. Try more `starts`, such as %d.",
    as.integer(min(signif(10 * max(candidate$starts, 10), 1), limits$starts))
  )
}

size_concerns <- function(fit) {
  classes <- seq_len(fit$classes)
  proportions <- fit$parameters$proportions[classes]
  is_empty <- chosen_candidate(fit)$modal_sizes[classes] == 0
  is_small <- !is_empty & fit$classes > 1 & (proportions < 0.01 | proportions * fit$n < 10)
  labels <- class_labels(fit)[classes]
  noun <- case_noun(fit$problem)
  c(
    sprintf("Class %s is empty: it is not the most probable class of any %s.", labels[is_empty], noun),
    sprintf(
      "Class %s is small (%.1f %ss, %.1f%%) and may be a few outliers.",
      labels[is_small], fit$n * proportions[is_small], noun, 100 * proportions[is_small]
    )
  )
}
