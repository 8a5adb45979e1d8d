#' Plan a sample size by simulation
#'
#' Estimates, for samples of several sizes from a population or a pilot fit, the chance of finding
#' its classes or of detecting an effect, and the size at which that chance reaches `power`.
#'
#' With K classes, a criterion finds them if it chooses K among 1 to K + 1, and the bootstrap test
#' if it rejects K - 1 in favour of K. An effect is detected if its Wald test rejects 0 in the fit
#' with K classes. A replication that fails, or is inadmissible, counts as a miss.
#'
#' The size is interpolated on the power curve, made monotone. Its interval is where the curve's
#' 95% Monte Carlo limits cross `power`; it takes the population as known. A small pilot tends to
#' overstate how far apart its classes are, so try a more modest population too.
#'
#' @param population A [population_model()], or a fit to a pilot sample.
#' @param by What must find the classes: `"BIC"`, `"saBIC"`, `"bootstrap"`, or another criterion of
#'   [fit_table()].
#' @param effect Instead of `by`, the parameter to detect, named as in [coef()]. With two classes, a
#'   covariate's name stands for its effect on class.
#' @param power The chance that is wanted.
#' @param n The sample sizes to try. By default they are doubled or halved from 200 until `power`
#'   is passed, within 12 to 12,800, and then refined.
#' @param replications The number of samples of each size.
#' @param analysis An [analysis_model()]; by default [fit_mixture()] with its defaults or, for a
#'   population of another `family` or with constraints, its own model. For one stated in lavaan's syntax,
#'   that frees every term but each factor's first loading and the last class's
#'   factor means.
#' @param level The significance level.
#' @param bootstrap The most replicates in each bootstrap test.
#' @inheritParams run_study
#' @return A `latentmix_plan`, which prints and plots. It has the size that is needed, `n`, its
#'   `interval`, and the `curve`: for each size, the `power`, its Monte Carlo error, and the
#'   replications that `failed` out of the `total`. A size outside those tried is `NA`.
#' @examples
#' population <- population_model(list(means = rbind(a = c(0, 2), b = c(0, 2))), logits = c(age = 0.5))
#' plan <- plan_sample_size(population, effect = "age", replications = 50, seed = 1)
#' plan
#' plot(plan)
#' @export
plan_sample_size <- function(population, by = "BIC", effect = NULL, power = 0.8, ..., n = NULL, replications = 500,
                             analysis = NULL, level = 0.05, bootstrap = 99, seed = NULL, threads = NULL) {
  check_no_dots(...)
  if (missing(population)) fail("argument", "`population` is missing.")
  population <- as_population(population)
  if (!is.null(population$problem$clusters)) {
    fail("argument", "Samples are independent rows, which would overstate the power of a design with `cluster`.")
  }
  if (!missing(by) && !is.null(effect)) fail("argument", "Give either `by` or `effect`.")
  goal <- list(power = check_fraction(power, "power"), level = check_fraction(level, "level"))
  goal$classes <- population$classes
  if (is.null(effect)) {
    if (population$classes == 1 || !is.null(population$group)) {
      fail("argument", "The population has one class, or known groups, so name an `effect` to detect.")
    }
    goal$by <- check_choice(by, "by", c(criteria, "bootstrap"))
  } else {
    goal$effect <- effect_term(effect, population)
  }
  analysis <- planned_analysis(analysis, population, goal, bootstrap)
  seed <- check_seed(seed)
  measure <- function(sizes) {
    power_curve(run_study(population, analysis, list(n = sizes), replications, seed = seed, threads = threads), goal)
  }
  if (!is.null(n)) n <- sort(unique(check_counts(n, "n", limits$simulated_values)))
  curve <- if (is.null(n)) search_sizes(measure, goal$power) else measure(n)
  bounds <- wilson_interval(curve$power, curve$total)
  needed <- vapply(list(curve$power, bounds$high, bounds$low), size_at_power, 0, curve$n, goal$power)
  plan <- list(n = needed[1], interval = needed[2:3], curve = curve, goal = goal, seed = seed)
  structure(plan, class = "latentmix_plan")
}

effect_term <- function(effect, population) {
  table <- population_table(population)
  table <- table[table$range == "real", ]
  if (!is_name(effect) || is.na(effect)) fail("argument", "`effect` must be the name of one parameter.")
  terms <- table$term[matches_terms(table$term, effect) | (table$kind == "logit" & table$variable %in% effect)]
  if (length(terms) != 1) {
    fail("argument", "`effect` must be one of %s.", quote_names(if (length(terms) > 1) terms else table$term))
  }
  terms
}

planned_analysis <- function(analysis, population, goal, bootstrap) {
  is_tested <- identical(goal$by, "bootstrap")
  counts <- if (is_tested) goal$classes - 1:0 else if (is.null(goal$by)) goal$classes else seq_len(goal$classes + 1)
  analysis <- analysis %||% if (isTRUE(population$is_stated_factors)) {
    freed_factors(population, counts)
  } else if (has_bare_call(population)) {
    unit <- if (!is.null(population$problem$units)) unit_name(population)
    covariates <- if (!is.null(population$design)) stats::formula(population$design$terms)
    analysis_model(fit_mixture, classes = counts, covariates = covariates, unit = unit)
  } else {
    analysis_model(refit_population, population = population, classes = counts)
  }
  if (!inherits(analysis, "latentmix_analysis")) fail("argument", "`analysis` must be a result of analysis_model().")
  settings <- list(
    three_step = analysis$three_step, bootstrap = if (is_tested) bootstrap, level = goal$level,
    se = analysis$se, keep = goal$effect %||% FALSE
  )
  do.call(analysis_model, c(list(analysis$fit), analysis$arguments, settings), quote = TRUE)
}

# Whether a user would fit the population's samples without naming a family or constraints.
has_bare_call <- function(population) {
  is.null(population$problem$constraints) && family_of(population$problem)$needs_support
}

# The population's own model, fitted to one of its samples.
refit_population <- function(data, population, classes, seed) {
  problem <- population$problem
  problem[c("weights", "frequencies", "clusters")] <- NULL
  if (!is.null(problem$units)) problem$units <- data[[unit_name(population)]]
  rows <- family_of(problem)$read_rows(data, population)
  problem[names(rows)] <- rows
  problem$covariates <- design_columns(population$design, data)
  if (!is.null(population$group)) problem$labels <- as.double(data[[population$group]])
  options <- list(classes = classes, unit = unit_name(population), group = population$group)
  family <- family_of(problem)
  if (family$has_groups) options$classes <- population$classes
  if (!is.null(problem$family$tables)) problem$family <- add_tables(problem$family, union(1L, options$classes))
  control <- if (family$has_groups) em_control(1e-12, 250) else em_control(1e-10)
  grid <- new_grid(problem, population$model, options$classes, control)
  spec <- new_spec(problem, as_plain_frame(data), grid, population$design, options)
  estimate(c(spec, list(seed = seed, class_names = population$group_names %||% "1")), data)
}

power_curve <- function(study, goal) {
  rows <- study$replications
  is_hit <- if (is.null(goal$by)) {
    if (any(rows$converged) && ncol(rows$estimate) == 0) {
      fail("argument", "The `analysis` does not estimate `%s`.", goal$effect)
    }
    rows$admissible & abs(rowSums(rows$estimate / rows$std.error)) > stats::qnorm(1 - goal$level / 2)
  } else {
    chosen <- rows[[criterion_columns(study, goal$by, "by")]]
    rows$admissible & if (goal$by == "bootstrap") chosen >= goal$classes else chosen == goal$classes
  }
  by_size <- function(values) matrix(values %in% TRUE, ncol = nrow(study$conditions))
  new_frame(c(
    list(n = study$conditions$n), means_with_errors(power = by_size(is_hit)),
    list(failed = colSums(by_size(!rows$admissible)), total = colSums(by_size(!logical(nrow(rows)))))
  ))
}

# Goes on until the curve is clearly on both sides of `power`, so that the interval has two ends.
search_sizes <- function(measure, power) {
  add <- function(curve, sizes) {
    curve <- rbind(curve, measure(as.integer(round(sizes))))
    take_rows(curve, order(curve$n))
  }
  is_above <- function() any(wilson_interval(curve$power, curve$total)$low >= power | curve$power == 1)
  is_below <- function() any(wilson_interval(curve$power, curve$total)$high < power | curve$power == 0)
  curve <- add(NULL, 200)
  while (!is_above() && max(curve$n) < 12800) curve <- add(curve, 2 * max(curve$n))
  while (!is_below() && min(curve$n) > 12) curve <- add(curve, min(curve$n) %/% 2)
  guess <- size_at_power(curve$power, curve$n, power)
  near <- setdiff(round(guess * c(0.85, 1, 1.15)), c(curve$n, NA))
  if (length(near) > 0) add(curve, near) else curve
}

wilson_interval <- function(share, total) {
  z <- stats::qnorm(0.975)
  centre <- share + z^2 / (2 * total)
  margin <- z * sqrt(share * (1 - share) / total + z^2 / (4 * total^2))
  list(low = (centre - margin) / (1 + z^2 / total), high = (centre + margin) / (1 + z^2 / total))
}

# Power is close to linear on the probit scale against the root of the size.
size_at_power <- function(curve, sizes, power) {
  curve <- stats::isoreg(curve)$yf
  above <- which(curve >= power)[1]
  if (is.na(above) || above == 1) return(NA_real_)
  edge <- min(0.001, power / 2, (1 - power) / 2)
  probits <- stats::qnorm(pmin(pmax(curve[above - 1:0], edge), 1 - edge))
  ceiling(stats::approx(probits, sqrt(sizes[above - 1:0]), stats::qnorm(power))$y^2 - 1e-8)
}

describe_goal <- function(goal) {
  if (is.null(goal$by)) return(sprintf("to detect `%s` at level %g", goal$effect, goal$level))
  sprintf("to find %s by %s", count_of_classes(goal$classes), sub("bootstrap", "the bootstrap test", goal$by))
}

#' @export
print.latentmix_plan <- function(x, ...) {
  curve <- x$curve
  ends <- paste(c("at most", "over"), format_count(range(curve$n)))
  size <- if (!is.na(x$n)) {
    interval <- ifelse(is.na(x$interval), ends, format_count(x$interval))
    sprintf("%s (Monte Carlo interval: %s to %s)", format_count(x$n), interval[1], interval[2])
  } else {
    ends[1 + (stats::isoreg(curve$power)$yf[1] < x$goal$power)]
  }
  cat(sprintf("Sample size for a power of %g %s: %s\n\n", x$goal$power, describe_goal(x$goal), size))
  curve[c("power", "power_mcse")] <- lapply(curve[c("power", "power_mcse")], format_fixed, 3)
  print(curve, row.names = FALSE)
  print_notes(if (any(curve$failed > 0)) "Replications that failed or were inadmissible count as misses.")
  invisible(x)
}

#' @rdname plan_sample_size
#' @param x A result of `plan_sample_size()`.
#' @export
plot.latentmix_plan <- function(x, ...) {
  check_no_dots(...)
  points <- c(list(along = x$curve$n, value = x$curve$power), wilson_interval(x$curve$power, x$curve$total))
  study_curves(data.frame(points, line = "power")) +
    ggplot2::geom_hline(yintercept = x$goal$power, linetype = "dashed") +
    (if (!is.na(x$n)) ggplot2::geom_vline(xintercept = x$n, linetype = "dashed")) +
    uniform_scales("power") +
    ggplot2::coord_cartesian(ylim = 0:1) +
    ggplot2::labs(x = "Sample size", y = paste("Power", describe_goal(x$goal)))
}
