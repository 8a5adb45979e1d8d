//! Polynomials of degree two in the columns of a block, and weighted sums of their terms.
//!
//! A normal log-density is such a polynomial and its sufficient statistics are such sums, so
//! these two kernels are nearly all of an EM iteration. Products are formed in registers and
//! shared by up to [`MOST_AT_ONCE`] classes, except where [`triangle`] has a faster way.

use super::{Tile, mul, mul_add, splat, triangle};
use pulp::{Simd, WithSimd};

/// More classes than this would spill accumulators from sixteen vector registers.
const MOST_AT_ONCE: usize = 5;
/// From this many columns on, their products are summed faster as a product of matrices.
const WIDE: usize = 40;

/// The terms of a polynomial: each column, then the listed products `(i, j)`, `j <= i`, in order.
#[derive(Clone)]
pub struct Terms {
    pub columns: usize,
    pub products: Vec<(usize, usize)>,
}

/// The classes that a kernel works on, as positions in a `[tile][class]` buffer.
#[derive(Clone, Copy)]
pub struct Classes<'a> {
    pub chosen: &'a [usize],
    pub width: usize,
}

impl Classes<'_> {
    pub const ONLY: Self = Self { chosen: &[0], width: 1 };
}

/// Calls `$kernel` on near-equal groups of classes, with the group size as a constant.
macro_rules! in_groups {
    ($classes:expr, $terms:ident.$kernel:ident($simd:expr, $($argument:expr),+)) => {
        let Classes { chosen, width } = $classes;
        let group_count = chosen.len().div_ceil(MOST_AT_ONCE).max(1);
        for chosen in chosen.chunks(chosen.len().div_ceil(group_count).max(1)) {
            let group = Classes { chosen, width };
            match chosen.len() {
                1 => $terms.$kernel::<S, 1>($simd, group, $($argument),+),
                2 => $terms.$kernel::<S, 2>($simd, group, $($argument),+),
                3 => $terms.$kernel::<S, 3>($simd, group, $($argument),+),
                4 => $terms.$kernel::<S, 4>($simd, group, $($argument),+),
                _ => $terms.$kernel::<S, MOST_AT_ONCE>($simd, group, $($argument),+),
            }
        }
    };
}

impl Terms {
    pub fn count(&self) -> usize {
        self.columns + self.products.len()
    }

    fn is_triangle(&self) -> bool {
        self.products.len() == triangle::entries_before(self.columns)
    }

    fn is_wide(&self) -> bool {
        self.is_triangle() && self.columns >= WIDE
    }

    /// Writes each chosen class's polynomial to `out`. A class's row of `coefficients`
    /// (`stride` apart) holds one for each term and then the constant.
    #[inline(never)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        classes: Classes,
        values: &[Tile<S>],
        (coefficients, stride): (&[f64], usize),
        out: &mut [Tile<S>],
    ) {
        simd.vectorize(Evaluate {
            terms: self,
            simd,
            classes,
            values,
            coefficients: (coefficients, stride),
            out,
        });
    }

    /// Adds each term, weighted by each chosen class's column of `weights`, to that class's row
    /// of `sums` (`stride` apart).
    #[inline(never)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        classes: Classes,
        values: &[Tile<S>],
        weights: &[Tile<S>],
        (sums, stride): (&mut [f64], usize),
    ) {
        simd.vectorize(Accumulate {
            terms: self,
            simd,
            classes,
            values,
            weights,
            sums: (sums, stride),
        });
    }

    #[inline(always)]
    fn evaluate_group<S: Simd, const N: usize>(
        &self,
        simd: S,
        classes: Classes,
        values: &[Tile<S>],
        (coefficients, stride): (&[f64], usize),
        out: &mut [Tile<S>],
    ) {
        let (columns, count) = (self.columns, self.count());
        let mut positions = [0; N];
        let mut rows = [coefficients; N];
        for class in 0..N {
            positions[class] = classes.chosen[class];
            rows[class] = &coefficients[positions[class] * stride..][..count + 1];
        }
        for (tile, out) in values.chunks_exact(columns).zip(out.chunks_exact_mut(classes.width)) {
            let mut sums = [splat(simd, 0.0); N];
            for class in 0..N {
                sums[class] = splat(simd, rows[class][count]);
            }
            for (term, &value) in (0..count).zip(tile) {
                for class in 0..N {
                    sums[class] = mul_add(simd, splat(simd, rows[class][term]), value, sums[class]);
                }
            }
            for (term, &(i, j)) in (columns..count).zip(&self.products) {
                let value = mul(simd, tile[i], tile[j]);
                for class in 0..N {
                    sums[class] = mul_add(simd, splat(simd, rows[class][term]), value, sums[class]);
                }
            }
            for class in 0..N {
                out[positions[class]] = sums[class];
            }
        }
    }

    /// Takes the terms two at a time; an odd last term is paired with itself and added once.
    #[inline(always)]
    fn accumulate_group<S: Simd, const N: usize>(
        &self,
        simd: S,
        classes: Classes,
        values: &[Tile<S>],
        weights: &[Tile<S>],
        (sums, stride): (&mut [f64], usize),
    ) {
        let block = WeightedBlock { values, columns: self.columns, weights, classes };
        let mut add_pair = |term: usize, taken: usize, totals: [[f64; 2]; N]| {
            for (class, totals) in classes.chosen.iter().zip(totals) {
                for (offset, total) in totals.iter().enumerate().take(taken) {
                    sums[class * stride + term + offset] += total;
                }
            }
        };
        for first in (0..self.columns).step_by(2) {
            let second = (first + 1).min(self.columns - 1);
            let totals = block.sum_pair::<N, false>(simd, [(first, first), (second, second)]);
            add_pair(first, second - first + 1, totals);
        }
        let products = if self.is_wide() { &[] } else { &self.products[..] };
        for (index, pair) in products.chunks(2).enumerate() {
            let totals = block.sum_pair::<N, true>(simd, [pair[0], pair[pair.len() - 1]]);
            add_pair(self.columns + 2 * index, pair.len(), totals);
        }
    }
}

/// The two kernels' arguments. A closure would not do: its call is not always inlined.
struct Evaluate<'a, S: Simd> {
    terms: &'a Terms,
    simd: S,
    classes: Classes<'a>,
    values: &'a [Tile<S>],
    coefficients: (&'a [f64], usize),
    out: &'a mut [Tile<S>],
}

struct Accumulate<'a, S: Simd> {
    terms: &'a Terms,
    simd: S,
    classes: Classes<'a>,
    values: &'a [Tile<S>],
    weights: &'a [Tile<S>],
    sums: (&'a mut [f64], usize),
}

impl<S: Simd> WithSimd for Evaluate<'_, S> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Self { terms, simd, classes, values, coefficients, out } = self;
        if terms.is_triangle() && terms.columns > 1 {
            for &class in classes.chosen {
                let own = &coefficients.0[class * coefficients.1..];
                triangle::evaluate(
                    simd,
                    (values, terms.columns),
                    own,
                    (&mut out[class..], classes.width),
                );
            }
        } else {
            in_groups!(classes, terms.evaluate_group(simd, values, coefficients, out));
        }
    }
}

impl<S: Simd> WithSimd for Accumulate<'_, S> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Self { terms, simd, classes, values, weights, sums: (sums, stride) } = self;
        in_groups!(classes, terms.accumulate_group(simd, values, weights, (&mut *sums, stride)));
        if terms.is_wide() {
            let values = (bytemuck::cast_slice(values), terms.columns);
            let weights = (bytemuck::cast_slice(weights), 2 * S::F64_LANES);
            triangle::accumulate_products(classes, values, weights, (sums, stride));
        }
    }
}

struct WeightedBlock<'a, S: Simd> {
    values: &'a [Tile<S>],
    columns: usize,
    weights: &'a [Tile<S>],
    classes: Classes<'a>,
}

impl<S: Simd> WeightedBlock<'_, S> {
    #[inline(always)]
    fn sum_pair<const N: usize, const PRODUCT: bool>(
        &self,
        simd: S,
        factors: [(usize, usize); 2],
    ) -> [[f64; 2]; N] {
        let mut positions = [0; N];
        positions.copy_from_slice(self.classes.chosen);
        let mut sums = [[simd.splat_f64s(0.0); 2]; N];
        let weights = self.weights.chunks_exact(self.classes.width);
        for (tile, weights) in self.values.chunks_exact(self.columns).zip(weights) {
            let mut terms = [&tile[factors[0].0], &tile[factors[1].0]];
            let others = [&tile[factors[0].1], &tile[factors[1].1]];
            if !PRODUCT {
                terms = others;
            }
            for half in 0..2 {
                let mut pair = [terms[0][half], terms[1][half]];
                if PRODUCT {
                    pair[0] = simd.mul_f64s(pair[0], others[0][half]);
                    pair[1] = simd.mul_f64s(pair[1], others[1][half]);
                }
                for class in 0..N {
                    let weight = weights[positions[class]][half];
                    sums[class] = mul_add(simd, [weight; 2], pair, sums[class]);
                }
            }
        }
        let mut totals = [[0.0; 2]; N];
        for class in 0..N {
            totals[class] =
                [simd.reduce_sum_f64s(sums[class][0]), simd.reduce_sum_f64s(sums[class][1])];
        }
        totals
    }
}
