//! A structure's working space in a pass, and the totals that it gathers.

use crate::data::{Block, Data};
use crate::linalg::add_scaled;
use crate::simd::{self, Table};
use pulp::{Arch, Simd, WithSimd};

pub struct Tally {
    /// A block's log-densities, and then its posteriors times its weights.
    pub table: Table,
    /// The sums of that table.
    pub block_sizes: Vec<f64>,
    pub sizes: Vec<f64>,
    pub log_likelihood: f64,
    /// The structure's own sums over the cases.
    pub(super) sums: Vec<f64>,
    /// Its parameters, in the form that its kernel takes.
    pub(super) coefficients: Vec<f64>,
    /// Each row's class probabilities times its weight, where those differ by row.
    pub(super) priors: Table,
    /// Each row's log of the sum of its joint densities, and of the sum of its odds.
    pub(super) rows: Table,
    pub(super) normalizers: Table,
    arch: Arch,
}

/// A structure's vector code for one block.
pub(super) trait Kernel {
    fn run<S: Simd>(&self, simd: S, block: &Block, tally: &mut Tally);
}

impl Tally {
    pub(super) fn new(data: &Data, width: usize, sum_count: usize) -> Self {
        Self {
            table: data.block_table(width),
            block_sizes: vec![0.0; width],
            sizes: vec![0.0; width],
            log_likelihood: 0.0,
            sums: vec![0.0; sum_count],
            coefficients: Vec::new(),
            priors: data.block_table(if sum_count > 0 { width } else { 0 }),
            rows: data.block_table(1),
            normalizers: data.block_table(1),
            arch: data.arch(),
        }
    }

    pub fn clear(&mut self) {
        self.log_likelihood = 0.0;
        self.sizes.fill(0.0);
        self.sums.fill(0.0);
    }

    pub fn absorb(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        add_scaled(&mut self.sizes, 1.0, &other.sizes);
        add_scaled(&mut self.sums, 1.0, &other.sums);
    }

    /// After a block with weights has been classified.
    pub fn row_log_likelihood(&self, row: usize) -> f64 {
        self.rows.get(row, 0) - self.normalizers.get(row, 0)
    }

    /// The same for the block's first rows.
    pub fn read_log_likelihoods(&self, out: &mut [f64]) {
        let parts = self.rows.rows(0..out.len()).iter().zip(self.normalizers.rows(0..out.len()));
        out.iter_mut().zip(parts).for_each(|(out, (joint, odds))| *out = joint - odds);
    }

    /// Runs a kernel under the data's instruction set, and sums the shares that it leaves.
    pub(super) fn run(&mut self, kernel: &impl Kernel, block: &Block) {
        self.arch.dispatch(Dispatch(kernel, block, self));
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

struct Dispatch<'a, K>(&'a K, &'a Block<'a>, &'a mut Tally);

impl<K: Kernel> WithSimd for Dispatch<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(kernel, block, tally) = self;
        kernel.run(simd, block, tally);
        tally.count(simd, block);
    }
}
