#' Fit Gaussian mixtures with mclust's interface
#'
#' `Mclust()` fits each model with each number of classes and returns the fit with the best BIC, in
#' the form that mclust returns it. [fit_table()], [posterior()], [choose_fit()] and [boot_lrt()]
#' accept the result.
#'
#' By default the search of [fit_mixture()] finds the maxima, and numbers the classes from the
#' largest to the smallest. With any start, collapsed classes are set aside as described there.
#'
#' @param data A numeric vector, matrix or data frame.
#' @param G The numbers of classes; by default 1 to 9. With noise, 0 stands for noise alone.
#' @param modelNames The model codes; see [fit_mixture()]. By default, `E` and `V` for one variable,
#'   and otherwise those in `mclust.options("emModelNames")` that the data and the prior allow.
#' @param initialization A list with any of:
#'   * `hcPairs`, a result of [hc()] or [hcRandomPairs()], whose partitions replace the search;
#'   * `subset`, the rows for a hierarchical start that replaces the search;
#'   * `noise`, a first guess of the rows that belong to no class. It adds a uniform noise class.
#'     The guess is tried beside the search, and the better fit is kept.
#' @param warn Whether to warn of models that could not be fitted.
#' @param x An earlier result of [mclustBIC()] for these data. Its fits and settings are reused.
#' @param verbose Whether a long fit shows a progress bar.
#' @param ... For `Mclust()`, only `Vinv`, as in [mclustBIC()].
#' @inheritParams me
#' @return `NULL`, with a warning that says why, if nothing could be fitted. Otherwise a list of:
#'   * `call`, `data` (a matrix), `modelName`, and the numbers of rows `n`, variables `d` and
#'     classes `G`;
#'   * `BIC`, the table from [mclustBIC()], and the chosen fit's `loglik`, `df`, `bic` and `icl`;
#'   * `hypvol`, the volume of the noise class, or `NA`;
#'   * `parameters`: the proportions `pro`, the `mean` (variables by classes) and the `variance`,
#'     a list with the covariances `sigma`, or `sigmasq` for one variable, and their factors;
#'   * the class probabilities `z`, each row's `classification` (0 for noise) and its `uncertainty`.
#' @seealso [summary.latentmix_Mclust()], [plot.latentmix_Mclust()], [mclustBootstrapLRT()],
#'   [MclustBootstrap()]
#' @examples
#' fit <- Mclust(faithful, G = 1:3, modelNames = c("EEE", "VVV"))
#' summary(fit)
#' fit_table(fit)
#' @export
# nolint start: object_name_linter.
Mclust <- function(data, G = NULL, modelNames = NULL, prior = NULL, control = emControl(),
                   initialization = NULL, warn = mclust.options("warn"), x = NULL, verbose = interactive(),
                   ...) {
  # nolint end
  more <- list(...)
  do.call(check_no_dots, more[(names(more) %||% character(length(more))) != "Vinv"], quote = TRUE)
  data <- read_fit_data(data)
  settings <- list(
    prior = prior, control = control, initialization = initialization, Vinv = more[["Vinv"]], warn = warn
  )
  table <- bic_table(data, G, modelNames, settings, x, verbose)
  candidate <- best_candidate(table)
  if (is.null(candidate)) return(NULL)
  model <- describe_candidate(candidate, table_fits(table), data)
  fit <- c(
    list(call = match.call(), data = data_matrix(data)), model[c("modelName", "n", "d", "G")],
    list(
      BIC = table, loglik = model$loglik, df = as.double(candidate$npar), bic = model$bic,
      icl = stats::setNames(criterion_values(list(candidate), model$n, "ICL"), names(model$bic)),
      hypvol = 1 / (model$Vinv %||% NA_real_)
    ),
    model[c("parameters", "z")], classify_rows(model, data$rows)
  )
  structure(fit, chosen = candidate[c("model", "classes")], class = c("latentmix_Mclust", "Mclust"))
}

check_mclust_fit <- function(object) {
  if (!inherits(object, "latentmix_Mclust") || !inherits(object, "Mclust")) {
    fail(
      "argument", "`object` must be a result of latentmix's Mclust(), not %s.", quote_names(class(object)[1])
    )
  }
  object
}

#' Density estimation with mclust's interface
#'
#' `densityMclust()` is [Mclust()] with the estimated density of each row added.
#'
#' @inheritParams Mclust
#' @param ... For `densityMclust()`, arguments of [Mclust()]. For `predict()`, nothing.
#' @param plot Whether to plot the density.
#' @param object A result of `densityMclust()`.
#' @param newdata New rows; by default the fitted ones. Columns are matched as in [dens()].
#' @param what The mixture's density, each class's density, or the class probabilities.
#' @param logarithm Whether to return logs.
#' @return `densityMclust()`: as [Mclust()], with a last field `density`. `predict()`: a vector for
#'   `"dens"`, and otherwise a matrix of rows by classes.
#' @examples
#' estimate <- densityMclust(faithful$waiting, G = 1:3)
#' predict(estimate, c(55, 70, 80))
#' @export
densityMclust <- function(data, ..., plot = TRUE) { # nolint: object_name_linter.
  check_flag(plot, "plot")
  fit <- Mclust(data, ...)
  if (is.null(fit)) return(NULL)
  fit$call <- match.call()
  class(fit) <- c("latentmix_densityMclust", "latentmix_Mclust", "densityMclust", "Mclust")
  fit$density <- predict(fit)
  if (plot) plot(fit, what = "density")
  fit
}

#' @rdname densityMclust
#' @export
predict.latentmix_densityMclust <- function(object, newdata, what = c("dens", "cdens", "z"),
                                            logarithm = FALSE, ...) {
  check_no_dots(...)
  what <- check_choice(what, "what", c("dens", "cdens", "z"))
  if (missing(newdata)) newdata <- object$data
  mixture <- fitted_mixture(object)
  rows <- evaluate_mixture(mixture, newdata)
  of_class <- function(class) evaluate_mixture(mixture_component(mixture, class), newdata)$log_density
  logs <- switch(what,
    dens = stats::setNames(rows$log_density, rows$data$rows),
    cdens = do.call(cbind, c(lapply(seq_len(object$G), of_class), mixture$noise)),
    z = log(rows$posterior)
  )
  if (what != "dens") dimnames(logs) <- list(rows$data$rows, column_labels(object$G, !is.null(mixture$noise)))
  if (check_flag(logarithm, "logarithm")) logs else exp(logs)
}
