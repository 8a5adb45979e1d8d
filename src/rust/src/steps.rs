//! The tasks that relate a fit's classes to other columns. `R/three-step-plan.R` describes a plan.

use crate::family::Family;
use crate::job::{Failure, Job, Outcome};
use crate::parameters::Stated;
use crate::problem::Problem;
use crate::read::Fields;
use crate::write::{from_one, matrix, or_na};
use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::data::Input;
use latentmix_core::inference::steps::{self, Method, Obstacle, Part, Plan, Related, Settings};

/// A plan without its columns.
pub struct Outline {
    settings: Settings,
    level_counts: Vec<usize>,
}

impl Outline {
    pub fn read(plan: &Fields) -> Outcome<Self> {
        let settings = Settings {
            method: match plan.text("method")?.as_str() {
                "ML" => Method::MaximumLikelihood,
                "BCH" => Method::Weighted,
                "DIF" => Method::Direct,
                _ => Method::Evidence,
            },
            is_modal: plan.text("assignment")? == "modal",
            is_corrected: plan.text("se")? == "corrected",
            has_varying_slopes: plan
                .optional("slopes", Fields::text)?
                .is_some_and(|own| own == "varying"),
            reference: plan.optional("reference", Fields::count)?.map(|class| class - 1),
            errors: plan.optional("errors", Fields::numbers)?.map(<[f64]>::to_vec),
        };
        Ok(Self { settings, level_counts: plan.counts("level_counts")? })
    }

    pub fn with<'a>(&'a self, covariates: Vec<&'a [f64]>, outcomes: Vec<&'a [f64]>) -> Plan<'a> {
        let outcome = |(values, &level_count)| steps::Outcome { values, level_count };
        let outcomes = outcomes.into_iter().zip(&self.level_counts).map(outcome).collect();
        Plan { settings: &self.settings, covariates, outcomes }
    }

    pub fn of_columns<'a>(&'a self, plan: &'a Fields) -> Outcome<Plan<'a>> {
        Ok(self.with(plan.columns("covariates")?, plan.columns("outcomes")?))
    }
}

/// The `parts` of the `plan`, or its `obstacle`.
pub fn relate<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::unguarded(request)?, Stated::read(request)?);
    let outline = Outline::read(request.list("plan")?)?;
    let plan = outline.of_columns(request.list("plan")?)?;
    let related = job.run(|monitor| {
        let data = problem.data();
        let (model, mixture) = problem.fit(&stated, &data)?;
        Ok(steps::relate((&model, &mixture), &problem.input, &plan, monitor))
    })?;
    let Related { errors, case_count, parts } = match related {
        Ok(related) => related,
        Err(obstacle) => return Ok(list!(obstacle = obstacle_to_r(obstacle)).into()),
    };
    let to_r = |part: Part| {
        list!(
            values = part.estimates.values,
            covariance = matrix(&part.estimates.covariance),
            is_unidentified = part.estimates.is_unidentified,
            rows = from_one(&part.inputs),
            class_sizes = part.class_sizes,
            cluster_count = part.cluster_count.unwrap_or(0) as i32,
            has_unequal_errors = part.has_unequal_errors
        )
    };
    let parts = List::from_values(parts.into_iter().map(to_r));
    Ok(list!(errors = errors, case_count = case_count as i32, parts = parts).into())
}

pub fn obstacle_to_r(obstacle: Obstacle) -> Robj {
    let (kind, at, class) = match obstacle {
        Obstacle::Indistinct => ("indistinct", 0, 0),
        Obstacle::Fit(_) | Obstacle::Undetermined => ("undetermined", 0, 0),
        Obstacle::Unbounded(model) => ("unbounded", model, 0),
        Obstacle::Dependent(model) => ("dependent", model, 0),
        Obstacle::OneCluster(model) => ("one_cluster", model, 0),
        Obstacle::Constant(outcome) => ("constant", outcome, 0),
        Obstacle::Sparse(outcome, class) => ("sparse", outcome, class),
    };
    list!(kind = kind, at = at as i32 + 1, class = class as i32 + 1).into()
}

/// The classes' `counts` in each of `groups`, and their test, from each class's `likelihoods`.
pub fn cross(request: &Fields, job: &Job) -> Outcome {
    let input = Input {
        columns: request.columns("likelihoods")?,
        weights: Some(request.numbers("weights")?),
        has_frequencies: request.is_set("frequencies")?,
        clusters: request.optional("clusters", Fields::counts)?,
        ..Input::default()
    };
    let groups: Vec<usize> = request.counts("groups")?.iter().map(|group| group - 1).collect();
    let is_robust = request.flag("is_robust")?;
    let crossed = job.run(|monitor| {
        steps::cross(&input, &groups, is_robust, monitor).ok_or(Failure::Collapse(Collapse::Empty))
    })?;
    Ok(list!(
        counts = crossed.counts,
        statistic = or_na(crossed.statistic),
        df = crossed.degrees as i32
    )
    .into())
}
