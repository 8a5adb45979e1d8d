# Raises a classed error. `template` is ours; users' text comes only through `...`.
fail <- function(kind, template, ...) {
  classes <- c(paste0("latentmix_error_", kind), "latentmix_error")
  stop(errorCondition(sprintf(template, ...), class = classes))
}

# "`a`, `b` and `c`", cut short after `most` names.
quote_names <- function(names, most = 8) {
  enumerate(sprintf("`%s`", names), most)
}

enumerate <- function(items, most = 8) {
  if (length(items) > most) items <- c(items[seq_len(most)], paste(length(items) - most, "more"))
  if (length(items) < 2) return(as.character(items))
  paste(paste(items[-length(items)], collapse = ", "), "and", items[length(items)])
}

count_of <- function(count, singular, plural = paste0(singular, "s")) {
  paste(format_count(count), ifelse(count == 1, singular, plural))
}

format_count <- function(count) {
  formatC(count, format = "d", big.mark = ",")
}

count_of_classes <- function(count) {
  count_of(count, "class", "classes")
}

`%||%` <- function(value, default) {
  if (is.null(value)) default else value
}
