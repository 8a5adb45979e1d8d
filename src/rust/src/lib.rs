//! The bridge between R and the numerical core. It converts values and holds no statistics.
//!
//! Each function takes a list that the R code has already checked, and returns `list(value = )`
//! or `list(error = , message = )`: see [`job::guarded`].

mod arrays;
mod diagnostics;
mod family;
mod fit;
mod inference;
mod job;
mod mclust;
mod monte_carlo;
mod parameters;
mod partition;
mod population;
mod problem;
mod read;
mod replicate;
mod steps;
mod study;
mod write;

use extendr_api::prelude::*;
use family::for_family;

/// Runs one of the engine's tasks. `poll(done, planned)` is called while it works, and stops it
/// by returning anything but `TRUE`.
#[extendr]
fn run_engine(task: &str, request: Robj, poll: Robj) -> Robj {
    job::guarded(|| {
        let request =
            read::Fields::new(&request).ok_or(job::Failure::Request("not a list".into()))?;
        let job = job::Job::new(&request, poll)?;
        match task {
            "search" => for_family!(request, fit::search(&request, &job)),
            "climb" => for_family!(request, fit::climb(&request, &job)),
            "extend" => for_family!(request, fit::extend(&request, &job)),
            "posterior" => for_family!(request, fit::posterior(&request, &job)),
            "log_likelihood" => for_family!(request, fit::log_likelihood(&request, &job)),
            "renumber" => for_family!(request, fit::renumber(&request, &job)),
            "parameters" => for_family!(request, fit::parameters(&request, &job)),
            "draw" => for_family!(request, population::draw(&request, &job)),
            "draw_matrix" => population::draw_matrix(&request, &job),
            "bootstrap_lrt" => for_family!(request, replicate::bootstrap_lrt(&request, &job)),
            "resample" => for_family!(request, replicate::resample(&request, &job)),
            "study" => for_family!(request, study::run(&request, &job)),
            "study_row" => for_family!(request, study::row_of_fit(&request, &job)),
            "study_seeds" => study::seeds(&request),
            "information" => for_family!(request, inference::information(&request, &job)),
            "covariance" => for_family!(request, inference::covariance(&request, &job)),
            "vuong" => for_family!(request, inference::vuong(&request, &job)),
            "chi_square_sum_tail" => inference::tail(&request),
            "separated_logits" => inference::separated(&request, &job),
            "criteria" => inference::criteria(&request),
            "intervals" => inference::intervals(&request),
            "lowest" => inference::lowest(&request),
            "design_effect" => inference::design_effect(&request),
            "relate" => for_family!(request, steps::relate(&request, &job)),
            "cross" => steps::cross(&request, &job),
            "independent_natural" => family::independent::natural(&request),
            "independent_pack" => family::independent::pack(&request),
            "independent_kinds" => family::independent::kinds(&request),
            "is_nested" => family::is_nested(&request),
            "auto_recordings" => family::auto::recordings(&request, &job),
            "auto_describe" => family::auto::describe(&request, &job),
            _ if task.starts_with("factor_") => family::factor::run(task, &request, &job),
            "agglomerate" => partition::agglomerate(&request, &job),
            "assign" => partition::assign(&request),
            _ if task.starts_with("diagnose_") => diagnostics::run(task, &request),
            _ if task.starts_with("monte_carlo_") => monte_carlo::run(task, &request),
            _ if task.starts_with("mclust_") => mclust::run(task, &request, &job),
            _ => Err(job::Failure::unknown_task(task)),
        }
    })
}

extendr_module! {
    mod latentmix;
    fn run_engine;
}
