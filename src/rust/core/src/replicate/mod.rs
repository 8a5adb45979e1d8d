//! Simulate, refit, keep a row: the one loop behind every resampling method.

pub mod lrt;
mod population;
pub mod resample;

pub use population::{Frame, Population, Sample};

use crate::monitor::Monitor;
use crate::random::Stream;
use rayon::prelude::*;

/// The rows of replicates `0..count`, cut after the first for which `is_enough` holds. That rule
/// sees the rows in order, so where the loop stops does not depend on the thread count.
pub fn replicate<Row: Send>(
    count: usize,
    stream: Stream,
    monitor: &Monitor,
    run: impl Fn(usize, Stream, &Monitor) -> Row + Sync,
    mut is_enough: impl FnMut(&Row) -> bool,
) -> Vec<Row> {
    let (mut rows, quiet) = (Vec::new(), monitor.without_progress());
    while rows.len() < count && !monitor.is_cancelled() {
        // Batches grow, so that neither an early stop nor waiting for a batch's end wastes much.
        let end = count.min(rows.len() + (2 * rayon::current_num_threads()).max(rows.len() / 3));
        let run = |index| {
            let row = (!monitor.is_cancelled()).then(|| run(index, stream.index(index), &quiet));
            monitor.advance(1);
            row
        };
        let batch: Vec<Row> =
            (rows.len()..end).into_par_iter().with_max_len(1).filter_map(run).collect();
        for row in batch {
            let stop = is_enough(&row);
            rows.push(row);
            if stop {
                monitor.advance(count - end);
                return rows;
            }
        }
    }
    rows
}
