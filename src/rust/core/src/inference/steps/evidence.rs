//! The default method, which uses each case's own evidence.
//!
//! Covariates and a lone categorical outcome go into a likelihood with the classes' densities held
//! fixed (Bakk & Kuha 2018). Other outcomes must not be given a distribution, so they are weighted
//! as in BCH, by the posteriors and with a table of errors for each stratum of cases.

use super::columns::Columns;
use super::first::{Dependence, FirstStep, Response};
use super::outcomes::Outcomes;
use super::step::{Step, rows_of, sum_rows};
use super::tables::{Strata, Tables, respond_through, with_weighted_outcomes};
use super::{Estimates, Obstacle, Settings};
use crate::linalg::add_scaled;

/// There is a stratum for every so many cases in the smallest class, up to a limit.
const CASES_PER_STRATUM: f64 = 30.0;
const MOST_STRATA: usize = 8;
/// Each stratum's table also counts so many cases of the whole sample for each class. That stands
/// in where a class has none of its own.
const POOLED_CASES: f64 = 2.0;

pub fn estimate(
    first: &FirstStep,
    columns: &Columns,
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let evidence = first.evidence(&columns.used);
    let likelihood = |outcomes| by_likelihood(first, columns, (&evidence, outcomes), settings);
    let weights = || by_weights(first, columns, &evidence, settings);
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
    (evidence, outcomes): (&[Vec<f64>], Outcomes),
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let rows = rows_of(evidence, &columns.weights, &columns.basis.columns);
    let step = Step::fit(&rows, outcomes, columns, first.monitor)?;
    let meat = first.covariance_of((step.size(), columns), Dependence::Densities, || {
        let mut respond = step.responder();
        Box::new(move |place, response| {
            columns.row(place).into_iter().for_each(|row| respond(row, response))
        })
    });
    step.estimates(columns, settings.reference, meat)
}

/// The outcomes' part alone.
fn by_weights(
    first: &FirstStep,
    columns: &Columns,
    evidence: &[Vec<f64>],
    settings: &Settings,
) -> Result<Estimates, Obstacle> {
    let (width, total) = (first.width(), columns.weights.iter().sum::<f64>());
    let smallest = total * first.proportions.iter().copied().fold(1.0, f64::min);
    let strata = Strata::new(
        first,
        columns,
        ((smallest / CASES_PER_STRATUM) as usize).clamp(1, MOST_STRATA),
    );
    // The classes' shares in each stratum give the posteriors by which its errors are counted.
    let design = strata.with(&columns.basis.columns).columns;
    let rows = rows_of(evidence, &columns.weights, &design);
    let local = Step::fit(&rows, Outcomes::none(), columns, first.monitor)?;
    let entry = |row: usize| {
        (
            strata.of_row[row],
            columns.weights[row],
            local.shares(row),
            first.posterior(columns.used[row]),
        )
    };
    let entries = (0..columns.used.len()).map(entry);
    let pooling = POOLED_CASES * width as f64 / total;
    let tables =
        Tables::new((strata.count, width), pooling, entries.clone()).ok_or(Obstacle::Indistinct)?;
    let shares = tables.weights(entries.map(|(stratum, .., assignment)| (stratum, assignment)));
    let rows = rows_of(&shares, &columns.weights, &columns.basis.columns[..1]);
    with_weighted_outcomes(columns, settings.has_varying_slopes, |outcomes| {
        let step = Step::fit(&rows, outcomes, columns, first.monitor)?;
        let (size, slopes) = (
            step.size(),
            tables.weighted_slopes(&step, &columns.weights, |row| strata.of_row[row]),
        );
        // The equations also move with the local shares, which move with each case and its evidence.
        let new_state = || {
            (
                Response::zeros(width, size),
                vec![0.0; size],
                local.class_scores(),
                vec![0.0; width * local.size()],
            )
        };
        let derivatives = sum_rows(
            (columns.used.len(), local.size() * size),
            new_state,
            |(response, counted, write, scores), row, sums| {
                respond_through(&slopes, entry(row), response, counted);
                write(row, scores);
                for (scores, slopes) in
                    scores.chunks_exact(local.size()).zip(response.slopes.chunks_exact(size))
                {
                    for (sums, score) in sums.chunks_exact_mut(size).zip(scores) {
                        add_scaled(sums, columns.weights[row] * score, slopes);
                    }
                }
            },
        );
        let pull = local.pull(&derivatives);
        let add_pulled = |out: &mut [f64], scores: &[f64]| {
            scores
                .iter()
                .zip(pull.chunks_exact(size))
                .for_each(|(&score, pull)| add_scaled(out, score, pull));
        };
        let meat = first.covariance_of((size, columns), Dependence::Densities, || {
            let (mut respond, mut respond_locally) = (step.responder(), local.responder());
            let (mut counted, mut of_local) =
                (vec![0.0; size], Response::zeros(width, local.size()));
            let (slopes, entry, add_pulled, local_size) =
                (&slopes, &entry, &add_pulled, local.size());
            Box::new(move |place, response| {
                let Some(row) = columns.row(place) else { return };
                respond(row, response);
                respond_through(slopes, entry(row), response, &mut counted);
                add_scaled(&mut response.own, 1.0, &counted);
                respond_locally(row, &mut of_local);
                add_pulled(&mut response.own, &of_local.own);
                for (out, scores) in response
                    .slopes
                    .chunks_exact_mut(size)
                    .zip(of_local.slopes.chunks_exact(local_size))
                {
                    add_pulled(out, scores);
                }
            })
        });
        step.estimates(columns, settings.reference, meat)
    })
}
