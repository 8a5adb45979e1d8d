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
        let Scratch { marginals, vectors: [deviation, pull], .. } = scratch;
        let polynomials = work.densities.polynomials(self, data.missing(row), marginals);
        for (((out, class), polynomial), share) in
            out.zip(classes).zip(polynomials.chunks_exact(self.stride())).zip(shares)
        {
            if *share == 0.0 {
                continue;
            }
            deviation
                .iter_mut()
                .zip(data.row(row))
                .for_each(|(deviation, value)| *deviation = value);
            add_scaled(deviation, -1.0, &class.mean);
            // The products' coefficients hold the precision of the observed variables.
            let products = || self.terms.products.iter().zip(&polynomial[dim..]);
            pull.fill(0.0);
            for (&(i, j), coefficient) in products() {
                pull[i] -= coefficient * deviation[j];
                pull[j] -= coefficient * deviation[i];
            }
            add_scaled(&mut out[..dim], *share, pull);
            for (out, (&(i, j), coefficient)) in out[dim..].iter_mut().zip(products()) {
                *out += share * (coefficient + pull[i] * pull[j] * if i == j { 0.5 } else { 1.0 });
            }
        }
    }
}
