//! The E-step: log-densities, posteriors and sufficient statistics in one pass, block by block.
//!
//! Where the structure links rows, it needs all their densities before it can give any shares.
//! The pass then has two sweeps, and each block keeps its scratch from the first to the second.

use crate::component::{Collapse, Component, Shares};
use crate::data::Block;
use crate::linalg::add_scaled;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::simd;
use crate::structure::Tally;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use std::ops::Range;

/// A long pass is cut into shards for threads. Their number depends on the data and the model alone
/// and they are summed in order, so the thread count cannot change a result.
/// A shard takes at least about 70 microseconds, to be worth waking a thread for.
const WORK_PER_SHARD: usize = 400_000;
const FEWEST_BLOCKS_PER_SHARD: usize = 2;
const MOST_SHARDS: usize = 32;
/// This bounds the memory. Further blocks are evaluated again, which by then costs no more than
/// to fetch their scratch.
const MOST_KEPT_BLOCKS: usize = 1024;

/// Working space for passes at one class count.
pub struct Pass<'a, C: Component> {
    pub model: &'a Model<'a, C>,
    pub work: C::Workspace,
    monitor: &'a Monitor,
    shards: Vec<Shard<C>>,
    links: Option<Links>,
}

struct Shard<C: Component> {
    blocks: Range<usize>,
    tally: Tally,
    /// The last serves every block that has none of its own.
    scratches: Vec<C::Scratch>,
    sums: Vec<f64>,
}

/// What lies between the two sweeps.
struct Links {
    /// `[class][row]`: log-densities, and then posteriors.
    values: Vec<Vec<f64>>,
    cases: Tally,
}

/// What a pass gathered, and the workspace for the M-step.
pub struct Results<'a, C: Component> {
    /// The rows in each class.
    pub sizes: &'a [f64],
    pub cases: &'a Tally,
    pub sums: &'a [f64],
    pub work: &'a mut C::Workspace,
}

/// What one stored row says about the classes.
pub struct RowPosterior<'a> {
    pub row: usize,
    /// That of its unit, if it has one.
    pub posterior: &'a [f64],
    /// That of the row on its own.
    pub log_likelihood: f64,
}

impl<'a, C: Component> Pass<'a, C> {
    pub fn new(model: &'a Model<'a, C>, class_count: usize, monitor: &'a Monitor) -> Self {
        let Model { data, component, structure, membership } = model;
        let (width, block_count) = (membership.width(class_count), data.block_count());
        let worthwhile = model.pass_work(class_count) / WORK_PER_SHARD;
        let possible = block_count / FEWEST_BLOCKS_PER_SHARD;
        // A power of two divides evenly among the usual numbers of threads.
        let shard_count = 1 << worthwhile.min(possible).clamp(1, MOST_SHARDS).ilog2();
        let links = structure.links_rows().then(|| Links {
            values: vec![vec![0.0; data.row_count()]; width],
            cases: structure.tally(data.classified(), width),
        });
        let kept = if links.is_some() { MOST_KEPT_BLOCKS / shard_count } else { 1 };
        let shard = |index| {
            let blocks = index * block_count / shard_count..(index + 1) * block_count / shard_count;
            let scratches = 0..kept.min(blocks.len()).max(1);
            Shard {
                blocks,
                tally: structure.tally(data, width),
                scratches: scratches.map(|_| component.scratch(data, class_count)).collect(),
                sums: vec![0.0; component.sum_count(class_count)],
            }
        };
        let shards = (0..shard_count).map(shard).collect();
        Self { model, work: component.workspace(class_count, width), monitor, shards, links }
    }

    pub fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled()
    }

    pub fn results(&mut self) -> Results<'_, C> {
        let Shard { tally, sums, .. } = &self.shards[0];
        let cases = self.links.as_ref().map_or(tally, |links| &links.cases);
        Results { sizes: &tally.sizes, cases, sums, work: &mut self.work }
    }

    fn prepare(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let of_rows = self.shards.iter_mut().map(|shard| &mut shard.tally);
        for tally in of_rows.chain(self.links.as_mut().map(|links| &mut links.cases)) {
            tally.clear();
            self.model.structure.begin(mixture.mixing(), tally);
        }
        self.model.component.prepare(&mixture.classes, &mixture.proportions, &mut self.work)
    }

    /// The first sweep, if there is one.
    fn link(&mut self) {
        let Self { model, work, monitor, shards, links: Some(links) } = self else { return };
        let kernel = Kernel { model, work, monitor };
        let mut columns: Vec<&mut [f64]> = links.values.iter_mut().map(Vec::as_mut_slice).collect();
        let mut parts = kernel.divide(shards, &mut columns);
        in_parallel(&mut parts, |(shard, values)| kernel.write_densities(shard, values));
        if !monitor.is_cancelled() {
            model.structure.link(&mut links.values, &mut links.cases);
        }
    }

    /// Gathers the sufficient statistics and returns the log-likelihood.
    pub fn expect(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let shared_term = self.prepare(mixture)?;
        self.link();
        let Self { model, work, monitor, shards, links } = self;
        let kernel = &Kernel { model, work, monitor };
        let posteriors = links.as_ref().map(|links| links.values.as_slice());
        in_parallel(shards, |shard| {
            model.data.arch().dispatch(Gather { kernel, posteriors, shard })
        });
        let (first, rest) = shards.split_at_mut(1);
        for shard in rest {
            first[0].tally.absorb(&shard.tally);
            add_scaled(&mut first[0].sums, 1.0, &shard.sums);
        }
        Ok(shared_term + self.results().cases.log_likelihood)
    }

    /// Shows each stored row's posterior to `visit`, in order.
    pub fn for_each_row(
        &mut self,
        mixture: &Mixture<C>,
        mut visit: impl FnMut(RowPosterior),
    ) -> Result<(), Collapse> {
        self.model.component.keep_shared_term(&mut self.work);
        self.prepare(mixture)?;
        self.link();
        let Self { model, work, monitor, shards, links } = self;
        let (kernel, data, shard) = (Kernel { model, work, monitor }, model.data, &mut shards[0]);
        let (ones, width) = (vec![1.0; data.block_rows()], mixture.proportions.len());
        let mut own = vec![0.0; width];
        for index in (0..data.block_count()).take_while(|_| !monitor.is_cancelled()) {
            let block = Block { weights: Some(&ones), ..data.block(index) };
            kernel.log_densities(&block, shard, 0);
            model.structure.classify(&block, &mut shard.tally);
            for (at, row) in block.rows.clone().enumerate() {
                own.iter_mut().zip(shard.tally.table.row(at)).for_each(|(out, p)| *out = p);
                let linked = links.iter().flat_map(|links| &links.values);
                own.iter_mut().zip(linked).for_each(|(out, class)| *out = class[row]);
                let log_likelihood = shard.tally.row_log_likelihood(at);
                visit(RowPosterior { row, posterior: &own, log_likelihood });
            }
        }
        Ok(())
    }

    /// Writes the stored rows' posteriors, a column for each class, and their log-likelihoods last.
    /// The rows must not be linked.
    pub fn write_rows(
        &mut self,
        mixture: &Mixture<C>,
        mut out: Vec<&mut [f64]>,
    ) -> Result<(), Collapse> {
        self.model.component.keep_shared_term(&mut self.work);
        self.prepare(mixture)?;
        let Self { model, work, monitor, shards, .. } = self;
        let (kernel, ones) = (Kernel { model, work, monitor }, vec![1.0; model.data.block_rows()]);
        in_parallel(&mut kernel.divide(shards, &mut out), |(shard, out)| {
            for index in shard.blocks.clone().take_while(|_| !monitor.is_cancelled()) {
                let block = Block { weights: Some(&ones), ..model.data.block(index) };
                kernel.log_densities(&block, shard, 0);
                model.structure.classify(&block, &mut shard.tally);
                let mut own = out.iter_mut().map(|rest| take_first(rest, block.rows.len()));
                own.next_back().into_iter().for_each(|own| shard.tally.read_log_likelihoods(own));
                own.enumerate().for_each(|(k, own)| shard.tally.table.read_column(k, own));
            }
        });
        Ok(())
    }

    /// `[case][class]`, for the rows of [`Data::classified`](crate::data::Data::classified).
    pub fn posteriors(&mut self, mixture: &Mixture<C>) -> Result<Vec<f64>, Collapse> {
        let (data, width) = (self.model.data, mixture.proportions.len());
        let mut posteriors = vec![0.0; data.classified().row_count() * width];
        self.for_each_row(mixture, |row| {
            let own = posteriors[data.unit_of(row.row) * width..].iter_mut();
            own.zip(row.posterior).for_each(|(out, &share)| *out = share);
        })?;
        Ok(posteriors)
    }
}

fn take_first<'a>(values: &mut &'a mut [f64], count: usize) -> &'a mut [f64] {
    let first;
    (first, *values) = std::mem::take(values).split_at_mut(count);
    first
}

/// A lone task stays on this thread.
fn in_parallel<T: Send>(tasks: &mut [T], run: impl Fn(&mut T) + Send + Sync) {
    match tasks {
        [only] => run(only),
        several => several.par_iter_mut().for_each(run),
    }
}

/// What the shards share during a pass.
struct Kernel<'a, C: Component> {
    model: &'a Model<'a, C>,
    work: &'a C::Workspace,
    monitor: &'a Monitor,
}

impl<C: Component> Kernel<'_, C> {
    /// Each shard with its own rows of `columns`.
    fn divide<'s, 'c>(
        &self,
        shards: &'s mut [Shard<C>],
        columns: &mut [&'c mut [f64]],
    ) -> Vec<(&'s mut Shard<C>, Vec<&'c mut [f64]>)> {
        let with_rows = |shard: &'s mut Shard<C>| {
            let rows = shard.blocks.clone().map(|at| self.model.data.block(at).rows.len()).sum();
            (shard, columns.iter_mut().map(|rest| take_first(rest, rows)).collect())
        };
        shards.iter_mut().map(with_rows).collect()
    }

    /// Into the shard's table, by way of its scratch number `kept`.
    #[inline(never)]
    fn log_densities(&self, block: &Block, shard: &mut Shard<C>, kept: usize) {
        self.model.data.arch().dispatch(Densities { kernel: self, shard, block, kept });
    }

    fn write_densities(&self, shard: &mut Shard<C>, out: &mut [&mut [f64]]) {
        let blocks = shard.blocks.clone().take_while(|_| !self.monitor.is_cancelled());
        for (place, index) in blocks.enumerate() {
            let block = self.model.data.block(index);
            self.log_densities(&block, shard, place.min(shard.scratches.len() - 1));
            let own = out.iter_mut().map(|rest| take_first(rest, block.rows.len()));
            own.enumerate().for_each(|(k, own)| shard.tally.table.read_column(k, own));
        }
    }
}

struct Gather<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    /// From a first sweep.
    posteriors: Option<&'a [Vec<f64>]>,
    shard: &'a mut Shard<C>,
}

impl<C: Component> WithSimd for Gather<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { kernel, posteriors, shard } = self;
        let last = shard.scratches.len() - 1;
        let has_all_kept = posteriors.is_some() && shard.blocks.len() == last + 1;
        let part_rows = kernel.model.component.rows_at_once(kernel.work);
        shard.sums.fill(0.0);
        for (place, index) in shard.blocks.clone().enumerate() {
            if kernel.monitor.is_cancelled() {
                return;
            }
            let (whole, kept) = (kernel.model.data.block(index), place.min(last));
            let size = if posteriors.is_some() { whole.padded_rows } else { part_rows };
            for block in whole.parts(size) {
                if kept == last && !has_all_kept {
                    kernel.log_densities(&block, shard, kept);
                }
                let Shard { tally, scratches, sums, .. } = &mut *shard;
                if let Some(posteriors) = posteriors {
                    for (k, class) in posteriors.iter().enumerate() {
                        tally.table.write_column(k, &class[block.rows.clone()], block.weights);
                    }
                    tally.count(simd, &block);
                } else {
                    kernel.model.structure.classify(&block, tally);
                }
                let tiles = simd::tiles::<S>(tally.table.rows(0..block.padded_rows));
                let (shares, scratch) =
                    (Shares { tiles, sizes: &tally.block_sizes }, &mut scratches[kept]);
                kernel.model.component.accumulate(simd, kernel.work, &block, shares, scratch, sums);
            }
        }
    }
}

struct Densities<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    shard: &'a mut Shard<C>,
    block: &'a Block<'a>,
    kept: usize,
}

impl<C: Component> WithSimd for Densities<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { kernel, shard: Shard { tally, scratches, .. }, block, kept } = self;
        let out = simd::tiles_mut::<S>(tally.table.first_rows_mut(block.padded_rows));
        kernel.model.component.log_densities(simd, kernel.work, block, &mut scratches[kept], out);
    }
}
