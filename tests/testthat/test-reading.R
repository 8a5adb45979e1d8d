people <- function() {
  withr::local_seed(1)
  k <- rbinom(400, 1, 0.4)
  data.frame(
    id = sample(400), a = rnorm(400, 3 * k), b = rnorm(400, 3 * k), age = round(rnorm(400, 30 + 5 * k, 5)),
    w = runif(400), g = k + rbinom(400, 1, 0.3)
  )
}
fit_ab <- function(data, ...) fit_mixture(data, 2, "EEI", c("a", "b"), seed = 1, ...)

test_that("a second table is matched to the fit's rows, or refused", {
  d <- people()
  sorted <- d[order(d$id), ]
  for (fit in list(fit_ab(d), Mclust(d[2:3], 2, "EEI", verbose = FALSE), fit_mixture(d$a, 2, "E", seed = 1))) {
    expect_equal(three_step(fit, ~age, data = sorted)$estimates, three_step(fit, ~age, data = d)$estimates)
    expect_equal(cross_classes(fit, "g", sorted), cross_classes(fit, "g", d))
    expect_equal(typical_cases(fit, data = sorted)$id, typical_cases(fit, data = d)$id)
  }
  expect_error(three_step(fit_ab(d), ~age, data = sorted[c("age", "g")]), "which row is which")
  scaled <- fit_ab(scale(d[2:3]))
  expect_silent(three_step(scaled, ~age, data = d))
  expect_error(three_step(scaled, ~age, data = sorted), "which row is which")
})

test_that("a column hides a variable of its name", {
  d <- people()
  right <- fit_ab(d, weights = "w")$loglik
  w <- rev(d$w)
  expect_equal(fit_ab(d, weights = w)$loglik, right)
  expect_equal(fit_ab(d, weights = 2 * w)$loglik, right)
  injected <- fit_ab(d, weights = !!w)
  expect_equal(injected$loglik, fit_ab(d, weights = rev(d$w))$loglik)
  expect_equal((function(name) fit_ab(d, weights = name))("w")$loglik, right)
  expect_error((function(age) fit_ab(d, weights = age))("w"), "both a column and a variable")
  wrapper <- function(age) fit_ab(d, weights = !!age)
  expect_equal(wrapper("w")$loglik, right)
})

test_that("variables are selected by bare names, ranges and negation", {
  d <- people()
  chosen <- function(...) fit_mixture(d, 1, "EEI", ...)$variables
  expect_equal(chosen(a:age), c("a", "b", "age"))
  expect_equal(chosen(c(a:age, -b, "g")), c("a", "age", "g"))
  expect_equal(chosen(-c(id, g), weights = w), c("a", "b", "age"))
  expect_equal(chosen(!c(1, 4:6)), c("a", "b"))
})

test_that("terms keep what they learnt from the fitted rows", {
  d <- people()
  rows <- order(d$a)[1:40]
  fits <- list(
    fit_mixture(d, 2, formula = scale(a) ~ I(age - min(age)) + offset(b / sd(b)), seed = 1),
    fit_mixture(d, 2, formula = I(a - mean(a)) ~ scale(age)[, 1] + poly(b, 2), seed = 1),
    fit_ab(d, covariates = ~ I(age - mean(age)) + I(w > median(w)) + cut(id, 3))
  )
  for (fit in fits) expect_equal(unname(predict(fit, d[rows, ], "posterior")), unname(posterior(fit)[rows, ]))
  expect_error(fit_mixture(d, 2, formula = rank(a) ~ b), "depends on the other rows")
})

test_that("codes for missing get one warning wherever a column is used", {
  d <- people()
  d$age[1:5] <- c(998, 999, 999, 999, 998)
  d$g[1:3] <- -99
  warns <- function(code, text = "`age` has the values 998 and 999") expect_warning(code, text)
  fit <- expect_silent(fit_ab(d))
  warns(fit_ab(d, covariates = ~age))
  warns(fit_ab(d, weights = age, weight_type = "sampling"))
  warns(fit_mixture(d, 1, formula = log(age) ~ a))
  warns(three_step(fit, distal = "age"))
  warns(Mclust(d[2:4], 1, verbose = FALSE))
  warns(cross_classes(fit, "g"), "`g` has the value -99")
  expect_length(capture_warnings(capture.output(summary(fit_mixture(d, 1:2, variables = a:age, seed = 1)))), 1)
  withr::local_seed(1)
  ordinary <- replicate(500, simplify = FALSE, list(
    round(rlnorm(100, 6.2, 0.3)), rpois(100, 2), rnbinom(100, 1, mu = 15), round(100 * rbeta(100, 5, 2))
  ))
  expect_length(unlist(lapply(unlist(ordinary, FALSE), find_missing_codes)), 0)
})

test_that("copied continuous rows get a warning", {
  x <- people()[2:3]
  expect_warning(fit_ab(rbind(x, x)), "Every row occurs twice")
  expect_warning(Mclust(rbind(x, x, x), 1, verbose = FALSE), "Every row occurs 3 times")
  expect_warning(fit_ab(rbind(x, x[1:300, ])), "Most rows occur twice")
  expect_silent(fit_ab(round(rbind(x, x))))
  expect_silent(fit_mixture(faithful$waiting, 1))
})

test_that("a study's hash has the globals in its formulas, except in format 2", {
  degree <- 1
  formula <- y ~ poly(x, degree)
  designs <- list(function(data) lm(y ~ poly(x, degree), data), function(data) lm(formula, data))
  hashes <- function(...) vapply(designs, design_hash, "", ...)
  before <- list(hashes(), hashes(identity))
  degree <- 2
  expect_false(any(hashes() == before[[1]]))
  expect_equal(hashes(identity), before[[2]])
})

test_that("limits come before anything is built, and advice fits the function", {
  d <- transform(people(), u = factor(id %% 90), v = factor(id %/% 4 %% 90))
  expect_error(fit_ab(d, covariates = ~ u * v), "8,099 coefficients", class = "latentmix_error_limit")
  expect_error(fit_mixture(d[2:3], 1:1e8), class = "latentmix_error_limit")
  expect_error(Mclust(iris), "Drop it from `data`.$")
  expect_equal(next_pause(600), 5)
})

test_that("results tidy, and ignore unused arguments", {
  fit <- fit_mixture(faithful, 1:2, "EEI", seed = 1)
  mclust <- Mclust(faithful, 2, "EEI", verbose = FALSE)
  results <- list(
    fit, boot_lrt(fit, replicates = 9), lmr_test(fit), diagnostics(fit), fit_table(fit), mclust$BIC,
    MclustBootstrap(mclust, 9, verbose = FALSE), mclustBootstrapLRT(faithful, "EEI", 9, maxG = 1, verbose = FALSE)
  )
  for (result in results) expect_s3_class(tidy(result, exponentiate = FALSE, effects = "fixed"), "data.frame")
  expect_s3_class(augment(fit, se_fit = FALSE), "data.frame")
})
