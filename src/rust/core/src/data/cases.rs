//! The cases that have a class, in the independent sets that robust errors and resampling go by.

use super::{Data, Input};
use std::ops::Range;

/// An input row or, where rows share their class, a unit.
#[derive(Clone, Copy)]
pub struct Case {
    /// Its first usable input row.
    pub input: usize,
    /// Its row of [`Data::classified`].
    pub stored: usize,
    pub weight: f64,
}

pub struct Cases {
    /// Set by set.
    pub all: Vec<Case>,
    /// Where each cluster ends. Without clusters, each case is a set of its own.
    ends: Option<Vec<usize>>,
    /// A frequency weight makes copies of a row, whereas a sampling weight makes it count for more.
    are_copies: bool,
}

impl Cases {
    pub fn new(data: &Data, input: &Input) -> Self {
        let case = |(at, row)| {
            let stored = data.unit_of(row);
            let weight = data.grouping().map_or(input.weight(at), |own| own.units.weight(stored));
            Case { input: at, stored, weight }
        };
        let mut all: Vec<Case> = data.inputs().map(case).collect();
        if data.grouping().is_some() {
            all.sort_by_key(|case| case.stored);
            all.dedup_by_key(|case| case.stored);
        }
        let ends = input.clusters.as_ref().map(|clusters| {
            all.sort_by_key(|case| clusters[case.input]);
            let sets = all.chunk_by(|a, b| clusters[a.input] == clusters[b.input]);
            sets.scan(0, |end, set| Some(*end + set.len()).inspect(|next| *end = *next)).collect()
        });
        let are_copies = input.has_frequencies && ends.is_none() && data.grouping().is_none();
        Self { all, ends, are_copies }
    }

    pub fn set_count(&self) -> usize {
        self.ends.as_ref().map_or(self.all.len(), Vec::len)
    }

    /// The places in `all` of a set's cases.
    pub fn set(&self, set: usize) -> Range<usize> {
        match &self.ends {
            Some(ends) => set.checked_sub(1).map_or(0, |before| ends[before])..ends[set],
            None => set..set + 1,
        }
    }

    /// How many identical sets one stands for.
    pub fn copies(&self, set: usize) -> f64 {
        if self.are_copies { self.all[set].weight } else { 1.0 }
    }

    /// The clusters that have a case for whose place `is_used` holds; `None` without clusters.
    pub fn cluster_count(&self, is_used: impl Fn(usize) -> bool) -> Option<usize> {
        let sets = 0..self.ends.as_ref()?.len();
        Some(sets.filter(|&set| self.set(set).any(&is_used)).count())
    }
}

/// What a sum of squared scores over this many clusters is multiplied by.
pub fn cluster_factor(count: Option<usize>) -> f64 {
    count.map_or(1.0, |count| count as f64 / (count as f64 - 1.0))
}
