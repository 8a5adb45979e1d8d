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

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut f64> {
        let first = self.position(row, 0);
        let values: &mut [f64] = bytemuck::cast_slice_mut(&mut self.lines);
        values[first..].iter_mut().step_by(self.tile_rows).take(self.columns)
    }

    /// Fills the first rows from `[row][column]`.
    pub fn write_rows(&mut self, values: &[f64]) {
        for (row, values) in values.chunks_exact(self.columns).enumerate() {
            self.row_mut(row).zip(values).for_each(|(out, &value)| *out = value);
        }
    }

    /// Copies the first rows to `[row][column]`.
    pub fn read_rows(&self, out: &mut [f64]) {
        for (row, out) in out.chunks_exact_mut(self.columns).enumerate() {
            out.iter_mut().zip(self.row(row)).for_each(|(out, value)| *out = value);
        }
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
