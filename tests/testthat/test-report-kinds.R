# One fit of every kind, each with a column `known` that it does not model.
fits_of_every_kind <- function() {
  data <- three_groups(200)
  withr::local_seed(1)
  data <- data.frame(data,
    known = data$l1, speaker = rep(1:50, each = 4), q1 = data$a > 3, q2 = cut(data$b, c(-Inf, 1, 4, Inf)),
    count = rpois(200, 2 * data$truth^2), words = runif(200, 1, 2), rate = rlnorm(200, data$truth) * (runif(200) > 0.2),
    y = rnorm(200, data$age * rep(1:0, each = 4), 0.3)
  )
  mixture <- function(...) fit_mixture(data, 2, ..., starts = 4, seed = 1)
  pupils <- data.frame(pupils(), known = factor(pupils()$sex))
  list(
    mixed = mixture(family = c(q1 = "categorical", q2 = "categorical", a = "normal", rate = "lognormal")),
    counts = mixture(family = c(count = "negbin"), exposure = "words"),
    t = mixture("VVV", c("a", "b"), family = "t"),
    skewed = mixture("V", "a", family = "skew_normal", covariates = ~age),
    regression = mixture("E", formula = y ~ age + q1, unit = "speaker"),
    factors = fit_fmm(abilities, pupils, 2, starts = 4, seed = 1),
    mclust = choose_fit(Mclust(data[c("a", "b")], 2, "EEE", verbose = FALSE))
  )
}

test_that("every kind of fit can be named, reordered, described, plotted and tabled", {
  fits <- fits_of_every_kind()
  for (kind in names(fits)) {
    fit <- name_classes(fits[[kind]], c("One", "Two"))
    moved <- reorder_classes(fit, c("Two", "One"))
    expect_equal(posterior(moved), posterior(fit)[, 2:1], label = kind)
    expect_identical(as.character(typical_cases(moved, 1)$.class), c("Two", "One"))
    if (kind != "mclust") expect_equal(sum(cross_classes(moved, "known")$table$share_of_class), 2)
    blocks <- report_blocks(moved, list())
    tables <- Filter(function(block) "cells" %in% names(block), blocks)
    expect_true(any(vapply(tables, function(table) "Two" %in% names(table$cells), TRUE)), label = kind)
    expect_false(any(grepl("\\b(NA|NaN|NULL)\\b", blocks[[2]])), label = kind)
    expect_true(all(c("One", "Two") %in% plot_text(plot(moved))), label = kind)
  }
})

test_that("each family's curves add up to the number of rows", {
  fits <- fits_of_every_kind()
  area <- function(curve, bars) {
    sum(diff(curve$x) * (curve$height[-1] + curve$height[-nrow(curve)]) / 2) / (bars$right[1] - bars$left[1])
  }
  for (kind in c("counts", "t", "skewed", "regression", "factors")) {
    panel <- density_panel(fits[[kind]]$variables[1], fits[[kind]], 20)
    expect_equal(area(panel$total, panel$bars), sum(panel$bars$count), tolerance = 0.08, label = kind)
  }
  successes <- data.frame(x = cos(1:60), trials = c(3, 12), correct = c(3, 12, 2, 5, 3, 9))
  binomial <- fit_mixture(successes, 1, formula = correct ~ x, family = "binomial", trials = "trials")
  chance <- fitted(binomial)
  expected <- vapply(2:12, function(count) sum(dbinom(count, successes$trials, chance)), 0)
  expect_equal(density_panel("correct", binomial, 20)$total$height, expected)
  hurdle <- density_panel("rate", fits$mixed, 20)
  expect_equal(unique(hurdle$total$height[hurdle$total$line]), hurdle$bars$count[1], tolerance = 1e-4)
  expect_equal(area(subset(hurdle$total, !line), hurdle$bars), sum(hurdle$bars$count[-1]), tolerance = 0.08)
})

test_that("item, regression and loading plots show the estimates", {
  fits <- fits_of_every_kind()
  items <- drawn(plot(fits$mixed, "items", variables = "q1"), "Point")[[1]]
  expect_equal(items$y[order(items$group)], unname(coef(fits$mixed)[sprintf("probability[q1=TRUE, %d]", 1:2)]))
  stacks <- drawn(plot(fits$mixed, "items", variables = "q2"), "Col")[[1]]
  expected <- subset(tidy(fits$mixed), kind == "probability" & variable == "q2")$estimate
  expect_equal(sort(stacks$xmax - stacks$xmin), sort(expected))
  line <- subset(drawn(plot(fits$regression), "Line")[[1]], group == 2)
  expect_equal(coef(lm(y ~ x, line))[[2]], coef(fits$regression)[["coefficient[age, 2]"]])
  cfa <- fit_cfa(abilities, pupils())
  expect_setequal(drawn(plot(cfa), "Point")[[1]]$x, subset(standardized_solution(cfa), op == "=~")$estimate)
})

test_that("a factor analysis of summary moments is reported as such, and shows no made-up rows", {
  fit <- fit_cfa(abilities, covariances = cov(pupils()[7:15]), n = 301, estimator = "ULS")
  paragraph <- methods_paragraph(fit, list())
  expect_match(paragraph, "summary moments of 9 variables.*301 cases.*unweighted least squares.*assume normal data")
  expect_no_match(paragraph, "seed|class")
  expect_error(plot(fit, "pairs"), "only moments")
  expect_error(typical_cases(fit), "only moments")
})
