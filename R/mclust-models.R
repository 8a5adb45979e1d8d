#' Describe mclust's models
#'
#' `mclustModelNames()` spells out a model code, `nMclustParams()` counts a model's free
#' parameters, and `hypvol()` gives the volume over which a noise class is spread.
#'
#' @param model,modelName A model code; see [fit_mixture()]. Fits with one class are named `X`,
#'   `XII`, `XXI` and `XXX`.
#' @param d,G The numbers of variables and of classes.
#' @param noise Whether there is a noise class, which adds its proportion and its volume.
#' @param reciprocal Whether to return one over the volume.
#' @inheritParams emControl
#' @inheritParams me
#' @return `mclustModelNames()`: a list of the `model` and its `type`. `hypvol()`: the volume of the
#'   smaller of two boxes around the data, along the variables or along the principal components.
#' @examples
#' mclustModelNames("VEV")
#' nMclustParams("VVV", d = 3, G = 2)
#' hypvol(faithful)
#' @export
mclustModelNames <- function(model) { # nolint: object_name_linter.
  if (!rlang::is_string(model) || !model %in% names(model_types)) {
    fail("argument", "`model` must be one of %s.", enumerate(names(model_types), Inf))
  }
  list(model = model, type = model_types[[model]])
}

# These labels are part of the printed summaries that scripts parse.
model_types <- c(
  E = "univariate, equal variance", V = "univariate, unequal variance",
  EII = "spherical, equal volume", VII = "spherical, varying volume",
  EEI = "diagonal, equal volume and shape", VEI = "diagonal, equal shape",
  EVI = "diagonal, equal volume, varying shape", VVI = "diagonal, varying volume and shape",
  EEE = "ellipsoidal, equal volume, shape and orientation", VEE = "ellipsoidal, equal shape and orientation",
  EVE = "ellipsoidal, equal volume and orientation", VVE = "ellipsoidal, equal orientation",
  EEV = "ellipsoidal, equal volume and shape", VEV = "ellipsoidal, equal shape",
  EVV = "ellipsoidal, equal volume", VVV = "ellipsoidal, varying volume, shape, and orientation",
  X = "univariate normal", XII = "spherical multivariate normal", XXI = "diagonal multivariate normal",
  XXX = "ellipsoidal multivariate normal"
)

#' @rdname mclustModelNames
#' @export
# nolint start: object_name_linter.
nMclustParams <- function(modelName, d, G, noise = FALSE, equalPro = FALSE, ...) {
  # nolint end
  check_result_dots(...)
  dim <- check_count(d, "d", .Machine$integer.max)
  model <- check_mclust_model(modelName, dim)
  if (check_flag(noise, "noise") && isTRUE(G == 0)) return(1)
  classes <- as.double(check_count(G, "G", .Machine$integer.max))
  copies <- c(I = 0, E = 1, V = classes)[strsplit(model, "")[[1]]]
  sizes <- c(volume = 1, shape = dim - 1, orientation = choose(dim, 2))[seq_along(copies)]
  proportions <- if (check_flag(equalPro, "equalPro")) 0 else classes - 1
  classes * dim + sum(copies * sizes) + proportions + 2 * noise
}

#' @rdname mclustModelNames
#' @export
hypvol <- function(data, reciprocal = FALSE) {
  values <- data_matrix(read_mclust_data(data))
  log_volume <- function(values) sum(log(apply(values, 2, function(one) diff(range(one, na.rm = TRUE)))))
  rotated <- if (!anyNA(values) && nrow(values) > ncol(values)) log_volume(stats::prcomp(values)$x)
  exp(min(log_volume(values), rotated) * if (check_flag(reciprocal, "reciprocal")) -1 else 1)
}
