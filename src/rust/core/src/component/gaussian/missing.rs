//! Full-information ML for a block of rows that lack the same variables.
//!
//! With `z = (y, 1)`, a log-density is `z' Q z`. Eliminating a missing variable from `Q`
//! integrates it out, and leaves its regression on the rest. Going back through those
//! regressions turns the sums of the observed terms into the expected sums of all terms.
//! Both cost O(d^2) for each missing variable, once for the whole block.

use crate::linalg::{LogProduct, add_scaled, dot};
use crate::simd::terms::Terms;
use std::f64::consts::PI;

pub struct Marginals {
    is_diagonal: bool,
    /// A row for each class, like those of the complete polynomials.
    pub coefficients: Vec<f64>,
    /// The same for the block's sums.
    pub sums: Vec<f64>,
    /// For each class, `Q` with the row of each eliminated variable replaced by its regression.
    forms: Vec<f64>,
    /// For each class and variable, the variance left by that regression.
    variances: Vec<f64>,
    moments: Vec<f64>,
    row: Vec<f64>,
}

impl Marginals {
    pub fn new(terms: &Terms, class_count: usize) -> Self {
        let is_diagonal = terms.products.len() == terms.columns;
        let side = if is_diagonal { 0 } else { terms.columns + 1 };
        Self {
            is_diagonal,
            coefficients: vec![0.0; class_count * (terms.count() + 1)],
            sums: vec![0.0; class_count * (terms.count() + 1)],
            forms: vec![0.0; class_count * side * side],
            variances: vec![0.0; class_count * terms.columns],
            moments: vec![0.0; side * side],
            row: vec![0.0; side],
        }
    }

    /// Sets the coefficients to those of the observed variables' log-densities.
    #[inline(always)]
    pub fn integrate_out(&mut self, dim: usize, missing: &[usize], complete: &[f64]) {
        match dim {
            _ if self.is_diagonal => self.integrate_out_diagonal(dim, missing, complete),
            // With a constant size, the short loops unroll into vector instructions.
            2 => self.integrate_out_full(2, missing, complete),
            3 => self.integrate_out_full(3, missing, complete),
            4 => self.integrate_out_full(4, missing, complete),
            5 => self.integrate_out_full(5, missing, complete),
            6 => self.integrate_out_full(6, missing, complete),
            7 => self.integrate_out_full(7, missing, complete),
            _ => self.integrate_out_full(dim, missing, complete),
        }
    }

    /// Adds the expected sums of all terms to `out`, and clears the block's sums.
    #[inline(always)]
    pub fn fill_in(
        &mut self,
        dim: usize,
        missing: &[usize],
        complete: &[f64],
        sizes: &[f64],
        out: &mut [f64],
    ) {
        match dim {
            _ if self.is_diagonal => self.fill_in_diagonal(dim, missing, complete, sizes),
            2 => self.fill_in_full(2, missing, sizes),
            3 => self.fill_in_full(3, missing, sizes),
            4 => self.fill_in_full(4, missing, sizes),
            5 => self.fill_in_full(5, missing, sizes),
            6 => self.fill_in_full(6, missing, sizes),
            7 => self.fill_in_full(7, missing, sizes),
            _ => self.fill_in_full(dim, missing, sizes),
        }
        add_scaled(out, 1.0, &self.sums);
        self.sums.fill(0.0);
    }

    #[inline(always)]
    fn integrate_out_diagonal(&mut self, dim: usize, missing: &[usize], complete: &[f64]) {
        self.coefficients.copy_from_slice(complete);
        for class in self.coefficients.chunks_exact_mut(2 * dim + 1) {
            let mut volume = LogProduct::default();
            for &j in missing {
                let (linear, square) =
                    (std::mem::take(&mut class[j]), std::mem::take(&mut class[dim + j]));
                class[2 * dim] -= 0.25 * linear * linear / square;
                volume.multiply(-PI / square);
            }
            class[2 * dim] += 0.5 * volume.ln();
        }
    }

    #[inline(always)]
    fn fill_in_diagonal(&mut self, dim: usize, missing: &[usize], complete: &[f64], sizes: &[f64]) {
        let classes =
            self.sums.chunks_exact_mut(2 * dim + 1).zip(complete.chunks_exact(2 * dim + 1));
        for ((sums, class), size) in classes.zip(sizes) {
            for &j in missing {
                let variance = -0.5 / class[dim + j];
                let mean = class[j] * variance;
                (sums[j], sums[dim + j]) = (size * mean, size * (mean * mean + variance));
            }
        }
    }

    #[inline(always)]
    fn integrate_out_full(&mut self, dim: usize, missing: &[usize], complete: &[f64]) {
        let (side, stride) = (dim + 1, (dim + 1) * (dim + 2) / 2);
        let pivot_row = &mut self.row[..side];
        for (k, form) in self.forms.chunks_exact_mut(side * side).enumerate() {
            spread(dim, &complete[k * stride..][..stride], 0.5, form);
            let mut volume = LogProduct::default();
            for (done, &j) in missing.iter().enumerate() {
                let reciprocal = form[j * side + j].recip();
                self.variances[k * dim + j] = -0.5 * reciprocal;
                volume.multiply(-PI * reciprocal);
                for (slope, value) in pivot_row.iter_mut().zip(&form[j * side..][..side]) {
                    *slope = -reciprocal * value;
                }
                let mut eliminated = missing[..=done].iter().peekable();
                for (i, row) in form.chunks_exact_mut(side).enumerate() {
                    if eliminated.next_if_eq(&&i).is_none() {
                        add_scaled(row, row[j], pivot_row);
                        row[j] = 0.0;
                    }
                }
                form[j * side..][..side].copy_from_slice(pivot_row);
                form[j * side + j] = 0.0;
            }
            let coefficients = &mut self.coefficients[k * stride..][..stride];
            // Below the diagonal, the columns of missing variables are now zero; their rows are not.
            let mut absent = missing.iter().peekable();
            collect(dim, form, 2.0, |i| absent.next_if_eq(&&i).is_none(), coefficients);
            coefficients[stride - 1] += 0.5 * volume.ln();
        }
    }

    #[inline(always)]
    fn fill_in_full(&mut self, dim: usize, missing: &[usize], sizes: &[f64]) {
        let (side, stride) = (dim + 1, (dim + 1) * (dim + 2) / 2);
        let (moments, filled) = (&mut self.moments[..side * side], &mut self.row[..side]);
        for (k, (sums, &size)) in self.sums.chunks_exact_mut(stride).zip(sizes).enumerate() {
            sums[stride - 1] = size;
            spread(dim, sums, 1.0, moments);
            for &j in missing.iter().rev() {
                let slopes = &self.forms[(k * side + j) * side..][..side];
                filled.fill(0.0);
                for (&slope, row) in slopes.iter().zip(moments.chunks_exact(side)) {
                    add_scaled(filled, slope, row);
                }
                filled[j] = dot(slopes, filled) + size * self.variances[k * dim + j];
                for (i, &moment) in filled.iter().enumerate() {
                    (moments[i * side + j], moments[j * side + i]) = (moment, moment);
                }
            }
            collect(dim, moments, 1.0, |_| true, sums);
        }
    }
}

/// Lays a row of terms out as a symmetric matrix over `(y, 1)`.
#[inline(always)]
fn spread(dim: usize, terms: &[f64], off_diagonal: f64, matrix: &mut [f64]) {
    let side = dim + 1;
    for i in 0..dim {
        let products = &terms[dim + i * (i + 1) / 2..][..=i];
        for (j, value) in (0..i).zip(products).chain([(dim, &terms[i])]) {
            (matrix[i * side + j], matrix[j * side + i]) =
                (off_diagonal * value, off_diagonal * value);
        }
        matrix[i * side + i] = products[i];
    }
    matrix[side * side - 1] = terms[terms.len() - 1];
}

/// The reverse of [`spread`], with zeros for the rows that are not kept.
#[inline(always)]
fn collect(
    dim: usize,
    matrix: &[f64],
    off_diagonal: f64,
    mut is_kept: impl FnMut(usize) -> bool,
    terms: &mut [f64],
) {
    let side = dim + 1;
    for i in 0..dim {
        let (row, kept) = (&matrix[i * side..][..side], f64::from(is_kept(i)));
        terms[i] = kept * off_diagonal * row[dim];
        let products = &mut terms[dim + i * (i + 1) / 2..][..=i];
        products.iter_mut().zip(row).for_each(|(term, value)| *term = kept * off_diagonal * value);
        products[i] = kept * row[i];
    }
    terms[terms.len() - 1] = matrix[side * side - 1];
}
