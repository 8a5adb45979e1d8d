//! What the search and the simulations need of factor classes.
//!
//! A move acts on the moments that a class implies, as for the Gaussian family. The result is a
//! target, which the model's parameters then approach.

use super::implied::means_at;
use super::scorer::Samples;
use super::specification::Slot;
use super::stepper::Stepper;
use super::{Class, Factor};
use crate::component::gaussian::Normal;
use crate::component::{Collapse, Searchable};
use crate::linalg::add_scaled;
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

impl Factor {
    /// Parameters that obey the table and come close to the classes' moments.
    pub(super) fn approach(
        &self,
        classes: &[Class],
        sizes: &[f64],
        stepper: &mut Stepper,
    ) -> Option<Vec<f64>> {
        let mut moments: Vec<Normal> = classes.iter().map(|class| self.joint(class)).collect();
        let sizes = self.sizes_or(sizes);
        let mut free = stepper.scorer.table().average(classes, sizes);
        stepper.repair(&mut free);
        if !self.model.options.is_grouped {
            self.recenter(&mut moments, sizes);
        }
        stepper.fit_intercepts(&mut free, Samples { moments: &moments, sizes })?;
        // What the intercepts cannot reach is noise, which should not bend the loadings.
        stepper.scorer.move_to(&free).ok()?;
        for (target, regressions) in moments.iter_mut().zip(&stepper.scorer.regressions) {
            let (indicators, given) = target.mean.split_at_mut(self.model.indicators);
            means_at(regressions, given, indicators);
        }
        stepper.approach(&mut free, Samples { moments: &moments, sizes })?;
        Some(free)
    }

    /// Shifts the classes so that together they have the data's mean.
    fn recenter(&self, moments: &mut [Normal], sizes: &[f64]) {
        let (total, mut shift) = (sizes.iter().sum::<f64>(), self.samples[0].mean.clone());
        moments
            .iter()
            .zip(sizes)
            .for_each(|(class, size)| add_scaled(&mut shift, -size / total, &class.mean));
        moments.iter_mut().for_each(|class| add_scaled(&mut class.mean, 1.0, &shift));
    }

    /// Halves with the same means, whose class-specific slots lie on either side of the class's.
    fn split_slots(&self, class: &Class, rng: &mut Generator) -> [Class; 2] {
        let (dim, whole) = (self.model.indicators, self.joint(class));
        let mut halves = [(); 2].map(|()| Class::from(class.values.clone()));
        for (at, slot) in self.model.slots.iter().enumerate() {
            let varies = self.model.tables.iter().any(|table| table.varies(at));
            let unit = match *slot {
                _ if !varies || slot.is_intercept() => continue,
                Slot::Path { to, from } => 0.3 * self.units[to] / self.units[from],
                Slot::Effect { to, column } => {
                    0.4 * self.units[to]
                        / whole.covariance.at(dim + column - 1, dim + column - 1).sqrt()
                }
                Slot::Covariance(a, b) => class.values[at] * if a == b { 0.5 } else { 0.2 },
            };
            let shift = unit * rng.random_range(-1.0..1.0);
            halves[0].values[at] += shift;
            halves[1].values[at] -= shift;
        }
        halves.map(|half| Class {
            target: Some(Normal { mean: whole.mean.clone(), ..self.joint(&half) }),
            ..half
        })
    }
}

impl Searchable for Factor {
    fn name(&self) -> String {
        "factor".into()
    }

    fn has_numbered_classes(&self) -> bool {
        self.model.options.is_numbered
    }

    fn profile(&self, class: &Class) -> Vec<f64> {
        self.kernel.profile(&self.joint(class))
    }

    fn divergence(&self, [a, b]: [&Class; 2]) -> f64 {
        self.kernel.divergence([&self.joint(a), &self.joint(b)])
    }

    fn class_at(&self, row: &[f64], like: Option<&Class>, spread: f64) -> Class {
        let like = like.cloned().unwrap_or_else(|| self.base().to_vec().into());
        let spread = if self.model.is_shared { 1.0 } else { spread.sqrt() };
        Class { target: Some(self.kernel.class_at(row, Some(&self.joint(&like)), spread)), ..like }
    }

    fn split(&self, class: &Class, rng: &mut Generator) -> [Class; 2] {
        if !self.model.is_shared && rng.random_bool(0.4) {
            return self.split_slots(class, rng);
        }
        let halves = self.kernel.split(&self.joint(class), rng);
        halves.map(|half| Class { values: class.values.clone(), target: Some(half) })
    }

    fn merge(&self, [first, second]: [&Class; 2], share: f64) -> Class {
        let target = self.kernel.merge([&self.joint(first), &self.joint(second)], share);
        Class {
            values: if share > 0.5 { first } else { second }.values.clone(),
            target: Some(target),
        }
    }

    fn settle(&self, classes: &mut [Class], like: Option<&[Class]>) -> bool {
        let is_possible = self.restore_reference(classes);
        self.orient(classes, like);
        is_possible
    }

    fn sampler(
        &self,
        class: &Class,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let ((shape, regressions), dim) =
            (self.model.implied(&class.values), self.model.indicators);
        let color = shape.covariance.colorer().map_err(Collapse::Singular)?;
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            let (indicators, given) = row.split_at_mut(dim);
            indicators.fill_with(|| rng.sample(StandardNormal));
            color(indicators);
            for (column, &value) in [1.0].iter().chain(given.iter()).enumerate() {
                add_scaled(indicators, value, regressions.col_as_slice(column));
            }
        })
    }
}
