//! A matrix stored tile by tile.

use super::Tile;
use pulp::Simd;
use rayon::prelude::*;
use std::ops::Range;

/// Fewer are not worth a thread.
pub const VALUES_PER_TASK: usize = 1 << 15;

/// Keeps vector loads from straddling cache lines.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; 8]);

/// Rows by columns, indexed `[tile][column][row within tile]` and padded with zeros.
#[derive(Clone)]
pub struct Table {
    lines: Vec<CacheLine>,
    columns: usize,
    /// A power of two.
    tile_rows: usize,
}

impl Table {
    pub fn zeros(rows: usize, columns: usize, tile_rows: usize) -> Self {
        let length = rows.next_multiple_of(tile_rows) * columns;
        let lines = vec![CacheLine([0.0; 8]); length.div_ceil(8)];
        Self { lines, columns, tile_rows }
    }

    /// `fill(column, rows, out)` writes a column's values for the rows of one tile.
    pub fn from_columns(
        rows: usize,
        columns: usize,
        tile_rows: usize,
        fill: impl Fn(usize, Range<usize>, &mut [f64]) + Sync,
    ) -> Self {
        let length = rows.next_multiple_of(tile_rows) * columns;
        let mut lines = Vec::new();
        let zeros = rayon::iter::repeat_n(CacheLine([0.0; 8]), length.div_ceil(8));
        zeros.with_min_len(VALUES_PER_TASK / 8).collect_into_vec(&mut lines);
        let tiles = bytemuck::cast_slice_mut(&mut lines)[..length]
            .par_chunks_exact_mut(tile_rows * columns.max(1));
        tiles.enumerate().with_min_len(VALUES_PER_TASK / (tile_rows * columns.max(1))).for_each(
            |(at, tile)| {
                let own = at * tile_rows..rows.min((at + 1) * tile_rows);
                tile.chunks_exact_mut(tile_rows)
                    .enumerate()
                    .for_each(|(j, out)| fill(j, own.clone(), out));
            },
        );
        Self { lines, columns, tile_rows }
    }

    #[inline]
    fn position(&self, row: usize, column: usize) -> usize {
        super::position(self.tile_rows, self.columns, row, column)
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let position = self.position(row, column);
        self.lines[position / 8].0[position % 8]
    }

    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        let position = self.position(row, column);
        self.lines[position / 8].0[position % 8] = value;
    }

    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        let values: &[f64] = bytemuck::cast_slice(&self.lines);
        let first = self.position(row, 0);
        (0..self.columns).map(move |column| values[first + column * self.tile_rows])
    }

    #[inline]
    pub fn write_row(&mut self, row: usize, values: &[f64]) {
        let first = self.position(row, 0) - (row & (self.tile_rows - 1));
        let stored = &mut bytemuck::cast_slice_mut::<_, f64>(&mut self.lines)[first..];
        for (lanes, &value) in stored.chunks_exact_mut(self.tile_rows).zip(values) {
            lanes[row & (self.tile_rows - 1)] = value;
        }
    }

    /// Copies a row from one of its columns on.
    #[inline]
    pub fn read_row(&self, row: usize, column: usize, out: &mut [f64]) {
        let first = self.position(row, column) - (row & (self.tile_rows - 1));
        let stored = &bytemuck::cast_slice::<_, f64>(&self.lines)[first..];
        for (out, lanes) in out.iter_mut().zip(stored.chunks_exact(self.tile_rows)) {
            *out = lanes[row & (self.tile_rows - 1)];
        }
    }

    /// Fills a column's first rows with `values`, times any `weights`, and the rest of their last
    /// tile with zeros.
    #[inline]
    pub fn write_column(&mut self, column: usize, values: &[f64], weights: Option<&[f64]>) {
        let (lanes, stored) = (self.tile_rows, bytemuck::cast_slice_mut::<_, f64>(&mut self.lines));
        let tiles = stored[column * lanes..].chunks_mut(self.columns * lanes);
        for (first, (tile, values)) in (0..).step_by(lanes).zip(tiles.zip(values.chunks(lanes))) {
            let (own, padding) = tile[..lanes].split_at_mut(values.len());
            own.iter_mut().zip(values).for_each(|(own, value)| *own = *value);
            padding.iter_mut().for_each(|value| *value = 0.0);
            let weights = weights.map_or(&[][..], |weights| &weights[first..]);
            own.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        }
    }

    /// Copies a column's first rows.
    #[inline]
    pub fn read_column(&self, column: usize, out: &mut [f64]) {
        let (lanes, stored) = (self.tile_rows, bytemuck::cast_slice::<_, f64>(&self.lines));
        let tiles = stored[column * lanes..].chunks(self.columns * lanes);
        out.chunks_mut(lanes).zip(tiles).for_each(|(out, tile)| {
            out.iter_mut().zip(tile).for_each(|(out, value)| *out = *value)
        });
    }

    /// The storage of a range of rows, which must be whole tiles.
    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> &[f64] {
        &bytemuck::cast_slice(&self.lines)[rows.start * self.columns..rows.end * self.columns]
    }

    #[inline]
    pub fn first_rows_mut(&mut self, count: usize) -> &mut [f64] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..count * self.columns]
    }
}

/// Space for a number of tiles that is known only in a kernel. Growing it loses what it held.
#[derive(Clone, Default)]
pub struct Buffer(Vec<CacheLine>);

impl Buffer {
    #[inline(always)]
    pub fn tiles<S: Simd>(&mut self, count: usize) -> &mut [Tile<S>] {
        let length = count * 2 * S::F64_LANES;
        if self.0.len() < length.div_ceil(8) {
            self.0 = vec![CacheLine([0.0; 8]); length.div_ceil(8)];
        }
        super::tiles_mut::<S>(&mut bytemuck::cast_slice_mut(&mut self.0)[..length])
    }
}
