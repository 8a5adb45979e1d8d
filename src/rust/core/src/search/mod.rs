//! Finds the best admissible maximum for each model and class count. [`crate::policy`] decides
//! where the effort goes, and when it ends.

mod agglomerate;
mod cell;
mod editor;
mod grid;
mod k_means;
mod levels;
mod moves;
mod order;
mod pair;
mod queue;
mod race;
mod shaping;
mod starts;

pub use agglomerate::agglomerate;
pub use cell::Maximum;
pub use levels::Partitions;
pub use order::{align_classes, cheapest_assignment, order_classes, renumber};
pub use pair::{extend, likelihood_ratio};

use crate::component::{Collapse, Searchable};
use crate::em::{Climber, Control, Fit};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use cell::Cell;
use grid::Grid;
use levels::{samples, search_counts};

/// How much wider a grid is made at a time.
const ADDED_CLASSES: usize = 3;

/// What the user asks of a search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// A fixed number of starts for each model and class count.
    pub starts: Option<usize>,
    pub control: Control,
    /// Cells with fewer classes are fitted only for comparison, and cannot be the best.
    pub fewest_classes: usize,
    /// While the largest class count is the best, more are tried, up to this many.
    pub most_classes: usize,
    /// Whether a model with too many parameters for the rows is left out, if any other is left,
    /// and one with a class of stray rows does not compete.
    pub needs_support: bool,
    /// Whether a first visit to each cell will do.
    pub is_rough: bool,
    /// Whether a family that chooses its shape keeps the one that it is given.
    pub keeps_shape: bool,
    /// For a table like mclust's: the tolerance of cells that cannot win. Only BIC and ICL then count,
    /// and a cell keeps a fit that is below a simpler cell's.
    pub mclust_tolerance: Option<f64>,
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

/// Searches every model, which must share their data, at every class count, which must ascend and
/// may grow. The outcomes are by model and then by class count.
pub fn search<C: Searchable>(
    models: &[Model<C>],
    (class_counts, partitions): (&mut Vec<usize>, Option<&Partitions>),
    settings: Settings,
    stream: Stream,
    monitor: &Monitor,
) -> Vec<Found<C>> {
    let fewest = class_counts.iter().find(|&&count| count >= settings.fewest_classes);
    let is_supported =
        |model: &Model<C>| model.supports(model.parameter_count(*fewest.unwrap_or(&1)));
    let settings = Settings {
        needs_support: settings.needs_support && models.iter().any(is_supported),
        ..settings
    };
    let samples = samples(models, class_counts[class_counts.len() - 1], stream);
    let on_sample = |data| Vec::from_iter(models.iter().map(|model| model.for_data(data)));
    let on_samples: Vec<_> = samples.iter().map(on_sample).collect();
    let levels = on_samples.iter().map(Vec::as_slice).chain([models]).enumerate();
    let mut grids: Vec<_> =
        levels.map(|(at, own)| Grid::new(own, settings, stream.index(at))).collect();
    let mut added = class_counts.clone();
    while !added.is_empty() {
        search_counts(&mut grids, (&added, partitions), monitor);
        let last = class_counts[class_counts.len() - 1];
        let is_at_edge = grids[samples.len()].leader().is_some_and(|cell| cell.class_count == last);
        added = (last + 1..=settings.most_classes)
            .take(if is_at_edge { ADDED_CLASSES } else { 0 })
            .collect();
        class_counts.extend(&added);
    }
    let grid = &mut grids[samples.len()];
    let tasks = grid.histories().into_iter().enumerate().collect();
    grid.perform(tasks, |cell, history| {
        let is_minor = settings.is_rough || 2.0 * history.behind[0] >= shaping::CONTENDING;
        let tolerance =
            settings.mclust_tolerance.filter(|_| is_minor).unwrap_or(settings.control.tolerance);
        match is_minor && C::CHOOSES_SHAPE {
            true => cell.settle(cell.affordable(shaping::MINOR_ALLOWANCE)),
            false => cell.polish(Control { tolerance, ..settings.control }),
        }
    });
    let by_model =
        (0..models.len()).flat_map(|model| (model..grid.cells.len()).step_by(models.len()));
    let simpler = |at| grid.higher_simpler_cell(at).filter(|_| settings.mclust_tolerance.is_none());
    by_model.map(|at| conclude(&grid.cells[at], simpler(at))).collect()
}

/// The maximum above one start, in the best shape that the family finds from there.
pub fn climb<C: Searchable>(
    model: &Model<C>,
    start: Mixture<C>,
    control: Control,
    monitor: &Monitor,
) -> Result<Fit<C>, Collapse> {
    let mut cell = Cell::new(model, start.class_count(), monitor);
    let fit = Climber::new(model, start.class_count(), monitor).climb(start, control)?;
    if !C::CHOOSES_SHAPE {
        return Ok(fit);
    }
    cell.record(fit, 1);
    cell.reshape(true, f64::INFINITY);
    cell.polish(control);
    cell.fits.first().cloned().ok_or(cell.failure())
}

fn has_twins<C: Searchable>(model: &Model<C>, mixture: &Mixture<C>) -> bool {
    let classes = &mixture.classes;
    let are_twins =
        |a: usize, b: usize| model.component.divergence([&classes[a], &classes[b]]) < 1e-3;
    mixture.logits.is_empty() && (0..classes.len()).any(|a| (0..a).any(|b| are_twins(a, b)))
}

fn conclude<C: Searchable>(cell: &Cell<C>, simpler: Option<&Cell<C>>) -> Found<C> {
    let Cell { model, class_count, .. } = *cell;
    // A fit whose shape has more terms is no special case, whatever its model.
    let terms = |own: &Cell<C>| own.parameter_count() - own.model.parameter_count(own.class_count);
    let is_higher = |other: &Cell<C>| {
        other.log_likelihood() > cell.log_likelihood() && terms(other) <= terms(cell)
    };
    let most_fail = 3 * cell.failures.values().sum::<usize>() > cell.counts.starts;
    let mut fit = match cell.fits.first() {
        None => Err(cell.failure()),
        // If most starts collapse, the best survivor may be one class counted twice.
        Some(fit) if most_fail && has_twins(model, &fit.mixture) => Err(cell.failure()),
        Some(_) if simpler.is_some_and(is_higher) => Err(Collapse::BelowSimpler),
        Some(fit) => Ok(fit.clone()),
    };
    if let Ok(fit) = &mut fit {
        if model.has_numbered_classes() {
            model.component.settle(&mut fit.mixture.classes, None);
        } else {
            order_classes(&model.component, &mut fit.mixture);
        }
    }
    let refused =
        |(objective, why)| (model.data.bic(objective, model.parameter_count(class_count)), why);
    Found {
        competes: fit.is_err() || cell.competes(),
        set_aside: cell.set_aside.map(refused),
        maxima: cell.maxima.clone(),
        starts: cell.counts.starts,
        fit,
    }
}
