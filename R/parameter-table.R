# A fit's parameters under the names that users see: the proportions, the logits, and then class by
# class what the family reports.

# The engine's description of one class's parameters. Each has a `kind`, a `range` ("real", "positive" or
# "unit"), its `variable` and `level`, the places of its `first` and `second` variable, and the `subscript` of
# its term. A family can add `is_reported`, `class` and `term`, for one class or for all end to end.
named_slots <- function(found, problem) {
  names <- names(c(problem$columns, problem$given))
  variable <- ifelse(is.na(found$second), names[found$first], paste0(names[found$first], ", ", names[found$second]))
  level <- rep(NA_character_, length(variable))
  for (at in which(!is.na(found$level))) level[at] <- problem$family$margins[[found$first[at]]]$labels[found$level[at]]
  subscript <- ifelse(is.na(level), variable, paste0(variable, ifelse(found$kind == "threshold", "<=", "="), level))
  c(found[c("kind", "range", "first", "second")], list(variable = variable, level = level, subscript = subscript))
}

# The last class's logits are 0 by definition, and are not reported. A fit whose `parameters` have no more
# than proportions and logits gets the names alone.
parameter_table <- function(fit) {
  parameters <- fit$parameters
  request <- list(model = fit$model, parameters = if (!is.null(parameters$means)) parameters)
  found <- call_engine("parameters", c(first_row(fit$problem), request))
  family <- family_of(fit$problem)
  classes <- seq_len(fit$classes)
  slots <- lapply(family$slots(named_slots(found, fit$problem), fit), rep_len, length(found$kind) * fit$classes)
  counts <- c(proportion = length(parameters$proportions), logit = length(parameters$logits))
  of_logits <- rep(classes, each = counts[[2]] / fit$classes)
  class <- c(seq_len(counts[[1]]), of_logits, rep(classes, each = length(found$kind)))
  kind <- c(rep(names(counts), counts), slots$kind)
  variable <- c(rep(NA, counts[[1]]), rep(rownames(parameters$logits), fit$classes), slots$variable)
  of_slots <- function(others, own) replace(others, sum(counts) + seq_along(own), own)
  subscript <- of_slots(variable, slots$subscript)
  index <- paste0(ifelse(is.na(variable), "", paste0(subscript, ", ")), names(parameters$proportions)[class])
  others <- slots[names(slots) %in% c("level", "first", "second", "lhs", "op", "rhs", "free")]
  new_frame(c(list(
    term = of_slots(sprintf("%s[%s]", kind, index), slots$term), class = of_slots(class, slots[["class"]]), kind = kind,
    variable = variable, subscript = subscript, estimate = as.double(found$estimate)[seq_along(kind)],
    range = c(rep(c("unit", "real"), counts), slots$range),
    is_reported = of_slots(ifelse(kind == "logit", class < fit$classes, !family$has_groups), slots$is_reported)
  ), lapply(others, of_slots, others = rep(NA, length(kind)))))
}

is_membership <- function(table) {
  table$kind %in% c("proportion", "logit")
}
