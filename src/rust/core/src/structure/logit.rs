//! Class probabilities from a multinomial logit on covariates.
//!
//! Coefficients are stored class by class, and the last class's are 0. The proportions are the
//! mean class probabilities.

use super::tally::Kernel;
use super::{Membership, Mixing, MixingMut, Softmax, Structure, Tally};
use crate::component::Tangent;
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::simd;
use crate::simd::terms::{Classes, Terms};
use pulp::Simd;

/// No model has more classes.
const MOST_CLASSES: usize = 128;

pub struct Logit<'a> {
    cases: &'a Data,
    membership: Membership,
    classes: Vec<usize>,
    terms: Terms,
    with_products: Terms,
    /// `X'WX / 2`, Böhning's (1992) bound on the curvature for each class, and its inverse.
    bound: Symmetric,
    inverse_bound: Symmetric,
}

impl<'a> Logit<'a> {
    pub fn new(cases: &'a Data, membership: Membership) -> Self {
        let count = cases.covariate_count();
        let (mut bound, mut row) = (Symmetric::zeros(count, false), vec![0.0; count]);
        for case in 0..cases.row_count() {
            row.iter_mut().zip(cases.covariates(case)).for_each(|(out, value)| *out = value);
            bound.add_outer(0.5 * cases.weight(case), &row);
        }
        // A resample can lack a rare level; its coefficient then stays where it is.
        (0..count).for_each(|j| bound.set(j, j, (bound.at(j, j) * (1.0 + 1e-13)).max(1e-100)));
        let mut inverse_bound = bound.clone();
        if inverse_bound.invert().is_err() {
            inverse_bound.assign_identity(bound.trace().recip());
        }
        Self {
            cases,
            membership,
            classes: (0..MOST_CLASSES).collect(),
            terms: Terms { columns: count, products: Vec::new() },
            with_products: Terms { columns: count, products: bound.entries() },
            bound,
            inverse_bound,
        }
    }

    /// A tally's sums: the gradient `X' W (posterior - prior)`, and then the covariates' products
    /// weighted by the prior, each class by class.
    fn split<'t>(&self, tally: &'t Tally) -> (&'t [f64], &'t [f64]) {
        tally.sums.split_at(tally.sizes.len() * self.terms.columns)
    }

    /// Adds the log-odds to the tally's table, and returns the weighted sum of their normalizers.
    #[inline(always)]
    fn add_log_odds<S: Simd>(&self, simd: S, block: &Block, tally: &mut Tally) -> f64 {
        let (count, width) = (block.padded_rows, tally.sizes.len());
        let values = simd::tiles_mut::<S>(tally.priors.first_rows_mut(count));
        let classes = Classes { chosen: &self.classes[..width], width };
        let coefficients = (tally.coefficients.as_slice(), self.terms.columns + 1);
        self.terms.evaluate(
            simd,
            classes,
            simd::tiles::<S>(block.covariates),
            coefficients,
            values,
        );
        let log_densities = simd::tiles_mut::<S>(tally.table.first_rows_mut(count));
        for (log_density, &log_odds) in log_densities.iter_mut().zip(values.iter()) {
            *log_density = simd::add(simd, *log_density, log_odds);
        }
        let rows = simd::tiles_mut::<S>(tally.normalizers.first_rows_mut(count));
        Softmax { values, rows, log_proportions: &[0.0; MOST_CLASSES][..width] }
            .run(simd, block.weights)
    }

    /// Adds to the sums, once the tally's table holds the shares.
    #[inline(always)]
    fn accumulate<S: Simd>(&self, simd: S, block: &Block, tally: &mut Tally) {
        let (count, width) = (block.padded_rows, tally.sizes.len());
        let residuals = simd::tiles_mut::<S>(tally.priors.first_rows_mut(count));
        let classes = Classes { chosen: &self.classes[..width], width };
        let covariates = simd::tiles::<S>(block.covariates);
        let (gradient, curvature) = tally.sums.split_at_mut(width * self.terms.columns);
        let curvature = (curvature, self.with_products.count());
        self.with_products.accumulate(simd, classes, covariates, residuals, curvature);
        let shares = simd::tiles::<S>(tally.table.rows(0..count));
        for (residual, &share) in residuals.iter_mut().zip(shares) {
            *residual = simd::sub(simd, share, *residual);
        }
        self.terms.accumulate(simd, classes, covariates, residuals, (gradient, self.terms.columns));
    }

    fn priors(&self, at: Mixing, case: usize, out: &mut [f64]) {
        for (out, class) in out.iter_mut().zip(at.logits.chunks_exact(self.terms.columns)) {
            *out = class.iter().zip(self.cases.covariates(case)).map(|(b, x)| b * x).sum();
        }
        normalize_odds(out);
    }

    /// The derivatives of the proportions in the logits, `[proportion][logit]`.
    fn proportion_slopes(&self, at: Mixing) -> Vec<f64> {
        let (width, count) = (at.proportions.len(), self.terms.columns);
        let (mut slopes, mut priors) = (vec![0.0; width * at.logits.len()], vec![0.0; width]);
        let mut covariates = vec![0.0; count];
        for case in 0..self.cases.row_count() {
            self.priors(at, case, &mut priors);
            covariates.iter_mut().zip(self.cases.covariates(case)).for_each(|(out, x)| *out = x);
            let share = self.cases.weight(case) / self.cases.total_weight();
            for (pair, slopes) in slopes.chunks_exact_mut(count).enumerate() {
                let (class, other) = (pair / width, pair % width);
                let slope = priors[class] * (f64::from(class == other) - priors[other]);
                add_scaled(slopes, slope * share, &covariates);
            }
        }
        slopes
    }
}

impl Kernel for Logit<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, block: &Block, tally: &mut Tally) {
        let (count, width) = (block.padded_rows, tally.sizes.len());
        let normalizer = self.add_log_odds(simd, block, tally);
        let joint = Softmax {
            values: simd::tiles_mut::<S>(tally.table.first_rows_mut(count)),
            rows: simd::tiles_mut::<S>(tally.rows.first_rows_mut(count)),
            log_proportions: &[0.0; MOST_CLASSES][..width],
        };
        tally.log_likelihood += self.membership.share_out(simd, block, joint) - normalizer;
        self.accumulate(simd, block, tally);
    }
}

impl Structure for Logit<'_> {
    fn parameter_count(&self, class_count: usize) -> usize {
        self.terms.columns * self.membership.parameter_count(class_count)
    }

    fn constrain(&self, MixingMut { proportions, logits }: MixingMut) {
        let count = self.terms.columns;
        self.membership.constrain(proportions);
        if logits.len() != count * proportions.len() {
            *logits = vec![0.0; count * proportions.len()];
            for (class, proportion) in logits.chunks_mut(count).zip(proportions) {
                class[0] = proportion.ln();
            }
        }
        rebase(logits, count);
    }

    fn tally(&self, data: &Data, width: usize) -> Tally {
        Tally::new(data, width, width * (self.terms.columns + self.with_products.count()))
    }

    /// The polynomial kernel expects a constant after each class's coefficients.
    fn begin(&self, at: Mixing, tally: &mut Tally) {
        tally.coefficients.clear();
        for class in at.logits.chunks_exact(self.terms.columns) {
            tally.coefficients.extend(class.iter().chain(&[0.0]));
        }
    }

    fn classify(&self, block: &Block, tally: &mut Tally) {
        tally.run(self, block);
    }

    /// The step to the top of the lower bound, which cannot lower the likelihood.
    fn maximize(&self, tally: &Tally, current: MixingMut, next: MixingMut) {
        let count = self.terms.columns;
        next.proportions.copy_from_slice(&tally.sizes);
        self.membership.constrain(next.proportions);
        current.proportions.copy_from_slice(next.proportions);
        let gradients = self.split(tally).0.chunks_exact(count);
        for (gradient, step) in gradients.zip(next.logits.chunks_exact_mut(count)) {
            self.inverse_bound.multiply(gradient, step);
        }
        add_scaled(next.logits, 1.0, current.logits);
        rebase(next.logits, count);
    }

    /// A step by each class's own curvature. It is far longer than the safe one for a small class
    /// or near separation, but may overshoot, so it only guides the accelerated steps.
    fn slope(&self, tally: &Tally, step: &mut [f64], out: &mut [f64]) {
        let (count, width) = (self.terms.columns, tally.sizes.len());
        let ((gradient, curvature), mut matrix) = (self.split(tally), self.bound.clone());
        let classes =
            gradient.chunks_exact(count).zip(curvature.chunks_exact(self.with_products.count()));
        for ((gradient, curvature), step) in classes.zip(step[width..].chunks_exact_mut(count)) {
            matrix.assign_lower(&curvature[count..]);
            matrix.add_scaled(1e-11, &self.bound);
            let inverse = if matrix.invert().is_ok() { &matrix } else { &self.inverse_bound };
            inverse.multiply(gradient, step);
        }
        rebase(&mut step[width..], count);
        out[..width].fill(0.0);
        out[width..].copy_from_slice(gradient);
    }

    fn gradient(&self, tally: &Tally, at: Mixing, out: &mut [f64]) {
        let (proportions, logits) = out.split_at_mut(at.proportions.len());
        proportions.fill(0.0);
        logits.copy_from_slice(self.split(tally).0);
    }

    /// For a step that leaves the last class alone.
    fn apply_information(&self, at: Mixing, step: &[f64], out: &mut [f64]) {
        let (count, width) = (self.terms.columns, at.proportions.len());
        let (proportions, out) = out.split_at_mut(width);
        proportions.fill(0.0);
        for (step, out) in step[width..].chunks_exact(count).zip(out.chunks_exact_mut(count)) {
            self.bound.multiply(step, out);
        }
        for j in 0..count {
            let mean = out[j..].iter().step_by(count).sum::<f64>() / width as f64;
            out[j..].iter_mut().step_by(count).for_each(|value| *value -= mean);
        }
    }

    /// For each class but the last, directions in which the covariates are uncorrelated.
    fn tangents(&self, at: Mixing, class_count: usize) -> Vec<Tangent> {
        let (count, color) = (self.terms.columns, self.inverse_bound.colorer());
        let tangent = |free: usize| {
            let mut direction: Vec<f64> =
                (0..count).map(|j| f64::from(j == free % count)).collect();
            color.iter().for_each(|color| color(&mut direction));
            (at.proportions.len() + free - free % count..).zip(direction).collect()
        };
        (0..(class_count - 1) * count).map(tangent).collect()
    }

    fn complete_jacobian(&self, at: Mixing, mut jacobian: faer::MatMut<f64>) {
        let (width, count) = (at.proportions.len(), at.logits.len());
        let slopes = self.proportion_slopes(at);
        let averages = faer::MatRef::from_row_major_slice(&slopes, width, count)
            * jacobian.as_ref().subrows(width, count);
        jacobian.as_mut().subrows_mut(0, width).copy_from(averages);
    }

    fn add_case_score(&self, at: Mixing, case: usize, shares: &[f64], out: &mut [f64]) {
        let (mut priors, total) = ([0.0; MOST_CLASSES], shares.iter().sum::<f64>());
        // A contrast between classes needs no priors.
        if total != 0.0 {
            self.priors(at, case, &mut priors[..shares.len()]);
        }
        for (k, class) in out[shares.len()..].chunks_exact_mut(self.terms.columns).enumerate() {
            let residual = shares[k] - total * priors[k];
            class
                .iter_mut()
                .zip(self.cases.covariates(case))
                .for_each(|(out, x)| *out += residual * x);
        }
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
    normalize_odds(out);
}

/// From log-odds to probabilities. Returns the log of the sum of the odds.
pub fn normalize_odds(values: &mut [f64]) -> f64 {
    let largest = values.iter().copied().fold(f64::MIN, f64::max);
    values.iter_mut().for_each(|odds| *odds = (*odds - largest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|odds| *odds /= total);
    largest + total.ln()
}
