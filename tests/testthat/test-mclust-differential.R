differential_sets <- list(
  faithful = function() faithful, iris = function() iris[1:4], waiting = function() faithful$waiting,
  precip = function() precip, unnamed = function() unname(two(150)), texts = function() texts()[1:400, ],
  one_column = function() as.matrix(iris[3])
)

same_start_calls <- alist(
  tight = emControl(tol = 1e-13),
  start = list(hcPairs = tree),
  table = mclustBIC(x, 1:2, models, control = tight, initialization = start),
  best = summary(table),
  summarised = summary(table, x),
  model = mclustModel(x, table, G = 2, modelNames = models[1]),
  logliks = mclustLoglik(table),
  icls = mclustICL(x, 1:2, models, start, control = tight),
  fit = Mclust(x, 2, models[2], control = tight, initialization = start),
  reused = Mclust(x, x = table),
  single = Mclust(x, 1, models[2]),
  summary = summary(fit, parameters = TRUE),
  predicted = predict(fit),
  loglik = logLik(fit),
  criteria = c(icl(fit), BIC(fit), AIC(fit)),
  even = emControl(tol = 1e-13, equalPro = TRUE),
  equal = mclustBIC(x, 2, models[1], control = even, initialization = start),
  hyper = defaultPrior(x, 2, models[2]),
  shrunk = Mclust(x, 2, models[2], priorControl(shrinkage = 0.1), tight, start),
  estimate = densityMclust(x, 2, models[2], control = tight, initialization = start, plot = FALSE),
  components = predict(estimate, what = "cdens", logarithm = TRUE),
  z = unmap(hclass(tree, 2)),
  m = mstep(x, models[2], z),
  e = estep(x, models[2], m$parameters),
  steps = me(x, models[2], z, control = emControl(tol = 0, itmax = 2)),
  converged = em(x, models[1], mstep(x, models[1], z)$parameters, control = tight),
  density = dens(x, fit$modelName, fit$parameters),
  volume = hypvol(x)
)

random_calls <- alist(
  simulated = sim(fit$modelName, fit$parameters, 10),
  boot = MclustBootstrap(fit, 10),
  errors = summary(boot),
  intervals = summary(boot, "ci"),
  tests = mclustBootstrapLRT(x, models[1], nboot = 5, maxG = 1)
)

for (name in names(differential_sets)) {
  test_that(paste("results have mclust's form and values on", name), {
    x <- differential_sets[[name]]()
    models <- if (NCOL(x) == 1) c("E", "V") else c("EEE", "VVV")
    tree <- unclass(hc(x, if (NCOL(x) == 1) "E" else "EII"))
    results <- in_both(c(same_start_calls, random_calls), x = x, models = models, tree = tree)
    # For several variables, the em() of later versions returns only what mstep() does.
    if (has_later_mclust && NCOL(x) > 1) results$ours$converged[c("control", "loglik")] <- NULL
    expect_same_results(results, name, names(same_start_calls))
  })
}

test_that("every model has mclust's variance fields, and each package reads the other's", {
  calls <- lapply(setNames(nm = all_models), function(model) {
    bquote(Mclust(x, 2, .(model), control = emControl(tol = 1e-13), initialization = list(hcPairs = tree)))
  })
  singles <- lapply(c(XII = "VII", XXI = "EVI", XXX = "VEV"), function(model) bquote(Mclust(x, 1, .(model))))
  x <- iris[1:3]
  results <- in_both(c(calls, singles), x = x, tree = unclass(hc(x, "EII")))
  # mclust's M-step for VVE stops short of the maximum.
  expect_same_results(results, "iris", setdiff(names(results$ours), "VVE"))
  expect_gte(results$ours$VVE$loglik, results$theirs$VVE$loglik)
  total <- function(fit) sum(log(dens(fit$data, fit$modelName, fit$parameters)))
  ours <- lapply(results$ours, `[`, c("data", "modelName", "parameters"))
  read <- with_mclust(sapply(fits, function(fit) sum(log(do.call(dens, fit)))), fits = ours)
  expect_equal(read, sapply(results$ours, `[[`, "loglik"))
  expect_equal(sapply(results$theirs, total), sapply(results$theirs, `[[`, "loglik"))
})

test_that("priors, noise and subsets lead where mclust's do", {
  calls <- alist(
    tight = emControl(tol = 1e-13),
    priors = mclustBIC(
      x, 1:2, prior = priorControl(), control = tight, initialization = list(hcPairs = tree)
    ),
    flat = Mclust(x, 2, "EEE", priorControl(shrinkage = 0), tight, list(hcPairs = tree)),
    subset = mclustBIC(x, 2, c("EEE", "VVI"), control = tight, initialization = list(subset = 1:100)),
    start = list(noise = 1:20, hcPairs = rest),
    noisy = Mclust(x, 0:2, "VVV", control = tight, initialization = start),
    summary = summary(noisy),
    predicted = predict(noisy),
    both = mclustBIC(x, 2, "EEE", control = emControl(tol = 1e-13, equalPro = TRUE), initialization = start),
    steps = me(x, "VVV", noisy$z, control = tight, Vinv = 0.01)
  )
  trees <- lapply(list(faithful, faithful[-(1:20), ]), function(x) unclass(hc(x, "EII")))
  expect_same_results(in_both(calls, x = faithful, tree = trees[[1]], rest = trees[[2]]), "faithful")
})

test_that("hierarchies and helpers agree with mclust", {
  uses <- setNames(nm = c("VARS", "STD", "SPH", "PCS", "PCR", "SVD"))
  calls <- c(
    lapply(uses, function(use) bquote(hclass(hc(x, "VII", .(use)), 2:6))),
    alist(
      # Later on, some of mclust's merges for VVV are not the cheapest by the published criterion.
      EII = hc(x, "EII"), VVV = hc(x, minclus = 60), EEE = hc(x, "EEE", minclus = 60),
      tree = hc(x, partition = rep(5:1, each = 20), minclus = 2), line = hclass(hc(x[, 1], "E"), 2:4),
      rand = adjustedRandIndex(a, b), error = classError(a, b)$errorRate, columns = unmap(b),
      types = lapply(c(models, "E", "V", "X", "XII", "XXI", "XXX"), mclustModelNames),
      counts = sapply(models, nMclustParams, d = 4, G = 3, noise = TRUE, equalPro = TRUE),
      control = emControl(tol = 1e-3, itmax = 5), options = names(mclust.options())
    )
  )
  a <- c(1, 1, 1, 2, 2, 3, 3, 3, 4, 4)
  b <- c("x", "x", "y", "y", "y", "z", "z", "x", "z", "z")
  expect_same_results(in_both(calls, x = two(), a = a, b = b, models = all_models), "two")
})

test_that("printed results have mclust's layout", {
  calls <- alist(
    fit = Mclust(x, 1:2, control = emControl(tol = 1e-13), initialization = list(hcPairs = tree)),
    boot = MclustBootstrap(fit, 10),
    shown = lapply(
      list(
        fit, summary(fit, parameters = TRUE), fit$BIC, summary(fit$BIC), summary(fit$BIC, x),
        mclustLoglik(fit$BIC), summary(boot), summary(boot, "ci"), hc(x, model),
        mclustBootstrapLRT(x, model, 9, maxG = 1)
      ),
      function(result) paste(capture.output(print(result)), collapse = "\n")
    )
  )
  # Numbers, and with them the widths of columns, differ in the last digits. Our notes come last.
  layout <- function(text) trimws(gsub(" +", " ", gsub("[0-9.]+", "0", sub("\n\n! .*", "", text))))
  for (x in list(faithful, faithful$waiting)) {
    model <- if (NCOL(x) == 1) "E" else "EII"
    results <- in_both(calls, x = x, model = model, tree = unclass(hc(x, model)))
    expect_equal(layout(results$ours$shown), layout(results$theirs$shown))
  }
})

test_that("at the default settings no log-likelihood is below mclust's", {
  withr::local_seed(1)
  calls <- alist(
    searched = mclustLoglik(mclustBIC(x, 1:4, models)),
    started = mclustLoglik(mclustBIC(x, 1:4, models, initialization = list(hcPairs = tree)))
  )
  for (x in list(faithful, iris[1:4], texts())) {
    results <- in_both(calls, x = x, models = c("VII", "VVI", "EEE", "VEV", "VVV"), tree = unclass(hc(x)))
    for (name in names(calls)) expect_gt(min(results$ours[[name]] - results$theirs[[name]]), -1e-6)
  }
})

test_that("me() stops where mclust does, and the jackknife has its standard errors", {
  calls <- alist(
    fit = me(x, "EEE", unmap(species)), iterations = attr(fit, "info")[[1]],
    start = list(hcPairs = tree),
    jackknife = MclustBootstrap(Mclust(x, 2, "VVV", initialization = start), type = "jk"),
    errors = summary(jackknife), intervals = lapply(summary(jackknife, "ci"), unname)
  )
  results <- in_both(calls, x = iris[1:3], species = iris$Species, tree = unclass(hc(iris[1:3], "EII")))
  expect_same_results(results, "iris", tolerance = 1e-3)
})
