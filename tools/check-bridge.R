# Sends each task of the engine, for each kind of model, through the bridge again under gctorture(),
# and compares the results. For valgrind, which is slow enough without that:
#   R -d 'valgrind --error-exitcode=1' --no-echo -f tools/check-bridge.R --args plain
library(latentmix)
helpers <- new.env(parent = asNamespace("latentmix"))
sys.source("tests/testthat/helper-kinds.R", helpers)
options(latentmix.threads = 2, cli.progress_show_after = Inf)

use_every_task <- function() {
  for (kind in helpers$model_kinds) {
    data <- helpers$clean_kind_data(kind, n = 40)
    fit <- kind$fit(data, classes = 1:2, starts = 3, seed = 1)
    suppressWarnings(list(posterior(fit), simulate(fit, seed = 1), vcov(fit)))
    suppressWarnings(confint(fit, method = "bootstrap", replicates = 3, seed = 1))
  }
  fit <- fit_mixture(faithful, 1:2, c("EEE", "VVV"), starts = 3, seed = 1)
  list(boot_lrt(fit, 2, seed = 1), reorder_classes(fit, 2:1), anova(fit, choose_fit(fit, model = "EEE")))
  list(fit_mixture(faithful, starts = fit), hc(faithful[1:30, ]), classError(c(1, 1, 2), c(2, 2, 1)))
  run_study(population_model(fit), analysis_model(fit_mixture, classes = 2, model = "EEE"), list(n = 50), 3, seed = 1)
  model <- "f =~ v1 + v2 + v3 + v4"
  list(summary(fit_cfa(model, data, "ULS")), anova(fit_cfa(model, data), fit_cfa(c(model, "v1 ~~ v2"), data)))
}

heard <- list()
invisible(withCallingHandlers(use_every_task(), latentmix_request = function(one) heard <<- c(heard, list(one))))
is_tortured <- !"plain" %in% commandArgs(trailingOnly = TRUE)
for (one in heard) {
  request <- replace(one$request, "threads", 2L)
  send <- function(is_tortured) {
    task <- one$task
    poll <- function(done, planned) TRUE
    on.exit(gctorture(FALSE))
    gctorture(is_tortured)
    .Call("wrap__run_engine", task, request, poll, PACKAGE = "latentmix")
  }
  if (is_tortured) stopifnot(identical(send(TRUE), send(FALSE)))
}
print(table(vapply(heard, `[[`, "", "task")))
