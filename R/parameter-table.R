# The parameters in the engine's packed order, and under the names that users see.

# The proportions, the logits, and then class by class the family's coordinates.
pack_parameters <- function(parameters, fit) {
  unname(c(parameters$proportions, parameters$logits, family_of(fit$problem)$pack(parameters, fit)))
}

unpack_parameters <- function(packed, fit) {
  parameters <- fit$parameters
  width <- length(parameters$proportions)
  parameters$proportions[] <- packed[seq_len(width)]
  if (!is.null(parameters$logits)) parameters$logits[] <- packed[width + seq_along(parameters$logits)]
  own <- family_of(fit$problem)$unpack(packed[-seq_len(width + length(parameters$logits))], fit)
  replace(parameters, names(own), own)
}

# The packed parameters, with the family's coordinates turned into what it reports.
report_parameters <- function(parameters, fit) {
  family <- family_of(fit$problem)
  unname(c(parameters$proportions, parameters$logits, family$report(as.vector(family$pack(parameters, fit)), fit)))
}

# The rows of `jacobian`, which are packed parameters, turned likewise.
report_jacobian <- function(jacobian, fit) {
  family <- family_of(fit$problem)
  slopes <- family$report_jacobian(as.vector(family$pack(fit$parameters, fit)), fit)
  if (is.null(slopes)) return(jacobian)
  shared <- seq_len(length(fit$parameters$proportions) + length(fit$parameters$logits))
  rbind(jacobian[shared, , drop = FALSE], slopes %*% jacobian[-shared, , drop = FALSE])
}

# A row for each of those. The last class's logits are 0 by definition, and are not reported.
parameter_table <- function(fit) {
  estimate <- report_parameters(fit$parameters, fit)
  classes <- seq_len(fit$classes)
  terms <- rownames(fit$parameters$logits)
  counts <- c(proportion = length(fit$parameters$proportions), logit = length(fit$parameters$logits))
  slot_count <- length(estimate) - sum(counts)
  slots <- lapply(family_of(fit$problem)$slots(fit), rep_len, slot_count)
  of_logits <- rep(classes, each = length(terms))
  class <- c(seq_len(counts[[1]]), of_logits, rep(classes, each = slot_count / fit$classes))
  kind <- c(rep(names(counts), counts), slots$kind)
  variable <- c(rep(NA, counts[[1]]), rep(terms, fit$classes), slots$variable)
  of_slots <- function(others, own) replace(others, sum(counts) + seq_along(own), own)
  subscript <- of_slots(variable, slots$subscript)
  index <- paste0(ifelse(is.na(variable), "", paste0(subscript, ", ")), names(fit$parameters$proportions)[class])
  term <- of_slots(sprintf("%s[%s]", kind, index), slots$term)
  syntax <- lapply(slots[names(slots) %in% c("lhs", "op", "rhs", "free")], of_slots, others = rep(NA, length(term)))
  new_frame(c(list(
    term = term, class = of_slots(class, slots[["class"]]), kind = kind, variable = variable, estimate = estimate,
    level = of_slots(rep(NA_character_, length(term)), slots$level),
    range = c(rep(c("unit", "real"), counts), slots$range %||% rep("real", slot_count)),
    is_reported = of_slots(ifelse(kind == "logit", class < fit$classes, !is_cfa(fit)), slots$is_reported)
  ), syntax))
}
