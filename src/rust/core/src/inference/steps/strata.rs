//! Groups of cases whose classes are about equally certain.

use super::columns::Basis;
use super::first::FirstStep;
use crate::linalg::{add_scaled, dot};

/// There is a stratum for every so many cases in the smallest class, up to a limit.
const CASES_PER_STRATUM: f64 = 8.0;
const MOST_STRATA: usize = 8;

pub struct Strata {
    pub of_row: Vec<usize>,
    pub count: usize,
}

impl Strata {
    pub fn one(count: usize) -> Self {
        Self { of_row: vec![0; count], count: 1 }
    }

    /// For all cases, by what was observed of them, whatever its values were.
    pub fn by_design(first: &FirstStep) -> Self {
        let places = Vec::from_iter(0..first.cases.all.len());
        let total: f64 = places.iter().map(|&place| first.weight(place)).sum();
        let smallest = total * first.proportions.iter().copied().fold(1.0, f64::min);
        let most = ((smallest / CASES_PER_STRATUM) as usize).clamp(2, MOST_STRATA);
        match design_columns(first) {
            columns if columns.len() == 1 => Self::one(places.len()),
            columns => Self::along(first, &places, columns.into_iter(), most),
        }
    }

    /// Runs of the cases at `places`, along the combination of `columns` that best predicts how
    /// certain their class is. The first column is constant. Tied cases stay together.
    pub fn along(
        first: &FirstStep,
        places: &[usize],
        columns: impl Iterator<Item = Vec<f64>>,
        most: usize,
    ) -> Self {
        let weights: Vec<f64> = places.iter().map(|&place| first.weight(place)).collect();
        let weigh = |mut column: Vec<f64>| {
            column.iter_mut().zip(&weights).for_each(|(value, weight)| *value *= weight.sqrt());
            column
        };
        let certainty = |&place: &usize| dot(first.posterior(place), first.posterior(place));
        let (certainty, mut index) =
            (weigh(places.iter().map(certainty).collect()), vec![0.0; places.len()]);
        for column in Basis::new(columns.map(weigh)).columns.iter().skip(1) {
            add_scaled(&mut index, dot(column, &certainty), column);
        }
        // Rounding must not part tied cases.
        for (value, weight) in index.iter_mut().zip(&weights) {
            *value = f64::from((*value / weight.sqrt()) as f32);
        }
        let mut sorted: Vec<(f64, f64)> =
            index.iter().copied().zip(weights.iter().copied()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut ends, mut total) = (Vec::new(), 0.0);
        for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
            total += tied.iter().map(|case| case.1).sum::<f64>();
            ends.push((total, tied[0].0));
        }
        ends.pop();
        let nearest = |cut: usize| {
            let distance = |end: &&(f64, f64)| (end.0 - total * cut as f64 / most as f64).abs();
            ends.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).map(|end| end.1)
        };
        let mut cuts: Vec<f64> = (1..most).filter_map(nearest).collect();
        cuts.dedup();
        let of_row = index.iter().map(|value| cuts.partition_point(|cut| cut < value)).collect();
        Self { of_row, count: cuts.len() + 1 }
    }

    /// A basis for `covariates` and the strata.
    pub fn with(&self, covariates: &[Vec<f64>]) -> Basis {
        let dummy = |stratum| self.of_row.iter().map(|&own| f64::from(own == stratum)).collect();
        Basis::new(covariates.iter().cloned().chain((1..self.count).map(dummy)))
    }
}

/// Ones, and then whichever of these vary: how often a case has each indicator or a known class, and
/// the sums of the columns that its classes are conditioned on, and of their squares.
fn design_columns(first: &FirstStep) -> Vec<Vec<f64>> {
    let (data, cases) = (first.data, &first.cases.all);
    let (indicators, given) =
        (data.indicator_count(), data.variable_count() - data.indicator_count());
    let mut columns = vec![vec![0.0; cases.len()]; indicators + 1 + 2 * given];
    let (counts, sums) = columns.split_at_mut(indicators + 1);
    for (place, case) in cases.iter().enumerate() {
        data.for_each_row_of(case.stored, |row, repeats| {
            counts[..indicators].iter_mut().for_each(|column| column[place] += repeats);
            let missing = data.missing(row).iter().filter(|&&j| j < indicators);
            missing.for_each(|&j| counts[j][place] -= repeats);
            counts[indicators][place] += f64::from(data.label(row).is_some());
            for (pair, value) in sums.chunks_exact_mut(2).zip(data.row(row).skip(indicators)) {
                pair[0][place] += repeats * value;
                pair[1][place] += repeats * value * value;
            }
        });
    }
    columns.retain(|column| column.iter().any(|&value| value != column[0]));
    columns.insert(0, vec![1.0; cases.len()]);
    columns
}
