//! The covariance of a fit's reported parameters: the sandwich, and the delta method.

use super::directions::{Directions, STEP, central_difference};
use super::few_sets::{self, Support};
use super::observed::observed_information;
use super::scores::{Scores, outer_product};
use crate::component::Collapse;
use crate::data::Cases;
use crate::linalg::{PartialInverse, square_root};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::spec::{Family, Range};
use faer::Mat;
use rayon::prelude::*;

/// The share of its diagonal that is added to a yardstick that may itself be singular.
const YARDSTICK_RIDGE: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq)]
pub enum Errors {
    /// The sandwich.
    Robust,
    Observed,
    /// From the outer product of the scores.
    Outer,
    /// From the complete-data information, which is the whole where the classes are known.
    Expected,
}

/// The information matrices of one fit.
pub struct Information<'a, F: Family> {
    pub model: &'a Model<'a, F>,
    pub estimate: &'a Mixture<F>,
    pub directions: Directions,
}

impl<'a, F: Family> Information<'a, F> {
    pub fn new(model: &'a Model<'a, F>, estimate: &'a Mixture<F>) -> Result<Self, Collapse> {
        Ok(Self { model, estimate, directions: Directions::new(model, estimate)? })
    }

    pub(super) fn scores(&self, monitor: &Monitor) -> Result<Scores<'_>, Collapse> {
        Scores::new((self.model, self.estimate), &self.directions, monitor)
    }

    /// Along the directions. That of robust errors is the observed one.
    pub fn matrix(
        &self,
        errors: Errors,
        cases: &Cases,
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Collapse> {
        match errors {
            Errors::Expected => Ok(self.directions.complete_information.clone()),
            Errors::Outer => {
                let outer = outer_product(&[self.scores(monitor)?], cases, monitor);
                monitor.check().map(|()| outer)
            }
            _ => observed_information((self.model, self.estimate), &self.directions, monitor),
        }
    }

    pub(super) fn inverse(
        &self,
        errors: Errors,
        cases: &Cases,
        monitor: &Monitor,
    ) -> Result<PartialInverse, Collapse> {
        let mut yardstick = self.directions.complete_information.clone();
        if F::MAY_BE_UNDETERMINED {
            (0..yardstick.nrows()).for_each(|at| yardstick[(at, at)] *= 1.0 + YARDSTICK_RIDGE);
        }
        Ok(PartialInverse::new(self.matrix(errors, cases, monitor)?.as_ref(), yardstick.as_ref()))
    }

    /// Packed coordinates by directions.
    fn packed_jacobian(&self) -> Mat<f64> {
        let mut jacobian = self.directions.jacobian();
        self.model.structure.complete_jacobian(self.estimate.mixing(), jacobian.as_mut());
        jacobian
    }

    /// Reported parameters by directions.
    pub fn jacobian(&self) -> Mat<f64> {
        self.report(self.packed_jacobian())
    }

    fn report(&self, packed: Mat<f64>) -> Mat<f64> {
        let (component, classes) = (&self.model.component, &self.estimate.classes);
        let Some(reports) = component.report(&classes[..1]) else { return packed };
        let (first, length) = (self.estimate.mixing_length(), reports.len());
        let slots = (packed.nrows() - first) / classes.len();
        let mut jacobian = Mat::zeros(first + length * classes.len(), packed.ncols());
        jacobian.subrows_mut(0, first).copy_from(packed.subrows(0, first));
        // A class's variants are reported together, since they may share most of the work.
        let of_class = |k: usize| {
            let own = first + k * slots..first + (k + 1) * slots;
            let moves = |&a: &usize| packed.col_as_slice(a)[own.clone()].iter().any(|&x| x != 0.0);
            let moving: Vec<usize> = (0..packed.ncols()).filter(moves).collect();
            let variant = |(a, step): (usize, f64)| {
                let mut values = self.directions.origin[own.clone()].to_vec();
                crate::linalg::add_scaled(&mut values, step, &packed.col_as_slice(a)[own.clone()]);
                let mut class = [classes[k].clone()];
                component.unpack(&values, &mut class);
                class
            };
            let steps = moving.iter().flat_map(|&a| [(a, -STEP), (a, STEP)]);
            let mut variants: Vec<_> =
                [classes[k].clone()].into_iter().chain(steps.flat_map(variant)).collect();
            component.snap(&mut variants[0]);
            (component.report(&variants).unwrap_or_default(), moving)
        };
        let ranges: Vec<Range> = component.parameters().iter().map(|own| own.range).collect();
        let by_class: Vec<_> = (0..classes.len()).into_par_iter().map(of_class).collect();
        for (k, (reports, moving)) in by_class.iter().enumerate() {
            for (pair, &a) in reports[length..].chunks_exact(2 * length).zip(moving) {
                for (at, (&behind, &ahead)) in pair.iter().zip(&pair[length..]).enumerate() {
                    let slope = central_difference(behind, ahead);
                    let is_at_end = ranges[at] == Range::Unit && [0.0, 1.0].contains(&reports[at]);
                    jacobian[(first + k * length + at, a)] =
                        if reports[at].is_finite() && !is_at_end { slope } else { 0.0 };
                }
            }
        }
        jacobian
    }
}

pub struct Covariance {
    /// That of the free parameters.
    free: Mat<f64>,
    /// The derivatives in those of the reported parameters, and of the packed ones.
    reported: Mat<f64>,
    packed: Mat<f64>,
    pub is_unidentified: Vec<bool>,
    /// For robust errors: the trace of the inverse information times the scores' outer product,
    /// less the number of free parameters. Robust tests are scaled by it.
    pub excess_trace: f64,
    pub support: Support,
}

impl Covariance {
    pub fn new<F: Family>(
        (model, estimate): (&Model<F>, &Mixture<F>),
        cases: &Cases,
        errors: Errors,
        monitor: &Monitor,
    ) -> Result<Self, Collapse> {
        if let Some(own) = F::own_covariance(model, estimate, errors) {
            return Ok(own);
        }
        let information = Information::new(model, estimate)?;
        let inverse = information.inverse(errors, cases, monitor)?;
        monitor.check()?;
        let packed = information.packed_jacobian();
        let reported = information.report(packed.clone());
        let is_unidentified = inverse.involved(reported.as_ref());
        let (mut free, mut excess_trace) = (inverse.inverse, f64::NAN);
        let mut support = Support::default();
        if errors == Errors::Robust {
            let ratio = &free * information.matrix(Errors::Outer, cases, monitor)?;
            monitor.check()?;
            excess_trace = ratio.diagonal().column_vector().sum() - ratio.nrows() as f64;
            let mut sandwich = ratio * &free;
            let own = (reported.as_ref(), free.as_ref());
            support = few_sets::guard((&information, cases), own, &mut sandwich, monitor)?;
            free = sandwich;
        }
        monitor.check()?;
        Ok(Self { free, reported, packed, is_unidentified, excess_trace, support })
    }

    /// For packed parameters that are reported as they are. Without `free`, none is identified.
    pub fn of_packed(jacobian: Mat<f64>, free: Option<Mat<f64>>) -> Self {
        let is_unidentified = |row: faer::RowRef<f64>| free.is_none() && row.norm_max() > 0.0;
        Self {
            is_unidentified: jacobian.row_iter().map(is_unidentified).collect(),
            free: free.unwrap_or_else(|| Mat::identity(jacobian.ncols(), jacobian.ncols())),
            packed: jacobian.clone(),
            reported: jacobian,
            excess_trace: f64::NAN,
            support: Support::default(),
        }
    }

    pub fn matrix(&self) -> Mat<f64> {
        let matrix = &self.reported * &self.free * self.reported.transpose();
        (&matrix + matrix.transpose()) * 0.5
    }

    /// NaN for a parameter that is not identified.
    pub fn variances(&self) -> Vec<f64> {
        let half = &self.reported * &self.free;
        let variance = |at: usize| match self.is_unidentified[at] {
            true => f64::NAN,
            false => half.row(at) * self.reported.row(at).transpose(),
        };
        (0..half.nrows()).map(variance).collect()
    }

    /// A matrix whose product with its transpose is the covariance of the packed parameters.
    pub fn packed_root(&self) -> Mat<f64> {
        &self.packed * square_root(self.free.as_ref())
    }
}
