//! One model at one class count, and the record of its starts.

use crate::component::{Collapse, Searchable};
use crate::em::{Control, Fit, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use std::collections::BTreeMap;

/// The gain in log-likelihood at which a race's finalist has settled.
const SETTLED: f64 = 2e-4;
/// How many distinct maxima keep their parameters.
const KEPT: usize = 3;

/// A log-likelihood at which starts converged, and how many did.
#[derive(Clone, Copy, Debug)]
pub struct Maximum {
    pub objective: f64,
    pub count: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub starts: usize,
    /// The finalists that were given up, far below the best maximum.
    pub stragglers: usize,
    pub passes: usize,
    pub races: usize,
    /// The races of its own choice: in all, and since one last beat the best maximum.
    pub explorations: usize,
    pub idle: usize,
    /// How many times the best maximum has been beaten.
    pub improvements: usize,
    /// That count when other shapes were last tried, quickly and thoroughly.
    pub reshaped: [usize; 2],
    pub has_wandered: bool,
    /// The same count of its rivals, and of its model with a class fewer and one more, when it last
    /// started from them.
    pub seen: [usize; 3],
    /// The maxima that only one start reached on a sample of the rows.
    pub sampled_singletons: usize,
}

pub struct Cell<'a, C: Searchable> {
    pub model: &'a Model<'a, C>,
    pub class_count: usize,
    pub monitor: &'a Monitor,
    pub needs_support: bool,
    pub most_starts: usize,
    /// A gain per row at which races may stop, though they have not settled.
    pub tolerance: f64,
    /// A start that joins its first race.
    pub given: Option<Mixture<C>>,
    /// Highest first, and the fits at the first few.
    pub maxima: Vec<Maximum>,
    pub fits: Vec<Fit<C>>,
    pub failures: BTreeMap<Collapse, usize>,
    /// The highest objective that the guard refused, and why.
    pub set_aside: Option<(f64, Collapse)>,
    pub counts: Counts,
}

impl<'a, C: Searchable> Cell<'a, C> {
    pub fn new(model: &'a Model<'a, C>, class_count: usize, monitor: &'a Monitor) -> Self {
        let (needs_support, most_starts, tolerance) = (false, usize::MAX, 0.0);
        let (given, maxima, fits, failures, set_aside, counts) = Default::default();
        Self {
            model,
            class_count,
            monitor,
            needs_support,
            most_starts,
            tolerance,
            given,
            maxima,
            fits,
            failures,
            set_aside,
            counts,
        }
    }

    /// An empty record for starts that run apart, which [`Self::absorb`] takes in.
    pub fn branch(&self) -> Self {
        let Self { model, class_count, monitor, needs_support, tolerance, .. } = *self;
        Self { needs_support, tolerance, ..Self::new(model, class_count, monitor) }
    }

    pub fn absorb(&mut self, other: Self) {
        self.counts.starts += other.counts.starts;
        self.counts.stragglers += other.counts.stragglers;
        self.counts.passes += other.counts.passes;
        for (collapse, count) in other.failures {
            *self.failures.entry(collapse).or_default() += count;
        }
        if other.set_aside > self.set_aside {
            self.set_aside = other.set_aside;
        }
        let mut fits = other.fits.into_iter();
        other.maxima.into_iter().for_each(|maximum| self.insert(maximum, fits.next()));
    }

    pub fn record(&mut self, fit: Fit<C>, count: usize) {
        match self.has_room_for(self.model.parameter_count_at(&fit.mixture)) {
            true => self.insert(Maximum { objective: fit.objective, count }, Some(fit)),
            false => *self.failures.entry(Collapse::Unsupported).or_default() += 1,
        }
    }

    fn insert(&mut self, new: Maximum, fit: Option<Fit<C>>) {
        let rank = self.maxima.partition_point(|own| own.objective > new.objective + SAME_MAXIMUM);
        match self.maxima.get_mut(rank).filter(|own| own.objective > new.objective - SAME_MAXIMUM) {
            Some(known) => known.count += new.count,
            None => {
                self.counts.improvements += usize::from(rank == 0);
                self.maxima.insert(rank, new);
                if let Some(fit) = fit.filter(|_| rank <= self.fits.len()) {
                    self.fits.insert(rank, fit);
                    self.fits.truncate(KEPT);
                }
            }
        }
    }

    pub fn best(&self) -> Option<&Mixture<C>> {
        self.fits.first().map(|fit| &fit.mixture)
    }

    pub fn objective(&self) -> f64 {
        self.fits.first().map_or(f64::NEG_INFINITY, |fit| fit.objective)
    }

    pub fn log_likelihood(&self) -> f64 {
        self.fits.first().map_or(f64::NEG_INFINITY, Fit::log_likelihood)
    }

    pub fn parameter_count(&self) -> usize {
        let of_model = || self.model.parameter_count(self.class_count);
        self.best().map_or_else(of_model, |best| self.model.parameter_count_at(best))
    }

    pub fn bic(&self) -> f64 {
        self.model.data.bic(self.log_likelihood(), self.parameter_count())
    }

    pub fn singletons(&self) -> usize {
        let own = self.maxima.iter().filter(|maximum| maximum.count == 1).count();
        own + self.counts.stragglers + self.counts.sampled_singletons
    }

    pub fn cost(&self) -> f64 {
        self.model.iteration_work(self.class_count)
    }

    /// False for a fit with a class of stray rows, which is chosen only if there is no other.
    pub fn competes(&self) -> bool {
        let data = self.model.data;
        let mut sizes = self.best().into_iter().flat_map(|best| best.sizes(data));
        !(self.needs_support && sizes.any(|size| size < data.stray_size()))
    }

    /// The starts that collapsed on tied scores. Good maxima can hide among those.
    pub fn tied_collapses(&self) -> usize {
        let tied = self.failures.iter().filter(|own| matches!(own.0, Collapse::BelowResolution(_)));
        tied.map(|(_, count)| count).sum()
    }

    /// Whether so many do that a race says little.
    pub fn is_collapsing(&self) -> bool {
        3 * self.tied_collapses() > self.counts.starts
    }

    /// The commonest reason for which starts failed.
    pub fn failure(&self) -> Collapse {
        match self.failures.iter().max_by_key(|&(_, count)| count) {
            Some((&commonest, _)) => commonest,
            None if self.has_room_for(self.parameter_count()) => Collapse::TooFewRows,
            None => Collapse::Unsupported,
        }
    }

    pub fn has_room_for(&self, parameter_count: usize) -> bool {
        !self.needs_support || self.model.supports(parameter_count)
    }

    pub fn starts_left(&self) -> usize {
        let can_fit = self.class_count <= self.model.data.row_count();
        let left = self.most_starts.saturating_sub(self.counts.starts);
        if can_fit && self.has_room_for(self.parameter_count()) { left } else { 0 }
    }

    pub fn control(&self, max_iterations: usize) -> Control {
        let tolerance = SETTLED / self.model.data.total_weight();
        Control::accelerated(tolerance.max(self.tolerance), max_iterations)
    }
}
