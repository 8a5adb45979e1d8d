//! Normal log-densities and sufficient statistics as polynomials of the centred data.
//!
//! Three ways to the same result, fastest first:
//! - Relative: log-densities are taken less those of the largest class, whose statistics are the
//!   data's totals less the other classes'. A shared covariance then needs no products at all.
//! - Whole: every class has its polynomial, because something needs the densities themselves.
//! - Shifted: rows are centred again on each class's mean, because a class is so tight and so
//!   far from the centre that raw second moments would cancel.

use super::intervals::Evidence;
use super::missing::{Group, write_absences};
use super::{Gaussian, Normal, Scratch};
use crate::component::{Collapse, Shares};
use crate::data::Block;
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::simd::terms::{Classes, Terms};
use crate::simd::{self, Table, Tile, apart};
use pulp::Simd;
use std::f64::consts::TAU;

/// Beyond this squared distance from the centre, in a class's own units, cancellation would
/// leave fewer than eleven digits.
pub const FARTHEST: f64 = 1e5;

/// A class's density in the form that a pass needs.
pub struct Prepared {
    pub precision: Symmetric,
    pub log_determinant: f64,
    /// The mean less the data's centre.
    pub offset: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Relative { reference: usize },
    Whole,
    Shifted,
}

pub struct Densities {
    pub classes: Vec<Prepared>,
    pub allow_relative: bool,
    way: Way,
    /// The classes that the kernels work on.
    active: Vec<usize>,
    width: usize,
    /// A row for each class: a coefficient for each term, then the constant.
    coefficients: Vec<f64>,
    /// One more such row.
    spare: Vec<f64>,
    /// `[class][variable]`: what a gap adds to the polynomial of a class without covariances.
    absences: Vec<f64>,
    /// For rounded scores, which take the place of the polynomials.
    pub evidence: Vec<Evidence>,
}

impl Densities {
    pub fn new(model: &Gaussian, class_count: usize, width: usize) -> Self {
        let prepared = |_| Prepared {
            precision: model.blank_covariance(),
            log_determinant: 0.0,
            offset: vec![0.0; model.dim()],
        };
        Self {
            classes: (0..class_count).map(prepared).collect(),
            allow_relative: width == class_count && !model.has_missing,
            way: Way::Whole,
            active: Vec::with_capacity(class_count),
            width,
            coefficients: vec![0.0; class_count * model.stride()],
            spare: vec![0.0; model.stride()],
            absences: Vec::new(),
            evidence: Vec::new(),
        }
    }

    /// Returns the weighted sum over the rows of the term left out of the log-densities.
    pub fn prepare(
        &mut self,
        model: &Gaussian,
        classes: &[Normal],
        sizes: &[f64],
    ) -> Result<f64, Collapse> {
        self.invert(model, classes)?;
        if let Some(intervals) = &model.intervals {
            intervals.tabulate(classes, &mut self.evidence);
        }
        Ok(self.write_polynomials(model, sizes))
    }

    /// The rest of [`Self::prepare`], once the classes are inverted.
    pub fn write_polynomials(&mut self, model: &Gaussian, sizes: &[f64]) -> f64 {
        self.way = self.choose_way(model, sizes);
        let stride = model.stride();
        for (class, row) in self.classes.iter().zip(self.coefficients.chunks_exact_mut(stride)) {
            class.write_polynomial(&model.terms, self.way == Way::Shifted, row);
        }
        if model.has_missing && model.overall.covariance.is_diagonal() {
            write_absences(&self.coefficients, model.dim(), &mut self.absences);
        }
        self.active.clear();
        self.active.extend(0..self.classes.len());
        let Way::Relative { reference } = self.way else { return 0.0 };
        self.active.remove(reference);
        self.spare.copy_from_slice(&self.coefficients[reference * stride..][..stride]);
        for row in self.coefficients.chunks_exact_mut(stride) {
            add_scaled(row, -1.0, &self.spare);
            if model.structure.is_shared() {
                row[model.dim()] = row[stride - 1];
            }
        }
        dot(&self.spare, &model.totals)
    }

    fn invert(&mut self, model: &Gaussian, classes: &[Normal]) -> Result<(), Collapse> {
        for (k, class) in classes.iter().enumerate() {
            let (done, rest) = self.classes.split_at_mut(k);
            let prepared = &mut rest[0];
            if let Some(first) = done.first().filter(|_| model.structure.is_shared()) {
                prepared.precision.assign(&first.precision);
                prepared.log_determinant = first.log_determinant;
            } else {
                prepared.precision.assign(&class.covariance);
                let inverted = prepared.precision.invert();
                prepared.log_determinant = inverted.map_err(|j| model.guard.no_spread(j))?;
                model.guard.check_spread(&class.covariance, &prepared.precision, classes.len())?;
            }
            prepared.offset.copy_from_slice(&class.mean);
            add_scaled(&mut prepared.offset, -1.0, &model.center);
        }
        Ok(())
    }

    fn choose_way(&self, model: &Gaussian, sizes: &[f64]) -> Way {
        let reach = |class: &Prepared| -> f64 {
            let squares = class.offset.iter().zip(&model.mean_squares).enumerate();
            squares
                .map(|(j, (offset, data))| class.precision.at(j, j) * (offset * offset + data))
                .sum()
        };
        if model.intervals.is_some() || self.classes.iter().any(|class| reach(class) > FARTHEST) {
            Way::Shifted
        } else if self.allow_relative {
            let largest = (0..self.classes.len()).max_by(|&a, &b| sizes[a].total_cmp(&sizes[b]));
            Way::Relative { reference: largest.unwrap_or(0) }
        } else {
            Way::Whole
        }
    }

    fn is_linear(&self, model: &Gaussian) -> bool {
        matches!(self.way, Way::Relative { .. }) && model.structure.is_shared()
    }

    fn terms<'a>(&self, model: &'a Gaussian) -> &'a Terms {
        if self.is_linear(model) { &model.linear_terms } else { &model.terms }
    }

    /// The active classes in groups that a kernel can take together: all at once, or one by one.
    fn groups(&self, model: &Gaussian, block: &Block) -> impl Iterator<Item = Classes<'_>> {
        let fill_alike = model.structure.is_shared() || model.structure.is_diagonal();
        let are_apart = self.way == Way::Shifted || (block.gaps.is_some() && !fill_alike);
        let size = if are_apart { 1 } else { self.classes.len() };
        self.active.chunks(size).map(|chosen| Classes { chosen, width: self.width })
    }

    #[inline(always)]
    fn values<'a, S: Simd>(
        &self,
        simd: S,
        group: Classes,
        block: &Block<'a>,
        scratch: &'a mut Table,
    ) -> &'a [Tile<S>] {
        let values = simd::tiles::<S>(block.values);
        if self.way != Way::Shifted {
            return values;
        }
        let scratch = simd::tiles_mut::<S>(scratch.first_rows_mut(block.padded_rows));
        let offsets = self.classes[group.chosen[0]].offset.iter().cycle();
        for ((shifted, &value), &offset) in scratch.iter_mut().zip(values).zip(offsets) {
            *shifted = simd::sub(simd, value, simd::splat(simd, offset));
        }
        let marks = block.gaps.map_or(&[][..], |gaps| gaps.marks.rows(0..block.padded_rows));
        for (shifted, &mark) in scratch.iter_mut().zip(simd::tiles::<S>(marks)) {
            *shifted = simd::sub(simd, *shifted, simd::mul(simd, *shifted, mark));
        }
        scratch
    }

    #[inline(always)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        model: &Gaussian,
        block: &Block,
        scratch: &mut Scratch,
        out: &mut [Tile<S>],
    ) {
        if let Some(intervals) = &model.intervals {
            let position = |row, k| simd::position(2 * S::F64_LANES, self.width, row, k);
            return intervals.log_densities(
                block,
                &self.evidence,
                position,
                bytemuck::cast_slice_mut(out),
            );
        }
        let coefficients = &self.coefficients[..];
        for classes in self.groups(model, block) {
            let values = self.values(simd, classes, block, &mut scratch.shifted);
            let gapped =
                block.gaps.map(|gaps| Group { model, classes, values, gaps, coefficients });
            if let Some(gapped) = gapped.filter(|_| self.absences.is_empty()) {
                let precision = &self.classes[classes.chosen[0]].precision;
                apart(
                    simd,
                    #[inline(always)]
                    || gapped.evaluate(simd, precision, &mut scratch.fillings, out),
                );
                continue;
            }
            self.terms(model).evaluate(simd, classes, values, (coefficients, model.stride()), out);
            if let Some(gapped) = gapped {
                gapped.add_absences(simd, &self.absences, out);
            }
        }
        if let Way::Relative { reference } = self.way {
            for tile in out.chunks_exact_mut(self.width) {
                tile[reference] = simd::splat(simd, 0.0);
            }
        }
    }

    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        model: &Gaussian,
        block: &Block,
        shares: Shares<S>,
        scratch: &mut Scratch,
        sums: &mut [f64],
    ) {
        if let Some(intervals) = &model.intervals {
            let shares: &[f64] = bytemuck::cast_slice(shares.tiles);
            let share = |row, k| shares[simd::position(2 * S::F64_LANES, self.width, row, k)];
            return intervals.accumulate(block, &self.evidence, share, sums);
        }
        let (coefficients, fillings) = (&self.coefficients[..], &mut scratch.fillings);
        for classes in self.groups(model, block) {
            let values = self.values(simd, classes, block, &mut scratch.shifted);
            let gapped =
                block.gaps.map(|gaps| Group { model, classes, values, gaps, coefficients });
            if let Some(gapped) = gapped.filter(|_| self.absences.is_empty()) {
                apart(
                    simd,
                    #[inline(always)]
                    || gapped.accumulate(simd, shares.tiles, fillings, sums),
                );
                continue;
            }
            self.terms(model).accumulate(
                simd,
                classes,
                values,
                shares.tiles,
                (sums, model.stride()),
            );
            if let Some(gapped) = gapped {
                gapped.add_absent_sums(simd, shares.tiles, fillings, sums);
            }
        }
    }

    /// Each class's sample mean and covariance. Where products were skipped, the reference class
    /// gets all the scatter, which pools to the same shared covariance.
    pub fn read_moments(
        &mut self,
        model: &Gaussian,
        sums: &[f64],
        sizes: &[f64],
        out: &mut [Normal],
    ) {
        let (dim, stride, is_linear) = (model.dim(), model.stride(), self.is_linear(model));
        let remainder = &mut self.spare;
        remainder.copy_from_slice(&model.totals);
        for &k in &self.active {
            let row = &sums[k * stride..][..stride];
            add_scaled(remainder, -1.0, row);
            if is_linear {
                for (left, &(i, j)) in remainder[dim..].iter_mut().zip(&model.terms.products) {
                    *left -= row[i] * row[j] / sizes[k];
                }
            }
        }
        for (k, class) in out.iter_mut().enumerate() {
            let is_reference = self.way == Way::Relative { reference: k };
            let row = if is_reference { &self.spare } else { &sums[k * stride..][..stride] };
            class.assign_moments(&model.terms, row, sizes[k]);
            if is_linear && !is_reference {
                class.covariance.values_mut().fill(0.0);
            }
            if self.way == Way::Shifted {
                add_scaled(&mut class.mean, 1.0, &self.classes[k].offset);
            }
            add_scaled(&mut class.mean, 1.0, &model.center);
        }
    }
}

impl Prepared {
    fn write_polynomial(&self, terms: &Terms, about_mean: bool, row: &mut [f64]) {
        let (linear, rest) = row.split_at_mut(terms.columns);
        if about_mean {
            linear.fill(0.0);
        } else {
            self.precision.multiply(&self.offset, linear);
        }
        self.precision.write_lower((-0.5, 2.0), rest);
        let normalizer = terms.columns as f64 * TAU.ln() + self.log_determinant;
        rest[terms.products.len()] = -0.5 * (normalizer + dot(linear, &self.offset));
    }
}
