//! A study's row for a fit that R has made.

use super::analysis;
use super::row::Kept;
use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::Stated;
use crate::problem::{self, Problem};
use crate::read::Fields;
use crate::steps::Outline;
use latentmix_core::component::Collapse;
use latentmix_core::em::Fit;
use latentmix_core::search::Found;
use latentmix_core::spec::{Candidate, Estimated};

/// The same row for a fit that R has made: its problem, its `candidates` and the `true_classes`.
pub fn row_of_fit<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, analysis) = (Problem::<F>::new(request)?, analysis(request)?);
    let (codes, stream) = (request.texts("models")?, problem::stream(request)?);
    let true_classes: Vec<usize> = request.counts("true_classes")?.iter().map(|k| k - 1).collect();
    let stored =
        request.lists("candidates")?.into_iter().map(Stored::read).collect::<Outcome<Vec<_>>>()?;
    let plan = request.optional("plan", Fields::list)?;
    let outline = plan.map(Outline::read).transpose()?;
    let plan =
        outline.as_ref().zip(plan).map(|(outline, plan)| outline.of_columns(plan)).transpose()?;
    let kept = job.run(|monitor| {
        let data = problem.data();
        let models = problem.spec.models(&codes, &data)?;
        let restore = |own: &Stored| {
            let at = codes.iter().position(|code| *code == own.code).unwrap_or(0);
            let fit =
                own.fit.as_ref().ok_or(Collapse::Empty).map(|(stated, objective, converged)| Fit {
                    mixture: stated.parameters.mixture(&models[at].component),
                    objective: *objective,
                    converged: *converged,
                    log_prior: 0.0,
                    iterations: 0,
                    last_gain: 0.0,
                });
            let found = Found { competes: own.competes, ..fit.into() };
            let candidate = Candidate::new(&models[at], own.class_count, found, monitor);
            let (one_class_log_likelihood, parameter_count) = (own.one_class, own.parameter_count);
            Candidate { model: at, one_class_log_likelihood, parameter_count, ..candidate }
        };
        let fitted = Estimated { candidates: stored.iter().map(restore).collect(), codes, models };
        Ok(Kept::new(
            &analysis,
            &fitted,
            (&problem.input, &true_classes),
            plan.as_ref(),
            stream,
            monitor,
        ))
    })?;
    Ok(kept.to_r())
}

/// A candidate as R stores it.
struct Stored {
    code: String,
    class_count: usize,
    parameter_count: usize,
    one_class: f64,
    competes: bool,
    /// With its log-likelihood, and whether it converged.
    fit: Option<(Stated, f64, bool)>,
}

impl Stored {
    fn read(fields: &Fields) -> Outcome<Self> {
        let fit = |log_likelihood| {
            Outcome::Ok((Stated::read(fields)?, log_likelihood, fields.flag("converged")?))
        };
        Ok(Self {
            code: fields.text("model")?,
            class_count: fields.count("classes")?,
            parameter_count: fields.count("npar")?,
            one_class: fields.numbers("one_class_loglik")?[0],
            competes: fields.optional("competes", Fields::flag)?.unwrap_or(true),
            fit: fields.optional("loglik", Fields::number)?.map(fit).transpose()?,
        })
    }
}
