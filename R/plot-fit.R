#' Plot a fit
#'
#' Each plot is a ggplot object, which you can add to and save with [ggplot2::ggsave()]. Inside a
#' loop or a function, `print()` it. Classes differ in shape and line as well as in colour.
#'
#' @section Plots:
#' | `what` | Shows | Further arguments |
#' |---|---|---|
#' | `"density"` | Histograms, with each class's density and their sum | `variables`, `bins` |
#' | `"profiles"` | Each class's means, with intervals | `variables`, `scale`, `level` |
#' | `"items"` | Each class's response probabilities, for categorical variables | `variables`, `level` |
#' | `"pairs"` | Scatter plots, with each class's ellipse | `variables`, `level` |
#' | `"regression"` | Each class's fitted line, for a regression mixture | `predictor` |
#' | `"loadings"` | A factor model's standardised loadings, with intervals | `level` |
#' | `"criteria"` | Criteria against the number of classes | `criteria` |
#' | `"uncertainty"` | How sure the assignments to each class are | |
#' | `"covariate"` | Class probabilities against a covariate | `covariate`, `level` |
#' | `"maxima"` | The maxima that the starts reached | |
#'
#' * `variables`: which to show, in order. By default all, except that `"density"` and
#'   `"pairs"` show the few that separate the classes best.
#' * `bins`: about how many bars. Scores that come in steps get a whole number of steps in each.
#' * `scale`: `"raw"`, or `"standardised"` by each variable's mean and standard deviation in the
#'   whole sample. By default raw, unless the variables have very different scales.
#' * `level`: the confidence level; for `"pairs"`, the share of a normal class that lies within its
#'   ellipse. The default is 0.95.
#' * `criteria`: columns of [fit_table()].
#' * `predictor`, `covariate`: a column's name; by default the first in the formula. For a fit
#'   without covariates, the probabilities come from [three_step()].
#'
#' @param x A fit.
#' @param what The plot. The default suits the fit: the density of one variable, the profiles of
#'   several, the items of a latent class analysis, the lines of a regression mixture, or the
#'   loadings of a CFA.
#' @param ... The plot's further arguments, by name.
#' @return A ggplot object, which [ggplot2::autoplot()] also gives.
#' @seealso [plot.latentmix_boot_lrt()], [plot.latentmix_three_step()], [name_classes()]
#' @examples
#' plot(fit_mixture(faithful["waiting"], classes = 2, seed = 1))
#'
#' fit <- fit_mixture(iris, classes = 1:3, model = "VVV", variables = 1:4, seed = 1)
#' plot(fit, scale = "standardised")
#' plot(fit, "criteria", criteria = "BIC") + ggplot2::labs(title = "Irises")
#' @export
plot.latentmix_fit <- function(x, what = NULL, ...) {
  fit <- as_fit(x)
  plots <- list(
    density = plot_histograms, profiles = plot_profiles, items = plot_items, pairs = plot_pairs,
    regression = plot_regression, loadings = plot_loadings, criteria = plot_criteria,
    uncertainty = plot_uncertainty, covariate = plot_covariate, maxima = plot_maxima
  )
  what <- check_choice(what %||% family_of(fit$problem)$plots(fit)[1], "what", names(plots))
  given <- ...names() %||% character(...length())
  known <- names(formals(plots[[what]]))[-1]
  if (!all(given %in% known) || anyDuplicated(given)) {
    takes <- if (length(known) > 0) paste("only", quote_names(known), "by name") else "no further arguments"
    fail("argument", "The plot \"%s\" takes %s. To change its look, add to it, as in `+ ggplot2::labs()`.", what, takes)
  }
  if (what %in% c("density", "pairs", "uncertainty")) check_has_rows(fit, "Plots of the data")
  plots[[what]](fit, ...)
}

# Registered only once ggplot2 is loaded, which is too slow to do at start-up.
#' @rawNamespace S3method(ggplot2::autoplot, latentmix_fit, autoplot_fit)
#' @rawNamespace S3method(ggplot2::autoplot, latentmix_Mclust, autoplot_fit)
autoplot_fit <- function(object, ...) {
  plot.latentmix_fit(object, ...)
}

#' @rawNamespace S3method(ggplot2::autoplot, latentmix_boot_lrt, autoplot_result)
#' @rawNamespace S3method(ggplot2::autoplot, latentmix_three_step, autoplot_result)
#' @rawNamespace S3method(ggplot2::autoplot, latentmix_crossed, autoplot_result)
autoplot_result <- function(object, ...) {
  plot(object, ...)
}

variable_plots <- function(fit) {
  count <- length(numeric_variables(fit))
  c(if (count == 1) "density", if (count > 1) "profiles", if (count < length(fit$variables)) "items")
}

# The variables whose values are amounts, not categories.
numeric_variables <- function(fit) {
  setdiff(fit$variables, names(item_categories(fit)))
}

# The `variables` that the user asks for, or else the `most` that separate the classes best.
plotted_variables <- function(fit, variables, among = fit$variables, most = Inf) {
  if (is.null(variables)) {
    means <- fit$parameters$means[among, , drop = FALSE]
    shares <- fit$parameters$proportions[seq_len(fit$classes)]
    explained <- drop((means - drop(means %*% shares))^2 %*% shares) / sample_moments(fit)$sd[among]^2
    return(among[rank(-explained, ties.method = "first") <= most])
  }
  if (!is.character(variables) || length(variables) == 0 || !all(variables %in% among)) {
    fail("argument", "For this plot, `variables` must be among %s.", quote_names(among, 12))
  }
  unique(variables)
}

selection_caption <- function(fit, shown, among, variables) {
  if (!is.null(variables) || length(shown) == length(among)) return(NULL)
  template <- if (fit$classes > 1) "The %d of %d variables that separate the classes best." else "%d of %d variables."
  sprintf(template, length(shown), length(among))
}

sample_moments <- function(fit) {
  weights <- row_weights(fit$problem)
  average <- function(values) stats::weighted.mean(values, weights, na.rm = TRUE)
  list(
    mean = vapply(fit$problem$columns, average, 0),
    sd = vapply(fit$problem$columns, function(values) sqrt(average((values - average(values))^2)), 0)
  )
}

# NULL for a fit that has no standard errors, which is then drawn without intervals. A report
# leaves the covariance in its copy of the fit, for all its plots.
available_covariance <- function(fit) {
  none <- function(error) NULL
  fit[["covariance"]] %||% tryCatch(
    fit_covariance(fit, wants_root = TRUE),
    latentmix_error_limit = none, latentmix_error_argument = none
  )
}
