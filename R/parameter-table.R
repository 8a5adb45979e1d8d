# The parameters in the engine's packed order, and under the names that users see.

# The lower triangle of a covariance matrix by rows, or its diagonal.
covariance_entries <- function(fit) {
  variables <- seq_along(fit$variables)
  if (is_diagonal_model(fit$model)) return(cbind(variables, variables))
  cbind(rep(variables, variables), sequence(variables))
}

# The proportions, the logits, and then class by class the means and covariance entries.
pack_parameters <- function(parameters, fit) {
  dim <- length(fit$variables)
  entries <- covariance_entries(fit)
  covariances <- matrix(parameters$covariances, dim^2)[(entries[, 1] - 1) * dim + entries[, 2], , drop = FALSE]
  unname(c(parameters$proportions, parameters$logits, rbind(matrix(parameters$means, dim), covariances)))
}

unpack_parameters <- function(packed, fit) {
  parameters <- fit$parameters
  kind <- parameter_table(fit)$kind
  parameters$proportions[] <- packed[kind == "proportion"]
  if (!is.null(parameters$logits)) parameters$logits[] <- packed[kind == "logit"]
  parameters$means[] <- packed[kind == "mean"]
  entries <- covariance_entries(fit)
  classes <- rep(seq_len(fit$classes), each = nrow(entries))
  at <- cbind(entries[, 1], entries[, 2], classes)
  parameters$covariances[rbind(at, at[, c(2, 1, 3)])] <- packed[endsWith(kind, "variance")]
  parameters
}

# A row for each packed parameter.
parameter_table <- function(fit) {
  classes <- seq_len(fit$classes)
  entries <- matrix(fit$variables[covariance_entries(fit)], ncol = 2)
  is_variance <- entries[, 1] == entries[, 2]
  kinds <- c(rep("mean", length(fit$variables)), ifelse(is_variance, "variance", "covariance"))
  variables <- c(fit$variables, ifelse(is_variance, entries[, 1], paste(entries[, 2], entries[, 1], sep = ", ")))
  terms <- rownames(fit$parameters$logits)
  width <- length(fit$parameters$proportions)
  class <- c(seq_len(width), rep(classes, each = length(terms)), rep(classes, each = length(kinds)))
  kind <- c(rep("proportion", width), rep("logit", length(fit$parameters$logits)), rep(kinds, fit$classes))
  variable <- c(rep(NA, width), rep(terms, fit$classes), rep(variables, fit$classes))
  index <- paste0(ifelse(is.na(variable), "", paste0(variable, ", ")), names(fit$parameters$proportions)[class])
  new_frame(list(
    term = sprintf("%s[%s]", kind, index), class = class, kind = kind, variable = variable,
    estimate = pack_parameters(fit$parameters, fit)
  ))
}

# The last class's logits are 0 by definition, and are not reported.
is_reported <- function(table) {
  table$kind != "logit" | table$class < max(table$class)
}
