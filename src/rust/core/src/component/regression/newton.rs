//! The Newton step for all classes' coefficients.
//!
//! Each class's own coefficients are eliminated first, which leaves a small system for the shared
//! ones. So the cost grows with the class count and not with its cube.

use super::design::Basis;
use crate::component::Collapse;
use crate::linalg::{Symmetric, add_scaled, dot};

/// This share of the whole sample's information holds a coefficient in place where a class's rows
/// say nothing about it. It shortens steps, and does not move the maximum.
pub const RIDGE: f64 = 1e-11;

/// The gradient and information are for one row of the class.
#[derive(Clone)]
pub struct ClassStep {
    pub gradient: Vec<f64>,
    pub information: Symmetric,
    pub step: Vec<f64>,
    /// The class's own coefficients' step, then how it gives way to each shared coefficient's.
    own_steps: Vec<Vec<f64>>,
}

pub struct Newton {
    pub classes: Vec<ClassStep>,
    own: Symmetric,
    column: Vec<f64>,
    shared: Symmetric,
    shared_gradient: Vec<f64>,
    shared_step: Vec<f64>,
}

impl Newton {
    pub fn new(basis: &Basis, class_count: usize) -> Self {
        let (own, shared) = (basis.varying.len(), basis.equal.len());
        let class = ClassStep {
            gradient: vec![0.0; basis.count()],
            information: Symmetric::zeros(basis.count(), false),
            step: vec![0.0; basis.count()],
            own_steps: vec![vec![0.0; own]; shared + 1],
        };
        Self {
            classes: vec![class; class_count],
            own: Symmetric::zeros(own, false),
            column: vec![0.0; own],
            shared: Symmetric::zeros(shared, false),
            shared_gradient: vec![0.0; shared],
            shared_step: vec![0.0; shared],
        }
    }

    pub fn solve(&mut self, basis: &Basis, sizes: &[f64]) -> Result<(), Collapse> {
        self.shared.values_mut().fill(0.0);
        self.shared_gradient.fill(0.0);
        for (k, &size) in sizes.iter().enumerate() {
            self.eliminate(basis, k, size)?;
        }
        invert(&mut self.shared)?;
        self.shared.multiply(&self.shared_gradient, &mut self.shared_step);
        for ClassStep { step, own_steps, .. } in &mut self.classes {
            self.column.copy_from_slice(&own_steps[0]);
            for ((&i, &shared), own) in
                basis.equal.iter().zip(&self.shared_step).zip(&own_steps[1..])
            {
                step[i] = shared;
                add_scaled(&mut self.column, -shared, own);
            }
            basis.varying.iter().zip(&self.column).for_each(|(&i, &own)| step[i] = own);
        }
        Ok(())
    }

    fn eliminate(&mut self, basis: &Basis, k: usize, size: f64) -> Result<(), Collapse> {
        let ClassStep { gradient, information, own_steps, .. } = &mut self.classes[k];
        for (a, &i) in basis.varying.iter().enumerate() {
            self.column[a] = gradient[i];
            for (b, &j) in basis.varying[..=a].iter().enumerate() {
                self.own.set(a, b, information.at(i, j));
            }
        }
        invert(&mut self.own)?;
        self.own.multiply(&self.column, &mut own_steps[0]);
        for (a, &i) in basis.equal.iter().enumerate() {
            self.column
                .iter_mut()
                .zip(&basis.varying)
                .for_each(|(value, &j)| *value = information.at(i, j));
            self.own.multiply(&self.column, &mut own_steps[a + 1]);
            self.shared_gradient[a] += size * (gradient[i] - dot(&self.column, &own_steps[0]));
            for (b, &j) in basis.equal[..=a].iter().enumerate() {
                let left = information.at(i, j) - dot(&self.column, &own_steps[b + 1]);
                self.shared.set(a, b, self.shared.at(a, b) + size * left);
            }
        }
        Ok(())
    }

    /// Damps steps that move some row's linear predictor so far that its weight changes greatly
    /// (after Bach 2010). The information grows to match, so that its product with the step is
    /// still the gradient.
    pub fn shorten(&mut self, basis: &Basis, longest_move: impl Fn(&[f64]) -> f64) {
        let together = if basis.equal.is_empty() { 1 } else { self.classes.len() };
        for classes in self.classes.chunks_mut(together) {
            let longest = classes.iter().map(|class| longest_move(&class.step)).fold(1.0, f64::max);
            let length = (2.0 * longest.ln_1p() / longest).min(1.0);
            for class in classes {
                class.step.iter_mut().for_each(|value| *value *= length);
                class.information.scale(length.recip());
            }
        }
    }
}

fn invert(matrix: &mut Symmetric) -> Result<(), Collapse> {
    // Rounding could otherwise leave a pivot at 0 where one row outweighs all the others.
    (0..matrix.dim()).for_each(|i| matrix.set(i, i, matrix.at(i, i) * (1.0 + 1e-14)));
    matrix.invert().map(drop).map_err(|_| Collapse::Spurious)
}
