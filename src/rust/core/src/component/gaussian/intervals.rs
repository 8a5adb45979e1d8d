//! The exact likelihood of rounded scores, for classes without covariances.
//!
//! A score stands for the interval that rounds to it, open-ended at a floor or ceiling. Each
//! distinct score's probability and expected moments are worked out once for each class.

use super::Normal;
use crate::data::{Block, Data};
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// Beyond this many standard deviations a bound is as good as infinite.
const ENDLESS: f64 = 1e150;

#[derive(Clone, Copy)]
enum Score {
    Missing,
    Exact(f64),
    Between(f64, f64),
}

/// The distinct scores of all variables, and which of them each row has.
pub struct Intervals {
    dim: usize,
    scores: Vec<(usize, Score)>,
    /// `[row][variable]`
    codes: Vec<u32>,
}

/// What a score says in a class: its log-probability, and the expected deviation from the mean
/// and its square.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    log_probability: f64,
    pub deviation: f64,
    pub square: f64,
}

impl Intervals {
    /// `None` unless some variable has a rounding.
    pub fn new(data: &Data) -> Option<Self> {
        data.scales().iter().find(|scale| scale.rounding.is_some())?;
        let dim = data.variable_count();
        let (mut scores, mut codes) = (Vec::new(), Vec::new());
        let mut known = std::collections::HashMap::new();
        for row in 0..data.row_count() {
            for (j, (value, scale)) in data.row(row).zip(data.scales()).enumerate() {
                let observed = Some(value).filter(|_| !data.missing(row).contains(&j));
                codes.push(*known.entry((j, observed.map(f64::to_bits))).or_insert_with(|| {
                    let bounds = scale.rounding.map(|rounding| rounding.interval(value));
                    let score =
                        bounds.map_or(Score::Exact(value), |(low, high)| Score::Between(low, high));
                    scores.push((j, observed.map_or(Score::Missing, |_| score)));
                    scores.len() as u32 - 1
                }));
            }
        }
        Some(Self { dim, scores, codes })
    }

    /// Fills `table`, which is `[score][class]`.
    pub fn tabulate(&self, classes: &[Normal], table: &mut Vec<Evidence>) {
        table.clear();
        for &(j, score) in &self.scores {
            table.extend(
                classes
                    .iter()
                    .map(|class| evidence(score, class.mean[j], class.covariance.at(j, j))),
            );
        }
    }

    /// For each variable, the evidence of a row's score in every class.
    pub fn of_row<'a>(
        &'a self,
        row: usize,
        table: &'a [Evidence],
    ) -> impl Iterator<Item = &'a [Evidence]> {
        let class_count = table.len() / self.scores.len();
        let codes = self.codes[row * self.dim..][..self.dim].iter();
        codes.map(move |&code| &table[code as usize * class_count..][..class_count])
    }

    /// `position(row in block, class)` says where a value is in `out`.
    pub fn log_densities(
        &self,
        block: &Block,
        table: &[Evidence],
        position: impl Fn(usize, usize) -> usize,
        out: &mut [f64],
    ) {
        out.fill(0.0);
        for (at, row) in block.rows.clone().enumerate() {
            for (k, evidence) in
                self.of_row(row, table).flat_map(|classes| classes.iter().enumerate())
            {
                out[position(at, k)] += evidence.log_probability;
            }
        }
    }

    /// Adds the expected sums of the deviations from each class's mean, and of their squares.
    pub fn accumulate(
        &self,
        block: &Block,
        table: &[Evidence],
        share: impl Fn(usize, usize) -> f64,
        sums: &mut [f64],
    ) {
        for (at, row) in block.rows.clone().enumerate() {
            for (j, classes) in self.of_row(row, table).enumerate() {
                for (k, (evidence, sums)) in
                    classes.iter().zip(sums.chunks_exact_mut(2 * self.dim + 1)).enumerate()
                {
                    sums[j] += share(at, k) * evidence.deviation;
                    sums[self.dim + j] += share(at, k) * evidence.square;
                }
            }
        }
    }
}

fn evidence(score: Score, mean: f64, variance: f64) -> Evidence {
    let sd = variance.sqrt();
    let standard = |value: f64| ((value - mean) / sd).clamp(-ENDLESS, ENDLESS);
    let (log_probability, first, second) = match score {
        Score::Missing => (0.0, 0.0, 1.0),
        Score::Exact(value) => {
            (log_density(standard(value)) - sd.ln(), standard(value), standard(value).powi(2))
        }
        Score::Between(low, high) => truncated(standard(low), standard(high)),
    };
    Evidence { log_probability, deviation: sd * first, square: variance * second }
}

fn log_density(z: f64) -> f64 {
    -0.5 * (z * z + TAU.ln())
}

/// The log-probability of an interval of the standard normal, and its first two moments.
fn truncated(low: f64, high: f64) -> (f64, f64, f64) {
    if high < 0.0 {
        let (log_probability, first, second) = truncated(-high, -low);
        return (log_probability, -first, second);
    }
    // In a tail, everything is taken relative to the density at the nearer bound.
    let (log_unit, at_low, at_high, mass) = if low > 0.0 {
        let at_high = (-0.5 * (high - low) * (high + low)).exp();
        (log_density(low), 1.0, at_high, mills_ratio(low) - at_high * mills_ratio(high))
    } else {
        let mass = 0.5 * (libm::erf(high * FRAC_1_SQRT_2) - libm::erf(low * FRAC_1_SQRT_2));
        (0.0, log_density(low).exp(), log_density(high).exp(), mass)
    };
    (log_unit + mass.ln(), (at_low - at_high) / mass, 1.0 + (low * at_low - high * at_high) / mass)
}

/// The upper tail over the density, for positive `z`.
fn mills_ratio(z: f64) -> f64 {
    if z < 12.0 {
        return 0.5 * libm::erfc(z * FRAC_1_SQRT_2) / log_density(z).exp();
    }
    // Laplace's continued fraction.
    (1..=12).rev().fold(z, |rest, depth| z + f64::from(depth) / rest).recip()
}
