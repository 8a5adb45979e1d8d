test_that("likelihoods, scores and errors match plain R, also with missing values", {
  skip_if_not_installed("numDeriv")
  for (family in c("t", "skew_normal")) {
    x <- with_gaps(shaped_sample(family, 400), 0.1)
    x <- x[rowSums(!is.na(x)) > 0, ]
    for (model in c("VVV", "EEE", "VVI")) {
      fit <- fit_mixture(x, 2, model, family = family, starts = 20, seed = 1)
      free <- free_terms(fit, c("location", "scale", "df", "slant"), if (model == "EEE") "^(scale|df|slant)" else "^$")
      by_row <- function(estimates) mix_densities(naive_densities(estimates, x, 2), estimates)
      expect_numerical_inference(fit, by_row, free)
    }
  }
})

test_that("one class matches sn", {
  skip_if_not_installed("sn")
  skew <- shaped_sample("skew_normal", 600, gap = 0)
  for (x in list(skew, skew[, 1], as.matrix(faithful), as.matrix(iris[51:150, 1:3]), -faithful$waiting)) {
    fit <- fit_mixture(x, 1, "VVV", family = "skew_normal")
    peer <- sn::msn.mle(y = x, control = list(rel.tol = 1e-12))
    expect_gt(fit$loglik, peer$logL - 1e-5)
    if (fit$loglik > peer$logL + 1e-4) next
    table <- tidy(fit)
    expect_equal(table$estimate[table$kind == "slant"], as.vector(peer$dp$alpha), tolerance = 2e-3)
    if (NCOL(x) == 1) next
    centred <- sn::dp2cp(peer$dp, "SN")
    expect_equal(table$estimate[table$kind == "skewness"], as.vector(centred$gamma1), tolerance = 2e-3)
    expect_equal(as.vector(fit$parameters$covariances), as.vector(centred$var.cov), tolerance = 1e-3)
    expect_equal(table$estimate[table$kind == "mean"], as.vector(fit$parameters$means))
  }
  x <- shaped_sample("t", 600, gap = 0)
  fit <- fit_mixture(x, 1, "VVV", family = "t")
  peer <- sn::mst.mple(y = x, symmetr = TRUE)
  expect_equal(fit$loglik, peer$logL, tolerance = 1e-8)
  expect_equal(coef(fit)[["df[1]"]], peer$dp$nu, tolerance = 1e-3)
})

test_that("parameters are recovered, and again from the fit's own draws", {
  shared <- c(`proportion[1]` = 0.6, `location[a, 1]` = 0, `location[b, 2]` = 5, `scale[a, b, 1]` = 0.3)
  shapes <- list(
    t = c(`df[1]` = 4, `df[2]` = 6),
    skew_normal = c(`slant[a, 1]` = 4, `slant[b, 1]` = -2, `slant[a, 2]` = 1, `slant[b, 2]` = 3)
  )
  for (family in names(shapes)) {
    fit <- fit_mixture(shaped_sample(family, 4000), 1:3, "VVV", family = family, starts = 10, seed = 1)
    expect_equal(fit$classes, 2)
    expect_recovered(fit, c(shared, shapes[[family]]))
    expect_recovered(fit_mixture(simulate(fit, seed = 1), model = "VVV", family = family, starts = fit), coef(fit))
  }
})

test_that("every covariance model converges, and lifting a constraint never lowers the likelihood", {
  for (family in c("t", "skew_normal")) {
    table <- fit_table(fit_mixture(shaped_sample(family, 200), 2, all_models, family = family, starts = 12, seed = 1))
    expect_equal(table$status, rep("ok", 14))
    expect_equal(table$model[c(which.min(table$loglik), which.max(table$loglik))], c("EII", "VVV"))
  }
})

test_that("a shape that runs off is held at its bound and named", {
  edge <- fit_mixture(qexp(ppoints(200)), 1, "V", family = "skew_normal")
  expect_equal(coef(edge)[["slant[x, 1]"]], 100, tolerance = 1e-3)
  expect_match(printed(edge), "slant is held at its bound")
  expect_equal(is.na(expect_no_warning(tidy(edge))$std.error), tidy(edge)$kind %in% c("slant", "skewness"))

  light <- fit_mixture(ppoints(200), 1, "V", family = "t")
  expect_equal(coef(light)[["df[1]"]], 1000)
  expect_match(printed(light), "no heavier than normal")
  expect_lt(fit_mixture(ppoints(200), 1, "V")$loglik - light$loglik, 0.1)
  expect_match(printed(fit_mixture(qt(ppoints(200), 0.6), 1, "V", family = "t")), "extremely heavy")
})

test_that("the slant finds its side, and no result depends on units or row order", {
  x <- shaped_sample("skew_normal", 300)
  for (family in c("t", "skew_normal")) {
    fit <- fit_mixture(x, 2, "VVV", family = family, seed = 1)
    rescaled <- sweep(x[300:1, ], 2, c(-1e-9, 1e6), `*`) + rep(c(0, 1e12), each = 300)
    moved <- fit_mixture(rescaled, 2, "VVV", family = family, seed = 2)
    expect_equal(moved$loglik + 300 * log(1e-3), fit$loglik, tolerance = 1e-7)
    expect_equal(tidy(moved)$std.error[1:3], tidy(fit)$std.error[1:3] * c(1, 1, 1e-9), tolerance = 1e-3)
  }
  start <- list(proportions = 1, locations = 1, scales = 2, slants = -3)
  one <- shaped_sample("skew_normal", 300, gap = 0)[, 1]
  climbed <- fit_mixture(one, family = "skew_normal", starts = start)
  expect_equal(climbed$loglik, fit_mixture(one, 1, family = "skew_normal")$loglik)
})

test_that("one wild row leaves a t class where it was", {
  x <- shaped_sample("t", 300, gap = 0)
  fits <- lapply(list(x, rbind(x, 1e12)), fit_mixture, 1, "VVV", family = "t")
  expect_lt(max(abs(fits[[1]]$parameters$means - fits[[2]]$parameters$means)), 0.05)
})

test_that("stated populations have the moments and parameters that were stated", {
  stated <- list(locations = rbind(a = c(0, 6), b = c(0, 6)), scales = c(1, 4), slants = c(a = 3, b = -1))
  population <- population_model(stated, proportions = c(0.7, 0.3), family = "skew_normal")
  expect_equal(unname(coef(population)[c("scale[b, 2]", "slant[a, 1]", "slant[b, 2]")]), c(4, 3, -1))
  sample <- simulate(population, n = 20000, seed = 1)
  first <- sample[attr(sample, "classes") == 1, ]
  expect_equal(colMeans(first), population$parameters$means[, 1], tolerance = 0.05)
  expect_equal(cov(first), population$parameters$covariances[, , 1], tolerance = 0.05)
  population <- population_model(list(locations = c(0, 6), df = c(3, 8)), proportions = c(0.7, 0.3), family = "t")
  fit <- fit_mixture(simulate(population, n = 3000, seed = 1), 2, "V", family = "t", seed = 1)
  expect_recovered(fit, coef(population))
})

test_that("ties and bad options give a reason", {
  expect_failure_of(fit_mixture(c(rep(3, 80), 1:20), 1, family = "t"), "collapse", "tied scores")
  coarse <- fit_mixture(likert(), 1:3, "EEE", family = "skew_normal", seed = 1)
  edges <- unlist(lapply(coarse$candidates[-1], function(candidate) candidate$parameters$values[10:12, ]))
  expect_lte(max(abs(c(0, edges))), sqrt(12))
  x <- two()
  for (family in c("t", "skew_normal")) {
    expect_failure_of(fit_mixture(cbind(x, total = rowSums(x)), 1:2, "EEE", family = family), "data", "dependent")
  }
  expect_failure_of(fit_mixture(x, family = c(v1 = "t", v2 = "poisson")), "argument", "multivariate")
  expect_failure_of(fit_mixture(x, family = "t", rounding = 1), "argument", "`rounding` cannot")
  normal <- fit_mixture(x, 2, "EEE", seed = 1)
  expect_failure_of(fit_mixture(x, family = "skew_normal", starts = normal), "argument", "slants")
})
