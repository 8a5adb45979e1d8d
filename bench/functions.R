# Times the functions that work on a fit or on data, in milliseconds, at four sizes. Where mclust has the
# same call, the ratio to its time follows in brackets. The data have three variables and three VVV classes.
# Usage: Rscript bench/functions.R [pattern]
source("bench/helpers.R")

sizes <- c(50, 1e3, 1e5, 1e6)

mclust_calls <- alist(
  estep(x, "VVV", parameters), mstep(x, "VVV", z), me(x, "VVV", z), em(x, "VVV", parameters),
  dens(x, "VVV", parameters), sim("VVV", parameters, nrow(x)), predict(model, x), summary(model), icl(model),
  hc(some), hcRandomPairs(some), hypvol(x), unmap(labels), classError(labels, group),
  adjustedRandIndex(labels, group)
)
native_calls <- alist(
  posterior(fit), predict(fit, frame), augment(fit), fit_table(fit), summary(fit), vcov(fit), tidy(fit), simulate(fit),
  information(fit), diagnostics(fit), lmr_test(fit), typical_cases(fit), cross_classes(fit, "group"),
  reorder_classes(fit, 3:1), three_step(fit, ~age), three_step(fit, distal = "age"), imputeData(gapped),
  fit_cfa("f =~ a + b + c", frame), factor_scores(cfa), fit_indices(cfa), standardized_solution(cfa)
)

prepare_mclust <- quote({
  z <- unmap(labels)
  parameters <- mstep(x, "VVV", z)$parameters
  # mclust's hierarchies take quadratic time.
  some <- utils::head(x, 2000)
  model <- Mclust(x, 3, "VVV", initialization = list(subset = seq_len(min(nrow(x), 300))), verbose = FALSE)
})
prepare_native <- quote({
  frame <- data.frame(a = x[, 1], b = x[, 2], c = x[, 3], age = labels + rnorm(nrow(x)), group = group)
  fit <- choose_fit(fit_mixture(frame, 2:3, "VVV", 1:3, starts = 4), 3)
  cfa <- fit_cfa("f =~ a + b + c", frame)
  gapped <- replace(x, runif(length(x)) < 0.1, NA)
})

milliseconds <- function(package, prepare, calls, rows) {
  if (length(calls) == 0) return(numeric())
  set.seed(1)
  labels <- sample(3, rows, TRUE)
  x <- 2.5 * labels + matrix(stats::rnorm(3 * rows), rows)
  values <- list(x = x, labels = labels, group = sample(4, rows, TRUE), calls = calls)
  in_process(package, values = values, bquote({
    .(prepare)
    vapply(calls, function(call) {
      seconds <- numeric()
      while (length(seconds) < 3 && sum(seconds) < 0.5) {
        began <- Sys.time()
        suppressWarnings(eval(call))
        seconds <- c(seconds, as.double(Sys.time() - began, units = "secs"))
      }
      1000 * min(seconds)
    }, 0)
  }))
}

is_chosen <- function(call) grepl(c(commandArgs(trailingOnly = TRUE), "")[1], deparse1(call))
mclust_calls <- Filter(is_chosen, mclust_calls)
native_calls <- Filter(is_chosen, native_calls)
shown <- function(values) trimws(formatC(signif(values, 2), format = "fg", big.mark = ","))
columns <- lapply(stats::setNames(sizes, paste(shown(sizes), "rows")), function(rows) {
  ours <- milliseconds("latentmix", prepare_mclust, mclust_calls, rows)
  peer <- milliseconds("mclust", prepare_mclust, mclust_calls, rows)
  native <- milliseconds("latentmix", prepare_native, native_calls, rows)
  c(sprintf("%s (%s)", shown(ours), shown(peer / ours)), shown(native))
})
calls <- sprintf("`%s`", vapply(c(mclust_calls, native_calls), deparse1, ""))
print_table(data.frame(Call = calls, columns, check.names = FALSE))
