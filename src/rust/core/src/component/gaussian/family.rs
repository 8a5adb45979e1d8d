//! Gaussian models from their settings.

use super::{Constraint, Gaussian, Prior, Specification, Strictness, UnknownStructure};
use crate::data::Data;
use crate::spec::{Family, Parameter};

pub struct Settings {
    /// With the code of the model that each is for.
    pub priors: Vec<(String, Prior)>,
    pub constraints: Vec<Constraint>,
}

impl Family for Gaussian {
    type Settings = Settings;

    fn build(
        settings: &Settings,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        let priors = settings.priors.iter().filter(|(model, _)| model == code);
        let mut specification = Specification::named(code, data.variable_count())?;
        specification.constraints.extend_from_slice(&settings.constraints);
        specification.strictness = strictness;
        specification.priors = priors.map(|(_, prior)| prior.clone()).collect();
        Ok(Self::new(specification, data))
    }

    fn parameters(&self) -> Vec<Parameter> {
        Parameter::moments(&Vec::from_iter(0..self.dim()), &self.terms.products)
    }
}
