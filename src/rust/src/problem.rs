//! The core's data, models and parameters from their R descriptions.

use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::gaussian::{Gaussian, Normal, Prior, Specification, Strictness};
use latentmix_core::data::{Data, Input};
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
                weights: None,
            },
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

    pub fn row_count(&self) -> usize {
        self.input.columns[0].len()
    }

    pub fn model<'d>(&self, code: &str, data: &'d Data) -> Outcome<Model<'d, Gaussian>> {
        let priors =
            self.priors.iter().filter(|(model, _)| model == code).map(|(_, prior)| prior.clone());
        let specification = Specification {
            structure: code.parse()?,
            strictness: self.strictness,
            priors: priors.collect(),
        };
        Ok(Model {
            data,
            component: Gaussian::new(specification, data),
            membership: self.membership,
        })
    }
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
