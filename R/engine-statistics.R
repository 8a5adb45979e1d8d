# For the engine's tasks that read all their numbers as doubles, even TRUE and FALSE.
engine_statistic <- function(task, ...) {
  as_double <- function(x) if (is.integer(x) || is.logical(x)) as.double(x) else x
  call_engine(task, rapply(list(...), as_double, how = "replace"))
}
