//! The course of a search: on samples of the rows if they are many, and then on all.

use super::cell::Cell;
use super::grid::Grid;
use crate::component::Searchable;
use crate::data::Data;
use crate::em::Control;
use crate::model::Model;
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::replicate::slices;

/// Data with over twice as many rows are searched on a sample of this size, or of
/// [`ROWS_PER_PARAMETER`] if that is larger, and then on so many times as many.
const SAMPLE_ROWS: usize = 8000;
const ROWS_PER_PARAMETER: usize = 10;
const ENLARGEMENT: usize = 12;
/// For the progress bar: the passes of a first visit. As many are taken to be left after the sweep.
const USUAL_PASSES: f64 = 80.0;

/// Partitions from which every model starts, by plain EM steps under `control`.
#[derive(Clone)]
pub struct Partitions {
    /// A class count, and each input row's class. That is counted from 1, with 0 for none.
    pub labels: Vec<(usize, Vec<usize>)>,
    pub control: Control,
}

/// Ever larger samples of many rows; none of few.
pub fn samples<C: Searchable>(
    models: &[Model<C>],
    most_classes: usize,
    stream: Stream,
) -> Vec<Data> {
    let most_parameters = models.iter().map(|model| model.parameter_count(most_classes)).max();
    let (data, rows) =
        (models[0].data, SAMPLE_ROWS.max(ROWS_PER_PARAMETER * most_parameters.unwrap_or(0)));
    let sizes = [rows, ENLARGEMENT * rows].into_iter().filter(|size| data.row_count() > 2 * size);
    sizes.map(|size| data.subsample(size, &mut stream.index(size).generator())).collect()
}

/// Adds these class counts to each grid in turn. Each starts from the maxima of the last.
pub fn search_counts<'a, C: Searchable>(
    grids: &mut [Grid<'a, C>],
    (counts, partitions): (&[usize], Option<&Partitions>),
    monitor: &'a Monitor,
) {
    let (first, last) = (grids[0].cells.len(), grids.len() - 1);
    let usual =
        |cells: &[Cell<C>]| (USUAL_PASSES * cells.iter().map(Cell::cost).sum::<f64>()) as usize;
    for grid in grids.iter_mut() {
        grid.widen(counts, monitor);
        monitor.plan(2 * usual(&grid.cells[first..]));
    }
    for level in 0..=last {
        let (earlier, [grid, ..]) = grids.split_at_mut(level) else { return };
        for places in (first..grid.cells.len())
            .step_by(grid.models.len())
            .map(|at| at..at + grid.models.len())
            .collect::<Vec<_>>()
        {
            grid.perform(places.clone().map(|at| (at, at)).collect(), |cell, at| {
                earlier.last().iter().for_each(|sampled| inherit(cell, &sampled.cells[at]));
                partitions.iter().filter(|_| level == last).for_each(|own| start_from(cell, own));
            });
            grid.sweep(places.clone());
            monitor.advance(usual(&grid.cells[places]));
        }
        let mut lent_shapes = Vec::new();
        while !grid.settings.is_rough && !monitor.is_cancelled() {
            let work = grid.round() as usize;
            monitor.plan(work);
            monitor.advance(work);
            if work == 0 && !grid.lend_shape(&mut lent_shapes) {
                grid.mend();
                break;
            }
        }
        grid.use_up_starts();
        monitor.advance(usual(&grid.cells[first..]));
    }
}

/// Climbs on more rows from a sample's best maximum, or from the next if that collapses. The
/// sample's record of starts says how sure it is.
fn inherit<C: Searchable>(cell: &mut Cell<C>, sampled: &Cell<C>) {
    cell.loosen(0.0);
    for (fit, maximum) in sampled.fits.iter().zip(&sampled.maxima) {
        if cell.best().is_none() {
            cell.climb_from(fit.mixture.clone(), maximum.count);
        }
    }
    if cell.best().is_some() || sampled.best().is_none() {
        (cell.counts.starts, cell.failures) = (sampled.counts.starts, sampled.failures.clone());
        cell.counts.sampled_singletons = sampled.singletons();
    }
}

fn start_from<C: Searchable>(cell: &mut Cell<C>, Partitions { labels, control }: &Partitions) {
    let Some((_, labels)) = labels.iter().find(|own| own.0 == cell.class_count) else { return };
    let of_class = |class| labels.iter().map(|&label| f64::from(label == class)).collect();
    let memberships =
        Vec::from_iter((1..=cell.model.membership.width(cell.class_count)).map(of_class));
    let start = Vec::from_iter(cell.model.estimate(&slices(&memberships)).ok());
    cell.given = cell.climb_all(start, *control).pop().map(|fit| fit.mixture);
    if let Some(plain) = cell.given.take_if(|_| cell.counts.starts > 0) {
        cell.climb_from(plain, 1);
    }
}
