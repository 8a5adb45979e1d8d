//! The tasks that fit and evaluate mixtures.

use crate::family::Family;
use crate::job::{Job, Outcome};
use crate::parameters::{Parameters, Stated};
use crate::problem::{self, Problem};
use crate::read::Fields;
use crate::write::{from_one, or_na, unwritten, unwritten_matrix};
use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::data::Data;
use latentmix_core::em::Pass;
use latentmix_core::model::{Mixture, Model};
use latentmix_core::search;
use latentmix_core::spec::{Candidate, Estimated, Range, Solution};
use rayon::prelude::*;

/// A candidate, with what only its model can say of it.
struct Described<F: Family> {
    code: String,
    candidate: Candidate<F>,
    parameters: Parameters,
    boundary: Vec<usize>,
}

impl<F: Family> Described<F> {
    fn new(code: &str, model: &Model<F>, candidate: Candidate<F>) -> Self {
        let mixture = candidate.fit().map(|fit| &fit.mixture);
        Self {
            code: code.into(),
            parameters: Parameters::of(&model.component, mixture),
            boundary: mixture.map(|own| model.component.boundary(&own.classes)).unwrap_or_default(),
            candidate,
        }
    }

    fn to_r(&self) -> Robj {
        let own = &self.candidate;
        let maxima = list!(
            loglik = own.maxima.iter().map(|maximum| maximum.objective).collect_robj(),
            count = own.maxima.iter().map(|maximum| maximum.count as i32).collect_robj()
        );
        let mut fields = vec![
            ("model", r!(&self.code)),
            ("classes", r!(own.class_count as i32)),
            ("one_class_loglik", r!(or_na(own.one_class_log_likelihood))),
            ("npar", r!(own.parameter_count as i32)),
            ("starts", r!(own.starts as i32)),
            ("maxima", maxima.into()),
            ("competes", r!(own.competes)),
        ];
        if let Some((bic, collapse)) = own.set_aside {
            let refused = list!(bic = bic, collapse = collapse_to_r(collapse));
            fields.push(("set_aside", refused.into()));
        }
        match &own.result {
            Err(collapse) => fields.push(("collapse", collapse_to_r(*collapse))),
            Ok(Solution { fit, classification }) => fields.extend([
                ("parameters", self.parameters.to_r()),
                ("loglik", r!(fit.log_likelihood())),
                ("iterations", r!(fit.iterations as i32)),
                ("converged", r!(fit.converged)),
                ("last_gain", r!(fit.last_gain)),
                ("boundary", from_one(&self.boundary)),
                ("soft_entropy", r!(classification.entropy)),
                ("modal_entropy", r!(classification.modal_entropy)),
                ("modal_sizes", r!(&classification.modal_sizes)),
            ]),
        }
        List::from_pairs(fields).into()
    }
}

pub fn collapse_to_r(collapse: Collapse) -> Robj {
    let (kind, variable) = match collapse {
        Collapse::BelowResolution(variable) => ("below_resolution", Some(variable)),
        Collapse::Singular(variable) => ("singular", Some(variable)),
        Collapse::Spurious => ("spurious", None),
        Collapse::Strays => ("strays", None),
        Collapse::Unsupported => ("unsupported", None),
        Collapse::Empty => ("empty", None),
        Collapse::TooFewRows => ("too_few_rows", None),
        Collapse::BelowSimpler => ("below_simpler", None),
    };
    list!(kind = kind, variable = variable.map(|variable| variable as i32 + 1)).into()
}

/// The candidates, and how each variable was recorded.
fn report<F: Family>(candidates: &[Described<F>], data: &Data) -> Robj {
    let scales = &data.scales()[..data.indicator_count()];
    let recording = list!(
        step = scales.iter().map(|scale| scale.step.filter(|_| scale.is_coarse())).collect_robj(),
        floor = scales.iter().map(|scale| scale.floor).collect_robj(),
        ceiling = scales.iter().map(|scale| scale.ceiling).collect_robj(),
        sd = scales.iter().map(|scale| scale.variance.sqrt()).collect_robj()
    );
    list!(
        candidates = List::from_values(candidates.iter().map(Described::to_r)),
        recording = recording
    )
    .into()
}

/// The best maximum for each of `models` and `classes`.
pub fn search<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<F>::new(request)?;
    let (grid, stream) = (problem::grid(request)?, problem::stream(request)?);
    let (candidates, data) = job.run(|monitor| {
        let data = problem.data();
        let Estimated { codes, models, candidates } =
            problem.spec.estimate(&grid, &data, stream, monitor)?;
        let describe =
            |own: Candidate<F>| Described::new(&codes[own.model], &models[own.model], own);
        let described = candidates.into_par_iter().map(describe).collect::<Vec<_>>();
        drop(models);
        Ok((described, data))
    })?;
    Ok(report(&candidates, &data))
}

/// The maximum above one start, for each of `models`. The start is `parameters`, or
/// `memberships` (rows by classes). Under a lenient guard, the rows are not classified.
pub fn climb<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let problem = Problem::<F>::new(request)?;
    let (codes, class_count) = (request.texts("models")?, request.count("classes")?);
    let control = problem::control(request)?;
    let memberships = request.optional("memberships", Fields::numbers)?.unwrap_or_default();
    let parameters = request.optional("parameters", Fields::list)?;
    let parameters = parameters.map(Parameters::read).transpose()?;
    let (candidates, data) = job.run(|monitor| {
        let data = problem.data();
        let climb = |code: &String| {
            let model = problem.model(code, &data)?;
            let start = match &parameters {
                Some(parameters) => Ok(parameters.mixture(&model.component)),
                None => {
                    model.estimate(&Vec::from_iter(memberships.chunks(problem.input.row_count())))
                }
            };
            let fit = start.and_then(|start| search::climb(&model, start, control, monitor));
            let candidate = match problem.spec.strictness {
                Strictness::Full => Candidate::new(&model, class_count, fit.into(), monitor),
                _ => Candidate::classified(&model, class_count, fit.into(), |_| {
                    Ok(Default::default())
                }),
            };
            Ok(Described::new(code, &model, candidate))
        };
        Ok((codes.par_iter().map(climb).collect::<Outcome<Vec<_>>>()?, data))
    })?;
    Ok(report(&candidates, &data))
}

/// The best fit with one class more than `parameters`, and their shape.
pub fn extend<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::new(request)?, Stated::read(request)?);
    let stream = problem::stream(request)?;
    let candidate = job.run(|monitor| {
        let data = problem.data();
        let (model, smaller) = problem.fit(&stated, &data)?;
        let found = search::extend((&model, &smaller), stream, monitor)?;
        let larger = Candidate::new(&model, smaller.class_count() + 1, found, monitor);
        Ok(Described::new(&stated.code, &model, larger))
    })?;
    Ok(candidate.to_r())
}

/// `parameters` with class `order[k]` in place `k`; `NULL` if the model cannot express that.
pub fn renumber<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::new(request)?, Stated::read(request)?);
    let order: Vec<usize> = request.counts("order")?.iter().map(|class| class - 1).collect();
    let renumbered = job.run(|_| {
        let data = problem.data();
        let (Model { component, .. }, mut mixture) = problem.fit(&stated, &data)?;
        let is_possible = search::renumber(&component, &mut mixture, &order, None);
        Ok(is_possible.then(|| Parameters::of(&component, [&mixture])))
    })?;
    Ok(renumbered.map_or(r!(NULL), |parameters| parameters.to_r()))
}

pub fn log_likelihood<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::unguarded(request)?, Stated::read(request)?);
    let value = job.run(|monitor| {
        let data = problem.data();
        let (model, mixture) = problem.fit(&stated, &data)?;
        Ok(Pass::new(&model, mixture.class_count(), monitor).expect(&mixture).ok())
    })?;
    Ok(r!(value))
}

/// Each row's posterior and log-density at `parameters`; `NA` for a row that cannot be used.
pub fn posterior<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, stated) = (Problem::<F>::unguarded(request)?, Stated::read(request)?);
    let (rows, width) = (problem.input.row_count(), stated.parameters.proportions.len());
    let (mut posterior, mut log_density) = (unwritten_matrix(rows, width), unwritten(rows));
    let probabilities = posterior.as_real_slice_mut().unwrap_or_default();
    let log_densities = log_density.as_real_slice_mut().unwrap_or_default();
    job.run(|monitor| {
        let is_whole = problem.input.is_whole();
        let data = if is_whole { Data::as_given(&problem.input) } else { problem.data() };
        let (model, mixture) = problem.fit(&stated, &data)?;
        if is_whole {
            let columns = probabilities.chunks_mut(rows).chain([log_densities]).collect();
            return Ok(
                Pass::new(&model, mixture.class_count(), monitor).write_rows(&mixture, columns)?
            );
        }
        probabilities.fill(f64::na());
        log_densities.fill(f64::na());
        let mut inputs: Vec<_> =
            data.inputs().map(|(input, row)| (row as u32, input as u32)).collect();
        inputs.sort_unstable();
        let mut inputs = inputs.into_iter().peekable();
        Ok(Pass::new(&model, mixture.class_count(), monitor).for_each_row(&mixture, |stored| {
            while let Some((_, input)) = inputs.next_if(|&(row, _)| row as usize == stored.row) {
                log_densities[input as usize] = stored.log_likelihood;
                for (class, &probability) in stored.posterior.iter().enumerate() {
                    probabilities[class * rows + input as usize] = probability;
                }
            }
        })?)
    })?;
    let used = log_density.as_real_slice().unwrap_or_default().iter().filter(|own| !own.is_nan());
    let loglik: f64 = used.sum();
    Ok(list!(posterior = posterior, log_density = log_density, loglik = loglik).into())
}

/// What each class of `model` reports, by name. With `parameters`, also the `estimate` of the
/// proportions, the logits and those.
pub fn parameters<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (problem, code) = (Problem::<F>::unguarded(request)?, request.text("model")?);
    let stated = request.optional("parameters", Fields::list)?.map(Parameters::read).transpose()?;
    let (own, estimate) = job.run(|_| {
        let data = problem.data();
        let model = problem.model(&code, &data)?;
        let estimate = stated.as_ref().map(|own| {
            let classes = model.component.stated_classes(own);
            model.report(&Mixture { classes, ..own.mixture(&model.component) })
        });
        Ok((model.component.parameters(), estimate.unwrap_or_default()))
    })?;
    let position = |at: Option<&usize>| at.map(|&at| at as i32 + 1);
    let range = |range| match range {
        Range::Real => "real",
        Range::Positive => "positive",
        Range::Unit => "unit",
    };
    Ok(list!(
        kind = own.iter().map(|own| own.kind).collect_robj(),
        range = own.iter().map(|own| range(own.range)).collect_robj(),
        first = own.iter().map(|own| position(own.variables.first())).collect_robj(),
        second = own.iter().map(|own| position(own.variables.get(1))).collect_robj(),
        level = own.iter().map(|own| position(own.level.as_ref())).collect_robj(),
        estimate = estimate.into_iter().map(or_na).collect_robj()
    )
    .into())
}
