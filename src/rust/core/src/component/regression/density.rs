//! Log-densities for a block, and the sums from which a Newton step is made.

use super::design::Basis;
use super::newton::ClassStep;
use super::outcome::LARGEST_LOG_MEAN;
use super::{Outcome, Specification, Workspace};
use crate::data::{Block, Data};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Table, Tile, math};
use pulp::Simd;

/// A class's sums are its residuals times the columns, its weights times the columns and the
/// predictors' products, and then the totals of the residuals, the weights and the squared residuals.
const TOTALS: usize = 3;

pub struct Kernels {
    outcome: Outcome,
    linear: Terms,
    quadratic: Terms,
    /// The two coefficients of each product.
    pairs: Vec<(usize, usize)>,
    centers: Vec<f64>,
    offset: Option<usize>,
    has_trials: bool,
    /// The part of each stored row's log-density that no parameter affects, and its weighted sum.
    constants: Vec<f64>,
    pub shared_term: f64,
}

/// All are `[tile][class]`.
pub struct Scratch {
    /// The mean, for one trial; for a normal outcome, less the outcome.
    means: Table,
    residuals: Table,
    weights: Table,
}

impl Scratch {
    pub fn new(data: &Data, class_count: usize) -> Self {
        let [means, residuals, weights] = std::array::from_fn(|_| data.block_table(class_count));
        Self { means, residuals, weights }
    }
}

impl Kernels {
    pub fn new(specification: &Specification, basis: &Basis, data: &Data) -> Self {
        let (Specification { outcome, design, .. }, columns) =
            (specification, data.variable_count());
        let first = usize::from(design.has_intercept);
        let pairs = overlapping_pairs(first..basis.count(), data);
        let products = pairs.iter().map(|(i, j)| (i + 1 - first, j + 1 - first)).collect();
        let mut values = Vec::new();
        let constant = |row| {
            values.splice(.., data.row(row));
            outcome.log_constant(values[0], design.trials(&values))
        };
        let constants: Vec<f64> = (0..data.row_count()).map(constant).collect();
        Self {
            outcome: *outcome,
            linear: Terms { columns, products: Vec::new() },
            quadratic: Terms { columns, products },
            pairs,
            centers: data.scales().iter().map(|scale| scale.center).collect(),
            offset: design.offset_column(),
            has_trials: design.has_trials,
            shared_term: constants
                .iter()
                .enumerate()
                .map(|(row, value)| data.weight(row) * value)
                .sum(),
            constants,
        }
    }

    /// The length of a class's polynomial.
    pub fn stride(&self) -> usize {
        self.linear.columns + 1
    }

    pub fn sum_count(&self) -> usize {
        self.linear.count() + self.quadratic.count() + TOTALS
    }

    pub fn squares(sums: &[f64]) -> f64 {
        sums[sums.len() - 1]
    }

    pub fn write_polynomial(&self, basis: &Basis, coefficients: &[f64], out: &mut [f64]) {
        let constant = self.linear.columns;
        out.fill(0.0);
        out[0] = if self.outcome == Outcome::Normal { -1.0 } else { 0.0 };
        self.offset.iter().for_each(|&column| out[column] = 1.0);
        for (column, &coefficient) in basis.columns.iter().zip(coefficients) {
            out[column.unwrap_or(constant)] = coefficient;
        }
        out[constant] += crate::linalg::dot(&self.centers, out);
    }

    /// Sets a class's gradient and information in the basis, to its sums times `factor`.
    pub fn read(&self, basis: &Basis, sums: &[f64], factor: f64, class: &mut ClassStep) {
        let (residuals, rest) = sums.split_at(self.linear.count());
        let (weights, totals) = rest.split_at(self.quadratic.count());
        let of = |sums: &[f64], i: usize| basis.columns[i].map_or(0.0, |column| sums[column]);
        let ClassStep { gradient, information, .. } = class;
        for (i, &shift) in basis.shifts.iter().enumerate() {
            gradient[i] = of(residuals, i) + shift * totals[0];
            for (j, other) in basis.shifts[..=i].iter().enumerate() {
                information.set(
                    i,
                    j,
                    shift * of(weights, j) + other * (of(weights, i) + shift * totals[1]),
                );
            }
        }
        for (&(i, j), sum) in self.pairs.iter().zip(&weights[self.linear.columns..]) {
            information.set(i, j, information.at(i, j) + sum);
        }
        gradient.iter_mut().for_each(|value| *value *= factor);
        information.scale(factor);
    }

    /// A tile's outcomes and trials.
    #[inline(always)]
    fn counts<S: Simd>(&self, simd: S, tile: &[Tile<S>]) -> (Tile<S>, Tile<S>) {
        let last = tile.len() - 1;
        let trials = match self.has_trials {
            true => simd::add(simd, tile[last], simd::splat(simd, self.centers[last])),
            false => simd::splat(simd, 1.0),
        };
        (simd::add(simd, tile[0], simd::splat(simd, self.centers[0])), trials)
    }

    #[inline(always)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        let (values, width) = (simd::tiles::<S>(block.values), work.classes.len());
        let means = simd::tiles_mut::<S>(scratch.means.first_rows_mut(block.padded_rows));
        let classes = Classes { chosen: &work.classes, width };
        self.linear.evaluate(simd, classes, values, (&work.polynomials, self.stride()), means);
        if self.outcome == Outcome::Normal {
            for (k, variance) in work.variances.iter().enumerate() {
                let (factor, constant) =
                    (simd::splat(simd, -0.5 / variance), simd::splat(simd, -0.5 * variance.ln()));
                for (out, gap) in out.chunks_exact_mut(width).zip(means.chunks_exact(width)) {
                    out[k] = simd::mul_add(simd, simd::mul(simd, gap[k], gap[k]), factor, constant);
                }
            }
        } else {
            let tiles = out.chunks_exact_mut(width).zip(means.chunks_exact_mut(width));
            for ((out, means), tile) in tiles.zip(values.chunks_exact(self.linear.columns)) {
                let (counts, trials) = self.counts(simd, tile);
                for (out, mean) in out.iter_mut().zip(means) {
                    (*out, *mean) = match self.outcome {
                        Outcome::Poisson => poisson(simd, *mean, counts),
                        _ => binomial(simd, *mean, counts, trials),
                    };
                }
            }
        }
        if work.is_whole {
            let out: &mut [f64] = bytemuck::cast_slice_mut(out);
            for (row, constant) in self.constants[block.rows.clone()].iter().enumerate() {
                (0..width)
                    .for_each(|k| out[simd::position(2 * S::F64_LANES, width, row, k)] += constant);
            }
        }
    }

    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        shares: &[Tile<S>],
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (values, width, stride) =
            (simd::tiles::<S>(block.values), work.classes.len(), self.sum_count());
        let means = simd::tiles::<S>(scratch.means.rows(0..block.padded_rows));
        let residuals = simd::tiles_mut::<S>(scratch.residuals.first_rows_mut(block.padded_rows));
        let weights = simd::tiles_mut::<S>(scratch.weights.first_rows_mut(block.padded_rows));
        for (k, sums) in sums.chunks_exact_mut(stride).enumerate() {
            let mut totals = [simd::splat(simd, 0.0); TOTALS];
            for (at, tile) in (k..).step_by(width).zip(values.chunks_exact(self.linear.columns)) {
                let (residual, weight) = self.derivatives(simd, means[at], tile);
                residuals[at] = simd::mul(simd, shares[at], residual);
                weights[at] = simd::mul(simd, shares[at], weight);
                totals[0] = simd::add(simd, totals[0], residuals[at]);
                totals[1] = simd::add(simd, totals[1], weights[at]);
                totals[2] = simd::mul_add(simd, residuals[at], residual, totals[2]);
            }
            for (sum, total) in sums[stride - TOTALS..].iter_mut().zip(totals) {
                *sum += simd::total(simd, total);
            }
        }
        let classes = Classes { chosen: &work.classes, width };
        self.linear.accumulate(simd, classes, values, residuals, (sums, stride));
        self.quadratic.accumulate(
            simd,
            classes,
            values,
            weights,
            (&mut sums[self.linear.count()..], stride),
        );
    }

    /// The outcome less its mean, and the derivative of that mean.
    #[inline(always)]
    fn derivatives<S: Simd>(&self, simd: S, mean: Tile<S>, tile: &[Tile<S>]) -> (Tile<S>, Tile<S>) {
        let ((counts, trials), one) = (self.counts(simd, tile), simd::splat(simd, 1.0));
        match self.outcome {
            Outcome::Normal => (simd::sub(simd, simd::splat(simd, 0.0), mean), one),
            Outcome::Poisson => (simd::sub(simd, counts, mean), mean),
            Outcome::Binomial => {
                let expected = simd::mul(simd, trials, mean);
                (
                    simd::sub(simd, counts, expected),
                    simd::mul(simd, expected, simd::sub(simd, one, mean)),
                )
            }
        }
    }
}

/// The pairs of `slopes` whose centred predictors are both non-zero in some row. That leaves out most
/// pairs of a factor's levels.
fn overlapping_pairs(slopes: std::ops::Range<usize>, data: &Data) -> Vec<(usize, usize)> {
    let mut unseen: Vec<_> =
        slopes.clone().flat_map(|i| (slopes.start..=i).map(move |j| (i, j))).collect();
    let (mut pairs, mut values) = (Vec::new(), Vec::new());
    for row in 0..data.row_count() {
        values.splice(.., data.centered_row(row).skip(1 - slopes.start));
        unseen.retain(|&(i, j)| {
            let overlaps = values[i] != 0.0 && values[j] != 0.0;
            pairs.extend(overlaps.then_some((i, j)));
            !overlaps
        });
        if unseen.is_empty() {
            break;
        }
    }
    pairs.sort_unstable();
    pairs
}

/// The log-density less its constant, and the mean.
#[inline(always)]
fn poisson<S: Simd>(simd: S, log_mean: Tile<S>, counts: Tile<S>) -> (Tile<S>, Tile<S>) {
    let mean = math::exp(simd, simd::min(simd, log_mean, simd::splat(simd, LARGEST_LOG_MEAN)));
    (simd::sub(simd, simd::mul(simd, counts, log_mean), mean), mean)
}

/// The log-density less its constant, and the probability of a success.
#[inline(always)]
fn binomial<S: Simd>(
    simd: S,
    log_odds: Tile<S>,
    successes: Tile<S>,
    trials: Tile<S>,
) -> (Tile<S>, Tile<S>) {
    let (zero, one) = (simd::splat(simd, 0.0), simd::splat(simd, 1.0));
    let smaller_odds = math::exp(simd, simd::sub(simd, zero, simd::abs(simd, log_odds)));
    let total = simd::add(simd, one, smaller_odds);
    let log_total = simd::add(simd, simd::max(simd, log_odds, zero), math::ln(simd, total));
    (
        simd::sub(simd, simd::mul(simd, successes, log_odds), simd::mul(simd, trials, log_total)),
        simd::div(simd, simd::by_sign(simd, log_odds, smaller_odds, one), total),
    )
}
