//! Columns that are exact linear functions of each other.

use crate::linalg::dot;
use faer::{Mat, Side};

/// An eigenvalue of the correlations below this counts as 0.
const LEAST_EIGENVALUE: f64 = 1e-10;
/// A column takes part in a dependence if more than this share of it lies in the null space.
const LEAST_SHARE: f64 = 1e-8;
/// Independence in some of the rows is independence in all, so this many are tried first.
const FIRST_ROWS: usize = 5000;

#[derive(Debug, PartialEq)]
pub enum Dependence {
    Absent,
    /// The complete rows are too few, or a column is constant in them.
    Unknown,
    Among(Vec<usize>),
}

pub fn dependence(columns: &[&[f64]]) -> Dependence {
    let row_count = columns[0].len();
    if row_count > FIRST_ROWS && in_first_rows(columns, FIRST_ROWS) == Dependence::Absent {
        return Dependence::Absent;
    }
    in_first_rows(columns, row_count)
}

fn in_first_rows(columns: &[&[f64]], row_count: usize) -> Dependence {
    let Some(mut shifted) = complete_correlations(columns, row_count) else {
        return Dependence::Unknown;
    };
    let dim = columns.len();
    (0..dim).for_each(|at| shifted[(at, at)] -= LEAST_EIGENVALUE);
    // A factorisation shows that no eigenvalue is too small, and costs far less than finding them.
    if shifted.llt(Side::Lower).is_ok() {
        return Dependence::Absent;
    }
    let Ok(spectrum) = shifted.self_adjoint_eigen(Side::Lower) else { return Dependence::Unknown };
    let null_space = spectrum.U().subcols(0, (0..dim).filter(|&at| spectrum.S()[at] < 0.0).count());
    let is_involved = |&column: &usize| null_space.row(column).squared_norm_l2() > LEAST_SHARE;
    let involved: Vec<_> = (0..dim).filter(is_involved).collect();
    if involved.is_empty() { Dependence::Absent } else { Dependence::Among(involved) }
}

fn complete_correlations(columns: &[&[f64]], row_count: usize) -> Option<Mat<f64>> {
    let is_complete = |&row: &usize| columns.iter().all(|column| !column[row].is_nan());
    let rows: Vec<_> = (0..row_count).filter(is_complete).collect();
    if rows.len() <= columns.len() {
        return None;
    }
    let mut standard = Mat::<f64>::zeros(rows.len(), columns.len());
    for (at, column) in columns.iter().enumerate() {
        let values = standard.col_as_slice_mut(at);
        // Measured from its first value, a constant column is exactly 0.
        values
            .iter_mut()
            .zip(&rows)
            .for_each(|(value, &row)| *value = column[row] - column[rows[0]]);
        let mean = values.iter().sum::<f64>() / rows.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean);
        let length = dot(values, values).sqrt();
        if length == 0.0 {
            return None;
        }
        values.iter_mut().for_each(|value| *value /= length);
    }
    Some(standard.transpose() * &standard)
}
