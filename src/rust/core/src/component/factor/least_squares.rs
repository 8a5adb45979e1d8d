//! The sampling covariance of estimates from moments (Browne 1984), without given columns.

use super::implied::entries;
use super::scorer::{Samples, Scorer};
use super::specification::{Dyad, Slot};
use super::{Class, Factor};
use crate::component::gaussian::Normal;
use crate::data::Data;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

pub struct Sandwich {
    /// Of the free parameters.
    pub covariance: Vec<f64>,
    /// Of `U Gamma` and of its square: the sums of the weights, and of their squares, in the
    /// statistic's distribution as a weighted sum of chi-squares.
    pub traces: [f64; 2],
}

/// The means come first among the moments, and then these pairs.
fn pairs(dim: usize) -> Vec<(usize, usize)> {
    (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j))).collect()
}

/// The derivatives of a group's moments, with a column for each parameter.
fn jacobian(scorer: &Scorer, group: usize) -> Mat<f64> {
    let (model, basis) = (&scorer.model, &scorer.shape_of(group).shape.basis);
    let (dim, pairs, parameters) =
        (model.indicators, pairs(model.indicators), scorer.table().parameters(group));
    let mut jacobian = Mat::zeros(dim + pairs.len(), scorer.gradient.len());
    for &Dyad { slot, a, b, half } in &model.dyads {
        let Some(parameter) = parameters[slot] else { continue };
        let (a, b) = (basis.col_as_slice(a), basis.col_as_slice(b));
        for (out, &(i, j)) in jacobian.col_as_slice_mut(parameter)[dim..].iter_mut().zip(&pairs) {
            *out += half * (a[i] * b[j] + a[j] * b[i]);
        }
    }
    for (slot, &parameter) in model.slots.iter().zip(parameters) {
        let (to, level, parameter) = match (*slot, parameter) {
            (Slot::Path { to, from }, Some(parameter)) => {
                (to, scorer.regressions[group][(from, 0)], parameter)
            }
            (Slot::Effect { to, .. }, Some(parameter)) => (to, 1.0, parameter),
            _ => continue,
        };
        crate::linalg::add_scaled(
            jacobian.col_as_slice_mut(parameter),
            level,
            basis.col_as_slice(to),
        );
    }
    jacobian
}

/// The covariance of one row's moments, were the rows normal.
fn normal_theory(sample: &Normal) -> Mat<f64> {
    let (dim, pairs) = (sample.mean.len(), pairs(sample.mean.len()));
    let mut gamma = Mat::zeros(dim + pairs.len(), dim + pairs.len());
    (0..dim)
        .for_each(|j| gamma.col_as_slice_mut(j)[..dim].copy_from_slice(sample.covariance.row(j)));
    for (at, &(i, j)) in pairs.iter().enumerate() {
        let (a, b) = (sample.covariance.row(i), sample.covariance.row(j));
        let column = gamma.col_as_slice_mut(dim + at)[dim..].iter_mut();
        column.zip(&pairs).for_each(|(out, &(l, m))| *out = a[l] * b[m] + a[m] * b[l]);
    }
    gamma
}

/// The same, from a group's rows themselves.
fn distribution_free(data: &Data, group: usize, (sample, size): (&Normal, f64)) -> Mat<f64> {
    let (dim, pairs) = (sample.mean.len(), pairs(sample.mean.len()));
    let rows: Vec<usize> =
        (0..data.row_count()).filter(|&row| data.label(row).unwrap_or(0) == group).collect();
    let mut gamma = Mat::zeros(dim + pairs.len(), dim + pairs.len());
    for rows in rows.chunks(256) {
        let mut batch = Mat::<f64>::zeros(gamma.nrows(), rows.len());
        for (at, &row) in rows.iter().enumerate() {
            let gaps: Vec<f64> =
                data.row(row).zip(&sample.mean).map(|(value, mean)| value - mean).collect();
            let products =
                pairs.iter().map(|&(i, j)| gaps[i] * gaps[j] - sample.covariance.at(i, j));
            let root = (data.weight(row) / size).sqrt();
            let moments = gaps.iter().copied().chain(products);
            batch
                .col_as_slice_mut(at)
                .iter_mut()
                .zip(moments)
                .for_each(|(out, moment)| *out = root * moment);
        }
        gamma += &batch * batch.transpose();
    }
    gamma
}

impl Factor {
    /// The scorer at `classes`, and the inverse of its information.
    fn inverse_information(&self, classes: &[Class]) -> Option<(Scorer, Mat<f64>)> {
        let (loss, moments, sizes) = self.estimator_samples();
        let (mut scorer, mut free, mut information) =
            (Scorer::new(&self.model, classes.len(), loss), Vec::new(), Mat::new());
        scorer.table().gather(classes, &mut free);
        scorer.move_to(&free).ok()?;
        scorer.information(Samples { moments: &moments, sizes: &sizes }, false, &mut information);
        Some((scorer, information.llt(Side::Lower).ok()?.inverse()))
    }

    /// For least squares. Without the rows, it assumes that they are normal. `None` if the
    /// information is singular.
    pub fn sandwich(&self, classes: &[Class], rows: Option<&Data>) -> Option<Sandwich> {
        let ((scorer, bread), (_, moments, sizes)) =
            (self.inverse_information(classes)?, self.estimator_samples());
        let (mut meat, mut squared) =
            (Mat::zeros(bread.nrows(), bread.nrows()), Mat::zeros(bread.nrows(), bread.nrows()));
        let mut traces = [0.0; 2];
        for (group, &size) in sizes.iter().enumerate() {
            let own = (&self.samples[group], self.sizes[group]);
            let gamma = rows.map_or_else(
                || normal_theory(&moments[group]),
                |data| distribution_free(data, group, own),
            );
            let jacobian = jacobian(&scorer, group) * size.sqrt();
            let image = &gamma * &jacobian;
            meat += jacobian.transpose() * &image;
            squared += image.transpose() * &image;
            traces = [
                traces[0] + gamma.diagonal().column_vector().sum(),
                traces[1] + gamma.squared_norm_l2(),
            ];
        }
        let trace = |matrix: &Mat<f64>| matrix.diagonal().column_vector().sum();
        let ratio = &bread * &meat;
        traces = [
            traces[0] - trace(&ratio),
            traces[1] - 2.0 * trace(&(&bread * &squared)) + trace(&(&ratio * &ratio)),
        ];
        Some(Sandwich { covariance: entries(&(ratio * bread)), traces })
    }
}
