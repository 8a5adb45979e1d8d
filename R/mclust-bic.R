#' Tables of criteria in mclust's form
#'
#' `mclustBIC()` and `mclustICL()` fit each model with each number of classes, and
#' `mclustLoglik()` turns a table into log-likelihoods. `mclustBICupdate()` keeps the best fit in
#' each cell of several tables. A table carries its fits, so nothing is fitted twice.
#'
#' Here BIC is 2 LL - p log(n), and ICL adds twice the sum of the logs of each row's largest
#' class probability. Higher is better, unlike in [fit_table()].
#'
#' @inheritParams Mclust
#' @inheritParams me
#' @param BIC,object A table. `BIC` may be `NULL`.
#' @param ... For `mclustBICupdate()`, more tables of the same data. For `mclustICL()`, more
#'   arguments of `mclustBIC()`. Otherwise it must be empty.
#' @return A matrix with a row for each number of classes and a column for each model, and `NA`
#'   where there is no admissible fit. The settings are among its attributes.
#' @seealso [mclustModel()] to take a fit from a table.
#' @examples
#' table <- mclustBIC(faithful, 1:3, c("EEE", "VVV"))
#' table
#' mclustLoglik(table)
#' mclustBICupdate(table, mclustBIC(faithful, 4, "EEE"))
#' @export
# nolint start: object_name_linter.
mclustBIC <- function(data, G = NULL, modelNames = NULL, prior = NULL, control = emControl(),
                      initialization = list(hcPairs = NULL, subset = NULL, noise = NULL), Vinv = NULL,
                      warn = mclust.options("warn"), x = NULL, verbose = interactive(), ...) {
  # nolint end
  check_no_dots(...)
  settings <- list(
    prior = prior, control = control, initialization = initialization, Vinv = Vinv, warn = warn
  )
  bic_table(read_fit_data(data), G, modelNames, settings, x, verbose)
}

#' @rdname mclustBIC
#' @export
# nolint start: object_name_linter.
mclustICL <- function(data, G = NULL, modelNames = NULL,
                      initialization = list(hcPairs = NULL, subset = NULL, noise = NULL), x = NULL, ...) {
  # nolint end
  table <- mclustBIC(data, G, modelNames, initialization = initialization, x = x, ...)
  new_criterion_table(table_fits(table), "ICL")
}

#' @rdname mclustBIC
#' @export
mclustLoglik <- function(object, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  new_criterion_table(table_fits(object), "loglik")
}

#' @rdname mclustBIC
#' @export
mclustBICupdate <- function(BIC, ...) { # nolint: object_name_linter.
  tables <- Filter(length, list(BIC, ...))
  for (table in tables) {
    if (!inherits(table, "mclustBIC")) fail("argument", "Only results of mclustBIC() can be merged.")
  }
  Reduce(merge_tables, tables)
}

merge_tables <- function(first, second) {
  other <- table_fits(second)
  fits <- check_same_data(table_fits(first), other$problem$columns)
  if (!identical(likelihood_settings(fits$settings), likelihood_settings(other$settings))) {
    fail("argument", "The tables differ in `prior`, `equalPro` or noise, so they cannot be merged.")
  }
  # Most turns of a restart loop bring nothing new.
  has_same_cells <- identical(dimnames(first), dimnames(second))
  if (has_same_cells && isTRUE(all(is.na(second) | c(second) <= c(first) + 1e-9))) return(first)
  fits$candidates <- best_candidates(c(fits$candidates, other$candidates))
  fits$problem$priors <- unique(c(fits$problem$priors, other$problem$priors))
  fits$counts <- sort(union(fits$counts, other$counts))
  fits$models <- union(fits$models, other$models)
  new_criterion_table(fits, "BIC")
}

read_fit_data <- function(data) {
  read <- read_mclust_data(data)
  if (!is.null(dim(data))) in_mclust_terms(check_no_identifier(read$columns))
  check_no_summary_row(new_frame(read$columns), names(read$columns))
  warn_missing_codes(read$columns)
  warn_repeated_rows(read$columns)
  read
}

bic_table <- function(data, counts, models, settings, earlier, verbose) {
  fits <- if (!is.null(earlier)) check_same_data(table_fits(earlier), data$columns)
  models <- check_mclust_models(
    models %||% fits$models %||% default_models(data, settings), length(data$columns)
  )
  settings <- check_fit_settings(settings, data, models, fits$settings)
  counts <- check_mclust_counts(counts %||% fits$counts, has_noise = !is.null(settings$Vinv))
  fits <- with_progress_bar(verbose, complete_fits(fits, data, models, counts, settings))
  table <- new_criterion_table(fits, "BIC")
  if (anyNA(table)) {
    in_mclust_terms(check_independent(fits$candidates, data["columns"]))
    if (settings$warn) warn_unfitted(fits$candidates[is.na(table)])
  }
  table
}

default_models <- function(data, settings) {
  if (length(data$columns) == 1) return(c("E", "V"))
  models <- mclust_settings()$emModelNames
  if (length(data$columns[[1]]) <= length(data$columns)) models <- models[is_diagonal_model(models)]
  if (is.null(settings$prior)) models else setdiff(models, models_without_prior)
}

check_mclust_counts <- function(counts, has_noise) {
  counts <- counts %||% c(if (has_noise) 0, 1:9)
  has_zero <- has_noise && is.numeric(counts) && 0 %in% counts
  if (has_zero) counts <- counts[counts != 0]
  c(if (has_zero) 0L, which(tabulate(check_counts(counts, "G", limits$classes)) > 0))
}

check_fit_settings <- function(settings, data, models, earlier) {
  settings$control <- check_em_control(settings$control, models)
  settings$initialization <- check_initialization(settings$initialization, length(data$columns[[1]]))
  settings$warn <- check_warn(settings$warn)
  if (!is.null(earlier)) return(inherit_settings(settings, earlier))
  if (!is.null(settings$initialization$noise)) {
    settings$Vinv <- check_density(settings$Vinv %||% hypvol(data_matrix(data), reciprocal = TRUE))
  } else if (!is.null(settings$Vinv)) {
    fail("argument", "`Vinv` needs a first guess of the noise: `initialization = list(noise = rows)`.")
  }
  settings
}

# An earlier table decides the settings, so different ones could have no effect.
inherit_settings <- function(settings, earlier) {
  defaults <- list(control = emControl(), initialization = check_initialization(NULL, 1))
  for (name in c("prior", "control", "initialization", "Vinv")) {
    if (!identical(settings[[name]], defaults[[name]]) && !identical(settings[[name]], earlier[[name]])) {
      fail("argument", "`%s` differs from that of the table `x`. Leave out one or the other.", name)
    }
  }
  earlier$warn <- settings$warn
  earlier
}

likelihood_settings <- function(settings) {
  list(settings$prior, settings$control$equalPro, settings$Vinv)
}

# Adds the candidates that `fits` lacks, and drops those that were not asked for.
complete_fits <- function(fits, data, models, counts, settings) {
  problem <- list(columns = data$columns)
  if (settings$control$equalPro) problem$equal <- TRUE
  if (!is.null(settings$Vinv)) problem$noise <- log(settings$Vinv)
  problem$priors <- engine_priors(settings$prior, data, models, union(1L, counts[counts > 0]))
  cells <- table_cells(models, counts)
  candidates <- fits$candidates
  if (counts[1] == 0) candidates <- c(candidates, with_keys(lapply(models, noise_candidate, problem)))
  is_new <- !cells$key %in% names(candidates)
  if (any(is_new)) {
    fits <- fit_grid(
      problem, unique(cells$model[is_new]), unique(cells$classes[is_new]), settings$control,
      settings$initialization
    )
    candidates <- c(candidates, lapply(with_keys(fits$candidates), apply_eps, settings$control$eps))
  }
  fits[c("candidates", "problem", "models", "counts", "settings", "rows")] <- list(
    candidates[cells$key], problem, models, counts, settings, data$rows
  )
  fits
}

table_cells <- function(models, counts) {
  model <- rep(models, each = length(counts))
  classes <- rep(counts, length(models))
  list(model = model, classes = classes, key = sprintf("%s,%s", model, classes))
}

noise_candidate <- function(model, problem) {
  list(
    model = model, classes = 0L, loglik = sample_size(problem) * problem$noise, npar = 1L, modal_entropy = 0
  )
}

table_fits <- function(table) {
  attr(table, "fits", exact = TRUE) %||%
    fail("argument", "This needs a table from latentmix's mclustBIC(), which carries its fits.")
}

check_same_data <- function(fits, columns) {
  if (!identical(unname(fits$problem$columns), unname(columns))) {
    fail("data", "The table was computed from other data.")
  }
  fits
}
