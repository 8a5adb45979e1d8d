//! The tasks whose names begin with `mclust_`, which serve that interface's helpers.

use crate::job::{Failure, Job, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::diagnostics::extremes;
use latentmix_core::linalg::Symmetric;
use latentmix_core::{agreement, imputation};

pub fn run(task: &str, request: &Fields, job: &Job) -> Outcome {
    match task {
        "mclust_rand_index" => {
            let (first, second) = (request.counts("first")?, request.counts("second")?);
            Ok(agreement::adjusted_rand_index(&first, &second).into())
        }
        "mclust_impute" => impute(request),
        "mclust_extremes" => {
            let columns = request.columns("columns")?;
            Ok(job.run(|_| Ok(extremes::of_columns(&columns)))?.concat().into())
        }
        "mclust_share_extremes" => {
            let columns = request.columns("columns")?;
            Ok(job.run(|_| Ok(extremes::of_shares(&columns)))?.into())
        }
        _ => Err(Failure::unknown_task(task)),
    }
}

fn impute(request: &Fields) -> Outcome {
    let (columns, draws) = (request.columns("columns")?, request.columns("draws")?);
    let covariance = Symmetric::new(columns.len(), request.numbers("covariance")?.to_vec());
    let filled = imputation::impute(&columns, &draws, &covariance);
    let filled = filled.ok_or_else(|| Failure::Request("the covariance is singular".into()))?;
    Ok(List::from_values(filled).into())
}
