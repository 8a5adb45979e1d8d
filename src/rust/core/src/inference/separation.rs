//! Logits without a finite estimate.

use crate::linalg::PartialInverse;
use crate::structure::probabilities;
use faer::{Mat, MatRef};

/// Which rows of `contrasts`, which combine the `logits`, are running off to infinity. Along such a
/// direction the class probabilities are 0 or 1, so even known classes would carry no information.
pub fn separated_logits(
    covariates: &[&[f64]],
    weights: &[f64],
    logits: &[f64],
    contrasts: MatRef<f64>,
) -> Vec<bool> {
    let rows: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
    let (terms, width) = (covariates.len(), logits.len() / covariates.len());
    let design = Mat::from_fn(terms, rows.len(), |j, at| covariates[j][rows[at]]);
    let mut priors = Mat::zeros(width, rows.len());
    for at in 0..rows.len() {
        probabilities(logits, design.col_as_slice(at), priors.col_as_slice_mut(at));
    }
    let products = |factor: &dyn Fn(usize) -> f64| {
        let weighted = |j, at| weights[rows[at]] * factor(at) * design[(j, at)];
        Mat::from_fn(terms, rows.len(), weighted) * design.transpose()
    };
    let size = terms * (width - 1);
    let (mut information, mut yardstick) = (Mat::zeros(size, size), Mat::zeros(size, size));
    for (k, l) in (0..width - 1).flat_map(|k| (0..=k).map(move |l| (k, l))) {
        let block = products(&|at| priors[(k, at)] * (f64::from(k == l) - priors[(l, at)]));
        information.submatrix_mut(k * terms, l * terms, terms, terms).copy_from(&block);
        information.submatrix_mut(l * terms, k * terms, terms, terms).copy_from(&block);
    }
    let plain = products(&|_| 1.0);
    for first in (0..size).step_by(terms) {
        yardstick.submatrix_mut(first, first, terms, terms).copy_from(&plain);
    }
    PartialInverse::new(information.as_ref(), yardstick.as_ref())
        .involved(contrasts.subcols(0, size))
}
