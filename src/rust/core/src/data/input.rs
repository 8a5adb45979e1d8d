//! The rows as the user gave them, and the order in which they are stored.

use super::sorting::{ordinal, sort_by};
use super::{Rounding, Scale};
use crate::simd::VALUES_PER_TASK;
use rayon::prelude::*;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Merged rows need a logarithm each, so merging pays only when it leaves less than this share.
const WORTH_MERGING: f64 = 0.85;

/// Marks an input row that is not stored.
pub(super) const UNUSED: u32 = u32::MAX;

/// The order of the rows that lack the same variables.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Sorted,
    AsGiven,
}

/// Columns of equal length, with NaN for a missing value. At least one row must be usable.
#[derive(Clone, Default)]
pub struct Input<'a> {
    pub columns: Vec<&'a [f64]>,
    /// How many of the last columns are not modelled but conditioned on, such as predictors.
    pub given: usize,
    /// For a component that keeps its own table of the rows: they are stored uncentred, so that
    /// they come back exactly, and a block does not list its gaps.
    pub is_raw: bool,
    /// Non-negative case weights.
    pub weights: Option<&'a [f64]>,
    /// How many times the variance of a mean is raised by sampling weights.
    pub design_effect: Option<f64>,
    /// Whole numbers for the units whose rows share a class, and with it covariates and a label.
    pub units: Option<&'a [f64]>,
    /// The factor of each row's weight that belongs to its whole unit. The rest counts how often
    /// the row occurs in the unit.
    pub unit_weights: Option<&'a [f64]>,
    /// Whether the weights count rows. Otherwise they are sampling weights.
    pub has_frequencies: bool,
    /// A code for each row's cluster.
    pub clusters: Option<Vec<usize>>,
    /// Known classes counted from 1, with 0 for unknown.
    pub labels: Option<&'a [f64]>,
    /// The design matrix for class membership, beginning with its column of ones.
    pub covariates: Vec<&'a [f64]>,
    /// For the variables whose likelihood is that of an interval; may be left empty.
    pub rounding: Vec<Option<Rounding>>,
}

impl Input<'_> {
    pub fn row_count(&self) -> usize {
        self.columns[0].len()
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// How often each row occurred: 0 if it cannot be used.
    pub fn row_counts(&self) -> Vec<f64> {
        let mut counts = vec![0.0; self.row_count()];
        for row in self.usable_rows().into_iter().map(|row| row as usize) {
            counts[row] = if self.has_frequencies { self.weight(row) } else { 1.0 };
        }
        counts
    }

    /// Each column's scale, from evenly spaced values that number less than twice `enough`.
    pub(super) fn scales(&self, enough: usize) -> Vec<Scale> {
        let usable = (!self.is_whole()).then(|| self.usable_rows());
        let measure = |(j, column): (usize, &&[f64])| {
            let observed = || {
                let listed = usable.iter().flatten().map(|&row| row as usize);
                listed.filter(|&row| !column[row].is_nan())
            };
            let whole = 0..if usable.is_none() { column.len() } else { 0 };
            let step = ((whole.len() + observed().count()) / enough).max(1);
            let rows = whole.step_by(step).chain(observed().step_by(step));
            let levels = rows.map(|row| (column[row], self.weight(row))).collect();
            Scale::measure(levels, self.rounding.get(j).copied().flatten())
        };
        self.columns.par_iter().enumerate().map(measure).collect()
    }

    /// Whether every row is complete, counts once, and stands alone.
    pub fn is_whole(&self) -> bool {
        let is_complete =
            |values: &[f64]| values.iter().fold(true, |so_far, x| so_far & !x.is_nan());
        let columns = self.columns.par_iter().chain(&self.covariates);
        let length = VALUES_PER_TASK / self.row_count().max(1);
        self.weights.is_none()
            && self.units.is_none()
            && columns
                .with_min_len(length)
                .all(|own| own.par_chunks(VALUES_PER_TASK).all(is_complete))
    }

    /// The rows that have a weight, some indicator, and every given column and covariate.
    fn usable_rows(&self) -> Vec<u32> {
        let (indicators, given) = self.columns.split_at(self.columns.len() - self.given);
        let is_usable = |&row: &usize| {
            self.weight(row) > 0.0
                && indicators.iter().any(|column| !column[row].is_nan())
                && given
                    .iter()
                    .chain(&self.covariates)
                    .chain(&self.units)
                    .all(|column| !column[row].is_nan())
        };
        (0..self.row_count()).filter(is_usable).map(|row| row as u32).collect()
    }

    pub(super) fn missing_variables(&self, row: u32) -> impl Iterator<Item = usize> + '_ {
        (0..self.columns.len()).filter(move |&j| self.columns[j][row as usize].is_nan())
    }

    /// For each input row, the rank of its list of missing variables, the shortest first. Empty if
    /// nothing is missing.
    pub(super) fn pattern_ranks(&self) -> Vec<u32> {
        if !self.columns.iter().any(|column| column.iter().any(|x| x.is_nan())) {
            return Vec::new();
        }
        let (mut numbers, mut missing) = (BTreeMap::<Vec<usize>, u32>::new(), Vec::new());
        let number = |row: usize| {
            missing.splice(.., self.missing_variables(row as u32));
            let next = numbers.len() as u32;
            numbers
                .get(&missing)
                .copied()
                .unwrap_or_else(|| *numbers.entry(missing.clone()).or_insert(next))
        };
        let by_row: Vec<u32> = (0..self.row_count()).map(number).collect();
        let mut ranks = vec![0; numbers.len()];
        let mut lists = Vec::from_iter(numbers);
        lists.sort_by_key(|(missing, _)| missing.len());
        lists.iter().zip(0..).for_each(|((_, number), rank)| ranks[*number as usize] = rank);
        by_row.into_iter().map(|number| ranks[number as usize]).collect()
    }

    /// The input row behind each stored row, and the stored row for each input row. Rows are
    /// sorted by which variables are missing, and then as `order` says.
    pub(super) fn distinct_rows(&self, ranks: &[u32], order: Order) -> (Vec<u32>, Vec<u32>) {
        let keys = self.columns.iter().chain(&self.covariates).copied();
        let keys: Vec<&[f64]> = keys.chain(self.labels).chain(self.units).collect();
        let is_sorted = order == Order::Sorted;
        // The rank, the first value and the row as one integer, which sorts without cache misses.
        let key = |row: u32| {
            let first = if is_sorted { ordinal(keys[0][row as usize]) } else { row.into() };
            let rank = ranks.get(row as usize).copied().unwrap_or(0);
            u128::from(rank) << 96 | u128::from(first) << 32 | u128::from(row)
        };
        let mut rows: Vec<u128> = self.usable_rows().into_iter().map(key).collect();
        sort_by(&mut rows, u128::cmp);
        let is_tied = |a: &u128, b: &u128| a >> 32 == b >> 32;
        let by_rest = |&a: &u128, &b: &u128| {
            let compare =
                |key: &&[f64]| key[a as u32 as usize].partial_cmp(&key[b as u32 as usize]);
            keys[1..]
                .iter()
                .filter_map(compare)
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        };
        rows.chunk_by_mut(is_tied).for_each(|tied| sort_by(tied, by_rest));
        let is_equal = |a: &u128, b: &u128| is_tied(a, b) && by_rest(a, b).is_eq();
        let distinct = rows.chunk_by(is_equal).count();
        let merge = self.weights.is_some() || (distinct as f64) < WORTH_MERGING * rows.len() as f64;
        let mut sources = Vec::with_capacity(if merge { distinct } else { rows.len() });
        let mut row_of_input = vec![UNUSED; self.row_count()];
        for equal_rows in rows.chunk_by(|a, b| merge && is_equal(a, b)) {
            for &source in equal_rows {
                row_of_input[source as u32 as usize] = sources.len() as u32;
            }
            sources.push(equal_rows[0] as u32);
        }
        (sources, row_of_input)
    }
}
