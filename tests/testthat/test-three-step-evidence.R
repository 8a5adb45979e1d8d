tests <- paste0("t", 1:3)

# Classes of 25% and 75%, and a group `g` that is unrelated to them but has less evidence: it lacks two of
# three tests, or has 2 rows a speaker and not 12. The outcomes' means are the same in both classes.
unequal_evidence <- function(design, cases, seed = 1) {
  data <- withr::with_seed(seed, {
    is_first <- runif(cases) < 0.25
    g <- rep_len(0:1, cases)
    data <- data.frame(
      id = seq_len(cases), is_first, g, category = factor(g), x = rnorm(cases) + is_first,
      skewed = g + (rexp(cases) - 1) * ifelse(is_first, -1.5, 1), uneven = g + rnorm(cases) * (1 + is_first)
    )
    if (design == "units") data <- data[rep(data$id, ifelse(g == 1, 2, 12)), ]
    data[tests] <- lapply(tests, function(test) (1 + (design != "units") / 2) * data$is_first + rnorm(nrow(data)))
    data
  })
  if (design == "units") return(fit_mixture(data, 2, "E", "t1", unit = "id", seed = 1))
  if (design == "gaps") data[data$g == 1, tests[-1]] <- NA
  fit_mixture(data, 2, "EEI", tests, seed = 1)
}

for (design in c("gaps", "units")) {
  test_that(paste("unequal evidence fakes no effect by default, and the classic methods warn:", design), {
    fit <- unequal_evidence(design, 20000)
    statistic <- function(...) three_step(fit, ...)$overall$statistic
    expect_lt(max(statistic(~g), statistic(distal = c("category", "skewed", "uneven"))), 9)
    expect_lt(max(statistic(~x, c("category", "uneven"))[2:3]), 9)
    expect_warning(faked <- statistic(~g, method = "ML"), "same errors", class = "latentmix_warning_assignment")
    expect_gt(faked, 30)
    expect_warning(statistic(distal = "skewed", method = "BCH"), "`skewed`", class = "latentmix_warning_assignment")
    means <- tidy(three_step(fit, distal = "x"))
    expect_lt(max(abs(means$estimate - 0:1) / means$std.error), 3)
  })

  test_that(paste("the default's standard errors are the spread of its estimates:", design), {
    scores <- vapply(1:100, function(seed) {
      fit <- unequal_evidence(design, 400, seed)
      c(three_step(fit, ~g)$overall$statistic, three_step(fit, distal = c("category", "uneven"))$overall$statistic)
    }, numeric(3))
    expect_lt(max(abs(sqrt(rowMeans(scores)) - 1)), 0.2)
  })
}

test_that("the classic methods do not warn where all rows have the same evidence", {
  fit <- unequal_evidence("complete", 5000)
  expect_no_warning(three_step(fit, ~ g + x, method = "ML"))
  expect_no_warning(three_step(fit, distal = c("skewed", "x"), method = "BCH"))
})

test_that("the default for covariates maximises the likelihood with the classes' densities held fixed", {
  fit <- unequal_evidence("gaps", 500)
  densities <- sweep(predict(fit, type = "posterior"), 2, fit$parameters$proportions, `/`)
  loss <- function(b) {
    prior <- plogis(b[1] + b[2] * fit$data$x)
    -sum(log(prior * densities[, 1] + (1 - prior) * densities[, 2]))
  }
  expected <- optim(c(0, 0), loss, method = "BFGS", control = list(reltol = 1e-14))$par
  expect_equal(tidy(three_step(fit, ~x))$estimate, expected, tolerance = 1e-4)
})

test_that("the default for an outcome weights each pattern of gaps by its own table of errors", {
  fit <- unequal_evidence("gaps", 4000)
  posterior <- predict(fit, type = "posterior")
  weights <- posterior
  for (rows in split(seq_len(4000), fit$data$g)) {
    weights[rows, ] <- posterior[rows, ] %*% solve(proportions(crossprod(posterior[rows, ]), 1))
  }
  expected <- colSums(weights * fit$data$x) / colSums(weights)
  expect_equal(tidy(three_step(fit, distal = "x"))$estimate, unname(expected), tolerance = 1e-3)
})

test_that("an `assignment` without a `method` asks for the classic method", {
  fit <- unequal_evidence("complete", 300)
  expect_identical(three_step(fit, ~x, assignment = "modal")$method, "ML")
  expect_identical(three_step(fit, distal = "x", assignment = "proportional")$method, "BCH")
  expect_failure_of(three_step(fit, ~x, method = "evidence", assignment = "modal"), "argument", "`assignment`")
})
