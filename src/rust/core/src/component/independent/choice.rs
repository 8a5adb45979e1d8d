//! A choice among levels: a categorical variable, a binomial count, or whether a value is 0.

use super::gamma::ln_choose;
use super::part::{Columns, Part, SMALLEST_MEAN, is_at_boundary, revived, set_square};
use crate::component::{Collapse, Tangent};
use crate::linalg::dot;
use crate::random::{Generator, draw_weighted};
use rand::RngExt;
use rand_distr::Binomial;

pub enum Reading {
    /// One of these values.
    Level(Vec<f64>),
    Successes,
    IsPositive,
}

pub struct Choice {
    pub columns: Columns,
    pub reading: Reading,
    /// The level whose feature is left out, since the base and the others imply it.
    pub implied: Option<usize>,
    /// The mean number of trials.
    pub size: f64,
}

impl Choice {
    fn level_count(&self) -> usize {
        if let Reading::Level(codes) = &self.reading { codes.len() } else { 2 }
    }

    /// How often an observation has a level.
    fn count(&self, level: usize, value: f64, size: f64) -> f64 {
        match &self.reading {
            Reading::Level(codes) => f64::from(value == codes[level]),
            Reading::Successes => [size - value, value][level],
            Reading::IsPositive => f64::from(usize::from(value > 0.0) == level),
        }
    }

    fn column(&self, level: usize) -> Option<usize> {
        let skipped = self.implied.is_some_and(|implied| implied < level);
        (Some(level) != self.implied).then(|| self.columns.first + level - usize::from(skipped))
    }

    fn sum(&self, level: usize, sums: &[f64]) -> f64 {
        let others = || sums[self.columns.first..][..self.level_count() - 1].iter().sum::<f64>();
        self.column(level)
            .map_or_else(|| (sums[self.columns.base] - others()).max(0.0), |at| sums[at])
    }

    /// Makes each probability proportional to `count(found, expected)`.
    fn update(&self, sums: &[f64], values: &mut [f64], count: impl Fn(f64, f64) -> f64) {
        let base = sums[self.columns.base];
        if base > 0.0 {
            for (level, root) in values.iter_mut().enumerate() {
                set_square(root, count(self.sum(level, sums), base * root.powi(2)) / base);
            }
            self.constrain(values);
        }
    }
}

fn commonest(roots: &[f64]) -> usize {
    (0..roots.len()).max_by(|&a, &b| roots[a].abs().total_cmp(&roots[b].abs())).unwrap_or(0)
}

impl Part for Choice {
    fn blank(&self) -> Vec<f64> {
        vec![(self.level_count() as f64).sqrt().recip(); self.level_count()]
    }

    fn free_count(&self) -> usize {
        self.level_count() - 1
    }

    fn observe(&self, value: f64, size: f64, features: &mut [f64]) -> f64 {
        features[self.columns.base] = size;
        for level in 0..self.level_count() {
            if let Some(at) = self.column(level) {
                features[at] = self.count(level, value, size);
            }
        }
        if let Reading::Successes = self.reading { ln_choose(size, value) } else { 0.0 }
    }

    fn constrain(&self, values: &mut [f64]) {
        let least = SMALLEST_MEAN / self.size;
        values
            .iter_mut()
            .filter(|root| root.powi(2) < least)
            .for_each(|root| set_square(root, least));
        let total = dot(values, values);
        if (total - 1.0).abs() > 4.0 * f64::EPSILON {
            let scale = total.sqrt().recip();
            values.iter_mut().for_each(|root| *root *= scale);
        }
    }

    fn add_coefficients(&self, values: &[f64], coefficients: &mut [f64]) -> Result<(), Collapse> {
        // Odds against the commonest level keep the digits of a probability close to 1.
        let top = self.implied.unwrap_or_else(|| commonest(values));
        let (scale, mut total_odds) = (values[top].powi(-2), 0.0);
        for (level, root) in values.iter().enumerate().filter(|&(level, _)| level != top) {
            let odds = scale * root * root;
            total_odds += odds;
            self.column(level).inspect(|&at| coefficients[at] += odds.ln());
        }
        coefficients[self.columns.base] -= total_odds.ln_1p();
        Ok(())
    }

    fn estimate(&self, sums: &[f64], values: &mut [f64]) {
        self.update(sums, values, |found, _| found);
    }

    fn maximize(&self, sums: &[f64], values: &mut [f64]) {
        self.update(sums, values, revived);
    }

    fn add_gradient(&self, values: &[f64], sums: &[f64], out: &mut [f64]) {
        for (level, (root, out)) in values.iter().zip(out).enumerate() {
            *out += 2.0 * (self.sum(level, sums) / root - sums[self.columns.base] * root);
        }
    }

    fn information(&self, _values: &[f64], base: f64, out: &mut [f64]) {
        out.fill(4.0 * base);
    }

    fn snap(&self, values: &mut [f64], totals: &[f64]) {
        for (level, root) in values.iter_mut().enumerate() {
            let is_zero =
                is_at_boundary(root.powi(2), self.sum(level, totals), totals[self.columns.base]);
            *root = if is_zero { 0.0 } else { root.abs() };
        }
        let length = dot(values, values).sqrt();
        values.iter_mut().for_each(|root| *root /= length);
    }

    fn tangents(&self, values: &[f64]) -> Vec<Tangent> {
        let top = commonest(values);
        let free = (0..values.len()).filter(|&level| level != top && values[level] != 0.0);
        free.map(|level| vec![(level, values[top]), (top, -values[level])]).collect()
    }

    fn moments(&self, values: &[f64]) -> (f64, f64) {
        let moment = |power| -> f64 {
            values
                .iter()
                .zip(0..)
                .map(|(root, level)| root * root * f64::from(level).powi(power))
                .sum()
        };
        (moment(1), moment(2) - moment(1).powi(2))
    }

    fn place(&self, (value, size): (f64, f64), spread: f64, values: &mut [f64]) {
        // The class so far counts as this many observations.
        let weight = 0.5 + 2.0 * spread;
        for (level, root) in values.iter_mut().enumerate() {
            *root =
                ((self.count(level, value, size) + weight * root.powi(2)) / (size + weight)).sqrt();
        }
    }

    fn draw(&self, values: &[f64], size: f64, rng: &mut Generator) -> f64 {
        match &self.reading {
            Reading::Level(codes) => {
                let probabilities: Vec<f64> = values.iter().map(|root| root * root).collect();
                codes[draw_weighted(&probabilities, rng)]
            }
            _ => Binomial::new(size as u64, values[1].powi(2).min(1.0))
                .map_or(f64::NAN, |binomial| rng.sample(binomial) as f64),
        }
    }
}
