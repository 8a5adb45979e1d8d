//! The tasks behind standard errors, criteria and tests.

use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::Stated;
use crate::problem::Problem;
use crate::read::Fields;
use crate::write::{matrix, or_na};
use extendr_api::prelude::*;
use latentmix_core::MatRef;
use latentmix_core::data::Cases;
use latentmix_core::inference::criteria::{self, Measures, SampleSize};
use latentmix_core::inference::{self, Covariance, Errors, Information, Vuong};
use latentmix_core::spec::Range;

pub fn errors(request: &Fields, name: &str) -> Outcome<Errors> {
    Ok(match request.text(name)?.as_str() {
        "observed" => Errors::Observed,
        "outer" => Errors::Outer,
        "expected" => Errors::Expected,
        _ => Errors::Robust,
    })
}

/// That of the reported parameters and, with `wants_root`, a root of that of the packed ones.
pub fn covariance<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::unguarded(request)?, Stated::read(request)?);
    let (errors, wants_root) = (errors(request, "errors")?, request.is_set("wants_root")?);
    let (whole, root, found) = job.run(|monitor| {
        let data = problem.data();
        let ((model, mixture), cases) =
            (problem.fit(&stated, &data)?, Cases::new(&data, &problem.input));
        let found = Covariance::new((&model, &mixture), &cases, errors, monitor)?;
        Ok((found.matrix(), wants_root.then(|| found.packed_root()), found))
    })?;
    Ok(list!(
        covariance = matrix(&whole),
        is_unidentified = found.is_unidentified,
        degrees = found.support.degrees,
        has_fallen_back = found.support.has_fallen_back,
        excess_trace = or_na(found.excess_trace),
        root = root.as_ref().map_or(r!(NULL), matrix)
    )
    .into())
}

/// The information `matrix` in free coordinates, and the reported parameters' `jacobian` in those.
pub fn information<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::unguarded(request)?, Stated::read(request)?);
    let errors = errors(request, "errors")?;
    let (own, jacobian) = job.run(|monitor| {
        let data = problem.data();
        let ((model, mixture), cases) =
            (problem.fit(&stated, &data)?, Cases::new(&data, &problem.input));
        let information = Information::new(&model, &mixture)?;
        Ok((information.matrix(errors, &cases, monitor)?, information.jacobian()))
    })?;
    Ok(list!(matrix = matrix(&own), jacobian = matrix(&jacobian)).into())
}

/// For the `larger` and `smaller` fits of one model: the reference distribution of their
/// `statistic`, and its adjustment for `added` parameters.
pub fn vuong<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<F>::unguarded(request)?;
    let (larger, smaller) =
        (Stated::read(request.list("larger")?)?, Stated::read(request.list("smaller")?)?);
    let (found, size) = job.run(|monitor| {
        let data = problem.data();
        let ((model, larger), cases) =
            (problem.fit(&larger, &data)?, Cases::new(&data, &problem.input));
        let smaller = smaller.parameters.mixture(&model.component);
        Ok((Vuong::new(&model, [&larger, &smaller], &cases, monitor)?, data.sample_size()))
    })?;
    let adjusted =
        Vuong::adjusted(request.number("statistic")?, request.number("added")?, size.cases);
    let (mean, sd) = found.moments();
    Ok(list!(
        mean = mean,
        sd = sd,
        weights = found.weights,
        is_singular = found.is_singular,
        adjusted = adjusted
    )
    .into())
}

pub fn tail(request: &Fields) -> Outcome {
    Ok(inference::chi_square_sum_tail(request.number("x")?, request.numbers("weights")?).into())
}

/// `contrasts` has a column for each of the `logits`.
pub fn separated(request: &Fields, job: &Job) -> Outcome {
    let (covariates, weights) = (request.columns("covariates")?, request.numbers("weights")?);
    let (logits, contrasts) = (request.numbers("logits")?, request.numbers("contrasts")?);
    let contrasts =
        MatRef::from_column_major_slice(contrasts, contrasts.len() / logits.len(), logits.len());
    Ok(job
        .run(|_| Ok(inference::separated_logits(&covariates, weights, logits, contrasts)))?
        .into())
}

/// Each criterion for the candidates whose measures are the `columns`, in the order of [`Measures`].
pub fn criteria(request: &Fields) -> Outcome {
    let (columns, design_effect) = (request.columns("columns")?, request.number("design_effect")?);
    let size = SampleSize { cases: request.number("n")?, design_effect };
    let of_candidate = |at: usize| {
        let [log_likelihood, parameter_count, class_count, entropy, one_class_log_likelihood] =
            std::array::from_fn(|column| columns[column][at]);
        Measures { log_likelihood, parameter_count, class_count, entropy, one_class_log_likelihood }
            .criteria(size)
    };
    let table: Vec<_> = (0..columns[0].len()).map(of_candidate).collect();
    let column = |(by, name): (usize, &'static str)| {
        (name, table.iter().map(|own| or_na(own[by])).collect_robj())
    };
    Ok(List::from_pairs(criteria::NAMES.into_iter().enumerate().map(column).collect::<Vec<_>>())
        .into())
}

/// The place of the lowest of `values`, among those for which `competes` is not 0 if there are any.
pub fn lowest(request: &Fields) -> Outcome {
    let pairs = request.numbers("values")?.iter().zip(request.numbers("competes")?);
    let found = criteria::lowest(pairs.map(|(&value, &competes)| (value, competes != 0.0)));
    Ok(found.map(|at| at as i32 + 1).into())
}

pub fn design_effect(request: &Fields) -> Outcome {
    Ok(criteria::design_effect(request.numbers("weights")?).into())
}

/// From the `columns` of estimates, variances, critical values and sizes, and each one's `range`.
pub fn intervals(request: &Fields) -> Outcome {
    let (columns, ranges) = (request.columns("columns")?, request.texts("range")?);
    let bounds = |(at, range): (usize, &String)| {
        let range = match range.as_str() {
            "unit" => Range::Unit,
            "positive" => Range::Positive,
            _ => Range::Real,
        };
        let [estimate, variance, critical, size] =
            std::array::from_fn(|column| columns[column][at]);
        inference::interval(estimate, variance, critical, size, range)
    };
    let bounds: Vec<_> = ranges.iter().enumerate().map(bounds).collect();
    let side = |at: usize| bounds.iter().map(|own| or_na(own[at])).collect_robj();
    Ok(List::from_pairs([("conf.low", side(0)), ("conf.high", side(1))]).into())
}
