# Covariates on class: from a formula to the columns of a design matrix.

# Built from symbols, so that a name is never read as code.
formula_of_columns <- function(names, frame) {
  check_columns_exist(names, frame, "data")
  stats::as.formula(call("~", Reduce(function(a, b) call("+", a, b), lapply(names, as.name), 1)), baseenv())
}

check_covariate_formula <- function(covariates, frame) {
  if (is.character(covariates)) covariates <- formula_of_columns(covariates, frame)
  if (!inherits(covariates, "formula") || length(covariates) != 2 || length(all.vars(covariates)) == 0) {
    fail("argument", "`covariates` must be a one-sided formula, such as `~ age + l1`.")
  }
  check_columns_exist(all.vars(covariates), frame, "data")
  terms <- explain_design_error(stats::terms(covariates))
  is_plain <- attr(terms, "intercept") == 1 && is.null(attr(terms, "offset")) && !"|" %in% all.names(covariates)
  if (!is_plain || length(attr(terms, "term.labels")) == 0) {
    fail("argument", "`covariates` needs a term and the intercept, and can have no offset or random effect.")
  }
  terms
}

check_not_indicators <- function(names, variables) {
  used <- intersect(names, variables)
  if (length(used) > 0) {
    fail("argument", "%s defines the classes, so it cannot also be related to them.", quote_names(used))
  }
}

# Labels on all values make categories, unless the design knows better. A blank is a missing value.
read_covariate <- function(column, name, is_numeric = FALSE) {
  if (inherits(column, "haven_labelled")) {
    labels <- attr(column, "labels")
    column <- drop_spss_missing(column)
    if (!is_numeric && all(column %in% c(labels, NA))) column <- factor(column, labels, names(labels))
  }
  if (is.numeric(column)) return(read_indicator(column, name))
  if (!is.character(column) && !is.factor(column)) return(column)
  distinct <- if (is.factor(column)) levels(column) else unique(column)
  text <- clean_text(distinct)
  if (is.character(column)) check_not_numbers(text, name)
  cleaned <- factor(text, if (is.factor(column)) unique(text) else sort(unique(text), method = "radix"))
  cleaned[if (is.factor(column)) as.integer(column) else match(column, distinct)]
}

# Numbers that were read as text would silently become a category each.
check_not_numbers <- function(text, name) {
  values <- unique(text[!is.na(text)])
  if (length(values) > 5 && mean(grepl("^[-+]?[0-9][0-9., ]*%?$", values, useBytes = TRUE)) > 0.5) {
    fail("data", "Column `%s` is not numeric: %s For categories, make it a factor.", name, explain_non_numeric(text))
  }
}

covariate_frame <- function(design, frame) {
  names <- all.vars(design$terms)
  new_frame(Map(read_covariate, unclass(frame)[names], names, names %in% design$numeric), nrow(frame))
}

evaluate_terms <- function(design, values) {
  explain_design_error(stats::model.frame(design$terms, values, na.action = stats::na.pass))
}

# The design `matrix`, and the `design` that is needed to build it again.
new_design <- function(covariates, frame, is_used) {
  learn_design(check_covariate_formula(covariates, frame), frame, is_used)
}

learn_design <- function(terms, frame, is_used) {
  design <- list(terms = terms)
  values <- covariate_frame(design, frame)
  design$numeric <- names(Filter(is.numeric, values))
  is_used <- is_used & stats::complete.cases(values)
  # Terms such as poly() learn their constants here.
  of_used <- function(frame) if (all(is_used)) frame else frame[is_used, , drop = FALSE]
  design$terms <- stats::terms(evaluate_terms(design, of_used(values)))
  model_frame <- evaluate_terms(design, values)
  used <- of_used(model_frame)
  is_constant <- !vapply(used, has_variation, TRUE)
  if (any(is_constant)) {
    fail(
      "data", "The covariate %s does not vary, or is missing, in the rows that are used.",
      quote_names(names(which(is_constant)))
    )
  }
  design$levels <- stats::.getXlevels(design$terms, droplevels(used))
  if (sum(lengths(design$levels)) > limits$covariates) {
    fail("limit", "The covariate `%s` has too many levels.", names(which.max(lengths(design$levels))))
  }
  check_design_width(design, model_frame)
  matrix <- coded_matrix(design, values, model_frame)
  check_design_rank(if (all(is_used)) matrix else matrix[is_used, , drop = FALSE])
  list(design = design, matrix = matrix)
}

# In the terms' `factors`, 1 stands for contrasts and 2 for a column for every level.
check_design_width <- function(design, model_frame) {
  factors <- attr(design$terms, "factors")
  if (length(factors) == 0) return(invisible())
  levels <- lengths(design$levels[names(model_frame)])
  widths <- ifelse(levels > 0, levels, vapply(model_frame, NCOL, 0))
  count <- sum(apply(factors, 2, function(codes) prod((widths - (levels > 0 & codes == 1))[codes > 0])))
  if (count > limits$covariates) {
    template <- "The formula has %s coefficients; the limit is %d. Merge levels, or drop interactions."
    fail("limit", template, format(count, big.mark = ","), limits$covariates)
  }
}

has_variation <- function(column) {
  count <- function(values) NROW(unique(stats::na.omit(values)))
  count(utils::head(column, 20)) > 1 || count(column) > 1
}

explain_design_error <- function(code) {
  tryCatch(suppressWarnings(code), error = function(error) {
    if (inherits(error, "latentmix_error")) stop(error)
    fail("data", "The formula cannot be evaluated: %s", conditionMessage(error))
  })
}

# A row for every row of `frame`, with NA where a covariate is missing or has an unknown level.
design_matrix <- function(design, frame) {
  values <- covariate_frame(design, frame)
  coded_matrix(design, values, evaluate_terms(design, values))
}

coded_matrix <- function(design, values, model_frame) {
  factors <- names(design$levels)
  recode <- function(column, levels) {
    if (identical(levels(column), levels) && !is.ordered(column)) column else factor(column, levels, ordered = FALSE)
  }
  model_frame[factors] <- Map(recode, model_frame[factors], design$levels)
  contrasts <- lapply(design$levels, function(levels) "contr.treatment")
  matrix <- explain_design_error(stats::model.matrix(design$terms, model_frame, if (length(factors) > 0) contrasts))
  rownames(matrix) <- NULL
  is_undefined <- if (!is.finite(sum(matrix))) is.infinite(matrix) | (is.nan(matrix) & stats::complete.cases(values))
  if (any(is_undefined)) {
    at <- which(is_undefined, arr.ind = TRUE)[1, ]
    fail("data", "The covariate `%s` is not finite in row %d.", colnames(matrix)[at[2]], at[1])
  }
  matrix
}

check_design_rank <- function(matrix) {
  check_count(ncol(matrix), "covariates", limits$covariates)
  decompose <- function(rows) qr(if (anyNA(rows)) stats::na.omit(rows) else rows, tol = 1e-6)
  # Some of the rows are mostly enough to show that no column is redundant.
  decomposition <- decompose(matrix[seq(1, nrow(matrix), by = ceiling(nrow(matrix) / 2000)), , drop = FALSE])
  if (decomposition$rank < ncol(matrix)) decomposition <- decompose(matrix)
  redundant <- colnames(matrix)[decomposition$pivot[-seq_len(decomposition$rank)]]
  if (length(redundant) > 0) {
    fail(
      "data", "The covariate %s is constant or determined by the others. Leave it out, or centre it.",
      quote_names(redundant)
    )
  }
}

design_columns <- function(design, frame) {
  if (!is.null(design)) matrix_columns(design_matrix(design, frame), "")
}

# Checks that new rows can go through the design that was learnt from `fitted`.
check_new_covariates <- function(design, frame, fitted) {
  check_columns_exist(all.vars(design$terms), frame, "newdata")
  check_row_by_row(design, covariate_frame(design, fitted))
  model_frame <- evaluate_terms(design, covariate_frame(design, frame))
  for (name in names(design$levels)) {
    unknown <- setdiff(as.character(model_frame[[name]]), c(design$levels[[name]], NA))
    if (length(unknown) > 0) fail("data", "`%s` has the new level %s.", name, quote_names(unknown))
  }
  is_filled <- !vapply(model_frame, function(column) all(is.na(column)), TRUE)
  explain_design_error(stats::.checkMFClasses(attr(design$terms, "dataClasses"), model_frame[is_filled]))
}

# A term such as `age - mean(age)` would mean something else on new rows.
check_row_by_row <- function(design, values) {
  half <- seq_len(ceiling(nrow(values) / 2))
  as_text <- function(model_frame) lapply(model_frame, as.character)
  together <- as_text(evaluate_terms(design, values)[half, , drop = FALSE])
  differs <- !mapply(identical, together, as_text(evaluate_terms(design, values[half, , drop = FALSE])))
  if (any(differs)) {
    fail("data", "%s depends on the other rows. Make it a column, and fit again.", quote_names(names(which(differs))))
  }
}

# Each row's class probabilities; `logits` is terms by classes.
class_probabilities <- function(design_matrix, logits) {
  log_odds <- design_matrix %*% logits
  odds <- exp(log_odds - log_odds[cbind(seq_len(nrow(log_odds)), modal_class(log_odds))])
  odds / rowSums(odds)
}
