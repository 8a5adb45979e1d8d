test_that("the histogram shows the data, and the curves each class's share of it", {
  fit <- fit_mixture(scores(), 2, "V", seed = 1)
  plot <- plot(fit)
  bars <- drawn(plot, "Rect")[[1]]
  expect_equal(bars$ymax, as.vector(table(scores())))
  curves <- drawn(plot, "Line")
  expected <- with(fit$parameters, sapply(1:2, function(k) {
    600 * 5 * proportions[k] * dnorm(curves[[1]]$x, means[k], sqrt(covariances[k]))
  }))
  expect_equal(curves[[1]]$y, rowSums(expected))
  expect_equal(curves[[2]]$y, as.vector(expected))
})

test_that("the curves of counts average over the exposures", {
  withr::local_seed(1)
  data <- data.frame(words = sample(1:3, 200, TRUE))
  data$hedges <- rpois(200, data$words * c(1, 6))
  fit <- fit_mixture(data, 2, family = "poisson", exposure = "words", seed = 1)
  total <- drawn(plot(fit, bins = 100), "Line")[[1]]
  rates <- coef(fit)[c("rate[hedges, 1]", "rate[hedges, 2]")]
  expected <- function(count) sum(dpois(count, outer(data$words, rates)) %*% fit$parameters$proportions)
  expect_equal(total$y, vapply(total$x, expected, 0))
})

test_that("profiles show the means and their intervals, raw or standardised", {
  data <- three_groups()
  fit <- three_classes(data)
  expected <- subset(tidy(fit, conf.int = TRUE), kind == "mean")
  bars <- drawn(plot(fit), "Linerange")[[1]]
  bars <- bars[order(bars$group, bars$x), ]
  expect_equal(bars[c("y", "ymin", "ymax")], expected[c("estimate", "conf.low", "conf.high")], ignore_attr = TRUE)
  standard <- drawn(plot(fit, scale = "standardized", variables = "b"), "Point")[[1]]
  z <- (fit$parameters$means["b", ] - mean(data$b)) / (sd(data$b) * sqrt(299 / 300))
  expect_equal(standard$y[order(standard$group)], unname(z))
  expect_true("Standardised mean" %in% plot_text(plot(three_classes(transform(data, a = 100 * a)))))
})

test_that("ellipses lie at the stated Mahalanobis distance", {
  fit <- three_classes()
  outline <- subset(drawn(plot(fit, "pairs", level = 0.8), "Path")[[1]], group == 2)
  distances <- mahalanobis(outline[c("x", "y")], fit$parameters$means[, 2], fit$parameters$covariances[, , 2])
  expect_equal(unname(distances), rep(qchisq(0.8, 2), 80))
})

test_that("covariate curves and their bands are those of the logit", {
  fit <- three_classes(classes = 2, covariates = ~age)
  band <- subset(drawn(plot(fit, "covariate"), "Ribbon")[[1]], group == 1)
  terms <- c("logit[(Intercept), 1]", "logit[age, 1]")
  design <- cbind(1, band$x)
  error <- sqrt(rowSums((design %*% vcov(fit)[terms, terms]) * design))
  expect_equal(band$ymax, plogis(drop(design %*% coef(fit)[terms]) + qnorm(0.975) * error))
})

test_that("every plot carries the class names, and tells classes apart without colour", {
  fit <- name_classes(three_classes(classes = 1:3), c("a*b", "<i>", "50% $x$"))
  plots <- c(
    lapply(c("profiles", "density", "pairs", "uncertainty"), plot, x = fit),
    list(plot(fit, "covariate", covariate = "l1")),
    lapply(list(three_step(fit, distal = "age"), cross_classes(fit, "l1")), ggplot2::autoplot)
  )
  for (plot in plots) expect_true(all(class_labels(fit) %in% plot_text(plot)))
  lines <- drawn(plots[[1]], "Line")[[1]]
  expect_length(unique(lines$linetype), 3)
  expect_length(unique(drawn(plots[[1]], "Point")[[1]]$shape), 3)
})

test_that("criteria, maxima and bootstrap plots show the stored results", {
  fit <- three_classes(classes = 1:4)
  points <- drawn(ggplot2::autoplot(fit, "criteria", criteria = "bic"), "Point")
  expect_equal(points[[1]]$y, fit_table(fit)$BIC)
  expect_equal(points[[2]]$x, 3)
  maxima <- drawn(plot(fit, "maxima"), "Point")[[1]]
  expect_equal(maxima$y[maxima$x == 0], fit_table(fit)$replicated[-1])
  tests <- boot_lrt(fit, 19, classes = 3:4, seed = 1)
  expect_equal(sum(drawn(ggplot2::autoplot(tests), "Bar")[[1]]$count), 38)
  expect_equal(drawn(plot(tests), "Vline")[[1]]$xintercept, tests$statistic[2])
})

test_that("nine classes of thirty long names get a panel each, with labels that still differ", {
  withr::local_seed(1)
  truth <- rep(1:9, 30)
  data <- matrix(rnorm(270, sd = 2), 9)[truth, ] + rnorm(8100)
  colnames(data) <- paste0("attributive_adjectives_per_thousand_words_in_part_", 1:30)
  plot <- plot(fit_mixture(data, 9, "EEI", starts = truth))
  expect_identical(nlevels(drawn(plot, "Point")[[1]]$PANEL), 9L)
  labels <- grep("^attributive", plot_text(plot), value = TRUE)
  expect_length(unique(labels), 30)
  expect_lte(max(nchar(labels)), 40)
})

test_that("a plot that does not suit says why, and plotting leaves R's generator alone", {
  fit <- three_classes()
  expect_error(plot(fit, "items"), "no categorical variable")
  expect_error(plot(fit, main = "Title"), "takes only `variables`, `scale` and `level`")
  expect_error(plot(fit, "density", variables = "age"), "among `a` and `b`")
  expect_error(plot(three_classes(classes = 1), "uncertainty"), "one class")
  withr::local_seed(1)
  before <- .Random.seed
  plot_text(plot(fit, "pairs"))
  expect_identical(.Random.seed, before)
})
