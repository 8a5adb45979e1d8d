# Checks the bridge's handling of R's memory with the requests that the tests make. The tests themselves
# are too slow under gctorture() or valgrind, so the quickest request of each shape stands for the rest.
#   Rscript tools/check-bridge.R record FILE     runs the tests and saves those requests
#   Rscript tools/check-bridge.R torture FILE    compares their results with and without gctorture()
#   R -d 'valgrind --error-exitcode=1' --no-echo -f tools/check-bridge.R --args replay FILE
library(latentmix)

# The task, the family, the fields that a request has and whether it has missing values.
shape_of <- function(task, request) {
  has_gaps <- anyNA(request[["columns"]], recursive = TRUE)
  paste(c(task, request$family$name, sort(names(request)[lengths(request) > 0]), has_gaps), collapse = " ")
}

record <- function(file) {
  quickest <- new.env()
  call_engine <- get("call_engine", asNamespace("latentmix"))
  listening <- function(task, request, ...) {
    shape <- shape_of(task, request)
    began <- Sys.time()
    result <- call_engine(task, request, ...)
    seconds <- as.double(Sys.time() - began, units = "secs")
    if (seconds < min(quickest[[shape]]$seconds, Inf)) {
      assign(shape, list(task = task, request = request, seconds = seconds), quickest)
    }
    result
  }
  utils::assignInNamespace("call_engine", listening, "latentmix")
  on.exit(saveRDS(as.list(quickest), file))
  testthat::test_dir("tests/testthat", package = "latentmix", load_package = "installed", reporter = "summary")
}

send <- function(one, is_tortured = FALSE) {
  task <- one$task
  request <- replace(one$request, "threads", 2L)
  poll <- function(done, planned) TRUE
  on.exit(gctorture(FALSE))
  gctorture(is_tortured)
  .Call("wrap__run_engine", task, request, poll, PACKAGE = "latentmix")
}

replay <- function(file, is_tortured) {
  requests <- readRDS(file)
  for (one in requests) {
    result <- send(one)
    stopifnot(is.null(result$error), !is_tortured || identical(send(one, TRUE), result))
  }
  print(table(vapply(requests, `[[`, "", "task")))
}

arguments <- commandArgs(trailingOnly = TRUE)
mode <- match.arg(arguments[1], c("record", "torture", "replay"))
if (mode == "record") record(arguments[2]) else replay(arguments[2], mode == "torture")
