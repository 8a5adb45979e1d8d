# From the data to the problem of the "auto" family. `problem$family$margins` has a list for each
# variable. Its `kind` is "score", "ordinal" or "categorical"; the last two are as in
# categorical-levels.R. All but categories of over two levels get a `recording`, from the engine.

#' The default model: classes on a latent scale
#'
#' A normal mixture spends classes on whatever is not normal. With `family = "auto"`, the default of
#' [fit_mixture()], the classes are normal on a latent scale, and all else has a cheaper way into
#' the model.
#'
#' @section What is read from the data:
#' This is read once, and holds for every model and class count.
#'
#' | In the data | In the model |
#' |---|---|
#' | Steps of at least a tenth of a standard deviation, even or not | A value stands for an interval |
#' | Values that pile up at an extreme; the ends of a scale of up to 11 points | That interval is open-ended |
#' | An ordered factor | Steps, counted from 1 |
#' | Two values, as numbers, a logical or a factor | A threshold on the latent scale |
#' | Any other factor or text | Categories, independent of the other variables within class |
#'
#' Beside numeric columns, factors and text count only if `variables` names them. If all columns are
#' binary or unordered, the fit is that of `family = "categorical"`.
#'
#' @section What BIC chooses:
#' Each row of [fit_table()] has the terms that BIC pays for, and lists them as its `shape`. All
#' classes share them. Clean normal data get none, and so a plain normal fit.
#'
#' | `shape` | Allows for | Parameters |
#' |---|---|---|
#' | `warp` | Skew, and the soft floors and ceilings of averages and proportions | 1 to 3 a variable |
#' | `pile` | More values at a floor or ceiling than those near it suggest, as with zeros | 1 to 4 a variable |
#' | `strays`, `tails` | A share of wider rows: strays if under 8%, otherwise heavy tails | 2 or 4 |
#' | `spread` | In a factor model: classes of unequal spread, overall, on the factors or on a variable | 1 a class |
#'
#' The models `F1`, `F2` and so on give all classes the correlations of that many factors. They are
#' tried up to the number that one class needs, at most 12, beside `EEI`, `VVI`, `EEE` and `VVV`.
#' `model` can name any of them, or another of the 14 three-letter codes.
#'
#' @section Reading the fit:
#' Means, variances and covariances are those of the recorded values, without stray rows. [augment()]
#' marks those rows as `.stray`. A class that is wholly at a floor or ceiling has no standard error
#' there. A class needs more than five rows. A few values far beyond a floor or ceiling, such as a 44
#' among ratings of 1 to 5, count as at it; the printed fit names them, and their rows are marked too.
#'
#' The likelihood of a value in steps or at a bound is a probability. So `fit_table(a, b)` scores a
#' normal fit on the same intervals before it compares the two; [BIC()] alone does not.
#'
#' Weak classes and a factor, or a small class and skew, can look the same. The printed fit says so
#' when a model with another class count is within 6 BIC points.
#'
#' @examples
#' fit <- fit_mixture(airquality[1:4], seed = 1)
#' fit
#' summary(fit)
#' @name auto_family
NULL

most_factors <- 12

# The family of a call that names none.
default_family <- function(options) {
  has_start_values <- !is.null(options$starts) && !is_start_count(options$starts)
  is_named <- !is.null(options$model) && !any(is_factor_code(options$model))
  asks_for_normal <- any(lengths(options[c("formula", "exposure", "trials", "constraints", "rounding")]) > 0)
  if (has_start_values || is_named || asks_for_normal) "normal" else getOption("latentmix.default_family", "auto")
}

is_factor_code <- function(model) {
  if (is.character(model)) grepl("^\\s*F[0-9]+\\s*$", model, ignore.case = TRUE) else FALSE
}

factor_codes <- function(most) {
  sprintf("F%d", seq_len(most))
}

is_auto <- function(problem) {
  identical(problem$family$name, "auto")
}

measure_auto <- function(frame, options) {
  if (length(options$family) > 1 || !is.null(names(options$family))) {
    fail("argument", "The `family` \"auto\" is for all variables. Choose those with `variables`.")
  }
  refuse_options(options, c("formula", "constraints", "rounding", "exposure", "trials"), "`family` = \"auto\"")
  margins <- auto_margins(frame[indicator_names(frame, options)], are_named = !is.null(options$variables))
  problem <- list(columns = read_auto_columns(frame, margins), family = list(name = "auto", margins = margins))
  is_nominal <- vapply(margins, is_nominal_margin, TRUE)
  if (all(is_nominal) || (is.null(options$model) && all(margin_kinds(problem) == "categorical"))) {
    return(measure_independent(frame, replace(options, "family", "categorical")))
  }
  check_variation(problem$columns)
  if (is.null(options$variables) && options$is_table) check_no_identifier(problem$columns)
  problem$raw <- TRUE
  list(problem = problem, models = if (!is.null(options$model)) auto_models(options$model, sum(!is_nominal)))
}

auto_margins <- function(columns, are_named) {
  has_labels <- vapply(columns, holds_labels, TRUE)
  # An unnamed factor beside scores is more often a group or an identifier than an indicator.
  if (!are_named && !all(has_labels)) has_labels <- has_labels & vapply(columns, is.logical, TRUE)
  Map(auto_margin, columns, names(columns), has_labels)
}

# Numbers that were read as text are not labels: they get the error that says how to mend them.
holds_labels <- function(column) {
  if (is.logical(column)) return(!all(is.na(column)))
  if (!is.factor(column) && !is.character(column)) return(FALSE)
  text <- clean_text(as.character(unique(column)))
  numbers <- if (is.factor(column)) "^[-+]?[0-9]*[.,][0-9]+ ?%?$|^[0-9]+ ?%$" else "^[-+]?[0-9.,]+ ?%?$"
  length(text) <= most_levels && !any(grepl(numbers, text))
}

auto_margin <- function(column, name, has_labels) {
  if (!has_labels) {
    values <- read_indicator(column, name)
    is_binary <- all(utils::head(values, 50) %in% c(0, 1, NA)) && setequal(values[!is.na(values)], 0:1)
    if (!is_binary) return(list(kind = "score"))
  }
  margin <- categorical_margin(column, name, "categorical")
  if (is.ordered(column) && length(margin$codes) > 2) margin$kind <- "ordinal"
  margin
}

is_nominal_margin <- function(margin) {
  margin$kind == "categorical" && length(margin$codes) > 2
}

read_auto_columns <- function(frame, margins) {
  read <- function(margin, name) {
    if (margin$kind == "score") read_indicator(frame[[name]], name) else category_codes(frame[[name]], name, margin)
  }
  Map(read, margins, names(margins))
}

# With more factors than this, a model would have more parameters than there are covariances.
identified_factors <- function(variable_count) {
  counts <- seq_len(min(variable_count, most_factors))
  sum((variable_count - counts)^2 >= variable_count + counts)
}

auto_models <- function(model, variable_count) {
  is_factor <- is_factor_code(model)
  if (!any(is_factor)) {
    model <- check_models(model, variable_count)
    tied <- model[startsWith(model, "equal_")]
    if (length(tied) > 0) fail("argument", "The `model` \"%s\" is for the normal family only.", tied[1])
    return(model)
  }
  counts <- as.numeric(sub("F", "", toupper(model[is_factor])))
  most <- identified_factors(variable_count)
  if (any(counts < 1 | counts > most)) {
    fail(
      "argument", "%s is not a `model` for %s, which can have %s.", quote_names(model[is_factor][which.max(counts)]),
      count_of(variable_count, "variable"), if (most == 0) "no factor" else paste("1 to", count_of(most, "factor"))
    )
  }
  unique(c(paste0("F", counts), if (!all(is_factor)) auto_models(model[!is_factor], variable_count)))
}

complete_auto <- function(problem, options) {
  check_variation(usable_columns(problem))
  with_recordings(problem, options$threads)
}

# Sampling weights say nothing about how a value was recorded.
with_recordings <- function(problem, threads = NULL) {
  weights <- row_weights(problem)
  is_latent <- !vapply(problem$family$margins, is_nominal_margin, TRUE)
  counts <- if (isTRUE(problem$frequencies)) weights else as.double(weights > 0)
  request <- list(columns = problem$columns[is_latent], counts = counts)
  recordings <- call_engine("auto_recordings", request, threads)
  add <- function(margin, recording) c(margin, list(recording = recording))
  problem$family$margins[is_latent] <- Map(add, problem$family$margins[is_latent], recordings)
  problem
}

latent_variables <- function(problem) {
  names(Filter(function(margin) !is.null(margin$recording), problem$family$margins))
}

# The models of a call that names none. Classes look like further factors, so the engine tries only
# as many factors as one class needs.
default_auto_models <- function(problem) {
  count <- length(latent_variables(problem))
  ladder <- factor_codes(identified_factors(count))
  list(models = append(check_models(NULL, count), ladder, after = 2), ladder = ladder)
}
