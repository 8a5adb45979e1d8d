//! The tasks that make and match partitions. R counts from 1.

use crate::job::{Failure, Job, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::search;

/// The pairs of `groups` that `model` merges, in order, until `fewest` remain.
pub fn agglomerate(request: &Fields, job: &Job) -> Outcome {
    let columns = request.columns("columns")?;
    let groups: Vec<usize> = request.counts("groups")?.iter().map(|group| group - 1).collect();
    let settings = (request.text("model")?.parse()?, request.count("fewest")?);
    let merges =
        job.run(|monitor| Ok(search::agglomerate(&columns, &groups, settings, monitor)))?;
    Ok(merges.iter().flat_map(|&(i, j)| [i as i32 + 1, j as i32 + 1]).collect::<Vec<_>>().into())
}

/// The column for each row of the square matrix `costs` that makes the total least.
pub fn assign(request: &Fields) -> Outcome {
    let (costs, size) = (request.numbers("costs")?, request.count("size")?);
    let by_rows: Vec<f64> =
        (0..size * size).map(|at| costs[at % size * size + at / size]).collect();
    let columns = search::cheapest_assignment(&by_rows, size);
    let columns = columns.ok_or_else(|| Failure::Request("the costs are not finite".into()))?;
    Ok(columns.iter().map(|&column| column as i32 + 1).collect_robj())
}
