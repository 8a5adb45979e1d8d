//! Which terms to add to a fitted shape or drop from it. Score and Wald statistics only nominate:
//! the search climbs from each nomination, and keeps it if BIC falls.

use super::shape::{EXCESS, KINDS, Kind, MOST_TAILS, Shape};
use super::warping::Evidence;
use super::{Auto, Class, Workspace};
use crate::em::Pass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use std::f64::consts::LN_2;

/// The statistics count each row as if its class and latent values were known, so they understate
/// gains and overstate losses. These allow for that, in a quick and in a thorough search.
const OPTIMISM: [f64; 2] = [1.5, 5.0];
/// The log odds and the log variance ratio with which a tail is tried, and how a second differs.
const FIRST_TAIL: (f64, f64) = (-3.9, 2.2);
const NEXT_TAIL: (f64, f64) = (-2.5, 1.6);
const GAPS: [Kind; 2] = [Kind::FloorGap, Kind::CeilingGap];
const USUAL_GAP: f64 = 0.45;
/// The most changes of a single term that a thorough search tries at once.
const MOST_SINGLES: usize = 8;

/// A term to add with this value, or to drop, and what that is expected to do to the likelihood.
#[derive(Clone, Copy)]
struct Change {
    kind: Kind,
    index: usize,
    value: Option<f64>,
    gain: f64,
    /// In parameters; negative for a drop.
    cost: f64,
}

impl Change {
    fn add(kind: Kind, index: usize, value: f64, gain: f64) -> Self {
        Self { kind, index, value: Some(value), gain, cost: 1.0 }
    }

    fn drop(kind: Kind, index: usize, loss: f64) -> Self {
        Self { kind, index, value: None, gain: -loss, cost: -1.0 }
    }

    /// The fall in half the BIC.
    fn benefit(&self, optimism: f64, parameter_cost: f64) -> f64 {
        let gain = if self.gain > 0.0 { self.gain * optimism } else { self.gain / optimism };
        gain - self.cost * parameter_cost
    }

    fn apply(&self, shape: &mut Shape) {
        let Self { kind, index, value, .. } = *self;
        match (kind, value) {
            (Kind::TailOdds, None) => {
                shape.remove(Kind::TailWidth, index);
                shape.remove(kind, index);
                let tails = shape.0.iter_mut().filter(|term| term.kind.is_tail());
                tails.for_each(|term| term.index = 0);
                shape.0.sort_by_key(|term| (term.index, term.kind));
            }
            (Kind::TailOdds, Some(_)) => {
                let width =
                    shape.get(Kind::TailWidth, 0).map_or(FIRST_TAIL.1, |first| first + NEXT_TAIL.1);
                shape.set(Kind::TailWidth, index, width);
            }
            _ => shape.remove(kind, index),
        }
        if let Some(value) = value {
            shape.set(kind, index, value);
        } else if kind.is_warp() && !shape.has(Kind::Skew, index) && !shape.has(Kind::Bend, index) {
            shape.remove(Kind::Power, index);
        }
    }
}

struct Survey<'a> {
    pass: Pass<'a, Auto>,
    fitted: &'a Mixture<Auto>,
    log_likelihood: f64,
}

impl Auto {
    pub(super) fn nominate(
        model: &Model<Self>,
        fitted: &Mixture<Self>,
        is_thorough: bool,
        monitor: &Monitor,
    ) -> Option<Vec<Mixture<Self>>> {
        let (own, classes) = (&model.component, &fitted.classes[..]);
        if own.rounded(&classes[0]).is_some() {
            return None;
        }
        let mut pass = Pass::new(model, classes.len(), monitor);
        pass.work.wants_all_terms = true;
        let log_likelihood = pass.expect(fitted).ok()?;
        let results = pass.results();
        own.store_gradient(results.sums, classes, results.work);
        let (sizes, work) = (results.sizes, &*results.work);
        let of_warp =
            |j| own.warp_changes(j, &own.evidence(j, classes, sizes, work), &classes[0].shape);
        let mut groups: Vec<Vec<Change>> = (0..own.layout.dim).map(of_warp).collect();
        let (spreads, mut overall): (Vec<_>, Vec<_>) = own
            .scale_changes(classes, sizes, work)
            .into_iter()
            .partition(|change| change.kind == Kind::Spread);
        spreads.into_iter().for_each(|change| groups[change.index].push(change));
        pass.work.wants_all_terms = false;
        let mut survey = Survey { pass, fitted, log_likelihood };
        survey.excess_changes().into_iter().for_each(|change| groups[change.index].push(change));
        overall.extend(survey.tail_changes());

        let benefit = |change: &Change, optimism| change.benefit(optimism, own.parameter_cost);
        let ranked = |changes: &[Change], optimism: f64| {
            let mut kept: Vec<Change> =
                changes.iter().copied().filter(|c| benefit(c, optimism) > 0.0).collect();
            kept.sort_by(|a, b| benefit(b, optimism).total_cmp(&benefit(a, optimism)));
            kept
        };
        let together = |optimism: f64| -> Vec<Change> {
            groups.iter().filter_map(|group| ranked(group, optimism).first().copied()).collect()
        };
        let optimism = OPTIMISM[usize::from(is_thorough)];
        // Stray rows and unequal spreads mislead the statistics of single variables, so they come first.
        let mut plans: Vec<Vec<Change>> =
            ranked(&overall, optimism).into_iter().map(|one| vec![one]).collect();
        plans.extend([together(1.0), together(OPTIMISM[0])]);
        if is_thorough {
            let singles = ranked(&groups.concat(), optimism).into_iter().take(MOST_SINGLES);
            plans.extend(singles.map(|one| vec![one]));
        }
        plans.extend(own.pile_swaps(&classes[0].shape, is_thorough));
        let mut shapes = vec![classes[0].shape.clone()];
        for shape in plans.iter().map(|plan| changed(&classes[0].shape, plan)) {
            if !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        Some(shapes[1..].iter().map(|shape| own.with_shape(fitted, shape)).collect())
    }

    pub fn with_shape(&self, fitted: &Mixture<Self>, shape: &Shape) -> Mixture<Self> {
        let mut mixture = fitted.clone();
        mixture.classes.iter_mut().for_each(|class| self.recast(class, shape));
        mixture
    }

    /// A gap and an excess both explain a pile, and no small step leads from the one to the other.
    /// So each is tried for the other, in all variables at once and then in each. Tails that made up
    /// for the wrong one go with it, and skew that it hid comes in.
    fn pile_swaps(&self, shape: &Shape, is_thorough: bool) -> Vec<Vec<Change>> {
        let mut plans = Vec::new();
        for (from, to) in [(GAPS, EXCESS), (EXCESS, GAPS)] {
            let swap = |term: &super::Term| {
                let (end, j) = (from.iter().position(|&kind| kind == term.kind)?, term.index);
                let share = self.variables[j].recording.ends[end]?.share;
                let value = if to == GAPS {
                    shape.get(to[end], j).unwrap_or(USUAL_GAP)
                } else {
                    (0.9 * share / (1.0 - share)).ln()
                };
                let skew = Change::add(Kind::Skew, j, shape.get(Kind::Skew, j).unwrap_or(0.0), 0.0);
                Some(vec![
                    skew,
                    Change::drop(term.kind, j, 0.0),
                    Change::add(to[end], j, value, 0.0),
                ])
            };
            let singles: Vec<Vec<Change>> = shape.0.iter().filter_map(swap).collect();
            let tails = vec![Change::drop(Kind::TailOdds, 0, 0.0); shape.tail_count()];
            plans.extend((!singles.is_empty()).then(|| [singles.concat(), tails].concat()));
            plans.extend(singles.into_iter().filter(|_| is_thorough));
        }
        plans
    }

    fn warp_changes(&self, j: usize, evidence: &Evidence, shape: &Shape) -> Vec<Change> {
        let recording = &self.variables[j].recording;
        let is_used = |term: &usize| shape.has(KINDS[*term], j);
        let suited = || {
            (0..KINDS.len()).filter(|&term| KINDS[term].is_warp() && KINDS[term].suits(recording))
        };
        let used: Vec<usize> = suited().filter(is_used).collect();
        let mut changes = Vec::new();
        if let Some(covariance) = evidence.covariance(&used) {
            let loss = |at: usize| 0.5 * shape.warp(j)[used[at]].powi(2) / covariance.at(at, at);
            changes.extend((0..used.len()).map(|at| Change::drop(KINDS[used[at]], j, loss(at))));
        }
        // Two of the cuts between levels go to the location and the scale.
        let has_room = used.len() + 2 < recording.knots.len();
        let is_bent = shape.has(Kind::Skew, j) || shape.has(Kind::Bend, j);
        let may_enter =
            |term: &usize| has_room && !is_used(term) && (is_bent || KINDS[*term] != Kind::Power);
        for term in suited().filter(may_enter) {
            let step = evidence.step(&[&used[..], &[term]].concat());
            changes.push(Change::add(
                KINDS[term],
                j,
                0.0,
                0.5 * step[term] * evidence.gradient[term],
            ));
        }
        changes
    }

    fn scale_changes(&self, classes: &[Class], sizes: &[f64], work: &Workspace) -> Vec<Change> {
        let Some(factors) = self.factors.filter(|_| classes.len() > 1) else { return Vec::new() };
        let (dim, shape, total) = (self.layout.dim, &classes[0].shape, sizes.iter().sum::<f64>());
        let (slots, first) = (work.gradient.packed.len() / classes.len(), factors.first_scale());
        // For each scale and class: the estimate after one free step, and its information.
        let estimates = |j: usize| -> Vec<(f64, f64)> {
            let pooled = classes
                .iter()
                .zip(sizes)
                .map(|(own, size)| size * own.factors[first + j])
                .sum::<f64>()
                / total;
            let of_class = |(k, class): (usize, &Class)| {
                let information = sizes[k] * self.scale_information(class, &work.precisions[k], j);
                let slope = work.gradient.packed[k * slots + dim + first + j];
                (class.factors[first + j] - pooled + slope / information, information)
            };
            classes.iter().enumerate().map(of_class).collect()
        };
        let estimates: Vec<_> = (0..=dim).map(estimates).collect();
        let tied: Vec<usize> = (0..dim).filter(|&j| !shape.has(Kind::Spread, j)).collect();
        let volume = |k: usize| {
            let log =
                tied.iter().map(|&j| estimates[j][k].0).sum::<f64>() / tied.len().max(1) as f64;
            (log, 2.0 * sizes[k] * tied.len() as f64)
        };
        let volumes: Vec<(f64, f64)> = (0..classes.len()).map(volume).collect();
        let change = |kind: Kind, index: usize, own: &[(f64, f64)]| {
            let is_beside_volume = kind == Kind::Spread && shape.has(Kind::Volume, 0);
            let square = |(own, volume): (&(f64, f64), &(f64, f64))| {
                own.1 * (own.0 - volume.0 * f64::from(is_beside_volume)).powi(2)
            };
            let gain = 0.5 * own.iter().zip(&volumes).map(square).sum::<f64>();
            let change = if shape.has(kind, index) {
                Change::drop(kind, index, gain)
            } else {
                Change::add(kind, index, 0.0, gain)
            };
            Change { cost: change.cost * (classes.len() - 1) as f64, ..change }
        };
        let may_spread = |j: &usize| !self.binary_variables().any(|binary| binary == *j);
        let mut changes: Vec<Change> =
            (0..dim).filter(may_spread).map(|j| change(Kind::Spread, j, &estimates[j])).collect();
        changes.extend([
            change(Kind::Volume, 0, &volumes),
            change(Kind::FactorVolume, 0, &estimates[dim]),
        ]);
        changes
    }
}

fn changed(shape: &Shape, changes: &[Change]) -> Shape {
    let mut shape = shape.clone();
    changes.iter().for_each(|change| change.apply(&mut shape));
    shape
}

/// A share of 0 is at the edge of its range, so these terms are tried at a likely value.
impl Survey<'_> {
    fn gain_at(&mut self, shape: &Shape) -> f64 {
        let mixture = self.pass.model.component.with_shape(self.fitted, shape);
        self.pass.expect(&mixture).map_or(f64::MIN, |found| found - self.log_likelihood)
    }

    fn tail_changes(&mut self) -> Vec<Change> {
        let shape = &self.fitted.classes[0].shape;
        let count = shape.tail_count();
        let odds = shape.get(Kind::TailOdds, 0).map_or(FIRST_TAIL.0, |first| first + NEXT_TAIL.0);
        let added = (count < MOST_TAILS).then(|| Change::add(Kind::TailOdds, count, odds, 0.0));
        let dropped = (0..count).map(|tail| Change::drop(Kind::TailOdds, tail, 0.0));
        let try_one = |change: Change| {
            // The classes have yet to narrow or widen in return, which is worth about this much.
            let rows = self.pass.model.data.total_weight().sqrt();
            let gain = self.gain_at(&changed(shape, &[change]));
            let gain = if change.cost > 0.0 { 2.0 * gain + 0.1 * rows } else { gain / 3.0 };
            Change { gain, cost: 2.0 * change.cost, ..change }
        };
        added.into_iter().chain(dropped).map(try_one).collect()
    }

    /// One pass, with half of every excess that could be added, gives the mean slope towards each.
    fn excess_changes(&mut self) -> Vec<Change> {
        let (own, shape) = (&self.pass.model.component, &self.fitted.classes[0].shape);
        let (mut dropped, mut added) = (Vec::new(), Vec::new());
        for (j, variable) in own.variables.iter().enumerate() {
            for (kind, end) in EXCESS.into_iter().zip(variable.recording.ends) {
                match end.filter(|_| kind.suits(&variable.recording)) {
                    Some(_) if shape.has(kind, j) => dropped.push(Change::drop(kind, j, 0.0)),
                    Some(end) => added.push(Change::add(kind, j, (0.1 * end.share).ln(), 0.0)),
                    None => {}
                }
            }
        }
        // The classes have yet to move, and a tenth of the pile shows about a third of the gain.
        dropped.iter_mut().for_each(|one| one.gain = self.gain_at(&changed(shape, &[*one])) / 3.0);
        let halved = |one: &Change| Change { value: one.value.map(|log| log - LN_2), ..*one };
        let midway = changed(shape, &Vec::from_iter(added.iter().map(halved)));
        if added.is_empty() || self.gain_at(&midway) == f64::MIN {
            return dropped;
        }
        let results = self.pass.results();
        for one in &mut added {
            let (found, expected) =
                own.excess_counts(results.sums, results.work, (one.kind, one.index));
            one.gain = 3.0 * 2.0 * (found - expected);
        }
        [dropped, added].concat()
    }
}
