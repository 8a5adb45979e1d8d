# The covariance of a fit's estimates.

covariance_types <- c("robust", "observed", "outer")

check_covariance_type <- function(type, fit) {
  choices <- family_of(fit$problem)$error_types(fit$problem)
  type <- check_choice(if (identical(type, covariance_types)) choices else type, "type", choices)
  if (type != "robust" && has_complex_design(fit$problem)) {
    fail("argument", "With sampling weights or `cluster`, only `type` = \"robust\" is valid.")
  }
  type
}

check_has_information <- function(fit, npar = chosen_candidate(fit)$npar) {
  if (!is.null(fit$problem$priors)) {
    fail("argument", "A fit with a prior has no likelihood-based standard errors. Use the bootstrap.")
  }
  if (min(npar) == 0) fail("argument", "A fit without free parameters has no information.")
  if (max(npar) > limits$parameters) {
    fail("limit", "Standard errors are for at most %s.", count_of(limits$parameters, "parameter"))
  }
}

ask_of_fit <- function(task, fit, ..., threads = NULL, activity = "Standard errors") {
  call_engine(task, c(fit$problem, fit[c("model", "parameters")], list(...)), threads, activity)
}

# The `covariance` of the rows of the parameter table, and which of them are not identified; the `trace`
# and mean `scaling` behind robust tests; each row's `degrees` of freedom, and whether its sandwich
# `has_fallen_back`; and if wanted a `root` of the packed parameters' covariance.
fit_covariance <- function(fit, type = covariance_types, wants_root = FALSE) {
  type <- check_covariance_type(type, fit)
  check_has_information(fit)
  found <- ask_of_fit("covariance", fit, errors = type, wants_root = wants_root)
  trace <- found$excess_trace + full_npar(fit)
  most <- cluster_degrees(cluster_count(fit$problem))
  found$degrees <- rep_len(pmin(if (length(found$degrees) > 0) found$degrees else Inf, most), nrow(found$covariance))
  c(found, list(trace = trace, scaling = trace / full_npar(fit)))
}

cluster_degrees <- function(count) {
  if (count > 0) count - 1 else Inf
}

fallback_note <- function(terms) {
  if (length(terms) == 0) return(NULL)
  sprintf(
    "Too few independent cases bear on %s for a robust standard error, so the model's own is used.",
    quote_names(terms, 6)
  )
}

unidentified_note <- function(terms) {
  if (length(terms) == 0) return(NULL)
  sprintf(
    "The information matrix is singular: the data do not determine %s. %s", quote_names(terms, 12),
    "Their standard errors are NA. Try fewer classes, or more constraints."
  )
}
