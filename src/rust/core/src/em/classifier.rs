//! The membership's part in a pass: from a block's log-densities to its posteriors and class sizes.

use crate::data::{Block, Data};
use crate::linalg::add_scaled;
use crate::membership::logit::{Logit, LogitPass};
use crate::membership::{Membership, Softmax};
use crate::simd::{self, Table};
use pulp::{Arch, Simd, WithSimd};

/// The class probabilities before the indicators are seen.
#[derive(Clone, Copy)]
pub struct Prior<'a> {
    pub membership: Membership,
    pub logit: Option<&'a Logit>,
    pub log_proportions: &'a [f64],
}

pub struct Classifier {
    arch: Arch,
    /// A block's log-densities, and then its posteriors times its weights.
    pub table: Table,
    rows: Table,
    pub logit: Option<LogitPass>,
    pub block_sizes: Vec<f64>,
    pub log_likelihood: f64,
    pub sizes: Vec<f64>,
}

impl Classifier {
    pub fn new(data: &Data, logit: Option<&Logit>, width: usize) -> Self {
        Self {
            arch: data.arch(),
            table: data.block_table(width),
            rows: data.block_table(1),
            logit: logit.map(|logit| logit.pass(data, width)),
            block_sizes: vec![0.0; width],
            log_likelihood: 0.0,
            sizes: vec![0.0; width],
        }
    }

    pub fn begin(&mut self, logit: Option<&Logit>, logits: &[f64]) {
        self.log_likelihood = 0.0;
        self.sizes.fill(0.0);
        if let (Some(logit), Some(pass)) = (logit, &mut self.logit) {
            logit.begin(logits, pass);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        add_scaled(&mut self.sizes, 1.0, &other.sizes);
        if let (Some(total), Some(part)) = (&mut self.logit, &other.logit) {
            add_scaled(&mut total.gradient, 1.0, &part.gradient);
            add_scaled(&mut total.curvature, 1.0, &part.curvature);
        }
    }

    /// After [`Self::classify`] on a block with weights.
    pub fn row_log_likelihood(&self, row: usize) -> f64 {
        self.rows.get(row, 0)
            - self.logit.as_ref().map_or(0.0, |logit| logit.normalizers.get(row, 0))
    }

    /// Applies Bayes' rule to the table, and adds the block's part to the totals.
    #[inline(never)]
    pub fn classify(&mut self, prior: Prior, block: &Block) {
        self.arch.dispatch(Classify(self, prior, block));
    }

    #[inline(always)]
    fn apply_bayes<S: Simd>(&mut self, simd: S, prior: Prior, block: &Block) {
        let (count, log_proportions) = (block.padded_rows, prior.log_proportions);
        let values = simd::tiles_mut::<S>(self.table.first_rows_mut(count));
        let rows = simd::tiles_mut::<S>(self.rows.first_rows_mut(count));
        prior.membership.complete(simd, block, log_proportions.len(), values);
        let normalizer = match (prior.logit, &mut self.logit) {
            (Some(logit), Some(pass)) => logit.add_log_odds(simd, block, pass, values),
            _ => 0.0,
        };
        self.log_likelihood +=
            Softmax { values, rows, log_proportions }.run(simd, block.weights) - normalizer;
        if let (Some(logit), Some(pass)) = (prior.logit, &mut self.logit) {
            logit.accumulate(simd, block, values, pass);
        }
        self.count(simd, block);
    }

    /// Sums the table into the class sizes.
    #[inline(always)]
    pub fn count<S: Simd>(&mut self, simd: S, block: &Block) {
        let shares = simd::tiles::<S>(self.table.rows(0..block.padded_rows));
        for (k, size) in self.block_sizes.iter_mut().enumerate() {
            let mut sum = simd::splat(simd, 0.0);
            for tile in shares.chunks_exact(self.sizes.len()) {
                sum = simd::add(simd, sum, tile[k]);
            }
            *size = simd::total(simd, sum);
        }
        add_scaled(&mut self.sizes, 1.0, &self.block_sizes);
    }
}

struct Classify<'a>(&'a mut Classifier, Prior<'a>, &'a Block<'a>);

impl WithSimd for Classify<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.apply_bayes(simd, self.1, self.2);
    }
}
