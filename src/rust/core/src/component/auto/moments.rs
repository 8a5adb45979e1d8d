//! A class on the variables' own scales: the moments of its recorded values, without stray rows.

use super::shape::{Kind, Shape, Term};
use super::{Auto, Class, Variable};
use crate::component::gaussian::Normal;
use crate::latent::Warp;
use crate::linalg::{Symmetric, add_scaled};
use crate::simd::normal::density_and_cdf;

/// A wider copy of the classes holds stray rows if it has less than this share. With more, it is
/// part of their heavy tails.
const LARGEST_STRAY_SHARE: f64 = 0.08;
/// The terms of Mehler's series for a covariance.
const ORDERS: usize = 24;
/// Integrals over a class run this many standard deviations each way, in so many pieces.
const REACH: f64 = 8.0;
const PIECES: usize = 96;
const MOST_LEVELS: usize = 400;

/// The second moment of a recorded value less its centre, and its coefficients on the normalised
/// Hermite polynomials of its standardised latent score. The first of those is its mean.
#[derive(Clone, Copy)]
struct Margin {
    square: f64,
    coefficients: [f64; ORDERS],
}

fn hermite(x: f64) -> [f64; ORDERS] {
    let mut values = [x; ORDERS];
    values[0] = 1.0;
    for n in 2..ORDERS {
        values[n] =
            (x * values[n - 1] - ((n - 1) as f64).sqrt() * values[n - 2]) / (n as f64).sqrt();
    }
    values
}

fn density(x: f64) -> f64 {
    density_and_cdf(x).0
}

fn normal_cdf(x: f64) -> f64 {
    density_and_cdf(x).1
}

impl Margin {
    /// Adds a value that is recorded for all standardised scores between `from` and `to`.
    fn add_range(&mut self, value: f64, from: f64, to: f64) {
        let probability = normal_cdf(to) - normal_cdf(from);
        self.square += probability * value * value;
        self.coefficients[0] += probability * value;
        for (x, sign) in [(from, 1.0), (to, -1.0)].into_iter().filter(|end| end.0.abs() < REACH) {
            let (weight, polynomials) = (sign * value * density(x), hermite(x));
            (1..ORDERS).for_each(|n| {
                self.coefficients[n] += weight * polynomials[n - 1] / (n as f64).sqrt()
            });
        }
    }

    fn new(Variable { recording, knots, .. }: &Variable, warp: &Warp, mean: f64, sd: f64) -> Self {
        let mut own = Self { square: 0.0, coefficients: [0.0; ORDERS] };
        let score = |cut: f64| (warp.apply(knots, cut) - mean) / sd;
        let point = |x: f64| knots.point(warp.invert(mean + sd * x));
        let width = (point(REACH) - point(-REACH)) * recording.unit;
        let is_bounded = recording.ends.iter().all(Option::is_some);
        if recording.is_stepped
            && (is_bounded || recording.step == 0.0 || width < MOST_LEVELS as f64 * recording.step)
        {
            let (mut value, mut from) = (recording.record(point(-REACH)), f64::NEG_INFINITY);
            loop {
                let cut = recording.interval(value)[1];
                let next = recording.record(cut + 0.1 * recording.step / recording.unit + 1e-9);
                let to =
                    if next > value && score(cut) < REACH { score(cut) } else { f64::INFINITY };
                own.add_range(recording.latent(value), from, to);
                if to.is_infinite() {
                    return own;
                }
                (value, from) = (next, to);
            }
        }
        let mut range = [-REACH, REACH];
        for (side, end) in
            recording.ends.iter().enumerate().filter_map(|(side, end)| Some((side, (*end)?)))
        {
            let [from, to] = recording.interval(end.value).map(score);
            own.add_range(recording.latent(end.value), from, to);
            range[side] = [to, from][side].clamp(-REACH, REACH);
        }
        // The two-point Gauss rule on each piece.
        let half = (range[1] - range[0]) / (2 * PIECES) as f64;
        for (piece, side) in (0..PIECES).flat_map(|piece| [(piece, -1.0), (piece, 1.0)]) {
            let x = range[0] + half * ((2 * piece + 1) as f64 + side / 3f64.sqrt());
            let (value, weight) = (point(x), half * density(x));
            own.square += weight * value * value;
            add_scaled(&mut own.coefficients, weight * value, &hermite(x));
        }
        own
    }

    fn with_excess(mut self, variable: &Variable, odds: [f64; 2]) -> Self {
        for (odds, end) in odds.iter().zip(variable.recording.ends) {
            let value = end.map_or(0.0, |end| variable.recording.latent(end.value));
            self.square += odds * value * value;
            self.coefficients[0] += odds * value;
        }
        let share = (1.0 + odds[0] + odds[1]).recip();
        Self {
            square: share * self.square,
            coefficients: self.coefficients.map(|value| share * value),
        }
    }
}

/// What a fit says besides its estimates. Indices are columns of the data.
pub struct Description {
    pub terms: Vec<Term>,
    pub stray_share: f64,
    pub has_heavy_tails: bool,
    /// `[class][column]`: the latent mean, and the probabilities of the floor and of the ceiling.
    pub margins: Vec<[f64; 3]>,
}

impl Shape {
    fn is_stray(&self, tail: usize) -> bool {
        self.layers()[1 + tail].0 < LARGEST_STRAY_SHARE
    }

    /// The shape that is left when stray rows are taken out.
    pub fn without_strays(&self) -> Self {
        let mut shape = self.clone();
        shape.0.retain(|term| !term.kind.is_tail());
        for (to, from) in (0..self.tail_count()).filter(|&tail| !self.is_stray(tail)).enumerate() {
            for kind in [Kind::TailOdds, Kind::TailWidth] {
                self.get(kind, from).into_iter().for_each(|value| shape.set(kind, to, value));
            }
        }
        shape
    }
}

impl Auto {
    /// The mean and covariance of all columns. Categories count by their codes.
    pub fn moments(&self, class: &Class) -> Normal {
        self.moments_with(class, &self.warps(&class.shape), &mut Vec::new())
    }

    /// `known` keeps each margin with the numbers that it was made from, for the next call.
    fn moments_with(
        &self,
        class: &Class,
        warps: &[Warp],
        known: &mut Vec<([f64; 9], Margin)>,
    ) -> Normal {
        let (count, latent) = (self.measures.len(), &class.normal.covariance);
        let (mut means, mut products) =
            (vec![0.0; self.layout.dim], Symmetric::zeros(self.layout.dim, false));
        let mut at = 0;
        for (share, ratio) in class.shape.without_strays().layers() {
            let mut margins = Vec::new();
            for (j, variable) in self.variables.iter().enumerate() {
                let (mean, sd, excess) =
                    (class.normal.mean[j], (ratio * latent.at(j, j)).sqrt(), class.shape.excess(j));
                let [a, b, c, d, e] = class.shape.warp(j);
                let key = [mean, sd, excess[0], excess[1], a, b, c, d, e];
                let margin = match known.get(at).filter(|known| known.0 == key) {
                    Some(known) => known.1,
                    None => {
                        Margin::new(variable, &warps[j], mean, sd).with_excess(variable, excess)
                    }
                };
                known.extend((at == known.len()).then_some((key, margin)));
                margins.push(margin);
                at += 1;
            }
            for (i, own) in margins.iter().enumerate() {
                means[i] += share * own.coefficients[0];
                for (j, other) in margins[..=i].iter().enumerate() {
                    let correlation = latent.at(i, j) / (latent.at(i, i) * latent.at(j, j)).sqrt();
                    let terms = own.coefficients.iter().zip(other.coefficients).rev();
                    let series = terms.fold(0.0, |sum, (a, b)| sum * correlation + a * b);
                    products.set(
                        i,
                        j,
                        products.at(i, j) + share * if i == j { own.square } else { series },
                    );
                }
            }
        }
        let mut moments =
            Normal::new(vec![0.0; count], Symmetric::new(count, vec![0.0; count * count]));
        for (i, own) in self.variables.iter().enumerate() {
            moments.mean[own.column] = own.recording.center + own.recording.unit * means[i];
            for (j, other) in self.variables[..=i]
                .iter()
                .enumerate()
                .filter(|&(j, _)| i == j || !self.layout.is_diagonal)
            {
                let covariance = products.at(i, j) - means[i] * means[j];
                let covariance = if i == j { covariance.max(0.0) } else { covariance };
                moments.covariance.set(
                    own.column,
                    other.column,
                    covariance * own.recording.unit * other.recording.unit,
                );
            }
        }
        let probabilities = self.probabilities(class);
        for own in &self.categories {
            let pairs = || own.codes.iter().zip(&probabilities[own.levels()]);
            let mean: f64 = pairs().map(|(code, share)| code * share).sum();
            moments.mean[own.column] = mean;
            moments.covariance.set(
                own.column,
                own.column,
                pairs().map(|(code, share)| share * (code - mean).powi(2)).sum(),
            );
        }
        moments
    }

    /// For each of some variants of one class: the means of the columns that are not categories,
    /// their covariances by rows of the lower triangle, and each category's probabilities.
    pub(super) fn reports(&self, classes: &[Class]) -> Vec<f64> {
        let mut columns: Vec<usize> = self.variables.iter().map(|own| own.column).collect();
        columns.sort_unstable();
        let mut known = Vec::new();
        let report = |class: &Class| {
            let moments = self.moments_with(class, &self.warps(&class.shape), &mut known);
            let means = columns.iter().map(|&column| moments.mean[column]);
            let covariances =
                self.entries.iter().map(|&(i, j)| moments.covariance.at(columns[i], columns[j]));
            means.chain(covariances).chain(self.probabilities(class)).collect::<Vec<_>>()
        };
        classes.iter().flat_map(report).collect()
    }

    pub fn describe(&self, classes: &[Class]) -> Description {
        let (shape, count) = (&classes[0].shape, self.measures.len());
        let in_column = |term: &Term| match term.kind < Kind::TailOdds || term.kind == Kind::Spread
        {
            true => Term { index: self.variables[term.index].column, ..*term },
            false => *term,
        };
        let mut margins = vec![[0.0; 3]; classes.len() * count];
        for (j, (own, warp)) in self.variables.iter().zip(self.warps(shape)).enumerate() {
            for (k, Class { normal, .. }) in classes.iter().enumerate() {
                let below = |cut| {
                    normal_cdf(
                        (warp.apply(&own.knots, cut) - normal.mean[j])
                            / normal.covariance.at(j, j).sqrt(),
                    )
                };
                let [floor, ceiling] = own.recording.ends.map(|end| {
                    end.map(|end| own.recording.interval(end.value).map(below))
                        .map_or(0.0, |[from, to]| to - from)
                });
                margins[k * count + own.column] = [normal.mean[j], floor, ceiling];
            }
        }
        let strays = (0..shape.tail_count()).filter(|&tail| shape.is_stray(tail));
        Description {
            terms: shape.0.iter().map(in_column).collect(),
            stray_share: strays.map(|tail| shape.layers()[1 + tail].0).sum(),
            has_heavy_tails: shape.without_strays().tail_count() > 0,
            margins,
        }
    }
}
