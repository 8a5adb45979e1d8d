//! One normal class, and the ways to make new classes from it.

use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled};
use crate::random::Generator;
use crate::simd::terms::Terms;
use rand::RngExt;
use rand_distr::StandardNormal;

#[derive(Debug)]
pub struct Normal {
    pub mean: Vec<f64>,
    pub covariance: Symmetric,
    /// The covariance's principal axes as rows, where the structure has axes; otherwise empty.
    /// They are the start for the next M-step.
    pub axes: Vec<f64>,
}

impl Clone for Normal {
    fn clone(&self) -> Self {
        Self {
            mean: self.mean.clone(),
            covariance: self.covariance.clone(),
            axes: self.axes.clone(),
        }
    }

    /// Unlike the derived one, this keeps the memory.
    fn clone_from(&mut self, other: &Self) {
        self.mean.clone_from(&other.mean);
        self.axes.clone_from(&other.axes);
        match self.covariance.values().len() == other.covariance.values().len() {
            true => self.covariance.assign(&other.covariance),
            false => self.covariance = other.covariance.clone(),
        }
    }
}

impl Normal {
    pub fn new(mean: Vec<f64>, covariance: Symmetric) -> Self {
        Self { mean, covariance, axes: Vec::new() }
    }

    /// Sets the mean and covariance to those of the rows, weighted by `shares`. Missing values
    /// leave means and variances alone and shrink covariances, which is enough for a start.
    pub fn assign_estimate(&mut self, data: &Data, shares: &[(usize, f64)]) {
        let size: f64 = shares.iter().map(|(_, share)| share).sum();
        let (mut values, mut observed) = (self.mean.clone(), vec![size; self.mean.len()]);
        let read = |row: usize, origin: &[f64], values: &mut [f64]| {
            values
                .iter_mut()
                .zip(data.row(row))
                .zip(origin)
                .for_each(|((value, x), origin)| *value = x - origin);
            if data.has_missing() {
                data.missing(row).iter().for_each(|&j| values[j] = 0.0);
            }
        };
        let origin: Vec<f64> = data.scales().iter().map(|scale| scale.center).collect();
        for &(row, share) in shares {
            read(row, &origin, &mut values);
            add_scaled(&mut self.mean, share, &values);
            if data.has_missing() {
                data.missing(row).iter().for_each(|&j| observed[j] -= share);
            }
        }
        for ((mean, origin), observed) in self.mean.iter_mut().zip(origin).zip(&observed) {
            *mean = origin + *mean / observed.max(1e-8 * size);
        }
        for &(row, share) in shares {
            read(row, &self.mean, &mut values);
            self.covariance.add_outer(share / size, &values);
        }
        for (j, (&observed, scale)) in
            observed.iter().zip(data.scales()).enumerate().filter(|(_, pair)| *pair.0 < size)
        {
            let variance = if observed < 2.0 {
                scale.variance
            } else {
                self.covariance.at(j, j) * size / observed
            };
            self.covariance.set(j, j, variance.max(self.covariance.at(j, j)));
        }
    }

    /// Sets the mean and covariance from the sums of `terms` over rows of total weight `size`.
    pub(crate) fn assign_moments(&mut self, terms: &Terms, sums: &[f64], size: f64) {
        let per_row = size.recip();
        self.mean.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum * per_row);
        let entry = |i: usize, j: usize, sum| sum * per_row - self.mean[i] * self.mean[j];
        self.covariance.assign_lower_with(&sums[terms.columns..], entry);
    }

    pub(crate) fn mean_less(&self, other: &Self) -> Vec<f64> {
        self.mean.iter().zip(&other.mean).map(|(own, other)| own - other).collect()
    }

    /// Twice the Kullback-Leibler divergence, less the log-determinants that cancel in a sum of
    /// both directions.
    pub(crate) fn divergence_from(&self, other: &Self) -> f64 {
        let mut precision = other.covariance.clone();
        if precision.invert().is_err() {
            return f64::INFINITY;
        }
        precision.trace_of_product(&self.covariance) + precision.quadratic(&self.mean_less(other))
            - self.mean.len() as f64
    }

    /// Halves side by side along a random direction, or else a core and a halo.
    pub(crate) fn split(&self, rng: &mut Generator) -> [Self; 2] {
        let mut halves = [self.clone(), self.clone()];
        // Drawn in standard units, the direction favours the class's long axes.
        let direction: Vec<f64> = (0..self.mean.len())
            .map(|j| rng.sample::<f64, _>(StandardNormal) / self.covariance.at(j, j).sqrt())
            .collect();
        let is_concentric = rng.random_bool(0.2);
        let distance = if is_concentric { 0.3 } else { 0.8 };
        let mut shift = direction.clone();
        self.covariance.multiply(&direction, &mut shift);
        let length = distance / self.covariance.quadratic(&direction).sqrt();
        for (half, (side, spread)) in halves.iter_mut().zip([(length, 0.4), (-length, 1.6)]) {
            add_scaled(&mut half.mean, side, &shift);
            half.covariance.add_outer(-length * length, &shift);
            if is_concentric {
                half.covariance.scale(spread);
            }
        }
        halves
    }

    /// The part of the class in which one variable is close to `value`: the update for measuring
    /// it as that with error variance `spread`.
    pub(crate) fn narrowed(&self, variable: usize, value: f64, spread: f64) -> Self {
        let column: Vec<f64> =
            (0..self.mean.len()).map(|i| self.covariance.at(i, variable)).collect();
        let (mut part, gain) = (self.clone(), (column[variable] + spread).recip());
        add_scaled(&mut part.mean, gain * (value - self.mean[variable]), &column);
        part.covariance.add_outer(-gain, &column);
        part
    }

    /// The class with the moments of the two together.
    pub(crate) fn merge(&self, other: &Self, share: f64) -> Self {
        let gap = other.mean_less(self);
        let mut merged = self.clone();
        add_scaled(&mut merged.mean, 1.0 - share, &gap);
        merged.covariance.scale(share);
        merged.covariance.add_scaled(1.0 - share, &other.covariance);
        merged.covariance.add_outer(share * (1.0 - share), &gap);
        merged
    }
}

pub(crate) fn pooled_covariance(classes: &[Normal], sizes: &[f64]) -> Symmetric {
    let total: f64 = sizes[..classes.len()].iter().sum();
    let mut pooled = classes[0].covariance.clone();
    pooled.scale(0.0);
    for (class, size) in classes.iter().zip(sizes) {
        pooled.add_scaled(size / total, &class.covariance);
    }
    pooled
}
