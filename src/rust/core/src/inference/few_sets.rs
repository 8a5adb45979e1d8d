//! A sandwich is only as good as the number of independent sets, units or clusters, that bear on a
//! parameter. A class or a predictor's level may have few of them even where the sample has many.

use super::covariance::Information;
use super::scores::{CaseScorer, in_shards};
use crate::component::Collapse;
use crate::data::Cases;
use crate::linalg::add_scaled;
use crate::monitor::Monitor;
use crate::spec::Family;
use faer::{Mat, MatRef, Side};
use std::ops::Range;

/// With fewer effective sets than this, a parameter's sandwich is not trusted.
const FEWEST_SETS: f64 = 4.0;
/// Nor is a slope's under this share of the model's own variance: the fit then passes through the
/// few rows that bear on it.
const LEAST_RATIO: f64 = 0.02;
/// Among more sets than this, they are counted only if some sandwich is under the other share.
const MANY_SETS: usize = 500;
const DOUBTFUL_RATIO: f64 = 0.5;
/// A variance that grows by this factor is said to have fallen back.
const VISIBLE_GROWTH: f64 = 1.2;

/// For each reported parameter.
#[derive(Default)]
pub struct Support {
    /// Of its t distribution; empty where the normal one will do.
    pub degrees: Vec<f64>,
    pub has_fallen_back: Vec<bool>,
}

/// Raises `sandwich` to at least `inverse`, the model's own covariance, where it cannot be trusted.
/// Both are along the directions, and `reported` has the parameters' derivatives along those.
pub fn guard<F: Family>(
    (information, cases): (&Information<F>, &Cases),
    (reported, inverse): (MatRef<f64>, MatRef<f64>),
    sandwich: &mut Mat<f64>,
    monitor: &Monitor,
) -> Result<Support, Collapse> {
    let pull = reported * inverse;
    let variances = |half: &Mat<f64>| -> Vec<f64> {
        (0..half.nrows()).map(|at| half.row(at) * reported.row(at).transpose()).collect()
    };
    let (own, robust) = (variances(&pull), variances(&(reported * &*sandwich)));
    let is_under = |at: usize, ratio: f64| robust[at] < ratio * own[at];
    let has_sets =
        information.model.data.grouping().is_some() || cases.cluster_count(|_| true).is_some();
    let is_doubtful =
        cases.set_count() <= MANY_SETS || (0..own.len()).any(|at| is_under(at, DOUBTFUL_RATIO));
    let counts = match has_sets && is_doubtful {
        true => effective_sets((information, cases), pull.as_ref(), monitor)?,
        false => Vec::new(),
    };
    let Information { model, estimate, .. } = information;
    let (of_class, size) = (model.component.parameters(), model.data.sample_size().cases);
    let is_thin_in_class = |at: usize| {
        at.checked_sub(estimate.mixing_length()).is_some_and(|slot| {
            let is_slope = matches!(of_class[slot % of_class.len()].kind, "coefficient" | "effect");
            size * estimate.proportions[slot / of_class.len()] < FEWEST_SETS
                || (is_slope && is_under(at, LEAST_RATIO))
        })
    };
    let is_thin = |&at: &usize| {
        own[at] > 0.0 && (counts.get(at).is_some_and(|&n| n < FEWEST_SETS) || is_thin_in_class(at))
    };
    let thin: Vec<usize> = (0..own.len()).filter(is_thin).collect();
    let mut has_fallen_back = vec![false; own.len()];
    let scaled = |at: usize, j| reported[(thin[at], j)] / own[thin[at]].sqrt();
    let contrasts = Mat::from_fn(thin.len(), reported.ncols(), scaled);
    if let Some(shortfall) = shortfall(contrasts.as_ref(), inverse, sandwich.as_ref()) {
        *sandwich += shortfall;
        let raised = variances(&(reported * &*sandwich));
        thin.iter().for_each(|&at| has_fallen_back[at] = raised[at] > VISIBLE_GROWTH * robust[at]);
    }
    let degrees = counts.iter().map(|count| count.max(FEWEST_SETS + 1.0) - 1.0).collect();
    Ok(Support { degrees, has_fallen_back })
}

/// What must be added to `sandwich` for no combination of `contrasts` to vary less than under `inverse`.
fn shortfall(
    contrasts: MatRef<f64>,
    inverse: MatRef<f64>,
    sandwich: MatRef<f64>,
) -> Option<Mat<f64>> {
    let scaled_vectors = |matrix: Mat<f64>, scale: &dyn Fn(f64) -> f64| {
        let spectrum = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        let (vectors, values) = (spectrum.U(), spectrum.S());
        Some(Mat::from_fn(matrix.nrows(), matrix.nrows(), |i, j| {
            vectors[(i, j)] * scale(values[j])
        }))
    };
    (contrasts.nrows() > 0).then_some(())?;
    let whiten = |value: f64| if value > 1e-9 { value.sqrt().recip() } else { 0.0 };
    let white = scaled_vectors(contrasts * inverse * contrasts.transpose(), &whiten)?.transpose()
        * contrasts;
    let lacking = scaled_vectors(&white * sandwich * white.transpose(), &|ratio| {
        (1.0 - ratio).max(0.0).sqrt()
    })?;
    let root = inverse * white.transpose() * lacking;
    Some(&root * root.transpose())
}

/// For each row of `pull`, Kish's count of the sets, weighted by the squared influences of their
/// rows and cases (after Carter, Schnepel & Steigerwald 2017). Those do not cancel within a set.
fn effective_sets<F: Family>(
    (information, cases): (&Information<F>, &Cases),
    pull: MatRef<f64>,
    monitor: &Monitor,
) -> Result<Vec<f64>, Collapse> {
    let (Information { model, estimate, directions }, count) = (information, pull.nrows());
    let (scores, pull) = (information.scores(monitor)?, pull.to_owned());
    let shard = |sets: Range<usize>| {
        let (mut scorer, mut score) =
            (CaseScorer::new(model, estimate, directions), vec![0.0; pull.ncols()]);
        let [mut influence, mut of_set] = [(); 2].map(|_| vec![0.0; count]);
        let mut sums = vec![0.0; 2 * count];
        for set in sets.take_while(|_| !monitor.is_cancelled()) {
            of_set.fill(0.0);
            let mut add = |scorer: &mut CaseScorer<F>, weight: f64| {
                scorer.take(&mut score);
                influence.fill(0.0);
                for (at, &score) in score.iter().enumerate().filter(|(_, score)| **score != 0.0) {
                    add_scaled(&mut influence, score, pull.col_as_slice(at));
                }
                of_set.iter_mut().zip(&influence).for_each(|(sum, own)| *sum += weight * own * own);
            };
            for case in cases.all[cases.set(set)].iter().take_while(|_| !monitor.is_cancelled()) {
                let posterior = scores.posterior(case.stored);
                scorer.add_structure(case.stored, posterior);
                add(&mut scorer, case.weight);
                model.data.for_each_row_of(case.stored, |row, repeats| {
                    scorer.add_row(row, 1.0, posterior);
                    add(&mut scorer, case.weight * repeats);
                });
            }
            for (sums, own) in sums.chunks_exact_mut(2).zip(&of_set) {
                add_scaled(sums, *own, &[1.0, *own]);
            }
        }
        sums
    };
    let mut sums = vec![0.0; 2 * count];
    in_shards(cases.set_count(), shard).iter().for_each(|own| add_scaled(&mut sums, 1.0, own));
    let kish =
        |sums: &[f64]| if sums[1] > 0.0 { sums[0] * sums[0] / sums[1] } else { f64::INFINITY };
    Ok(sums.chunks_exact(2).map(kish).collect())
}
