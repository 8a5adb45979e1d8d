//! The expected information of a factor model, and the parameters that it leaves undetermined.

use super::scorer::{Loss, Samples, Scorer};
use super::specification::{Dyad, Slot, Specification};
use crate::component::gaussian::Normal;
use crate::linalg::{Symmetric, dot};
use crate::random::Stream;
use faer::{Mat, Side};
use rand::RngExt;
use std::sync::Arc;

/// An eigenvalue of the information, scaled to a unit diagonal, that counts as zero.
const FLAT: f64 = 1e-12;

/// A parameter's derivative of the means: a node's effects, times a linear function of the given
/// columns. That function's mean, slopes, and slopes times the columns' covariance are kept.
struct Lever {
    parameter: usize,
    node: usize,
    level: f64,
    slopes: Vec<f64>,
    spread: Vec<f64>,
}

impl Scorer {
    /// Writes the information, or its part for the intercepts alone.
    pub fn information(&mut self, samples: Samples, intercepts_only: bool, out: &mut Mat<f64>) {
        let (count, shape_count) = (self.gradient.len(), self.shapes.len());
        out.resize_with(count, count, |_, _| 0.0);
        out.fill(0.0);
        for shape in 0..shape_count {
            self.take_inner_products(shape);
            let mut size = 0.0;
            for k in (shape..self.regressions.len()).step_by(shape_count) {
                let levers = self.levers(k, &samples.moments[k], intercepts_only);
                self.add_mean_information(&levers, samples.sizes[k], out);
                size += samples.sizes[k];
            }
            if !intercepts_only {
                self.add_covariance_information(shape, size, out);
            }
        }
        // Each pair of slots was added once, on one side, and a slot with itself by half.
        for a in 0..count {
            for b in 0..=a {
                let sum = out[(a, b)] + out[(b, a)];
                (out[(a, b)], out[(b, a)]) = (sum, sum);
            }
        }
    }

    fn levers(&self, class: usize, sample: &Normal, intercepts_only: bool) -> Vec<Lever> {
        let (dim, given) = (self.model.indicators, self.model.given);
        let lever = |(slot, &parameter): (&Slot, &Option<usize>)| {
            let parameter = parameter.filter(|_| slot.is_intercept() || !intercepts_only)?;
            let coefficient = |at: usize| match *slot {
                Slot::Path { from, .. } => self.regressions[class][(from, at)],
                _ => f64::from(matches!(*slot, Slot::Effect { column, .. } if column == at)),
            };
            let (Slot::Path { to, .. } | Slot::Effect { to, .. }) = *slot else { return None };
            let slopes: Vec<f64> = (1..=given).map(coefficient).collect();
            let spread =
                (0..given).map(|j| dot(&slopes, &sample.covariance.row(dim + j)[dim..])).collect();
            let level = coefficient(0) + dot(&slopes, &sample.mean[dim..]);
            (level != 0.0 || given > 0).then_some(Lever {
                parameter,
                node: to,
                level,
                slopes,
                spread,
            })
        };
        self.model.slots.iter().zip(self.table().parameters(class)).filter_map(lever).collect()
    }

    fn add_mean_information(&self, levers: &[Lever], size: f64, out: &mut Mat<f64>) {
        for (at, first) in levers.iter().enumerate() {
            let (inner, out) =
                (self.inner.col_as_slice(first.node), out.col_as_slice_mut(first.parameter));
            let entry = |second: &Lever| {
                let spread: f64 = first.slopes.iter().zip(&second.spread).map(|(a, b)| a * b).sum();
                size * inner[second.node] * (first.level * second.level + spread)
            };
            levers[..at].iter().for_each(|second| out[second.parameter] += entry(second));
            out[first.parameter] += 0.5 * entry(first);
        }
    }

    fn add_covariance_information(&self, shape: usize, size: f64, out: &mut Mat<f64>) {
        let parameters = self.table().parameters(shape);
        let free: Vec<(usize, Dyad)> = self
            .model
            .dyads
            .iter()
            .filter_map(|&dyad| Some((parameters[dyad.slot]?, dyad)))
            .collect();
        // Least squares weights a variance like a covariance, which is twice the trace's weight.
        let basis = &self.shapes[shape].shape.basis;
        let diagonals = (self.loss == Loss::LeastSquares).then(|| {
            let entry = |j: usize, at: usize| basis[(j, free[at].1.a)] * basis[(j, free[at].1.b)];
            let diagonals = Mat::from_fn(basis.nrows(), free.len(), entry);
            diagonals.transpose() * &diagonals
        });
        for (at, &(parameter, first)) in free.iter().enumerate() {
            let (a, b) = (self.inner.col_as_slice(first.a), self.inner.col_as_slice(first.b));
            let out = out.col_as_slice_mut(parameter);
            for (other, (parameter, second)) in free[..=at].iter().enumerate() {
                let extra =
                    diagonals.as_ref().map_or(0.0, |diagonals| 2.0 * diagonals[(other, at)]);
                let products = a[second.a] * b[second.b] + a[second.b] * b[second.a] + extra;
                let share = if other == at { 0.5 } else { 1.0 };
                out[*parameter] += share * size * first.half * second.half * products;
            }
        }
    }
}

/// The parameters that no data could determine: those along which the information is singular
/// even at values with no coincidences among them.
pub fn unidentified(model: &Arc<Specification>, class_count: usize) -> Vec<usize> {
    let (table, mut rng) = (model.table(class_count), Stream::new(0).generator());
    let generic = |&at: &usize| match model.slots[at % model.slots.len()] {
        Slot::Covariance(a, b) if a != b => {
            rng.random_range(0.3..0.9) / (model.nodes as f64).sqrt() / 2.0
        }
        Slot::Covariance(..) => rng.random_range(1.0..2.0) * (model.nodes as f64).sqrt() / 2.0,
        _ => rng.random_range(0.4..1.4),
    };
    let free: Vec<f64> = table.firsts().iter().map(generic).collect();
    let mut scorer = Scorer::new(model, class_count, Loss::Likelihood);
    if free.is_empty() || scorer.move_to(&free).is_err() {
        return Vec::new();
    }
    let dim = model.indicators + model.given;
    let mut sample = Normal::new(vec![0.0; dim], Symmetric::zeros(dim, false));
    sample.covariance.assign_identity(1.0);
    let (moments, sizes) = (vec![sample; class_count], vec![1.0; class_count]);
    let mut information = Mat::new();
    scorer.information(Samples { moments: &moments, sizes: &sizes }, false, &mut information);
    let unit = |a: usize| information[(a, a)].max(1e-100).sqrt();
    let shifted = |a, b| information[(a, b)] / (unit(a) * unit(b)) - FLAT * f64::from(a == b);
    let shifted = Mat::from_fn(free.len(), free.len(), shifted);
    let spectrum =
        shifted.llt(Side::Lower).err().and_then(|_| shifted.self_adjoint_eigen(Side::Lower).ok());
    let Some(spectrum) = spectrum else { return Vec::new() };
    let flat = (0..free.len()).take_while(|&at| spectrum.S()[at] <= 0.0).count();
    let is_involved = |&a: &usize| (0..flat).any(|at| spectrum.U()[(a, at)].abs() > 1e-5);
    (0..free.len()).filter(is_involved).collect()
}
