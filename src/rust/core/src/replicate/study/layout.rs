//! Where in a sample an analysis finds its columns.

use crate::data::{Input, Rounding};
use crate::inference::criteria::design_effect;
use crate::replicate::sample::slices;
use crate::replicate::{Condition, Sample};

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Indicator(usize),
    Condition(Condition<'a>),
    Ones,
    /// Counted from 1.
    Class,
    Unit,
}

impl Source<'_> {
    pub fn column(&self, sample: &Sample) -> Vec<f64> {
        match *self {
            Self::Indicator(at) => sample.indicators[at].clone(),
            Self::Condition(condition) => condition.column(&sample.frame),
            Self::Ones => vec![1.0; sample.classes.len()],
            Self::Class => sample.classes.iter().map(|&class| (class + 1) as f64).collect(),
            Self::Unit => sample.frame.units.clone().unwrap_or_default(),
        }
    }
}

/// An [`Input`] without its rows.
pub struct Layout<'a> {
    pub indicators: Vec<Source<'a>>,
    pub given: Vec<Source<'a>>,
    pub covariates: Vec<Source<'a>>,
    pub labels: Option<Source<'a>>,
    pub units: Option<Source<'a>>,
    pub clusters: Option<Source<'a>>,
    pub weights: Option<Source<'a>>,
    pub has_frequencies: bool,
    pub is_raw: bool,
    pub rounding: Vec<Option<Rounding>>,
}

/// A layout's columns in one sample.
pub struct Taken<'a> {
    layout: &'a Layout<'a>,
    columns: Vec<Vec<f64>>,
    covariates: Vec<Vec<f64>>,
    /// The labels, the units, the clusters and the weights.
    design: [Option<Vec<f64>>; 4],
    design_effect: Option<f64>,
}

impl Layout<'_> {
    /// `None` if an indicator or a covariate does not vary in this sample.
    pub fn take(&self, sample: &Sample) -> Option<Taken<'_>> {
        let column = |source: &Source| source.column(sample);
        let mut taken = Taken {
            layout: self,
            columns: self.indicators.iter().chain(&self.given).map(column).collect(),
            covariates: self.covariates.iter().map(column).collect(),
            design: [self.labels, self.units, self.clusters, self.weights]
                .map(|own| own.as_ref().map(column)),
            design_effect: None,
        };
        let counts = self.weights.map(|_| taken.input().row_counts());
        let varies = |values: &Vec<f64>| {
            let is_used = |&(row, value): &(usize, &f64)| {
                !value.is_nan() && counts.as_ref().is_none_or(|own| own[row] > 0.0)
            };
            let mut observed = values.iter().enumerate().filter(is_used);
            observed.next().is_some_and(|first| observed.any(|other| other.1 != first.1))
        };
        let indicators = &taken.columns[..self.indicators.len()];
        indicators.iter().chain(taken.covariates.iter().skip(1)).all(varies).then_some(())?;
        if let Some(counts) = counts.filter(|_| !self.has_frequencies) {
            taken.normalize_weights(&counts);
        }
        Some(taken)
    }
}

impl Taken<'_> {
    /// Sampling weights sum to the number of cases.
    fn normalize_weights(&mut self, counts: &[f64]) {
        let [_, units, _, Some(weights)] = &mut self.design else { return };
        let mut seen = std::collections::HashSet::new();
        let is_case = |&row: &usize| {
            counts[row] > 0.0 && units.as_ref().is_none_or(|own| seen.insert(own[row] as u64))
        };
        let of_cases: Vec<f64> =
            (0..counts.len()).filter(is_case).map(|row| weights[row]).collect();
        let scale = of_cases.len() as f64 / of_cases.iter().sum::<f64>();
        weights.iter_mut().for_each(|weight| *weight *= scale);
        self.design_effect = Some(design_effect(&of_cases));
    }

    pub fn input(&self) -> Input<'_> {
        let ([labels, units, clusters, weights], layout) = (&self.design, self.layout);
        Input {
            columns: slices(&self.columns),
            given: layout.given.len(),
            is_raw: layout.is_raw,
            weights: weights.as_deref(),
            design_effect: self.design_effect,
            units: units.as_deref(),
            unit_weights: weights.as_deref().filter(|_| !layout.has_frequencies),
            has_frequencies: layout.has_frequencies,
            clusters: clusters
                .as_ref()
                .map(|codes| codes.iter().map(|&code| code as usize).collect()),
            labels: labels.as_deref(),
            covariates: slices(&self.covariates),
            rounding: layout.rounding.clone(),
        }
    }
}
