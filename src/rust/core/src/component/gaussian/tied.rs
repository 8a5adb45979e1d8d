//! The M-step under constraints, by conditional maximisation (Meng & Rubin 1993).
//!
//! Given the covariances, the means are a generalised least-squares problem. Given the means,
//! the covariances take one Fisher-scoring step, shortened until it is an improvement.

use super::Normal;
use super::density::Prepared;
use crate::component::Collapse;
use crate::linalg::{Symmetric, add_scaled};
use crate::spec::Table;

const MOST_HALVINGS: usize = 30;

/// Solves for the free parameters of one table.
pub struct TiedFitter {
    table: Table,
    is_diagonal: bool,
    information: Symmetric,
    gradient: Vec<f64>,
    step: Vec<f64>,
    /// `[class][slot]`: the current values, and the sample's less those.
    values: Vec<f64>,
    residuals: Vec<f64>,
    trial: Symmetric,
}

impl TiedFitter {
    pub fn new(table: Table, blank: Symmetric) -> Self {
        let value_count = table.class_count() * table.slot_count();
        Self {
            is_diagonal: blank.is_diagonal(),
            information: Symmetric::zeros(table.free_count(), blank.is_diagonal()),
            gradient: vec![0.0; table.free_count()],
            step: vec![0.0; table.free_count()],
            values: vec![0.0; value_count],
            residuals: vec![0.0; value_count],
            trial: blank,
            table,
        }
    }

    /// Sets `values` to the size-weighted averages of `value(class, slot)` over tied slots.
    fn average(&mut self, sizes: &[f64], value: impl Fn(usize, usize) -> f64) {
        let (sums, totals) = (&mut self.step, &mut self.gradient);
        sums.fill(0.0);
        totals.fill(0.0);
        for (k, at, parameter) in self.table.free() {
            sums[parameter] += sizes[k] * value(k, at);
            totals[parameter] += sizes[k];
        }
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum /= *total);
        for (k, values) in self.values.chunks_exact_mut(self.table.slot_count()).enumerate() {
            self.table.expand(k, sums, values);
        }
    }

    /// Sets `step` to the least-squares move from `current` towards `sample`, both by class and
    /// slot, under the weights `metric(class, slot, slot)` for each row.
    fn solve(
        &mut self,
        sizes: &[f64],
        [current, sample]: [&dyn Fn(usize, usize) -> f64; 2],
        metric: impl Fn(usize, usize, usize) -> f64,
    ) -> Result<(), Collapse> {
        let width = self.table.slot_count();
        for (at, (value, residual)) in self.values.iter_mut().zip(&mut self.residuals).enumerate() {
            *value = current(at / width, at % width);
            *residual = sample(at / width, at % width) - *value;
        }
        self.gradient.fill(0.0);
        self.information.values_mut().fill(0.0);
        for (k, a, first) in self.table.free() {
            let parameters = self.table.parameters(k);
            for b in if self.is_diagonal { a..a + 1 } else { 0..width } {
                let weight = sizes[k] * metric(k, a, b);
                self.gradient[first] += weight * self.residuals[k * width + b];
                match parameters[b] {
                    Some(second) if second <= first => {
                        self.information.set(
                            first,
                            second,
                            self.information.at(first, second) + weight,
                        );
                    }
                    _ => {}
                }
            }
        }
        self.information.invert().map_err(|_| Collapse::Spurious)?;
        self.information.multiply(&self.gradient, &mut self.step);
        Ok(())
    }

    fn advance(&mut self, length: f64) {
        for (k, at, parameter) in self.table.free() {
            self.values[k * self.table.slot_count() + at] += length * self.step[parameter];
        }
    }

    fn of_class(&self, k: usize) -> &[f64] {
        &self.values[k * self.table.slot_count()..][..self.table.slot_count()]
    }

    /// Moves each mean to `values`, and makes the covariance the scatter about it.
    fn move_means(&self, classes: &mut [Normal]) {
        for (k, class) in classes.iter_mut().enumerate() {
            add_scaled(&mut class.mean, -1.0, self.of_class(k));
            class.covariance.add_outer(1.0, &class.mean);
            class.mean.copy_from_slice(self.of_class(k));
        }
    }

    pub fn project_means(&mut self, classes: &mut [Normal], sizes: &[f64]) {
        self.average(sizes, |k, j| classes[k].mean[j]);
        self.move_means(classes);
    }

    /// `classes` holds the sample moments.
    pub fn improve_means(
        &mut self,
        classes: &mut [Normal],
        sizes: &[f64],
        (current, prepared): (&[Normal], &[Prepared]),
    ) -> Result<(), Collapse> {
        let means: [&dyn Fn(usize, usize) -> f64; 2] =
            [&|k, j| current[k].mean[j], &|k, j| classes[k].mean[j]];
        self.solve(sizes, means, |k, i, j| prepared[k].precision.at(i, j))?;
        self.advance(1.0);
        self.move_means(classes);
        Ok(())
    }

    /// The deviance of `values` for these sample covariances; `None` if one is not admissible.
    fn deviance(
        &mut self,
        entries: &[(usize, usize)],
        classes: &[Normal],
        sizes: &[f64],
    ) -> Option<f64> {
        let mut total = 0.0;
        for ((class, size), values) in
            classes.iter().zip(sizes).zip(self.values.chunks_exact(entries.len()))
        {
            self.trial.assign_lower(values);
            total +=
                size * (self.trial.invert().ok()? + self.trial.trace_of_product(&class.covariance));
        }
        Some(total)
    }

    fn write_covariances(&self, classes: &mut [Normal]) {
        for (k, class) in classes.iter_mut().enumerate() {
            class.covariance.assign_lower(self.of_class(k));
        }
    }

    /// Averages tied entries, and shrinks the correlations if that leaves a matrix indefinite.
    pub fn project_covariances(
        &mut self,
        entries: &[(usize, usize)],
        classes: &mut [Normal],
        sizes: &[f64],
    ) {
        self.average(sizes, |k, at| classes[k].covariance.at(entries[at].0, entries[at].1));
        for _ in 0..MOST_HALVINGS {
            if self.is_diagonal || self.deviance(entries, classes, sizes).is_some() {
                break;
            }
            let slots = self.values.iter_mut().zip(entries.iter().cycle());
            slots.filter(|(_, (i, j))| i != j).for_each(|(value, _)| *value *= 0.5);
        }
        self.write_covariances(classes);
    }

    /// `classes` holds the sample scatter about the new means.
    pub fn improve_covariances(
        &mut self,
        entries: &[(usize, usize)],
        classes: &mut [Normal],
        sizes: &[f64],
        (current, prepared): (&[Normal], &[Prepared]),
    ) -> Result<(), Collapse> {
        let entry =
            |of: &[Normal], k: usize, at: usize| of[k].covariance.at(entries[at].0, entries[at].1);
        let metric = |k: usize, a: usize, b: usize| {
            let (precision, (i, j), (l, m)) = (&prepared[k].precision, entries[a], entries[b]);
            let halves = if i == j { 0.5 } else { 1.0 } * if l == m { 0.5 } else { 1.0 };
            halves
                * (precision.at(i, l) * precision.at(j, m)
                    + precision.at(i, m) * precision.at(j, l))
        };
        self.solve(
            sizes,
            [&|k, at| entry(current, k, at), &|k, at| entry(classes, k, at)],
            metric,
        )?;
        // The allowance is for rounding, which must not stall the last, tiny steps.
        let allowance = 1e-12 * sizes.iter().sum::<f64>();
        let before = self.deviance(entries, classes, sizes).unwrap_or(f64::INFINITY) + allowance;
        let mut length = 1.0;
        self.advance(length);
        // Without covariances the step is the exact maximum.
        for _ in 0..if self.is_diagonal { 0 } else { MOST_HALVINGS } {
            if self.deviance(entries, classes, sizes).is_some_and(|after| after <= before) {
                break;
            }
            length /= 2.0;
            self.advance(-length);
        }
        self.write_covariances(classes);
        Ok(())
    }
}
