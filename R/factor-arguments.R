# What to write in place of lavaan's arguments.

lavaan_advice <- c(
  std.lv = "For `std.lv = TRUE`, use `identification = \"variance\"`.",
  auto.fix.first = "Use `identification = \"variance\"`, or free a loading with `NA*x1`.",
  missing = "Leave it out: missing values are handled by full-information ML. For complete rows only, use `na.omit()`.",
  se = "Choose the standard errors afterwards, with `type` in summary(), tidy() or vcov().",
  bootstrap = "Use `confint(fit, method = \"bootstrap\")`.",
  orthogonal = "Fix the covariances in the model, as in `f ~~ 0*g`.",
  ordered = "Indicators are continuous here. For classes of ordered items, use fit_mixture().",
  sampling.weights = "Use `weights`, with `weight_type = \"sampling\"`.",
  std.ov = "Scale the data first, or see standardized_solution().",
  fixed.x = "Leave it out: the model is conditional on its covariates. To model one, state its variance, `x ~~ x`.",
  int.lv.free = "Free the factor means in the model, as in `i + s ~ NA*1`.",
  int.ov.free = "Fix the intercepts in the model, as in `y1 + y2 ~ 0*1`.",
  constraints = "Give equal parameters one label in the model, as in `a*x1 + a*x2`.",
  start = "Give start values in the model, as in `start(0.5)*x1`."
)

cfa_advice <- c(
  lavaan_advice, information = lavaan_advice[["se"]], conditional.x = lavaan_advice[["fixed.x"]],
  test = "Leave it out: fit_indices() gives the standard and the scaled test.",
  group.equal = "Use `equal`, as in `equal = c(\"loadings\", \"intercepts\")`.", group.partial = "Use `partial`.",
  group.label = "Use `group_order`.", meanstructure = "Use `mean_structure`.", sample.cov = "Use `covariances`.",
  sample.mean = "Use `means`.", sample.nobs = "Use `n`."
)

fmm_advice <- function() {
  share <- function(names, advice) stats::setNames(rep(advice, length(names)), names)
  c(
    lavaan_advice, information = lavaan_advice[["se"]], conditional.x = lavaan_advice[["fixed.x"]],
    share(c("group.equal", "group.partial", "equal", "partial"), "Classes share all that `varying` does not name."),
    share(c("group", "group.label"), "For known groups, use fit_cfa(). To predict class from them, use `covariates`."),
    share(c("meanstructure", "mean_structure"), "Leave it out: a mixture always has a mean structure."),
    share(c("sample.cov", "sample.mean", "sample.nobs"), "A mixture needs the rows, as `data`."),
    estimator = "Leave it out: a mixture is fitted by ML, with robust standard errors.",
    test = "To test the number of classes, use boot_lrt()."
  )
}

check_no_lavaan_arguments <- function(names, caller, advice) {
  known <- intersect(names, names(advice))
  if (length(known) == 0) return(invisible())
  fail("argument", "%s", paste(sprintf("%s() has no `%s`. %s", caller, known, advice[known]), collapse = "\n"))
}

check_estimator <- function(estimator) {
  if (is.character(estimator) && identical(toupper(estimator), "MLR")) {
    fail("argument", "Use `estimator = \"ML\"`, the default: it gives MLR's standard errors and scaled test.")
  }
  check_choice(estimator, "estimator", c("ML", "ULS"))
}
