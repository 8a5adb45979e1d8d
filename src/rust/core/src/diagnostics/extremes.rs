//! The least and greatest of many values, by which they can all be checked. Both are NaN if any is.

use crate::linalg::add_scaled;
use crate::simd::{VALUES_PER_TASK, arch};
use rayon::prelude::*;

const NONE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];
const ROWS_AT_ONCE: usize = 2048;
const LANES: usize = 16;

fn join(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    if a[0].is_nan() || b[0].is_nan() { [f64::NAN; 2] } else { [a[0].min(b[0]), a[1].max(b[1])] }
}

fn of_values(values: &[f64]) -> [f64; 2] {
    let (chunks, [mut least, mut most]) =
        (values.chunks_exact(LANES), NONE.map(|own| [own; LANES]));
    let rest = chunks.remainder().iter().fold(NONE, |so_far, &value| join(so_far, [value; 2]));
    let mut has_nan = false;
    arch().dispatch(
        #[inline(always)]
        || {
            for chunk in chunks {
                for lane in 0..LANES {
                    least[lane] = if chunk[lane] < least[lane] { chunk[lane] } else { least[lane] };
                    most[lane] = if chunk[lane] > most[lane] { chunk[lane] } else { most[lane] };
                    has_nan |= chunk[lane].is_nan();
                }
            }
        },
    );
    (0..LANES)
        .map(|lane| [least[lane], most[lane]])
        .fold(if has_nan { [f64::NAN; 2] } else { rest }, join)
}

pub fn of_columns(columns: &[&[f64]]) -> Vec<[f64; 2]> {
    let of_column =
        |own: &&[f64]| own.par_chunks(VALUES_PER_TASK).map(of_values).reduce(|| NONE, join);
    columns.par_iter().map(of_column).collect()
}

/// The least share of any row in any class, and the least and greatest of the rows' sums.
pub fn of_shares(columns: &[&[f64]]) -> Vec<f64> {
    let of_rows = |(at, first): (usize, &[f64])| {
        let (mut sums, mut shares) = (vec![0.0; first.len()], NONE);
        for own in columns.iter().map(|column| &column[at * ROWS_AT_ONCE..][..first.len()]) {
            add_scaled(&mut sums, 1.0, own);
            shares = join(shares, of_values(own));
        }
        [shares, of_values(&sums)]
    };
    let parts = columns[0].par_chunks(ROWS_AT_ONCE).enumerate().map(of_rows);
    let [shares, sums] = parts.reduce(|| [NONE; 2], |a, b| [join(a[0], b[0]), join(a[1], b[1])]);
    vec![shares[0], sums[0], sums[1]]
}
