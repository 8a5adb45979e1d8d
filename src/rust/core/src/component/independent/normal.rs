//! A normal variable, or the logarithm of a positive one.

use super::part::{Columns, Part};
use crate::component::Collapse;
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;
use std::f64::consts::TAU;

/// A class with less weight than this on a variable keeps its variance, which it cannot estimate.
pub const FEWEST_FOR_VARIANCE: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Normal {
    pub columns: Columns,
    pub variable: usize,
    pub is_logged: bool,
    /// Subtracted from the values, or their logarithms, so that sums of squares keep their digits.
    pub center: f64,
    /// What rounding to the variable's steps would add, on the scale of the data.
    pub rounding_variance: f64,
}

impl Normal {
    fn transformed(&self, value: f64) -> Option<f64> {
        if self.is_logged { (value > 0.0).then(|| value.ln()) } else { Some(value) }
    }

    /// The variance at which a class would be no wider than the steps of its scores.
    pub fn least_variance(&self, mean: f64) -> f64 {
        let unit = if self.is_logged { mean.exp().max(f64::MIN_POSITIVE) } else { 1.0 };
        self.rounding_variance / unit / unit
    }

    pub fn variance(&self, sums: &[f64]) -> f64 {
        let [weight, sum, squares] = self.about(self.center, sums);
        (squares / weight - (sum / weight).powi(2)).max(0.0)
    }

    /// The weight, and the sums of deviations from `mean` and of their squares.
    fn about(&self, mean: f64, sums: &[f64]) -> [f64; 3] {
        let (shift, weight) = (mean - self.center, sums[self.columns.base]);
        let (sum, squares) = (sums[self.columns.first], sums[self.columns.first + 1]);
        [weight, sum - weight * shift, squares - shift * (2.0 * sum - weight * shift)]
    }
}

impl Part for Normal {
    fn blank(&self) -> Vec<f64> {
        vec![self.center, 1.0]
    }

    fn observe(&self, value: f64, _size: f64, features: &mut [f64]) -> f64 {
        let Some(value) = self.transformed(value) else { return 0.0 };
        features[self.columns.base] = 1.0;
        features[self.columns.first] = value - self.center;
        features[self.columns.first + 1] = (value - self.center).powi(2);
        -0.5 * TAU.ln() - if self.is_logged { value } else { 0.0 }
    }

    fn constrain(&self, _values: &mut [f64]) {}

    fn add_coefficients(&self, values: &[f64], coefficients: &mut [f64]) -> Result<(), Collapse> {
        let (shift, variance) = (values[0] - self.center, values[1]);
        // Below this, the variance is lost in the rounding of the sums of squares.
        if variance.is_nan() || variance <= (1e-13 * shift * shift).max(1e-200) {
            return Err(Collapse::Singular(self.variable));
        }
        coefficients[self.columns.first] += shift / variance;
        coefficients[self.columns.first + 1] -= 0.5 / variance;
        coefficients[self.columns.base] -= 0.5 * (shift * shift / variance + variance.ln());
        Ok(())
    }

    fn estimate(&self, sums: &[f64], values: &mut [f64]) {
        let weight = sums[self.columns.base];
        if weight > 0.0 {
            values[0] = self.center + sums[self.columns.first] / weight;
        }
        if weight >= FEWEST_FOR_VARIANCE {
            values[1] = self.variance(sums);
        }
    }

    fn add_gradient(&self, values: &[f64], sums: &[f64], out: &mut [f64]) {
        let ([weight, sum, squares], variance) = (self.about(values[0], sums), values[1]);
        out[0] += sum / variance;
        out[1] += 0.5 * (squares / variance - weight) / variance;
    }

    fn information(&self, values: &[f64], base: f64, out: &mut [f64]) {
        (out[0], out[1]) = (base / values[1], 0.5 * base / values[1].powi(2));
    }

    fn moments(&self, values: &[f64]) -> (f64, f64) {
        (values[0], values[1])
    }

    fn place(&self, (value, _): (f64, f64), spread: f64, values: &mut [f64]) {
        if let Some(value) = self.transformed(value) {
            values[0] = value;
            values[1] = spread * values[1] + 1.5 * self.least_variance(value);
        }
    }

    fn split(&self, halves: [&mut [f64]; 2], distance: f64, _base: f64, rng: &mut Generator) {
        let [shift, stretch] = [(); 2].map(|()| distance * rng.sample::<f64, _>(StandardNormal));
        let shift = shift.clamp(-0.9, 0.9);
        for (half, sign) in halves.into_iter().zip([1.0, -1.0]) {
            half[0] += sign * shift * half[1].sqrt();
            half[1] *= (1.0 - shift * shift) * (sign * stretch).exp();
        }
    }

    fn merge(&self, values: &mut [f64], other: &[f64], share: f64) {
        let gap = other[0] - values[0];
        values[0] += (1.0 - share) * gap;
        values[1] = share * values[1] + (1.0 - share) * (other[1] + share * gap * gap);
    }

    fn draw(&self, values: &[f64], _size: f64, rng: &mut Generator) -> f64 {
        let drawn = values[0] + values[1].sqrt() * rng.sample::<f64, _>(StandardNormal);
        if self.is_logged { drawn.exp() } else { drawn }
    }
}
