# How classes are referred to: by their numbers, until name_classes() gives them names.

# A label for each column of the posterior, so a noise class comes last.
class_labels <- function(fit) {
  names(fit$parameters$proportions)
}

has_class_names <- function(fit) {
  !identical(class_labels(fit)[seq_len(fit$classes)], as.character(seq_len(fit$classes)))
}

# Class numbers as a table shows them: unchanged, or a factor of their names.
class_column <- function(fit, numbers) {
  if (has_class_names(fit)) class_factor(fit, numbers) else numbers
}

class_factor <- function(fit, numbers) {
  factor(numbers, seq_along(class_labels(fit)), class_labels(fit))
}

# The numbers of classes that are given by number or by label; NA for those that do not exist.
match_classes <- function(classes, labels) {
  if (!is.atomic(classes)) return(NA_integer_)
  text <- as.character(classes)
  numbers <- match(text, seq_along(labels))
  if (is.numeric(classes)) return(numbers)
  # Numbers given as text serve for named classes too.
  by_label <- match(text, labels)
  ifelse(is.na(by_label), numbers, by_label)
}
