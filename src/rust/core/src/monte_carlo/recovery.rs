//! How close estimates come to the truth: for a term over replications, and the reverse.

use super::{Estimate, Moments, average, rate};

/// One parameter, with a value for each replication in every slice.
pub struct Term<'a> {
    pub truth: f64,
    pub estimates: &'a [f64],
    pub errors: &'a [f64],
    /// The ends of the confidence intervals.
    pub lower: &'a [f64],
    pub upper: &'a [f64],
    /// Whether 0 lies inside the parameter's range, so that it can be tested.
    pub is_signed: bool,
}

pub struct Recovery {
    pub estimates: Moments,
    pub bias: Estimate,
    pub relative_bias: Estimate,
    pub mean_se: Estimate,
    pub rmse: Estimate,
    pub coverage: Estimate,
    pub type_1_error: Estimate,
    pub power: Estimate,
    /// The replications that have a test.
    pub tested: usize,
}

impl Term<'_> {
    /// A test rejects 0 if the estimate is more than `critical` standard errors from it.
    pub fn recovery(&self, critical: f64) -> Recovery {
        let truth = self.truth;
        let deviations = || self.estimates.iter().map(|estimate| estimate - truth);
        let mse = Moments::of(deviations().map(|d| d * d)).mean_with_error();
        let rmse = mse.value.sqrt();
        let unit = if truth == 0.0 { f64::NAN } else { truth };

        let ratios = self.estimates.iter().zip(self.errors).map(|(estimate, se)| estimate / se);
        let ratios: Vec<f64> = ratios.filter(|ratio| !ratio.is_nan()).collect();
        let rejections = rate(ratios.iter().map(|ratio| ratio.abs() > critical));
        let rejections_if = |applies| if applies && self.is_signed { rejections } else { rate([]) };
        let covers = |(&lower, &upper): (&f64, &f64)| {
            let is_known = !(lower.is_nan() || upper.is_nan() || truth.is_nan());
            is_known.then_some(lower <= truth && truth <= upper)
        };
        Recovery {
            estimates: Moments::of(self.estimates.iter().copied()),
            bias: Moments::of(deviations()).mean_with_error(),
            relative_bias: Moments::of(deviations().map(|d| d / unit)).mean_with_error(),
            mean_se: Moments::of(self.errors.iter().copied()).mean_with_error(),
            rmse: Estimate { value: rmse, error: mse.error / (2.0 * rmse) },
            coverage: rate(self.lower.iter().zip(self.upper).filter_map(covers)),
            type_1_error: rejections_if(truth == 0.0),
            power: rejections_if(truth != 0.0),
            tested: ratios.len(),
        }
    }
}

/// Each replication's mean deviation from the truth. `estimates` has a column for each term.
pub fn mean_deviations(estimates: &[&[f64]], truth: &[f64], count: usize) -> Vec<f64> {
    (0..count).map(|row| average(estimates.iter().zip(truth).map(|(e, t)| e[row] - t))).collect()
}

/// Likewise its root mean square deviation, over the terms whose truth is known.
pub fn rms_deviations(estimates: &[&[f64]], truth: &[f64], count: usize) -> Vec<f64> {
    let known = || estimates.iter().zip(truth).filter(|(_, truth)| !truth.is_nan());
    (0..count).map(|row| average(known().map(|(e, t)| (e[row] - t).powi(2))).sqrt()).collect()
}
