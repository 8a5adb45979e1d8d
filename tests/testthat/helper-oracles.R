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

# Class probability times the density of the observed values, rows by classes.
naive_joint <- function(x, parameters, design = NULL) {
  x <- as.matrix(x)
  joint <- matrix(parameters$proportions, nrow(x), length(parameters$proportions), byrow = TRUE)
  if (!is.null(design)) joint <- proportions(exp(design %*% parameters$logits), 1)
  for (rows in split(seq_len(nrow(x)), drop(is.na(x) %*% 2^seq_len(ncol(x))))) {
    seen <- !is.na(x[rows[1], ])
    for (class in seq_len(ncol(joint) * any(seen))) {
      covariance <- matrix(parameters$covariances[seen, seen, class], sum(seen))
      distance <- mahalanobis(x[rows, seen, drop = FALSE], parameters$means[seen, class], covariance)
      joint[rows, class] <- joint[rows, class] * exp(-distance / 2) / sqrt(det(2 * pi * covariance))
    }
  }
  unname(joint)
}

naive_loglik <- function(...) sum(log(rowSums(naive_joint(...))))

expect_failure_of <- function(code, kind, pattern) {
  expect_error(code, pattern, class = paste0("latentmix_error_", kind))
}

printed <- function(x) gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))
