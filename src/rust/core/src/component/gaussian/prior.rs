//! The conjugate prior of Fraley & Raftery (2007), which turns the M-step into a posterior mode.

use super::Normal;
use super::density::Prepared;
use super::structure::{Freedom, Structure};
use crate::linalg::Symmetric;

/// Normal for each mean, with precision `shrinkage` times the class's, and inverse Wishart or
/// inverse gamma for the covariance.
#[derive(Clone)]
pub struct Prior {
    pub class_count: usize,
    pub shrinkage: f64,
    pub mean: Vec<f64>,
    pub degrees_of_freedom: f64,
    pub scale: Symmetric,
}

/// A prior as so much scatter and so many rows added to each class.
pub struct PseudoData {
    pub prior: Prior,
    scatter: Symmetric,
    rows: f64,
}

impl PseudoData {
    /// The divisors are those of mclust's `me()`, which its users' results depend on.
    pub fn new(prior: Prior, structure: Structure) -> Self {
        use Freedom::{Equal, Identity, Varying};
        let (dim, classes) = (prior.mean.len() as f64, prior.class_count as f64);
        let for_mean = f64::from(prior.shrinkage > 0.0);
        let for_spread =
            prior.degrees_of_freedom + if structure.is_diagonal() { 2.0 } else { dim + 1.0 };
        let per_variable = if structure.shape == Identity { dim.recip() } else { 1.0 };
        let rows = match (structure.volume, structure.shape, structure.orientation) {
            (Varying, Equal, Identity) => (for_spread + for_mean) / dim,
            (Varying, Equal, Varying) => 0.0,
            (Equal, Equal, Varying) => (for_spread + for_mean) / classes,
            (Equal, Equal | Varying, Identity) => (for_spread - 1.0 + for_mean) / classes,
            (Equal, ..) => for_spread * per_variable / classes + for_mean,
            _ => for_spread * per_variable + for_mean,
        };
        let mut scatter = Symmetric::zeros(prior.mean.len(), structure.is_diagonal());
        scatter.assign(&prior.scale);
        scatter.scale(per_variable / if structure.is_shared() { classes } else { 1.0 });
        Self { prior, scatter, rows }
    }

    fn offset(&self, class: &Normal, out: &mut [f64]) {
        out.iter_mut()
            .zip(&class.mean)
            .zip(&self.prior.mean)
            .for_each(|((out, a), b)| *out = a - b);
    }

    /// Adds the pseudo-data to a class's sample moments, and returns its new size.
    pub fn add_to(&self, class: &mut Normal, size: f64, scratch: &mut [f64]) -> f64 {
        let pull = self.prior.shrinkage / (self.prior.shrinkage + size);
        self.offset(class, scratch);
        crate::linalg::add_scaled(&mut class.mean, -pull, scratch);
        class.covariance.scale(size);
        class.covariance.add_scaled(1.0, &self.scatter);
        class.covariance.add_outer(pull * size, scratch);
        class.covariance.scale((size + self.rows).recip());
        size + self.rows
    }

    /// A class's log prior density, up to a constant.
    pub fn log_density(&self, class: &Normal, prepared: &Prepared, scratch: &mut [f64]) -> f64 {
        self.offset(class, scratch);
        -0.5 * (self.rows * prepared.log_determinant
            + prepared.precision.trace_of_product(&self.scatter)
            + self.prior.shrinkage * prepared.precision.quadratic(scratch))
    }
}
