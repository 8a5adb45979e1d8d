# Lints all R code. The installed package and the helpers tell lintr which names exist.
library(testthat)
library(latentmix)
for (file in c(Sys.glob("tests/testthat/helper-*.R"), "bench/helpers.R")) source(file)
files <- list.files(c("R", "tests", "bench", "tools"), "\\.R$", recursive = TRUE, full.names = TRUE)
lint_file <- function(file) as.data.frame(lintr::lint(file))
lints <- do.call(rbind, parallel::mclapply(files, lint_file, mc.cores = 2))
writeLines(sprintf("%s:%d: %s", lints$filename, lints$line_number, lints$message))
quit(status = as.integer(nrow(lints) > 0))
