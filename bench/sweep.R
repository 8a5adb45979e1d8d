# Fits of many shapes, each beside the fastest peer at that peer's defaults, worst ratio first.
# A peer takes one start. "Matched" is our time with the fewest starts, among 1, 2, 4 and so on, that
# reach its likelihood at a tolerance of 1e-5, which is tighter than any peer's. That is partly luck, so
# it is the median over five seeds. "Default" and "Mclust()" are our whole search, with what that gains.
# Usage: Rscript bench/sweep.R [pattern]
source("bench/helpers.R")
library(latentmix)
options(cli.progress_show_after = Inf)

most_seconds <- 20
sklearn_models <- c(V = "full", VVV = "full", EEE = "tied", VVI = "diag", VII = "spherical")

# The least seconds of up to three runs, and the result's log-likelihood.
timed <- function(fit) {
  seconds <- numeric()
  while (length(seconds) < 3 && sum(seconds) < 0.5) {
    set.seed(1)
    began <- Sys.time()
    loglik <- tryCatch(fit()$loglik, error = function(error) NULL)
    seconds <- c(seconds, as.double(Sys.time() - began, units = "secs"))
  }
  c(seconds = min(seconds), loglik = c(loglik, NA)[1])
}

mclust_peer <- function(x, model, classes) {
  code <- quote(timed(function() Mclust(x, classes, model, verbose = FALSE)))
  values <- list(x = x, model = model, classes = classes, timed = timed)
  too_slow <- function(error) c(most_seconds, -Inf)
  tryCatch(in_process("mclust", code, values, most_seconds), callr_timeout_error = too_slow)
}

flexmix_peer <- function(x, classes) {
  code <- quote(timed(function() list(loglik = flexmix(x ~ 1, k = classes, model = FLXMCmvpois())@logLik)))
  in_process("flexmix", code, list(x = x, classes = classes, timed = timed))
}

# No peer that runs here has the other families.
peer_results <- function(x, model, classes, family) {
  switch(family,
    normal = normal_peers(x, model, classes),
    lognormal = lapply(normal_peers(log(x), model, classes), function(peer) peer[1:2] - c(0, sum(log(x)))),
    categorical = list(StepMix = python_peer(x, "StepMix", paste0(family, if (anyNA(x)) "_nan"), classes)),
    poisson = list(flexmix = flexmix_peer(x, classes))
  )
}

normal_peers <- function(x, model, classes) {
  if (anyNA(x)) return(list(StepMix = python_peer(x, "StepMix", "gaussian_diag_nan", classes)))
  has_sklearn <- model %in% names(sklearn_models)
  Filter(length, list(
    `scikit-learn` = if (has_sklearn) python_peer(x, "scikit-learn", sklearn_models[[model]], classes),
    mclust = if (!has_sklearn || length(x) <= 1e5) mclust_peer(x, model, classes)
  ))
}

least_seconds <- function(seed, ours, loglik, default) {
  if (is.na(loglik)) return(NA_real_)
  for (starts in 2^(0:6)) {
    few <- ours(starts = starts, tolerance = 1e-5, seed = seed)
    if (few[1] > default[1]) break
    if (isTRUE(few[2] > loglik - 0.01)) return(few[[1]])
  }
  default[[1]]
}

sweep_row <- function(name, x, model, classes, family = "normal") {
  kind <- paste(c(setdiff(family, "normal"), model), collapse = " ")
  title <- sprintf("%s, %s x %d, %s, %d", name, format(NROW(x), big.mark = ","), NCOL(x), kind, classes)
  if (!grepl(c(commandArgs(trailingOnly = TRUE), "")[1], title)) return(NULL)
  peers <- Filter(function(peer) !is.na(peer[2]), peer_results(x, model, classes, family))
  peer <- c(peers[which.min(vapply(peers, `[[`, 0, 1))], none = list(c(NA, NA)))[1]
  trials <- if (family == "binomial") 10
  ours <- function(...) {
    timed(function() fit_mixture(x, classes, model, seq_len(NCOL(x)), family = family, trials = trials, ...))
  }
  default <- ours()
  matched <- stats::median(vapply(1:5, least_seconds, 0, ours, peer[[1]][2], default))
  adapter <- if (family == "normal") timed(function() Mclust(x, classes, model, verbose = FALSE)) else NA
  row <- data.frame(
    `Data, model, classes` = title, Peer = names(peer), `Peer, ms` = 1000 * peer[[1]][[1]],
    `Matched, ms` = 1000 * matched, Ratio = peer[[1]][[1]] / matched, `Default, ms` = 1000 * default[[1]],
    `Mclust(), ms` = 1000 * adapter[[1]], `Gain in LL` = round(default[[2]] - peer[[1]][[2]], 1), check.names = FALSE
  )
  message(paste(format(row, digits = 3), collapse = " | "))
  row
}

simulated <- function(rows, variables, model, classes) {
  sweep_row("Simulated", simulated_set(rows, variables, classes), model, classes)
}
of_family <- function(family, rows, variables) {
  set.seed(1)
  means <- matrix(stats::rnorm(4 * variables), 4)[sample(4, rows, TRUE), ]
  noise <- stats::rnorm(length(means))
  values <- switch(family,
    t = means + noise / sqrt(stats::rchisq(rows, 5) / 5),
    skew_normal = means + 0.6 * noise + abs(stats::rnorm(rows)),
    lognormal = exp(means + noise),
    poisson = stats::rpois(length(means), exp(1 + means / 2)),
    negbin = stats::rnbinom(length(means), 3, mu = exp(1.5 + means)),
    binomial = stats::rbinom(length(means), 10, stats::plogis(means))
  )
  model <- list(t = "VVV", skew_normal = "VVV", lognormal = "VVI")[[family]]
  sweep_row("Simulated", matrix(values, rows), model, 4, family)
}
families <- rep(c("t", "skew_normal", "lognormal", "poisson", "negbin", "binomial"), each = 2)
biber <- utils::read.csv(shared_file("data", "bnc_biber.csv"))
biber <- as.matrix(biber[grep("^f[0-9]", names(biber))])
items <- as.matrix(utils::read.csv(shared_file("data", "ecpe_grammar.csv"))[-1])
with_gaps <- function(x) replace(x, stats::runif(length(x)) < 0.15, NA)

table <- do.call(rbind, unname(c(
  Map(simulated, c(50, 1e3, 1e5, 1e6), 3, "VVV", c(2, 3, 3, 3)),
  Map(simulated, c(1e3, 1e5, 1e6), 1, "V", 3),
  Map(simulated, c(1e3, 1e5, 1e5, 1e6), 10, c("VVV", "VVV", "VEV", "VVV"), 5),
  Map(simulated, c(1e3, 1e4, 1e5), c(10, 3, 10), c("EEI", "VVV", "VVI"), 20),
  Map(of_family, families, c(1e3, 1e5), 10),
  Map(simulated, 5000, 10, all_models, 6),
  Map(sweep_row, "Vowels", list(data_set("vowels")), c("VVV", "VEE", "VVE"), 12),
  Map(sweep_row, "BNC", list(biber), c("EEI", "VEI", "EEE", "VEE", "EVE", "VVE", "VEV", "VVV"), 3),
  Map(sweep_row, "15% missing", lapply(c(1e3, 1e5), function(n) with_gaps(simulated_set(n, 10, 4))), "VVI", 4),
  Map(sweep_row, c("ECPE", "ECPE, 15% missing"), list(items, with_gaps(items)), list(NULL), 4, "categorical")
)))
table <- table[order(table$Ratio), ]
table[3:7] <- lapply(table[3:7], function(values) as.character(signif(values, 3)))
print_table(table)
