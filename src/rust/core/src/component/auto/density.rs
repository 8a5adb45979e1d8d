//! A pass over a block: each class's log-density, and then the sums that are its gradient.

use super::rows::{CELL_LENGTH, Lens, PULL_LENGTH};
use super::shape::MOST_TAILS;
use super::{Auto, Workspace};
use crate::latent::{Cell, Pull, Segment};
use crate::simd::{self, Buffer, Tile, add, div, lanes, math, max, mul, mul_add, splat, sub};
use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;
use std::ops::Range;

/// So many slopes of warps can be multiplied without overflow.
const SLOPES_PER_LOGARITHM: usize = 8;
/// A tile adds nothing to a class in which its rows have less weight than this.
const NEGLIGIBLE: f64 = 1e-18;

#[derive(Default)]
pub struct Scratch {
    /// `[tile][variable]`
    cells: Buffer,
    pulls: Buffer,
    /// `[layer of a class][tile]`, and each layer's share of its class likewise.
    tapes: Buffer,
    layer_shares: Buffer,
    work: Buffer,
    sums: Buffer,
}

/// The rows of one tile of a block.
#[inline(always)]
fn tile_rows<S: Simd>(rows: &Range<usize>, tile: usize) -> Range<usize> {
    let start = rows.start + tile * 2 * S::F64_LANES;
    start..rows.end.min(start + 2 * S::F64_LANES)
}

impl Auto {
    /// The sums of each layer of a class, and then its count of each category.
    pub(super) fn class_sum_count(&self) -> usize {
        (1 + MOST_TAILS) * self.kernel.lengths()[2] + self.level_count()
    }

    /// For each variable, the sums for its excess and then those for its warp's segments.
    pub(super) fn shape_sums(&self, variable: usize) -> Range<usize> {
        self.shape_sum_ends[variable]..self.shape_sum_ends[variable + 1]
    }

    /// Writes a tile's cells, and returns the part of its log-likelihood that the classes share.
    #[inline(always)]
    fn write_cells<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        rows: Range<usize>,
        cells: &mut [Cell<Tile<S>>],
    ) -> Tile<S> {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let (mut log, mut factors) = (zero, one);
        for (j, (cell, column)) in cells.iter_mut().zip(&self.rows.columns).enumerate() {
            let warp = &work.warps[j];
            let segments = (!warp.is_identity()).then_some(&warp.segments[..]);
            let lens = Lens { segments, excess: work.excess[j] };
            column.write(rows.clone(), &lens, lanes(cell), lanes(&mut factors));
            let log_unit = splat(simd, -self.variables[j].log_unit);
            log = mul_add(simd, max(simd, cell.kind, zero), log_unit, log);
            if (self.layout.dim - 1 - j) % SLOPES_PER_LOGARITHM == 0 {
                (log, factors) = (add(simd, log, math::ln(simd, factors)), one);
            }
        }
        log
    }

    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        let (dim, [tape_length, work_length, _]) = (self.layout.dim, self.kernel.lengths());
        let (tiles, layers) = (rows.len().div_ceil(2 * S::F64_LANES), work.layers.len());
        let (class_count, width) = (work.precisions.len(), out.len() / tiles);
        let cells: &mut [Cell<Tile<S>>] =
            cast_slice_mut(scratch.cells.tiles::<S>(tiles * dim * CELL_LENGTH));
        let tapes = scratch.tapes.tiles::<S>(class_count * layers * tiles * tape_length);
        let layer_shares = scratch.layer_shares.tiles::<S>(class_count * layers * tiles);
        let space = scratch.work.tiles::<S>(work_length);
        for (tile, cells) in cells.chunks_exact_mut(dim).enumerate() {
            let shared = self.write_cells(simd, work, tile_rows::<S>(&rows, tile), cells);
            for k in 0..class_count {
                let mut logs = [shared; 1 + MOST_TAILS];
                for (layer, log) in logs[..layers].iter_mut().enumerate() {
                    let at = k * layers + layer;
                    let tape = &mut tapes[(at * tiles + tile) * tape_length..][..tape_length];
                    let own = work.normals[at].forward(simd, (cells, &work.kinds), tape, space);
                    *log = add(simd, add(simd, *log, own), splat(simd, work.log_shares[layer]));
                }
                let log = &mut out[tile * width + k];
                *log = if layers == 1 { logs[0] } else { softmax(simd, &mut logs[..layers]) };
                for layer in (0..layers).filter(|_| layers > 1) {
                    layer_shares[(k * layers + layer) * tiles + tile] = logs[layer];
                }
                for levels in &self.rows.levels {
                    let own = &work.log_probabilities[k * self.level_count()..];
                    for (log, level) in
                        lanes(log).iter_mut().zip(&levels[tile_rows::<S>(&rows, tile)])
                    {
                        *log += level.map_or(0.0, |level| own[usize::from(level)]);
                    }
                }
            }
        }
    }

    /// After [`Self::evaluate`] on the same rows. `shares` is `[tile][class]`.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        (rows, shares): (Range<usize>, &[Tile<S>]),
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (dim, [tape_length, work_length, sum_count]) = (self.layout.dim, self.kernel.lengths());
        let (tiles, layers) = (rows.len().div_ceil(2 * S::F64_LANES), work.layers.len());
        let (class_count, width) = (work.precisions.len(), shares.len() / tiles);
        let cells: &[Cell<Tile<S>>] =
            cast_slice(scratch.cells.tiles::<S>(tiles * dim * CELL_LENGTH));
        let pulls: &mut [Pull<Tile<S>>] =
            cast_slice_mut(scratch.pulls.tiles::<S>(tiles * dim * PULL_LENGTH));
        pulls.fill(Pull::zeroed());
        let tapes = scratch.tapes.tiles::<S>(class_count * layers * tiles * tape_length);
        let layer_shares = scratch.layer_shares.tiles::<S>(class_count * layers * tiles);
        let space = scratch.work.tiles::<S>(work_length);
        let totals = scratch.sums.tiles::<S>(sum_count);
        let (of_classes, of_shape) = sums.split_at_mut(class_count * self.class_sum_count());
        for (k, sums) in of_classes.chunks_exact_mut(self.class_sum_count()).enumerate() {
            let (of_layers, counts) = sums.split_at_mut((1 + MOST_TAILS) * sum_count);
            for (layer, sums) in of_layers.chunks_exact_mut(sum_count).take(layers).enumerate() {
                let at = k * layers + layer;
                for (tile, pulls) in pulls.chunks_exact_mut(dim).enumerate() {
                    let mut weight = shares[tile * width + k];
                    if layers > 1 {
                        weight = mul(simd, weight, layer_shares[at * tiles + tile]);
                    }
                    if simd::total(simd, weight) >= NEGLIGIBLE {
                        let tape = &tapes[(at * tiles + tile) * tape_length..][..tape_length];
                        let cells = (&cells[tile * dim..][..dim], &work.kinds[..]);
                        work.normals[at].backward(
                            simd,
                            cells,
                            (tape, weight),
                            space,
                            (totals, pulls),
                        );
                    }
                }
                for (total, sum) in totals.iter_mut().zip(sums) {
                    *sum += simd::total(simd, std::mem::replace(total, splat(simd, 0.0)));
                }
            }
            for (tile, levels) in
                (0..tiles).flat_map(|tile| self.rows.levels.iter().map(move |own| (tile, own)))
            {
                let mut weights = shares[tile * width + k];
                for (level, weight) in
                    levels[tile_rows::<S>(&rows, tile)].iter().zip(lanes(&mut weights))
                {
                    level.iter().for_each(|&level| counts[usize::from(level)] += *weight);
                }
            }
        }
        for (tile, pulls) in pulls.chunks_exact_mut(dim).enumerate() {
            let mut weights = splat(simd, 0.0);
            for &share in &shares[tile * width..][..class_count] {
                weights = add(simd, weights, share);
            }
            for (j, (pull, column)) in pulls.iter_mut().zip(&self.rows.columns).enumerate() {
                let sums: &mut [Segment] = cast_slice_mut(&mut of_shape[self.shape_sums(j)]);
                let (rows, own) =
                    (tile_rows::<S>(&rows, tile), (&*lanes(pull), &*lanes(&mut weights)));
                if work.kinds[j].excess {
                    column.add_excess_sums(rows.clone(), own, &mut sums[0]);
                }
                if !work.warp_terms[j].is_empty() {
                    column.add_warp_sums(rows, &work.warps[j].segments, own, &mut sums[1..]);
                }
            }
        }
    }
}

/// Replaces logarithms by their shares of the sum, and returns the logarithm of that.
#[inline(always)]
fn softmax<S: Simd>(simd: S, logs: &mut [Tile<S>]) -> Tile<S> {
    let (mut largest, mut sum) = (logs[0], splat(simd, 0.0));
    for &log in &logs[1..] {
        largest = max(simd, largest, log);
    }
    for log in logs.iter_mut() {
        *log = math::exp(simd, sub(simd, *log, largest));
        sum = add(simd, sum, *log);
    }
    for share in logs {
        *share = div(simd, *share, sum);
    }
    add(simd, largest, math::ln(simd, sum))
}
