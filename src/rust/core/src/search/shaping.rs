//! A cell's search among shapes. It does nothing unless the family chooses its own.

use super::cell::Cell;
use super::grid::Grid;
use super::moves::Move;
use super::race::MOST_ITERATIONS;
use crate::component::Searchable;
use crate::em::{Control, Fit};
use crate::model::Mixture;
use rayon::prelude::*;

/// A start with another shape goes on, this many iterations at a time, while it is within a margin
/// of the best maximum or gaining fast enough to get there.
const TRIAL: usize = 6;
const MARGIN: f64 = 1.0;
/// The gain at which a climb has settled enough to compare it, and what a new shape must gain.
const ROUGHLY_SETTLED: f64 = 0.01;
const LEAST_GAIN: f64 = 0.05;
/// The former is doubled for a pass of this much work, and grows again with each such distance in BIC.
const LOOSENING: (f64, f64) = (1e7, 100.0);
/// The changes that are left are taken to gain at most this many times what the last one did.
const LATER_GAINS: f64 = 4.0;
/// The distance from winning, in BIC or for a thorough search in log-likelihood, within which another
/// shape could make it up.
pub const CONTENDING: f64 = 20.0;
/// One reshaping ends once it has had both this many passes and this much work; a thorough one, five
/// times both. The last climb of a cell that cannot win has less.
const ALLOWANCE: (usize, f64) = (80, 5e8);
pub const MINOR_ALLOWANCE: (usize, f64) = (3, 1e8);

impl<C: Searchable> Cell<'_, C> {
    pub fn affordable(&self, (passes, work): (usize, f64)) -> usize {
        passes.max((work / self.cost()) as usize)
    }

    /// Lets its climbs settle only roughly, until it contends.
    pub fn loosen(&mut self, behind: f64) {
        if C::CHOOSES_SHAPE {
            let distance = 1.0
                + Some(behind).filter(|own| own.is_finite()).unwrap_or(0.0).max(0.0) / LOOSENING.1;
            let gain = ROUGHLY_SETTLED * (1.0 + distance * self.cost() / LOOSENING.0);
            self.tolerance = gain / self.model.data.total_weight();
        }
    }

    pub fn wants_to_reshape(&self, is_thorough: bool) -> bool {
        C::CHOOSES_SHAPE
            && self.counts.reshaped[usize::from(is_thorough)] < self.counts.improvements
    }

    /// Moves the best maximum to other shapes, while that lowers BIC and could bring it near `to_beat`.
    pub fn reshape(&mut self, is_thorough: bool, to_beat: f64) {
        if !self.wants_to_reshape(is_thorough) {
            return;
        }
        let (counts, allowed) =
            (self.counts, self.affordable(ALLOWANCE) * if is_thorough { 5 } else { 1 });
        while let Some(best) = self.best().filter(|_| self.counts.passes < counts.passes + allowed)
        {
            let (before, starts) =
                (self.bic(), C::reshaped(self.model, best, is_thorough, self.monitor));
            if !self.try_shapes(starts)
                || self.bic() - LATER_GAINS * (before - self.bic()) > to_beat + CONTENDING
            {
                break;
            }
        }
        if self.counts.improvements > counts.improvements && is_thorough {
            self.settle(MOST_ITERATIONS);
        }
        self.counts.reshaped[..=usize::from(is_thorough)].fill(self.counts.improvements);
    }

    /// Climbs on from a best maximum that has settled only roughly. Later races settle fully too.
    pub fn settle(&mut self, most_iterations: usize) {
        self.tolerance = 0.0;
        for fit in
            self.climb_all(Vec::from_iter(self.best().cloned()), self.control(most_iterations))
        {
            let converged = fit.converged || self.fits[0].converged;
            (self.maxima[0].objective, self.fits[0]) = (fit.objective, Fit { converged, ..fit });
        }
    }

    /// Starts from distant shapes of its best fit and of those that it is about to borrow, once for
    /// each new best maximum. Each finds a shape of its own before it is compared.
    pub fn wander(&mut self, leads: &[Move<C>]) {
        if self.tolerance > 0.0 {
            self.settle(MOST_ITERATIONS);
        }
        let is_due = !self.counts.has_wandered && self.class_count > 1;
        let borrowed = leads
            .iter()
            .flat_map(|lead| if let Move::Borrow(own) = lead { &own[..1] } else { &[] });
        let from = self.best().into_iter().chain(borrowed).filter(|_| is_due);
        let starts =
            from.flat_map(|own| self.model.component.distant_shapes(own)).take(self.starts_left());
        let wander = |start| {
            let mut own = self.branch();
            own.loosen(0.0);
            own.climb_from(start, 1);
            own.reshape(false, self.bic() + CONTENDING);
            if own.bic() < self.bic() + CONTENDING {
                own.reshape(true, self.bic());
            }
            if own.objective() > self.objective() - MARGIN {
                own.settle(MOST_ITERATIONS);
            }
            own.counts.starts = 1;
            own
        };
        let records: Vec<_> = Vec::from_iter(starts).into_par_iter().map(wander).collect();
        let before = self.counts.improvements;
        records.into_iter().for_each(|own| self.absorb(own));
        self.counts.has_wandered = self.counts.improvements == before;
    }

    /// Replaces the best maximum by the first of these variants of it that climbs higher.
    fn try_shapes(&mut self, mut starts: Vec<Mixture<C>>) -> bool {
        let is_allowed = |count| self.has_room_for(count) || count < self.parameter_count();
        starts.retain(|start| is_allowed(self.model.parameter_count_at(start)));
        let (mut own, bar) = (self.branch(), self.objective());
        let tolerance = self.tolerance.max(ROUGHLY_SETTLED / self.model.data.total_weight());
        let mut climb =
            |start, most| own.climb_all(vec![start], Control::accelerated(tolerance, most)).pop();
        let better =
            starts.into_iter().take_while(|_| !self.monitor.is_cancelled()).find_map(|start| {
                let mut trial = climb(start, TRIAL)?;
                while !trial.converged && trial.objective < bar - MARGIN {
                    let is_gaining =
                        trial.objective + TRIAL as f64 * trial.last_gain >= bar - MARGIN;
                    trial = climb(is_gaining.then_some(trial.mixture)?, TRIAL)?;
                }
                let end =
                    if trial.converged { trial } else { climb(trial.mixture, MOST_ITERATIONS)? };
                (end.objective > bar + LEAST_GAIN).then_some(end)
            });
        self.counts.passes += own.counts.passes;
        let Some(better) = better else { return false };
        // The starts that reached the maximum in its old shape would have led here too.
        (self.maxima[0].objective, self.fits[0]) = (better.objective, better);
        self.counts.improvements += 1;
        true
    }
}

impl<C: Searchable> Grid<'_, C> {
    /// Lets every cell try the shape of the leader, which has had the most care, unless it is among
    /// those `lent` before. Otherwise the leader could stay ahead by its shape alone.
    pub fn lend_shape(&mut self, lent: &mut Vec<C::Class>) -> bool {
        let Some(best) = self.leader().and_then(Cell::best).filter(|_| C::CHOOSES_SHAPE) else {
            return false;
        };
        let (like, component) = (best.classes[0].clone(), &self.models[0].component);
        let is_like = |class: &C::Class| component.has_same_terms([class, &like]);
        if lent.iter().any(is_like) {
            return false;
        }
        self.cells.par_iter_mut().with_max_len(1).for_each(|cell| {
            let own = cell.best().filter(|own| !is_like(&own.classes[0]));
            cell.try_shapes(Vec::from_iter(
                own.map(|own| cell.model.in_shape_of(own.clone(), Some(&like))),
            ));
        });
        lent.push(like);
        true
    }
}
