test_that("no cell of the default grid is below mclust's", {
  sets <- list(faithful, iris[1:4], texts())
  peer <- with_mclust(sets = sets, lapply(sets, function(x) {
    as.vector(mclustBIC(x, 1:6, c("EEI", "VVI", "EEE", "VVV"), verbose = FALSE))
  }))
  for (at in seq_along(sets)) {
    expect_lt(max(fit_table(fit_mixture(sets[[at]], family = "normal", seed = at))$BIC + peer[[at]]), 0.02)
  }
})

test_that("no cell of Mclust()'s table is below mclust's, and its choice is at the best known maximum", {
  peer <- with_mclust(x = iris[1:4], mclustBIC(x, verbose = FALSE)[, ])
  for (seed in 1:3) {
    fit <- withr::with_seed(seed, Mclust(iris[1:4]))
    expect_true(all(fit$BIC[, ] > peer - 0.02 | is.na(peer)))
    expect_equal(fit$bic, -561.7285, tolerance = 1e-6)
  }
})

test_that("the progress bar does not linger near its end", {
  shares <- callr::r(function() {
    seen <- numeric()
    watch <- function(done, planned) {
      seen <<- c(seen, done / planned)
      TRUE
    }
    set.seed(1)
    columns <- lapply(1:12, function(j) stats::rexp(3000))
    request <- list(
      columns = columns, models = c("EEI", "VVI", "EEE", "VVV"), classes = 1:8, seed = 1, threads = 1L,
      control = list(tolerance = 1e-8, max_iterations = 1000, accelerate_below = Inf)
    )
    loadNamespace("latentmix")
    .Call("wrap__run_engine", "search", request, watch, PACKAGE = "latentmix")
    seen
  })
  expect_gt(length(shares), 3)
  expect_false(is.unsorted(shares))
  expect_lt(mean(shares > 0.9), 0.3)
})

test_that("seeds agree on the BNC example", {
  fits <- lapply(1:3, function(seed) fit_mixture(bnc_example(), family = "normal", seed = seed))
  expect_length(unique(lapply(fits, `[`, c("model", "classes"))), 1)
  expect_lt(diff(range(sapply(fits, BIC))), 0.1)
})

test_that("no spurious class is added", {
  choice <- function(...) fit_mixture(..., family = "normal")[c("model", "classes")]
  expect_equal(choice(faithful, seed = 1), list(model = "EEE", classes = 3))
  expect_equal(choice(iris[1:4], seed = 1), list(model = "VVV", classes = 2))
  counts <- sapply(1:20, function(seed) choice(two(gap = 0, seed = seed), 1:3, seed = seed)$classes)
  expect_gte(sum(counts == 1), 19)
})

test_that("the paper's small class is admitted", {
  withr::local_seed(9)
  class <- sample(3, 600, TRUE, c(0.41, 0.05, 0.54))
  latent <- rnorm(600, c(17.8, 35.47, 74.5)[class], sqrt(c(50.49, 4.9, 130.01))[class])
  fit <- fit_mixture(pmin(100, pmax(0, 5 * round(latent / 5))), 3, "V")
  expect_equal(fit$parameters$means[3], 35.5, tolerance = 0.05)
  expect_lt(fit$parameters$proportions[3], 0.08)
  expect_lt(fit$parameters$covariances[3], 4.9)
})

test_that("a few points on a line are not a class, in any units", {
  x <- rbind(two(100, 2, 0), cbind(seq(-1, 1, 0.4), seq(-1, 1, 0.4) + c(1, -1, 0) * 1e-4))
  for (unit in c(1, 1e6)) {
    scaled <- x %*% diag(c(unit, 1))
    expect_failure_of(fit_mixture(scaled, model = "VVV", starts = rep(1:2, c(100, 6))), "collapse", "few points")
    expect_equal(fit_mixture(scaled, 1:3, "VVV", seed = 1)$classes, 1)
  }
})

test_that("a genuinely tight class is found, however far away", {
  for (distance in c(0, 10, 1e7)) {
    x <- rbind(two(100, 2, 0), distance + two(40, 2, 0, seed = 2) / 1000)
    fit <- fit_mixture(x, 1:3, "VVV", seed = 1)
    expect_equal(predict(fit), rep(1:2, c(100, 40)))
    expect_equal(fit$parameters$covariances[, , 2] * 1e6, cov(x[101:140, ]) * 39 / 40 * 1e6, tolerance = 1e-3)
  }
})

test_that("the likelihood never falls with a class added or a constraint lifted", {
  for (x in list(likert(seed = 2), two(40, 2))) {
    loglik <- matrix(fit_table(fit_mixture(x, family = "normal", seed = 1))$loglik, 6)
    rises <- c(diff(loglik), loglik[, c(2, 3, 4, 4)] - loglik[, c(1, 1, 2, 3)])
    expect_gt(min(rises, na.rm = TRUE), -0.01)
  }
})

test_that("the seed fixes the result, whatever the thread count", {
  for (x in list(iris[1:4], two(40000, 2))) {
    expect_identical(
      fit_mixture(x, 1:3, seed = 7, threads = 1)$candidates,
      fit_mixture(x, 1:3, seed = 7, threads = 2)$candidates
    )
  }
  expect_identical(withr::with_seed(3, fit_mixture(faithful)), withr::with_seed(3, fit_mixture(faithful)))
})

test_that("a large sample keeps its small, remote class", {
  x <- rbind(two(60000, 2), 30 + two(20, 2, 0))
  fit <- fit_mixture(x, 1:4, "VVV", seed = 1)
  expect_equal(fit$classes, 3)
  expect_equal(which(predict(fit) == 3), 60000 + 1:20)
  expect_equal(fit$loglik, naive_loglik(x, fit$parameters))
})

test_that("`starts` fixes the number of starts", {
  for (starts in c(1, 7, 130)) {
    fit <- fit_mixture(faithful, 2:3, starts = starts, seed = 1)
    expect_equal(unique(field(fit$candidates, "starts", 0L)), starts)
    expect_lte(max(fit_table(fit)$replicated), starts)
  }
})

test_that("start values of every form keep their numbering", {
  labels <- 1 + (faithful$eruptions > 3)
  fit <- fit_mixture(faithful, model = "VVV", starts = labels)
  expect_lt(fit$parameters$proportions[1], 0.4)
  for (starts in list(factor(labels), posterior(fit), fit, fit$parameters)) {
    again <- fit_mixture(faithful, model = "VVV", starts = starts)
    expect_equal(again$parameters, fit$parameters, tolerance = 1e-5)
  }
  expect_equal(fit_mixture(faithful[2:1], model = "VVV", starts = fit)$loglik, fit$loglik)
  expect_failure_of(fit_mixture(faithful, 3, starts = labels), "argument", "2 classes")
  expect_failure_of(fit_mixture(faithful, starts = 1:3), "argument", "272 rows")
  fit$parameters$covariances[1, 1, 2] <- -1
  expect_failure_of(fit_mixture(faithful, starts = fit), "argument", "class 2")
})

test_that("a class too faint for the search's sample is found in all the rows", {
  withr::local_seed(1)
  means <- matrix(rnorm(50), 5)
  classes <- sample(5, 1e5, TRUE)
  x <- means[classes, ] + rnorm(1e6)
  truth <- fit_mixture(x, model = "VVV", starts = classes, tolerance = 1e-8)
  expect_gt(fit_mixture(x, 5, "VVV", seed = 1)$loglik, truth$loglik - 0.1)
  expect_gt(choose_fit(fit_mixture(x, 4:5, "VVV", seed = 2), 5)$loglik, truth$loglik - 0.1)
  # Here the sample's best maxima all collapse on the rest of the rows.
  withr::local_seed(3)
  means <- matrix(rnorm(40) * 0.7, 5)
  x <- means[sample(5, 5e4, TRUE, c(3, 3, 2, 1, 0.3)), ] + rnorm(4e5)
  expect_equal(fit_mixture(x, 5, "VVV", seed = 1)$classes, 5)
})

test_that("a class count that is asked for alone gets the whole search, though one class fits better", {
  x <- withr::with_seed(1, matrix(rnorm(3000), 1000))
  beside_one <- fit_mixture(x, c(1, 4), "VVV", seed = 1)
  alone <- fit_mixture(x, 4, "VVV", seed = 1)
  expect_equal(beside_one$classes, 1)
  expect_gt(alone$candidates[[1]]$starts, 2 * beside_one$candidates[[2]]$starts)
  expect_gte(alone$loglik, choose_fit(beside_one, 4)$loglik - 0.01)
})

test_that("fixed starts stop at a loose tolerance", {
  x <- withr::with_seed(1, matrix(rnorm(9000), 3000))
  fit_at <- function(tolerance) fit_mixture(x, 3, "VVV", starts = 1, tolerance = tolerance, seed = 1)
  fits <- lapply(c(1e-4, 1e-10), fit_at)
  iterations <- vapply(fits, function(fit) fit$candidates[[1]]$iterations, 0)
  expect_lt(3 * iterations[1], iterations[2])
  expect_lt(fits[[2]]$loglik - fits[[1]]$loglik, 20)
})

test_that("a few starts are enough for a fit of many skewed variables", {
  features <- read.csv(shared_path("data", "bnc_biber.csv"))
  x <- as.matrix(features[grep("^f[0-9]", names(features))])
  for (seed in 1:4) {
    fit <- fit_mixture(x, 3, "VVV", starts = 2, tolerance = 1e-4, seed = seed)
    expect_equal(fit$loglik, naive_loglik(x, fit$parameters))
  }
})

test_that("a model with more parameters than the rows can carry ends without a fit", {
  x <- withr::with_seed(1, matrix(rnorm(60 * 40), 60))
  expect_match(fit_table(fit_mixture(x, c(1, 3), "VVV", seed = 1))$status[2], "no admissible fit")
})
