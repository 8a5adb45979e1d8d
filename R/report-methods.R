# The methods paragraph: the facts about a fit that reviewers ask for.

methods_paragraph <- function(fit, results) {
  paste(c(
    data_sentences(fit),
    estimation_sentences(fit),
    error_sentence(fit),
    unique(unlist(lapply(results, result_sentence))),
    sprintf(
      "The analysis used latentmix %s (%s) in R %s%s.", fit[["version"]] %||% installed_version(),
      own_citation()$text, getRversion(),
      if (is.null(fit$seed)) "" else paste(", with seed", format(fit$seed, scientific = FALSE))
    )
  ), collapse = " ")
}

installed_version <- function() {
  unname(getNamespaceVersion("latentmix"))
}

data_sentences <- function(fit) {
  problem <- fit$problem
  variables <- sprintf("%s (%s)", count_of(length(fit$variables), "variable"), enumerate(fit$variables, 30))
  if (isFALSE(problem$family$has_rows)) {
    return(sprintf("We modelled the summary moments of %s for %s.", variables, count_of(fit$n, "case")))
  }
  cases <- if (is.null(problem$units)) {
    count_of(fit$n, "case")
  } else {
    sprintf("%s in %s, whose rows shared a class", count_of(row_total(problem), "row"), count_of(fit$n, "unit"))
  }
  reasons <- Filter(function(count) count > 0, vapply(unusable_rows(problem), sum, 0))
  is_missing <- do.call(cbind, lapply(usable_columns(problem), is.na))
  c(
    sprintf("We modelled %s for %s.", variables, cases),
    if (length(reasons) > 0) {
      sprintf(
        "We left out %s%s.", enumerate(paste(count_of(reasons, "row"), "with", names(reasons))),
        if (length(reasons) > 1) sprintf(" (%s in all)", format_count(sum(row_weights(problem) == 0))) else ""
      )
    },
    if (any(is_missing)) {
      sprintf(
        "%s (%.1f%%), in %s, %s handled by full-information maximum likelihood, which assumes that %s.",
        count_of(sum(is_missing), "missing value"), 100 * mean(is_missing),
        count_of(sum(rowSums(is_missing) > 0), "row"), if (sum(is_missing) == 1) "was" else "were",
        "values are missing at random"
      )
    } else {
      "The analysed rows had no missing values."
    },
    if (!is.null(problem$weights)) sprintf("Rows had %s weights.", if (problem$frequencies) "frequency" else "sampling")
  )
}

estimation_sentences <- function(fit) UseMethod("estimation_sentences")

#' @export
estimation_sentences.default <- function(fit) {
  c(model_sentences(fit), search_sentences(fit), choice_sentences(fit))
}

model_sentences <- function(fit) {
  problem <- fit$problem
  family <- family_of(problem)
  fitted <- fit$candidates[is_fitted(fit$candidates)]
  # The fit with the most classes shows all that varies between them.
  examples <- fitted[!duplicated(field(fitted, "model", ""), fromLast = TRUE)]
  words <- vapply(examples, function(one) family$describe_model(choose_fit(fit, one$classes, one$model)), "")
  words <- gsub("`", "", words, fixed = TRUE)
  models <- if (length(words) > 1) {
    paste(", under the specifications", enumerate(sprintf("%s (%s)", field(examples, "model", ""), words), Inf))
  } else {
    sprintf(" (%s)", words)
  }
  counts <- sort(unique(field(fit$candidates, "classes", 0L)))
  is_run <- length(counts) > 2 && all(diff(counts) == 1)
  estimator <- if (is.null(problem$priors)) "maximum likelihood" else "the posterior mode under a conjugate prior"
  c(
    sprintf(
      "%s models with %s %s were estimated by %s%s.", sub(" model$", "", family$title(fit)),
      if (is_run) paste(min(counts), "to", max(counts)) else enumerate(counts, Inf),
      if (identical(counts, 1L)) "class" else "classes", estimator, models
    ),
    family$sentences(fit),
    if (!is.null(fit$design)) {
      sprintf("Class was regressed on %s in the same step.", enumerate(attr(fit$design$terms, "term.labels"), 30))
    },
    if (!is.null(problem$rounding)) "Rounded scores entered the likelihood as intervals.",
    if (!is.null(problem$constraints)) {
      sprintf("There were %s on means or covariances.", count_of(length(problem$constraints), "constraint"))
    }
  )
}

search_sentences <- function(fit) {
  candidate <- chosen_candidate(fit)
  several <- Filter(function(one) one$classes > 1, fit$candidates)
  starts <- vapply(several, function(one) as.double(one$starts %||% 0), 0)
  unfitted <- sum(!is_fitted(fit$candidates))
  c(
    if (length(several) > 1 && max(starts) > 1) {
      sprintf(
        "The %d models with several classes were searched from %s in all; only the most promising ran to convergence.",
        length(several), count_of(sum(starts), "start")
      )
    },
    if (length(several) > 0 && is.null(fit$problem$guard)) "Solutions in which a class collapsed were set aside.",
    if (unfitted > 0) sprintf("%s had no admissible solution.", count_of(unfitted, "model")),
    sprintf(
      "For the retained model, the best log-likelihood (%.3f) was reached by %s of %s%s.", fit$loglik,
      format_count(candidate$maxima$count[1]), count_of(candidate$starts, "start"),
      if (!candidate$converged) {
        ", but did not converge"
      } else if (fit$classes > 1 && candidate$maxima$count[1] == 1) {
        ", so it was not replicated"
      } else {
        ""
      }
    )
  )
}

choice_sentences <- function(fit) {
  table <- fit_table(fit)
  row <- table[fit$chosen, ]
  by <- default_criterion(fit$problem)
  best <- table[best_row(table, by), ]
  label <- function(row) {
    code <- if (any(table$model != row$model)) paste0(row$model, " ") else ""
    sprintf("the %smodel with %s", code, count_of_classes(row$classes))
  }
  c(
    sprintf(
      "We retained %s (%s, BIC = %.1f%s)%s.", label(row), count_of(row$npar, "parameter"), row$BIC,
      if (is.na(row$entropy)) "" else sprintf(", entropy = %.2f", row$entropy),
      if (nrow(table) > 1 && !is.na(fit$chosen_by)) paste(", which was best by", fit$chosen_by) else ""
    ),
    if (by == "dBIC") "dBIC is BIC adjusted for the design effect of the weights (after Lumley & Scott, 2015).",
    if (best[[by]] < row[[by]] - 1e-6) sprintf("%s was lowest for %s (%.1f).", by, label(best), best[[by]])
  )
}

error_sentence <- function(fit) {
  if (is.null(available_covariance(fit))) return(NULL)
  if (check_covariance_type(covariance_types, fit) != "robust") return("Standard errors assume normal data.")
  clusters <- cluster_count(fit$problem)
  allowance <- if (clusters > 0) paste(" that allow for", count_of(clusters, "cluster"))
  paste0("Standard errors are robust (sandwich) estimates", allowance, ".")
}

result_sentence <- function(result) {
  if (inherits(result, "latentmix_boot_lrt")) {
    sprintf(
      "Class counts were compared by parametric bootstrap likelihood ratio tests with up to %s each (seed %s).",
      count_of(max(result$replicates + result$failed), "replicate"), format(attr(result, "seed"), scientific = FALSE)
    )
  } else if (is_lmr_table(result)) {
    "Class counts were compared by Vuong-Lo-Mendell-Rubin tests."
  } else if (inherits(result, "latentmix_three_step")) {
    method <- sprintf("the three-step %s method, with %s assignment", result$method, result$assignment)
    if (result$method == "evidence") method <- "a stepwise method that allows for each case's own classification error"
    terms <- unique(sub("^class ~ ", "", result$overall$term))
    sprintf("Classes were related to %s by %s.", enumerate(terms, 30), method)
  } else if (inherits(result, "latentmix_crossed")) {
    sprintf(
      "Class shares by %s were estimated by the two-step method, which allows for classification error.",
      enumerate(result$tests$variable, 30)
    )
  }
}

is_lmr_table <- function(result) {
  inherits(result, "latentmix_table") && "lmr_statistic" %in% names(result)
}
