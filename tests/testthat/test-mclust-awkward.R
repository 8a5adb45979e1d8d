test_that("a fit that collapses is NULL, with the variable and a remedy, or a row with that reason", {
  withr::local_seed(1)
  expect_warning(
    fit <- Mclust(likert(), 4, "VVI"), "tied scores of `v[1-3]`.*Try fewer",
    class = "latentmix_warning_collapse"
  )
  expect_null(fit)
  table <- mclustBIC(likert(), c(1, 4), "VVI")
  expect_true(is.na(table["4", "VVI"]))
  expect_match(printed(table), "VVI 4: no admissible fit")
  expect_warning(mclustBIC(likert(), c(1, 4), "VVI", warn = TRUE), "VVI with 4 classes")
  expect_warning(expect_null(mclustModel(likert(), table, G = 4)), "collapsed")
})

test_that("no class is narrower than the scale's rounding, and more classes never fit worse", {
  withr::local_seed(1)
  fit <- Mclust(likert(seed = 2), 1:6, "EEI")
  expect_gte(min(diag(fit$parameters$variance$Sigma)), 1 / 12)
  expect_true(all(diff(na.omit(c(mclustLoglik(fit$BIC)))) > -1e-6))
  expect_match(printed(summary(Mclust(likert(500, 5), 2, "EEE"))), "One class that allows for .* fit_mixture")
})

test_that("a class that no row prefers is kept in the summary", {
  z <- cbind(rep(0.7, 100), 0.3)
  tree <- structure(matrix(c(1, 2), 2), initialPartition = rep(1:2, c(90, 10)))
  x <- two(gap = 0)
  fit <- Mclust(x, 2, "EII", control = emControl(itmax = 1), initialization = list(hcPairs = tree))
  expect_equal(c(table(summary(fit)$classification)), c(`1` = 100, `2` = 0))
  expect_match(printed(summary(fit)), "Class 2 is empty")
  expect_false(anyNA(unlist(me(x, "EII", z)$parameters)))
})

test_that("the bootstrap test has every row, is bounded, and marks its smallest p-value", {
  withr::local_seed(1)
  tests <- mclustBootstrapLRT(likert(), "VVI", nboot = 9, maxG = 3)
  expect_equal(dim(tests$boot), c(9, 3))
  expect_match(printed(tests), "3 vs 4: VVI with . classes has no admissible fit")
  outliers <- rbind(two(60, 2, 0), c(40, 40), c(40.01, 40.02), c(40.02, 39.99))
  expect_length(mclustBootstrapLRT(outliers, "VVI", nboot = 19, maxG = 2)$p.value, 2)
  tests <- mclustBootstrapLRT(two(), "EII", nboot = 100)
  expect_equal(tests$p.value[1], 1 / 101)
  expect_equal(tests$p.value > 0.05, tests$G == max(tests$G))
  expect_match(printed(tests), "1 vs 2: the smallest p-value")
})

test_that("the answer depends on neither the seed, the order nor the units", {
  logliks <- sapply(1:3, function(seed) withr::with_seed(seed, Mclust(bnc_example(), 4, "VVV")$loglik))
  expect_lt(diff(range(logliks)), 1e-3)
  withr::local_seed(1)
  x <- two()
  fit <- Mclust(x, 2, "VVV")
  expect_equal(fit$df, 19)
  expect_equal(rev(Mclust(x[100:1, 3:1], 2, "VVV")$classification), fit$classification)
  for (scale in list(rep(1e-9, 3), c(1e9, 1, 1))) {
    scaled <- Mclust(sweep(x, 2, scale, "*"), 2, "VVV")
    expect_equal(scaled$loglik + 100 * sum(log(scale)), fit$loglik)
    expect_equal(predict(scaled)$classification, fit$classification)
  }
  expect_equal(Mclust(x + 1e9, 2, "VVV")$classification, fit$classification)
  apart <- Mclust(two(gap = 40), 2, "VVV")
  expect_equal(apart$icl, apart$bic)
})

test_that("unusable data are errors that name the cause", {
  x <- two()
  for (fit in list(Mclust, mclustBIC, gpcm)) {
    expect_failure_of(fit(cbind(x, id = 1:100), 2), "data", "`id` looks like.*Drop it from")
    expect_failure_of(fit(cbind(x, total = rowSums(x)), 1:2), "data", "`total` are linearly dependent")
    expect_failure_of(fit(cbind(x, k = 4), 2), "data", "`k` is constant")
    expect_failure_of(fit(rep(3, 20), 2), "data", "constant")
    expect_failure_of(fit(x[1, , drop = FALSE]), "data", "1 row")
    expect_failure_of(fit(x[0, ]), "data", "0 rows")
    expect_failure_of(fit(replace(x, 5, Inf)), "data", "Inf in row 5")
    expect_failure_of(fit(data.frame(x, rate = "3,5")), "data", "`rate`.*decimal comma")
    expect_failure_of(fit(iris), "data", "`Species` is not numeric")
  }
  expect_equal(Mclust(cbind(x, total = rowSums(x)), 2, "VVI")$G, 2)
})

test_that("all kinds of data frame give the same fit", {
  x <- round(two() * 100)
  colnames(x) <- c("a b", "\u00e9", "100%")
  frame <- as.data.frame(x)
  labelled <- frame
  labelled[[1]] <- haven::labelled(frame[[1]], c(low = 0))
  integers <- array(as.integer(x), dim(x), dimnames(x))
  expected <- withr::with_seed(1, Mclust(frame, 2, "VVV"))
  for (data in list(tibble::as_tibble(frame), data.table::as.data.table(frame), labelled, integers)) {
    expect_equal(withr::with_seed(1, Mclust(data, 2, "VVV"))[-1], expected[-1])
  }
  expect_equal(Mclust(scale(x), 2, "VVV")$classification, expected$classification)
})

test_that("new data are matched by name", {
  fit <- Mclust(two(), 2, "VVV")
  expect_equal(predict(fit, two()[, 3:1]), predict(fit))
  expect_equal(predict(fit, setNames(as.data.frame(two()), letters[1:3])), predict(fit))
  expect_equal(predict(fit, two()[7, 3:1])$z, predict(fit)$z[7, , drop = FALSE])
  expect_equal(dens(two()[, 3:1], "VVV", fit$parameters), do.call("dens", fit))
  expect_failure_of(predict(fit, NULL), "data", "model has 3")
  expect_failure_of(predict(fit, two()[, 1:2]), "data", "no column `v3`")
  expect_failure_of(predict(fit, unname(two()[, 1:2])), "data", "2 columns, but the model has 3")
})

test_that("an argument that is misspelt or cannot be honoured is an error", {
  x <- two()
  fit <- Mclust(x, 2, "VVV")
  noisy <- Mclust(x, 2, "EII", initialization = list(noise = 1:5))
  refused <- alist(
    modelNmes = Mclust(x, modelNmes = "VVV"), modelNmes = mclustICL(x, modelNmes = "VVV"),
    tolerance = Mclust(x, control = list(tolerance = 1)), pairs = Mclust(x, initialization = list(pairs = 1)),
    subset = Mclust(x, initialization = list(subset = 101)),
    `60 rows` = Mclust(x, initialization = list(hcPairs = hc(x[1:60, ]))),
    hcPairs = Mclust(x, initialization = list(hcPairs = 1:3)), `G. must` = Mclust(x, 0),
    VVX = Mclust(x, 2, "VVX"),
    EVV = Mclust(x, 2, "EVV", priorControl()), scale = Mclust(x, 2, "VVV", priorControl(scale = 1)),
    shrink = Mclust(x, 2, "VVV", priorControl(shrink = 1)),
    nowhere = Mclust(x, prior = priorControl("nowhere")),
    Vinv = Mclust(x, Vinv = 1), prior = Mclust(x, prior = priorControl(), x = fit$BIC),
    VEV = Mclust(x, 2, "VEV", control = emControl(itmax = c(10, 1))), tol = emControl(tol = -1),
    merged = mclustBICupdate(fit$BIC, noisy$BIC), colour = mclust.options(colour = 1),
    lag = dens(x, "VVV", fit$parameters, lag = TRUE), weights = mstep(x, "VVV", fit$z / 2),
    `100 rows` = me(x, "VVV", fit$z[1:5, ]), `pro` = sim("VVV", replace(fit$parameters, "pro", 1), 5),
    noise = do.call("sim", noisy), noise = MclustBootstrap(noisy, type = "pb"),
    noise = mclustBootstrapLRT(x, "EII", maxG = 1, initialization = list(noise = 1:5)),
    modelName = mclustBootstrapLRT(x), modelName = hc(x, "VEV"), length = adjustedRandIndex(1:3, 1:4),
    da = gpcm(x, da = c(0.5, 1)), stochastic = gpcm(x, stochastic = TRUE), label = gpcm(x, label = 1:3),
    start = gpcm(x, start = -1), categorical = imputeData(x, c(TRUE, FALSE, FALSE))
  )
  for (at in seq_along(refused)) expect_failure_of(eval(refused[[at]]), "argument", names(refused)[at])
  expect_failure_of(mclustModel(x + 1, fit$BIC), "data", "other data")
  expect_failure_of(hc(rnorm(20001)), "limit", "20,000")
})
