test_that("the weak-loadings paper's asymptotic variances are lavaan's", {
  expected <- read.csv(shared_path("data", "are-lavaan.csv"))
  for (row in split(expected, seq_len(nrow(expected)))) {
    design <- weak_loadings_design(row$factors, row$phi)
    found <- relative_efficiency(design$population, design$models[[row$model]], n = 100, identification = "variance")
    found <- colMeans(found[found$term %in% design$weak, c("with_means", "without_means")])
    label <- toString(row[1:3])
    expect_lt(abs(found[[1]] - row$weak_loading_variance_n100), 1e-6, label = label)
    expect_lt(abs(found[[1]] / found[[2]] - row$are), 1e-4, label = label)
  }
})

test_that("under ULS the variances are the normal-theory sandwich's", {
  design <- weak_loadings_design(2, 0.5)
  population <- population_model(design$population)$parameters
  reference <- function(model, ...) {
    fit <- lavaan_cfa(
      model, sample.cov = population$covariances[, , 1], sample.nobs = 101, std.lv = TRUE, estimator = "ULS",
      se = "none", test = "none", ...
    )
    weights <- lavaan::lavInspect(fit, "delta")
    bread <- solve(crossprod(weights), t(weights))
    duplication <- lavaan::lav_matrix_duplication_ginv(12)
    sigma <- population$covariances[, , 1]
    gamma <- 2 * duplication %*% kronecker(sigma, sigma) %*% t(duplication)
    if (ncol(bread) > 78) gamma <- lavaan::lav_matrix_bdiag(sigma, gamma)
    diag(bread %*% gamma %*% t(bread))[[design$weak[1]]] / 100
  }
  found <- relative_efficiency(
    design$population, design$models$C2, n = 100, estimator = "ULS", identification = "variance"
  )
  expect_equal(
    unlist(found[found$term == design$weak[1], c("with_means", "without_means")], use.names = FALSE),
    c(reference(design$models$C2, sample.mean = population$means[, 1]), reference(design$models$CFA)), tolerance = 1e-4
  )
})

test_that("a fit's information is the inverse of its covariance", {
  fit <- fit_cfa(c(abilities, "speed ~ ageyr"), pupils(), group = "school", equal = "loadings")
  expect_equal(solve(information(fit)), vcov(fit, type = "expected"), tolerance = 1e-6)
  expect_equal(information(fit, n = 1) * 301, information(fit))
  expect_equal(relative_efficiency(fit)$ratio, rep(1, nrow(relative_efficiency(fit))), tolerance = 1e-6)
  reference <- lavaan_cfa(abilities, pupils())
  found <- information(fit_cfa(abilities, pupils(), mean_structure = FALSE), n = 1)
  expected <- unclass(lavaan::lavInspect(reference, "information"))
  expect_equal(found, expected[rownames(found), rownames(found)], tolerance = 1e-4)
  fit <- fit_mixture(faithful, 2, "EEE", seed = 1)
  found <- information(fit)
  expect_equal(nrow(found), 8)
  expect_equal(solve(found), vcov(fit, type = "observed")[rownames(found), rownames(found)], tolerance = 1e-6)
})

test_that("a population's information is that of its classes when they are far apart", {
  population <- population_model(fit_mixture(two(gap = 40)[, 1], 2, "V", seed = 1))
  truth <- coef(population)
  variances <- truth[c("variance[x, 1]", "variance[x, 2]")]
  expected <- c(4, rbind(0.5 / variances, 0.25 / variances^2))
  expect_equal(unname(diag(information(population, seed = 1))), expected, tolerance = 0.03)
  syntax <- "f =~ 1*a + 1*b + 1*c; f ~ c(40, 0)*1"
  expect_equal(information(syntax, "f =~ a + b + c", seed = 1)["f~1[1]", "f~1[1]"], 0.5 * 3 / 4, tolerance = 0.03)
  expect_failure_of(information(syntax), "argument", "`model`")
})
