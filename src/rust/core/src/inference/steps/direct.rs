//! Vermunt and Magidson's (2021) method, for covariates that act on the indicators directly.
//!
//! The errors of assignment then depend on those covariates. Each class has a logit of the
//! assignments on them, weighted by its posterior.

use super::assigned::Assigned;
use super::columns::{Basis, Columns};
use super::first::{Dependence, FirstStep, LEAST_PROBABILITY, Response};
use super::outcomes::Outcomes;
use super::step::{Step, rows_of, sum_rows};
use super::{Estimates, Obstacle, Settings};
use crate::linalg::{add_scaled, dot};
use crate::structure::probabilities;

pub fn estimate(
    first: &FirstStep,
    assigned: &Assigned,
    columns: &Columns,
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let (width, places) = (first.width(), || 0..first.cases.all.len());
    let take = |column: &&[f64]| first.cases.all.iter().map(|case| column[case.input]).collect();
    let design = Basis::new(first.covariates.iter().map(take)).columns;
    let assignments: Vec<Vec<f64>> =
        (0..width).map(|s| places().map(|place| assigned.of(place)[s]).collect()).collect();
    let of_class = |k: usize| {
        let weights: Vec<f64> =
            places().map(|place| first.weight(place) * first.posterior(place)[k]).collect();
        rows_of(&assignments, &weights, &design)
    };
    let by_class: Vec<_> = (0..width).map(of_class).collect();
    let fit = |rows| Step::fit(rows, Outcomes::default(), columns, first.monitor);
    let errors = by_class.iter().map(fit).collect::<Result<Vec<_>, _>>()?;
    let log_error = |logit: &Step, place: usize| {
        let mut chances = vec![0.0; width];
        probabilities(
            &logit.mixture.logits,
            &Vec::from_iter(design.iter().map(|own| own[place])),
            &mut chances,
        );
        dot(&chances, assigned.of(place)).max(LEAST_PROBABILITY).ln()
    };
    let evidence: Vec<Vec<f64>> = errors
        .iter()
        .map(|logit| columns.used.iter().map(|&place| log_error(logit, place)).collect())
        .collect();
    let rows = rows_of(&evidence, &columns.weights, &columns.basis.columns);
    let step = Step::fit(
        &rows,
        Outcomes::new(columns, settings.has_varying_slopes),
        columns,
        first.monitor,
    )?;

    let (size, error_size) = (step.size(), errors[0].size());
    let new_state = || {
        let of_errors: Vec<_> = errors.iter().map(Step::responder).collect();
        (
            step.responder(),
            Response::zeros(width, size),
            of_errors,
            Response::zeros(width, error_size),
        )
    };
    let derivatives = sum_rows(
        (columns.used.len(), width * error_size * size),
        new_state,
        |(respond, response, of_errors, error), row, sums| {
            respond(row, response);
            for (k, sums) in sums.chunks_exact_mut(error_size * size).enumerate() {
                of_errors[k](columns.used[row], error);
                for (sums, score) in sums.chunks_exact_mut(size).zip(&error.own) {
                    add_scaled(sums, columns.weights[row] * score, &response.slopes[k * size..]);
                }
            }
        },
    );
    let pulls: Vec<_> = errors
        .iter()
        .zip(derivatives.chunks_exact(error_size * size))
        .map(|(logit, own)| logit.pull(own))
        .collect();
    let meat = first.covariance_of((size, columns), Dependence::Posteriors, || {
        let ((mut respond, mut spare, mut of_errors, mut error), pulls) = (new_state(), &pulls);
        Box::new(move |place, response| {
            columns.row(place).into_iter().for_each(|row| respond(row, response));
            response.slopes.fill(0.0);
            for (k, out) in response.slopes.chunks_exact_mut(size).enumerate() {
                of_errors[k](place, &mut error);
                error
                    .own
                    .iter()
                    .zip(pulls[k].chunks_exact(size))
                    .for_each(|(&score, pull)| add_scaled(out, score, pull));
            }
            response.weigh_by(first.posterior(place), &mut spare.own);
        })
    });
    step.estimates(columns, settings.reference, meat)
}
