# A seeded generator of awkward data and arguments. A case must end in a sound result or one of our errors.

pick <- function(options) options[[sample.int(length(options), 1)]]

# Each takes the data and the name of an indicator.
data_twists <- list(
  ties = function(data, v) replace(data, v, list(round(data[[v]] / 2))),
  duplicates = function(data, v) data[rep_len(seq_len(min(nrow(data), pick(2:6))), nrow(data)), ],
  outlier = function(data, v) replace(data, v, list(replace(data[[v]], 1, pick(c(30, 999, 1e6, 1e15, -1e3))))),
  scale = function(data, v) replace(data, v, list(data[[v]] * pick(c(1e-9, 1e9, 1e-40, 1e40, 1e-80, -1)))),
  origin = function(data, v) replace(data, v, list(data[[v]] + pick(c(1e3, 1e9, -50)))),
  gaps = function(data, v) {
    share <- pick(c(0.1, 0.5, 0.9))
    replace(data, 1:4, lapply(data[1:4], function(y) replace(y, stats::runif(length(y)) < share, NA)))
  },
  sparse = function(data, v) replace(data, v, list(replace(data[[v]], -seq_len(pick(1:3)), NA))),
  disjoint = function(data, v) {
    is_even <- seq_len(nrow(data)) %% 2 == 0
    replace(data, 1:2, list(replace(data$v1, is_even, NA), replace(data$v2, !is_even, NA)))
  },
  constant = function(data, v) replace(data, v, list(1 + (seq_len(nrow(data)) <= pick(0:2)))),
  zeros = function(data, v) replace(data, v, list(data[[v]] * (stats::runif(nrow(data)) < pick(c(0.05, 0.5))))),
  copy = function(data, v) replace(data, "v4", list(data$v1 + pick(c(0, 1e-7)) * data$x + pick(0:1) * data$v2)),
  odd_value = function(data, v) replace(data, v, list(replace(data[[v]], 1, pick(c(Inf, NaN, 0.5, -1))))),
  rare_level = function(data, v) replace(data, "level", list(replace(data$level, 1, pick(c("rare", NA, ""))))),
  odd_covariate = function(data, v) within(data, x <- pick(list(v1, x * 1e9, x + 2000, sign(x)))),
  covariate_gaps = function(data, v) replace(data, "x", list(replace(data$x, stats::runif(nrow(data)) < 0.4, NA)))
)

odd_values <- list(NA, NULL, -1, 0, 1.5, Inf, NaN, 1e12, "a", "", TRUE, c(1, 1), list(), character(), ~v9, sum, diag(2))

awkward_arguments <- function(name, n) {
  is_factor <- name %in% c("fmm", "cfa")
  options <- list(
    covariates = pick(list(~x, ~level, ~ x * level)), cluster = "speaker", starts = pick(1:5),
    weights = stats::runif(n) * pick(list(1, stats::runif(n) < 0.5, 10^stats::rnorm(n, 0, 3))),
    unit = if (!is_factor) "speaker", identification = if (is_factor) "variance",
    model = if (name == "normal") pick(as.list(multivariate_models)),
    varying = if (name == "fmm") sample(c("means", "covariances", "intercepts", "loadings", "residuals"), pick(1:3)),
    group = if (name == "cfa") "level", estimator = if (name == "cfa") "ULS"
  )
  options <- Filter(Negate(is.null), options)
  chosen <- options[stats::runif(length(options)) < ifelse(names(options) %in% c("model", "varying"), 0.7, 0.2)]
  chosen <- c(list(classes = pick(list(1, 2, 2, 1:2, 1:3, 4)), seed = 1, threads = 1), chosen)
  if (stats::runif(1) < 0.1) chosen[pick(c(names(options), "classes", "seed", "tolerance"))] <- list(pick(odd_values))
  chosen
}

# Each takes a fit, its data, and one argument that may be odd.
follow_ups <- list(
  print = function(fit, data, odd) print(fit),
  summary = function(fit, data, odd) print(summary(fit, type = odd("robust"))),
  tidy = function(fit, data, odd) tidy(fit, conf.int = TRUE, conf.level = odd(0.9)),
  glance = function(fit, data, odd) glance(fit),
  augment = function(fit, data, odd) augment(fit, newdata = odd(data[1:2, ])),
  density = function(fit, data, odd) predict(fit, data[rev(seq_len(nrow(data))), ], odd("density")),
  simulate = function(fit, data, odd) simulate(fit, seed = 1, n = odd(20)),
  bootstrap = function(fit, data, odd) confint(fit, method = "bootstrap", replicates = odd(5), seed = 1, threads = 1),
  boot_lrt = function(fit, data, odd) print(boot_lrt(fit, odd(3), seed = 1, threads = 1)),
  lmr_test = function(fit, data, odd) lmr_test(fit, classes = odd(NULL)),
  diagnostics = function(fit, data, odd) print(diagnostics(fit)),
  covariates = function(fit, data, odd) print(three_step(fit, odd(~ x + level))),
  distal = function(fit, data, odd) {
    print(three_step(fit, distal = odd(pick(c("x", "level"))), method = pick(c("ML", "BCH"))))
  },
  effects = function(fit, data, odd) covariate_effects(fit, odd(1)),
  information = function(fit, data, odd) information(fit, n = odd(1)),
  typical = function(fit, data, odd) typical_cases(fit, odd(2)),
  cross = function(fit, data, odd) print(cross_classes(fit, odd("level"))),
  reorder = function(fit, data, odd) summary(reorder_classes(fit, odd(rev(seq_len(fit$classes))))),
  choose = function(fit, data, odd) coef(choose_fit(fit, by = odd("entropy"))),
  standardized = function(fit, data, odd) list(standardized_solution(fit, odd(0.9)), factor_scores(fit)),
  restart = function(fit, data, odd) simulate(population_model(fit, missing = odd(0.1)), n = 10, seed = 1)
)

has_nan <- function(value) {
  if (is.list(value)) any(vapply(unclass(value), has_nan, TRUE)) else is.double(value) && any(is.nan(value))
}

check_sound_fit <- function(fit) {
  is_used <- row_weights(fit$problem) > 0
  variances <- apply(fit$parameters$covariances, 3, function(covariance) diag(as.matrix(covariance)))
  stopifnot(
    `the log-likelihood is not finite` = is.finite(fit$loglik),
    `the table has NaN` = !has_nan(fit_table(fit)),
    `the proportions do not sum to 1` = abs(sum(fit$parameters$proportions) - 1) < 1e-8,
    `a variance is negative` = all(variances >= 0, na.rm = TRUE),
    `a row lacks a posterior` = all(abs(rowSums(posterior(fit)[is_used, , drop = FALSE]) - 1) < 1e-8)
  )
}

awkward_case <- function(seed) {
  withr::local_seed(seed)
  name <- pick(c(names(model_kinds), "normal", "normal", "fmm"))
  data <- kind_data(model_kinds[[name]], pick(c(1, 2, 3, 5, 8, 15, 30, 30, 60, 60, 60, 100, 100)), pick(c(0, 3, 3, 6)))
  twists <- sample(names(data_twists), pick(c(0, 1, 1, 1, 2, 3)))
  for (twist in data_twists[twists]) data <- twist(data, paste0("v", pick(1:4)))
  list(
    kind = name, twists = twists, data = data, arguments = awkward_arguments(name, nrow(data)),
    follow_ups = sample(names(follow_ups), 2), odd = if (stats::runif(1) < 0.15) list(pick(odd_values))
  )
}

# NULL for one of our errors. Any other error, or a warning that is not ours, is a fault.
attempt <- function(code) {
  withCallingHandlers(
    tryCatch(code, latentmix_error = function(error) if (inherits(error, "latentmix_error_engine")) stop(error)),
    warning = function(warning) {
      if (startsWith(class(warning)[1], "latentmix")) invokeRestart("muffleWarning")
      stop(conditionMessage(warning))
    }
  )
}

# "result", "error" for one of ours, or what went wrong.
run_awkward_case <- function(seed, seconds = 30) {
  case <- awkward_case(seed)
  withr::local_seed(seed)
  setTimeLimit(elapsed = seconds, transient = TRUE)
  withr::defer(setTimeLimit())
  step <- "fit"
  tryCatch(error = function(error) sprintf("%s, %s: %s", case$kind, step, conditionMessage(error)), {
    fit <- attempt(do.call(model_kinds[[case$kind]]$fit, c(list(case$data), case$arguments), quote = TRUE))
    if (is.null(fit)) return("error")
    check_sound_fit(fit)
    odd <- function(usual) if (is.null(case$odd)) usual else case$odd[[1]]
    for (step in case$follow_ups) {
      text <- utils::capture.output(result <- attempt(follow_ups[[step]](fit, case$data, odd)))
      is_echo <- "odd_value" %in% case$twists && step %in% c("augment", "typical", "print")
      if (any(grepl("NaN", text)) || (!is_echo && has_nan(result))) stop("the result has NaN")
    }
    "result"
  })
}
