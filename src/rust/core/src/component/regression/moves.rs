//! Start values and simulation.

use super::design::Basis;
use super::{Line, Outcome, Regression, Specification};
use crate::component::{Collapse, Searchable};
use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::random::Generator;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

/// What all the rows together say. The matrices and vectors are in the basis.
pub struct Pooled {
    pub line: Line,
    /// The mean products of the predictors, and their inverse.
    pub products: Symmetric,
    inverse: Symmetric,
    /// The largest size of each predictor.
    reaches: Vec<f64>,
    /// A typical row's information about its linear predictor, at a variance of 1.
    pub weight: f64,
}

impl Pooled {
    pub fn new(specification: &Specification, basis: &Basis, data: &Data) -> Self {
        let count = basis.count();
        let (mut products, mut reaches) = (Symmetric::zeros(count, false), vec![0.0f64; count]);
        let rows = || (0..data.row_count()).map(|row| (row, data.weight(row)));
        let mut weight = 0.0;
        let line = Line { coefficients: vec![0.0; count], variance: 1.0 };
        for_each_linearized(
            (specification, basis),
            data,
            rows(),
            &line,
            |predictors, share, row| {
                products.add_outer(share / data.total_weight(), predictors);
                reaches
                    .iter_mut()
                    .zip(predictors)
                    .for_each(|(reach, x)| *reach = reach.max(x.abs()));
                weight += share * row.weight / data.total_weight();
            },
        );
        // A resample can lack a rare level, and new rows can be too few.
        for i in 0..count {
            let square = products.at(i, i);
            products.set(i, i, if square > 0.0 { square * (1.0 + 1e-12) } else { 1.0 });
        }
        let mut inverse = products.clone();
        if inverse.invert().is_err() {
            inverse.assign_identity(products.trace().recip());
        }
        let mut pooled = Self { line, products, inverse, reaches, weight };
        pooled.line = pooled.refit((specification, basis), data, rows(), 1e-8);
        pooled
    }

    /// About the most that a step changes any row's linear predictor.
    pub fn longest_move(&self, step: &[f64]) -> f64 {
        let (mut sum, mut leverage) = (0.0, 1f64);
        for (i, (step, reach)) in step.iter().zip(&self.reaches).enumerate() {
            sum += step.abs() * reach;
            leverage = leverage.max(reach * reach / self.products.at(i, i));
        }
        (leverage * self.products.quadratic(step)).sqrt().min(sum)
    }

    /// Weighted least squares on the linearised outcome, drawn towards this line by `pull` rows.
    fn refit(
        &self,
        model: (&Specification, &Basis),
        data: &Data,
        shares: impl Iterator<Item = (usize, f64)> + Clone,
        pull: f64,
    ) -> Line {
        let (mut line, mut information) = (self.line.clone(), self.products.clone());
        information.scale(pull * self.weight);
        let (mut gradient, mut step) =
            (vec![0.0; self.reaches.len()], vec![0.0; self.reaches.len()]);
        for_each_linearized(model, data, shares.clone(), &line, |predictors, share, row| {
            information.add_outer(share * row.weight, predictors);
            add_scaled(&mut gradient, share * row.weight * row.residual, predictors);
        });
        if information.invert().is_ok() {
            information.multiply(&gradient, &mut step);
            model.1.advance(&mut line.coefficients, 1.0, &step);
        }
        if model.0.outcome == Outcome::Normal {
            let (mut squares, mut size) = (0.0, 0.0);
            for_each_linearized(model, data, shares, &line, |_, share, row| {
                squares += share * row.residual * row.residual;
                size += share;
            });
            line.variance = squares / size;
        }
        line
    }
}

/// How far a row suggests that a line's linear predictor should move, and with what weight.
struct Linearized {
    residual: f64,
    weight: f64,
}

impl Linearized {
    fn new(
        Specification { outcome, design, .. }: &Specification,
        line: &Line,
        row: &[f64],
    ) -> Self {
        let (target, weight) = outcome.linearize(row[0], design.trials(row));
        Self { residual: target - design.predictor(&line.coefficients, row), weight }
    }
}

fn for_each_linearized(
    (specification, basis): (&Specification, &Basis),
    data: &Data,
    shares: impl Iterator<Item = (usize, f64)>,
    line: &Line,
    mut visit: impl FnMut(&[f64], f64, Linearized),
) {
    let (mut values, mut predictors) = (vec![0.0; data.variable_count()], vec![0.0; basis.count()]);
    for (row, share) in shares {
        values.iter_mut().zip(data.row(row)).for_each(|(out, value)| *out = value);
        basis.read(&values, &mut predictors);
        visit(&predictors, share, Linearized::new(specification, line, &values));
    }
}

impl Regression {
    pub(super) fn estimate_line(&self, data: &Data, shares: &[(usize, f64)]) -> Line {
        let model = (&self.specification, &self.basis);
        self.pooled.refit(
            model,
            data,
            shares.iter().copied(),
            if self.is_normal() { 1e-6 } else { 0.5 },
        )
    }

    /// Scales the variance, and keeps it clear of the guard's floor.
    fn widen(&self, line: &mut Line, factor: f64) {
        if self.is_normal() {
            line.variance = factor * line.variance + 1.5 * self.scale.rounding_variance();
        }
    }

    /// The mean squared difference between two lines' linear predictors.
    fn squared_gap(&self, [a, b]: [&Line; 2]) -> f64 {
        let (mut gap, mut step) = (a.coefficients.clone(), a.coefficients.clone());
        add_scaled(&mut gap, -1.0, &b.coefficients);
        self.basis.coordinates(&gap, &mut step);
        self.pooled.products.quadratic(&step)
    }

    /// A step in the first of the classes' own coefficients, in any one of them, or in all.
    fn random_step(&self, rng: &mut Generator) -> Vec<f64> {
        let (varying, kind) = (&self.basis.varying, rng.random::<f64>());
        let moved = match varying.choose(rng) {
            Some(_) if kind < 0.25 => &varying[..1],
            Some(one) if kind < 0.5 => std::slice::from_ref(one),
            _ => varying,
        };
        let mut step = vec![0.0; self.basis.count()];
        for &i in moved {
            step[i] = rng.sample::<f64, _>(StandardNormal) / self.pooled.products.at(i, i).sqrt();
        }
        step
    }
}

impl Searchable for Regression {
    fn name(&self) -> String {
        if self.specification.has_equal_variance { "E" } else { "V" }.into()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        self.specification.has_equal_variance || !other.specification.has_equal_variance
    }

    fn is_continuous(&self, _: usize) -> bool {
        self.is_normal()
    }

    fn profile(&self, class: &Line) -> Vec<f64> {
        let (mut gap, mut profile) = (class.coefficients.clone(), class.coefficients.clone());
        add_scaled(&mut gap, -1.0, &self.pooled.line.coefficients);
        self.basis.coordinates(&gap, &mut profile);
        for (i, value) in profile.iter_mut().enumerate() {
            *value *= (self.pooled.products.at(i, i) / self.pooled.line.variance).sqrt();
        }
        profile
    }

    fn divergence(&self, [a, b]: [&Line; 2]) -> f64 {
        let gap = self.pooled.weight * self.squared_gap([a, b]);
        (gap + a.variance) / b.variance + (gap + b.variance) / a.variance - 2.0
    }

    /// The least change that takes the line through the row.
    fn class_at(&self, row: &[f64], like: Option<&Line>, spread: f64) -> Line {
        let mut line = like.unwrap_or(&self.pooled.line).clone();
        let (mut predictors, mut step) = (line.coefficients.clone(), line.coefficients.clone());
        self.basis.read(row, &mut predictors);
        self.pooled.inverse.multiply(&predictors, &mut step);
        let residual = Linearized::new(&self.specification, &line, row).residual;
        self.basis.advance(
            &mut line.coefficients,
            residual / dot(&step, &predictors).max(0.1),
            &step,
        );
        self.widen(&mut line, spread);
        line
    }

    fn split(&self, class: &Line, rng: &mut Generator) -> [Line; 2] {
        let step = self.random_step(rng);
        let size = self.pooled.products.quadratic(&step).sqrt();
        // A normal class may also hide a core and a halo.
        let (distance, spreads) = match self.is_normal() {
            true if size == 0.0 || rng.random_bool(0.2) => (0.3, [0.3, 1.6]),
            true => (0.7, [0.5, 0.6]),
            false => {
                (rng.random_range(0.2..1.0) * self.pooled.weight.max(0.5).powf(-0.25), [1.0; 2])
            }
        };
        let length = if size > 0.0 { distance * class.variance.sqrt() / size } else { 0.0 };
        [(length, spreads[0]), (-length, spreads[1])].map(|(length, spread)| {
            let mut half = class.clone();
            self.basis.advance(&mut half.coefficients, length, &step);
            self.widen(&mut half, spread);
            half
        })
    }

    fn merge(&self, [first, second]: [&Line; 2], share: f64) -> Line {
        let mix = |a: f64, b: f64| share * a + (1.0 - share) * b;
        let pairs = first.coefficients.iter().zip(&second.coefficients);
        let between = share * (1.0 - share) * self.squared_gap([first, second]);
        Line {
            coefficients: pairs.map(|(&a, &b)| mix(a, b)).collect(),
            variance: if self.is_normal() {
                mix(first.variance, second.variance) + between
            } else {
                1.0
            },
        }
    }

    fn sampler(
        &self,
        class: &Line,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let (Specification { outcome, design, .. }, sd) =
            (&self.specification, class.variance.sqrt());
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            row[0] = outcome.draw(
                design.predictor(&class.coefficients, row),
                (design.trials(row), sd),
                rng,
            );
        })
    }
}
