//! Free coordinates around an estimate, and derivatives along them.

use crate::component::{Collapse, Scored, Tangent};
use crate::model::{Mixture, Model};
use faer::Mat;

/// For central differences, where it balances truncation and rounding at about nine digits.
pub const STEP: f64 = 3e-5;

pub struct Directions {
    /// One for each free parameter, scaled to have a complete-data information of 1 a row.
    pub tangents: Vec<Tangent>,
    /// That information, for each pair of directions.
    pub complete_information: Mat<f64>,
    /// The packed estimate.
    pub origin: Vec<f64>,
    scales: Vec<f64>,
}

impl Directions {
    pub fn new<C: Scored>(model: &Model<C>, estimate: &Mixture<C>) -> Result<Self, Collapse> {
        let Model { component, structure, data, .. } = model;
        let (mut origin, first) = (Vec::new(), estimate.mixing_length());
        model.pack(estimate, &mut origin);
        let mut work = component.workspace(estimate.class_count(), estimate.proportions.len());
        component.prepare(&estimate.classes, &estimate.proportions, &mut work)?;
        let mut tangents = unscaled_tangents(model, estimate, estimate);
        let (sizes, count) = (estimate.sizes(data), tangents.len());
        let (mut step, mut image) = (origin.clone(), origin.clone());
        let mut information = Mat::zeros(count, count);
        for (a, tangent) in tangents.iter().enumerate() {
            step.fill(0.0);
            tangent.iter().for_each(|&(slot, value)| step[slot] = value);
            structure.apply_information(estimate.mixing(), &step[..first], &mut image[..first]);
            component.apply_information(&sizes, &step[first..], &mut image[first..], &mut work);
            project(&tangents, &image, information.col_as_slice_mut(a));
        }
        let scale = |a| (data.total_weight() / information[(a, a)].max(1e-200)).sqrt();
        let scales: Vec<f64> = (0..count).map(scale).collect();
        for (tangent, scale) in tangents.iter_mut().zip(&scales) {
            tangent.iter_mut().for_each(|(_, value)| *value *= scale);
        }
        let complete_information =
            Mat::from_fn(count, count, |a, b| information[(a, b)] * (scales[a] * scales[b]));
        Ok(Self { tangents, complete_information, origin, scales })
    }

    pub fn count(&self) -> usize {
        self.tangents.len()
    }

    /// The tangents as the columns of a matrix.
    pub fn jacobian(&self) -> Mat<f64> {
        let mut jacobian = Mat::zeros(self.origin.len(), self.count());
        for (a, tangent) in self.tangents.iter().enumerate() {
            tangent.iter().for_each(|&(slot, value)| jacobian[(slot, a)] = value);
        }
        jacobian
    }

    /// The estimate after a step along one direction.
    pub fn moved<C: Scored>(
        &self,
        (model, estimate): (&Model<C>, &Mixture<C>),
        direction: usize,
        step: f64,
    ) -> Mixture<C> {
        let (mut packed, mut moved) = (self.origin.clone(), estimate.clone());
        self.tangents[direction].iter().for_each(|&(slot, value)| packed[slot] += step * value);
        model.unpack(&packed, &mut moved);
        moved
    }

    /// A packed gradient at the nearby point `at`, along these directions as they lie there.
    pub fn project_at<C: Scored>(
        &self,
        (model, estimate): (&Model<C>, &Mixture<C>),
        at: &Mixture<C>,
        gradient: &[f64],
    ) -> Vec<f64> {
        let mut out = vec![0.0; self.count()];
        project(&unscaled_tangents(model, estimate, at), gradient, &mut out);
        out.iter_mut().zip(&self.scales).for_each(|(out, scale)| *out *= scale);
        out
    }
}

/// Writes a packed gradient's slope along each tangent.
pub fn project(tangents: &[Tangent], packed: &[f64], out: &mut [f64]) {
    for (out, tangent) in out.iter_mut().zip(tangents) {
        *out = tangent.iter().map(|&(slot, value)| value * packed[slot]).sum();
    }
}

/// The slope between values a [`STEP`] behind and ahead. A value that is not finite has none.
pub fn central_difference(behind: f64, ahead: f64) -> f64 {
    Some((ahead - behind) / (2.0 * STEP)).filter(|slope| slope.is_finite()).unwrap_or(0.0)
}

fn unscaled_tangents<C: Scored>(
    model: &Model<C>,
    estimate: &Mixture<C>,
    at: &Mixture<C>,
) -> Vec<Tangent> {
    let mut tangents = model.structure.tangents(estimate.mixing(), estimate.class_count());
    for mut tangent in model.component.tangents(&estimate.classes, &at.classes) {
        tangent.iter_mut().for_each(|(slot, _)| *slot += estimate.mixing_length());
        tangents.push(tangent);
    }
    tangents
}
