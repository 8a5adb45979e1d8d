//! Variables that are independent within class, each with a distribution of its own.
//!
//! Probabilities, rates and dispersions are packed as square roots. An estimate of 0 is then an
//! ordinary maximum, which accelerated steps reach as quickly as any other.

mod choice;
mod counts;
mod dispersed;
mod family;
mod gamma;
mod layout;
mod moves;
mod normal;
mod part;
mod rate;
mod scores;
mod specification;
mod spread;

pub use specification::{Margin, Size, Specification};

use super::gaussian::Strictness;
use super::{Collapse, Component, Shares};
use crate::data::{Block, Data};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Table, Tile};
use counts::{Prepared, Rows};
use layout::{Features, Layout, Placed};
use pulp::{Arch, Simd};

/// The coordinates of each [`Margin`] in turn.
pub type Class = Vec<f64>;

pub struct Independent {
    specification: Specification,
    layout: Layout,
    features: Features,
    terms: Terms,
    arch: Arch,
    total_weight: f64,
    /// All the rows as one class.
    overall: Class,
}

pub struct Workspace {
    classes: Vec<usize>,
    width: usize,
    has_constants: bool,
    /// For each class, one for each feature and then a constant of 0.
    coefficients: Vec<f64>,
    /// `[negative binomial variable][class]`
    dispersed: Vec<Prepared>,
    /// For each packed coordinate, the information in one row of its class.
    information: Vec<f64>,
    gradient: Vec<f64>,
}

pub struct Scratch {
    /// For each of the workspace's `dispersed`, a block's [`counts::Kept`].
    kept: Vec<Table>,
    /// One row's sums.
    sums: Vec<f64>,
}

impl Independent {
    pub fn new(specification: Specification, data: &Data) -> Self {
        let mut layout = Layout::new(&specification.margins, data);
        let features = Features::new(&mut layout, data);
        let mut overall: Class =
            layout.parts.iter().flat_map(|placed| placed.part.blank()).collect();
        for Placed { part, slots, .. } in &layout.parts {
            part.estimate(&features.totals, &mut overall[slots.clone()]);
        }
        let terms = Terms { columns: layout.feature_count, products: Vec::new() };
        Self {
            specification,
            layout,
            features,
            terms,
            arch: data.arch(),
            total_weight: data.total_weight(),
            overall,
        }
    }

    fn mean_feature(&self, column: usize) -> f64 {
        (self.features.totals[column] / self.total_weight).max(f64::MIN_POSITIVE)
    }

    fn write_information(&self, class: &Class, out: &mut [f64]) {
        for Placed { part, slots, base, .. } in &self.layout.parts {
            part.information(
                &class[slots.clone()],
                self.mean_feature(*base),
                &mut out[slots.clone()],
            );
        }
    }

    fn add_gradient(&self, class: &Class, sums: &[f64], out: &mut [f64]) {
        for Placed { part, slots, .. } in &self.layout.parts {
            part.add_gradient(&class[slots.clone()], sums, &mut out[slots.clone()]);
        }
    }

    fn constrain_class(&self, class: &mut Class) {
        self.layout.parts.iter().for_each(|at| at.part.constrain(&mut class[at.slots.clone()]));
    }

    fn tied_spreads(&self) -> &[spread::Spread] {
        if self.specification.has_equal_variances { &self.layout.spreads } else { &[] }
    }

    /// Sets each coordinate's information so that the EM step times it is the exact gradient.
    fn fit_information(
        &self,
        sums: &[f64],
        sizes: &[f64],
        [current, next]: [&[Class]; 2],
        work: &mut Workspace,
    ) {
        let rows = sums
            .chunks_exact(self.layout.sum_count())
            .zip(work.information.chunks_exact_mut(self.layout.slot_count));
        for (k, (sums, information)) in rows.enumerate() {
            work.gradient.fill(0.0);
            self.add_gradient(&current[k], sums, &mut work.gradient);
            for (slot, information) in information.iter_mut().enumerate() {
                let ratio = work.gradient[slot] / (sizes[k] * (next[k][slot] - current[k][slot]));
                if ratio.is_finite() {
                    *information = ratio;
                }
            }
        }
    }
}

impl Component for Independent {
    type Class = Class;
    type Workspace = Workspace;
    type Scratch = Scratch;

    /// A negative binomial's M-step is a Newton step.
    const MAY_OVERSHOOT: bool = true;

    fn for_data(&self, data: &Data) -> Self {
        Self::new(self.specification.clone(), data)
    }

    fn blank_class(&self) -> Class {
        self.overall.clone()
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        let per_class: usize = self.layout.parts.iter().map(|at| at.part.free_count()).sum();
        class_count * per_class - (class_count - 1) * self.tied_spreads().len()
    }

    fn workspace(&self, class_count: usize, width: usize) -> Workspace {
        Workspace {
            classes: (0..class_count).collect(),
            width,
            has_constants: false,
            coefficients: vec![0.0; class_count * (self.terms.count() + 1)],
            dispersed: vec![Prepared::default(); class_count * self.layout.counts.len()],
            information: vec![0.0; class_count * self.layout.slot_count],
            gradient: vec![0.0; self.layout.slot_count],
        }
    }

    fn scratch(&self, data: &Data, class_count: usize) -> Scratch {
        let kept = (0..class_count * self.layout.counts.len()).map(|_| data.block_table(2));
        Scratch { kept: kept.collect(), sums: vec![0.0; self.layout.sum_count()] }
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * self.layout.sum_count()
    }

    fn prepare(
        &self,
        classes: &[Class],
        _sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<f64, Collapse> {
        work.coefficients.fill(0.0);
        let rows = work.coefficients.chunks_exact_mut(self.terms.count() + 1);
        for ((k, class), coefficients) in classes.iter().enumerate().zip(rows) {
            for Placed { part, slots, .. } in &self.layout.parts {
                part.add_coefficients(&class[slots.clone()], coefficients)?;
            }
            self.write_information(class, &mut work.information[k * class.len()..]);
            for (at, counts) in self.layout.counts.iter().enumerate() {
                counts.prepare(self.arch, class, &mut work.dispersed[at * classes.len() + k]);
            }
        }
        Ok(if work.has_constants { 0.0 } else { self.features.total_constant })
    }

    fn keep_shared_term(&self, work: &mut Workspace) {
        work.has_constants = true;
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
        let (features, count) =
            (simd::tiles::<S>(self.features.of_block(block)), self.terms.count());
        let classes = Classes { chosen: &work.classes, width: work.width };
        self.terms.evaluate(simd, classes, features, (&work.coefficients, count + 1), out);
        let rows = Rows { features, columns: count, span: self.features.span(block) };
        for (at, class) in work.dispersed.iter().enumerate() {
            let kept = bytemuck::cast_slice_mut(scratch.kept[at].first_rows_mut(block.padded_rows));
            let (counts, k) =
                (&self.layout.counts[at / work.classes.len()], at % work.classes.len());
            counts.add_log_densities(simd, (class, &rows), kept, (&mut out[k..], work.width));
        }
        if work.has_constants {
            let constants = simd::tiles::<S>(self.features.constants(block));
            for (out, &constant) in out.chunks_exact_mut(work.width).zip(constants) {
                for out in out {
                    *out = simd::add(simd, *out, constant);
                }
            }
        }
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
        let (features, stride) =
            (simd::tiles::<S>(self.features.of_block(block)), self.layout.sum_count());
        let classes = Classes { chosen: &work.classes, width: work.width };
        self.terms.accumulate(simd, classes, features, shares.tiles, (sums, stride));
        let rows = Rows { features, columns: self.terms.count(), span: self.features.span(block) };
        for (at, class) in work.dispersed.iter().enumerate() {
            let kept = bytemuck::cast_slice(scratch.kept[at].rows(0..block.padded_rows));
            let (counts, k) =
                (&self.layout.counts[at / work.classes.len()], at % work.classes.len());
            let sums = &mut sums[k * stride..(k + 1) * stride];
            counts.accumulate(simd, (class, &rows), kept, (&shares.tiles[k..], work.width), sums);
        }
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Class],
        next: &mut [Class],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let stride = self.layout.sum_count();
        for ((next, current), sums) in next.iter_mut().zip(current).zip(sums.chunks_exact(stride)) {
            next.clone_from(current);
            self.layout
                .parts
                .iter()
                .for_each(|at| at.part.maximize(sums, &mut next[at.slots.clone()]));
        }
        // One class has nowhere to collapse to, however coarse the scores.
        let strictness = match self.specification.strictness {
            Strictness::Full if next.len() > 1 => 1.0,
            _ => 0.0,
        };
        for spread in &self.layout.spreads {
            let weight = |k: usize| sums[k * stride + spread.part.columns.base];
            if self.specification.has_equal_variances {
                for (k, class) in next.iter_mut().enumerate().filter(|&(k, _)| weight(k) > 0.0) {
                    class[spread.mean + 1] = spread.part.variance(&sums[k * stride..]);
                }
                spread.share_variance(next, weight);
            }
            for (k, class) in next.iter().enumerate() {
                spread.check_resolution(class, weight(k), strictness)?;
            }
        }
        self.fit_information(sums, sizes, [current, next], work);
        Ok(())
    }

    fn estimate(&self, _data: &Data, shares: &[(usize, f64)]) -> Class {
        let mut sums = vec![0.0; self.terms.count()];
        for &(row, share) in shares {
            sums.iter_mut().zip(self.features.of_row(row)).for_each(|(sum, x)| *sum += share * x);
        }
        let mut class = self.overall.clone();
        self.layout
            .parts
            .iter()
            .for_each(|at| at.part.estimate(&sums, &mut class[at.slots.clone()]));
        class
    }

    fn constrain(
        &self,
        classes: &mut [Class],
        sizes: &[f64],
        _work: &mut Workspace,
    ) -> Result<(), Collapse> {
        classes.iter_mut().for_each(|class| self.constrain_class(class));
        self.tied_spreads().iter().for_each(|spread| spread.share_variance(classes, |k| sizes[k]));
        Ok(())
    }

    fn pack(&self, classes: &[Class], out: &mut Vec<f64>) {
        classes.iter().for_each(|class| out.extend_from_slice(class));
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Class]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.layout.slot_count)) {
            class.copy_from_slice(packed);
            self.constrain_class(class);
        }
    }

    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let count = self.layout.slot_count;
        let classes = out
            .chunks_exact_mut(count)
            .zip(step.chunks_exact(count))
            .zip(work.information.chunks_exact(count));
        for (((out, step), information), size) in classes.zip(sizes) {
            for ((out, step), information) in out.iter_mut().zip(step).zip(information) {
                *out = size * information * step;
            }
        }
    }

    fn check(&self, classes: &[Class], sizes: &[f64]) -> Result<(), Collapse> {
        if self.specification.strictness != Strictness::Full {
            return Ok(());
        }
        self.layout.spreads.iter().try_for_each(|spread| {
            let overall_positive = spread.hurdle.map_or(1.0, |at| self.overall[at].powi(2));
            spread.check_small_classes(
                classes,
                sizes,
                self.mean_feature(spread.part.columns.base) / overall_positive,
            )
        })
    }
}
