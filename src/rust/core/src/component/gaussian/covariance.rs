//! The covariance M-step for every structure.
//!
//! Given each class's sample covariance `S_k` and size `n_k`, it minimises
//! `sum_k n_k (log|Sigma_k| + tr(Sigma_k^-1 S_k))` (Celeux & Govaert 1995). Volume and shape are
//! fitted to whole matrices or, where the structure has axes, to the variances along them.

use super::Normal;
use super::structure::{Freedom, Structure};
use crate::component::Collapse;
use crate::linalg::{Stack, Symmetric, eigen};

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
    stack: Stack,
    /// `[class][rank]`: the stack's axes by falling variance, or as they come if they are common.
    ranks: Vec<usize>,
}

impl CovarianceFitter {
    pub fn new(structure: Structure, dim: usize, class_count: usize) -> Self {
        let blank = Symmetric::zeros(dim, structure.is_diagonal() || structure.has_axes());
        let axis_count = if structure.has_axes() { dim } else { 0 };
        Self {
            structure,
            dim,
            spreads: vec![blank.clone(); class_count],
            shape: blank.clone(),
            inverse: blank,
            volumes: vec![1.0; class_count],
            stack: Stack::new(axis_count, class_count),
            ranks: (0..class_count).flat_map(|_| 0..axis_count).collect(),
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
            self.find_own_axes(classes);
            self.fit_volume_and_shape(sizes)?;
        } else {
            self.fit_common_axes(classes, sizes)?;
        }
        let Self { dim, stack, ranks, spreads, .. } = self;
        for (k, (ranks, spread)) in ranks.chunks_exact(*dim).zip(spreads).enumerate() {
            ranks
                .iter()
                .zip(spread.values())
                .for_each(|(&at, &own)| stack.set_diagonal(k, at, own));
        }
        stack.compose();
        for (k, (class, ranks)) in classes.iter_mut().zip(ranks.chunks_exact(*dim)).enumerate() {
            stack.read_matrix(k, class.covariance.values_mut());
            class.axes.resize(*dim * *dim, 0.0);
            let axes = class.axes.chunks_exact_mut(*dim).zip(ranks);
            axes.for_each(|(axis, &at)| stack.read_axis(k, at, axis));
        }
        Ok(())
    }

    /// Each class's principal axes, and its variances along them.
    fn find_own_axes(&mut self, classes: &mut [Normal]) {
        let Self { dim, stack, ranks, spreads, .. } = self;
        if !stack.is_fast() {
            for (k, (class, spread)) in classes.iter().zip(spreads).enumerate() {
                let (axes, variances) = eigen::decompose(*dim, class.covariance.values());
                stack.set_axes(k, &axes);
                spread.values_mut().copy_from_slice(&variances);
            }
            return;
        }
        stack.load(classes.iter().map(|class| (class.covariance.values(), &class.axes[..])));
        stack.diagonalize(classes.iter().all(|class| !class.axes.is_empty()));
        for (k, (ranks, spread)) in ranks.chunks_exact_mut(*dim).zip(spreads).enumerate() {
            let variance = |axis: usize| stack.along_axis(k, axis);
            ranks.iter_mut().enumerate().for_each(|(axis, rank)| *rank = axis);
            ranks.sort_by(|&a, &b| variance(b).total_cmp(&variance(a)));
            spread.values_mut().iter_mut().zip(ranks).for_each(|(out, at)| *out = variance(*at));
        }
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
    /// the best rotation of each pair of axes.
    fn fit_common_axes(&mut self, classes: &mut [Normal], sizes: &[f64]) -> Result<(), Collapse> {
        // All classes carry the axes of the last M-step, unless they are a start.
        if classes[0].axes.is_empty() || classes.iter().any(|own| own.axes != classes[0].axes) {
            let pooled = super::pooled_covariance(classes, sizes);
            classes[0].axes = eigen::decompose(self.dim, pooled.values()).0;
        }
        self.stack.load(classes.iter().map(|own| (own.covariance.values(), &classes[0].axes[..])));
        let mut wanted_gain = NEGLIGIBLE * sizes.iter().sum::<f64>();
        self.fit_along_axes(sizes)?;
        let mut gain: f64 = 0.0;
        for _ in 0..MOST_INNER_ITERATIONS {
            for (k, (spread, size)) in self.spreads.iter().zip(sizes).enumerate() {
                let weights = spread.values().iter().map(|variance| size / variance).enumerate();
                weights.for_each(|(axis, weight)| self.stack.set_diagonal(k, axis, weight));
            }
            gain = self.stack.turn_together(wanted_gain.max(gain) / (self.dim * self.dim) as f64);
            self.fit_along_axes(sizes)?;
            wanted_gain = wanted_gain.max(ENOUGH * gain);
            if gain <= wanted_gain {
                break;
            }
        }
        Ok(())
    }

    fn fit_along_axes(&mut self, sizes: &[f64]) -> Result<(), Collapse> {
        for (k, spread) in self.spreads.iter_mut().enumerate() {
            for (axis, variance) in spread.values_mut().iter_mut().enumerate() {
                let found = Some(self.stack.along_axis(k, axis)).filter(|&found| found > 0.0);
                *variance = found.ok_or(Collapse::Singular(axis))?;
            }
        }
        self.fit_volume_and_shape(sizes)
    }
}

fn weighted_mean(values: &[f64], weights: &[f64]) -> f64 {
    crate::linalg::dot(values, weights) / weights.iter().sum::<f64>()
}
