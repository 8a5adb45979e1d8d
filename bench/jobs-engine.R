# The jobs of the native interface. See speed.R.

# A job's code sees the names in its values, which lintr cannot know.
# nolint start: object_usage_linter.

iteration_job <- function(name, x, classes, ours, peers) {
  start <- diag(classes)[seq_len(nrow(x)) %% classes + 1, ]
  job(
    paste("EM iteration, one thread, VVV,", name), 40, list(x = x, z = start, ours = ours, peers = peers),
    {
      problem <- list(columns = as.list(as.data.frame(x)))
      control <- latentmix:::em_control(0, ours, accelerate_below = 0)
      start <- list(classes = ncol(z), memberships = z)
      request <- c(problem, start, list(models = "VVV", control = control))
      latentmix:::call_engine("climb", request, 1)$candidates[[1]]$iterations
    },
    abs(attr(me(x, "VVV", z, control = emControl(tol = 0, itmax = peers)), "info")[[1]])
  )
}

grid_job <- function(name) {
  job(
    paste("14 x 9 grid,", name), 5, list(x = data_set(name), models = all_models),
    fit_mixture(x, 1:9, models),
    Mclust(x, verbose = FALSE)
  )
}

restart_job <- function(classes) {
  job(
    sprintf("200 starts, %d classes, scores", classes), 500, list(x = data_set("scores"), k = classes),
    fit_mixture(x, k, "V", starts = 200, tolerance = 1e-12),
    {
      best <- NULL
      for (start in 1:200) {
        # A start that collapses stops mclust with an error.
        try(silent = TRUE, {
          one <- mclustBIC(x, k, "V",
            control = emControl(tol = 1e-12), verbose = FALSE,
            initialization = list(hcPairs = hcRandomPairs(x))
          )
          mclustModel(x, one)
          best <- mclustBICupdate(best, one)
        })
      }
      mclustModel(x, best)
    }
  )
}

# Both times include the fits to the real data, and are for one replicate of every test.
bootstrap_job <- function(name, target, model, most, tolerances, replicates) {
  job(
    sprintf("Bootstrap test per replicate, %s, 1 to %d classes, %s", model, most, name), target,
    list(x = data_set(name), model = model, most = most, tolerances = tolerances, replicates = replicates),
    boot_lrt(fit_mixture(x, 1:most, model, tolerance = tolerances[1]), replicates)$replicates[1],
    nrow(mclustBootstrapLRT(
      x, model,
      nboot = replicates, maxG = most - 1, control = emControl(tol = tolerances[2]), verbose = FALSE
    )$boot)
  )
}

# nolint end

list(
  iteration_job("texts, 4 classes", data_set("texts"), 4, 2000, 100),
  iteration_job("100,000 x 10, 5 classes", simulated_set(1e5, 10, 5), 5, 400, 20),
  grid_job("texts"), grid_job("bnc"), grid_job("iris"), grid_job("abilities"),
  restart_job(2), restart_job(3),
  bootstrap_job("texts", 10, "VVV", 4, c(1e-10, 1e-5), 200),
  bootstrap_job("scores", 30, "V", 3, c(1e-12, 1e-12), 200)
)
