//! A mixture's parameters as R holds them. The R code adds dimensions and names.

use crate::family::Family;
use crate::job::Outcome;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::gaussian::Normal;
use latentmix_core::model::Mixture;

/// The parameters of one or more mixtures, each kind end to end.
#[derive(Default)]
pub struct Parameters {
    pub proportions: Vec<f64>,
    pub logits: Vec<f64>,
    /// Each class's packed coordinates; the Gaussian family has none besides its moments.
    pub values: Vec<f64>,
    pub means: Vec<f64>,
    pub covariances: Vec<f64>,
}

/// A fit as R states it: its `model` code and its `parameters`.
pub struct Stated {
    pub code: String,
    pub parameters: Parameters,
}

impl Stated {
    pub fn read(fields: &Fields) -> Outcome<Self> {
        Ok(Self {
            code: fields.text("model")?,
            parameters: Parameters::read(fields.list("parameters")?)?,
        })
    }
}

impl Parameters {
    pub fn read(fields: &Fields) -> Outcome<Self> {
        let optional = |name| -> Outcome<Vec<f64>> {
            Ok(fields.optional(name, Fields::numbers)?.unwrap_or_default().to_vec())
        };
        Ok(Self {
            proportions: fields.numbers("proportions")?.to_vec(),
            logits: optional("logits")?,
            values: optional("values")?,
            means: optional("means")?,
            covariances: optional("covariances")?,
        })
    }

    pub fn of<'a, F: Family>(
        component: &F,
        mixtures: impl IntoIterator<Item = &'a Mixture<F>>,
    ) -> Self {
        let mut parameters = Self::default();
        for mixture in mixtures {
            parameters.proportions.extend_from_slice(&mixture.proportions);
            parameters.logits.extend_from_slice(&mixture.logits);
            let mut classes = mixture.classes.clone();
            classes.iter_mut().for_each(|class| component.snap(class));
            component.write_classes(&classes, &mut parameters);
        }
        parameters
    }

    pub fn push_moments(&mut self, class: &Normal) {
        let dim = class.mean.len();
        self.means.extend_from_slice(&class.mean);
        self.covariances.extend((0..dim * dim).map(|at| class.covariance.at(at / dim, at % dim)));
    }

    pub fn mixture<F: Family>(&self, component: &F) -> Mixture<F> {
        Mixture {
            proportions: self.proportions.clone(),
            logits: self.logits.clone(),
            classes: component.read_classes(self),
        }
    }

    pub fn to_r(&self) -> Robj {
        let Self { proportions, logits, values, means, covariances } = self;
        list!(
            proportions = proportions,
            logits = logits,
            values = values,
            means = means,
            covariances = covariances
        )
        .into()
    }
}
