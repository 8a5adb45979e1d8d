//! Start values for one class from its sample moments.
//!
//! Each factor is stood in for by a weighted sum of its indicators, whose weights are their
//! first principal axis.

use super::specification::{Slot, Specification};
use crate::component::gaussian::Normal;
use crate::linalg::{add_scaled, dot};
use crate::random::Generator;
use rand::RngExt;

/// Where the standardised loadings come from.
pub enum Guess<'a> {
    PrincipalAxis,
    Equal,
    Random(&'a mut Generator),
}

pub struct Start {
    pub values: Vec<f64>,
    /// A standard deviation that is typical of each node.
    pub units: Vec<f64>,
    /// Over the factors, the least of their highest standardised loadings but one.
    pub weakest: f64,
}

/// `class` is a row of the table for `class_count` classes, whose stated values are kept.
pub fn start(
    model: &Specification,
    (class_count, class): (usize, usize),
    sample: &Normal,
    mut guess: Guess,
) -> Start {
    let (table, dim) = (model.table(class_count), model.indicators);
    let (stated, parameters) = (table.stated(class), table.parameters(class));
    let mut units: Vec<f64> = (0..model.nodes)
        .map(|j| if j < dim { sample.covariance.at(j, j).max(1e-200).sqrt() } else { 1.0 })
        .collect();
    // For each node, a sum of the indicators with variance 1, and its covariances with them.
    let scaled = |j: usize| (0..dim).map(|i| if i == j { units[j].recip() } else { 0.0 }).collect();
    let mut proxies: Vec<Vec<f64>> = (0..model.nodes).map(scaled).collect();
    let image =
        |proxy: &[f64]| (0..dim).map(|i| dot(proxy, sample.covariance.row(i))).collect::<Vec<_>>();
    let mut images: Vec<Vec<f64>> = proxies.iter().map(|proxy| image(proxy)).collect();
    let (mut values, mut explained, mut weakest) =
        (vec![0.0; model.slots.len()], vec![0.0; model.nodes], 1.0f64);
    let is_used = |slot: usize| stated[slot] != 0.0;
    let parents = |node| {
        model.paths.iter().filter(|&&(slot, to, _)| to == node && is_used(slot)).count() as f64
    };
    for &factor in model.sources.iter().filter(|&&node| node >= dim) {
        let paths = model.paths.iter().filter(|&&(slot, _, from)| from == factor && is_used(slot));
        let children: Vec<(usize, usize)> = paths.map(|&(slot, to, _)| (slot, to)).collect();
        let correlation = |a: usize, b: usize| dot(&proxies[children[a].1], &images[children[b].1]);
        let mut loadings = match &mut guess {
            Guess::PrincipalAxis => principal_axis(children.len(), correlation),
            Guess::Equal => vec![0.6; children.len()],
            Guess::Random(rng) => children.iter().map(|_| rng.random_range(-0.5..0.9)).collect(),
        };
        let mut sizes: Vec<f64> = loadings.iter().map(|loading| loading.abs()).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        weakest = weakest.min(sizes.get(1).copied().unwrap_or(1.0));
        let variance =
            model.slots.iter().position(|&slot| slot == Slot::Covariance(factor, factor));
        units[factor] =
            variance.map_or(1.0, |slot| if stated[slot] > 0.0 { stated[slot].sqrt() } else { 1.0 });
        if let Some(marker) = children.iter().position(|&(slot, _)| parameters[slot].is_none()) {
            let (slot, child) = children[marker];
            let sign = (loadings[marker] * stated[slot]).signum();
            loadings.iter_mut().for_each(|loading| *loading *= sign);
            units[factor] = loadings[marker].abs().max(0.2) * units[child] / stated[slot].abs();
        }
        let mut proxy = vec![0.0; dim];
        for (&(slot, child), loading) in children.iter().zip(loadings) {
            add_scaled(&mut proxy, loading, &proxies[child]);
            values[slot] = loading * units[child] / (units[factor] * parents(child).sqrt());
            explained[child] += loading * loading / parents(child);
        }
        let length = dot(&proxy, &image(&proxy)).max(1e-100).sqrt();
        proxies[factor] = proxy.iter().map(|weight| weight / length).collect();
        images[factor] = image(&proxies[factor]);
    }
    let factors = model.nodes - dim;
    let free_pair = |(slot, parameter): (&Slot, &Option<usize>)| {
        matches!(*slot, Slot::Covariance(a, b) if a != b && a.min(b) >= dim) && parameter.is_some()
    };
    // Only the whole matrix of the proxies' correlations is sure to be positive definite.
    let is_oblique = 2 * model.slots.iter().zip(parameters).filter(|&pair| free_pair(pair)).count()
        + factors
        == factors * factors;
    for (at, (slot, value)) in model.slots.iter().zip(&mut values).enumerate() {
        *value = match *slot {
            _ if !stated[at].is_nan() => stated[at],
            Slot::Covariance(a, b) if a == b => (1.0 - explained[a]).max(0.1) * units[a] * units[a],
            Slot::Covariance(a, b) if is_oblique && a.min(b) >= dim => {
                0.9 * dot(&proxies[a], &images[b]) * units[a] * units[b]
            }
            Slot::Effect { to, column: 0 } if to < dim => sample.mean[to],
            _ => *value,
        };
    }
    Start { values, units, weakest }
}

/// The loadings of one factor behind these correlations, with a positive sum.
fn principal_axis(count: usize, correlation: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut matrix: Vec<Vec<f64>> =
        (0..count).map(|a| (0..count).map(|b| correlation(a, b)).collect()).collect();
    for (j, row) in matrix.iter_mut().enumerate() {
        row[j] = 0.0;
        row[j] = row.iter().fold(if count == 1 { 0.8 } else { 0.05 }, |most, r| r.abs().max(most));
    }
    let strongest = matrix.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
    let mut loadings = strongest.cloned().unwrap_or_default();
    for _ in 0..6 {
        let next: Vec<f64> = matrix.iter().map(|row| dot(row, &loadings)).collect();
        let length = dot(&next, &loadings).max(1e-100).sqrt();
        loadings = next.iter().map(|value| value / length).collect();
    }
    let sign = loadings.iter().sum::<f64>().signum();
    loadings
        .iter()
        .map(|loading| (sign * loading).signum() * loading.abs().clamp(0.05, 0.92))
        .collect()
}
