//! The same class probabilities for every case.

use super::tally::Kernel;
use super::{Membership, Mixing, MixingMut, Softmax, Structure, Tally};
use crate::component::Tangent;
use crate::data::{Block, Data};
use crate::simd;
use pulp::Simd;

pub struct Proportions {
    pub membership: Membership,
    pub total_weight: f64,
}

impl Kernel for Proportions {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: &Block, tally: &mut Tally) {
        let values = simd::tiles_mut::<S>(tally.table.first_rows_mut(block.padded_rows));
        let rows = simd::tiles_mut::<S>(tally.rows.first_rows_mut(block.padded_rows));
        let joint = Softmax { values, rows, log_proportions: &tally.coefficients };
        tally.log_likelihood += self.membership.share_out(simd, block, joint);
    }
}

impl Structure for Proportions {
    fn parameter_count(&self, class_count: usize) -> usize {
        self.membership.parameter_count(class_count)
    }

    fn constrain(&self, mixing: MixingMut) {
        self.membership.constrain(mixing.proportions);
        mixing.logits.clear();
    }

    fn tally(&self, data: &Data, width: usize) -> Tally {
        Tally::new(data, width, 0)
    }

    fn begin(&self, at: Mixing, tally: &mut Tally) {
        tally.coefficients.clear();
        tally.coefficients.extend(at.proportions.iter().map(|p| p.max(f64::MIN_POSITIVE).ln()));
    }

    fn classify(&self, block: &Block, tally: &mut Tally) {
        tally.run(self, block);
    }

    fn maximize(&self, tally: &Tally, _: MixingMut, next: MixingMut) {
        next.proportions.copy_from_slice(&tally.sizes);
        self.membership.constrain(next.proportions);
    }

    fn slope(&self, tally: &Tally, step: &mut [f64], gradient: &mut [f64]) {
        for ((out, step), size) in gradient.iter_mut().zip(step).zip(&tally.sizes) {
            *out = self.total_weight * self.total_weight * *step / size.max(1e-100);
        }
    }

    fn gradient(&self, tally: &Tally, at: Mixing, out: &mut [f64]) {
        out.fill(0.0);
        self.add_case_score(at, 0, &tally.sizes, out);
    }

    fn apply_information(&self, at: Mixing, step: &[f64], out: &mut [f64]) {
        for ((out, step), proportion) in out.iter_mut().zip(step).zip(at.proportions) {
            *out = self.total_weight * step / proportion.max(1e-100);
        }
    }

    fn tangents(&self, at: Mixing, class_count: usize) -> Vec<Tangent> {
        let last = at.proportions.len() - 1;
        let from_last = |classes: std::ops::Range<usize>| {
            let total = classes.len() as f64;
            classes.map(|k| (k, 1.0)).chain([(last, -total)]).collect()
        };
        match self.membership.equal {
            true => self.membership.noise.iter().map(|_| from_last(0..class_count)).collect(),
            false => (0..last).map(|k| from_last(k..k + 1)).collect(),
        }
    }

    fn add_case_score(&self, at: Mixing, _: usize, shares: &[f64], out: &mut [f64]) {
        for ((out, share), proportion) in out.iter_mut().zip(shares).zip(at.proportions) {
            *out += share / proportion;
        }
    }
}
