//! The fit of a factor model to each class's sample moments, with its gradient and information.
//!
//! A slot moves the covariance by a dyad of two basis vectors, and the means along one. So once
//! the basis vectors' inner products are known, an entry of the information costs O(1).

use super::implied::{Shape, means_at};
use super::specification::{Dyad, Slot, Specification};
use crate::component::gaussian::Normal;
use crate::linalg::{Symmetric, add_scaled, dot, multiply};
use crate::spec::Table;
use faer::Mat;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Likelihood,
    /// The same, but a misfit of the means does not count as spread.
    Linearised,
    /// The squared residuals of the means and the distinct covariances.
    LeastSquares,
}

/// Each class's moments of the indicators and given columns, and its size.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub moments: &'a [Normal],
    pub sizes: &'a [f64],
}

#[derive(Clone)]
pub struct Weighted {
    pub shape: Shape,
    pub precision: Symmetric,
    pub log_determinant: f64,
    /// The precision times the basis.
    pulls: Mat<f64>,
    /// The summed sample scatter less the model's.
    excess: Symmetric,
}

pub struct Scorer {
    pub model: Arc<Specification>,
    pub loss: Loss,
    pub shapes: Vec<Weighted>,
    pub regressions: Vec<Mat<f64>>,
    pub gradient: Vec<f64>,
    values: Vec<f64>,
    /// For each class, the sums of the indicators' residuals times 1 and the given columns.
    residuals: Vec<Mat<f64>>,
    product: Mat<f64>,
    pub(super) inner: Mat<f64>,
    vector: Vec<f64>,
}

impl Scorer {
    pub fn new(model: &Arc<Specification>, class_count: usize, loss: Loss) -> Self {
        let (shape, dim) = (Shape::new(model), model.indicators);
        let (product, square) = (shape.basis.clone(), shape.covariance.clone());
        let weighted = Weighted {
            shape,
            precision: square.clone(),
            log_determinant: 0.0,
            pulls: product.clone(),
            excess: square,
        };
        Self {
            shapes: vec![weighted; if model.is_shared { 1 } else { class_count }],
            regressions: vec![Mat::zeros(model.nodes, model.given + 1); class_count],
            gradient: vec![0.0; model.table(class_count).free_count()],
            values: vec![0.0; model.slots.len()],
            residuals: vec![Mat::zeros(dim, model.given + 1); class_count],
            inner: Mat::zeros(product.ncols(), product.ncols()),
            product,
            vector: vec![0.0; dim],
            model: Arc::clone(model),
            loss,
        }
    }

    pub fn table(&self) -> &Table {
        self.model.table(self.regressions.len())
    }

    pub fn shape_of(&self, class: usize) -> &Weighted {
        &self.shapes[class % self.shapes.len()]
    }

    /// Moves to these parameters, or names an indicator at which a covariance is singular.
    pub fn move_to(&mut self, free: &[f64]) -> Result<(), usize> {
        let (model, shape_count) = (&*self.model, self.shapes.len());
        let table = model.table(self.regressions.len());
        for (k, regressions) in self.regressions.iter_mut().enumerate() {
            table.expand(k, free, &mut self.values);
            let Weighted { shape, precision, log_determinant, pulls, .. } =
                &mut self.shapes[k % shape_count];
            if k < shape_count {
                shape.assign(model, &self.values);
                if self.loss == Loss::LeastSquares {
                    precision.assign_identity(1.0);
                } else {
                    precision.assign(&shape.covariance);
                    *log_determinant = precision.invert()?;
                }
                multiply(pulls.as_mut(), precision.view(), shape.basis.as_ref());
            }
            shape.regressions(model, &self.values, regressions);
        }
        Ok(())
    }

    /// Compares the model with the samples. Higher is better; for the likelihood it is the log,
    /// less a constant.
    pub fn compare(&mut self, samples: Samples) -> f64 {
        let (dim, shape_count) = (self.model.indicators, self.shapes.len());
        self.shapes.iter_mut().for_each(|weighted| weighted.excess.values_mut().fill(0.0));
        let (mut loss, mut sizes) = (0.0, vec![0.0; shape_count]);
        for (k, (sample, &size)) in samples.moments.iter().zip(samples.sizes).enumerate() {
            let (weighted, gap) = (&mut self.shapes[k % shape_count], &mut self.vector);
            let (regressions, residuals) = (&self.regressions[k], &mut self.residuals[k]);
            means_at(regressions, &sample.mean[dim..], gap);
            gap.iter_mut().zip(&sample.mean).for_each(|(gap, mean)| *gap = mean - *gap);
            add_residual_moments(sample, size, (regressions, gap), residuals, &mut weighted.excess);
            weighted.excess.add_scaled(-size, &weighted.shape.covariance);
            sizes[k % shape_count] += size;
            match self.loss {
                Loss::Likelihood => weighted.excess.add_outer(size, gap),
                _ => loss += size * weighted.precision.quadratic(gap),
            }
        }
        for (Weighted { precision, log_determinant, excess, .. }, size) in
            self.shapes.iter_mut().zip(sizes)
        {
            if self.loss == Loss::LeastSquares {
                let diagonal: f64 = (0..dim).map(|j| excess.at(j, j).powi(2)).sum();
                loss += 0.5 * (excess.trace_of_product(excess) + diagonal) / size;
                (0..dim).for_each(|j| excess.set(j, j, 2.0 * excess.at(j, j)));
            } else {
                loss += size * *log_determinant + precision.trace_of_product(excess);
            }
        }
        -0.5 * loss
    }

    /// Sets `gradient` to that of the last comparison.
    pub fn differentiate(&mut self) {
        let model = &*self.model;
        let table = model.table(self.regressions.len());
        self.gradient.fill(0.0);
        for (k, Weighted { pulls, excess, .. }) in self.shapes.iter().enumerate() {
            multiply(self.product.as_mut(), excess.view(), pulls.as_ref());
            for &Dyad { slot, a, b, half } in &model.dyads {
                let Some(parameter) = table.parameters(k)[slot] else { continue };
                self.gradient[parameter] +=
                    half * dot(pulls.col_as_slice(a), self.product.col_as_slice(b));
            }
        }
        for (k, (regressions, residuals)) in
            self.regressions.iter().zip(&self.residuals).enumerate()
        {
            let pulls = &self.shapes[k % self.shapes.len()].pulls;
            let pull = |to, column| dot(pulls.col_as_slice(to), residuals.col_as_slice(column));
            for (slot, &parameter) in model.slots.iter().zip(table.parameters(k)) {
                let Some(parameter) = parameter else { continue };
                self.gradient[parameter] += match *slot {
                    Slot::Effect { to, column } => pull(to, column),
                    Slot::Path { to, from } => (0..=model.given)
                        .map(|column| pull(to, column) * regressions[(from, column)])
                        .sum(),
                    Slot::Covariance(..) => 0.0,
                };
            }
        }
    }

    /// Sets `inner` to the basis vectors' products under a shape's precision.
    pub(super) fn take_inner_products(&mut self, shape: usize) {
        let Weighted { shape, pulls, .. } = &self.shapes[shape];
        multiply(self.inner.as_mut(), shape.basis.transpose(), pulls.as_ref());
    }
}

/// Sets the sums of the residuals times 1 and the given columns, and adds their scatter about
/// their mean, which is `gap`.
fn add_residual_moments(
    sample: &Normal,
    size: f64,
    (regressions, gap): (&Mat<f64>, &[f64]),
    sums: &mut Mat<f64>,
    scatter: &mut Symmetric,
) {
    let dim = gap.len();
    let given = || (dim..sample.mean.len()).zip(1..);
    for (i, row) in scatter.values_mut().chunks_exact_mut(dim).enumerate() {
        add_scaled(row, size, sample.covariance.row(i));
    }
    sums.col_as_slice_mut(0).iter_mut().zip(gap).for_each(|(sum, gap)| *sum = size * gap);
    for (j, column) in given() {
        let (covariances, slopes) = (sample.covariance.row(j), regressions.col_as_slice(column));
        let left = sums.col_as_slice_mut(column);
        left.copy_from_slice(&covariances[..dim]);
        given().for_each(|(other, at)| {
            add_scaled(left, -covariances[other], regressions.col_as_slice(at))
        });
        for (i, row) in scatter.values_mut().chunks_exact_mut(dim).enumerate() {
            add_scaled(row, -size * slopes[i], covariances);
            add_scaled(row, -size * left[i], slopes);
        }
        left.iter_mut().zip(gap).for_each(|(sum, gap)| *sum = size * (*sum + gap * sample.mean[j]));
    }
}
