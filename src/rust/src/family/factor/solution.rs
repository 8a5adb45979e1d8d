//! What follows from a `family` and its `values`, which are slots by classes.

use super::{matrix, or_na};
use crate::family::Family;
use crate::job::{Failure, Job, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::factor::{Factor, Specification, Step, delta_method};
use latentmix_core::component::gaussian::Normal;
use latentmix_core::linalg::Symmetric;

/// Each class's values, with the moments of its covariates from `given`.
fn classes<'a>(request: &'a Fields, model: &Specification) -> Outcome<Vec<(&'a [f64], Normal)>> {
    let class = |(values, given): (&'a [f64], &Fields)| {
        let mean = given.numbers("center")?.to_vec();
        let covariance = Symmetric::new(mean.len(), given.numbers("cov")?.to_vec());
        Ok((values, Normal::new(mean, covariance)))
    };
    let values = request.numbers("values")?.chunks_exact(model.slots.len());
    values.zip(request.lists("given")?).map(class).collect()
}

/// For each class: the nodes' `covariance` given the covariates, and their `regressions` on 1 and
/// the covariates.
pub fn nodes(request: &Fields) -> Outcome {
    let model = Factor::settings(request)?;
    let of_class = |values: &[f64]| {
        let [covariance, regressions] = model.node_matrices(values).map(|entries| {
            matrix(model.nodes, entries.len() / model.nodes, |i, j| entries[j * model.nodes + i])
        });
        list!(covariance = covariance, regressions = regressions)
    };
    Ok(List::from_values(request.numbers("values")?.chunks_exact(model.slots.len()).map(of_class))
        .into())
}

/// For each class: the `center` and `cov` of the indicators and covariates.
pub fn moments(request: &Fields) -> Outcome {
    let model = Factor::settings(request)?;
    let of_class = |(values, given): &(&[f64], Normal)| {
        let Normal { mean, covariance, .. } = model.joint_moments(values, model.indicators, given);
        let covariance = matrix(mean.len(), mean.len(), |i, j| covariance.at(i, j));
        list!(center = mean, cov = covariance)
    };
    Ok(List::from_values(classes(request, &model)?.iter().map(of_class)).into())
}

/// Slots by classes.
pub fn standardize(request: &Fields) -> Outcome {
    let model = Factor::settings(request)?;
    let of_class = |(values, given): &(&[f64], Normal)| model.standardize(values, given);
    let scaled: Vec<_> = classes(request, &model)?.iter().map(of_class).collect();
    Ok(matrix(model.slots.len(), scaled.len(), |slot, class| scaled[class][slot]))
}

/// In the same order, from a `root` of the values' covariance.
pub fn standardized_variances(request: &Fields, job: &Job) -> Outcome {
    let (model, root) = (Factor::settings(request)?, request.numbers("root")?);
    let (classes, width) = (classes(request, &model)?, model.slots.len());
    let variances: Vec<f64> = job.run(|monitor| {
        let of_class = |(k, (values, given)): (usize, &(&[f64], Normal))| {
            let own = root.chunks_exact(width).skip(k).step_by(classes.len());
            model.standardized_variances(values, given, own, monitor)
        };
        Ok(classes.iter().enumerate().flat_map(of_class).collect())
    })?;
    Ok(variances.into_iter().map(or_na).collect_robj())
}

/// The value and variance of a formula. Its `steps` are in postfix order, and those that are a
/// `"number"` or the place of an `"estimate"` have that in `operands`.
pub fn defined(request: &Fields) -> Outcome {
    let step = |(name, &operand): (&String, &f64)| match name.as_str() {
        "number" => Some(Step::Number(operand)),
        "estimate" => Some(Step::Estimate(operand as usize - 1)),
        "+" => Some(Step::Add),
        "-" => Some(Step::Subtract),
        "*" => Some(Step::Multiply),
        "/" => Some(Step::Divide),
        "^" => Some(Step::Power),
        "sqrt" => Some(Step::Sqrt),
        "exp" => Some(Step::Exp),
        "log" => Some(Step::Log),
        "abs" => Some(Step::Abs),
        _ => None,
    };
    let (names, operands) = (request.texts("steps")?, request.numbers("operands")?);
    let (estimates, covariance) = (request.numbers("estimates")?, request.numbers("covariance")?);
    let steps: Option<Vec<Step>> = names.iter().zip(operands).map(step).collect();
    let found = steps.and_then(|steps| delta_method(&steps, estimates, covariance));
    let found = found.ok_or_else(|| Failure::Request("not a formula".into()))?;
    Ok(found.into_iter().map(or_na).collect_robj())
}

/// Rows by factors, for the rows of `columns` and `given` with their `posterior`.
pub fn scores(request: &Fields, job: &Job) -> Outcome {
    let (model, columns) = (Factor::settings(request)?, request.columns("columns")?);
    let given = request.optional("given", Fields::columns)?.unwrap_or_default();
    let (values, posterior) = (request.numbers("values")?, request.numbers("posterior")?);
    let scores = job.run(|_| Ok(model.factor_scores(values, [&columns, &given], posterior)?))?;
    Ok(matrix(scores.nrows(), scores.ncols(), |row, factor| scores[(row, factor)]))
}
