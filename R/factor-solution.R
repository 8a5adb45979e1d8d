#' Standardised estimates and factor scores
#'
#' `standardized_solution()` rescales the estimates so that all variables and factors have variance 1
#' within each class or group, like lavaan's `std.all`. `factor_scores()` gives each row's expected
#' factor values (the regression method); in a mixture they are averaged over the row's posterior.
#'
#' @param fit A result of [fit_cfa()] or [fit_fmm()].
#' @param newdata New rows, with the model's variables and its `group`.
#' @inheritParams vcov.latentmix_fit
#' @return `standardized_solution()`: a data frame with delta-method standard errors, and a row for
#'   each class wherever the standardised value differs between them. `factor_scores()`: a matrix
#'   with a row for each input row, which is `NA` if the row cannot be used.
#' @examples
#' fit <- fit_cfa("verbal =~ x4 + x5 + x6", lavaan::HolzingerSwineford1939)
#' standardized_solution(fit)
#' head(factor_scores(fit))
#' @export
standardized_solution <- function(fit, level = 0.95, type = c("robust", "observed", "outer")) {
  fit <- check_factor_fit(fit)
  covariance <- fit_covariance(fit, check_covariance_type(type, fit))
  given <- given_moments(fit)
  values <- fit$parameters$values
  estimate <- standardize(fit, values, given)
  root <- utils::tail(covariance$root(), length(values))
  moved <- function(by) as.vector(standardize(fit, values + as.vector(root %*% by), given))
  variance <- rowSums(numeric_jacobian(moved, numeric(ncol(root)), 1e-4)^2)
  variance[utils::tail(covariance$is_unidentified, length(values))] <- NA
  variance[variance < 1e-18] <- 0
  family <- fit$problem$family
  differs <- rowSums(abs(estimate - estimate[, 1]) > 1e-12, na.rm = TRUE) > 0
  is_shown <- (differs | col(values) == 1) & family$term %in% shown_slots(fit)$variable
  at <- which(is_shown)[order(row(values)[is_shown])]
  slot <- row(values)[at]
  class <- ifelse(differs[slot], col(values)[at], NA_integer_)
  table <- new_frame(c(
    list(term = paste0(family$term[slot], ifelse(is.na(class), "", sprintf("[%s]", class_labels(fit)[class])))),
    lapply(family[c("lhs", "op", "rhs")], `[`, slot), list(class = class_column(fit, class)),
    wald_columns(estimate[at], variance[at], fit$problem), wald_interval(estimate[at], variance[at], level, fit$problem)
  ))
  as_result_table(table, "Standardised estimates")
}

# For each class, the nodes' `covariance` given the covariates and their `regressions` on 1 and those.
implied_nodes <- function(family, values) {
  lapply(call_engine("factor_implied", list(family = family, values = values)), lapply, matrix, family$nodes)
}

# The mean and covariance of columns under weights, or nothing without columns.
weighted_moments <- function(columns, weights) {
  if (length(columns) == 0) return(list(center = numeric(), cov = matrix(0, 0, 0)))
  stats::cov.wt(do.call(cbind, columns)[weights > 0, , drop = FALSE], weights[weights > 0], method = "ML")
}

# The covariates' moments in each group, or in all rows.
given_moments <- function(fit) {
  weights <- row_weights(fit$problem)
  in_class <- function(class) weighted_moments(fit$problem$given, weights * (class == (fit$problem$labels %||% class)))
  lapply(seq_len(fit$classes), in_class)
}

# The moments of the nodes and then the covariates.
joint_moments <- function(implied, given) {
  slopes <- rbind(implied$regressions[, -1, drop = FALSE], diag(length(given$center)))
  covariance <- slopes %*% tcrossprod(given$cov, slopes)
  nodes <- seq_len(nrow(implied$covariance))
  covariance[nodes, nodes] <- covariance[nodes, nodes] + implied$covariance
  list(center = c(implied$regressions[, 1], 0 * given$center) + drop(slopes %*% given$center), cov = covariance)
}

with_factor_moments <- function(parameters, problem) {
  given <- weighted_moments(problem$given, row_weights(problem))
  moments <- lapply(implied_nodes(problem$family, parameters$values), joint_moments, given)
  at <- seq_along(problem$columns)
  parameters$means <- unlist(lapply(moments, function(class) class$center[at]))
  parameters$covariances <- unlist(lapply(moments, function(class) class$cov[at, at]))
  parameters
}

# Slots by classes. A covariance becomes the correlation of the residuals.
standardize <- function(fit, values, given) {
  family <- fit$problem$family
  is_pair <- family$matrix == 3L & family$to != family$from
  of_class <- function(implied, given, values) {
    variances <- diag(joint_moments(implied, given)$cov)
    sd <- sqrt(replace(variances, variances <= 0, NA))
    from <- c(1, sd)[1 + family$from + (family$op == "~" & family$matrix == 2L) * family$nodes]
    own <- values[family$matrix == 3L & !is_pair]
    own <- sqrt(replace(own, own <= 0, NA))
    scaled <- values / sd[family$to] * ifelse(family$matrix == 3L, 1 / from, from)
    replace(scaled, is_pair, values[is_pair] / (own[family$to[is_pair]] * own[family$from[is_pair]]))
  }
  do.call(cbind, Map(of_class, implied_nodes(family, values), given, lapply(asplit(values, 2), as.vector)))
}

#' @rdname standardized_solution
#' @export
factor_scores <- function(fit, newdata = NULL) {
  fit <- check_factor_fit(fit)
  frame <- if (is.null(newdata)) fit$data else match_new_data(newdata, fit$variables)
  if (is_cfa(fit) && is.null(newdata)) check_has_rows(fit, "Factor scores")
  rows <- read_factor_columns(frame, fit$variables, names(fit$problem$given))
  posterior <- if (is_cfa(fit)) group_matrix(fit, frame) else predict(fit, newdata, "posterior")
  values <- do.call(cbind, rows$columns)
  given <- do.call(cbind, c(list(rep(1, nrow(frame))), rows$given))
  patterns <- split(seq_len(nrow(frame)), do.call(paste0, unname(lapply(rows$columns, function(y) 0L + is.na(y)))))
  in_class <- lapply(implied_nodes(fit$problem$family, fit$parameters$values), class_scores, values, given, patterns)
  scores <- Reduce(`+`, Map(`*`, in_class, lapply(asplit(posterior, 2), as.vector)))
  dimnames(scores) <- list(if (.row_names_info(frame) > 0) rownames(frame), fit$problem$family$factors)
  scores
}

class_scores <- function(implied, values, given, patterns) {
  means <- tcrossprod(given, implied$regressions)
  factors <- -seq_len(ncol(values))
  scores <- means[, factors, drop = FALSE]
  for (rows in patterns) {
    seen <- which(!is.na(values[rows[1], ]))
    residuals <- values[rows, seen, drop = FALSE] - means[rows, seen, drop = FALSE]
    scores[rows, ] <- if (length(seen) == 0) NA else scores[rows, , drop = FALSE] + residuals %*%
      chol2inv(chol(implied$covariance[seen, seen])) %*% implied$covariance[seen, factors, drop = FALSE]
  }
  scores
}
