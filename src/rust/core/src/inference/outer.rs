//! Case scores, and the sum of their outer products over independent units.

use super::Chart;
use super::chart::along;
use crate::component::{Collapse, Scored};
use crate::data::Units;
use crate::em::Pass;
use crate::linalg::add_scaled;
use crate::membership::logit;
use crate::monitor::Monitor;
use faer::{Accum, Mat, Par};
use rayon::prelude::*;

/// Units whose scores are multiplied out together.
const BATCH: usize = 128;
const MOST_SHARDS: usize = 8;

/// The gradient of each row's log-likelihood in a chart.
pub struct CaseScores<'a, C: Scored> {
    chart: &'a Chart<'a, C>,
    work: C::Workspace,
    /// `[row][class]`
    posteriors: Vec<f64>,
}

impl<'a, C: Scored> CaseScores<'a, C> {
    pub fn new(chart: &'a Chart<'a, C>, monitor: &Monitor) -> Result<Self, Collapse> {
        let mut pass = Pass::new(chart.model, chart.estimate.class_count(), monitor);
        let mut posteriors = Vec::new();
        pass.for_each_row(chart.estimate, |row| posteriors.extend_from_slice(row.posterior))?;
        Ok(Self { chart, work: pass.work, posteriors })
    }

    /// A function that writes the weighted sum of some stored rows' scores.
    fn scorer(&self) -> impl FnMut(&[(usize, f64)], &mut [f64]) + '_ {
        let Chart { model, estimate, tangents, packed_length, .. } = self.chart;
        let (data, width) = (model.data, estimate.proportions.len());
        let mut scratch = model.component.scratch(data, estimate.class_count());
        let mut packed = vec![0.0; *packed_length];
        let (mut shares, mut priors, mut covariates) =
            (vec![0.0; width], vec![0.0; width], Vec::new());
        move |rows, out| {
            packed.fill(0.0);
            let (proportions, rest) = packed.split_at_mut(width);
            let (logits, classes) = rest.split_at_mut(estimate.logits.len());
            for &(row, weight) in rows {
                // A unit's rows each bring their part of its score for the membership.
                let part = data.unit_length(row).recip();
                for k in 0..width {
                    shares[k] = weight * self.posteriors[row * width + k];
                    proportions[k] += part * shares[k] / estimate.proportions[k];
                }
                if !logits.is_empty() {
                    covariates.splice(.., data.covariates(row));
                    logit::probabilities(&estimate.logits, &covariates, &mut priors);
                    for (k, class) in logits.chunks_exact_mut(covariates.len()).enumerate() {
                        add_scaled(class, part * (shares[k] - weight * priors[k]), &covariates);
                    }
                }
                let prepared = (estimate.classes.as_slice(), &self.work);
                model.component.add_case_score(
                    (data, row),
                    &shares,
                    prepared,
                    &mut scratch,
                    classes,
                );
            }
            out.iter_mut().zip(tangents).for_each(|(out, tangent)| *out = along(tangent, &packed));
        }
    }
}

/// The square matrix for the scores of all `fits`, which share their data, side by side.
pub fn outer_product<C: Scored>(
    fits: &[CaseScores<C>],
    units: &Units,
    monitor: &Monitor,
) -> Vec<f64> {
    let size: usize = fits.iter().map(|fit| fit.chart.tangents.len()).sum();
    let shard_count = (units.count() / (4 * BATCH)).clamp(1, MOST_SHARDS);
    let shard = |index: usize| {
        let mut scorers: Vec<_> =
            fits.iter().map(|fit| (fit.scorer(), fit.chart.tangents.len())).collect();
        let (mut total, mut batch) =
            (Mat::<f64>::zeros(size, size), Mat::<f64>::zeros(size, BATCH));
        let end = (index + 1) * units.count() / shard_count;
        for first in (index * units.count() / shard_count..end)
            .step_by(BATCH)
            .take_while(|_| !monitor.is_cancelled())
        {
            let count = BATCH.min(end - first);
            for column in 0..count {
                let (scores, mut at) = (batch.col_as_slice_mut(column), 0);
                for (scorer, length) in &mut scorers {
                    scorer(units.members(first + column), &mut scores[at..at + *length]);
                    at += *length;
                }
                let root = units.copies(first + column).sqrt();
                scores.iter_mut().for_each(|score| *score *= root);
            }
            let filled = batch.subcols(0, count);
            faer::linalg::matmul::matmul(
                &mut total,
                Accum::Add,
                filled,
                filled.transpose(),
                1.0,
                Par::Seq,
            );
        }
        total
    };
    let shards: Vec<Mat<f64>> = (0..shard_count).into_par_iter().map(shard).collect();
    (0..size * size)
        .map(|at| shards.iter().map(|shard| shard[(at % size, at / size)]).sum())
        .collect()
}
