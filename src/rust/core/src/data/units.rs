//! The independently sampled units behind the rows, which robust errors and resampling go by.

use super::{Data, Input};

pub struct Units {
    /// Stored rows with the weight that each has in its unit, unit by unit.
    members: Vec<(usize, f64)>,
    /// Where each unit's members end, and how many identical units it stands for.
    units: Vec<(usize, f64)>,
}

impl Units {
    /// A unit is a cluster, or else the rows that share a class, or else an input row. A frequency weight makes copies of a row,
    /// whereas a sampling weight makes one row count for more.
    pub fn new(
        data: &Data,
        input: &Input,
        clusters: Option<&[usize]>,
        are_frequencies: bool,
    ) -> Self {
        let mut inputs: Vec<(usize, usize)> = data.inputs().collect();
        let unit_of = |&(input, row): &(usize, usize)| match (clusters, data.grouping()) {
            (Some(clusters), _) => clusters[input],
            (None, Some(_)) => data.unit_of(row),
            (None, None) => input,
        };
        let has_copies = are_frequencies && clusters.is_none() && data.grouping().is_none();
        inputs.sort_by_key(unit_of);
        let (mut members, mut units) = (Vec::new(), Vec::new());
        for unit in inputs.chunk_by(|a, b| unit_of(a) == unit_of(b)) {
            let copies = if has_copies { input.weight(unit[0].0) } else { 1.0 };
            members.extend(unit.iter().map(|&(at, row)| (row, input.weight(at) / copies)));
            units.push((members.len(), copies));
        }
        Self { members, units }
    }

    pub fn count(&self) -> usize {
        self.units.len()
    }

    pub fn members(&self, unit: usize) -> &[(usize, f64)] {
        &self.members
            [unit.checked_sub(1).map_or(0, |before| self.units[before].0)..self.units[unit].0]
    }

    pub fn copies(&self, unit: usize) -> f64 {
        self.units[unit].1
    }
}
