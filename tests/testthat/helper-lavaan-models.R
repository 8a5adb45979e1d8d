# Random factor models, each fitted here and by lavaan. bench/lavaan.R runs many more of them than the tests do.

one_of <- function(...) {
  choices <- c(...)
  choices[sample.int(length(choices), 1)]
}

by_chance <- function(probability, value) {
  if (stats::runif(1) < probability) value
}

# Three factors with four indicators each, two covariates and two outcomes. The groups' levels are shuffled.
random_rows <- function(group_count, n = 250 * group_count) {
  noise <- function(columns, sd = 1) matrix(stats::rnorm(n * columns, 0, sd), n)
  group <- sample(rep_len(seq_len(group_count), n))
  z <- noise(2)
  factors <- (noise(3, 0.7) + stats::rnorm(n, 0, 0.6) + 0.3 * z[, 1]) * (0.9 + 0.1 * group) + 0.2 * group
  x <- factors[, rep(1:3, each = 4)] * rep(stats::runif(12, 0.7, 1.1), each = n) + noise(12, 0.7) + 0.5
  rows <- data.frame(x = x, z = z, y = factors[, 1:2] / 2 + noise(2))
  cbind(stats::setNames(rows, sub(".", "", names(rows), fixed = TRUE)), g = factor(letters[group]))
}

# Fixed values near `value`, start values or labels, for all groups or for each.
random_modifier <- function(value, label, group_count, probability) {
  if (stats::runif(1) > probability) return("")
  each <- function(entries) {
    entries <- sample(entries, group_count, replace = TRUE)
    if (group_count == 1) entries else sprintf("c(%s)", toString(entries))
  }
  labels <- paste0(label, 1:2)
  start <- sprintf("start(%g)", value)
  paste0(one_of(value, "NA", labels[1], start, each(c(value, value + 0.1, "NA", "NA")), each(labels)), "*")
}

random_syntax <- function(group_count) {
  modifier <- function(value, label, probability = 0.8) random_modifier(value, label, group_count, probability)
  factors <- paste0("f", seq_len(one_of(1:3)))
  items <- lapply(seq_along(factors), function(at) paste0("x", 4 * at - 4 + seq_len(one_of(3, 4, 4))))
  measure <- function(factor, own) {
    modifiers <- vapply(seq_along(own), function(at) modifier(1, "l", if (at == 1) 0.1 else 0.2), "")
    paste(factor, "=~", paste0(modifiers, own, collapse = " + "))
  }
  item <- function() one_of(unlist(items))
  structure <- list(
    NULL, NULL, "f1 ~ z1 + z2", paste0("f1 ~ z1; ", item(), " ~ ", modifier(0.1, "b"), "z2"), "y1 + y2 ~ f1",
    "y1 ~ f1 + z1; y2 ~ y1", "s =~ y1", "s =~ y1; f1 =~ y1; s ~~ 0*f1", "f1 ~ z1; z1 ~~ z1", "y1 ~~ f1",
    paste0("f2 ~ ", modifier(0.5, "b"), "f1"), paste0("f1 ~~ ", modifier(0.3, "c"), "f2"), "f1 =~ x6",
    "f2 + y1 ~ f1", "f2 + f3 ~ f1 + z1", "h =~ f1 + f2 + f3"
  )[seq_len(c(10, 14, 16)[length(factors)])]
  c(
    unlist(Map(measure, factors, items), use.names = FALSE), one_of(structure)[[1]],
    by_chance(0.3, sprintf("%s ~~ %s%1$s", item(), modifier(0.5, "r"))),
    by_chance(0.2, sprintf("x2 ~~ %s%s", modifier(0.1, "e"), one_of(setdiff(unlist(items), "x2")))),
    by_chance(0.3, sprintf("f1 ~~ %sf1", modifier(1, "v"))),
    by_chance(0.4, sprintf("x3 ~ %s1", modifier(0.7, "i"))),
    by_chance(0.15, sprintf("x1 ~ 0*1; f1 ~ %s1", modifier(0.7, "m")))
  )
}

random_case <- function(seed) {
  withr::local_seed(seed)
  group_count <- one_of(1, 2, 2, 3)
  case <- list(data = random_rows(group_count), model = random_syntax(group_count), is_unit = stats::runif(1) < 0.3)
  if (stats::runif(1) < 0.35) case$data[1:12][matrix(stats::runif(12 * nrow(case$data)) < 0.1, ncol = 12)] <- NA
  if (group_count == 1) return(case)
  others <- c("residuals", "residual.covariances", "means", "lv.variances", "lv.covariances", "regressions")
  equal <- c(by_chance(0.6, "loadings"), by_chance(0.4, "intercepts"), others[stats::runif(6) < 0.15])
  c(case, list(
    group = "g", order = sample(levels(case$data$g)), equal = if (length(equal) > 0) equal,
    partial = if (length(equal) > 0) by_chance(0.3, one_of("f1=~x2", "x2~1", "x3~~x3"))
  ))
}

lavaan_of_case <- function(case) {
  suppressWarnings(lavaan::cfa(
    case$model, case$data, group = case$group, group.label = case$order, group.equal = case$equal %||% "",
    group.partial = case$partial %||% "", std.lv = case$is_unit, meanstructure = TRUE, baseline = FALSE, se = "none",
    missing = if (anyNA(case$data)) "ml" else "listwise"
  ))
}

lavaan_is_singular <- function(reference) {
  information <- lavaan::lavInspect(reference, "information.expected")
  basis <- reference@Model@eq.constraints.K
  if (length(basis) > 0) information <- crossprod(basis, information %*% basis)
  rcond(stats::cov2cor(information)) < 1e-9
}

# A refusal for want of identification must be borne out by lavaan's information.
judge_refusal <- function(message, case) {
  if (grepl("Name the term in `partial`", message)) return("refused: values conflict with `equal`")
  is_right <- grepl("not identified", message) && lavaan_is_singular(lavaan_of_case(case))
  if (is_right) "refused: not identified" else paste("WRONG refusal:", message)
}

# "same", or else the reason.
compare_with_lavaan <- function(seed) {
  case <- random_case(seed)
  fit <- tryCatch(latentmix_error = conditionMessage, fit_cfa(
    case$model, case$data, group = case$group, group_order = case$order, equal = case$equal, partial = case$partial,
    identification = if (case$is_unit) "variance" else "marker"
  ))
  if (is.character(fit)) return(judge_refusal(fit, case))
  reference <- lavaan_of_case(case)
  if (!lavaan::lavInspect(reference, "converged")) return("lavaan did not converge")
  expected <- lavaan::fitMeasures(reference, c("df", "logl"))
  gaps <- c(fit_indices(fit)$df[1], fit$loglik) - expected
  if (gaps[1] == 0 && abs(gaps[2]) < 0.005) "same" else sprintf("WRONG: df by %g, likelihood by %.3f", gaps[1], gaps[2])
}
