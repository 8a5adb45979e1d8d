//! The rows as the user gave them, and the order in which they are stored.

use super::Rounding;
use rayon::slice::ParallelSliceMut;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Merged rows need a logarithm each, so merging pays only when it leaves less than this share.
const WORTH_MERGING: f64 = 0.85;

/// Marks an input row that is not stored.
pub(super) const UNUSED: u32 = u32::MAX;

/// Columns of equal length, with NaN for a missing value. At least one row must be usable.
#[derive(Clone, Default)]
pub struct Input<'a> {
    pub columns: Vec<&'a [f64]>,
    /// How many of the last columns are not modelled but conditioned on, such as predictors.
    pub given: usize,
    /// For a component that keeps its own table of the rows: they are stored uncentred, so that
    /// they come back exactly, and a block may mix patterns of missing values.
    pub is_raw: bool,
    /// Non-negative case weights.
    pub weights: Option<&'a [f64]>,
    /// Whole numbers for the units whose rows share a class, and with it covariates and a label.
    pub units: Option<&'a [f64]>,
    /// The factor of each row's weight that belongs to its whole unit. The rest counts how often
    /// the row occurs in the unit.
    pub unit_weights: Option<&'a [f64]>,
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

    /// The rows that have a weight, some indicator, and every given column and covariate.
    pub(super) fn usable_rows(&self) -> Vec<u32> {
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

    /// For each input row, the rank of its list of missing variables. Empty if nothing is missing.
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
        numbers.values().zip(0..).for_each(|(&number, rank)| ranks[number as usize] = rank);
        by_row.into_iter().map(|number| ranks[number as usize]).collect()
    }

    /// The input row behind each stored row, and the stored row for each input row. Rows are
    /// sorted by which variables are missing, and then by value.
    pub(super) fn distinct_rows(&self, usable: &[u32], ranks: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let keys = self.columns.iter().chain(&self.covariates).copied();
        let keys: Vec<&[f64]> = keys.chain(self.labels).chain(self.units).collect();
        let by_value = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or(Ordering::Equal);
        // Carrying the first key avoids a cache miss in nearly every comparison.
        let compare = |&(rank_a, first_a, a): &(u32, f64, u32),
                       &(rank_b, first_b, b): &(u32, f64, u32)| {
            rank_a.cmp(&rank_b).then(by_value(first_a, first_b)).then_with(|| {
                let mut rest = keys.iter().map(|key| by_value(key[a as usize], key[b as usize]));
                rest.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            })
        };
        let key = |&row: &u32| {
            (ranks.get(row as usize).copied().unwrap_or(0), keys[0][row as usize], row)
        };
        let mut order: Vec<_> = usable.iter().map(key).collect();
        sort_by(&mut order, compare);
        let distinct = order.chunk_by(|a, b| compare(a, b).is_eq()).count();
        let merge =
            self.weights.is_some() || (distinct as f64) < WORTH_MERGING * order.len() as f64;
        let mut sources = Vec::new();
        let mut row_of_input = vec![UNUSED; self.row_count()];
        for equal_rows in order.chunk_by(|a, b| merge && compare(a, b).is_eq()) {
            for &(.., source) in equal_rows {
                row_of_input[source as usize] = sources.len() as u32;
            }
            sources.push(equal_rows[0].2);
        }
        (sources, row_of_input)
    }
}

/// Threads pay only for long lists.
pub(super) fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() > 100_000 {
        items.par_sort_unstable_by(compare)
    } else {
        items.sort_unstable_by(compare)
    }
}
