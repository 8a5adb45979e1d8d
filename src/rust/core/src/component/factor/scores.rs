//! Derivatives of the log-likelihood with respect to a factor model's slots.

use super::implied::means_at;
use super::scorer::{Loss, Samples, Weighted};
use super::specification::{Dyad, Slot, Specification};
use super::{Class, Factor, Scratch, Workspace};
use crate::component::{Scored, Tangent};
use crate::data::Data;
use crate::linalg::dot;
use faer::Mat;

/// A column counts as remote if its centre is this many standard deviations from 0.
const REMOTE: f64 = 30.0;

/// What the case scores of all rows with the same missing indicators share.
#[derive(Default)]
pub struct Pattern {
    missing: Vec<usize>,
    /// For each shape: the observed indicators' precision times the basis, and each dyad's trace.
    shapes: Vec<(Mat<f64>, Vec<f64>)>,
    row: Vec<f64>,
    residual: Vec<f64>,
    along: Vec<f64>,
    means: Vec<f64>,
}

fn observed_part(
    model: &Specification,
    weighted: &Weighted,
    missing: &[usize],
) -> (Mat<f64>, Vec<f64>) {
    let precision = weighted.precision.without(missing);
    let basis = &weighted.shape.basis;
    let pulls = precision.view() * basis;
    let trace = |dyad: &Dyad| dot(basis.col_as_slice(dyad.a), pulls.col_as_slice(dyad.b));
    let traces = model.dyads.iter().map(trace).collect();
    (pulls, traces)
}

impl Factor {
    /// A slope on a remote column, such as a year, acts almost like an intercept, and differences
    /// could not tell the two apart. So each direction also moves the intercepts to hold the means.
    fn hold_means(&self, at: &[Class], tangents: &mut [Tangent]) -> Option<()> {
        let (mut stepper, mut free) = (self.stepper(at.len(), Loss::Likelihood), Vec::new());
        stepper.scorer.table().gather(at, &mut free);
        let (moments, sizes) = (self.given_moments(at.len()), vec![1.0; at.len()]);
        let samples = Samples { moments: &moments, sizes: &sizes };
        let (equivalents, plain) =
            (stepper.intercept_equivalents(&free, samples)?, tangents.to_vec());
        for (parameter, tangent) in tangents.iter_mut().enumerate() {
            let changes = plain.iter().zip(equivalents.col_as_slice(parameter));
            for (intercept, change) in changes.filter(|(_, change)| **change != 0.0) {
                tangent.extend(intercept.iter().map(|&(slot, _)| (slot, -change)));
            }
        }
        Some(())
    }

    fn has_remote_column(&self) -> bool {
        let variance = |j| self.samples[0].covariance.at(j, j);
        self.center.iter().enumerate().any(|(j, center)| center.abs() > REMOTE * variance(j).sqrt())
    }
}

impl Scored for Factor {
    /// A variance at its bound counts as fixed there.
    fn tangents(&self, estimate: &[Class], nearby: &[Class]) -> Vec<Tangent> {
        let (table, slots) = (self.model.table(estimate.len()), &self.model.slots);
        let mut tangents = vec![Tangent::new(); table.free_count()];
        let parameters = (0..estimate.len()).flat_map(|k| table.parameters(k));
        for (at, parameter) in parameters.enumerate() {
            parameter.iter().for_each(|&parameter| tangents[parameter].push((at, 1.0)));
        }
        if self.has_remote_column() {
            self.hold_means(nearby, &mut tangents);
        }
        if self.model.options.is_bounded {
            let thin = self.improper_variances(estimate);
            let is_alone =
                |slot| self.model.blocks.iter().any(|block| block.entries == [(slot, 0, 0)]);
            let is_at_bound =
                |&(at, _): &(usize, f64)| thin.contains(&at) && is_alone(at % slots.len());
            tangents.retain(|tangent| !tangent.iter().any(is_at_bound));
        }
        tangents
    }

    fn gradient(
        &self,
        sums: &[f64],
        sizes: &[f64],
        _: &[Class],
        work: &mut Workspace,
        out: &mut [f64],
    ) {
        self.compare(sums, sizes, work);
        work.stepper.scorer.differentiate();
        self.spread(&work.stepper.scorer.gradient, out);
    }

    fn add_case_score(
        &self,
        (data, row): (&Data, usize),
        shares: &[f64],
        _: &[Class],
        work: &mut Workspace,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) {
        let (model, scorer, dim) = (&*self.model, &work.stepper.scorer, self.model.indicators);
        let Pattern { missing, shapes, row: values, residual, along, means } = &mut scratch.pattern;
        if shapes.is_empty() || missing != data.missing(row) {
            *missing = data.missing(row).to_vec();
            *shapes = scorer
                .shapes
                .iter()
                .map(|weighted| observed_part(model, weighted, missing))
                .collect();
        }
        values.splice(.., data.row(row));
        means.resize(model.nodes, 0.0);
        for (k, (out, &share)) in out.chunks_exact_mut(model.slots.len()).zip(shares).enumerate() {
            let (pulls, traces) = &shapes[k % shapes.len()];
            means_at(&scorer.regressions[k], &values[dim..], means);
            residual.splice(
                ..,
                values[..dim].iter().zip(means.iter()).map(|(value, mean)| value - mean),
            );
            missing.iter().for_each(|&j| residual[j] = 0.0);
            along.splice(.., (0..pulls.ncols()).map(|at| dot(pulls.col_as_slice(at), residual)));
            for (&Dyad { slot, a, b, half }, trace) in model.dyads.iter().zip(traces) {
                out[slot] += share * half * (along[a] * along[b] - trace);
            }
            for (slot, out) in model.slots.iter().zip(out) {
                *out += share
                    * match *slot {
                        Slot::Path { to, from } => along[to] * means[from],
                        Slot::Effect { to, column: 0 } => along[to],
                        Slot::Effect { to, column } => along[to] * values[dim + column - 1],
                        Slot::Covariance(..) => 0.0,
                    };
            }
        }
    }
}
