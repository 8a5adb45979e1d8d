//! The predictors, and the coordinates in which the coefficients are solved for.

use crate::data::Data;
use crate::linalg::{add_scaled, dot};

#[derive(Clone)]
pub struct Design {
    /// The intercept is the first coefficient, and has no column.
    pub has_intercept: bool,
    pub has_offset: bool,
    /// Without trials, a binomial outcome is 0 or 1.
    pub has_trials: bool,
    /// For each coefficient, whether all classes share it.
    pub is_equal: Vec<bool>,
}

impl Design {
    /// The data's column for a coefficient; `None` for the intercept.
    pub(super) fn column(&self, coefficient: usize) -> Option<usize> {
        Some(coefficient + usize::from(!self.has_intercept)).filter(|&column| column > 0)
    }

    pub(super) fn offset_column(&self) -> Option<usize> {
        self.column(self.is_equal.len()).filter(|_| self.has_offset)
    }

    pub(super) fn offset(&self, row: &[f64]) -> f64 {
        self.offset_column().map_or(0.0, |column| row[column])
    }

    pub(super) fn trials(&self, row: &[f64]) -> f64 {
        if self.has_trials { row[row.len() - 1] } else { 1.0 }
    }

    pub(super) fn predictor(&self, coefficients: &[f64], row: &[f64]) -> f64 {
        let (intercept, slopes) = coefficients.split_at(usize::from(self.has_intercept));
        intercept.iter().sum::<f64>() + dot(slopes, &row[1..]) + self.offset(row)
    }
}

/// Predictors far from 0, such as years, are nearly collinear with the intercept. So each is taken
/// about its centre, unless that would change the model: where there is no intercept, or the
/// classes share the intercept but not the slope.
pub struct Basis {
    pub varying: Vec<usize>,
    pub equal: Vec<usize>,
    /// For each coefficient: its column, the value about which it is taken, and what must be added
    /// to the centred column for that.
    pub columns: Vec<Option<usize>>,
    origins: Vec<f64>,
    pub shifts: Vec<f64>,
}

impl Basis {
    pub fn new(design: &Design, data: &Data) -> Self {
        let coefficients = 0..design.is_equal.len();
        let columns: Vec<_> = coefficients.clone().map(|i| design.column(i)).collect();
        let center = |i: usize| columns[i].map_or(0.0, |column| data.scales()[column].center);
        let may_center =
            |i: usize| design.has_intercept && (design.is_equal[i] || !design.is_equal[0]);
        let origins: Vec<f64> =
            coefficients.clone().map(|i| if may_center(i) { center(i) } else { 0.0 }).collect();
        let shift = |i: usize| columns[i].map_or(1.0, |_| center(i) - origins[i]);
        let shifts = coefficients.clone().map(shift).collect();
        let (equal, varying) = coefficients.partition(|&i| design.is_equal[i]);
        Self { varying, equal, columns, origins, shifts }
    }

    pub fn count(&self) -> usize {
        self.columns.len()
    }

    /// A row's predictors in this basis.
    pub fn read(&self, row: &[f64], out: &mut [f64]) {
        for ((out, column), origin) in out.iter_mut().zip(&self.columns).zip(&self.origins) {
            *out = column.map_or(1.0, |column| row[column] - origin);
        }
    }

    pub fn coordinates(&self, coefficients: &[f64], out: &mut [f64]) {
        out.copy_from_slice(coefficients);
        out[0] += dot(&self.origins, coefficients);
    }

    /// Moves coefficients along a step in this basis.
    pub fn advance(&self, coefficients: &mut [f64], length: f64, step: &[f64]) {
        add_scaled(coefficients, length, step);
        coefficients[0] -= length * dot(&self.origins, step);
    }

    /// Turns a gradient in this basis into one for the coefficients.
    pub fn pull_back(&self, gradient: &mut [f64]) {
        let intercept = gradient[0];
        add_scaled(gradient, intercept, &self.origins);
    }
}
