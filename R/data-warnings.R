# Warnings about data that can be fitted, but are probably not what the user meant.

missing_codes <- local({
  codes <- c(outer(10^(2:7), 1:3, `-`), outer(c(7, 8), (10^(2:6) - 1) / 9))
  c(9, -(7:9), codes, -codes)
})

# The codes at either end of `values` that stand apart from all other values.
find_missing_codes <- function(values) {
  if (inherits(values, "haven_labelled")) values <- drop_spss_missing(values)
  if (!is.numeric(values)) return(NULL)
  if (!any(c(min(values, Inf, na.rm = TRUE), max(values, -Inf, na.rm = TRUE)) %in% missing_codes)) return(NULL)
  is_code <- values %in% missing_codes
  ends <- c(min(values[!is_code], Inf, na.rm = TRUE), max(values[!is_code], -Inf, na.rm = TRUE))
  if (ends[1] >= ends[2]) return(NULL)
  coded <- values[is_code]
  stands_apart <- function(code) {
    count <- sum(coded / code >= 1)
    gap <- max(code - ends[2], ends[1] - code) / diff(ends)
    is_only_negative <- code < 0 && ends[1] >= 0 && (count > 2 || code < -9)
    # A value that occurs once, or has one digit, is more easily a real one.
    is_only_negative || if (abs(code) < 10) count > 1 && gap > 0.9 else gap > c(1.5, 0.9, 0.5)[min(count, 3)]
  }
  Filter(stands_apart, sort(unique(coded)))
}

# A study's samples are simulated, so they have no codes.
warn_missing_codes <- function(columns) {
  codes <- if (!is_in_piece()) Filter(length, lapply(columns, find_missing_codes))
  if (length(codes) == 0) return(invisible())
  values <- vapply(codes, function(code) enumerate(sprintf("%.0f", code)), "")
  found <- sprintf("`%s` has the %s %s", names(codes), ifelse(lengths(codes) > 1, "values", "value"), values)
  text <- paste0(enumerate(found), ", which looks like a code for missing. If so, make it NA.")
  warning(warningCondition(text, class = "latentmix_warning_missing_code"))
}

named_columns <- function(frame, names) {
  unclass(frame)[intersect(names, names(frame))]
}

# How often each of a hundred rows occurs; NULL if the rows are discrete, or plainly all different.
count_copies <- function(columns, given) {
  row_count <- length(columns[[1]])
  probes <- round(seq.int(1, row_count, length.out = min(row_count, 100)))
  variety <- vapply(columns, function(values) length(unique(values[probes])), 0L)
  if (max(variety) < 20) return(NULL)
  finest <- columns[[which.max(variety)]]
  rows <- which(finest %in% finest[probes])
  if (!anyDuplicated(finest[rows])) return(NULL)
  columns <- c(columns, given)
  # Equal rows have equal weighted sums, and others next to never.
  sums <- 0
  for (at in seq_along(columns)) {
    values <- columns[[at]][rows]
    sums <- sums + sin(at) * (if (anyNA(values)) replace(values, is.na(values), pi) else values)
  }
  probed <- unique(sums[findInterval(probes, rows)])
  tabulate(match(sums, probed), length(probed))
}

# Ties by chance vary in number, so it takes copying for most rows to occur equally often.
warn_repeated_rows <- function(columns, given = NULL) {
  counts <- if (!is_in_piece()) count_copies(columns, given)
  if (is.null(counts)) return(invisible())
  times <- which.max(tabulate(counts))
  if (times == 1 || sum(counts == times) < max(0.6 * length(counts), 18)) return(invisible())
  text <- sprintf(
    "%s %s. Copies count as evidence, and can make classes. %s",
    if (all(counts %% times == 0) && length(columns[[1]]) %% times == 0) "Every row occurs" else "Most rows occur",
    if (times == 2) "twice" else paste(times, "times"), "Keep one row for each case, as with unique(data)."
  )
  warning(warningCondition(text, class = "latentmix_warning_repeated_rows"))
}

# The columns that indicators, predictors and covariates are made from.
used_names <- function(problem, design) {
  family <- problem$family
  formulas <- c(design$terms, family[["design"]]$terms, family$outcome$expression, family$offsets)
  c(names(problem$columns), names(problem$given), family$outcome$sizes, unlist(lapply(formulas, all.vars)))
}

warn_about_data <- function(spec) {
  problem <- spec$problem
  if (isFALSE(problem$family$has_rows)) return(invisible())
  names <- c(used_names(problem, spec$design), spec$roles$weights)
  warn_missing_codes(c(named_columns(spec$data, names), list(weights = spec$unnamed_weights)))
  warn_repeated_rows(problem$columns, problem$given)
}
