//! Derivatives of the log-likelihood. A pass's sums already are the gradient, up to its layout.

use super::density::Sums;
use super::{Shape, Shaped, Skewed, Workspace, slant, tail};
use crate::component::gaussian::Normal;
use crate::component::{Component, Scored, Tangent};
use crate::linalg::add_scaled;

impl Skewed {
    fn is_at_bound(&self, class: &Shaped) -> bool {
        match self.shape {
            Shape::Tail => tail::is_at_bound(class),
            Shape::Slant => slant::is_at_bound(class),
        }
    }

    fn add_gradient(&self, sums: &[f64], classes: &[Shaped], out: &mut [f64]) {
        let by_class = sums.chunks_exact(self.sum_count(1)).zip(classes);
        for ((sums, class), out) in by_class.zip(out.chunks_exact_mut(self.slot_count())) {
            let Sums { location, scale, shape, .. } = Sums::read(self, sums);
            add_scaled(out, 1.0, location);
            for ((out, sum), (i, j)) in
                out[self.dim()..].iter_mut().zip(scale).zip(&self.terms.products)
            {
                *out += sum * if i == j { 0.5 } else { 1.0 };
            }
            let mut gradient = shape.to_vec();
            if self.shape == Shape::Slant {
                class.normal.covariance.multiply(shape, &mut gradient);
            }
            add_scaled(&mut out[self.terms.count()..], 1.0, &gradient);
        }
    }
}

impl Scored for Skewed {
    /// A shape at its bound is held there.
    fn tangents(&self, estimate: &[Shaped], at: &[Shaped]) -> Vec<Tangent> {
        let normals = |classes: &[Shaped]| -> Vec<Normal> {
            classes.iter().map(|class| class.normal.clone()).collect()
        };
        let (count, slots) = (self.terms.count(), self.slot_count());
        let mut tangents = self.gaussian.tangents(&normals(estimate), &normals(at));
        for (slot, _) in tangents.iter_mut().flatten() {
            *slot += *slot / count * self.shape_count();
        }
        let free: Vec<usize> =
            (0..estimate.len()).filter(|&k| !self.is_at_bound(&estimate[k])).collect();
        for sharing in free.chunks(if self.is_shared { estimate.len() } else { 1 }) {
            let tangent = |slot| sharing.iter().map(|k| (k * slots + slot, 1.0)).collect();
            tangents.extend((count..slots).map(tangent));
        }
        tangents
    }

    fn gradient(
        &self,
        sums: &[f64],
        _: &[f64],
        classes: &[Shaped],
        _: &mut Workspace,
        out: &mut [f64],
    ) {
        out.fill(0.0);
        self.add_gradient(sums, classes, out);
    }
}
