# For the engine's tasks that take plain numbers: they read them all as doubles, even TRUE and FALSE.
engine_statistic <- function(task, ...) {
  as_double <- function(values) if (is.integer(values) || is.logical(values)) as.double(values) else values
  call_engine(task, rapply(list(...), as_double, how = "replace"))
}
