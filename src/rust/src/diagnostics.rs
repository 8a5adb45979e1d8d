//! The tasks whose names begin with `diagnose_`.

use crate::arrays::{column, matrix, positions, positions_to_r};
use crate::job::{Failure, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::diagnostics::categories::{self, Item};
use latentmix_core::diagnostics::dependence::{self, Dependence};
use latentmix_core::diagnostics::identification::{LatentClasses, Variable};
use latentmix_core::diagnostics::{Classified, correlations, levels, separation};

pub fn run(task: &str, request: &Fields) -> Outcome {
    match task {
        "diagnose_rank" => rank(request),
        "diagnose_pairs" => pairs(request),
        "diagnose_patterns" => patterns(request),
        "diagnose_correlations" => correlations(request),
        "diagnose_dependence" => dependence(request),
        "diagnose_levels" => levels(request),
        "diagnose_separation" => separation(request),
        _ => Err(Failure::unknown_task(task)),
    }
}

/// `NULL` unless the rank is less than `npar`. `sizes` are numbers of levels, or of trials.
fn rank(request: &Fields) -> Outcome {
    let variable = |(kind, &size): (&String, &f64)| match kind.as_str() {
        "categorical" => Variable::Categorical { levels: size as usize },
        _ => Variable::Binomial { trials: size as usize },
    };
    let (kinds, sizes) = (request.texts("kinds")?, request.numbers("sizes")?);
    let model = LatentClasses {
        variables: &kinds.iter().zip(sizes).map(variable).collect::<Vec<_>>(),
        class_count: request.count("classes")?,
        parameter_count: request.count("npar")?,
        covariates: &request.optional("covariates", Fields::columns)?.unwrap_or_default(),
        weights: request.optional("weights", Fields::numbers)?.unwrap_or_default(),
    };
    Ok(model.deficient_rank().map_or(().into(), |rank| (rank as i32).into()))
}

fn classified(request: &Fields) -> Outcome<Classified<'_>> {
    let rows = request.list("rows")?;
    Ok(Classified { weights: rows.numbers("weights")?, posterior: rows.numbers("posterior")? })
}

fn items(request: &Fields) -> Outcome<Vec<Item<'_>>> {
    let items = request.list("items")?;
    let parts = items.columns("columns")?.into_iter().zip(items.columns("codes")?);
    let item = |((column, codes), probabilities)| Item { column, codes, probabilities };
    Ok(parts.zip(items.columns("probabilities")?).map(item).collect())
}

fn pairs(request: &Fields) -> Outcome {
    let pairs = categories::bivariate_residuals(&items(request)?, classified(request)?);
    Ok(list!(
        first = positions_to_r(pairs.iter().map(|pair| pair.first)),
        second = positions_to_r(pairs.iter().map(|pair| pair.second)),
        statistic = pairs.iter().map(|pair| pair.statistic).collect_robj(),
        df = pairs.iter().map(|pair| pair.df).collect_robj(),
        residual = pairs.iter().map(|pair| pair.residual()).collect_robj()
    )
    .into())
}

fn patterns(request: &Fields) -> Outcome {
    let (weights, log_density) = (request.numbers("weights")?, request.numbers("log_density")?);
    Ok(categories::pattern_fit(&items(request)?, weights, log_density, request.number("n")?)
        .to_vec()
        .into())
}

fn correlations(request: &Fields) -> Outcome {
    let (shares, covariance) = (request.numbers("shares")?, request.numbers("covariance")?);
    let deviations = matrix(request, "deviations", covariance.len().isqrt())?;
    let pairs = correlations::correlations(&deviations, shares, covariance);
    Ok(list!(
        first = positions_to_r(pairs.iter().map(|pair| pair.first)),
        second = positions_to_r(pairs.iter().map(|pair| pair.second)),
        observed = column(&pairs, |pair| pair.observed),
        implied = column(&pairs, |pair| pair.implied),
        residual = column(&pairs, |pair| pair.residual())
    )
    .into())
}

/// `NULL` if the columns are independent, and no positions if that cannot be told.
fn dependence(request: &Fields) -> Outcome {
    Ok(match dependence::dependence(&request.columns("columns")?) {
        Dependence::Absent => ().into(),
        Dependence::Unknown => positions_to_r([]),
        Dependence::Among(columns) => positions_to_r(columns),
    })
}

fn levels(request: &Fields) -> Outcome {
    let (proportions, means) = (request.numbers("proportions")?, request.numbers("means")?);
    Ok(levels::differ_only_in_level(proportions, means, request.numbers("covariances")?).into())
}

fn separation(request: &Fields) -> Outcome {
    let rows = classified(request)?;
    let predictors: Vec<_> =
        request.numbers("predictors")?.chunks_exact(rows.weights.len()).collect();
    let varying = positions(request.optional("varying", Fields::numbers)?.unwrap_or_default());
    let variances = request.numbers("variances")?;
    Ok(separation::separated_coefficients(&predictors, &varying, variances, rows).into())
}
