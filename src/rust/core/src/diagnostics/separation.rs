//! Separation in a mixture of logistic or Poisson regressions: a coefficient can run off without
//! making any of its class's outcomes less likely, so that even known classes say nothing of it.

use super::{Classified, map_columns, scale_rows};
use crate::linalg::{PartialInverse, dot};
use faer::Mat;

/// Terms by classes, column-major: whether each coefficient is separated. `variances` are the
/// outcome's, rows by classes. Terms that are not `varying` have one coefficient for all classes.
pub fn separated_coefficients(
    predictors: &[&[f64]],
    varying: &[usize],
    variances: &[f64],
    rows: Classified,
) -> Vec<bool> {
    let (terms, row_count) = (predictors.len(), rows.weights.len());
    let class_count = variances.len() / row_count;
    // An orthogonal basis keeps predictors such as years from passing for collinear.
    let roots: Vec<f64> = rows.weights.iter().map(|weight| weight.sqrt()).collect();
    let design = scale_rows(map_columns(predictors, |value| value).as_ref(), &roots).qr();
    let basis = design.compute_thin_Q();

    let free = free_coefficients(terms, varying, class_count);
    let mut stacked = Mat::zeros(free.nrows(), free.ncols());
    for first in (0..free.nrows()).step_by(terms) {
        stacked.subrows_mut(first, terms).copy_from(design.thin_R() * free.subrows(first, terms));
    }
    let stacked = stacked.qr();
    let directions = stacked.compute_thin_Q();

    let mut information = Mat::<f64>::zeros(free.ncols(), free.ncols());
    let (mut total_share, mut total_variance) = (0.0, 0.0);
    for (class, variances) in variances.chunks_exact(row_count).enumerate() {
        let posterior = &rows.posterior[class * row_count..][..row_count];
        let factors: Vec<f64> = posterior.iter().zip(variances).map(|(p, v)| p * v).collect();
        let in_basis = basis.transpose() * scale_rows(basis.as_ref(), &factors);
        let own = directions.subrows(class * terms, terms);
        information += own.transpose() * in_basis * own;
        total_share += dot(posterior, rows.weights);
        total_variance += dot(&factors, rows.weights);
    }

    let identity = Mat::<f64>::identity(free.ncols(), free.ncols());
    let typical_variance = ((total_variance + 1.0) / total_share).min(1.0);
    let yardstick = &identity * (0.01 * typical_variance);
    let mut from_basis = identity;
    stacked.thin_R().solve_upper_triangular_in_place(&mut from_basis);
    PartialInverse::new(information.as_ref(), yardstick.as_ref())
        .involved((free * from_basis).as_ref())
}

/// All classes' coefficients by the free ones: 1 where they are the same.
fn free_coefficients(terms: usize, varying: &[usize], class_count: usize) -> Mat<f64> {
    let source = |slot: usize| if varying.contains(&(slot % terms)) { slot } else { slot % terms };
    let free: Vec<usize> = (0..terms * class_count).filter(|&slot| source(slot) == slot).collect();
    Mat::from_fn(terms * class_count, free.len(), |slot, at| f64::from(source(slot) == free[at]))
}
