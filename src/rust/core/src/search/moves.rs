//! The kinds of race that a cell can run, and the order in which it explores.

use super::cell::Cell;
use super::editor::{Editor, extensions};
use crate::component::Searchable;
use crate::model::Mixture;
use crate::random::{Generator, Stream};
use rand::RngExt;
use rayon::prelude::*;

/// The usual starts in a race, which has a finalist for each so many.
pub const RACE: usize = 8;

/// Makes the start of this index from an editor's parent.
type Edit<C> = fn(&Editor<C>, usize, &mut Generator) -> Mixture<C>;

/// Where the starts of a race come from.
pub enum Move<C: Searchable> {
    /// The starts themselves, such as other models' fits.
    Borrow(Vec<Mixture<C>>),
    /// From a fit with one class fewer, one more, or that is simpler in any way.
    Grow(Mixture<C>),
    Shrink(Mixture<C>),
    Extend(Mixture<C>),
    /// From a maximum of the cell's own.
    Rearrange(Mixture<C>),
    Resize(Mixture<C>),
    /// So many fresh starts. The first is by k-means, until the cell has explored.
    Fresh(usize),
    /// Another model's fit, a split of the fit with one class fewer, and k-means.
    Glance {
        lent: Option<Mixture<C>>,
        fewer: Option<Mixture<C>>,
    },
}

impl<C: Searchable> Cell<'_, C> {
    /// Runs the `leads`, and then so many races of its own choice. Once there is a maximum to work
    /// from, fresh starts seldom beat it. The runners-up take turns as parents, to leave one basin.
    pub fn explore(&mut self, mut leads: Vec<Move<C>>, count: usize, stream: Stream) {
        leads.extend((0..count).map(|ahead| {
            let (turn, ever) = ((self.counts.idle + ahead) % 5, self.counts.explorations + ahead);
            match (self.fits.get(turn % 3).map(|fit| &fit.mixture).or(self.best()), turn) {
                (None, _) => Move::Fresh(3 * RACE),
                _ if self.is_collapsing() && ever % 3 != 1 => Move::Fresh(3 * RACE),
                _ if ever == 0 || turn == 4 => Move::Fresh(RACE),
                (Some(parent), 3) => Move::Resize(parent.clone()),
                (Some(parent), _) => Move::Rearrange(parent.clone()),
            }
        }));
        self.counts.idle += count;
        self.run(leads, stream);
        self.counts.explorations += count;
    }

    /// The races do not see each other's results, so they can run side by side.
    pub fn run(&mut self, moves: Vec<Move<C>>, stream: Stream) {
        let stream = stream.named(&self.model.component.name()).index(self.class_count);
        let (mut left, improvements) = (self.starts_left(), self.counts.improvements);
        let allowed = |own: Move<C>| {
            let count = self.start_count(&own).min(left);
            left -= count;
            (count > 0).then_some((own, count))
        };
        let races: Vec<_> = moves.into_iter().filter_map(allowed).collect();
        let race = |(at, (own, count)): (usize, (Move<C>, usize))| {
            let mut starts =
                self.starts(own, count, &mut stream.index(self.counts.races + at).generator());
            starts.truncate(count);
            starts.extend(self.given.clone().filter(|_| at == 0));
            // Starts that are collapsing lead a race, so where most do, the rest need a place too.
            self.race(starts, count.div_ceil(if self.is_collapsing() { 2 } else { RACE }))
        };
        let records: Vec<_> = races.into_par_iter().enumerate().with_max_len(1).map(race).collect();
        (self.counts.races, self.given) = (self.counts.races + records.len(), None);
        records.into_iter().for_each(|own| self.absorb(own));
        if self.counts.improvements > improvements {
            (self.counts.idle, self.counts.has_wandered) = (0, false);
        }
    }

    fn start_count(&self, own: &Move<C>) -> usize {
        match own {
            _ if self.monitor.is_cancelled() => 0,
            Move::Borrow(starts) => starts.len(),
            Move::Grow(_) | Move::Shrink(_) | Move::Extend(_) => (self.class_count + 1).max(3),
            Move::Rearrange(_) => RACE,
            Move::Resize(_) => 2 * self.class_count,
            Move::Fresh(count) => *count,
            Move::Glance { .. } => {
                if self.class_count == 1 {
                    1
                } else {
                    3
                }
            }
        }
    }

    fn starts(&self, own: Move<C>, count: usize, rng: &mut Generator) -> Vec<Mixture<C>> {
        let Self { model, class_count, monitor, .. } = *self;
        let all = (0..count).take_while(|_| !monitor.is_cancelled());
        let edit = |parent| Editor::new(model, parent, monitor);
        let fresh = |is_clustered: bool, like: Option<&Mixture<C>>, rng: &mut Generator| {
            let start = if is_clustered {
                model.clustered_start(class_count, rng)
            } else {
                model.fresh_start(class_count, rng)
            };
            model.in_shape_of(start, like.map(|like| &like.classes[0]))
        };
        let mut edited = |parent, start: Edit<C>| {
            let editor = edit(parent);
            all.clone().map(|at| start(&editor, at, rng)).collect()
        };
        match &own {
            Move::Borrow(starts) => starts[..count].to_vec(),
            Move::Grow(parent) => edited(parent, |editor, at, rng| editor.grown(at, rng)),
            Move::Shrink(parent) => edited(parent, |editor, at, _| editor.shrunk(at)),
            Move::Rearrange(parent) => edited(parent, |editor, _, rng| editor.rearranged(rng)),
            Move::Resize(parent) => edited(parent, |editor, at, rng| editor.resized(at, rng)),
            Move::Extend(simpler) => extensions(model, simpler, class_count, rng, monitor),
            Move::Fresh(_) => all
                .map(|at| {
                    fresh(at + self.counts.explorations == 0 && class_count > 1, self.best(), rng)
                })
                .collect(),
            Move::Glance { lent, fewer } => {
                let editor = fewer.as_ref().map(edit);
                let start = |at| match (at, lent, &editor) {
                    (0, Some(lent), _) => lent.clone(),
                    (0 | 1, _, Some(editor)) => {
                        editor.grown(rng.random_range(0..class_count - 1), rng)
                    }
                    _ => fresh(true, fewer.as_ref().or(lent.as_ref()), rng),
                };
                all.map(start).collect()
            }
        }
    }
}
