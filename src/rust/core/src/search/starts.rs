//! Start values: fresh ones from the data, and ones made by changing a fitted mixture.

use crate::component::Component;
use crate::em::Pass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::{Generator, draw_weighted};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// k-means++ picks its centres among this many random rows.
const CANDIDATE_ROWS: usize = 96;
const NOISE_SHARE: f64 = 0.05;

impl<C: Component> Model<'_, C> {
    /// Classes around random rows: spread out as in k-means++, or drawn independently.
    pub(super) fn fresh_start(&self, class_count: usize, rng: &mut Generator) -> Mixture<C> {
        let rows = match rng.random_bool(0.6) {
            true => self.spread_rows(class_count, rng),
            false => (0..class_count).map(|_| self.data.draw_row(rng)).collect(),
        };
        let spread = log_uniform(0.05, 1.0, rng);
        let mut proportions = vec![1.0 / class_count as f64; class_count];
        proportions.resize(self.membership.width(class_count), NOISE_SHARE);
        Mixture {
            proportions,
            classes: rows.iter().map(|&r| self.class_at(r, None, spread)).collect(),
        }
    }

    fn class_at(&self, row: usize, like: Option<&C::Class>, spread: f64) -> C::Class {
        self.component.class_at(&self.data.row(row).collect::<Vec<_>>(), like, spread)
    }

    fn spread_rows(&self, count: usize, rng: &mut Generator) -> Vec<usize> {
        let pool_size = CANDIDATE_ROWS.min(self.data.row_count()).max(count);
        let pool: Vec<usize> = (0..pool_size).map(|_| self.data.draw_row(rng)).collect();
        let points: Vec<f64> =
            pool.iter().flat_map(|&row| self.data.standardized_row(row)).collect();
        let points: Vec<&[f64]> = points.chunks_exact(self.data.variable_count()).collect();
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

/// Makes starts out of one fitted mixture.
pub(super) struct Editor<'a, C: Component> {
    model: &'a Model<'a, C>,
    parent: &'a Mixture<C>,
    /// The rows that the parent explains worst, worst first.
    misfits: Vec<usize>,
}

impl<'a, C: Component> Editor<'a, C> {
    pub fn new(model: &'a Model<'a, C>, parent: &'a Mixture<C>, monitor: &Monitor) -> Self {
        let mut rows = Vec::with_capacity(model.data.row_count());
        let pass = Pass::new(model, parent.class_count(), monitor);
        // A fitted mixture has passed the guard; without misfits, random rows stand in.
        let _ = pass.for_each_row(parent, |row| rows.push((row.log_likelihood, row.row)));
        let by_fit = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let count = rows.len().div_ceil(20).min(64);
        if count < rows.len() {
            rows.select_nth_unstable_by(count, by_fit);
        }
        rows.truncate(count);
        rows.sort_unstable_by(by_fit);
        Self { model, parent, misfits: rows.into_iter().map(|(_, row)| row).collect() }
    }

    /// One class more. The first starts split each class in turn; later ones vary.
    pub fn grown(&self, index: usize, rng: &mut Generator) -> Mixture<C> {
        let mut mixture = self.parent.clone();
        match index.checked_sub(mixture.class_count()) {
            None => self.split(&mut mixture, index, rng),
            Some(0) if !self.misfits.is_empty() => {
                self.insert(&mut mixture, self.misfits[0], 1.0, rng)
            }
            Some(_) => self.add_class(&mut mixture, rng),
        }
        mixture
    }

    /// One class fewer: each in turn is merged into its nearest neighbour.
    pub fn shrunk(&self, index: usize) -> Mixture<C> {
        let mut mixture = self.parent.clone();
        self.merge(&mut mixture, index);
        mixture
    }

    /// One or two classes taken away and as many added elsewhere.
    pub fn rearranged(&self, rng: &mut Generator) -> Mixture<C> {
        let mut mixture = self.parent.clone();
        let moves = if mixture.class_count() > 3 && rng.random_bool(0.3) { 2 } else { 1 };
        for _ in 0..moves {
            let k = rng.random_range(0..mixture.class_count());
            self.merge(&mut mixture, k);
        }
        (0..moves).for_each(|_| self.add_class(&mut mixture, rng));
        mixture
    }

    fn add_class(&self, mixture: &mut Mixture<C>, rng: &mut Generator) {
        let (kind, data) = (rng.random::<f64>(), self.model.data);
        if kind < 0.45 {
            let k = draw_weighted(&mixture.proportions[..mixture.class_count()], rng);
            self.split(mixture, k, rng);
        } else if let Some(&row) = self.misfits.choose(rng).filter(|_| kind < 0.7) {
            self.insert(mixture, row, log_uniform(0.3, 2.0, rng), rng);
        } else {
            self.insert(mixture, data.draw_row(rng), log_uniform(0.03, 1.0, rng), rng);
        }
    }

    fn split(&self, mixture: &mut Mixture<C>, k: usize, rng: &mut Generator) {
        let [first, second] = self.model.component.split(&mixture.classes[k], rng);
        mixture.classes[k] = first;
        mixture.proportions[k] /= 2.0;
        push(mixture, second, mixture.proportions[k]);
    }

    fn insert(&self, mixture: &mut Mixture<C>, row: usize, spread: f64, rng: &mut Generator) {
        let like = draw_weighted(&mixture.proportions[..mixture.class_count()], rng);
        let class = self.model.class_at(row, Some(&mixture.classes[like]), spread);
        let least = (self.model.data.variable_count() + 2) as f64 / self.model.data.total_weight();
        let most = 0.4 / mixture.class_count() as f64;
        push(mixture, class, log_uniform(least.min(most), most, rng));
    }

    fn merge(&self, mixture: &mut Mixture<C>, k: usize) {
        let component = &self.model.component;
        let (class, proportion) = (mixture.classes.remove(k), mixture.proportions.remove(k));
        let profile = component.profile(&class);
        let distances =
            mixture.classes.iter().map(|c| squared_distance(&component.profile(c), &profile));
        let Some((nearest, _)) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return;
        };
        mixture.proportions[nearest] += proportion;
        let share = proportion / mixture.proportions[nearest];
        mixture.classes[nearest] = component.merge([&class, &mixture.classes[nearest]], share);
    }
}

/// Proportions need not sum to 1 here; constraining a start rescales them.
fn push<C: Component>(mixture: &mut Mixture<C>, class: C::Class, proportion: f64) {
    mixture.proportions.insert(mixture.class_count(), proportion);
    mixture.classes.push(class);
}

fn log_uniform(low: f64, high: f64, rng: &mut Generator) -> f64 {
    low * (high / low).powf(rng.random())
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Starts with `class_count` classes from a fit, perhaps of a simpler model, that has no more.
pub(super) fn extensions<C: Component>(
    model: &Model<C>,
    simpler: &Mixture<C>,
    class_count: usize,
    rng: &mut Generator,
    monitor: &Monitor,
) -> Vec<Mixture<C>> {
    let mut parent = simpler.clone();
    let mut pass = Pass::new(model, parent.class_count(), monitor);
    if parent.class_count() == class_count || model.constrain(&mut parent, &mut pass.work).is_err()
    {
        return Some(parent)
            .filter(|parent| parent.class_count() == class_count)
            .into_iter()
            .collect();
    }
    let editor = Editor::new(model, &parent, monitor);
    let extend = |index| {
        let mut mixture = editor.grown(index, rng);
        while mixture.class_count() < class_count {
            editor.add_class(&mut mixture, rng);
        }
        mixture
    };
    (0..=parent.class_count()).map(extend).collect()
}
