# Spreads pieces of work over the workers of the user's future::plan(), if there is one.

# Until future is loaded or configured there can be no plan, and loading it takes a while.
has_workers <- function() {
  if (is_in_piece()) return(FALSE)
  is_set <- isNamespaceLoaded("future") || !is.null(getOption("future.plan")) || nzchar(Sys.getenv("R_FUTURE_PLAN"))
  is_set && requireNamespace("future", quietly = TRUE) && !inherits(future::plan(), "sequential")
}

# A batch system may report endless workers.
worker_count <- function() {
  if (has_workers()) min(future::nbrOfWorkers(), 100) else 1
}

# `values` cut into consecutive runs of at most `size`.
cut_runs <- function(values, size) {
  run <- cumsum(c(TRUE, diff(values) != 1))[seq_along(values)]
  unname(split(values, cumsum((values - values[match(run, run)]) %% size == 0)))
}

# The list of `work(piece)` for each of `pieces`. `on_done(result, at)` sees each as it arrives.
# `functions` are the user's, whose globals and packages the workers will need.
map_pieces <- function(pieces, work, threads, on_done, functions = list()) {
  results <- vector("list", length(pieces))
  keep <- function(result, at) {
    results[[at]] <<- result
    on_done(result, at)
  }
  if (!is.null(threads)) check_threads(threads)
  if (has_workers()) {
    run_futures(pieces, piece_launcher(work, threads, functions), keep)
  } else {
    for (at in seq_along(pieces)) keep(with_threads(threads, work(pieces[[at]])), at)
  }
  results
}

with_threads <- function(threads, code) {
  rlang::local_options(latentmix.threads = threads %||% getOption("latentmix.threads"), latentmix.in_piece = TRUE)
  code
}

# Work inside a piece is not spread again, and has no progress bar of its own.
is_in_piece <- function() {
  isTRUE(getOption("latentmix.in_piece"))
}

piece_launcher <- function(work, threads, functions) {
  needs <- lapply(functions, function(f) future::getGlobalsAndPackages(quote(f), rlang::env(f = f)))
  globals <- do.call(c, lapply(unname(needs), function(need) unclass(need$globals)[names(need$globals) != "f"]))
  cores <- check_threads(NULL)
  if (cores == 0) cores <- future::availableCores()
  home <- list(
    host = Sys.info()[["nodename"]], share = max(1, cores %/% worker_count()), threads = threads,
    version = installed_version()
  )
  function(piece) {
    future::future(
      as.call(list(run_on_worker, work, piece, home)),
      substitute = FALSE, globals = as.list(globals[!duplicated(names(globals))]), seed = NULL,
      packages = unique(c("latentmix", unlist(lapply(needs, `[[`, "packages"))))
    )
  }
}

# Workers on the caller's machine share its cores. Others take what their system allots them.
run_on_worker <- function(work, piece, home) {
  if (installed_version() != home$version) {
    template <- "A worker has latentmix %s, not %s. Install one version on all."
    fail("worker", template, installed_version(), home$version)
  }
  is_at_home <- Sys.info()[["nodename"]] == home$host
  with_threads(home$threads %||% if (is_at_home) home$share else unname(future::availableCores()), work(piece))
}

# After a worker is lost nothing more is launched, but what the others finish is kept.
run_futures <- function(pieces, launch, keep) {
  running <- list()
  lost <- NULL
  unless_lost <- function(code) {
    tryCatch(code, FutureError = function(error) {
      lost <<- error
      NULL
    })
  }
  collect <- function() {
    for (at in names(Filter(function(one) !isFALSE(unless_lost(future::resolved(one))), running))) {
      result <- unless_lost(future::value(running[[at]]))
      running[[at]] <<- NULL
      if (!is.null(result)) keep(result, as.integer(at))
    }
  }
  wait_until_below <- function(count) {
    waited <- 0
    while (length(running) >= count) {
      collect()
      if (length(running) < count) break
      Sys.sleep(next_pause(waited))
      waited <- waited + next_pause(waited)
    }
  }
  workers <- worker_count()
  for (at in seq_along(pieces)) {
    wait_until_below(workers)
    if (is.null(lost)) running[[as.character(at)]] <- unless_lost(launch(pieces[[at]]))
  }
  wait_until_below(1)
  if (!is.null(lost)) fail("worker", "A worker was lost. Start new ones with plan(). %s", conditionMessage(lost))
}

# Asking a batch system about a job is costly, so a long wait asks seldom.
next_pause <- function(waited) {
  min(max(waited / 10, 0.002), 5)
}

# A function that reports finished steps, to progressr if that is in use, until its caller returns.
new_progress <- function(activity, total, caller = parent.frame()) {
  if (is_in_piece()) return(function(steps) NULL)
  if (isNamespaceLoaded("progressr")) {
    report <- progressr::progressor(total, message = activity, envir = caller)
    return(function(steps) report(amount = steps))
  }
  bar <- cli::cli_progress_bar(activity, total = total, auto_terminate = FALSE, .envir = caller)
  function(steps) cli::cli_progress_update(steps, id = bar)
}

# Runs a bootstrap task for each of `requests`, and joins the results of each request's runs of
# replicates. A replicate's random stream depends on its number alone, so the cuts change nothing.
map_replicates <- function(task, requests, threads, may_cut = TRUE) {
  count <- requests[[1]]$replicates
  runs <- cut_runs(seq_len(count), if (may_cut) ceiling(count / worker_count()) else count)
  cut_request <- function(run, request) {
    list(task = task, request = replace(request, c("skipped", "replicates"), list(run[1] - 1, length(run))))
  }
  pieces <- do.call(c, lapply(requests, function(request) lapply(runs, cut_request, request)))
  report <- new_progress("Bootstrap", count * length(requests))
  results <- map_pieces(pieces, run_engine_piece, threads, function(result, at) report(pieces[[at]]$request$replicates))
  unname(lapply(split(results, rep(seq_along(requests), each = length(runs))), join_results))
}

run_engine_piece <- function(piece) {
  call_engine(piece$task, piece$request)
}

# Lists of one shape, with the vectors at their leaves put end to end.
join_results <- function(results) {
  if (!is.list(results[[1]])) return(unlist(results))
  do.call(Map, c(list(function(...) join_results(list(...))), results))
}

resample_fit <- function(request, threads = NULL) {
  if (!has_workers()) return(call_engine("resample", request, threads, "Bootstrap"))
  result <- map_replicates("resample", list(request), threads)[[1]]
  replace(result, "failures", sum(result$failures))
}
