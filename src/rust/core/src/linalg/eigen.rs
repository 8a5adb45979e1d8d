//! Orthogonal axes that diagonalise symmetric matrices. Axes are the rows of a row-major matrix.

use super::{LARGEST_SMALL, add_scaled, congruence, dot, view};

const MOST_SWEEPS: usize = 40;

pub fn identity(dim: usize) -> Vec<f64> {
    (0..dim * dim).map(|at| f64::from(at % (dim + 1) == 0)).collect()
}

/// A plane rotation of axes `p < q`.
#[derive(Clone, Copy)]
pub struct Rotation {
    p: usize,
    q: usize,
    cos: f64,
    sin: f64,
}

impl Rotation {
    /// The rotation by at most 45 degrees that clears `(p, q)` in a matrix whose entries there
    /// are `off`, and whose diagonal entries differ by `gap = a_qq - a_pp`.
    pub fn clearing(p: usize, q: usize, off: f64, gap: f64) -> Self {
        let ratio = gap / (2.0 * off);
        let tan = ratio.signum() / (ratio.abs() + (ratio * ratio + 1.0).sqrt());
        let cos = (tan * tan + 1.0).sqrt().recip();
        Self { p, q, cos, sin: tan * cos }
    }

    #[inline]
    fn turn(self, a: f64, b: f64) -> (f64, f64) {
        (self.cos * a - self.sin * b, self.sin * a + self.cos * b)
    }

    #[inline]
    pub fn turn_axes(self, dim: usize, axes: &mut [f64]) {
        let (before, after) = axes.split_at_mut(self.q * dim);
        for (a, b) in before[self.p * dim..][..dim].iter_mut().zip(&mut after[..dim]) {
            (*a, *b) = self.turn(*a, *b);
        }
    }

    /// Re-expresses a symmetric matrix in the turned axes.
    #[inline]
    pub fn turn_matrix(self, dim: usize, matrix: &mut [f64]) {
        self.turn_axes(dim, matrix);
        for row in matrix.chunks_exact_mut(dim) {
            (row[self.p], row[self.q]) = self.turn(row[self.p], row[self.q]);
        }
    }
}

/// Turns `axes` into the eigenvectors of `matrix` and writes the eigenvalues, largest first.
/// Axes that are already close make this cheap. `scratch` holds `2 * dim * dim` values.
pub fn decompose(matrix: &[f64], axes: &mut [f64], values: &mut [f64], scratch: &mut [f64]) {
    let dim = values.len();
    if dim > LARGEST_SMALL {
        let Ok(eigen) = view(dim, matrix).self_adjoint_eigen(faer::Side::Lower) else {
            return values.fill(f64::NAN);
        };
        for (rank, axis) in axes.chunks_exact_mut(dim).enumerate() {
            values[rank] = eigen.S()[dim - 1 - rank];
            axis.iter_mut().enumerate().for_each(|(i, a)| *a = eigen.U()[(i, dim - 1 - rank)]);
        }
        return;
    }
    let (turned, scratch) = scratch.split_at_mut(dim * dim);
    congruence(dim, axes, matrix, turned, scratch);
    for _ in 0..MOST_SWEEPS {
        if !jacobi_sweep(dim, turned, axes) {
            break;
        }
    }
    values.iter_mut().enumerate().for_each(|(i, value)| *value = turned[i * dim + i]);
    for sorted in 1..dim {
        for i in (0..sorted).rev() {
            if values[i] < values[i + 1] {
                values.swap(i, i + 1);
                axes[i * dim..(i + 2) * dim].rotate_left(dim);
            }
        }
    }
}

/// Returns whether any rotation was needed.
fn jacobi_sweep(dim: usize, matrix: &mut [f64], axes: &mut [f64]) -> bool {
    let mut turned = false;
    for q in 1..dim {
        for p in 0..q {
            let (off, a_pp, a_qq) = (matrix[p * dim + q], matrix[p * dim + p], matrix[q * dim + q]);
            if off * off > 1e-22 * (a_pp * a_qq).abs() {
                let rotation = Rotation::clearing(p, q, off, a_qq - a_pp);
                rotation.turn_matrix(dim, matrix);
                rotation.turn_axes(dim, axes);
                turned = true;
            }
        }
    }
    turned
}

/// The matrix with these axes and eigenvalues.
pub fn compose(axes: &[f64], values: &[f64], matrix: &mut [f64]) {
    let dim = values.len();
    matrix.fill(0.0);
    for (axis, value) in axes.chunks_exact(dim).zip(values) {
        for (row, along) in matrix.chunks_exact_mut(dim).zip(axis) {
            add_scaled(row, value * along, axis);
        }
    }
    debug_assert!((dot(&axes[..dim], &axes[..dim]) - 1.0).abs() < 1e-6 || values[0].is_nan());
}
