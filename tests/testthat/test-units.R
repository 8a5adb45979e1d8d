test_that("units' likelihoods, scores and errors match plain R in every kind of family", {
  skip_if_not_installed("numDeriv")
  data <- speaker_sample(120, 4)
  data <- data[order(data$x), ]
  design <- cbind(1, tapply(data$age, data$speaker, mean))
  by_unit <- function(densities, design = NULL) {
    function(estimates) mix_densities(rowsum(densities(estimates), data$speaker), estimates, design)
  }
  fit <- fit_case(data, "poisson", unit = "speaker", covariates = ~age)
  regression <- function(estimates) naive_regression(estimates, data, "poisson")
  expect_numerical_inference(fit, by_unit(regression, design), free_terms(fit, "coefficient"))

  data$time[1:40] <- NA
  x <- as.matrix(data[c("x", "time")])
  for (family in c("normal", "t")) {
    if (family == "t") data[colnames(x)] <- x <- x * sqrt(4 / qchisq((seq_len(nrow(x)) * 0.618) %% 1 * 0.99 + 0.005, 4))
    fit <- fit_mixture(data, 2, "VVV", colnames(x), family = family, unit = speaker, seed = 1)
    free <- free_terms(fit, c("mean", "variance", "covariance", "location", "scale", "df"))
    expect_numerical_inference(fit, by_unit(function(estimates) naive_densities(estimates, x, 2)), free)
  }

  weights <- 1 + sin(design[, 2]) / 2
  fit <- fit_mixture(data, 2, family = c(hedges = "poisson"), unit = speaker, weights = 1 + sin(data$age) / 2, seed = 1)
  counts <- function(estimates) outer(data$hedges, estimates[3:4], dpois, log = TRUE)
  expect_numerical_inference(fit, by_unit(counts), free_terms(fit, "rate"), weights / mean(weights), "robust")
})

test_that("long data with units is the same as wide data", {
  wide <- regressed(300, gap = 1.2)
  long <- data.frame(wide[c("x", "y", "school")], who = seq_len(300), score = unlist(wide[items]))
  long$x[1:300] <- NA
  fit <- fit_mixture(long, 1:2, "V", "score", unit = who, cluster = school, seed = 1)
  sizes <- c(nobs(fit), sum(summary(fit)$sizes$modal_count), sum(diagnostics(fit)$classes$modal_count))
  expect_equal(sizes, rep(300, 3))
  expect_equal(BIC(fit), -2 * fit$loglik + 5 * log(300))
  tied <- list(
    proportions = fit$parameters$proportions, means = fit$parameters$means[c(1, 1, 1), ],
    covariances = outer(diag(3), fit$parameters$covariances[1, 1, ])
  )
  joint <- naive_joint(wide[items], tied)
  posterior <- joint / rowSums(joint)
  expect_equal(unname(posterior(fit)), posterior[long$who, ])
  expect_equal(fit_table(fit)$entropy[2], 1 + sum(posterior * log(posterior)) / (300 * log(2)))

  # A wide fit that is given the same parameters has the same third step.
  same <- fit_mixture(wide, 2, "VVI", items, cluster = school, seed = 1)
  same$parameters[names(tied)] <- tied
  for (step in list(list(covariates = ~x), list(distal = "y"))) {
    run <- function(fit) tidy(do.call(three_step, c(list(fit, se = "fixed"), step)))
    expect_equal(run(fit), run(same), tolerance = 1e-5)
  }
  expect_true(all(is.finite(tidy(three_step(fit, ~x))$std.error)))
})

test_that("frequencies count within units, and rows that are left out keep their unit's class", {
  data <- speaker_sample(80, 12)
  counted <- aggregate(list(count = rep(1, nrow(data))), data[c("speaker", "style", "deleted")], sum)
  counted <- rbind(counted, data.frame(speaker = " S0001", style = NA, deleted = TRUE, count = 5))
  fit_of <- function(data, ...) {
    fit_mixture(data, 2, formula = deleted ~ style, family = "binomial", unit = speaker, seed = 1, ...)
  }
  whole <- fit_of(data)
  fit <- fit_of(counted, weights = count, weight_type = "frequency")
  expect_equal(c(BIC(fit), vcov(fit)), c(BIC(whole), vcov(whole)), tolerance = 1e-5)
  expect_equal(posterior(fit), posterior(whole)[match(trimws(counted$speaker), data$speaker), ], tolerance = 1e-5)
  is_new <- counted$speaker == "S0002"
  expect_equal(unname(predict(fit, counted[is_new, ], "posterior")), unname(posterior(fit)[is_new, ]))
  expect_equal(sort(as.vector(table(simulate(fit, seed = 1)$speaker))), sort(as.vector(table(data$speaker))))
})

test_that("simulation and the bootstrap go by units", {
  data <- speaker_sample(150)
  fit <- fit_case(data, "normal", 1:3, unit = "speaker", starts = 10)
  sample <- simulate(fit, seed = 1, n = 400)
  expect_equal(nrow(unique(cbind(sample$speaker, attr(sample, "classes")))), 400)
  tests <- boot_lrt(fit, replicates = 39, seed = 1)
  expect_equal(tests$p_value <= 0.025, c(TRUE, FALSE))
  # Had the rows been drawn one by one, two classes would fit them badly and three far better.
  expect_lt(median(attr(tests, "statistics")[[2]]), 15)
  expect_lt(lmr_test(fit)$p_value[1], 0.001)
  width <- function(method) diff(confint(fit, 1, method = method, replicates = 199, seed = 1)[1, ])
  expect_equal(width("bootstrap"), width("wald"), tolerance = 0.2)
})

test_that("a large sample is searched by whole units, with any thread count", {
  data <- speaker_sample(3000, 7)
  fits <- lapply(1:2, function(threads) fit_case(data, "normal", unit = "speaker", starts = 6, threads = threads))
  expect_identical(fits[[1]]$parameters, fits[[2]]$parameters)
  densities <- rowsum(naive_regression(coef(fits[[1]]), data, "normal"), data$speaker)
  expect_equal(fits[[1]]$loglik, sum(mix_densities(densities, coef(fits[[1]]))), tolerance = 1e-12)
  expect_equal(as.vector(fits[[1]]$parameters$values[1:3, ]), as.vector(regression_truth), tolerance = 0.05)
})

test_that("what must belong to a whole unit is checked", {
  data <- speaker_sample(30)
  refuses <- function(pattern, ...) expect_failure_of(fit_mixture(data, 2, "V", "time", ...), "data", pattern)
  refuses("`x` is related to class", unit = "speaker", covariates = ~x)
  refuses("Sampling `weights` are for whole units", unit = "speaker", weights = exp(data$x))
  refuses("within one `cluster`", unit = "speaker", cluster = "style")
  refuses("missing in row 3", unit = replace(data$speaker, 3, " "))
  refuses("at least two units", unit = rep(1, nrow(data)))
  fit <- fit_mixture(data, 2, "V", "time", unit = speaker, seed = 1)
  expect_failure_of(three_step(fit, distal = "hedges"), "data", "one value for each unit")
  expect_failure_of(predict(fit, data["time"]), "data", "no column `speaker`")
})
