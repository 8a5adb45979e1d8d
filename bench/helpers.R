# Shared by the benchmark scripts, which run from the project's root.

shared_file <- function(...) file.path(Sys.getenv("LATENTMIX_SHARED", "../shared"), ...)

all_models <- c(
  "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"
)

data_set <- function(name) {
  read <- function(file, columns, sep = ",") {
    as.matrix(stats::na.omit(utils::read.csv(shared_file("data", file), sep = sep)[columns]))
  }
  switch(name,
    faithful = as.matrix(datasets::faithful),
    iris = as.matrix(datasets::iris[1:4]),
    abilities = as.matrix(lavaan::HolzingerSwineford1939[paste0("x", 1:9)]),
    scores = drop(read("scores.tsv", "PC_PROP", "\t")),
    texts = read("texts.tsv", 2:4, "\t"),
    bnc = read("bnc_biber.csv", c("f40_adj_attr", "f42_adverbs", "f16_other_nouns")),
    vowels = read("vowels_h95.csv", c("dur", "f0", "f1", "f2", "f3"))
  )
}

# Overlapping spherical classes with random means.
simulated_set <- function(rows, variables, classes) {
  set.seed(1)
  means <- matrix(stats::rnorm(classes * variables), classes)
  means[sample(classes, rows, TRUE), , drop = FALSE] + stats::rnorm(rows * variables)
}

# Evaluates `code` in a new process that attaches `package` and nothing else of ours.
in_process <- function(package, code, values = list(), timeout = Inf, libraries = .libPaths()) {
  run <- function(package, code, values) {
    suppressMessages(library(package, character.only = TRUE))
    set.seed(1)
    eval(code, list2env(values, parent = globalenv()))
  }
  callr::r(run, list(package, code, values), libraries, timeout = timeout)
}

print_table <- function(table) {
  rows <- rbind(names(table), "---", as.matrix(format(table, digits = 3, trim = TRUE)))
  cat(paste0("| ", apply(rows, 1, paste, collapse = " | "), " |"), "", sep = "\n")
}

# A job for speed.R. Its code returns how many units of work it did, if that is not 1.
job <- function(name, target, values, ours, peer, package = "mclust") {
  list(
    name = name, target = target, values = function() values, package = package,
    ours = substitute(ours), peer = substitute(peer)
  )
}

# Seconds, log-likelihood and iterations from peers.py, run by the Python in LATENTMIX_PYTHON.
python_peer <- function(x, peer, model, classes, iterations = NULL, env = character(), timeout = 60) {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(as.double(x), path)
  arguments <- c("bench/peers.py", path, NCOL(x), peer, model, classes, iterations)
  printed <- suppressWarnings(
    system2(Sys.getenv("LATENTMIX_PYTHON", "python3"), arguments, TRUE, FALSE, env = env, timeout = timeout)
  )
  stats::setNames(scan(text = printed, quiet = TRUE)[1:3], c("seconds", "loglik", "iterations"))
}
