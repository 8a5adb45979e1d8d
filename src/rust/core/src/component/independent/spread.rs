//! What concerns a normal or log-normal variable in all classes at once: a shared variance, and
//! the guard against collapse, whose rules are those of the Gaussian family for one variable.

use super::Class;
use super::normal::{FEWEST_FOR_VARIANCE, Normal};
use crate::component::Collapse;

/// A class is spurious with fewer rows than this and less than [`THIN`] of the pooled variance,
/// unless it has [`FEWEST_ISOLATED`] rows and is [`ISOLATED`] squared deviations from all others.
const SMALL_CLASS: f64 = 10.0;
const THIN: f64 = 0.01;
const FEWEST_ISOLATED: f64 = 2.5;
const ISOLATED: f64 = 32.0;

pub struct Spread {
    pub part: Normal,
    /// The slot of the mean, which the variance follows.
    pub mean: usize,
    /// The slot of the root of the probability of a positive value.
    pub hurdle: Option<usize>,
    pub is_stepped: bool,
}

impl Spread {
    fn pooled(&self, classes: &[Class], weight: impl Fn(usize) -> f64) -> f64 {
        let total: f64 = (0..classes.len()).map(&weight).sum();
        classes.iter().enumerate().map(|(k, class)| weight(k) / total * class[self.mean + 1]).sum()
    }

    pub fn share_variance(&self, classes: &mut [Class], weight: impl Fn(usize) -> f64) {
        let pooled = self.pooled(classes, weight);
        if pooled.is_finite() {
            classes.iter_mut().for_each(|class| class[self.mean + 1] = pooled);
        }
    }

    /// Rejects a class that is narrower than the steps of its scores.
    pub fn check_resolution(
        &self,
        class: &Class,
        weight: f64,
        strictness: f64,
    ) -> Result<(), Collapse> {
        let least = strictness * self.part.least_variance(class[self.mean]);
        match weight >= FEWEST_FOR_VARIANCE && class[self.mean + 1] < least {
            true if self.is_stepped => Err(Collapse::BelowResolution(self.part.variable)),
            true => Err(Collapse::Singular(self.part.variable)),
            false => Ok(()),
        }
    }

    /// `observed` is the share of the rows that have the variable.
    pub fn check_small_classes(
        &self,
        classes: &[Class],
        sizes: &[f64],
        observed: f64,
    ) -> Result<(), Collapse> {
        let weight =
            |k: usize| sizes[k] * observed * self.hurdle.map_or(1.0, |at| classes[k][at].powi(2));
        let pooled = self.pooled(classes, weight);
        let is_spurious = |k: usize| {
            let is_far = |other: usize| {
                let gap = classes[k][self.mean] - classes[other][self.mean];
                other == k || gap * gap > ISOLATED * classes[other][self.mean + 1]
            };
            (FEWEST_FOR_VARIANCE..SMALL_CLASS).contains(&weight(k))
                && classes[k][self.mean + 1] < THIN * pooled
                && !(weight(k) >= FEWEST_ISOLATED && (0..classes.len()).all(is_far))
        };
        if (0..classes.len()).any(is_spurious) { Err(Collapse::Spurious) } else { Ok(()) }
    }
}
