//! A model as plain data: what is to be fitted, apart from any rows.

mod estimate;
mod family;
mod parameter;
mod table;

pub use estimate::{Candidate, Estimated, Solution};
pub use family::{Family, OwnFit};
pub use parameter::{Parameter, Range};
pub use table::{Label, Numbering, Rule, Table};

use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::data::{Data, Input};
use crate::model::Model;
use crate::search;
use crate::structure::Membership;

/// The structure follows from the covariates and units of the data that it is given.
pub struct Spec<F: Family> {
    pub settings: F::Settings,
    pub membership: Membership,
    pub strictness: Strictness,
}

/// The candidates that are compared, and how they are searched.
#[derive(Clone)]
pub struct Grid {
    /// The family's codes.
    pub models: Vec<String>,
    /// Those of the models that each add to the last, such as more factors. They are tried only as
    /// far as one class needs them.
    pub ladder: Vec<String>,
    /// Ascending.
    pub class_counts: Vec<usize>,
    /// Whether every smaller class count is fitted on the way.
    pub is_stepwise: bool,
    pub partitions: Option<search::Partitions>,
    pub search: search::Settings,
}

impl<F: Family> Spec<F> {
    /// The same for another sample, if it holds anything that is read from the rows.
    pub fn for_sample(&self, input: &Input) -> Option<Self> {
        let Self { membership, strictness, .. } = *self;
        F::for_sample(&self.settings, input).map(|settings| Self {
            settings,
            membership,
            strictness,
        })
    }

    pub fn model<'a>(&self, code: &str, data: &'a Data) -> Result<Model<'a, F>, UnknownStructure> {
        let component = F::build(&self.settings, code, self.strictness, data)?;
        Ok(Model::new(data, component, self.membership))
    }
}
