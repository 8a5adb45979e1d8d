# Lints all R code. The installed package and the test helpers tell lintr which names exist.
library(testthat)
library(latentmix)
for (file in c(Sys.glob("tests/testthat/helper-*.R"), "bench/helpers.R")) source(file)
files <- list.files(c("R", "tests", "bench", "tools", "inst"), "\\.R$", recursive = TRUE, full.names = TRUE)
lints <- unlist(parallel::mclapply(files, lintr::lint, mc.cores = 2), recursive = FALSE)
for (lint in lints) print(lint)
quit(status = as.integer(length(lints) > 0))
