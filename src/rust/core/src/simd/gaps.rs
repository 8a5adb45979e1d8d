//! Rows that lack different variables, side by side in the lanes.
//!
//! A normal's precision matrix `P` gives a row's marginal density at the cost of the block `P_mm`
//! of its missing variables. The inverse of that block is their covariance given the rest, and its
//! determinant is what the marginal's differs by. Each of a tile's slots is one missing variable of
//! each row, so rows with equally many gaps fill the lanes, whichever those are.

use super::{Table, Tile, add, div, dot, lanes, math, mul, mul_add, splat, sub, tiles, total};
use crate::linalg::Symmetric;
use pulp::Simd;
use std::ops::Range;

pub use super::triangle::entries_before as entry_count;

/// Two precisions can be multiplied without overflow, at any magnitude that the data may have.
const PIVOTS_PER_LOGARITHM: usize = 2;

/// The missing values of a block.
#[derive(Clone)]
pub struct Gaps {
    /// Rows by variables: 1 where a value is missing.
    pub marks: Table,
    tiles: Vec<Extent>,
    /// `[slot][lane]`: a variable, and whether the row has that many gaps.
    variables: Vec<u32>,
    is_used: Table,
    /// Of all tiles: their slots, and the entries of their distinct triangles.
    pub slot_count: usize,
    pub entry_count: usize,
    pub most_slots: usize,
}

#[derive(Clone)]
struct Extent {
    slots: Range<usize>,
    entries: Range<usize>,
    is_like_last: bool,
    is_like_next: bool,
    /// Whether all its rows lack the same variables, which then need no gathering.
    is_uniform: bool,
}

impl Gaps {
    /// From each row's missing variables, in rising order.
    pub fn new(rows: &[&[usize]], dim: usize, tile_rows: usize) -> Self {
        let mut marks = Table::zeros(rows.len(), dim, tile_rows);
        for (row, missing) in rows.iter().enumerate() {
            missing.iter().for_each(|&j| marks.set(row, j, 1.0));
        }
        let (mut tiles, mut slots) = (Vec::<Extent>::new(), Vec::new());
        let own: Vec<_> = rows.chunks(tile_rows).collect();
        for (at, rows) in own.iter().enumerate() {
            let count = rows.iter().map(|missing| missing.len()).max().unwrap_or(0);
            let is_like_last = at > 0 && own[at - 1] == *rows;
            let (first, last) = (slots.len() / tile_rows, tiles.last());
            let end = last.map_or(0, |last| last.entries.end);
            let entries = if is_like_last {
                end - entry_count(count)..end
            } else {
                end..end + entry_count(count)
            };
            let is_uniform = rows.len() == tile_rows && rows.iter().all(|own| *own == rows[0]);
            let is_like_next = own.get(at + 1) == Some(rows);
            tiles.push(Extent {
                slots: first..first + count,
                entries,
                is_like_last,
                is_like_next,
                is_uniform,
            });
            let of_slot = |slot| (0..tile_rows).map(move |lane| rows.get(lane)?.get(slot));
            slots.extend((0..count).flat_map(of_slot));
        }
        let mut is_used = Table::zeros(slots.len(), 1, tile_rows);
        slots.iter().enumerate().for_each(|(at, own)| is_used.set(at, 0, own.map_or(0.0, |_| 1.0)));
        Self {
            marks,
            variables: slots.iter().map(|own| own.map_or(0, |&j| j as u32)).collect(),
            is_used,
            slot_count: slots.len() / tile_rows,
            entry_count: tiles.last().map_or(0, |last| last.entries.end),
            most_slots: tiles.iter().map(|tile| tile.slots.len()).max().unwrap_or(0),
            tiles,
        }
    }

    #[inline(always)]
    pub fn tile<S: Simd>(&self, simd: S, at: usize) -> Slots<'_, S> {
        let Extent { slots, entries, is_like_last, is_like_next, is_uniform } =
            self.tiles[at].clone();
        let places = slots.start * 2 * S::F64_LANES..slots.end * 2 * S::F64_LANES;
        let (variables, is_used) = (&self.variables[places.clone()], self.is_used.rows(places));
        let is_used = tiles::<S>(is_used);
        Slots { simd, variables, is_used, slots, entries, is_like_last, is_like_next, is_uniform }
    }
}

/// One tile's gaps. A triangle has an entry for each pair of slots, row by row.
pub struct Slots<'a, S: Simd> {
    simd: S,
    variables: &'a [u32],
    is_used: &'a [Tile<S>],
    /// Where its slots and its triangle are among the block's. Like tiles share a triangle.
    pub slots: Range<usize>,
    pub entries: Range<usize>,
    pub is_like_last: bool,
    is_like_next: bool,
    is_uniform: bool,
}

impl<S: Simd> Slots<'_, S> {
    const LANES: usize = 2 * S::F64_LANES;

    #[inline(always)]
    fn variables(&self, slot: usize) -> &[u32] {
        &self.variables[slot * Self::LANES..][..Self::LANES]
    }

    /// Each row's number of gaps.
    #[inline(always)]
    pub fn counts(&self) -> Tile<S> {
        let mut count = splat(self.simd, 0.0);
        for &is_used in self.is_used {
            count = add(self.simd, count, is_used);
        }
        count
    }

    /// Each row's values of `columns` at its gaps.
    #[inline(always)]
    pub fn gather(&self, columns: &[Tile<S>], out: &mut [Tile<S>]) {
        if self.is_uniform {
            let firsts = self.variables.iter().step_by(Self::LANES);
            return out.iter_mut().zip(firsts).for_each(|(out, &j)| *out = columns[j as usize]);
        }
        let columns: &[f64] = bytemuck::cast_slice(columns);
        for (slot, (out, &is_used)) in out.iter_mut().zip(self.is_used).enumerate() {
            let mut own = is_used;
            for (lane, (own, &j)) in
                lanes(&mut own).iter_mut().zip(self.variables(slot)).enumerate()
            {
                *own = columns[j as usize * Self::LANES + lane];
            }
            *out = mul(self.simd, own, is_used);
        }
    }

    /// Adds to each row's `columns` at its gaps. The values are 0 in slots that a row does not use.
    #[inline(always)]
    pub fn scatter(&self, values: &[Tile<S>], columns: &mut [Tile<S>]) {
        if self.is_uniform {
            for (&value, &j) in values.iter().zip(self.variables.iter().step_by(Self::LANES)) {
                columns[j as usize] = add(self.simd, columns[j as usize], value);
            }
            return;
        }
        let columns: &mut [f64] = bytemuck::cast_slice_mut(columns);
        let values = bytemuck::cast_slice::<_, f64>(values).chunks_exact(Self::LANES);
        for (values, variables) in values.zip(self.variables.chunks_exact(Self::LANES)) {
            for (lane, (value, &j)) in values.iter().zip(variables).enumerate() {
                columns[j as usize * Self::LANES + lane] += value;
            }
        }
    }

    /// Writes `L` of each row's `P_mm = L D L'`, with the reciprocals of `D` on its diagonal. Returns
    /// the log-determinant of the inverse. `spare` has a tile for each slot.
    #[inline(always)]
    pub fn factorize(
        &self,
        precision: &Symmetric,
        out: &mut [Tile<S>],
        spare: &mut [Tile<S>],
    ) -> Tile<S> {
        let (simd, dim, precision) = (self.simd, precision.dim(), precision.values());
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        for (a, &is_used) in self.is_used.iter().enumerate() {
            let row = &mut out[entry_count(a)..][..=a];
            for (b, entry) in row.iter_mut().enumerate() {
                let (mut own, pairs) = (zero, self.variables(a).iter().zip(self.variables(b)));
                for (own, (&i, &j)) in lanes(&mut own).iter_mut().zip(pairs) {
                    *own = precision[i as usize * dim + j as usize];
                }
                *entry = mul(simd, own, is_used);
            }
            row[a] = add(simd, row[a], sub(simd, one, is_used));
        }
        let (count, mut log, mut product) = (self.is_used.len(), zero, one);
        for a in 0..count {
            let (above, row) = out.split_at_mut(entry_count(a));
            for b in 0..a {
                let earlier = &above[entry_count(b)..][..=b];
                spare[b] = sub(simd, row[b], dot(simd, &earlier[..b], spare));
                row[b] = mul(simd, spare[b], earlier[b]);
            }
            row[a] = div(simd, one, sub(simd, row[a], dot(simd, &row[..a], spare)));
            product = mul(simd, product, row[a]);
            if (count - 1 - a) % PIVOTS_PER_LOGARITHM == 0 {
                (log, product) = (add(simd, log, math::ln(simd, product)), one);
            }
        }
        log
    }

    /// At the end of a run of like tiles, adds to the triangle of all variables each row's covariance
    /// of its gaps times its `weight` in the run, and its `excess` if that is not empty. `spare` has
    /// a triangle.
    #[inline(always)]
    pub fn add_covariances(
        &self,
        (factor, weight): (&[Tile<S>], Tile<S>),
        excess: &[Tile<S>],
        spare: &mut [Tile<S>],
        sums: &mut [f64],
    ) {
        if self.is_like_next {
            return;
        }
        let (simd, count) = (self.simd, self.is_used.len());
        let at = |a: usize, b: usize| entry_count(a.max(b)) + a.min(b);
        for b in (0..count).rev() {
            for a in (b..count).rev() {
                let mut entry = if a == b { factor[at(b, b)] } else { splat(simd, 0.0) };
                for c in b + 1..count {
                    entry = sub(simd, entry, mul(simd, spare[at(a, c)], factor[at(c, b)]));
                }
                spare[at(a, b)] = entry;
            }
        }
        for (a, &is_used) in self.is_used.iter().enumerate() {
            let weight = mul(simd, weight, is_used);
            for b in 0..=a {
                let excess = excess.get(at(a, b)).copied().unwrap_or(splat(simd, 0.0));
                let mut entry = mul_add(simd, weight, spare[at(a, b)], excess);
                if self.is_uniform {
                    sums[entry_count(self.variables(a)[0] as usize)
                        + self.variables(b)[0] as usize] += total(simd, entry);
                    continue;
                }
                let pairs = self.variables(a).iter().zip(self.variables(b));
                for (value, (&i, &j)) in lanes(&mut entry).iter().zip(pairs) {
                    sums[entry_count(i as usize) + j as usize] += value;
                }
            }
        }
    }
}

/// Multiplies `vector` by the inverse of the factorised block, and returns its product with what it
/// was. The inverse itself would lose twice as many digits.
#[inline(always)]
pub fn solve<S: Simd>(simd: S, factor: &[Tile<S>], vector: &mut [Tile<S>]) -> Tile<S> {
    let mut product = splat(simd, 0.0);
    for a in 0..vector.len() {
        vector[a] = sub(simd, vector[a], dot(simd, &factor[entry_count(a)..][..a], vector));
    }
    for (a, own) in vector.iter_mut().enumerate() {
        let scaled = mul(simd, *own, factor[entry_count(a) + a]);
        (product, *own) = (mul_add(simd, scaled, *own, product), scaled);
    }
    for a in (1..vector.len()).rev() {
        let own = sub(simd, splat(simd, 0.0), vector[a]);
        for (earlier, &entry) in vector.iter_mut().zip(&factor[entry_count(a)..][..a]) {
            *earlier = mul_add(simd, entry, own, *earlier);
        }
    }
    product
}
