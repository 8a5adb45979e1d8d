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
  child <- callr::r_bg(stderr = "2>&1", function() {
    fit <- latentmix::fit_mixture(faithful, seed = 1)
    outcome <- tryCatch(latentmix::boot_lrt(fit, 1e5), interrupt = function(condition) "interrupted")
    list(outcome, latentmix::fit_mixture(faithful, 2)$classes)
  })
  withr::defer(child$kill())
  child$poll_io(60000)
  expect_match(child$read_output(), "Bootstrap")
  child$interrupt()
  child$wait(30000)
  expect_equal(child$get_result(), list("interrupted", 2))
})
