//! Vector kernels, written once against [`pulp::Simd`] and dispatched at run time.
//!
//! Lanes run over rows. Every function that takes a `Simd` is `#[inline(always)]` and avoids
//! closures, because only inlined code is compiled with the dispatched instruction set.
//! A large kernel with many callers is instead `#[inline(never)]` and dispatches again, since its
//! copies would be most of the build's time.

pub mod gaps;
pub mod math;
pub mod normal;
mod table;
pub mod terms;
mod triangle;

pub use table::{Buffer, Table, VALUES_PER_TASK};

use pulp::{Arch, Simd, WithSimd};

/// One column's values for as many rows as fill two vectors.
pub type Tile<S> = [<S as Simd>::f64s; 2];

/// The best instruction set, or AVX2 at most if `LATENTMIX_AVX512` is `no`.
pub fn arch() -> Arch {
    static CHOSEN: std::sync::LazyLock<Arch> = std::sync::LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("LATENTMIX_AVX512").is_some_and(|value| value == "no") {
            return pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3);
        }
        Arch::new()
    });
    *CHOSEN
}

/// The number of rows in a [`Tile`].
pub fn tile_rows(arch: Arch) -> usize {
    struct Measure;
    impl WithSimd for Measure {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            2 * S::F64_LANES
        }
    }
    arch.dispatch(Measure)
}

/// Runs a kernel as a function of its own, where it has the registers to itself. The closure must be
/// `#[inline(always)]`.
#[inline(never)]
pub fn apart<S: Simd, T>(simd: S, kernel: impl FnOnce() -> T) -> T {
    simd.vectorize(kernel)
}

/// Where a value is in a `[tile][column]` buffer of plain numbers.
#[inline(always)]
pub fn position(tile_rows: usize, columns: usize, row: usize, column: usize) -> usize {
    let lane = row & (tile_rows - 1);
    (row - lane) * columns + column * tile_rows + lane
}

#[inline(always)]
pub fn tiles<S: Simd>(values: &[f64]) -> &[Tile<S>] {
    bytemuck::cast_slice(values)
}

#[inline(always)]
pub fn tiles_mut<S: Simd>(values: &mut [f64]) -> &mut [Tile<S>] {
    bytemuck::cast_slice_mut(values)
}

/// The lanes of a tile, or of a struct of tiles field after field.
#[inline(always)]
pub fn lanes<T: bytemuck::Pod>(fields: &mut T) -> &mut [f64] {
    bytemuck::cast_slice_mut(std::slice::from_mut(fields))
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Tile<S> {
    [simd.splat_f64s(value); 2]
}

macro_rules! lane_by_lane {
    ($($name:ident => $method:ident($($argument:ident),+);)+) => {$(
        #[inline(always)]
        pub fn $name<S: Simd>(simd: S, $($argument: Tile<S>),+) -> Tile<S> {
            [simd.$method($($argument[0]),+), simd.$method($($argument[1]),+)]
        }
    )+};
}

lane_by_lane! {
    add => add_f64s(a, b);
    sub => sub_f64s(a, b);
    mul => mul_f64s(a, b);
    div => div_f64s(a, b);
    max => max_f64s(a, b);
    min => min_f64s(a, b);
    abs => abs_f64s(a);
    sqrt => sqrt_f64s(a);
    mul_add => mul_add_e_f64s(a, b, c);
}

/// `negative` where `x` is below 0, and otherwise `other`.
#[inline(always)]
pub fn by_sign<S: Simd>(simd: S, x: Tile<S>, negative: Tile<S>, other: Tile<S>) -> Tile<S> {
    let zero = simd.splat_f64s(0.0);
    [
        simd.select_f64s(simd.less_than_f64s(x[0], zero), negative[0], other[0]),
        simd.select_f64s(simd.less_than_f64s(x[1], zero), negative[1], other[1]),
    ]
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[Tile<S>], b: &[Tile<S>]) -> Tile<S> {
    let mut sum = splat(simd, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = mul_add(simd, a, b, sum);
    }
    sum
}

/// The sum of each coefficient times its column.
#[inline(always)]
pub fn combine<S: Simd>(simd: S, coefficients: &[f64], columns: &[Tile<S>]) -> Tile<S> {
    let mut sum = splat(simd, 0.0);
    for (&coefficient, &column) in coefficients.iter().zip(columns) {
        sum = mul_add(simd, splat(simd, coefficient), column, sum);
    }
    sum
}

/// [`combine`] for each row of a square matrix. Four rows at once hide the wait for each sum.
#[inline(always)]
pub fn combine_rows<S: Simd>(simd: S, matrix: &[f64], columns: &[Tile<S>], out: &mut [Tile<S>]) {
    let dim = columns.len();
    let row = |i: usize| &matrix[i * dim..][..dim];
    for first in (0..dim - dim % 4).step_by(4) {
        let rows = [row(first), row(first + 1), row(first + 2), row(first + 3)];
        let mut sums = [splat(simd, 0.0); 4];
        for (j, &column) in columns.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = mul_add(simd, splat(simd, row[j]), column, *sum);
            }
        }
        out[first..first + 4].copy_from_slice(&sums);
    }
    for (i, out) in out.iter_mut().enumerate().skip(dim - dim % 4) {
        *out = combine(simd, row(i), columns);
    }
}

#[inline(always)]
pub fn total<S: Simd>(simd: S, tile: Tile<S>) -> f64 {
    simd.reduce_sum_f64s(simd.add_f64s(tile[0], tile[1]))
}
