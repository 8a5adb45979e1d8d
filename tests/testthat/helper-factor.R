# Factor models, and lavaan as their oracle.

pupils <- function() lavaan::HolzingerSwineford1939
abilities <- "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"

# A covariance has one name whichever variable comes first.
term_key <- function(lhs, op, rhs) {
  ifelse(op == "~~", paste0(pmin(lhs, rhs), op, pmax(lhs, rhs)), paste0(lhs, op, rhs))
}

# The estimate and standard error of some terms, in given classes.
factor_estimates <- function(fit, keys, classes, type = covariance_types) {
  table <- parameter_table(fit)
  table$std.error <- sqrt(diag(fit_covariance(fit, type)$covariance))
  table <- table[!is.na(table$op), ]
  class <- rep(seq_len(fit$classes), each = nrow(table) / fit$classes)
  table[match(paste(keys, classes), paste(term_key(table$lhs, table$op, table$rhs), class)), ]
}

expect_lavaan <- function(fit, reference, type, label, test = "standard") {
  expected <- lavaan::parTable(reference)
  expected <- expected[expected$free > 0, ]
  found <- factor_estimates(fit, term_key(expected$lhs, expected$op, expected$rhs), expected$group, type)
  expect_lt(max(abs(found$estimate - expected$est)), 1e-4, label = paste(label, "estimate gap"))
  expect_lt(max(abs(found$std.error / expected$se - 1)), 1e-3, label = paste(label, "standard error gap"))
  suffix <- if (test == "scaled") ".scaled" else ""
  names <- paste0(c("chisq", "df", "cfi", "tli", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper"), suffix)
  measures <- as.vector(lavaan::fitMeasures(reference)[c(names, "srmr", "npar")])
  indices <- fit_indices(fit)
  indices <- indices[indices$test == test, c("chisq", "df", "CFI", "TLI", "RMSEA", "RMSEA_low", "RMSEA_high", "SRMR")]
  gaps <- abs(c(unlist(indices), npar = fit_table(fit)$npar) - measures) / pmax(measures, 1)
  expect_lt(max(gaps), 1e-4, label = paste(label, names(which.max(gaps)), "gap"))
}

# lavaan's default tolerance leaves errors of 1e-4 and more, so it goes on from where it stopped.
lavaan_cfa <- function(...) {
  cfa <- function(...) {
    suppressWarnings(lavaan::cfa(..., fixed.x = TRUE, optim.force.converged = TRUE, check.gradient = FALSE))
  }
  cfa(..., start = cfa(...), control = list(rel.tol = 1e-14, sing.tol = 1e-20, x.tol = 1e-12))
}

# Table 1 of Ximenez (2016): the populations, and the intercepts that each model frees.
weak_loadings_design <- function(factors, correlation = 0) {
  of <- list(rep(1, 12), rep(1:2, c(7, 5)), rep(1:3, c(5, 4, 3)))[[factors]]
  loading <- list(0.3, c(0.8, 0.3), c(0.95, 0.7, 0.3))[[factors]][of]
  items <- paste0("y", 1:12)
  names <- paste0("f", seq_len(factors))
  measure <- function(terms) paste(names, "=~", tapply(terms, of, paste, collapse = " + "))
  pairs <- if (factors > 1) utils::combn(names, 2, paste, collapse = " ~~ %g*") else character()
  is_later <- duplicated(of)
  free <- list(C1 = is_later, C2 = FALSE, C3 = is_later & of != 1, C4 = is_later & of != 2, C5 = is_later & of != 3)
  if (factors == 1) free$C3 <- 1:12 %% 2 == 0
  base <- c(measure(items), if (correlation == 0) sprintf(pairs, 0))
  list(
    population = c(
      measure(paste0(loading, "*", items)), sprintf(pairs, correlation),
      sprintf("%s ~~ %g*%1$s; %1$s ~ %g*1", items, 1 - loading^2, 10 * loading),
      sprintf("%s ~ %g*1", names, list(6, c(12, 6), c(12, 8, 6))[[factors]])
    ),
    models = c(list(CFA = base), lapply(free[seq_len(factors + 2)], function(is_free) {
      c(base, paste(names, "~ NA*1"), paste(items[!is_free], "~ 0*1"))
    })),
    weak = sprintf("f%d=~%s", factors, items[of == factors])
  )
}

# Rows from syntax with values, with the given columns drawn as standard normals.
draw_factor_rows <- function(syntax, n, seed = 1, proportions = NULL) {
  population <- factor_population(syntax)
  if (!is.null(proportions)) population$parameters$proportions[] <- proportions
  given <- withr::with_seed(seed, lapply(population$problem$given, function(column) rnorm(n)))
  if (length(given) > 0) population$problem$given <- given
  population$problem$columns <- lapply(population$problem$columns, rep_len, n)
  sample <- call_engine("draw", c(population_request(population, n, is_spread = TRUE), samples = 1L, seed = seed))[[1]]
  as.data.frame(c(stats::setNames(sample$columns, names(population$problem$columns)), given))
}
