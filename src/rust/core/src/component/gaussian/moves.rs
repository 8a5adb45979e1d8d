//! What the search and the simulations need of Gaussian classes.

use super::{Gaussian, Normal};
use crate::component::{Collapse, Searchable};
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

/// With more variables than this, every row is far from the centre, and a class at one of the
/// farthest wins too few rows for a covariance. So fresh classes start within this many SD of it.
const FEW_VARIABLES: usize = 12;
const FARTHEST_START: f64 = 3.0;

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
        if like.is_none() && self.dim() > FEW_VARIABLES {
            let profile = self.profile(&class);
            let excess = 1.0 - FARTHEST_START / dot(&profile, &profile).sqrt();
            let inwards = self.overall.mean_less(&class);
            add_scaled(&mut class.mean, excess.max(0.0), &inwards);
        }
        class.covariance.scale(spread);
        self.guard.widen(&mut class.covariance);
        class
    }

    fn split(&self, class: &Normal, rng: &mut Generator) -> [Normal; 2] {
        let variable = rng.random_range(0..self.dim());
        let (scale, variance) = (&self.scales[variable], class.covariance.at(variable, variable));
        // Coarse scores have maxima at which a class gathers round one popular score.
        let is_coarse =
            scale.rounding_variance() > 1e-3 * variance && self.structure.has_own_spread();
        let mut halves = if is_coarse && rng.random_bool(0.4) {
            let drawn =
                class.mean[variable] + variance.sqrt() * rng.sample::<f64, _>(StandardNormal);
            let score = if rng.random() { scale.mode } else { scale.record(drawn) };
            let spread = scale.resolution.powi(2) * rng.random_range(0.1..1.0);
            [class.clone(), class.narrowed(variable, score, spread)]
        } else {
            class.split(rng)
        };
        halves.iter_mut().for_each(|half| self.guard.widen(&mut half.covariance));
        halves
    }

    fn merge(&self, [first, second]: [&Normal; 2], share: f64) -> Normal {
        first.merge(second, share)
    }

    fn sampler(
        &self,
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
