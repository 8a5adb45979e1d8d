//! A matrix stored tile by tile.

use std::ops::Range;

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

    /// Fills a column's first rows with `values`, times any `weights`, and the rest of their last
    /// tile with zeros.
    #[inline]
    pub fn write_column(&mut self, column: usize, values: &[f64], weights: Option<&[f64]>) {
        let (lanes, stored) = (self.tile_rows, bytemuck::cast_slice_mut::<_, f64>(&mut self.lines));
        let tiles = stored[column * lanes..].chunks_mut(self.columns * lanes);
        for (first, (tile, values)) in (0..).step_by(lanes).zip(tiles.zip(values.chunks(lanes))) {
            let (own, padding) = tile[..lanes].split_at_mut(values.len());
            own.copy_from_slice(values);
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
        out.chunks_mut(lanes)
            .zip(tiles)
            .for_each(|(out, tile)| out.copy_from_slice(&tile[..out.len()]));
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
