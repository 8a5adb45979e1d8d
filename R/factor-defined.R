# Parameters that the syntax defines with `:=`. A family that has any keeps their formulas, by name, in `defined`.

# A definition can use the labels of the model, and earlier definitions.
read_definitions <- function(lines, labels) {
  defined <- list()
  for (line in lines) {
    defined[[line$name]] <- in_line(line$text, {
      if (line$name %in% c(labels, names(defined))) refuse_text(sprintf("The name `%s` is taken.", line$name))
      unknown <- setdiff(line$formula$label, c("", labels, names(defined)))
      if (length(unknown) > 0) {
        refuse_text(sprintf("No term has the label `%s`. Give it to one, as in `y ~ %1$s*x`.", unknown[1]))
      }
      expand <- function(at) defined[[line$formula$label[at]]] %||% lapply(line$formula, `[`, at)
      formula <- do.call(Map, c(c, lapply(seq_along(line$formula$step), expand)))
      if (length(formula$step) > limits$parameters) refuse_text("Its formula is too long.")
      formula
    })
  }
  defined
}

# A formula's value and variance. `places` has the place of each step's label among the `estimates`.
delta_method <- function(formula, places = NA, estimates = numeric(), covariance = numeric()) {
  call_engine("factor_defined", list(
    steps = formula$step, operands = as.double(ifelse(formula$step == "estimate", places, formula$value)),
    estimates = estimates, covariance = as.double(covariance)
  ))
}

# `estimates`, as from estimates_with_covariance(), with a row for each defined parameter.
with_defined <- function(estimates, fit) {
  family <- fit$problem$family
  if (is.null(family$defined)) return(estimates)
  slots <- parameter_table(fit)
  slots <- slots[!is.na(slots$op), ]
  of_slot <- function(modifier) rep_len(modifier$label %||% "", fit$classes)
  labels <- as.vector(do.call(rbind, lapply(family$modifiers, of_slot)))
  used <- match(setdiff(unlist(lapply(family$defined, `[[`, "label")), ""), labels)
  at <- match(slots$term[used], estimates$table$term)
  covariance <- estimates$covariance[at, at, drop = FALSE] %||% matrix(NA_real_, length(at), length(at))
  is_fixed <- !slots$free[used] | slots$term[used] %in% held_terms(fit)
  covariance[is_fixed, ] <- 0
  covariance[, is_fixed] <- 0
  of_formula <- function(one) delta_method(one, match(one$label, labels[used]), slots$estimate[used], covariance)
  found <- unname(vapply(family$defined, of_formula, c(0, 0)))
  rows <- estimates$table[rep(NA_integer_, ncol(found)), ]
  rows[c("term", "variable")] <- list(names(family$defined))
  rows[c("kind", "range", "estimate")] <- list("defined", "real", found[1, ])
  degrees <- rep(min(estimates$degrees[at], Inf, na.rm = TRUE), nrow(rows))
  list(
    table = rbind(estimates$table, rows), variance = c(estimates$variance, found[2, ]),
    degrees = c(estimates$degrees, degrees), sizes = c(estimates$sizes, numeric(nrow(rows)))
  )
}

# What a summary shows of them, if there are any.
defined_table <- function(estimates, fit) {
  if (is.null(fit$problem$family$defined)) return(NULL)
  all <- with_defined(estimates, fit)
  at <- all$table$kind == "defined"
  tests <- wald_columns(all$table$estimate[at], all$variance[at], all$degrees[at])
  new_frame(c(list(term = all$table$term[at]), tests[-3]))
}
