//! How well two partitions of the same rows agree.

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
