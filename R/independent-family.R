# The family of variables that are independent within class: see family.R.
#
# `problem$family$margins` has a list for each variable, with its `kind`: "categorical" (see
# categorical-levels.R), "poisson", "negbin" or "binomial" (see counts-sizes.R), "normal", "lognormal",
# or "hurdle", which is log-normal with zeros.

independent_family <- function() {
  list(
    title = independent_title,
    describe_model = describe_independent,
    complete = complete_independent,
    collapse_advice = function(candidate, problem) {
      if (startsWith(candidate$model, "V")) "Try fewer classes, or equal variances." else "Try fewer classes."
    },
    model_codes = function(model, fit) independent_models(model, margins_of(fit)),
    caveat = identification_caveat,
    moments = independent_moments,
    held = function(table, fit) is.na(table$estimate),
    read_start = read_independent_start,
    read_rows = read_independent_rows,
    given_names = function(fit) intersect(names(fit$problem$given), names(fit$data)),
    decode = function(columns, fit) {
      is_categorical <- margin_kinds(fit$problem) == "categorical"
      replace(columns, is_categorical, Map(decode_categories, columns[is_categorical], margins_of(fit)[is_categorical]))
    },
    measures = function(problem) {
      measures <- c(normal = "density", lognormal = "density", hurdle = "density with a probability at 0")
      unname(ifelse(margin_kinds(problem) %in% names(measures), measures[margin_kinds(problem)], "probability"))
    },
    is_nested = function(inner, outer) {
      describe <- function(fit) list(lapply(margins_of(fit), `[`, c("kind", "size", "given")), fit$problem$given)
      identical(describe(inner), describe(outer)) && (inner$model == outer$model || startsWith(inner$model, "E"))
    },
    concerns = independent_concerns,
    summarise = summarise_independent,
    tables = independent_tables,
    residuals = pearson_residuals,
    diagnose = diagnose_categories,
    sentences = function(fit) {
      if (length(fit$variables) > 1) "The variables were taken to be independent within classes."
    }
  )
}

margin_kinds <- function(problem) {
  field(problem$family$margins, "kind", "")
}

kind_words <- c(
  categorical = "categorical", poisson = "Poisson", negbin = "negative binomial", binomial = "binomial",
  normal = "normal", lognormal = "log-normal", hurdle = "log-normal with a hurdle at 0"
)

independent_title <- function(fit) {
  kinds <- unique(sub("hurdle", "lognormal", margin_kinds(fit$problem)))
  if (length(kinds) > 1 || kinds == "categorical") return("Latent class model")
  sub("^(.)", "\\U\\1", paste(kind_words[[kinds]], "mixture"), perl = TRUE)
}

describe_independent <- function(fit) {
  kinds <- margin_kinds(fit$problem)
  counts <- table(factor(kinds, unique(kinds)))
  sizes <- names(fit$problem$given)
  paste0(
    paste0(if (length(kinds) > 1) paste0(counts, " "), kind_words[names(counts)], collapse = ", "),
    if (length(sizes) > 0) paste("; counts relative to", quote_names(sizes, 3)),
    switch(EXPR = substr(fit$model, 1, 1), E = "; equal variances", V = "; varying variances")
  )
}

independent_concerns <- function(fit) {
  caveat <- chosen_candidate(fit)$caveat
  c(
    if (!is.null(caveat)) {
      paste(
        "This model is not identified: other estimates fit exactly as well, so do not interpret these.",
        "Use fewer classes or more variables."
      )
    },
    remark = boundary_concerns(fit), unlist(Map(level_concerns, margins_of(fit), fit$variables))
  )
}

# The rows of the parameter table that are at a bound, apart from those that others imply.
boundary_estimates <- function(fit) {
  table <- parameter_table(fit)
  is_shown <- !is_membership(table) & table$range != "real"
  is_one <- table$range == "unit" & table$estimate == 1 & is.na(table$level)
  table <- table[which(is_shown & (table$estimate == 0 | is_one)), ]
  new_frame(c(table["term"], list(class = class_column(fit, table$class)), table[c("kind", "estimate")]))
}

boundary_concerns <- function(fit) {
  found <- boundary_estimates(fit)
  is_poisson <- found$kind == "dispersion"
  c(
    if (!all(is_poisson)) {
      sprintf("At the boundary: %s. Such estimates have no standard error.", quote_names(found$term[!is_poisson], 4))
    },
    if (any(is_poisson)) sprintf("No more spread than a Poisson count: %s.", quote_names(found$term[is_poisson], 4))
  )
}

summary_parts <- data.frame(
  kind = c(
    "probability", "threshold", "rate", "dispersion", "zero_probability", "meanlog", "sdlog", "mean", "variance"
  ),
  title = c(
    "Response probabilities", "Thresholds", "Rates", "Dispersions", "Probabilities of 0", "Means of the logarithm",
    "Standard deviations of the logarithm", "Means", "Variances"
  ),
  row.names = c(
    "probabilities", "thresholds", "rates", "dispersions", "zero_probabilities", "meanlogs", "sdlogs", "means",
    "variances"
  )
)

# A matrix of estimates by class for each kind of parameter, and their `errors` likewise.
summarise_independent <- function(fit, estimates) {
  table <- estimates$table
  kinds <- stats::setNames(summary_parts$kind, rownames(summary_parts))[summary_parts$kind %in% table$kind]
  by_class <- function(kind, values) {
    names <- list(table$subscript[table$kind == kind & table$class == 1], class_labels(fit))
    matrix(values[table$kind == kind], ncol = fit$classes, dimnames = names)
  }
  c(
    lapply(kinds, by_class, table$estimate),
    list(errors = lapply(kinds, by_class, sqrt(estimates$variance)), boundary = boundary_estimates(fit))
  )
}

independent_tables <- function(summary, digits) {
  format_part <- function(part, errors) {
    values <- summary[[part]]
    is_rare <- part == "probabilities" && any(apply(values, 1, max) < 10^(1 - digits))
    cells <- if (part %in% c("probabilities", "thresholds", "zero_probabilities") && !is_rare) {
      sprintf("%s (%s)", format_fixed(values, digits - 1), format_fixed(errors, digits - 1))
    } else {
      format_with_errors(replace(values, is.na(values), 0), errors, digits)
    }
    replace(values, TRUE, replace(cells, is.na(values), "-"))
  }
  titles <- sprintf("%s by class (%s standard errors)", summary_parts[names(summary$errors), "title"], summary$type)
  stats::setNames(Map(format_part, names(summary$errors), summary$errors), titles)
}
