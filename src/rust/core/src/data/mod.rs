//! The rows to be modelled: sorted, with equal rows merged, centred and laid out in blocks that
//! each have one pattern of missing values.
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
use crate::simd::{self, Table};
use input::{Order, UNUSED};
use pulp::Arch;
use std::any::Any;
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
    has_unit_weights: bool,
    /// Each block, and where it begins in the tables.
    spans: Vec<(Span, usize)>,
    /// Each run of stored rows that lack the same variables.
    patterns: Vec<Span>,
    /// Where each stored row is in the tables, which pad each block to whole tiles.
    positions: Vec<u32>,
    /// Less each variable's `Scale::center`, and 0 where missing.
    values: Table,
    weights: Table,
    labels: Option<Table>,
    covariates: Option<Table>,
    covariate_count: usize,
    row_of_input: Vec<u32>,
    grouping: Option<Box<Grouping>>,
    design_effect: f64,
    neighborhoods: OnceLock<Vec<Vec<Neighborhood>>>,
    own_table: OnceLock<Arc<dyn Any + Send + Sync>>,
}

/// The stored rows of a block, and the variables that they lack.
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
    pub missing: &'a [usize],
    pub values: &'a [f64],
    /// `None` when every row has weight 1.
    pub weights: Option<&'a [f64]>,
    pub labels: Option<&'a [f64]>,
    /// Empty without covariates.
    pub covariates: &'a [f64],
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
        let ranks = input.pattern_ranks();
        let (sources, row_of_input) = input.distinct_rows(&ranks, order);
        let tile_rows = simd::tile_rows(arch);
        let (mut spans, mut positions, mut length) = (Vec::new(), Vec::new(), 0);
        let same_gaps = |&a: &u32, &b: &u32| ranks.get(a as usize) == ranks.get(b as usize);
        let mut patterns: Vec<Span> = Vec::new();
        for run in sources.chunk_by(same_gaps) {
            let start = patterns.last().map_or(0, |last| last.rows.end);
            let missing = input.missing_variables(run[0]).collect();
            patterns.push(Span { rows: start..start + run.len(), missing });
        }
        let runs = sources.chunk_by(|a, b| input.is_raw || same_gaps(a, b));
        for block in runs.flat_map(|run| run.chunks(BLOCK_ROWS)) {
            let rows = positions.len()..positions.len() + block.len();
            spans.push((
                Span { rows, missing: input.missing_variables(block[0]).collect() },
                length,
            ));
            positions.extend(length as u32..(length + block.len()) as u32);
            length += block.len().next_multiple_of(tile_rows);
        }
        let gather = |columns: &[&[f64]], center: &dyn Fn(usize) -> f64| {
            let mut table = Table::zeros(length, columns.len(), tile_rows);
            for (j, column) in columns.iter().enumerate() {
                let center = center(j);
                for (&position, &source) in positions.iter().zip(&sources) {
                    let value = column[source as usize];
                    let value = if value.is_nan() { center } else { value };
                    table.set(
                        position as usize,
                        j,
                        if input.is_raw { value } else { value - center },
                    );
                }
            }
            table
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
            total_weight: 0.0,
            has_unit_weights: false,
            values: gather(&input.columns, &|j| scales[j].center),
            weights: Table::zeros(length, 1, tile_rows),
            labels: input.labels.map(|labels| gather(&[labels], &|_| 0.0)),
            covariates: has_covariates.then(|| gather(&input.covariates, &|_| 0.0)),
            covariate_count: input.covariates.len(),
            spans,
            patterns,
            positions,
            scales,
            row_of_input,
            grouping: None,
            design_effect: input.design_effect.unwrap_or(1.0),
            neighborhoods: OnceLock::new(),
            own_table: OnceLock::new(),
        };
        let data = data.with_weights(&weights);
        Self { grouping: Grouping::new(input, &sources, &data).map(Box::new), ..data }
    }

    /// The same stored rows with other weights, which may be zero. A unit's rows must all be
    /// weighted up or down alike.
    pub fn with_weights(mut self, weights: &[f64]) -> Self {
        for (&position, &weight) in self.positions.iter().zip(weights) {
            self.weights.set(position as usize, 0, weight);
        }
        self.total_weight = weights.iter().sum();
        self.has_unit_weights = weights.iter().all(|&weight| weight == 1.0);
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
        self.positions.len()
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
        (self.labels.as_ref()?.get(self.positions[row] as usize, 0) as usize).checked_sub(1)
    }

    pub fn has_missing(&self) -> bool {
        self.patterns.last().is_some_and(|span| !span.missing.is_empty())
    }

    /// Each usable input row, with the stored row that stands for it.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let used = self.row_of_input.iter().enumerate().filter(|&(_, &row)| row != UNUSED);
        used.map(|(input, &row)| (input, row as usize))
    }

    /// Each stored row, as many times as its weight says.
    pub fn cases(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.row_count())
            .flat_map(|row| std::iter::repeat_n(row, self.weight(row).round() as usize))
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(self.positions[row] as usize, 0)
    }

    fn centered(&self, row: usize, variable: usize) -> f64 {
        let stored = self.values.get(self.positions[row] as usize, variable);
        if self.is_raw { stored - self.scales[variable].center } else { stored }
    }

    /// A stored row as its block has it.
    pub fn centered_row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        self.values.row(self.positions[row] as usize)
    }

    /// A stored row in the user's units, with a variable's median where it is missing.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        self.scales.iter().enumerate().map(move |(j, scale)| {
            let stored = self.values.get(self.positions[row] as usize, j);
            if self.is_raw { stored } else { stored + scale.center }
        })
    }

    pub fn missing(&self, row: usize) -> &[usize] {
        &self.patterns[self.patterns.partition_point(|span| span.rows.end <= row)].missing
    }

    pub fn covariates(&self, row: usize) -> impl Iterator<Item = f64> + Clone + '_ {
        let position = self.positions[row] as usize;
        self.covariates
            .iter()
            .flat_map(move |table| (0..self.covariate_count).map(move |j| table.get(position, j)))
    }

    pub fn block_count(&self) -> usize {
        self.spans.len()
    }

    /// The most padded rows in a block.
    pub fn block_rows(&self) -> usize {
        self.spans
            .iter()
            .map(|(span, _)| span.rows.len())
            .max()
            .unwrap_or(0)
            .next_multiple_of(self.tile_rows)
    }

    #[inline]
    pub fn block(&self, index: usize) -> Block<'_> {
        let (Span { ref rows, ref missing }, start) = self.spans[index];
        let padded_rows = rows.len().next_multiple_of(self.tile_rows);
        let stored = || start..start + padded_rows;
        let is_weighted = !self.has_unit_weights || padded_rows > rows.len();
        Block {
            rows: rows.clone(),
            padded_rows,
            missing,
            values: self.values.rows(stored()),
            weights: is_weighted.then(|| self.weights.rows(stored())),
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
