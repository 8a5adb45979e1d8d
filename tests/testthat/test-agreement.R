test_that("all 16 models agree with mclust from the same start", {
  cases <- list(
    list(x = as.matrix(iris[1:4]), start = as.integer(iris$Species), models = all_models),
    list(x = as.matrix(texts()), start = cut(texts()$attr_adj, c(-1, 18, 45, 999), FALSE), models = all_models),
    list(x = faithful$eruptions, start = 1 + (faithful$waiting > 60), models = c("E", "V"))
  )
  peer <- with_mclust(cases = cases, lapply(cases, function(case) {
    sapply(case$models, function(model) {
      fit <- me(case$x, model, unmap(case$start), control = emControl(tol = c(1e-13, 1e-13)))
      c(loglik = fit$loglik, npar = nMclustParams(model, NCOL(case$x), max(case$start)))
    })
  }))
  for (at in seq_along(cases)) {
    case <- cases[[at]]
    fit <- fit_mixture(case$x, model = case$models, starts = case$start, tolerance = 1e-13)
    table <- fit_table(fit)
    expect_equal(table$npar, unname(peer[[at]]["npar", ]))
    excess <- (table$loglik - peer[[at]]["loglik", ]) / abs(table$loglik)
    expect_gt(min(excess), -1e-9)
    # mclust's inner iteration for a common orientation stops short.
    expect_lt(max(excess[!case$models %in% c("EVE", "VVE")]), 1e-6)
    for (model in case$models) {
      one <- choose_fit(fit, model = model)
      expect_equal(one$loglik, naive_loglik(case$x, one$parameters), tolerance = 1e-11)
    }
  }
})

test_that("estimates obey their model's constraints", {
  fit <- fit_mixture(iris[1:4], model = all_models, starts = iris$Species)
  is_equal <- function(parts) all(abs(unlist(parts) - as.vector(parts[[1]])) < 1e-8)
  for (model in all_models) {
    sigma <- asplit(choose_fit(fit, model = model)$parameters$covariances, 3)
    letter <- strsplit(model, "")[[1]]
    spectrum <- function(s) if (letter[3] == "V") eigen(s)$values else s
    shapes <- lapply(sigma, function(s) spectrum(s / det(s)^(1 / 4)))
    expect_equal(is_equal(lapply(sigma, function(s) log(det(s)))), letter[1] == "E", info = model)
    expect_equal(is_equal(shapes), letter[2] != "V", info = model)
    commutes <- is_equal(list(sigma[[1]] %*% sigma[[2]], sigma[[2]] %*% sigma[[1]]))
    expect_equal(commutes, letter[3] != "V", info = model)
  }
})

test_that("the criteria reproduce Table 1 of Larsson and Hancock (2024)", {
  found <- information_criteria(c(-2876.121, -2645.529, -2633.367), c(2, 5, 8), 600)
  published <- c(
    5756.242, 5301.057, 5282.734, 5765.036, 5323.042, 5317.910,
    5767.036, 5328.042, 5325.910, 5758.687, 5307.168, 5292.512
  )
  expect_named(found, c("AIC", "BIC", "CAIC", "saBIC"))
  # The log-likelihoods and the criteria were each printed to three decimals.
  expect_lt(max(abs(unlist(found) - published)), 0.0015)
})

test_that("posteriors and classification criteria follow their formulas", {
  fit <- choose_fit(fit_mixture(faithful, 2:3, "VVV", seed = 1), classes = 3)
  joint <- naive_joint(faithful, fit$parameters)
  z <- joint / rowSums(joint)
  expect_equal(posterior(fit), z, ignore_attr = TRUE, tolerance = 1e-10)
  expect_equal(predict(fit, type = "density"), rowSums(joint), ignore_attr = TRUE)
  entropy <- -sum(z[z > 0] * log(z[z > 0]))
  row <- fit_table(fit)[2, ]
  expect_equal(row$ICL, BIC(fit) + 2 * entropy)
  expect_equal(row$CLC, -2 * fit$loglik + 2 * entropy)
  expect_equal(row$NEC, entropy / (fit$loglik - fit_mixture(faithful, 1, "VVV")$loglik))
  expect_equal(row$entropy, 1 - entropy / (272 * log(3)))
  expect_equal(c(row$AIC, row$BIC), c(AIC(fit), BIC(fit)))
})
