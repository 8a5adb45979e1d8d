//! Finds the best admissible maximum for each model and class count.

mod agglomerate;
mod cell;
mod editor;
mod entry;
mod grid;
mod k_means;
mod large;
mod order;
mod pair;
mod promise;
mod shaping;
mod starts;

pub use agglomerate::agglomerate;
pub use cell::Maximum;
pub use order::{align_classes, cheapest_assignment, order_classes, renumber};
pub use pair::{extend, likelihood_ratio};

use crate::component::{Collapse, Searchable};
use crate::em::{Climber, Control, Fit, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use cell::Cell;
use grid::Grid;
use rayon::prelude::*;

/// Rounds after this many only pass improvements on, and as many again end the search.
const MOST_ROUNDS: usize = 80;

/// The passes, or the work if that is more, with which a shaped cell that cannot win ends.
const MINOR_POLISH: (usize, f64) = (3, 1e8);

/// What the user asks of a search.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// A fixed number of starts for each model and class count.
    pub starts: Option<usize>,
    pub control: Control,
    /// Cells with fewer classes are fitted only for comparison, and cannot be the best.
    pub fewest_classes: usize,
    /// Whether a model with too many parameters for the rows is left out, if any other is left,
    /// and one with a class of stray rows does not compete.
    pub needs_support: bool,
    /// Whether a first visit to each cell will do.
    pub is_rough: bool,
}

/// How hard a search tries.
#[derive(Clone, Copy, Debug)]
struct Effort {
    /// A fixed number of starts for each cell, in place of the rules below.
    starts: Option<usize>,
    /// The fresh starts with which a cell begins, besides those from one class fewer.
    first_fresh: usize,
    /// The starts in a race of ones made from a fitted mixture.
    edited: usize,
    /// The explorations in a row that may fail before a cell that cannot win stops. Any cell gets
    /// more while its best maximum is unreplicated.
    patience: usize,
    /// The most that the cell with the lowest BIC gets.
    leader_patience: usize,
    /// How far a start from a neighbour may trail the best maximum and still be run to its end.
    hopeless: f64,
    /// Whether a cell that cannot win gets a small allowance, and no extra starts when most collapse.
    is_frugal: bool,
    /// Whether such a cell gets only a glance, as where the family chooses its shape.
    chooses_shape: bool,
}

impl Effort {
    /// In a large grid the cells start from so many neighbours that, unless they could win, they
    /// need little exploration of their own.
    fn for_grid<C: Searchable>(starts: Option<usize>, cell_count: usize, row_count: usize) -> Self {
        let is_cheap = row_count < 1000;
        let usual = Self {
            starts,
            first_fresh: 8,
            edited: 8,
            patience: if is_cheap { 8 } else { 3 },
            leader_patience: 40,
            hopeless: f64::INFINITY,
            is_frugal: false,
            chooses_shape: false,
        };
        match cell_count {
            _ if C::CHOOSES_SHAPE => Self {
                first_fresh: 3,
                edited: 4,
                patience: 0,
                leader_patience: 5,
                hopeless: 8.0,
                is_frugal: true,
                chooses_shape: true,
                ..usual
            },
            ..=48 => usual,
            _ => Self {
                first_fresh: 3,
                patience: if is_cheap { 2 } else { 0 },
                leader_patience: 20,
                hopeless: 8.0,
                is_frugal: true,
                ..usual
            },
        }
    }
}

/// The result for one model and class count.
pub struct Found<C: Searchable> {
    pub fit: Result<Fit<C>, Collapse>,
    pub starts: usize,
    /// Highest first.
    pub maxima: Vec<Maximum>,
    /// The lowest BIC that the guard refused, and why.
    pub set_aside: Option<(f64, Collapse)>,
    /// False for a fit that should be chosen only if there is no other.
    pub competes: bool,
}

impl<C: Searchable> From<Result<Fit<C>, Collapse>> for Found<C> {
    /// The outcome of a single start.
    fn from(fit: Result<Fit<C>, Collapse>) -> Self {
        let maxima = fit.iter().map(|fit| Maximum { objective: fit.objective, count: 1 }).collect();
        Self { fit, starts: 1, maxima, set_aside: None, competes: true }
    }
}

/// Searches every model, which must share their data, at every class count, which must ascend.
/// The outcomes are by model and then by class count.
pub fn search<C: Searchable>(
    models: &[Model<C>],
    class_counts: &[usize],
    settings: Settings,
    stream: Stream,
    monitor: &Monitor,
) -> Vec<Found<C>> {
    let is_wanted = |count: &&usize| **count >= settings.fewest_classes;
    let fewest = *class_counts.iter().find(is_wanted).unwrap_or(&1);
    let needs_support = settings.needs_support
        && models.iter().any(|model| model.supports(model.parameter_count(fewest)));
    let settings = Settings { needs_support, ..settings };
    let cell_count = models.len() * class_counts.len();
    let effort = Effort::for_grid::<C>(settings.starts, cell_count, models[0].data.row_count());
    let plan = Plan { class_counts, settings, effort, stream, monitor };
    let mut cells = match large::sample_rows(models, class_counts) {
        Some(rows) => large::search(models, rows, plan),
        None => explore(models, plan),
    };
    let lowest = lowest_bic(&cells);
    cells.par_iter_mut().with_max_len(1).for_each(|cell| {
        match effort.chooses_shape
            && (settings.is_rough || cell.bic() >= lowest + entry::CONTENDING)
        {
            true => cell.settle(cell.affordable(MINOR_POLISH), monitor),
            false => cell.polish(settings.control, monitor),
        }
    });
    cells.iter().map(|cell| conclude(cell, &cells)).collect()
}

/// The maximum above one start, in the best shape that the family finds from there.
pub fn climb<C: Searchable>(
    model: &Model<C>,
    start: Mixture<C>,
    control: Control,
    monitor: &Monitor,
) -> Result<Fit<C>, Collapse> {
    let mut cell = Cell::new(model, start.class_count());
    let fit = Climber::new(model, start.class_count(), monitor).climb(start, control)?;
    if !C::CHOOSES_SHAPE {
        return Ok(fit);
    }
    cell.record(fit, 1);
    cell.reshape(true, f64::INFINITY, monitor);
    cell.polish(control, monitor);
    cell.best().cloned().ok_or(cell.failure())
}

/// What all parts of one search share.
#[derive(Clone, Copy)]
struct Plan<'a> {
    class_counts: &'a [usize],
    settings: Settings,
    effort: Effort,
    stream: Stream,
    monitor: &'a Monitor,
}

fn explore<'a, C: Searchable>(models: &'a [Model<'a, C>], plan: Plan<'a>) -> Vec<Cell<'a, C>> {
    let mut grid = Grid::new(models, plan);
    if plan.effort.chooses_shape {
        grid.sweep_by_promise()
    } else {
        grid.sweep()
    }
    for round in (0..2 * MOST_ROUNDS).filter(|_| !plan.settings.is_rough) {
        if !grid.round(round < MOST_ROUNDS) && !grid.lend_shape() {
            break;
        }
    }
    grid.use_up_starts();
    let mut cells: Vec<_> = grid.entries.into_iter().map(|entry| entry.cell).collect();
    if plan.effort.chooses_shape && plan.settings.starts.is_none() && !plan.settings.is_rough {
        mend_inversions(&mut cells, plan);
    }
    cells
}

fn lowest_bic<C: Searchable>(cells: &[Cell<C>]) -> f64 {
    cells.iter().map(Cell::bic).fold(f64::INFINITY, f64::min)
}

/// Starts each cell that lies below a simpler one again from that.
fn mend_inversions<C: Searchable>(cells: &mut [Cell<C>], Plan { stream, monitor, .. }: Plan) {
    let mut simplest_first: Vec<usize> = (0..cells.len()).collect();
    simplest_first.sort_by_key(|&at| cells[at].model.parameter_count(cells[at].class_count));
    for at in simplest_first {
        let Some(fit) = higher_simpler_cell(&cells[at], &*cells)
            .filter(|_| !cells[at].is_left_out())
            .and_then(Cell::best)
        else {
            continue;
        };
        let (model, class_count) = (cells[at].model, cells[at].class_count);
        let mut rng = stream.named(&model.component.name()).index(class_count).generator();
        let starts = editor::extensions(model, &fit.mixture, class_count, &mut rng, monitor);
        cells[at].race(starts, 1, f64::INFINITY, monitor);
    }
}

/// The best cell that is a special case of `cell` and yet fits better.
fn higher_simpler_cell<'c, 'a, C: Searchable>(
    cell: &Cell<C>,
    cells: impl IntoIterator<Item = &'c Cell<'a, C>>,
) -> Option<&'c Cell<'a, C>> {
    let is_special_case = |other: &&Cell<C>| {
        let has_room = other.class_count < cell.class_count && !cell.model.membership.equal;
        (has_room || other.class_count == cell.class_count)
            && other.model.component.is_nested_in(&cell.model.component)
            && cell.best().is_none_or(|fit| fit.log_prior == 0.0 || C::CHOOSES_SHAPE)
    };
    let best = cells
        .into_iter()
        .filter(is_special_case)
        .max_by(|a, b| a.objective().total_cmp(&b.objective()));
    best.filter(|other| other.objective() > cell.objective() + SAME_MAXIMUM)
}

fn has_twins<C: Searchable>(model: &Model<C>, mixture: &Mixture<C>) -> bool {
    let classes = &mixture.classes;
    let are_twins =
        |a: usize, b: usize| model.component.divergence([&classes[a], &classes[b]]) < 1e-3;
    mixture.logits.is_empty() && (0..classes.len()).any(|a| (0..a).any(|b| are_twins(a, b)))
}

fn conclude<C: Searchable>(cell: &Cell<C>, cells: &[Cell<C>]) -> Found<C> {
    let mut fit = match cell.best() {
        None => Err(cell.failure()),
        // Where real classes collapse, a class and its copy are what survives.
        Some(fit) if cell.is_collapsing() && has_twins(cell.model, &fit.mixture) => {
            Err(cell.failure())
        }
        Some(_)
            if higher_simpler_cell(cell, cells)
                .is_some_and(|other| other.log_likelihood() > cell.log_likelihood()) =>
        {
            Err(Collapse::BelowSimpler)
        }
        Some(fit) => Ok(fit.clone()),
    };
    if let Ok(fit) = &mut fit {
        if cell.model.has_numbered_classes() {
            cell.model.component.settle(&mut fit.mixture.classes, None);
        } else {
            order_classes(&cell.model.component, &mut fit.mixture);
        }
    }
    let Cell { model, class_count, starts, .. } = *cell;
    let refused =
        |(objective, why)| (model.data.bic(objective, model.parameter_count(class_count)), why);
    let has_strays = |fit: &Fit<C>| {
        fit.mixture.sizes(model.data).into_iter().fold(f64::MAX, f64::min) < model.data.stray_size()
    };
    Found {
        competes: !(cell.needs_support && fit.as_ref().is_ok_and(has_strays)),
        set_aside: cell.set_aside.map(refused),
        maxima: cell.maxima.clone(),
        fit,
        starts,
    }
}
