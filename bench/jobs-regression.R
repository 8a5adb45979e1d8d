# Regression mixtures against flexmix, with 20 starts each. See speed.R.

bnc <- utils::read.csv(shared_file("data", "bnc_biber.csv"))
bnc <- data.frame(
  modals = round(bnc$f52_modal_possibility * bnc$n_words / 1000), words = bnc$n_words,
  nouns = bnc$f16_other_nouns, adjectives = bnc$f40_adj_attr, adverbs = bnc$f42_adverbs
)
vowels <- stats::na.omit(utils::read.csv(shared_file("data", "vowels_h95.csv"))[c("speaker", "f0", "f1", "f2")])

# 200 speakers of three classes, with 15 tokens each.
set.seed(1)
tokens <- data.frame(speaker = rep(1:200, each = 15), x = stats::rnorm(3000), z = stats::rbinom(3000, 1, 0.5))
log_odds <- with(tokens, c(-1, 0, 1)[1 + speaker %% 3] * (1 + x) + 0.5 * z)
tokens$deleted <- stats::rbinom(3000, 1, stats::plogis(log_odds))
tokens$correct <- stats::rbinom(3000, 20, stats::plogis(log_odds))

flexmix_fit <- function(formula, data, classes, ...) {
  flexmix::stepFlexmix(formula, data, k = classes, nrep = 20, model = flexmix::FLXMRglm(...), verbose = FALSE)
}

values <- list(
  bnc = bnc, vowels = vowels, tokens = tokens, flexmix_fit = flexmix_fit,
  example = utils::read.csv(shared_file("mplus", "mixreg_ex7_1", "data.csv"))
)

list(
  job(
    "Linear regression mixture, 500 rows, 2 classes", 50, values,
    fit_mixture(example, 2, "V", formula = y ~ x1 + x2, starts = 20), flexmix_fit(y ~ x1 + x2, example, 2), "flexmix"
  ),
  job(
    "Linear regression mixture, BNC, 3 classes", 50, values,
    fit_mixture(bnc, 3, "V", formula = adjectives ~ nouns + adverbs, starts = 20),
    flexmix_fit(adjectives ~ nouns + adverbs, bnc, 3), "flexmix"
  ),
  job(
    "Linear regression mixture, vowels by speaker, 3 classes", 50, values,
    fit_mixture(vowels, 3, "V", formula = f0 ~ f1 + f2, unit = "speaker", starts = 20),
    flexmix_fit(f0 ~ f1 + f2 | speaker, vowels, 3), "flexmix"
  ),
  job(
    "Poisson regression mixture, BNC, 3 classes", 50, values,
    fit_mixture(bnc, 3, formula = modals ~ nouns + adverbs, family = "poisson", exposure = "words", starts = 20),
    flexmix_fit(modals ~ nouns + adverbs, bnc, 3, family = "poisson", offset = log(bnc$words)), "flexmix"
  ),
  job(
    "Binomial regression mixture, 3,000 rows of 20 trials, 3 classes", 50, values,
    fit_mixture(tokens, 3, formula = correct ~ x + z, family = "binomial", trials = 20, starts = 20),
    flexmix_fit(cbind(correct, 20 - correct) ~ x + z, tokens, 3, family = "binomial"), "flexmix"
  ),
  job(
    "Logistic regression mixture, 3,000 tokens by speaker, 3 classes", 50, values,
    fit_mixture(tokens, 3, formula = deleted ~ x + z, family = "binomial", unit = "speaker", starts = 20),
    flexmix_fit(cbind(deleted, 1 - deleted) ~ x + z | speaker, tokens, 3, family = "binomial"), "flexmix"
  )
)
