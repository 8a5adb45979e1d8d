all_models <- c(
  "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"
)

# Runs `code` with the named values in `...`, in a process that has mclust and never latentmix.
with_mclust <- function(code, ...) {
  skip_if_not_installed("mclust")
  run <- function(code, values) {
    library(mclust)
    eval(code, list2env(values, parent = globalenv()))
  }
  callr::r(run, list(substitute(code), list(...)))
}

# Proportion times density, rows by classes.
naive_joint <- function(x, parameters) {
  x <- as.matrix(x)
  sapply(seq_along(parameters$proportions), function(class) {
    covariance <- matrix(parameters$covariances[, , class], ncol(x))
    distance <- mahalanobis(x, parameters$means[, class], covariance)
    parameters$proportions[[class]] * exp(-distance / 2) / sqrt(det(2 * pi * covariance))
  })
}

naive_loglik <- function(x, parameters) sum(log(rowSums(naive_joint(x, parameters))))

expect_failure_of <- function(code, kind, pattern) {
  expect_error(code, pattern, class = paste0("latentmix_error_", kind))
}

printed <- function(x) gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))
