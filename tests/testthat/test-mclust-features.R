test_that("the native functions take mclust-style fits, with the same class numbers", {
  withr::local_seed(1)
  start <- list(hcPairs = hc(faithful, "EII"))
  fits <- list(Mclust(faithful, 1:3, "VVV"), Mclust(faithful, 1:3, "VVV", initialization = start))
  for (fit in c(fits, list(gpcm(faithful, 1:3, "VVV")))) {
    table <- fit_table(fit)
    expect_equal(posterior(fit), fit$z, ignore_attr = TRUE)
    expect_equal(min(table$BIC), BIC(fit))
    expect_false(anyNA(table$NEC))
    expect_equal(boot_lrt(fit, 9, classes = 2)$statistic, 2 * diff(table$loglik)[1])
    expect_equal(choose_fit(fit, classes = 3)$classes, 3)
    expect_equal(rownames(confint(fit)), names(coef(fit)))
    expect_equal(vcov(fit), vcov(choose_fit(fit)))
    expect_equal(nrow(simulate(choose_fit(fit), seed = 1)), nobs(fit))
  }
  expect_equal(posterior(unserialize(serialize(fits[[2]], NULL))), posterior(fits[[2]]))
})

test_that("simulate() draws rows from a result of Mclust(), as in mclust 6.1.3", {
  withr::local_seed(1)
  fit <- Mclust(faithful, 2, "VVV")
  rows <- simulate(fit, n = 20000)
  expect_equal(colnames(rows), c("group", "x1", "x2"))
  means <- rowsum(rows[, -1], rows[, 1]) / tabulate(rows[, 1])
  expect_equal(means, t(fit$parameters$mean), tolerance = 0.01, ignore_attr = TRUE)
  expect_equal(dim(simulate(densityMclust(precip, 2, plot = FALSE), 3)), c(3, 1))
  expect_equal(dim(simulate(gpcm(faithful, 2, "VVV"))), dim(faithful))
})

test_that("the parameter count is the engine's", {
  table <- fit_table(Mclust(two(), 1:2))
  expect_equal(mapply(nMclustParams, table$model, 3, table$classes, USE.NAMES = FALSE), table$npar)
})

test_that("tables are merged cell by cell, and reused without fitting again", {
  withr::local_seed(1)
  x <- iris[1:4]
  tables <- replicate(6, mclustBIC(x, 2:4, "EEV", initialization = list(hcPairs = hcRandomPairs(x))), FALSE)
  merged <- do.call(mclustBICupdate, c(list(NULL), tables))
  expect_gt(sd(sapply(tables, `[`, 3), na.rm = TRUE), 1)
  expect_equal(c(merged), do.call(pmax, c(lapply(tables, c), na.rm = TRUE)))
  fit <- Mclust(x, x = merged)
  expect_equal(fit$bic, max(merged))
  expect_equal(sum(do.call("dens", c(fit, logarithm = TRUE))), fit$loglik)
  wider <- mclustBICupdate(merged, mclustBIC(x, 1, "EII"))
  expect_equal(is.na(wider[, "EII"]), c(`1` = FALSE, `2` = TRUE, `3` = TRUE, `4` = TRUE))
  expect_identical(mclustBIC(x, x = wider)[-1, "EEV"], merged[, "EEV"])
  expect_false(anyNA(mclustBIC(x, 1:2, x = wider)))
})

test_that("random hierarchies are complete, even and repeatable", {
  for (n in c(2, 11, 64, 601)) {
    tree <- hcRandomPairs(seq_len(n), seed = 1)
    expect_equal(sort(tree[2, ]), 2:n)
    expect_gte(min(table(hclass(tree, 2))), n / 4)
    expect_identical(tree, hcRandomPairs(seq_len(n), seed = 1))
  }
})

test_that("settings have their effect", {
  withr::local_seed(1)
  before <- mclust.options()
  withr::defer(mclust.options(before))
  start <- list(hcPairs = hc(faithful, "EII"))
  limited <- Mclust(faithful, 3, "VVV", control = emControl(itmax = 3), initialization = start)
  steps <- me(faithful, "VVV", unmap(hclass(start$hcPairs, 3)), control = emControl(itmax = 3))
  expect_equal(limited$loglik, steps$loglik)
  expect_equal(attr(steps, "returnCode"), 1)
  expect_equal(Mclust(faithful, 3, "EEE", control = emControl(equalPro = TRUE))$parameters$pro, rep(1 / 3, 3))
  expect_equal(
    is.na(c(mclustBIC(faithful, 2, c("EII", "VVV"), control = emControl(eps = 0.01)))), c(FALSE, TRUE)
  )
  expect_equal(Mclust(faithful, 2, "EEE", initialization = list(noise = 1:9), Vinv = 0.01)$hypvol, 100)
  expect_equal(Mclust(faithful, 0:1, "EII", initialization = list(noise = 1:9), Vinv = 1)$G, 0)
  tight <- function(data, ...) defaultPrior(data, ..., shrinkage = 1e9, mean = c(1, 2))
  means <- Mclust(faithful, 1, "VVV", priorControl(tight))$parameters$mean
  expect_equal(c(means), c(1, 2), tolerance = 1e-4)
  mclust.options(emModelNames = c("EII", "VVV"), hcUse = "RND")
  expect_equal(colnames(mclustBIC(faithful, 2)), c("EII", "VVV"))
  expect_equal(
    Mclust(faithful$waiting, 2, "V", initialization = list(subset = 1:50))$loglik, -1034.002, tolerance = 1e-6
  )
})

test_that("a step without a solution says why", {
  z <- unmap(c(1, rep(2, 99)))
  step <- me(two(), "VVV", z)
  expect_true(is.na(step$loglik) && all(is.na(step$z)))
  expect_equal(attr(step, "returnCode"), -1)
  expect_match(attr(step, "WARNING"), "collapsed")
  expect_warning(mstep(two(), "VEV", unmap(rep(1, 100), 1:2), warn = TRUE), "empty")
})

test_that("sim() draws from parameters written by hand", {
  parameters <- list(pro = c(0.3, 0.7), mean = cbind(c(0, 0), c(5, 9)), variance = list(sigmasq = c(1, 4)))
  drawn <- sim("VII", parameters, 20000, seed = 1)
  found <- mstep(drawn[, -1], "VII", unmap(drawn[, 1]))$parameters
  expect_equal(found$pro, parameters$pro, tolerance = 0.02)
  expect_equal(unname(found$mean), parameters$mean, tolerance = 0.02)
  expect_equal(found$variance$sigmasq, c(1, 4), tolerance = 0.03)
})

test_that("each kind of resampling gives the standard errors of well-separated classes", {
  withr::local_seed(1)
  fit <- Mclust(two(400, 2, gap = 10), 2, "VVV")
  expected <- sqrt(apply(fit$parameters$variance$sigma, 3, diag) / 200)
  for (type in c("bs", "wlbs", "pb", "jk")) {
    replicates <- MclustBootstrap(fit, 999, type)
    expect_equal(summary(replicates)$mean, expected, tolerance = 0.07, ignore_attr = TRUE)
    expect_equal(summary(replicates)$pro, c(`1` = 0.025, `2` = 0.025), tolerance = 0.1)
    expect_lt(max(abs(sweep(replicates$mean, 2:3, fit$parameters$mean))), 0.5)
  }
  noisy <- Mclust(faithful, 2, "VVV", initialization = list(noise = 1:20))
  expect_named(summary(MclustBootstrap(noisy, 20))$pro, c("1", "2", "0"))
})

test_that("replicates that cannot be fitted are counted", {
  withr::local_seed(1)
  fit <- Mclust(c(rnorm(60), 19, 20, 21.5), 2, "V")
  expect_warning(replicates <- MclustBootstrap(fit, 50, max.nonfit = 0), "of 50 replicates are NA")
  expect_equal(replicates$nonfit, sum(is.na(replicates$pro[, 1])))
  expect_match(printed(summary(replicates)), "could not be fitted")
  expect_false(anyNA(MclustBootstrap(fit, 50)$pro))
})

test_that("gpcm() reports what its parameters imply, from every kind of start", {
  x <- as.matrix(iris[1:4])
  for (start in list(0, 1, 2, 20, unmap(iris$Species))) {
    fit <- gpcm(x, 3, c("EEE", "VVI"), start)
    classes <- fit$gpar[1:3]
    density <- sapply(1:3, function(k) {
      distance <- mahalanobis(x, classes[[k]]$mu, classes[[k]]$invSigma, inverted = TRUE)
      fit$gpar$pi[k] * exp(-(distance + classes[[k]]$logdet + 4 * log(2 * pi)) / 2)
    })
    expect_equal(fit$z, density / rowSums(density))
    expect_equal(fit$best_model$loglik, sum(log(rowSums(density))))
    expect_equal(fit$BIC[, , "BIC"], 2 * fit$BIC[, , 1] - log(150) * fit$BIC[, , 2])
  }
  expect_gt(mean(fit$map == as.integer(iris$Species)), 0.95)
  expect_output(summary(fit), "EEE with 3 classes")
  expect_true(is.na(gpcm(x[1:20, ], 1:2, "VVV")$BIC[2, 1, 1]))
  expect_false(is.na(gpcm(x[1:20, ], 1:2, "EEE", veo = TRUE)$BIC[2, 1, 1]))
})

test_that("gpcm() keeps known labels and their numbers", {
  species <- c(3, 1, 2)[iris$Species]
  label <- species * (seq_along(species) %% 3 == 0)
  for (start in c(0, 2)) {
    fit <- gpcm(iris[1:4], mnames = "EEE", start = start, label = label)
    expect_equal(fit$z[label > 0, ], unmap(label[label > 0]))
    expect_gt(mean(fit$map == species), 0.95)
    expect_equal(is.na(fit$BIC[, 1, 1]), c(`1` = TRUE, `2` = TRUE, `3` = FALSE))
  }
})

test_that("every plot draws, and leaves the graphical parameters as they were", {
  quiet_plots()
  grDevices::dev.control("enable")
  expect_drawn <- function(code) {
    graphics::plot.new()
    expect_silent(code)
    expect_gt(length(grDevices::recordPlot()[[1]]), 4)
    expect_equal(graphics::par("mfrow"), c(1, 1))
  }
  for (x in list(precip, faithful, unname(two()))) {
    fit <- Mclust(x, 1:2, c("EII", "VVV"), initialization = list(noise = 1:3))
    for (what in c("BIC", "classification", "uncertainty", "density")) {
      expect_drawn(plot(fit, what, main = TRUE))
    }
    expect_drawn(plot(fit, "classification", dimens = 1, xlab = "x", colors = 2:3))
    expect_drawn(plot(densityMclust(x, 2, plot = FALSE), x))
    expect_drawn(plot(MclustBootstrap(fit, 9), "var"))
    expect_drawn(clPairs(x, fit$classification, grid = TRUE))
  }
  for (type in c("hdr", "image", "persp")) {
    expect_drawn(plot(fit, "density", type = type, transformation = "log"))
  }
  expect_drawn(plot(gpcm(faithful, 2, "VVV")))
})

test_that("the one-step functions treat many rows as they treat few", {
  x <- two(12000, 3)
  z <- unmap(1 + (x[, 1] > 1))
  # A missing row takes the data down the path for few rows.
  padded <- list(x = rbind(x, NA), z = rbind(z, 0.5))
  step <- mstep(x, "VVV", z)
  expect_equal(step$parameters, mstep(padded$x, "VVV", padded$z)$parameters)
  expect_equal(step$parameters$mean[, 2], colMeans(x[z[, 2] == 1, ]))
  for (data in list(x, as.data.frame(x), x[, 3:1])) {
    found <- estep(data, "VVV", step$parameters)
    expected <- estep(padded$x, "VVV", step$parameters)
    expect_equal(found$z, expected$z[-12001, ], ignore_attr = TRUE)
    expect_equal(found$loglik, expected$loglik)
  }
  # Columns with equal extremes must still be matched by name.
  clipped <- pmin(pmax(x, 0), 2)
  expect_equal(dens(clipped[, 3:1], "VVV", step$parameters), dens(clipped, "VVV", step$parameters))
  fitted <- me(x, "VVV", z)
  expect_equal(fitted$loglik, me(padded$x, "VVV", padded$z)$loglik)
  expect_equal(em(x, "VVV", step$parameters)$loglik, fitted$loglik, tolerance = 1e-5)
  expect_failure_of(mstep(replace(x, 7, Inf), "VVV", z), "data", "row 7")
  expect_failure_of(mstep(cbind(x, flat = 1), "VVV", z), "data", "`flat` is constant")
  expect_failure_of(mstep(x, "VVV", replace(z, 1, -1)), "argument", "class probabilities")
  expect_failure_of(mstep(x, "VVV", 2 * z), "argument", "add up to 1")

  drawn <- sim("VVV", fitted$parameters, 20000, seed = 1)
  expect_false(anyDuplicated(drawn[, 2]) > 0)
  expect_equal(colMeans(drawn[drawn[, 1] == 2, -1]), fitted$parameters$mean[, 2], tolerance = 0.02, ignore_attr = TRUE)
})
