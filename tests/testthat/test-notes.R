notes_of <- function(x) grep("^! ", capture.output(print(x)), value = TRUE)

seven_groups <- withr::with_seed(1, data.frame(a = rnorm(420, 10 * 1:7), b = rnorm(420, 10 * (1:7 %% 2))))

test_that("the bare call goes on past six classes while the most are best, and a stated grid does not", {
  fit <- fit_mixture(seven_groups, seed = 1)
  expect_identical(c(fit$classes, max(fit_table(fit)$classes)), c(7L, 9L))
  expect_no_match(printed(fit), "edge of the grid")
  expect_match(printed(fit_mixture(seven_groups, 1:6, seed = 1)), "edge of the grid. Try more `classes`")
  expect_no_match(printed(fit_mixture(seven_groups, 1:8, seed = 1)), "edge of the grid")
})

test_that("a printed fit has at most three notes, the gravest first, and its summary has all", {
  fit <- fit_mixture(seven_groups, 1:4, "EEI", seed = 1)
  fit$candidates[[fit$chosen]]$converged <- FALSE
  fit$candidates[[fit$chosen]]$maxima$count[1] <- 1L
  fit$candidates[[fit$chosen]]$modal_sizes[4] <- 0
  expect_length(notes_of(fit), 3)
  expect_match(notes_of(fit)[1], "did not converge")
  expect_match(printed(fit), "summary\\(\\) has . more note")
  expect_gt(length(notes_of(summary(fit))), 3)
})

test_that("following a note's advice on the same call removes the note", {
  withr::local_seed(1)
  cures <- function(advice, call, remedy) {
    expect_match(paste(fit_concerns(do.call(fit_mixture, c(call, seed = 1))), collapse = " "), advice, fixed = TRUE)
    cured <- do.call(fit_mixture, c(utils::modifyList(call, remedy), seed = 1))
    expect_no_match(paste(fit_concerns(cured), collapse = " "), advice, fixed = TRUE)
  }
  times <- data.frame(a = rlnorm(300), b = rlnorm(300))
  cures("`family = \"auto\"`", list(data = times, classes = 1:3, model = "VVI"), list(family = "auto"))
  counts <- data.frame(a = rnbinom(300, 1, mu = 8))
  cures("`family = \"negbin\"`", list(data = counts, classes = 1:3, family = "poisson"), list(family = "negbin"))
  cures("fewer `classes`", list(data = faithful, classes = 4:5, model = "VVV"), list(classes = 1:5))
  cures("`starts`, such as 100", list(data = faithful, classes = 3, model = "EEE", starts = 1), list(starts = 100))
  tokens <- data.frame(speaker = rep(1:30, each = 20), x = rnorm(600))
  tokens$y <- rbinom(600, 1, plogis(tokens$x + 3 * (tokens$speaker %% 2) - 1.5))
  cures("give `unit`", list(data = tokens, classes = 1:2, formula = y ~ x, family = "binomial"), list(unit = "speaker"))
})

test_that("the Lo-Mendell-Rubin test says that it does not keep its level, wherever it is shown", {
  tests <- lmr_test(fit_mixture(faithful, 1:2, "EEE", seed = 1))
  expect_match(printed(tests), "do not keep their level")
  expect_match(result_tables(tests)[[1]]$note, "do not keep their level")
})

test_that("a report's own tests are by bootstrap, and a clustered fit gets none", {
  fit <- fit_mixture(faithful, 1:4, "VVV", seed = 1)
  expect_identical(default_tests(fit)[[1]]$classes, 2:3)
  expect_s3_class(default_tests(fit)[[1]], "latentmix_boot_lrt")
  expect_null(default_tests(fit_mixture(faithful, 1:3, "VVV", cluster = rep(1:68, 4), seed = 1)))
})
