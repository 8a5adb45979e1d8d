#' Fit Gaussian mixtures with the interface of mixture's gpcm()
#'
#' Fits each model with each number of classes and returns the fit with the best BIC.
#' [fit_table()], [posterior()], [choose_fit()] and [boot_lrt()] accept the result.
#'
#' @param data A numeric matrix or data frame.
#' @param G The numbers of classes.
#' @param mnames The model codes; by default all 14. See [fit_mixture()].
#' @param start 2 for the search of [fit_mixture()], which includes k-means starts; a larger number
#'   for that search with so many starts; 0 or 1 for one start from random class probabilities or
#'   random classes; or a matrix of class probabilities, whose columns then decide `G`.
#' @param label The known class of each row, or 0 where it is unknown. Class counts below the
#'   largest label are skipped.
#' @param veo Whether to fit models that have more parameters than the data have rows.
#' @param nmax The most EM iterations from one start.
#' @param atol The gain in log-likelihood at which a fit has converged.
#' @param da,mtol,mmax,burn,stochastic These steer parts of mixture's algorithm that latentmix does
#'   not have, so any value but the default is an error.
#' @param pprogress Whether a long fit shows a progress bar.
#' @param pwarning Whether to warn of models that could not be fitted.
#' @param seed A whole number, or `NULL` to draw one from R's generator.
#' @return A list of:
#'   * `map`, each row's most probable class, and `z`, its class probabilities;
#'   * `BIC`, an array of class counts by models by `loglik`, `npar` and `BIC` (2 LL - p log(n), so
#'     higher is better);
#'   * `gpar`, with `mu`, `sigma`, `invSigma` and `logdet` for each class, then the proportions `pi`;
#'   * `best_model`, with its `G`, `cov_type`, `BIC`, `loglik`, `nparam`, `status` and `map`;
#'   * `startobject`, which says how the fits were started.
#' @examples
#' fit <- gpcm(as.matrix(faithful), G = 1:3, mnames = c("EEE", "VVV"))
#' summary(fit)
#' fit$gpar$pi
#' @export
# nolint start: object_name_linter.
gpcm <- function(data = NULL, G = 1:3, mnames = NULL, start = 2, label = NULL, veo = FALSE, da = 1,
                 nmax = 1000, atol = 1e-8, mtol = 1e-8, mmax = 10, burn = 5, pprogress = FALSE,
                 pwarning = TRUE, stochastic = FALSE, seed = 123) {
  # nolint end
  check_gpcm_defaults(list(da = da, mtol = mtol, mmax = mmax, burn = burn, stochastic = stochastic))
  data <- read_fit_data(data)
  problem <- list(columns = data$columns)
  problem$labels <- check_gpcm_labels(label, length(data$columns[[1]]))
  models <- check_mclust_models(mnames %||% multivariate_models, length(data$columns))
  counts <- check_mclust_counts(if (is.matrix(start) && missing(G)) ncol(start) else G, has_noise = FALSE)
  cells <- gpcm_cells(problem, models, counts, start, check_flag(veo, "veo"))
  tolerance <- check_number(atol, "atol") / sample_size(problem)
  control <- em_control(tolerance, check_count(nmax, "nmax", .Machine$integer.max))
  seed <- check_seed(seed)
  fits <- with_progress_bar(
    check_flag(pprogress, "pprogress"),
    fit_gpcm(problem, unique(cells$model), unique(cells$classes), start, control, seed)
  )
  fits[c("candidates", "problem", "rows", "seed")] <- list(
    with_keys(fits$candidates)[cells$key], problem, data$rows, seed
  )
  in_mclust_terms(check_independent(fits$candidates, data["columns"]))
  fit <- in_mclust_terms(as_native_fit(fits))
  is_unfitted <- !is_fitted(fits$candidates)
  if (check_flag(pwarning, "pwarning") && any(is_unfitted)) warn_unfitted(fits$candidates[is_unfitted])
  structure(
    describe_gpcm(fit, models, counts, describe_gpcm_start(start)),
    fits = fits, chosen = unclass(fit)[c("model", "classes")],
    # as_fit() knows the second class. Its methods that read mclust's fields are overridden below.
    class = c("latentmix_gpcm", "latentmix_Mclust", "gpcm")
  )
}

check_gpcm_defaults <- function(given) {
  for (name in names(given)) {
    default <- formals(gpcm)[[name]]
    if (!isTRUE(all.equal(given[[name]], default, tolerance = 0))) {
      fail("argument", "latentmix's algorithm has no use for `%s`. Leave it at %s.", name, format(default))
    }
  }
}

check_gpcm_labels <- function(labels, row_count) {
  if (is.null(labels)) return(NULL)
  if (!is_whole(labels) || length(labels) != row_count || any(labels < 0)) {
    fail("argument", "`label` must be a class number, or 0, for each of the %s.", count_of(row_count, "row"))
  }
  if (any(labels > 0)) as.double(labels)
}

# The models and class counts that the start, the labels and `veo` leave to be fitted.
gpcm_cells <- function(problem, models, counts, start, allows_many) {
  if (is.matrix(start)) counts <- intersect(counts, ncol(start))
  if (length(counts) == 0) fail("argument", "`G` must include %d, the columns of `start`.", ncol(start))
  counts <- counts[counts >= max(problem$labels, 1)]
  if (length(counts) == 0) fail("argument", "`G` must reach %g, the largest `label`.", max(problem$labels))
  cells <- table_cells(models, counts)
  sizes <- unlist(Map(nMclustParams, cells$model, length(problem$columns), cells$classes))
  is_kept <- allows_many | sizes <= sample_size(problem)
  if (!any(is_kept)) {
    fail("argument", "Every model has more parameters than there are rows. Set `veo = TRUE`.")
  }
  lapply(cells, `[`, is_kept)
}

fit_gpcm <- function(problem, models, counts, start, control, seed) {
  if (!is.matrix(start)) {
    if (!is_whole(start) || length(start) != 1 || start < 0) {
      fail("argument", "`start` must be 0, 1, 2, a number of starts, or a matrix of class probabilities.")
    }
    starts <- if (start > 2) check_count(start, "start", limits$starts)
    if (start >= 2) return(search_candidates(problem, models, counts, control, seed, starts))
  }
  # Plain steps decide which maximum the user's own start leads to.
  if (is.matrix(start)) control$accelerate_below <- 1e-8
  join_climbs(lapply(counts, function(classes) {
    memberships <- if (is.matrix(start)) start else random_memberships(problem, classes, start == 1, seed)
    memberships <- read_membership_matrix(memberships, "start", problem$columns)
    is_known <- problem$labels > 0
    if (any(is_known)) memberships[is_known, ] <- indicator_matrix(problem$labels[is_known], seq_len(classes))
    climb_from(problem, models, list(classes = classes, memberships = memberships), control)
  }))
}

# Drawn by the engine, so that `seed` leaves R's generator alone.
random_memberships <- function(problem, classes, is_hard, seed) {
  normal <- list(proportions = 1, means = matrix(0, classes), covariances = diag(classes))
  draws <- draw_normal(normal, length(problem$columns[[1]]), seed)[, -1, drop = FALSE]
  if (is_hard) indicator_matrix(modal_class(draws), seq_len(classes)) else stats::pnorm(draws)
}

describe_gpcm_start <- function(start) {
  if (is.matrix(start)) return("matrix")
  if (start > 2) return(paste("search with", count_of(start, "start")))
  c("random soft", "random hard", "search")[start + 1]
}

describe_gpcm <- function(fit, models, counts, start) {
  at <- match(table_cells(models, counts)$key, names(with_keys(fit$candidates)))
  columns <- list(
    loglik = field(fit$candidates, "loglik"), npar = field(fit$candidates, "npar", 0L),
    BIC = criterion_values(fit$candidates, fit$n, "BIC")
  )
  names <- list(counts, models, names(columns))
  z <- unname(posterior(fit))
  map <- modal_class(z)
  of_class <- function(class) {
    sigma <- matrix(fit$parameters$covariances[, , class], length(fit$variables))
    root <- chol(sigma)
    list(
      mu = unname(fit$parameters$means[, class]), sigma = sigma, invSigma = chol2inv(root),
      logdet = 2 * sum(log(diag(root)))
    )
  }
  chosen <- chosen_candidate(fit)
  list(
    map = map, z = z, BIC = array(unlist(lapply(columns, `[`, at)), unname(lengths(names)), names),
    gpar = c(lapply(seq_len(fit$classes), of_class), list(pi = unname(fit$parameters$proportions))),
    best_model = list(
      model_type = candidate_label(chosen), BIC = columns$BIC[fit$chosen], loglik = fit$loglik,
      nparam = chosen$npar, startobject = start, G = fit$classes, cov_type = fit$model,
      status = candidate_status(chosen), map = map
    ),
    startobject = start
  )
}

#' @export
print.latentmix_gpcm <- function(x, ...) {
  cat(sprintf("The best model by BIC (%.3f) is %s.\n", x$best_model$BIC, x$best_model$model_type))
  print_notes(mclust_concerns(x))
  invisible(x)
}

# It prints even within a script or a function, where the value of a call is not shown.
#' @export
summary.latentmix_gpcm <- function(object, ...) {
  check_no_dots(...)
  table <- array(object$BIC[, , "BIC"], dim(object$BIC)[1:2], dimnames(object$BIC)[1:2])
  cat("BIC for each number of components (rows) and covariance structure (columns):\n")
  print(table)
  print(object)
  invisible(table)
}

#' @export
plot.latentmix_gpcm <- function(x, ...) {
  clPairs(native_fit(x)$data, x$map, ...)
  invisible(x)
}

#' @export
predict.latentmix_gpcm <- function(object, ...) {
  predict(native_fit(object), ...)
}

#' @export
logLik.latentmix_gpcm <- function(object, ...) {
  logLik(native_fit(object))
}
