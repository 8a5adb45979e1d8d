test_that("the likelihood and posterior of mixed variables match a plain formula", {
  data <- mixed_sample()
  data[names(mixed_families)] <- Map(with_gaps, data[names(mixed_families)], 0.1, 1:8)
  for (model in c("EEI", "VVI")) {
    fit <- fit_mixed(data, model = model)
    rows <- naive_independent_rows(coef(fit), data[fit$variables], 2, mixed_sizes(data))
    expect_equal(fit$loglik, sum(rows), tolerance = 1e-11)
    expect_equal(log(predict(fit, type = "density")), rows, tolerance = 1e-10)
    expect_equal(fit_table(fit)$npar, c(EEI = 26, VVI = 29)[[model]])
  }
})

test_that("every kind of parameter is recovered", {
  fit <- fit_mixed(mixed_sample(6000), starts = 4)
  truth <- mixed_truth()
  found <- tidy(fit)
  found <- found[match(names(truth), found$term), ]
  z <- (found$estimate - truth) / found$std.error
  expect_lt(max(abs(z)), 3.5)
  expect_gt(sd(z), 0.6)
  expect_lt(max(found$std.error / pmax(abs(truth), 0.3)), 0.15)
  expect_equal(choose_fit(fit_mixed(mixed_sample(), 1:3, NULL))$classes, 2)
})

test_that("scores and information match numerical derivatives", {
  skip_if_not_installed("numDeriv")
  data <- mixed_sample(150)
  data$nouns <- with_gaps(data$nouns)
  data$rating <- with_gaps(data$rating, seed = 2)
  for (model in c("EEI", "VVI")) {
    fit <- fit_mixed(data, model = model)
    estimates <- coef(fit)
    is_implied <- grepl("^threshold|=(FALSE|low)|^proportion.2", names(estimates))
    is_shared <- model == "EEI" & grepl("^(variance|sdlog).*2.$", names(estimates))
    free <- names(estimates)[!is_implied & !is_shared]
    rows <- function(theta) {
      all <- replace(estimates, free, theta)
      all[is_shared] <- all[sub("2]", "1]", names(all)[is_shared])]
      at <- function(pattern) all[grepl(pattern, names(all))]
      all[grepl("=FALSE,", names(all)) & startsWith(names(all), "prob")] <- 1 - at("=TRUE")
      all[grepl("g=low", names(all))] <- 1 - at("g=mid") - at("g=high")
      all[2] <- 1 - all[1]
      naive_independent_rows(all, data[fit$variables], 2, mixed_sizes(data))
    }
    errors <- sqrt(diag(vcov(fit, "observed")))[free]
    # In units of standard errors, one step suits all parameters.
    moved <- function(z) rows(estimates[free] + z * errors)
    scores <- numDeriv::jacobian(moved, 0 * errors, "simple", method.args = list(eps = 1e-6))
    expect_lt(max(abs(colSums(scores))), 1e-3)
    scaled <- function(type) unname(vcov(fit, type)[free, free] / tcrossprod(errors))
    expect_equal(solve(scaled("outer")), crossprod(scores), tolerance = 1e-4)
    # The curvature along irregular directions tests every entry of the Hessian.
    directions <- matrix(sin(seq_len(length(free) * 12)^2), length(free)) / 300
    bends <- apply(directions, 2, function(z) 2 * fit$loglik - sum(moved(z)) - sum(moved(-z)))
    expect_equal(bends / colSums(directions * solve(scaled("observed"), directions)), rep(1, 12), tolerance = 1e-4)
  }
})

test_that("plain steps never lower the likelihood", {
  data <- mixed_sample(200)
  problem <- fit_mixed(data, 1)$problem
  start <- list(classes = 3L, memberships = indicator_matrix(rep_len(1:3, 200)))
  loglik <- vapply(0:25, function(steps) {
    climb_from(problem, "EEI", start, em_control(0, steps, 0))$candidates[[1]]$loglik
  }, 0)
  expect_gt(min(diff(loglik)), 0)
})

test_that("simulated rows have the fit's distribution and the data's types", {
  data <- mixed_sample()
  fit <- fit_mixed(data)
  drawn <- simulate(fit, n = 5000, seed = 1)
  expect_equal(lapply(drawn[c("passed", "rating")], attributes), lapply(data[c("passed", "rating")], attributes))
  expect_type(drawn$passed, "logical")
  expect_true(all(drawn$correct <= drawn$items))
  again <- tidy(fit_mixed(drawn, starts = fit))
  expect_lt(max(abs(again$estimate - coef(fit)) / again$std.error), 3.5)
  classes <- attr(drawn, "classes")
  for (name in c("passed", "hedges", "time", "pauses")) {
    expect_equal(as.vector(tapply(drawn[[name]], classes, mean)), unname(fit$parameters$means[name, ]), tolerance = 0.1)
  }
  variances <- as.vector(tapply(drawn$time, classes, var))
  expect_equal(variances, unname(fit$parameters$covariances["time", "time", ]), tolerance = 0.15)
})

test_that("normal variables beside others have the Gaussian family's likelihood", {
  data <- data.frame(with_gaps(two(), 0.1))
  for (model in c("EEI", "VVI")) {
    logged <- fit_mixture(transform(data, v1 = exp(v1)), 1:2, model, family = c("normal", v1 = "lognormal"), seed = 1)
    plain <- fit_mixture(data, 1:2, model, seed = 1)
    expect_equal(fit_table(logged)$loglik, fit_table(plain)$loglik - sum(data$v1, na.rm = TRUE), tolerance = 1e-9)
    expect_equal(fit_table(logged)$npar, fit_table(plain)$npar)
  }
})

test_that("`family`, `exposure` and `trials` can be given in several ways", {
  data <- mixed_sample(120)
  loglik <- function(...) fit_mixture(..., classes = 2, seed = 1)$loglik
  expected <- loglik(data, family = c(hedges = "poisson", passed = "categorical"), exposure = "words")
  columns <- data[c("words", "passed", "hedges")]
  expect_equal(loglik(columns, family = c("binary", "poisson"), exposure = words), expected)
  expect_equal(loglik(columns, family = c("Categorical", hedges = "poisson"), exposure = ~words), expected)
  expect_equal(loglik(columns, family = c("nominal", "poisson"), exposure = c(hedges = "words")), expected)
  expect_equal(loglik(columns[-1], family = c("binary", "poisson"), exposure = data$words / 1000), expected)
  expect_equal(
    loglik(data, family = c(correct = "binomial", passed = "binomial"), trials = list(correct = "items", passed = 1)),
    loglik(data, family = c(correct = "binomial", passed = "categorical"), trials = "items")
  )
  refuses <- function(pattern, ...) expect_error(loglik(columns, ...), pattern, class = "latentmix_error_argument")
  refuses("must be one of", family = "gamma")
  refuses("in quotes", family = 3)
  refuses("not among", family = c("poisson", other = "binary"))
  refuses("one for each", family = c("poisson", "binary"))
  refuses("needs `trials`", family = "binomial")
  refuses("`exposure` is for", family = c(passed = "binary"), exposure = "words")
  refuses("`exposure` is for", variables = "hedges", exposure = "words")
  refuses("both a size", family = "poisson", variables = c("hedges", "words"), exposure = "words")
  refuses("chooses among variances", family = "poisson", model = "VVV")
  refuses("EEI or VVI", family = c(words = "lognormal", hedges = "poisson"), model = "VVV")
  refuses("normal family only", family = "poisson", constraints = list(equal_means = TRUE))
})

test_that("start values can be stated, and are checked", {
  data <- test_items()
  start <- list(proportions = c(0.4, 0.6), variables = lapply(data, function(item) c(0.9, 0.1)))
  fit_from <- function(start) fit_mixture(data, family = "categorical", starts = start)
  fit <- fit_from(start)
  expect_equal(fit$loglik, fit_mixture(data, 2, family = "categorical", seed = 1)$loglik)
  expect_gt(coef(fit)[["probability[q1=1, 1]"]], 0.7)
  start$variables$q2 <- c(1.2, 0.1)
  expect_error(fit_from(start), "probability of `q2` is out of range", class = "latentmix_error_argument")
  start$variables$q2 <- NULL
  expect_error(fit_from(start), "`q2` needs a row", class = "latentmix_error_argument")
  expect_error(fit_mixture(data, family = "poisson", starts = fit), "other families", class = "latentmix_error")
})
