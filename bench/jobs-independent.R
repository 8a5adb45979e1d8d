# Latent classes and count mixtures, with as many starts on both sides. See speed.R. The peers keep their
# own tolerances, which are looser than ours; flexmix is only told not to drop small classes.

ecpe <- function() utils::read.csv(shared_file("data", "ecpe_grammar.csv"))[-1]

# The corpus holds rates per 1,000 words.
bnc_counts <- function(features) {
  texts <- utils::read.csv(shared_file("data", "bnc_biber.csv"))
  cbind(round(texts[features] * texts$n_words / 1000), words = texts$n_words)
}

poisson_set <- function() {
  set.seed(1)
  rates <- matrix(stats::rlnorm(3 * 6, 1, 0.6), 3)[sample(3, 2000, TRUE), ]
  matrix(stats::rpois(length(rates), rates), ncol = 6)
}

flexmix_fits <- function(formula, data, model, classes) {
  flexmix::stepFlexmix(
    formula,
    data = data, model = model, k = classes, nrep = 10, control = list(minprior = 0), verbose = FALSE
  )
}

polca_fits <- function(items) {
  formula <- stats::as.formula(sprintf("cbind(%s) ~ 1", toString(names(items))))
  lapply(2:5, function(classes) poLCA::poLCA(formula, items + 1, classes, nrep = 10, verbose = FALSE, calc.se = FALSE))
}

with_peers <- function(data) list(data = data, flexmix_fits = flexmix_fits, polca_fits = polca_fits)

list(
  job(
    "Latent classes, ECPE, 2 to 5 classes, 10 starts", 50, with_peers(ecpe()),
    fit_mixture(data, 2:5, family = "categorical", starts = 10),
    flexmix_fits(y ~ 1, list(y = as.matrix(data)), FLXMCmvbinary(), 2:5), "flexmix"
  ),
  job(
    "Latent classes, ECPE, 2 to 5 classes, 10 starts", 50, with_peers(ecpe()),
    fit_mixture(data, 2:5, family = "categorical", starts = 10), polca_fits(data), "poLCA"
  ),
  job(
    "Poisson counts with exposure, BNC hedges, 2 to 5 classes, 10 starts", 50, with_peers(bnc_counts("f47_hedges")),
    fit_mixture(data, 2:5, family = "poisson", exposure = "words", starts = 10),
    flexmix_fits(f47_hedges ~ 1, data, FLXMRglm(family = "poisson", offset = log(data$words)), 2:5), "flexmix"
  ),
  job(
    "Poisson counts, 2,000 x 6, 2 to 5 classes, 10 starts", 50, with_peers(poisson_set()),
    fit_mixture(data, 2:5, family = "poisson", starts = 10),
    flexmix_fits(y ~ 1, list(y = data), FLXMCmvpois(), 2:5), "flexmix"
  ),
  job(
    "Binomial counts, ECPE totals, 2 to 5 classes, 10 starts", 50, with_peers(data.frame(total = rowSums(ecpe()))),
    fit_mixture(data, 2:5, family = "binomial", trials = 28, starts = 10),
    flexmix_fits(cbind(total, 28 - total) ~ 1, data, FLXMRglm(family = "binomial"), 2:5), "flexmix"
  )
)
