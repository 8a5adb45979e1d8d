# From `family` and the data to the margins and columns of a problem.

#' Latent classes for categorical, count and log-normal variables
#'
#' With these values of `family` in [fit_mixture()], the variables are independent within class, and
#' each can have a family of its own.
#'
#' | `family` | For | Parameters in each class |
#' |---|---|---|
#' | `"categorical"` | Logical, factor, labelled, text or whole-number columns | `probability`, `threshold` |
#' | `"poisson"` | Counts, optionally with an `exposure` | `rate`, per unit of exposure |
#' | `"negbin"` | Counts that vary more than that | `rate`, `dispersion` |
#' | `"binomial"` | Successes out of `trials` | `probability` |
#' | `"lognormal"` | Positive, skewed values | `meanlog`, `sdlog`; with zeros, `zero_probability` |
#' | `"normal"` | Scores beside any of these | `mean`, `variance` |
#'
#' In a named `family`, one unnamed entry stands for all other variables. Without that or `variables`,
#' the names are the variables. `exposure` and `trials` can be named by variable too.
#'
#' A negative binomial's variance is mean + dispersion * mean^2, so the dispersion is 1 / `theta` of
#' `MASS::glm.nb()`. Normal and log-normal variables have equal (`model = "EEI"`) or varying (`"VVI"`)
#' variances, and by default both are fitted. Without them the one model is called `"independent"`.
#'
#' @section Categories:
#' A variable can have 50 levels. Blanks and SPSS's user-missing codes are missing values, and levels that
#' no fitted row has are dropped. Two levels, numbers and ordered factors also get thresholds, for which
#' P(level <= j) = plogis(threshold j). Use `"ordinal"` or `"nominal"` for the family to overrule that, or
#' `"binary"` to insist on two levels; the likelihood is the same.
#'
#' @section Boundary estimates and identification:
#' A probability, rate or dispersion can be estimated as exactly 0, and a threshold as infinite. It counts as
#' a parameter, has a standard error of 0, and is named in the printed fit. A model that no amount of data
#' could determine has that as its `status` in [fit_table()]. See [diagnostics()] for bivariate residuals.
#'
#' @section Start values:
#' Besides the usual forms, `starts` can be a list of `proportions` and `variables`. For each variable, that
#' holds a matrix with the parameters above as rows, without thresholds, and a column for each class. A
#' binary variable needs only the probabilities of its second level.
#'
#' @examples
#' passengers <- as.data.frame(Titanic)
#' fit <- fit_mixture(
#'   passengers, 1:3,
#'   family = "categorical", weights = Freq, weight_type = "frequency", seed = 1
#' )
#' summary(fit)
#'
#' fit_mixture(InsectSprays, 1:3, family = c(count = "poisson"), seed = 1)
#' mixed <- c(am = "categorical", carb = "poisson", hp = "lognormal")
#' fit_mixture(mtcars, 1:3, family = mixed, seed = 1)
#' @name independent_families
NULL

category_families <- c("categorical", "binary", "ordinal", "nominal")
independent_families <- c(category_families, "poisson", "negbin", "binomial", "lognormal", "normal")

check_family <- function(family) {
  if (!is.character(family) || length(family) == 0 || anyNA(family)) {
    fail("argument", "`family` must be a name in quotes, such as \"categorical\" or \"poisson\", or a vector of them.")
  }
  family
}

measure_independent <- function(frame, options) {
  if (!is.null(options$constraints) || !is.null(options$rounding)) {
    fail("argument", "`constraints` and `rounding` are for the normal family only.")
  }
  families <- families_by_variable(frame, options)
  unnamed <- if (is.null(options$variables) && options$is_table) setdiff(names(families), names(options$family))
  check_no_identifier(lapply(frame[unnamed], identifier_codes))
  check_no_frequencies(frame[names(families)], intersect(unnamed, names(families)[families %in% category_families]))
  sized <- add_sizes(Map(new_margin, frame[names(families)], names(families), families), frame, options)
  both <- intersect(names(sized$given), names(families))
  if (length(both) > 0) fail("argument", "%s cannot be both a size and a variable to model.", quote_names(both))
  problem <- read_margins(frame, sized$margins, sized$given)
  check_variation(problem$columns)
  problem$family <- list(name = "independent", margins = sized$margins)
  problem$raw <- TRUE
  list(problem = problem, models = independent_models(options$model, sized$margins))
}

# `family` is one for all, one for each variable in order, or named by variable with an optional
# unnamed one for the rest.
families_by_variable <- function(frame, options) {
  family <- options$family
  named <- family[nzchar(names(family) %||% character(length(family)))]
  unnamed <- family[!nzchar(names(family) %||% character(length(family)))]
  if (length(unnamed) == 0) options$variables <- options$variables %||% names(named)
  sizes <- unlist(lapply(options[c("exposure", "trials")], size_columns))
  variables <- indicator_names(frame, options)
  if (is.null(options$variables)) variables <- check_variables(setdiff(variables, sizes), frame)
  stray <- c(setdiff(names(named), variables), names(named)[duplicated(names(named))])
  if (length(stray) > 0) {
    fail("argument", "`family` names %s twice, or it is not among the variables.", quote_names(stray))
  }
  rest <- setdiff(variables, names(named))
  if (!length(unnamed) %in% c(1, length(rest))) {
    fail("argument", "`family` must give one family for all of %s, or one for each.", quote_names(rest))
  }
  families <- c(named, stats::setNames(rep_len(unnamed, length(rest)), rest))[variables]
  if (any(tolower(families) %in% c("t", "skew_normal"))) {
    fail("argument", "The families \"t\" and \"skew_normal\" are multivariate, and cannot be mixed with others.")
  }
  vapply(families, check_choice, "", "family", independent_families)
}

# A table of patterns, such as as.data.frame(table()), has a column that counts them.
check_no_frequencies <- function(frame, suspects) {
  for (name in grep("^(freq|frequency|n|count|w|wt|weight)s?$", suspects, ignore.case = TRUE, value = TRUE)) {
    if (is.numeric(frame[[name]]) && ncol(frame) > 1 && !anyDuplicated(frame[names(frame) != name])) {
      fail(
        "data", "`%s` looks like the count of each pattern. Give it as `weights`, or name it in `variables`.", name
      )
    }
  }
}

# Numbers by which a column of any type can be recognised as an identifier.
identifier_codes <- function(column) {
  if (is.numeric(column)) as.double(unclass(column)) else match(column, unique(column), incomparables = NA) + 0
}

new_margin <- function(column, name, family) {
  if (family %in% c("poisson", "negbin", "binomial", "normal")) return(list(kind = family))
  if (family == "lognormal") {
    return(list(kind = if (any(read_indicator(column, name) == 0, na.rm = TRUE)) "hurdle" else "lognormal"))
  }
  margin <- categorical_margin(column, name, family)
  if (family == "binary" && length(margin$codes) > 2) {
    fail("data", "`%s` is not binary: it has the values %s.", name, quote_names(margin$labels))
  }
  margin
}

# The `columns` and `given` of a problem.
read_margins <- function(frame, margins, given) {
  read <- function(margin, name) {
    column <- frame[[name]]
    switch(margin$kind,
      categorical = category_codes(column, name, margin),
      normal = read_indicator(column, name),
      lognormal = ,
      hurdle = read_positive(column, name, margin),
      read_counts(column, name, margin, given)
    )
  }
  rows <- list(columns = Map(read, margins, names(margins)))
  if (length(given) > 0) rows$given <- lapply(given, fill_unused_sizes)
  rows
}

read_positive <- function(column, name, margin) {
  values <- read_indicator(column, name)
  fail_at_row(values < 0, values, name, "a log-normal variable cannot be. If it marks a missing value, make it NA")
  if (margin$kind == "lognormal") fail_at_row(values == 0, values, name, "the fit rules out, as its data had no zeros")
  values
}

read_independent_rows <- function(frame, fit) {
  names <- names(fit$problem$given)
  if (!all(names %in% names(fit$data))) {
    fail("argument", "For new rows, `exposure` and `trials` must have been given as the names of columns.")
  }
  check_columns_exist(names, frame, "newdata")
  read_margins(frame, margins_of(fit), if (length(names) > 0) read_indicators(frame, names))
}

# A level, or a hurdle, that only rows which are left out have is no part of the model.
complete_independent <- function(problem, options) {
  used <- usable_columns(problem)
  check_variation(used)
  for (name in names(used)) {
    margin <- problem$family$margins[[name]]
    impossible <- NULL
    if (margin$kind == "categorical") {
      is_seen <- margin$codes %in% used[[name]]
      impossible <- margin$codes[!is_seen]
      by_level <- c("codes", "labels", "stored")
      margin[by_level] <- lapply(margin[by_level], `[`, is_seen)
    } else if (margin$kind == "hurdle") {
      check_positive_variation(used[[name]], name)
      if (!0 %in% used[[name]]) margin$kind <- "lognormal"
      if (!0 %in% used[[name]]) impossible <- 0
    }
    problem$family$margins[[name]] <- margin
    if (length(impossible) > 0) problem$columns[[name]][problem$columns[[name]] %in% impossible] <- NA
  }
  width <- sum(vapply(problem$family$margins, function(margin) max(length(margin$codes), 1), 0))
  if (width * length(used[[1]]) > limits$simulated_values) {
    fail("limit", "The rows times the categories can be at most %g.", limits$simulated_values)
  }
  problem
}

check_positive_variation <- function(values, name) {
  if (length(unique(values[which(values > 0)])) < 2) {
    fail("data", "`%s` has only one value besides 0. Give it the family \"categorical\".", name)
  }
}

# Only the variances of normal and log-normal variables can be equal or varying.
independent_models <- function(model, margins) {
  if (!any(field(margins, "kind", "") %in% continuous_kinds)) {
    if (!is.null(model) && !identical(tolower(model), "independent")) {
      fail("argument", "`model` chooses among variances, and no variable is normal or log-normal. Leave it out.")
    }
    return("independent")
  }
  is_letter <- is.character(model) && all(toupper(model) %in% c("E", "V"))
  if (is_letter) model <- c(E = "EEI", V = "VVI")[toupper(model)]
  models <- check_models(unname(model) %||% c("EEI", "VVI"), length(margins))
  if (!all(models %in% c("E", "V", "EEI", "VVI"))) {
    fail("argument", "In this `family` the variables are independent within class, so `model` can be EEI or VVI.")
  }
  models
}
