//! Factor models from their settings, and the estimators of known groups.

use super::{Class, Estimator, Factor, Slot, Specification};
use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::data::Data;
use crate::em::Control;
use crate::inference::{Covariance, Errors};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::spec::{Family, OwnFit, Parameter, Range};
use faer::{Mat, MatRef};
use std::sync::Arc;

impl Family for Factor {
    type Settings = Arc<Specification>;

    const MAY_BE_UNDETERMINED: bool = true;

    fn build(
        settings: &Self::Settings,
        _: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        Ok(Self::new(Arc::clone(settings), strictness, data))
    }

    /// Every slot, fixed ones included. The model's syntax names them.
    fn parameters(&self) -> Vec<Parameter> {
        let parameter = |slot: &Slot| {
            let (kind, range) = match *slot {
                Slot::Path { .. } => ("path", Range::Real),
                Slot::Effect { .. } => ("effect", Range::Real),
                Slot::Covariance(a, b) if a == b => ("variance", Range::Positive),
                Slot::Covariance(..) => ("covariance", Range::Real),
            };
            Parameter { kind, range, variables: Vec::new(), level: None }
        };
        self.model.slots.iter().map(parameter).collect()
    }

    fn boundary(&self, classes: &[Class]) -> Vec<usize> {
        self.improper_variances(classes)
    }

    fn own_fit(
        model: &Model<Self>,
        starts: Option<usize>,
        control: Control,
        monitor: &Monitor,
    ) -> Option<OwnFit<Self>> {
        let is_grouped = model.component.model.options.is_grouped;
        is_grouped.then(|| Self::fit_groups(model, starts, control, monitor))
    }

    fn own_covariance(
        model: &Model<Self>,
        fitted: &Mixture<Self>,
        errors: Errors,
    ) -> Option<Covariance> {
        let (own, count) = (&model.component, fitted.class_count());
        if own.model.options.estimator != Estimator::LeastSquares {
            return None;
        }
        let table = own.model.table(count);
        let of_slots = (0..count).flat_map(|k| table.parameters(k).iter().copied());
        let parameters: Vec<_> =
            std::iter::repeat_n(None, fitted.mixing_length()).chain(of_slots).collect();
        let size = table.free_count();
        let jacobian = Mat::from_fn(parameters.len(), size, |slot, at| {
            f64::from(parameters[slot] == Some(at))
        });
        let sandwich =
            own.sandwich(&fitted.classes, (errors == Errors::Robust).then_some(model.data));
        let free = sandwich
            .map(|found| MatRef::from_column_major_slice(&found.covariance, size, size).to_owned());
        Some(Covariance::of_packed(jacobian, free))
    }
}
