# Whether one skewed or heavy-tailed class would do as well as a normal fit's several classes.

shape_concern <- function(fit) {
  is_plain <- all(lengths(fit$problem[c("family", "rounding", "noise", "labels", "priors")]) == 0)
  if (!is_plain || fit$classes == 1) return(NULL)
  own <- stats::BIC(fit)
  rivals <- one_class_rivals(fit, own)
  best <- rivals[which.min(rivals$BIC), ]
  if (!isTRUE(best$BIC <= own)) return(NULL)
  sprintf(
    "One %s class fits at least as well as these %d normal ones (BIC %.1f against %.1f). %s %s.",
    best$label, fit$classes, best$BIC, own, "The classes may only be tracing its shape: compare a fit with", best$call
  )
}

# A row for each one-class model that might beat `bar`: its `label`, its `BIC`, and the `call` that fits it.
one_class_rivals <- function(fit, bar) {
  problem <- fit$problem
  problem$constraints <- NULL
  models <- check_models(c("VVI", "VVV"), length(fit$variables))
  shaped <- function(label, distribution, models) {
    problem$family <- list(name = "skewed", distribution = distribution)
    data.frame(label = label, BIC = one_class_bic(problem, models), call = sprintf("`family = \"%s\"`", distribution))
  }
  rivals <- rbind(shaped("heavy-tailed", "t", models), log_normal_rivals(problem, models))
  # The slowest rival's density is at most twice a normal's, which often rules it out.
  lowest <- one_class_bic(problem, models) - 2 * log(2) * sum(row_weights(problem))
  hopeful <- models[which(lowest < min(bar, rivals$BIC, na.rm = TRUE))]
  rbind(rivals, if (length(hopeful) > 0) shaped("skew-normal", "skew_normal", hopeful))
}

# A rough maximum can only understate a rival.
one_class_bic <- function(problem, models) {
  found <- search_candidates(problem, models, 1L, em_control(1e-6, 50), seed = 0)$candidates
  information_criteria(field(found, "loglik"), field(found, "npar", 0L), sample_size(problem))$BIC
}

# `models` are without and then with covariances.
log_normal_rivals <- function(problem, models) {
  weights <- row_weights(problem)
  is_logged <- vapply(usable_columns(problem), prefers_logarithm, TRUE, weights[weights > 0])
  if (!any(is_logged)) return(NULL)
  logarithms <- function(values) log(replace(values, weights == 0, NA))
  problem$columns[is_logged] <- lapply(problem$columns[is_logged], logarithms)
  log_jacobian <- -sum(weights * unlist(problem$columns[is_logged], use.names = FALSE), na.rm = TRUE)
  names <- quote_names(names(problem$columns)[is_logged], 5)
  independent <- paste0("`family = \"lognormal\"`", if (!all(is_logged)) paste(" for", names))
  calls <- c(independent, paste("the logarithms of", names))[seq_along(models)]
  data.frame(label = "log-normal", BIC = one_class_bic(problem, models) - 2 * log_jacobian, call = calls)
}

# Whether a variable on its own is more likely log-normal than normal.
prefers_logarithm <- function(values, weights) {
  weights <- weights[!is.na(values)]
  values <- values[!is.na(values)]
  if (min(values) <= 0) return(FALSE)
  average <- function(values) stats::weighted.mean(values, weights)
  log_sd <- function(values) log(average((values - average(values))^2)) / 2
  log_sd(log(values)) + average(log(values)) < log_sd(values)
}
