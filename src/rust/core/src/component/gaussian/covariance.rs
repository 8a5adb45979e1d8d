//! The covariance M-step for every structure.
//!
//! Given each class's sample covariance `S_k` and size `n_k`, it minimises
//! `sum_k n_k (log|Sigma_k| + tr(Sigma_k^-1 S_k))` (Celeux & Govaert 1995). Volume and shape are
//! fitted to whole matrices or, where the structure has axes, to the variances along them.

use super::Normal;
use super::structure::{Freedom, Structure};
use crate::component::Collapse;
use crate::linalg::eigen::{self, Rotation};
use crate::linalg::{Symmetric, congruence};

/// Inner iterations stop at this gain per row, or at [`ENOUGH`] of the first one's gain: the
/// outer iteration starts the next M-step where this one ended.
const NEGLIGIBLE: f64 = 1e-14;
const ENOUGH: f64 = 0.02;
const MOST_INNER_ITERATIONS: usize = 30;

pub struct CovarianceFitter {
    structure: Structure,
    dim: usize,
    /// Sample covariances in, fitted ones out; the variances along the axes if there are axes.
    spreads: Vec<Symmetric>,
    shape: Symmetric,
    inverse: Symmetric,
    volumes: Vec<f64>,
    scratch: Vec<f64>,
}

impl CovarianceFitter {
    pub fn new(structure: Structure, dim: usize, class_count: usize) -> Self {
        let blank = Symmetric::zeros(dim, structure.is_diagonal() || structure.has_axes());
        Self {
            structure,
            dim,
            spreads: vec![blank.clone(); class_count],
            shape: blank.clone(),
            inverse: blank,
            volumes: vec![1.0; class_count],
            scratch: vec![0.0; if structure.has_axes() { 2 * dim * dim } else { 0 }],
        }
    }

    /// Replaces each class's sample covariance by its estimate.
    pub fn fit(&mut self, classes: &mut [Normal], sizes: &[f64]) -> Result<(), Collapse> {
        let Structure { volume, shape, .. } = self.structure;
        if !self.structure.has_axes() {
            if (volume, shape) == (Freedom::Varying, Freedom::Varying) {
                return Ok(());
            }
            self.swap_spreads(classes);
            let fitted = self.fit_volume_and_shape(sizes);
            self.swap_spreads(classes);
            return fitted;
        }
        if self.structure.orientation == Freedom::Varying {
            for (class, spread) in classes.iter_mut().zip(&mut self.spreads) {
                if class.axes.is_empty() {
                    class.axes = eigen::identity(self.dim);
                }
                let sample = class.covariance.values();
                eigen::decompose(sample, &mut class.axes, spread.values_mut(), &mut self.scratch);
            }
            self.fit_volume_and_shape(sizes)?;
        } else {
            self.fit_common_axes(classes, sizes)?;
        }
        for (class, spread) in classes.iter_mut().zip(&self.spreads) {
            eigen::compose(&class.axes, spread.values(), class.covariance.values_mut());
        }
        Ok(())
    }

    fn swap_spreads(&mut self, classes: &mut [Normal]) {
        for (class, spread) in classes.iter_mut().zip(&mut self.spreads) {
            std::mem::swap(&mut class.covariance, spread);
        }
    }

    fn fit_volume_and_shape(&mut self, sizes: &[f64]) -> Result<(), Collapse> {
        use Freedom::{Equal, Identity, Varying};
        let dim = self.dim as f64;
        match (self.structure.volume, self.structure.shape) {
            (Varying, Varying) => return Ok(()),
            (Varying, Equal) => self.fit_proportional(sizes)?,
            (_, Equal) => {
                self.volumes.fill(1.0);
                self.pool(sizes);
            }
            (volume, Identity) => {
                self.shape.assign_identity(1.0);
                for (volume, spread) in self.volumes.iter_mut().zip(&self.spreads) {
                    *volume = spread.trace() / dim;
                }
                if volume == Equal {
                    let common = weighted_mean(&self.volumes, sizes);
                    self.volumes.fill(common);
                }
            }
            (_, Varying) => {
                for (volume, spread) in self.volumes.iter_mut().zip(&self.spreads) {
                    self.inverse.assign(spread);
                    *volume = (self.inverse.invert().map_err(Collapse::Singular)? / dim).exp();
                }
                let common = weighted_mean(&self.volumes, sizes);
                for (volume, spread) in self.volumes.iter().zip(&mut self.spreads) {
                    spread.scale(common / volume);
                }
                return Ok(());
            }
        }
        for (&volume, spread) in self.volumes.iter().zip(&mut self.spreads) {
            spread.assign(&self.shape);
            spread.scale(volume);
        }
        Ok(())
    }

    /// The common shape, given the volumes.
    fn pool(&mut self, sizes: &[f64]) {
        let total: f64 = sizes.iter().sum();
        self.shape.values_mut().fill(0.0);
        for ((spread, size), volume) in self.spreads.iter().zip(sizes).zip(&self.volumes) {
            self.shape.add_scaled(size / (total * volume), spread);
        }
    }

    /// `Sigma_k = volume_k * shape`, by turns. The problem is geodesically convex, and traces
    /// are a close start for the volumes.
    fn fit_proportional(&mut self, sizes: &[f64]) -> Result<(), Collapse> {
        for (volume, spread) in self.volumes.iter_mut().zip(&self.spreads) {
            *volume = Some(spread.trace()).filter(|&t| t > 0.0).ok_or(Collapse::Singular(0))?;
        }
        for _ in 0..4 * MOST_INNER_ITERATIONS {
            self.pool(sizes);
            self.inverse.assign(&self.shape);
            self.inverse.invert().map_err(Collapse::Singular)?;
            let mut largest_change: f64 = 0.0;
            for (volume, spread) in self.volumes.iter_mut().zip(&self.spreads) {
                let updated = self.inverse.trace_of_product(spread) / self.dim as f64;
                largest_change = largest_change.max((updated / *volume - 1.0).abs());
                *volume = updated;
            }
            if largest_change < 1e-8 {
                break;
            }
        }
        Ok(())
    }

    /// Common axes with varying shapes: by turns, the variances along the axes and a sweep of
    /// the best rotation of each pair of axes (after Flury & Gautschi 1986).
    fn fit_common_axes(&mut self, classes: &mut [Normal], sizes: &[f64]) -> Result<(), Collapse> {
        let dim = self.dim;
        let mut axes = self.starting_axes(classes, sizes);
        for class in classes.iter_mut() {
            let (turned, scratch) = self.scratch.split_at_mut(dim * dim);
            congruence(dim, &axes, class.covariance.values(), turned, scratch);
            class.covariance.values_mut().copy_from_slice(turned);
        }
        let mut wanted_gain = NEGLIGIBLE * sizes.iter().sum::<f64>();
        self.fit_along_axes(classes, sizes)?;
        let mut gain: f64 = 0.0;
        for _ in 0..MOST_INNER_ITERATIONS {
            let least_gain = wanted_gain.max(gain) / (dim * dim) as f64;
            gain = self.turn_axes(classes, sizes, &mut axes, least_gain);
            self.fit_along_axes(classes, sizes)?;
            wanted_gain = wanted_gain.max(ENOUGH * gain);
            if gain <= wanted_gain {
                break;
            }
        }
        classes[1..].iter_mut().for_each(|class| class.axes.clone_from(&axes));
        classes[0].axes = axes;
        Ok(())
    }

    /// The axes that all classes carry from the last M-step, or else the pooled principal axes.
    fn starting_axes(&mut self, classes: &mut [Normal], sizes: &[f64]) -> Vec<f64> {
        if !classes[0].axes.is_empty() && classes.iter().all(|c| c.axes == classes[0].axes) {
            return std::mem::take(&mut classes[0].axes);
        }
        let pooled = super::pooled_covariance(classes, sizes);
        let mut axes = eigen::identity(self.dim);
        eigen::decompose(pooled.values(), &mut axes, self.shape.values_mut(), &mut self.scratch);
        axes
    }

    fn fit_along_axes(&mut self, turned: &[Normal], sizes: &[f64]) -> Result<(), Collapse> {
        for (class, spread) in turned.iter().zip(&mut self.spreads) {
            spread.assign(&class.covariance);
            if let Some(axis) = spread.values().iter().position(|&v| v.is_nan() || v <= 0.0) {
                return Err(Collapse::Singular(axis));
            }
        }
        self.fit_volume_and_shape(sizes)
    }

    /// One sweep at fixed variances; returns the fall in the objective. Most of it comes from a few
    /// pairs, so those that offer less than `least_gain` are passed over.
    fn turn_axes(
        &mut self,
        turned: &mut [Normal],
        sizes: &[f64],
        axes: &mut [f64],
        least_gain: f64,
    ) -> f64 {
        let dim = self.dim;
        let mut gain = 0.0;
        for q in 1..dim {
            for p in 0..q {
                // A turn changes the objective as it changes entry (p, p) of this combination.
                let (mut off, mut gap) = (0.0, 0.0);
                for ((class, spread), size) in turned.iter().zip(&self.spreads).zip(sizes) {
                    let (sample, variances) = (class.covariance.values(), spread.values());
                    let weight =
                        size * (variances[q] - variances[p]) / (variances[p] * variances[q]);
                    off += weight * sample[p * dim + q];
                    gap += weight * (sample[q * dim + q] - sample[p * dim + p]);
                }
                // Clearing `off` lowers that entry if it is the smaller one.
                if gap > 0.0 && off * off > least_gain * (gap + least_gain) {
                    gain += 2.0 * off * off / (gap + (gap * gap + 4.0 * off * off).sqrt());
                    let rotation = Rotation::clearing(p, q, off, gap);
                    rotation.turn_axes(dim, axes);
                    for class in turned.iter_mut() {
                        rotation.turn_matrix(dim, class.covariance.values_mut());
                    }
                }
            }
        }
        gain
    }
}

fn weighted_mean(values: &[f64], weights: &[f64]) -> f64 {
    crate::linalg::dot(values, weights) / weights.iter().sum::<f64>()
}
