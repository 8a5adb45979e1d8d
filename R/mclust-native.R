# The native fit behind a result of Mclust() or gpcm(), with the same class numbers.
native_fit <- function(fit) {
  chosen <- attr(fit, "chosen", exact = TRUE)
  if (chosen$classes == 0) fail("argument", "This fit has only noise, and no classes.")
  native <- as_native_fit(attr(fit, "fits", exact = TRUE) %||% table_fits(fit$BIC))
  if (identical(unclass(native)[names(chosen)], chosen)) return(native)
  choose_fit(native, chosen$classes, chosen$model)
}

as_native_fit <- function(fits) {
  problem <- fits$problem
  candidates <- unname(fits$candidates[field(fits$candidates, "classes", 0L) > 0])
  lacking <- which(is.na(field(candidates, "one_class_loglik")))
  if (length(lacking) > 0 && is.null(problem$labels)) {
    models <- field(candidates[lacking], "model", "")
    baselines <- search_candidates(problem, unique(models), 1L, em_control(1e-10), seed = 0)$candidates
    loglik <- field(baselines, "loglik")[match(models, unique(models))]
    candidates[lacking] <- Map(replace, candidates[lacking], "one_class_loglik", loglik)
  }
  fits$candidates <- candidates
  row_names <- if (!anyDuplicated(fits$rows) && !anyNA(fits$rows)) fits$rows
  new_fit(fits, problem, new_frame(problem$columns, row_names = row_names), fits$seed)
}

# The generics that mclust has no methods for answer as they do for a native fit. Those of its
# methods that begin with as_fit() serve as they are.
#' @rawNamespace S3method(coef, latentmix_Mclust, coef.latentmix_fit)
#' @rawNamespace S3method(vcov, latentmix_Mclust, vcov.latentmix_fit)
#' @rawNamespace S3method(confint, latentmix_Mclust, confint.latentmix_fit)
#' @rawNamespace S3method(anova, latentmix_Mclust, anova.latentmix_fit)
#' @rawNamespace S3method(simulate, latentmix_gpcm, simulate.latentmix_fit)
NULL

#' @export
nobs.latentmix_Mclust <- function(object, ...) {
  nobs(native_fit(object), ...)
}

# broom has tidiers for class "Mclust", which scripts expect; other fits get the native ones.
has_broom_tidiers <- function(x) {
  inherits(x, "Mclust") && requireNamespace("broom", quietly = TRUE)
}

#' @export
tidy.latentmix_Mclust <- function(x, ...) {
  if (has_broom_tidiers(x)) NextMethod() else tidy(native_fit(x), ...)
}

#' @export
glance.latentmix_Mclust <- function(x, ...) {
  if (has_broom_tidiers(x)) NextMethod() else glance(native_fit(x), ...)
}

#' @export
augment.latentmix_Mclust <- function(x, ...) {
  if (has_broom_tidiers(x)) NextMethod() else augment(native_fit(x), ...)
}
