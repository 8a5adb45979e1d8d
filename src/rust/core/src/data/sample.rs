//! Random rows for start values, and a smaller stand-in for a large data set.

use super::{Data, Input, Order};
use crate::random::Generator;
use crate::simd::Table;
use rand::RngExt;

/// A sample keeps at least about this many units, however long they are.
const FEWEST_UNITS: f64 = 500.0;

impl Data {
    /// A stored row, drawn in proportion to the input rows that it stands for.
    pub fn draw_row(&self, rng: &mut Generator) -> usize {
        // Going by stored rows keeps the draw independent of the input's order. Keeping the
        // heavier of two is close enough to weighting for a start value.
        let [a, b] = [(); 2].map(|()| rng.random_range(0..self.row_count()));
        let keep_first = rng.random::<f64>() * (self.weight(a) + self.weight(b)) < self.weight(a);
        if keep_first { a } else { b }
    }

    /// A stored row in standard deviations from the centre.
    pub fn standardized_row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        let scales = self.scales.iter().enumerate();
        scales.map(move |(j, scale)| self.centered(row, j) / scale.unit())
    }

    /// About `size` rows, weighted to stand for all, or whole units with at least as many rows.
    pub fn subsample(&self, size: usize, rng: &mut Generator) -> Self {
        let drawn = match self.grouping() {
            Some(_) => self.draw_units(size, rng),
            None => self.draw_rows(size, rng),
        };
        let column = |value: &dyn Fn(usize) -> f64| -> Vec<f64> {
            drawn.iter().map(|&(row, _)| value(row)).collect()
        };
        let value = |row, j| match self.missing(row).contains(&j) {
            true => f64::NAN,
            false => self.row(row).nth(j).unwrap_or(f64::NAN),
        };
        let read = |table: &Table, j| column(&|row| table.get(row, j));
        let columns: Vec<_> =
            (0..self.variable_count()).map(|j| column(&|row| value(row, j))).collect();
        let covariates = self
            .covariates
            .iter()
            .flat_map(|table| (0..self.covariate_count).map(|j| read(table, j)));
        let covariates: Vec<_> = covariates.collect();
        let labels = self.labels.as_ref().map(|labels| read(labels, 0));
        let weights: Vec<f64> = drawn.iter().map(|&(_, weight)| weight).collect();
        let units = self.grouping().map(|_| column(&|row| self.unit_of(row) as f64));
        let unit_weights =
            self.grouping().map(|grouping| column(&|row| grouping.units.weight(self.unit_of(row))));
        let input = Input {
            columns: columns.iter().map(Vec::as_slice).collect(),
            given: self.given,
            is_raw: self.is_raw,
            weights: Some(&weights),
            design_effect: Some(self.design_effect),
            units: units.as_deref(),
            unit_weights: unit_weights.as_deref(),
            labels: labels.as_deref(),
            covariates: covariates.iter().map(Vec::as_slice).collect(),
            ..Input::default()
        };
        Self::with_scales(&input, self.scales.clone(), Order::Sorted, self.arch)
    }

    /// Stored rows with their new weights. A third of the draws favour remote rows, so that a small
    /// outlying class survives.
    fn draw_rows(&self, size: usize, rng: &mut Generator) -> Vec<(usize, f64)> {
        let remoteness: Vec<f64> = (0..self.row_count())
            .map(|row| self.weight(row) * self.standardized_row(row).map(|z| z * z).sum::<f64>())
            .collect();
        let total_remoteness: f64 = remoteness.iter().sum();
        let draw = |(row, remoteness): (usize, f64)| {
            let share = 2.0 * self.weight(row) / self.total_weight + remoteness / total_remoteness;
            let chance = (size as f64 * share / 3.0).min(1.0);
            (rng.random::<f64>() < chance).then(|| (row, self.weight(row) / chance))
        };
        let mut drawn: Vec<_> = remoteness.into_iter().enumerate().filter_map(draw).collect();
        // Weights that sum to the rows drawn keep class sizes honest for the guard.
        let mean_weight = drawn.iter().map(|row| row.1).sum::<f64>() / drawn.len() as f64;
        drawn.iter_mut().for_each(|row| row.1 /= mean_weight);
        drawn
    }

    fn draw_units(&self, size: usize, rng: &mut Generator) -> Vec<(usize, f64)> {
        let count = self.classified().row_count();
        let chance = (size as f64 / self.row_count() as f64).max(FEWEST_UNITS / count as f64);
        let is_drawn: Vec<bool> = (0..count).map(|_| rng.random::<f64>() < chance).collect();
        let rows = (0..self.row_count()).filter(|&row| is_drawn[self.unit_of(row)]);
        rows.map(|row| (row, self.weight(row))).collect()
    }
}
