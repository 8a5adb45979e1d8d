//! Weighted sums of terms over all the rows, outside a pass.

use crate::data::Data;
use crate::linalg::add_scaled;
use crate::simd;
use crate::simd::terms::{Classes, Terms};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use std::ops::Range;

const BLOCKS_PER_TASK: usize = 64;

/// `[class][term]`, from each class's weight in every stored row. Without any, the rows' own weights
/// make one class.
pub fn totals(terms: &Terms, data: &Data, shares: &[&[f64]]) -> Vec<f64> {
    let of_task = |task: usize| {
        let blocks = task * BLOCKS_PER_TASK..data.block_count().min((task + 1) * BLOCKS_PER_TASK);
        data.arch().dispatch(Totals { terms, data, shares, blocks })
    };
    let tasks = (0..data.block_count().div_ceil(BLOCKS_PER_TASK)).into_par_iter();
    let mut parts: Vec<Vec<f64>> = tasks.map(of_task).collect();
    let mut sums = parts.remove(0);
    parts.iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
    sums
}

struct Totals<'a> {
    terms: &'a Terms,
    data: &'a Data,
    shares: &'a [&'a [f64]],
    blocks: Range<usize>,
}

impl WithSimd for Totals<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self { terms, data, shares, blocks } = self;
        let (width, ones) = (shares.len().max(1), vec![1.0; data.block_rows()]);
        let (mut sums, mut weights) = (vec![0.0; width * terms.count()], data.block_table(width));
        let classes = Classes { chosen: &Vec::from_iter(0..width), width };
        for block in blocks.map(|index| data.block(index)) {
            if shares.is_empty() {
                weights.write_column(0, &block.weights.unwrap_or(&ones)[..block.rows.len()], None);
            }
            for (k, own) in shares.iter().enumerate() {
                weights.write_column(k, &own[block.rows.clone()], None);
            }
            let [values, weights] =
                [block.values, weights.rows(0..block.padded_rows)].map(simd::tiles::<S>);
            terms.accumulate(simd, classes, values, weights, (&mut sums, terms.count()));
        }
        sums
    }
}
