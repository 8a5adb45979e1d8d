test_that("class names reach every table", {
  names <- c("Mid", "Low", "High")
  fit <- name_classes(three_classes(classes = 2:3), names)
  expect_identical(colnames(posterior(fit)), names)
  expect_identical(colnames(fit$parameters$means), names)
  expect_identical(summary(fit)$sizes$class, names)
  expect_identical(diagnostics(fit)$classes$class, names)
  expect_true("mean[a, High]" %in% names(coef(fit)))
  expect_identical(levels(predict(fit)), names)
  expect_identical(levels(augment(fit)$.class), names)
  for (table in list(tidy(fit), tidy(three_step(fit, distal = "age")), tidy(cross_classes(fit, "l1")))) {
    expect_identical(levels(table$class), names)
  }
  expect_identical(levels(typical_cases(fit)$.class), names)
  expect_output(print(three_step(fit, ~age, reference = "Low")), "against class Low")
  expect_identical(colnames(posterior(choose_fit(fit, 2))), c("1", "2"))
  expect_identical(colnames(posterior(choose_fit(choose_fit(fit, 2), 3))), names)
  expect_identical(colnames(posterior(name_classes(fit, c("3" = "Top", Mid = "M")))), c("M", "Low", "Top"))
  expect_identical(name_classes(fit, NULL), three_classes(classes = 2:3))
})

test_that("unusable names and orders are refused", {
  fit <- three_classes()
  unusable <- list(c("a", "b"), c("a", "a", "b"), c("a", NA, "b"), c("a", " ", "b"), 1:3, c("4" = "a"), c("1" = "2"))
  for (names in unusable) {
    expect_error(name_classes(fit, names), class = "latentmix_error_argument")
  }
  for (order in list(1:2, c(1, 1, 2), c(1, 2, 4), c(1, 2, NA), NULL)) {
    expect_error(reorder_classes(fit, order), class = "latentmix_error_argument")
  }
  expect_error(reorder_classes(fit, by = "age"), "`a` and `b`")
})

test_that("reordering moves estimates, errors and names together", {
  fit <- name_classes(three_classes(covariates = ~age), c("Mid", "Low", "High"))
  moved <- reorder_classes(fit, by = "a")
  expect_identical(colnames(posterior(moved)), c("Low", "Mid", "High"))
  expect_identical(moved, reorder_classes(fit, c("Low", "Mid", "High")))
  moved <- reorder_classes(fit, by = "a", decreasing = TRUE)
  expect_equal(posterior(moved), posterior(fit)[, c("High", "Mid", "Low")])
  expect_equal(summary(moved)$sizes, summary(fit)$sizes[c(3, 1, 2), ], tolerance = 1e-4, ignore_attr = TRUE)
  before <- covariate_effects(fit, "Low")
  expect_equal(covariate_effects(moved)[-1], before[c(3, 4, 1, 2), -1], tolerance = 1e-4, ignore_attr = TRUE)
  expect_identical(colnames(posterior(reorder_classes(three_classes(), 3:1))), c("1", "2", "3"))
})

test_that("a constraint for one class moves with it", {
  fit <- three_classes(constraints = list(fixed_means = list(a = c(0, NA, NA))))
  moved <- reorder_classes(fit, c(2, 3, 1))
  expect_equal(moved$parameters$means[, 3], fit$parameters$means[, 1])
  errors <- function(fit) unname(summary(fit)$errors$means)
  expect_equal(errors(moved), errors(fit)[, c(2, 3, 1)], tolerance = 1e-4)
})

test_that("typical cases are the input's own rows, even past a row that was left out", {
  data <- three_groups()
  data[2, c("a", "b")] <- NA
  fit <- three_classes(data)
  cases <- typical_cases(fit, 4)
  expect_identical(cases$id, data$id[cases$.row])
  expect_equal(cases$.probability, as.vector(apply(posterior(fit), 2, sort, decreasing = TRUE)[1:4, ]))
  central <- typical_cases(fit, 1, "id", by = "density")
  nearest <- function(k) {
    which.min(mahalanobis(data[c("a", "b")], fit$parameters$means[, k], fit$parameters$covariances[, , k]))
  }
  expect_identical(central$id, data$id[vapply(1:3, nearest, 0L)])
  expect_identical(nrow(typical_cases(fit, 1000)), 299L)
  rownames(data) <- data$id
  named <- typical_cases(three_classes(data), 4)
  expect_identical(named$.row, cases$id)
})

test_that("crossing is the plain table and Pearson's test when classes are certain", {
  data <- data.frame(two(gap = 40), l1 = rep_len(c("a", "b", "a", "c", "c", "a", "a"), 100))
  data$l1[1:20] <- "b"
  fit <- fit_mixture(data, 2, "EEI", items, seed = 1)
  crossed <- cross_classes(fit, ~l1)
  counts <- table(predict(fit), data$l1)
  expect_equal(crossed$table$count, as.vector(counts), tolerance = 1e-6)
  expect_equal(crossed$table$modal_count, as.vector(counts))
  expect_equal(crossed$tests$p.value, chisq.test(counts)$p.value)
})

test_that("crossing removes the bias of modal counts, and agrees with a one-step fit", {
  withr::local_seed(1)
  data <- data.frame(l1 = rep(c("a", "b"), 10000))
  data$first <- runif(20000) < ifelse(data$l1 == "a", 0.95, 0.25)
  data[items] <- matrix(rnorm(60000), 20000) + 1.1 * data$first
  table <- tidy(cross_classes(fit_mixture(data, 2, "EEI", items, starts = 4, seed = 1), "l1"))
  expect_lt(max(abs(table$share_of_level[table$class == 1] - c(0.95, 0.25))), 0.03)
  expect_lt(table$modal_count[1] / 10000, 0.88)

  fit <- three_classes(covariates = ~l1)
  expected <- class_probabilities(cbind(1, 0:1), fit$parameters$logits)
  expect_equal(tidy(cross_classes(fit, "l1"))$share_of_level, as.vector(t(expected)), tolerance = 1e-4)
})

test_that("the test of association keeps its level in clustered rows", {
  withr::local_seed(1)
  data <- data.frame(school = rep(1:80, each = 10))
  data[items] <- matrix(rnorm(2400), 800) + 2 * (runif(800) < rbeta(80, 1, 1)[data$school])
  groups <- paste0("g", 1:150)
  data[groups] <- replicate(150, sample(c("a", "b"), 80, TRUE)[data$school], simplify = FALSE)
  rejected <- function(...) {
    mean(cross_classes(fit_mixture(data, 2, "EEI", items, ..., seed = 1), groups)$tests$p.value < 0.05)
  }
  expect_lt(rejected(cluster = "school"), 0.1)
  expect_gt(rejected(), 0.2)
})

test_that("crossing counts gaps, and refuses what is not a grouping", {
  data <- three_groups()
  data$l1[1:5] <- c(NA, "", " ", NA, NA)
  fit <- three_classes(data)
  expect_output(print(cross_classes(fit, "l1")), "`l1` is missing in 5 rows")
  expect_error(cross_classes(fit, "id"), "`id` has 300 values")
  expect_error(cross_classes(fit, "age"), "three_step")
  expect_error(cross_classes(fit, "a"), "defines the classes")
  expect_error(cross_classes(fit, "L1"), "no column `L1`")
})
