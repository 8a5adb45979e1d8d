# Other explanations of a fit's classes, which the printed fit mentions.

# Under this many BIC points, the evidence is less than strong (Kass & Raftery 1995).
close_bic <- 6

rival_concern <- function(fit) {
  table <- candidate_table(fit)
  by <- default_criterion(fit$problem)
  rival <- best_row(table, by, which(table$classes != fit$classes))
  gap <- abs(table[[by]][rival] - table[[by]][fit$chosen])
  if (!isTRUE(gap < close_bic)) return(NULL)
  label <- function(row) {
    sprintf("%s (%s, %s)", count_of_classes(table$classes[row]), table$model[row], shape_words(table$shape[row]))
  }
  sprintf("The data cannot tell %s from %s: they are %.1f %s points apart.", label(fit$chosen), label(rival), gap, by)
}

level_note <- function(fit) {
  variables <- numeric_variables(fit)
  if (fit$classes == 1 || length(variables) < 2) return(NULL)
  are_levels <- engine_statistic(
    "diagnose_levels", proportions = fit$parameters$proportions[seq_len(fit$classes)],
    means = fit$parameters$means[variables, ],
    covariances = fit$parameters$covariances[variables, variables, ]
  )
  if (!are_levels) return(NULL)
  c(remark = "The classes differ only in level: they may be stretches of one continuum, not kinds.")
}

# The problem on evenly spaced rows, which are enough for a note. Units stay whole.
thinned <- function(problem, most = 5000) {
  if (length(problem$columns[[1]]) <= most || !is.null(problem$units)) return(problem)
  rows <- spread_rows(which(row_weights(problem) > 0), most)
  take <- function(values) if (is.list(values)) lapply(values, `[`, rows) else values[rows]
  by_row <- intersect(c("columns", "given", "covariates", "weights", "clusters"), names(Filter(length, problem)))
  normalize_weights(replace(problem, by_row, lapply(problem[by_row], take)))
}

# A line for the printed "auto" fit. A normal mixture is slow with many values or gaps, and then gets a quick look.
normal_claim <- function(fit) {
  counts <- sort(unique(field(fit$candidates, "classes", 0L)))
  if (length(counts) == 1 || length(numeric_variables(fit)) == 0) return(NULL)
  problem <- fit$problem[!names(fit$problem) %in% c("family", "raw")]
  problem$columns <- problem$columns[numeric_variables(fit)]
  is_quick <- row_total(problem) * length(problem$columns)^(2 + 2 * anyNA(problem$columns, recursive = TRUE)) > 1e5
  if (is_quick) problem <- thinned(problem)
  found <- search_candidates(
    problem, check_models(NULL, length(problem$columns)), counts, em_control(if (is_quick) 1e-4 else 1e-10),
    fit$seed, if (is_quick) 2L, needs_support = TRUE
  )$candidates
  table <- candidate_table(list(candidates = found, problem = problem, n = sample_size(problem)))
  best <- best_row(table, default_criterion(problem))
  if (is.na(best)) return(NULL)
  paste0("A plain normal mixture would have claimed ", if (is_quick) "about ", count_of_classes(table$classes[best]))
}

# For a model that the user named: whether one class of a family that allows for more fits better.
one_class_concern <- function(fit) {
  problem <- fit$problem
  is_plain <- all(lengths(problem[c("noise", "labels", "priors")]) == 0)
  if (fit$classes == 1 || !is_plain || !(problem$family$name %||% "normal") %in% c("normal", "skewed", "independent")) {
    return(NULL)
  }
  some <- thinned(problem)
  rivals <- list(negative_binomial_rival(fit, some), auto_rival(fit, some))
  rival <- Find(function(rival) isTRUE(rival$bic < rival$own), rivals)
  if (is.null(rival)) return(NULL)
  rows <- if (row_total(some) < row_total(problem)) paste(" on", count_of(row_total(some), "row")) else ""
  sprintf(
    "One %s fits better than these %d (%s %.1f against %.1f%s), so they may not be real. Fit with %s.", rival$label,
    fit$classes, default_criterion(problem), rival$bic, rival$own, rows, rival$call
  )
}

negative_binomial_rival <- function(fit, problem) {
  is_poisson <- margin_kinds(problem) == "poisson"
  if (!any(is_poisson)) return(NULL)
  own <- adjusted_bic(loglik_of(fit, problem), chosen_candidate(fit)$npar, problem)
  problem$family$margins[is_poisson] <- lapply(problem$family$margins[is_poisson], replace, "kind", "negbin")
  list(
    label = "negative binomial class", call = "`family = \"negbin\"`", bic = one_class_criteria(problem, fit$model),
    own = own
  )
}

# Only a normal fit can be scored on another recording than its own.
auto_rival <- function(fit, problem) {
  is_score <- function(margin) (margin$type %||% "number") == "number" && length(margin$codes) != 2
  if (!is.null(problem$given) || !all(vapply(margins_of(fit), is_score, TRUE))) return(NULL)
  auto <- problem[!names(problem) %in% c("constraints", "rounding", "equal", "guard")]
  auto$family <- list(name = "auto", margins = lapply(problem$columns, function(column) list(kind = "score")))
  auto <- with_recordings(replace(auto, "raw", TRUE))
  is_normal <- is.null(problem$family)
  if (!is_normal && !identical(family_of(auto)$measures(auto), family_of(problem)$measures(problem))) return(NULL)
  count <- length(fit$variables)
  models <- c(check_models(c("EEI", if (count <= 12) "EEE"), count), factor_codes(min(identified_factors(count), 3)))
  list(
    label = "class that allows for correlation, skew, steps, bounds and stray rows", call = "`family = \"auto\"`",
    bic = min(one_class_criteria(auto, models), Inf, na.rm = TRUE),
    own = adjusted_bic(loglik_of(fit, if (is_normal) auto else problem), chosen_candidate(fit)$npar, problem)
  )
}

# A candidate's likelihood on a problem of its own family or, if it is normal, of the "auto" family.
loglik_of <- function(candidate, problem) {
  model <- if (!is_auto(problem)) candidate$model else if (is_diagonal_model(candidate$model)) "VVI" else "VVV"
  call_engine("log_likelihood", c(problem, list(model = model, parameters = candidate$parameters)))
}

# The guard refuses some maxima, and one of them may be real.
set_aside_concern <- function(fit) {
  refused <- Filter(function(candidate) !is.null(candidate$set_aside), fit$candidates)
  table <- candidate_table(fit)
  by <- default_criterion(fit$problem)
  gains <- table[[by]][best_row(table, by)] - vapply(refused, function(candidate) candidate$set_aside$bic, 0)
  if (!any(gains > 0.05, na.rm = TRUE)) return(NULL)
  best <- refused[[which.max(gains)]]
  sprintf(
    "A solution for %s, better by %.1f %s points, was set aside: %s.", candidate_label(best), max(gains), by,
    collapse_cause(best$set_aside$collapse)
  )
}

# A rough maximum is enough to compare these.
one_class_criteria <- function(problem, models) {
  found <- search_candidates(problem, models, 1L, c(em_control(1e-5, 50), is_rough = TRUE), seed = 0)$candidates
  adjusted_bic(field(found, "loglik"), field(found, "npar", 0L), problem)
}
