//! The core's values as R wants them.

use extendr_api::prelude::*;
use latentmix_core::Mat;

/// R counts from 1.
pub fn from_one(positions: &[usize]) -> Robj {
    positions.iter().map(|&at| at as i32 + 1).collect_robj()
}

/// The core's NaN is R's NA.
pub fn or_na(value: f64) -> f64 {
    if value.is_nan() { f64::na() } else { value }
}

pub fn matrix(values: &Mat<f64>) -> Robj {
    RMatrix::new_matrix(values.nrows(), values.ncols(), |i, j| values[(i, j)]).into()
}

/// Doubles that must all be written before R sees them. The threads that do so share the cost of
/// first touching the memory.
pub fn unwritten(length: usize) -> Robj {
    Robj::alloc_vector(r!(0.0).sexptype(), length)
}

/// The same as a matrix, since R would copy the values to give them dimensions.
pub fn unwritten_matrix(rows: usize, columns: usize) -> Robj {
    RMatrix::<f64>::new(rows, columns).into()
}
