//! How well independence within class fits tables of categorical variables.

use super::{Classified, pairs, presence, scale_rows};
use faer::Mat;
use std::collections::HashMap;

pub struct Item<'a> {
    pub column: &'a [f64],
    /// The value that stands for each level.
    pub codes: &'a [f64],
    /// Levels by classes, column-major.
    pub probabilities: &'a [f64],
}

impl Item<'_> {
    /// Each row's level. Missing values get one after the last.
    fn levels(&self) -> Vec<u32> {
        let level = |value| self.codes.iter().position(|code| code == value);
        self.column.iter().map(|value| level(value).unwrap_or(self.codes.len()) as u32).collect()
    }

    fn probability(&self, level: usize, class: usize) -> f64 {
        self.probabilities[class * self.codes.len() + level]
    }
}

pub struct BivariateResidual {
    pub first: usize,
    pub second: usize,
    /// Pearson's chi-square.
    pub statistic: f64,
    pub df: f64,
}

impl BivariateResidual {
    pub fn residual(&self) -> f64 {
        self.statistic / self.df
    }
}

/// One for each pair of items that some row has. A table holds the rows that have both items, and
/// the classes are mixed as the posteriors of those rows say.
pub fn bivariate_residuals(items: &[Item], rows: Classified) -> Vec<BivariateResidual> {
    let present = presence(&items.iter().map(|item| item.column).collect::<Vec<_>>());
    let pair_sizes = |shares: Vec<f64>| present.transpose() * scale_rows(present.as_ref(), &shares);
    let sizes: Vec<Mat<f64>> = rows.shares().map(pair_sizes).collect();
    let levels: Vec<_> = items.iter().map(Item::levels).collect();
    let of_pair = |(first, second): (usize, usize)| {
        let (a, b) = (&items[first], &items[second]);
        let (height, width) = (a.codes.len(), b.codes.len());
        let mut observed = vec![0.0; (height + 1) * (width + 1)];
        for ((&i, &j), weight) in levels[first].iter().zip(&levels[second]).zip(rows.weights) {
            observed[i as usize * (width + 1) + j as usize] += weight;
        }
        let term = |i: usize, j: usize| {
            let in_class =
                |k: usize| sizes[k][(first, second)] * a.probability(i, k) * b.probability(j, k);
            let expected: f64 = (0..sizes.len()).map(in_class).sum();
            let excess = observed[i * (width + 1) + j] - expected;
            if expected > 0.0 { excess * excess / expected } else { 0.0 }
        };
        let statistic = (0..height * width).map(|at| term(at / width, at % width)).sum();
        BivariateResidual { first, second, statistic, df: ((height - 1) * (width - 1)) as f64 }
    };
    let has_rows = |&pair: &(usize, usize)| sizes.iter().any(|size| size[pair] > 0.0);
    pairs(items.len()).filter(has_rows).map(of_pair).collect()
}

/// Pearson's and the likelihood ratio chi-square for the table of all patterns, from complete rows
/// and the log-probability of each. `total` is the sample size.
pub fn pattern_fit(
    items: &[Item],
    weights: &[f64],
    log_probabilities: &[f64],
    total: f64,
) -> [f64; 2] {
    let levels: Vec<_> = items.iter().map(Item::levels).collect();
    let patterns: Vec<u32> =
        (0..weights.len()).flat_map(|row| levels.iter().map(move |item| item[row])).collect();
    // A pattern is counted at its first row, so that the order of the sums is fixed.
    let (mut first_rows, mut counts) = (HashMap::new(), vec![0.0; weights.len()]);
    for (row, pattern) in patterns.chunks_exact(items.len()).enumerate() {
        counts[*first_rows.entry(pattern).or_insert(row)] += weights[row];
    }
    let (mut pearson, mut ratio) = (0.0, 0.0);
    for (&count, log_probability) in counts.iter().zip(log_probabilities) {
        if count > 0.0 {
            let log_ratio = (count / total).ln() - log_probability;
            // In this form, the patterns that nobody gave need no terms.
            pearson += count * log_ratio.exp_m1();
            ratio += 2.0 * count * log_ratio;
        }
    }
    [pearson, ratio]
}
