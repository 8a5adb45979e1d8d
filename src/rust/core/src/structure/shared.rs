//! Units whose rows share a class. A unit's log-density is the sum of its rows'.

use super::{Mixing, MixingMut, Structure, Tally};
use crate::component::Tangent;
use crate::data::{Block, Data, Grouping};
use crate::linalg::add_scaled;

pub struct SharedByUnit<'a> {
    pub grouping: &'a Grouping,
    /// What gives the units their classes.
    pub of_cases: Box<dyn Structure + 'a>,
}

impl Structure for SharedByUnit<'_> {
    fn links_rows(&self) -> bool {
        true
    }

    fn link(&self, values: &mut [f64], tally: &mut Tally) {
        let (Grouping { units, unit_of_row, repeats, .. }, width) =
            (self.grouping, tally.sizes.len());
        let mut by_unit = vec![0.0; units.row_count() * width];
        for ((row, &unit), &repeats) in values.chunks_exact(width).zip(unit_of_row).zip(repeats) {
            add_scaled(&mut by_unit[unit as usize * width..][..width], repeats, row);
        }
        for block in (0..units.block_count()).map(|index| units.block(index)) {
            let own = &mut by_unit[block.rows.start * width..block.rows.end * width];
            tally.table.write_rows(own);
            self.of_cases.classify(&block, tally);
            tally.table.read_rows(own);
            for (shares, unit) in own.chunks_exact_mut(width).zip(block.rows.clone()) {
                let weight = units.weight(unit).max(f64::MIN_POSITIVE);
                shares.iter_mut().for_each(|share| *share /= weight);
            }
        }
        for (row, &unit) in values.chunks_exact_mut(width).zip(unit_of_row) {
            let posterior = &by_unit[unit as usize * width..];
            row.iter_mut().zip(posterior).for_each(|(out, &share)| *out = share);
        }
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        self.of_cases.parameter_count(class_count)
    }

    fn constrain(&self, mixing: MixingMut) {
        self.of_cases.constrain(mixing);
    }

    fn tally(&self, data: &Data, width: usize) -> Tally {
        self.of_cases.tally(data, width)
    }

    fn begin(&self, at: Mixing, tally: &mut Tally) {
        self.of_cases.begin(at, tally);
    }

    fn classify(&self, block: &Block, tally: &mut Tally) {
        self.of_cases.classify(block, tally);
    }

    fn maximize(&self, tally: &Tally, current: MixingMut, next: MixingMut) {
        self.of_cases.maximize(tally, current, next);
    }

    fn slope(&self, tally: &Tally, step: &mut [f64], gradient: &mut [f64]) {
        self.of_cases.slope(tally, step, gradient);
    }

    fn gradient(&self, tally: &Tally, at: Mixing, out: &mut [f64]) {
        self.of_cases.gradient(tally, at, out);
    }

    fn apply_information(&self, at: Mixing, step: &[f64], out: &mut [f64]) {
        self.of_cases.apply_information(at, step, out);
    }

    fn tangents(&self, at: Mixing, class_count: usize) -> Vec<Tangent> {
        self.of_cases.tangents(at, class_count)
    }

    fn complete_jacobian(&self, at: Mixing, jacobian: faer::MatMut<f64>) {
        self.of_cases.complete_jacobian(at, jacobian);
    }

    fn add_case_score(&self, at: Mixing, case: usize, shares: &[f64], out: &mut [f64]) {
        self.of_cases.add_case_score(at, case, shares, out);
    }
}
