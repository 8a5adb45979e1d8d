#' Compare and recode classifications
#'
#' `adjustedRandIndex()` measures how well two classifications agree, from about 0 by chance to 1
#' (Hubert and Arabie 1985). `classError()` finds the rows on which they differ once their classes
#' are matched one to one in the best way. `unmap()` turns classes into a matrix of zeros and ones.
#'
#' @param x,y,classification,class A class for each row. The Rand index skips rows where either is
#'   missing.
#' @param groups The classes, in the order of the columns; by default those that occur, sorted.
#' @param noise The class that stands for noise. Its column comes last.
#' @inheritParams me
#' @return `classError()`: a list of the `misclassified` rows and the `errorRate`.
#' @examples
#' classes <- Mclust(iris[1:4], 3, "VEV")$classification
#' adjustedRandIndex(classes, iris$Species)
#' classError(classes, iris$Species)
#' unmap(c("b", "a", "b"))
#' @export
adjustedRandIndex <- function(x, y) { # nolint: object_name_linter.
  check_paired_labels(x, y)
  is_known <- !is.na(x) & !is.na(y)
  if (!any(is_known)) fail("data", "No row has a class in both classifications.")
  codes <- list(first = label_codes(x[is_known]), second = label_codes(y[is_known]))
  call_engine("mclust_rand_index", codes)
}

#' @rdname adjustedRandIndex
#' @export
classError <- function(classification, class) { # nolint: object_name_linter.
  check_paired_labels(classification, class)
  found <- label_codes(classification)
  known <- label_codes(class)
  size <- check_count(max(found, known), "the number of classes", 2000)
  agreements <- matrix(tabulate(found + size * (known - 1), size^2), size)
  matched <- call_engine("assign", list(costs = max(agreements) - agreements + 0, size = size))
  wrong <- which(matched[found] != known)
  list(misclassified = wrong, errorRate = length(wrong) / length(known))
}

#' @rdname adjustedRandIndex
#' @export
unmap <- function(classification, groups = NULL, noise = NULL, ...) {
  check_result_dots(...)
  if (!is.atomic(classification) || length(classification) == 0 || anyNA(classification)) {
    fail("argument", "`classification` must give a class for each row.")
  }
  groups <- as.vector(groups %||% sort(unique(c(classification))))
  unknown <- setdiff(c(as.vector(classification), noise), groups)
  if (length(unknown) > 0) fail("argument", "%s is not among the `groups`.", quote_names(unknown))
  # Unlike indicator_matrix(), this has no limit on the classes, which may be speakers or words.
  1 * outer(unname(as.vector(classification)), c(setdiff(groups, noise), noise), "==")
}

label_codes <- function(labels) {
  labels <- as.vector(labels)
  match(labels, unique(labels))
}

check_paired_labels <- function(first, second) {
  if (!is.atomic(first) || !is.atomic(second) || length(first) != length(second) || length(first) == 0) {
    fail("argument", "The two classifications must be vectors of the same length.")
  }
}
