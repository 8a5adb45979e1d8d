//! The gradient from a pass's sums, and the step that follows it. For exact values without a warp
//! that is the EM step, and otherwise it is close to one.

use super::shape::{EXCESS, Kind, MOST_TAILS};
use super::{Auto, Class, Workspace};
use crate::component::gaussian::{Normal, pooled_covariance};
use crate::component::{Collapse, Component};
use crate::latent::{Kernel, WARP_TERMS};
use crate::linalg::{Symmetric, add_scaled, dot};

/// The longest step in a logarithm or a logit.
const LONGEST_STEP: f64 = 1.5;

pub struct Gradient {
    /// In each class's mean and, without factors, its covariance matrix.
    pub classes: Vec<Normal>,
    /// `[class][variable]`: in the log of the standard deviation.
    pub scales: Vec<Vec<f64>>,
    /// In each term of each variable's warp that the pass was asked for.
    pub warps: Vec<[f64; WARP_TERMS]>,
    /// For each layer, its rows and the gradient in the log of its variance.
    layers: [(f64, f64); 1 + MOST_TAILS],
    pub packed: Vec<f64>,
    spare: [Symmetric; 2],
}

impl Gradient {
    pub fn new(like: &Normal, class_count: usize) -> Self {
        Self {
            classes: vec![like.clone(); class_count],
            scales: vec![like.mean.clone(); class_count],
            warps: vec![[0.0; WARP_TERMS]; like.mean.len()],
            layers: Default::default(),
            packed: Vec::new(),
            spare: [like.covariance.clone(), like.covariance.clone()],
        }
    }
}

fn log_step(ratio: f64) -> f64 {
    if ratio.is_nan() { 0.0 } else { ratio.max(0.0).ln().clamp(-LONGEST_STEP, LONGEST_STEP) }
}

impl Auto {
    fn layer_sums<'a>(&self, sums: &'a [f64], k: usize, layer: usize) -> &'a [f64] {
        let count = self.kernel.lengths()[2];
        &sums[k * self.class_sum_count() + layer * count..][..count]
    }

    fn level_counts<'a>(&self, sums: &'a [f64], k: usize) -> &'a [f64] {
        let end = (k + 1) * self.class_sum_count();
        &sums[end - self.level_count()..end]
    }

    fn variable_sums<'a>(&self, sums: &'a [f64], class_count: usize, j: usize) -> &'a [f64] {
        &sums[class_count * self.class_sum_count()..][self.shape_sums(j)]
    }

    /// For a term that is the log odds of something: the rows that have it, and those expected to.
    fn odds_counts(
        &self,
        sums: &[f64],
        work: &Workspace,
        out: &Gradient,
        term: super::Term,
    ) -> (f64, f64) {
        if EXCESS.contains(&term.kind) {
            return self.excess_counts(sums, work, (term.kind, term.index));
        }
        let total: f64 = out.layers.iter().map(|layer| layer.0).sum();
        (out.layers[1 + term.index].0, total * work.layers[1 + term.index].0)
    }

    pub(super) fn excess_counts(
        &self,
        sums: &[f64],
        work: &Workspace,
        (kind, j): (Kind, usize),
    ) -> (f64, f64) {
        let (own, odds) = (self.variable_sums(sums, work.precisions.len(), j), work.excess[j]);
        let end = usize::from(kind == Kind::CeilingExcess);
        (own[end], own[2] * odds[end] / (1.0 + odds[0] + odds[1]))
    }

    /// The shape's part of the packed gradient is all in the first class.
    pub(super) fn read_gradient(
        &self,
        sums: &[f64],
        classes: &[Class],
        work: &Workspace,
        out: &mut Gradient,
    ) {
        let (dim, shape) = (self.layout.dim, &classes[0].shape);
        let slots = self.first_term() + 2 * shape.0.len();
        out.packed.clear();
        out.packed.resize(classes.len() * slots, 0.0);
        out.layers = Default::default();
        for (k, (class, packed)) in classes.iter().zip(out.packed.chunks_mut(slots)).enumerate() {
            let (own, of_layer) = (&mut out.classes[k], &mut out.spare[0]);
            own.mean.fill(0.0);
            own.covariance.values_mut().fill(0.0);
            let (covariance, scales) = (&class.normal.covariance, &mut out.scales[k]);
            scales.fill(0.0);
            for (layer, &(_, ratio)) in work.layers.iter().enumerate() {
                let (sums, before) = (self.layer_sums(sums, k, layer), scales.iter().sum::<f64>());
                add_scaled(&mut own.mean, 1.0, &sums[1..]);
                if let Kernel::Dense(dense) = &work.normals[k * work.layers.len() + layer] {
                    dense.covariance_gradient(sums, of_layer);
                    own.covariance.add_scaled(ratio, of_layer);
                    for (j, scale) in scales.iter_mut().enumerate() {
                        *scale += 2.0 * ratio * of_layer.row_product(covariance, j);
                    }
                } else if let Some(factors) = self.factors {
                    factors.add_filter_gradient(
                        &class.factors,
                        ratio,
                        &sums[1 + dim..],
                        &mut packed[dim..],
                    );
                    scales.copy_from_slice(&packed[dim + factors.first_scale()..][..dim]);
                }
                out.layers[layer].0 += sums[0];
                out.layers[layer].1 += 0.5 * (scales.iter().sum::<f64>() - before);
            }
            packed[..dim].copy_from_slice(&own.mean);
            match (self.factors, &self.kernel) {
                (_, Kernel::Factored(_)) => {}
                (Some(factors), _) => factors.add_gradient(
                    &class.factors,
                    covariance,
                    &own.covariance,
                    &mut packed[dim..],
                ),
                (None, _) => {
                    for (out, &(i, j)) in packed[dim..].iter_mut().zip(&self.entries) {
                        *out = own.covariance.at(i, j) * if i == j { 1.0 } else { 2.0 };
                    }
                }
            }
            let counts = self.level_counts(sums, k);
            for category in &self.categories {
                let total: f64 = counts[category.levels()].iter().sum();
                for level in category.levels() {
                    let probability = work.log_probabilities[k * self.level_count() + level].exp();
                    packed[self.first_logit() + level] = counts[level] - total * probability;
                }
            }
        }
        for (j, warp) in work.warps.iter().enumerate() {
            let sums = &self.variable_sums(sums, classes.len(), j)[3..];
            for &term in &work.warp_terms[j] {
                out.warps[j][term] = dot(warp.changes[term].as_flattened(), sums);
            }
        }
        for (at, &term) in shape.0.iter().enumerate() {
            out.packed[self.first_term() + at] = match term.kind {
                kind if kind.is_warp() => out.warps[term.index][kind as usize],
                Kind::TailWidth => out.layers[1 + term.index].1,
                kind if kind.is_scale() => 0.0,
                _ => {
                    let (found, expected) = self.odds_counts(sums, work, out, term);
                    found - expected
                }
            };
        }
    }

    pub(super) fn store_gradient(&self, sums: &[f64], classes: &[Class], work: &mut Workspace) {
        let empty = Gradient::new(&Normal::new(Vec::new(), Symmetric::zeros(0, true)), 0);
        let mut gradient = std::mem::replace(&mut work.gradient, empty);
        self.read_gradient(sums, classes, work, &mut gradient);
        work.gradient = gradient;
    }

    /// Each class's own step, before the model's constraints.
    pub(super) fn step(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Class],
        next: &mut [Class],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        self.store_gradient(sums, current, work);
        for (k, (class, next)) in current.iter().zip(next.iter_mut()).enumerate() {
            let layers = work.layers.iter().enumerate();
            let weight: f64 =
                layers.map(|(at, layer)| self.layer_sums(sums, k, at)[0] / layer.1).sum();
            let Gradient { classes, spare: [change, scratch], .. } = &mut work.gradient;
            let (Normal { mean, covariance, axes }, own) = (&class.normal, &mut next.normal);
            covariance.multiply(&classes[k].mean, &mut own.mean);
            own.covariance.assign(covariance);
            own.axes.clone_from(axes);
            if self.factors.is_none() {
                covariance.sandwich(&classes[k].covariance, change, scratch);
                own.covariance.add_scaled(2.0 / sizes[k], change);
                own.covariance.add_outer(-(weight * sizes[k]).recip(), &own.mean);
            }
            own.mean.iter_mut().zip(mean).for_each(|(own, mean)| *own = mean + *own / weight);
            next.factors.clone_from(&class.factors);
            next.shape.0.clone_from(&class.shape.0);
            let counts = self.level_counts(sums, k).iter();
            next.logits.splice(.., counts.map(|count| (count + f64::MIN_POSITIVE).ln()));
        }
        self.step_factors(sizes, current, next, work)?;
        self.step_odds_and_widths(sums, &mut next[0], work);
        self.step_warps(sizes, current, next, work);
        work.steps += 1;
        let (first, rest) = next.split_at_mut(1);
        first[0].shape.bound();
        rest.iter_mut().for_each(|class| class.shape.0.clone_from(&first[0].shape.0));
        let slopes = work.gradient.packed[self.first_term()..].iter_mut();
        for (slope, term) in slopes.zip(&current[0].shape.0) {
            *slope *= f64::from(!term.is_blocked(*slope));
        }
        Ok(())
    }

    fn step_factors(
        &self,
        sizes: &[f64],
        current: &[Class],
        next: &mut [Class],
        work: &Workspace,
    ) -> Result<(), Collapse> {
        let Some(factors) = self.factors else { return Ok(()) };
        let (dim, first, total) =
            (self.layout.dim, factors.first_scale(), sizes.iter().sum::<f64>());
        let by_class = work.gradient.packed.chunks(work.gradient.packed.len() / current.len());
        let mut pooled = vec![0.0; factors.length()];
        by_class.clone().for_each(|own| add_scaled(&mut pooled, total.recip(), &own[dim..]));
        let mut shared = current[0].factors.clone();
        factors
            .step(&mut shared, &pooled)
            .map_err(|_| Collapse::Singular(self.variables[0].column))?;
        for (k, (class, slopes)) in next.iter_mut().zip(by_class).enumerate() {
            class.factors[..first].copy_from_slice(&shared[..first]);
            for j in (0..=dim).filter(|_| class.shape.scale_count() > 0) {
                let slope = slopes[dim + first + j] / sizes[k] - pooled[first + j];
                let information = self.scale_information(&current[k], &work.precisions[k], j);
                class.factors[first + j] += 0.5 * log_step(1.0 + 2.0 * slope / information);
            }
        }
        Ok(())
    }

    /// What one row says about the log of a variable's scale or, past the last, the factors'.
    pub(super) fn scale_information(&self, class: &Class, precision: &Symmetric, j: usize) -> f64 {
        match self.factors.filter(|_| j == self.layout.dim) {
            Some(factors) => factors.scale_information(&class.factors, precision),
            None => 1.0 + precision.at(j, j) * class.normal.covariance.at(j, j),
        }
    }

    fn step_odds_and_widths(&self, sums: &[f64], class: &mut Class, work: &Workspace) {
        let layers = &work.gradient.layers;
        let variance_step =
            |(rows, slope): (f64, f64)| 1.0 + 2.0 * slope / (rows * self.layout.dim as f64);
        let overall = variance_step(
            layers.iter().fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1)),
        );
        for term in class.shape.0.iter_mut().filter(|term| !term.kind.is_warp()) {
            term.value += match term.kind {
                kind if kind.is_scale() => 0.0,
                Kind::TailWidth => log_step(variance_step(layers[1 + term.index]) / overall),
                _ => {
                    let (found, expected) = self.odds_counts(sums, work, &work.gradient, *term);
                    log_step(found / expected)
                }
            };
        }
    }

    /// Replaces each class's covariance by the nearest that the model allows.
    pub(super) fn fit_structure(
        &self,
        classes: &mut [Class],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let are_known = |length| classes.iter().all(|class| class.factors.len() == length);
        let needs_normals = !self.factors.is_some_and(|factors| are_known(factors.length()));
        let swap = |classes: &mut [Class], spare: &mut [Normal]| {
            let pairs = classes.iter_mut().zip(spare);
            pairs.for_each(|(class, spare)| std::mem::swap(&mut class.normal, spare));
        };
        let mut pooled = None;
        if needs_normals {
            swap(classes, &mut work.spare);
            let fitted = self.gaussian.constrain(&mut work.spare, sizes, &mut work.gaussian);
            pooled = self.factors.map(|_| pooled_covariance(&work.spare, sizes));
            swap(classes, &mut work.spare);
            fitted?;
        }
        let Some(factors) = self.factors else {
            classes.iter_mut().for_each(|class| class.factors.clear());
            return Ok(());
        };
        if let Some(pooled) = pooled {
            let shared = factors.approximate(&pooled)?;
            for Class { normal, factors: own, shape, .. } in classes.iter_mut() {
                own.clone_from(&shared);
                for j in (0..self.layout.dim).filter(|_| shape.scale_count() > 0) {
                    let ratio = normal.covariance.at(j, j) / pooled.at(j, j);
                    own[factors.first_scale() + j] = 0.5 * ratio.max(1e-4).ln();
                }
            }
        }
        let (shape, total) = (classes[0].shape.clone(), sizes[..classes.len()].iter().sum::<f64>());
        let shares: Vec<f64> = sizes.iter().map(|size| size / total).collect();
        factors.tie(
            &mut classes.iter_mut().map(|class| &mut class.factors).collect::<Vec<_>>(),
            &shares,
            &shape,
        );
        classes
            .iter_mut()
            .for_each(|class| factors.imply(&class.factors, true, &mut class.normal.covariance));
        Ok(())
    }
}
