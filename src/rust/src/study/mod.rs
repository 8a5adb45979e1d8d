//! The tasks of a Monte Carlo study. Each analysis's family is hidden behind a trait object, so that
//! it can meet a population of any other.

mod row;
mod stored;

pub use stored::row_of_fit;

use crate::family::{Family, for_family};
use crate::job::{Job, Outcome};
use crate::population::{Population, source};
use crate::problem::{self};
use crate::read::Fields;
use crate::steps::Outline;
use extendr_api::prelude::*;
use latentmix_core::data::{Data, Input};
use latentmix_core::monitor::Monitor;
use latentmix_core::random::Stream;
use latentmix_core::replicate::study::{Analysis, Bootstrap, Layout, Source};
use latentmix_core::replicate::{Sample, replicate_all, slices};
use latentmix_core::spec::{Grid, Spec};
use row::Kept;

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
        List::from_values(samples.iter().map(|rows| rows[at].as_ref().map_or(r!(NULL), Kept::to_r)))
    };
    Ok(List::from_values((0..analyses.len()).map(of_analysis)).into())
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
