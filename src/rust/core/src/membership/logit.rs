//! Class probabilities from a multinomial logit on covariates.
//!
//! Coefficients are stored class by class, and the last class's are 0.

use super::Softmax;
use crate::component::Tangent;
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Table, Tile};
use pulp::Simd;

#[derive(Clone)]
pub struct Logit {
    terms: Terms,
    with_products: Terms,
    /// `X'WX / 2`, Böhning's (1992) bound on the curvature for each class, and its inverse.
    bound: Symmetric,
    inverse_bound: Symmetric,
}

/// One shard's space for the logit's part in a pass.
pub struct LogitPass {
    /// The class probabilities times the case weights.
    priors: Table,
    /// Each row's log of the sum of the odds.
    pub normalizers: Table,
    /// The gradient: `X' W (posterior - prior)`, class by class.
    pub gradient: Vec<f64>,
    /// For each class, the sums of the covariates' products weighted by its probability.
    pub curvature: Vec<f64>,
    matrix: Symmetric,
    classes: Vec<usize>,
    zeros: Vec<f64>,
    /// The coefficients, with the constant that the polynomial kernel expects after each class's.
    coefficients: Vec<f64>,
}

impl Logit {
    pub fn new(data: &Data) -> Option<Self> {
        let count = Some(data.covariate_count()).filter(|&count| count > 0)?;
        let (mut bound, mut row) = (Symmetric::zeros(count, false), Vec::new());
        for index in 0..data.row_count() {
            row.splice(.., data.covariates(index));
            bound.add_outer(0.5 * data.weight(index), &row);
        }
        // A resample can lack a rare level; its coefficient then stays where it is.
        (0..count).for_each(|j| bound.set(j, j, (bound.at(j, j) * (1.0 + 1e-13)).max(1e-100)));
        let mut inverse_bound = bound.clone();
        if inverse_bound.invert().is_err() {
            inverse_bound.assign_identity(bound.trace().recip());
        }
        let with_products = Terms { columns: count, products: bound.entries() };
        Some(Self {
            with_products,
            terms: Terms { columns: count, products: Vec::new() },
            bound,
            inverse_bound,
        })
    }

    pub fn covariate_count(&self) -> usize {
        self.terms.columns
    }

    pub fn pass(&self, data: &Data, class_count: usize) -> LogitPass {
        LogitPass {
            priors: data.block_table(class_count),
            normalizers: data.block_table(1),
            gradient: vec![0.0; class_count * self.covariate_count()],
            curvature: vec![0.0; class_count * self.with_products.count()],
            matrix: self.bound.clone(),
            classes: (0..class_count).collect(),
            zeros: vec![0.0; class_count],
            coefficients: vec![0.0; class_count * (self.covariate_count() + 1)],
        }
    }

    pub fn begin(&self, logits: &[f64], pass: &mut LogitPass) {
        let count = self.covariate_count();
        pass.gradient.fill(0.0);
        pass.curvature.fill(0.0);
        for (row, logits) in
            pass.coefficients.chunks_exact_mut(count + 1).zip(logits.chunks_exact(count))
        {
            row[..count].copy_from_slice(logits);
        }
    }

    /// Adds the log-odds to `log_densities`, and returns the weighted sum of their normalizers.
    #[inline(always)]
    pub fn add_log_odds<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        pass: &mut LogitPass,
        log_densities: &mut [Tile<S>],
    ) -> f64 {
        let values = simd::tiles_mut::<S>(pass.priors.first_rows_mut(block.padded_rows));
        let classes = Classes { chosen: &pass.classes, width: pass.classes.len() };
        let coefficients = (pass.coefficients.as_slice(), self.covariate_count() + 1);
        self.terms.evaluate(
            simd,
            classes,
            simd::tiles::<S>(block.covariates),
            coefficients,
            values,
        );
        for (log_density, &log_odds) in log_densities.iter_mut().zip(values.iter()) {
            *log_density = simd::add(simd, *log_density, log_odds);
        }
        let rows = simd::tiles_mut::<S>(pass.normalizers.first_rows_mut(block.padded_rows));
        Softmax { values, rows, log_proportions: &pass.zeros }.run(simd, block.weights)
    }

    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        shares: &[Tile<S>],
        pass: &mut LogitPass,
    ) {
        let residuals = simd::tiles_mut::<S>(pass.priors.first_rows_mut(block.padded_rows));
        let classes = Classes { chosen: &pass.classes, width: pass.classes.len() };
        let curvature = (pass.curvature.as_mut_slice(), self.with_products.count());
        self.with_products.accumulate(
            simd,
            classes,
            simd::tiles::<S>(block.covariates),
            residuals,
            curvature,
        );
        for (residual, &share) in residuals.iter_mut().zip(shares) {
            *residual = simd::sub(simd, share, *residual);
        }
        let gradient = (pass.gradient.as_mut_slice(), self.covariate_count());
        self.terms.accumulate(
            simd,
            classes,
            simd::tiles::<S>(block.covariates),
            residuals,
            gradient,
        );
    }

    /// Multiplies a step, which leaves the last class alone, by the bound on the curvature.
    pub fn apply_bound(&self, step: &[f64], out: &mut [f64]) {
        let count = self.covariate_count();
        let class_count = step.len() / count;
        for (step, out) in step.chunks_exact(count).zip(out.chunks_exact_mut(count)) {
            self.bound.multiply(step, out);
        }
        for j in 0..count {
            let mean = out[j..].iter().step_by(count).sum::<f64>() / class_count as f64;
            out[j..].iter_mut().step_by(count).for_each(|value| *value -= mean);
        }
    }

    /// For each class but the last, directions in which the covariates are uncorrelated.
    pub fn tangents(&self, class_count: usize, offset: usize) -> Vec<Tangent> {
        let (count, color) = (self.covariate_count(), self.inverse_bound.colorer());
        let tangent = |at: usize| {
            let mut direction: Vec<f64> = (0..count).map(|j| f64::from(j == at % count)).collect();
            color.iter().for_each(|color| color(&mut direction));
            (offset + at - at % count..).zip(direction).collect()
        };
        (0..(class_count - 1) * count).map(tangent).collect()
    }

    /// A step by each class's own curvature. It is far longer than the safe one for a small class
    /// or near separation, but may overshoot, so it only guides the accelerated steps.
    pub fn newton_step(&self, pass: &mut LogitPass, step: &mut [f64]) {
        let count = self.covariate_count();
        let classes = pass
            .gradient
            .chunks_exact(count)
            .zip(pass.curvature.chunks_exact(self.with_products.count()));
        for ((gradient, curvature), step) in classes.zip(step.chunks_exact_mut(count)) {
            pass.matrix.assign_entries(&self.with_products.products, &curvature[count..]);
            pass.matrix.add_scaled(1e-11, &self.bound);
            let inverse =
                if pass.matrix.invert().is_ok() { &pass.matrix } else { &self.inverse_bound };
            inverse.multiply(gradient, step);
        }
        rebase(step, count);
    }

    /// The step to the top of the lower bound, which cannot lower the likelihood.
    pub fn maximize(&self, gradient: &[f64], current: &[f64], next: &mut [f64]) {
        let count = self.covariate_count();
        for (gradient, step) in gradient.chunks_exact(count).zip(next.chunks_exact_mut(count)) {
            self.inverse_bound.multiply(gradient, step);
        }
        add_scaled(next, 1.0, current);
        rebase(next, count);
    }
}

/// Makes the last class the reference.
pub fn rebase(logits: &mut [f64], covariate_count: usize) {
    let (others, last) = logits.split_at_mut(logits.len() - covariate_count);
    others.chunks_exact_mut(covariate_count).for_each(|class| add_scaled(class, -1.0, last));
    last.fill(0.0);
}

/// The class probabilities for one row of covariates.
pub fn probabilities(logits: &[f64], covariates: &[f64], out: &mut [f64]) {
    for (out, class) in out.iter_mut().zip(logits.chunks_exact(covariates.len())) {
        *out = dot(class, covariates);
    }
    let largest = out.iter().copied().fold(f64::MIN, f64::max);
    out.iter_mut().for_each(|odds| *odds = (*odds - largest).exp());
    let total: f64 = out.iter().sum();
    out.iter_mut().for_each(|odds| *odds /= total);
}
