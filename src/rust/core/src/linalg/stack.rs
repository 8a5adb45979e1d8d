//! Symmetric matrices of one size, each seen along axes of its own, with one matrix in each vector
//! lane. Jacobi's rotations wait on square roots, so all matrices together cost what one would.

use super::eigen;
use crate::simd::{self, Table};
use pulp::{Simd, WithSimd};

/// From the plain axes, and from known ones: the most sweeps, and the squared correlation below
/// which a sweep is the last. It leaves about the square of that.
const SWEEPS: [(usize, f64); 2] = [(40, 1e-14), (2, 1e-4)];
/// Beyond this many rows, faer finds one matrix's axes after another sooner.
const LARGEST_FOR_JACOBI: usize = 32;

pub struct Stack {
    dim: usize,
    count: usize,
    lanes: usize,
    /// A row for each matrix: its entries, of which only the lower triangle is kept up to date.
    matrices: Table,
    /// Likewise; an axis is a row of a row-major matrix.
    axes: Table,
    /// The values along the axes, or their weights in a common turn.
    diagonals: Table,
    scratch: Table,
    /// All `(p, q)`, `p < q`, so ordered that neighbours seldom wait for each other.
    pairs: Vec<(usize, usize)>,
}

enum Task {
    Express,
    Diagonalize { are_known: bool },
    TurnTogether { least_gain: f64 },
    Compose,
}

impl Stack {
    pub fn new(dim: usize, count: usize) -> Self {
        let lanes = simd::tile_rows(simd::arch()) / 2;
        let mut pairs: Vec<_> = (0..dim).flat_map(|q| (0..q).map(move |p| (p, q))).collect();
        pairs.sort_by_key(|&(p, q)| (p + q) % dim);
        let table = |rows, columns| Table::zeros(rows, columns, lanes);
        Self {
            matrices: table(count, dim * dim),
            axes: table(count, dim * dim),
            diagonals: table(count, dim),
            scratch: table(1, dim * dim),
            dim,
            count,
            lanes,
            pairs,
        }
    }

    pub fn is_fast(&self) -> bool {
        self.dim <= LARGEST_FOR_JACOBI
    }

    /// Takes the matrices and expresses each along its axes, which are the plain ones if empty.
    pub fn load<'a>(&mut self, own: impl Iterator<Item = (&'a [f64], &'a [f64])>) {
        for (k, (matrix, axes)) in own.enumerate() {
            self.matrices.write_row(k, matrix);
            match axes {
                [] => self.set_axes(k, &eigen::identity(self.dim)),
                _ => self.set_axes(k, axes),
            }
        }
        self.run(Task::Express);
    }

    pub fn set_axes(&mut self, k: usize, axes: &[f64]) {
        self.axes.write_row(k, axes);
    }

    /// Turns each matrix's axes into its eigenvectors. Axes that `are_known` from a like matrix get
    /// there only as the matrices stop changing.
    pub fn diagonalize(&mut self, are_known: bool) {
        self.run(Task::Diagonalize { are_known });
    }

    /// One sweep of turns that all matrices share. Each lowers the sum of the diagonal entries
    /// times the weights of [`Self::set_diagonal`], by `least_gain` or more. Returns the fall.
    pub fn turn_together(&mut self, least_gain: f64) -> f64 {
        self.run(Task::TurnTogether { least_gain })
    }

    /// Makes each matrix the one that has its axes, and the values of [`Self::set_diagonal`].
    pub fn compose(&mut self) {
        self.run(Task::Compose);
    }

    pub fn along_axis(&self, k: usize, axis: usize) -> f64 {
        self.matrices.get(k, axis * (self.dim + 1))
    }

    pub fn set_diagonal(&mut self, k: usize, axis: usize, value: f64) {
        self.diagonals.set(k, axis, value);
    }

    pub fn read_matrix(&self, k: usize, out: &mut [f64]) {
        self.matrices.read_row(k, 0, out);
    }

    pub fn read_axis(&self, k: usize, axis: usize, out: &mut [f64]) {
        self.axes.read_row(k, axis * self.dim, out);
    }

    fn run(&mut self, task: Task) -> f64 {
        simd::arch().dispatch(Run(self, task))
    }
}

struct Run<'a>(&'a mut Stack, Task);

impl WithSimd for Run<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(Stack { dim, count, lanes, matrices, axes, diagonals, scratch, pairs }, task) =
            self;
        let (dim, rows) = (*dim, count.next_multiple_of(*lanes));
        let [matrices, axes, diagonals] = [matrices, axes, diagonals]
            .map(|table| bytemuck::cast_slice_mut::<_, S::f64s>(table.first_rows_mut(rows)));
        let scratch: &mut [S::f64s] = bytemuck::cast_slice_mut(scratch.first_rows_mut(*lanes));
        let lanes = Lanes { simd, dim };
        if let Task::TurnTogether { least_gain } = task {
            return lanes.turn_together([matrices, axes, diagonals], pairs, least_gain);
        }
        let squares = matrices.chunks_exact_mut(dim * dim).zip(axes.chunks_exact_mut(dim * dim));
        for ((matrix, axes), diagonal) in squares.zip(diagonals.chunks_exact(dim)) {
            match task {
                Task::Express => {
                    lanes.multiply_rows::<false>(axes, matrix, scratch);
                    lanes.multiply_rows::<true>(scratch, axes, matrix);
                }
                Task::Diagonalize { are_known } => {
                    let (most, last_coupling) = SWEEPS[usize::from(are_known)];
                    for _ in 0..most {
                        if !lanes.sweep(matrix, axes, pairs, last_coupling) {
                            break;
                        }
                    }
                }
                _ => lanes.compose(axes, diagonal, scratch, matrix),
            }
        }
        0.0
    }
}

/// The kernels, on row-major squares of vectors.
#[derive(Clone, Copy)]
struct Lanes<S: Simd> {
    simd: S,
    dim: usize,
}

impl<S: Simd> Lanes<S> {
    /// `out = a b'`, or its lower triangle.
    #[inline(always)]
    fn multiply_rows<const LOWER: bool>(self, a: &[S::f64s], b: &[S::f64s], out: &mut [S::f64s]) {
        let Self { simd, dim } = self;
        for (i, (a, out)) in a.chunks_exact(dim).zip(out.chunks_exact_mut(dim)).enumerate() {
            let last = if LOWER { i } else { dim - 1 };
            // Four sums at once hide the wait for each; the last row stands in for any that lack.
            for first in (0..=last).step_by(4) {
                let at = [first, last.min(first + 1), last.min(first + 2), last.min(first + 3)];
                let (mut rows, mut sums) = ([a; 4], [simd.splat_f64s(0.0); 4]);
                for own in 0..4 {
                    rows[own] = &b[at[own] * dim..][..dim];
                }
                for l in 0..dim {
                    for own in 0..4 {
                        sums[own] = simd.mul_add_e_f64s(a[l], rows[own][l], sums[own]);
                    }
                }
                for own in 0..4 {
                    out[at[own]] = sums[own];
                }
            }
        }
    }

    #[inline(always)]
    fn compose(
        self,
        axes: &[S::f64s],
        values: &[S::f64s],
        roots: &mut [S::f64s],
        out: &mut [S::f64s],
    ) {
        let Self { simd, dim } = self;
        for (l, (axis, &value)) in axes.chunks_exact(dim).zip(values).enumerate() {
            let root = simd.sqrt_f64s(value);
            for (row, &entry) in roots.chunks_exact_mut(dim).zip(axis) {
                row[l] = simd.mul_f64s(entry, root);
            }
        }
        self.multiply_rows::<true>(roots, roots, out);
        for i in 0..dim {
            (0..i).for_each(|j| out[j * dim + i] = out[i * dim + j]);
        }
    }

    /// The cosine and sine of the turn by at most 45 degrees that clears an entry `off`, where the
    /// later of its diagonal entries is the larger by `gap`.
    #[inline(always)]
    fn clearing(self, off: S::f64s, gap: S::f64s) -> [S::f64s; 2] {
        let (simd, twice) = (self.simd, self.simd.add_f64s(off, off));
        let one = simd.splat_f64s(1.0);
        let length = simd.sqrt_f64s(simd.mul_add_e_f64s(twice, twice, simd.mul_f64s(gap, gap)));
        let side =
            simd.add_f64s(simd.add_f64s(simd.abs_f64s(gap), length), simd.splat_f64s(1e-300));
        let is_falling = simd.less_than_f64s(gap, simd.splat_f64s(0.0));
        let tan = simd.div_f64s(simd.select_f64s(is_falling, simd.neg_f64s(twice), twice), side);
        let cos = simd.div_f64s(one, simd.sqrt_f64s(simd.mul_add_e_f64s(tan, tan, one)));
        [cos, simd.mul_f64s(tan, cos)]
    }

    #[inline(always)]
    fn turned(self, [cos, sin]: [S::f64s; 2], a: S::f64s, b: S::f64s) -> (S::f64s, S::f64s) {
        let simd = self.simd;
        (
            simd.mul_add_e_f64s(cos, a, simd.neg_f64s(simd.mul_f64s(sin, b))),
            simd.mul_add_e_f64s(cos, b, simd.mul_f64s(sin, a)),
        )
    }

    /// Turns axes `p < q`, and re-expresses the lower triangle along them.
    #[inline(always)]
    fn turn(
        self,
        by: [S::f64s; 2],
        (p, q): (usize, usize),
        matrix: &mut [S::f64s],
        axes: &mut [S::f64s],
    ) {
        let dim = self.dim;
        let (above, rest) = matrix.split_at_mut(q * dim);
        let (last, below) = rest.split_at_mut(dim);
        let (first, between) = above[p * dim..].split_at_mut(dim);
        let (upper, lower) =
            (self.turned(by, first[p], last[p]), self.turned(by, last[p], last[q]));
        (first[p], last[p]) = self.turned(by, upper.0, lower.0);
        last[q] = self.turned(by, upper.1, lower.1).1;
        for (a, b) in first[..p].iter_mut().zip(last.iter_mut()) {
            (*a, *b) = self.turned(by, *a, *b);
        }
        for (row, b) in between.chunks_exact_mut(dim).zip(&mut last[p + 1..]) {
            (row[p], *b) = self.turned(by, row[p], *b);
        }
        for row in below.chunks_exact_mut(dim) {
            (row[p], row[q]) = self.turned(by, row[p], row[q]);
        }
        let (before, after) = axes.split_at_mut(q * dim);
        for (a, b) in before[p * dim..][..dim].iter_mut().zip(&mut after[..dim]) {
            (*a, *b) = self.turned(by, *a, *b);
        }
    }

    /// Returns whether any squared correlation was above `coupling`.
    #[inline(always)]
    fn sweep(
        self,
        matrix: &mut [S::f64s],
        axes: &mut [S::f64s],
        pairs: &[(usize, usize)],
        coupling: f64,
    ) -> bool {
        let Self { simd, dim } = self;
        let mut excess = simd.splat_f64s(0.0);
        for &(p, q) in pairs {
            let (off, first, last) =
                (matrix[q * dim + p], matrix[p * dim + p], matrix[q * dim + q]);
            let allowed = simd
                .mul_f64s(simd.abs_f64s(simd.mul_f64s(first, last)), simd.splat_f64s(-coupling));
            excess = simd.max_f64s(excess, simd.mul_add_e_f64s(off, off, allowed));
            self.turn(self.clearing(off, simd.sub_f64s(last, first)), (p, q), matrix, axes);
        }
        simd.reduce_sum_f64s(excess) > 0.0
    }

    /// Flury & Gautschi's (1986) turns. Most of the fall comes from a few pairs.
    #[inline(always)]
    fn turn_together(
        self,
        [matrices, axes, weights]: [&mut [S::f64s]; 3],
        pairs: &[(usize, usize)],
        least_gain: f64,
    ) -> f64 {
        let (Self { simd, dim }, mut gain) = (self, 0.0);
        for &(p, q) in pairs {
            // A turn changes the sum as it changes entry (p, p) of this combination.
            let [mut off, mut gap] = [simd.splat_f64s(0.0); 2];
            for (matrix, weights) in matrices.chunks_exact(dim * dim).zip(weights.chunks_exact(dim))
            {
                let weight = simd.sub_f64s(weights[p], weights[q]);
                let own_gap = simd.sub_f64s(matrix[q * dim + q], matrix[p * dim + p]);
                off = simd.mul_add_e_f64s(weight, matrix[q * dim + p], off);
                gap = simd.mul_add_e_f64s(weight, own_gap, gap);
            }
            let (off, gap) = (simd.reduce_sum_f64s(off), simd.reduce_sum_f64s(gap));
            // Clearing `off` lowers that entry if it is the smaller one.
            if gap > 0.0 && off * off > least_gain * (gap + least_gain) {
                gain += 2.0 * off * off / (gap + (gap * gap + 4.0 * off * off).sqrt());
                let by = self.clearing(simd.splat_f64s(off), simd.splat_f64s(gap));
                for (matrix, axes) in
                    matrices.chunks_exact_mut(dim * dim).zip(axes.chunks_exact_mut(dim * dim))
                {
                    self.turn(by, (p, q), matrix, axes);
                }
            }
        }
        gain
    }
}
