//! A negative binomial variable's share of a pass. [`super::dispersed`] has the notation.

use super::dispersed::{Dispersed, SUM_COUNT};
use super::gamma::{Rising, cubic_remainder};
use super::part::Columns;
use crate::simd::{self, Tile, add, div, mul, mul_add, splat, sub};
use pulp::{Arch, Simd};
use std::ops::Range;

/// A variable's distinct counts, so that each needs its gamma functions only once.
pub struct Counts {
    pub part: Dispersed,
    pub first_slot: usize,
    /// Ascending.
    pub distinct: Vec<f64>,
    /// Which of them each row of the table of features has.
    pub ranks: Vec<u32>,
}

/// One variable in one class, ready for a pass.
#[derive(Clone, Default)]
pub struct Prepared {
    rate: f64,
    dispersion: f64,
    /// [`Rising`] and its derivatives, for each distinct count.
    rising: Vec<[f64; 3]>,
}

/// Some whole tiles of the table of features, and where they are in it.
pub struct Rows<'a, S: Simd> {
    pub features: &'a [Tile<S>],
    pub columns: usize,
    pub span: Range<usize>,
}

/// `1 / (1 + a mu)` and the [`cubic_remainder`]: the slow terms, which the sums need again.
pub type Kept<S> = [Tile<S>; 2];

impl Counts {
    pub fn prepare(&self, arch: Arch, class: &[f64], out: &mut Prepared) {
        out.rate = class[self.first_slot].powi(2);
        out.dispersion = class[self.first_slot + 1].powi(2);
        out.rising.resize(self.distinct.len(), [0.0; 3]);
        Rising::new(out.dispersion).tabulate(arch, &self.distinct, &mut out.rising);
    }

    /// Adds what the linear kernel leaves out of a class's log-densities, which are every `width`th
    /// of `out`.
    #[inline(always)]
    pub fn add_log_densities<S: Simd>(
        &self,
        simd: S,
        (class, rows): (&Prepared, &Rows<S>),
        kept: &mut [Kept<S>],
        (out, width): (&mut [Tile<S>], usize),
    ) {
        let Columns { first, base } = self.part.rate.columns;
        let (one, ranks) = (splat(simd, 1.0), &self.ranks[rows.span.clone()]);
        let mut last_exposure: &[f64] = &[];
        for (at, tile) in rows.features.chunks_exact(rows.columns).enumerate() {
            // Without an exposure, all rows have the same slow terms.
            let exposure: &[f64] = bytemuck::cast_slice(&tile[base]);
            let is_same = std::mem::replace(&mut last_exposure, exposure) == exposure;
            kept[at] = if is_same { kept[at - 1] } else { class.slow_terms(simd, tile[base]) };
            let [m, t, square] = class.quick_terms(simd, tile[base], kept[at]);
            let lost = mul(simd, mul_add(simd, t, square, one), mul_add(simd, tile[first], t, m));
            let rising = class.gather(simd, &ranks[at * 2 * S::F64_LANES..], 0);
            out[at * width] = add(simd, out[at * width], sub(simd, rising, lost));
        }
    }

    /// Adds to a class's row of `sums`, for shares that are every `width`th of `shares`.
    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        (class, rows): (&Prepared, &Rows<S>),
        kept: &[Kept<S>],
        (shares, width): (&[Tile<S>], usize),
        sums: &mut [f64],
    ) {
        let (mut totals, ranks) = ([splat(simd, 0.0); SUM_COUNT], &self.ranks[rows.span.clone()]);
        for (at, tile) in rows.features.chunks_exact(rows.columns).enumerate() {
            let ranks = &ranks[at * 2 * S::F64_LANES..];
            let terms = self.statistics(simd, class, (tile, ranks), kept[at]);
            for sum in 0..SUM_COUNT {
                totals[sum] = mul_add(simd, shares[at * width], terms[sum], totals[sum]);
            }
        }
        for (sum, &total) in self.part.own(sums).iter_mut().zip(&totals) {
            *sum += simd::total(simd, total);
        }
    }

    /// The terms of the sums, for a tile of features.
    #[inline(always)]
    pub fn statistics<S: Simd>(
        &self,
        simd: S,
        class: &Prepared,
        (tile, ranks): (&[Tile<S>], &[u32]),
        kept: Kept<S>,
    ) -> [Tile<S>; SUM_COUNT] {
        let (Columns { first, base }, [shrink, cubic]) = (self.part.rate.columns, kept);
        let (count, [m, _, square]) = (tile[first], class.quick_terms(simd, tile[base], kept));
        let m_squared = mul(simd, m, m);
        let slope = sub(simd, mul(simd, m, square), count);
        let bend = sub(simd, count, mul(simd, add(simd, m, m), cubic));
        [
            mul(simd, count, shrink),
            m,
            mul_add(simd, m, slope, class.gather(simd, ranks, 1)),
            mul_add(simd, m_squared, bend, class.gather(simd, ranks, 2)),
            m_squared,
            splat(simd, 1.0),
        ]
    }
}

impl Prepared {
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, ranks: &[u32], order: usize) -> Tile<S> {
        let mut tile = splat(simd, 0.0);
        let lanes: &mut [f64] = bytemuck::cast_slice_mut(&mut tile);
        for lane in 0..2 * S::F64_LANES {
            lanes[lane] = self.rising[ranks[lane] as usize][order];
        }
        tile
    }

    #[inline(always)]
    pub fn slow_terms<S: Simd>(&self, simd: S, exposure: Tile<S>) -> Kept<S> {
        let (one, x) =
            (splat(simd, 1.0), mul(simd, exposure, splat(simd, self.rate * self.dispersion)));
        let shrink = div(simd, one, add(simd, one, x));
        [shrink, cubic_remainder(simd, x, mul(simd, x, shrink))]
    }

    /// `m`, `t` and `(ln(1 + a mu) - t) / t^2`.
    #[inline(always)]
    fn quick_terms<S: Simd>(
        &self,
        simd: S,
        exposure: Tile<S>,
        [shrink, cubic]: Kept<S>,
    ) -> [Tile<S>; 3] {
        let m = mul(simd, mul(simd, exposure, splat(simd, self.rate)), shrink);
        let t = mul(simd, m, splat(simd, self.dispersion));
        [m, t, mul_add(simd, t, cubic, splat(simd, 0.5))]
    }
}
