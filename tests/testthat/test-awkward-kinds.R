# What the normal family's awkward inputs show, for every kind of model.

for (name in names(model_kinds)) {
  kind <- model_kinds[[name]]
  data <- clean_kind_data(kind)
  fit_kind <- function(data, classes = 2, seed = 1) kind$fit(data, classes = classes, seed = seed)
  fit <- fit_kind(data)

  test_that(paste(name, "does not depend on the seed, the order of rows or the kind of table"), {
    # On so few rows, skew-normal classes have many maxima at the bound of the slant: see their methods page.
    other <- fit_kind(tibble::as_tibble(rev(data[120:1, ])), seed = if (name == "skew_normal") 1 else 2)
    expect_equal(other$loglik, fit$loglik, tolerance = 1e-7)
    expect_equal(posterior(other)[120:1, ], drop(posterior(fit)), tolerance = 1e-3, ignore_attr = TRUE)
    expect_equal(predict(fit, rev(data), "density"), predict(fit, type = "density"))
    expect_failure_of(predict(fit, data[-1]), "data", "`v1`")
  })

  test_that(paste(name, "uses incomplete rows, and takes SPSS's missing codes as missing"), {
    gaps <- replace(data, "v1", list(replace(data$v1, 1:2, NA)))
    coded <- replace(data, "v1", list(haven::labelled_spss(replace(data$v1, 1:2, 999), c(refused = 999), 999)))
    incomplete <- fit_kind(gaps)
    expect_equal(nobs(incomplete), if (length(fit$variables) == 1) 118 else 120)
    expect_equal(nrow(posterior(incomplete)), 120)
    expect_equal(fit_kind(coded)$loglik, incomplete$loglik)
  })

  test_that(paste(name, "names the cause of bad input"), {
    with_first <- function(values) replace(data, "v1", list(values))
    expect_failure_of(fit_kind(with_first(3)), "data", "`v1`")
    expect_failure_of(fit_kind(with_first(replace(data$v1, 5, Inf))), "data", "`v1`")
    expect_error(fit_kind(with_first(paste0(1:120, ",5"))), "`v1`", class = "latentmix_error")
    for (rows in 0:1) expect_error(fit_kind(data[seq_len(rows), ]), class = "latentmix_error")
    expect_failure_of(kind$fit(data, clases = 2), "argument", "`clases`")
  })

  test_that(paste(name, "never loses likelihood to a further class"), {
    table <- fit_table(fit_kind(data[31:90, ], 1:4))
    gains <- lapply(split(table$loglik, table$model), function(loglik) diff(stats::na.omit(loglik)))
    expect_true(all(unlist(gains) > -0.01))
    expect_true(all(!is.na(table$loglik) | startsWith(table$status, "no admissible fit")))
  })

  if (kind$is_continuous) {
    test_that(paste(name, "does not depend on units or origin, and has entropy 1 for distant classes"), {
      scaled <- fit_kind(transform(data, v1 = v1 * 1e9, v2 = v2 * 1e-9, v3 = v3 + 1e7, v4 = v4 * 1e-9))
      factors <- c(v1 = 1e9, v2 = 1e-9, v3 = 1, v4 = 1e-9)[fit$variables]
      expect_equal(scaled$loglik + 120 * sum(log(factors)), fit$loglik, tolerance = 1e-6)
      expect_equal(posterior(scaled), posterior(fit), tolerance = 1e-3)
      if (name != "cfa") expect_equal(glance(fit_kind(clean_kind_data(kind, gap = 40)))$entropy, 1)
    })
  }
}
