//! Free coordinates around an estimate.

use crate::component::{Collapse, Scored, Tangent};
use crate::em::Pass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;

pub struct Chart<'a, C: Scored> {
    pub model: &'a Model<'a, C>,
    pub estimate: &'a Mixture<C>,
    /// One for each free parameter, scaled to have a complete-data information of 1 a row.
    pub tangents: Vec<Tangent>,
    /// That information, for each pair of directions.
    pub complete_information: Vec<f64>,
    pub packed_length: usize,
    scales: Vec<f64>,
}

impl<'a, C: Scored> Chart<'a, C> {
    pub fn new(
        model: &'a Model<'a, C>,
        estimate: &'a Mixture<C>,
        monitor: &Monitor,
    ) -> Result<Self, Collapse> {
        let mut packed = Vec::new();
        model.pack(estimate, &mut packed);
        let mut pass = Pass::new(model, estimate.class_count(), monitor);
        pass.prepare(estimate)?;
        let mut tangents = unscaled_tangents(model, estimate, estimate);
        let (sizes, count) = (estimate.sizes(model.data), tangents.len());
        let (mut information, mut weighted) = (Vec::new(), packed.clone());
        for tangent in &tangents {
            packed.fill(0.0);
            tangent.iter().for_each(|&(slot, value)| packed[slot] = value);
            let end = model.apply_membership_information(&sizes, &packed, &mut weighted);
            let (step, out) = (&packed[end..], &mut weighted[end..]);
            model.component.apply_information(&sizes, step, out, &mut pass.work);
            information.extend(tangents.iter().map(|other| along(other, &weighted)));
        }
        let scales: Vec<f64> = (0..count)
            .map(|a| (model.data.total_weight() / information[a * count + a].max(1e-200)).sqrt())
            .collect();
        for (at, value) in information.iter_mut().enumerate() {
            *value *= scales[at / count] * scales[at % count];
        }
        for (tangent, scale) in tangents.iter_mut().zip(&scales) {
            tangent.iter_mut().for_each(|(_, value)| *value *= scale);
        }
        Ok(Self {
            model,
            estimate,
            tangents,
            complete_information: information,
            packed_length: packed.len(),
            scales,
        })
    }

    /// The tangents as the columns of a matrix.
    pub fn jacobian(&self) -> Vec<f64> {
        let mut columns = vec![0.0; self.packed_length * self.tangents.len()];
        for (column, tangent) in columns.chunks_exact_mut(self.packed_length).zip(&self.tangents) {
            tangent.iter().for_each(|&(slot, value)| column[slot] = value);
        }
        columns
    }

    /// A packed gradient at the nearby point `at`, in this chart's coordinates.
    pub fn project_at(&self, at: &Mixture<C>, gradient: &[f64]) -> Vec<f64> {
        let tangents = unscaled_tangents(self.model, self.estimate, at);
        tangents
            .iter()
            .zip(&self.scales)
            .map(|(tangent, scale)| scale * along(tangent, gradient))
            .collect()
    }
}

pub(super) fn along(tangent: &Tangent, packed: &[f64]) -> f64 {
    tangent.iter().map(|&(slot, value)| value * packed[slot]).sum()
}

fn unscaled_tangents<C: Scored>(
    model: &Model<C>,
    estimate: &Mixture<C>,
    at: &Mixture<C>,
) -> Vec<Tangent> {
    let (class_count, width) = (estimate.class_count(), estimate.proportions.len());
    let mut tangents = match &model.logit {
        Some(logit) => logit.tangents(class_count, width),
        None => model.membership.tangents(class_count),
    };
    for mut tangent in model.component.tangents(&estimate.classes, &at.classes) {
        tangent.iter_mut().for_each(|(slot, _)| *slot += width + estimate.logits.len());
        tangents.push(tangent);
    }
    tangents
}
