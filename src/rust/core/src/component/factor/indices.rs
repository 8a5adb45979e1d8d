//! The chi-square tests and fit indices of a factor analysis.
//!
//! The model is compared with the saturated one, which leaves each group's means and covariances
//! free, and so is the baseline, in which the indicators are uncorrelated.

use super::specification::{Estimator, Slot, Specification};
use super::{Class, Factor};
use crate::component::gaussian::{Normal, Strictness};
use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled, dot};
use crate::spec::{Numbering, Rule, Table};
use faer::{Mat, Side};
use std::sync::Arc;

/// An eigenvalue below this, of a matrix with a unit diagonal, is rounding error.
const FLAT: f64 = 1e-11;

/// What the tests need of a fit by maximum likelihood.
#[derive(Clone, Copy, Default)]
pub struct Likelihood {
    pub log_likelihood: f64,
    pub parameter_count: f64,
    /// Of the information's inverse times the scores' outer product.
    pub trace: f64,
}

impl Likelihood {
    fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            log_likelihood: self.log_likelihood + sign * other.log_likelihood,
            parameter_count: self.parameter_count + sign * other.parameter_count,
            trace: self.trace + sign * other.trace,
        }
    }
}

/// One normal distribution, fitted to some columns.
pub struct NormalFit {
    pub moments: Normal,
    pub likelihood: Likelihood,
}

pub struct Group {
    /// The total weight of its rows.
    pub size: f64,
    /// Unrestricted, of the indicators and then the given columns.
    pub joint: NormalFit,
    /// Unrestricted, of the given columns, on which the saturated model is conditional.
    pub given: Option<NormalFit>,
    pub baseline: NormalFit,
    /// From [`unseen_pairs`]. Their covariances are no moments of the data.
    pub unseen: Vec<(usize, usize)>,
}

/// The pairs of columns that no row has both of, with the later one first.
pub fn unseen_pairs(columns: &[&[f64]]) -> Vec<(usize, usize)> {
    let is_unseen = |&(i, j): &(usize, usize)| {
        columns[i].iter().zip(columns[j]).all(|(a, b)| a.is_nan() || b.is_nan())
    };
    (0..columns.len()).flat_map(|i| (0..i).map(move |j| (i, j))).filter(is_unseen).collect()
}

/// Unlike `f64::max`, this keeps NaN.
fn at_least(value: f64, least: f64) -> f64 {
    if value < least { least } else { value }
}

/// A model's distance from the saturated one.
#[derive(Clone, Copy)]
pub struct Statistic {
    pub chi_square: f64,
    pub degrees: f64,
    /// What the plain statistic was divided by.
    pub scaling: f64,
}

impl Statistic {
    fn excess(self) -> f64 {
        at_least(self.chi_square - self.degrees, 0.0)
    }
}

pub struct Test {
    pub model: Statistic,
    baseline: Statistic,
    /// As in lavaan, RMSEA's interval takes the statistic and its degrees of freedom times this.
    pub stretch: f64,
}

impl Test {
    pub fn cfi(&self) -> f64 {
        let excess = self.model.excess();
        1.0 - excess / at_least(self.baseline.excess(), excess.max(1e-6))
    }

    pub fn tli(&self) -> f64 {
        let misfit = |statistic: Statistic| statistic.chi_square / statistic.degrees - 1.0;
        if self.model.degrees > 0.0 {
            1.0 - misfit(self.model) / misfit(self.baseline)
        } else {
            1.0
        }
    }

    pub fn rmsea(&self, group_size: f64) -> f64 {
        let degrees = self.model.degrees;
        if degrees > 0.0 { (self.model.excess() / (degrees * group_size)).sqrt() } else { 0.0 }
    }
}

/// A fitted model beside its groups' saturated and baseline models.
pub struct Comparison<'a> {
    pub model: &'a Arc<Specification>,
    /// `[group][slot]`
    pub values: &'a [f64],
    pub likelihood: Likelihood,
    pub groups: Vec<Group>,
}

impl Comparison<'_> {
    /// What the saturated model has more than the model, and more than the baseline.
    fn gains(&self) -> [Likelihood; 2] {
        let (mut saturated, mut baseline) = (Likelihood::default(), Likelihood::default());
        for group in &self.groups {
            let given = group.given.as_ref().map(|fit| fit.likelihood).unwrap_or_default();
            saturated = saturated.plus(1.0, group.joint.likelihood.plus(-1.0, given));
            saturated.parameter_count -= group.unseen.len() as f64;
            baseline = baseline.plus(1.0, group.baseline.likelihood);
        }
        let mut own = self.likelihood;
        if self.groups.iter().any(|group| !group.unseen.is_empty()) {
            own.parameter_count = self.rank();
        }
        [own, baseline].map(|restricted| saturated.plus(-1.0, restricted))
    }

    /// The observed means and covariances that free parameters imply, in standard deviations.
    fn seen_moments(&self, free: &[f64]) -> Vec<f64> {
        let (table, mut values) = (self.model.table(self.groups.len()), self.values.to_vec());
        for (group, own) in values.chunks_exact_mut(self.model.slots.len()).enumerate() {
            table.expand(group, free, own);
        }
        let mut moments = Vec::new();
        for (group, implied) in self.implied(self.model, &values) {
            let unit = |j| group.joint.moments.covariance.at(j, j).sqrt();
            for (i, mean) in implied.mean.iter().enumerate() {
                let seen = (0..=i).filter(|&j| !group.unseen.contains(&(i, j)));
                moments.extend(seen.map(|j| implied.covariance.at(i, j) / (unit(i) * unit(j))));
                moments.push(mean / unit(i));
            }
        }
        moments
    }

    /// How many parameters the observed moments determine: the rank of their derivatives. Where two
    /// sets of raters are only ever paired with each other, that is one fewer than a factor has.
    fn rank(&self) -> f64 {
        let firsts = self.model.table(self.groups.len()).firsts();
        let free: Vec<f64> = firsts.iter().map(|&at| self.values[at]).collect();
        let direction = |at: usize| {
            let [mut above, below] = [1e-4, -1e-4].map(|step| {
                let mut moved = free.clone();
                moved[at] += step * (free[at].abs() + 1.0);
                self.seen_moments(&moved)
            });
            add_scaled(&mut above, -1.0, &below);
            let length = dot(&above, &above).sqrt().max(f64::MIN_POSITIVE);
            above.iter().map(|change| change / length).collect::<Vec<_>>()
        };
        let columns: Vec<_> = (0..free.len()).map(direction).collect();
        let cosines = Mat::from_fn(free.len(), free.len(), |i, j| dot(&columns[i], &columns[j]));
        cosines.self_adjoint_eigen(Side::Lower).map_or(f64::NAN, |spectrum| {
            (0..free.len()).filter(|&at| spectrum.S()[at] > FLAT).count() as f64
        })
    }

    /// Least squares counts one row fewer in each group.
    fn lost_rows(&self) -> f64 {
        f64::from(self.model.options.estimator == Estimator::LeastSquares)
    }

    /// The number of rows in an average group, as RMSEA takes it.
    pub fn group_size(&self, row_count: f64) -> f64 {
        row_count / self.groups.len() as f64 - self.lost_rows()
    }

    /// A group's moments, as the estimator takes them.
    fn sample(&self, group: &Group) -> Normal {
        let mut sample = group.joint.moments.clone();
        sample.covariance.scale(group.size / (group.size - self.lost_rows()));
        sample
    }

    /// The sums of a group's squared residuals in its distinct covariances, and in its means.
    fn squares(&self, group: &Group, implied: &Normal, is_standardized: bool) -> [f64; 2] {
        let sample = self.sample(group);
        let unit = |j| if is_standardized { sample.covariance.at(j, j).sqrt() } else { 1.0 };
        let of_covariance = |&(i, j): &(usize, usize)| {
            (sample.covariance.at(i, j) - implied.covariance.at(i, j)) / (unit(i) * unit(j))
        };
        let is_seen = |&&(i, j): &&(usize, usize)| !group.unseen.contains(&(i.max(j), i.min(j)));
        let of_mean = |j: usize| (sample.mean[j] - implied.mean[j]) / unit(j);
        [
            sample
                .covariance
                .entries()
                .iter()
                .filter(is_seen)
                .map(|entry| of_covariance(entry).powi(2))
                .sum(),
            (0..sample.mean.len()).map(|j| of_mean(j).powi(2)).sum(),
        ]
    }

    /// Each group with the moments that a model implies for it.
    fn implied<'a>(
        &'a self,
        model: &'a Specification,
        values: &'a [f64],
    ) -> impl Iterator<Item = (&'a Group, Normal)> {
        self.groups.iter().zip(values.chunks_exact(model.slots.len())).map(|(group, values)| {
            (group, model.joint_moments(values, model.indicators, &group.joint.moments))
        })
    }

    pub fn srmr(&self, has_means: bool) -> f64 {
        let dim = (self.model.indicators + self.model.given) as f64;
        let share_of_means = f64::from(has_means);
        let count = dim * (dim + 1.0) / 2.0 + share_of_means * dim;
        let of_group = |(group, implied): (&Group, Normal)| {
            let [covariances, means] = self.squares(group, &implied, true);
            let seen = count - group.unseen.len() as f64;
            group.size * ((covariances + share_of_means * means) / seen).sqrt()
        };
        let total: f64 = self.groups.iter().map(|group| group.size).sum();
        self.implied(self.model, self.values).map(of_group).sum::<f64>() / total
    }

    /// The likelihood-ratio test, plain or scaled as by Yuan & Bentler (2000).
    pub fn likelihood_test(&self, is_scaled: bool) -> Test {
        let [model, baseline] = self.gains().map(|gain| {
            let degrees = gain.parameter_count;
            let scaling = match gain.trace / degrees {
                _ if !is_scaled || degrees == 0.0 => 1.0,
                scaling if scaling > 0.0 => scaling,
                _ => f64::NAN,
            };
            let chi_square = at_least(2.0 * gain.log_likelihood, 0.0) / scaling;
            Statistic { chi_square, degrees, scaling }
        });
        Test { model, baseline, stretch: model.scaling }
    }

    /// The test of least squares, scaled and shifted (Asparouhov & Muthen 2010). Unless
    /// `has_rows`, it assumes that the rows behind `data` are normal.
    pub fn least_squares_test(&self, data: &Data, has_rows: bool) -> Test {
        let statistic = |model: &Arc<Specification>, values: &[f64], degrees: f64| {
            let of_group = |(group, implied): (&Group, Normal)| {
                (group.size - 1.0) * self.squares(group, &implied, false).iter().sum::<f64>()
            };
            let plain: f64 = self.implied(model, values).map(of_group).sum();
            if degrees <= 0.0 {
                return Statistic { chi_square: plain, degrees, scaling: 1.0 };
            }
            let classes = values.chunks_exact(model.slots.len()).map(<[f64]>::to_vec);
            let classes: Vec<_> = classes.map(Class::from).collect();
            let component = Factor::new(Arc::clone(model), Strictness::Full, data);
            let sandwich = component.sandwich(&classes, has_rows.then_some(data));
            let [sum, sum_of_squares] = sandwich.map_or([f64::NAN; 2], |found| found.traces);
            let scaling = (sum_of_squares / degrees).sqrt();
            let chi_square = at_least(plain / scaling + (degrees - sum / scaling), 0.0);
            Statistic { chi_square, degrees, scaling }
        };
        let ([own, of_baseline], (baseline, values)) = (self.gains(), self.baseline());
        Test {
            model: statistic(self.model, self.values, own.parameter_count),
            baseline: statistic(&Arc::new(baseline), &values, of_baseline.parameter_count),
            stretch: 1.0,
        }
    }

    /// The baseline as a factor model, and its values: the samples' variances and means.
    fn baseline(&self) -> (Specification, Vec<f64>) {
        let dim = self.model.indicators;
        let variances = (0..dim).map(|j| Slot::Covariance(j, j));
        let slots = variances.chain((0..dim).map(|to| Slot::Effect { to, column: 0 })).collect();
        let rules = vec![Rule { varies: true, ..Rule::default() }; 2 * dim];
        let table = Table::from_rules(&rules, self.groups.len(), Numbering::ClassByClass);
        let values = |group| {
            let (sample, mut variances) = (self.sample(group), Symmetric::zeros(dim, true));
            variances.assign(&sample.covariance);
            [variances.values(), &sample.mean].concat()
        };
        (
            Specification::new([dim, dim, 0], slots, vec![table], self.model.options),
            self.groups.iter().flat_map(values).collect(),
        )
    }
}
