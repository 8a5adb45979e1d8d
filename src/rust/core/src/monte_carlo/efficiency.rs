//! The precision of one analysis beside another's, on the same samples.

use super::{Estimate, Moments, average};

/// A column for each term, with a value for each replication.
pub struct Analysis<'a> {
    pub estimates: Vec<&'a [f64]>,
    pub errors: Vec<&'a [f64]>,
}

pub struct Efficiency {
    /// The ratio of mean squared standard errors, over the `tested` replications.
    pub asymptotic: Estimate,
    /// The ratio of the estimates' variances, over the `used` ones.
    pub empirical: Estimate,
    pub tested: usize,
    pub used: usize,
}

/// Compares over the replications in which both analyses have every term.
pub fn efficiency(own: &Analysis, reference: &Analysis) -> Efficiency {
    let has_all = |columns: &[&[f64]], row: usize| columns.iter().all(|term| !term[row].is_nan());
    let is_used = |&row: &usize| has_all(&own.estimates, row) && has_all(&reference.estimates, row);
    let is_tested = |&row: &usize| has_all(&own.errors, row) && has_all(&reference.errors, row);
    let used: Vec<usize> = (0..own.estimates[0].len()).filter(is_used).collect();
    let tested: Vec<usize> = used.iter().copied().filter(is_tested).collect();

    let variances =
        |one: &Analysis| mean_squares(&one.errors, &vec![0.0; one.errors.len()], &tested);
    let scatter = |one: &Analysis| {
        let mean = |term: &&[f64]| Moments::of(used.iter().map(|&row| term[row])).mean;
        mean_squares(&one.estimates, &one.estimates.iter().map(mean).collect::<Vec<_>>(), &used)
    };
    Efficiency {
        asymptotic: ratio_of_means(&variances(own), &variances(reference)),
        empirical: ratio_of_means(&scatter(own), &scatter(reference)),
        tested: tested.len(),
        used: used.len(),
    }
}

/// For each of `rows`, the mean over the columns of the squared distance from their `centers`.
fn mean_squares(columns: &[&[f64]], centers: &[f64], rows: &[usize]) -> Vec<f64> {
    let of_row =
        |&row: &usize| average(columns.iter().zip(centers).map(|(x, c)| (x[row] - c).powi(2)));
    rows.iter().map(of_row).collect()
}

/// The error is by the delta method, for paired values.
fn ratio_of_means(above: &[f64], below: &[f64]) -> Estimate {
    let denominator = average(below.iter().copied());
    let value = average(above.iter().copied()) / denominator;
    let residuals = Moments::of(above.iter().zip(below).map(|(a, b)| a - value * b));
    Estimate { value, error: residuals.mean_with_error().error / denominator }
}
