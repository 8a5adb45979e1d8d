//! Orthogonal axes that diagonalise a symmetric matrix. Axes are the rows of a row-major matrix.

use super::view;

pub fn identity(dim: usize) -> Vec<f64> {
    (0..dim * dim).map(|at| f64::from(at % (dim + 1) == 0)).collect()
}

/// The eigenvectors and eigenvalues, largest first. The values are NaN if there are none.
pub fn decompose(dim: usize, matrix: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let Ok(eigen) = view(dim, matrix).self_adjoint_eigen(faer::Side::Lower) else {
        return (identity(dim), vec![f64::NAN; dim]);
    };
    let axes = eigen.U().col_iter().rev().flat_map(|axis| axis.iter().copied());
    (axes.collect(), eigen.S().column_vector().iter().rev().copied().collect())
}
