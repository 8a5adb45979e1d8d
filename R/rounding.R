# `rounding` as a step, floor and ceiling for every variable; a step of 0 means no rounding.
read_rounding <- function(rounding, indicators) {
  if (is.null(rounding)) return(NULL)
  defaults <- list(step = 0, floor = -Inf, ceiling = Inf)
  parts <- if ("step" %in% names(rounding)) as.list(rounding) else list(step = rounding)
  if (!all(names(parts) %in% names(defaults))) {
    fail("argument", "`rounding` must be a step, or a list of `step`, `floor` and `ceiling`.")
  }
  rounding <- Map(by_variable, parts[names(defaults)], defaults, names(defaults), list(names(indicators)))
  names(rounding) <- names(defaults)
  if (!all(is.finite(rounding$step) & rounding$step >= 0) || all(rounding$step == 0)) {
    fail("argument", "The step of `rounding` must be positive.")
  }
  check_recorded(indicators, rounding)
  rounding
}

check_recorded <- function(indicators, rounding) {
  for (at in which(rounding$step > 0)) {
    check_on_grid(indicators[[at]], names(indicators)[at], lapply(rounding, `[[`, at))
  }
}

# One value for all variables, or values named by variable, or one for each in order.
by_variable <- function(values, default, part, variables) {
  result <- rep(default, length(variables))
  if (is.null(values)) return(result)
  at <- if (is.null(names(values))) seq_along(variables) else match(names(values), variables)
  if (!is.numeric(values) || anyNA(c(values, at)) || !length(values) %in% c(1, length(at))) {
    fail("argument", "The %s of `rounding` must be one number, or numbers named by variable.", part)
  }
  replace(result, at, as.double(values))
}

check_on_grid <- function(values, name, rounding) {
  anchor <- stats::quantile(values, 0.5, na.rm = TRUE, type = 1, names = FALSE)
  steps <- (values - anchor) / rounding$step
  slack <- 0.05 * rounding$step
  row <- which(values < rounding$floor - slack | values > rounding$ceiling + slack)[1]
  if (!is.na(row)) {
    fail("data", "`%s` is %g in row %d, beyond the floor or ceiling of `rounding`.", name, values[row], row)
  }
  bounds <- (c(rounding$floor, rounding$ceiling) - anchor) / rounding$step
  if (any(abs(bounds - round(bounds)) > 0.05, na.rm = TRUE)) {
    fail("data", "The floor and ceiling of `rounding` must be scores that `%s` can have.", name)
  }
  row <- which(abs(steps - round(steps)) > 0.05)[1]
  if (!is.na(row)) {
    fail(
      "data", "`%s` is %g in row %d, which is not a whole number of steps of %g from %g. %s",
      name, values[row], row, rounding$step, anchor, "Without `rounding`, `family = \"auto\"` allows for any steps."
    )
  }
}
