# What a report holds, in order: see render_blocks().

figure_captions <- c(
  density = "The observed and the fitted distribution", profiles = "Mean profiles", items = "Response probabilities",
  regression = "Fitted regressions", loadings = "Factor loadings", criteria = "Criteria by number of classes",
  uncertainty = "Certainty of the assignments"
)

report_blocks <- function(fit, results) {
  fit$covariance <- available_covariance(fit)
  if (is.null(names(results))) names(results) <- character(length(results))
  if (!any(vapply(results, is_class_test, TRUE))) results <- c(results, default_tests(fit))
  is_test <- vapply(results, is_class_test, TRUE)
  blocks_of <- function(results) do.call(c, unname(Map(result_blocks, results, names(results))))
  figures <- function(what) lapply(what, function(one) new_figure(figure_captions[[one]], plot(fit, one)))
  summary <- summary(fit)
  methods <- methods_paragraph(fit, results)
  references <- sort(c(own_citation()$full, cited_works(methods)))
  cautions <- unique(c(summary$concerns, unlist(lapply(results, result_notes))))
  c(
    list("# Method", escape_markdown(methods), "# Model fit"),
    fit_section(fit, summary$indices),
    if (length(unique(field(fit$candidates, "classes", 0L))) > 1) figures("criteria"),
    blocks_of(results[is_test]),
    list("# Estimates"), result_tables(replace(summary, "indices", list(NULL))),
    figures(family_of(fit$problem)$plots(fit)),
    if (fit$classes > 1 && !is.null(summary$sizes)) {
      c(
        list("# Classification", classification_table(diagnostics(fit))), figures("uncertainty"),
        covariate_figures(fit, fit$design)
      )
    },
    if (!all(is_test)) c(list("# Further results"), blocks_of(results[!is_test])),
    if (length(cautions) > 0) list("# Cautions", markdown_list(cautions)),
    if (length(references) > 1) "# References" else "# Reference",
    as.list(escape_markdown(references))
  )
}

fit_section <- function(fit, indices) UseMethod("fit_section")

#' @export
fit_section.default <- function(fit, indices) result_tables(fit)

new_figure <- function(caption, plot) {
  list(caption = caption, plot = plot)
}

# Up to one class more than the fit has. None where the table has no such pair of class counts, or
# the rows cannot be simulated.
default_tests <- function(fit) {
  counts <- field(fit$candidates, "classes", 0L)
  none <- function(error) NULL
  tryCatch(
    list(boot_lrt(fit, 99, fit$model, unique(counts[counts <= fit$classes + 1]), seed = fit$seed %||% 1)),
    latentmix_error_argument = none, latentmix_error_limit = none
  )
}

result_blocks <- function(result, name) {
  if (inherits(result, "ggplot")) return(list(new_figure(if (nzchar(name)) name, result)))
  tables <- result_tables(result)
  if (nzchar(name)) tables[[1]]$caption <- name
  c(tables, if (inherits(result, "latentmix_boot_lrt") && any(result$replicates > 0)) {
    list(new_figure("Bootstrap distributions", plot(result)))
  } else if (inherits(result, "latentmix_crossed")) {
    list(new_figure("Classes by known groups", plot(result)))
  } else if (inherits(result, "latentmix_three_step")) {
    design <- result$membership$design
    if (is.null(design)) list(new_figure("Outcomes by class", plot(result))) else covariate_figures(result, design)
  })
}

# Up to four. A term that depends on the other rows, such as `rank(age)`, has no curve.
covariate_figures <- function(result, design) {
  draw <- function(name) {
    plot <- if (inherits(result, "latentmix_fit")) plot_covariate(result, name) else plot(result, name)
    new_figure(paste("Class probabilities by", name), plot)
  }
  tryCatch(lapply(utils::head(all.vars(design$terms), 4), draw), latentmix_error_data = function(error) NULL)
}
