//! The tail of a t class, which is the reciprocal of its degrees of freedom. In that coordinate the
//! likelihood stays curved all the way to the normal limit.

use super::Shaped;
use super::density::Sums;
use crate::component::gaussian::Normal;
use crate::linalg::add_scaled;
use crate::linalg::special::digamma;

/// From the Cauchy distribution to one that no sample could tell from the normal.
const DEGREES_OF_FREEDOM: (f64, f64) = (1.0, 1000.0);

pub fn start(normal: Normal) -> Shaped {
    Shaped { normal, shape: vec![0.1] }
}

pub fn bound(class: &mut Shaped) {
    class.shape[0] =
        class.shape[0].clamp(DEGREES_OF_FREEDOM.1.recip(), DEGREES_OF_FREEDOM.0.recip());
}

pub fn is_at_bound(class: &Shaped) -> bool {
    let degrees = class.shape[0].recip();
    degrees < 1.0001 * DEGREES_OF_FREEDOM.0 || degrees > 0.99 * DEGREES_OF_FREEDOM.1
}

/// The log of the density's constant, less that of the normal.
pub fn log_constant(tail: f64, dim: f64) -> f64 {
    let half = 0.5 / tail;
    libm::lgamma(half + 0.5 * dim) - libm::lgamma(half) - 0.5 * dim * half.ln()
}

/// The mean of a row's weight plus its logarithm. The gradient is their excess over `2 tail^2`.
pub fn expected_part(tail: f64, dim: f64) -> f64 {
    let half = 0.5 / tail;
    1.0 + digamma(half + 0.5 * dim) - digamma(half)
}

/// A row's expected information: exact at the normal limit, and close elsewhere.
pub fn information(tail: f64, dim: usize) -> f64 {
    let dim = dim as f64;
    0.5 * dim * (dim + 6.0) / ((1.0 + dim * tail) * (1.0 + (dim + 2.0) * tail))
}

/// The EM step for the location and a scoring step for the tail, each from its own sums and size.
/// The one extra sum is that of the rows' weights.
pub fn step(
    [(own, size), (pooled, pooled_size)]: [&(Sums, f64); 2],
    current: &Shaped,
    next: &mut Shaped,
    shift: &mut [f64],
) {
    let (weight, tail) = (own.extra[0], current.shape[0]);
    current.normal.covariance.multiply(own.location, shift);
    add_scaled(&mut next.normal.mean, weight.recip(), shift);
    next.normal.covariance.add_outer(-(weight * size).recip(), shift);
    let longest = 0.05 + 0.5 * tail;
    let change = pooled.shape[0] / (pooled_size * information(tail, shift.len()));
    next.shape[0] = tail + change.clamp(-longest, longest);
}
