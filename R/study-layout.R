# The sources of an analysis's columns in a sample, by their names in the template of study-plan.R. A column
# is drawn afresh, or is in the `pool` of the population's rows, or has NA if only R can make it.

sample_layout <- function(spec, template) {
  problem <- spec$problem
  family <- family_of(problem)
  role <- function(values, name, kinds = NULL) {
    if (is.null(values)) return(NULL)
    if (isTRUE(name %in% template$pooled)) return(list(pool = as.double(values)))
    source <- if (length(name) == 1) column_source(values, name, template)
    if (is.list(source) && isTRUE(source$drawn %in% kinds)) source else NA
  }
  is_plain <- c(
    vapply(list(spec$design, problem$family$design), is_plain_design, TRUE, template),
    unlist(lapply(problem$family$offsets, all.vars)) %in% template$pooled,
    family$given_names(spec) %in% c(template$pooled, plain_names(problem$given)),
    spec$variables %in% c(template$pooled, names(template$drawn))
  )
  list(
    columns = if (all(is_plain)) column_sources(problem$columns, template) else NA,
    given = column_sources(problem$given, template), covariates = column_sources(problem$covariates, template),
    labels = role(problem$labels, spec$roles$group, "class"), units = role(problem$units, spec$roles$unit, "unit"),
    clusters = role(problem$clusters, spec$roles$cluster, "unit"), weights = role(problem$weights, spec$roles$weights),
    frequencies = problem$frequencies, raw = problem$raw, rounding = problem$rounding
  )
}

step_layout <- function(steps, template) {
  request <- steps$request
  is_known <- names(request$outcomes) %in% c(template$pooled, names(template$drawn))
  request[c("covariates", "outcomes")] <- lapply(request[c("covariates", "outcomes")], column_sources, template)
  if (all(is_known) && is_plain_design(steps$design, template)) request else NA
}

column_sources <- function(columns, template) {
  unname(Map(column_source, columns, plain_names(columns), list(template)))
}

# An analysis may recode a column, as by numbering its categories otherwise.
column_source <- function(values, name, template) {
  drawn <- template$drawn[[name]]
  if (is.null(drawn)) return(if (name == "(Intercept)") list(drawn = "ones") else list(pool = values))
  is_same <- is.null(drawn$values) || all(abs(values - drawn$values) <= 1e-12 * abs(values), na.rm = TRUE)
  if (is_same) drawn$source else NA
}

# Whether each term is a number that is drawn, or is made from pooled columns row by row.
is_plain_design <- function(design, template) {
  if (is.null(design)) return(TRUE)
  is_plain <- function(term) {
    all(all.vars(term) %in% template$pooled) ||
      (is.name(term) && as.character(term) %in% intersect(design$numeric, names(template$drawn)))
  }
  learns <- !identical(attr(design$terms, "predvars"), attr(design$terms, "variables")) ||
    !is.null(rlang::catch_cnd(check_row_by_row(design, covariate_frame(design, template$frame)), "error"))
  !learns && all(vapply(lapply(attr(design$terms, "term.labels"), str2lang), is_plain, TRUE))
}

has_gap <- function(layout) {
  identical(layout, NA) || (is.list(layout) && any(vapply(layout, has_gap, TRUE)))
}
