//! The moments that a class's values imply.

use super::specification::{Slot, Specification};
use crate::component::gaussian::Normal;
use crate::linalg::{Symmetric, add_scaled, dot, multiply};
use faer::Mat;

/// All that a class implies apart from its means. Classes that differ only in those share one.
#[derive(Clone)]
pub struct Shape {
    /// `T = (I - A)^-1`: each column is a node's total effect on all nodes.
    total: Mat<f64>,
    total_times_residual: Mat<f64>,
    /// `T S T'`, the covariance of the nodes given the covariates.
    pub nodes: Mat<f64>,
    /// The indicators' part of that.
    pub covariance: Symmetric,
    /// The indicators' rows of `T`, and then their covariances with each source of paths.
    pub basis: Mat<f64>,
}

impl Shape {
    pub fn new(model: &Specification) -> Self {
        let square = || Mat::zeros(model.nodes, model.nodes);
        Self {
            total: square(),
            total_times_residual: square(),
            nodes: square(),
            covariance: Symmetric::zeros(model.indicators, false),
            basis: Mat::zeros(model.indicators, model.nodes + model.sources.len()),
        }
    }

    pub fn assign(&mut self, model: &Specification, values: &[f64]) {
        let Self { total, total_times_residual: product, nodes, covariance, basis } = self;
        for node in 0..model.nodes {
            product.col_as_slice_mut(node).fill(0.0);
            total.col_as_slice_mut(node).fill(0.0);
            total[(node, node)] = 1.0;
        }
        for &(slot, to, from) in &model.paths {
            // The column of `nodes` serves as a copy.
            nodes.col_as_slice_mut(0).copy_from_slice(total.col_as_slice(to));
            add_scaled(total.col_as_slice_mut(from), values[slot], nodes.col_as_slice(0));
        }
        for (slot, &value) in model.slots.iter().zip(values) {
            let Slot::Covariance(a, b) = *slot else { continue };
            add_scaled(product.col_as_slice_mut(a), value, total.col_as_slice(b));
            if a != b {
                add_scaled(product.col_as_slice_mut(b), value, total.col_as_slice(a));
            }
        }
        multiply(nodes.as_mut(), product.as_ref(), total.transpose());
        let dim = model.indicators;
        for (j, row) in covariance.values_mut().chunks_exact_mut(dim).enumerate() {
            row.copy_from_slice(&nodes.col_as_slice(j)[..dim]);
        }
        let effects = (0..model.nodes).map(|node| total.col_as_slice(node));
        let columns = effects.chain(model.sources.iter().map(|&node| nodes.col_as_slice(node)));
        columns
            .enumerate()
            .for_each(|(at, column)| basis.col_as_slice_mut(at).copy_from_slice(&column[..dim]));
    }

    /// Writes `T G`, each node's regression on 1 and the given columns.
    pub fn regressions(&self, model: &Specification, values: &[f64], out: &mut Mat<f64>) {
        (0..=model.given).for_each(|column| out.col_as_slice_mut(column).fill(0.0));
        for (slot, &value) in model.slots.iter().zip(values) {
            if let Slot::Effect { to, column } = *slot {
                add_scaled(out.col_as_slice_mut(column), value, self.total.col_as_slice(to));
            }
        }
    }
}

impl Specification {
    /// A class's shape and its nodes' regressions.
    pub fn implied(&self, values: &[f64]) -> (Shape, Mat<f64>) {
        let (mut shape, mut regressions) =
            (Shape::new(self), Mat::zeros(self.nodes, self.given + 1));
        shape.assign(self, values);
        shape.regressions(self, values, &mut regressions);
        (shape, regressions)
    }

    /// The nodes' covariance and their regressions, column by column.
    pub fn node_matrices(&self, values: &[f64]) -> [Vec<f64>; 2] {
        let (shape, regressions) = self.implied(values);
        [shape.nodes, regressions].map(|matrix| entries(&matrix))
    }
}

pub fn entries(matrix: &Mat<f64>) -> Vec<f64> {
    (0..matrix.ncols()).flat_map(|j| matrix.col_as_slice(j)).copied().collect()
}

/// The first nodes' means at some values of the given columns.
pub fn means_at(regressions: &Mat<f64>, given: &[f64], out: &mut [f64]) {
    out.copy_from_slice(&regressions.col_as_slice(0)[..out.len()]);
    for (j, &value) in given.iter().enumerate() {
        add_scaled(out, value, regressions.col_as_slice(j + 1));
    }
}

/// The indicators and the given columns together, where the latter are as in `sample`.
pub fn joint(covariance: &Symmetric, regressions: &Mat<f64>, sample: &Normal) -> Normal {
    let (dim, mut joint) = (covariance.dim(), sample.clone());
    means_at(regressions, &sample.mean[dim..], &mut joint.mean[..dim]);
    let given = dim..sample.mean.len();
    let slopes: Vec<Vec<f64>> =
        (0..dim).map(|i| (1..=given.len()).map(|j| regressions[(i, j)]).collect()).collect();
    for i in 0..dim {
        let with = |j| dot(&slopes[i], &sample.covariance.row(j)[dim..]);
        let crossed: Vec<f64> = given.clone().map(with).collect();
        given.clone().zip(&crossed).for_each(|(j, &value)| joint.covariance.set(i, j, value));
        for (j, slopes) in slopes[..=i].iter().enumerate() {
            joint.covariance.set(i, j, covariance.at(i, j) + dot(&crossed, slopes));
        }
    }
    joint
}
