//! The tasks of a Monte Carlo study. Each analysis's family is hidden behind a trait object, so that
//! it can meet a population of any other.

use crate::family::{Family, for_family};
use crate::fit::collapse_to_r;
use crate::job::{Job, Outcome};
use crate::parameters::{Parameters, Stated};
use crate::population::{Population, source};
use crate::problem::{self, Problem};
use crate::read::Fields;
use crate::steps::{Outline, obstacle_to_r};
use crate::write::or_na;
use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::data::{Data, Input};
use latentmix_core::em::Fit;
use latentmix_core::inference::steps::{Obstacle, Part, Plan, Related};
use latentmix_core::monitor::Monitor;
use latentmix_core::random::Stream;
use latentmix_core::replicate::study::{Analysis, Bootstrap, Layout, Source};
use latentmix_core::replicate::{Sample, replicate_all, slices};
use latentmix_core::search::Found;
use latentmix_core::spec::{Candidate, Estimated, Grid, Spec};
use std::collections::BTreeSet;

/// The seed of each condition's replication 0, from the study's `seed` and the conditions' `keys`.
/// It has few enough bits to be written in full to a text file.
pub fn seeds(request: &Fields) -> Outcome {
    let stream = problem::stream(request)?;
    let seed = |key: &String| (stream.named(key).key() >> 18) as f64;
    Ok(request.texts("keys")?.iter().map(seed).collect_robj())
}

/// For each of `analyses`, a row for the population's sample of each of `seeds`, or `NULL` if a
/// variable is constant in it. Analyses that name the same one of `layouts` share its data.
pub fn run<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let (population, seeds) = (Population::<F>::new(request)?, request.numbers("seeds")?);
    let layouts = request.lists("layouts")?.into_iter().map(layout).collect::<Outcome<Vec<_>>>()?;
    let mut analyses = Vec::new();
    for fields in request.lists("analyses")? {
        analyses.push((fields.count("layout")? - 1, for_family!(fields, read_specified(fields))?));
    }
    let analyse_all = |sample: Sample, stream: Stream, monitor: &Monitor| {
        let taken: Vec<_> = layouts.iter().map(|layout| layout.take(&sample)).collect();
        let inputs: Vec<_> = taken.iter().map(|own| own.as_ref().map(|own| own.input())).collect();
        let data: Vec<_> = inputs.iter().map(|input| input.as_ref().map(Data::new)).collect();
        let analyse = |(layout, analysis): &(usize, Box<dyn Analyse>)| {
            let rows = inputs[*layout].as_ref().zip(data[*layout].as_ref());
            rows.map(|rows| analysis.run(rows, &sample, stream, monitor)).transpose()
        };
        analyses.iter().map(analyse).collect::<Outcome<Vec<Option<Kept>>>>()
    };
    let samples = job.run(|monitor| {
        let data = population.problem.data();
        let sampler = population.sampler(&data)?;
        // The streams are those of simulate() and of a fit with the replication's seed.
        let run = |index: usize, monitor: &Monitor| {
            let stream = Stream::new(seeds[index] as u64);
            analyse_all(sampler(stream.index(0))?, stream, monitor)
        };
        replicate_all(0..seeds.len(), monitor, run).into_iter().collect::<Outcome<Vec<_>>>()
    })?;
    let of_analysis = |at: usize| {
        let mut seen = BTreeSet::new();
        let mut to_r = |row: &Kept| {
            row.to_r(row.parameters.is_some() && seen.insert((row.code.clone(), row.class_count)))
        };
        List::from_values(Vec::from_iter(
            samples.iter().map(|rows| rows[at].as_ref().map_or(r!(NULL), &mut to_r)),
        ))
    };
    Ok(List::from_values((0..analyses.len()).map(of_analysis)).into())
}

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
    Ok(kept.to_r(true))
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

fn sources<'a>(fields: &'a Fields, name: &str) -> Outcome<Vec<Source<'a>>> {
    fields.lists(name)?.into_iter().map(source).collect()
}

fn layout(fields: &Fields) -> Outcome<Layout<'_>> {
    let one = |name| fields.optional(name, Fields::list)?.map(source).transpose();
    let rounding = fields.optional("rounding", Fields::list)?.map(problem::rounding);
    Ok(Layout {
        indicators: sources(fields, "columns")?,
        given: sources(fields, "given")?,
        covariates: sources(fields, "covariates")?,
        labels: one("labels")?,
        units: one("units")?,
        clusters: one("clusters")?,
        weights: one("weights")?,
        has_frequencies: fields.is_set("frequencies")?,
        is_raw: fields.is_set("raw")?,
        rounding: rounding.transpose()?.unwrap_or_default(),
    })
}

fn analysis(fields: &Fields) -> Outcome<Analysis> {
    let bootstrap = |own: &Fields| {
        let (replicates, level) = (own.count("replicates")?, own.number("level")?);
        Outcome::Ok(Bootstrap { replicates, level, keeps_shape: own.flag("keeps_shape")? })
    };
    Ok(Analysis {
        true_class_count: fields.optional("true_class_count", Fields::count)?,
        wants_estimates: fields.flag("wants_estimates")?,
        errors: fields.optional("errors", crate::inference::errors)?,
        bootstrap: fields.optional("bootstrap", Fields::list)?.map(bootstrap).transpose()?,
    })
}

trait Analyse: Sync {
    fn run(
        &self,
        rows: (&Input, &Data),
        sample: &Sample,
        stream: Stream,
        monitor: &Monitor,
    ) -> Outcome<Kept>;
}

/// An analysis that is free of data. A later step has the sources of its covariates and outcomes.
struct Specified<'a, F: Family> {
    spec: Spec<F>,
    grid: Grid,
    analysis: Analysis,
    later_step: Option<(Outline, [Vec<Source<'a>>; 2])>,
}

fn read_specified<'a, F: Family>(fields: &'a Fields) -> Outcome<Box<dyn Analyse + 'a>> {
    let later_step = |plan| {
        Outcome::Ok((
            Outline::read(plan)?,
            [sources(plan, "covariates")?, sources(plan, "outcomes")?],
        ))
    };
    Ok(Box::new(Specified {
        spec: problem::spec::<F>(fields)?,
        grid: problem::grid(fields)?,
        analysis: analysis(fields)?,
        later_step: fields.optional("plan", Fields::list)?.map(later_step).transpose()?,
    }))
}

impl<F: Family> Analyse for Specified<'_, F> {
    fn run(
        &self,
        (input, data): (&Input, &Data),
        sample: &Sample,
        stream: Stream,
        monitor: &Monitor,
    ) -> Outcome<Kept> {
        let adapted = self.spec.for_sample(input);
        let fitted =
            adapted.as_ref().unwrap_or(&self.spec).estimate(&self.grid, data, stream, monitor)?;
        let take =
            |sources: &Vec<Source>| Vec::from_iter(sources.iter().map(|own| own.column(sample)));
        let later = self
            .later_step
            .as_ref()
            .map(|(outline, sources)| (outline, sources.each_ref().map(take)));
        let plan = later.as_ref().map(|(outline, [covariates, outcomes])| {
            outline.with(slices(covariates), slices(outcomes))
        });
        Ok(Kept::new(
            &self.analysis,
            &fitted,
            (input, &sample.classes),
            plan.as_ref(),
            stream,
            monitor,
        ))
    }
}

/// A row of any family.
struct Kept {
    code: String,
    class_count: usize,
    choices: Vec<Option<usize>>,
    /// The log-likelihood, and whether the fit converged.
    result: std::result::Result<(f64, bool), Collapse>,
    entropy: f64,
    is_proper: bool,
    parameters: Option<Parameters>,
    estimates: [Vec<f64>; 2],
    later_step: Option<std::result::Result<[Vec<f64>; 2], Obstacle>>,
}

impl Kept {
    fn new<F: Family>(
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
            parameters: row
                .mixture
                .map(|own| Parameters::of(&fitted.models[target.model].component, [&own])),
            estimates: [row.estimates, row.variances],
            later_step: row.later_step.map(|related| related.map(end_to_end)),
        }
    }

    /// R names all of a candidate's estimates from the `parameters` of the first.
    fn to_r(&self, with_parameters: bool) -> Robj {
        let mut fields = vec![
            ("model", r!(&self.code)),
            ("classes", r!(self.class_count as i32)),
            (
                "choices",
                self.choices.iter().map(|count| count.map(|count| count as i32)).collect_robj(),
            ),
        ];
        match self.result {
            Err(collapse) => fields.push(("collapse", collapse_to_r(collapse))),
            Ok((log_likelihood, converged)) => fields.extend([
                ("loglik", r!(log_likelihood)),
                ("entropy", r!(or_na(self.entropy))),
                ("converged", r!(converged)),
                ("is_proper", r!(self.is_proper)),
                ("estimate", r!(&self.estimates[0])),
                ("variance", r!(&self.estimates[1])),
            ]),
        }
        let parameters = self.parameters.as_ref().filter(|_| with_parameters);
        fields.extend(parameters.map(|own| ("parameters", own.to_r())));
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
