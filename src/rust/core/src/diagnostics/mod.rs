//! What data can determine, and what a fit leaves unexplained. These functions take plain columns,
//! with NaN for a missing value, and know nothing of models.

pub mod categories;
pub mod correlations;
pub mod dependence;
pub mod extremes;
pub mod identification;
pub mod levels;
pub mod separation;

use faer::{Mat, MatRef};

/// The rows that a fit used.
#[derive(Clone, Copy)]
pub struct Classified<'a> {
    pub weights: &'a [f64],
    /// Rows by classes, column-major.
    pub posterior: &'a [f64],
}

impl Classified<'_> {
    /// For each class, the weight that each row has in it.
    fn shares(&self) -> impl Iterator<Item = Vec<f64>> {
        let weigh = |class: &[f64]| class.iter().zip(self.weights).map(|(p, w)| p * w).collect();
        self.posterior.chunks_exact(self.weights.len()).map(weigh)
    }
}

/// The pairs `first < second`, in the order of an upper triangle's columns.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

fn map_columns(columns: &[&[f64]], map: impl Fn(f64) -> f64) -> Mat<f64> {
    Mat::from_fn(columns[0].len(), columns.len(), |row, column| map(columns[column][row]))
}

/// 1 where a value is observed, and otherwise 0.
fn presence(columns: &[&[f64]]) -> Mat<f64> {
    map_columns(columns, |value| f64::from(!value.is_nan()))
}

fn scale_rows(matrix: MatRef<f64>, factors: &[f64]) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| factors[row] * matrix[(row, column)])
}
