//! Regression mixtures from their settings.

use super::{Design, Outcome, Regression, Specification};
use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::data::Data;
use crate::spec::{Family, Parameter, Range};

impl Family for Regression {
    type Settings = (Outcome, Design);

    fn build(
        (outcome, design): &Self::Settings,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        let (outcome, design, has_equal_variance) = (*outcome, design.clone(), code == "E");
        Ok(Self::new(Specification { outcome, design, has_equal_variance, strictness }, data))
    }

    /// The intercept has no column.
    fn parameters(&self) -> Vec<Parameter> {
        let coefficient = |column: &Option<usize>| Parameter {
            variables: Vec::from_iter(*column),
            ..Parameter::new("coefficient", Range::Real, 0)
        };
        let variance = self.is_normal().then(|| Parameter::new("variance", Range::Positive, 0));
        self.basis.columns.iter().map(coefficient).chain(variance).collect()
    }
}
