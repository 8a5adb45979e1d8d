# Sentences about whatever should make a user doubt the chosen fit.
fit_concerns <- function(fit) {
  own <- family_of(fit$problem)$concerns(fit)
  if (has_groups(fit)) return(own)
  candidate <- chosen_candidate(fit)
  c(
    one_class_concern(fit), edge_concern(fit), search_concern(candidate), size_concerns(fit), set_aside_concern(fit),
    own, separation_note(parameter_table(fit)$term[is_separated(fit)]), few_clusters_note(fit$problem)
  )
}

few_clusters_note <- function(problem) {
  has_only_units <- is.null(problem$clusters) && !is.null(problem$units)
  if ((if (has_only_units) sample_size(problem) else cluster_count(problem)) %in% 2:29) {
    sprintf("With fewer than 30 %s, standard errors tend to be too small.", if (has_only_units) "units" else "clusters")
  }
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
  c(
    if (!candidate$converged) "The fit did not converge; it may have more classes than the data support.",
    if (candidate$classes > 1 && candidate$maxima$count[1] == 1) {
      "Only one start reached this maximum, so there may be a better one. Try more `starts`."
    }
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
