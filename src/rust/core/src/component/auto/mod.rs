//! Normal classes on a latent scale, seen through each variable's recording and warp, with tails
//! for stray rows, and beside any number of categories. `docs/methods-auto.md` has the formulas.

mod density;
mod factors;
mod family;
mod moments;
mod moves;
mod reshape;
mod rows;
mod scores;
mod shape;
mod step;
mod warping;

pub use moments::Description;
pub use shape::{Kind, Shape, Term};

use super::gaussian::{self, Gaussian, Normal, Specification, Strictness, UnknownStructure};
use super::{Collapse, Component, Shares};
use crate::data::{Block, Data, Input, Scale};
use crate::latent::{Kernel, Kinds, Knots, Layout, Recording, WARP_TERMS, Warp};
use crate::linalg::Symmetric;
use crate::simd::Tile;
use density::Scratch;
use factors::Factors;
use pulp::Simd;
use rows::Rows;
use shape::{KINDS, MOST_TAILS};
use std::sync::Arc;
use step::Gradient;
use warping::Evidence;

/// The least variance on the latent scale, and the least share of it that other variables leave.
const LEAST_VARIANCE: f64 = 1e-12;
const LEAST_UNEXPLAINED: f64 = 1e-9;
/// A category's least probability is about e to this power.
const LEAST_LOGIT: f64 = -25.0;
/// Start values come from about this many rows, drawn in to so many standard deviations.
const START_ROWS: usize = 1000;
const FARTHEST_START: f64 = 5.0;
/// About a third of a megabyte.
const CACHED_VALUES: usize = 40_000;
/// For each row and variable, in pairs of multiply-adds.
const WORK_PER_WARP: usize = 60;

/// How a column is modelled.
#[derive(Clone)]
pub enum Measure {
    Latent(Recording),
    /// Unordered categories with these codes, which are independent of all else within class.
    Category(Vec<f64>),
    /// As the data's own `rounding` says. The classes are then plain normal ones, packed as the
    /// Gaussian family packs them. All columns or none are of this kind.
    Rounded,
}

struct Variable {
    column: usize,
    recording: Recording,
    knots: Knots,
    log_unit: f64,
    /// How far from 0 a start may be.
    reach: f64,
}

struct Category {
    column: usize,
    codes: Vec<f64>,
    /// Where its logits begin among a class's.
    first: usize,
}

impl Category {
    fn level(&self, code: f64) -> Option<usize> {
        Some(self.first + self.codes.iter().position(|&own| own == code)?)
    }

    fn levels(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.codes.len()
    }
}

#[derive(Clone, Debug)]
pub struct Class {
    /// On the latent scale, with the variables in the order in which they are conditioned on.
    normal: Normal,
    /// The coordinates of [`Factors`]; empty without them, or until they are found from `normal`.
    factors: Vec<f64>,
    logits: Vec<f64>,
    pub shape: Shape,
}

pub struct Auto {
    code: String,
    measures: Vec<Measure>,
    strictness: Strictness,
    variables: Vec<Variable>,
    categories: Vec<Category>,
    rows: Arc<Rows>,
    scales: Vec<Scale>,
    layout: Layout,
    kernel: Kernel,
    shape_sum_ends: Vec<usize>,
    /// The covariance structure, on unwarped latent scores. It is unrestricted under `factors`.
    gaussian: Gaussian,
    factors: Option<Factors>,
    entries: Vec<(usize, usize)>,
    parameter_cost: f64,
    stray_size: f64,
}

pub struct Workspace {
    gaussian: gaussian::Workspace,
    spare: Vec<Normal>,
    warps: Vec<Warp>,
    /// For each variable, the terms of its warp whose derivatives a pass gathers.
    warp_terms: Vec<Vec<usize>>,
    /// Whether that includes the terms that are not in use.
    wants_all_terms: bool,
    excess: Vec<[f64; 2]>,
    kinds: Vec<Kinds>,
    /// As [`Shape::layers`] gives them.
    layers: Vec<(f64, f64)>,
    log_shares: Vec<f64>,
    /// `[class][layer]`
    normals: Vec<Kernel>,
    precisions: Vec<Symmetric>,
    log_probabilities: Vec<f64>,
    gradient: Gradient,
    evidence: Vec<Evidence>,
    /// Those taken in this climb.
    steps: usize,
}

impl Auto {
    /// `code` is a covariance structure, or `F` and a number of factors. At least one of the
    /// `measures` is latent, and `data` is raw.
    pub fn new(
        code: &str,
        measures: Vec<Measure>,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        let (mut variables, mut categories) = (Vec::new(), Vec::<Category>::new());
        for (column, measure) in measures.iter().cloned().enumerate() {
            let mut add = |recording: Recording, reach| {
                let (knots, log_unit) = (Knots::new(&recording), recording.unit.ln());
                variables.push(Variable { column, recording, knots, log_unit, reach });
            };
            match measure {
                Measure::Latent(recording) => add(recording, FARTHEST_START),
                Measure::Rounded => add(Recording::stated(&data.scales()[column]), f64::INFINITY),
                Measure::Category(codes) => {
                    let first = categories.last().map_or(0, |last| last.levels().end);
                    categories.push(Category { column, codes, first });
                }
            }
        }
        variables.sort_by(|a, b| a.recording.coarseness.total_cmp(&b.recording.coarseness));
        let dim = variables.len();
        let count = code.strip_prefix('F').and_then(|count| count.parse().ok());
        let structure = Specification::named(if count.is_some() { "VVV" } else { code }, dim)?;
        let specification = Specification { strictness: Strictness::Off, ..structure };
        let gaussian = Gaussian::new(specification, &start_scores(&variables, data));
        let rows = data.own_table(|| Rows::new(data, &variables, &categories));
        let mut shape_sum_ends = vec![0];
        for (j, variable) in variables.iter().enumerate() {
            shape_sum_ends.push(shape_sum_ends[j] + 3 * (1 + variable.knots.segment_count()));
        }
        let layout = Layout {
            dim,
            exact: rows.columns.iter().take_while(|column| column.is_all_exact).count(),
            is_diagonal: gaussian.overall.covariance.is_diagonal(),
        };
        Ok(Self {
            code: code.into(),
            layout,
            kernel: Kernel::new(layout, count),
            factors: count.map(|count| Factors { dim, count }),
            entries: gaussian.overall.covariance.entries(),
            scales: data.scales().to_vec(),
            parameter_cost: data.sample_size().parameter_cost(),
            stray_size: data.stray_size(),
            measures,
            strictness,
            variables,
            categories,
            rows,
            shape_sum_ends,
            gaussian,
        })
    }

    /// The class itself, if it is a plain normal one of rounded values.
    pub fn rounded<'a>(&self, class: &'a Class) -> Option<&'a Normal> {
        matches!(self.measures[0], Measure::Rounded).then_some(&class.normal)
    }

    fn plain_class(&self, normal: Normal) -> Class {
        let logits = vec![0.0; self.level_count()];
        Class { normal, factors: Vec::new(), logits, shape: Shape::default() }
    }

    fn level_count(&self) -> usize {
        self.categories.last().map_or(0, |last| last.levels().end)
    }

    /// Where a class's packed logits begin: after its means, and its covariances or factors.
    fn first_logit(&self) -> usize {
        self.layout.dim + self.factors.map_or(self.entries.len(), Factors::length)
    }

    fn first_term(&self) -> usize {
        self.first_logit() + self.level_count()
    }

    /// The variables with two values, whose variances are not determined.
    fn binary_variables(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.layout.dim).filter(|&j| self.variables[j].recording.level_count == 2)
    }

    /// Whether the structure gives each class its own variance on each variable.
    fn has_own_variances(&self) -> bool {
        let structure = self.gaussian.structure;
        self.factors.is_none() && structure.is_entrywise(self.layout.dim) && !structure.is_shared()
    }

    fn prepare_shape(&self, shape: &Shape, work: &mut Workspace) {
        for (j, Variable { recording, knots, .. }) in self.variables.iter().enumerate() {
            let is_wanted = |&term: &usize| {
                shape.has(KINDS[term], j) || (work.wants_all_terms && KINDS[term].suits(recording))
            };
            work.warp_terms[j].splice(.., (0..WARP_TERMS).filter(is_wanted));
            work.warps[j].set(knots, shape.warp(j), &work.warp_terms[j]);
            work.excess[j] = shape.excess(j);
            work.kinds[j] = Kinds {
                exact: self.rows.columns[j].has_exact,
                intervals: recording.has_intervals(),
                excess: work.excess[j] != [0.0; 2],
            };
        }
        work.layers = shape.layers();
        work.log_shares.splice(.., work.layers.iter().map(|layer| layer.0.ln()));
    }

    fn probabilities(&self, class: &Class) -> Vec<f64> {
        self.log_probabilities(&class.logits).map(f64::exp).collect()
    }

    /// Each level's log-probability, from the logits.
    fn log_probabilities<'a>(&'a self, logits: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        self.categories.iter().flat_map(|category| {
            let own = &logits[category.levels()];
            let total = own.iter().map(|logit| logit.exp()).sum::<f64>().ln();
            own.iter().map(move |logit| logit - total)
        })
    }
}

/// Evenly spaced rows on the unwarped latent scale, with the centre for a missing value.
fn start_scores(variables: &[Variable], data: &Data) -> Data {
    let rows = || (0..data.row_count()).step_by(data.row_count().div_ceil(START_ROWS));
    let scores = |variable: &Variable| {
        let values = rows().filter_map(|row| data.row(row).nth(variable.column));
        values
            .map(|value| variable.recording.latent(value).clamp(-variable.reach, variable.reach))
            .collect()
    };
    let columns: Vec<Vec<f64>> = variables.iter().map(scores).collect();
    Data::roughly(&Input {
        columns: columns.iter().map(Vec::as_slice).collect(),
        ..Input::default()
    })
}

impl Component for Auto {
    type Class = Class;
    type Workspace = Workspace;
    type Scratch = Scratch;

    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, data: &Data) -> Self {
        Self::new(&self.code, self.measures.clone(), self.strictness, data)
            .expect("the code was read before")
    }

    fn blank_class(&self) -> Class {
        self.plain_class(self.gaussian.overall.clone())
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        let dim = self.layout.dim;
        let structure = self.gaussian.structure;
        let covariances = self
            .factors
            .map_or(structure.parameter_count(dim, class_count), Factors::parameter_count);
        let copies = if self.has_own_variances() { class_count } else { 1 };
        let undetermined = (copies * self.binary_variables().count()).min(covariances);
        class_count * (dim + self.level_count() - self.categories.len()) + covariances
            - undetermined
    }

    fn chosen_parameter_count(&self, classes: &[Class]) -> usize {
        let shape = &classes[0].shape;
        shape.0.len() + shape.scale_count() * (classes.len() - 1) - shape.scale_count()
    }

    fn workspace(&self, class_count: usize, width: usize) -> Workspace {
        let (dim, normal) = (self.layout.dim, &self.gaussian.overall);
        Workspace {
            gaussian: self.gaussian.workspace(class_count, width),
            spare: vec![normal.clone(); class_count],
            warps: self.warps(&Shape::default()),
            warp_terms: vec![Vec::new(); dim],
            wants_all_terms: false,
            excess: vec![[0.0; 2]; dim],
            kinds: vec![Kinds::default(); dim],
            layers: Vec::new(),
            log_shares: Vec::new(),
            normals: vec![self.kernel.clone(); class_count * (1 + MOST_TAILS)],
            precisions: vec![normal.covariance.clone(); class_count],
            log_probabilities: Vec::new(),
            gradient: Gradient::new(normal, class_count),
            evidence: vec![Evidence::default(); dim],
            steps: 0,
        }
    }

    fn scratch(&self, _: &Data, _: usize) -> Scratch {
        Scratch::default()
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * self.class_sum_count() + self.shape_sum_ends[self.layout.dim]
    }

    /// For a class with one tail, as most have.
    fn row_work(&self, class_count: usize) -> usize {
        2 * class_count * self.kernel.work() + WORK_PER_WARP * self.layout.dim
    }

    fn prepare(&self, classes: &[Class], _: &[f64], work: &mut Workspace) -> Result<f64, Collapse> {
        self.prepare_shape(&classes[0].shape, work);
        work.log_probabilities.clear();
        for (k, Class { normal: Normal { mean, covariance, .. }, logits, factors, .. }) in
            classes.iter().enumerate()
        {
            let precision = &mut work.precisions[k];
            precision.assign(covariance);
            let singular = |j: usize| Collapse::Singular(self.variables[j].column);
            precision.invert().map_err(singular)?;
            let has_spread = |&j: &usize| {
                let least = LEAST_VARIANCE.max(LEAST_UNEXPLAINED * covariance.at(j, j));
                precision.at(j, j) * least < 1.0 && mean[j].is_finite()
            };
            if let Some(j) = (0..mean.len()).find(|j| !has_spread(j)) {
                return Err(singular(j));
            }
            for (layer, &(_, ratio)) in work.layers.iter().enumerate() {
                match (&mut work.normals[k * work.layers.len() + layer], self.factors) {
                    (Kernel::Factored(filter), Some(own)) => {
                        own.write(factors, (mean, ratio), filter)
                    }
                    (Kernel::Dense(dense), _) => dense.set(mean, covariance, ratio),
                    (Kernel::Factored(_), None) => unreachable!("only a factor model has a filter"),
                }
            }
            work.log_probabilities.extend(self.log_probabilities(logits));
        }
        self.check_flatness(classes, &work.precisions).map(|()| 0.0)
    }

    fn rows_at_once(&self, work: &Workspace) -> usize {
        let tape = work.precisions.len() * work.layers.len() * self.kernel.lengths()[0];
        (CACHED_VALUES / tape).max(1).next_multiple_of(16)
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
        self.evaluate(simd, work, block.rows.clone(), scratch, out);
    }

    #[inline(always)]
    fn accumulate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        shares: Shares<S>,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        self.gather(simd, work, (block.rows.clone(), shares.tiles), scratch, sums);
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Class],
        next: &mut [Class],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        self.step(sums, sizes, current, next, work)?;
        self.constrain(next, sizes, work)
    }

    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Class {
        let count = self.measures.len();
        let mut recorded =
            Normal::new(vec![0.0; count], Symmetric::zeros(count, self.layout.is_diagonal));
        recorded.assign_estimate(data, shares);
        let mut class = self.unwarped(&recorded);
        self.widen(&mut class);
        let mut counts = vec![0.5; self.level_count()];
        for (levels, &(row, share)) in
            self.rows.levels.iter().flat_map(|own| shares.iter().map(move |row| (own, row)))
        {
            levels[row].iter().for_each(|&level| counts[usize::from(level)] += share);
        }
        class.logits = counts.into_iter().map(f64::ln).collect();
        class
    }

    fn constrain(
        &self,
        classes: &mut [Class],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        self.share_shape(classes);
        for (class, category) in
            (0..classes.len()).flat_map(|k| self.categories.iter().map(move |own| (k, own)))
        {
            // Logits that all move together change nothing, and could drift until they overflow.
            let logits = &mut classes[class].logits[category.levels()];
            let largest = logits.iter().copied().fold(f64::MIN, f64::max);
            logits.iter_mut().for_each(|logit| *logit = (*logit - largest).max(LEAST_LOGIT));
        }
        self.fit_structure(classes, sizes, work).map_err(|collapse| match collapse {
            Collapse::Singular(j) | Collapse::BelowResolution(j) => {
                Collapse::Singular(self.variables[j].column)
            }
            other => other,
        })
    }

    fn log_prior(&self, classes: &[Class], _: &mut Workspace) -> f64 {
        -self.parameter_cost * self.chosen_parameter_count(classes) as f64
    }

    fn pack(&self, classes: &[Class], out: &mut Vec<f64>) {
        for Class { normal, factors, logits, shape } in classes {
            match self.factors {
                Some(_) => out.extend(normal.mean.iter().chain(factors)),
                None => self.gaussian.pack(std::slice::from_ref(normal), out),
            }
            out.extend_from_slice(logits);
            shape.pack(out);
        }
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Class]) {
        let (dim, first_logit, first_term) =
            (self.layout.dim, self.first_logit(), self.first_term());
        for (packed, class) in packed.chunks_exact(packed.len() / classes.len()).zip(classes) {
            if let Some(factors) = self.factors {
                class.normal.mean.copy_from_slice(&packed[..dim]);
                class.factors.splice(.., packed[dim..first_logit].iter().copied());
                factors.imply(&class.factors, true, &mut class.normal.covariance);
            } else {
                self.gaussian
                    .unpack(&packed[..first_logit], std::slice::from_mut(&mut class.normal));
            }
            class.logits.copy_from_slice(&packed[first_logit..first_term]);
            class.shape.unpack(&packed[first_term..]);
        }
    }

    /// Only a yardstick, which is diagonal: steps have their exact gradient.
    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let (dim, slots) = (self.layout.dim, step.len() / work.precisions.len());
        for (at, (out, step)) in out.iter_mut().zip(step).enumerate() {
            let (k, slot) = (at / slots, at % slots);
            let precision = |j: usize| work.precisions[k].at(j, j);
            let per_row = match (slot.checked_sub(dim), self.factors) {
                (None, _) => precision(slot),
                _ if slot >= self.first_logit() => 0.1,
                (Some(at), None) => precision(self.entries[at].0) * precision(self.entries[at].1),
                (Some(at), Some(factors)) if at >= factors.first_scale() => 2.0,
                (Some(at), Some(Factors { count, .. })) => {
                    precision(at.checked_sub(dim * count).unwrap_or(at / count))
                }
            };
            *out = sizes[k] * per_row * step;
        }
    }

    fn begin_climb(&self, work: &mut Workspace) {
        work.steps = 0;
    }

    fn step_gradient(&self, _: &[f64], _: &[f64], out: &mut [f64], work: &mut Workspace) {
        out.copy_from_slice(&work.gradient.packed);
    }

    fn check(&self, classes: &[Class], sizes: &[f64]) -> Result<(), Collapse> {
        match classes.len() > 1 && self.strictness == Strictness::Full {
            true => self.guard(classes, sizes),
            false => Ok(()),
        }
    }
}
