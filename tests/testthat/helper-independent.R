# A plain-R likelihood for variables that are independent within class, written from coef()'s names.

# Each row's log-likelihood. `sizes` has the exposure or trials of the variables that have them.
naive_independent_rows <- function(estimates, data, classes, sizes = list(), design = NULL) {
  log_density <- function(name, class) {
    y <- data[[name]]
    size <- sizes[[name]] %||% 1
    at <- function(kind, variable = name) unname(estimates[sprintf("%s[%s, %d]", kind, variable, class)])
    has <- function(kind) sprintf("%s[%s, %d]", kind, name, class) %in% names(estimates)
    zero <- if (has("zero_probability")) at("zero_probability") else 0
    result <- switch(c(Filter(has, c("dispersion", "rate", "probability", "mean", "meanlog")), "levels")[1],
      dispersion = dnbinom(y, 1 / at("dispersion"), mu = size * at("rate"), log = TRUE),
      rate = dpois(y, size * at("rate"), log = TRUE),
      probability = dbinom(y, size, at("probability"), log = TRUE),
      mean = dnorm(y, at("mean"), sqrt(at("variance")), log = TRUE),
      meanlog = log(ifelse(y == 0, zero, if (zero < 1) (1 - zero) * dlnorm(y, at("meanlog"), at("sdlog")) else 0)),
      levels = log(at("probability", paste0(name, "=", y)))
    )
    replace(result, is.na(y), 0)
  }
  within <- sapply(seq_len(classes), function(class) rowSums(sapply(names(data), log_density, class)))
  odds <- if (is.null(design)) {
    matrix(estimates[seq_len(classes)], nrow(data), classes, byrow = TRUE)
  } else {
    exp(design %*% cbind(matrix(estimates[startsWith(names(estimates), "logit")], ncol(design)), 0))
  }
  largest <- apply(within, 1, max)
  largest + log(rowSums(exp(within - largest) * odds / rowSums(odds)))
}

naive_independent_loglik <- function(fit, ...) {
  sum(naive_independent_rows(coef(fit), fit$data[fit$variables], fit$classes, ...))
}

mixed_families <- c(
  passed = "categorical", rating = "categorical", hedges = "poisson", nouns = "negbin", correct = "binomial",
  time = "lognormal", pauses = "lognormal", score = "normal"
)

# Two classes of 60% and 40% with a variable of every kind, and `mixed_truth`, their parameters.
mixed_sample <- function(n = 500, seed = 1) {
  withr::local_seed(seed)
  class <- 1 + (runif(n) < 0.4)
  data <- data.frame(words = round(rlnorm(n, 6, 0.5)), items = sample(10:20, n, TRUE))
  data$passed <- runif(n) < c(0.3, 0.7)[class]
  data$rating <- ordered(rbinom(n, 2, c(0.3, 0.6)[class]), labels = c("low", "mid", "high"))
  data$hedges <- rpois(n, data$words * c(0.004, 0.008)[class])
  data$nouns <- rnbinom(n, 1 / c(0.5, 0.1)[class], mu = data$words * c(0.05, 0.1)[class])
  data$correct <- rbinom(n, data$items, c(0.5, 0.65)[class])
  data$time <- rlnorm(n, c(6, 6.4)[class], c(0.3, 0.5)[class])
  data$pauses <- (runif(n) > c(0.5, 0.2)[class]) * rlnorm(n, c(0, 0.5)[class], c(0.8, 0.6)[class])
  data$score <- rnorm(n, c(50, 58)[class], c(10, 7)[class])
  data
}

mixed_truth <- function() {
  by_class <- list(
    `probability[passed=TRUE` = c(0.3, 0.7), `probability[rating=mid` = c(0.42, 0.48),
    `threshold[rating<=low` = qlogis(c(0.49, 0.16)), `threshold[rating<=mid` = qlogis(c(0.91, 0.64)),
    `rate[hedges` = c(0.004, 0.008), `rate[nouns` = c(0.05, 0.1), `dispersion[nouns` = c(0.5, 0.1),
    `probability[correct` = c(0.5, 0.65), `meanlog[time` = c(6, 6.4), `sdlog[time` = c(0.3, 0.5),
    `zero_probability[pauses` = c(0.5, 0.2), `meanlog[pauses` = c(0, 0.5), `sdlog[pauses` = c(0.8, 0.6),
    `mean[score` = c(50, 58), `variance[score` = c(100, 49)
  )
  c(`proportion[1]` = 0.6, setNames(unlist(by_class), sprintf("%s, %d]", rep(names(by_class), each = 2), 1:2)))
}

fit_mixed <- function(data, classes = 2, model = "VVI", ...) {
  fit_mixture(data, classes, model, family = mixed_families, exposure = "words", trials = "items", seed = 1, ...)
}

mixed_sizes <- function(data) list(hedges = data$words, nouns = data$words, correct = data$items)

# Binary items from two classes.
test_items <- function(n = 300, d = 5, seed = 1) {
  withr::local_seed(seed)
  chance <- c(0.2, 0.8)[1 + (runif(n) < 0.4)]
  as.data.frame(matrix(rbinom(n * d, 1, chance), n, dimnames = list(NULL, paste0("q", seq_len(d)))))
}
