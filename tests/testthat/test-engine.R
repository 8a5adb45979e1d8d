test_that("Rust errors and panics are R errors, whatever their text", {
  expect_failure_of(call_engine("%s%n%s", list()), "engine", "`%s%n%s`")
  request <- list(columns = list(a = c(1, 2, 4), b = 1), models = "VVV", classes = 1L, seed = 1)
  request$control <- em_control(1e-8)
  expect_failure_of(call_engine("search", request), "engine", "index out of bounds")
})

test_that("fits work in forked children", {
  skip_on_os("windows")
  expected <- fit_mixture(faithful, 1:3, seed = 1)$loglik
  found <- parallel::mclapply(1:2, function(i) fit_mixture(faithful, 1:3, seed = 1)$loglik, mc.cores = 2)
  expect_identical(found, list(expected, expected))
})

test_that("long work shows progress, stops on an interrupt and leaves R usable", {
  session <- callr::r_session$new()
  withr::defer(session$close())
  session$call(function() {
    options(cli.progress_show_after = 0)
    fit <- latentmix::fit_mixture(faithful, 1:6, seed = 1)
    tryCatch(latentmix::boot_lrt(fit, 1e5), interrupt = function(condition) "interrupted")
  })
  progress <- if (session$poll_process(60000) == "ready") session$read()$message
  expect_match(paste(unlist(progress), collapse = " "), "Bootstrap")
  session$interrupt()
  repeat {
    expect_equal(session$poll_process(60000), "ready")
    event <- session$read()
    if (is.null(event) || event$code != 301) break
  }
  expect_equal(event$result, "interrupted")
  expect_equal(session$run(function() latentmix::fit_mixture(faithful, 2)$classes), 2)
})

test_that("a saved fit predicts in a new process", {
  fit <- fit_mixture(faithful, 1:3, seed = 1)
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  expect_identical(callr::r(function(path) latentmix::posterior(readRDS(path)), list(path)), posterior(fit))
})
