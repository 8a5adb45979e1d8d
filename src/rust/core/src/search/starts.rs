//! Start values drawn afresh from the data.

use super::k_means::{k_means, squared_distance};
use crate::component::Searchable;
use crate::model::{Mixture, Model};
use crate::random::{Generator, draw_weighted};
use rand::RngExt;
use std::ops::Range;

/// k-means++ picks its centres among this many random rows.
const CANDIDATE_ROWS: usize = 96;
/// k-means runs on this many random rows for each class.
const ROWS_PER_CENTER: usize = 60;
const NOISE_SHARE: f64 = 0.05;

impl<C: Searchable> Model<'_, C> {
    /// Classes around random rows: spread out as in k-means++, on all variables or on a single
    /// one, or else drawn independently.
    pub(super) fn fresh_start(&self, class_count: usize, rng: &mut Generator) -> Mixture<C> {
        let (kind, dim) = (rng.random::<f64>(), self.data.variable_count());
        let single = rng.random_range(0..dim);
        let used = if kind < 0.3 { single..single + 1 } else { 0..dim };
        let rows = match kind < 0.7 {
            true => self.spread_rows(class_count, used.clone(), rng),
            false => (0..class_count).map(|_| self.data.draw_row(rng)).collect(),
        };
        let spread = log_uniform(0.05, 1.0, rng) * if used.len() < dim { 0.2 } else { 1.0 };
        let class_at = |&row: &usize| {
            if let Some(class) = self.class_of_units(row, rng) {
                return class;
            }
            let values = self.data.row(row).zip(self.data.scales()).enumerate();
            let values = values
                .map(|(j, (value, scale))| if used.contains(&j) { value } else { scale.center });
            self.component.class_at(&values.collect::<Vec<_>>(), None, spread)
        };
        self.evenly(rows.iter().map(class_at).collect())
    }

    fn evenly(&self, classes: Vec<C::Class>) -> Mixture<C> {
        let mut proportions = vec![1.0 / classes.len() as f64; classes.len()];
        proportions.resize(self.membership.width(classes.len()), NOISE_SHARE);
        Mixture::new(proportions, classes)
    }

    /// Classes from a k-means partition of random rows: the best single start for compact classes.
    pub(super) fn clustered_start(&self, class_count: usize, rng: &mut Generator) -> Mixture<C> {
        let pool: Vec<usize> =
            (0..ROWS_PER_CENTER * class_count).map(|_| self.data.draw_row(rng)).collect();
        let points: Vec<Vec<f64>> =
            pool.iter().map(|&row| self.data.standardized_row(row).collect()).collect();
        let nearest = k_means(&points, class_count, rng);
        let class = |k: usize| {
            let own: Vec<_> = pool
                .iter()
                .zip(&nearest)
                .filter(|pair| *pair.1 == k)
                .map(|(&row, _)| (row, 1.0))
                .collect();
            match own.len() > 2 * (self.data.variable_count() + 1) {
                true => self.component.estimate(self.data, &own),
                false => self.class_at(own.first().map_or(pool[k], |first| first.0), None, 0.5),
            }
        };
        self.evenly((0..class_count).map(class).collect())
    }

    pub(super) fn class_at(&self, row: usize, like: Option<&C::Class>, spread: f64) -> C::Class {
        self.component.class_at(&self.data.row(row).collect::<Vec<_>>(), like, spread)
    }

    /// Where rows share a class, most new classes come from whole units: one that is set at a
    /// single row seldom wins any unit.
    pub(super) fn class_of_units(&self, row: usize, rng: &mut Generator) -> Option<C::Class> {
        self.data.grouping().filter(|_| rng.random_bool(0.8))?;
        let size = log_uniform(2.0, 10.0, rng) * (self.data.variable_count() + 1) as f64;
        Some(self.component.estimate(self.data, &self.data.units_from(row, size, rng)?))
    }

    fn spread_rows(&self, count: usize, used: Range<usize>, rng: &mut Generator) -> Vec<usize> {
        let pool_size = CANDIDATE_ROWS.min(self.data.row_count()).max(count);
        let pool: Vec<usize> = (0..pool_size).map(|_| self.data.draw_row(rng)).collect();
        let points: Vec<f64> =
            pool.iter().flat_map(|&row| self.data.standardized_row(row)).collect();
        let points: Vec<&[f64]> = points
            .chunks_exact(self.data.variable_count())
            .map(|point| &point[used.clone()])
            .collect();
        let mut nearest = vec![f64::MAX / pool_size as f64; pool_size];
        let pick = |_| {
            let picked = draw_weighted(&nearest, rng);
            for (nearest, point) in nearest.iter_mut().zip(&points) {
                *nearest = nearest.min(squared_distance(point, points[picked]));
            }
            pool[picked]
        };
        (0..count).map(pick).collect()
    }
}

pub(super) fn log_uniform(low: f64, high: f64, rng: &mut Generator) -> f64 {
    low * (high / low).powf(rng.random())
}
