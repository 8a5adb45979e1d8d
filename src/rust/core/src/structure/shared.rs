//! Units whose rows share a class. A unit's log-density is the sum of its rows'.

use super::{Mixing, MixingMut, Structure, Tally};
use crate::component::Tangent;
use crate::data::{Block, Data, Grouping};

pub struct SharedByUnit<'a> {
    pub grouping: &'a Grouping,
    /// What gives the units their classes.
    pub of_cases: Box<dyn Structure + 'a>,
}

impl Structure for SharedByUnit<'_> {
    fn links_rows(&self) -> bool {
        true
    }

    fn link(&self, values: &mut [Vec<f64>], tally: &mut Tally) {
        let Grouping { units, unit_of_row, repeats, .. } = self.grouping;
        let sum_by_unit = |rows: &Vec<f64>| {
            let mut sums = vec![0.0; units.row_count()];
            for ((value, &unit), repeats) in rows.iter().zip(unit_of_row).zip(repeats) {
                sums[unit as usize] += repeats * value;
            }
            sums
        };
        let mut by_unit: Vec<Vec<f64>> = values.iter().map(sum_by_unit).collect();
        for block in (0..units.block_count()).map(|index| units.block(index)) {
            for (k, sums) in by_unit.iter().enumerate() {
                tally.table.write_column(k, &sums[block.rows.clone()], None);
            }
            self.of_cases.classify(&block, tally);
            for (k, shares) in by_unit.iter_mut().enumerate() {
                let shares = &mut shares[block.rows.clone()];
                tally.table.read_column(k, shares);
                let pairs = shares.iter_mut().zip(block.weights.unwrap_or_default());
                pairs.for_each(|(share, weight)| *share /= weight.max(f64::MIN_POSITIVE));
            }
        }
        for (rows, shares) in values.iter_mut().zip(&by_unit) {
            rows.iter_mut().zip(unit_of_row).for_each(|(out, &unit)| *out = shares[unit as usize]);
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
