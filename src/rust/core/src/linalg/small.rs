//! Kernels for matrices of up to [`super::LARGEST_SMALL`] rows, which pad each row to whole vectors.
//! With few data rows and many classes, they take longer than the pass over the data.

use super::LogProduct;

type Square<const WIDTH: usize> = [[f64; WIDTH]; WIDTH];

/// Calls `$kernel` with the narrowest rows that hold `$dim` values, under the best instruction set.
macro_rules! at_width {
    ($kernel:ident($dim:expr, $($argument:expr),+)) => {
        crate::simd::arch().dispatch(
            #[inline(always)]
            || match $dim {
                ..=1 => $kernel::<1>(1, $($argument),+),
                2 => $kernel::<2>(2, $($argument),+),
                3 => $kernel::<3>(3, $($argument),+),
                4 => $kernel::<4>(4, $($argument),+),
                ..=8 => $kernel::<8>($dim, $($argument),+),
                ..=12 => $kernel::<12>($dim, $($argument),+),
                _ => $kernel::<{ super::LARGEST_SMALL }>($dim, $($argument),+),
            },
        )
    };
}

/// Inverts a positive definite matrix, or names the row at which it proves not to be one.
pub fn invert(dim: usize, values: &mut [f64], determinant: &mut LogProduct) -> Result<(), usize> {
    at_width!(gauss_jordan(dim, values, determinant))
}

/// `out = a s a'`
pub fn congruence(dim: usize, a: &[f64], s: &[f64], out: &mut [f64]) {
    at_width!(transform(dim, a, s, out))
}

#[inline(always)]
fn padded<const WIDTH: usize>(dim: usize, values: &[f64]) -> Square<WIDTH> {
    let mut rows = [[0.0; WIDTH]; WIDTH];
    for (padded, row) in rows.iter_mut().zip(values.chunks_exact(dim)) {
        copy(dim, row, padded);
    }
    rows
}

/// The first `count` values, without the call that a copy of unknown length would make.
#[inline(always)]
fn copy(count: usize, from: &[f64], to: &mut [f64]) {
    if count < 4 {
        return to[..count].copy_from_slice(&from[..count]);
    }
    for at in [0, 4, 8, 12] {
        if at < count {
            let at = at.min(count - 4);
            to[at..at + 4].copy_from_slice(&from[at..at + 4]);
        }
    }
}

/// A positive definite matrix needs no pivoting.
#[inline(always)]
fn gauss_jordan<const WIDTH: usize>(
    dim: usize,
    values: &mut [f64],
    determinant: &mut LogProduct,
) -> Result<(), usize> {
    let mut rows = padded::<WIDTH>(dim, values);
    let rows = &mut rows[..dim];
    for k in 0..dim {
        let pivot = rows[k][k];
        determinant.multiply(pivot).ok_or(k)?;
        let (reciprocal, mut pivot_row, mut kept) = (pivot.recip(), [0.0; WIDTH], [0.0; WIDTH]);
        // Whole rows are written at once: a store to one entry would stall the next vector load.
        for j in 0..WIDTH {
            pivot_row[j] = if j == k { 1.0 } else { rows[k][j] };
            kept[j] = f64::from(j != k);
        }
        for row in rows.iter_mut() {
            let factor = row[k];
            for j in 0..WIDTH {
                // In this order the inverse stays exactly symmetric, as near-singular forms need.
                row[j] = row[j] * kept[j] - factor * pivot_row[j] * reciprocal;
            }
        }
        for j in 0..WIDTH {
            rows[k][j] = pivot_row[j] * reciprocal;
        }
    }
    for (row, out) in rows.iter().zip(values.chunks_exact_mut(dim)) {
        copy(dim, row, out);
    }
    Ok(())
}

/// Each row of the result combines the rows of `s a'`, whose columns combine the rows of `s`.
#[inline(always)]
fn transform<const WIDTH: usize>(dim: usize, a: &[f64], s: &[f64], out: &mut [f64]) {
    let (s, mut half) = (padded::<WIDTH>(dim, s), [[0.0; WIDTH]; WIDTH]);
    for (weights, i) in a.chunks_exact(dim).zip(0..WIDTH) {
        for (row, value) in half.iter_mut().zip(combine(weights, &s)) {
            row[i] = value;
        }
    }
    for (weights, out) in a.chunks_exact(dim).zip(out.chunks_exact_mut(dim)) {
        copy(dim, &combine(weights, &half), out);
    }
}

#[inline(always)]
fn combine<const WIDTH: usize>(weights: &[f64], rows: &Square<WIDTH>) -> [f64; WIDTH] {
    let mut sum = [0.0; WIDTH];
    for (weight, row) in weights.iter().zip(rows) {
        for j in 0..WIDTH {
            sum[j] += weight * row[j];
        }
    }
    sum
}
