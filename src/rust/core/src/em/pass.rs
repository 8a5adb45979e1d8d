//! The E-step: log-densities, posteriors and sufficient statistics in one pass, block by block.

use crate::component::{Collapse, Component, Shares};
use crate::data::Block;
use crate::linalg::add_scaled;
use crate::membership::Softmax;
use crate::membership::logit::LogitPass;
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
    shards: Vec<Shard<C>>,
}

struct Shard<C: Component> {
    blocks: Range<usize>,
    posteriors: Table,
    rows: Table,
    scratch: C::Scratch,
    logit: Option<LogitPass>,
    block_sizes: Vec<f64>,
    log_likelihood: f64,
    sizes: Vec<f64>,
    sums: Vec<f64>,
}

/// What a pass gathered, and the workspace for the M-step.
pub struct Results<'a, C: Component> {
    pub sizes: &'a [f64],
    pub sums: &'a [f64],
    pub logit: Option<&'a mut LogitPass>,
    pub work: &'a mut C::Workspace,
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
        let work = model.component.workspace(class_count, width);
        let block_count = data.block_count();
        let shard_count = (block_count / BLOCKS_PER_SHARD).clamp(1, MOST_SHARDS);
        let shard = |index| Shard {
            blocks: index * block_count / shard_count..(index + 1) * block_count / shard_count,
            posteriors: data.block_table(width),
            rows: data.block_table(1),
            scratch: model.component.scratch(data, class_count),
            logit: model.logit.as_ref().map(|logit| logit.pass(data, class_count)),
            block_sizes: vec![0.0; width],
            log_likelihood: 0.0,
            sizes: vec![0.0; width],
            sums: vec![0.0; model.component.sum_count(class_count)],
        };
        let shards = (0..shard_count).map(shard).collect();
        Self { model, work, monitor, log_proportions: vec![0.0; width], shards }
    }

    pub fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled()
    }

    pub fn results(&mut self) -> Results<'_, C> {
        let Shard { sizes, sums, logit, .. } = &mut self.shards[0];
        Results { sizes, sums, logit: logit.as_mut(), work: &mut self.work }
    }

    pub fn prepare(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        if let Some(logit) = &self.model.logit {
            let passes = self.shards.iter_mut().filter_map(|shard| shard.logit.as_mut());
            passes.for_each(|pass| logit.begin(&mixture.logits, pass));
        } else {
            for (log, proportion) in self.log_proportions.iter_mut().zip(&mixture.proportions) {
                *log = proportion.max(f64::MIN_POSITIVE).ln();
            }
        }
        self.model.component.prepare(&mixture.classes, &mixture.proportions, &mut self.work)
    }

    /// Gathers the sufficient statistics and returns the log-likelihood.
    pub fn expect(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let shared_term = self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards } = self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        let run =
            |shard: &mut Shard<C>| model.data.arch().dispatch(Gather { kernel: &kernel, shard });
        match shards.as_mut_slice() {
            [only] => run(only),
            several => several.par_iter_mut().for_each(run),
        }
        let (first, rest) = shards.split_at_mut(1);
        for shard in rest {
            first[0].log_likelihood += shard.log_likelihood;
            add_scaled(&mut first[0].sizes, 1.0, &shard.sizes);
            add_scaled(&mut first[0].sums, 1.0, &shard.sums);
            if let (Some(total), Some(part)) = (&mut first[0].logit, &shard.logit) {
                add_scaled(&mut total.gradient, 1.0, &part.gradient);
                add_scaled(&mut total.curvature, 1.0, &part.curvature);
            }
        }
        Ok(shared_term + first[0].log_likelihood)
    }

    /// Shows each stored row's posterior to `visit`, in order.
    pub fn for_each_row(
        &mut self,
        mixture: &Mixture<C>,
        mut visit: impl FnMut(RowPosterior),
    ) -> Result<(), Collapse> {
        self.model.component.keep_shared_term(&mut self.work);
        self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards } = self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        let (data, shard) = (model.data, &mut shards[0]);
        let ones = vec![1.0; data.block_rows()];
        let mut posterior = log_proportions.clone();
        for index in (0..data.block_count()).take_while(|_| !monitor.is_cancelled()) {
            let block = Block { weights: Some(&ones), ..data.block(index) };
            data.arch().dispatch(OneBlock { kernel: &kernel, shard, block: &block });
            for (at, row) in block.rows.clone().enumerate() {
                for (k, probability) in posterior.iter_mut().enumerate() {
                    *probability = shard.posteriors.get(at, k);
                }
                visit(RowPosterior {
                    row,
                    posterior: &posterior,
                    log_likelihood: shard.rows.get(at, 0)
                        - shard.logit.as_ref().map_or(0.0, |logit| logit.normalizers.get(at, 0)),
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
    fn posteriors<S: Simd>(&self, simd: S, block: &Block, shard: &mut Shard<C>) -> f64 {
        let count = block.padded_rows;
        let values = simd::tiles_mut::<S>(shard.posteriors.first_rows_mut(count));
        let rows = simd::tiles_mut::<S>(shard.rows.first_rows_mut(count));
        self.model.component.log_densities(simd, self.work, block, &mut shard.scratch, values);
        self.model.membership.complete(simd, block, self.log_proportions.len(), values);
        let normalizer = match (&self.model.logit, &mut shard.logit) {
            (Some(logit), Some(pass)) => logit.add_log_odds(simd, block, pass, values),
            _ => 0.0,
        };
        Softmax { values, rows, log_proportions: self.log_proportions }.run(simd, block.weights)
            - normalizer
    }

    #[inline(always)]
    fn accumulate<S: Simd>(&self, simd: S, block: &Block, shard: &mut Shard<C>) {
        let count = block.padded_rows;
        let shares = simd::tiles::<S>(shard.posteriors.rows(0..count));
        let width = shard.sizes.len();
        for (k, size) in shard.block_sizes.iter_mut().enumerate() {
            let mut sum = simd::splat(simd, 0.0);
            for tile in shares.chunks_exact(width) {
                sum = simd::add(simd, sum, tile[k]);
            }
            *size = simd::total(simd, sum);
        }
        add_scaled(&mut shard.sizes, 1.0, &shard.block_sizes);
        if let (Some(logit), Some(pass)) = (&self.model.logit, &mut shard.logit) {
            logit.accumulate(simd, block, shares, pass);
        }
        let shares = Shares { tiles: shares, sizes: &shard.block_sizes };
        self.model.component.accumulate(
            simd,
            self.work,
            block,
            shares,
            &mut shard.scratch,
            &mut shard.sums,
        );
    }
}

struct Gather<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    shard: &'a mut Shard<C>,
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
    shard: &'a mut Shard<C>,
    block: &'a Block<'a>,
}

impl<C: Component> WithSimd for OneBlock<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.kernel.posteriors(simd, self.block, self.shard);
    }
}
