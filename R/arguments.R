# Checks on arguments other than the data. Each returns the value in the form that is used.

is_finite_numbers <- function(value) {
  is.numeric(value) && length(value) > 0 && all(is.finite(value))
}

is_whole <- function(value) {
  is_finite_numbers(value) && all(value == round(value))
}

check_counts <- function(value, name, most) {
  # Unlike a comparison, max() does not expand a sequence such as 1:1e8.
  is_too_large <- is.numeric(value) && length(value) > 0 && is.finite(max(value)) && max(value) > most
  if (!is_too_large && (!is_whole(value) || any(value < 1))) {
    fail("argument", "`%s` must be whole and at least 1.", name)
  }
  if (is_too_large) {
    fail("limit", "`%s` can be at most %s, not %g.", name, format_count(most), max(value))
  }
  as.integer(value)
}

check_count <- function(value, name, most) {
  if (length(value) != 1) fail("argument", "`%s` must be a single number.", name)
  check_counts(value, name, most)
}

check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) fail("argument", "`%s` must be TRUE or FALSE.", name)
  value
}

check_fraction <- function(value, name) {
  if (!is.numeric(value) || length(value) != 1 || !isTRUE(value > 0 && value < 1)) {
    fail("argument", "`%s` must be a single number between 0 and 1.", name)
  }
  as.double(value)
}

# Like match.arg(), but with a classed error and regardless of case.
check_choice <- function(value, name, choices) {
  if (identical(value, choices)) return(choices[1])
  is_word <- is.character(value) && length(value) == 1
  at <- if (is_word) pmatch(tolower(value), tolower(choices)) else NA
  if (is.na(at)) fail("argument", "`%s` must be one of %s.", name, quote_names(choices, Inf))
  choices[at]
}

check_no_dots <- function(...) {
  if (...length() == 0) return(invisible())
  names <- ...names() %||% character(...length())
  names[is.na(names) | !nzchar(names)] <- "(unnamed)"
  fail("argument", "Unknown argument: %s. Check the spelling.", quote_names(names))
}

# Without a seed, one is drawn from R's generator, so that set.seed() works.
check_seed <- function(seed) {
  if (is.null(seed)) return(sample.int(.Machine$integer.max, 1))
  if (!is_whole(seed) || length(seed) != 1 || abs(seed) > 2^53) {
    fail("argument", "`seed` must be a single whole number, or NULL.")
  }
  seed
}

# The engine reads 0 as all cores.
check_threads <- function(threads) {
  threads <- threads %||% getOption("latentmix.threads")
  if (!is.null(threads)) return(check_count(threads, "threads", limits$threads))
  is_in_cran_check <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  if (is_in_cran_check) 2L else 0L
}
