//! Bayes' rule for a block: from log-densities to posteriors and the log-likelihood.

use crate::simd::{self, Tile, math};
use pulp::Simd;

/// One block's buffers: `values` is `[tile][class]`, `rows` has one column.
pub struct Softmax<'a, S: Simd> {
    pub values: &'a mut [Tile<S>],
    pub rows: &'a mut [Tile<S>],
    pub log_proportions: &'a [f64],
}

impl<S: Simd> Softmax<'_, S> {
    /// Leaves weighted posteriors in `values`, and returns the log-likelihood. With weights,
    /// `rows` gets each row's own.
    #[inline(always)]
    pub fn run(self, simd: S, weights: Option<&[f64]>) -> f64 {
        match weights {
            Some(weights) => self.by_row(simd, simd::tiles::<S>(weights)),
            None => self.unweighted(simd),
        }
    }

    /// Replaces log-densities by joint densities over the row's largest, whose log goes to `rows`.
    #[inline(always)]
    fn exponentiate(&mut self, simd: S) {
        let width = self.log_proportions.len();
        for (tile, row) in self.values.chunks_exact_mut(width).zip(self.rows.iter_mut()) {
            let mut largest = simd::splat(simd, f64::MIN);
            for (value, &log_proportion) in tile.iter_mut().zip(self.log_proportions) {
                *value = simd::add(simd, *value, simd::splat(simd, log_proportion));
                largest = simd::max(simd, largest, *value);
            }
            for value in tile {
                *value = math::exponent_of_two(simd, simd::sub(simd, *value, largest));
            }
            *row = largest;
        }
        // A loop of its own keeps each chain of dependent instructions short enough to overlap.
        for value in self.values.iter_mut() {
            *value = math::exp2(simd, *value);
        }
    }

    /// Leaves posteriors times `weights` in `values` and each row's log-likelihood in `rows`.
    /// Returns their weighted sum.
    #[inline(always)]
    fn by_row(mut self, simd: S, weights: &[Tile<S>]) -> f64 {
        self.exponentiate(simd);
        let mut log_likelihood = simd::splat(simd, 0.0);
        let tiles = self.values.chunks_exact_mut(self.log_proportions.len());
        for ((tile, row), &weight) in tiles.zip(self.rows).zip(weights) {
            let sum = normalize(simd, tile, weight);
            *row = simd::add(simd, *row, math::ln(simd, sum));
            log_likelihood = simd::mul_add(simd, weight, *row, log_likelihood);
        }
        simd::total(simd, log_likelihood)
    }

    /// Leaves posteriors in `values` and returns the log-likelihood of unweighted rows. Each sum
    /// lies between 1 and the class count, so a block's product needs one logarithm.
    #[inline(always)]
    fn unweighted(mut self, simd: S) -> f64 {
        self.exponentiate(simd);
        let one = simd::splat(simd, 1.0);
        let (mut product, mut largest) = (one, simd::splat(simd, 0.0));
        let tiles = self.values.chunks_exact_mut(self.log_proportions.len());
        for (tile, &row) in tiles.zip(self.rows.iter()) {
            product = simd::mul(simd, product, normalize(simd, tile, one));
            largest = simd::add(simd, largest, row);
        }
        simd::total(simd, simd::add(simd, largest, math::ln(simd, product)))
    }
}

/// Scales a tile's classes to sum to `weight`, and returns their former sum.
#[inline(always)]
fn normalize<S: Simd>(simd: S, tile: &mut [Tile<S>], weight: Tile<S>) -> Tile<S> {
    let mut sum = tile[0];
    for &value in &tile[1..] {
        sum = simd::add(simd, sum, value);
    }
    let factor = simd::div(simd, weight, sum);
    for value in tile {
        *value = simd::mul(simd, *value, factor);
    }
    sum
}
