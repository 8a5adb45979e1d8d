#' Class probabilities and predictions
#'
#' `posterior()` gives each row's probability of belonging to each class. `predict()` also gives
#' the most probable class or the mixture's density, for the fitted rows or for new ones.
#'
#' @param fit,object A result of [fit_mixture()].
#' @param newdata New rows. Columns are matched by name, or by position if they have no names.
#' @param type What to return for each row.
#' @param ... Must be empty.
#' @return A matrix with a row for each input row and a column for each class; for `"class"` and
#'   `"density"`, a vector. Classes are numbers, or a factor after [name_classes()].
#'   Rows with no value on any variable, or without a covariate, get `NA`.
#' @examples
#' fit <- fit_mixture(iris, classes = 3, model = "VVV", variables = 1:4, seed = 1)
#' head(round(posterior(fit), 3))
#' table(predict(fit), iris$Species)
#' @export
posterior <- function(fit) {
  predict(as_fit(fit), type = "posterior")
}

#' @rdname posterior
#' @export
predict.latentmix_fit <- function(object, newdata = NULL, type = c("class", "posterior", "density"), ...) {
  check_no_dots(...)
  fit <- as_fit(object)
  type <- check_choice(type, "type", c("class", "posterior", "density"))
  frame <- if (is.null(newdata)) fit$data else match_new_data(newdata, family_of(fit$problem)$data_names(fit))
  if (!is.null(newdata)) warn_missing_codes(named_columns(frame, used_names(fit$problem, fit$design)))
  rows <- evaluate_rows(if (is.null(newdata)) fit$problem else problem_for_rows(fit, frame), fit$model, fit$parameters)
  switch(type,
    class = class_column(fit, modal_class(rows$posterior)),
    density = exp(rows$log_density),
    posterior = {
      row_names <- if (.row_names_info(frame) > 0) rownames(frame)
      dimnames(rows$posterior) <- list(row_names, names(fit$parameters$proportions))
      rows$posterior
    }
  )
}

problem_for_rows <- function(fit, frame) {
  problem <- fit$problem
  design <- frozen_covariates(fit)
  if (!is.null(design)) check_new_covariates(design, frame, fit$data)
  rows <- family_of(problem)$read_rows(frame, fit)
  problem[names(rows)] <- rows
  problem <- read_new_units(problem, frame)
  problem$covariates <- design_columns(design, spread_over_units(frame, design$terms, problem$units))
  problem$labels <- NULL
  problem
}

evaluate_rows <- function(problem, model, parameters) {
  row_count <- NROW(problem$whole %||% problem$columns[[1]])
  problem <- c(problem[!names(problem) %in% c("weights", "frequencies", "clusters")], unit_evidence(problem))
  rows <- if (sample_size(problem) == 0) {
    unknown <- rep(NA_real_, row_count)
    list(posterior = matrix(unknown, row_count, length(parameters$proportions)), log_density = unknown, loglik = 0)
  } else {
    call_engine("posterior", c(problem, list(model = model, parameters = parameters)))
  }
  rows$posterior <- share_posterior(rows$posterior, problem$units)
  rows
}

modal_class <- function(posterior) {
  max.col(posterior, ties.method = "first")
}

match_new_data <- function(newdata, variables) {
  # A plain vector is a column for one variable, and a row for several.
  is_vector <- is.atomic(newdata) && is.null(dim(newdata))
  if (is_vector && length(variables) > 1) newdata <- t(newdata)
  frame <- as_plain_frame(newdata, "newdata")
  if (is.null(colnames(newdata)) && ncol(frame) == length(variables)) names(frame) <- variables
  check_columns_exist(variables, frame, "newdata")
  check_variables(variables, frame)
  frame
}
