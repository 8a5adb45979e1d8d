#' The most typical cases of each class
#'
#' Lists the rows that belong most clearly to each class, with their identifiers and whatever else
#' the data say about them. Only rows that have the class as their most probable one are listed.
#'
#' The most probable members of a class are often its most extreme ones, since they lie farthest
#' from the other classes. `by = "density"` lists those at its centre instead.
#'
#' @inheritParams name_classes
#' @param n The most rows to list for each class.
#' @param columns The columns of the data to show; by default all.
#' @param by `"probability"` for the highest probability of belonging to the class, or `"density"`
#'   for the values that are most likely within it.
#' @inheritParams three_step
#' @return A data frame with the `.class`, the `.row` of the data (its name, if rows have names),
#'   the `.probability` of that class, and the `columns`.
#' @examples
#' fit <- fit_mixture(iris, classes = 3, model = "VVV", variables = 1:4, seed = 1)
#' typical_cases(fit, n = 3)
#' typical_cases(fit, n = 3, columns = "Species", by = "density")
#' @export
typical_cases <- function(fit, n = 10, columns = NULL, by = c("probability", "density"), data = NULL) {
  fit <- as_fit(fit)
  n <- check_count(n, "n", .Machine$integer.max)
  by <- check_choice(by, "by", c("probability", "density"))
  frame <- describing_frame(fit, data)
  columns <- select_columns(rlang::enquo(columns), frame)
  if (!is.null(columns)) frame <- frame[check_variables(columns, frame)]
  evaluated <- evaluate_rows(fit$problem, fit$model, fit$parameters)
  rows <- which(case_weights(fit$problem) > 0)
  class <- modal_class(evaluated$posterior)[rows]
  probability <- evaluated$posterior[cbind(rows, class)]
  log_density <- evaluated$log_density[rows] + log(probability / prior_probabilities(fit)[cbind(rows, class)])
  ranking <- if (by == "probability") {
    order(class, -probability, -log_density)
  } else {
    # Densities of different numbers of values cannot be compared, so complete rows come first.
    order(class, Reduce(`+`, lapply(fit$problem$columns, is.na))[rows], -log_density)
  }
  best <- ranking[sequence(tabulate(class)) <= n]
  row_names <- if (.row_names_info(frame) > 0) rownames(frame)[rows[best]] else rows[best]
  found <- list(.class = class_column(fit, class[best]), .row = row_names, .probability = probability[best])
  cases <- new_frame(c(found, take_frame_rows(frame[!names(frame) %in% names(found)], rows[best])))
  as_result_table(cases, "The most typical cases of each class", "latentmix_cases")
}

describing_frame <- function(fit, data) {
  check_has_rows(fit, "Descriptions of cases")
  if (is.null(data)) fit$data else line_up_rows(data, fit)
}

# Each row's class probabilities before its indicators are seen.
prior_probabilities <- function(fit) {
  proportions <- fit$parameters$proportions
  if (is.null(fit$parameters$logits)) {
    return(matrix(proportions, length(fit$problem$columns[[1]]), length(proportions), byrow = TRUE))
  }
  class_probabilities(do.call(cbind, unname(fit$problem$covariates)), fit$parameters$logits)
}
