spread_results <- function() {
  population <- apart(logits = c(x = 1), missing = 0.1)
  analyses <- list(engine = profiles(classes = 1:2, covariates = ~x), own = function(data) c(noise = runif(1)))
  fit <- fit_mixture(faithful, 1:2, "EEE", seed = 1)
  list(
    run_study(population, analyses, list(n = 60), 4, seed = 1), boot_lrt(fit, 9, seed = 1),
    confint(fit, method = "bootstrap", replicates = 9, seed = 1)
  )
}

expected <- spread_results()

test_that("multisession workers give the same results, with the user's globals and a share of the cores", {
  fit <- fit_mixture(likert(), 1:3, "EEI", seed = 1)
  clustering <- Mclust(faithful[1:31, ], 2, "EEE", verbose = FALSE)
  others <- function() {
    list(boot_lrt(fit, 99, stop_early = TRUE, seed = 1), withr::with_seed(1, MclustBootstrap(clustering, type = "jk")))
  }
  before <- others()
  local_plan("multisession", workers = 2)
  expect_identical(spread_results(), expected)
  expect_identical(others(), before)

  helper <- rlang::new_function(NULL, quote(study_offset), globalenv())
  rlang::local_bindings(study_offset = 7, study_helper = helper, .env = globalenv())
  report <- function(data) c(offset = study_helper(), process = Sys.getpid(), threads = getOption("latentmix.threads"))
  environment(report) <- globalenv()
  withr::local_options(latentmix.threads = 5)
  seen <- study_of(report, replications = 4)$replications$estimate
  expect_true(all(seen[, "offset"] == 7 & seen[, "threads"] == 2 & seen[, "process"] != Sys.getpid()))
})

test_that("a socket cluster gives the same results", {
  skip_if_not_installed("future")
  cluster <- future::makeClusterPSOCK(rep("localhost", 2), master = "127.0.0.1")
  withr::defer(parallel::stopCluster(cluster))
  local_plan("cluster", workers = cluster)
  expect_identical(spread_results(), expected)
})

test_that("a batch system gives the same results", {
  skip_if_not_installed("future.batchtools")
  withr::local_dir(withr::local_tempdir())
  local_plan(future.batchtools::batchtools_local)
  expect_identical(spread_results(), expected)
})

test_that("progress goes to progressr", {
  skip_if_not_installed("progressr")
  withr::local_options(progressr.enable = TRUE)
  amounts <- numeric()
  withCallingHandlers(
    study_of(function(data) 1, replications = 5, piece_size = 2),
    progression = function(step) if (step$type == "update") amounts <<- c(amounts, step$amount)
  )
  expect_identical(amounts, c(2, 2, 1))
})
