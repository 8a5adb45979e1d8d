#' Vuong-Lo-Mendell-Rubin tests for the number of classes
#'
#' Tests each class count in the fit's table against one class fewer, without simulation. The
#' statistic is referred to a weighted sum of chi-squares, computed as Mplus's TECH11 does. The test does
#' not keep its level, and says so: use [boot_lrt()] unless the fit has `cluster` or sampling weights,
#' for which only this one allows.
#'
#' @inheritParams boot_lrt
#' @return A data frame with a row for each test: `model`; `classes` against `null_classes`; the
#'   `statistic` and its `df`; the `mean` and `sd` of its reference distribution; the VLMR
#'   `p_value`; the adjusted `lmr_statistic` and `lmr_p_value`; and a `status`.
#' @examples
#' lmr_test(fit_mixture(faithful, classes = 1:3, model = "EEE", seed = 1))
#' @export
lmr_test <- function(fit, model = NULL, classes = NULL, threads = NULL) {
  fit <- as_fit(fit)
  tests <- lapply(planned_tests(fit, classes, model, threads), function(test) {
    if (test$status == "ok") utils::modifyList(test, vuong_test(fit, test, threads)) else test
  })
  numbers <- c("statistic", "df", "mean", "sd", "p_value", "lmr_statistic", "lmr_p_value")
  classes <- field(tests, "classes", 0L)
  table <- new_frame(c(
    list(model = field(tests, "model", ""), classes = classes),
    sapply(numbers, field, candidates = tests, simplify = FALSE),
    list(null_classes = classes - 1L, status = field(tests, "status", ""))
  ))
  as_result_table(table, "Vuong-Lo-Mendell-Rubin tests", "latentmix_lmr")
}

lmr_caution <- paste(
  "These tests do not keep their level: at 5%, they find a class that is not there in up to a quarter of samples.",
  "Without weights or clusters, boot_lrt() keeps it."
)

#' @export
print.latentmix_lmr <- function(x, ...) {
  NextMethod()
  print_notes(lmr_caution)
  invisible(x)
}

vuong_test <- function(fit, test, threads) {
  npar <- field(test$pair, "npar", 0L)
  check_has_information(fit, npar)
  pair <- stats::setNames(lapply(test$pair, `[`, c("model", "parameters")), c("larger", "smaller"))
  request <- c(pair, list(statistic = test$statistic, added = as.double(npar[1] - npar[2])))
  found <- call_engine("vuong", c(fit$problem, request), threads, "Standard errors")
  list(
    df = request$added, mean = found$mean, sd = found$sd, p_value = chi_square_sum_tail(test$statistic, found$weights),
    lmr_statistic = found$adjusted, lmr_p_value = chi_square_sum_tail(found$adjusted, found$weights),
    status = if (found$is_singular) "approximate: the information matrix is singular" else "ok"
  )
}

# P(sum(weights * chi-square(1)) > x).
chi_square_sum_tail <- function(x, weights) {
  engine_statistic("chi_square_sum_tail", x = x, weights = weights)
}
