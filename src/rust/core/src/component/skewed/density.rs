//! Log-densities and scores for a block of rows.
//!
//! Both families are closed under leaving variables out. All that is needed of a row is its pull:
//! the precision of its observed variables times their deviation from the location. That is the
//! whole precision times the deviation with its gaps filled in as a normal would fill them.

use super::{Shape, Skewed, Workspace, slant, tail};
use crate::component::{Component, Shares};
use crate::data::Block;
use crate::linalg::{Symmetric, add_scaled};
use crate::simd::gaps::{self, Gaps, Slots, entry_count};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Buffer, Tile, add, div, math, mul, mul_add, normal, splat, sqrt, sub};
use pulp::Simd;
use std::f64::consts::{FRAC_2_PI, LN_2, TAU};

pub const EXTRA_SUMS: usize = 3;
/// What is kept of a row besides its pull: see [`t_density`] and [`skew_density`].
const ROW_VALUES: usize = 4;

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

/// What a class keeps of each row of a block.
#[derive(Clone, Default)]
struct Rows {
    pulls: Buffer,
    values: Buffer,
    /// With gaps: the factors of their precisions, and the part of the slant that only they would show.
    factors: Buffer,
    hidden_slants: Buffer,
}

pub struct Scratch {
    classes: Vec<Rows>,
    linear_terms: Terms,
    spare: Buffer,
    /// A precision stored in full, and working space of that form.
    matrices: [Symmetric; 4],
}

impl Scratch {
    pub fn new(model: &Skewed, class_count: usize) -> Self {
        Self {
            classes: vec![Rows::default(); class_count],
            linear_terms: Terms { columns: model.dim(), products: Vec::new() },
            spare: Buffer::default(),
            matrices: std::array::from_fn(|_| Symmetric::zeros(model.dim(), false)),
        }
    }
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, precision: &Symmetric, columns: &[Tile<S>], out: &mut [Tile<S>]) {
    if !precision.is_diagonal() {
        return simd::combine_rows(simd, precision.values(), columns, out);
    }
    for ((out, &column), &factor) in out.iter_mut().zip(columns).zip(precision.values()) {
        *out = mul(simd, splat(simd, factor), column);
    }
}

/// Writes each row's gaps' covariance times its `columns` there into `out`, at the gaps. Returns
/// their product with the `columns`.
#[inline(always)]
fn spread_over_gaps<S: Simd>(
    simd: S,
    (tile, factors): (&Slots<S>, &[Tile<S>]),
    columns: &[Tile<S>],
    [spare, out]: [&mut [Tile<S>]; 2],
) -> Tile<S> {
    let own = &mut spare[..tile.slots.len()];
    tile.gather(columns, own);
    let product = gaps::solve(simd, factors, own);
    tile.scatter(own, out);
    product
}

/// A tile's log-density less its constant. `row` gets each row's weight, and its part in the tail's
/// gradient, of which `expected` is the mean.
#[inline(always)]
fn t_density<S: Simd>(
    simd: S,
    tail: f64,
    [distance, observed, expected]: [Tile<S>; 3],
    row: &mut [Tile<S>],
) -> Tile<S> {
    let one = splat(simd, 1.0);
    let base = mul_add(simd, distance, splat(simd, tail), one);
    let log = math::ln(simd, base);
    row[0] = div(simd, mul_add(simd, observed, splat(simd, tail), one), base);
    row[1] = sub(simd, add(simd, row[0], log), expected);
    mul(simd, mul(simd, add(simd, observed, splat(simd, tail.recip())), splat(simd, -0.5)), log)
}

/// A tile's log-density less its constant. `row` gets the argument of `Phi`, the slope of `ln Phi`,
/// the argument's third Hermite polynomial, and the factor by which gaps blur the slant.
#[inline(always)]
fn skew_density<S: Simd>(
    simd: S,
    [distance, projection]: [Tile<S>; 2],
    [blur, mean, variance]: [Tile<S>; 3],
    row: &mut [Tile<S>],
) -> Tile<S> {
    row[0] = mul(simd, blur, projection);
    let (log_probability, slope) = normal::log_cdf(simd, row[0]);
    let centered = sub(simd, row[0], mean);
    let factor = mul_add(simd, centered, centered, mul(simd, variance, splat(simd, -3.0)));
    (row[1], row[2], row[3]) = (slope, mul(simd, centered, factor), blur);
    mul_add(simd, distance, splat(simd, -0.5), log_probability)
}

/// The blur of a slant of this `square` size, of which gaps hide a part, and then
/// [`slant::projection`] for what is left.
#[inline(always)]
fn blurred<S: Simd>(simd: S, square: f64, hidden: Tile<S>) -> [Tile<S>; 3] {
    let share = div(simd, splat(simd, 1.0), add(simd, hidden, splat(simd, 1.0)));
    let (blur, left) =
        (sqrt(simd, share), mul(simd, share, sub(simd, splat(simd, square), hidden)));
    let mean = div(simd, mul(simd, left, splat(simd, (FRAC_2_PI / (1.0 + square)).sqrt())), blur);
    [blur, mean, sub(simd, left, mul(simd, mean, mean))]
}

impl Skewed {
    /// For each number of gaps up to `most`: the density's constant, and that of the tail's gradient.
    fn constants(&self, work: &Workspace, k: usize, most: usize) -> Vec<[f64; 2]> {
        let of_count = |count: usize| {
            let (observed, tail) = ((self.dim() - count) as f64, work.shapes[k][0]);
            let normal = -0.5 * (observed * TAU.ln() + work.gaussian.precision(k).1);
            match self.shape {
                Shape::Tail => [
                    normal + tail::log_constant(tail, observed),
                    tail::expected_part(tail, observed),
                ],
                Shape::Slant => [normal + LN_2, 0.0],
            }
        };
        (0..=most).map(of_count).collect()
    }

    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        let (dim, width, values) =
            (self.dim(), scratch.classes.len(), simd::tiles::<S>(block.values));
        let (deviations, spare) = scratch.spare.tiles::<S>(3 * dim).split_at_mut(dim);
        let (columns, spare) = spare.split_at_mut(dim);
        let (zero, whole) = (splat(simd, 0.0), &mut scratch.matrices[0]);
        for (k, rows) in scratch.classes.iter_mut().enumerate() {
            let (precision, shape) = (work.gaussian.precision(k).0, &work.shapes[k]);
            let (pulls, kept) = (
                rows.pulls.tiles::<S>(values.len()),
                rows.values.tiles::<S>(values.len() / dim * ROW_VALUES),
            );
            let factors = rows.factors.tiles::<S>(block.gaps.map_or(0, |gaps| gaps.entry_count));
            let hidden_slants =
                rows.hidden_slants.tiles::<S>(block.gaps.map_or(0, |_| values.len()));
            let constants = self.constants(work, k, block.gaps.map_or(0, |gaps| gaps.most_slots));
            let square = if self.shape == Shape::Slant {
                work.normals[k].covariance.quadratic(shape)
            } else {
                0.0
            };
            let (mean, variance) = slant::projection(square);
            let (mut log_width, mut counts) = (zero, zero);
            let [mut constant, mut expected] =
                [splat(simd, constants[0][0]), splat(simd, constants[0][1])];
            let mut blur = [splat(simd, 1.0), splat(simd, mean), splat(simd, variance)];
            block.gaps.iter().for_each(|_| whole.assign(precision));
            for (at, (values, pulls)) in
                values.chunks_exact(dim).zip(pulls.chunks_exact_mut(dim)).enumerate()
            {
                for (j, (deviation, &value)) in deviations.iter_mut().zip(values).enumerate() {
                    *deviation =
                        sub(simd, splat(simd, work.normals[k].mean[j] - self.center[j]), value);
                }
                if let Some(gaps) = block.gaps {
                    let tile = gaps.tile(simd, at);
                    let factors = &mut factors[tile.entries.clone()];
                    if !tile.is_like_last {
                        (log_width, counts) =
                            (tile.factorize(whole, factors, spare), tile.counts());
                        let own =
                            simd::lanes(&mut constant).iter_mut().zip(simd::lanes(&mut expected));
                        for ((constant, expected), &count) in own.zip(&*simd::lanes(&mut counts)) {
                            [*constant, *expected] = constants[count as usize];
                        }
                    }
                    fill_in(simd, (gaps, at), (precision, factors), deviations, [pulls, spare]);
                    if self.shape == Shape::Slant {
                        let hidden = &mut hidden_slants[at * dim..][..dim];
                        hidden
                            .iter_mut()
                            .zip(shape)
                            .for_each(|(own, &slant)| *own = splat(simd, slant));
                        columns.fill(zero);
                        blur = blurred(
                            simd,
                            square,
                            spread_over_gaps(simd, (&tile, factors), hidden, [spare, columns]),
                        );
                        multiply(simd, precision, columns, hidden);
                    }
                } else {
                    negate(simd, deviations);
                }
                multiply(simd, precision, deviations, pulls);
                let distance = simd::max(simd, simd::dot(simd, pulls, deviations), zero);
                let (row, observed) =
                    (&mut kept[at * ROW_VALUES..], sub(simd, splat(simd, dim as f64), counts));
                let log = match self.shape {
                    Shape::Tail => t_density(simd, shape[0], [distance, observed, expected], row),
                    Shape::Slant => skew_density(
                        simd,
                        [distance, simd::combine(simd, shape, deviations)],
                        blur,
                        row,
                    ),
                };
                out[at * width + k] =
                    add(simd, log, mul_add(simd, log_width, splat(simd, 0.5), constant));
            }
        }
    }

    /// Adds each class's [`Sums`] over the block that was last evaluated.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        (work, block): (&Workspace, &Block),
        shares: Shares<S>,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let Scratch { classes, linear_terms, spare, matrices } = scratch;
        let (dim, width, tiles) = (self.dim(), classes.len(), shares.tiles.len() / classes.len());
        let most = block.gaps.map_or(0, |gaps| gaps.most_slots);
        let (weights, spare) =
            spare.tiles::<S>(tiles * (2 + dim) + entry_count(most)).split_at_mut(tiles);
        let (slopes, spare) = spare.split_at_mut(tiles);
        for (k, (sums, rows)) in sums.chunks_exact_mut(self.sum_count(1)).zip(classes).enumerate() {
            for (weight, tile) in weights.iter_mut().zip(shares.tiles.chunks_exact(width)) {
                *weight = tile[k];
            }
            let precision = work.gaussian.precision(k).0;
            for (sum, &(i, j)) in sums[dim..].iter_mut().zip(&self.terms.products) {
                *sum -= shares.sizes[k] * precision.at(i, j);
            }
            if let Some(gaps) = block.gaps {
                let factors = rows.factors.tiles::<S>(gaps.entry_count);
                let lost =
                    lost_precision(simd, (gaps, factors), (weights, spare), precision, matrices);
                sums[dim..]
                    .iter_mut()
                    .zip(&self.terms.products)
                    .for_each(|(sum, &(i, j))| *sum += lost.at(i, j));
            }
            let (pulls, kept) = (
                &*rows.pulls.tiles::<S>(tiles * dim),
                &*rows.values.tiles::<S>(tiles * ROW_VALUES),
            );
            if self.shape == Shape::Tail {
                weigh_t(simd, (kept, work.shapes[k][0]), weights, &mut sums[self.terms.count()..]);
            } else {
                let total =
                    weigh_skew(simd, kept, (weights, slopes), &mut sums[self.slot_count()..]);
                add_scaled(&mut sums[..dim], -total, &work.shapes[k]);
                let of_shape = &mut sums[self.terms.count()..];
                if block.gaps.is_none() {
                    linear_terms.accumulate(simd, Classes::ONLY, pulls, slopes, (of_shape, 0));
                } else {
                    let (hidden, moved) =
                        (&*rows.hidden_slants.tiles::<S>(tiles * dim), &mut spare[..tiles * dim]);
                    move_pulls(simd, [pulls, hidden, kept], (-1.0, 0.0), moved);
                    linear_terms.accumulate(simd, Classes::ONLY, moved, slopes, (of_shape, 0));
                    // A symmetric product of two vectors is a difference of two squares.
                    for side in [0.5, -0.5] {
                        for (at, slope) in slopes.iter_mut().enumerate() {
                            *slope = mul(
                                simd,
                                mul(simd, weights[at], kept[at * ROW_VALUES + 1]),
                                splat(simd, side),
                            );
                        }
                        move_pulls(simd, [pulls, hidden, kept], (-0.5, 2.0 * side), moved);
                        self.terms.accumulate(simd, Classes::ONLY, moved, slopes, (sums, 0));
                    }
                }
            }
            self.terms.accumulate(simd, Classes::ONLY, pulls, weights, (sums, 0));
        }
    }
}

#[inline(always)]
fn negate<S: Simd>(simd: S, columns: &mut [Tile<S>]) {
    for column in columns {
        *column = sub(simd, splat(simd, 0.0), *column);
    }
}

/// Turns the location less a tile's values into its deviations, with their gaps filled in.
#[inline(always)]
fn fill_in<S: Simd>(
    simd: S,
    (gaps, at): (&Gaps, usize),
    (precision, factors): (&Symmetric, &[Tile<S>]),
    deviations: &mut [Tile<S>],
    [pulls, spare]: [&mut [Tile<S>]; 2],
) {
    let marks = gaps.marks.rows(at * 2 * S::F64_LANES..(at + 1) * 2 * S::F64_LANES);
    for (deviation, &mark) in deviations.iter_mut().zip(simd::tiles::<S>(marks)) {
        *deviation = sub(simd, *deviation, mul(simd, *deviation, mark));
    }
    multiply(simd, precision, deviations, pulls);
    negate(simd, deviations);
    spread_over_gaps(simd, (&gaps.tile(simd, at), factors), pulls, [spare, deviations]);
}

/// The weighted sum of what the rows' precisions lack of the whole.
#[inline(always)]
fn lost_precision<'a, S: Simd>(
    simd: S,
    (gaps, factors): (&Gaps, &[Tile<S>]),
    (weights, spare): (&[Tile<S>], &mut [Tile<S>]),
    precision: &Symmetric,
    [whole, left, lost, scratch]: &'a mut [Symmetric; 4],
) -> &'a Symmetric {
    let mut sums = vec![0.0; entry_count(whole.dim())];
    let mut run_weight = splat(simd, 0.0);
    for (at, &weight) in weights.iter().enumerate() {
        let tile = gaps.tile(simd, at);
        run_weight = if tile.is_like_last { add(simd, run_weight, weight) } else { weight };
        tile.add_covariances((&factors[tile.entries.clone()], run_weight), &[], spare, &mut sums);
    }
    left.assign_lower(&sums);
    whole.assign(precision);
    whole.sandwich(left, lost, scratch);
    lost
}

/// Each row's pull plus its hidden slant, blurred, times a linear function of its argument.
#[inline(always)]
fn move_pulls<S: Simd>(
    simd: S,
    [pulls, hidden, kept]: [&[Tile<S>]; 3],
    (slope, constant): (f64, f64),
    out: &mut [Tile<S>],
) {
    let dim = pulls.len() * ROW_VALUES / kept.len();
    for (at, row) in kept.chunks_exact(ROW_VALUES).enumerate() {
        let factor =
            mul(simd, row[3], mul_add(simd, row[0], splat(simd, slope), splat(simd, constant)));
        for j in at * dim..(at + 1) * dim {
            out[j] = mul_add(simd, factor, hidden[j], pulls[j]);
        }
    }
}

/// Multiplies the shares by the rows' weights, and adds the tail's gradient and their sum.
#[inline(always)]
fn weigh_t<S: Simd>(
    simd: S,
    (rows, tail): (&[Tile<S>], f64),
    shares: &mut [Tile<S>],
    sums: &mut [f64],
) {
    let (mut weight, mut part) = (splat(simd, 0.0), splat(simd, 0.0));
    for (share, row) in shares.iter_mut().zip(rows.chunks_exact(ROW_VALUES)) {
        part = mul_add(simd, *share, row[1], part);
        *share = mul(simd, *share, row[0]);
        weight = add(simd, weight, *share);
    }
    sums[0] += 0.5 * simd::total(simd, part) / (tail * tail);
    sums[1] += simd::total(simd, weight);
}

/// Writes the shares times the blurred slopes of `ln Phi`, and returns their sum. Adds the sums of the
/// curvature, of that times the argument squared, and of the argument's third Hermite polynomial.
#[inline(always)]
fn weigh_skew<S: Simd>(
    simd: S,
    rows: &[Tile<S>],
    (shares, slopes): (&[Tile<S>], &mut [Tile<S>]),
    extra: &mut [f64],
) -> f64 {
    let mut sums = [splat(simd, 0.0); 1 + EXTRA_SUMS];
    for ((slope, &share), row) in slopes.iter_mut().zip(shares).zip(rows.chunks_exact(ROW_VALUES)) {
        let own = mul(simd, share, row[1]);
        let curvature = mul(simd, own, add(simd, row[0], row[1]));
        *slope = mul(simd, own, row[3]);
        sums[0] = add(simd, sums[0], *slope);
        sums[1] = add(simd, sums[1], curvature);
        sums[2] = mul_add(simd, curvature, mul(simd, row[0], row[0]), sums[2]);
        sums[3] = mul_add(simd, share, row[2], sums[3]);
    }
    for (extra, &sum) in extra.iter_mut().zip(&sums[1..]) {
        *extra += simd::total(simd, sum);
    }
    simd::total(simd, sums[0])
}
