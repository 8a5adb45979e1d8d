//! Derivatives of the log-likelihood with respect to the coefficients and variances.

use super::density::{Kernels, Scratch};
use super::{Line, Regression, Specification, Workspace};
use crate::component::{Scored, Tangent};
use crate::data::Data;
use crate::linalg::add_scaled;

impl Regression {
    /// From the sum of `size` squared residuals.
    fn variance_score(class: &Line, squares: f64, size: f64) -> f64 {
        0.5 * (squares / class.variance - size) / class.variance
    }
}

impl Scored for Regression {
    fn tangents(&self, estimate: &[Line], _: &[Line]) -> Vec<Tangent> {
        let (count, slots, mut tangents) = (self.basis.count(), self.slot_count(), Vec::new());
        let classes: Vec<usize> = (0..estimate.len()).collect();
        for slot in 0..slots {
            let mut step: Vec<f64> = (0..slots).map(|i| f64::from(i == slot)).collect();
            let is_equal = self.specification.design.is_equal.get(slot).copied();
            if is_equal.is_some() {
                let unit = std::mem::replace(&mut step, vec![0.0; slots]);
                self.basis.advance(&mut step[..count], 1.0, &unit[..count]);
            }
            let is_equal = is_equal.unwrap_or(self.specification.has_equal_variance);
            for sharing in classes.chunks(if is_equal { classes.len() } else { 1 }) {
                let entries = sharing.iter().flat_map(|k| (k * slots..).zip(step.iter().copied()));
                tangents.push(entries.filter(|&(_, value)| value != 0.0).collect());
            }
        }
        tangents
    }

    fn gradient(
        &self,
        sums: &[f64],
        sizes: &[f64],
        classes: &[Line],
        work: &mut Workspace,
        out: &mut [f64],
    ) {
        let by_class = sums
            .chunks_exact(self.kernels.sum_count())
            .zip(out.chunks_exact_mut(self.slot_count()));
        for (k, (sums, out)) in by_class.enumerate() {
            let (read, (coefficients, variance)) =
                (&mut work.newton.classes[k], out.split_at_mut(self.basis.count()));
            self.kernels.read(&self.basis, sums, classes[k].variance.recip(), read);
            coefficients.copy_from_slice(&read.gradient);
            self.basis.pull_back(coefficients);
            variance.fill(Self::variance_score(&classes[k], Kernels::squares(sums), sizes[k]));
        }
    }

    fn add_case_score(
        &self,
        (data, row): (&Data, usize),
        shares: &[f64],
        (classes, _): (&[Line], &Workspace),
        _: &mut Scratch,
        out: &mut [f64],
    ) {
        let Specification { outcome, design, .. } = &self.specification;
        let row: Vec<f64> = data.row(row).collect();
        let predictors: Vec<f64> =
            self.basis.columns.iter().map(|column| column.map_or(1.0, |j| row[j])).collect();
        for ((class, &share), out) in
            classes.iter().zip(shares).zip(out.chunks_exact_mut(self.slot_count()))
        {
            let mean =
                outcome.mean(design.predictor(&class.coefficients, &row), design.trials(&row));
            let residual = row[0] - mean;
            add_scaled(out, share * residual / class.variance, &predictors);
            if self.is_normal() {
                out[predictors.len()] +=
                    Self::variance_score(class, share * residual * residual, share);
            }
        }
    }
}
