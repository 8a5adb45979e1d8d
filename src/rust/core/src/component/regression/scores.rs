//! Derivatives of the log-likelihood with respect to the coefficients and variances.

use super::density::{Kernels, Scratch};
use super::{Line, Regression, Specification, Workspace};
use crate::component::{Scored, Tangent};
use crate::data::Data;
use crate::linalg::{add_scaled, dot};

impl Regression {
    /// Steps in the basis whose predictors are uncorrelated, so that differences of the gradient
    /// keep their digits. The classes' own come first, and so leave the shared coefficients alone.
    fn orthogonal_directions(&self) -> Vec<Vec<f64>> {
        let (count, products) = (self.basis.count(), &self.pooled.products);
        let (mut directions, mut image) = (Vec::<Vec<f64>>::new(), vec![0.0; count]);
        for &i in self.basis.varying.iter().chain(&self.basis.equal) {
            let mut direction: Vec<f64> = (0..count).map(|j| f64::from(i == j)).collect();
            products.multiply(&direction, &mut image);
            directions
                .iter()
                .for_each(|earlier| add_scaled(&mut direction, -dot(earlier, &image), earlier));
            let size = products.quadratic(&direction).max(1e-14 * products.at(i, i)).sqrt();
            directions.push(direction.iter().map(|value| value / size).collect());
        }
        directions
    }

    /// From the sum of `size` squared residuals.
    fn variance_score(class: &Line, squares: f64, size: f64) -> f64 {
        0.5 * (squares / class.variance - size) / class.variance
    }
}

impl Scored for Regression {
    fn tangents(&self, estimate: &[Line], _: &[Line]) -> Vec<Tangent> {
        let (slots, mut tangents) = (self.slot_count(), Vec::new());
        let classes: Vec<usize> = (0..estimate.len()).collect();
        let mut add = |step: &[f64], first: usize, is_equal: bool| {
            for sharing in classes.chunks(if is_equal { classes.len() } else { 1 }) {
                let entries =
                    sharing.iter().flat_map(|k| (k * slots + first..).zip(step.iter().copied()));
                tangents.push(entries.filter(|&(_, value)| value != 0.0).collect());
            }
        };
        for (at, direction) in self.orthogonal_directions().iter().enumerate() {
            let mut step = vec![0.0; self.basis.count()];
            self.basis.advance(&mut step, 1.0, direction);
            add(&step, 0, at >= self.basis.varying.len());
        }
        if self.is_normal() {
            add(&[1.0], self.basis.count(), self.specification.has_equal_variance);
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
        classes: &[Line],
        _: &mut Workspace,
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
