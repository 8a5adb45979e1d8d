//! Matrices, positions and table columns, for the tasks that take plain numbers. R counts from 1.

use crate::job::Outcome;
use crate::read::Fields;
use extendr_api::prelude::*;

/// The columns of a matrix that has `count` of them, and perhaps no rows.
pub fn matrix<'a>(request: &'a Fields, name: &str, count: usize) -> Outcome<Vec<&'a [f64]>> {
    let values = request.numbers(name)?;
    let rows = values.len().checked_div(count).unwrap_or(0);
    Ok((0..count).map(|column| &values[column * rows..][..rows]).collect())
}

pub fn positions(numbers: &[f64]) -> Vec<usize> {
    numbers.iter().map(|&number| number as usize - 1).collect()
}

pub fn positions_to_r(positions: impl IntoIterator<Item = usize>) -> Robj {
    positions.into_iter().map(|at| at as i32 + 1).collect::<Vec<_>>().into()
}

/// A number from each of `rows`, with NA for one that is not finite.
pub fn column<T>(rows: &[T], number: impl Fn(&T) -> f64) -> Robj {
    let or_na = |value: f64| if value.is_finite() { value } else { f64::na() };
    rows.iter().map(|row| or_na(number(row))).collect::<Vec<_>>().into()
}
