test_that("the engine's replications are those of fit_mixture() and vcov() on the same samples", {
  population <- apart(2.5, proportions = c(0.3, 0.7), logits = c(x = 1), missing = 0.1)
  analysis <- analysis_model(fit_mixture, classes = 1:3, model = c("EEI", "VVV"), covariates = ~x)
  cell <- prepare_cell(new_cell(list(n = 80), "", population, NULL, list(it = analysis), NULL), 1)
  expect_named(cell$plans, "it")
  rows <- run_study(population, analysis, list(n = 80), 6, seed = 1)$replications
  for (at in 1:6) {
    sample <- simulate(population, n = 80, seed = rows$seed[at])
    fit <- fit_mixture(sample, 1:3, c("EEI", "VVV"), covariates = ~x, seed = rows$seed[at])
    for (by in criteria) expect_identical(rows[[paste0("classes_", by)]][at], choose_fit(fit, by = by)$classes)
    fit <- choose_fit(fit, classes = 2)
    expect_equal(rows$loglik[at], fit$loglik)
    # The population's first class has the lower means, whichever is larger in the sample.
    first <- which.min(fit$parameters$means["a", ])
    own <- c(sprintf(c("proportion[%d]", "mean[a, %d]", "variance[b, %d]"), first), "logit[x, 1]")
    terms <- c("proportion[1]", "mean[a, 1]", "variance[b, 1]", "logit[x, 1]")
    expect_equal(rows$estimate[at, terms], coef(fit)[own] * c(1, 1, 1, 3 - 2 * first), ignore_attr = TRUE)
    expect_equal(rows$std.error[at, terms], sqrt(diag(vcov(fit)))[own], ignore_attr = TRUE, tolerance = 1e-6)
  }
})

test_that("a function that returns a fit gives the same rows as the engine", {
  analyses <- list(
    engine = profiles(classes = 1:3), r = function(data) fit_mixture(data[c("a", "b")], 1:3, "EEI"),
    transformed = profiles(classes = 2, covariates = ~ I(2 * x)), plain = profiles(classes = 2, covariates = ~x)
  )
  study <- run_study(apart(3, proportions = c(0.3, 0.7), logits = c(x = 1)), analyses, list(n = 100), 5, seed = 1)
  rows <- split(study$replications, study$replications$analysis)
  same <- c("seed", "status", "classes_BIC", "loglik", "entropy", "estimate", "std.error")
  expect_equal(rows$r[same], rows$engine[same], ignore_attr = TRUE, tolerance = 1e-4)
  halved <- rows$transformed$estimate[, "logit[I(2 * x), 1]"]
  expect_equal(2 * halved, rows$plain$estimate[, "logit[x, 1]"], tolerance = 1e-4)
  truth <- study$truth[study$truth$analysis == "transformed", ]
  expect_identical(truth$truth[truth$term == "logit[I(2 * x), 1]"], NA_real_)
})

test_that("the engine reports latent classes' probabilities and thresholds as a fit does", {
  variables <- list(a = c(0.9, 0.2), b = c(0.8, 0.3), c = cbind(c(0.1, 0.3, 0.6), c(0.6, 0.3, 0.1)), d = c(1, 5))
  family <- c("categorical", d = "poisson")
  population <- population_model(list(variables = variables), family = family, proportions = c(0.4, 0.6))
  study <- expect_engine_matches_r(population, fit_mixture, classes = 1:2, family = family)
  expect_equal(summary(study, "parameters", "threshold[c<=2, 1]")$truth, rep(qlogis(0.4), 2))
})

test_that("the engine's t and regression mixtures are those of fit_mixture()", {
  heavy <- population_model(list(locations = c(0, 7), df = c(3, 4)), proportions = c(0.3, 0.7), family = "t")
  expect_engine_matches_r(heavy, fit_mixture, classes = 2, model = "V", family = "t")
  lines <- list(formula = y ~ x, coefficients = cbind(c(0, 1), c(4, -1)), variances = 1:2)
  lines <- population_model(lines, proportions = c(0.3, 0.7))
  study <- expect_engine_matches_r(lines, fit_mixture, classes = 2, formula = y ~ x)
  expect_equal(summary(study, "parameters", "coefficient[x, *]")$truth, c(1, -1, 1, -1))
})

test_that("a threshold beyond a probability of 0 has no estimate", {
  variables <- list(a = c(0, 0.9), b = c(0.02, 0.9), c = c(0.02, 0.9), d = c(0.02, 0.9))
  analysis <- analysis_model(fit_mixture, classes = 2, family = "binary")
  population <- population_model(list(variables = variables), family = "binary")
  study <- run_study(population, analysis, list(n = 100), 6, seed = 1)
  estimate <- study$replications$estimate
  is_bound <- estimate[, "probability[a=1, 1]"] == 0
  expect_true(any(is_bound))
  expect_identical(is.na(estimate[, "threshold[a<=0, 1]"]), is_bound)
})

test_that("classes are aligned when a function drops or reorders rows", {
  analyses <- list(function(data) fit_mixture(data[order(data$b), ][-1, ], 2, "EEI"))
  study <- run_study(apart(4, proportions = c(0.2, 0.8)), analyses, list(n = 100), 4, seed = 1)
  expect_true(all(study$replications$estimate[, "proportion[1]"] < 0.4))
})

test_that("estimates are unbiased and covered, though fits number their classes by size", {
  analysis <- profiles(classes = 2, covariates = ~x, starts = 4)
  study <- run_study(apart(2.5, logits = c(x = 0)), analysis, list(n = 400), 400, seed = 1)
  table <- summary(study, "parameters")
  expect_true(all(abs(table$bias) < 4 * table$bias_mcse + 0.01))
  expect_true(all(abs(table$coverage - 0.95) < 0.04))
  expect_equal(table$mean_se, table$sd, tolerance = 0.06)
  expect_equal(table$type_1_error[table$term == "logit[x, 1]"], 0.05, tolerance = 0.6)
})

test_that("a third step and a bootstrap test are those of three_step() and boot_lrt()", {
  population <- apart(2.5, proportions = c(0.25, 0.75), logits = c(x = 1))
  analysis <- profiles(classes = 1:2, three_step = ~x, bootstrap = 19)
  study <- run_study(population, analysis, list(n = 200), 2, seed = 1)
  row <- study$replications[2, ]
  fit <- fit_mixture(simulate(population, n = 200, seed = row$seed), 1:2, "EEI", c("a", "b"), seed = row$seed)
  third <- three_step(choose_fit(fit, 2), ~x, reference = 1)$estimates[2, ]
  expect_equal(row$estimate[, "logit[x, 1]"], third$estimate, ignore_attr = TRUE, tolerance = 1e-5)
  expect_equal(row$std.error[, "logit[x, 1]"], third$std.error, ignore_attr = TRUE, tolerance = 1e-3)
  expect_identical(summary(study, "parameters", "logit[x,1]")$truth, 1)
  expect_identical(row$classes_bootstrap, 1L + (boot_lrt(fit, 19, seed = row$seed)$p_value <= 0.05))
})

test_that("extending a study keeps its rows, whatever the threads and pieces", {
  own <- function(data) c(noise = runif(1), level = mean(data$a))
  small <- run_study(apart, list(own = own, fit = profiles(classes = 1:2)), list(n = 60, gap = 2), 5, seed = 1)
  large <- run_study(
    apart, list(fit = profiles(classes = 1:2), more = own, own = own), list(gap = 3:2, n = c(90L, 60L)), 8,
    seed = 1, piece_size = 3, threads = 1
  )
  rows <- large$replications
  rows <- rows[rows$n == 60 & rows$gap == 2 & rows$replication <= 5 & rows$analysis != "more", ][c(6:10, 1:5), ]
  expect_identical(rows$seed, small$replications$seed)
  expect_identical(rows$estimate[, colnames(small$replications$estimate)], small$replications$estimate)
  expect_false(anyDuplicated(large$replications$seed[large$replications$analysis == "fit"]) > 0)
})

test_that("a study leaves R's generator alone, and set.seed() repeats it", {
  withr::local_seed(1)
  before <- .Random.seed
  study_of(function(data) c(theta = runif(1)), replications = 2)
  expect_identical(.Random.seed, before)
  run <- function(seed) withr::with_seed(seed, run_study(apart(), profiles(classes = 2), list(n = 50), 2))
  expect_identical(run(1), run(1))
  expect_false(identical(run(1)$replications, run(2)$replications))
})

test_that("failures are counted, and each summary states its denominator", {
  fragile <- function(data) {
    if (data$y[1] > 1.5) stop("100% broken")
    if (data$y[1] < 0) warning("careful")
    c(theta = data$y[1])
  }
  study <- study_of(list(fragile = fragile, first = function(data) c(theta = data$y[1])))
  first <- study$replications$estimate[41:80, "theta"]
  expect_identical(study$replications$status[1:40], ifelse(first > 1.5, "error: 100% broken", "ok"))
  expect_identical(!is.na(study$replications$warning[1:40]), first < 0)
  expect_equal(summary(study)$failed, c(mean(first > 1.5), 0))
  table <- summary(study, "parameters")
  expect_identical(c(table$used, table$total), c(sum(first <= 1.5), 40L, 40L, 40L))
  expect_output(print(table), "Filter: admissible")
  expect_output(print(study), "100% broken")
  expect_warning(study_of(function(data) stop("typo")), "typo", class = "latentmix_warning_study")

  free <- analysis_model(fit_mixture, classes = 1:2, model = "VVV")
  tiny <- run_study(apart(missing = 0.3), free, list(n = c(2, 14)), 30, seed = 1)
  expect_identical(nrow(tiny$replications), 60L)
  expect_identical(summary(tiny)$failed[1], 1)
  expect_identical(summary(tiny, "parameters", "mean[a, 1]")$used, sum(tiny$replications$admissible))
  expect_identical(summary(tiny, "enumeration", criteria = "BIC")$used, c(30L, 30L))
})

test_that("summaries follow the textbook formulas", {
  estimate <- function(rows) {
    error <- 1 / sqrt(length(rows))
    function(data) data.frame(term = c("theta", "zero"), estimate = mean(data$y[rows]) - 0:1, std.error = error)
  }
  study <- study_of(list(all = estimate(1:20), few = estimate(1:5)), truth = c(theta = 1, zero = 0))
  theta <- matrix(study$replications$estimate[, "theta"], 40)
  few <- theta[, 2]
  table <- summary(study, "parameters", level = 0.2)[3:4, ]
  covered <- mean(abs(few - 1) * sqrt(5) < qnorm(0.9))
  expect_equal(table$bias, rep(mean(few) - 1, 2))
  expect_equal(table$bias_mcse[1], sd(few) / sqrt(40))
  expect_equal(table$relative_bias, c(mean(few) - 1, NA))
  expect_equal(table$rmse[1], sqrt(mean((few - 1)^2)))
  expect_equal(c(table$coverage[1], table$coverage_mcse[1]), c(covered, sqrt(covered * (1 - covered) / 40)))
  expect_equal(table$power, c(mean(abs(few) * sqrt(5) > qnorm(0.9)), NA))
  expect_equal(table$type_1_error, c(NA, 1 - covered))
  expect_equal(summary(study, "rmsd")$rmsd, colMeans(abs(theta - 1)))
  efficiency <- summary(study, "efficiency", "theta", reference = "few")
  expect_equal(efficiency$are, c(0.25, 1))
  expect_equal(efficiency$empirical_re[1], var(theta[, 1]) / var(few))
})

test_that("enumeration rates and the filter on them count the right rows", {
  study <- run_study(apart(1.6), profiles(classes = 1:3), list(n = 150), 40, seed = 1)
  chosen <- study$replications$classes_AIC
  table <- summary(study, "enumeration", criteria = "AIC")
  expect_equal(c(table$fewer, table$correct, table$more), tabulate(chosen, 3) / 40)
  expect_true(table$correct > 0 && table$correct < 1)
  kept <- summary(study, "parameters", "mean[a, 2]", "enumerated", by = "AIC")
  expect_equal(kept$estimate, mean(study$replications$estimate[chosen == 2, "mean[a, 2]"]))
})

test_that("the metamodel of an unbalanced study matches lm()", {
  fragile <- function(data, shift) if (data$y[1] > 1 + shift) stop("no") else c(theta = mean(data$y) + shift / 5)
  analyses <- list(mean = fragile, median = function(data) c(theta = median(data$y)))
  study <- study_of(analyses, list(n = c(10, 20, 40), shift = 0:1), 15)
  rows <- within(study$replications, rmsd <- abs(estimate[, 1] - 1))
  rows$n <- factor(rows$n)
  table <- anova(study, "rmsd")
  interactions <- drop1(lm(rmsd ~ (n + shift + analysis)^2, rows), test = "F")[-1, ]
  expect_equal(table$statistic[4:6], interactions$`F value`)
  expect_equal(table$df[4:6], interactions$Df)
  gain <- deviance(lm(rmsd ~ shift * analysis, rows)) - deviance(lm(rmsd ~ n + shift * analysis, rows))
  expect_equal(table$eta_squared[1], gain / deviance(lm(rmsd ~ 1, rows)))
  expect_output(print(table), sprintf("%d of 180", sum(!is.na(rows$rmsd))))
})

test_that("plots have a point for each row of the summary, by condition", {
  skip_if_not_installed("ggplot2")
  study <- run_study(apart, profiles(classes = 1:2), list(n = c(50, 100), gap = 1:2), 10, seed = 1)
  points <- ggplot2::layer_data(plot(study), 3)
  expect_equal(sort(points$y), sort(summary(study, "enumeration")$correct))
  expect_identical(c(nlevels(points$PANEL), length(unique(points$colour))), 2:3)
})

test_that("mistakes in a design stop the study at once", {
  refuses <- function(pattern, analyses = profiles(classes = 2), conditions = list(n = 50), population = apart(), ...) {
    expect_error(run_study(population, analyses, conditions, ...), pattern, class = "latentmix_error")
  }
  refuses("clases", analysis_model(fit_mixture, clases = 2))
  refuses("no column `age`", profiles(classes = 2, covariates = ~age))
  refuses("single `model`", analysis_model(fit_mixture, classes = 1:2, family = "normal", bootstrap = 19))
  refuses("`n`", conditions = list(N = 50))
  refuses("twice", conditions = list(n = c(50, 50)))
  refuses("`power`", conditions = list(n = 50, power = 1))
  refuses("failed for n = 50", population = function(gap) apart(gap))
  refuses("at most", replications = 1e9)
  refuses("`analyses`", "fit_mixture")
  expect_error(summary(study_of(function(data) c(theta = 1)), "rmsd", "beta"), "`theta`", class = "latentmix_error")
})

test_that("the metamodel of an outcome that never varies has no tests", {
  study <- study_of(function(data) c(theta = mean(data$y)), list(n = c(10, 20, 40)), 15)
  table <- anova(study, "admissible")
  expect_identical(table$sum_of_squares, c(0, 0))
  expect_identical(table$p_value, c(NA_real_, NA_real_))
})
