//! Start values made by changing a fitted mixture: split, merge and insert.

use super::starts::log_uniform;
use crate::component::Searchable;
use crate::data::Neighborhood;
use crate::em::Pass;
use crate::linalg::squared_distance;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::{Generator, draw_weighted};
use rand::RngExt;
use rand::seq::IndexedRandom;
use std::cell::OnceCell;

const MOST_MISFITS: usize = 64;
const CLUMPS_PER_SIZE: usize = 2;

/// Makes starts out of one fitted mixture.
pub(super) struct Editor<'a, C: Searchable> {
    model: &'a Model<'a, C>,
    parent: &'a Mixture<C>,
    /// Each stored row's log-likelihood under the parent.
    row_fits: Vec<f64>,
    /// For each class, the best-fitted of the rows that may well belong to it.
    typical: Vec<usize>,
    /// The rows that the parent explains worst, worst first.
    misfits: Vec<usize>,
    /// Neighbourhoods that are denser than the parent expects.
    clumps: OnceCell<Vec<&'a Neighborhood>>,
}

impl<'a, C: Searchable> Editor<'a, C> {
    pub fn new(model: &'a Model<'a, C>, parent: &'a Mixture<C>, monitor: &Monitor) -> Self {
        let mut row_fits = vec![0.0; model.data.row_count()];
        let mut peaks = vec![(f64::MIN, 0); parent.class_count()];
        let mut pass = Pass::new(model, parent.class_count(), monitor);
        // A fitted mixture has passed the guard; were it to fail, any rows would do as misfits.
        let _ = pass.for_each_row(parent, |row| {
            row_fits[row.row] = row.log_likelihood;
            for (peak, &posterior) in peaks.iter_mut().zip(row.posterior) {
                if posterior > 0.3 && row.log_likelihood > peak.0 {
                    *peak = (row.log_likelihood, row.row);
                }
            }
        });
        let typical = peaks.into_iter().map(|(_, row)| row).collect();
        let mut misfits: Vec<usize> = (0..row_fits.len()).collect();
        let by_fit = |&a: &usize, &b: &usize| row_fits[a].total_cmp(&row_fits[b]).then(a.cmp(&b));
        let count = misfits.len().div_ceil(20).min(MOST_MISFITS);
        misfits.select_nth_unstable_by(count - 1, by_fit);
        misfits.truncate(count);
        misfits.sort_unstable_by(by_fit);
        Self { model, parent, row_fits, typical, misfits, clumps: OnceCell::new() }
    }

    /// Of each size, the few neighbourhoods with the most excess density that do not overlap.
    fn clumps(&self) -> &[&'a Neighborhood] {
        self.clumps.get_or_init(|| {
            let excess = |group: &Neighborhood| {
                let expected: f64 = group.rows.iter().map(|&row| self.row_fits[row]).sum();
                group.log_density - expected / group.rows.len() as f64
            };
            let mut clumps = Vec::new();
            for groups in self.model.data.neighborhoods() {
                let mut ranked: Vec<_> =
                    groups.iter().map(|group| (excess(group), group)).collect();
                ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
                let mut is_taken = vec![false; self.row_fits.len()];
                let apart = ranked.into_iter().map(|(_, group)| group).filter(|group| {
                    let is_new = group.rows.iter().all(|&row| !is_taken[row]);
                    group.rows.iter().for_each(|&row| is_taken[row] |= is_new);
                    is_new
                });
                clumps.extend(apart.take(CLUMPS_PER_SIZE));
            }
            clumps
        })
    }

    /// One class more. The first starts split each class in turn; later ones vary.
    pub fn grown(&self, index: usize, rng: &mut Generator) -> Mixture<C> {
        let mut mixture = self.parent.clone();
        match index.checked_sub(mixture.class_count()) {
            None => self.split(&mut mixture, index, rng),
            Some(0) => self.insert(&mut mixture, self.misfits[0], 1.0, rng),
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
        let moves = if mixture.class_count() > 3 && rng.random_bool(0.2) { 2 } else { 1 };
        for _ in 0..moves {
            let k = rng.random_range(0..mixture.class_count());
            self.merge(&mut mixture, k);
        }
        (0..moves).for_each(|_| self.add_class(&mut mixture, rng));
        mixture
    }

    /// Each class in turn made wider and larger, and then each cut to one of its halves.
    pub fn resized(&self, index: usize, rng: &mut Generator) -> Mixture<C> {
        let (component, mut mixture) = (&self.model.component, self.parent.clone());
        let k = index % mixture.class_count();
        if index < mixture.class_count() {
            let spread = log_uniform(6.0, 40.0, rng);
            mixture.classes[k] =
                self.model.class_at(self.typical[k], Some(&mixture.classes[k]), spread);
            mixture.set_proportion(k, 2.0 * mixture.proportions[k]);
        } else {
            [_, mixture.classes[k]] = component.split(&mixture.classes[k], rng);
            mixture.set_proportion(k, 0.3 * mixture.proportions[k]);
        }
        mixture
    }

    fn add_class(&self, mixture: &mut Mixture<C>, rng: &mut Generator) {
        let (kind, data) = (rng.random::<f64>(), self.model.data);
        if kind < 0.45 {
            let k = draw_weighted(&mixture.proportions[..mixture.class_count()], rng);
            self.split(mixture, k, rng);
        } else if let Some(&row) = self.misfits.choose(rng).filter(|_| kind < 0.62) {
            self.insert(mixture, row, log_uniform(0.3, 2.0, rng), rng);
        } else if let Some(clump) = (kind < 0.85).then(|| self.clumps().choose(rng)).flatten() {
            let shares: Vec<_> = clump.rows.iter().map(|&row| (row, data.weight(row))).collect();
            let size: f64 = shares.iter().map(|(_, weight)| weight).sum();
            mixture.push(
                self.model.component.estimate(data, &shares),
                0.7 * size / data.total_weight(),
                0,
            );
        } else {
            self.insert(mixture, data.draw_row(rng), log_uniform(0.03, 1.0, rng), rng);
        }
    }

    fn split(&self, mixture: &mut Mixture<C>, k: usize, rng: &mut Generator) {
        let [first, second] = self.model.component.split(&mixture.classes[k], rng);
        mixture.classes[k] = first;
        mixture.set_proportion(k, mixture.proportions[k] / 2.0);
        mixture.push(second, mixture.proportions[k], k);
    }

    fn insert(&self, mixture: &mut Mixture<C>, row: usize, spread: f64, rng: &mut Generator) {
        let like = draw_weighted(&mixture.proportions[..mixture.class_count()], rng);
        let class = self.model.class_of_units(row, rng);
        let class =
            class.unwrap_or_else(|| self.model.class_at(row, Some(&mixture.classes[like]), spread));
        let least = (self.model.data.variable_count() + 2) as f64 / self.model.data.total_weight();
        let most = 0.4 / mixture.class_count() as f64;
        mixture.push(class, log_uniform(least.min(most), most, rng), like);
    }

    fn merge(&self, mixture: &mut Mixture<C>, k: usize) {
        let nearest = self.nearest(mixture, k);
        mixture.set_proportion(nearest, mixture.proportions[nearest] + mixture.proportions[k]);
        let share = mixture.proportions[k] / mixture.proportions[nearest];
        let pair = [&mixture.classes[k], &mixture.classes[nearest]];
        mixture.classes[nearest] = self.model.component.merge(pair, share);
        mixture.remove(k);
    }

    fn nearest(&self, mixture: &Mixture<C>, k: usize) -> usize {
        let profiles: Vec<_> =
            mixture.classes.iter().map(|class| self.model.component.profile(class)).collect();
        let distance = |other: &usize| squared_distance(&profiles[*other], &profiles[k]);
        let others = (0..profiles.len()).filter(|&other| other != k);
        others.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(k)
    }
}

/// Starts with `class_count` classes from a fit, perhaps of a simpler model, that has no more.
pub(super) fn extensions<C: Searchable>(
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
