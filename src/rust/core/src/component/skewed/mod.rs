//! Multivariate t and skew-normal classes: a normal class's location and scale matrix, under any of
//! its structures, with a shape. `docs/methods-skewed.md` has the formulas.

mod density;
mod family;
mod moves;
mod scores;
mod slant;
mod tail;

use super::gaussian::{self, Gaussian, Normal, Specification};
use super::{Collapse, Component, Shares};
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, add_scaled};
use crate::simd::Tile;
use crate::simd::terms::Terms;
use density::{Scratch, Sums};
use pulp::Simd;
use slant::Curvature;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Student's t. The shape is the reciprocal of the degrees of freedom.
    Tail,
    /// Skew-normal. The shape is `eta` in `2 phi(y - location; scale) Phi(eta' (y - location))`.
    Slant,
}

#[derive(Clone, Debug)]
pub struct Shaped {
    /// The location and the scale matrix.
    pub normal: Normal,
    pub shape: Vec<f64>,
}

pub struct Skewed {
    shape: Shape,
    gaussian: Gaussian,
    /// Classes that share their scale matrix share their shape.
    is_shared: bool,
    terms: Terms,
    center: Vec<f64>,
    /// The spacing of each variable's values, or 0.
    steps: Vec<f64>,
}

pub struct Workspace {
    gaussian: gaussian::Workspace,
    /// The parameters of the pass.
    normals: Vec<Normal>,
    shapes: Vec<Vec<f64>>,
    curvatures: Vec<Curvature>,
    /// Space in which to hand classes and packed steps to the Gaussian family.
    spare: Vec<Normal>,
    packed: [Vec<f64>; 2],
    pooled: Vec<f64>,
    vector: Vec<f64>,
    matrices: [Symmetric; 3],
}

impl Skewed {
    /// `specification` has no constraints or priors.
    pub fn new(shape: Shape, specification: Specification, data: &Data) -> Self {
        Self::around(shape, Gaussian::new(specification, data), data)
    }

    fn around(shape: Shape, gaussian: Gaussian, data: &Data) -> Self {
        let products = gaussian.overall.covariance.entries();
        Self {
            shape,
            is_shared: gaussian.structure.is_shared(),
            terms: Terms { columns: gaussian.dim(), products },
            center: data.scales().iter().map(|scale| scale.center).collect(),
            steps: data.scales().iter().map(|scale| scale.step.unwrap_or(0.0)).collect(),
            gaussian,
        }
    }

    fn dim(&self) -> usize {
        self.terms.columns
    }

    fn shape_count(&self) -> usize {
        if self.shape == Shape::Tail { 1 } else { self.dim() }
    }

    /// The length of a class's packed coordinates.
    fn slot_count(&self) -> usize {
        self.terms.count() + self.shape_count()
    }

    /// A class's mean and covariance. A t class may have none, so its own parameters stand in.
    fn moments(&self, class: &Shaped) -> Normal {
        match self.shape {
            Shape::Tail => class.normal.clone(),
            Shape::Slant => slant::moments(class),
        }
    }

    /// The EM step for the scale matrix about the current location, by Fisher's identity.
    fn update_scale(&self, sums: &Sums, size: f64, class: &mut Normal, work: &mut [Symmetric; 3]) {
        let [gradient, change, scratch] = work;
        gradient.assign_lower(sums.scale);
        class.covariance.sandwich(gradient, change, scratch);
        class.covariance.add_scaled(size.recip(), change);
    }
}

impl Component for Skewed {
    type Class = Shaped;
    type Workspace = Workspace;
    type Scratch = Scratch;

    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, data: &Data) -> Self {
        Self::around(self.shape, self.gaussian.for_data(data), data)
    }

    fn blank_class(&self) -> Shaped {
        Shaped { normal: self.gaussian.overall.clone(), shape: vec![0.0; self.shape_count()] }
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        self.gaussian.parameter_count(class_count)
            + self.shape_count() * if self.is_shared { 1 } else { class_count }
    }

    fn workspace(&self, class_count: usize, width: usize) -> Workspace {
        let Shaped { normal, shape } = self.blank_class();
        Workspace {
            gaussian: self.gaussian.workspace(class_count, width),
            normals: vec![normal.clone(); class_count],
            shapes: vec![shape; class_count],
            curvatures: vec![Curvature::expected(0.0); class_count],
            packed: std::array::from_fn(|_| vec![0.0; class_count * self.terms.count()]),
            pooled: vec![0.0; self.sum_count(1)],
            vector: vec![0.0; self.dim()],
            matrices: std::array::from_fn(|_| normal.covariance.clone()),
            spare: vec![normal; class_count],
        }
    }

    fn scratch(&self, _: &Data, class_count: usize) -> Scratch {
        Scratch::new(self, class_count)
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * (self.slot_count() + density::EXTRA_SUMS)
    }

    fn prepare(
        &self,
        classes: &[Shaped],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<f64, Collapse> {
        for (k, class) in classes.iter().enumerate() {
            copy_normal(&class.normal, &mut work.normals[k]);
            work.shapes[k].copy_from_slice(&class.shape);
            if self.shape == Shape::Slant {
                work.curvatures[k] = Curvature::expected(slant::square(class));
            }
        }
        self.gaussian.prepare(&work.normals, sizes, &mut work.gaussian)?;
        if let ([only], Shape::Tail) = (classes, self.shape) {
            // Unlike a normal class, a lone t class can shrink onto tied scores.
            let (precision, _) = work.gaussian.precision(0);
            self.gaussian.guard.check_spread(&only.normal.covariance, precision, 2)?;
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
        self.evaluate(simd, work, block, scratch, out);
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
        self.gather(simd, (work, block), shares, scratch, sums);
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Shaped],
        next: &mut [Shaped],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let by_class = sums.chunks_exact(self.sum_count(1));
        work.pooled.fill(0.0);
        by_class.clone().for_each(|sums| add_scaled(&mut work.pooled, 1.0, sums));
        let pooled = (Sums::read(self, &work.pooled), sizes.iter().sum());
        for (k, (sums, next)) in by_class.zip(next.iter_mut()).enumerate() {
            let own = (Sums::read(self, sums), sizes[k]);
            let for_shape = if self.is_shared { &pooled } else { &own };
            copy_normal(&current[k].normal, &mut next.normal);
            self.update_scale(&own.0, sizes[k], &mut next.normal, &mut work.matrices);
            match self.shape {
                Shape::Tail => tail::step([&own, for_shape], &current[k], next, &mut work.vector),
                Shape::Slant => {
                    work.curvatures[k] =
                        slant::step([&own, for_shape], &current[k], next, &mut work.vector);
                }
            }
        }
        self.constrain(next, sizes, work)
    }

    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Shaped {
        let moments = self.gaussian.estimate(data, shares);
        match self.shape {
            Shape::Tail => tail::start(moments),
            Shape::Slant => {
                let direction = slant::Skewness::new(data, shares, &moments).direction;
                slant::with_moments(moments, &direction, slant::CLEAR)
            }
        }
    }

    fn constrain(
        &self,
        classes: &mut [Shaped],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let swap = |classes: &mut [Shaped], spare: &mut [Normal]| {
            let pairs = classes.iter_mut().zip(spare);
            pairs.for_each(|(class, spare)| std::mem::swap(&mut class.normal, spare));
        };
        swap(classes, &mut work.spare);
        let fitted = self.gaussian.constrain(&mut work.spare, sizes, &mut work.gaussian);
        swap(classes, &mut work.spare);
        fitted?;
        if self.is_shared && classes.iter().any(|class| class.shape != classes[0].shape) {
            let (mean, total) = (&mut work.vector[..self.shape_count()], sizes.iter().sum::<f64>());
            mean.fill(0.0);
            for (class, size) in classes.iter().zip(sizes) {
                add_scaled(mean, size / total, &class.shape);
            }
            classes.iter_mut().for_each(|class| class.shape.copy_from_slice(mean));
        }
        classes.iter_mut().for_each(match self.shape {
            Shape::Tail => tail::bound,
            Shape::Slant => slant::bound,
        });
        Ok(())
    }

    fn pack(&self, classes: &[Shaped], out: &mut Vec<f64>) {
        for class in classes {
            self.gaussian.pack(std::slice::from_ref(&class.normal), out);
            out.extend_from_slice(&class.shape);
        }
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Shaped]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.slot_count())) {
            let (normal, shape) = packed.split_at(self.terms.count());
            self.gaussian.unpack(normal, std::slice::from_mut(&mut class.normal));
            class.shape.copy_from_slice(shape);
        }
    }

    /// The location, the scale and the shape each have a block of their own.
    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let (count, slots) = (self.terms.count(), self.slot_count());
        let [normal_step, normal_out] = &mut work.packed;
        normal_step.clear();
        step.chunks_exact(slots).for_each(|step| normal_step.extend_from_slice(&step[..count]));
        self.gaussian.apply_information(sizes, normal_step, normal_out, &mut work.gaussian);
        for (k, (step, out)) in
            step.chunks_exact(slots).zip(out.chunks_exact_mut(slots)).enumerate()
        {
            out[..count].copy_from_slice(&normal_out[k * count..][..count]);
            let shape = &work.shapes[k];
            match self.shape {
                Shape::Tail => {
                    out[count] = sizes[k] * tail::information(shape[0], self.dim()) * step[count];
                }
                Shape::Slant => {
                    let class = (&work.normals[k].covariance, shape.as_slice());
                    work.curvatures[k].apply(class, sizes[k], step, out, &mut work.vector);
                }
            }
        }
    }

    fn check(&self, classes: &[Shaped], sizes: &[f64]) -> Result<(), Collapse> {
        let moments: Vec<Normal> = classes.iter().map(|class| self.moments(class)).collect();
        // Where the normal family's first step is singular, shorter steps could stall on the way.
        let has_covariances = !self.gaussian.structure.is_diagonal();
        if has_covariances && sizes.iter().sum::<f64>() + 0.5 < (self.dim() + classes.len()) as f64
        {
            return Err(Collapse::Singular(self.dim() - 1));
        }
        for class in classes.iter().filter(|_| self.shape == Shape::Slant && classes.len() > 1) {
            slant::check_edge(class, &self.steps)?;
        }
        // A skew-normal class is narrower than its scale matrix, which each pass has checked.
        for class in moments.iter().filter(|_| self.shape == Shape::Slant) {
            let mut precision = class.covariance.clone();
            precision.invert().map_err(Collapse::Singular)?;
            self.gaussian.guard.check_spread(&class.covariance, &precision, classes.len())?;
        }
        self.gaussian.check(&moments, sizes)
    }
}

/// Unlike `clone_from`, this allocates nothing.
fn copy_normal(from: &Normal, to: &mut Normal) {
    to.mean.copy_from_slice(&from.mean);
    to.covariance.assign(&from.covariance);
    to.axes.clone_from(&from.axes);
}
