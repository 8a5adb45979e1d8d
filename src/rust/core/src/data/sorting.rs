//! Sorting, which is most of the time that large data take to prepare.

use rayon::slice::ParallelSliceMut;
use std::cmp::Ordering;

const SIGN: u64 = 1 << 63;

/// An integer that sorts as `value` does, with one for both zeros and one for all missing values.
pub fn ordinal(value: f64) -> u64 {
    let bits = if value.is_nan() { 0 } else { (value + 0.0).to_bits() };
    if value < 0.0 { !bits } else { bits | SIGN }
}

/// Sorts pairs of a value and its weight. Without weights, bare integers sort much faster.
pub fn sort_weighted(pairs: &mut [(f64, f64)]) {
    if pairs.iter().any(|&(_, weight)| weight != 1.0) {
        return sort_by(pairs, |a, b| a.0.total_cmp(&b.0));
    }
    let mut ordinals: Vec<u64> = pairs.iter().map(|&(value, _)| ordinal(value)).collect();
    ordinals.sort_unstable();
    for ((value, _), ordinal) in pairs.iter_mut().zip(ordinals) {
        *value = f64::from_bits(if ordinal < SIGN { !ordinal } else { ordinal ^ SIGN });
    }
}

/// Threads pay only for long lists.
pub fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() > 100_000 {
        items.par_sort_unstable_by(compare)
    } else {
        items.sort_unstable_by(compare)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_in_order_and_unchanged() {
        let values = [2.5, -1e300, 0.0, 5e-324, -0.1, -0.0, 1e300, -5e-324];
        for weight in [1.0, 2.0] {
            let mut pairs = values.map(|value| (value, weight));
            sort_weighted(&mut pairs);
            assert_eq!(
                pairs.map(|pair| pair.0),
                [-1e300, -0.1, -5e-324, 0.0, 0.0, 5e-324, 2.5, 1e300]
            );
        }
    }
}
