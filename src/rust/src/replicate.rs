//! The bootstrap test, and resampling.

use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::{Parameters, Stated};
use crate::problem::{self, Problem};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::data::Cases;
use latentmix_core::replicate::lrt::{Replicate, Test};
use latentmix_core::replicate::resample::{Resampling, Scheme};
use rayon::prelude::*;

/// The replicates of each of `tests`, which hold a `model`, the `parameters` of its smaller fit
/// and the observed `statistic`.
pub fn bootstrap_lrt<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<F>::new(request)?;
    let (replicates, stream) = (request.count("replicates")?, problem::stream(request)?);
    let skipped = request.optional("skipped", Fields::count)?.unwrap_or(0);
    let stop_at_level = request.optional("stop_at_level", Fields::number)?;
    let read_test = |fields: &Fields| {
        let test =
            Test { observed: fields.number("statistic")?, skipped, replicates, stop_at_level };
        Ok((test, Stated::read(fields)?))
    };
    let tests = request.lists("tests")?.into_iter().map(read_test).collect::<Outcome<Vec<_>>>()?;
    let results = job.run(|monitor| {
        monitor.plan(tests.len() * replicates);
        let (data, mut results) = (problem.data(), Vec::new());
        for (test, null) in tests {
            let (model, null) = problem.fit(&null, &data)?;
            results.push(test.run(&model, &null, stream, monitor));
        }
        Ok(results)
    })?;
    let to_r = |rows: &Vec<Replicate>| {
        list!(
            statistics =
                rows.iter().map(|row| row.ok().map(|found| found.unwrap_or(0.0))).collect_robj(),
            collapsed = rows.iter().filter(|row| matches!(row, Ok(None))).count() as i32
        )
    };
    Ok(List::from_values(results.iter().map(to_r)).into())
}

/// Refits of `model`, from `parameters`, to data resampled as `kind` says: their
/// `parameters` or, with `wants_reports`, their `reports`.
pub fn resample<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stream) = (Problem::<F>::new(request)?, problem::stream(request)?);
    let (stated, wants_reports) = (Stated::read(request)?, request.is_set("wants_reports")?);
    let resampling = Resampling {
        scheme: match request.text("kind")?.as_str() {
            "wlbs" => Scheme::Weights,
            "pb" => Scheme::Parametric,
            "jk" => Scheme::Jackknife,
            _ => Scheme::Rows,
        },
        skipped: request.optional("skipped", Fields::count)?.unwrap_or(0),
        replicates: request.count("replicates")?,
        attempts: request.count("attempts")?,
        control: problem::control(request)?,
    };
    let (refits, parameters, reports) = job.run(|monitor| {
        let data = problem.data();
        let (model, fitted) = problem.fit(&stated, &data)?;
        let refits =
            resampling.run(&model, &fitted, &Cases::new(&data, &problem.input), stream, monitor);
        let mixtures = || refits.iter().filter_map(|refit| refit.mixture.as_ref());
        let reported = Vec::from_iter(mixtures().filter(|_| wants_reports));
        let reports: Vec<f64> =
            reported.par_iter().flat_map_iter(|own| model.report_fit(own)).collect();
        let parameters = Parameters::of(&model.component, mixtures().filter(|_| !wants_reports));
        Ok((refits, parameters, reports))
    })?;
    let is_fitted = refits.iter().map(|refit| refit.mixture.is_some()).collect_robj();
    let failures = refits.iter().map(|refit| refit.failures).sum::<usize>() as f64;
    Ok(list!(
        parameters = parameters.to_r(),
        reports = reports,
        is_fitted = is_fitted,
        failures = failures
    )
    .into())
}
