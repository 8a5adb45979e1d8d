//! Classes that are regressions: a generalised linear model with the canonical link in each.
//!
//! The data's columns are the outcome, the predictors, and then any offset and number of trials.

mod density;
mod design;
mod family;
mod moves;
mod newton;
mod outcome;
mod scores;

pub use design::Design;
pub use outcome::Outcome;

use super::gaussian::Strictness;
use super::gaussian::guard::{SMALL_CLASS, THIN};
use super::{Collapse, Component, Shares};
use crate::data::{Block, Data, Scale};
use crate::linalg::{add_scaled, dot};
use crate::simd::Tile;
use density::{Kernels, Scratch};
use design::Basis;
use moves::Pooled;
use newton::Newton;
use pulp::Simd;

/// With less of the outcome's variance than this left, a regression fits exactly.
const LEAST_RESIDUAL: f64 = 1e-16;

#[derive(Clone)]
pub struct Specification {
    pub outcome: Outcome,
    pub design: Design,
    /// Whether the classes of a normal outcome have one residual variance.
    pub has_equal_variance: bool,
    pub strictness: Strictness,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub coefficients: Vec<f64>,
    /// Of the residuals; 1 unless the outcome is normal.
    pub variance: f64,
}

pub struct Regression {
    specification: Specification,
    basis: Basis,
    kernels: Kernels,
    pooled: Pooled,
    /// The outcome's.
    scale: Scale,
}

pub struct Workspace {
    /// Each class's linear predictor as a polynomial in the centred columns.
    polynomials: Vec<f64>,
    variances: Vec<f64>,
    classes: Vec<usize>,
    is_whole: bool,
    newton: Newton,
    vectors: [Vec<f64>; 2],
}

impl Regression {
    pub fn new(specification: Specification, data: &Data) -> Self {
        let basis = Basis::new(&specification.design, data);
        Self {
            kernels: Kernels::new(&specification, &basis, data),
            pooled: Pooled::new(&specification, &basis, data),
            scale: data.scales()[0].clone(),
            basis,
            specification,
        }
    }

    fn is_normal(&self) -> bool {
        self.specification.outcome == Outcome::Normal
    }

    /// The length of a class's packed coordinates.
    fn slot_count(&self) -> usize {
        self.basis.count() + usize::from(self.is_normal())
    }

    fn check_variance(&self, variance: f64, class_count: usize) -> Result<(), Collapse> {
        let floor = match self.specification.strictness {
            Strictness::Off => 0.0,
            _ if class_count == 1 => LEAST_RESIDUAL * self.scale.variance,
            _ => self.scale.rounding_variance().max(LEAST_RESIDUAL * self.scale.variance),
        };
        match self.scale.step {
            _ if variance > floor || !self.is_normal() => Ok(()),
            Some(_) if class_count > 1 => Err(Collapse::BelowResolution(0)),
            _ => Err(Collapse::Singular(0)),
        }
    }

    fn pool_variances(&self, classes: &mut [Line], sizes: &[f64]) {
        if self.specification.has_equal_variance && self.is_normal() {
            let pooled = pooled_variance(classes, sizes);
            classes.iter_mut().for_each(|class| class.variance = pooled);
        }
    }
}

fn pooled_variance(classes: &[Line], sizes: &[f64]) -> f64 {
    let sum: f64 = classes.iter().zip(sizes).map(|(class, size)| size * class.variance).sum();
    sum / sizes.iter().sum::<f64>()
}

impl Component for Regression {
    type Class = Line;
    type Workspace = Workspace;
    type Scratch = Scratch;

    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, data: &Data) -> Self {
        Self::new(self.specification.clone(), data)
    }

    fn blank_class(&self) -> Line {
        self.pooled.line.clone()
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        let variances = if self.specification.has_equal_variance { 1 } else { class_count };
        self.basis.equal.len()
            + class_count * self.basis.varying.len()
            + variances * usize::from(self.is_normal())
    }

    fn workspace(&self, class_count: usize, _: usize) -> Workspace {
        Workspace {
            polynomials: vec![0.0; class_count * self.kernels.stride()],
            variances: vec![1.0; class_count],
            classes: (0..class_count).collect(),
            is_whole: false,
            newton: Newton::new(&self.basis, class_count),
            vectors: std::array::from_fn(|_| vec![0.0; self.basis.count()]),
        }
    }

    fn scratch(&self, data: &Data, class_count: usize) -> Scratch {
        Scratch::new(data, class_count)
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * self.kernels.sum_count()
    }

    fn prepare(&self, classes: &[Line], _: &[f64], work: &mut Workspace) -> Result<f64, Collapse> {
        let polynomials = work.polynomials.chunks_exact_mut(self.kernels.stride());
        for (k, (class, polynomial)) in classes.iter().zip(polynomials).enumerate() {
            self.check_variance(class.variance, classes.len())?;
            self.kernels.write_polynomial(&self.basis, &class.coefficients, polynomial);
            work.variances[k] = class.variance;
            // Until a pass has weighed the rows, they all count alike.
            let information = &mut work.newton.classes[k].information;
            information.assign(&self.pooled.products);
            information.scale(self.pooled.weight / class.variance);
        }
        Ok(if work.is_whole { 0.0 } else { self.kernels.shared_term })
    }

    fn keep_shared_term(&self, work: &mut Workspace) {
        work.is_whole = true;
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
        self.kernels.evaluate(simd, work, block, scratch, out);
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
        self.kernels.accumulate(simd, work, block, shares.tiles, scratch, sums);
    }

    /// One Newton step, which for a normal outcome is the maximum at the current variances.
    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Line],
        next: &mut [Line],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let (newton, by_class) = (&mut work.newton, sums.chunks_exact(self.kernels.sum_count()));
        for (k, sums) in by_class.clone().enumerate() {
            let class = &mut newton.classes[k];
            self.kernels.read(&self.basis, sums, (sizes[k] * current[k].variance).recip(), class);
            class.information.add_scaled(
                newton::RIDGE * self.pooled.weight / current[k].variance,
                &self.pooled.products,
            );
        }
        newton.solve(&self.basis, sizes)?;
        if !self.is_normal() {
            newton.shorten(&self.basis, |step| self.pooled.longest_move(step));
        }
        for (k, (sums, next)) in by_class.zip(next.iter_mut()).enumerate() {
            let class = &newton.classes[k];
            next.coefficients.copy_from_slice(&current[k].coefficients);
            self.basis.advance(&mut next.coefficients, 1.0, &class.step);
            if self.is_normal() {
                let gain = 2.0 * dot(&class.gradient, &class.step)
                    - class.information.quadratic(&class.step);
                next.variance = Kernels::squares(sums) / sizes[k] - gain * current[k].variance;
            }
        }
        self.pool_variances(next, sizes);
        Ok(())
    }

    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Line {
        self.estimate_line(data, shares)
    }

    fn constrain(
        &self,
        classes: &mut [Line],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let [mean, step] = &mut work.vectors;
        let total: f64 = sizes.iter().sum();
        mean.fill(0.0);
        for (class, size) in classes.iter().zip(sizes) {
            add_scaled(mean, size / total, &class.coefficients);
        }
        for class in classes.iter_mut().filter(|_| !self.basis.equal.is_empty()) {
            step.fill(0.0);
            self.basis.equal.iter().for_each(|&i| step[i] = mean[i] - class.coefficients[i]);
            // Moving about the predictors' centres keeps a class among its rows.
            if !self.basis.equal.contains(&0) {
                self.basis.advance(&mut class.coefficients, 1.0, step);
            }
            self.basis.equal.iter().for_each(|&i| class.coefficients[i] = mean[i]);
        }
        self.pool_variances(classes, sizes);
        Ok(())
    }

    fn pack(&self, classes: &[Line], out: &mut Vec<f64>) {
        for class in classes {
            out.extend_from_slice(&class.coefficients);
            out.extend(self.is_normal().then_some(class.variance));
        }
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Line]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.slot_count())) {
            let (coefficients, variance) = packed.split_at(self.basis.count());
            class.coefficients.copy_from_slice(coefficients);
            class.variance = variance.first().copied().unwrap_or(1.0);
        }
    }

    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let (count, slots) = (self.basis.count(), self.slot_count());
        for (k, (step, out)) in
            step.chunks_exact(slots).zip(out.chunks_exact_mut(slots)).enumerate()
        {
            self.basis.coordinates(&step[..count], &mut work.vectors[0]);
            work.newton.classes[k].information.multiply(&work.vectors[0], &mut out[..count]);
            self.basis.pull_back(&mut out[..count]);
            if self.is_normal() {
                out[count] = 0.5 * step[count] / work.variances[k] / work.variances[k];
            }
            out.iter_mut().for_each(|value| *value *= sizes[k]);
        }
    }

    /// Rejects a class of a few rows that happen to lie close to a line.
    fn check(&self, classes: &[Line], sizes: &[f64]) -> Result<(), Collapse> {
        let few = SMALL_CLASS * (self.basis.varying.len() + 1) as f64;
        let thin = THIN * pooled_variance(classes, sizes);
        let is_spurious = |(class, &size): (&Line, &f64)| size < few && class.variance < thin;
        let is_strict = self.specification.strictness == Strictness::Full;
        if is_strict && classes.iter().zip(sizes).any(is_spurious) {
            Err(Collapse::Spurious)
        } else {
            Ok(())
        }
    }
}
