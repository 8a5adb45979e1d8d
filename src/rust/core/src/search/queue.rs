//! A grid's side of the policy: what it tells of each cell, and the races that it is then given.

use super::cell::Cell;
use super::grid::Grid;
use super::moves::Move;
use super::shaping::CONTENDING;
use crate::component::Searchable;
use crate::em::Classification;
use crate::inference::criteria::{ADJUSTED_BIC, Measures, OTHERS};
use crate::policy::{self, History};
use rayon::prelude::*;

/// The best other models from which a cell starts.
const LENDERS: usize = 3;
/// The unseen maxima that are assumed for each one seen besides the first, and for each collapse.
const DOUBT: (f64, f64) = (0.5, 0.3);

impl<C: Searchable> Grid<'_, C> {
    /// Runs the policy's next races, and returns their work: 0 if there were none.
    pub fn round(&mut self) -> f64 {
        let histories = self.histories();
        let races = policy::next_round(&histories, self.spent, self.budget);
        let (before, stream) = (self.work(), self.stream);
        let task = |(at, (count, history)): (usize, (usize, &History))| {
            let (mut seen, mut moves) = (self.cells[at].counts.seen, Vec::new());
            for (kind, lenders) in self.leads(at).into_iter().take(count.min(history.leads)) {
                let mut starts = lenders.iter().filter_map(|&at| self.cells[at].best().cloned());
                seen[kind] = self.news(&lenders);
                moves.extend(match kind {
                    0 => Some(Move::Borrow(starts.collect())),
                    1 => starts.next().map(Move::Grow),
                    _ => starts.next().map(Move::Shrink),
                });
            }
            (at, (seen, moves, count.saturating_sub(history.leads), self.reshapes(history)))
        };
        let granted = races.into_iter().zip(&histories).enumerate().filter(|own| own.1.0 > 0);
        let tasks = granted.map(task).collect();
        self.perform(tasks, |cell, (seen, leads, explorations, reshapes)| {
            (cell.counts.seen, cell.counts.passes) = (seen, cell.counts.passes + 1);
            if reshapes {
                cell.wander(&leads);
            }
            cell.explore(leads, explorations, stream);
            if reshapes {
                cell.reshape(true, f64::INFINITY);
            }
        });
        let work = self.work() - before;
        self.spent += work;
        if self.cells[0].monitor.is_cancelled() { 0.0 } else { work }
    }

    fn work(&self) -> f64 {
        self.cells.iter().map(|cell| cell.counts.passes as f64 * cell.cost()).sum()
    }

    fn reshapes(&self, history: &History) -> bool {
        C::CHOOSES_SHAPE && !self.settings.keeps_shape && history.behind[0] < CONTENDING
    }

    /// It changes when any of these cells improves.
    fn news(&self, places: &[usize]) -> usize {
        places.iter().map(|&at| self.cells[at].counts.improvements * (at + 1)).sum()
    }

    /// Of its best rivals, and its model with one class fewer and one more, those that have improved
    /// since the cell last started from them.
    fn leads(&self, at: usize) -> Vec<(usize, Vec<usize>)> {
        let (cell, bic) = (&self.cells[at], |at: &usize| self.criteria[*at].0[ADJUSTED_BIC]);
        let mut rivals =
            Vec::from_iter(self.rivals(at).filter(|other| *other != at && !bic(other).is_nan()));
        rivals.sort_by(|a, b| bic(a).total_cmp(&bic(b)));
        rivals.truncate(LENDERS);
        let [fewer, more] = [-1, 1].map(|step| Vec::from_iter(self.beside(at, step)));
        let is_new = |(kind, own): &(usize, Vec<usize>)| {
            cell.class_count > 1 && self.news(own) != cell.counts.seen[*kind]
        };
        [rivals, fewer, more].into_iter().enumerate().filter(is_new).collect()
    }

    pub fn histories(&mut self) -> Vec<History> {
        let stale = self
            .cells
            .par_iter()
            .zip(&mut self.criteria)
            .filter(|(cell, own)| own.1 != cell.counts.improvements);
        stale.for_each(|(cell, own)| *own = (criteria(cell), cell.counts.improvements));
        let contenders = self
            .cells
            .iter()
            .zip(&self.criteria)
            .filter(|(cell, _)| self.is_wanted(cell) && cell.competes());
        let lowest = contenders.fold([f64::INFINITY; 9], |lowest, (_, own)| {
            std::array::from_fn(|by| own.0[by].min(lowest[by]))
        });
        let others = &OTHERS[..self.settings.mclust_tolerance.map_or(OTHERS.len(), |_| 1)];
        let mut histories: Vec<History> = Vec::new();
        for (at, cell) in self.cells.iter().enumerate() {
            let (behind, mut own) =
                (|&by: &usize| 0.5 * (self.criteria[at].0[by] - lowest[by]), history(cell));
            let fewer = self.beside(at, -1).filter(|&other| self.is_wanted(&self.cells[other]));
            own.behind = match (cell.best(), fewer.map(|other| histories[other])) {
                _ if !self.is_wanted(cell) => [f64::INFINITY; 2],
                (Some(_), _) => {
                    [behind(&ADJUSTED_BIC), others.iter().map(behind).fold(f64::INFINITY, f64::min)]
                }
                // Without a fit, it is taken to be a little further back than with one class fewer.
                (None, Some(fewer)) => fewer.behind.map(|behind| {
                    behind + own.parameter_count.abs_diff(fewer.parameter_count) as f64
                }),
                (None, None) => [0.0; 2],
            };
            histories.push(own);
        }
        let relevances: Vec<f64> = histories.iter().map(History::relevance).collect();
        for (at, (own, cell)) in histories.iter_mut().zip(&self.cells).enumerate() {
            // With too few rows for its parameters, a cell has maxima without end and none to believe.
            let is_open = cell.starts_left() > 0
                && (own.behind[0] <= 0.0 || cell.model.supports(own.parameter_count));
            let leads = self.leads(at).into_iter().filter(|_| is_open);
            own.lender = leads
                .clone()
                .flat_map(|lead| lead.1)
                .map(|other| relevances[other])
                .fold(0.0, f64::max);
            own.leads =
                leads.count() + usize::from(self.reshapes(own) && cell.wants_to_reshape(true));
            own.doubt *= f64::from(is_open && cell.class_count > 1);
        }
        histories
    }
}

/// All that does not depend on the other cells.
fn history<C: Searchable>(cell: &Cell<C>) -> History {
    let (counts, collapses) = (cell.counts, cell.tied_collapses());
    let assumed =
        1.0 + DOUBT.0 * cell.maxima.len().saturating_sub(1) as f64 + DOUBT.1 * collapses as f64;
    History {
        arrivals: counts.stragglers + cell.maxima.iter().map(|own| own.count).sum::<usize>(),
        collapses,
        doubt: assumed + cell.singletons() as f64,
        idle: counts.idle,
        parameter_count: cell.parameter_count(),
        cost: cell.cost(),
        ..History::default()
    }
}

fn criteria<C: Searchable>(cell: &Cell<C>) -> [f64; 9] {
    let classified =
        cell.best().and_then(|best| Classification::new(cell.model, best, cell.monitor).ok());
    let measures = Measures {
        log_likelihood: cell.log_likelihood(),
        parameter_count: cell.parameter_count() as f64,
        class_count: cell.class_count as f64,
        entropy: classified.map_or(f64::NAN, |own| own.entropy),
        one_class_log_likelihood: f64::NAN,
    };
    measures.criteria(cell.model.data.sample_size())
}
