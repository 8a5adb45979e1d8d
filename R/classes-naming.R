#' Name and reorder classes
#'
#' The names and the order are carried into every table, plot and report of the fit. Nothing is
#' fitted again.
#'
#' Both belong to the chosen model and class count. The fit's other candidates have other classes,
#' so they keep their numbers.
#'
#' @param fit A result of [fit_mixture()] or [fit_fmm()].
#' @param names A name for each class, in the classes' present order, or `NULL` to go back to
#'   numbers. To name some only, say which: `c("2" = "Advanced")`.
#' @param order The classes' present numbers or names, in the order that you want.
#' @param by Instead of `order`, one of the fit's variables: classes then run from its lowest mean
#'   to its highest.
#' @param decreasing Whether to reverse the order.
#' @return The fit. Classes without names are numbered anew.
#' @seealso [typical_cases()] and [cross_classes()], which help to find names.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' fit <- reorder_classes(fit, by = "eruptions")
#' fit <- name_classes(fit, c("Short", "Long"))
#' head(round(posterior(fit), 3))
#' @export
name_classes <- function(fit, names) {
  fit <- as_fit(fit)
  if (missing(names)) fail("argument", "`names` is missing. Give a name for each class.")
  labels <- if (is.null(names)) as.character(seq_len(fit$classes)) else read_class_names(names, fit)
  set_parameters(fit, label_parameters(fit$parameters, labels))
}

read_class_names <- function(given, fit) {
  labels <- class_labels(fit)
  if (!(is.character(given) || is.factor(given)) || anyNA(given) || !all(nzchar(trimws(as_text(given))))) {
    fail("argument", "`names` must be text, with none missing or empty.")
  }
  classes <- seq_len(fit$classes)
  at <- if (is.null(names(given))) classes else find_classes(names(given), fit, "names")
  if (length(given) != length(at)) {
    fail("argument", "The fit has %s, but there are %d `names`.", count_of_classes(fit$classes), length(given))
  }
  labels[at] <- as_text(given)
  if (anyDuplicated(labels)) {
    fail("argument", "Each class needs its own name, but %s is used twice.", quote_names(labels[anyDuplicated(labels)]))
  }
  labels[classes]
}

find_classes <- function(classes, fit, argument) {
  labels <- class_labels(fit)[seq_len(fit$classes)]
  at <- match_classes(classes, labels)
  if (anyNA(at) || anyDuplicated(at)) {
    fail("argument", "`%s` must refer to the classes %s, and to none twice.", argument, quote_names(labels, 12))
  }
  at
}

#' @rdname name_classes
#' @export
reorder_classes <- function(fit, order = NULL, by = NULL, decreasing = FALSE) {
  fit <- as_fit(fit)
  order <- read_class_order(order, by, fit)
  if (check_flag(decreasing, "decreasing")) order <- rev(order)
  labels <- class_labels(fit)[order]
  is_number <- labels == order
  labels[is_number] <- which(is_number)
  if (anyDuplicated(labels)) fail("argument", "A class has another's number as its name. Rename it first.")
  fit <- renumber_problem(fit, order)
  for (row in which(is_fitted(fit$candidates) & shares_numbering(fit))) {
    fit$candidates[[row]] <- permute_candidate(fit$candidates[[row]], order, fit$problem)
  }
  set_parameters(fit, label_parameters(chosen_candidate(fit)$parameters, labels))
}

read_class_order <- function(classes, by, fit) {
  if (is.null(classes) == is.null(by)) fail("argument", "Give either `order` or `by`.")
  if (!is.null(by)) {
    if (!is_name(by) || !by %in% fit$variables) {
      fail("argument", "`by` must be one of the fit's variables: %s.", quote_names(fit$variables))
    }
    return(order(fit$parameters$means[by, ]))
  }
  at <- find_classes(classes, fit, "order")
  if (length(at) != fit$classes) fail("argument", "`order` must list all %s.", count_of_classes(fit$classes))
  at
}

# Constraints with a value for each class belong to all candidates, which must then move together.
shares_numbering <- function(fit) {
  has_values_by_class <- any(lengths(lapply(fit$problem$constraints, `[[`, "values")) > 1)
  has_values_by_class | seq_along(fit$candidates) == fit$chosen
}

renumber_problem <- function(fit, order) {
  if (!is.null(fit$problem$labels)) fail("argument", "Known classes keep the order of their labels.")
  for (at in seq_along(fit$problem$constraints)) {
    values <- fit$problem$constraints[[at]]$values
    if (length(values) > 1) fit$problem$constraints[[at]]$values <- values[order]
  }
  fit
}

permute_candidate <- function(candidate, order, problem) {
  with_noise <- union(order, seq_along(candidate$parameters$proportions))
  candidate$modal_sizes <- candidate$modal_sizes[with_noise]
  request <- list(model = candidate$model, parameters = candidate$parameters, order = order)
  parameters <- call_engine("renumber", c(problem, request))
  if (is.null(parameters)) {
    fail("argument", "This model's constraints tell its classes apart, so they keep their order. You can name them.")
  }
  candidate$parameters <- shape_parameters(parameters, problem)
  candidate
}

# Every array of parameters has the classes on its last dimension.
label_parameters <- function(parameters, labels) {
  lapply(parameters, function(values) {
    if (is.null(dim(values))) {
      names(values)[seq_along(labels)] <- labels
    } else {
      dimnames(values)[[length(dim(values))]] <- labels
    }
    values
  })
}

set_parameters <- function(fit, parameters) {
  fit$candidates[[fit$chosen]]$parameters <- parameters
  fit$parameters <- parameters
  fit
}
