//! Posteriors for units whose rows share a class.
//!
//! A unit's log-density is the sum of its rows', which may lie in any blocks. So a first sweep over
//! the rows makes those sums, and the pass proper then gives each row its unit's posterior.

use super::classifier::{Classifier, Prior};
use crate::data::{Block, Grouping};
use crate::membership::logit::Logit;
use crate::simd::Table;

pub struct UnitPass<'a> {
    grouping: &'a Grouping,
    pub classifier: Classifier,
    width: usize,
    /// `[unit][class]`: log-densities, and then posteriors times the units' weights.
    values: Vec<f64>,
}

impl<'a> UnitPass<'a> {
    pub fn new(grouping: &'a Grouping, logit: Option<&Logit>, width: usize) -> Self {
        let classifier = Classifier::new(&grouping.units, logit, width);
        Self { grouping, classifier, width, values: vec![0.0; grouping.units.row_count() * width] }
    }

    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }

    pub fn of_unit(&self, unit: usize) -> &[f64] {
        &self.values[unit * self.width..][..self.width]
    }

    /// The unit and the repeats of each row of a block.
    fn rows(&self, block: &Block) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let Grouping { unit_of_row, repeats, .. } = self.grouping;
        let units = unit_of_row[block.rows.clone()].iter().map(|&unit| unit as usize);
        units.zip(repeats[block.rows.clone()].iter().copied())
    }

    pub fn add_log_densities(&mut self, block: &Block, table: &Table) {
        for (row, (unit, repeats)) in self.rows(block).enumerate() {
            let sums = self.values[unit * self.width..][..self.width].iter_mut();
            sums.zip(table.row(row)).for_each(|(sum, value)| *sum += repeats * value);
        }
    }

    /// `weights` stand in for those of each block of units.
    pub fn classify(&mut self, prior: Prior, weights: Option<&[f64]>) {
        let units = &self.grouping.units;
        for block in (0..units.block_count()).map(|index| units.block(index)) {
            let block = Block { weights: weights.or(block.weights), ..block };
            let values =
                &mut self.values[block.rows.start * self.width..block.rows.end * self.width];
            for (row, values) in values.chunks_exact(self.width).enumerate() {
                self.classifier
                    .table
                    .row_mut(row)
                    .zip(values)
                    .for_each(|(out, &value)| *out = value);
            }
            self.classifier.classify(prior, &block);
            for (row, values) in values.chunks_exact_mut(self.width).enumerate() {
                values
                    .iter_mut()
                    .zip(self.classifier.table.row(row))
                    .for_each(|(out, value)| *out = value);
            }
        }
    }

    /// Fills `table` with each row's weight times its unit's posterior.
    pub fn write_shares(&self, block: &Block, table: &mut Table) {
        for (row, (unit, repeats)) in self.rows(block).enumerate() {
            table
                .row_mut(row)
                .zip(self.of_unit(unit))
                .for_each(|(out, share)| *out = repeats * share);
        }
        (block.rows.len()..block.padded_rows)
            .for_each(|row| table.row_mut(row).for_each(|out| *out = 0.0));
    }
}
