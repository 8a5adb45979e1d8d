//! The default method, which uses each case's own evidence.
//!
//! Covariates and a lone categorical outcome go into a likelihood with the classes' densities held
//! fixed (Bakk & Kuha 2018). Other outcomes must not be given a distribution, so they are weighted
//! as in BCH, by the posteriors and with a table of errors for each stratum of cases.

use super::assigned::Assigned;
use super::columns::Columns;
use super::first::{Dependence, FirstStep};
use super::outcomes::Outcomes;
use super::step::{Step, rows_of};
use super::{Estimates, Obstacle, Settings};

pub fn estimate(
    first: &FirstStep,
    stratified: &Assigned,
    columns: &Columns,
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let likelihood = |outcomes| by_likelihood(first, columns, outcomes, settings);
    let weights = || stratified.by_weights(first, columns, settings);
    match (columns.has_covariates, columns.scores.len(), columns.categories.len()) {
        (true, 0, 0) => likelihood(Outcomes::none()),
        (true, ..) => Ok(likelihood(Outcomes::none())?.beside(&weights()?, first.width())),
        (false, 0, _) => likelihood(Outcomes::new(columns, false)),
        (false, ..) => weights(),
    }
}

fn by_likelihood(
    first: &FirstStep,
    columns: &Columns,
    outcomes: Outcomes,
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let rows = rows_of(&first.evidence(&columns.used), &columns.weights, &columns.basis.columns);
    let step = Step::fit(&rows, outcomes, columns, first.monitor)?;
    let meat = first.covariance_of((step.size(), columns), Dependence::Densities, || {
        let mut respond = step.responder();
        Box::new(move |place, response| {
            columns.row(place).into_iter().for_each(|row| respond(row, response))
        })
    });
    step.estimates(columns, settings.reference, meat)
}
