# Terms such as scale(y) or I(year - min(year)) learn from the fitted rows, and must not learn again from new ones.

evaluate_quietly <- function(expression, columns, environment) {
  tryCatch(suppressWarnings(eval(expression, columns, environment)), error = function(error) NULL)
}

# `expression` with the constants that it takes from the rows of `frame` written in.
freeze <- function(expression, frame, environment) {
  if (!is.call(expression) || !any(all.vars(expression) %in% names(frame))) return(expression)
  value <- evaluate_quietly(expression, frame, environment)
  if (is.function(value)) return(expression)
  if (rlang::is_atomic(value) && NROW(value) != nrow(frame)) return(value)
  inner <- which(vapply(expression, is.call, TRUE))
  expression[inner] <- lapply(expression[inner], freeze, frame, environment)
  freeze_call(expression, value, frame, environment)
}

freeze_call <- function(expression, value, frame, environment) {
  if (rlang::is_call(expression, "cut") && is.factor(value)) return(freeze_cut(expression, value, frame, environment))
  if (rlang::is_call(expression, "scale")) expression <- replace(match.call(scale, expression), 1, list(quote(scale)))
  stats::makepredictcall(value, expression)
}

# cut(x, 3) takes its breaks from the range of `x`.
freeze_cut <- function(expression, value, frame, environment) {
  named <- match.call(cut.default, expression)
  values <- evaluate_quietly(named$x, frame, environment)
  if (!is.numeric(values) || length(evaluate_quietly(named$breaks, frame, environment)) != 1) return(expression)
  breaks <- seq.int(min(values, na.rm = TRUE), max(values, na.rm = TRUE), length.out = nlevels(value) + 1)
  named$breaks <- replace(breaks, c(1, length(breaks)), c(-Inf, Inf))
  named$labels <- levels(value)
  named
}

design_terms <- function(design) {
  as.list(attr(design$terms, "predvars"))[-1]
}

freeze_design <- function(design, frame) {
  terms <- design_terms(design)
  if (!any(vapply(terms, is.call, TRUE))) return(design)
  terms <- lapply(terms, freeze, covariate_frame(design, frame), environment(design$terms))
  attr(design$terms, "predvars") <- as.call(c(quote(list), terms))
  design
}

# The design of a fit's covariates on class, for other rows than its own.
frozen_covariates <- function(fit) {
  if (!is.null(fit$design)) freeze_design(fit$design, spread_over_units(fit$data, fit$design$terms, fit$problem$units))
}

# An outcome or an offset, likewise.
freeze_expression <- function(expression, frame, environment) {
  if (!is.call(expression) || !all(all.vars(expression) %in% names(frame))) return(expression)
  freeze(expression, expression_columns(expression, frame), environment)
}

# Refuses terms such as rank(x), which cannot be frozen.
check_terms_freeze <- function(problem, design, frame) {
  family <- problem$family
  for (one in list(design, family[["design"]])) {
    for (term in Filter(is.call, design_terms(one))) {
      check_term_freezes(term, covariate_frame(one, frame), environment(one$terms))
    }
  }
  for (term in Filter(is.call, c(family$outcome$value, family$outcome$failures, family$offsets))) {
    check_term_freezes(term, expression_columns(term, frame), family$outcome$environment)
  }
}

check_term_freezes <- function(term, frame, environment) {
  frozen <- freeze(term, frame, environment)
  plain <- function(values) if (is.factor(values)) as.character(values) else as.vector(unclass(values))
  whole <- evaluate_quietly(frozen, frame, environment)
  for (rows in list(seq_len(min(ceiling(nrow(frame) / 2), 100)), nrow(frame) - 0:1)) {
    alone <- evaluate_quietly(frozen, frame[rows, , drop = FALSE], environment)
    together <- if (is.matrix(whole)) whole[rows, ] else whole[rows]
    if (!is.null(alone) && !isTRUE(all.equal(plain(alone), plain(together)))) {
      fail("data", "`%s` depends on the other rows, so new rows would change it. Make it a column.", deparse1(term))
    }
  }
}
