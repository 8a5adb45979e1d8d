//! The rows to be modelled: sorted, with equal rows merged, centred and laid out in blocks. Rows
//! with fewer gaps come first.
//!
//! Sorting makes every result independent of the order of the input rows.

mod cases;
mod grouping;
mod input;
mod neighborhoods;
mod sample;
mod scale;
mod sorting;

pub use cases::{Case, Cases, cluster_factor};
pub use grouping::Grouping;
pub use input::Input;
pub use neighborhoods::Neighborhood;
pub use scale::{Level, MOST_RATING_POINTS, Rounding, Scale, distinct_levels, is_pile};

use crate::inference::criteria::SampleSize;
use crate::simd::{self, Table, gaps::Gaps};
use input::{Order, UNUSED};
use pulp::Arch;
use rayon::prelude::*;
use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Whole tiles under every instruction set.
const BLOCK_ROWS: usize = 256;
const ROUGH_ROWS: usize = 500;
/// Up to five rows are strays, unless that is over a fifth of the sample.
const STRAY_ROWS: usize = 5;
const LARGEST_STRAY_SHARE: f64 = 0.2;

#[derive(Clone)]
pub struct Data {
    arch: Arch,
    tile_rows: usize,
    scales: Vec<Scale>,
    given: usize,
    is_raw: bool,
    total_weight: f64,
    /// Of each block that has any, unless the data are raw.
    gaps: Vec<Option<Gaps>>,
    /// Each run of stored rows that lack the same variables.
    patterns: Vec<Span>,
    row_count: usize,
    /// Less each variable's `Scale::center`, and 0 where missing.
    values: Table,
    /// `None` if all are 1. A last block that is not full then has `last_ones`.
    weights: Option<Table>,
    last_ones: Table,
    labels: Option<Table>,
    covariates: Option<Table>,
    covariate_count: usize,
    /// Empty if every input row is stored in its own place.
    row_of_input: Vec<u32>,
    grouping: Option<Box<Grouping>>,
    design_effect: f64,
    neighborhoods: OnceLock<Vec<Vec<Neighborhood>>>,
    own_table: OnceLock<Arc<dyn Any + Send + Sync>>,
}

/// Some stored rows, and the variables that they lack.
#[derive(Clone)]
struct Span {
    rows: Range<usize>,
    missing: Vec<usize>,
}

/// A run of rows small enough to stay in the cache. The slices hold whole tiles, in
/// which the padding rows have weight zero.
pub struct Block<'a> {
    pub rows: Range<usize>,
    pub padded_rows: usize,
    pub gaps: Option<&'a Gaps>,
    pub values: &'a [f64],
    /// `None` when every row has weight 1.
    pub weights: Option<&'a [f64]>,
    pub labels: Option<&'a [f64]>,
    /// Empty without covariates.
    pub covariates: &'a [f64],
}

impl<'a> Block<'a> {
    /// Runs of at most `size` rows, which is whole tiles.
    #[inline]
    pub fn parts(self, size: usize) -> impl Iterator<Item = Block<'a>> {
        (0..self.padded_rows).step_by(size).map(move |first| {
            let padded_rows = size.min(self.padded_rows - first);
            let part = |values: &'a [f64]| {
                let columns = values.len() / self.padded_rows;
                &values[first * columns..][..padded_rows * columns]
            };
            Block {
                rows: self.rows.start + first
                    ..self.rows.end.min(self.rows.start + first + padded_rows),
                padded_rows,
                gaps: self.gaps,
                values: part(self.values),
                weights: self.weights.map(part),
                labels: self.labels.map(part),
                covariates: part(self.covariates),
            }
        })
    }
}

impl Data {
    pub fn new(input: &Input) -> Self {
        Self::for_arch(input, simd::arch())
    }

    pub fn for_arch(input: &Input, arch: Arch) -> Self {
        Self::with_scales(input, input.scales(usize::MAX), Order::Sorted, arch)
    }

    /// For a few passes without the guard, which would take less time than sorting. The scales are
    /// those of a sample, and the rows are sorted only if many are likely to merge.
    pub fn roughly(input: &Input) -> Self {
        let scales = input.scales(ROUGH_ROWS);
        let likely_values = |scale: &Scale| {
            scale.step.map_or(f64::INFINITY, |step| 1.0 + 4.0 * scale.unit() / step)
        };
        let has_repeats =
            scales.iter().map(likely_values).product::<f64>() < input.row_count() as f64;
        Self::with_scales(
            input,
            scales,
            if has_repeats { Order::Sorted } else { Order::AsGiven },
            simd::arch(),
        )
    }

    /// For complete rows that must keep their places.
    pub fn as_given(input: &Input) -> Self {
        Self::with_scales(input, input.scales(ROUGH_ROWS), Order::AsGiven, simd::arch())
    }

    fn with_scales(input: &Input, scales: Vec<Scale>, order: Order, arch: Arch) -> Self {
        let keeps_places = order == Order::AsGiven && input.is_whole();
        let ranks = if keeps_places { Vec::new() } else { input.pattern_ranks() };
        let (sources, row_of_input) =
            if keeps_places { Default::default() } else { input.distinct_rows(&ranks, order) };
        let (tile_rows, length) =
            (simd::tile_rows(arch), if keeps_places { input.row_count() } else { sources.len() });
        let same_gaps = |&a: &u32, &b: &u32| ranks.get(a as usize) == ranks.get(b as usize);
        let mut patterns =
            Vec::from_iter(keeps_places.then(|| Span { rows: 0..length, missing: Vec::new() }));
        for run in sources.chunk_by(same_gaps) {
            let start = patterns.last().map_or(0, |last| last.rows.end);
            let missing = input.missing_variables(run[0]).collect();
            patterns.push(Span { rows: start..start + run.len(), missing });
        }
        let missing: Vec<&[usize]> = match input.is_raw || ranks.is_empty() {
            true => Vec::new(),
            false => {
                patterns.iter().flat_map(|own| own.rows.clone().map(|_| &own.missing[..])).collect()
            }
        };
        let gaps_of = |rows: &[&[usize]]| {
            rows.iter().any(|own| !own.is_empty()).then(|| Gaps::new(rows, scales.len(), tile_rows))
        };
        let gather = |columns: &[&[f64]], center: &(dyn Fn(usize) -> f64 + Sync)| {
            Table::from_columns(length, columns.len(), tile_rows, |j, rows, out| {
                let (column, center) = (columns[j], center(j));
                let origin = if input.is_raw { 0.0 } else { center };
                if keeps_places {
                    return out
                        .iter_mut()
                        .zip(&column[rows])
                        .for_each(|(out, value)| *out = value - origin);
                }
                for (out, &source) in out.iter_mut().zip(&sources[rows]) {
                    let value = column[source as usize];
                    *out = if value.is_nan() { center } else { value } - origin;
                }
            })
        };
        let mut weights = vec![0.0; sources.len()];
        for (source, &row) in row_of_input.iter().enumerate().filter(|&(_, &row)| row != UNUSED) {
            weights[row as usize] += input.weight(source);
        }
        let has_covariates = !input.covariates.is_empty();
        let data = Self {
            arch,
            tile_rows,
            given: input.given,
            is_raw: input.is_raw,
            total_weight: length as f64,
            values: gather(&input.columns, &|j| scales[j].center),
            weights: None,
            last_ones: Table::from_columns(length % BLOCK_ROWS, 1, tile_rows, |_, rows, out| {
                out[..rows.len()].fill(1.0)
            }),
            labels: input.labels.map(|labels| gather(&[labels], &|_| 0.0)),
            covariates: has_covariates.then(|| gather(&input.covariates, &|_| 0.0)),
            covariate_count: input.covariates.len(),
            gaps: missing.par_chunks(BLOCK_ROWS).map(gaps_of).collect(),
            patterns,
            row_count: length,
            scales,
            row_of_input,
            grouping: None,
            design_effect: input.design_effect.unwrap_or(1.0),
            neighborhoods: OnceLock::new(),
            own_table: OnceLock::new(),
        };
        let data = if keeps_places { data } else { data.with_weights(&weights) };
        Self { grouping: Grouping::new(input, &sources, &data).map(Box::new), ..data }
    }

    /// The same stored rows with other weights, which may be zero. A unit's rows must all be
    /// weighted up or down alike.
    pub fn with_weights(mut self, weights: &[f64]) -> Self {
        let copy = |_, rows: Range<usize>, out: &mut [f64]| {
            out[..rows.len()].copy_from_slice(&weights[rows])
        };
        let are_needed = weights.iter().any(|&weight| weight != 1.0);
        self.weights =
            are_needed.then(|| Table::from_columns(self.row_count, 1, self.tile_rows, copy));
        self.total_weight = weights.iter().sum();
        self.grouping = self.grouping.map(|grouping| Box::new(grouping.with_row_weights(weights)));
        self
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// Counting the given columns, which follow the indicators.
    pub fn variable_count(&self) -> usize {
        self.scales.len()
    }

    pub fn indicator_count(&self) -> usize {
        self.scales.len() - self.given
    }

    /// Counting the intercept; 0 without covariates.
    pub fn covariate_count(&self) -> usize {
        self.covariate_count
    }

    /// The number of stored rows, after merging.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The sample size.
    pub fn total_weight(&self) -> f64 {
        self.total_weight
    }

    /// A class with less weight than this may be only a few stray rows. With sampling weights,
    /// those could be the heaviest.
    pub fn stray_size(&self) -> f64 {
        let mut strays = STRAY_ROWS as f64;
        if self.design_effect > 1.0 && self.row_count() > STRAY_ROWS {
            let mut weights: Vec<f64> = (0..self.row_count()).map(|row| self.weight(row)).collect();
            strays =
                weights.select_nth_unstable_by(STRAY_ROWS, |a, b| b.total_cmp(a)).0.iter().sum();
        }
        (strays + 0.5).min(LARGEST_STRAY_SHARE * self.total_weight)
    }

    pub fn sample_size(&self) -> SampleSize {
        SampleSize { cases: self.classified().total_weight(), design_effect: self.design_effect }
    }

    pub fn bic(&self, log_likelihood: f64, parameter_count: usize) -> f64 {
        self.sample_size().bic(log_likelihood, parameter_count as f64)
    }

    /// A component's own table of the stored rows, which is built once for all models of a grid.
    pub fn own_table<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> Arc<T> {
        let table = Arc::clone(self.own_table.get_or_init(|| Arc::new(build())));
        table.downcast().expect("the models of one data set are of one family")
    }

    pub fn is_raw(&self) -> bool {
        self.is_raw
    }

    pub fn has_labels(&self) -> bool {
        self.labels.is_some()
    }

    /// A stored row's known class, counted from 0.
    pub fn label(&self, row: usize) -> Option<usize> {
        (self.labels.as_ref()?.get(row, 0) as usize).checked_sub(1)
    }

    pub fn has_missing(&self) -> bool {
        self.patterns.last().is_some_and(|span| !span.missing.is_empty())
    }

    /// The mean, over the stored rows, of their number of gaps squared.
    pub fn mean_square_gaps(&self) -> f64 {
        let square = |span: &Span| span.rows.len() * span.missing.len().pow(2);
        self.patterns.iter().map(square).sum::<usize>() as f64 / self.row_count as f64
    }

    /// Each usable input row, with the stored row that stands for it.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let used = self.row_of_input.iter().enumerate().filter(|&(_, &row)| row != UNUSED);
        let in_place = 0..if self.keeps_places() { self.row_count } else { 0 };
        used.map(|(input, &row)| (input, row as usize)).chain(in_place.map(|row| (row, row)))
    }

    /// Whether the stored rows are the input rows, in their order.
    pub fn keeps_places(&self) -> bool {
        self.row_of_input.is_empty()
    }

    /// From each input row's share of a class to each stored row's weight in it.
    pub fn stored_shares<'a>(&self, shares: &'a [f64]) -> Cow<'a, [f64]> {
        if self.keeps_places() && self.weights.is_none() {
            return Cow::Borrowed(shares);
        }
        let mut totals = vec![[0.0; 2]; self.row_count];
        self.inputs().for_each(|(input, row)| {
            totals[row] = [totals[row][0] + shares[input], totals[row][1] + 1.0]
        });
        totals
            .iter()
            .enumerate()
            .map(|(row, [sum, copies])| self.weight(row) * sum / copies)
            .collect()
    }

    /// Each stored row, as many times as its weight says.
    pub fn cases(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.row_count())
            .flat_map(|row| std::iter::repeat_n(row, self.weight(row).round() as usize))
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights.get(row, 0))
    }

    fn centered(&self, row: usize, variable: usize) -> f64 {
        let stored = self.values.get(row, variable);
        if self.is_raw { stored - self.scales[variable].center } else { stored }
    }

    /// A stored row as its block has it.
    pub fn centered_row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        self.values.row(row)
    }

    /// A stored row in the user's units, with a variable's median where it is missing.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        self.scales.iter().enumerate().map(move |(j, scale)| {
            let stored = self.values.get(row, j);
            if self.is_raw { stored } else { stored + scale.center }
        })
    }

    pub fn missing(&self, row: usize) -> &[usize] {
        &self.patterns[self.patterns.partition_point(|span| span.rows.end <= row)].missing
    }

    pub fn covariates(&self, row: usize) -> impl Iterator<Item = f64> + Clone + '_ {
        self.covariates
            .iter()
            .flat_map(move |table| (0..self.covariate_count).map(move |j| table.get(row, j)))
    }

    pub fn block_count(&self) -> usize {
        self.row_count.div_ceil(BLOCK_ROWS)
    }

    /// The most padded rows in a block.
    pub fn block_rows(&self) -> usize {
        self.row_count.min(BLOCK_ROWS).next_multiple_of(self.tile_rows)
    }

    #[inline]
    pub fn block(&self, index: usize) -> Block<'_> {
        let start = index * BLOCK_ROWS;
        let rows = start..self.row_count.min(start + BLOCK_ROWS);
        let padded_rows = rows.len().next_multiple_of(self.tile_rows);
        let stored = || start..start + padded_rows;
        let ones = (padded_rows > rows.len()).then(|| self.last_ones.rows(0..padded_rows));
        Block {
            rows,
            padded_rows,
            gaps: self.gaps.get(index).and_then(Option::as_ref),
            values: self.values.rows(stored()),
            weights: self.weights.as_ref().map(|weights| weights.rows(stored())).or(ones),
            labels: self.labels.as_ref().map(|labels| labels.rows(stored())),
            covariates: self
                .covariates
                .as_ref()
                .map_or(&[], |covariates| covariates.rows(stored())),
        }
    }

    /// Working space for `columns` values for each row of a block.
    pub fn block_table(&self, columns: usize) -> Table {
        Table::zeros(self.block_rows(), columns, self.tile_rows)
    }
}
