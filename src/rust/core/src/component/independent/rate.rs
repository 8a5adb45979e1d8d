//! A Poisson count, whose mean is a rate times the exposure.

use super::gamma::ln_factorial;
use super::part::{Columns, Part, SMALLEST_MEAN, is_at_boundary, revived, set_square};
use crate::component::{Collapse, Tangent};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::Poisson;

#[derive(Clone, Copy)]
pub struct Rate {
    pub columns: Columns,
    /// The mean exposure.
    pub size: f64,
}

impl Rate {
    /// The M-step for `count` events on `exposure`.
    pub fn update(&self, count: f64, exposure: f64, values: &mut [f64]) {
        if exposure > 0.0 {
            let count = revived(count, exposure * values[0].powi(2));
            set_square(&mut values[0], count / exposure);
            self.constrain(values);
        }
    }
}

pub fn draw_poisson(mean: f64, rng: &mut Generator) -> f64 {
    // The distribution refuses a mean of 0, and one too large for its noise to show.
    Poisson::new(mean).map_or(mean.round(), |poisson| rng.sample(poisson))
}

impl Part for Rate {
    fn blank(&self) -> Vec<f64> {
        vec![self.size.sqrt().recip()]
    }

    fn observe(&self, count: f64, exposure: f64, features: &mut [f64]) -> f64 {
        (features[self.columns.first], features[self.columns.base]) = (count, exposure);
        if count > 0.0 { count * exposure.ln() - ln_factorial(count) } else { 0.0 }
    }

    fn constrain(&self, values: &mut [f64]) {
        if values[0].powi(2) * self.size < SMALLEST_MEAN {
            set_square(&mut values[0], SMALLEST_MEAN / self.size);
        }
    }

    fn add_coefficients(&self, values: &[f64], coefficients: &mut [f64]) -> Result<(), Collapse> {
        coefficients[self.columns.first] += values[0].powi(2).ln();
        coefficients[self.columns.base] -= values[0].powi(2);
        Ok(())
    }

    fn estimate(&self, sums: &[f64], values: &mut [f64]) {
        if sums[self.columns.base] > 0.0 {
            values[0] = (sums[self.columns.first] / sums[self.columns.base]).sqrt();
            self.constrain(values);
        }
    }

    fn maximize(&self, sums: &[f64], values: &mut [f64]) {
        self.update(sums[self.columns.first], sums[self.columns.base], values);
    }

    fn add_gradient(&self, values: &[f64], sums: &[f64], out: &mut [f64]) {
        out[0] +=
            2.0 * (sums[self.columns.first] / values[0] - sums[self.columns.base] * values[0]);
    }

    fn information(&self, _values: &[f64], base: f64, out: &mut [f64]) {
        out[0] = 4.0 * base;
    }

    fn snap(&self, values: &mut [f64], totals: &[f64]) {
        let Columns { first, base } = self.columns;
        let is_zero = is_at_boundary(values[0].powi(2), totals[first], totals[base]);
        values[0] = if is_zero { 0.0 } else { values[0].abs() };
    }

    fn tangents(&self, values: &[f64]) -> Vec<Tangent> {
        (0..values.len()).filter(|&at| values[at] != 0.0).map(|at| vec![(at, 1.0)]).collect()
    }

    fn moments(&self, values: &[f64]) -> (f64, f64) {
        (values[0].abs(), 0.25 / self.size)
    }

    fn place(&self, (count, exposure): (f64, f64), spread: f64, values: &mut [f64]) {
        // The class so far counts as this much exposure, which has under `1 + spread` events.
        let rate = values[0].powi(2);
        let weight = (0.2 + spread) / (rate + self.size.recip());
        values[0] = ((count + weight * rate) / (exposure + weight)).sqrt();
    }

    fn draw(&self, values: &[f64], exposure: f64, rng: &mut Generator) -> f64 {
        draw_poisson(exposure * values[0].powi(2), rng)
    }
}
