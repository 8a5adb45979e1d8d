//! Ratios of gamma functions, in forms that keep their digits for huge counts and near the
//! Poisson limit, where differences of `lgamma` cancel.

use crate::simd::{Tile, add, div, math, max, mul, mul_add, splat, sub};
use pulp::{Arch, Scalar, Simd, WithSimd};

/// From this count on, the Euler-Maclaurin formula is good to 1e-11.
const FIRST_BY_FORMULA: f64 = 16.0;
/// Below this, [`cubic_remainder`] uses its series.
const SERIES_LIMIT: f64 = 0.02;

pub fn ln_factorial(count: f64) -> f64 {
    libm::lgamma(count + 1.0)
}

pub fn ln_choose(trials: f64, count: f64) -> f64 {
    let count = count.min(trials - count);
    let rest = trials - count + 1.0;
    let mut rising = [[0.0; 3]];
    Rising::new(rest.recip()).tabulate(Arch::Scalar, &[count], &mut rising);
    count * rest.ln() + rising[0][0] - ln_factorial(count)
}

/// `(ln(1 + x) - t - t^2 / 2) / t^3` for `t = x / (1 + x)`, which is `1/3 + t/4 + t^2/5 + ...`.
#[inline(always)]
pub fn cubic_remainder<S: Simd>(simd: S, x: Tile<S>, t: Tile<S>) -> Tile<S> {
    let mut series = splat(simd, 1.0 / 10.0);
    for denominator in [9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0] {
        series = mul_add(simd, series, t, splat(simd, 1.0 / denominator));
    }
    let (one, limit) = (splat(simd, 1.0), splat(simd, SERIES_LIMIT));
    let leading = mul(simd, t, mul_add(simd, t, splat(simd, 0.5), one));
    let safe = max(simd, t, limit);
    let rest = sub(simd, math::ln(simd, add(simd, x, one)), leading);
    let mut result = div(simd, rest, mul(simd, safe, mul(simd, safe, safe)));
    for half in 0..2 {
        let is_small = simd.less_than_f64s(t[half], limit[half]);
        result[half] = simd.select_f64s(is_small, series[half], result[half]);
    }
    result
}

/// The sum of `ln(1 + j a)` over `j < count` and its first two derivatives in `a`, for ascending
/// counts. The sum is `ln Gamma(count + 1/a) - ln Gamma(1/a) + count ln a`.
pub struct Rising {
    a: f64,
    done: f64,
    product: f64,
    derivatives: [f64; 2],
}

impl Rising {
    pub fn new(a: f64) -> Self {
        Self { a, done: 0.0, product: 1.0, derivatives: [0.0; 2] }
    }

    pub fn tabulate(mut self, arch: Arch, counts: &[f64], out: &mut [[f64; 3]]) {
        let (small, large) =
            counts.split_at(counts.partition_point(|&count| count <= FIRST_BY_FORMULA));
        small.iter().zip(&mut *out).for_each(|(&count, out)| *out = self.term_by_term(count));
        if !large.is_empty() {
            let sum = self.term_by_term(FIRST_BY_FORMULA);
            let start = antidifference(self.a, FIRST_BY_FORMULA);
            let offset = std::array::from_fn(|order| sum[order] - start[order]);
            arch.dispatch(ByFormula {
                a: self.a,
                offset,
                counts: large,
                out: &mut out[small.len()..],
            });
        }
    }

    fn term_by_term(&mut self, count: f64) -> [f64; 3] {
        while self.done < count {
            let factor = 1.0 + self.done * self.a;
            self.product *= factor;
            self.derivatives[0] += self.done / factor;
            self.derivatives[1] -= (self.done / factor).powi(2);
            self.done += 1.0;
        }
        [self.product.ln(), self.derivatives[0], self.derivatives[1]]
    }
}

/// A plain loop, which the compiler vectorises for the dispatched instruction set.
struct ByFormula<'a> {
    a: f64,
    offset: [f64; 3],
    counts: &'a [f64],
    out: &'a mut [[f64; 3]],
}

impl WithSimd for ByFormula<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { a, offset, counts, out } = self;
        for at in 0..counts.len().min(out.len()) {
            let end = antidifference(a, counts[at]);
            out[at] = [offset[0] + end[0], offset[1] + end[1], offset[2] + end[2]];
        }
    }
}

/// The Euler-Maclaurin terms at `j`. The second derivative only steers steps, and has fewer.
#[inline(always)]
fn antidifference(a: f64, j: f64) -> [f64; 3] {
    let shrink = (1.0 + j * a).recip();
    let (n, u) = (j * shrink, a * shrink);
    let t = n * a;
    let [cubic, _] = cubic_remainder(Scalar, [j * a; 2], [t; 2]);
    let (square, uu) = (0.5 + t * cubic, u * u);
    [
        t * (j * square - 0.5 * (1.0 + t * square))
            + u * (1.0 / 12.0 - uu * (1.0 / 360.0 - uu / 1260.0)),
        n * (j - n * square - 0.5)
            + shrink * shrink * (1.0 / 12.0 - uu * (1.0 / 120.0 - uu / 252.0)),
        n * (n * (2.0 * n * cubic - j + 0.5) - shrink * shrink / 6.0),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rising_matches_the_plain_sums() {
        for a in [1e-12, 1e-6, 1e-3, 0.02, 0.7, 30.0, 1e6] {
            let counts: Vec<f64> = (0..3000).map(f64::from).collect();
            let (mut table, mut plain) = (vec![[0.0; 3]; counts.len()], [0.0; 3]);
            Rising::new(a).tabulate(Arch::new(), &counts, &mut table);
            for (j, found) in counts.into_iter().zip(table) {
                for (at, tolerance) in [1e-10, 1e-9, 1e-5].into_iter().enumerate() {
                    let allowed =
                        tolerance * if at == 0 { 1.0 + plain[0] } else { f64::abs(plain[at]) };
                    assert!((found[at] - plain[at]).abs() <= allowed, "{a} {j} {at}");
                }
                let n = j / (1.0 + j * a);
                plain = [plain[0] + (j * a).ln_1p(), plain[1] + n, plain[2] - n * n];
            }
        }
    }

    #[test]
    fn binomial_coefficients_survive_huge_trials() {
        assert!((ln_choose(40.0, 20.0) - 137_846_528_820f64.ln()).abs() < 1e-10);
        assert!((ln_choose(1e14, 2.0) - (0.5 * 1e14 * (1e14 - 1.0f64)).ln()).abs() < 1e-12);
    }
}
