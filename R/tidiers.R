#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

# broom fixes the argument names.
# nolint start: object_name_linter.

#' Tidy a fit
#'
#' @param x A result of [fit_mixture()].
#' @param conf.int,conf.level Whether to add intervals, and their level.
#' @param data The data to add columns to: by default the fit's.
#' @param ... Ignored, as is broom's convention.
#' @inheritParams vcov.latentmix_fit
#' @inheritParams posterior
#' @return Data frames. `tidy()` has a row for each parameter, and no test for proportions and
#'   variances, whose range ends at 0. `glance()` has one row for the chosen model. `augment()`
#'   adds each row's `.class`, its `.uncertainty`, and a `.probability_` for each class. For the
#'   [auto_family], `.stray` marks the rows that are more likely strays than not.
#'
#'   Tests, [diagnostics()], studies and plans have a `tidy()` too, which gives their main table.
#' @examples
#' fit <- fit_mixture(faithful, classes = 2, model = "VVV", seed = 1)
#' tidy(fit, conf.int = TRUE)
#' glance(fit)
#' head(augment(fit))
#' @export
tidy.latentmix_fit <- function(x, conf.int = FALSE, conf.level = 0.95, type = c("robust", "observed", "outer"), ...) {
  fit <- as_fit(x)
  estimates <- estimates_with_covariance(fit, fit_covariance(fit, type))
  warn_unidentified(estimates)
  estimates <- with_defined(estimates, fit)
  table <- estimates$table
  table$class <- class_column(fit, table$class)
  tests <- wald_columns(table$estimate, estimates$variance, estimates$degrees)
  is_bounded <- table$range != "real"
  tests[c("statistic", "p.value")] <- lapply(tests[c("statistic", "p.value")], replace, is_bounded, NA)
  interval <- if (check_flag(conf.int, "conf.int")) bounded_interval(estimates, conf.level)
  names <- table[c("term", "class", "kind", "variable", if (!all(is.na(table$level))) "level")]
  as_result_table(new_frame(c(names, tests, interval)), "Estimates")
}

# nolint end

#' @rdname tidy.latentmix_fit
#' @export
glance.latentmix_fit <- function(x, ...) {
  row <- as.list(fit_table(x)[x$chosen, ])
  names(row)[match(c("loglik", "npar"), names(row))] <- c("logLik", "df")
  new_frame(c(row, nobs = x$n))
}

#' @rdname tidy.latentmix_fit
#' @export
augment.latentmix_fit <- function(x, data = NULL, newdata = NULL, ...) {
  frame <- match_new_data(newdata %||% data %||% x$data, family_of(x$problem)$data_names(x))
  probabilities <- predict(x, newdata %||% data, type = "posterior")
  class <- modal_class(probabilities)
  frame$.class <- factor(class, seq_len(ncol(probabilities)), colnames(probabilities))
  frame$.uncertainty <- 1 - probabilities[cbind(seq_along(class), class)]
  if (has_shape(x)) {
    frame$.stray <- is_stray(x, if (is.null(newdata %||% data)) x$problem else problem_for_rows(x, frame))
  }
  frame[paste0(".probability_", colnames(probabilities))] <- matrix_columns(probabilities, "")
  frame
}

#' @export
tidy.latentmix_table <- function(x, ...) {
  new_frame(c(x), nrow(x))
}

#' @export
tidy.latentmix_boot_lrt <- tidy.latentmix_table

#' @export
tidy.latentmix_study_summary <- tidy.latentmix_table

#' @export
tidy.latentmix_study_anova <- tidy.latentmix_table

#' @export
tidy.latentmix_diagnostics <- function(x, ...) {
  x$classes
}

#' @export
tidy.latentmix_study <- function(x, ...) {
  x$replications
}

#' @export
tidy.latentmix_plan <- function(x, ...) {
  x$curve
}

#' @export
tidy.latentmix_mclustLRT <- function(x, ...) {
  new_frame(list(model = rep(x$modelName, length(x$G)), null_classes = x$G, statistic = x$obs, p.value = x$p.value))
}

#' @export
tidy.latentmix_population <- function(x, ...) {
  values <- coef(x)
  new_frame(list(term = names(values), value = unname(values)))
}

#' @export
tidy.latentmix_mclust_table <- function(x, ...) {
  new_frame(list(model = colnames(x)[col(x)], classes = as.integer(rownames(x))[row(x)], value = as.vector(x)))
}

#' @export
tidy.latentmix_MclustBootstrap <- function(x, ...) {
  errors <- summary(x, what = "se")[c("pro", "mean", "variance")]
  new_frame(list(term = names(unlist(lapply(errors, c))), std.error = unlist(errors, use.names = FALSE)))
}
