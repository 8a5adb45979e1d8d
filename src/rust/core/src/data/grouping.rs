//! Units, such as speakers or texts, whose rows all belong to one class.

use super::{Data, Input};
use crate::random::Generator;
use rand::RngExt;

#[derive(Clone)]
pub struct Grouping {
    /// A row for each unit, with its weight and covariates.
    pub units: Data,
    /// For each stored row: its unit, and how often it occurs there.
    pub unit_of_row: Vec<u32>,
    pub repeats: Vec<f64>,
    /// Each unit's stored rows, and the rows that they stand for.
    rows: Vec<Vec<u32>>,
    lengths: Vec<f64>,
}

impl Grouping {
    /// `sources` holds the input row behind each of the stored rows of `data`.
    pub(super) fn new(input: &Input, sources: &[u32], data: &Data) -> Option<Self> {
        let codes = input.units?;
        let code = |source: &u32| codes[*source as usize] as u64;
        let mut leaders = sources.to_vec();
        leaders.sort_by_key(code);
        leaders.dedup_by_key(|source| code(source));
        let of_leaders = |column: &[f64]| -> Vec<f64> {
            leaders.iter().map(|&source| column[source as usize]).collect()
        };
        // With its number as its one variable, each unit keeps its place and is never merged.
        let numbers: Vec<f64> = (0..leaders.len()).map(|unit| unit as f64).collect();
        let covariates: Vec<Vec<f64>> = input.covariates.iter().copied().map(of_leaders).collect();
        let (weights, labels) = (input.unit_weights.map(of_leaders), input.labels.map(of_leaders));
        let units = Input {
            columns: vec![&numbers],
            weights: weights.as_deref(),
            labels: labels.as_deref(),
            covariates: covariates.iter().map(Vec::as_slice).collect(),
            ..Input::default()
        };
        let units = Data::for_arch(&units, data.arch);
        let unit_of = |source| leaders.partition_point(|leader| code(leader) < code(source)) as u32;
        let unit_of_row: Vec<u32> = sources.iter().map(unit_of).collect();
        let (mut repeats, mut lengths) = (Vec::new(), vec![0.0; leaders.len()]);
        let mut rows = vec![Vec::new(); leaders.len()];
        for (row, &unit) in unit_of_row.iter().enumerate() {
            rows[unit as usize].push(row as u32);
            repeats.push(data.weight(row) / units.weight(unit as usize));
            lengths[unit as usize] += repeats[row];
        }
        Some(Self { units, unit_of_row, repeats, rows, lengths })
    }

    /// The same units, weighted as their stored rows now are.
    pub(super) fn with_row_weights(self, row_weights: &[f64]) -> Self {
        let mut weights = vec![0.0; self.lengths.len()];
        for (&unit, weight) in self.unit_of_row.iter().zip(row_weights) {
            weights[unit as usize] += weight;
        }
        weights.iter_mut().zip(&self.lengths).for_each(|(weight, length)| *weight /= length);
        Self { units: self.units.with_weights(&weights), ..self }
    }
}

impl Data {
    pub fn grouping(&self) -> Option<&Grouping> {
        self.grouping.as_deref()
    }

    /// What is put into classes: the units if there are any, or else these rows.
    pub fn classified(&self) -> &Self {
        self.grouping().map_or(self, |grouping| &grouping.units)
    }

    /// A stored row's place in [`Self::classified`].
    pub fn unit_of(&self, row: usize) -> usize {
        self.grouping().map_or(row, |grouping| grouping.unit_of_row[row] as usize)
    }

    /// The stored rows, with their weights, of the unit of `row` and of enough random others to make
    /// `size` rows. `None` without units.
    pub fn units_from(
        &self,
        row: usize,
        size: f64,
        rng: &mut Generator,
    ) -> Option<Vec<(usize, f64)>> {
        let Grouping { rows, lengths, repeats, .. } = self.grouping()?;
        let (mut shares, mut unit, mut left) = (Vec::new(), self.unit_of(row), size);
        while left > 0.0 {
            shares.extend(rows[unit].iter().map(|&row| (row as usize, repeats[row as usize])));
            left -= lengths[unit];
            unit = rng.random_range(0..rows.len());
        }
        Some(shares)
    }

    /// Visits the stored rows of a row of [`Self::classified`], with how often each occurs in it.
    #[inline]
    pub fn for_each_row_of(&self, case: usize, mut visit: impl FnMut(usize, f64)) {
        let Some(Grouping { rows, repeats, .. }) = self.grouping() else { return visit(case, 1.0) };
        rows[case].iter().for_each(|&row| visit(row as usize, repeats[row as usize]));
    }

    /// The same stored rows, with these weights on the rows of [`Self::classified`].
    pub fn with_case_weights(&self, weights: &[f64]) -> Self {
        let mut by_row = vec![0.0; self.row_count()];
        for (case, weight) in weights.iter().enumerate() {
            self.for_each_row_of(case, |row, repeats| by_row[row] = weight * repeats);
        }
        self.clone().with_weights(&by_row)
    }
}
