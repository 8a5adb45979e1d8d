# Checks the Rust toolchain, unpacks the bundled crates if there are any, and writes the Makevars.

oldest_rust <- "1.85.0"
oldest_rust_with_avx512 <- "1.89.0"
system_name <- Sys.info()[["sysname"]]

# rustup's folder is often missing from the PATH of R started from a desktop.
home <- Sys.getenv(if (system_name == "Windows") "USERPROFILE" else "HOME")
rustup_folder <- file.path(Sys.getenv("CARGO_HOME", file.path(home, ".cargo")), "bin")
Sys.setenv(PATH = paste(Sys.getenv("PATH"), rustup_folder, file.path(home, ".cargo", "bin"), sep = .Platform$path.sep))

refuse <- function(...) {
  message("\n", ..., "\n")
  quit(status = 1)
}

ask_for_rust <- function(problem) {
  refuse(
    problem, " latentmix needs cargo and rustc ", oldest_rust, " or later.\n",
    "Install Rust from https://rustup.rs, or update it with `rustup update`, and try again."
  )
}

version_of <- function(program) {
  if (!nzchar(Sys.which(program))) ask_for_rust(sprintf("`%s` was not found.", program))
  reported <- suppressWarnings(system2(program, "--version", stdout = TRUE))
  if (length(reported) == 0) ask_for_rust(sprintf("`%s` does not run.", program))
  message("Using ", reported[1])
  numeric_version(regmatches(reported[1], regexpr("[0-9]+\\.[0-9]+\\.[0-9]+", reported[1])))
}

# Rust's default target need not be R's: Rtools is not MSVC, and a Mac can run R for either processor.
rust_target <- function() {
  processor <- R.version$arch
  target <- switch(system_name,
    Windows = paste0(processor, if (processor == "aarch64") "-pc-windows-gnullvm" else "-pc-windows-gnu"),
    Darwin = paste0(processor, "-apple-darwin"),
    return(NULL)
  )
  if (!dir.exists(system2("rustc", c("--print", "target-libdir", "--target", target), stdout = TRUE))) {
    refuse("Rust lacks the target that R needs. Run `rustup target add ", target, "` in a terminal, and try again.")
  }
  target
}

# Into cargo's build folder, where it also gets a home of its own, so that the user's is not touched.
unpack_crates <- function(folder) {
  dir.create(file.path(folder, "cargo-home"), showWarnings = FALSE, recursive = TRUE)
  utils::untar("rust/vendor.tar.xz", exdir = folder, tar = "internal")
  writeLines(
    c("[source.crates-io]", "replace-with = 'bundled'", "[source.bundled]", "directory = 'vendor'"),
    file.path(folder, "cargo-home", "config.toml")
  )
}

rust <- min(version_of("cargo"), version_of("rustc"))
if (rust < oldest_rust) ask_for_rust(sprintf("Rust %s is too old.", rust))
target <- rust_target()
setwd("src")
is_bundled <- file.exists("rust/vendor.tar.xz")
cache <- Sys.getenv("LATENTMIX_TARGET_DIR")
if (is_bundled) unpack_crates(if (nzchar(cache)) cache else "rust/target")

quoted_path <- function(program) shQuote(chartr("\\", "/", Sys.which(program)), "sh")
settings <- list(
  CARGO = c(
    if (is_bundled) 'CARGO_HOME="$(TARGET_DIR)/cargo-home"',
    paste0("RUSTC=", quoted_path("rustc")), quoted_path("cargo")
  ),
  CARGO_FLAGS = c(
    if (is_bundled) "--offline",
    if (rust >= oldest_rust_with_avx512 && R.version$arch == "x86_64") "--features avx512",
    if (!is.null(target)) paste("--target", target)
  ),
  PROFILE_DIR = paste(c(target, "release"), collapse = "/"),
  SYSTEM_LIBS = switch(system_name,
    Darwin = "-liconv -Wl,-dead_strip",
    Linux = "-lpthread -ldl -lm -Wl,--gc-sections -Wl,--exclude-libs,ALL",
    "-lpthread -lm"
  ),
  LEFTOVERS = if (is_bundled) "rust/target"
)

file <- if (system_name == "Windows") "Makevars.win" else "Makevars"
makevars <- readLines(paste0(file, ".in"))
for (name in names(settings)) {
  makevars <- gsub(paste0("@", name, "@"), paste(settings[[name]], collapse = " "), makevars, fixed = TRUE)
}
# A binary connection keeps make's line endings on Windows.
connection <- file(file, "wb")
writeLines(makevars, connection)
close(connection)
