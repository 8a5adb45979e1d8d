//! A population's true values as an analysis identifies them. A factor has no unit, origin or
//! sign of its own, so an estimate can be compared with the truth only once those agree.

use super::specification::{Slot, Specification};
use super::syntax::{Set, Term};
use crate::linalg::{add_scaled, dot};
use crate::spec::Table;
use faer::Mat;
use faer::linalg::solvers::SolveLstsq;

/// A vector depends on others if they leave less than this share of its length.
const DEPENDENT: f64 = 1e-7;

/// An analysis with some number of classes, whose fixed values set its factors' scales.
pub struct Scaling<'a> {
    model: &'a Specification,
    terms: &'a [Term],
    table: &'a Table,
}

/// A column of a study's estimates.
pub struct Reported<'a> {
    pub class: usize,
    pub slot: usize,
    /// NaN if unknown.
    pub truth: f64,
    /// One for each replication.
    pub estimates: &'a mut [f64],
}

impl<'a> Scaling<'a> {
    pub fn new(model: &'a Specification, terms: &'a [Term], class_count: usize) -> Self {
        Self { model, terms, table: model.table(class_count) }
    }

    /// `truth`, which is `[class][slot]` with NaN for unknown, in the analysis's units and origins.
    pub fn rescale(&self, truth: &[f64]) -> Vec<f64> {
        let classes = 0..self.table.class_count();
        let truth: Vec<&[f64]> = truth.chunks_exact(self.terms.len()).collect();
        let scaled: Vec<_> = classes.clone().map(|k| self.with_fixed_units(&truth, k)).collect();
        classes.flat_map(|k| self.with_fixed_origins(&scaled, k)).collect()
    }

    /// What a class does not fix itself, it takes from another.
    fn own_first(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::once(class).chain((0..self.table.class_count()).filter(move |&k| k != class))
    }

    /// Each factor's unit comes from its first fixed loading or variance.
    fn with_fixed_units(&self, truth: &[&[f64]], class: usize) -> Vec<f64> {
        let ratio = |k: usize, slot: usize| {
            Some(truth[k][slot] / self.table.fixed(k, slot)?).filter(|ratio| ratio.is_normal())
        };
        let anchor = |factor: usize| {
            let sets_unit = |(_, term): &(usize, &Term)| {
                matches!(term.set, Set::Loadings | Set::Variances)
                    && term.slot.source() == Some(factor)
            };
            self.own_first(class).find_map(|k| {
                let mut own = self.terms.iter().enumerate().filter(sets_unit);
                own.find_map(|(slot, term)| Some((factor, term.slot, ratio(k, slot)?)))
            })
        };
        let anchors: Vec<_> =
            (self.model.indicators..self.model.nodes).filter_map(anchor).collect();
        let mut units = vec![1.0; self.model.nodes];
        // A higher-order factor's unit depends on those of the factors below it.
        for _ in &anchors {
            for &(factor, slot, ratio) in &anchors {
                units[factor] = match slot {
                    Slot::Path { to, .. } => ratio * units[to],
                    _ => ratio.sqrt().recip(),
                };
            }
        }
        let scaled = |(slot, value): (&Slot, &f64)| match *slot {
            Slot::Path { to, from } => value * units[to] * units[from].recip(),
            Slot::Effect { to, .. } => value * units[to],
            Slot::Covariance(a, b) => value * units[a] * units[b],
        };
        self.model.slots.iter().zip(truth[class]).map(scaled).collect()
    }

    /// How far a node's intercept moves with each factor: its row of `I - A`.
    fn slopes(&self, values: &[f64], node: usize) -> Vec<f64> {
        let mut slopes = vec![0.0; self.model.nodes];
        slopes[node] = 1.0;
        for &(slot, _, from) in self.model.paths.iter().filter(|path| path.1 == node) {
            slopes[from] = -values[slot];
        }
        slopes.split_off(self.model.indicators)
    }

    /// The factors are shifted to meet the fixed means, and then the fixed intercepts.
    fn with_fixed_origins(&self, truth: &[Vec<f64>], class: usize) -> Vec<f64> {
        let slots = self.model.slots.iter().enumerate().filter(|(_, slot)| slot.is_intercept());
        let intercepts: Vec<_> = slots.map(|(at, slot)| (at, slot.target())).rev().collect();
        let equation = |k: usize, (slot, node): (usize, usize)| {
            let gap = self.table.fixed(k, slot)? - truth[k][slot];
            let slopes = self.slopes(&truth[k], node);
            (!gap.is_nan() && !slopes.iter().any(|slope| slope.is_nan())).then_some((slopes, gap))
        };
        let of_class = |k| intercepts.iter().filter_map(move |&intercept| equation(k, intercept));
        let (equations, gaps): (Vec<_>, Vec<_>) = self.own_first(class).flat_map(of_class).unzip();
        let mut values = truth[class].clone();
        if !equations.is_empty() {
            let shifts = solve_first(&equations, &gaps);
            for &(slot, node) in &intercepts {
                values[slot] += dot(&self.slopes(&truth[class], node), &shifts);
            }
        }
        values
    }

    /// In each replication, turns the factors whose sign is open to point the way of their true
    /// loadings.
    pub fn orient(&self, columns: &mut [Reported]) {
        let classes = 0..self.table.class_count();
        for factor in self.factors_from_below() {
            let each = classes.clone().map(|k| k..k + 1);
            for chosen in each.chain((classes.len() > 1).then(|| classes.clone())) {
                let is_turned = |class: usize, slot: usize| {
                    chosen.contains(&class) && self.terms[slot].slot.turns_with(factor)
                };
                if self.is_open(is_turned) {
                    let own = columns.iter_mut().filter(|one| is_turned(one.class, one.slot));
                    self.turn_reversed(factor, own.collect());
                }
            }
        }
    }

    fn factors_from_below(&self) -> Vec<usize> {
        let loadings = self.terms.iter().filter(|term| term.set == Set::Loadings);
        let mut loadings: Vec<Slot> = loadings.map(|term| term.slot).collect();
        loadings.sort_by_key(|slot| slot.target());
        let mut is_listed = vec![false; self.model.nodes];
        let factors = loadings.iter().filter_map(|slot| slot.source());
        factors.filter(|&factor| !std::mem::replace(&mut is_listed[factor], true)).collect()
    }

    /// Whether the table lets these slots, and no others, change sign.
    fn is_open(&self, is_turned: impl Fn(usize, usize) -> bool) -> bool {
        let width = self.terms.len();
        // Distinct values show any tie between a slot that turns and one that does not.
        let free: Vec<f64> = (1..=self.table.free_count()).map(|value| value as f64).collect();
        let turned = |k: usize| -> Vec<f64> {
            let sign = |slot| if is_turned(k, slot) { -1.0 } else { 1.0 };
            (0..width).map(|slot| sign(slot) * self.table.value(k, slot, &free)).collect()
        };
        let classes: Vec<_> = (0..self.table.class_count()).map(turned).collect();
        self.table.is_obeyed_by(&classes, &mut Vec::new())
    }

    fn turn_reversed(&self, factor: usize, mut columns: Vec<&mut Reported>) {
        let mut agreement = vec![0.0; columns.first().map_or(0, |first| first.estimates.len())];
        for column in columns.iter().filter(|column| !column.truth.is_nan()) {
            let term = self.terms[column.slot];
            if term.set == Set::Loadings && term.slot.source() == Some(factor) {
                add_scaled(&mut agreement, column.truth, column.estimates);
            }
        }
        for column in &mut columns {
            let pairs = column.estimates.iter_mut().zip(&agreement);
            pairs.filter(|(_, agreement)| **agreement < 0.0).for_each(|(value, _)| *value *= -1.0);
        }
    }
}

/// The vectors that do not depend on those before them, by Gram-Schmidt.
fn independent(vectors: &[Vec<f64>]) -> Vec<usize> {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    let extends_basis = |&at: &usize| {
        let mut rest = vectors[at].clone();
        for axis in &basis {
            let along = dot(axis, &rest);
            add_scaled(&mut rest, -along, axis);
        }
        let length = dot(&rest, &rest).sqrt();
        let is_new = length > DEPENDENT * dot(&vectors[at], &vectors[at]).sqrt();
        basis.extend(is_new.then(|| rest.iter().map(|value| value / length).collect()));
        is_new
    };
    (0..vectors.len()).filter(extends_basis).collect()
}

/// Solves the first equations that are independent. Unknowns that they leave open are 0.
fn solve_first(equations: &[Vec<f64>], gaps: &[f64]) -> Vec<f64> {
    let (rows, mut solution) = (independent(equations), vec![0.0; equations[0].len()]);
    let column = |j: usize| rows.iter().map(|&row| equations[row][j]).collect();
    let columns = independent(&(0..solution.len()).map(column).collect::<Vec<_>>());
    if !columns.is_empty() {
        let system = Mat::from_fn(rows.len(), columns.len(), |i, j| equations[rows[i]][columns[j]]);
        let found = system.qr().solve_lstsq(Mat::from_fn(rows.len(), 1, |i, _| gaps[rows[i]]));
        columns.iter().enumerate().for_each(|(at, &j)| solution[j] = found[(at, 0)]);
    }
    solution
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_equations_give_way_and_open_unknowns_stay_at_zero() {
        let equations = [[0.0, 0.0, 0.0], [2.0, 4.0, 0.0], [1.0, 2.0, 0.0], [1.0, 2.0, 1.0]];
        let found = solve_first(&equations.map(Vec::from), &[9.0, 6.0, 9.0, 4.0]);
        assert!(crate::linalg::squared_distance(&found, &[3.0, 0.0, 1.0]) < 1e-24);
    }
}
