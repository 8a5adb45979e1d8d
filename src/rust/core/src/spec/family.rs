//! What joins a component to a specification: its settings, and the parameters that it reports.

use super::Parameter;
use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::component::{Collapse, Scored, Searchable};
use crate::data::{Data, Input};
use crate::em::{Control, Fit};
use crate::inference::{Covariance, Errors};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;

/// A fit that took no search over classes.
pub struct OwnFit<F: Family> {
    pub fit: Result<Fit<F>, Collapse>,
    pub starts: usize,
    /// The starts that reached it.
    pub replications: usize,
}

pub trait Family: Searchable + Scored + 'static {
    /// All that describes the family's models, besides their codes. It holds no estimates.
    type Settings: Send + Sync;

    /// Whether the parameters can be undetermined even where the classes are known.
    const MAY_BE_UNDETERMINED: bool = false;

    fn build(
        settings: &Self::Settings,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure>;

    /// What each class reports.
    fn parameters(&self) -> Vec<Parameter>;

    /// Their values for any number of classes, end to end, unless they are the packed coordinates.
    fn report(&self, _classes: &[Self::Class]) -> Option<Vec<f64>> {
        None
    }

    /// Puts on their bounds the estimates that a climb can only approach.
    fn snap(&self, _class: &mut Self::Class) {}

    /// The packed coordinates that are at or beyond the edge of their range.
    fn boundary(&self, _classes: &[Self::Class]) -> Vec<usize> {
        Vec::new()
    }

    /// The settings for another sample, if they hold anything that is read from the rows.
    fn for_sample(_settings: &Self::Settings, _input: &Input) -> Option<Self::Settings> {
        None
    }

    /// For a model with an estimator of its own, such as known groups fitted to their moments.
    fn own_fit(
        _: &Model<Self>,
        _starts: Option<usize>,
        _: Control,
        _: &Monitor,
    ) -> Option<OwnFit<Self>> {
        None
    }

    /// That estimator's covariance, where it is not the likelihood's.
    fn own_covariance(_: &Model<Self>, _: &Mixture<Self>, _: Errors) -> Option<Covariance> {
        None
    }
}

impl<F: Family> Model<'_, F> {
    /// [`Self::report`] for the end of a climb.
    pub fn report_fit(&self, mixture: &Mixture<F>) -> Vec<f64> {
        let mut mixture = mixture.clone();
        mixture.classes.iter_mut().for_each(|class| self.component.snap(class));
        self.report(&mixture)
    }

    /// The proportions, the logits, and then class by class the family's [`Family::parameters`].
    pub fn report(&self, mixture: &Mixture<F>) -> Vec<f64> {
        let mut values = Vec::new();
        self.pack(mixture, &mut values);
        if let Some(reported) = self.component.report(&mixture.classes) {
            values.splice(mixture.mixing_length().., reported);
        }
        values
    }
}
