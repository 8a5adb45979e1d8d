# Checks the Rust toolchain and writes src/Makevars.

oldest_rust <- "1.85.0"
oldest_rust_with_avx512 <- "1.89.0"

search_path <- c(Sys.getenv("PATH"), file.path(Sys.getenv("HOME"), ".cargo", "bin"))
Sys.setenv(PATH = paste(search_path, collapse = .Platform$path.sep))

refuse <- function(problem) {
  message(
    problem, " latentmix needs cargo and rustc ", oldest_rust, " or later.\n",
    "Install Rust from https://rustup.rs, or update it with `rustup update`, and try again."
  )
  quit(status = 1)
}

version_of <- function(program) {
  if (!nzchar(Sys.which(program))) refuse(sprintf("`%s` was not found.", program))
  reported <- suppressWarnings(system2(program, "--version", stdout = TRUE))
  if (length(reported) == 0) refuse(sprintf("`%s` does not run.", program))
  message("Using ", reported[1])
  numeric_version(regmatches(reported[1], regexpr("[0-9]+\\.[0-9]+\\.[0-9]+", reported[1])))
}

rust <- min(version_of("cargo"), version_of("rustc"))
if (rust < oldest_rust) refuse(sprintf("Rust %s is too old.", rust))

makevars <- readLines("src/Makevars.in")
features <- if (rust >= oldest_rust_with_avx512) "--features avx512" else ""
writeLines(sub("@FEATURES@", features, makevars, fixed = TRUE), "src/Makevars")
