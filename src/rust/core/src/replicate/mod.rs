//! Simulate, refit, keep a row: the one loop behind every resampling method.

mod frame;
pub mod lrt;
mod population;
pub mod resample;
mod sample;
pub mod study;

pub use frame::{Condition, Frame, Picks, Pool};
pub use population::Population;
pub use sample::{Recorder, Sample, slices};

use crate::monitor::Monitor;
use rayon::prelude::*;
use std::ops::Range;

/// The rows of these replicates, each of which takes its random numbers by its index. Once
/// cancelled, it leaves rows out.
pub fn replicate_all<Row: Send>(
    indices: Range<usize>,
    monitor: &Monitor,
    run: impl Fn(usize, &Monitor) -> Row + Sync,
) -> Vec<Row> {
    let quiet = monitor.without_progress();
    let run = |index| {
        let row = (!monitor.is_cancelled()).then(|| run(index, &quiet));
        monitor.advance(1);
        row
    };
    indices.into_par_iter().with_max_len(1).filter_map(run).collect()
}

/// Likewise, but cut after the first row for which `is_enough` holds. That rule sees the rows in
/// order, so where the loop stops does not depend on the thread count.
pub fn replicate_until<Row: Send>(
    indices: Range<usize>,
    monitor: &Monitor,
    run: impl Fn(usize, &Monitor) -> Row + Sync,
    mut is_enough: impl FnMut(&Row) -> bool,
) -> Vec<Row> {
    let mut rows = Vec::new();
    while rows.len() < indices.len() && !monitor.is_cancelled() {
        // Batches grow, so that neither an early stop nor waiting for a batch's end wastes much.
        let start = indices.start + rows.len();
        let end = indices.end.min(start + (2 * rayon::current_num_threads()).max(rows.len() / 3));
        for row in replicate_all(start..end, monitor, &run) {
            let stop = is_enough(&row);
            rows.push(row);
            if stop {
                monitor.advance(indices.end - end);
                return rows;
            }
        }
    }
    rows
}
