//! The trace of the inverse information times the scores' outer product, for one unrestricted normal.
//! Its parameters number half the square of the variables, so these closed forms stand in for the
//! general layer's differences.
//!
//! A row has the precision `P` of its observed variables, with zeros for the others, and the pull
//! `u = P (y - mean)`. Moves `A` and `B` of the covariance have the information
//! `tr(A P B (u u' - P / 2))`, which sums over the rows as one product of matrices.

use crate::component::gaussian::Normal;
use crate::data::{Cases, Data, Input, cluster_factor};
use crate::inference::in_shards;
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::monitor::Monitor;
use crate::simd::gaps::entry_count;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, Side};
use rayon::prelude::*;

/// The patterns of gaps, or the sets of rows, that are multiplied out together.
const BATCH: usize = 256;
/// Of a matrix with a unit diagonal. It leaves out what the data do not determine.
const RIDGE: f64 = 1e-9;

/// Of each variable by itself if the covariance is stored as a diagonal. NaN if there is none.
pub fn normal_trace(moments: &Normal, input: &Input, monitor: &Monitor) -> f64 {
    let (data, mut precision) = (Data::as_given(input), moments.covariance.clone());
    if precision.invert().is_err() {
        return f64::NAN;
    }
    let (rows, cases) =
        (Rows { data: &data, mean: &moments.mean, precision }, Cases::new(&data, input));
    let is_plain = !data.has_missing()
        && input.clusters.is_none()
        && (input.weights.is_none() || input.has_frequencies);
    if is_plain { rows.plain_trace() } else { rows.trace(&cases, monitor).unwrap_or(f64::NAN) }
}

struct Rows<'a> {
    data: &'a Data,
    mean: &'a [f64],
    precision: Symmetric,
}

impl Rows<'_> {
    fn deviation(&self, row: usize) -> Vec<f64> {
        self.data.row(row).zip(self.mean).map(|(value, mean)| value - mean).collect()
    }

    fn pull(&self, precision: &Symmetric, row: usize) -> Vec<f64> {
        let mut pull = vec![0.0; self.mean.len()];
        precision.multiply(&self.deviation(row), &mut pull);
        pull
    }

    /// For complete, independent rows it is a function of their Mahalanobis distances.
    fn plain_trace(&self) -> f64 {
        let fourth_power = |row: usize| {
            let (deviation, pull) = (self.deviation(row), self.pull(&self.precision, row));
            self.data.weight(row)
                * match self.precision.is_diagonal() {
                    true => {
                        deviation.iter().zip(pull).map(|(own, pull)| (own * pull).powi(2)).sum()
                    }
                    false => dot(&deviation, &pull).powi(2),
                }
        };
        let sum: f64 = in_shards(self.data.row_count(), |rows| rows.map(fourth_power).sum::<f64>())
            .iter()
            .sum();
        (sum / self.data.total_weight() + self.mean.len() as f64) / 2.0
    }

    /// Over the runs of rows with the same gaps: the sum of `P`, and of each of its entries times
    /// each entry of `u u' - P / 2` and of `u`.
    fn products(&self, monitor: &Monitor) -> Option<(Vec<f64>, Mat<f64>)> {
        let (dim, count) = (self.mean.len(), self.precision.entries().len());
        let all: Vec<usize> = (0..self.data.row_count()).collect();
        let runs: Vec<_> =
            all.chunk_by(|&a, &b| self.data.missing(a) == self.data.missing(b)).collect();
        let mut products = Mat::<f64>::zeros(count, count + dim + 1);
        for runs in runs.chunks(BATCH) {
            monitor.check().ok()?;
            let of_run = |run: &&[usize]| {
                let precision = self.precision.without(self.data.missing(run[0]));
                let (mut spread, mut sums) = (precision.clone(), vec![0.0; 2 * count + dim + 1]);
                let size: f64 = run.iter().map(|&row| self.data.weight(row)).sum();
                spread.scale(-0.5 * size);
                for &row in *run {
                    let pull = self.pull(&precision, row);
                    spread.add_outer(self.data.weight(row), &pull);
                    add_scaled(&mut sums[2 * count..], self.data.weight(row), &pull);
                }
                precision.write_lower((1.0, 1.0), &mut sums[..count]);
                spread.write_lower((1.0, 1.0), &mut sums[count..2 * count]);
                sums[2 * count + dim] = size;
                sums
            };
            let sums: Vec<f64> = runs.par_iter().flat_map_iter(of_run).collect();
            let sums =
                faer::MatRef::from_column_major_slice(&sums, sums.len() / runs.len(), runs.len());
            let (left, right) = sums.split_at_row(count);
            let half = right.nrows() / 2;
            let (out, right) =
                (products.as_mut().split_at_col_mut(half), right.transpose().split_at_col(half));
            let add = |out, right| matmul(out, Accum::Add, left, right, 1.0, Par::Seq);
            rayon::join(|| add(out.0, right.0), || add(out.1, right.1));
        }
        Some((products.col_as_slice(count + dim).to_vec(), products))
    }

    /// The means come first. A variance's coordinate is half of it, so that all moves are alike.
    fn information(&self, monitor: &Monitor) -> Option<Mat<f64>> {
        let (dim, entries) = (self.mean.len(), self.precision.entries());
        let (precisions, products) = self.products(monitor)?;
        let at = |i: usize, j: usize| match self.precision.is_diagonal() {
            true => (i == j).then_some(i),
            false => Some(entry_count(i.max(j)) + i.min(j)),
        };
        let product = |own: Option<usize>, other: Option<usize>| {
            own.zip(other).map_or(0.0, |pair| products[pair])
        };
        let entry = |a: usize, b: usize| match (a.checked_sub(dim), b.checked_sub(dim)) {
            _ if a < b => 0.0,
            (None, _) => at(a, b).map_or(0.0, |at| precisions[at]),
            (Some(own), None) => {
                let ((i, j), pull) = (entries[own], |j| Some(entries.len() + j));
                product(at(b, i), pull(j)) + product(at(b, j), pull(i))
            }
            (Some(own), Some(other)) => {
                let ((i, j), (k, l)) = (entries[own], entries[other]);
                let pair = |p, q| product(p, q) + product(q, p);
                pair(at(i, k), at(j, l)) + pair(at(i, l), at(j, k))
            }
        };
        Some(Mat::from_fn(dim + entries.len(), dim + entries.len(), entry))
    }

    fn add_score(&self, row: usize, weight: f64, out: &mut [f64]) {
        let mut spread = self.precision.without(self.data.missing(row));
        let (pull, mut lower) = (self.pull(&spread, row), vec![0.0; out.len() - self.mean.len()]);
        spread.add_outer(-1.0, &pull);
        spread.write_lower((-1.0, 1.0), &mut lower);
        add_scaled(out, weight, &[pull, lower].concat());
    }

    fn trace(&self, cases: &Cases, monitor: &Monitor) -> Option<f64> {
        let mut information = self.information(monitor)?;
        let size = information.nrows();
        for at in 0..size {
            // A pair of variables that no row has both of has neither information nor a score.
            let own = information[(at, at)];
            information[(at, at)] = if own == 0.0 { 1.0 } else { own * (1.0 + RIDGE) };
        }
        let factor = information.llt(Side::Lower).ok()?;
        let of_batch = |first: usize| {
            let mut scores = Mat::<f64>::zeros(size, BATCH.min(cases.set_count() - first));
            for (column, set) in
                (first..first + scores.ncols()).enumerate().take_while(|_| !monitor.is_cancelled())
            {
                for case in &cases.all[cases.set(set)] {
                    self.add_score(
                        case.stored,
                        case.weight / cases.copies(set).sqrt(),
                        scores.col_as_slice_mut(column),
                    );
                }
            }
            factor.L().solve_lower_triangular_in_place(&mut scores);
            scores.squared_norm_l2()
        };
        let sums: Vec<f64> =
            (0..cases.set_count()).into_par_iter().step_by(BATCH).map(of_batch).collect();
        Some(sums.iter().sum::<f64>() * cluster_factor(cases.cluster_count(|_| true)))
    }
}
