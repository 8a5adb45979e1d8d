# The "auto" family: see family.R. The engine alone reads its packed values.

auto_family <- function() {
  list(
    title = function(fit) "Latent profile model",
    describe_model = function(fit) describe_model(fit$model),
    has_shape = TRUE, needs_support = TRUE, truth = moment_truth,
    complete = complete_auto,
    default_models = default_auto_models,
    finish_candidates = finish_auto_candidates,
    model_codes = function(model, fit) auto_models(model, length(latent_variables(fit$problem))),
    slots = auto_slots,
    held = held_at_bounds,
    read_start = normal_family()$read_start,
    read_rows = function(frame, fit) list(columns = read_auto_columns(frame, margins_of(fit))),
    decode = function(columns, fit) {
      has_labels <- margin_kinds(fit$problem) != "score"
      replace(columns, has_labels, Map(decode_categories, columns[has_labels], margins_of(fit)[has_labels]))
    },
    measures = function(problem) vapply(problem$family$margins, auto_measure, "", USE.NAMES = FALSE),
    is_nested = is_nested_auto,
    account = shape_lines,
    concerns = function(fit) {
      c(beyond_bound_notes(fit), rival_concern(fit), bound_notes(fit) %||% level_note(fit))
    },
    summarise = summarise_auto,
    tables = auto_tables,
    sentences = auto_sentences,
    mean_intervals = function(fit, level) estimates_of_kind(fit, "mean", level)
  )
}

auto_measure <- function(margin) {
  recording <- margin$recording
  if (is.null(recording) || recording$is_stepped) return("probability")
  if (all(is.na(recording$ends))) "density" else "density with a probability at a bound"
}

# For each of `fits`, the `kinds` and `columns` of the shape's terms, and more: see the bridge's auto.rs.
describe_shapes <- function(problem, fits) {
  call_engine("auto_describe", c(first_row(problem), list(fits = lapply(fits, `[`, c("model", "parameters")))))
}

fitted_shape <- function(fit) {
  shape <- describe_shapes(fit$problem, list(fit))[[1]]
  names <- list(c("mean", "floor", "ceiling"), fit$variables, NULL)
  shape$margins <- array(shape$margins, c(3, length(fit$variables), fit$classes), names)
  shape
}

finish_auto_candidates <- function(candidates, spec) {
  problem <- spec$problem
  models <- field(candidates, "model", "")
  # Steps or a warp can keep a total from making the fit fail, and it would then make classes.
  if (!all(is_diagonal_model(models))) check_no_dependence(problem$columns[latent_variables(problem)])
  fitted <- is_fitted(candidates)
  finish <- function(candidate, shape) {
    # The search compares maxima after charging for their shapes.
    candidate$maxima$loglik <- candidate$maxima$loglik + candidate$loglik - candidate$maxima$loglik[1]
    c(candidate, shape = shape_label(shape))
  }
  shapes <- describe_shapes(problem, candidates[fitted])
  replace(candidates, fitted, Map(finish, candidates[fitted], shapes))
}

# A binary variable's mean is the probability of its second level, which says all about its variance.
auto_slots <- function(slots, fit) {
  labels <- item_categories(fit)
  is_binary <- slots$kind %in% c("mean", "variance") & slots$variable %in% names(labels)
  at <- is_binary & slots$kind == "mean"
  slots$kind[at] <- "probability"
  slots$range[at] <- "unit"
  slots$level[at] <- vapply(labels[slots$variable[at]], `[`, "", 2)
  slots$subscript[at] <- paste0(slots$variable, "=", slots$level)[at]
  c(slots, list(is_reported = at | !is_binary))
}

# Variables by classes: "floor" or "ceiling" where a class is wholly there, and otherwise NA.
class_bounds <- function(fit) {
  margins <- fitted_shape(fit)$margins
  is_at <- function(end) margins[end, , ] > 0.995
  bounds <- ifelse(is_at("floor"), "floor", ifelse(is_at("ceiling"), "ceiling", NA_character_))
  matrix(bounds, length(fit$variables), dimnames = list(fit$variables, NULL))
}

held_at_bounds <- function(table, fit) {
  is_bound <- !is.na(class_bounds(fit)) & fit$variables %in% latent_variables(fit$problem)
  is_bound[cbind(table$first, table$class)] | is_bound[cbind(table$second, table$class)] %in% TRUE
}

# Whether each row is more likely a stray than not, by its likelihood with and without strays, or has
# a value far beyond a bound.
is_stray <- function(fit, problem) {
  shape <- fitted_shape(fit)
  log_density <- function(values) {
    evaluate_rows(problem, fit$model, replace(fit$parameters, "values", list(values)))$log_density
  }
  regular <- (1 - shape$stray_share) * exp(log_density(shape$without_strays) - log_density(fit$parameters$values))
  regular < 0.5 | Reduce(`|`, Map(is_beyond_bound, problem$columns, margins_of(fit)))
}

is_beyond_bound <- function(values, margin) {
  ends <- (margin$recording$ends + c(-2, 2) * margin$recording$unit)[1:2]
  (values < ends[1] | values > ends[2]) %in% TRUE
}

is_nested_auto <- function(inner, outer) {
  terms <- lapply(list(inner, outer), function(fit) do.call(paste, fitted_shape(fit)[c("kinds", "columns")]))
  # Leaving out a factor, a tail or an excess puts a parameter at the edge of its range.
  added <- setdiff(terms[[2]], terms[[1]])
  is_regular <- !any(grepl("Tail|Excess", added)) && all(terms[[1]] %in% terms[[2]])
  as_structure <- function(fit) replace(fit, "model", sub("^F.*", "EEE", fit$model))
  is_within <- inner$model == outer$model ||
    (!is_factor_code(outer$model) && normal_family()$is_nested(as_structure(inner), outer))
  identical(inner$variables, outer$variables) && is_regular && is_within
}

summarise_auto <- function(fit, estimates) {
  table <- estimates$table
  by_class <- function(kind, values) {
    is_own <- table$kind == kind
    names <- table$subscript[is_own]
    if (any(is_own)) matrix(values[is_own], ncol = fit$classes, dimnames = list(unique(names), class_labels(fit)))
  }
  kinds <- c(means = "mean", variances = "variance", probabilities = "probability")
  kinds <- kinds[kinds %in% table$kind]
  latent <- latent_variables(fit$problem)
  bounds <- class_bounds(fit)
  correlations <- function(class) {
    covariance <- fit$parameters$covariances[latent, latent, class]
    sd <- sqrt(diag(covariance))
    sd[sd == 0 | !is.na(bounds[latent, class])] <- NA
    covariance / tcrossprod(sd)
  }
  c(lapply(kinds, by_class, table$estimate), list(
    errors = lapply(kinds, by_class, sqrt(estimates$variance)), bounds = bounds,
    correlations = if (!is_diagonal_model(fit$model)) {
      stats::setNames(lapply(seq_len(fit$classes), correlations), class_labels(fit))
    }
  ))
}

auto_tables <- function(summary, digits) {
  tables <- normal_tables(summary, digits)
  bounds <- summary$bounds[rownames(summary$means), , drop = FALSE]
  if (!all(is.na(bounds))) {
    tables[[1]][!is.na(bounds)] <- paste("at the", bounds[!is.na(bounds)])
    tables[[2]][!is.na(bounds)] <- "-"
  }
  tables
}
