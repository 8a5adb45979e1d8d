//! The search for a bootstrap replicate: K and K + 1 classes, only as deep as the test needs.

use super::cell::{Cell, SAME_MAXIMUM};
use super::entry::{Entry, FRESH_STARTS};
use super::{Effort, MOST_ROUNDS};
use crate::component::{Collapse, Searchable};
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
    mut is_settled: impl FnMut(usize, Option<f64>) -> bool,
) -> Result<Option<f64>, Collapse> {
    let effort = Effort::for_grid(None, 2, model.data.row_count());
    let mut smaller = Entry::new(Cell::new(model, null.class_count()), stream);
    let mut larger = Entry::new(Cell::new(model, null.class_count() + 1), stream);
    smaller.cell.race(vec![null.clone()], 1, f64::INFINITY, monitor);
    if smaller.cell.best().is_none() {
        smaller.race_fresh(2 * FRESH_STARTS, effort, monitor);
    }
    let parent = &smaller.cell.best().ok_or(smaller.cell.failure())?.mixture;
    larger.race_grown(parent, Effort { edited: 5, ..effort }, monitor);
    let mut stage = 0;
    loop {
        let gain = larger.cell.log_likelihood() - smaller.cell.log_likelihood();
        let statistic = (gain > -SAME_MAXIMUM).then_some(2.0 * gain.max(0.0));
        larger.behind = larger.cell.bic() - smaller.cell.bic();
        let is_spent = stage == MOST_ROUNDS || !larger.wants_to_explore(effort);
        if is_spent || is_settled(stage, statistic) || monitor.is_cancelled() {
            return Ok(statistic);
        }
        larger.explore(effort, monitor);
        if null.class_count() > 1 && smaller.idle == 0 {
            smaller.explore(effort, monitor);
        }
        stage += 1;
    }
}
