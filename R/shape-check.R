# Whether one skewed or heavy-tailed class would do as well as a normal fit's several classes.

shape_concern <- function(fit) {
  is_plain <- all(lengths(fit$problem[c("family", "rounding", "noise", "labels", "priors")]) == 0)
  if (!is_plain || fit$classes == 1) return(NULL)
  rivals <- one_class_rivals(fit)
  own <- fit_table(fit)$BIC[fit$chosen]
  best <- rivals[which.min(rivals$BIC), ]
  if (!isTRUE(best$BIC <= own)) return(NULL)
  sprintf(
    "One %s class fits at least as well as these %d normal ones (BIC %.1f against %.1f). %s %s.",
    best$label, fit$classes, best$BIC, own, "The classes may only be tracing its shape: compare a fit with", best$call
  )
}

# A row for each one-class model: its `label`, its `BIC`, and the `call` that fits it.
one_class_rivals <- function(fit) {
  problem <- fit$problem
  problem$constraints <- NULL
  models <- check_models(c("VVI", "VVV"), length(fit$variables))
  # A rough maximum can only understate a rival.
  bic <- function(problem, log_jacobian = 0) {
    found <- search_candidates(problem, models, 1L, em_control(1e-6, 50), seed = 0)$candidates
    information_criteria(field(found, "loglik") + log_jacobian, field(found, "npar", 0L), fit$n)$BIC
  }
  rival <- function(label, bic, call) data.frame(label = label, BIC = bic, call = call[seq_along(bic)])
  skewed <- function(label, distribution) {
    problem$family <- list(name = "skewed", distribution = distribution)
    rival(label, bic(problem), rep(sprintf("`family = \"%s\"`", distribution), 2))
  }
  rivals <- rbind(skewed("heavy-tailed", "t"), skewed("skew-normal", "skew_normal"))
  weights <- row_weights(problem)
  is_logged <- vapply(usable_columns(problem), prefers_logarithm, TRUE, weights[weights > 0])
  if (!any(is_logged)) return(rivals)
  logarithms <- function(values) log(replace(values, weights == 0, NA))
  problem$columns[is_logged] <- lapply(problem$columns[is_logged], logarithms)
  log_jacobian <- -sum(weights * unlist(problem$columns[is_logged], use.names = FALSE), na.rm = TRUE)
  names <- quote_names(fit$variables[is_logged], 5)
  independent <- paste0("`family = \"lognormal\"`", if (!all(is_logged)) paste(" for", names))
  rbind(rivals, rival("log-normal", bic(problem, log_jacobian), c(independent, paste("the logarithms of", names))))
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
