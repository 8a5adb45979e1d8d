//! Whether classes differ only in level, as stretches of one continuum would.

use crate::linalg::{add_scaled, eigen};

/// The most by which the gaps between two levels may differ from variable to variable.
const MOST_GAP_RATIO: f64 = 3.0;

/// Whether each class lies above the last on every variable, by similar gaps in pooled standard
/// deviations. Each class has its `means` and its full `covariances` end to end.
pub fn differ_only_in_level(proportions: &[f64], means: &[f64], covariances: &[f64]) -> bool {
    let dim = means.len() / proportions.len();
    let mut pooled = vec![0.0; dim * dim];
    for (&proportion, covariance) in proportions.iter().zip(covariances.chunks_exact(dim * dim)) {
        add_scaled(&mut pooled, proportion, covariance);
    }
    let spreads: Vec<f64> = pooled.iter().step_by(dim + 1).map(|value| value.sqrt()).collect();
    if !pooled.iter().all(|value| value.is_finite()) || spreads.contains(&0.0) {
        return false;
    }
    if are_levels(means, &spreads) {
        return true;
    }
    // A reversed scale shows in its correlations.
    let axis = first_axis(&pooled, &spreads);
    let signed: Vec<f64> = spreads.iter().zip(&axis).map(|(sd, a)| sd.copysign(*a)).collect();
    !axis.contains(&0.0) && are_levels(means, &signed)
}

/// The first principal axis of the correlations.
fn first_axis(covariance: &[f64], spreads: &[f64]) -> Vec<f64> {
    let dim = spreads.len();
    let correlation: Vec<f64> =
        (0..dim * dim).map(|at| covariance[at] / spreads[at / dim] / spreads[at % dim]).collect();
    let (mut axes, _) = eigen::decompose(dim, &correlation);
    axes.truncate(dim);
    axes
}

fn are_levels(means: &[f64], units: &[f64]) -> bool {
    let standardize = |class: &[f64]| class.iter().zip(units).map(|(m, unit)| m / unit).collect();
    let mut profiles: Vec<Vec<f64>> = means.chunks_exact(units.len()).map(standardize).collect();
    profiles.sort_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
    profiles.windows(2).all(|pair| {
        let gaps = || pair[1].iter().zip(&pair[0]).map(|(upper, lower)| upper - lower);
        let widest = gaps().fold(f64::MIN, f64::max);
        gaps().all(|gap| gap > widest / MOST_GAP_RATIO)
    })
}
