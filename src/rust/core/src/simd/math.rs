//! Vector `exp` and `ln`.

use super::{Tile, add, div, max, mul, mul_add, splat, sub};
use pulp::Simd;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Smaller arguments are raised to this, so that products of the result are never subnormal.
const SMALLEST_EXPONENT: f64 = -400.0;

/// Chebyshev interpolant of `(2^f - 1) / f` on [-1/2, 1/2], highest power first. It gives
/// `2^f` to a relative error of 6e-16.
const POWER_OF_TWO: [f64; 10] = [
    7.070977866508139e-9,
    1.0205905413765595e-7,
    1.3215451633221434e-6,
    1.5252672924850737e-5,
    1.5403530424776529e-4,
    1.3333558200794592e-3,
    9.618129107618665e-3,
    5.550410866465167e-2,
    2.4022650695910075e-1,
    6.931471805599462e-1,
];

const MANTISSA_BITS: u32 = 52;
const TWO_TO_THE_52: f64 = (1u64 << MANTISSA_BITS) as f64;

#[inline(always)]
fn bits<S: Simd>(tile: &mut Tile<S>) -> &mut [u64] {
    bytemuck::cast_slice_mut(tile)
}

/// The argument for [`exp2`] that gives the exponential of values up to 700.
#[inline(always)]
pub fn exponent_of_two<S: Simd>(simd: S, x: Tile<S>) -> Tile<S> {
    mul(simd, max(simd, x, splat(simd, SMALLEST_EXPONENT)), splat(simd, LOG2_E))
}

#[inline(always)]
pub fn exp2<S: Simd>(simd: S, x: Tile<S>) -> Tile<S> {
    // Adding this rounds to an integer and leaves its biased exponent in the low bits.
    let rounder = splat(simd, 1.5 * TWO_TO_THE_52 + 1023.0);
    let mut scale = add(simd, x, rounder);
    let fraction = add(simd, x, sub(simd, rounder, scale));
    for lane in bits::<S>(&mut scale) {
        *lane <<= MANTISSA_BITS;
    }
    // Even and odd powers go in separate chains, which halves the wait for the result.
    let square = mul(simd, fraction, fraction);
    let (mut even, mut odd) = (splat(simd, POWER_OF_TWO[0]), splat(simd, POWER_OF_TWO[1]));
    for pair in POWER_OF_TWO[2..].chunks_exact(2) {
        even = mul_add(simd, even, square, splat(simd, pair[0]));
        odd = mul_add(simd, odd, square, splat(simd, pair[1]));
    }
    mul_add(simd, mul_add(simd, even, fraction, odd), mul(simd, fraction, scale), scale)
}

/// The exponential of values up to 700.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: Tile<S>) -> Tile<S> {
    exp2(simd, exponent_of_two(simd, x))
}

/// The logarithm of finite values from 1e-307 up.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: Tile<S>) -> Tile<S> {
    // x = 2^exponent * mantissa, with the mantissa in [sqrt(1/2), sqrt(2)).
    let (mut mantissa, mut exponent) = (x, x);
    for (mantissa, exponent) in bits::<S>(&mut mantissa).iter_mut().zip(bits::<S>(&mut exponent)) {
        let power =
            mantissa.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
        *mantissa = mantissa.wrapping_sub(power << MANTISSA_BITS).wrapping_add(1f64.to_bits());
        *exponent = power | TWO_TO_THE_52.to_bits();
    }
    let exponent = sub(simd, exponent, splat(simd, TWO_TO_THE_52 + 1023.0));
    // ln m = 2 atanh((m - 1) / (m + 1)), by its series.
    let one = splat(simd, 1.0);
    let ratio = div(simd, sub(simd, mantissa, one), add(simd, mantissa, one));
    let square = mul(simd, ratio, ratio);
    let mut series = splat(simd, 2.0 / 19.0);
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = mul_add(simd, series, square, splat(simd, 2.0 / odd));
    }
    mul_add(simd, exponent, splat(simd, LN_2), mul(simd, series, ratio))
}

#[cfg(test)]
mod tests {
    use super::*;
    use pulp::Scalar;

    #[test]
    fn exp_matches_the_standard_library() {
        for x in (-7000..4000).map(|i| -0.0997 * f64::from(i)) {
            let [value, _] = exp(Scalar, [x; 2]);
            assert!((value / x.exp() - 1.0).abs() < 2e-15 * (1.0 + x.abs()), "{x}");
        }
    }

    #[test]
    fn ln_matches_the_standard_library() {
        for i in 0..4000 {
            let pair = [1.0 + 0.0131 * f64::from(i), 1.4f64.powi(i - 2000)];
            for (x, value) in pair.iter().zip(ln(Scalar, pair)) {
                assert!((value - x.ln()).abs() < 1e-15 * (1.0 + x.ln().abs()), "{x}");
            }
        }
    }
}
