//! A model for one data set, and a point in its parameter space.

use crate::component::{Collapse, Component};
use crate::data::Data;
use crate::linalg::sum;
use crate::structure::{self, Membership, Mixing, MixingMut, Structure};

/// A class with less than half a row is empty.
const SMALLEST_CLASS: f64 = 0.5;
/// Wide data support more parameters than they have rows, if each has this many values.
const VALUES_PER_PARAMETER: f64 = 10.0;
/// Bayes' rule costs about as much for a class as this many statistics.
const WORK_PER_CLASS: usize = 20;
/// A step costs about as much for each statistic as this many rows.
const ROWS_PER_STEP: usize = 400;

pub struct Model<'a, C> {
    pub data: &'a Data,
    pub component: C,
    pub membership: Membership,
    pub structure: Box<dyn Structure + 'a>,
}

pub struct Mixture<C: Component> {
    /// One for each class, and then one for noise if the membership has it. With covariates,
    /// they are averages over the rows.
    pub proportions: Vec<f64>,
    /// Each class's coefficients on the covariates, intercept first; empty without covariates.
    pub logits: Vec<f64>,
    pub classes: Vec<C::Class>,
}

impl<C: Component> Clone for Mixture<C> {
    fn clone(&self) -> Self {
        Self {
            proportions: self.proportions.clone(),
            logits: self.logits.clone(),
            classes: self.classes.clone(),
        }
    }

    fn clone_from(&mut self, other: &Self) {
        self.proportions.clone_from(&other.proportions);
        self.logits.clone_from(&other.logits);
        self.classes.clone_from(&other.classes);
    }
}

/// The edits need not leave proportions that sum to 1: [`Model::constrain`] rescales them.
impl<C: Component> Mixture<C> {
    pub fn new(proportions: Vec<f64>, classes: Vec<C::Class>) -> Self {
        Self { proportions, logits: Vec::new(), classes }
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    pub fn mixing(&self) -> Mixing<'_> {
        Mixing { proportions: &self.proportions, logits: &self.logits }
    }

    pub fn mixing_mut(&mut self) -> MixingMut<'_> {
        MixingMut { proportions: &mut self.proportions, logits: &mut self.logits }
    }

    /// Where the component's packed coordinates begin.
    pub fn mixing_length(&self) -> usize {
        self.proportions.len() + self.logits.len()
    }

    pub fn sizes(&self, data: &Data) -> Vec<f64> {
        self.proportions.iter().map(|proportion| proportion * data.total_weight()).collect()
    }

    fn logits_of(&self, k: usize) -> std::ops::Range<usize> {
        let count = self.logits.len() / self.class_count();
        k * count..(k + 1) * count
    }

    pub fn set_proportion(&mut self, k: usize, proportion: f64) {
        if let Some(intercept) = self.logits_of(k).next() {
            self.logits[intercept] += (proportion / self.proportions[k]).ln();
        }
        self.proportions[k] = proportion;
    }

    /// Adds a class that depends on the covariates as class `like` does.
    pub fn push(&mut self, class: C::Class, proportion: f64, like: usize) {
        self.logits.extend_from_within(self.logits_of(like));
        self.proportions.insert(self.class_count(), self.proportions[like]);
        self.classes.push(class);
        self.set_proportion(self.class_count() - 1, proportion);
    }

    pub fn remove(&mut self, k: usize) {
        self.logits.drain(self.logits_of(k));
        self.proportions.remove(k);
        self.classes.remove(k);
    }

    /// Puts class `order[k]` in place `k`.
    pub fn permute(&mut self, order: &[usize]) {
        let before = self.clone();
        self.logits.clear();
        for (to, &from) in order.iter().enumerate() {
            self.proportions[to] = before.proportions[from];
            self.classes[to] = before.classes[from].clone();
            self.logits.extend_from_slice(&before.logits[before.logits_of(from)]);
        }
        if !self.logits.is_empty() {
            structure::rebase(&mut self.logits, before.logits_of(0).len());
        }
    }
}

impl<'a, C: Component> Model<'a, C> {
    pub fn new(data: &'a Data, component: C, membership: Membership) -> Self {
        Self { data, component, membership, structure: structure::for_data(data, membership) }
    }

    pub fn for_data<'b>(&self, data: &'b Data) -> Model<'b, C> {
        Model::new(data, self.component.for_data(data), self.membership)
    }

    pub fn parameter_count(&self, class_count: usize) -> usize {
        self.component.parameter_count(class_count) + self.structure.parameter_count(class_count)
    }

    /// Counting those of the shape that this mixture has.
    pub fn parameter_count_at(&self, mixture: &Mixture<C>) -> usize {
        self.parameter_count(mixture.class_count())
            + self.component.chosen_parameter_count(&mixture.classes)
    }

    /// Whether there are enough rows for this many parameters.
    pub fn supports(&self, parameter_count: usize) -> bool {
        let per_row = (self.data.indicator_count() as f64 / VALUES_PER_PARAMETER).max(1.0);
        (parameter_count as f64) < per_row * self.data.total_weight().round()
    }

    /// What a pass over the rows costs, roughly in pairs of multiply-adds.
    pub fn pass_work(&self, class_count: usize) -> usize {
        self.data.row_count()
            * (self.component.row_work(class_count) + WORK_PER_CLASS * class_count)
    }

    /// The same with the step that follows it.
    pub fn iteration_work(&self, class_count: usize) -> f64 {
        (self.pass_work(class_count) + ROWS_PER_STEP * self.component.sum_count(class_count)) as f64
    }

    /// The M-step for each input row's `memberships` in each class and any noise, which need not be
    /// 0 or 1.
    pub fn estimate(&self, memberships: &[&[f64]]) -> Result<Mixture<C>, Collapse> {
        let (data, class_count) = (self.data, memberships.len() - self.membership.width(0));
        let stored: Vec<_> = memberships.iter().map(|own| data.stored_shares(own)).collect();
        let shares: Vec<&[f64]> = stored.iter().map(|own| &own[..]).collect();
        let sizes: Vec<f64> = shares.iter().map(|own| sum(own)).collect();
        check_sizes(&sizes[..class_count])?;
        let mut mixture =
            Mixture::new(sizes, self.component.estimate_all(data, &shares[..class_count]));
        let mut work = self.component.workspace(class_count, mixture.proportions.len());
        self.component.maximize_from(&mut mixture.classes, &mixture.proportions, &mut work)?;
        self.membership.constrain(&mut mixture.proportions);
        Ok(mixture)
    }

    /// Moves a mixture to a close one that the model allows.
    pub fn constrain(
        &self,
        mixture: &mut Mixture<C>,
        work: &mut C::Workspace,
    ) -> Result<(), Collapse> {
        if mixture.proportions.iter().any(|&proportion| proportion.is_nan() || proportion < 0.0) {
            return Err(Collapse::Empty);
        }
        // The component's M-step sees class sizes, which the proportions stand in for.
        let total = self.data.total_weight();
        mixture.proportions.iter_mut().for_each(|proportion| *proportion *= total);
        self.component.constrain(&mut mixture.classes, &mixture.proportions, work)?;
        self.structure.constrain(mixture.mixing_mut());
        Ok(())
    }

    /// Replaces `out` by the proportions, the logits and the component's coordinates.
    pub fn pack(&self, mixture: &Mixture<C>, out: &mut Vec<f64>) {
        out.clone_from(&mixture.proportions);
        out.extend_from_slice(&mixture.logits);
        self.component.pack(&mixture.classes, out);
    }

    pub fn unpack(&self, packed: &[f64], mixture: &mut Mixture<C>) {
        let (proportions, rest) = packed.split_at(mixture.proportions.len());
        let (logits, classes) = rest.split_at(mixture.logits.len());
        mixture.proportions.copy_from_slice(proportions);
        mixture.logits.copy_from_slice(logits);
        self.component.unpack(classes, &mut mixture.classes);
    }
}

pub fn check_sizes(sizes: &[f64]) -> Result<(), Collapse> {
    if sizes.iter().all(|&size| size >= SMALLEST_CLASS) { Ok(()) } else { Err(Collapse::Empty) }
}
