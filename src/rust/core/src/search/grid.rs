//! The cells of a search on one data set: their first visits, and their last.

use super::Settings;
use super::cell::Cell;
use super::moves::{Move, RACE};
use crate::component::Searchable;
use crate::em::SAME_MAXIMUM;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::policy;
use crate::random::Stream;
use rayon::prelude::*;
use std::ops::Range;

/// A model that was this many BIC points behind with one class fewer gets only a glance at first.
const PROMISING: f64 = 60.0;
/// For the budget: in the usual table, and in one like mclust's.
const SPARE_CELLS: [f64; 2] = [100.0, 20.0];
/// Where the family chooses its shape, few maxima are due to misfit.
const SHAPED_THRIFT: f64 = 8.0;
/// The most starts in one race, which bounds the memory that they hold.
const LARGEST_RACE: usize = 64;

pub struct Grid<'a, C: Searchable> {
    pub models: &'a [Model<'a, C>],
    /// By class count and then by model.
    pub cells: Vec<Cell<'a, C>>,
    /// Each cell's criteria, and its count of improvements when they were worked out.
    pub criteria: Vec<([f64; 9], usize)>,
    /// The work that the queue may take, and that it has.
    pub budget: f64,
    pub spent: f64,
    pub settings: Settings,
    pub stream: Stream,
}

impl<'a, C: Searchable> Grid<'a, C> {
    pub fn new(models: &'a [Model<'a, C>], settings: Settings, stream: Stream) -> Self {
        let (cells, criteria, budget, spent) = Default::default();
        Self { models, cells, criteria, budget, spent, settings, stream }
    }

    /// Adds a cell for each model at each of these class counts, and to the budget.
    pub fn widen(&mut self, class_counts: &[usize], monitor: &'a Monitor) {
        let (first, Settings { starts, control, needs_support, .. }) =
            (self.cells.len(), self.settings);
        // A search that decides for itself when to stop must tell maxima apart.
        let (most_starts, tolerance) =
            starts.map_or((usize::MAX, 0.0), |most| (most, control.tolerance));
        for &count in class_counts {
            let cell = |model| Cell {
                needs_support,
                most_starts,
                tolerance,
                ..Cell::new(model, count, monitor)
            };
            self.cells.extend(self.models.iter().map(cell));
        }
        self.criteria.resize(self.cells.len(), ([f64::NAN; 9], 0));
        // Counting the rows alone gives little to small data, where plain classes have maxima without end.
        let rows_work = |cell: &Cell<C>| cell.model.pass_work(cell.class_count) as f64;
        let works = self.cells[first..]
            .iter()
            .map(|cell| if C::CHOOSES_SHAPE { cell.cost() } else { rows_work(cell) });
        let spare_cells = SPARE_CELLS[usize::from(self.settings.mclust_tolerance.is_some())];
        let thrift = if C::CHOOSES_SHAPE { SHAPED_THRIFT } else { 1.0 };
        let budget = policy::budget(&Vec::from_iter(works), spare_cells, thrift);
        self.budget += starts.map_or(budget, |_| f64::INFINITY);
    }

    pub fn is_wanted(&self, cell: &Cell<C>) -> bool {
        cell.class_count >= self.settings.fewest_classes
    }

    /// The fitted cell that would be chosen, among those that `is_among` keeps.
    pub fn lowest(&self, is_among: impl Fn(&Cell<C>) -> bool) -> Option<&Cell<'a, C>> {
        let fitted = self.cells.iter().filter(|cell| cell.best().is_some() && is_among(cell));
        let ranked = fitted.map(|cell| (!cell.competes(), cell.bic(), cell));
        ranked.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|own| own.2)
    }

    pub fn leader(&self) -> Option<&Cell<'a, C>> {
        self.lowest(|cell| self.is_wanted(cell))
    }

    /// The places of the cells with as many classes as this one.
    pub fn rivals(&self, at: usize) -> Range<usize> {
        let first = at - at % self.models.len();
        first..first + self.models.len()
    }

    /// The place of the same model's cell with one class fewer or more.
    pub fn beside(&self, at: usize, step: isize) -> Option<usize> {
        let other = at.checked_add_signed(step * self.models.len() as isize)?;
        (self.cells.get(other)?.class_count.abs_diff(self.cells[at].class_count) == 1)
            .then_some(other)
    }

    /// Performs tasks, which are in the order of their cells' places. They were set by the grid as it
    /// stood, so the order in which threads run them cannot matter.
    pub fn perform<T: Send>(
        &mut self,
        tasks: Vec<(usize, T)>,
        run: impl Fn(&mut Cell<'a, C>, T) + Sync,
    ) {
        let mut tasks = tasks.into_iter().peekable();
        let own = |(at, cell)| Some((cell, tasks.next_if(|task| task.0 == at)?.1));
        let busy: Vec<_> = self.cells.iter_mut().enumerate().filter_map(own).collect();
        busy.into_par_iter().with_max_len(1).for_each(|(cell, task)| run(cell, task));
    }

    /// The first visit to the cells at one class count that have had no start. The promising models
    /// race first. The others, and all once BIC has stopped falling, then get a glance from the best.
    pub fn sweep(&mut self, places: Range<usize>) {
        let (count, stream) = (self.cells[places.start].class_count, self.stream);
        let is_past = self.leader().is_some_and(|leader| count > leader.class_count + 1);
        let bar =
            self.lowest(|cell| cell.class_count + 1 == count).map_or(f64::INFINITY, Cell::bic);
        let bar = if is_past { bar } else { bar + PROMISING };
        // One model finds the shape of a single class for all: the middling one in parameters.
        let mut by_size = Vec::from_iter(places.clone());
        by_size.sort_by_key(|&at| self.cells[at].parameter_count());
        for is_first in [true, false] {
            let lender = self.lowest(|cell| cell.class_count == count);
            let to_beat = self.leader().or(lender).map_or(f64::INFINITY, Cell::bic);
            let task = |at: usize| {
                let fewer = self.beside(at, -1).map(|other| &self.cells[other]);
                let is_pioneer = count > 1 || !C::CHOOSES_SHAPE || at == by_size[by_size.len() / 2];
                let is_due = fewer.map_or(is_pioneer, |fewer| fewer.bic() <= bar) == is_first;
                let behind = fewer.map_or(0.0, |fewer| fewer.bic() - to_beat);
                let starts = [lender, fewer].map(|cell| cell?.best().cloned());
                (is_due && self.cells[at].counts.starts == 0).then_some((at, (starts, behind)))
            };
            self.perform(
                places.clone().filter_map(task).collect(),
                |cell, ([lent, fewer], behind)| {
                    cell.loosen(behind);
                    let (moves, to_beat) = match is_first && !is_past {
                        true => (first_moves(cell, fewer), f64::INFINITY),
                        false => (vec![Move::Glance { lent, fewer }], to_beat),
                    };
                    cell.run(moves, stream);
                    cell.reshape(false, to_beat);
                },
            );
        }
    }

    /// The best cell that is a special case of this one and yet fits better.
    pub fn higher_simpler_cell(&self, at: usize) -> Option<&Cell<'a, C>> {
        let (cell, rivals) = (&self.cells[at], self.rivals(at));
        let has_prior = !C::CHOOSES_SHAPE && cell.objective() != cell.log_likelihood();
        let others =
            &self.cells[if cell.model.membership.equal { rivals.start } else { 0 }..rivals.end];
        let is_higher =
            |other: &&Cell<C>| !has_prior && other.objective() > cell.objective() + SAME_MAXIMUM;
        let simpler = others
            .iter()
            .filter(is_higher)
            .filter(|own| own.model.component.is_nested_in(&cell.model.component));
        simpler.max_by(|a, b| a.objective().total_cmp(&b.objective()))
    }

    /// Starts each cell that lies below a simpler one again from that, from few classes to many.
    pub fn mend(&mut self) {
        let (stream, mut tried) = (self.stream, vec![f64::NEG_INFINITY; self.cells.len()]);
        let mut first = 0;
        while first < self.cells.len() {
            let task = |at: usize| {
                let higher = self.higher_simpler_cell(at)?;
                let is_new =
                    std::mem::replace(&mut tried[at], higher.objective()) < higher.objective();
                Some((at, higher.best().filter(|_| is_new)?.clone()))
            };
            let tasks: Vec<_> = self.rivals(first).filter_map(task).collect();
            first += if tasks.is_empty() { self.models.len() } else { 0 };
            self.perform(tasks, |cell, simpler| cell.run(vec![Move::Extend(simpler)], stream));
        }
    }

    /// Spends what is left of a fixed number of starts.
    pub fn use_up_starts(&mut self) {
        let open = self.cells.par_iter_mut().filter(|cell| cell.class_count > 1);
        open.filter(|_| self.settings.starts.is_some()).for_each(|cell| {
            let races = 0..cell.starts_left().div_ceil(LARGEST_RACE);
            cell.run(races.map(|_| Move::Fresh(LARGEST_RACE)).collect(), self.stream);
        });
    }
}

fn first_moves<C: Searchable>(cell: &Cell<C>, fewer: Option<Mixture<C>>) -> Vec<Move<C>> {
    if cell.class_count > 1 {
        return fewer
            .map_or(vec![Move::Fresh(2 * RACE)], |fewer| vec![Move::Grow(fewer), Move::Fresh(3)]);
    }
    let own = cell.model.component.one_class_starts(cell.model.data).into_iter();
    let own: Vec<_> =
        own.map(|class| Move::Borrow(vec![Mixture::new(vec![1.0], vec![class])])).collect();
    if own.is_empty() { vec![Move::Fresh(1 + RACE * cell.model.membership.width(0))] } else { own }
}
