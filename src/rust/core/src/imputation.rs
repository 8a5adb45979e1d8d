//! Draws of missing values from a normal, given the rest of their row.

use crate::linalg::{Symmetric, dot};
use std::collections::HashMap;

/// `columns` with their gaps filled, or `None` unless the `covariance` is positive definite.
///
/// `draws` has an unconditional draw for every row. Moved by the regression on its distance from
/// the observed values, that is a draw from the conditional normal.
pub fn impute(
    columns: &[&[f64]],
    draws: &[&[f64]],
    covariance: &Symmetric,
) -> Option<Vec<Vec<f64>>> {
    let dim = columns.len();
    let mut rows_by_gaps = HashMap::<Vec<usize>, Vec<usize>>::new();
    let mut is_incomplete = vec![false; columns[0].len()];
    for column in columns {
        is_incomplete.iter_mut().zip(*column).for_each(|(flag, value)| *flag |= value.is_nan());
    }
    for row in (0..is_incomplete.len()).filter(|&row| is_incomplete[row]) {
        let gaps = (0..dim).filter(|&j| columns[j][row].is_nan()).collect();
        rows_by_gaps.entry(gaps).or_default().push(row);
    }
    let mut filled: Vec<Vec<f64>> = columns.iter().map(|column| column.to_vec()).collect();
    for (gaps, rows) in rows_by_gaps {
        let seen: Vec<usize> = (0..dim).filter(|j| !gaps.contains(j)).collect();
        let slopes = regressions(covariance, &seen, &gaps)?;
        for row in rows {
            let distance: Vec<f64> =
                seen.iter().map(|&j| columns[j][row] - draws[j][row]).collect();
            for (&gap, slopes) in gaps.iter().zip(&slopes) {
                filled[gap][row] = draws[gap][row] + dot(slopes, &distance);
            }
        }
    }
    Some(filled)
}

/// For each of `outcomes`, its slopes on the `predictors`.
fn regressions(
    covariance: &Symmetric,
    predictors: &[usize],
    outcomes: &[usize],
) -> Option<Vec<Vec<f64>>> {
    let with_predictors = |i: usize| predictors.iter().map(move |&j| covariance.at(i, j));
    let block = predictors.iter().flat_map(|&i| with_predictors(i)).collect();
    let mut precision = Symmetric::new(predictors.len(), block);
    precision.invert().ok()?;
    let slopes = |&outcome: &usize| {
        let mut slopes = vec![0.0; predictors.len()];
        precision.multiply(&with_predictors(outcome).collect::<Vec<_>>(), &mut slopes);
        slopes
    };
    Some(outcomes.iter().map(slopes).collect())
}
