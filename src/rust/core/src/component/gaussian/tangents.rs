//! The directions in which a Gaussian model's parameters are free to move.
//!
//! Where covariances are tied entry by entry, a direction raises the entries that share a
//! parameter. Elsewhere it is `dSigma = A Sigma + Sigma A'`, with an `A` for each change of
//! volume, shape and orientation, in that order.

use super::constraints::{covariance_table, mean_table};
use super::structure::Freedom;
use super::{Gaussian, Normal};
use crate::component::Tangent;
use crate::linalg::eigen;
use crate::spec::Table;

/// `A`, as a sum of outer products `u v'`; none stands for half the identity.
type Generator = Vec<(Vec<f64>, Vec<f64>)>;

impl Gaussian {
    pub(super) fn free_directions(&self, estimate: &[Normal], at: &[Normal]) -> Vec<Tangent> {
        let (count, constraints) = (estimate.len(), &self.specification.constraints);
        let mut tangents = self.tied_directions(&mean_table(self.dim(), count, constraints), 0);
        if self.structure.is_entrywise(self.dim()) {
            let table = covariance_table(&self.terms, self.structure, count, constraints);
            tangents.extend(self.tied_directions(&table, self.dim()));
            return tangents;
        }
        let frames = self.frames(estimate);
        let mut add = |freedom, generator: &dyn Fn(usize) -> Generator| {
            let moves = (0..count).map(|k| self.congruence(&generator(k), k, &at[k]));
            match freedom {
                Freedom::Identity => {}
                Freedom::Equal => tangents.push(moves.flatten().collect()),
                Freedom::Varying => tangents.extend(moves),
            }
        };
        let axis = |k: usize, i: usize, sign: f64| {
            frames[k][i * self.dim()..][..self.dim()].iter().map(|x| sign * x).collect()
        };
        add(self.structure.volume, &|_| Vec::new());
        for i in 1..self.dim() {
            add(self.structure.shape, &|k| {
                vec![(axis(k, i, 1.0), axis(k, i, 1.0)), (axis(k, 0, -1.0), axis(k, 0, 1.0))]
            });
        }
        for &(i, j) in self.terms.products.iter().filter(|(i, j)| i != j) {
            // Without axes a shear does as well as a turn, and works in any units.
            let terms = 1 + usize::from(self.structure.has_axes());
            let turn =
                |k| [(axis(k, i, 1.0), axis(k, j, 1.0)), (axis(k, j, -1.0), axis(k, i, 1.0))];
            add(self.structure.orientation, &|k| turn(k)[..terms].to_vec());
        }
        tangents
    }

    fn tied_directions(&self, table: &Table, offset: usize) -> Vec<Tangent> {
        let mut tangents = vec![Tangent::new(); table.free_count()];
        for (k, slot, parameter) in table.free() {
            tangents[parameter].push((k * self.terms.count() + offset + slot, 1.0));
        }
        tangents
    }

    /// Each class's principal axes, or the variables' own where the structure has none.
    fn frames(&self, classes: &[Normal]) -> Vec<Vec<f64>> {
        let dim = self.dim();
        let frame = |class: &Normal| match self.structure.orientation {
            _ if !self.structure.has_axes() => eigen::identity(dim),
            Freedom::Equal => eigen::decompose(dim, classes[0].covariance.values()).0,
            _ => eigen::decompose(dim, class.covariance.values()).0,
        };
        classes.iter().map(frame).collect()
    }

    fn congruence(&self, generator: &Generator, k: usize, class: &Normal) -> Tangent {
        let mut change = class.covariance.clone();
        change.scale(f64::from(generator.is_empty()));
        let mut image = vec![0.0; self.dim()];
        for (u, v) in generator {
            class.covariance.multiply(v, &mut image);
            for &(i, j) in &self.terms.products {
                change.set(i, j, change.at(i, j) + u[i] * image[j] + image[i] * u[j]);
            }
        }
        let first = k * self.terms.count() + self.dim();
        let entries = (first..).zip(self.terms.products.iter().map(|&(i, j)| change.at(i, j)));
        entries.filter(|&(_, value)| value != 0.0).collect()
    }
}
