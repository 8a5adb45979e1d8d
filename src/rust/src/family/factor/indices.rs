//! The tests and fit indices of a factor analysis. `R/fit-indices.R` describes the fields.

use super::or_na;
use crate::job::{Job, Outcome};
use crate::problem::Problem;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::factor::{
    Comparison, Estimator, Factor, Group, Likelihood, NormalFit, Test, normal_trace, unseen_pairs,
};
use latentmix_core::component::gaussian::Normal;
use latentmix_core::linalg::Symmetric;

fn likelihood(fit: &Fields, trace: f64) -> Outcome<Likelihood> {
    let (log_likelihood, parameter_count) = (fit.number("loglik")?, fit.number("npar")?);
    Ok(Likelihood { log_likelihood, parameter_count, trace })
}

/// With a `job`, it has the trace that scaled tests need.
fn normal_fit(fit: &Fields, is_diagonal: bool, job: Option<&Job>) -> Outcome<NormalFit> {
    let parameters = fit.list("parameters")?;
    let mean = parameters.numbers("means")?.to_vec();
    let mut covariance = Symmetric::zeros(mean.len(), is_diagonal);
    covariance.assign(&Symmetric::new(mean.len(), parameters.numbers("covariances")?.to_vec()));
    let moments = Normal::new(mean, covariance);
    let input = crate::problem::input(fit)?;
    let trace = job.map(|job| job.run(|monitor| Ok(normal_trace(&moments, &input, monitor))));
    let trace = trace.transpose()?.unwrap_or(f64::NAN);
    Ok(NormalFit { moments, likelihood: likelihood(fit, trace)? })
}

fn group(fields: &Fields, job: Option<&Job>) -> Outcome<Group> {
    let given = fields.optional("given", Fields::list)?;
    Ok(Group {
        size: fields.number("size")?,
        joint: normal_fit(fields.list("joint")?, false, job)?,
        given: given.map(|given| normal_fit(given, false, job)).transpose()?,
        baseline: normal_fit(fields.list("baseline")?, true, job)?,
        unseen: unseen_pairs(&fields.list("joint")?.columns("columns")?),
    })
}

/// For each of the `tests`, which are `"standard"` or `"scaled"`: all that needs no distribution
/// function, and what R needs for the rest.
pub fn indices(request: &Fields, job: &Job) -> Outcome {
    let (problem, family) = (Problem::<Factor>::new(request)?, request.list("family")?);
    let trace = request.optional("trace", Fields::numbers)?.map(|trace| trace[0]);
    let group = |own| group(own, trace.map(|_| job));
    let comparison = Comparison {
        model: &problem.spec.settings,
        values: request.numbers("values")?,
        likelihood: likelihood(request, trace.unwrap_or(f64::NAN))?,
        groups: request.lists("groups")?.into_iter().map(group).collect::<Outcome<_>>()?,
    };
    let has_rows = family.flag("has_rows")?;
    let test = |name: &String| match problem.spec.settings.options.estimator {
        Estimator::MaximumLikelihood => Ok(comparison.likelihood_test(name == "scaled")),
        Estimator::LeastSquares => {
            job.run(|_| Ok(comparison.least_squares_test(&problem.data(), has_rows)))
        }
    };
    let tests: Vec<Test> = request.texts("tests")?.iter().map(test).collect::<Outcome<_>>()?;
    let column = |value: &dyn Fn(&Test) -> f64| tests.iter().map(value).map(or_na).collect_robj();
    let group_size = comparison.group_size(request.number("n")?);
    let srmr = comparison.srmr(family.flag("has_means")?);
    Ok(list!(
        chisq = column(&|test| test.model.chi_square),
        df = column(&|test| test.model.degrees),
        scaling = column(&|test| test.model.scaling),
        CFI = column(&Test::cfi),
        TLI = column(&Test::tli),
        RMSEA = column(&|test| test.rmsea(group_size)),
        SRMR = column(&|_| srmr),
        stretch = column(&|test| test.stretch),
        group_size = group_size
    )
    .into())
}
