//! The outcome's distribution, one row at a time. `density.rs` has the vector kernels.

use crate::random::Generator;
use rand::RngExt;
use rand_distr::{Binomial, Poisson, StandardNormal};

/// A larger log mean is cut to this, so that sums of the means stay finite.
pub const LARGEST_LOG_MEAN: f64 = 300.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Normal,
    Binomial,
    Poisson,
}

impl Outcome {
    pub fn mean(self, predictor: f64, trials: f64) -> f64 {
        match self {
            Self::Normal => predictor,
            Self::Binomial => trials / (1.0 + (-predictor).exp()),
            Self::Poisson => predictor.min(LARGEST_LOG_MEAN).exp(),
        }
    }

    /// The part of the log-density that no parameter affects.
    pub fn log_constant(self, value: f64, trials: f64) -> f64 {
        let log_factorial = |count: f64| if count < 2.0 { 0.0 } else { libm::lgamma(count + 1.0) };
        match self {
            Self::Normal => -0.5 * std::f64::consts::TAU.ln(),
            Self::Binomial => {
                log_factorial(trials) - log_factorial(value) - log_factorial(trials - value)
            }
            Self::Poisson => -log_factorial(value),
        }
    }

    /// The linear predictor that one row suggests, kept finite, and the weight that it deserves.
    pub fn linearize(self, value: f64, trials: f64) -> (f64, f64) {
        match self {
            Self::Normal => (value, 1.0),
            Self::Binomial => {
                let share = (value.min(trials) + 0.3) / (trials + 0.6);
                ((share / (1.0 - share)).ln(), trials * share * (1.0 - share))
            }
            Self::Poisson => ((value + 0.3).ln(), value + 0.3),
        }
    }

    pub fn draw(self, predictor: f64, (trials, sd): (f64, f64), rng: &mut Generator) -> f64 {
        let mean = self.mean(predictor, 1.0);
        match self {
            Self::Normal => mean + sd * rng.sample::<f64, _>(StandardNormal),
            Self::Binomial => {
                Binomial::new(trials.round() as u64, mean).map_or(0.0, |law| rng.sample(law) as f64)
            }
            // The mean is 0, or so large that chance hardly shows.
            Self::Poisson => Poisson::new(mean).map_or(mean.round(), |law| rng.sample(law)),
        }
    }
}
