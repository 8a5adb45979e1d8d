# Speakers of two classes, 60% and 40%, with outcomes of each family. `regression_truth` has the coefficients.
speaker_sample <- function(speakers = 100, rows = 6, seed = 1) {
  withr::local_seed(seed)
  age <- rnorm(speakers)
  is_second <- runif(speakers) < plogis(-0.45 + 0.7 * age)
  speaker <- rep(seq_len(speakers), 1 + rpois(speakers, rows - 1))
  n <- length(speaker)
  data <- data.frame(speaker = sprintf("S%04d", speaker), age = age[speaker], x = rnorm(n))
  data$style <- sample(c("chat", "read"), n, TRUE)
  predictor <- (cbind(1, data$x, data$style == "read") %*% regression_truth)[cbind(seq_len(n), 1 + is_second[speaker])]
  data$words <- round(runif(n, 2, 9))
  data$time <- rnorm(n, predictor, ifelse(is_second[speaker], 0.8, 0.5))
  data$hedges <- rpois(n, data$words * exp(predictor))
  data$correct <- rbinom(n, data$words, plogis(predictor))
  data$deleted <- runif(n) < plogis(predictor)
  data
}

regression_truth <- cbind(c(-0.5, 0.8, 0.4), c(1, -0.5, 0.4))

regression_cases <- list(
  normal = list(formula = time ~ x + style),
  poisson = list(formula = hedges ~ x + style, family = "poisson", exposure = "words"),
  binomial = list(formula = correct ~ x + style, family = "binomial", trials = "words")
)

fit_case <- function(data, family, classes = 2, ...) {
  arguments <- modifyList(regression_cases[[family]], list(...))
  do.call(fit_mixture, c(list(data, classes, if (family == "normal") "V", seed = 1), arguments))
}

# Rows by classes.
naive_regression <- function(estimates, data, family, classes = 2) {
  coefficients <- matrix(estimates[grep("^coefficient", names(estimates))], ncol = classes)
  predictor <- cbind(1, data$x, data$style == "read") %*% coefficients
  variances <- estimates[grep("^variance", names(estimates))]
  matrix(ncol = classes, switch(family,
    normal = dnorm(data$time, predictor, rep(sqrt(variances), each = nrow(data)), TRUE),
    poisson = dpois(data$hedges, data$words * exp(predictor), TRUE),
    binomial = dbinom(data$correct, data$words, plogis(predictor), TRUE)
  ))
}
