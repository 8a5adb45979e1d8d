//! The search for a bootstrap replicate: K and K + 1 classes, only as deep as the test needs.

use super::cell::Cell;
use super::entry::{Entry, FRESH_STARTS};
use super::{Effort, Found, MOST_ROUNDS, conclude};
use crate::component::{Collapse, Searchable};
use crate::em::{Control, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;

/// Twice the gain in log-likelihood from adding a class to the model of `null`: `None` if no
/// admissible fit has a gain, an error if the null model itself cannot be fitted.
///
/// A first look starts from `null` and from splits of its fit. Each further stage explores as
/// the search of the real data does, until it too would stop or `is_settled(stage, statistic)`.
pub fn likelihood_ratio<C: Searchable>(
    model: &Model<C>,
    null: &Mixture<C>,
    stream: Stream,
    monitor: &Monitor,
    is_settled: impl FnMut(usize, Option<f64>) -> bool,
) -> Result<Option<f64>, Collapse> {
    search_pair(model, null, stream, monitor, is_settled).map(|(statistic, _)| statistic)
}

/// The real data's fit with one class more than `null`, searched as a replicate's is at most.
pub fn extend<C: Searchable>(
    model: &Model<C>,
    null: &Mixture<C>,
    stream: Stream,
    monitor: &Monitor,
) -> Result<Found<C>, Collapse> {
    let (_, mut larger) = search_pair(model, null, stream, monitor, |_, _| false)?;
    larger.polish(Control::accelerated(1e-10, 1000), monitor);
    Ok(conclude(&larger, &[]))
}

fn search_pair<'a, C: Searchable>(
    model: &'a Model<'a, C>,
    null: &Mixture<C>,
    stream: Stream,
    monitor: &Monitor,
    mut is_settled: impl FnMut(usize, Option<f64>) -> bool,
) -> Result<(Option<f64>, Cell<'a, C>), Collapse> {
    // Both class counts keep the shape of `null`.
    let effort =
        Effort { chooses_shape: false, ..Effort::for_grid::<C>(None, 2, model.data.row_count()) };
    let mut smaller = Entry::new(Cell::new(model, null.class_count()), stream);
    let mut larger = Entry::new(Cell::new(model, null.class_count() + 1), stream);
    smaller.cell.race(vec![null.clone()], 1, f64::INFINITY, monitor);
    if smaller.cell.best().is_none() {
        smaller.race_fresh(2 * FRESH_STARTS, effort, monitor);
    }
    let parent = &smaller.cell.best().ok_or(smaller.cell.failure())?.mixture;
    larger.race_grown(parent, Effort { edited: 5, ..effort }, monitor);
    if C::CHOOSES_SHAPE {
        larger.race_clustered(effort.first_fresh, effort, monitor);
    }
    let mut stage = 0;
    loop {
        let gain = larger.cell.log_likelihood() - smaller.cell.log_likelihood();
        let statistic = (gain > -SAME_MAXIMUM).then_some(2.0 * gain.max(0.0));
        larger.behind = larger.cell.bic() - smaller.cell.bic();
        let is_spent = stage == MOST_ROUNDS || !larger.wants_to_explore(effort);
        if is_spent || is_settled(stage, statistic) || monitor.is_cancelled() {
            return Ok((statistic, larger.cell));
        }
        larger.explore(effort, monitor);
        if null.class_count() > 1 && smaller.idle == 0 {
            smaller.explore(effort, monitor);
        }
        stage += 1;
    }
}
