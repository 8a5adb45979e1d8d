//! The derivatives behind standard errors.

use super::layout::Placed;
use super::{Class, Independent, Scratch, Workspace};
use crate::component::{Scored, Tangent};
use crate::data::Data;
use crate::spec::Family;
use pulp::Scalar;

impl Scored for Independent {
    /// An estimate at the boundary is held there, and so are a mean and a variance of the positive
    /// values in a class that has none. So there may be fewer directions than parameters.
    fn tangents(&self, estimate: &[Class], _at: &[Class]) -> Vec<Tangent> {
        let count = self.layout.slot_count;
        let tied: Vec<usize> = self.tied_spreads().iter().map(|spread| spread.mean + 1).collect();
        let in_every_class = |slot| (0..estimate.len()).map(|k| (k * count + slot, 1.0)).collect();
        let mut tangents: Vec<Tangent> = tied.iter().map(in_every_class).collect();
        for (k, class) in estimate.iter().enumerate() {
            let mut snapped = class.clone();
            self.snap(&mut snapped);
            // Snapping makes roots positive, but a direction must suit their actual signs.
            snapped.iter_mut().zip(class).for_each(|(value, own)| *value = value.copysign(*own));
            let all_zero = self
                .layout
                .spreads
                .iter()
                .filter(|spread| spread.hurdle.is_some_and(|at| snapped[at] == 0.0));
            let held: Vec<usize> = all_zero
                .flat_map(|spread| [spread.mean, spread.mean + 1])
                .chain(tied.clone())
                .collect();
            for Placed { part, slots, .. } in &self.layout.parts {
                for tangent in part.tangents(&snapped[slots.clone()]) {
                    if !held.contains(&(slots.start + tangent[0].0)) {
                        let moved =
                            |&(at, value): &(usize, f64)| (k * count + slots.start + at, value);
                        tangents.push(tangent.iter().map(moved).collect());
                    }
                }
            }
        }
        tangents
    }

    fn gradient(
        &self,
        sums: &[f64],
        _sizes: &[f64],
        classes: &[Class],
        _work: &mut Workspace,
        out: &mut [f64],
    ) {
        out.fill(0.0);
        let rows = sums
            .chunks_exact(self.layout.sum_count())
            .zip(out.chunks_exact_mut(self.layout.slot_count));
        classes
            .iter()
            .zip(rows)
            .for_each(|(class, (sums, out))| self.add_gradient(class, sums, out));
    }

    fn add_case_score(
        &self,
        (_, row): (&Data, usize),
        shares: &[f64],
        classes: &[Class],
        work: &mut Workspace,
        Scratch { sums, .. }: &mut Scratch,
        out: &mut [f64],
    ) {
        let features: Vec<[f64; 2]> = self.features.of_row(row).map(|x| [x; 2]).collect();
        for (k, out) in out.chunks_exact_mut(self.layout.slot_count).enumerate() {
            sums.iter_mut().zip(&features).for_each(|(sum, x)| *sum = shares[k] * x[0]);
            for (at, counts) in self.layout.counts.iter().enumerate() {
                let class = &work.dispersed[at * classes.len() + k];
                let ranks = [counts.ranks[self.features.positions[row] as usize]; 2];
                let kept = class.slow_terms(Scalar, features[counts.part.rate.columns.base]);
                let terms = counts.statistics(Scalar, class, (&features, &ranks), kept);
                counts
                    .part
                    .own(sums)
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, x)| *sum = shares[k] * x[0]);
            }
            self.add_gradient(&classes[k], sums, out);
        }
    }
}
