#' Conjugate priors for mclust-style fits
#'
#' A prior on the means and covariances (Fraley and Raftery 2007) keeps classes from collapsing;
#' the fit is then the posterior mode. `priorControl()` asks for one, and `defaultPrior()` computes
#' its hyperparameters. The models VEE, EVE, VVE and EVV have no prior.
#'
#' @param functionName The name of a function of `data`, `G` and `modelName` that returns what
#'   `defaultPrior()` does.
#' @param ... Arguments for that function. `defaultPrior()` takes any of `shrinkage`, `mean`, `dof`
#'   and `scale`, in place of its own values.
#' @param G The number of classes.
#' @inheritParams me
#' @return `priorControl()`: a list of its arguments. `defaultPrior()`: a list of `shrinkage`
#'   (0.01), `mean` (that of the data), `dof` (d + 2, for d variables) and `scale` (the data's
#'   covariance, or for models without covariances their average variance, divided by G^(2 / d)).
#' @examples
#' Mclust(faithful, 2, "VVV", prior = priorControl(shrinkage = 0.1))$parameters$mean
#' defaultPrior(faithful, 2, "VVV")
#' @export
priorControl <- function(functionName = "defaultPrior", ...) { # nolint: object_name_linter.
  list(functionName = functionName, ...)
}

#' @rdname priorControl
#' @export
defaultPrior <- function(data, G, modelName, ...) { # nolint: object_name_linter.
  values <- data_matrix(read_mclust_data(data))
  dim <- ncol(values)
  scale <- stats::var(values, use = "pairwise.complete.obs") / check_count(G, "G", limits$classes)^(2 / dim)
  is_diagonal <- is_diagonal_model(check_mclust_model(modelName, dim))
  if (is_diagonal && (dim > 1 || is.null(dim(data)))) {
    scale <- mean(diag(scale))
  } else if (nrow(values) <= dim) {
    scale[row(scale) != col(scale)] <- 0
  }
  prior <- list(shrinkage = 0.01, mean = colMeans(values, na.rm = TRUE), dof = dim + 2, scale = scale)
  utils::modifyList(prior, check_list_of(list(...), "defaultPrior()", names(prior)))
}

models_without_prior <- c("VEE", "EVE", "VVE", "EVV")

# The `priors` of a problem: one for each of `models` and `counts`.
engine_priors <- function(prior, data, models, counts) {
  if (is.null(prior)) return(NULL)
  refused <- intersect(models, models_without_prior)
  if (length(refused) > 0) fail("argument", "There is no `prior` for %s.", enumerate(refused))
  make_prior <- find_prior_function(prior)
  values <- data_matrix(data)
  one <- function(model, classes) {
    arguments <- c(list(data = drop(values), G = classes, modelName = model), prior[-1])
    checked <- check_prior(do.call(make_prior, arguments), model, ncol(values))
    c(list(model = model, classes = classes), checked)
  }
  unname(Map(one, rep(models, each = length(counts)), rep(counts, length(models))))
}

find_prior_function <- function(prior) {
  name <- if (is.list(prior) && identical(names(prior)[1], "functionName")) prior[[1]]
  if (is.function(name)) return(name)
  if (!rlang::is_string(name)) fail("argument", "`prior` must be a result of priorControl().")
  if (name == "defaultPrior") return(defaultPrior)
  get0(name, globalenv(), mode = "function") %||%
    fail("argument", "The prior's function `%s` does not exist.", name)
}

check_prior <- function(prior, model, dim) {
  prior <- as.list(check_list_of(prior, "prior", c("shrinkage", "mean", "dof", "scale")))
  shrinkage <- check_number(prior$shrinkage %||% 0, "shrinkage")
  mean <- prior$mean %||% if (shrinkage == 0) numeric(dim)
  if (!is.numeric(mean) || length(mean) != dim || !all(is.finite(mean))) {
    fail("argument", "The prior's `mean` must be %s.", count_of(dim, "number"))
  }
  size <- if (is_diagonal_model(model)) 1 else dim
  if (!is_positive_definite(prior$scale, size)) {
    form <- if (size == 1) "number" else sprintf("definite %d by %d matrix", dim, dim)
    fail("argument", "The prior's `scale` for %s must be a positive %s.", model, form)
  }
  checked <- list(
    shrinkage = shrinkage, mean = mean, dof = check_number(prior$dof, "dof"), scale = prior$scale
  )
  lapply(checked, as.double)
}

is_positive_definite <- function(values, size) {
  if (!is.numeric(values) || length(values) != size^2 || !all(is.finite(values))) return(FALSE)
  values <- matrix(values, size)
  isSymmetric(values) && !inherits(try(chol(values), silent = TRUE), "try-error")
}
