# bench/awkward.R runs 10,000 of these.
test_that("generated cases end in a sound result or one of our errors", {
  outcomes <- vapply(c(1:200, 6021), run_awkward_case, "")
  expect_equal(setdiff(outcomes, c("result", "error")), character())
  expect_gt(mean(outcomes == "result"), 0.3)
})
