//! Case scores, and the sum of their outer products over independent sets of cases.

use super::directions::{Directions, project};
use crate::component::{Collapse, Scored};
use crate::data::Cases;
use crate::em::Pass;
use crate::linalg::add_scaled;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use faer::{Accum, Mat, Par};
use rayon::prelude::*;
use std::ops::Range;

/// Sets whose scores are multiplied out together.
const BATCH: usize = 128;
const MOST_SHARDS: usize = 8;

/// Writes the gradient, along a fit's directions, of a stored case's log-probability in each class
/// times that class's share.
pub type Scorer<'a> = Box<dyn FnMut((usize, &[f64]), &mut [f64]) + Send + 'a>;

/// What a fit says about each case, whatever its family.
pub struct Scores<'a> {
    pub width: usize,
    pub count: usize,
    /// The structure's directions, which come first.
    pub mixing_count: usize,
    posteriors: Vec<f64>,
    new_scorer: Box<dyn Fn() -> Scorer<'a> + Send + Sync + 'a>,
}

impl<'a> Scores<'a> {
    pub fn new<C: Scored>(
        (model, estimate): (&'a Model<'a, C>, &'a Mixture<C>),
        directions: &'a Directions,
        monitor: &Monitor,
    ) -> Result<Self, Collapse> {
        Ok(Self {
            width: estimate.proportions.len(),
            count: directions.count(),
            mixing_count: model.structure.tangents(estimate.mixing(), estimate.class_count()).len(),
            posteriors: Pass::new(model, estimate.class_count(), monitor).posteriors(estimate)?,
            new_scorer: Box::new(move || scorer(model, estimate, directions)),
        })
    }

    pub fn posterior(&self, stored: usize) -> &[f64] {
        &self.posteriors[stored * self.width..][..self.width]
    }

    pub fn scorer(&self) -> Scorer<'a> {
        (self.new_scorer)()
    }
}

/// Gathers the parts of a score.
pub struct CaseScorer<'a, C: Scored> {
    model: &'a Model<'a, C>,
    estimate: &'a Mixture<C>,
    directions: &'a Directions,
    work: C::Workspace,
    scratch: C::Scratch,
    packed: Vec<f64>,
    shares: Vec<f64>,
}

impl<'a, C: Scored> CaseScorer<'a, C> {
    /// The estimate must be one at which a pass has succeeded.
    pub fn new(
        model: &'a Model<'a, C>,
        estimate: &'a Mixture<C>,
        directions: &'a Directions,
    ) -> Self {
        let (component, Mixture { classes, proportions, .. }) = (&model.component, estimate);
        let mut work = component.workspace(classes.len(), proportions.len());
        component.keep_shared_term(&mut work);
        component.prepare(classes, proportions, &mut work).expect("prepared before");
        let (scratch, packed) =
            (component.scratch(model.data, classes.len()), vec![0.0; directions.origin.len()]);
        Self { model, estimate, directions, work, scratch, packed, shares: proportions.clone() }
    }

    #[inline]
    pub fn add_structure(&mut self, case: usize, shares: &[f64]) {
        let own = &mut self.packed[..self.estimate.mixing_length()];
        self.model.structure.add_case_score(self.estimate.mixing(), case, shares, own);
    }

    #[inline]
    pub fn add_row(&mut self, row: usize, repeats: f64, shares: &[f64]) {
        let Self { model, estimate, work, scratch, .. } = self;
        self.shares.iter_mut().zip(shares).for_each(|(out, share)| *out = repeats * share);
        let own = &mut self.packed[estimate.mixing_length()..];
        model.component.add_case_score(
            (model.data, row),
            &self.shares,
            &estimate.classes,
            work,
            scratch,
            own,
        );
    }

    /// Writes what was added, along the directions, and begins afresh.
    #[inline]
    pub fn take(&mut self, out: &mut [f64]) {
        project(&self.directions.tangents, &self.packed, out);
        self.packed.fill(0.0);
    }
}

pub fn scorer<'a, C: Scored>(
    model: &'a Model<'a, C>,
    estimate: &'a Mixture<C>,
    directions: &'a Directions,
) -> Scorer<'a> {
    let mut scorer = CaseScorer::new(model, estimate, directions);
    Box::new(move |(case, shares), out| {
        scorer.add_structure(case, shares);
        model.data.for_each_row_of(case, |row, repeats| scorer.add_row(row, repeats, shares));
        scorer.take(out);
    })
}

/// The outer product for the scores of all `fits`, which share their data, side by side.
pub fn outer_product(fits: &[Scores], cases: &Cases, monitor: &Monitor) -> Mat<f64> {
    let size = fits.iter().map(|fit| fit.count).sum();
    let new_scorers = || fits.iter().map(Scores::scorer).collect::<Vec<_>>();
    let score = |scorers: &mut Vec<Scorer>, place: usize, mut out: &mut [f64]| {
        let case = cases.all[place].stored;
        for (fit, scorer) in fits.iter().zip(scorers) {
            let own;
            (own, out) = out.split_at_mut(fit.count);
            scorer((case, fit.posterior(case)), own);
        }
    };
    let factor = crate::data::cluster_factor(cases.cluster_count(|_| true));
    sum_squares(cases, size, monitor, new_scorers, score).0 * factor
}

/// Over the independent sets, the sum of the outer products of their weighted scores, which `score`
/// writes for each place among the cases. Each shard's state comes back too.
pub fn sum_squares<State: Send>(
    cases: &Cases,
    size: usize,
    monitor: &Monitor,
    new_state: impl Fn() -> State + Sync,
    score: impl Fn(&mut State, usize, &mut [f64]) + Sync,
) -> (Mat<f64>, Vec<State>) {
    let shard = |sets: Range<usize>| {
        let (mut state, mut own) = (new_state(), vec![0.0; size]);
        let (mut total, mut batch) =
            (Mat::<f64>::zeros(size, size), Mat::<f64>::zeros(size, BATCH));
        for first in sets.clone().step_by(BATCH).take_while(|_| !monitor.is_cancelled()) {
            let count = BATCH.min(sets.end - first);
            for set in first..first + count {
                let (sum, root) = (batch.col_as_slice_mut(set - first), cases.copies(set).sqrt());
                sum.fill(0.0);
                for place in cases.set(set).take_while(|_| !monitor.is_cancelled()) {
                    score(&mut state, place, &mut own);
                    add_scaled(sum, cases.all[place].weight / root, &own);
                }
            }
            let filled = batch.subcols(0, count);
            let (add, turned) = (Accum::Add, filled.transpose());
            faer::linalg::matmul::matmul(&mut total, add, filled, turned, 1.0, Par::Seq);
        }
        (total, state)
    };
    let (totals, states): (Vec<_>, Vec<_>) =
        in_shards(cases.set_count(), shard).into_iter().unzip();
    (totals.into_iter().reduce(|sum, total| sum + total).unwrap_or_else(Mat::new), states)
}

/// The results of `run` on runs of `0..count`, whose number does not depend on the threads.
pub fn in_shards<T: Send>(count: usize, run: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let shards = (count / (4 * BATCH)).clamp(1, MOST_SHARDS);
    (0..shards)
        .into_par_iter()
        .map(|at| run(at * count / shards..(at + 1) * count / shards))
        .collect()
}
