#' EM steps, densities and simulation with mclust's parameters
#'
#' `mstep()` estimates parameters from class probabilities, and `estep()` does the reverse. `me()`
#' and `em()` alternate the two, from probabilities and from parameters, without acceleration.
#' `dens()` evaluates a mixture's density and `sim()` draws from it.
#'
#' These functions reject only solutions that cannot be computed; unlike [Mclust()], they keep a
#' class that is merely too narrow.
#'
#' @param data A numeric vector, matrix or data frame. Its columns are matched by name to the rows
#'   of `parameters$mean`, or by position if they share no name.
#' @param modelName A model code; see [fit_mixture()].
#' @param z Class probabilities, rows by classes, with a last column for noise if `Vinv` is given.
#' @param parameters A list of `pro`, `mean` and `variance`, as in a result of [Mclust()].
#' @param prior A result of [priorControl()].
#' @param control A result of [emControl()].
#' @param Vinv The density of a noise class; see [hypvol()].
#' @param warn Whether to warn if there is no solution; by default `mclust.options("warn")`.
#' @param logarithm Whether to return the log of the density.
#' @param n The number of rows to draw.
#' @param seed A whole number. By default one is drawn from R's generator.
#' @param ... The other fields of a result, which are ignored so that `do.call("dens", fit)` works.
#'   Any other name is an error.
#' @return `dens()`: a vector. `sim()`: a matrix whose first column is the class. The others: a list
#'   with `z`, `parameters` and, but for `mstep()`, `loglik`. Its attribute `"returnCode"` is 0, 1
#'   at the iteration limit, or -1 if there is no solution; then the estimates are `NA` and
#'   `"WARNING"` says why. `"info"` has the iterations and the relative gain of one more.
#' @examples
#' step <- mstep(iris[1:4], "VVV", unmap(iris$Species))
#' fit <- em(iris[1:4], "VVV", step$parameters)
#' fit$loglik
#' sum(dens(iris[1:4], "VVV", fit$parameters, logarithm = TRUE))
#' sim("VVV", fit$parameters, n = 3, seed = 1)
#' @export
# nolint start: object_name_linter.
me <- function(data, modelName, z, prior = NULL, control = emControl(), Vinv = NULL, warn = NULL, ...) {
  # nolint end
  check_result_dots(...)
  task <- plan_steps(data, modelName, z, prior, Vinv)
  control <- check_em_control(control, task$model)
  task$problem$equal <- control$equalPro
  candidate <- apply_eps(take_steps(task, relative_tolerance(control), control$itmax[1] - 1), control$eps)
  result <- step_result(task, candidate, prior, warn)
  result$parameters["Vinv"] <- list(Vinv)
  result[c("control", "loglik")] <- list(control, candidate$loglik %||% NA_real_)
  if (is.null(candidate$parameters)) {
    result$z[] <- NA_real_
    return(structure(result, info = c(iterations = NA_real_, error = NA_real_)))
  }
  posterior <- evaluate_rows(task$problem, task$model, candidate$parameters)$posterior
  result$z <- structure(posterior, dimnames = dimnames(result$z))
  info <- c(iterations = candidate$iterations + 1, error = abs(candidate$last_gain) / (1 + abs(candidate$loglik)))
  if (candidate$converged) return(structure(result, info = info))
  structure(result, info = info * c(-1, 1), WARNING = "iteration limit reached", returnCode = 1)
}

#' @rdname me
#' @export
# nolint start: object_name_linter.
em <- function(data, modelName, parameters, prior = NULL, control = emControl(), warn = NULL, ...) {
  # nolint end
  check_result_dots(...)
  rows <- evaluate_mixture(read_mclust_parameters(parameters, modelName), data)
  if (!is.null(dim(data))) data <- data_matrix(rows$data)
  me(data, modelName, rows$posterior, prior, control, parameters[["Vinv"]], warn)
}

#' @rdname me
#' @export
mstep <- function(data, modelName, z, prior = NULL, warn = NULL, ...) { # nolint: object_name_linter.
  check_result_dots(...)
  task <- plan_steps(data, modelName, z, prior, NULL)
  step_result(task, take_steps(task, 0, 0), prior, warn)
}

#' @rdname me
#' @export
estep <- function(data, modelName, parameters, warn = NULL, ...) { # nolint: object_name_linter.
  check_result_dots(...)
  check_warn(warn)
  mixture <- read_mclust_parameters(parameters, modelName)
  rows <- evaluate_mixture(mixture, data)
  z <- structure(rows$posterior, dimnames = list(rows$data$rows, NULL))
  means <- mixture$parameters$means
  result <- list(
    modelName = modelName, n = nrow(z), d = nrow(means), G = ncol(means), z = z, parameters = parameters,
    loglik = rows$loglik
  )
  structure(result, returnCode = 0)
}

#' @rdname me
#' @export
# nolint start: object_name_linter.
dens <- function(data, modelName, parameters, logarithm = FALSE, warn = NULL, ...) {
  # nolint end
  check_result_dots(...)
  check_warn(warn)
  rows <- evaluate_mixture(read_mclust_parameters(parameters, modelName), data)
  values <- stats::setNames(rows$log_density, rows$data$rows)
  if (check_flag(logarithm, "logarithm")) values else exp(values)
}

#' @rdname me
#' @export
sim <- function(modelName, parameters, n, seed = NULL, ...) { # nolint: object_name_linter.
  check_result_dots(...)
  mixture <- read_mclust_parameters(parameters, modelName)
  check_can_simulate(mixture)
  if (missing(n)) fail("argument", "`n` is missing.")
  values <- draw_normal(mixture$parameters, n, check_seed(seed))
  dimnames(values) <- list(NULL, c("group", if (ncol(values) == 2) "1" else paste0("x", seq_len(ncol(values) - 1))))
  structure(values, modelName = modelName)
}

#' @rdname me
#' @param object A result of [Mclust()] or [densityMclust()]. For the latter the class is left out.
#' @param nsim The number of rows to draw, as in mclust. For a native fit it counts samples.
#' @export
simulate.latentmix_Mclust <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  rows <- sim(object$modelName, object$parameters, nsim, seed)
  rows <- structure(rows, modelName = NULL)
  if (!inherits(object, "densityMclust")) return(rows)
  matrix(rows[, -1], nrow(rows), dimnames = list(NULL, seq_len(object$d)))
}

check_warn <- function(warn) {
  check_flag(warn %||% mclust_settings()$warn, "warn")
}

plan_steps <- function(data, model, z, prior, noise_density) {
  data <- if (is.null(prior)) read_many_rows(data, read_mclust_data) else read_mclust_data(data)
  model <- check_mclust_model(model, length(data$columns))
  noise <- if (!is.null(noise_density)) log(check_density(noise_density))
  if (missing(z)) fail("argument", "`z` is missing.")
  memberships <- read_probabilities(z, data)
  classes <- check_count(ncol(memberships) - length(noise), "ncol(z)", limits$classes)
  priors <- engine_priors(prior, data, model, classes)
  list(
    data = data, model = model, start = list(classes = classes, memberships = memberships),
    problem = list(columns = data$columns, whole = data$whole, noise = noise, priors = priors, guard = "singular")
  )
}

read_probabilities <- function(z, data) {
  if (!is.null(data$whole) && are_probabilities(z, nrow(data$whole))) return(z)
  columns <- if (is.null(data$whole)) data$columns else read_all_columns(data$whole)
  memberships <- read_membership_matrix(z, "z", columns)
  if (any(abs(rowSums(as.matrix(z)) - 1) > 0.02, na.rm = TRUE)) {
    fail("argument", "Each row of `z` must add up to 1; it cannot carry weights.")
  }
  memberships
}

are_probabilities <- function(z, row_count) {
  if (!is.matrix(z) || !holds_plain_doubles(z) || nrow(z) != row_count) return(FALSE)
  extremes <- call_engine("mclust_share_extremes", list(columns = z))
  isTRUE(extremes[1] >= 0 && all(abs(extremes[2:3] - 1) < 1e-12))
}

read_membership_matrix <- function(z, argument, columns) {
  row_count <- length(columns[[1]])
  if (!(is.atomic(z) || is.data.frame(z)) || NROW(z) != row_count) {
    fail("argument", "`%s` must have a row for each of the %s.", argument, count_of(row_count, "row"))
  }
  z <- as.matrix(z)
  # Rows without any value have no posterior, and no say in the fit.
  z[Reduce(`&`, lapply(columns, is.na)), ] <- TRUE
  check_memberships(z, argument)
}

take_steps <- function(task, tolerance, steps) {
  control <- c(em_control(tolerance, steps, accelerate_below = 0), is_relative = TRUE)
  climb_from(task$problem, task$model, task$start, control)$candidates[[1]]
}

step_result <- function(task, candidate, prior, warn) {
  z <- task$start$memberships
  dimnames(z) <- posterior_names(task$data)
  dim <- length(task$data$columns)
  unknown <- list(
    proportions = rep(NA_real_, ncol(z)), means = matrix(NA_real_, dim, candidate$classes),
    covariances = NA_real_
  )
  result <- list(
    modelName = task$model, prior = prior, n = nrow(z), d = dim, G = candidate$classes, z = z,
    parameters = as_mclust_parameters(candidate$parameters %||% unknown, task$model, task$data$variables)
  )
  should_warn <- check_warn(warn)
  if (is.null(candidate$collapse)) return(structure(result, returnCode = 0))
  if (should_warn) warn_unfitted(list(candidate))
  structure(result, WARNING = collapse_cause(candidate$collapse), returnCode = -1)
}
