test_that("one class matches glm()", {
  data <- mixed_sample()
  fit <- fit_mixture(data, 1, family = c(hedges = "poisson"), exposure = "words")
  peer <- glm(hedges ~ offset(log(words)), poisson, data, control = list(epsilon = 1e-12))
  expect_equal(BIC(fit), BIC(peer))
  rate <- exp(coef(peer)[[1]])
  expect_equal(coef(fit)[[2]], rate)
  expect_equal(vcov(fit, "observed")[2, 2] / rate^2 / vcov(peer)[[1]], 1, tolerance = 1e-6)

  fit <- fit_mixture(data, 1, family = c(correct = "binomial"), trials = "items")
  peer <- glm(cbind(correct, items - correct) ~ 1, binomial, data, control = list(epsilon = 1e-12))
  share <- plogis(coef(peer)[[1]])
  expect_equal(BIC(fit), BIC(peer))
  expect_equal(coef(fit)[[2]], share)
  expect_equal(vcov(fit, "observed")[2, 2] / (share * (1 - share))^2 / vcov(peer)[[1]], 1, tolerance = 1e-6)
})

test_that("one class matches MASS::glm.nb(), from sparse to huge counts", {
  skip_if_not_installed("MASS")
  withr::local_seed(1)
  words <- rlnorm(400, 0, 0.7)
  for (case in list(c(0.2, 0.3), c(3, 20), c(40, 2), c(500, 0.4), c(1e4, 300), c(1e8, 5))) {
    count <- rnbinom(400, case[2], mu = case[1] * words)
    fit <- fit_mixture(count, 1, family = "negbin", exposure = words)
    peer <- suppressWarnings(MASS::glm.nb(count ~ offset(log(words)), control = glm.control(1e-11, 100)))
    expect_lt(abs(BIC(fit) - BIC(peer)), 1e-3)
    expect_equal(unname(coef(fit)[2:3]) * c(exp(-coef(peer)[[1]]), peer$theta), c(1, 1), tolerance = 1e-3)
    expect_equal(sqrt(vcov(fit, "observed")[3, 3]) * peer$theta^2, peer$SE.theta, tolerance = 0.01)
  }
})

test_that("counts with no extra spread have a dispersion of 0 and the Poisson likelihood", {
  count <- rep(2:6, c(20, 40, 60, 40, 20))
  fit <- fit_mixture(count, 1, family = "negbin")
  expect_identical(coef(fit)[["dispersion[x, 1]"]], 0)
  expect_equal(fit$loglik, sum(dpois(count, 4, log = TRUE)))
  expect_output(print(summary(fit)), "No more spread than a Poisson")
})

test_that("mixtures match or beat flexmix's best of 20 starts", {
  skip_if_not_installed("flexmix")
  skip_if_not_installed("callr")
  data <- mixed_sample(120)
  peers <- callr::r(function(data) {
    set.seed(1)
    best <- function(formula, model, classes) {
      flexmix::stepFlexmix(formula, data = data, model = model, k = classes, nrep = 20, verbose = FALSE)@logLik
    }
    c(
      best(hedges ~ 1, flexmix::FLXMRglm(family = "poisson", offset = log(data$words)), 2),
      best(cbind(hedges, nouns) ~ 1, flexmix::FLXMCmvpois(), 3),
      best(cbind(correct, items - correct) ~ 1, flexmix::FLXMRglm(family = "binomial"), 2)
    )
  }, list(data))
  ours <- c(
    fit_mixture(data, 2, family = c(hedges = "poisson"), exposure = "words", seed = 1)$loglik,
    fit_mixture(data, 3, family = c(hedges = "poisson", nouns = "poisson"), seed = 1)$loglik,
    fit_mixture(data, 2, family = c(correct = "binomial"), trials = "items", seed = 1)$loglik
  )
  expect_gt(min(ours - peers), -1e-6)
  expect_lt(max(ours - peers), 0.05)
})

test_that("a class of zeros has a rate of 0", {
  withr::local_seed(1)
  is_silent <- runif(300) < 0.3
  data <- data.frame(a = rnbinom(300, 4, mu = 12) * !is_silent, b = rpois(300, ifelse(is_silent, 1, 15)))
  for (family in c("poisson", "negbin")) {
    fit <- fit_mixture(data, 2, family = family, seed = 1)
    expect_identical(coef(fit)[["rate[a, 2]"]], 0)
    expect_lt(abs(fit$loglik - naive_independent_loglik(fit)), 1e-5)
    expect_false(anyNA(expect_no_warning(vcov(fit))))
  }
})

test_that("huge counts, trials and exposures keep their digits", {
  withr::local_seed(1)
  class <- rep(1:2, c(120, 80))
  data <- data.frame(big = rpois(200, 1e9 * c(1, 1.001)[class]), rare = rpois(200, c(5, 40)[class]))
  fit <- fit_mixture(data, 1:3, family = c(big = "poisson"), seed = 1)
  expect_equal(predict(fit), class)
  expect_lt(abs(fit$loglik - naive_independent_loglik(fit)), 0.005)
  expect_equal(tidy(fit, type = "observed")$std.error[3:4], sqrt(1e9 / c(120, 80)), tolerance = 0.01)
  plain <- fit_mixture(data$rare, 2, family = "poisson", seed = 1)
  for (fit in list(
    fit_mixture(data$rare, 2, family = "binomial", trials = 1e13, seed = 1),
    fit_mixture(data$rare, 2, family = "poisson", exposure = 1e13, seed = 1)
  )) {
    expect_equal(fit$loglik, plain$loglik)
    columns <- c("estimate", "std.error")
    expect_equal(1e13 * unlist(tidy(fit)[3:4, columns]), unlist(tidy(plain)[3:4, columns]), tolerance = 1e-4)
  }
})

test_that("a size matters only where there is a count", {
  data <- mixed_sample(150)
  data$correct[1:10] <- NA
  fit_with <- function(data) {
    fit_mixture(data, 2, family = c(correct = "binomial", nouns = "poisson"), trials = "items", seed = 1)
  }
  expected <- fit_with(data)
  data$items[1:10] <- rep(c(NA, 0), each = 5)
  data$correct[9:10] <- 0
  fit <- fit_with(data)
  expect_equal(c(nobs(fit), fit$loglik), c(150, expected$loglik))
  expect_equal(predict(fit, data[1:12, ]), predict(fit)[1:12])
  expect_equal(nobs(fit_with(simulate(fit, seed = 1))), 150)
  expect_error(predict(fit, data[c("correct", "nouns")]), "no column `items`", class = "latentmix_error_data")
})

test_that("values that are not counts get a message naming the cause", {
  refuses <- function(count, pattern, family = "poisson", ...) {
    data <- data.frame(count = count, size = c(5, 5, NA, 0), logged = c(2, -1, 1, 1), part = 2.5)
    expect_error(fit_mixture(data, 1, variables = 1, family = family, ...), pattern, class = "latentmix_error")
  }
  refuses(0, "`count` is constant")
  refuses(c(1, -9), "-9 in row 2, which is not a count")
  refuses(c(1, 2.5), "give the count and its `exposure`")
  refuses(c(1, 1e11), "count above")
  refuses(c("1", "n/a"), "not numeric")
  refuses(c(1, 2, 3, 0), "row 3, which lacks its `exposure`", exposure = "size")
  refuses(c(1, 2, NA, 1), "row 4, which is more than its `exposure`", exposure = "size")
  refuses(1:4, "not its logarithm", exposure = "logged")
  refuses(c(1, 6), "row 2, which is more than its `trials`", "binomial", trials = 5)
  refuses(1:2, "whole number of trials", "binomial", trials = "part")
  refuses(1:2, "positive whole", "binomial", trials = 0)
  refuses(1:2, "no column `items`", "binomial", trials = "items")
  expect_equal(
    fit_mixture((0:20) / 20 * 0.1 * 200, 1, family = "binomial", trials = 20)$loglik, sum(dbinom(0:20, 20, 0.5, TRUE))
  )
})
