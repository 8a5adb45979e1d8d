//! The criteria by which candidates are compared. `?fit_table` defines them.

/// Values this close are tied, and the first candidate wins.
const TIED: f64 = 1e-7;

/// Those of [`Measures::criteria`].
pub const NAMES: [&str; 9] =
    ["AIC", "BIC", "CAIC", "saBIC", "dBIC", "ICL", "CLC", "NEC", "entropy"];
pub const ADJUSTED_BIC: usize = 4;
/// The others that a higher likelihood improves, with ICL first.
pub const OTHERS: [usize; 6] = [5, 0, 1, 2, 3, 6];
/// The only one for which higher is better.
pub const ENTROPY: usize = 8;

/// What the criteria are made of. The log-likelihood of a candidate without a fit is NaN.
#[derive(Clone, Copy)]
pub struct Measures {
    pub log_likelihood: f64,
    pub parameter_count: f64,
    pub class_count: f64,
    /// `-sum p log p` over cases and classes.
    pub entropy: f64,
    pub one_class_log_likelihood: f64,
}

/// The cases that a criterion counts.
#[derive(Clone, Copy)]
pub struct SampleSize {
    pub cases: f64,
    pub design_effect: f64,
}

impl SampleSize {
    /// What BIC asks of a parameter, in log-likelihood. Sampling weights inflate chance gains by
    /// the design effect, and shrink the sample by it.
    pub fn parameter_cost(self) -> f64 {
        0.5 * self.design_effect * (self.cases / self.design_effect).ln()
    }

    pub fn bic(self, log_likelihood: f64, parameter_count: f64) -> f64 {
        2.0 * (self.parameter_cost() * parameter_count - log_likelihood) / self.design_effect
    }
}

/// Kish's factor by which sampling weights raise the variance of a mean.
pub fn design_effect(weights: &[f64]) -> f64 {
    let count = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    count * crate::linalg::dot(weights, weights) / weights.iter().sum::<f64>().powi(2)
}

impl Measures {
    pub fn criteria(&self, size: SampleSize) -> [f64; 9] {
        let Self { log_likelihood, parameter_count, class_count, entropy, .. } = *self;
        let penalized = |penalty: f64| penalty * parameter_count - 2.0 * log_likelihood;
        let bic = SampleSize { design_effect: 1.0, ..size }.bic(log_likelihood, parameter_count);
        let gain = log_likelihood - self.one_class_log_likelihood;
        let nec = match class_count == 1.0 && !log_likelihood.is_nan() {
            true => 1.0,
            false => entropy / if gain > 0.0 { gain } else { f64::NAN },
        };
        let certainty = 1.0 - entropy / (size.cases * class_count.ln());
        [
            penalized(2.0),
            bic,
            bic + parameter_count,
            penalized(((size.cases + 2.0) / 24.0).ln()),
            size.bic(log_likelihood, parameter_count),
            bic + 2.0 * entropy,
            penalized(0.0) + 2.0 * entropy,
            nec,
            if class_count > 1.0 { certainty.clamp(0.0, 1.0) } else { f64::NAN },
        ]
    }
}

/// The place of the lowest value. One that does not compete is chosen only if there is no other.
pub fn lowest(candidates: impl Iterator<Item = (f64, bool)> + Clone) -> Option<usize> {
    let has_rival = candidates.clone().any(|(value, competes)| competes && !value.is_nan());
    let mut values =
        candidates.map(|(value, competes)| if competes || !has_rival { value } else { f64::NAN });
    let least = values.clone().fold(f64::INFINITY, f64::min);
    values.position(|value| value <= least + TIED)
}
