# The slots of a factor model: every entry of its matrices that the syntax states or that lavaan's
# cfa() would add. The nodes are the indicators and then the factors. A slot has:
#   lhs, op, rhs, term  its name in the syntax
#   matrix              1 for a path between nodes, 2 for an intercept or a covariate's slope, 3 for a covariance
#   to, from            nodes; in matrix 2, `from` is 0 for the intercept or else the covariate
#   set                 what `varying` and `equal` call it
#   default             its fixed value, or NA for free, if the syntax gives none
#   statement           its place in the syntax, or NA

new_slots <- function(statements, identification) {
  names <- unique(c("", statements$lhs, statements$rhs))
  found <- call_engine("factor_slots", list(
    lhs = match(statements$lhs, names), op = statements$op, rhs = match(statements$rhs, names),
    identification = identification, most = limits$variables
  ))
  roles <- lapply(found$roles, function(at) names[at])
  if (length(roles$indicators) == 0) fail("argument", "The model has no observed variable.")
  check_count(length(unlist(roles)), "the model's variables and factors", limits$variables)
  places <- seq_along(statements$op)
  refuse_statements(statements, places == found$repeated, "It states a parameter for the second time.")
  refuse_statements(statements, places == found$loop, "It is part of a loop of regressions.")
  slots <- found$slots
  slots[c("lhs", "rhs")] <- list(names[slots$lhs], names[slots$rhs])
  slots$term <- paste0(slots$lhs, slots$op, slots$rhs)
  is_stray <- function(modifier) any(grepl("~", modifier$label, fixed = TRUE) & !modifier$label %in% slots$term)
  refuse_statements(statements, vapply(statements$modifiers, is_stray, TRUE), "Its `equal()` names no term.")
  c(slots, list(roles = roles, modifiers = statements$modifiers[slots$statement], defined = statements$defined))
}

# A covariance can be named from either side.
turned_terms <- function(slots) {
  ifelse(slots$op == "~~", paste0(slots$rhs, "~~", slots$lhs), NA)
}

slot_set_words <- list(
  means = "means", covariances = c("variances", "factor_covariances"), variances = "variances",
  intercepts = "intercepts", loadings = "loadings", residuals = "residuals",
  residual_variances = "residuals", residual_covariances = "residual_covariances", regressions = "regressions",
  lv_variances = "variances", lv_covariances = "factor_covariances"
)

# Which slots a vector of set names and single terms, such as "f =~ x2", picks out.
select_slots <- function(words, slots, argument) {
  if (length(words) == 0) return(logical(length(slots$op)))
  if (!is.character(words)) fail("argument", "`%s` must be names such as \"loadings\".", argument)
  sets <- chartr(". ", "__", tolower(trimws(words)))
  terms <- gsub("\\s", "", words[!sets %in% names(slot_set_words)])
  turned <- turned_terms(slots)
  unknown <- setdiff(terms, c(slots$term, turned))
  if (length(unknown) > 0) {
    fail(
      "argument", "`%s` has %s, which is neither a term of the model, such as `%s`, nor one of %s.", argument,
      quote_names(unknown), slots$term[1], quote_names(setdiff(names(slot_set_words)[1:9], "residual_variances"))
    )
  }
  slots$set %in% unlist(slot_set_words[sets]) | slots$term %in% terms | turned %in% terms
}
