//! One form among those that give the same distribution: the reference class, and factor signs.

use super::implied;
use super::scorer::{Loss, Samples, Scorer};
use super::stepper::Stepper;
use super::{Class, Factor};
use crate::component::gaussian::Normal;
use crate::linalg::Symmetric;
use faer::Mat;

/// A divergence, per row, that is rounding error.
const EXACT: f64 = 1e-9;

impl Factor {
    /// Parameters near those of `classes` that give exactly these moments, if there are any.
    fn reproduce(
        &self,
        classes: &[Class],
        moments: &[Normal],
        log_determinant: f64,
    ) -> Option<Vec<f64>> {
        let sizes = vec![1.0; classes.len()];
        let samples = Samples { moments, sizes: &sizes };
        let mut stepper = Stepper::new(
            Scorer::new(&self.model, sizes.len(), Loss::Likelihood),
            &self.units,
            false,
        );
        let mut free = stepper.scorer.table().average(classes, &sizes);
        stepper.fit_intercepts(&mut free, samples)?;
        let ascent = stepper.climb(free, samples, 500)?;
        (ascent.objective + 0.5 * log_determinant > -EXACT).then_some(ascent.free)
    }

    /// Whether the model can give each class's indicators this covariance and these regressions
    /// on 1 and the given columns. The search for a way begins at `classes`.
    pub fn can_express(
        &self,
        classes: &[Class],
        covariances: &[&[f64]],
        regressions: &[&[f64]],
    ) -> bool {
        let dim = self.model.indicators;
        let target = |(covariance, regressions): (&&[f64], &&[f64])| {
            let regressions =
                Mat::from_fn(dim, self.model.given + 1, |i, j| regressions[j * dim + i]);
            (Symmetric::new(dim, covariance.to_vec()), regressions)
        };
        self.express(classes, &covariances.iter().zip(regressions).map(target).collect::<Vec<_>>())
            .is_some()
    }

    fn express(&self, classes: &[Class], targets: &[(Symmetric, Mat<f64>)]) -> Option<Vec<f64>> {
        let joint = |(covariance, regressions): &(Symmetric, Mat<f64>)| {
            implied::joint(covariance, regressions, &self.samples[0])
        };
        let log_determinant =
            targets.iter().map(|target| target.0.clone().invert().ok()).sum::<Option<f64>>()?;
        self.reproduce(classes, &targets.iter().map(joint).collect::<Vec<_>>(), log_determinant)
    }

    /// After classes have changed places, gives the new last one the values that are fixed there.
    pub(super) fn restore_reference(&self, classes: &mut [Class]) -> bool {
        if self.model.table(classes.len()).is_obeyed_by(classes, &mut Vec::new()) {
            return true;
        }
        let implied = classes.iter().map(|class| self.model.implied(&class.values));
        let targets: Vec<_> =
            implied.map(|(shape, regressions)| (shape.covariance, regressions)).collect();
        self.express(classes, &targets).map(|free| self.write(&free, classes)).is_some()
    }

    /// Turns each factor, where the table allows it, so that its standardised loadings have a
    /// positive sum or agree with those of `like`.
    pub(super) fn orient(&self, classes: &mut [Class], like: Option<&[Class]>) {
        let (table, all) = (self.model.table(classes.len()), 0..classes.len());
        for &factor in self.model.sources.iter().filter(|&&node| node >= self.model.indicators) {
            for chosen in std::iter::once(all.clone()).chain(all.clone().map(|k| k..k + 1)) {
                let paths = self.model.paths.iter().filter(|path| path.2 == factor);
                let lean = |&(slot, to, _): &(usize, usize, usize)| -> f64 {
                    let weight =
                        |k: usize| like.map_or(1.0, |like| like[k].values[slot] / self.units[to]);
                    chosen
                        .clone()
                        .map(|k| weight(k) * classes[k].values[slot] / self.units[to])
                        .sum()
                };
                if paths.map(lean).sum::<f64>() < 0.0 {
                    let mut turned = classes.to_vec();
                    turned[chosen].iter_mut().for_each(|class| self.turn(class, factor));
                    if table.is_obeyed_by(&turned, &mut Vec::new()) {
                        classes.clone_from_slice(&turned);
                    }
                }
            }
        }
    }

    fn turn(&self, class: &mut Class, factor: usize) {
        for (slot, value) in self.model.slots.iter().zip(&mut class.values) {
            if slot.turns_with(factor) {
                *value = 0.0 - *value;
            }
        }
    }
}
