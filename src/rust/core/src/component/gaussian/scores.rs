//! Derivatives of the Gaussian log-likelihood with respect to means and covariances.

use super::{Gaussian, Normal, Scratch, Workspace};
use crate::component::{Component, Scored, Tangent};
use crate::data::Data;
use crate::linalg::add_scaled;

impl Scored for Gaussian {
    fn tangents(&self, estimate: &[Normal], at: &[Normal]) -> Vec<Tangent> {
        self.free_directions(estimate, at)
    }

    /// By Fisher's identity, the complete-data score at the expected sufficient statistics.
    fn gradient(
        &self,
        sums: &[f64],
        sizes: &[f64],
        classes: &[Normal],
        work: &mut Workspace,
        out: &mut [f64],
    ) {
        let mut gaps = classes.to_vec();
        work.densities.read_moments(self, sums, sizes, &mut gaps);
        for (gap, class) in gaps.iter_mut().zip(classes) {
            add_scaled(&mut gap.mean, -1.0, &class.mean);
            gap.covariance.add_outer(1.0, &gap.mean);
            gap.covariance.add_scaled(-1.0, &class.covariance);
        }
        let mut step = Vec::new();
        self.pack(&gaps, &mut step);
        self.apply_information(sizes, &step, out, work);
    }

    fn add_case_score(
        &self,
        (data, row): (&Data, usize),
        shares: &[f64],
        classes: &[Normal],
        work: &mut Workspace,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) {
        let dim = self.dim();
        let out = out.chunks_exact_mut(self.terms.count());
        if let Some(intervals) = &self.intervals {
            for (k, (out, class)) in out.zip(classes).enumerate() {
                for (j, evidence) in intervals.of_row(row, &work.densities.evidence).enumerate() {
                    let precision = class.covariance.at(j, j).recip();
                    out[j] += shares[k] * precision * evidence[k].deviation;
                    out[dim + j] +=
                        0.5 * shares[k] * precision * (precision * evidence[k].square - 1.0);
                }
            }
            return;
        }
        let Scratch { marginal, vectors: [deviation, pull], .. } = scratch;
        let missing = data.missing(row);
        for (k, (out, class)) in out.zip(classes).enumerate().filter(|&(k, _)| shares[k] != 0.0) {
            let mut precision = &work.densities.classes[k].precision;
            if !missing.is_empty() {
                *marginal = precision.without(missing);
                precision = marginal;
            }
            deviation.splice(.., data.row(row).zip(&class.mean).map(|(value, mean)| value - mean));
            precision.multiply(deviation, pull);
            add_scaled(&mut out[..dim], shares[k], pull);
            for (out, &(i, j)) in out[dim..].iter_mut().zip(&self.terms.products) {
                *out += shares[k]
                    * (pull[i] * pull[j] - precision.at(i, j))
                    * if i == j { 0.5 } else { 1.0 };
            }
        }
    }
}
