//! The bridge between R and the numerical core. It converts values and holds no statistics.
//!
//! Each function takes a list that the R code has already checked, and returns `list(value = )`
//! or `list(error = , message = )`: see [`job::guarded`].

mod fit;
mod inference;
mod job;
mod partition;
mod problem;
mod read;
mod replicate;
mod write;

use extendr_api::prelude::*;

/// Runs one of the engine's tasks. `poll(done, planned)` is called while it works, and stops it
/// by returning anything but `TRUE`.
#[extendr]
fn run_engine(task: &str, request: Robj, poll: Robj) -> Robj {
    job::guarded(|| {
        let request =
            read::Fields::new(&request).ok_or(job::Failure::Request("not a list".into()))?;
        let job = job::Job::new(&request, poll)?;
        match task {
            "search" => fit::search(&request, &job),
            "climb" => fit::climb(&request, &job),
            "posterior" => fit::posterior(&request, &job),
            "simulate" => replicate::simulate(&request, &job),
            "bootstrap_lrt" => replicate::bootstrap_lrt(&request, &job),
            "resample" => replicate::resample(&request, &job),
            "information" => inference::information(&request, &job),
            "is_nested" => inference::is_nested(&request),
            "agglomerate" => partition::agglomerate(&request, &job),
            "assign" => partition::assign(&request),
            _ => Err(job::Failure::Request(format!("unknown task `{task}`"))),
        }
    })
}

extendr_module! {
    mod latentmix;
    fn run_engine;
}
