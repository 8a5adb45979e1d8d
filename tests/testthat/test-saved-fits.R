test_that("fits saved in every format open and predict in a new process", {
  paths <- normalizePath(Sys.glob(test_path("fixtures", "fits-*.rds")))
  expect_true(all(names(model_kinds) %in% unlist(lapply(paths, function(path) names(readRDS(path))))))
  expect_true(all(sprintf("fits-%d.rds", seq_len(format_version)) %in% basename(paths)))
  for (path in paths) {
    saved <- readRDS(path)
    opened <- callr::r(args = list(path), function(path) {
      library(latentmix)
      lapply(readRDS(path), function(one) {
        if (!is.null(one$z)) return(list(z = unname(predict(one$fit, one$data)$z)))
        utils::capture.output(print(summary(one$fit)))
        list(coef = coef(one$fit), table = fit_table(one$fit), density = predict(one$fit, one$data, "density"))
      })
    })
    for (name in names(saved)) {
      # A column of nothing but NA was stored as logical.
      if (!is.null(saved[[name]]$table)) saved[[name]]$table$NEC <- as.double(saved[[name]]$table$NEC)
      expect_equal(opened[[name]], saved[[name]][names(opened[[name]])], tolerance = 1e-6, label = name)
    }
  }
})
