//! Small dense matrices. Above [`LARGEST_SMALL`] rows faer does the work; up to it, loops that
//! allocate nothing are faster.

pub mod eigen;
mod log_product;
mod partial_inverse;
mod small;
pub mod special;
mod stack;
mod symmetric;

pub use log_product::LogProduct;
pub use partial_inverse::PartialInverse;
pub use stack::Stack;
pub use symmetric::Symmetric;

const LARGEST_SMALL: usize = 16;

/// Four running sums let the compiler use vector instructions.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_chunks, b_chunks) = (a.chunks_exact(4), b[..a.len()].chunks_exact(4));
    let tail = a_chunks.remainder().iter().zip(b_chunks.remainder());
    let tail: f64 = tail.map(|(a, b)| a * b).sum();
    let mut sums = [0.0; 4];
    for (a, b) in a_chunks.zip(b_chunks) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + tail
}

pub fn sum(values: &[f64]) -> f64 {
    values.chunks(64).map(|own| dot(own, &[1.0; 64])).sum()
}

#[inline]
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// `target += scale * source`
#[inline]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += scale * source;
    }
}

/// `out = a b`
pub fn multiply(out: faer::MatMut<f64>, a: faer::MatRef<f64>, b: faer::MatRef<f64>) {
    faer::linalg::matmul::matmul(out, faer::Accum::Replace, a, b, 1.0, faer::Par::Seq);
}

/// `out = a s a'` for square, row-major matrices.
pub fn congruence(dim: usize, a: &[f64], s: &[f64], out: &mut [f64], scratch: &mut [f64]) {
    if dim <= LARGEST_SMALL {
        return small::congruence(dim, a, s, out);
    }
    multiply(faer::MatMut::from_row_major_slice_mut(scratch, dim, dim), view(dim, a), view(dim, s));
    multiply(
        faer::MatMut::from_row_major_slice_mut(out, dim, dim),
        view(dim, scratch),
        view(dim, a).transpose(),
    );
}

fn view(dim: usize, values: &[f64]) -> faer::MatRef<'_, f64> {
    faer::MatRef::from_row_major_slice(values, dim, dim)
}

/// A matrix whose product with its transpose is this positive semi-definite one.
pub fn square_root(matrix: faer::MatRef<f64>) -> faer::Mat<f64> {
    let size = matrix.nrows();
    let units: Vec<f64> = (0..size).map(|at| matrix[(at, at)].max(1e-300).sqrt()).collect();
    let scaled = faer::Mat::from_fn(size, size, |i, j| matrix[(i, j)] / units[i] / units[j]);
    let Ok(spectrum) = scaled.self_adjoint_eigen(faer::Side::Lower) else {
        return faer::Mat::zeros(size, 0);
    };
    let first =
        (0..size).take_while(|&at| spectrum.S()[at] <= 1e-12 * spectrum.S()[size - 1]).count();
    faer::Mat::from_fn(size, size - first, |i, j| {
        units[i] * spectrum.U()[(i, first + j)] * spectrum.S()[first + j].sqrt()
    })
}
