//! Correlations within a class: those in the data, beside the model's.

use super::{map_columns, pairs, presence, scale_rows};

pub struct Correlation {
    pub first: usize,
    pub second: usize,
    /// NaN if either variable is constant in the rows that have both.
    pub observed: f64,
    pub implied: f64,
}

impl Correlation {
    pub fn residual(&self) -> f64 {
        self.observed - self.implied
    }
}

/// One for each pair of variables. `deviations` are from the class's means, `shares` are the rows'
/// weights in it, and `covariance` is the model's, in full.
pub fn correlations(deviations: &[&[f64]], shares: &[f64], covariance: &[f64]) -> Vec<Correlation> {
    let present = presence(deviations);
    let values = map_columns(deviations, |value| if value.is_nan() { 0.0 } else { value });
    let squared = map_columns(deviations, |value| if value.is_nan() { 0.0 } else { value * value });
    // Entry (i, j) of each sum is over the rows that have both variables.
    let weighted = scale_rows(present.as_ref(), shares);
    let [sizes, sums, squares] = [&present, &values, &squared].map(|x| x.transpose() * &weighted);
    let products = values.transpose() * scale_rows(values.as_ref(), shares);

    let scatter = |i, j| squares[(i, j)] - sums[(i, j)].powi(2) / sizes[(i, j)];
    let model = |i: usize, j: usize| covariance[i * deviations.len() + j];
    let of_pair = |(i, j)| {
        let product = products[(i, j)] - sums[(i, j)] * sums[(j, i)] / sizes[(i, j)];
        let observed = product / (scatter(i, j) * scatter(j, i)).sqrt();
        let implied = model(i, j) / (model(i, i).sqrt() * model(j, j).sqrt());
        Correlation {
            first: i,
            second: j,
            observed: if observed.is_finite() { observed } else { f64::NAN },
            // A variable without variance is still uncorrelated.
            implied: if model(i, j) == 0.0 { 0.0 } else { implied },
        }
    };
    pairs(deviations.len()).map(of_pair).collect()
}
