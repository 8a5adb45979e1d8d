//! Sandwich variances inside a replicate, where R's algebra in `R/information.R` cannot be called.

use crate::component::Scored;
use crate::data::{Input, Units};
use crate::inference::{CaseScores, Chart, observed_information, outer_product};
use crate::linalg::add_scaled;
use crate::membership::logit;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use faer::{Mat, MatRef, Side};

/// Directions with less than this share of the complete-data information are not identified.
const LEAST_INFORMATION: f64 = 1e-6;
/// Nor is a parameter with more than this share of its movement along them.
const MOST_FLAT_SHARE: f64 = 1e-3;

/// The variance of each packed parameter, or if `is_full` their covariance matrix, with NaN for one
/// that is not identified.
pub fn robust_variances<C: Scored>(
    model: &Model<C>,
    mixture: &Mixture<C>,
    (input, is_full): (&Input, bool),
    monitor: &Monitor,
) -> Option<Vec<f64>> {
    let chart = Chart::new(model, mixture, monitor).ok()?;
    let (count, units) = (chart.tangents.len(), &Units::new(model.data, input, None, false));
    let square = |values: &[f64]| MatRef::from_column_major_slice(values, count, count).to_owned();
    let observed = square(&observed_information(&chart, monitor).ok()?);
    let outer = square(&outer_product(&[CaseScores::new(&chart, monitor).ok()?], units, monitor));

    let mut complete = square(&chart.complete_information);
    (0..count).for_each(|at| complete[(at, at)] = complete[(at, at)] * (1.0 + 1e-12) + 1e-200);
    let mut whiten = Mat::<f64>::identity(count, count);
    complete.llt(Side::Lower).ok()?.L().solve_lower_triangular_in_place(&mut whiten);
    let spectrum =
        (&whiten * observed * whiten.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    let directions = whiten.transpose() * spectrum.U();
    let is_flat = |at: usize| spectrum.S()[at] < LEAST_INFORMATION;

    let moves = jacobian(&chart) * &directions;
    let bread = Mat::from_fn(moves.nrows(), count, |slot, at| match is_flat(at) {
        true => 0.0,
        false => moves[(slot, at)] / spectrum.S()[at],
    });
    let with_meat = &bread * (directions.transpose() * outer * &directions);
    let is_unidentified = |slot: usize| {
        let flat = (0..count).filter(|&at| is_flat(at)).map(|at| moves[(slot, at)].powi(2));
        flat.sum::<f64>() > MOST_FLAT_SHARE * moves.row(slot).squared_norm_l2()
    };
    let (covariance, size) = (with_meat * bread.transpose(), moves.nrows());
    let entry = |a: usize, b: usize| match a == b && is_unidentified(a) {
        true => f64::NAN,
        false => covariance[(a, b)],
    };
    Some(match is_full {
        true => (0..size * size).map(|at| entry(at / size, at % size)).collect(),
        false => (0..size).map(|slot| entry(slot, slot)).collect(),
    })
}

/// With covariates, a proportion is the mean class probability, and moves with the logits.
fn jacobian<C: Scored>(chart: &Chart<C>) -> Mat<f64> {
    let (data, logits) = (chart.model.data, &chart.estimate.logits);
    let (width, terms) = (chart.estimate.proportions.len(), data.covariate_count());
    let mut jacobian = MatRef::from_column_major_slice(
        &chart.jacobian(),
        chart.packed_length,
        chart.tangents.len(),
    )
    .to_owned();
    if logits.is_empty() {
        return jacobian;
    }
    let (mut slopes, mut priors) = (vec![0.0; width * logits.len()], vec![0.0; width]);
    let mut covariates = Vec::new();
    for row in 0..data.row_count() {
        covariates.splice(.., data.covariates(row));
        logit::probabilities(logits, &covariates, &mut priors);
        for (at, slopes) in slopes.chunks_exact_mut(terms).enumerate() {
            let (class, other) = (at / width, at % width);
            let slope = priors[class] * (f64::from(class == other) - priors[other]);
            add_scaled(slopes, slope * data.weight(row) / data.total_weight(), &covariates);
        }
    }
    let averages = MatRef::from_row_major_slice(&slopes, width, logits.len())
        * jacobian.subrows(width, logits.len());
    jacobian.subrows_mut(0, width).copy_from(averages);
    jacobian
}
