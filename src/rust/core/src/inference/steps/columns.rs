//! The covariates and outcomes of one model, for the cases that have them, on standard scales.

use super::assigned::Assigned;
use super::first::FirstStep;
use super::{Obstacle, Plan};
use crate::data::Cases;
use crate::linalg::{add_scaled, dot};
use std::ops::Range;

/// A class needs this many cases with a value of an outcome.
const FEWEST_CASES: f64 = 3.0;
/// A column depends on those before it if less than this share of its spread is its own.
const LEAST_OWN_SHARE: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    /// By input row, with NaN for missing. Categories count from 1.
    pub values: &'a [f64],
    /// 0 if it is continuous.
    pub level_count: usize,
}

/// Columns with mean squares of 1 and no correlation, of which the first is all ones.
#[derive(Default)]
pub struct Basis {
    pub columns: Vec<Vec<f64>>,
    /// Each as a combination of the columns that it was made from.
    combinations: Vec<Vec<f64>>,
}

impl Basis {
    /// By Gram-Schmidt. A column that depends on those before it is left out.
    pub fn new(sources: impl IntoIterator<Item = Vec<f64>>) -> Self {
        let mut basis = Self::default();
        for (at, mut column) in sources.into_iter().enumerate() {
            let (count, mut combination) = (column.len() as f64, vec![0.0; at + 1]);
            let mut spread = 0.0;
            combination[at] = 1.0;
            for (step, (earlier, its)) in basis.columns.iter().zip(&basis.combinations).enumerate()
            {
                let along = dot(&column, earlier) / count;
                add_scaled(&mut column, -along, earlier);
                add_scaled(&mut combination, -along, its);
                spread += if step > 0 { along * along } else { 1e-10 * along * along };
            }
            let size = (dot(&column, &column) / count).sqrt();
            if size > LEAST_OWN_SHARE * spread.sqrt() {
                column.iter_mut().chain(&mut combination).for_each(|value| *value /= size);
                basis.columns.push(column);
                basis.combinations.push(combination);
            }
        }
        basis
    }

    /// From coefficients on the basis to those on the columns that it was made from.
    pub fn unscale(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; coefficients.len()];
        coefficients
            .iter()
            .zip(&self.combinations)
            .for_each(|(&b, own)| add_scaled(&mut out, b, own));
        out
    }
}

/// A continuous outcome, as z-scores.
pub struct Scores {
    pub values: Vec<f64>,
    pub center: f64,
    pub unit: f64,
}

pub struct Categories {
    /// From 0.
    pub levels: Vec<Option<usize>>,
    pub count: usize,
}

pub struct Columns<'a> {
    /// Its number among the plan's models, which is also that of its first outcome.
    pub model: usize,
    /// The places of its cases, and each place's row among them.
    pub used: Vec<usize>,
    pub row_of_place: Vec<Option<u32>>,
    pub weights: Vec<f64>,
    pub has_covariates: bool,
    pub basis: Basis,
    pub scores: Vec<Scores>,
    pub categories: Vec<Categories>,
    outcomes: &'a [Outcome<'a>],
}

impl<'a> Columns<'a> {
    /// With covariates, a case that lacks an outcome is kept.
    pub fn new(cases: &Cases, plan: &'a Plan, outcomes: Range<usize>) -> Result<Self, Obstacle> {
        let (model, outcomes) = (outcomes.start, &plan.outcomes[outcomes]);
        let has_covariates = !plan.covariates.is_empty();
        let needed = if has_covariates { &plan.covariates[..] } else { &[outcomes[0].values] };
        let is_used =
            |&place: &usize| needed.iter().all(|own| !own[cases.all[place].input].is_nan());
        let used: Vec<usize> = (0..cases.all.len()).filter(is_used).collect();
        let take = |column: &[f64]| -> Vec<f64> {
            used.iter().map(|&place| column[cases.all[place].input]).collect()
        };
        let slopes = plan.covariates.iter().skip(1).map(|column| take(column));
        let basis = Basis::new([vec![1.0; used.len()]].into_iter().chain(slopes));
        let (mut scores, mut categories) = (Vec::new(), Vec::new());
        for (at, outcome) in outcomes.iter().enumerate() {
            let values = take(outcome.values);
            let observed = || values.iter().filter(|value| !value.is_nan());
            if observed().all(|value| Some(value) == observed().next()) {
                return Err(Obstacle::Constant(model + at));
            }
            if outcome.level_count == 0 {
                scores.push(Scores::new(values));
            } else {
                let level = |value: &f64| (!value.is_nan()).then(|| *value as usize - 1);
                let levels = values.iter().map(level).collect();
                categories.push(Categories { levels, count: outcome.level_count });
            }
        }
        if basis.columns.len() < plan.covariates.len() {
            return Err(Obstacle::Dependent(model));
        }
        let mut row_of_place = vec![None; cases.all.len()];
        used.iter().zip(0..).for_each(|(&place, row)| row_of_place[place] = Some(row));
        let weights = used.iter().map(|&place| cases.all[place].weight).collect();
        Ok(Self {
            model,
            used,
            row_of_place,
            weights,
            has_covariates,
            basis,
            scores,
            categories,
            outcomes,
        })
    }

    pub fn row(&self, place: usize) -> Option<usize> {
        self.row_of_place[place].map(|row| row as usize)
    }

    pub fn cluster_count(&self, cases: &Cases) -> Option<usize> {
        cases.cluster_count(|place| self.row_of_place[place].is_some())
    }

    pub fn check(&self, first: &FirstStep, assigned: &Assigned) -> Result<(), Obstacle> {
        for (at, outcome) in self.outcomes.iter().enumerate() {
            let has_value = |&place: &usize| !outcome.values[first.cases.all[place].input].is_nan();
            let sizes = assigned.sizes(self.used.iter().copied().filter(has_value), first.cases);
            let smallest = (0..sizes.len()).min_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
            if let Some(class) = smallest.filter(|&class| sizes[class] < FEWEST_CASES) {
                return Err(Obstacle::Sparse(self.model + at, class));
            }
        }
        match self.cluster_count(first.cases) {
            Some(1) => Err(Obstacle::OneCluster(self.model)),
            _ => Ok(()),
        }
    }

    /// The covariates and then the outcomes, with a column for each category and 0 for missing.
    pub fn all(&self) -> impl Iterator<Item = Vec<f64>> + '_ {
        let filled =
            |own: &Scores| own.values.iter().map(|z| if z.is_nan() { 0.0 } else { *z }).collect();
        let dummies =
            self.categories.iter().flat_map(|own| (0..own.count).map(|level| own.dummy(level)));
        self.basis.columns.iter().cloned().chain(self.scores.iter().map(filled)).chain(dummies)
    }
}

impl Scores {
    pub fn new(mut values: Vec<f64>) -> Self {
        let observed = || values.iter().filter(|value| !value.is_nan());
        let count = observed().count() as f64;
        let center = observed().sum::<f64>() / count;
        let unit = (observed().map(|value| (value - center).powi(2)).sum::<f64>() / count).sqrt();
        // A category can be absent from a sample.
        let unit = if unit > 0.0 { unit } else { 1.0 };
        values.iter_mut().for_each(|value| *value = (*value - center) / unit);
        Self { values, center, unit }
    }
}

impl Categories {
    pub fn dummy(&self, level: usize) -> Vec<f64> {
        self.levels.iter().map(|own| f64::from(*own == Some(level))).collect()
    }
}
