# A study whose process kills itself in its seventh sample, if the folder in STUDY_TRAP exists. The
# first to do so takes the folder away.
trapped_study <- function(checkpoint = NULL, replications = 12, seed = 1) {
  own <- function(data) {
    trap <- Sys.getenv("STUDY_TRAP")
    if (nzchar(trap) && dir.exists(trap)) {
      file.create(tempfile(tmpdir = trap))
      is_sprung <- length(dir(trap)) >= 7 && file.rename(trap, paste0(trap, "-sprung"))
      if (is_sprung) tools::pskill(Sys.getpid(), tools::SIGKILL)
    }
    c(noise = stats::runif(1))
  }
  analyses <- list(own = own, engine = latentmix::analysis_model(latentmix::fit_mixture, classes = 1:2, model = "E"))
  latentmix::run_study(
    latentmix::population_model(list(means = c(0, 3))), analyses, list(n = 50), replications,
    checkpoint = checkpoint, piece_size = 2, seed = seed
  )
}
environment(trapped_study) <- globalenv()

undisturbed <- trapped_study()

local_trap <- function(caller = parent.frame()) {
  skip_on_os("windows")
  trap <- file.path(withr::local_tempdir(.local_envir = caller), "trap")
  dir.create(trap)
  withr::local_envvar(STUDY_TRAP = trap, .local_envir = caller)
}

test_that("a study that is killed resumes to the same results, and repeats no piece", {
  skip_if_not_installed("callr")
  local_trap()
  folder <- withr::local_tempdir()
  expect_error(callr::r(trapped_study, list(folder)), "killed")
  saved <- dir(folder, full.names = TRUE)
  expect_length(saved, 3)
  Sys.setFileTime(saved, "2020-01-01")
  expect_identical(trapped_study(folder, seed = NULL), undisturbed)
  expect_identical(format(file.mtime(saved), "%Y"), rep("2020", 3))
})

test_that("a study that loses a worker resumes to the same results, even without a checkpoint", {
  local_trap()
  skip_if_not_installed("future")
  cluster <- future::makeClusterPSOCK(rep("localhost", 2), master = "127.0.0.1")
  withr::defer(for (at in 1:2) try(parallel::stopCluster(cluster[at]), silent = TRUE))
  local_plan("cluster", workers = cluster)
  error <- expect_error(trapped_study(), "worker was lost", class = "latentmix_error_worker")
  folder <- sub("(?s).*`checkpoint` = \"(.*)\"[.]$", "\\1", conditionMessage(error), perl = TRUE)
  expect_true(length(dir(folder)) %in% 2:5)
  future::plan("sequential")
  expect_identical(trapped_study(folder), undisturbed)
})

test_that("damaged pieces are computed again, and other files are left alone", {
  folder <- withr::local_tempdir()
  trapped_study(folder)
  files <- dir(folder, full.names = TRUE)
  bytes <- lapply(files, readBin, "raw", 1e6)
  writeBin(bytes[[1]][1:200], files[1])
  writeBin(raw(), files[2])
  middle <- length(bytes[[3]]) %/% 2
  writeBin(replace(bytes[[3]], middle, !bytes[[3]][middle]), files[3])
  writeLines("mine", file.path(folder, "notes.rds"))
  expect_message(resumed <- trapped_study(folder), "3 damaged pieces")
  expect_identical(resumed, undisturbed)
  expect_identical(readLines(file.path(folder, "notes.rds")), "mine")
})

test_that("a checkpoint serves fewer or more replications", {
  folder <- withr::local_tempdir()
  fewer <- trapped_study(folder, 5)
  expect_identical(trapped_study(folder), undisturbed)
  expect_identical(trapped_study(folder, 5), fewer)
})

test_that("a checkpoint of another seed, design or format is refused", {
  folder <- withr::local_tempdir()
  refuses <- function(code, pattern) expect_error(code, pattern, class = "latentmix_error_checkpoint")
  trim <- 0.1
  run <- function(gap = 2, n = 30, classes = 2, seed = 1) {
    analyses <- list(profiles(classes = classes), function(data) mean(data$a, trim))
    run_study(apart(gap), analyses, list(n = n), 2, checkpoint = folder, seed = seed)
  }
  first <- run()
  refuses(run(seed = 2), "seed 1")
  refuses(run(gap = 2.001), "other conditions")
  refuses(run(n = 31), "other conditions")
  refuses(run(classes = 3), "other conditions")
  expect_identical(run(), first)
  trim <- 0.2
  refuses(run(), "other conditions")
  trim <- 0.1

  file <- dir(folder, full.names = TRUE)
  saveRDS(list(format_version = 99L), file)
  refuses(run(), "later format")
  refuses(study_of(function(data) 1, checkpoint = file), "not a folder")
})

test_that("a checkpoint of each released format resumes, but only for its own design", {
  # The hash is of text, whose last digits may differ on another platform.
  skip_if_not(R.version$arch == "x86_64" && R.version$os == "linux-gnu")
  for (format in 2:checkpoint_format) {
    folder <- withr::local_tempdir()
    file.copy(dir(test_path("fixtures", paste0("checkpoint-", format)), full.names = TRUE), folder)
    saved <- dir(folder, full.names = TRUE)
    Sys.setFileTime(saved, "2020-01-01")
    resumed <- suppressMessages(fixture_study(folder, replications = 3))
    expect_identical(format(file.mtime(saved), "%Y"), "2020")
    expect_length(dir(folder), 2)
    expect_equal(resumed$replications, fixture_study(NULL, replications = 3)$replications, tolerance = 1e-3)
    expect_error(fixture_study(folder, gap = 3.1), "other conditions", class = "latentmix_error_checkpoint")
  }
})

test_that("a checkpoint from before the default was \"auto\" stays normal, however often it resumes", {
  folder <- withr::local_tempdir()
  file.copy(dir(test_path("fixtures", "checkpoint-normal"), full.names = TRUE), folder)
  loglik <- function(...) suppressMessages(bare_study(...))$replications$loglik
  normal <- loglik(NULL, 4, family = "normal")
  expect_equal(loglik(folder, 3), normal[1:3], tolerance = 1e-6)
  unlink(dir(folder, "piece-1-1", full.names = TRUE))
  expect_equal(loglik(folder, 4), normal, tolerance = 1e-6)
  expect_true(all(abs(loglik(withr::local_tempdir(), 4) - normal) > 0.01))
})

test_that("a checkpoint from before the third step's default changed keeps its method, however often it resumes", {
  skip_if_not(R.version$arch == "x86_64" && R.version$os == "linux-gnu")
  folder <- withr::local_tempdir()
  file.copy(dir(test_path("fixtures", "checkpoint-steps"), full.names = TRUE), folder)
  slopes <- function(...) suppressMessages(steps_study(...))$replications$estimate[, "logit[x, 1]"]
  classic <- slopes(NULL, 4, method = "ML")
  expect_equal(slopes(folder, 3), classic[1:3], tolerance = 1e-4)
  unlink(dir(folder, "piece-1-1", full.names = TRUE))
  expect_equal(slopes(folder, 4), classic, tolerance = 1e-4)
  expect_gt(mean(abs(slopes(NULL, 4) - classic)), 0.01)
})

test_that("a checkpoint of the format that was never released is refused, and left alone", {
  folder <- withr::local_tempdir()
  saveRDS(list(format_version = 1L, bytes = raw()), file.path(folder, "latentmix-piece-1-1.rds"))
  expect_failure_of(fixture_study(folder), "checkpoint", "before the first release")
  expect_length(dir(folder), 1)
})

test_that("a checkpoint knows its study by what it specifies, not by how that was typed or stored", {
  hash <- function(population, analysis) design_hash(new_cell(list(n = 50), "", population, NULL, analysis, NULL))
  typed <- hash(apart(2), analysis_model(fit_mixture, classes = 1:2, model = "EEI"))
  stored <- apart(2 + 1e-14)
  stored$problem$columns <- lapply(stored$problem$columns, rev)
  expect_identical(hash(stored, analysis_model(fit_mixture, model = "EEI", classes = c(1, 2))), typed)
  others <- c(
    hash(apart(2.001), profiles(classes = 1:2)), hash(apart(2, missing = 0.1), profiles(classes = 1:2)),
    hash(apart(2, rounding = 1), profiles(classes = 1:2)), hash(apart(2), profiles(classes = 1:3)),
    hash(apart(2, logits = c(x = 0)), profiles(classes = 1:2)), hash(apart(2), profiles(classes = 1:2, se = "outer"))
  )
  expect_false(anyDuplicated(c(typed, others)) > 0)
})
