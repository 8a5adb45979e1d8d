# Builds the release tarball in the current folder: the package with its vignettes knitted, and the
# Rust crates that it needs with their authors and licences. Run it through `make dist`.

most_bytes <- 1e7
root <- getwd()

run <- function(program, ..., stdout = "") {
  result <- system2(program, shQuote(c(...)), stdout = stdout)
  status <- if (isTRUE(stdout)) attr(result, "status") else result
  if (!is.null(status) && status != 0) stop("`", program, " ", c(...)[1], "` failed.", call. = FALSE)
  invisible(result)
}

r_cmd_build <- function(...) run(file.path(R.home("bin"), "R"), "CMD", "build", ...)

# The crates from the registry, each with the folder that it is vendored in.
vendor_crates <- function(manifest) {
  run("cargo", "vendor", "--quiet", "--locked", "--versioned-dirs", "--manifest-path", manifest, "vendor")
  metadata <- run(
    "cargo", "metadata", "--locked", "--all-features", "--format-version=1", "--manifest-path", manifest,
    stdout = TRUE
  )
  crates <- jsonlite::fromJSON(metadata)$packages
  crates <- crates[!is.na(crates$source), ]
  crates$label <- paste(crates$name, crates$version)
  crates$folder <- file.path("vendor", paste0(crates$name, "-", crates$version))
  crates
}

list_authors <- function(crates) {
  authors <- vapply(crates$authors, paste, "", collapse = ", ")
  c(
    "The authors of the Rust crates in src/rust/vendor.tar.xz. COPYRIGHTS has their licence files.", "",
    sprintf(
      "%s\n  Authors: %s\n  Licence: %s\n  Source:  https://crates.io/crates/%s\n", crates$label,
      ifelse(nzchar(authors), authors, sprintf("the %s developers", crates$name)),
      ifelse(is.na(crates$license), "see COPYRIGHTS", crates$license), crates$name
    )
  )
}

# Each distinct text once, under the crates that carry it.
list_licences <- function(crates) {
  files <- lapply(crates$folder, list.files, "^(licen[cs]e|copying|copyright|unlicense|notice)",
    ignore.case = TRUE, full.names = TRUE, recursive = TRUE
  )
  texts <- vapply(unlist(files), function(file) paste(readLines(file, warn = FALSE), collapse = "\n"), "")
  owners <- split(rep(crates$label, lengths(files)), factor(texts, unique(texts)))
  heading <- function(labels) paste(c(strrep("=", 78), strwrap(toString(unique(labels)), 78), ""), collapse = "\n")
  c(
    "The licence files of the Rust crates in src/rust/vendor.tar.xz. AUTHORS names each crate's licence,",
    "also where the crate has no such file.", "",
    paste(vapply(owners, heading, ""), names(owners), "", sep = "\n")
  )
}

# The crates are added afterwards, so that the install which knits the vignettes can use cargo's cache.
setwd(tempdir())
r_cmd_build(root)
tarball <- Sys.glob("latentmix_*.tar.gz")
untar(tarball)

crates <- vendor_crates(file.path(root, "src", "rust", "Cargo.toml"))
# R's own tar would cut long paths short.
run("tar", "-cJf", "latentmix/src/rust/vendor.tar.xz", "--no-xattrs", "vendor")
writeLines(list_authors(crates), "latentmix/inst/AUTHORS", useBytes = TRUE)
writeLines(list_licences(crates), "latentmix/inst/COPYRIGHTS", useBytes = TRUE)
cat("Copyright: See files AUTHORS and COPYRIGHTS for the bundled Rust crates.\n",
  file = "latentmix/DESCRIPTION", append = TRUE
)
r_cmd_build("--no-build-vignettes", "latentmix")

size <- file.size(tarball)
if (size >= most_bytes) stop(sprintf("The tarball has %.1f MB, over CRAN's limit.", size / 1e6), call. = FALSE)
stopifnot(file.copy(tarball, root, overwrite = TRUE))
cat(sprintf("%s: %.1f MB, with %d crates\n", tarball, size / 1e6, nrow(crates)))
