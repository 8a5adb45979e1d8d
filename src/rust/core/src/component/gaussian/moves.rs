//! What the search and the simulations need of Gaussian classes.

use super::{Gaussian, Normal};
use crate::component::{Collapse, Searchable};
use crate::linalg::{Symmetric, add_scaled};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

impl Searchable for Gaussian {
    fn name(&self) -> String {
        self.specification.name.clone()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        self.specification.is_nested_in(&other.specification)
    }

    fn has_numbered_classes(&self) -> bool {
        self.specification.constraints.iter().any(|constraint| constraint.values.len() > 1)
    }

    fn profile(&self, class: &Normal) -> Vec<f64> {
        let deviations = class.mean_less(&self.overall).into_iter().enumerate();
        deviations
            .map(|(j, deviation)| deviation / self.overall.covariance.at(j, j).sqrt())
            .collect()
    }

    fn divergence(&self, [a, b]: [&Normal; 2]) -> f64 {
        a.divergence_from(b) + b.divergence_from(a)
    }

    fn class_at(&self, row: &[f64], like: Option<&Normal>, spread: f64) -> Normal {
        let mut class = like.cloned().unwrap_or_else(|| {
            let mut variances = Symmetric::zeros(self.dim(), true);
            variances.assign(&self.overall.covariance);
            self.class(row.to_vec(), &variances)
        });
        class.mean.copy_from_slice(row);
        class.covariance.scale(spread);
        self.guard.widen(&mut class.covariance);
        class
    }

    fn split(&self, class: &Normal, rng: &mut Generator) -> [Normal; 2] {
        let mut halves = class.split(rng);
        halves.iter_mut().for_each(|half| self.guard.widen(&mut half.covariance));
        halves
    }

    fn merge(&self, [first, second]: [&Normal; 2], share: f64) -> Normal {
        first.merge(second, share)
    }

    fn sampler(
        class: &Normal,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let color = class.covariance.colorer().map_err(Collapse::Singular)?;
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            row.fill_with(|| rng.sample(StandardNormal));
            color(row);
            add_scaled(row, 1.0, &class.mean);
        })
    }
}
