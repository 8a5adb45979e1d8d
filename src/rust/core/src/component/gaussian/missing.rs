//! Full-information ML for a block of rows with gaps, whose missing values are stored as 0.
//!
//! A row's log-density is the complete polynomial at its top over the missing variables, plus the
//! log of its width there. Its expected statistics are those of the row filled in with that top,
//! plus the covariance that the missing variables keep. Classes that share their covariance share
//! all the work that grows with the square of the variables.

use super::Gaussian;
use crate::linalg::{Symmetric, add_scaled};
use crate::simd::gaps::{self, Gaps, entry_count};
use crate::simd::terms::Classes;
use crate::simd::{self, Buffer, Tile, add, by_sign, combine, div, mul, mul_add, splat, sub};
use pulp::Simd;
use std::f64::consts::TAU;

/// What lasts from a block's densities to its statistics, and working space.
#[derive(Default)]
pub struct Fillings {
    /// `[class][slot]`: the expected missing values.
    values: Buffer,
    /// `[class][entry]`: the factors of their precisions, under the first class of those that share them.
    factors: Buffer,
    rows: Buffer,
    weights: Buffer,
    spare: Buffer,
    sums: Vec<f64>,
}

/// Classes that see the same values and, if they have covariances, share them.
#[derive(Clone, Copy)]
pub struct Group<'a, S: Simd> {
    pub model: &'a Gaussian,
    pub classes: Classes<'a>,
    pub values: &'a [Tile<S>],
    pub gaps: &'a Gaps,
    /// The complete polynomials of all classes.
    pub coefficients: &'a [f64],
}

/// Each variable's mean and variance, from the polynomial of a class without covariances.
fn margins(polynomial: &[f64], dim: usize) -> impl Iterator<Item = (f64, f64)> + '_ {
    let margin = |(linear, square): (&f64, &f64)| (-0.5 * linear / square, -0.5 / square);
    polynomial[..dim].iter().zip(&polynomial[dim..]).map(margin)
}

/// For each class without covariances, what the absence of each variable adds to its polynomial.
pub fn write_absences(coefficients: &[f64], dim: usize, out: &mut Vec<f64>) {
    let all = coefficients.chunks_exact(2 * dim + 1).flat_map(|own| margins(own, dim));
    out.splice(
        ..,
        all.map(|(mean, variance)| 0.5 * (mean * mean / variance + (TAU * variance).ln())),
    );
}

impl<S: Simd> Group<'_, S> {
    fn polynomial(&self, k: usize) -> &[f64] {
        &self.coefficients[k * self.model.stride()..][..self.model.stride()]
    }

    #[inline(always)]
    fn marks(&self) -> &[Tile<S>] {
        simd::tiles::<S>(
            self.gaps.marks.rows(0..self.values.len() / self.model.dim() * 2 * S::F64_LANES),
        )
    }

    /// Without covariances, after the complete polynomials have been written to `out`.
    #[inline(always)]
    pub fn add_absences(&self, simd: S, absences: &[f64], out: &mut [Tile<S>]) {
        let dim = self.model.dim();
        for (marks, out) in
            self.marks().chunks_exact(dim).zip(out.chunks_exact_mut(self.classes.width))
        {
            for &k in self.classes.chosen {
                out[k] = add(simd, out[k], combine(simd, &absences[k * dim..][..dim], marks));
            }
        }
    }

    /// Without covariances, adds what the sums of the stored values lack.
    #[inline(always)]
    pub fn add_absent_sums(
        &self,
        simd: S,
        shares: &[Tile<S>],
        own: &mut Fillings,
        sums: &mut [f64],
    ) {
        let (dim, stride) = (self.model.dim(), self.model.stride());
        own.sums.splice(.., std::iter::repeat_n(0.0, self.classes.width * dim));
        self.model.linear_terms.accumulate(
            simd,
            self.classes,
            self.marks(),
            shares,
            (&mut own.sums, dim),
        );
        for &k in self.classes.chosen {
            for (j, (mean, variance)) in margins(self.polynomial(k), dim).enumerate() {
                sums[k * stride + j] += own.sums[k * dim + j] * mean;
                sums[k * stride + dim + j] += own.sums[k * dim + j] * (mean * mean + variance);
            }
        }
    }

    #[inline(always)]
    pub fn evaluate(
        &self,
        simd: S,
        precision: &Symmetric,
        own: &mut Fillings,
        out: &mut [Tile<S>],
    ) {
        let (Self { classes: Classes { chosen, width }, gaps, .. }, dim) =
            (*self, self.model.dim());
        let filled = own.values.tiles::<S>(width * gaps.slot_count);
        let factors = own.factors.tiles::<S>(width * gaps.entry_count);
        let factors = &mut factors[chosen[0] * gaps.entry_count..];
        let (pulls, slopes) = own.spare.tiles::<S>(2 * dim).split_at_mut(dim);
        let (half, mut log_width) = (splat(simd, 0.5), splat(simd, 0.0));
        for (at, (values, out)) in
            self.values.chunks_exact(dim).zip(out.chunks_exact_mut(width)).enumerate()
        {
            let tile = gaps.tile(simd, at);
            let factors = &mut factors[tile.entries.clone()];
            if !tile.is_like_last {
                let log_determinant = tile.factorize(precision, factors, slopes);
                log_width = mul_add(simd, tile.counts(), splat(simd, TAU.ln()), log_determinant);
            }
            simd::combine_rows(simd, precision.values(), values, pulls);
            let shared = sub(simd, log_width, simd::dot(simd, values, pulls));
            for &k in chosen {
                let polynomial = self.polynomial(k);
                for ((slope, &pull), &linear) in slopes.iter_mut().zip(&*pulls).zip(polynomial) {
                    *slope = sub(simd, splat(simd, linear), pull);
                }
                let filled = &mut filled[k * gaps.slot_count..][tile.slots.clone()];
                tile.gather(slopes, filled);
                let rise = gaps::solve(simd, factors, filled);
                let constant = splat(simd, polynomial[polynomial.len() - 1]);
                let own = add(simd, constant, combine(simd, polynomial, values));
                out[k] = mul_add(simd, half, add(simd, shared, rise), own);
            }
        }
    }

    /// Each row is filled in with the classes' mean filling. The first class gets all the products.
    #[inline(always)]
    pub fn accumulate(&self, simd: S, shares: &[Tile<S>], own: &mut Fillings, sums: &mut [f64]) {
        let Self { model, classes: Classes { chosen, width }, gaps, .. } = *self;
        let (dim, stride, zero) = (model.dim(), model.stride(), splat(simd, 0.0));
        let filled = own.values.tiles::<S>(width * gaps.slot_count);
        let factors =
            &own.factors.tiles::<S>(width * gaps.entry_count)[chosen[0] * gaps.entry_count..];
        let (rows, weights) =
            (own.rows.tiles::<S>(self.values.len()), own.weights.tiles::<S>(shares.len() / width));
        let spare =
            own.spare.tiles::<S>((2 + chosen.len()) * dim + 2 * entry_count(gaps.most_slots));
        let (mean, spare) = spare.split_at_mut(dim);
        let (weighted, spare) = spare.split_at_mut(dim);
        let (excesses, spare) = spare.split_at_mut(chosen.len() * dim);
        let ((left, spare), mut run_weight) =
            (spare.split_at_mut(entry_count(gaps.most_slots)), zero);
        rows.copy_from_slice(self.values);
        excesses.fill(zero);
        for (at, (shares, rows)) in
            shares.chunks_exact(width).zip(rows.chunks_exact_mut(dim)).enumerate()
        {
            let tile = gaps.tile(simd, at);
            let (mean, left) = (
                &mut mean[..tile.slots.len()],
                &mut left[..if chosen.len() > 1 { tile.entries.len() } else { 0 }],
            );
            let of_class = |k: usize| &filled[k * gaps.slot_count..][tile.slots.clone()];
            weights[at] = mean_filling(simd, (chosen, shares), of_class, mean);
            tile.scatter(mean, rows);
            if !tile.is_like_last {
                run_weight = zero;
                left.fill(zero);
            }
            run_weight = add(simd, run_weight, weights[at]);
            for (&k, excesses) in
                chosen.iter().zip(excesses.chunks_exact_mut(dim)).filter(|_| chosen.len() > 1)
            {
                for (a, (&own, &mean)) in of_class(k).iter().zip(&*mean).enumerate() {
                    let excess = sub(simd, own, mean);
                    weighted[a] = mul(simd, shares[k], excess);
                    for (left, &other) in left[entry_count(a)..][..=a].iter_mut().zip(&*weighted) {
                        *left = mul_add(simd, excess, other, *left);
                    }
                }
                tile.scatter(&weighted[..mean.len()], excesses);
            }
            let weighted_factor = (&factors[tile.entries.clone()], run_weight);
            tile.add_covariances(
                weighted_factor,
                left,
                spare,
                &mut sums[chosen[0] * stride + dim..],
            );
        }
        if let [k] = *chosen {
            return model.terms.accumulate(
                simd,
                Classes::ONLY,
                rows,
                weights,
                (&mut sums[k * stride..], 0),
            );
        }
        own.sums.splice(.., std::iter::repeat_n(0.0, model.terms.count()));
        model.terms.accumulate(simd, Classes::ONLY, rows, weights, (&mut own.sums, 0));
        add_scaled(&mut sums[chosen[0] * stride + dim..], 1.0, &own.sums[dim..]);
        model.linear_terms.accumulate(simd, self.classes, rows, shares, (sums, stride));
        for (&k, excesses) in chosen.iter().zip(excesses.chunks_exact(dim)) {
            for (sum, &excess) in sums[k * stride..].iter_mut().zip(excesses) {
                *sum += simd::total(simd, excess);
            }
        }
    }
}

/// Writes the mean of the classes' fillings by their shares, and returns the sum of those.
#[inline(always)]
fn mean_filling<'a, S: Simd>(
    simd: S,
    (chosen, shares): (&[usize], &[Tile<S>]),
    of_class: impl Fn(usize) -> &'a [Tile<S>],
    mean: &mut [Tile<S>],
) -> Tile<S> {
    if let [k] = *chosen {
        mean.copy_from_slice(of_class(k));
        return shares[k];
    }
    let zero = splat(simd, 0.0);
    let mut total = zero;
    mean.fill(zero);
    for &k in chosen {
        total = add(simd, total, shares[k]);
        for (mean, &own) in mean.iter_mut().zip(of_class(k)) {
            *mean = mul_add(simd, shares[k], own, *mean);
        }
    }
    let scale = by_sign(simd, sub(simd, zero, total), div(simd, splat(simd, 1.0), total), zero);
    for mean in mean {
        *mean = mul(simd, *mean, scale);
    }
    total
}
