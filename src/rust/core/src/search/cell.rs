//! One model at one class count: races between starts, and the maxima that they reached.

use super::Settings;
use crate::component::{Collapse, Searchable};
use crate::em::{Climber, Control, Fit, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// The gain in log-likelihood at which a race's finalist has settled.
const SETTLED: f64 = 2e-4;
/// The iterations in each stage before the final. A stage keeps the best third.
const STAGES: [usize; 2] = [5, 9];
pub const MOST_FINAL_ITERATIONS: usize = 400;
/// A maximum reached this often needs no more confirmation.
const WELL_KNOWN: usize = 3;
/// How many distinct maxima keep their parameters.
pub const KEPT: usize = 3;

/// A log-likelihood at which starts converged, and how many did.
#[derive(Clone, Copy, Debug)]
pub struct Maximum {
    pub objective: f64,
    pub count: usize,
}

pub struct Cell<'a, C: Searchable> {
    pub model: &'a Model<'a, C>,
    pub class_count: usize,
    /// Highest first.
    pub maxima: Vec<Maximum>,
    /// The fits at the first few maxima.
    pub fits: Vec<Fit<C>>,
    pub starts: usize,
    /// The passes over the data that its races have taken.
    pub passes: usize,
    /// How many times the best maximum has been beaten.
    pub improvements: usize,
    /// The highest objective that the guard refused, and why.
    pub set_aside: Option<(f64, Collapse)>,
    /// The count of improvements when other shapes were last tried, quickly and thoroughly.
    pub(super) reshaped: [usize; 2],
    failures: BTreeMap<Collapse, usize>,
    pub is_wanted: bool,
    pub needs_support: bool,
    /// A gain per row at which races may stop, though they have not settled.
    pub(super) tolerance: f64,
}

impl<'a, C: Searchable> Cell<'a, C> {
    pub fn new(model: &'a Model<'a, C>, class_count: usize) -> Self {
        let (maxima, fits, failures) = Default::default();
        Self {
            model,
            class_count,
            maxima,
            fits,
            starts: 0,
            passes: 0,
            improvements: 0,
            set_aside: None,
            reshaped: [0; 2],
            failures,
            is_wanted: true,
            needs_support: false,
            tolerance: 0.0,
        }
    }

    /// The cell as the user asked for it. A search that decides for itself when to stop must tell
    /// maxima apart, so only one with fixed starts races at a loose tolerance.
    pub fn asked(self, settings: Settings) -> Self {
        Self {
            is_wanted: self.class_count >= settings.fewest_classes,
            needs_support: settings.needs_support,
            tolerance: settings.starts.map_or(0.0, |_| settings.control.tolerance),
            ..self
        }
    }

    pub fn best(&self) -> Option<&Fit<C>> {
        self.fits.first()
    }

    pub fn objective(&self) -> f64 {
        self.best().map_or(f64::NEG_INFINITY, |fit| fit.objective)
    }

    pub fn log_likelihood(&self) -> f64 {
        self.best().map_or(f64::NEG_INFINITY, Fit::log_likelihood)
    }

    /// Infinite for a cell that cannot be chosen.
    pub fn bic(&self) -> f64 {
        if self.is_wanted { self.own_bic() } else { f64::INFINITY }
    }

    pub fn own_bic(&self) -> f64 {
        let Some(best) = self.best() else { return f64::INFINITY };
        self.model.data.bic(best.log_likelihood(), self.model.parameter_count_at(&best.mixture))
    }

    pub fn replications(&self) -> usize {
        self.maxima.first().map_or(0, |maximum| maximum.count)
    }

    /// Whether so many starts collapse that a race says little.
    pub fn is_collapsing(&self) -> bool {
        let is_small = |collapse: &Collapse| {
            matches!(collapse, Collapse::Spurious | Collapse::Strays | Collapse::Unsupported)
        };
        let on_ties = self.failures.iter().filter(|(collapse, _)| !is_small(collapse));
        3 * on_ties.map(|(_, count)| count).sum::<usize>() > self.starts
    }

    /// The commonest reason for which starts failed.
    pub fn failure(&self) -> Collapse {
        let commonest = self.failures.iter().max_by_key(|&(_, count)| count);
        let unfitted =
            if self.is_left_out() { Collapse::Unsupported } else { Collapse::TooFewRows };
        commonest.map_or(unfitted, |(&collapse, _)| collapse)
    }

    pub(super) fn has_room_for(&self, mixture: &Mixture<C>) -> bool {
        !self.needs_support || self.model.supports(self.model.parameter_count_at(mixture))
    }

    pub fn is_left_out(&self) -> bool {
        self.needs_support && !self.model.supports(self.model.parameter_count(self.class_count))
    }

    /// Runs all starts briefly, the better ones longer, and `finalists` of them to a maximum.
    /// A finalist that collapses is replaced by the next best, and one that trails the best
    /// maximum by `hopeless` does not run.
    pub fn race(
        &mut self,
        starts: Vec<Mixture<C>>,
        finalists: usize,
        hopeless: f64,
        monitor: &Monitor,
    ) {
        self.starts += starts.len();
        let mut field = starts;
        let mut reserve = Vec::new();
        for iterations in STAGES {
            if field.len() <= finalists && hopeless.is_infinite() {
                break;
            }
            let mut fits = self.climb_all(field, self.control(iterations), monitor);
            fits.sort_by(|a, b| a.objective.total_cmp(&b.objective));
            fits.sort_by_cached_key(|fit| !self.is_returning(fit));
            let staying = if iterations == STAGES[0] { fits.len().div_ceil(3) } else { 0 };
            let leaders = fits.split_off(fits.len().saturating_sub(staying.max(finalists)));
            reserve.extend(fits.into_iter().map(|fit| fit.mixture));
            let bar = if iterations == STAGES[0] { f64::MIN } else { self.objective() - hopeless };
            field = leaders
                .into_iter()
                .filter(|fit| fit.objective > bar)
                .map(|fit| fit.mixture)
                .collect();
        }
        while !field.is_empty() {
            let entered = field.len();
            let fits = self.climb_all(field, self.control(MOST_FINAL_ITERATIONS), monitor);
            field = reserve.split_off(reserve.len().saturating_sub(entered - fits.len()));
            fits.into_iter().for_each(|fit| self.record(fit, 1));
        }
    }

    /// Whether a climb seems bound for a maximum that is already well known, judging by its
    /// proportions. Such climbs lead every race, and would leave no room for new maxima.
    fn is_returning(&self, fit: &Fit<C>) -> bool {
        let sorted = |fit: &Fit<C>| {
            let mut proportions = fit.mixture.proportions.clone();
            proportions.sort_by(f64::total_cmp);
            proportions
        };
        let own = sorted(fit);
        self.fits.iter().zip(&self.maxima).any(|(known, maximum)| {
            maximum.count >= WELL_KNOWN
                && fit.objective < known.objective + SAME_MAXIMUM
                && own
                    .iter()
                    .zip(sorted(known))
                    .all(|(own, known)| (own / known - 1.0).abs() < 0.15)
        })
    }

    pub(super) fn control(&self, max_iterations: usize) -> Control {
        let tolerance = SETTLED / self.model.data.total_weight();
        Control::accelerated(tolerance.max(self.tolerance), max_iterations)
    }

    /// The fits that did not collapse. Those that converge before their last iteration in an
    /// early stage still go on, and cost a pass or two in the next.
    pub(super) fn climb_all(
        &mut self,
        starts: Vec<Mixture<C>>,
        control: Control,
        monitor: &Monitor,
    ) -> Vec<Fit<C>> {
        let results: Vec<_> = starts
            .into_par_iter()
            .map_init(
                || Climber::new(self.model, self.class_count, monitor),
                |climber, start| {
                    (climber.climb(start, control), climber.passes(), climber.set_aside)
                },
            )
            .collect();
        let note = |(result, passes, refused): (Result<Fit<C>, Collapse>, usize, Option<f64>)| {
            self.passes += passes;
            if refused > self.set_aside.map(|highest| highest.0) {
                self.set_aside = refused.zip(result.as_ref().err().copied());
            }
            self.note_failure(result)
        };
        results.into_iter().filter_map(note).collect()
    }

    fn note_failure(&mut self, result: Result<Fit<C>, Collapse>) -> Option<Fit<C>> {
        result.map_err(|collapse| *self.failures.entry(collapse).or_default() += 1).ok()
    }

    pub fn record(&mut self, fit: Fit<C>, count: usize) {
        let reached = fit.objective;
        if !self.has_room_for(&fit.mixture) {
            return *self.failures.entry(Collapse::Unsupported).or_default() += 1;
        }
        let rank = self.maxima.partition_point(|known| known.objective > reached + SAME_MAXIMUM);
        match self.maxima.get_mut(rank).filter(|known| known.objective > reached - SAME_MAXIMUM) {
            Some(known) => known.count += count,
            None => {
                self.improvements += usize::from(rank == 0);
                self.maxima.insert(rank, Maximum { objective: reached, count });
                if rank <= self.fits.len() {
                    self.fits.insert(rank, fit);
                    self.fits.truncate(KEPT);
                }
            }
        }
    }

    /// Climbs the best maximum to the user's tolerance. If that reveals a slow collapse, the
    /// next maximum takes its place.
    pub fn polish(&mut self, control: Control, monitor: &Monitor) {
        let mut climber = Climber::new(self.model, self.class_count, monitor);
        let is_race_enough = self.control(0).tolerance <= control.tolerance;
        while let Some(best) = self.best().filter(|best| !(best.converged && is_race_enough)) {
            let (result, earlier) = (climber.climb(best.mixture.clone(), control), best.iterations);
            if let Some(fit) = self.note_failure(result) {
                self.maxima[0].objective = fit.objective;
                self.fits[0] = Fit { iterations: earlier + fit.iterations, ..fit };
                return;
            }
            self.fits.remove(0);
            self.maxima.remove(0);
        }
    }

    /// An empty cell for `model`, which has more rows, with this one's record of starts.
    pub fn successor<'b>(&self, model: &'b Model<'b, C>) -> Cell<'b, C> {
        Cell {
            starts: self.starts,
            failures: self.failures.clone(),
            is_wanted: self.is_wanted,
            needs_support: self.needs_support,
            tolerance: self.tolerance,
            ..Cell::new(model, self.class_count)
        }
    }

    /// Climbs from the maximum of this `rank` in `sampled`, and credits it with that one's starts.
    pub fn climb_from(&mut self, sampled: &Cell<C>, rank: usize, monitor: &Monitor) {
        let Some(start) = sampled.fits.get(rank) else { return };
        let control = self.control(MOST_FINAL_ITERATIONS);
        for fit in self.climb_all(vec![start.mixture.clone()], control, monitor) {
            self.record(fit, sampled.maxima[rank].count);
        }
    }
}
