//! The kernels of [`super::terms`] for polynomials with every product of two columns, in the order
//! of a lower triangle's rows. They never form the products.

use super::terms::Classes;
use super::{Tile, mul_add, splat};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, MatRef, Par};
use pulp::Simd;

/// Four rows of the triangle give eight independent chains of multiply-adds.
const ROWS_AT_ONCE: usize = 4;

/// The number of entries above row `i` of a triangle.
pub fn entries_before(i: usize) -> usize {
    i * (i + 1) / 2
}

/// One class's polynomial by Horner's rule, `sum_i x_i (b_i + sum_j a_ij x_j) + c`, into the first
/// of each `width` tiles of `out`.
#[inline(always)]
pub fn evaluate<S: Simd>(
    simd: S,
    (values, columns): (&[Tile<S>], usize),
    coefficients: &[f64],
    (out, width): (&mut [Tile<S>], usize),
) {
    let constant = splat(simd, coefficients[columns + entries_before(columns)]);
    for out in out.chunks_mut(width) {
        out[0] = constant;
    }
    let mut horner = Horner { simd, values, columns, coefficients, out, width };
    match columns % ROWS_AT_ONCE {
        1 => horner.add_rows::<1>(0),
        2 => horner.add_rows::<2>(0),
        3 => horner.add_rows::<3>(0),
        _ => {}
    }
    for first in (columns % ROWS_AT_ONCE..columns).step_by(ROWS_AT_ONCE) {
        horner.add_rows::<ROWS_AT_ONCE>(first);
    }
}

struct Horner<'a, S: Simd> {
    simd: S,
    values: &'a [Tile<S>],
    columns: usize,
    coefficients: &'a [f64],
    out: &'a mut [Tile<S>],
    width: usize,
}

impl<S: Simd> Horner<'_, S> {
    #[inline(always)]
    fn add_rows<const N: usize>(&mut self, first: usize) {
        let Self { simd, columns, coefficients, .. } = *self;
        let linear = &coefficients[first..][..N];
        // Each row up to column `first`, and from there to the diagonal.
        let (mut left, mut corner) = ([linear; N], [[0.0; N]; N]);
        for i in 0..N {
            let row = &coefficients[columns + entries_before(first + i)..];
            left[i] = &row[..first];
            corner[i][..=i].copy_from_slice(&row[first..=first + i]);
        }
        for (tile, out) in self.values.chunks_exact(columns).zip(self.out.chunks_mut(self.width)) {
            let (earlier, own) = (&tile[..first], &tile[first..][..N]);
            let mut slopes = [out[0]; N];
            for i in 0..N {
                slopes[i] = splat(simd, linear[i]);
            }
            for j in 0..first {
                for i in 0..N {
                    slopes[i] = mul_add(simd, splat(simd, left[i][j]), earlier[j], slopes[i]);
                }
            }
            let mut sum = out[0];
            for i in 0..N {
                for j in 0..=i {
                    slopes[i] = mul_add(simd, splat(simd, corner[i][j]), own[j], slopes[i]);
                }
                sum = mul_add(simd, slopes[i], own[i], sum);
            }
            out[0] = sum;
        }
    }
}

/// Adds each chosen class's weighted products to its row of `sums`, as one product of matrices.
/// With many columns most rows belong firmly to one class, so a class leaves out the rows whose
/// weight would vanish beside its largest.
pub fn accumulate_products(
    classes: Classes,
    (values, columns): (&[f64], usize),
    (weights, tile_rows): (&[f64], usize),
    (sums, stride): (&mut [f64], usize),
) {
    let row_count = values.len() / columns;
    let mut rows = Vec::with_capacity(values.len());
    for tile in values.chunks_exact(columns * tile_rows) {
        for lane in 0..tile_rows {
            rows.extend(tile.chunks_exact(tile_rows).map(|column| column[lane]));
        }
    }
    let (mut kept, mut weighted) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()));
    let mut products = vec![0.0; columns * columns];
    for &class in classes.chosen {
        let weight = |row| weights[super::position(tile_rows, classes.width, row, class)];
        let largest = (0..row_count).map(|row| weight(row).abs()).fold(0.0, f64::max);
        kept.clear();
        weighted.clear();
        for (weight, row) in (0..).map(weight).take(row_count).zip(rows.chunks_exact(columns)) {
            if weight.abs() > f64::EPSILON * largest {
                kept.extend_from_slice(row);
                weighted.extend(row.iter().map(|value| weight * value));
            }
        }
        let count = kept.len() / columns;
        matmul(
            MatMut::from_column_major_slice_mut(&mut products, columns, columns),
            BlockStructure::TriangularUpper,
            Accum::Replace,
            MatRef::from_column_major_slice(&weighted, columns, count),
            BlockStructure::Rectangular,
            MatRef::from_row_major_slice(&kept, count, columns),
            BlockStructure::Rectangular,
            1.0,
            Par::Seq,
        );
        let sums = &mut sums[class * stride + columns..];
        for (i, products) in products.chunks_exact(columns).enumerate() {
            crate::linalg::add_scaled(&mut sums[entries_before(i)..], 1.0, &products[..=i]);
        }
    }
}
