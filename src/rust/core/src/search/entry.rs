//! A cell's place in a search: which races it runs, and when it has tried enough.

use super::Effort;
use super::cell::Cell;
use super::editor::Editor;
use crate::component::Searchable;
use crate::model::Mixture;
use crate::monitor::Monitor;
use crate::random::{Generator, Stream};
use rand::RngExt;

/// The most starts in one race, which bounds the memory that they hold.
const LARGEST_RACE: usize = 60;
/// Distances from the lowest BIC within which a cell leads, or could still win.
pub const LEADING: f64 = 2.0;
pub const CONTENDING: f64 = 20.0;
const CONTENDER_PATIENCE: usize = 3;
pub const FRESH_STARTS: usize = 8;
const STARTS_PER_FINALIST: usize = 8;
/// With thousands of parameters nearly every race finds a slightly higher maximum, so patience alone
/// might not end the search. A cell stops exploring once it has had both this many passes and this
/// much [`Model::pass_work`](crate::model::Model::pass_work).
const ALLOWANCE: (usize, f64) = (3000, 6e11);
/// The same for a cell without a fit, or one in a large grid that cannot win.
const SMALL_ALLOWANCE: (usize, f64) = (200, 2e10);
/// The same where the family chooses its shape, whose passes cost more than their work says.
const SHAPED_ALLOWANCE: (usize, f64) = (600, 3e8);

pub struct Entry<'a, C: Searchable> {
    pub cell: Cell<'a, C>,
    pub model_index: usize,
    pub stream: Stream,
    pub races: usize,
    /// Explorations since the best maximum was last beaten.
    pub idle: usize,
    /// How far its BIC is above the lowest.
    pub behind: f64,
    /// For each cell of the grid, its count of improvements when this cell last started from it.
    pub seen: Vec<usize>,
}

/// What a cell is to do in a round.
pub struct Task<C: Searchable> {
    /// Other models' fits with as many classes.
    pub borrowed: Vec<Mixture<C>>,
    pub fewer: Option<Mixture<C>>,
    pub more: Option<Mixture<C>>,
    pub explore: bool,
}

impl<C: Searchable> Default for Task<C> {
    fn default() -> Self {
        Self { borrowed: Vec::new(), fewer: None, more: None, explore: false }
    }
}

impl<'a, C: Searchable> Entry<'a, C> {
    pub fn new(cell: Cell<'a, C>, stream: Stream) -> Self {
        let stream = stream.named(&cell.model.component.name()).index(cell.class_count);
        Self { cell, model_index: 0, stream, races: 0, idle: 0, behind: 0.0, seen: Vec::new() }
    }

    pub fn starts_left(&self, effort: Effort) -> usize {
        effort.starts.map_or(usize::MAX, |most| most.saturating_sub(self.cell.starts))
    }

    pub fn wants_to_explore(&self, effort: Effort) -> bool {
        // The more maxima a cell has shown, the more it is likely to have left.
        let maxima = self.cell.maxima.len();
        let patience = match self.behind {
            ..LEADING => (CONTENDER_PATIENCE + 2 * maxima).min(effort.leader_patience),
            LEADING..CONTENDING => CONTENDER_PATIENCE + (maxima / 4).min(CONTENDER_PATIENCE),
            _ => 0,
        };
        let patience = patience.max(effort.patience);
        let patience = if self.is_struggling(effort) { 2 * patience } else { patience };
        let is_replicated = self.cell.replications() > 1;
        let patience = if is_replicated { patience } else { patience + patience.min(4) + 1 };
        self.idle < patience && !self.is_spent(effort)
    }

    pub fn is_minor(&self, effort: Effort) -> bool {
        effort.is_frugal && self.behind >= CONTENDING
    }

    /// Whether so many starts collapse that the cell needs many more.
    fn is_struggling(&self, effort: Effort) -> bool {
        self.cell.is_collapsing() && (self.cell.best().is_none() || !self.is_minor(effort))
    }

    pub fn is_spent(&self, effort: Effort) -> bool {
        let gets_little = self.cell.best().is_none() || self.is_minor(effort);
        let usual = if gets_little { SMALL_ALLOWANCE } else { ALLOWANCE };
        self.cell.passes
            >= self.cell.affordable(if effort.chooses_shape { SHAPED_ALLOWANCE } else { usual })
    }

    pub fn begin(&mut self, fewer: Option<&Mixture<C>>, effort: Effort, monitor: &Monitor) {
        let Cell { model, class_count, .. } = self.cell;
        if class_count > model.data.row_count() || self.cell.is_left_out() {
            return;
        }
        if class_count == 1 {
            let starts = model.component.one_class_starts(model.data);
            if !starts.is_empty() {
                let starts = starts.into_iter().map(|class| Mixture::new(vec![1.0], vec![class]));
                self.cell.race(starts.collect(), usize::MAX, f64::INFINITY, monitor);
                return self.cell.reshape(false, f64::INFINITY, monitor);
            }
            let noise_count = model.membership.width(0);
            return self.race_fresh(1 + noise_count * FRESH_STARTS, effort, monitor);
        }
        if let Some(fewer) = fewer {
            self.race_grown(fewer, effort, monitor);
        }
        let usual = if fewer.is_some() { effort.first_fresh } else { 2 * FRESH_STARTS };
        let count = effort.starts.map_or(usual, |all| all.div_ceil(2));
        match fewer {
            Some(_) if !effort.chooses_shape => self.race_fresh(count, effort, monitor),
            _ => self.race_clustered(count, effort, monitor),
        }
        self.cell.reshape(false, f64::INFINITY, monitor);
    }

    /// One short race, between another model's fit, a split of its own with one class fewer, and k-means.
    pub fn glance(
        &mut self,
        fewer: Option<&Mixture<C>>,
        (lent, to_beat): (Option<&Mixture<C>>, f64),
        effort: Effort,
        monitor: &Monitor,
    ) {
        let Cell { model, class_count, .. } = self.cell;
        if class_count > model.data.row_count() || self.cell.is_left_out() {
            return;
        }
        let editor = fewer.map(|fewer| Editor::new(model, fewer, monitor));
        let like = fewer.or(lent).map(|mixture| &mixture.classes[0]);
        self.race(if class_count == 1 { 1 } else { 3 }, effort, monitor, |index, rng| {
            match (index, lent, &editor) {
                (0, Some(lent), _) => lent.clone(),
                (0 | 1, _, Some(editor)) => editor.grown(rng.random_range(0..class_count - 1), rng),
                _ => model.in_shape_of(model.clustered_start(class_count, rng), like),
            }
        });
        self.cell.reshape(false, to_beat, monitor);
    }

    /// A race of fresh starts, the first of which is by k-means.
    pub fn race_clustered(&mut self, count: usize, effort: Effort, monitor: &Monitor) {
        let Cell { model, class_count, .. } = self.cell;
        self.race_in_best_shape(count, effort, monitor, |index, rng| match index {
            0 => model.clustered_start(class_count, rng),
            _ => model.fresh_start(class_count, rng),
        });
    }

    fn race_in_best_shape(
        &mut self,
        count: usize,
        effort: Effort,
        monitor: &Monitor,
        start: impl Fn(usize, &mut Generator) -> Mixture<C>,
    ) {
        let (model, like) =
            (self.cell.model, self.cell.best().map(|fit| fit.mixture.classes[0].clone()));
        self.race(count, effort, monitor, |index, rng| {
            model.in_shape_of(start(index, rng), like.as_ref())
        });
    }

    pub fn perform(&mut self, task: Task<C>, effort: Effort, monitor: &Monitor) {
        let (model, improvements) = (self.cell.model, self.cell.improvements);
        let count = task.borrowed.len();
        self.race(count, effort, monitor, |index, _| task.borrowed[index].clone());
        if let Some(fewer) = &task.fewer {
            self.race_grown(fewer, effort, monitor);
        }
        if let Some(more) = &task.more {
            let editor = Editor::new(model, more, monitor);
            self.race(more.class_count(), effort, monitor, |index, _| editor.shrunk(index));
        }
        if task.explore {
            if effort.chooses_shape && self.idle == 0 {
                let from =
                    self.cell.best().map(|fit| &fit.mixture).into_iter().chain(&task.borrowed);
                let starts = from.flat_map(|mixture| model.component.distant_shapes(mixture));
                self.cell.wander(starts.take(self.starts_left(effort)).collect(), monitor);
            }
            self.explore(effort, monitor);
        }
        if self.cell.improvements > improvements {
            self.idle = 0;
        }
    }

    /// A race of rearrangements of a maximum found so far, and now and then of fresh starts.
    pub fn explore(&mut self, effort: Effort, monitor: &Monitor) {
        let (model, improvements) = (self.cell.model, self.cell.improvements);
        // Once there is a maximum to work from, fresh starts seldom beat it.
        let effort = Effort { hopeless: f64::INFINITY, ..effort };
        if self.is_struggling(effort) && effort.patience > 0 {
            self.race_fresh(4 * FRESH_STARTS, effort, monitor);
        } else if self.idle % 4 == 2 {
            self.race_fresh(FRESH_STARTS, effort, monitor);
        }
        // The runners-up take turns as parents, so that the search leaves one basin.
        let parent = self.cell.fits.get(self.idle % 4).or(self.cell.best());
        if let Some(parent) = parent.map(|fit| fit.mixture.clone()) {
            let editor = Editor::new(model, &parent, monitor);
            if self.idle % 4 == 3 {
                let count = 2 * parent.class_count();
                self.race(count, effort, monitor, |index, rng| editor.resized(index, rng));
            } else {
                self.race(effort.edited, effort, monitor, |_, rng| editor.rearranged(rng));
            }
        }
        self.idle = if self.cell.improvements > improvements { 0 } else { self.idle + 1 };
    }

    pub fn race_fresh(&mut self, count: usize, effort: Effort, monitor: &Monitor) {
        let Cell { model, class_count, .. } = self.cell;
        self.race_in_best_shape(count, effort, monitor, |_, rng| {
            model.fresh_start(class_count, rng)
        });
    }

    pub fn race_grown(&mut self, fewer: &Mixture<C>, effort: Effort, monitor: &Monitor) {
        let editor = Editor::new(self.cell.model, fewer, monitor);
        let count = effort.edited.max(fewer.class_count() + 2);
        self.race(count, effort, monitor, |index, rng| editor.grown(index, rng));
    }

    fn race(
        &mut self,
        count: usize,
        effort: Effort,
        monitor: &Monitor,
        start: impl Fn(usize, &mut Generator) -> Mixture<C>,
    ) {
        let count = count.min(self.starts_left(effort));
        for first in (0..count).step_by(LARGEST_RACE).take_while(|_| !monitor.is_cancelled()) {
            let mut rng = self.stream.index(self.races).generator();
            let entrants = first..count.min(first + LARGEST_RACE);
            // Starts that are collapsing lead a race, so where most do, the rest need a place too.
            let share = if self.cell.is_collapsing() { 2 } else { STARTS_PER_FINALIST };
            let finalists = entrants.len().div_ceil(share);
            let entrants = entrants.take_while(|_| !monitor.is_cancelled());
            let starts = entrants.map(|index| start(index, &mut rng)).collect();
            if monitor.is_cancelled() {
                return;
            }
            self.cell.race(starts, finalists, effort.hopeless, monitor);
            self.races += 1;
        }
    }
}
