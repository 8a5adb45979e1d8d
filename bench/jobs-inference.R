# The jobs of inference and missing values. See speed.R. Where the peer is latentmix itself, the
# ratio compares two of its own jobs.

incomplete <- simulated_set(5000, 6, 3)
complete <- incomplete
incomplete[stats::runif(length(incomplete)) < 0.2] <- NA
start <- list(proportions = rep(1 / 3, 3), means = t(complete[1:3, ]), covariances = array(diag(6), c(6, 6, 3)))

iterations <- function(x, start) {
  problem <- list(columns = as.list(as.data.frame(x)))
  control <- latentmix:::em_control(0, 2000, accelerate_below = 0)
  start <- list(classes = 3L, parameters = start)
  request <- c(problem, start, list(models = "VVV", control = control))
  latentmix:::call_engine("climb", request, 1)$candidates[[1]]$iterations
}

openmx_fit <- function(x, start) {
  colnames(x) <- names <- paste0("v", seq_len(ncol(x)))
  classes <- lapply(1:3, function(k) {
    OpenMx::mxModel(
      paste0("class", k),
      OpenMx::mxMatrix("Symm", 6, 6, TRUE, start$covariances[, , k], name = "S"),
      OpenMx::mxMatrix("Full", 1, 6, TRUE, start$means[, k], name = "M"),
      OpenMx::mxExpectationNormal("S", "M", names), OpenMx::mxFitFunctionML(vector = TRUE)
    )
  })
  model <- OpenMx::mxModel(
    "mixture", classes, OpenMx::mxData(as.data.frame(x[rowSums(!is.na(x)) > 0, ]), "raw"),
    OpenMx::mxMatrix("Full", 1, 3, c(TRUE, TRUE, FALSE), 0, name = "w"),
    OpenMx::mxExpectationMixture(paste0("class", 1:3), "w", scale = "softmax"), OpenMx::mxFitFunctionML()
  )
  for (option in c("Calculate Hessian", "Standard Errors")) model <- OpenMx::mxOption(model, option, "No")
  OpenMx::mxRun(model, silent = TRUE)
}

values <- list(x = incomplete, complete = complete, start = start, iterations = iterations, openmx_fit = openmx_fit)
errors_job <- function(name, x) {
  delayedAssign("fit", in_process("latentmix", quote(fit_mixture(x, family = "normal")), list(x = x)))
  title <- paste("Standard errors against the default fit,", name)
  job(title, 2, list(x = x, fit = fit), vcov(fit), fit_mixture(x, family = "normal"), "latentmix")
}

list(
  job(
    "EM iteration with 20% missing against complete, 5,000 x 6, VVV, 3 classes", "1/3", values,
    iterations(x, start), iterations(complete, start), "latentmix"
  ),
  job(
    "One converged start with 20% missing, 5,000 x 6, VVV, 3 classes", 200, values,
    fit_mixture(x, model = "VVV", starts = start), openmx_fit(x, start), "OpenMx"
  ),
  errors_job("faithful", data_set("faithful")), errors_job("bnc", data_set("bnc")),
  errors_job("100,000 x 10", simulated_set(1e5, 10, 3))
)
