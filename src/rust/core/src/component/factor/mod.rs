//! Normal classes with a factor structure, regressed on the given columns.
//!
//! The pass is the Gaussian family's. The M-step is one step of Fisher scoring towards the
//! moments that it gathers.

mod bounds;
mod confirmatory;
mod defined;
mod factor_scores;
mod family;
mod implied;
mod indices;
mod information;
mod least_squares;
mod moments;
mod moves;
mod saturated;
mod scorer;
mod scores;
mod settle;
mod specification;
mod standardized;
mod start;
mod stepper;
mod syntax;
mod table;
mod truth;

pub use defined::{Step, delta_method};
pub use indices::{Comparison, Group, Likelihood, NormalFit, Test, unseen_pairs};
pub use information::unidentified;
pub use least_squares::Sandwich;
pub use saturated::normal_trace;
pub use specification::{Estimator, Options, Slot, Specification};
pub use syntax::{Fault, Identification, Roles, Set, Statement, Term};
pub use table::table;
pub use truth::{Reported, Scaling};

use super::gaussian::guard::Guard;
use super::gaussian::{self, Freedom, Gaussian, Normal, Prepared, Strictness, Structure};
use super::{Collapse, Component, Shares};
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::simd::Tile;
use faer::Mat;
use implied::means_at;
use pulp::Simd;
use scorer::{Loss, Samples, Scorer, Weighted};
use start::{Guess, start};
use std::f64::consts::TAU;
use std::sync::{Arc, OnceLock};
use stepper::Stepper;

pub struct Factor {
    model: Arc<Specification>,
    strictness: Strictness,
    /// For the indicators and given columns together.
    kernel: Gaussian,
    guard: Guard,
    center: Vec<f64>,
    /// The moments and size of each known group, or of all the rows.
    samples: Vec<Normal>,
    sizes: Vec<f64>,
    /// A standard deviation that is typical of each node.
    units: Vec<f64>,
    /// The values of one class fitted to all the rows.
    base: OnceLock<Vec<f64>>,
}

#[derive(Clone)]
pub struct Class {
    /// One for each slot.
    pub values: Vec<f64>,
    /// For a start value: the moments that the class should come close to.
    target: Option<Normal>,
}

impl AsRef<[f64]> for Class {
    fn as_ref(&self) -> &[f64] {
        &self.values
    }
}

impl From<Vec<f64>> for Class {
    fn from(values: Vec<f64>) -> Self {
        Self { values, target: None }
    }
}

pub struct Workspace {
    kernel: gaussian::Workspace,
    stepper: Stepper,
    free: Vec<f64>,
    moments: Vec<Normal>,
    /// The complete-data information at the prepared parameters, once it has been asked for.
    information: Option<Mat<f64>>,
}

pub struct Scratch {
    kernel: gaussian::Scratch,
    pattern: scores::Pattern,
}

impl Factor {
    pub fn new(model: Arc<Specification>, strictness: Strictness, data: &Data) -> Self {
        let freedom = if model.is_shared { Freedom::Equal } else { Freedom::Varying };
        let structure = Structure { volume: freedom, shape: freedom, orientation: freedom };
        let (name, constraints, priors) = Default::default();
        let kernel = Gaussian::new(
            gaussian::Specification { name, structure, constraints, strictness, priors },
            data,
        );
        let (samples, sizes) = confirmatory::sample_moments(&kernel, data);
        let dim = model.indicators;
        let mut variances = Symmetric::zeros(dim, false);
        (0..dim * dim).for_each(|at| {
            variances.values_mut()[at] = samples[0].covariance.at(at / dim, at % dim)
        });
        let row = (model.tables[0].class_count(), 0);
        Self {
            guard: Guard::new(strictness, &data.scales()[..dim], &variances),
            center: data.scales().iter().map(|scale| scale.center).collect(),
            units: start(&model, row, &samples[0], Guess::PrincipalAxis).units,
            base: OnceLock::new(),
            model,
            strictness,
            kernel,
            samples,
            sizes,
        }
    }

    pub fn specification(&self) -> &Specification {
        &self.model
    }

    fn stepper(&self, class_count: usize, loss: Loss) -> Stepper {
        Stepper::new(
            Scorer::new(&self.model, class_count, loss),
            &self.units,
            self.model.options.is_bounded,
        )
    }

    /// A class's indicators and given columns together, where the latter are as in the data.
    fn joint(&self, class: &Class) -> Normal {
        class.target.clone().unwrap_or_else(|| {
            let (shape, regressions) = self.model.implied(&class.values);
            implied::joint(&shape.covariance, &regressions, &self.samples[0])
        })
    }

    /// A class's indicators alone.
    pub fn marginal(&self, class: &Class) -> Normal {
        let (joint, dim) = (self.joint(class), self.model.indicators);
        let covariances = (0..dim).flat_map(|j| &joint.covariance.row(j)[..dim]).copied().collect();
        Normal::new(joint.mean[..dim].to_vec(), Symmetric::new(dim, covariances))
    }

    /// Each class's moments of the given columns, for the information before any pass.
    fn given_moments(&self, class_count: usize) -> Vec<Normal> {
        self.samples.iter().cycle().take(class_count).cloned().collect()
    }

    fn write(&self, free: &[f64], classes: &mut [Class]) {
        let table = self.model.table(classes.len());
        for (k, class) in classes.iter_mut().enumerate() {
            table.expand(k, free, &mut class.values);
            class.target = None;
        }
    }

    /// Puts a value for each parameter at its first slot, so that sums over tied slots are right.
    fn spread(&self, by_parameter: &[f64], out: &mut [f64]) {
        let table = self.model.table(out.len() / self.model.slots.len());
        out.fill(0.0);
        table.firsts().iter().zip(by_parameter).for_each(|(&at, &value)| out[at] = value);
    }

    /// The density of the indicators given the other columns, as a normal of them all that is
    /// flat along the latter.
    fn write_density(&self, weighted: &Weighted, regressions: &Mat<f64>, out: &mut Prepared) {
        let (dim, given) = (self.model.indicators, self.model.given);
        means_at(regressions, &self.center[dim..], &mut out.offset[..dim]);
        add_scaled(&mut out.offset[..dim], -1.0, &self.center);
        for (i, row) in
            out.precision.values_mut().chunks_exact_mut(dim + given).take(dim).enumerate()
        {
            row[..dim].copy_from_slice(weighted.precision.row(i));
        }
        for j in 0..given {
            let slopes = &regressions.col_as_slice(j + 1)[..dim];
            (0..dim).for_each(|i| {
                out.precision.set(dim + j, i, -dot(slopes, weighted.precision.row(i)))
            });
            (0..=j).for_each(|l| {
                out.precision.set(dim + j, dim + l, -dot(slopes, out.precision.row(dim + l)))
            });
        }
        // The groups' equal proportions are taken out again.
        let groups = if self.model.options.is_grouped {
            self.model.tables[0].class_count() as f64
        } else {
            1.0
        };
        out.log_determinant =
            weighted.log_determinant - given as f64 * TAU.ln() - 2.0 * groups.ln();
    }

    /// Compares the prepared parameters with the moments of the last pass.
    fn compare(&self, sums: &[f64], sizes: &[f64], work: &mut Workspace) {
        self.kernel.read_moments(sums, sizes, &mut work.moments, &mut work.kernel);
        work.stepper.scorer.compare(Samples { moments: &work.moments, sizes });
    }
}

impl Component for Factor {
    type Class = Class;
    type Workspace = Workspace;
    type Scratch = Scratch;

    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, data: &Data) -> Self {
        Self::new(Arc::clone(&self.model), self.strictness, data)
    }

    fn blank_class(&self) -> Class {
        vec![0.0; self.model.slots.len()].into()
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        self.model.table(class_count).free_count()
    }

    fn workspace(&self, class_count: usize, width: usize) -> Workspace {
        Workspace {
            kernel: self.kernel.workspace(class_count, width),
            stepper: self.stepper(class_count, Loss::Likelihood),
            free: Vec::new(),
            moments: self.given_moments(class_count),
            information: None,
        }
    }

    fn scratch(&self, data: &Data, class_count: usize) -> Scratch {
        Scratch { kernel: self.kernel.scratch(data, class_count), pattern: Default::default() }
    }

    fn sum_count(&self, class_count: usize) -> usize {
        self.kernel.sum_count(class_count)
    }

    fn prepare(
        &self,
        classes: &[Class],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<f64, Collapse> {
        let scorer = &mut work.stepper.scorer;
        scorer.table().gather(classes, &mut work.free);
        scorer.move_to(&work.free).map_err(Collapse::Singular)?;
        let unknown_classes = if self.model.options.is_grouped { 1 } else { classes.len() };
        for Weighted { shape, precision, .. } in &scorer.shapes {
            self.guard.check_spread(&shape.covariance, precision, unknown_classes)?;
        }
        work.information = None;
        let write = |k, out: &mut Prepared| {
            self.write_density(scorer.shape_of(k), &scorer.regressions[k], out)
        };
        Ok(self.kernel.prepare_with(write, sizes, &mut work.kernel))
    }

    fn keep_shared_term(&self, work: &mut Workspace) {
        self.kernel.keep_shared_term(&mut work.kernel);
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
        self.kernel.log_densities(simd, &work.kernel, block, &mut scratch.kernel, out);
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
        self.kernel.accumulate(simd, &work.kernel, block, shares, &mut scratch.kernel, sums);
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        _: &[Class],
        next: &mut [Class],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        self.compare(sums, sizes, work);
        let Workspace { stepper, free, moments, .. } = work;
        stepper.step(free, Samples { moments, sizes }).ok_or(Collapse::Spurious)?;
        add_scaled(free, 1.0, &stepper.slope.em_step);
        self.write(free, next);
        Ok(())
    }

    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Class {
        Class { values: self.base().to_vec(), target: Some(self.kernel.estimate(data, shares)) }
    }

    fn constrain(
        &self,
        classes: &mut [Class],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let Workspace { stepper, free, .. } = work;
        let has_targets = classes.iter().any(|class| class.target.is_some());
        if has_targets && classes.len() == 1 {
            classes[0] = self.base().to_vec().into();
        }
        if (has_targets && classes.len() > 1) || !stepper.scorer.table().is_obeyed_by(classes, free)
        {
            *free = self.approach(classes, sizes, stepper).ok_or(Collapse::Spurious)?;
        }
        stepper.repair(free);
        self.write(free, classes);
        Ok(())
    }

    fn pack(&self, classes: &[Class], out: &mut Vec<f64>) {
        classes.iter().for_each(|class| out.extend_from_slice(&class.values));
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Class]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.model.slots.len())) {
            class.values.copy_from_slice(packed);
        }
    }

    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let scorer = &mut work.stepper.scorer;
        let information = work.information.get_or_insert_with(|| {
            let mut information = Mat::new();
            scorer.information(
                Samples { moments: &self.given_moments(sizes.len()), sizes: self.sizes_or(sizes) },
                false,
                &mut information,
            );
            information
        });
        let mut product = vec![0.0; information.nrows()];
        for (parameter, &at) in scorer.table().firsts().iter().enumerate() {
            add_scaled(&mut product, step[at], information.col_as_slice(parameter));
        }
        self.spread(&product, out);
    }

    fn begin_climb(&self, work: &mut Workspace) {
        work.stepper.forget();
    }

    fn step_gradient(&self, _: &[f64], _: &[f64], out: &mut [f64], work: &mut Workspace) {
        self.spread(&work.stepper.slope.gradient, out);
    }

    fn check(&self, classes: &[Class], sizes: &[f64]) -> Result<(), Collapse> {
        if self.model.is_shared
            || self.model.options.is_grouped
            || classes.len() == 1
            || self.strictness != Strictness::Full
        {
            return Ok(());
        }
        let given_covariates = |class: &Class| Normal {
            covariance: self.model.implied(&class.values).0.covariance,
            ..self.marginal(class)
        };
        self.guard
            .check_small_classes(&classes.iter().map(given_covariates).collect::<Vec<_>>(), sizes)
    }
}
