# The one door to the Rust engine. `src/rust/src/lib.rs` lists the tasks.
call_engine <- function(task, request, threads = NULL, activity = "Fitting") {
  request$threads <- check_threads(threads)
  watcher <- new_watcher(activity)
  on.exit(watcher$close())
  result <- .Call("wrap__run_engine", task, request, watcher$poll, PACKAGE = "latentmix")
  if (is.null(result$error)) return(result$value)
  if (result$error == "interrupted") watcher$resume_stop()
  if (result$error == "collapse") {
    fail("collapse", "A class is too close to singular for this. Rescale the variables, or try a simpler model.")
  }
  fail("engine", "The engine failed, which is a fault in latentmix: %s", result$message %||% "")
}

# The engine calls `poll` ten times a second. An interrupt or a time limit is caught there, and
# raised again by `resume_stop` once the engine's threads have finished.
new_watcher <- function(activity) {
  state <- new.env()
  show <- function(done, planned) {
    Sys.sleep(0.001) # Lets R notice an interrupt. On Windows, a shorter sleep processes no events.
    if (planned == 0 || is_in_piece()) return(TRUE)
    if (is.null(state$bar)) {
      state$bar <- cli::cli_progress_bar(activity, .auto_close = FALSE, auto_terminate = FALSE)
    }
    cli::cli_progress_update(id = state$bar, set = done, total = planned)
    TRUE
  }
  keep <- function(condition) {
    state$cause <- condition
    FALSE
  }
  list(
    poll = function(done, planned) tryCatch(show(done, planned), interrupt = keep, error = keep),
    close = function() if (!is.null(state$bar)) cli::cli_progress_done(id = state$bar),
    resume_stop = function() {
      if (inherits(state$cause, "error")) stop(state$cause)
      rlang::interrupt()
    }
  )
}

em_control <- function(tolerance, max_iterations = 10000, accelerate_below = Inf) {
  list(tolerance = tolerance, max_iterations = max_iterations, accelerate_below = accelerate_below)
}
