//! The E-step: log-densities, posteriors and sufficient statistics in one pass, block by block.

use super::classifier::{Classifier, Prior};
use super::units::UnitPass;
use crate::component::{Collapse, Component, Shares};
use crate::data::Block;
use crate::linalg::add_scaled;
use crate::membership::logit::LogitPass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::simd;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use std::ops::Range;

/// A long pass is cut into shards for threads. Their number depends on the data and the model alone
/// and they are summed in order, so the thread count cannot change a result.
/// A shard takes at least about 70 microseconds, to be worth waking a thread for.
const WORK_PER_SHARD: usize = 400_000;
const FEWEST_BLOCKS_PER_SHARD: usize = 2;
const MOST_SHARDS: usize = 32;

/// Working space for passes at one class count.
pub struct Pass<'a, C: Component> {
    pub model: &'a Model<'a, C>,
    pub work: C::Workspace,
    monitor: &'a Monitor,
    log_proportions: Vec<f64>,
    shards: Vec<Shard<C>>,
    units: Option<UnitPass<'a>>,
}

struct Shard<C: Component> {
    blocks: Range<usize>,
    classifier: Classifier,
    scratch: C::Scratch,
    sums: Vec<f64>,
}

/// What a pass gathered, and the workspace for the M-step.
pub struct Results<'a, C: Component> {
    /// The rows in each class.
    pub sizes: &'a [f64],
    /// The units in each class, where rows share their class; otherwise `sizes`.
    pub members: &'a [f64],
    pub sums: &'a [f64],
    pub logit: Option<&'a mut LogitPass>,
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
        let (data, width) = (model.data, model.membership.width(class_count));
        let work = model.component.workspace(class_count, width);
        let block_count = data.block_count();
        let worthwhile = model.pass_work(class_count) / WORK_PER_SHARD;
        let possible = block_count / FEWEST_BLOCKS_PER_SHARD;
        // A power of two divides evenly among the usual numbers of threads.
        let shard_count = 1 << worthwhile.min(possible).clamp(1, MOST_SHARDS).ilog2();
        let shard = |index| Shard {
            blocks: index * block_count / shard_count..(index + 1) * block_count / shard_count,
            classifier: Classifier::new(data, model.logit.as_ref(), width),
            scratch: model.component.scratch(data, class_count),
            sums: vec![0.0; model.component.sum_count(class_count)],
        };
        let shards = (0..shard_count).map(shard).collect();
        let units =
            data.grouping().map(|grouping| UnitPass::new(grouping, model.logit.as_ref(), width));
        Self { model, work, monitor, log_proportions: vec![0.0; width], shards, units }
    }

    pub fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled()
    }

    pub fn results(&mut self) -> Results<'_, C> {
        let Shard { classifier: Classifier { sizes, logit, .. }, sums, .. } = &mut self.shards[0];
        let (members, logit) = match &mut self.units {
            Some(UnitPass { classifier, .. }) => (&classifier.sizes, &mut classifier.logit),
            None => (&*sizes, logit),
        };
        Results { sizes, members, sums, logit: logit.as_mut(), work: &mut self.work }
    }

    pub fn prepare(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let of_rows = self.shards.iter_mut().map(|shard| &mut shard.classifier);
        for classifier in of_rows.chain(self.units.as_mut().map(|units| &mut units.classifier)) {
            classifier.begin(self.model.logit.as_ref(), &mixture.logits);
        }
        if self.model.logit.is_none() {
            for (log, proportion) in self.log_proportions.iter_mut().zip(&mixture.proportions) {
                *log = proportion.max(f64::MIN_POSITIVE).ln();
            }
        }
        self.model.component.prepare(&mixture.classes, &mixture.proportions, &mut self.work)
    }

    /// Gathers the sufficient statistics and returns the log-likelihood.
    pub fn expect(&mut self, mixture: &Mixture<C>) -> Result<f64, Collapse> {
        let shared_term = self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards, units } = self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        if let Some(units) = units {
            kernel.classify_units(units, &mut shards[0], None);
        }
        let (kernel, units) = (&kernel, units.as_ref());
        let run =
            |shard: &mut Shard<C>| model.data.arch().dispatch(Gather { kernel, units, shard });
        match shards.as_mut_slice() {
            [only] => run(only),
            several => several.par_iter_mut().for_each(run),
        }
        let (first, rest) = shards.split_at_mut(1);
        for shard in rest {
            first[0].classifier.absorb(&shard.classifier);
            add_scaled(&mut first[0].sums, 1.0, &shard.sums);
        }
        Ok(shared_term
            + units.map_or(&first[0].classifier, |units| &units.classifier).log_likelihood)
    }

    /// Shows each stored row's posterior to `visit`, in order.
    pub fn for_each_row(
        &mut self,
        mixture: &Mixture<C>,
        mut visit: impl FnMut(RowPosterior),
    ) -> Result<(), Collapse> {
        self.model.component.keep_shared_term(&mut self.work);
        self.prepare(mixture)?;
        let Self { model, work, monitor, log_proportions, shards, units } = self;
        let kernel = Kernel { model, work, monitor, log_proportions };
        let (data, shard) = (model.data, &mut shards[0]);
        let ones = vec![1.0; data.block_rows().max(data.classified().block_rows())];
        if let Some(units) = units {
            kernel.classify_units(units, shard, Some(&ones));
        }
        let mut own = log_proportions.clone();
        for index in (0..data.block_count()).take_while(|_| !monitor.is_cancelled()) {
            let block = Block { weights: Some(&ones), ..data.block(index) };
            kernel.log_densities(&block, shard);
            shard.classifier.classify(kernel.prior(), &block);
            for (at, row) in block.rows.clone().enumerate() {
                own.iter_mut().zip(shard.classifier.table.row(at)).for_each(|(out, p)| *out = p);
                let posterior =
                    units.as_ref().map_or(&own[..], |units| units.of_unit(data.unit_of(row)));
                visit(RowPosterior {
                    row,
                    posterior,
                    log_likelihood: shard.classifier.row_log_likelihood(at),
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
    fn prior(&self) -> Prior<'_> {
        let Model { membership, logit, .. } = self.model;
        Prior {
            membership: *membership,
            logit: logit.as_ref(),
            log_proportions: self.log_proportions,
        }
    }

    #[inline(never)]
    fn log_densities(&self, block: &Block, shard: &mut Shard<C>) {
        self.model.data.arch().dispatch(Densities { kernel: self, shard, block });
    }

    fn classify_units(&self, units: &mut UnitPass, shard: &mut Shard<C>, weights: Option<&[f64]>) {
        let data = self.model.data;
        units.clear();
        for index in (0..data.block_count()).take_while(|_| !self.monitor.is_cancelled()) {
            let block = data.block(index);
            self.log_densities(&block, shard);
            units.add_log_densities(&block, &shard.classifier.table);
        }
        units.classify(self.prior(), weights);
    }
}

struct Gather<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    units: Option<&'a UnitPass<'a>>,
    shard: &'a mut Shard<C>,
}

impl<C: Component> WithSimd for Gather<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { kernel, units, shard } = self;
        shard.sums.fill(0.0);
        for index in shard.blocks.clone() {
            if kernel.monitor.is_cancelled() {
                return;
            }
            let block = kernel.model.data.block(index);
            // With units too, since a component's statistics build on its densities.
            kernel.log_densities(&block, shard);
            let Shard { classifier, scratch, sums, .. } = &mut *shard;
            if let Some(units) = units {
                units.write_shares(&block, &mut classifier.table);
                classifier.count(simd, &block);
            } else {
                classifier.classify(kernel.prior(), &block);
            }
            let tiles = simd::tiles::<S>(classifier.table.rows(0..block.padded_rows));
            let shares = Shares { tiles, sizes: &classifier.block_sizes };
            kernel.model.component.accumulate(simd, kernel.work, &block, shares, scratch, sums);
        }
    }
}

struct Densities<'a, C: Component> {
    kernel: &'a Kernel<'a, C>,
    shard: &'a mut Shard<C>,
    block: &'a Block<'a>,
}

impl<C: Component> WithSimd for Densities<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { kernel, shard: Shard { classifier, scratch, .. }, block } = self;
        let out = simd::tiles_mut::<S>(classifier.table.first_rows_mut(block.padded_rows));
        kernel.model.component.log_densities(simd, kernel.work, block, scratch, out);
    }
}
