//! The core's data and models from their R descriptions.

use crate::family::Family;
use crate::job::Outcome;
use crate::parameters::Stated;
use crate::read::Fields;
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::data::{Data, Input, Rounding};
use latentmix_core::em::Control;
use latentmix_core::model::{Mixture, Model};
use latentmix_core::random::Stream;
use latentmix_core::search;
use latentmix_core::spec::{Grid, Spec};
use latentmix_core::structure::Membership;

/// The rows and what all models share. It borrows from R but can go to another thread.
pub struct Problem<'a, F: Family> {
    pub input: Input<'a>,
    pub spec: Spec<F>,
}

impl<'a, F: Family> Problem<'a, F> {
    /// From the fields that `R/problem.R` describes.
    pub fn new(request: &'a Fields) -> Outcome<Self> {
        Ok(Self { input: input(request)?, spec: spec(request)? })
    }

    /// For work at given parameters, which no guard should refuse.
    pub fn unguarded(request: &'a Fields) -> Outcome<Self> {
        let Self { input, spec } = Self::new(request)?;
        Ok(Self { input, spec: Spec { strictness: Strictness::Off, ..spec } })
    }

    pub fn data(&self) -> Data {
        match self.spec.strictness {
            Strictness::Full => Data::new(&self.input),
            Strictness::Singular | Strictness::Off => Data::roughly(&self.input),
        }
    }

    pub fn model<'d>(&self, code: &str, data: &'d Data) -> Outcome<Model<'d, F>> {
        Ok(self.spec.model(code, data)?)
    }

    pub fn fit<'d>(&self, stated: &Stated, data: &'d Data) -> Outcome<(Model<'d, F>, Mixture<F>)> {
        let model = self.model(&stated.code, data)?;
        let mixture = stated.parameters.mixture(&model.component);
        Ok((model, mixture))
    }
}

pub fn input(request: &Fields) -> Outcome<Input<'_>> {
    let given = request.optional("given", Fields::columns)?.unwrap_or_default();
    let columns = request.optional("whole", Fields::columns)?;
    let columns = columns.map_or_else(|| request.columns("columns"), Ok)?;
    let weights = request.optional("weights", Fields::numbers)?;
    let has_frequencies = request.is_set("frequencies")?;
    Ok(Input {
        given: given.len(),
        columns: [columns, given].concat(),
        is_raw: request.is_set("raw")?,
        labels: request.optional("labels", Fields::numbers)?,
        weights,
        design_effect: request.optional("design_effect", Fields::number)?,
        units: request.optional("units", Fields::numbers)?,
        unit_weights: weights.filter(|_| !has_frequencies),
        covariates: request.optional("covariates", Fields::columns)?.unwrap_or_default(),
        rounding: request
            .optional("rounding", Fields::list)?
            .map(rounding)
            .transpose()?
            .unwrap_or_default(),
        clusters: request.optional("clusters", Fields::counts)?,
        has_frequencies,
    })
}

pub fn spec<F: Family>(request: &Fields) -> Outcome<Spec<F>> {
    let is_lenient =
        request.optional("guard", Fields::text)?.is_some_and(|guard| guard == "singular");
    Ok(Spec {
        settings: F::settings(request)?,
        membership: Membership {
            equal: request.is_set("equal")?,
            noise: request.optional("noise", Fields::number)?,
            has_known_shares: false,
        },
        strictness: if is_lenient { Strictness::Singular } else { Strictness::Full },
    })
}

/// From a `step`, `floor` and `ceiling` for each variable; a step of 0 means no rounding.
pub fn rounding(fields: &Fields) -> Outcome<Vec<Option<Rounding>>> {
    let bounds = fields.numbers("floor")?.iter().zip(fields.numbers("ceiling")?);
    let rounding =
        |(&step, (&floor, &ceiling))| (step > 0.0).then_some(Rounding { step, floor, ceiling });
    Ok(fields.numbers("step")?.iter().zip(bounds).map(rounding).collect())
}

pub fn control(request: &Fields) -> Outcome<Control> {
    let control = request.list("control")?;
    Ok(Control {
        tolerance: control.number("tolerance")?,
        is_relative: control.is_set("is_relative")?,
        max_iterations: control.count("max_iterations")?,
        accelerate_below: control.number("accelerate_below")?,
    })
}

pub fn grid(request: &Fields) -> Outcome<Grid> {
    let class_counts = request.counts("classes")?;
    Ok(Grid {
        models: request.texts("models")?,
        ladder: request.optional("ladder", Fields::texts)?.unwrap_or_default(),
        partitions: request.optional("partitions", Fields::list)?.map(partitions).transpose()?,
        is_stepwise: request.is_set("is_stepwise")?,
        search: search::Settings {
            starts: request.optional("starts", Fields::count)?,
            control: control(request)?,
            fewest_classes: class_counts.iter().copied().min().unwrap_or(1),
            is_rough: request.list("control")?.is_set("is_rough")?,
            needs_support: request.is_set("needs_support")?,
            most_classes: request.optional("most_classes", Fields::count)?.unwrap_or(0),
            mclust_tolerance: request.optional("mclust_tolerance", Fields::number)?,
            keeps_shape: false,
        },
        class_counts,
    })
}

/// From `labels`, which is rows by `classes`, and a `control`.
fn partitions(fields: &Fields) -> Outcome<search::Partitions> {
    let (counts, labels) = (fields.counts("classes")?, fields.counts("labels")?);
    let columns = labels.chunks(labels.len() / counts.len()).map(<[usize]>::to_vec);
    Ok(search::Partitions {
        labels: counts.into_iter().zip(columns).collect(),
        control: control(fields)?,
    })
}

pub fn stream(request: &Fields) -> Outcome<Stream> {
    Ok(Stream::new(request.number("seed")? as i64 as u64))
}
