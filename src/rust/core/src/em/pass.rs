//! The E-step: log-densities, posteriors and sufficient statistics in one pass, block by block.

use crate::component::{Collapse, Component, Needs};
use crate::data::Block;
use crate::linalg::add_scaled;
use crate::membership::Softmax;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::simd::{self, Table};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use std::ops::Range;

/// A large data set is cut into shards for threads. Their number depends on the data alone and
/// they are summed in order, so the thread count cannot change a result.
const BLOCKS_PER_SHARD: usize = 32;
const MOST_SHARDS: usize = 32;

/// Working space for passes at one class count.
pub struct Pass<'a, C: Component> {
    pub model: &'a Model<'a, C>,
    pub work: C::Workspace,
    monitor: &'a Monitor,
    log_proportions: Vec<f64>,
    shards: Vec<Shard>,
}

struct Shard {
    blocks: Range<usize>,
    posteriors: Table,
    rows: Table,
    scratch: Table,
    log_likelihood: f64,
    sizes: Vec<f64>,
    sums: Vec<f64>,
}

/// What one stored row says about the classes.
pub struct RowPosterior<'a> {
    pub row: usize,
    pub posterior: &'a [f64],
    pub log_likelihood: f64,
}

impl<'a, C: Component> Pass<'a, C> {
    pub fn new(model: &'a Model<'a, C>, class_count: usize, monitor: &'a Monitor) -> Self {
        let (data, width) = (model.data, model.membership.width(class_count));
        let (work, Needs { sums, scratch_columns }) = model.component.workspace(class_count, width);
        let block_count = data.block_count();
        let shard_count = (block_count / BLOCKS_PER_SHARD).clamp(1, MOST_SHARDS);
        let shard = |index| Shard {
            blocks: index * block_count / shard_count..(index + 1) * block_count / shard_count,
            posteriors: data.block_table(width),
            rows: data.block_table(1),
            scratch: data.block_table(scratch_columns),
            log_likelihood: 0.0,
            sizes: vec![0.0; width],
            sums: vec![0.0; sums],
        };
        let shards = (0..shard_count).map(shard).collect();
        Self { model, work, monitor, log_proportions: vec![0.0; width], shards }
    }

    pub fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled()
    }

    /// The expected class sizes in the last pass.
    pub fn sizes(&self) -> &[f64] {
        &self.shards[0].sizes
    }

    /// The last pass's expected class sizes and sufficient statistics, and the workspace.
    pub fn results(&mut self) -> (&[f64], &[f64], &mut C::Workspace) {
        (&self.shards[0].sizes, &self.shards[0].sums, &mut self.work)
    }

    fn prepare(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        for (log, proportion) in self.log_proportions.iter_mut().zip(&mixture.proportions) {
            *log = proportion.max(f64::MIN_POSITIVE).ln();
        }
        self.model.component.prepare(&mixture.classes, &mixture.proportions, &mut self.work)
    }

    /// Gathers the sufficient statistics and returns the log-likelihood.
    pub fn expect(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let shared_term = self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards } = self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        let run = |shard: &mut Shard| model.data.arch().dispatch(Gather { kernel: &kernel, shard });
        match shards.as_mut_slice() {
            [only] => run(only),
            several => several.par_iter_mut().for_each(run),
        }
        let (first, rest) = shards.split_at_mut(1);
        for shard in rest {
            first[0].log_likelihood += shard.log_likelihood;
            add_scaled(&mut first[0].sizes, 1.0, &shard.sizes);
            add_scaled(&mut first[0].sums, 1.0, &shard.sums);
        }
        Ok(shared_term + first[0].log_likelihood)
    }

    /// Shows each stored row's posterior to `visit`, in order.
    pub fn for_each_row(
        mut self,
        mixture: &Mixture<C>,
        mut visit: impl FnMut(RowPosterior),
    ) -> Result<(), Collapse> {
        self.model.component.keep_shared_term(&mut self.work);
        self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards } = &mut self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        let (data, shard) = (model.data, &mut shards[0]);
        let ones = vec![1.0; data.block_rows()];
        let mut posterior = log_proportions.clone();
        for index in (0..data.block_count()).take_while(|_| !monitor.is_cancelled()) {
            let block = Block { weights: Some(&ones), ..data.block(index) };
            data.arch().dispatch(OneBlock { kernel: &kernel, shard, block: &block });
            for (at, row) in (block.rows.start..block.rows.end.min(data.row_count())).enumerate() {
                for (k, probability) in posterior.iter_mut().enumerate() {
                    *probability = shard.posteriors.get(at, k);
                }
                visit(RowPosterior {
                    row,
                    posterior: &posterior,
                    log_likelihood: shard.rows.get(at, 0),
                });
            }
        }
        Ok(())
    }
}

/// What the shards share during a pass.
struct Kernel<'a, C: Component> {
    model: &'a Model<'a, C>,
    work: &'a C::Workspace,
    monitor: &'a Monitor,
    log_proportions: &'a [f64],
}

impl<C: Component> Kernel<'_, C> {
    /// Leaves a block's weighted posteriors in the shard and returns its log-likelihood.
    #[inline(always)]
    fn posteriors<S: Simd>(&self, simd: S, block: &Block, shard: &mut Shard) -> f64 {
        let count = block.rows.len();
        let values = simd::tiles_mut::<S>(shard.posteriors.first_rows_mut(count));
        let rows = simd::tiles_mut::<S>(shard.rows.first_rows_mut(count));
        let scratch = simd::tiles_mut::<S>(shard.scratch.first_rows_mut(count));
        self.model.component.log_densities(simd, self.work, block, scratch, values);
        self.model.membership.complete(simd, block, self.log_proportions.len(), values);
        let softmax = Softmax { values, rows, log_proportions: self.log_proportions };
        match block.weights {
            Some(weights) => softmax.by_row(simd, simd::tiles::<S>(weights)),
            None => softmax.unweighted(simd),
        }
    }

    #[inline(always)]
    fn accumulate<S: Simd>(&self, simd: S, block: &Block, shard: &mut Shard) {
        let count = block.rows.len();
        let shares = simd::tiles::<S>(shard.posteriors.rows(0..count));
        let scratch = simd::tiles_mut::<S>(shard.scratch.first_rows_mut(count));
        let width = shard.sizes.len();
        for (k, size) in shard.sizes.iter_mut().enumerate() {
            let mut sum = simd::splat(simd, 0.0);
            for tile in shares.chunks_exact(width) {
                sum = simd::add(simd, sum, tile[k]);
            }
            *size += simd::total(simd, sum);
        }
        self.model.component.accumulate(simd, self.work, block, shares, scratch, &mut shard.sums);
    }
}

struct Gather<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    shard: &'a mut Shard,
}

impl<C: Component> WithSimd for Gather<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { kernel, shard } = self;
        shard.log_likelihood = 0.0;
        shard.sizes.fill(0.0);
        shard.sums.fill(0.0);
        for index in shard.blocks.clone() {
            if kernel.monitor.is_cancelled() {
                return;
            }
            let block = kernel.model.data.block(index);
            shard.log_likelihood += kernel.posteriors(simd, &block, shard);
            kernel.accumulate(simd, &block, shard);
        }
    }
}

struct OneBlock<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    shard: &'a mut Shard,
    block: &'a Block<'a>,
}

impl<C: Component> WithSimd for OneBlock<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.kernel.posteriors(simd, self.block, self.shard);
    }
}
