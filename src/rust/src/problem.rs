//! The core's data, models and parameters from their R descriptions.

use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::gaussian::{Gaussian, Normal};
use latentmix_core::data::{Data, Input};
use latentmix_core::em::Control;
use latentmix_core::linalg::Symmetric;
use latentmix_core::membership::Membership;
use latentmix_core::model::{Mixture, Model};
use latentmix_core::random::Stream;

/// The rows and what all models share. It borrows from R but can go to another thread.
pub struct Problem<'a> {
    input: Input<'a>,
}

impl<'a> Problem<'a> {
    pub fn new(columns: &'a Fields) -> Outcome<Self> {
        Ok(Self { input: Input { columns: columns.columns()?, ..Input::default() } })
    }

    pub fn data(&self) -> Data {
        Data::new(&self.input)
    }

    pub fn row_count(&self) -> usize {
        self.input.columns[0].len()
    }

    pub fn model<'d>(&self, code: &str, data: &'d Data) -> Outcome<Model<'d, Gaussian>> {
        Ok(Model {
            data,
            component: Gaussian::new(code.parse()?, data),
            membership: Membership::default(),
        })
    }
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
