//! What a study keeps of one analysis of one sample.

use crate::family::Family;
use crate::fit::collapse_to_r;
use crate::steps::obstacle_to_r;
use crate::write::or_na;
use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::data::Input;
use latentmix_core::inference::criteria;
use latentmix_core::inference::steps::{Obstacle, Part, Plan, Related};
use latentmix_core::monitor::Monitor;
use latentmix_core::random::Stream;
use latentmix_core::replicate::study::Analysis;
use latentmix_core::spec::Estimated;

/// A row of any family.
pub struct Kept {
    code: String,
    class_count: usize,
    choices: Vec<Option<usize>>,
    /// The log-likelihood, and whether the fit converged.
    result: std::result::Result<(f64, bool), Collapse>,
    entropy: f64,
    is_proper: bool,
    estimates: [Vec<f64>; 2],
    later_step: Option<std::result::Result<[Vec<f64>; 2], Obstacle>>,
}

impl Kept {
    pub fn new<F: Family>(
        analysis: &Analysis,
        fitted: &Estimated<F>,
        rows: (&Input, &[usize]),
        plan: Option<&Plan>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Self {
        let row = analysis.row(fitted, rows, plan, stream, monitor);
        let target = &fitted.candidates[row.target];
        let end_to_end = |Related { parts, .. }| {
            let values =
                parts.iter().flat_map(|part: &Part| part.estimates.values.clone()).collect();
            [values, parts.iter().flat_map(|part| part.estimates.variances()).collect()]
        };
        Self {
            code: fitted.codes[target.model].clone(),
            class_count: target.class_count,
            choices: row.choices,
            result: target
                .result
                .as_ref()
                .map(|own| (own.fit.log_likelihood(), own.fit.converged))
                .map_err(|why| *why),
            entropy: row.entropy,
            is_proper: row.is_proper,
            estimates: [row.estimates, row.variances],
            later_step: row.later_step.map(|related| related.map(end_to_end)),
        }
    }

    pub fn to_r(&self) -> Robj {
        let mut fields = vec![("model", r!(&self.code)), ("classes", r!(self.class_count as i32))];
        let choices = criteria::NAMES.into_iter().chain(["bootstrap"]).zip(&self.choices);
        fields.extend(choices.filter_map(|(by, count)| Some((by, r!((*count)? as i32)))));
        match self.result {
            Err(collapse) => fields.push(("collapse", collapse_to_r(collapse))),
            Ok((log_likelihood, converged)) => fields.extend([
                ("loglik", r!(log_likelihood)),
                ("relative_entropy", r!(or_na(self.entropy))),
                ("converged", r!(converged)),
                ("is_proper", r!(self.is_proper)),
                ("estimate", r!(&self.estimates[0])),
                ("variance", r!(&self.estimates[1])),
            ]),
        }
        match &self.later_step {
            Some(Ok([values, variances])) => {
                fields.extend([("later_estimate", r!(values)), ("later_variance", r!(variances))])
            }
            Some(Err(obstacle)) => fields.push(("obstacle", obstacle_to_r(*obstacle))),
            None => {}
        }
        List::from_pairs(fields).into()
    }
}
