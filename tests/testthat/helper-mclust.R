# Evaluates the named, quoted `calls` in order, here and in mclust; later calls see earlier results.
in_both <- function(calls, ...) {
  run <- function(calls, values) {
    scope <- list2env(values, parent = parent.frame())
    for (name in names(calls)) assign(name, eval(calls[[name]], scope), scope)
    mget(names(calls), scope)
  }
  environment(run) <- globalenv()
  values <- list(...)
  list(
    ours = run(calls, values),
    theirs = with_mclust(run(calls, values), run = run, calls = calls, values = values)
  )
}

script_attributes <- c(
  "G", "modelNames", "modelName", "prior", "Vinv", "control", "n", "d", "oneD", "bestBICvalues", "returnCode",
  "df", "nobs", "levels", "use", "dimensions"
)

# Results are labelled as in mclust 6.0.0. Later versions drop row names, and invent column names.
has_later_mclust <- nzchar(system.file(package = "mclust")) && utils::packageVersion("mclust") > "6.0.0"

# Everything about a result but its numbers. mclust's counts are sometimes doubles; ours never are.
outline <- function(x, name = "") {
  if (is.language(x)) return("call")
  if (name %in% c("n", "d", "G")) return(as.double(x))
  if (is.numeric(x) && has_later_mclust) x <- unname(x)
  read <- intersect(script_attributes, names(attributes(x)))
  list(
    type = typeof(x), class = grep("^latentmix_", class(x), value = TRUE, invert = TRUE), length = length(x),
    names = names(x), dim = dim(x), dimnames = if (any(lengths(dimnames(x)) > 0)) dimnames(x),
    text = if (is.character(x)) x,
    attributes = Map(outline, attributes(x)[read], read),
    parts = if (is.list(x)) Map(outline, unclass(x), names(x) %||% "")
  )
}

# The numbers of a result. The signs of eigenvectors and of Cholesky rows are arbitrary, and so is
# the order of shared axes.
numbers <- function(x, name = "") {
  if (is.list(x)) return(Map(numbers, unclass(x), names(x) %||% ""))
  if (!is.numeric(x)) return(NULL)
  if (name %in% c("shape", "orientation", "cholsigma", "cholSigma")) sort(abs(as.vector(x))) else as.vector(x)
}

# Whether mclust's parameters end in `Vinv = NULL` depends on the model and on the start.
drop_empty_noise <- function(x) {
  if (is.list(x) && is.list(x[["parameters"]]) && is.null(x$parameters$Vinv)) x$parameters$Vinv <- NULL
  x
}

expect_same_results <- function(results, label, values = names(results$ours), tolerance = 1e-4) {
  for (name in names(results$ours)) {
    ours <- drop_empty_noise(results$ours[[name]])
    theirs <- drop_empty_noise(results$theirs[[name]])
    expect_equal(outline(ours), outline(theirs), label = paste(label, name))
    if (name %in% values) {
      expect_equal(numbers(ours), numbers(theirs), tolerance = tolerance, label = paste(label, name))
    }
  }
}

in_new_session <- function(code, ...) {
  callr::r(function(code, values) eval(code, values, globalenv()), list(substitute(code), list(...)))
}

quiet_plots <- function(scope = parent.frame()) {
  withr::local_pdf(NULL, .local_envir = scope)
}
