test_that("the paper's appendix runs to its end with only latentmix attached", {
  found <- in_new_session(script = shared_path("papers", "appendix.R"), data_dir = shared_path("data"), {
    library(latentmix)
    suppressWarnings(source(script, local = TRUE), classes = "latentmix_warning_collapse")
    list(
      loaded = loadedNamespaces(), scores = LL, tests = blrt$p.value, entropy = E, df = df,
      texts = c(mm1$BIC[4, , 1], mm2$BIC[4, , 1], mm3$BIC[4, , 1]), shape = dim(postprobs)
    )
  })
  expect_false(any(c("mclust", "mixture") %in% found$loaded))
  expect_true(all(diff(found$scores) > 0))
  expect_true(all(found$tests > 0) && length(found$tests) == 2)
  # The best that mixture (VVV, VVI) and mclust (EEE) reach, to two decimals.
  expect_true(all(round(found$texts, 2) >= c(-14410.01, -14863.64, -14440.35)))
  expect_true(found$entropy > 0 && found$entropy < 1)
  expect_equal(found$df, 10)
  expect_equal(found$shape, c(1229, 5))
})

test_that("the examples in mclust's help pages run, but for calls of names left to mclust", {
  skip_if_not_installed("mclust")
  failures <- in_new_session({
    library(latentmix)
    grDevices::pdf(NULL)
    set.seed(1)
    pages <- tools::Rd_db("mclust")
    classes <- "Mclust|mclustBIC|mclustICL|MclustBootstrap|mclustBootstrapLRT|densityMclust|hc"
    is_ours <- function(page) {
      aliases <- unlist(page[vapply(page, attr, "", "Rd_tag") == "\\alias"])
      any(
        aliases %in% getNamespaceExports("latentmix") | grepl(sprintf("^[a-zA-Z]+[.](%s)$", classes), aliases)
      )
    }
    pages <- Filter(is_ours, pages)
    # Reading a data set does not load its package.
    data <- function(name, package = c("datasets", "mclust")) {
      utils::data(list = deparse(substitute(name)), package = package, envir = parent.frame())
    }
    failures <- list()
    for (name in setdiff(names(pages), c("as.Mclust.Rd", "imputeData.Rd"))) {
      file <- tempfile()
      tools::Rd2ex(pages[[name]], file, commentDonttest = FALSE)
      scope <- new.env()
      for (call in if (file.exists(file)) parse(file)) {
        result <- try(utils::capture.output(eval(call, scope)), silent = TRUE)
        if (inherits(result, "try-error")) {
          failures[[name]] <- c(failures[[name]], attr(result, "condition")$message)
        }
      }
    }
    structure(failures, pages = length(pages), has_mclust = isNamespaceLoaded("mclust"))
  })
  expect_gt(attr(failures, "pages"), 35)
  expect_false(attr(failures, "has_mclust"))
  expect_setequal(names(failures), c("classError.Rd", "sim.Rd", "unmap.Rd"))
  expect_match(unlist(failures), "could not find function \"(map|coordProj)\"")
})

test_that("broom and factoextra read our fits", {
  skip_if_not_installed("broom")
  skip_if_not_installed("factoextra")
  found <- in_new_session({
    grDevices::pdf(NULL)
    fit <- latentmix::Mclust(iris[1:4], 1:3, c("EEE", "VVV"))
    plots <- list(
      factoextra::fviz_mclust(fit, "classification"), factoextra::fviz_mclust(fit, "uncertainty"),
      factoextra::fviz_mclust_bic(fit)
    )
    list(
      fit = fit, tidy = broom::tidy(fit), glance = broom::glance(fit), augment = broom::augment(fit, iris),
      line = broom::tidy(latentmix::Mclust(faithful$waiting, 2, "V")),
      points = vapply(plots, function(plot) {
        print(plot)
        nrow(plot$data)
      }, 0)
    )
  })
  expect_equal(found$tidy$proportion, found$fit$parameters$pro)
  expect_equal(found$glance$BIC, found$fit$bic)
  expect_equal(as.integer(found$augment$.class), found$fit$classification)
  expect_equal(found$line$size, c(173, 99))
  expect_equal(found$points, c(150, 150, 6))
})

test_that("mclust's own functions take our fits", {
  fit <- Mclust(iris[1:4], 3, "VEV")
  found <- with_mclust(fit = fit, list(
    reduced = MclustDR(fit), merged = clustCombi(fit)$classification, z = predict(fit)$z,
    own = MclustDR(Mclust(fit$data, 3, "VEV", control = emControl(tol = 1e-12)))
  ))
  expect_equal(abs(found$reduced$dir), abs(found$own$dir), tolerance = 1e-4)
  expect_equal(found$merged[[3]], fit$classification, ignore_attr = TRUE)
  expect_equal(adjustedRandIndex(found$merged[[2]], iris$Species == "setosa"), 1)
  expect_equal(found$z, fit$z, ignore_attr = TRUE)
})

test_that("both packages can be attached, in either order, and no method is overwritten", {
  skip_if_not_installed("mclust")
  for (order in list(c("mclust", "latentmix"), c("latentmix", "mclust"))) {
    found <- in_new_session(order = order, {
      for (package in order) library(package, character.only = TRUE)
      methods <- lapply(order, function(package) getNamespaceInfo(package, "S3methods")[, 3])
      ours <- latentmix::Mclust(faithful, 2, "VVV")
      theirs <- mclust::Mclust(faithful, 2, "VVV")
      list(
        shared = do.call(intersect, methods), loglik = c(ours$loglik, theirs$loglik),
        summaries = c(class(summary(ours))[1], class(summary(theirs))[1]),
        directions = nrow(MclustDR(ours)$dir), merged = length(clustCombi(ours)$classification)
      )
    })
    expect_length(found$shared, 0)
    expect_equal(found$loglik[1], found$loglik[2], tolerance = 1e-5)
    expect_equal(found$summaries, c("latentmix_Mclust_summary", "summary.Mclust"))
    expect_equal(c(found$directions, found$merged), c(272, 2))
  }
})
