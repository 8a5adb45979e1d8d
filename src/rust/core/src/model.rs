//! A model for one data set, and a point in its parameter space.

use crate::component::{Collapse, Component};
use crate::data::Data;
use crate::membership::Membership;

/// A class with less than half a row is empty.
const SMALLEST_CLASS: f64 = 0.5;

pub struct Model<'a, C> {
    pub data: &'a Data,
    pub component: C,
    pub membership: Membership,
}

pub struct Mixture<C: Component> {
    /// One for each class, and then one for noise if the membership has it.
    pub proportions: Vec<f64>,
    pub classes: Vec<C::Class>,
}

impl<C: Component> Clone for Mixture<C> {
    fn clone(&self) -> Self {
        Self { proportions: self.proportions.clone(), classes: self.classes.clone() }
    }
}

impl<C: Component> Mixture<C> {
    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    pub fn sizes(&self, data: &Data) -> Vec<f64> {
        self.proportions.iter().map(|proportion| proportion * data.total_weight()).collect()
    }
}

impl<C: Component> Model<'_, C> {
    pub fn for_data<'b>(&self, data: &'b Data) -> Model<'b, C> {
        Model { data, component: self.component.for_data(data), membership: self.membership }
    }

    pub fn parameter_count(&self, class_count: usize) -> usize {
        self.component.parameter_count(class_count) + self.membership.parameter_count(class_count)
    }

    /// The M-step for `membership(input row, class)`, which need not be 0 or 1.
    pub fn estimate(
        &self,
        class_count: usize,
        membership: impl Fn(usize, usize) -> f64,
    ) -> Result<Mixture<C>, Collapse> {
        let mut mixture = Mixture { proportions: Vec::new(), classes: Vec::new() };
        let mut copies = vec![0.0; self.data.row_count()];
        self.data.rows_of_input().for_each(|row| copies[row] += 1.0);
        for k in 0..self.membership.width(class_count) {
            let mut shares = vec![0.0; self.data.row_count()];
            for (input, row) in self.data.rows_of_input().enumerate() {
                shares[row] += membership(input, k) * self.data.weight(row) / copies[row];
            }
            let size: f64 = shares.iter().sum();
            mixture.proportions.push(size);
            if k < class_count {
                check_sizes(&[size])?;
                let shares: Vec<_> =
                    shares.into_iter().enumerate().filter(|row| row.1 > 0.0).collect();
                mixture.classes.push(self.component.estimate(self.data, &shares));
            }
        }
        let (mut work, _) = self.component.workspace(class_count, mixture.proportions.len());
        self.component.maximize_from(&mut mixture.classes, &mixture.proportions, &mut work)?;
        self.membership.constrain(&mut mixture.proportions);
        Ok(mixture)
    }

    /// Moves a mixture to the closest one that the model allows.
    pub fn constrain(
        &self,
        mixture: &mut Mixture<C>,
        work: &mut C::Workspace,
    ) -> Result<(), Collapse> {
        if mixture.proportions.iter().any(|&proportion| proportion < 0.0) {
            return Err(Collapse::Empty);
        }
        // The component's M-step sees class sizes, which the proportions stand in for.
        let total = self.data.total_weight();
        mixture.proportions.iter_mut().for_each(|proportion| *proportion *= total);
        self.component.constrain(&mut mixture.classes, &mixture.proportions, work)?;
        self.membership.constrain(&mut mixture.proportions);
        Ok(())
    }

    /// Replaces `out` by the proportions and the component's coordinates.
    pub fn pack(&self, mixture: &Mixture<C>, out: &mut Vec<f64>) {
        out.clone_from(&mixture.proportions);
        self.component.pack(&mixture.classes, out);
    }

    pub fn unpack(&self, packed: &[f64], mixture: &mut Mixture<C>) {
        let (proportions, classes) = packed.split_at(mixture.proportions.len());
        mixture.proportions.copy_from_slice(proportions);
        self.component.unpack(classes, &mut mixture.classes);
    }
}

pub fn check_sizes(sizes: &[f64]) -> Result<(), Collapse> {
    if sizes.iter().all(|&size| size >= SMALLEST_CLASS) { Ok(()) } else { Err(Collapse::Empty) }
}
