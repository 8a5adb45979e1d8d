# The slots of a factor model: every entry of its matrices that the syntax states or that lavaan's
# cfa() would add. The nodes are the indicators and then the factors. A slot has:
#   lhs, op, rhs, term  its name in the syntax
#   matrix              1 for a path between nodes, 2 for an intercept or a covariate's slope, 3 for a covariance
#   to, from            nodes; in matrix 2, `from` is 0 for the intercept or else the covariate
#   set                 what `varying` and `equal` call it
#   default             its fixed value, or NA for free, if the syntax gives none
#   statement           its place in the syntax, or NA

new_slots <- function(statements, identification) {
  roles <- variable_roles(statements)
  nodes <- c(roles$indicators, roles$factors)
  stated <- statement_entries(statements, nodes, roles$given)
  added <- added_entries(statements, roles, nodes)
  key <- function(entries) (entries$matrix * 1e4 + entries$to) * 1e4 + entries$from
  refuse_statements(statements, duplicated(key(stated)), "It states a parameter for the second time.")
  slots <- Map(c, stated, lapply(added, `[`, !key(added) %in% key(stated)))
  slots$statement <- c(seq_along(stated$op), rep(NA, length(slots$op) - length(stated$op)))
  # Loadings, regressions, covariances, intercepts; and of the last two, the indicators' first.
  rank <- match(slots$op, c("=~", "~", "~~", "~1"))
  slots <- lapply(slots, `[`, order(rank, (rank > 2) * ((slots$to != slots$from) * 1e4 + slots$to), method = "radix"))
  check_recursive(slots, statements, length(nodes))
  slots <- c(slots, name_slots(slots, nodes, roles), list(roles = roles))
  slots$modifiers <- statements$modifiers[slots$statement]
  slots$default <- default_values(slots, identification)
  slots
}

# A variable that only ever predicts is a covariate, on which the likelihood is conditional.
variable_roles <- function(statements) {
  op <- statements$op
  factors <- unique(statements$lhs[op == "=~"])
  modelled <- c(statements$rhs[op == "=~"], statements$lhs[op != "=~"], statements$rhs[op == "~~"])
  roles <- list(indicators = unique(modelled[!modelled %in% factors]), factors = factors)
  roles$given <- unique(statements$rhs[op == "~" & !statements$rhs %in% c(modelled, factors)])
  if (length(roles$indicators) == 0) fail("argument", "The model has no observed variable.")
  check_count(length(unlist(roles)), "the model's variables and factors", limits$variables)
  roles
}

statement_entries <- function(statements, nodes, given) {
  op <- statements$op
  lhs <- match(statements$lhs, nodes)
  rhs <- match(statements$rhs, nodes)
  matrix <- 1L + is.na(rhs) + 2L * (op == "~~")
  is_swapped <- op == "=~" | (op == "~~" & rhs < lhs)
  from <- replace(ifelse(is_swapped, lhs, rhs), is.na(rhs), match(statements$rhs[is.na(rhs)], given, 0L))
  list(op = op, matrix = matrix, to = ifelse(is_swapped, rhs, lhs), from = from)
}

# Every variance and intercept, and the covariances among the exogenous factors and among the outcomes.
added_entries <- function(statements, roles, nodes) {
  measured <- statements$rhs[statements$op == "=~"]
  predicted <- statements$lhs[statements$op == "~"]
  is_exogenous <- nodes %in% roles$factors & !nodes %in% c(measured, predicted)
  is_outcome <- nodes %in% predicted & !nodes %in% c(measured, statements$rhs[statements$op == "~"])
  pairs <- lapply(list(which(is_exogenous), which(is_outcome)), function(at) {
    list(at[sequence(seq_along(at) - 1L)], rep(at, seq_along(at) - 1L))
  })
  all <- seq_along(nodes)
  counts <- c(length(all) + length(pairs[[1]][[1]]) + length(pairs[[2]][[1]]), length(all))
  list(
    op = rep(c("~~", "~1"), counts), matrix = rep(3:2, counts),
    to = c(all, pairs[[1]][[1]], pairs[[2]][[1]], all), from = c(all, pairs[[1]][[2]], pairs[[2]][[2]], 0L * all)
  )
}

name_slots <- function(slots, nodes, roles) {
  to <- nodes[slots$to]
  from <- c(nodes, "", roles$given)[slots$from + (slots$matrix == 2L) * (length(nodes) + 1L)]
  is_loading <- slots$op == "=~"
  lhs <- replace(to, is_loading, from[is_loading])
  rhs <- replace(from, is_loading, to[is_loading])
  is_latent <- slots$to > length(roles$indicators)
  is_pair <- slots$op == "~~" & slots$to != slots$from
  sets <- c(
    "loadings", "loadings", "regressions", "regressions", "residuals", "variances", "intercepts", "means",
    "residual_covariances", "factor_covariances"
  )
  set <- sets[2 * (match(slots$op, c("=~", "~", "~~", "~1")) + 2 * is_pair) - 1 + is_latent]
  list(lhs = lhs, rhs = rhs, term = paste0(lhs, slots$op, rhs), set = set)
}

default_values <- function(slots, identification) {
  default <- rep(NA_real_, length(slots$op))
  default[slots$set == "means" & is.na(slots$statement)] <- 0
  loadings <- which(slots$op == "=~")
  factors <- slots$from[loadings]
  if (identification == "marker") default[loadings[!duplicated(factors)]] <- 1
  if (identification == "variance") default[slots$set == "variances"] <- 1
  # A factor with one indicator is that indicator.
  only <- slots$to[loadings][tabulate(factors)[factors] == 1]
  default[slots$set == "residuals" & slots$to %in% only & is.na(slots$statement)] <- 0
  default
}

check_recursive <- function(slots, statements, node_count) {
  left <- slots$matrix == 1L
  for (step in seq_len(node_count)) {
    kept <- left & slots$to %in% slots$from[left] & slots$from %in% slots$to[left]
    if (!any(kept)) return(invisible())
    left <- kept
  }
  is_cyclic <- seq_along(statements$op) %in% slots$statement[left]
  refuse_statements(statements, is_cyclic, "It is part of a loop of regressions.")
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
  turned <- ifelse(slots$op == "~~", paste0(slots$rhs, "~~", slots$lhs), NA)
  unknown <- setdiff(terms, c(slots$term, turned))
  if (length(unknown) > 0) {
    fail(
      "argument", "`%s` has %s, which is neither a term of the model, such as `%s`, nor one of %s.", argument,
      quote_names(unknown), slots$term[1], quote_names(setdiff(names(slot_set_words)[1:9], "residual_variances"))
    )
  }
  slots$set %in% unlist(slot_set_words[sets]) | slots$term %in% terms | turned %in% terms
}
