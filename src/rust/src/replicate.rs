//! The tasks that simulate.

use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::Parameters;
use crate::problem::{self, Problem};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::replicate::lrt::{Replicate, Test};
use latentmix_core::replicate::resample::{Resampling, Scheme};
use latentmix_core::replicate::{Frame, Sample};

/// `samples` samples from `parameters`, for the `rows`, `covariates` and `given` of `frame`.
pub fn simulate<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, code) = (Problem::<F>::new(request)?, request.text("model")?);
    let (parameters, frame) =
        (Parameters::read(request.list("parameters")?)?, request.list("frame")?);
    let (count, stream) = (request.count("samples")?, problem::stream(request)?);
    let frame = Frame {
        rows: frame.count("rows")?,
        covariates: frame.optional("covariates", Fields::columns)?.unwrap_or_default(),
        given: frame.optional("given", Fields::columns)?.unwrap_or_default(),
        units: frame.optional("units", Fields::numbers)?,
    };
    let samples = job.run(|monitor| {
        let data = problem.data();
        let model = problem.model(&code, &data)?;
        let mixture = parameters.mixture(&model.component);
        let draw = |index| {
            Ok(Sample::draw(&model, &mixture, &frame, &mut stream.index(index).generator())?)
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
pub fn bootstrap_lrt<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<F>::new(request)?;
    let (replicates, stream) = (request.count("replicates")?, problem::stream(request)?);
    let skipped = request.optional("skipped", Fields::count)?.unwrap_or(0);
    let stop_at_level = request.optional("stop_at_level", Fields::number)?;
    let read_test = |fields: &Fields| {
        let test =
            Test { observed: fields.number("statistic")?, skipped, replicates, stop_at_level };
        Ok((test, fields.text("model")?, Parameters::read(fields.list("parameters")?)?))
    };
    let tests = request.lists("tests")?.into_iter().map(read_test).collect::<Outcome<Vec<_>>>()?;
    let results = job.run(|monitor| {
        monitor.plan(tests.len() * replicates);
        let (data, mut results) = (problem.data(), Vec::new());
        for (test, code, null) in tests {
            let model = problem.model(&code, &data)?;
            results.push(test.run(&model, &null.mixture(&model.component), stream, monitor));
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
pub fn resample<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stream) = (Problem::<F>::new(request)?, problem::stream(request)?);
    let (code, fitted) = (request.text("model")?, Parameters::read(request.list("parameters")?)?);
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
    let (refits, parameters) = job.run(|monitor| {
        let data = problem.data();
        let model = problem.model(&code, &data)?;
        let (fitted, units) = (fitted.mixture(&model.component), problem.units(&data));
        let refits = resampling.run(&model, &fitted, &units, stream, monitor);
        let mixtures = refits.iter().filter_map(|refit| refit.mixture.as_ref());
        let parameters = Parameters::of(&model.component, mixtures);
        Ok((refits, parameters))
    })?;
    let is_fitted = refits.iter().map(|refit| refit.mixture.is_some()).collect_robj();
    let failures = refits.iter().map(|refit| refit.failures).sum::<usize>() as f64;
    Ok(list!(parameters = parameters.to_r(), is_fitted = is_fitted, failures = failures).into())
}
