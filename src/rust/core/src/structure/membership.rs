//! What every structure allows for: equal proportions, a noise class, and known classes.

use super::Softmax;
use crate::data::Block;
use crate::simd::{self, Tile};
use pulp::Simd;

/// Low enough that a class which a known label rules out never has the largest density.
const RULED_OUT: f64 = -1e290;

#[derive(Clone, Copy, Default)]
pub struct Membership {
    /// Whether the classes' proportions are held equal.
    pub equal: bool,
    /// The constant log-density of a noise class, which comes after the component's classes.
    pub noise: Option<f64>,
    /// Whether the data's columns are each row's class shares, which sum to 1 and may be negative.
    pub has_known_shares: bool,
}

impl Membership {
    /// The number of proportions.
    pub fn width(&self, class_count: usize) -> usize {
        class_count + usize::from(self.noise.is_some())
    }

    /// Noise counts twice, for its proportion and its volume.
    pub fn parameter_count(&self, class_count: usize) -> usize {
        let proportions = if self.equal { 0 } else { class_count - 1 };
        proportions + 2 * usize::from(self.noise.is_some())
    }

    /// The M-step: turns class sizes into proportions.
    pub fn constrain(&self, sizes: &mut [f64]) {
        let total: f64 = sizes.iter().sum();
        sizes.iter_mut().for_each(|size| *size /= total);
        if self.equal {
            let class_count = sizes.len() - self.width(0);
            let classes = &mut sizes[..class_count];
            classes.fill(classes.iter().sum::<f64>() / class_count as f64);
        }
    }

    /// Turns a block's log-densities, with `log_proportions` added, into weighted shares. Returns
    /// the block's log-likelihood; with known shares, that of the complete data.
    #[inline(always)]
    pub fn share_out<S: Simd>(&self, simd: S, block: &Block, joint: Softmax<S>) -> f64 {
        let width = joint.log_proportions.len();
        if !self.has_known_shares {
            self.complete(simd, block, width, joint.values);
            return joint.run(simd, block.weights);
        }
        let (known, weights) =
            (simd::tiles::<S>(block.values), block.weights.map(simd::tiles::<S>));
        let mut total = simd::splat(simd, 0.0);
        for (at, value) in joint.values.iter_mut().enumerate() {
            let log_proportion = simd::splat(simd, joint.log_proportions[at % width]);
            let share = match weights {
                Some(weights) => simd::mul(simd, known[at], weights[at / width]),
                None => known[at],
            };
            total = simd::mul_add(simd, share, simd::add(simd, *value, log_proportion), total);
            *value = share;
        }
        simd::total(simd, total)
    }

    /// Completes a block's log-densities with the noise class and the known labels.
    #[inline(always)]
    fn complete<S: Simd>(&self, simd: S, block: &Block, width: usize, out: &mut [Tile<S>]) {
        if let Some(log_density) = self.noise {
            for tile in out.chunks_exact_mut(width) {
                tile[width - 1] = simd::splat(simd, log_density);
            }
        }
        let Some(labels) = block.labels else { return };
        for (tile, labels) in out.chunks_exact_mut(width).zip(simd::tiles::<S>(labels)) {
            for (k, log_density) in tile.iter_mut().enumerate() {
                for half in 0..2 {
                    let own = simd.splat_f64s((k + 1) as f64);
                    let conflict = simd.mul_f64s(labels[half], simd.sub_f64s(labels[half], own));
                    let is_possible = simd.equal_f64s(conflict, simd.splat_f64s(0.0));
                    log_density[half] = simd.select_f64s(
                        is_possible,
                        log_density[half],
                        simd.splat_f64s(RULED_OUT),
                    );
                }
            }
        }
    }
}
