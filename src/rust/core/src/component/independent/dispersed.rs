//! A negative binomial count: the one part whose log-density is not linear in its features.
//!
//! With mean `mu`, dispersion `a`, `m = mu / (1 + a mu)` and `t = a m`, the log-density is
//! `Rising(y) + y ln(mu) - ln(y!) - (y + 1/a) ln(1 + a mu)`. Written in `m` and `t`, it and its
//! derivatives are exact down to `a = 0`, which is the Poisson distribution.

use super::part::{Part, SMALLEST_MEAN, set_square};
use super::rate::{Rate, draw_poisson};
use crate::component::{Collapse, Tangent};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::Gamma;

/// The sums that a pass gathers: of `y / (1 + a mu)`, of `m`, of the log-density's first and
/// second derivatives in `a`, of `m^2`, and of the weights.
pub const SUM_COUNT: usize = 6;
/// A class of zeros would otherwise drive the dispersion to infinity.
const MOST_DISPERSION: f64 = 1e6;

#[derive(Clone, Copy)]
pub struct Dispersed {
    pub rate: Rate,
    /// How far before the end of a class's row its sums begin.
    pub from_end: usize,
}

impl Dispersed {
    pub fn own<'a>(&self, sums: &'a mut [f64]) -> &'a mut [f64] {
        let start = sums.len() - self.from_end;
        &mut sums[start..start + SUM_COUNT]
    }

    fn read(&self, sums: &[f64]) -> [f64; SUM_COUNT] {
        std::array::from_fn(|at| sums[sums.len() - self.from_end + at])
    }

    fn mean(&self, values: &[f64]) -> f64 {
        self.rate.size * values[0].powi(2)
    }
}

impl Part for Dispersed {
    fn blank(&self) -> Vec<f64> {
        vec![self.rate.blank()[0], 0.5]
    }

    fn observe(&self, count: f64, exposure: f64, features: &mut [f64]) -> f64 {
        self.rate.observe(count, exposure, features)
    }

    fn constrain(&self, values: &mut [f64]) {
        self.rate.constrain(values);
        let least = SMALLEST_MEAN / (1.0 + self.mean(values));
        let dispersion = values[1].powi(2).max(least).min(MOST_DISPERSION);
        set_square(&mut values[1], dispersion);
    }

    fn add_coefficients(&self, values: &[f64], coefficients: &mut [f64]) -> Result<(), Collapse> {
        coefficients[self.rate.columns.first] += values[0].powi(2).ln();
        Ok(())
    }

    fn estimate(&self, sums: &[f64], values: &mut [f64]) {
        self.rate.estimate(sums, values);
    }

    /// A scoring step for the rate. The dispersion acts like a variance `a + 1/mu`, for which a
    /// Newton step in the reciprocal is close to exact from either side.
    fn maximize(&self, sums: &[f64], values: &mut [f64]) {
        let [count, m, slope, bend, m_squared, weight] = self.read(sums);
        let (rate, dispersion) = (values[0].powi(2), values[1].powi(2));
        self.rate.update(count, m / rate, values);
        if m_squared > 0.0 {
            let precision = (m_squared / weight).sqrt();
            let curvature =
                (-bend - 2.0 * slope * precision).max(0.25 * m_squared / (1.0 + dispersion));
            let step = (slope / curvature).clamp(-0.75 * dispersion, 4.0 / precision);
            set_square(&mut values[1], dispersion + step);
        }
        self.constrain(values);
    }

    fn add_gradient(&self, values: &[f64], sums: &[f64], out: &mut [f64]) {
        let [count, m, slope, ..] = self.read(sums);
        out[0] += 2.0 * (count - m) / values[0];
        out[1] += 2.0 * values[1] * slope;
    }

    fn information(&self, values: &[f64], base: f64, out: &mut [f64]) {
        let (mean, dispersion) = (self.mean(values), values[1].powi(2));
        let shrink = (1.0 + dispersion * mean).recip();
        out[0] = 4.0 * base * shrink;
        out[1] = 2.0 * dispersion * (mean * shrink).powi(2) / (1.0 + dispersion * shrink) * base
            / self.rate.size;
    }

    fn snap(&self, values: &mut [f64], totals: &[f64]) {
        self.rate.snap(values, totals);
        // Roughly the dispersion over its standard error, were all the rows in this class.
        let rows = totals[self.rate.columns.base] / self.rate.size;
        let is_zero = values[1].powi(2) * self.mean(values) * rows.sqrt() < 1e-3;
        values[1] = if is_zero { 0.0 } else { values[1].abs() };
    }

    fn tangents(&self, values: &[f64]) -> Vec<Tangent> {
        self.rate.tangents(values)
    }

    fn moments(&self, values: &[f64]) -> (f64, f64) {
        let (mean, variance) = self.rate.moments(values);
        (mean, variance * (1.0 + values[1].powi(2) * self.mean(values)))
    }

    fn place(&self, observation: (f64, f64), spread: f64, values: &mut [f64]) {
        self.rate.place(observation, spread, values);
        values[1] *= spread.sqrt();
    }

    fn draw(&self, values: &[f64], exposure: f64, rng: &mut Generator) -> f64 {
        let dispersion = values[1].powi(2);
        let factor =
            Gamma::new(dispersion.recip(), dispersion).map_or(1.0, |gamma| rng.sample(gamma));
        draw_poisson(factor * exposure * values[0].powi(2), rng)
    }
}
