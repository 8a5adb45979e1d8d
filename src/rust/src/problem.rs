//! The core's data, models and parameters from their R descriptions.

use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::gaussian::{
    Constraint, Gaussian, Normal, Prior, Specification, Strictness, Target,
};
use latentmix_core::data::{Data, Input, Rounding, Units};
use latentmix_core::em::Control;
use latentmix_core::linalg::Symmetric;
use latentmix_core::membership::Membership;
use latentmix_core::model::{Mixture, Model};
use latentmix_core::random::Stream;

/// The rows and what all models share. It borrows from R but can go to another thread.
pub struct Problem<'a> {
    pub input: Input<'a>,
    pub membership: Membership,
    pub strictness: Strictness,
    /// With the code of the model that each is for.
    pub priors: Vec<(String, Prior)>,
    pub constraints: Vec<Constraint>,
    pub clusters: Option<Vec<usize>>,
    pub has_frequencies: bool,
}

impl<'a> Problem<'a> {
    /// From the fields that `R/problem.R` describes.
    pub fn new(request: &'a Fields) -> Outcome<Self> {
        let is_lenient =
            request.optional("guard", Fields::text)?.is_some_and(|guard| guard == "singular");
        let priors = request.optional("priors", Fields::lists)?.unwrap_or_default();
        Ok(Self {
            input: Input {
                columns: request.columns("columns")?,
                labels: request.optional("labels", Fields::numbers)?,
                weights: request.optional("weights", Fields::numbers)?,
                covariates: request.optional("covariates", Fields::columns)?.unwrap_or_default(),
                rounding: request
                    .optional("rounding", Fields::list)?
                    .map(rounding)
                    .transpose()?
                    .unwrap_or_default(),
            },
            constraints: constraints(request)?,
            clusters: request.optional("clusters", Fields::counts)?,
            has_frequencies: request.optional("frequencies", Fields::flag)?.unwrap_or(false),
            membership: Membership {
                equal: request.optional("equal", Fields::flag)?.unwrap_or(false),
                noise: request.optional("noise", Fields::number)?,
            },
            strictness: if is_lenient { Strictness::Singular } else { Strictness::Full },
            priors: priors
                .iter()
                .map(|fields| Ok((fields.text("model")?, prior(fields)?)))
                .collect::<Outcome<_>>()?,
        })
    }

    pub fn data(&self) -> Data {
        Data::new(&self.input)
    }

    pub fn units(&self, data: &Data) -> Units {
        Units::new(data, &self.input, self.clusters.as_deref(), self.has_frequencies)
    }

    pub fn row_count(&self) -> usize {
        self.input.row_count()
    }

    pub fn model<'d>(&self, code: &str, data: &'d Data) -> Outcome<Model<'d, Gaussian>> {
        let priors =
            self.priors.iter().filter(|(model, _)| model == code).map(|(_, prior)| prior.clone());
        let mut specification = Specification::named(code, data.variable_count())?;
        specification.constraints.extend_from_slice(&self.constraints);
        (specification.strictness, specification.priors) = (self.strictness, priors.collect());
        Ok(Model::new(data, Gaussian::new(specification, data), self.membership))
    }
}

/// From a `step`, `floor` and `ceiling` for each variable; a step of 0 means no rounding.
fn rounding(fields: &Fields) -> Outcome<Vec<Option<Rounding>>> {
    let bounds = fields.numbers("floor")?.iter().zip(fields.numbers("ceiling")?);
    let rounding =
        |(&step, (&floor, &ceiling))| (step > 0.0).then_some(Rounding { step, floor, ceiling });
    Ok(fields.numbers("step")?.iter().zip(bounds).map(rounding).collect())
}

/// Each has `values`, and `variables`: one for a mean, two for a variance or covariance.
pub fn constraints(request: &Fields) -> Outcome<Vec<Constraint>> {
    let constraint = |fields: &Fields| {
        let target = match fields.counts("variables")?[..] {
            [i, j] => Target::Covariance(i.max(j) - 1, i.min(j) - 1),
            ref variables => Target::Mean(variables[0] - 1),
        };
        Ok(Constraint { target, values: fields.numbers("values")?.to_vec() })
    };
    request.optional("constraints", Fields::lists)?.into_iter().flatten().map(constraint).collect()
}

fn prior(fields: &Fields) -> Outcome<Prior> {
    let (mean, scale) = (fields.numbers("mean")?.to_vec(), fields.numbers("scale")?);
    let scale = if let [variance] = scale { vec![*variance; mean.len()] } else { scale.to_vec() };
    Ok(Prior {
        class_count: fields.count("classes")?,
        shrinkage: fields.number("shrinkage")?,
        degrees_of_freedom: fields.number("dof")?,
        scale: Symmetric::new(mean.len(), scale),
        mean,
    })
}

/// From `proportions`, `means` (variables by classes) and `covariances` (a matrix for each class).
pub fn mixture(parameters: &Fields) -> Outcome<Mixture<Gaussian>> {
    let (means, covariances) = (parameters.numbers("means")?, parameters.numbers("covariances")?);
    let dim = covariances.len() / means.len();
    let class = |(mean, covariance): (&[f64], &[f64])| {
        Normal::new(mean.to_vec(), Symmetric::new(dim, covariance.to_vec()))
    };
    let classes = means.chunks_exact(dim).zip(covariances.chunks_exact(dim * dim)).map(class);
    Ok(Mixture {
        proportions: parameters.numbers("proportions")?.to_vec(),
        logits: parameters.optional("logits", Fields::numbers)?.unwrap_or_default().to_vec(),
        classes: classes.collect(),
    })
}

pub fn control(request: &Fields) -> Outcome<Control> {
    let control = request.list("control")?;
    Ok(Control {
        tolerance: control.number("tolerance")?,
        max_iterations: control.count("max_iterations")?,
        accelerate_below: control.number("accelerate_below")?,
    })
}

pub fn stream(request: &Fields) -> Outcome<Stream> {
    Ok(Stream::new(request.number("seed")? as i64 as u64))
}
