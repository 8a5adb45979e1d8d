# The true values of an analysis's parameters.

# `table`, which has rows of the parameter table of `fit`, with their `truth`: NA where the
# population has nothing that corresponds.
with_truth <- function(table, fit, cell) {
  table$truth <- if (is.null(cell$population)) NA_real_ else population_truth(table, fit, cell$population)
  is_stated <- table$term %in% names(cell$truth)
  table$truth[is_stated] <- as.double(cell$truth[table$term[is_stated]])
  table
}

population_truth <- function(table, fit, population) {
  if (fit$classes != population$classes) return(NA_real_)
  is_shared <- is_membership(table)
  truth <- rep(NA_real_, nrow(table))
  truth[is_shared] <- membership_truth(table[is_shared, ], population)
  truth[!is_shared] <- family_of(fit$problem)$truth(table[!is_shared, ], fit, population)
  truth
}

is_same_family <- function(fit, other) {
  identical(fit$problem$family$name, other$problem$family$name)
}

membership_truth <- function(table, population) {
  shares <- population$parameters$proportions
  logits <- population$parameters$logits %||% rbind(`(Intercept)` = log(shares / shares[length(shares)]))
  known <- logits[cbind(match(table$variable, rownames(logits)), table$class)]
  # A term that the population lacks has no effect, unless it is another coding of its covariates.
  is_recoded <- !all(rownames(logits) %in% table$variable)
  ifelse(table$kind == "proportion", shares[table$class], ifelse(is.na(known) & !is_recoded, 0, known))
}

# A normal mixture estimates the classes' means and covariances, whatever their family, unless those
# depend on other columns.
moment_truth <- function(table, fit, population) {
  at <- match(fit$variables, if (is.null(population$problem$given)) population$variables)
  own <- population$parameters
  parameters <- list(proportions = own$proportions, means = own$means[at, ], covariances = own$covariances[at, at, ])
  normal <- list(problem = fit$problem["columns"], model = "VVV", classes = fit$classes, parameters = parameters)
  stated <- coef(population)
  c(coef_of(parameter_table(normal)), stated[startsWith(names(stated), "probability")])[table$term]
}
