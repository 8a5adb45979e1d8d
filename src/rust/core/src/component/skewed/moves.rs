//! Start values and simulation. The Gaussian family's moves act on a class's moments.

use super::{Shape, Shaped, Skewed, slant, tail};
use crate::component::gaussian::Normal;
use crate::component::{Collapse, Component, Searchable};
use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::random::Generator;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

/// A lone skew-normal class also starts along this many of the most skewed variables.
const MOST_AXES: usize = 6;

impl Skewed {
    /// The moments, stored as the structure stores them.
    fn outline(&self, class: &Shaped) -> Normal {
        let Normal { mean, covariance, .. } = self.moments(class);
        self.gaussian.class(mean, &covariance)
    }

    /// Medians and their absolute deviations. One wild row can make the covariance singular.
    fn resistant_moments(&self, data: &Data) -> Normal {
        let variance = |j| {
            let deviations = (0..data.row_count()).filter_map(|row| data.centered_row(row).nth(j));
            let mut sizes: Vec<f64> =
                deviations.filter(|&value| value != 0.0).map(f64::abs).collect();
            sizes.extend(sizes.is_empty().then_some(1.0));
            let middle = (sizes.len() - 1) / 2;
            2.2 * sizes.select_nth_unstable_by(middle, f64::total_cmp).1.powi(2)
        };
        let variances = Symmetric::new(self.dim(), (0..self.dim()).map(variance).collect());
        self.gaussian.class(self.center.clone(), &variances)
    }

    /// A class with these moments and the shape of `like`, but no sharp edge.
    fn shaped_like(&self, moments: Normal, like: &Shaped) -> Shaped {
        match self.shape {
            Shape::Tail => Shaped { normal: moments, shape: like.shape.clone() },
            Shape::Slant => {
                let size = slant::square(like).sqrt().clamp(slant::SLIGHT, 2.0 * slant::CLEAR);
                slant::with_moments(moments, &like.shape, size)
            }
        }
    }

    fn shaped_at_random(&self, moments: Normal, rng: &mut Generator) -> Shaped {
        if self.shape == Shape::Tail {
            return tail::start(moments);
        }
        let direction: Vec<f64> = (0..self.dim())
            .map(|j| rng.sample::<f64, _>(StandardNormal) / moments.covariance.at(j, j).sqrt())
            .collect();
        let size = [slant::SLIGHT, slant::CLEAR, 3.0 * slant::CLEAR][rng.random_range(0..3)];
        slant::with_moments(moments, &direction, size)
    }
}

impl Searchable for Skewed {
    fn name(&self) -> String {
        self.gaussian.name()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        self.gaussian.is_nested_in(&other.gaussian)
    }

    fn profile(&self, class: &Shaped) -> Vec<f64> {
        self.gaussian.profile(&self.moments(class))
    }

    fn divergence(&self, pair: [&Shaped; 2]) -> f64 {
        let [a, b] = pair.map(|class| self.moments(class));
        self.gaussian.divergence([&a, &b])
    }

    fn one_class_starts(&self, data: &Data) -> Vec<Shaped> {
        if self.shape == Shape::Tail {
            return vec![tail::start(self.resistant_moments(data))];
        }
        let rows: Vec<_> = (0..data.row_count()).map(|row| (row, data.weight(row))).collect();
        let moments = self.gaussian.estimate(data, &rows);
        let slant::Skewness { by_variable, direction } =
            slant::Skewness::new(data, &rows, &moments);
        let mut variables: Vec<usize> = (0..self.dim()).filter(|_| self.dim() > 1).collect();
        variables.sort_by(|&a, &b| by_variable[b].abs().total_cmp(&by_variable[a].abs()));
        let axis =
            |&j: &usize| (0..self.dim()).map(|i| f64::from(i == j) * by_variable[j]).collect();
        let opposite = direction.iter().map(|value| -value).collect();
        let directions =
            [direction, opposite].into_iter().chain(variables.iter().take(MOST_AXES).map(axis));
        directions
            .map(|direction| slant::with_moments(moments.clone(), &direction, slant::CLEAR))
            .collect()
    }

    fn class_at(&self, row: &[f64], like: Option<&Shaped>, spread: f64) -> Shaped {
        let outline = like.map(|like| self.outline(like));
        let moments = self.gaussian.class_at(row, outline.as_ref(), spread);
        if self.shape == Shape::Tail {
            return tail::start(moments);
        }
        // Any direction will do that differs from row to row.
        let overall = &self.gaussian.overall;
        let outwards = |j: usize| (row[j] - overall.mean[j]) / overall.covariance.at(j, j);
        slant::with_moments(
            moments,
            &(0..self.dim()).map(outwards).collect::<Vec<_>>(),
            slant::SLIGHT,
        )
    }

    fn split(&self, class: &Shaped, rng: &mut Generator) -> [Shaped; 2] {
        self.gaussian.split(&self.outline(class), rng).map(|half| {
            if rng.random() {
                self.shaped_like(half, class)
            } else {
                self.shaped_at_random(half, rng)
            }
        })
    }

    fn merge(&self, [first, second]: [&Shaped; 2], share: f64) -> Shaped {
        let merged = self.outline(first).merge(&self.outline(second), share);
        self.shaped_like(merged, if share > 0.5 { first } else { second })
    }

    fn sampler(
        &self,
        class: &Shaped,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let color = class.normal.covariance.colorer().map_err(Collapse::Singular)?;
        let degrees = class.shape[0].recip();
        let chi_square = ChiSquared::new(degrees).ok().filter(|_| self.shape == Shape::Tail);
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            row.fill_with(|| rng.sample(StandardNormal));
            color(row);
            let factor = match chi_square {
                Some(chi_square) => (degrees / rng.sample(chi_square)).sqrt(),
                None => (dot(&class.shape, row) - rng.sample::<f64, _>(StandardNormal)).signum(),
            };
            row.iter_mut().for_each(|value| *value *= factor);
            add_scaled(row, 1.0, &class.normal.mean);
        })
    }
}
