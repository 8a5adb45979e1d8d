//! Methods that assign the cases to classes, and allow for the errors of that by tables. The classic
//! ones have one table for all cases.

use super::columns::Columns;
use super::first::{Dependence, FirstStep, LEAST_PROBABILITY, Response};
use super::outcomes::Outcomes;
use super::step::{Step, climb, rows_of, sum_rows};
use super::strata::Strata;
use super::tables::{Entry, Tables, respond_through, with_weighted_outcomes};
use super::{Estimates, Method, Obstacle, Settings};
use crate::data::Cases;
use crate::em::Pass;
use crate::inference::chi_square_sum_tail;
use crate::linalg::add_scaled;

/// One table visibly fails if, in one of so many strata, the share of correct assignments is this
/// far from what it says, and chance would explain that this seldom.
const CHECKED_STRATA: usize = 4;
const VISIBLE_GAP: f64 = 0.03;
const VISIBLE_LEVEL: f64 = 0.001;

/// Each of several tables also counts so many cases of the whole sample for each class. That stands
/// in where a class has none of its own.
const POOLED_CASES: f64 = 0.5;

pub struct Assigned {
    width: usize,
    /// `[place][class]`
    shares: Vec<f64>,
    strata: Strata,
    tables: Tables,
}

impl Assigned {
    pub fn new(first: &FirstStep, strata: Strata, settings: &Settings) -> Result<Self, Obstacle> {
        let (width, places) = (first.width(), 0..first.cases.all.len());
        let mut shares: Vec<f64> =
            places.clone().flat_map(|place| first.posterior(place)).copied().collect();
        for own in shares.chunks_exact_mut(width).filter(|_| settings.is_modal) {
            let modal = (0..width).fold(0, |best, k| if own[k] > own[best] { k } else { best });
            own.fill(0.0);
            own[modal] = 1.0;
        }
        let entry = |(place, own): (usize, _)| {
            (strata.of_row[place], first.weight(place), first.posterior(place), own)
        };
        let total: f64 = places.clone().map(|place| first.weight(place)).sum();
        let pooling = if strata.count > 1 { POOLED_CASES * width as f64 / total } else { 0.0 };
        let mut tables = Tables::new(
            (strata.count, width),
            pooling,
            places.zip(shares.chunks_exact(width)).map(entry),
        );
        if let Some(errors) = &settings.errors {
            tables = tables.and_then(|tables| tables.with_errors(errors));
        }
        Ok(Self { tables: tables.ok_or(Obstacle::Indistinct)?, width, shares, strata })
    }

    pub fn of(&self, place: usize) -> &[f64] {
        &self.shares[place * self.width..][..self.width]
    }

    fn error(&self, class: usize, assigned: usize) -> f64 {
        self.tables.errors[0][(class, assigned)]
    }

    pub fn table(&self) -> Vec<f64> {
        (0..self.width * self.width)
            .map(|at| self.error(at / self.width, at % self.width))
            .collect()
    }

    pub fn sizes(&self, places: impl Iterator<Item = usize>, cases: &Cases) -> Vec<f64> {
        let mut sizes = vec![0.0; self.width];
        places.for_each(|place| add_scaled(&mut sizes, cases.all[place].weight, self.of(place)));
        sizes
    }

    fn entry<'a>(&'a self, first: &'a FirstStep, place: usize) -> Entry<'a> {
        (self.strata.of_row[place], first.weight(place), first.posterior(place), self.of(place))
    }

    pub fn estimate(
        &self,
        first: &FirstStep,
        columns: &Columns,
        settings: &Settings,
    ) -> Result<Estimates, Obstacle> {
        match settings.method {
            Method::Weighted => self.by_weights(first, columns, settings),
            _ => self.by_likelihood(first, columns, settings),
        }
    }

    /// Beside covariates, the default method takes only the outcomes from this.
    pub fn by_weights(
        &self,
        first: &FirstStep,
        columns: &Columns,
        settings: &Settings,
    ) -> Result<Estimates, Obstacle> {
        let stratum_of = |row: usize| self.strata.of_row[columns.used[row]];
        let assignment = |(row, &place): (usize, &usize)| (stratum_of(row), self.of(place));
        let mut shares = self.tables.weights(columns.used.iter().enumerate().map(assignment));
        // A table that was rounded leaves shares that do not quite sum to 1.
        let totals: Vec<f64> =
            (0..columns.used.len()).map(|row| shares.iter().map(|own| own[row]).sum()).collect();
        shares
            .iter_mut()
            .for_each(|own| own.iter_mut().zip(&totals).for_each(|(share, total)| *share /= total));
        let weights: Vec<f64> =
            columns.weights.iter().zip(&totals).map(|(weight, total)| weight * total).collect();
        let terms =
            if settings.method == Method::Evidence { 1 } else { columns.basis.columns.len() };
        let rows = rows_of(&shares, &weights, &columns.basis.columns[..terms]);
        with_weighted_outcomes(columns, settings.has_varying_slopes, |outcomes| {
            let step = Step::fit(&rows, outcomes, columns, first.monitor)?;
            let slopes = self.tables.weighted_slopes(&step, &weights, stratum_of);
            self.conclude(first, (&step, columns, settings), &slopes, |row| [(row, totals[row])])
        })
    }

    /// A case that is spread over the classes has a row for each assignment.
    fn by_likelihood(
        &self,
        first: &FirstStep,
        columns: &Columns,
        settings: &Settings,
    ) -> Result<Estimates, Obstacle> {
        let (width, copies) = (self.width, if settings.is_modal { 1 } else { self.width });
        let of_case = |&place: &usize| {
            let shares = self.of(place).iter().copied().enumerate();
            shares.filter(|&(_, share)| !settings.is_modal || share > 0.0)
        };
        let assignments: Vec<(usize, f64)> = columns.used.iter().flat_map(of_case).collect();
        let log_error = |k, s| self.error(k, s).max(LEAST_PROBABILITY).ln();
        let evidence: Vec<Vec<f64>> = (0..width)
            .map(|k| assignments.iter().map(|&(s, _)| log_error(k, s)).collect())
            .collect();
        let repeat = |column: &Vec<f64>| -> Vec<f64> {
            column.iter().flat_map(|&x| std::iter::repeat_n(x, copies)).collect()
        };
        let weights: Vec<f64> = repeat(&columns.weights)
            .iter()
            .zip(&assignments)
            .map(|(weight, own)| weight * own.1)
            .collect();
        let rows =
            rows_of(&evidence, &weights, &Vec::from_iter(columns.basis.columns.iter().map(repeat)));
        let mut outcomes = Outcomes::new(columns, settings.has_varying_slopes);
        outcomes.extra_rows = copies - 1;
        let step = Step::fit(&rows, outcomes, columns, first.monitor)?;
        let (size, new_state) =
            (step.size(), || (step.responder(), Response::zeros(width, step.size())));
        let slopes = sum_rows(
            (weights.len(), width * width * size),
            new_state,
            |(respond, response), row, sums| {
                respond(row, response);
                for (k, slopes) in response.slopes.chunks_exact(size).enumerate() {
                    let (assigned, error) = (assignments[row].0, self.error(k, assignments[row].0));
                    let scale = if error > 1e-100 { weights[row] / error } else { 0.0 };
                    add_scaled(&mut sums[(k * width + assigned) * size..][..size], scale, slopes);
                }
            },
        );
        let rows_of_case =
            |row: usize| (row * copies..(row + 1) * copies).map(|at| (at, assignments[at].1));
        self.conclude(
            first,
            (&step, columns, settings),
            &self.tables.through_counts(slopes),
            rows_of_case,
        )
    }

    /// `slopes` are the equations' derivatives in the table's counts. `rows_of_case` gives the step's
    /// rows, with their shares, for one of the model's cases.
    fn conclude<Rows: IntoIterator<Item = (usize, f64)>>(
        &self,
        first: &FirstStep,
        (step, columns, settings): (&Step, &Columns, &Settings),
        slopes: &[f64],
        rows_of_case: impl Fn(usize) -> Rows + Sync,
    ) -> Result<Estimates, Obstacle> {
        let (size, rows_of_case) = (step.size(), &rows_of_case);
        let is_stacked = settings.method == Method::Evidence;
        let dependence = if is_stacked { Dependence::Tables } else { Dependence::Posteriors };
        let meat = first.covariance_of((size, columns), dependence, || {
            let (mut respond, mut of_row) = (step.responder(), Response::zeros(self.width, size));
            Box::new(move |place, response| {
                for (row, share) in columns.row(place).into_iter().flat_map(rows_of_case) {
                    respond(row, &mut of_row);
                    add_scaled(&mut response.own, share, &of_row.own);
                }
                respond_through(slopes, self.entry(first, place), response, &mut of_row.own);
                add_scaled(&mut response.own, f64::from(is_stacked), &of_row.own);
            })
        });
        step.estimates(columns, settings.reference, meat)
    }

    /// Whether the share of correct assignments differs from the table's with the model's columns.
    pub fn are_errors_unequal(&self, first: &FirstStep, columns: &Columns) -> bool {
        let strata = Strata::along(first, &columns.used, columns.all(), CHECKED_STRATA);
        let design = strata.with(&columns.basis.columns[..1]).columns;
        let rows = rows_of(&first.evidence(&columns.used), &columns.weights, &design);
        let Some((model, local)) = climb(&rows, Outcomes::none(), first.monitor) else {
            return false;
        };
        let Ok(posteriors) = Pass::new(&model, self.width, first.monitor).posteriors(&local) else {
            return false;
        };
        let excess = |row: usize| -> f64 {
            let (posterior, assignment) =
                (&posteriors[row * self.width..], self.of(columns.used[row]));
            (0..self.width).map(|k| posterior[k] * (assignment[k] - self.error(k, k))).sum()
        };
        let write = |_: &mut (), place: usize, out: &mut [f64]| {
            out.fill(0.0);
            columns.row(place).into_iter().for_each(|row| out[strata.of_row[row]] = excess(row));
        };
        let squares = crate::inference::scores::sum_squares(
            first.cases,
            strata.count,
            first.monitor,
            || (),
            write,
        )
        .0;
        let (mut sums, mut sizes) = (vec![0.0; strata.count], vec![0.0; strata.count]);
        for (row, (&stratum, weight)) in strata.of_row.iter().zip(&columns.weights).enumerate() {
            sums[stratum] += weight * excess(row);
            sizes[stratum] += weight;
        }
        let statistic = sums
            .iter()
            .enumerate()
            .map(|(at, sum)| sum * sum / squares[(at, at)].max(1e-100))
            .sum();
        // The strata were chosen with the help of all the columns.
        let degrees = strata.count + columns.all().count() - 2;
        sums.iter().zip(sizes).any(|(sum, size)| sum.abs() > VISIBLE_GAP * size)
            && chi_square_sum_tail(statistic, &vec![1.0; degrees]) < VISIBLE_LEVEL
    }
}
