//! Derivatives for standard errors. A pass's sums already are the gradient, up to its layout.

use super::shape::Kind;
use super::{Auto, Class, Workspace};
use crate::component::gaussian::Normal;
use crate::component::{Scored, Tangent};

/// A category that is rarer than this in a class is held there.
const LEAST_LOG_PROBABILITY: f64 = -14.0;

impl Auto {
    /// The directions of the means, and of the covariances or factors, as `(class, slot)`.
    fn normal_tangents(&self, estimate: &[Class], at: &[Class], slots: usize) -> Vec<Tangent> {
        let (dim, classes) = (self.layout.dim, 0..estimate.len());
        let is_binary = |j: usize| self.binary_variables().any(|other| other == j);
        let Some(factors) = self.factors else {
            let normals = |classes: &[Class]| -> Vec<Normal> {
                classes.iter().map(|class| class.normal.clone()).collect()
            };
            let count = self.first_logit();
            let is_undetermined = |&(slot, _): &(usize, f64)| {
                let entry = (slot % count).checked_sub(dim).map(|at| self.entries[at]);
                entry.is_some_and(|(i, j)| i == j && is_binary(j))
            };
            let mut tangents = self.gaussian.tangents(&normals(estimate), &normals(at));
            tangents.retain(|tangent| !tangent.iter().all(is_undetermined));
            tangents
                .iter_mut()
                .flatten()
                .for_each(|(slot, _)| *slot += *slot / count * (slots - count));
            return tangents;
        };
        let own = |k: usize, slot: usize| vec![(k * slots + slot, 1.0)];
        let shared = |slot: usize| classes.clone().map(|k| (k * slots + dim + slot, 1.0)).collect();
        let mut tangents: Vec<Tangent> =
            classes.clone().flat_map(|k| (0..dim).map(move |j| own(k, j))).collect();
        // Holding a triangle of loadings keeps the factors from turning.
        let is_free = |&slot: &usize| match slot.checked_sub(dim * factors.count) {
            Some(j) => !is_binary(j),
            None => slot % factors.count <= slot / factors.count,
        };
        tangents.extend((0..factors.first_scale()).filter(is_free).map(shared));
        for k in classes.clone().skip(1) {
            let (scale, shape) =
                (|j: usize| own(k, dim + factors.first_scale() + j), &estimate[0].shape);
            tangents.extend(shape.0.iter().filter(|term| term.kind.is_scale()).map(|term| {
                match term.kind {
                    Kind::Spread => scale(term.index),
                    Kind::FactorVolume => scale(dim),
                    _ => {
                        (0..dim).filter(|&j| !shape.has(Kind::Spread, j)).flat_map(scale).collect()
                    }
                }
            }));
        }
        tangents
    }
}

impl Scored for Auto {
    /// A term at its bound is held there.
    fn tangents(&self, estimate: &[Class], at: &[Class]) -> Vec<Tangent> {
        let terms = &estimate[0].shape.0;
        let slots = self.first_term() + 2 * terms.len();
        let mut tangents = self.normal_tangents(estimate, at, slots);
        for (k, class) in estimate.iter().enumerate() {
            let logs: Vec<f64> = self.log_probabilities(&class.logits).collect();
            for category in &self.categories {
                let free = category.levels().filter(|&level| logs[level] > LEAST_LOG_PROBABILITY);
                tangents.extend(
                    free.skip(1).map(|level| vec![(k * slots + self.first_logit() + level, 1.0)]),
                );
            }
        }
        let shared = |at: usize| {
            (0..estimate.len()).map(|k| (k * slots + self.first_term() + at, 1.0)).collect()
        };
        tangents.extend((0..terms.len()).filter(|&at| !terms[at].is_blocked(0.0)).map(shared));
        tangents
    }

    fn gradient(
        &self,
        sums: &[f64],
        _: &[f64],
        classes: &[Class],
        work: &mut Workspace,
        out: &mut [f64],
    ) {
        self.store_gradient(sums, classes, work);
        out.copy_from_slice(&work.gradient.packed);
    }
}
