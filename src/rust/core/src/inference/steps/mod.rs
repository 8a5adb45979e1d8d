//! Later steps: the classes stay as a fit found them, and are related to other columns.
//!
//! Each method gives the cases something that stands for their class, and fits a model to that on
//! the EM driver. `docs/methods-steps.md` has the formulas.

mod assigned;
mod columns;
mod cross;
mod direct;
mod evidence;
mod first;
mod outcomes;
mod step;
mod strata;
mod tables;

pub use columns::Outcome;
pub use cross::{Crossed, cross};

use crate::component::Collapse;
use crate::data::{Cases, Input};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::spec::Family;
use assigned::Assigned;
use columns::Columns;
use faer::Mat;
use first::FirstStep;
use strata::Strata;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Each case's own likelihood in each class.
    Evidence,
    /// Assignments, whose errors are in the likelihood (Vermunt 2010).
    MaximumLikelihood,
    /// Assignments, weighted by the inverse of their table of errors (Bolck et al. 2004).
    Weighted,
    /// Modal assignments, whose errors depend on the fit's covariates (Vermunt & Magidson 2021).
    Direct,
}

#[derive(Clone)]
pub struct Settings {
    pub method: Method,
    /// Whether a case is assigned to its most probable class, or spread by its posterior.
    pub is_modal: bool,
    /// Whether standard errors allow for the uncertainty of the fit.
    pub is_corrected: bool,
    pub has_varying_slopes: bool,
    /// The class against which log odds are given; by default the last.
    pub reference: Option<usize>,
    /// A table of errors to use in place of the fit's, `[class][assigned]`.
    pub errors: Option<Vec<f64>>,
}

/// With covariates there is one model, and without them one for each outcome.
pub struct Plan<'a> {
    pub settings: &'a Settings,
    /// The design matrix by input row, beginning with its column of ones.
    pub covariates: Vec<&'a [f64]>,
    pub outcomes: Vec<Outcome<'a>>,
}

/// Models and outcomes are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Fit(Collapse),
    /// The assignments cannot tell the classes apart.
    Indistinct,
    /// The fit's estimates have no finite variance.
    Undetermined,
    /// A model has no finite maximum.
    Unbounded(usize),
    /// A model's covariates are constant or depend on each other.
    Dependent(usize),
    OneCluster(usize),
    Constant(usize),
    /// A class has under three cases with a value of an outcome.
    Sparse(usize, usize),
}

impl From<Collapse> for Obstacle {
    fn from(collapse: Collapse) -> Self {
        Self::Fit(collapse)
    }
}

/// Class by class: the log odds, if there are covariates, and then the outcomes' parameters.
pub struct Estimates {
    pub values: Vec<f64>,
    pub covariance: Mat<f64>,
    pub is_unidentified: Vec<bool>,
}

/// One model of the last step.
pub struct Part {
    pub estimates: Estimates,
    /// The input rows of its cases, and the weight that those have in each class.
    pub inputs: Vec<usize>,
    pub class_sizes: Vec<f64>,
    pub cluster_count: Option<usize>,
    /// Whether one table of errors, which the method assumes, visibly fails its cases.
    pub has_unequal_errors: bool,
}

pub struct Related {
    /// The probability of each assignment in each class, `[class][assigned]`.
    pub errors: Vec<f64>,
    pub case_count: usize,
    pub parts: Vec<Part>,
}

pub fn relate<F: Family>(
    fit: (&Model<F>, &Mixture<F>),
    input: &Input,
    plan: &Plan,
    monitor: &Monitor,
) -> Result<Related, Obstacle> {
    let information = super::Information::new(fit.0, fit.1)?;
    let cases = Cases::new(fit.0.data, input);
    let invert = || information.inverse(super::Errors::Robust, &cases, monitor);
    // Reading the columns takes one thread, and the information takes the others.
    let (inverse, (scores, columns)) = rayon::join(
        || plan.settings.is_corrected.then(invert),
        || (information.scores(monitor), read_models(&cases, plan)),
    );
    let first = FirstStep {
        scores: scores?,
        inverse: inverse.transpose()?.map(|found| found.inverse),
        proportions: &fit.1.proportions,
        covariates: &input.covariates,
        cases: &cases,
        data: fit.0.data,
        monitor,
    };
    relate_cases(&first, &columns?, plan)
}

fn read_models<'a>(cases: &Cases, plan: &'a Plan) -> Result<Vec<Columns<'a>>, Obstacle> {
    let count = plan.outcomes.len();
    match plan.covariates.is_empty() {
        true => (0..count).map(|at| Columns::new(cases, plan, at..at + 1)).collect(),
        false => Ok(vec![Columns::new(cases, plan, 0..count)?]),
    }
}

fn relate_cases(first: &FirstStep, models: &[Columns], plan: &Plan) -> Result<Related, Obstacle> {
    let settings = plan.settings;
    let assigned = Assigned::new(first, Strata::one(first.cases.all.len()), settings)?;
    let is_stratified = settings.method == Method::Evidence
        && plan.outcomes.iter().any(|own| own.level_count == 0 || !plan.covariates.is_empty());
    let strata = is_stratified.then(|| Strata::by_design(first)).filter(|own| own.count > 1);
    let stratified = strata.map(|strata| Assigned::new(first, strata, settings)).transpose()?;
    let part = |columns: &Columns| {
        columns.check(first, &assigned)?;
        let estimates = match settings.method {
            Method::Evidence => evidence::estimate(
                first,
                stratified.as_ref().unwrap_or(&assigned),
                columns,
                settings,
            ),
            Method::Direct => direct::estimate(first, &assigned, columns, settings),
            _ => assigned.estimate(first, columns, settings),
        }?;
        let has_one_table = matches!(settings.method, Method::MaximumLikelihood | Method::Weighted);
        Ok(Part {
            estimates,
            inputs: columns.used.iter().map(|&place| first.cases.all[place].input).collect(),
            class_sizes: assigned.sizes(columns.used.iter().copied(), first.cases),
            cluster_count: columns.cluster_count(first.cases),
            has_unequal_errors: has_one_table && assigned.are_errors_unequal(first, columns),
        })
    };
    let parts = models.iter().map(part).collect::<Result<_, Obstacle>>()?;
    Ok(Related { errors: assigned.table(), case_count: first.cases.all.len(), parts })
}

impl Estimates {
    /// NaN for a value that is not identified.
    pub fn variances(&self) -> Vec<f64> {
        let variance =
            |at| if self.is_unidentified[at] { f64::NAN } else { self.covariance[(at, at)] };
        (0..self.values.len()).map(variance).collect()
    }

    /// In each class, the values of `self` and then those of `other`. The two are left uncorrelated.
    fn beside(&self, other: &Self, width: usize) -> Self {
        let (pair, lengths) = ([self, other], [self, other].map(|own| own.values.len() / width));
        let of_class = |k| {
            (0..2).flat_map(move |side| {
                (0..lengths[side]).map(move |at| (side, k * lengths[side] + at))
            })
        };
        let places: Vec<(usize, usize)> = (0..width).flat_map(of_class).collect();
        let entry = |a: usize, b: usize| match (places[a], places[b]) {
            ((side, a), (other, b)) if side == other => pair[side].covariance[(a, b)],
            _ => 0.0,
        };
        Self {
            values: places.iter().map(|&(side, at)| pair[side].values[at]).collect(),
            covariance: Mat::from_fn(places.len(), places.len(), entry),
            is_unidentified: places
                .iter()
                .map(|&(side, at)| pair[side].is_unidentified[at])
                .collect(),
        }
    }
}
