two <- function(n = 100, d = 3, gap = 3, seed = 1) {
  withr::local_seed(seed)
  noise <- matrix(rnorm(n * d), n, dimnames = list(NULL, paste0("v", seq_len(d))))
  noise + gap * (seq_len(n) <= n / 2)
}

# Five-point items with a ceiling, from one population.
likert <- function(n = 120, d = 3, seed = 1) {
  withr::local_seed(seed)
  trait <- rnorm(n)
  latent <- 3.8 + 0.8 * trait + matrix(rnorm(n * d, 0, 0.7), n)
  matrix(pmin(5, pmax(1, round(latent))), n, dimnames = list(NULL, paste0("v", seq_len(d))))
}

shared_path <- function(...) {
  folder <- Sys.getenv("LATENTMIX_SHARED", test_path("..", "..", "..", "shared"))
  if (!dir.exists(folder)) {
    if (Sys.getenv("CI") == "true") stop("The folder of shared data is missing: ", folder)
    skip("The folder of shared data is missing.")
  }
  file.path(folder, ...)
}

scores <- function() read.delim(shared_path("data", "scores.tsv"))$PC_PROP

texts <- function() read.delim(shared_path("data", "texts.tsv"))[-1]

bnc_example <- function() {
  read.csv(shared_path("data", "bnc_biber.csv"))[c("f40_adj_attr", "f42_adverbs", "f16_other_nouns")]
}
