//! Partitions of rows: a hierarchy that ignores the data, and the agreement of two partitions.

/// The merges of a hierarchy that pairs off all `groups` in each round, so that their sizes stay
/// alike. One that is left over goes first in the next. A merged group keeps the smaller number.
pub fn pair_off(mut groups: Vec<usize>) -> Vec<[usize; 2]> {
    let mut merges = Vec::with_capacity(groups.len());
    while groups.len() > 1 {
        let pairs = groups.chunks_exact(2);
        let mut next = pairs.remainder().to_vec();
        for pair in pairs {
            let (kept, absorbed) = (pair[0].min(pair[1]), pair[0].max(pair[1]));
            merges.push([kept, absorbed]);
            next.push(kept);
        }
        groups = next;
    }
    merges
}

/// Hubert and Arabie's (1985) agreement of two partitions: about 0 by chance, and at most 1.
pub fn adjusted_rand_index(first: &[usize], second: &[usize]) -> f64 {
    let together = [pairs_together(first.iter()), pairs_together(second.iter())];
    let in_both = pairs_together(first.iter().zip(second));
    // Equal partitions would give 0 / 0 if they are all one class, or all single rows.
    if together == [in_both; 2] {
        return 1.0;
    }
    let expected = together[0] * together[1] / pairs_among(first.len());
    (in_both - expected) / ((together[0] + together[1]) / 2.0 - expected)
}

fn pairs_together<T: Ord>(labels: impl Iterator<Item = T>) -> f64 {
    let mut labels: Vec<T> = labels.collect();
    labels.sort_unstable();
    labels.chunk_by(T::eq).map(|class| pairs_among(class.len())).sum()
}

fn pairs_among(count: usize) -> f64 {
    count as f64 * (count as f64 - 1.0) / 2.0
}
