# Where a confirmatory factor analysis, whose classes are known groups, differs from other fits.

cfa_family <- function() {
  own <- list(
    title = function(fit) "Confirmatory factor analysis", has_groups = TRUE, subclass = "latentmix_cfa",
    finish_candidates = name_groups, error_types = cfa_covariance_choices, heading = cfa_heading,
    concerns = cfa_concerns
  )
  c(own, factor_family())
}

#' @export
print.latentmix_cfa <- function(x, digits = 3, ...) {
  cat(fit_heading(x), sep = "\n")
  indices <- try_fit_indices(x)
  if (is.data.frame(indices)) print_section("Fit", format_indices(indices), row.names = FALSE)
  table <- shown_slots(x)
  table <- table[table$kind == "loading", c("term", "estimate")]
  if (nrow(table) > 0) print_section("Loadings", round(stats::setNames(table$estimate, table$term), digits))
  defined <- defined_table(estimates_without_covariance(reported_estimates(x)), x)
  if (!is.null(defined)) print_section("Defined", round(stats::setNames(defined$estimate, defined$term), digits))
  print_gravest(c(undetermined_note(x), fit_concerns(x), if (is.character(indices)) indices))
  invisible(x)
}

cfa_heading <- function(fit) {
  family <- fit$problem$family
  candidate <- chosen_candidate(fit)
  c(
    if (family$has_rows) describe_rows(fit$problem) else "From summary moments",
    if (fit$classes > 1) paste("Groups:", enumerate(with_reference(sprintf("`%s`", class_labels(fit))))),
    sprintf(
      "%s by %s, %s a mean structure", describe_factor_model(fit), family$estimator,
      if (family$has_means) "with" else "without"
    ),
    sprintf("Log-likelihood %.3f with %s", fit$loglik, count_of(candidate$npar, "parameter"))
  )
}

with_reference <- function(groups) {
  replace(groups, 1, paste(groups[1], "(the reference)"))
}

cfa_concerns <- function(fit) {
  unconverged <- "The fit did not converge, so its estimates mean little. A factor may be too weak for these data."
  c(if (!chosen_candidate(fit)$converged) unconverged, improper_note(fit))
}

undetermined_note <- function(fit) {
  covariance <- tryCatch(fit_covariance(fit), latentmix_error = function(error) NULL)
  if (!is.null(covariance)) unidentified_note(estimates_with_covariance(fit, covariance)$unidentified)
}

cfa_covariance_choices <- function(problem) {
  has_rows <- problem$family$has_rows
  is_ml <- problem$family$estimator == "ML"
  is_complete <- !any(vapply(usable_columns(problem), anyNA, TRUE))
  c(if (has_rows) "robust", if (is_complete) "expected", if (is_ml) "observed", if (is_ml && has_rows) "outer")
}

is_least_squares <- function(fit) {
  identical(fit$problem$family$estimator, "ULS")
}

#' @rdname fit_cfa
#' @param object,x A result of `fit_cfa()`.
#' @param newdata New rows.
#' @param type What `predict()` gives for each row: its factor `"scores"`, or its `"density"`.
#' @export
predict.latentmix_cfa <- function(object, newdata = NULL, type = c("scores", "density"), ...) {
  check_no_dots(...)
  choices <- c("scores", "density", "posterior", "class")
  type <- if (missing(type)) "scores" else check_choice(type, "type", choices)
  if (type == "scores") return(factor_scores(object, newdata))
  if (is.null(newdata)) check_has_rows(object, "Predictions")
  if (!is.null(newdata) && object$classes > 1) {
    return(predict.latentmix_fit(with_group_rows(object, match_new_data(newdata, object$variables)), NULL, type))
  }
  predict.latentmix_fit(object, newdata, type)
}

with_group_rows <- function(fit, frame) {
  labels <- drop(group_matrix(fit, frame) %*% seq_len(fit$classes))
  if (anyNA(labels)) fail("data", "`%s` is missing in row %d.", fit$group, which.max(is.na(labels)))
  fit$problem <- c(family_of(fit$problem)$read_rows(frame, fit), fit$problem["family"], list(labels = labels))
  fit$data <- frame
  fit
}

#' @rdname fit_cfa
#' @export
augment.latentmix_cfa <- function(x, data = NULL, newdata = NULL, ...) {
  scores <- factor_scores(x, newdata %||% data)
  frame <- match_new_data(newdata %||% data %||% x$data, x$variables)
  frame[paste0(".score_", colnames(scores))] <- matrix_columns(scores, "")
  frame
}

#' @export
glance.latentmix_cfa <- function(x, ...) {
  row <- NextMethod()[c("logLik", "df", "AIC", "BIC", "saBIC", "status", "nobs")]
  indices <- try_fit_indices(x)
  if (is.character(indices)) return(row)
  indices <- indices[nrow(indices), c("chisq", "df", "p_value", "CFI", "TLI", "RMSEA", "SRMR")]
  new_frame(c(row, stats::setNames(indices, replace(names(indices), 2:3, c("df.residual", "p.value")))))
}

# Each group is drawn by itself, in its share of `n`.
#' @export
simulate.latentmix_cfa <- function(object, nsim = 1, seed = NULL, n = nobs(object), ...) {
  if (!is.null(object$problem$given)) check_has_rows(object, "Samples with covariates")
  if (object$classes == 1) return(NextMethod())
  ends <- round(cumsum(chosen_candidate(object)$modal_sizes) * check_count(n, "n", limits$simulated_values) / object$n)
  sizes <- diff(c(0, ends))
  seed <- check_seed(seed)
  of_group <- function(group) {
    own <- object
    own$problem$weights <- row_weights(object$problem) * (object$problem$labels == group)
    own$problem$labels <- NULL
    own$parameters$proportions[] <- seq_len(object$classes) == group
    drawn <- simulate.latentmix_fit(own, nsim, (seed * limits$classes + group) %% 2^52, sizes[group], ...)
    label <- stats::setNames(list(class_factor(object, group)), object$group %||% ".group")
    lapply(if (nsim == 1) list(drawn) else drawn, cbind, label)
  }
  frames <- do.call(Map, c(rbind, lapply(which(sizes > 0), of_group)))
  if (nsim == 1) frames[[1]] else frames
}
