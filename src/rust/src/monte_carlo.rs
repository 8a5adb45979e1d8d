//! The tasks whose names begin with `monte_carlo_`. Their matrices are replications by terms, and
//! their results are columns of a study's summary.

use crate::arrays::{column, matrix, positions};
use crate::job::{Failure, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::monte_carlo::efficiency::{self, Analysis};
use latentmix_core::monte_carlo::recovery::{self, Term};
use latentmix_core::monte_carlo::{Estimate, Moments, metamodel, rate};

pub fn run(task: &str, request: &Fields) -> Outcome {
    let table = match task {
        "monte_carlo_rates" => rates(request),
        "monte_carlo_recovery" => recovery(request),
        "monte_carlo_deviations" => deviations(request),
        "monte_carlo_rmsd" => rmsd(request),
        "monte_carlo_efficiency" => efficiency(request),
        "monte_carlo_metamodel" => metamodel(request),
        _ => Err(Failure::unknown_task(task)),
    }?;
    Ok(List::from_pairs(table.0).into())
}

#[derive(Default)]
struct Table(Vec<(String, Robj)>);

impl Table {
    fn numbers<T>(mut self, name: &str, rows: &[T], number: impl Fn(&T) -> f64) -> Self {
        self.0.push((name.into(), column(rows, number)));
        self
    }

    fn estimates<T>(self, name: &str, rows: &[T], estimate: impl Fn(&T) -> Estimate) -> Self {
        let table = self.numbers(name, rows, |row| estimate(row).value);
        table.numbers(&format!("{name}_mcse"), rows, |row| estimate(row).error)
    }

    fn counts<T>(mut self, name: &str, rows: &[T], count: impl Fn(&T) -> usize) -> Self {
        self.0.push((name.into(), rows.iter().map(|row| count(row) as i32).collect_robj()));
        self
    }
}

/// Each of `outcomes` is a matrix of ones, zeros and NA, with `width` columns.
fn rates(request: &Fields) -> Outcome<Table> {
    let mut table = Table::default();
    for name in request.texts("names")? {
        let columns = matrix(request.list("outcomes")?, &name, request.count("width")?)?;
        table = table.estimates(&name, &columns, |outcomes| {
            rate(outcomes.iter().filter(|value| !value.is_nan()).map(|&value| value > 0.0))
        });
    }
    Ok(table)
}

fn recovery(request: &Fields) -> Outcome<Table> {
    let (truth, is_signed) = (request.numbers("truth")?, request.numbers("is_signed")?);
    let (interval, critical) = (request.list("interval")?, request.number("critical")?);
    let Analysis { estimates, errors } = analysis(request.list("values")?, truth.len())?;
    let lower = matrix(interval, "conf.low", truth.len())?;
    let upper = matrix(interval, "conf.high", truth.len())?;
    let term = |at: usize| Term {
        truth: truth[at],
        estimates: estimates[at],
        errors: errors[at],
        lower: lower[at],
        upper: upper[at],
        is_signed: is_signed[at] > 0.0,
    };
    let terms: Vec<_> = (0..truth.len()).map(|at| term(at).recovery(critical)).collect();
    Ok(Table::default()
        .numbers("estimate", &terms, |term| term.estimates.mean)
        .estimates("bias", &terms, |term| term.bias)
        .estimates("relative_bias", &terms, |term| term.relative_bias)
        .estimates("sd", &terms, |term| term.estimates.sd_with_error())
        .estimates("mean_se", &terms, |term| term.mean_se)
        .estimates("rmse", &terms, |term| term.rmse)
        .estimates("coverage", &terms, |term| term.coverage)
        .estimates("type_1_error", &terms, |term| term.type_1_error)
        .estimates("power", &terms, |term| term.power)
        .counts("tested", &terms, |term| term.tested)
        .counts("used", &terms, |term| term.estimates.count))
}

/// A row for each replication.
fn deviations(request: &Fields) -> Outcome<Table> {
    let (truth, count) = (request.numbers("truth")?, request.count("replications")?);
    let estimates = matrix(request, "estimate", truth.len())?;
    Ok(Table::default()
        .numbers("bias", &recovery::mean_deviations(&estimates, truth, count), |&bias| bias)
        .numbers("rmsd", &recovery::rms_deviations(&estimates, truth, count), |&rmsd| rmsd))
}

fn rmsd(request: &Fields) -> Outcome<Table> {
    let row = [Moments::of(request.numbers("rmsd")?.iter().copied())];
    Ok(Table::default()
        .estimates("rmsd", &row, |rmsd| rmsd.mean_with_error())
        .numbers("sd", &row, |rmsd| rmsd.sd())
        .counts("used", &row, |rmsd| rmsd.count))
}

fn analysis(fields: &Fields, terms: usize) -> Outcome<Analysis<'_>> {
    let estimates = matrix(fields, "estimate", terms)?;
    Ok(Analysis { estimates, errors: matrix(fields, "std.error", terms)? })
}

fn efficiency(request: &Fields) -> Outcome<Table> {
    let read = |name| analysis(request.list(name)?, request.count("terms")?);
    let row = [efficiency::efficiency(&read("own")?, &read("reference")?)];
    Ok(Table::default()
        .estimates("are", &row, |row| row.asymptotic)
        .estimates("empirical_re", &row, |row| row.empirical)
        .counts("tested", &row, |row| row.tested)
        .counts("used", &row, |row| row.used))
}

fn metamodel(request: &Fields) -> Outcome<Table> {
    let read = |name| -> Outcome<Vec<_>> {
        Ok(request.columns(name)?.into_iter().map(positions).collect())
    };
    let rows =
        metamodel::metamodel(request.numbers("values")?, &read("factors")?, &read("effects")?);
    Ok(Table::default()
        .numbers("df", &rows, |row| row.df as f64)
        .numbers("sum_of_squares", &rows, |row| row.squares)
        .numbers("statistic", &rows, |row| row.statistic)
        .numbers("eta_squared", &rows, |row| row.eta_squared)
        .numbers("partial_eta_squared", &rows, |row| row.partial_eta_squared))
}
