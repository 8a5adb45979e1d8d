//! Random rows for start values, and a smaller stand-in for a large data set.

use super::{Data, Input};
use crate::random::Generator;
use rand::RngExt;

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

    /// About `size` rows, weighted to stand for all. A third of the draws favour remote rows,
    /// so that a small outlying class survives.
    pub fn subsample(&self, size: usize, rng: &mut Generator) -> Self {
        let remoteness: Vec<f64> = (0..self.row_count())
            .map(|row| self.weight(row) * self.standardized_row(row).map(|z| z * z).sum::<f64>())
            .collect();
        let total_remoteness: f64 = remoteness.iter().sum();
        let mut columns = vec![Vec::new(); self.variable_count()];
        let mut covariates = vec![Vec::new(); self.covariate_count];
        let (mut weights, mut labels) = (Vec::new(), Vec::new());
        for (row, remoteness) in remoteness.into_iter().enumerate() {
            let share = 2.0 * self.weight(row) / self.total_weight + remoteness / total_remoteness;
            let chance = (size as f64 * share / 3.0).min(1.0);
            if rng.random::<f64>() < chance {
                columns.iter_mut().zip(self.row(row)).for_each(|(column, x)| column.push(x));
                for &j in self.missing(row) {
                    columns[j][weights.len()] = f64::NAN;
                }
                covariates
                    .iter_mut()
                    .zip(self.covariates(row))
                    .for_each(|(column, x)| column.push(x));
                weights.push(self.weight(row) / chance);
                labels.extend(
                    self.labels.as_ref().map(|labels| labels.get(self.positions[row] as usize, 0)),
                );
            }
        }
        // Weights that sum to the rows drawn keep class sizes honest for the guard.
        let mean_weight = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.iter_mut().for_each(|weight| *weight /= mean_weight);
        let input = Input {
            columns: columns.iter().map(Vec::as_slice).collect(),
            given: self.given,
            is_raw: self.is_raw,
            weights: Some(&weights),
            labels: self.has_labels().then_some(&labels),
            covariates: covariates.iter().map(Vec::as_slice).collect(),
            rounding: Vec::new(),
        };
        Self::with_scales(&input, self.scales.clone(), self.arch)
    }
}
