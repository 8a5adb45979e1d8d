//! The grid of a bootstrap test: K and K + 1 classes.

use super::cell::Cell;
use super::grid::Grid;
use super::moves::Move;
use super::{Found, Settings, conclude};
use crate::component::{Collapse, Searchable};
use crate::em::{Control, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;

/// The fit with one class more than `null`, and twice its gain in log-likelihood: `None` if no
/// admissible fit has a gain. It is an error if the null model itself cannot be fitted.
///
/// A first look starts from `null` and from splits of its fit. The rounds of the queue then follow,
/// until it ends or `is_settled(rounds, statistic)`. Both class counts keep the shape of `null`.
fn search_pair<'a, C: Searchable>(
    (model, null): (&'a Model<'a, C>, &Mixture<C>),
    stream: Stream,
    monitor: &'a Monitor,
    mut is_settled: impl FnMut(usize, Option<f64>) -> bool,
) -> Result<(Cell<'a, C>, Option<f64>), Collapse> {
    let settings = Settings { keeps_shape: true, ..Settings::default() };
    let mut grid = Grid::new(std::slice::from_ref(model), settings, stream);
    grid.widen(&[null.class_count(), null.class_count() + 1], monitor);
    let [smaller, larger] = &mut grid.cells[..] else { unreachable!("there are two cells") };
    smaller.climb_from(null.clone(), 1);
    smaller.explore(Vec::new(), usize::from(smaller.best().is_none()), stream);
    larger.run(vec![Move::Grow(smaller.best().ok_or(smaller.failure())?.clone())], stream);
    larger.counts.seen[1] = smaller.counts.improvements;
    let mut rounds = 0;
    loop {
        // A start at the truth that has withstood one race is taken as the best.
        if grid.cells[0].counts.idle > 0 {
            grid.cells[0].most_starts = 0;
        }
        let gain = grid.cells[1].log_likelihood() - grid.cells[0].log_likelihood();
        let statistic = (gain > -SAME_MAXIMUM).then_some(2.0 * gain.max(0.0));
        if is_settled(rounds, statistic) || grid.round() == 0.0 {
            return Ok((grid.cells.remove(1), statistic));
        }
        rounds += 1;
    }
}

/// A bootstrap replicate's statistic: see [`search_pair`].
pub fn likelihood_ratio<C: Searchable>(
    null: (&Model<C>, &Mixture<C>),
    stream: Stream,
    monitor: &Monitor,
    is_settled: impl FnMut(usize, Option<f64>) -> bool,
) -> Result<Option<f64>, Collapse> {
    search_pair(null, stream, monitor, is_settled).map(|found| found.1)
}

/// The real data's fit with one class more than `null`, searched as a replicate's is at most.
pub fn extend<C: Searchable>(
    null: (&Model<C>, &Mixture<C>),
    stream: Stream,
    monitor: &Monitor,
) -> Result<Found<C>, Collapse> {
    let (mut larger, _) = search_pair(null, stream, monitor, |_, _| false)?;
    larger.polish(Control::accelerated(1e-10, 1000));
    Ok(conclude(&larger, None))
}
