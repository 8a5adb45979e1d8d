//! A class's density is a product of parts: one for each variable, and two for a hurdle.
//!
//! A part's log-density is linear in a few *features* of its variable, which are all 0 where that
//! is missing. So one kernel evaluates every part, and the features' sums are the statistics.

use crate::component::{Collapse, Tangent};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

/// Probabilities and expected counts are kept above this, so that no row is impossible.
pub const SMALLEST_MEAN: f64 = 1e-12;

/// Where a part's features are in a row of features, of their sums or of their coefficients.
#[derive(Clone, Copy)]
pub struct Columns {
    pub first: usize,
    /// The exposure or number of trials, or else 1. Parts that are never missing share it.
    pub base: usize,
}

/// `values` are this part's coordinates in one class, and `sums` is that class's whole row.
pub trait Part: Send + Sync {
    /// Valid coordinates, for a part that has seen no rows.
    fn blank(&self) -> Vec<f64>;

    fn free_count(&self) -> usize {
        self.blank().len()
    }

    /// Writes an observation's features, and returns the term of its log-density that has no
    /// parameters in it.
    fn observe(&self, value: f64, size: f64, features: &mut [f64]) -> f64;

    fn constrain(&self, values: &mut [f64]);

    fn add_coefficients(&self, values: &[f64], coefficients: &mut [f64]) -> Result<(), Collapse>;

    /// The estimate from sums of features. What they say nothing about stays as it is.
    fn estimate(&self, sums: &[f64], values: &mut [f64]);

    /// The M-step, after a pass at `values`.
    fn maximize(&self, sums: &[f64], values: &mut [f64]) {
        self.estimate(sums, values);
    }

    fn add_gradient(&self, values: &[f64], sums: &[f64], out: &mut [f64]);

    /// Each coordinate's information in rows whose base feature has the mean `base`.
    fn information(&self, values: &[f64], base: f64, out: &mut [f64]);

    /// Sets to 0 each root that is at the boundary, given the features' sums over all rows.
    fn snap(&self, _values: &mut [f64], _totals: &[f64]) {}

    /// The free directions at snapped coordinates. A root of 0 is held there.
    fn tangents(&self, values: &[f64]) -> Vec<Tangent> {
        (0..values.len()).map(|at| vec![(at, 1.0)]).collect()
    }

    /// The mean, and the variance of one observation, on a scale of the part's choosing.
    fn moments(&self, values: &[f64]) -> (f64, f64);

    /// Moves a class towards an observation; the smaller the `spread`, the closer.
    fn place(&self, observation: (f64, f64), spread: f64, values: &mut [f64]);

    /// Moves two copies of a class apart, each by about `distance` standard deviations.
    fn split(&self, halves: [&mut [f64]; 2], distance: f64, base: f64, rng: &mut Generator) {
        let [first, second] = halves;
        let mut information = first.to_vec();
        self.information(first, base, &mut information);
        for ((first, second), information) in first.iter_mut().zip(second).zip(information) {
            let shift = distance * rng.sample::<f64, _>(StandardNormal) / information.sqrt();
            let shift = shift.clamp(-0.8 * first.abs(), 0.8 * first.abs());
            (*first, *second) = (*first + shift, *second - shift);
        }
    }

    /// Pools `values`, which has `share` of the weight, with `other`.
    fn merge(&self, values: &mut [f64], other: &[f64], share: f64) {
        for (root, other) in values.iter_mut().zip(other) {
            *root = (share * root.powi(2) + (1.0 - share) * other.powi(2)).sqrt();
        }
    }

    fn draw(&self, values: &[f64], size: f64, rng: &mut Generator) -> f64;
}

/// Gives a root a new square. It keeps its sign, so that a climb can pass smoothly through 0.
pub fn set_square(root: &mut f64, square: f64) {
    *root = square.sqrt().copysign(*root);
}

/// The count for an M-step, where the class has `found` and its parameters imply `expected`.
///
/// EM only multiplies a parameter by their ratio, so one that has reached 0 would stay there even
/// where the likelihood rises away from it. It gets a tenth of the Newton step for the greatest
/// curvature that the rows could give.
pub fn revived(found: f64, expected: f64) -> f64 {
    if found > expected {
        found.max(0.1 * (found - expected) / found * expected / found)
    } else {
        found
    }
}

/// Whether a class's probability or rate is in effect 0, where all the rows have `total` events
/// on `base` trials or units of exposure.
pub fn is_at_boundary(mean: f64, total: f64, base: f64) -> bool {
    mean * base < (1e-3 * total).min(1e-2) || total == 0.0
}
