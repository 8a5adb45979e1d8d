# Lints all R code. The installed package and the helpers tell lintr which names exist.
library(testthat)
library(latentmix)
for (file in c(Sys.glob("tests/testthat/helper-*.R"), "bench/helpers.R")) source(file)
files <- list.files(c("R", "tests", "bench", "tools", "inst"), "\\.R$", recursive = TRUE, full.names = TRUE)
lint_file <- function(file) as.data.frame(lintr::lint(file))
lints <- do.call(rbind, parallel::mclapply(files, lint_file, mc.cores = 2))
writeLines(sprintf("%s:%d: %s", lints$filename, lints$line_number, lints$message))

# R lets a later file replace another's function without a word.
assigned_names <- function(file) {
  assignments <- Filter(function(code) is.call(code) && identical(code[[1]], quote(`<-`)), as.list(parse(file)))
  vapply(assignments, function(code) deparse(code[[2]]), "")
}
names <- unlist(lapply(Sys.glob("R/*.R"), assigned_names))
writeLines(sprintf("`%s` is defined twice in R/.", names[duplicated(names)]))
quit(status = as.integer(nrow(lints) > 0 || anyDuplicated(names) > 0))
