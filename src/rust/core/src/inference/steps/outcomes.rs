//! The component of a later step: what the first step says of each row, times its outcomes.
//!
//! Within a class the continuous outcomes are a multivariate regression on the covariates, and each
//! categorical one a logit against its first level. A class packs the regressions' coefficients,
//! log standard deviations and covariances, and then the logits' coefficients.

use super::columns::{Categories, Columns, Scores};
use crate::component::{Collapse, Component, Scored, Shares, Tangent};
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, dot};
use crate::simd::{self, Tile};
use crate::structure::normalize_odds;
use pulp::Simd;
use std::collections::HashMap;

/// About the most information that a row has on a logit's coefficient.
const LOGIT_INFORMATION: f64 = 0.25;

#[derive(Clone, Default)]
pub struct Outcomes<'a> {
    /// Whether the data's columns are log-densities, to which those of the outcomes are added.
    pub has_evidence: bool,
    /// The rows for each case, less one.
    pub extra_rows: usize,
    covariates: &'a [Vec<f64>],
    scores: &'a [Scores],
    categories: &'a [Categories],
    /// Whether the continuous outcomes have only means, with variances held at 1.
    is_least_squares: bool,
    /// For each packed coordinate, whether the classes share it.
    is_shared: Vec<bool>,
    /// Each set of continuous outcomes that some case lacks, and each case's.
    gaps: Vec<Vec<bool>>,
    gaps_of_case: Vec<u32>,
}

pub struct Workspace {
    classes: Vec<Vec<f64>>,
    /// `[class][gaps]`: the precision of the observed outcomes, and their log-determinant.
    precisions: Vec<(Symmetric, f64)>,
}

#[derive(Default)]
pub struct Scratch {
    covariates: Vec<f64>,
    residuals: Vec<f64>,
    pulls: Vec<f64>,
}

impl<'a> Outcomes<'a> {
    pub fn none() -> Self {
        Self { has_evidence: true, ..Self::default() }
    }

    pub fn new(columns: &'a Columns, has_varying_slopes: bool) -> Self {
        let (terms, count) = (columns.basis.columns.len(), columns.scores.len());
        let regression = || (0..terms).map(|term| term > 0 && !has_varying_slopes);
        let logits: usize = columns.categories.iter().map(|own| own.count - 1).sum();
        let mut is_shared: Vec<bool> = (0..count).flat_map(|_| regression()).collect();
        is_shared.extend((0..count * (count + 1) / 2).map(|at| at >= count));
        is_shared.extend((0..logits).flat_map(|_| regression()));
        let (mut numbers, mut gaps) = (HashMap::new(), vec![vec![false; count]]);
        let number = |case: usize| {
            let lacking = columns.scores.iter().map(|own| own.values[case].is_nan());
            if !lacking.clone().any(|is_missing| is_missing) {
                return 0;
            }
            *numbers.entry(Vec::from_iter(lacking)).or_insert_with_key(|own| {
                gaps.push(own.clone());
                gaps.len() as u32 - 1
            })
        };
        let gaps_of_case = (0..columns.used.len()).map(number).collect();
        let (scores, categories) = (&columns.scores[..], &columns.categories[..]);
        let covariates = &columns.basis.columns;
        Self { covariates, scores, categories, is_shared, gaps, gaps_of_case, ..Self::none() }
    }

    /// The class means of complete `scores`.
    pub fn means(columns: &'a Columns, scores: &'a [Scores]) -> Self {
        Self {
            covariates: &columns.basis.columns,
            scores,
            is_least_squares: true,
            is_shared: vec![false; scores.len()],
            gaps: vec![vec![false; scores.len()]],
            gaps_of_case: vec![0; columns.used.len()],
            ..Self::none()
        }
    }

    /// A class's coefficients, its spreads, and its logits.
    fn parts<'c>(&self, class: &'c [f64]) -> [&'c [f64]; 3] {
        let count = self.scores.len();
        let (coefficients, rest) = class.split_at(count * self.covariates.len());
        let (spreads, logits) =
            rest.split_at(if self.is_least_squares { 0 } else { count * (count + 1) / 2 });
        [coefficients, spreads, logits]
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.scores.len()).flat_map(|j| (0..j).map(move |i| (i, j)))
    }

    fn covariance(&self, class: &[f64]) -> Symmetric {
        let (count, spreads) = (self.scores.len(), self.parts(class)[1]);
        let mut covariance = Symmetric::zeros(count, false);
        (0..count).for_each(|j| {
            covariance.set(j, j, spreads.get(j).map_or(1.0, |log| (2.0 * log).exp()))
        });
        for ((i, j), &value) in self.pairs().zip(spreads.iter().skip(count)) {
            covariance.set(i, j, value);
        }
        covariance
    }

    /// What a class reports, in the outcomes' own units: without covariates, only the means or the
    /// categories' probabilities.
    pub fn report(&self, class: &[f64], columns: &Columns) -> Vec<f64> {
        let ([coefficients, _, logits], terms) = (self.parts(class), columns.basis.columns.len());
        let mut out = Vec::new();
        for (coefficients, Scores { center, unit, .. }) in
            coefficients.chunks(terms).zip(self.scores)
        {
            let first = out.len();
            out.extend(columns.basis.unscale(coefficients).iter().map(|value| value * unit));
            out[first] += center;
        }
        if columns.has_covariates {
            let covariance = self.covariance(class);
            let entries = (0..self.scores.len()).map(|j| (j, j)).chain(self.pairs());
            out.extend(
                entries
                    .map(|(i, j)| covariance.at(i, j) * self.scores[i].unit * self.scores[j].unit),
            );
            out.extend(logits.chunks(terms).flat_map(|own| columns.basis.unscale(own)));
        } else if !logits.is_empty() {
            out = [&[0.0], logits].concat();
            normalize_odds(&mut out);
        }
        out
    }

    /// A row's log-density in class `k`, up to a constant. With a share, adds that much of its gradient.
    #[inline]
    fn visit(
        &self,
        work: &Workspace,
        (row, k): (usize, usize),
        scratch: &mut Scratch,
        mut gradient: Option<(f64, &mut [f64])>,
    ) -> f64 {
        let (case, Scratch { covariates, residuals, pulls }) =
            (row / (1 + self.extra_rows), scratch);
        let [coefficients, spreads, mut logits] = self.parts(&work.classes[k]);
        let (terms, count) = (self.covariates.len(), self.scores.len());
        covariates.clear();
        covariates.extend(self.covariates.iter().map(|column| column[case]));
        residuals.clear();
        for (scores, coefficients) in self.scores.iter().zip(coefficients.chunks_exact(terms)) {
            let residual = scores.values[case] - dot(coefficients, covariates);
            residuals.push(if residual.is_nan() { 0.0 } else { residual });
        }
        let (precision, log_determinant) =
            &work.precisions[k * self.gaps.len() + self.gaps_of_case[case] as usize];
        pulls.resize(count, 0.0);
        precision.multiply(residuals, pulls);
        let (mut log_density, mut slot) = (-0.5 * (log_determinant + dot(residuals, pulls)), 0);
        let mut add = |slope: f64| {
            gradient.iter_mut().for_each(|(share, out)| out[slot] += *share * slope);
            slot += 1;
        };
        pulls.iter().for_each(|pull| covariates.iter().for_each(|x| add(pull * x)));
        if !self.is_least_squares {
            (0..count).for_each(|j| {
                add((pulls[j] * pulls[j] - precision.at(j, j)) * (2.0 * spreads[j]).exp())
            });
            self.pairs().for_each(|(i, j)| add(pulls[i] * pulls[j] - precision.at(i, j)));
        }
        for Categories { levels, count } in self.categories {
            let (own, odds);
            ((own, logits), odds) = (logits.split_at((count - 1) * terms), &mut *residuals);
            odds.clear();
            odds.extend(
                [0.0].into_iter().chain(own.chunks_exact(terms).map(|own| dot(own, covariates))),
            );
            let (level, chosen) = (levels[case], levels[case].map(|level| odds[level]));
            let normalizer = normalize_odds(odds);
            log_density += chosen.map_or(0.0, |log_odds| log_odds - normalizer);
            for (other, probability) in odds.iter().enumerate().skip(1) {
                let residual = level.map_or(0.0, |level| f64::from(level == other) - probability);
                covariates.iter().for_each(|x| add(residual * x));
            }
        }
        log_density
    }

    /// About what a row of class `k` tells of each coordinate.
    fn information(&self, work: &Workspace, k: usize) -> Vec<f64> {
        let (terms, count) = (self.covariates.len(), self.scores.len());
        let precision = |j: usize| work.precisions[k * self.gaps.len()].0.at(j, j);
        let mut information: Vec<f64> =
            (0..count * terms).map(|at| precision(at / terms)).collect();
        information.extend(
            std::iter::repeat_n(2.0, count)
                .chain(self.pairs().map(|(i, j)| precision(i) * precision(j))),
        );
        information.resize(self.is_shared.len(), LOGIT_INFORMATION);
        information
    }
}

impl Component for Outcomes<'_> {
    type Class = Vec<f64>;
    type Workspace = Workspace;
    type Scratch = Scratch;

    /// Its M-step is one of scoring with a rough information.
    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, _: &Data) -> Self {
        self.clone()
    }

    fn blank_class(&self) -> Vec<f64> {
        vec![0.0; self.is_shared.len()]
    }

    fn workspace(&self, _: usize, _: usize) -> Workspace {
        Workspace { classes: Vec::new(), precisions: Vec::new() }
    }

    fn scratch(&self, _: &Data, _: usize) -> Scratch {
        Scratch::default()
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * self.is_shared.len()
    }

    fn prepare(
        &self,
        classes: &[Vec<f64>],
        _: &[f64],
        work: &mut Workspace,
    ) -> Result<f64, Collapse> {
        (work.classes, work.precisions) = (classes.to_vec(), Vec::new());
        for (class, gaps) in
            classes.iter().flat_map(|class| self.gaps.iter().map(move |gaps| (class, gaps)))
        {
            let (mut matrix, missing) =
                (self.covariance(class), || (0..gaps.len()).filter(|&j| gaps[j]));
            missing()
                .for_each(|j| (0..gaps.len()).for_each(|i| matrix.set(i, j, f64::from(i == j))));
            let log_determinant = matrix.invert().map_err(Collapse::Singular)?;
            missing().for_each(|j| matrix.set(j, j, 0.0));
            work.precisions.push((matrix, log_determinant));
        }
        Ok(0.0)
    }

    #[inline(always)]
    fn log_densities<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        match self.has_evidence {
            true => out.copy_from_slice(simd::tiles::<S>(block.values)),
            false => out.fill(simd::splat(simd, 0.0)),
        }
        let (out, width): (&mut [f64], _) = (bytemuck::cast_slice_mut(out), work.classes.len());
        for (at, row) in block.rows.clone().enumerate().filter(|_| !self.is_shared.is_empty()) {
            for k in 0..width {
                out[simd::position(size_of::<Tile<S>>() / 8, width, at, k)] +=
                    self.visit(work, (row, k), scratch, None);
            }
        }
    }

    #[inline(always)]
    fn accumulate<S: Simd>(
        &self,
        _: S,
        work: &Workspace,
        block: &Block,
        shares: Shares<S>,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        let (shares, width): (&[f64], _) = (bytemuck::cast_slice(shares.tiles), work.classes.len());
        for (k, sums) in sums.chunks_exact_mut(self.is_shared.len().max(1)).enumerate() {
            for (at, row) in block.rows.clone().enumerate() {
                let share = shares[simd::position(size_of::<Tile<S>>() / 8, width, at, k)];
                self.visit(work, (row, k), scratch, Some((share, sums)));
            }
        }
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Vec<f64>],
        next: &mut [Vec<f64>],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let mut information = vec![0.0; sums.len()];
        self.apply_information(sizes, &vec![1.0; sums.len()], &mut information, work);
        next.clone_from_slice(current);
        for tangent in self.tangents(current, current) {
            let total = |values: &[f64]| tangent.iter().map(|&(slot, _)| values[slot]).sum::<f64>();
            let (step, length) = (total(sums) / total(&information), self.is_shared.len());
            tangent.iter().for_each(|&(slot, _)| next[slot / length][slot % length] += step);
        }
        Ok(())
    }

    fn estimate(&self, _: &Data, _: &[(usize, f64)]) -> Vec<f64> {
        self.blank_class()
    }

    fn pack(&self, classes: &[Vec<f64>], out: &mut Vec<f64>) {
        out.extend(classes.iter().flatten());
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Vec<f64>]) {
        classes.iter_mut().flatten().zip(packed).for_each(|(out, &value)| *out = value);
    }

    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let of_class = |(k, &size): (usize, &f64)| {
            self.information(work, k).into_iter().map(move |own| size * own)
        };
        let information = sizes.iter().enumerate().flat_map(of_class);
        out.iter_mut().zip(step).zip(information).for_each(|((out, step), own)| *out = own * step);
    }
}

impl Scored for Outcomes<'_> {
    fn tangents(&self, estimate: &[Vec<f64>], _: &[Vec<f64>]) -> Vec<Tangent> {
        let (classes, length) = (Vec::from_iter(0..estimate.len()), self.is_shared.len());
        let of_slot = |(slot, &is_shared): (usize, &bool)| {
            let sharing = classes.chunks(if is_shared { classes.len() } else { 1 });
            sharing.map(move |own| own.iter().map(|k| (k * length + slot, 1.0)).collect())
        };
        self.is_shared.iter().enumerate().flat_map(of_slot).collect()
    }

    fn gradient(
        &self,
        sums: &[f64],
        _: &[f64],
        _: &[Vec<f64>],
        _: &mut Workspace,
        out: &mut [f64],
    ) {
        out.copy_from_slice(sums);
    }

    fn add_case_score(
        &self,
        (_, row): (&Data, usize),
        shares: &[f64],
        _: &[Vec<f64>],
        work: &mut Workspace,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) {
        for (k, out) in out.chunks_exact_mut(self.is_shared.len().max(1)).enumerate() {
            if shares[k] != 0.0 {
                self.visit(work, (row, k), scratch, Some((shares[k], out)));
            }
        }
    }
}
