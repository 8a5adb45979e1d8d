# Factor models as populations, and their true values as an analysis identifies them.

is_factor_model <- function(fit) {
  identical(fit$problem$family$name, "factor")
}

stated_factors <- function(syntax, frame, class_count) {
  measured <- factor_population(syntax, class_count)
  variables <- names(measured$problem$columns)
  given <- names(measured$problem$given)
  normal <- setdiff(given, names(frame))
  frame <- with_normals(frame, given)
  frame[variables] <- even_normals(nrow(frame), ncol(frame) + seq_along(variables))
  rows <- read_factor_columns(frame, variables, given)
  measured$problem[names(rows)] <- rows
  measured$parameters <- measured$parameters[c("proportions", "values")]
  c(new_population(measured, frame, normal), list(is_stated_factors = TRUE))
}

# An analysis in which every parameter that the population states is free.
freed_factors <- function(population, classes) {
  family <- population$problem$family
  values <- population$parameters$values
  is_kept <- lengths(family$modifiers) > 0 & family$op != "~1"
  differs <- rowSums(values != values[, 1]) > 0
  # Loadings come first, so that each factor's first stays its marker.
  model <- paste(family$lhs, family$op, family$rhs)[is_kept]
  if (population$classes == 1) return(analysis_model(fit_cfa, model = model))
  varying <- c(if (any(differs & family$set == "means")) "means", family$term[differs & family$set != "means"])
  if (!is.null(population$group)) return(analysis_model(fit_cfa, model = model, group = population$group))
  analysis_model(fit_fmm, model = model, classes = classes, varying = varying, covariates = population$design$terms)
}

# Slots by classes, for the slots of `fit`. A factor has no unit or origin of its own, so the
# population's are changed to those that the fit's fixed parameters give it.
factor_truth <- function(fit, population) {
  family <- fit$problem$family
  own <- population$problem$family
  turned <- ifelse(family$op == "~~", paste0(family$rhs, "~~", family$lhs), NA)
  at <- match(family$term, own$term)
  at[is.na(at)] <- match(turned, own$term)[is.na(at)]
  truth <- unname(population$parameters$values[at, , drop = FALSE])
  known <- c(population$variables, own$factors, names(population$data), "")
  truth[is.na(at) & family$lhs %in% known & family$rhs %in% known, ] <- 0
  table <- table_for(family, fit$classes)
  fixed <- replace(table$value, table$parameter > 0, NA)
  by_class <- function(change, truth) {
    vapply(seq_len(fit$classes), function(class) change(truth, fixed, family, class), truth[, 1])
  }
  by_class(with_fixed_origins, by_class(with_fixed_units, truth))
}

# Each factor's unit comes from its first fixed loading or variance: this class's, or else another's.
with_fixed_units <- function(truth, fixed, family, class) {
  units <- rep(1, family$nodes)
  factors <- family$indicators + seq_along(family$factors)
  is_usable <- (fixed != 0 & truth != 0) %in% TRUE
  # A higher-order factor's unit depends on those of the factors below it.
  for (factor in rep(factors, if (any(family$op == "=~" & family$to %in% factors)) length(factors) else 1)) {
    at <- which(is_usable & family$from == factor & (family$op == "=~" | family$set == "variances"))
    at <- at[order(col(truth)[at] != class)][1]
    if (is.na(at)) next
    slot <- row(truth)[at]
    ratio <- truth[at] / fixed[at]
    units[factor] <- if (family$op[slot] == "=~") ratio * units[family$to[slot]] else 1 / sqrt(ratio)
  }
  of_source <- units[replace(family$from, family$matrix == 2L, 1L)]^c(-1, 0, 1)[family$matrix]
  truth[, class] * units[family$to] * of_source
}

# Moving the factors by `shifts` moves the nodes' intercepts by (I - paths) shifts. Fixed means and
# then fixed intercepts determine the shifts: this class's, or else another's.
with_fixed_origins <- function(truth, fixed, family, class) {
  slots <- which(family$op == "~1")
  slots <- slots[order(-family$to[slots])]
  is_path <- family$matrix == 1L
  slopes <- function(class) {
    moves <- diag(family$nodes)
    moves[cbind(family$to, family$from)[is_path, , drop = FALSE]] <- -truth[is_path, class]
    moves[family$to[slots], -seq_len(family$indicators), drop = FALSE]
  }
  classes <- union(class, seq_len(ncol(truth)))
  equations <- do.call(rbind, lapply(classes, slopes))
  gaps <- as.vector((fixed - truth)[slots, classes])
  usable <- which(stats::complete.cases(cbind(equations, gaps)))
  if (length(usable) == 0 || ncol(equations) == 0) return(truth[, class])
  independent <- qr(t(equations[usable, , drop = FALSE]))
  usable <- usable[independent$pivot[seq_len(independent$rank)]]
  shifts <- numeric(ncol(equations))
  if (length(usable) > 0) shifts <- qr.coef(qr(equations[usable, , drop = FALSE]), gaps[usable])
  replace(truth[, class], slots, truth[slots, class] + slopes(class) %*% replace(shifts, is.na(shifts), 0))
}

# The slot, among all classes', of each row of a factor model's parameter table; 0 or less for others.
table_slots <- function(table, fit) {
  as.integer(rownames(table)) - length(fit$parameters$proportions) - length(fit$parameters$logits)
}

# `estimate` (replications by the rows of `table`) with each factor whose sign is open turned to
# point the way of its true loadings.
orient_factors <- function(estimate, table, fit) {
  if (!is_factor_model(fit)) return(estimate)
  family <- fit$problem$family
  model <- table_for(family, fit$classes)
  slots <- table_slots(table, fit)
  is_open <- function(is_turned) {
    all(model$value[is_turned & model$parameter == 0] == 0) &&
      !any(model$parameter[is_turned & model$parameter > 0] %in% model$parameter[!is_turned])
  }
  is_loading <- family$op == "=~"
  # Lower-order factors go first.
  for (factor in unique(family$from[is_loading][order(family$to[is_loading])])) {
    is_touched <- xor(family$to == factor, family$from == factor & family$matrix != 2L)
    each <- lapply(seq_len(fit$classes), function(class) is_touched & col(model$value) == class)
    for (is_turned in Filter(is_open, unique(c(each, list(Reduce(`|`, each)))))) {
      own <- slots %in% which(is_turned & is_loading & family$from == factor) & !is.na(table$truth)
      is_reversed <- drop(estimate[, own, drop = FALSE] %*% table$truth[own]) < 0
      turned <- slots %in% which(is_turned)
      estimate[, turned] <- estimate[, turned] * ifelse(is_reversed %in% TRUE, -1, 1)
    }
  }
  estimate
}
