//! A population and its samples. `R/population-samples.R` describes the request.

use crate::family::Family;
use crate::job::{Failure, Job, Outcome};
use crate::parameters::Stated;
use crate::problem::{self, Problem};
use crate::read::Fields;
use crate::write::{from_one, unwritten_matrix};
use extendr_api::prelude::*;
use latentmix_core::component::gaussian::Gaussian;
use latentmix_core::data::{Data, Scale};
use latentmix_core::random::Stream;
use latentmix_core::replicate::study::Source;
use latentmix_core::replicate::{Condition, Picks, Pool, Recorder, Sample};
use rayon::prelude::*;

pub struct Population<'a, F: Family> {
    pub problem: Problem<'a, F>,
    stated: Stated,
    pool: Pool<'a>,
    recorders: Vec<Recorder>,
}

impl<'a, F: Family> Population<'a, F> {
    pub fn new(request: &'a Fields) -> Outcome<Self> {
        let (problem, fields) = (Problem::<F>::new(request)?, request.list("sampling")?);
        let conditions =
            |name| fields.lists(name)?.into_iter().map(condition).collect::<Outcome<_>>();
        let pool = Pool {
            size: fields.count("size")?,
            picks: match fields.optional("picks", Fields::counts)? {
                Some(picks) => Picks::Listed(picks.iter().map(|case| case - 1).collect()),
                None => {
                    Picks::Random(fields.optional("ends", Fields::numbers)?.unwrap_or_default())
                }
            },
            covariates: conditions("covariates")?,
            given: conditions("given")?,
            normal_count: fields.count("normal_count")?,
            unit_rows: fields.optional("unit_rows", Fields::columns)?.unwrap_or_default(),
        };
        let recorder = |&missing: &f64| Recorder { scale: None, missing };
        let mut recorders: Vec<_> = fields.numbers("missing")?.iter().map(recorder).collect();
        if let Some(fields) = fields.optional("rounding", Fields::list)? {
            let steps = problem::rounding(fields)?.into_iter().zip(fields.numbers("anchor")?);
            for (recorder, (rounding, &anchor)) in recorders.iter_mut().zip(steps) {
                recorder.scale = rounding.map(|_| Scale::measure(vec![(anchor, 1.0)], rounding));
            }
        }
        Ok(Self { problem, stated: Stated::read(request)?, pool, recorders })
    }

    pub fn sampler(&self, data: &Data) -> Outcome<impl Fn(Stream) -> Outcome<Sample> + Sync> {
        let (model, mixture) = self.problem.fit(&self.stated, data)?;
        Ok(move |stream: Stream| {
            let mut rng = stream.generator();
            let frame = self.pool.frame(&mut rng);
            Ok(Sample::draw((&model.component, &mixture), frame, &self.recorders, &mut rng)?)
        })
    }
}

fn condition(fields: &Fields) -> Outcome<Condition<'_>> {
    Ok(match fields.optional("normal", Fields::count)? {
        Some(position) => Condition::Normal(position - 1),
        None => Condition::Pool(fields.numbers("pool")?),
    })
}

pub fn source(fields: &Fields) -> Outcome<Source<'_>> {
    if let Some(position) = fields.optional("indicator", Fields::count)? {
        return Ok(Source::Indicator(position - 1));
    }
    match fields.optional("drawn", Fields::text)?.as_deref() {
        None => condition(fields).map(Source::Condition),
        Some("ones") => Ok(Source::Ones),
        Some("class") => Ok(Source::Class),
        Some("unit") => Ok(Source::Unit),
        Some(name) => Err(Failure::Request(format!("unknown source `{name}`"))),
    }
}

/// `samples` samples from the population.
pub fn draw<F: Family>(request: &Fields, job: &Job) -> Outcome {
    let population = Population::<F>::new(request)?;
    let (count, stream) = (request.count("samples")?, problem::stream(request)?);
    let samples = job.run(|monitor| {
        let data = population.problem.data();
        let sampler = population.sampler(&data)?;
        let wanted = (0..count).take_while(|_| !monitor.is_cancelled());
        wanted.map(|index| sampler(stream.index(index))).collect::<Outcome<Vec<_>>>()
    })?;
    let to_r = |Sample { frame, mut indicators, classes }: Sample| {
        indicators.iter_mut().flatten().for_each(|value| *value = crate::write::or_na(*value));
        list!(
            columns = List::from_values(indicators),
            given = List::from_values(frame.given),
            normals = List::from_values(frame.normals),
            classes = from_one(&classes),
            pool_rows = from_one(&frame.sources),
            units = frame.units.unwrap_or_default()
        )
    };
    Ok(List::from_values(samples.into_iter().map(to_r)).into())
}

/// One sample of a plain normal mixture, as the columns of a matrix: the class, and the variables.
/// It is drawn in pieces, each from a stream of its own.
pub fn draw_matrix(request: &Fields, job: &Job) -> Outcome {
    let (population, stream) = (Population::<Gaussian>::new(request)?, problem::stream(request)?);
    let (rows, dim) = (request.count("rows")?, population.recorders.len());
    let mut matrix = unwritten_matrix(rows, 1 + dim);
    let mut columns: Vec<_> = matrix
        .as_real_slice_mut()
        .unwrap_or_default()
        .chunks_mut(rows)
        .map(|own| own.chunks_mut(population.pool.size))
        .collect();
    let pieces: Vec<Vec<_>> =
        std::iter::from_fn(|| columns.iter_mut().map(Iterator::next).collect()).collect();
    job.run(|monitor| {
        let data = population.problem.data();
        let sampler = population.sampler(&data)?;
        pieces.into_par_iter().enumerate().try_for_each(|(index, mut out)| {
            monitor.check()?;
            let Sample { indicators, classes, .. } = sampler(stream.index(index))?;
            out[0].iter_mut().zip(classes).for_each(|(out, class)| *out = (class + 1) as f64);
            out[1..]
                .iter_mut()
                .zip(indicators)
                .for_each(|(out, own)| out.copy_from_slice(&own[..out.len()]));
            Ok(())
        })
    })?;
    Ok(matrix)
}
