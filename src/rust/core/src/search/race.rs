//! Climbs, and races between them: all starts run briefly, the better ones longer, and a few to a
//! maximum.

use super::cell::Cell;
use crate::component::Searchable;
use crate::em::{Climber, Control, Fit, SAME_MAXIMUM};
use crate::model::Mixture;
use rayon::prelude::*;

/// The iterations in each stage before the final. The first keeps the best third.
const STAGES: [usize; 2] = [5, 7];
pub const MOST_ITERATIONS: usize = 400;
/// A finalist runs if so many more of its last gains would bring it this close to the best maximum.
const HOPE: (f64, f64) = (30.0, 8.0);
const PASSES_PER_CHECK: usize = 20;
/// A maximum reached this often needs no more confirmation.
const WELL_KNOWN: usize = 3;
/// The work of a pass from which the starts of one race are worth a thread each.
const WORK_FOR_THREADS: f64 = 4e5;

impl<C: Searchable> Cell<'_, C> {
    /// The record of a race. A finalist that collapses is replaced by the next best.
    pub fn race(&self, mut field: Vec<Mixture<C>>, finalists: usize) -> Self {
        let (mut own, mut waiting) = (self.branch(), Vec::new());
        own.counts.starts = field.len();
        for iterations in STAGES {
            let fits = own.climb_all(field, self.control(iterations)).into_iter();
            let (ended, mut fits): (Vec<_>, Vec<_>) = fits.partition(|fit| fit.converged);
            ended.into_iter().for_each(|fit| own.record(fit, 1));
            fits.sort_by(|a, b| a.objective.total_cmp(&b.objective));
            fits.sort_by_cached_key(|fit| !self.is_returning(fit));
            let staying =
                if iterations == STAGES[0] { fits.len().div_ceil(3).max(finalists) } else { 0 };
            field =
                fits.drain(fits.len().saturating_sub(staying)..).map(|fit| fit.mixture).collect();
            waiting.extend(fits);
        }
        let mut places = finalists;
        while places > 0 && !waiting.is_empty() {
            let bar = self.objective().max(own.objective()) - HOPE.1;
            let called = waiting.split_off(waiting.len().saturating_sub(places));
            let count = called.len();
            let hopeful =
                called.into_iter().filter(|fit| fit.objective + HOPE.0 * fit.last_gain > bar);
            let field: Vec<_> = hopeful.map(|fit| fit.mixture).collect();
            (own.counts.stragglers, places) =
                (own.counts.stragglers + count - field.len(), field.len());
            for fit in own.climb_all(field, self.control(MOST_ITERATIONS)) {
                own.record(fit, 1);
                places -= 1;
            }
        }
        own
    }

    /// Whether a climb seems bound for a maximum that is already well known, judging by its
    /// proportions. Such climbs lead every race, and would leave no room for new maxima.
    fn is_returning(&self, fit: &Fit<C>) -> bool {
        let sorted = |fit: &Fit<C>| {
            let mut proportions = fit.mixture.proportions.clone();
            proportions.sort_by(f64::total_cmp);
            proportions.into_iter()
        };
        self.fits.iter().zip(&self.maxima).any(|(known, maximum)| {
            maximum.count >= WELL_KNOWN
                && fit.objective < known.objective + SAME_MAXIMUM
                && sorted(fit)
                    .zip(sorted(known))
                    .all(|(own, known)| (own / known - 1.0).abs() < 0.15)
        })
    }

    /// The fits that did not collapse, which are not yet recorded.
    pub fn climb_all(&mut self, starts: Vec<Mixture<C>>, control: Control) -> Vec<Fit<C>> {
        let new_climber = || Climber::new(self.model, self.class_count, self.monitor);
        let climb = |climber: &mut Climber<C>, start| {
            climber.passes_per_check =
                if control.is_relative { usize::MAX } else { PASSES_PER_CHECK };
            (climber.climb(start, control), climber.passes(), climber.set_aside)
        };
        let per_thread = if self.cost() > WORK_FOR_THREADS { 1 } else { usize::MAX };
        let ends: Vec<_> =
            starts.into_par_iter().with_min_len(per_thread).map_init(new_climber, climb).collect();
        let mut own = self.branch();
        for (end, passes, refused) in &ends {
            own.counts.passes += passes;
            end.as_ref()
                .err()
                .into_iter()
                .for_each(|&why| *own.failures.entry(why).or_default() += 1);
            let refused = refused.zip(end.as_ref().err().copied());
            own.set_aside = if refused > own.set_aside { refused } else { own.set_aside };
        }
        self.absorb(own);
        ends.into_iter().filter_map(|end| end.0.ok()).collect()
    }

    /// Climbs one start to its maximum, which is credited with `count` starts.
    pub fn climb_from(&mut self, start: Mixture<C>, count: usize) {
        for fit in self.climb_all(vec![start], self.control(MOST_ITERATIONS)) {
            self.record(fit, count);
        }
    }

    /// Climbs on from the best maximum. If that reveals a slow collapse, the next takes its place.
    pub fn polish(&mut self, control: Control) {
        let is_race_enough = self.control(0).tolerance <= control.tolerance;
        while let Some(best) = self.fits.first().filter(|best| !(best.converged && is_race_enough))
        {
            let (earlier, start) = (best.iterations, best.mixture.clone());
            if let Some(fit) = self.climb_all(vec![start], control).pop() {
                self.maxima[0].objective = fit.objective;
                self.fits[0] = Fit { iterations: earlier + fit.iterations, ..fit };
                return;
            }
            self.fits.remove(0);
            self.maxima.remove(0);
        }
    }
}
