//! The tasks that simulate.

use crate::job::{Job, Outcome};
use crate::problem::{self, Problem};
use crate::read::Fields;
use crate::write;
use extendr_api::prelude::*;
use latentmix_core::replicate::Sample;
use latentmix_core::replicate::lrt::{Replicate, Test};
use latentmix_core::replicate::resample::{Resampling, Scheme};

/// `samples` samples of `rows` rows from `parameters`.
pub fn simulate(request: &Fields, job: &Job) -> Outcome {
    let mixture = problem::mixture(request.list("parameters")?)?;
    let shape = (request.count("rows")?, mixture.classes[0].mean.len());
    let (count, stream) = (request.count("samples")?, problem::stream(request)?);
    let covariates = request.optional("covariates", Fields::columns)?.unwrap_or_default();
    let samples = job.run(|monitor| {
        let draw = |index| {
            Ok(Sample::draw(&mixture, &covariates, shape, &mut stream.index(index).generator())?)
        };
        (0..count).take_while(|_| !monitor.is_cancelled()).map(draw).collect::<Outcome<Vec<_>>>()
    })?;
    let to_r = |sample: Sample| {
        let classes = sample.classes.iter().map(|&class| class as i32 + 1).collect_robj();
        list!(columns = List::from_values(sample.columns), classes = classes)
    };
    Ok(List::from_values(samples.into_iter().map(to_r)).into())
}

/// The replicates of each of `tests`, which hold a `model`, the `parameters` of its smaller fit
/// and the observed `statistic`.
pub fn bootstrap_lrt(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::new(request)?;
    let (replicates, stream) = (request.count("replicates")?, problem::stream(request)?);
    let stop_at_level = request.optional("stop_at_level", Fields::number)?;
    let read_test = |fields: &Fields| {
        let test = Test { observed: fields.number("statistic")?, replicates, stop_at_level };
        Ok((test, fields.text("model")?, problem::mixture(fields.list("parameters")?)?))
    };
    let tests = request.lists("tests")?.into_iter().map(read_test).collect::<Outcome<Vec<_>>>()?;
    let results = job.run(|monitor| {
        monitor.plan(tests.len() * replicates);
        let (data, mut results) = (problem.data(), Vec::new());
        for (test, code, null) in tests {
            let model = problem.model(&code, &data)?;
            results.push(test.run(&model, &model.component.adopt(null), stream, monitor));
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

/// Refits of `model`, from `parameters`, to data resampled as `kind` says.
pub fn resample(request: &Fields, job: &Job) -> Outcome {
    let (problem, stream) = (Problem::new(request)?, problem::stream(request)?);
    let (code, fitted) = (request.text("model")?, problem::mixture(request.list("parameters")?)?);
    let resampling = Resampling {
        scheme: match request.text("kind")?.as_str() {
            "wlbs" => Scheme::Weights,
            "pb" => Scheme::Parametric,
            "jk" => Scheme::Jackknife,
            _ => Scheme::Rows,
        },
        replicates: request.count("replicates")?,
        attempts: request.count("attempts")?,
        control: problem::control(request)?,
    };
    let refits = job.run(|monitor| {
        let data = problem.data();
        let model = problem.model(&code, &data)?;
        Ok(resampling.run(
            &model,
            &model.component.adopt(fitted),
            &problem.units(&data),
            stream,
            monitor,
        ))
    })?;
    let mixtures: Vec<_> = refits.iter().filter_map(|refit| refit.mixture.as_ref()).collect();
    let is_fitted = refits.iter().map(|refit| refit.mixture.is_some()).collect_robj();
    let failures = refits.iter().map(|refit| refit.failures).sum::<usize>() as f64;
    Ok(list!(parameters = write::parameters(&mixtures), is_fitted = is_fitted, failures = failures)
        .into())
}
