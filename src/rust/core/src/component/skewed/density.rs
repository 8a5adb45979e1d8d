//! Log-densities and scores for a block of rows that lack the same variables.
//!
//! Both families are closed under leaving variables out. All that is needed of a row is its pull:
//! the precision of its observed variables times their deviation from the location.

use super::{Shape, Skewed, Workspace, slant, tail};
use crate::component::{Component, Shares};
use crate::data::Data;
use crate::linalg::{LogProduct, Symmetric, add_scaled, dot};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Table, Tile, math, normal};
use pulp::Simd;
use std::f64::consts::{LN_2, TAU};

pub const EXTRA_SUMS: usize = 3;
const ONLY: Classes = Classes { chosen: &[0], width: 1 };

/// One class's sums over the rows.
pub struct Sums<'a> {
    /// The gradient for the location.
    pub location: &'a [f64],
    /// The entries of twice the gradient for the scale matrix.
    pub scale: &'a [f64],
    /// The gradient for the tail; for the slant, the precision times its gradient.
    pub shape: &'a [f64],
    /// What the steps need besides: see `tail::step` and `slant::step`.
    pub extra: &'a [f64],
}

impl<'a> Sums<'a> {
    pub fn read(model: &Skewed, sums: &'a [f64]) -> Self {
        let (location, rest) = sums.split_at(model.dim());
        let (scale, rest) = rest.split_at(model.terms.products.len());
        let (shape, extra) = rest.split_at(model.shape_count());
        Self { location, scale, shape, extra }
    }
}

/// A class's distribution on a block's observed variables.
#[derive(Clone)]
struct Marginal {
    /// With zeros for the missing variables, as in `offset` and `slant`.
    precision: Symmetric,
    /// The location less the data's centre.
    offset: Vec<f64>,
    observed: f64,
    log_constant: f64,
    tail: f64,
    slant: Vec<f64>,
    /// The whole slant less the part that the observed variables carry, in the same units.
    hidden_slant: Vec<f64>,
    /// The factor by which the missing variables blur the slant.
    blur: f64,
    /// The mean and variance of the slant times the deviation.
    projection: (f64, f64),
}

/// What a class keeps of each row of a block: its pull, and two values for its weights.
#[derive(Clone)]
struct Rows {
    pulls: Table,
    values: Table,
}

pub struct Scratch {
    classes: Vec<(Marginal, Rows)>,
    deviations: Table,
    weights: [Table; 2],
    linear_terms: Terms,
    vector: Vec<f64>,
}

impl Scratch {
    pub fn new(model: &Skewed, data: &Data, class_count: usize) -> Self {
        let zeros = vec![0.0; model.dim()];
        let marginal = Marginal {
            precision: model.gaussian.overall.covariance.clone(),
            offset: zeros.clone(),
            observed: 0.0,
            log_constant: 0.0,
            tail: 0.0,
            slant: zeros.clone(),
            hidden_slant: zeros.clone(),
            blur: 1.0,
            projection: (0.0, 0.0),
        };
        let rows = Rows { pulls: data.block_table(model.dim()), values: data.block_table(2) };
        Self {
            classes: vec![(marginal, rows); class_count],
            deviations: data.block_table(model.dim()),
            weights: [data.block_table(1), data.block_table(1)],
            linear_terms: Terms { columns: model.dim(), products: Vec::new() },
            vector: zeros,
        }
    }
}

impl Marginal {
    fn assign(
        &mut self,
        model: &Skewed,
        (work, k): (&Workspace, usize),
        missing: &[usize],
        vector: &mut [f64],
    ) {
        let (precision, log_determinant) = work.gaussian.precision(k);
        let (normal, shape) = (&work.normals[k], &work.shapes[k]);
        self.precision.assign(precision);
        self.offset.copy_from_slice(&normal.mean);
        add_scaled(&mut self.offset, -1.0, &model.center);
        let mut pivots = LogProduct::default();
        for &j in missing {
            vector.iter_mut().enumerate().for_each(|(i, value)| *value = self.precision.at(i, j));
            pivots.multiply(vector[j]);
            self.precision.add_outer(-vector[j].recip(), vector);
            let row = if self.precision.is_diagonal() { j..j + 1 } else { 0..vector.len() };
            row.for_each(|i| self.precision.set(i, j, 0.0));
            self.offset[j] = 0.0;
        }
        self.observed = (model.dim() - missing.len()) as f64;
        self.log_constant = -0.5 * (self.observed * TAU.ln() + log_determinant + pivots.ln());
        if model.shape == Shape::Tail {
            self.tail = shape[0];
            self.log_constant += tail::log_constant(self.tail, self.observed);
            return;
        }
        self.log_constant += LN_2;
        normal.covariance.multiply(shape, vector);
        self.precision.multiply(vector, &mut self.slant);
        self.hidden_slant.copy_from_slice(shape);
        add_scaled(&mut self.hidden_slant, -1.0, &self.slant);
        self.blur = (1.0 + normal.covariance.quadratic(&self.hidden_slant)).sqrt().recip();
        self.slant.iter_mut().chain(&mut self.hidden_slant).for_each(|value| *value *= self.blur);
        self.projection = slant::projection(self.blur * dot(&self.slant, vector));
    }

    /// Writes a tile's deviations and pulls, and returns its squared distance.
    #[inline(always)]
    fn distance<S: Simd>(
        &self,
        simd: S,
        values: &[Tile<S>],
        [deviations, pulls]: [&mut [Tile<S>]; 2],
    ) -> Tile<S> {
        let Self { precision, offset, .. } = self;
        for ((deviation, &value), &offset) in deviations.iter_mut().zip(values).zip(offset) {
            *deviation = simd::sub(simd, value, simd::splat(simd, offset));
        }
        if precision.is_diagonal() {
            for ((pull, &deviation), &factor) in
                pulls.iter_mut().zip(&*deviations).zip(precision.values())
            {
                *pull = simd::mul(simd, simd::splat(simd, factor), deviation);
            }
        } else {
            simd::combine_rows(simd, precision.values(), &deviations[..offset.len()], pulls);
        }
        let mut distance = simd::splat(simd, 0.0);
        for (&pull, &deviation) in pulls.iter().zip(&*deviations) {
            distance = simd::mul_add(simd, pull, deviation, distance);
        }
        simd::max(simd, distance, simd::splat(simd, 0.0))
    }

    /// A tile's log-density, with the row's weight and logarithm in `row`.
    #[inline(always)]
    fn t_density<S: Simd>(&self, simd: S, distance: Tile<S>, row: &mut [Tile<S>]) -> Tile<S> {
        let base =
            simd::mul_add(simd, distance, simd::splat(simd, self.tail), simd::splat(simd, 1.0));
        row[0] = simd::div(simd, simd::splat(simd, 1.0 + self.tail * self.observed), base);
        row[1] = math::ln(simd, base);
        let power = simd::splat(simd, -0.5 * (self.tail.recip() + self.observed));
        simd::mul_add(simd, power, row[1], simd::splat(simd, self.log_constant))
    }

    /// A tile's log-density, with the argument of `Phi` and the slope of `ln Phi` in `row`.
    #[inline(always)]
    fn skew_density<S: Simd>(
        &self,
        simd: S,
        (distance, deviations): (Tile<S>, &[Tile<S>]),
        row: &mut [Tile<S>],
    ) -> Tile<S> {
        row[0] = simd::combine(simd, &self.slant, deviations);
        let (log_probability, slope) = normal::log_cdf(simd, row[0]);
        row[1] = slope;
        let rest = simd::add(simd, log_probability, simd::splat(simd, self.log_constant));
        simd::mul_add(simd, distance, simd::splat(simd, -0.5), rest)
    }
}

impl Skewed {
    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        (values, missing): (&[f64], &[usize]),
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        let (dim, width) = (self.dim(), scratch.classes.len());
        let (count, values) = (values.len() / dim, simd::tiles::<S>(values));
        let deviations = simd::tiles_mut::<S>(scratch.deviations.first_rows_mut(2 * S::F64_LANES));
        for (k, (marginal, rows)) in scratch.classes.iter_mut().enumerate() {
            marginal.assign(self, (work, k), missing, &mut scratch.vector);
            let tiles = simd::tiles_mut::<S>(rows.pulls.first_rows_mut(count))
                .chunks_exact_mut(dim)
                .zip(simd::tiles_mut::<S>(rows.values.first_rows_mut(count)).chunks_exact_mut(2))
                .zip(values.chunks_exact(dim).zip(out.chunks_exact_mut(width)));
            for ((pulls, row), (values, out)) in tiles {
                let distance = marginal.distance(simd, values, [deviations, pulls]);
                out[k] = match self.shape {
                    Shape::Tail => marginal.t_density(simd, distance, row),
                    Shape::Slant => marginal.skew_density(simd, (distance, deviations), row),
                };
            }
        }
    }

    /// Adds each class's [`Sums`] over the `count` rows that were last evaluated.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        count: usize,
        shares: Shares<S>,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let Scratch { classes, weights: [first, second], linear_terms, vector, .. } = scratch;
        let weights = simd::tiles_mut::<S>(first.first_rows_mut(count));
        let slopes = simd::tiles_mut::<S>(second.first_rows_mut(count));
        for (k, sums) in sums.chunks_exact_mut(self.sum_count(1)).enumerate() {
            let ((marginal, rows), size) = (&classes[k], shares.sizes[k]);
            for (weight, tile) in weights.iter_mut().zip(shares.tiles.chunks_exact(classes.len())) {
                *weight = tile[k];
            }
            let pulls = simd::tiles::<S>(rows.pulls.rows(0..count));
            let values = simd::tiles::<S>(rows.values.rows(0..count));
            if self.shape == Shape::Tail {
                marginal.weigh_t(simd, (values, size), weights, &mut sums[self.terms.count()..]);
            } else {
                let totals = marginal.weigh_skew(simd, values, weights, slopes);
                vector.fill(0.0);
                linear_terms.accumulate(simd, ONLY, pulls, slopes, (vector, 0));
                marginal.add_slant_sums(&self.terms, totals, vector, sums);
            }
            self.terms.accumulate(simd, ONLY, pulls, weights, (sums, 0));
            for (sum, &(i, j)) in sums[self.dim()..].iter_mut().zip(&self.terms.products) {
                *sum -= size * marginal.precision.at(i, j);
            }
        }
    }
}

impl Marginal {
    /// Multiplies the shares by the rows' weights, and adds the tail's gradient and their sum.
    #[inline(always)]
    fn weigh_t<S: Simd>(
        &self,
        simd: S,
        (rows, size): (&[Tile<S>], f64),
        shares: &mut [Tile<S>],
        sums: &mut [f64],
    ) {
        let (mut weight, mut log) = (simd::splat(simd, 0.0), simd::splat(simd, 0.0));
        for (share, row) in shares.iter_mut().zip(rows.chunks_exact(2)) {
            log = simd::mul_add(simd, *share, row[1], log);
            *share = simd::mul(simd, *share, row[0]);
            weight = simd::add(simd, weight, *share);
        }
        let (weight, log) = (simd::total(simd, weight), simd::total(simd, log));
        sums[0] += tail::gradient(self.tail, self.observed, size, weight + log);
        sums[1] += weight;
    }

    /// Writes the shares times the slopes of `ln Phi`. Returns the sums of those, of those times
    /// the argument, of the curvature, of that times the argument squared, and of the argument's
    /// third Hermite polynomial.
    #[inline(always)]
    fn weigh_skew<S: Simd>(
        &self,
        simd: S,
        rows: &[Tile<S>],
        shares: &[Tile<S>],
        slopes: &mut [Tile<S>],
    ) -> [f64; 5] {
        let (mut sums, (mean, variance)) = ([simd::splat(simd, 0.0); 5], self.projection);
        for ((slope, &share), row) in slopes.iter_mut().zip(shares).zip(rows.chunks_exact(2)) {
            *slope = simd::mul(simd, share, row[1]);
            let curvature = simd::mul(simd, *slope, simd::add(simd, row[0], row[1]));
            let centered = simd::sub(simd, row[0], simd::splat(simd, mean));
            let factor =
                simd::mul_add(simd, centered, centered, simd::splat(simd, -3.0 * variance));
            sums[0] = simd::add(simd, sums[0], *slope);
            sums[1] = simd::mul_add(simd, *slope, row[0], sums[1]);
            sums[2] = simd::add(simd, sums[2], curvature);
            sums[3] = simd::mul_add(simd, curvature, simd::mul(simd, row[0], row[0]), sums[3]);
            sums[4] = simd::mul_add(simd, simd::mul(simd, share, centered), factor, sums[4]);
        }
        let mut totals = [0.0; 5];
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total = simd::total(simd, sum);
        }
        totals
    }

    /// Adds what `ln Phi` contributes, from [`Self::weigh_skew`] and the pulls weighted by the slopes.
    fn add_slant_sums(&self, terms: &Terms, totals: [f64; 5], pulls: &[f64], sums: &mut [f64]) {
        let (location, rest) = sums.split_at_mut(terms.columns);
        let (scale, rest) = rest.split_at_mut(terms.products.len());
        let (shape, extra) = rest.split_at_mut(terms.columns);
        let hidden = &self.hidden_slant;
        add_scaled(location, -totals[0], &self.slant);
        for (sum, &(i, j)) in scale.iter_mut().zip(&terms.products) {
            *sum += hidden[i] * pulls[j] + hidden[j] * pulls[i] - totals[1] * hidden[i] * hidden[j];
        }
        add_scaled(shape, self.blur, pulls);
        add_scaled(shape, -self.blur * totals[1], hidden);
        add_scaled(extra, 1.0, &totals[2..]);
    }
}
