//! The rows to be modelled: sorted, with equal rows merged, centred and laid out in tiles.
//!
//! Sorting makes every result independent of the order of the input rows.

mod neighborhoods;
mod sample;
mod scale;

pub use neighborhoods::Neighborhood;
pub use scale::Scale;

use crate::simd::{self, Table};
use pulp::Arch;
use rayon::prelude::*;
use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

/// Merged rows need a logarithm each, so merging pays only when it leaves less than this share.
const WORTH_MERGING: f64 = 0.85;

/// Finite values in columns of equal, non-zero length.
#[derive(Clone, Default)]
pub struct Input<'a> {
    pub columns: Vec<&'a [f64]>,
    /// Positive case weights.
    pub weights: Option<&'a [f64]>,
    /// Known classes counted from 1, with 0 for unknown.
    pub labels: Option<&'a [f64]>,
}

#[derive(Clone)]
pub struct Data {
    arch: Arch,
    tile_rows: usize,
    scales: Vec<Scale>,
    row_count: usize,
    total_weight: f64,
    has_unit_weights: bool,
    /// Less each variable's `Scale::center`.
    values: Table,
    weights: Table,
    labels: Option<Table>,
    row_of_input: Vec<u32>,
    neighborhoods: OnceLock<Vec<Vec<Neighborhood>>>,
}

/// A run of whole tiles small enough to stay in the first-level cache.
pub struct Block<'a> {
    /// Includes the padding rows of the last tile, whose weight is zero.
    pub rows: Range<usize>,
    pub values: &'a [f64],
    /// `None` when every row has weight 1.
    pub weights: Option<&'a [f64]>,
    pub labels: Option<&'a [f64]>,
}

impl Data {
    pub fn new(input: &Input) -> Self {
        Self::for_arch(input, Arch::new())
    }

    pub fn for_arch(input: &Input, arch: Arch) -> Self {
        let measure = |column: &&[f64]| Scale::measure(column, input.weights);
        Self::with_scales(input, input.columns.par_iter().map(measure).collect(), arch)
    }

    fn with_scales(input: &Input, scales: Vec<Scale>, arch: Arch) -> Self {
        let (sources, row_of_input) = distinct_rows(input);
        let (row_count, tile_rows) = (sources.len(), simd::tile_rows(arch));
        let gather = |columns: &[&[f64]], center: &dyn Fn(usize) -> f64| {
            let mut table = Table::zeros(row_count, columns.len(), tile_rows);
            for (j, column) in columns.iter().enumerate() {
                let center = center(j);
                for (row, &source) in sources.iter().enumerate() {
                    table.set(row, j, column[source as usize] - center);
                }
            }
            table
        };
        let mut weights = Table::zeros(row_count, 1, tile_rows);
        for (source, &row) in row_of_input.iter().enumerate() {
            let weight = input.weights.map_or(1.0, |weights| weights[source]);
            weights.set(row as usize, 0, weights.get(row as usize, 0) + weight);
        }
        Self {
            arch,
            tile_rows,
            row_count,
            total_weight: (0..row_count).map(|row| weights.get(row, 0)).sum(),
            has_unit_weights: (0..row_count).all(|row| weights.get(row, 0) == 1.0),
            values: gather(&input.columns, &|j| scales[j].center),
            labels: input.labels.map(|labels| gather(&[labels], &|_| 0.0)),
            weights,
            scales,
            row_of_input,
            neighborhoods: OnceLock::new(),
        }
    }

    /// The same stored rows with other weights, which may be zero.
    pub fn reweighted(&self, weights: &[f64]) -> Self {
        let mut data =
            Self { has_unit_weights: false, total_weight: weights.iter().sum(), ..self.clone() };
        weights.iter().enumerate().for_each(|(row, &weight)| data.weights.set(row, 0, weight));
        data
    }

    /// Each stored row, as many times as its weight says.
    pub fn cases(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.row_count)
            .flat_map(|row| std::iter::repeat_n(row, self.weight(row).round() as usize))
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    pub fn variable_count(&self) -> usize {
        self.scales.len()
    }

    /// The number of stored rows, after merging.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The sample size.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    pub fn has_labels(&self) -> bool {
        self.labels.is_some()
    }

    /// The stored row that stands for each input row.
    pub fn rows_of_input(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.row_of_input.iter().map(|&row| row as usize)
    }

    /// Pairs of a stored row and an input row that it stands for, in order of stored row.
    pub fn inputs_by_row(&self) -> Vec<(u32, u32)> {
        let mut pairs: Vec<(u32, u32)> = self.row_of_input.iter().copied().zip(0..).collect();
        pairs.sort_unstable();
        pairs
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row, 0)
    }

    /// A stored row in the user's units.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        let scales = self.scales.iter().enumerate();
        scales.map(move |(j, scale)| self.values.get(row, j) + scale.center)
    }

    /// The most rows in a block.
    pub fn block_rows(&self) -> usize {
        let preferred = (2048 / self.variable_count()).clamp(64, 256);
        preferred.min(self.row_count).next_multiple_of(self.tile_rows)
    }

    pub fn block_count(&self) -> usize {
        self.row_count.div_ceil(self.block_rows())
    }

    pub fn block(&self, index: usize) -> Block<'_> {
        let start = index * self.block_rows();
        let end = (start + self.block_rows()).min(self.row_count.next_multiple_of(self.tile_rows));
        let is_weighted = !self.has_unit_weights || end > self.row_count;
        Block {
            rows: start..end,
            values: self.values.rows(start..end),
            weights: is_weighted.then(|| self.weights.rows(start..end)),
            labels: self.labels.as_ref().map(|labels| labels.rows(start..end)),
        }
    }

    /// Working space for `columns` values for each row of a block.
    pub fn block_table(&self, columns: usize) -> Table {
        Table::zeros(self.block_rows(), columns, self.tile_rows)
    }
}

/// The input row behind each stored row, and the stored row for each input row.
fn distinct_rows(input: &Input) -> (Vec<u32>, Vec<u32>) {
    let keys: Vec<&[f64]> = input.columns.iter().copied().chain(input.labels).collect();
    let by_value = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or(Ordering::Equal);
    // Carrying the first key avoids a cache miss in nearly every comparison.
    let compare = |a: &(f64, u32), b: &(f64, u32)| {
        by_value(a.0, b.0).then_with(|| {
            let mut rest = keys.iter().map(|key| by_value(key[a.1 as usize], key[b.1 as usize]));
            rest.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    };
    let mut order: Vec<(f64, u32)> = keys[0].iter().copied().zip(0..).collect();
    order.sort_unstable_by(compare);
    let distinct = order.chunk_by(|a, b| compare(a, b).is_eq()).count();
    let merge = (distinct as f64) < WORTH_MERGING * order.len() as f64;
    let mut sources = Vec::new();
    let mut row_of_input = vec![0; order.len()];
    for equal_rows in order.chunk_by(|a, b| merge && compare(a, b).is_eq()) {
        for &(_, source) in equal_rows {
            row_of_input[source as usize] = sources.len() as u32;
        }
        sources.push(equal_rows[0].1);
    }
    (sources, row_of_input)
}
