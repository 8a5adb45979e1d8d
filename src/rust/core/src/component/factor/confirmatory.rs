//! One class, or known groups: a fit to the sample moments, without passes over the rows.

use super::bounds::{Bounds, FLOOR};
use super::implied::joint;
use super::scorer::{Loss, Samples};
use super::specification::{Estimator, Slot};
use super::start::{Guess, start};
use super::stepper::{Ascent, Stepper};
use super::{Class, Factor};
use crate::component::gaussian::{Gaussian, Normal};
use crate::component::{Collapse, Component, Searchable};
use crate::data::Data;
use crate::em::{Climber, Control, Fit, Pass, SAME_MAXIMUM};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::policy::{self, History};
use crate::random::Stream;
use crate::spec::OwnFit;

/// The unseen maxima that the policy assumes: for a model that fits, and for one that does not. It
/// then stops after 8 starts, and after 24.
const DOUBT: [f64; 2] = [0.17, 1.25];
/// A fit is poor if a residual correlation is above this many times `1 / sqrt(n)`, and above this
/// share of the highest correlation.
const POOR: [f64; 2] = [3.0, 0.35];
/// A factor whose second highest standardised loading is below this may have several maxima.
const WEAK: f64 = 0.25;

/// Each known group's moments and size, or those of all the rows. With missing values they are
/// only good enough to start from.
pub(super) fn sample_moments(kernel: &Gaussian, data: &Data) -> (Vec<Normal>, Vec<f64>) {
    if !data.has_labels() && !data.has_missing() {
        return (vec![kernel.overall().clone()], vec![data.total_weight()]);
    }
    let mut groups: Vec<Vec<(usize, f64)>> = Vec::new();
    for row in 0..data.row_count() {
        let group = data.label(row).unwrap_or(0);
        groups.resize(groups.len().max(group + 1), Vec::new());
        groups[group].push((row, data.weight(row)));
    }
    let describe = |rows: &Vec<(usize, f64)>| {
        (kernel.estimate(data, rows), rows.iter().map(|row| row.1).sum::<f64>())
    };
    groups.iter().map(describe).unzip()
}

impl Factor {
    /// The groups' own sizes, which their equal proportions do not show.
    pub(super) fn sizes_or<'a>(&'a self, sizes: &'a [f64]) -> &'a [f64] {
        if self.sizes.len() == sizes.len() { &self.sizes } else { sizes }
    }

    pub(super) fn base(&self) -> &[f64] {
        self.base.get_or_init(|| {
            let (ascents, count) =
                (self.ascents(None, 100, &Monitor::default()).0, self.samples.len());
            let mut values =
                start(&self.model, (count, 0), &self.samples[0], Guess::PrincipalAxis).values;
            ascents
                .iter()
                .take(1)
                .for_each(|best| self.model.table(count).expand(0, &best.free, &mut values));
            values
        })
    }

    /// The moments and sizes as the estimator takes them: least squares divides by `n - 1`.
    pub(super) fn estimator_samples(&self) -> (Loss, Vec<Normal>, Vec<f64>) {
        let (mut moments, mut sizes) = (self.samples.clone(), self.sizes.clone());
        if self.model.options.estimator == Estimator::MaximumLikelihood {
            return (Loss::Likelihood, moments, sizes);
        }
        for (sample, size) in moments.iter_mut().zip(&mut sizes) {
            sample.covariance.scale(*size / (*size - 1.0));
            *size -= 1.0;
        }
        (Loss::LeastSquares, moments, sizes)
    }

    /// Where each start ended, best first, and how many there were.
    fn ascents(
        &self,
        starts: Option<usize>,
        most_iterations: usize,
        monitor: &Monitor,
    ) -> (Vec<Ascent>, usize) {
        let (loss, moments, sizes) = self.estimator_samples();
        let (samples, mut stepper) =
            (Samples { moments: &moments, sizes: &sizes }, self.stepper(sizes.len(), loss));
        let (mut ascents, mut tried) = (Vec::<Ascent>::new(), 0);
        loop {
            let (free, weakest) = self.guess(tried, samples);
            ascents.extend(climb_from(&mut stepper, free, samples, most_iterations));
            ascents.sort_by(|a, b| b.objective.total_cmp(&a.objective));
            tried += 1;
            let history = || [self.history(&ascents, tried, weakest)];
            let goes_on = || policy::next_round(&history(), 0.0, f64::INFINITY)[0] > 0;
            if monitor.is_cancelled() || !starts.map_or_else(goes_on, |starts| tried < starts) {
                return (ascents, tried);
            }
        }
    }

    /// A climb of the moments is as good as a race. A first that is regular and fits leaves no doubt,
    /// nor does a good fit that two have reached.
    fn history(&self, ascents: &[Ascent], tried: usize, weakest: f64) -> History {
        let is_poor = ascents.first().is_none_or(|best| self.is_poor(best));
        let is_sure = match ascents {
            _ if is_poor => false,
            [only] if tried == 1 => {
                let thin = self.thin_nodes(&only.free, self.sizes.len(), 2.0 * FLOOR);
                only.converged && weakest > WEAK && thin.is_empty()
            }
            [best, second, ..] => self.are_same(best, second),
            _ => false,
        };
        let doubt = if is_sure { 0.0 } else { DOUBT[usize::from(is_poor)] };
        History { arrivals: tried, idle: tried, doubt, cost: 1.0, ..History::default() }
    }

    /// Whether a quite different solution could be better. So could one on the other side of a
    /// marker's loading of zero, which a climb can only approach without end.
    fn is_poor(&self, ascent: &Ascent) -> bool {
        let (table, dim) = (self.model.table(self.sizes.len()), self.model.indicators);
        let is_marker = |&(slot, ..): &(usize, usize, usize)| {
            table.parameters(0)[slot].is_none() && !table.is_zero(slot)
        };
        let misfits = |group: usize| {
            let (sample, mut values) = (&self.samples[group], vec![0.0; self.model.slots.len()]);
            table.expand(group, &ascent.free, &mut values);
            let (shape, regressions) = self.model.implied(&values);
            let implied = joint(&shape.covariance, &regressions, sample).covariance;
            let largest = |entry: &dyn Fn(usize, usize) -> f64| {
                let scaled = |i, j| {
                    entry(i, j).abs()
                        / (sample.covariance.at(i, i) * sample.covariance.at(j, j)).sqrt()
                };
                (0..dim)
                    .flat_map(|i| (0..i).map(move |j| (i, j)))
                    .map(|(i, j)| scaled(i, j))
                    .fold(0.0, f64::max)
            };
            let residual = largest(&|i, j| sample.covariance.at(i, j) - implied.at(i, j));
            residual * self.sizes[group].sqrt() > POOR[0]
                && residual > POOR[1] * largest(&|i, j| sample.covariance.at(i, j))
        };
        (!ascent.converged && self.model.paths.iter().any(is_marker))
            || (0..self.sizes.len()).any(misfits)
    }

    fn are_same(&self, a: &Ascent, b: &Ascent) -> bool {
        let allowed = match self.model.options.estimator {
            Estimator::MaximumLikelihood => SAME_MAXIMUM,
            Estimator::LeastSquares => 1e-4 * a.objective.abs(),
        };
        // Climbs that run away stop at slightly different heights.
        (a.objective - b.objective).abs()
            <= allowed * if a.converged || b.converged { 1.0 } else { 20.0 }
    }

    /// The parameters of a start, and how weak its weakest factor is.
    fn guess(&self, attempt: usize, samples: Samples) -> (Vec<f64>, f64) {
        let (count, mut rng) = (samples.sizes.len(), Stream::new(0).index(attempt).generator());
        let of_group = |group: usize| {
            let guess = match attempt {
                0 => Guess::PrincipalAxis,
                1 => Guess::Equal,
                _ => Guess::Random(&mut rng),
            };
            let start = start(&self.model, (count, group), &samples.moments[group], guess);
            (start.values, start.weakest)
        };
        let (values, weakest): (Vec<_>, Vec<_>) = (0..count).map(of_group).unzip();
        (
            self.model.table(count).average(&values, samples.sizes),
            weakest.into_iter().fold(1.0, f64::min),
        )
    }

    fn thin_nodes(&self, free: &[f64], class_count: usize, least: f64) -> Vec<(usize, usize)> {
        Bounds { model: &self.model, table: self.model.table(class_count), units: &self.units }
            .thin_nodes(free, least)
    }

    /// Among all classes' slots, the variances of the nodes with a variance or correlation that
    /// is impossible or, where the model is bounded, at its bound.
    pub fn improper_variances(&self, classes: &[Class]) -> Vec<usize> {
        let (slots, mut free) = (&self.model.slots, Vec::new());
        self.model.table(classes.len()).gather(classes, &mut free);
        let thin = self.thin_nodes(
            &free,
            classes.len(),
            if self.model.options.is_bounded { 5.0 * FLOOR } else { -1e-10 },
        );
        let is_thin = |&at: &usize| {
            let class = if self.model.is_shared { 0 } else { at / slots.len() };
            matches!(slots[at % slots.len()], Slot::Covariance(a, b) if a == b && thin.contains(&(class, a)))
        };
        (0..classes.len() * slots.len()).filter(is_thin).collect()
    }

    /// A class with these values, and those of one class's fit in place of NaN.
    pub fn completed(&self, values: &[f64]) -> Class {
        let value =
            |(slot, &value): (usize, &f64)| if value.is_nan() { self.base()[slot] } else { value };
        values.iter().enumerate().map(value).collect::<Vec<_>>().into()
    }

    /// The best fit for one class or for known groups.
    pub fn fit_groups(
        model: &Model<Self>,
        starts: Option<usize>,
        control: Control,
        monitor: &Monitor,
    ) -> OwnFit<Self> {
        let (own, count) = (&model.component, model.component.sizes.len());
        let (ascents, starts) = own.ascents(starts, control.max_iterations, monitor);
        let finish = |best: &Ascent| {
            let mut classes = vec![Class::from(vec![0.0; own.model.slots.len()]); count];
            own.write(&best.free, &mut classes);
            let mixture = Mixture::new(vec![(count as f64).recip(); count], classes);
            let mut fit = if model.data.has_missing() {
                let control = Control::accelerated(1e-13, 10 * control.max_iterations);
                Climber::new(model, count, monitor).climb(mixture, control)?
            } else {
                let objective = Pass::new(model, count, monitor).expect(&mixture)?;
                Fit {
                    mixture,
                    objective,
                    log_prior: 0.0,
                    iterations: best.iterations,
                    converged: best.converged,
                    last_gain: 0.0,
                }
            };
            own.settle(&mut fit.mixture.classes, None);
            Ok(fit)
        };
        let fit = ascents.first().ok_or(Collapse::Singular(0)).and_then(finish);
        let replications =
            ascents.iter().filter(|ascent| own.are_same(&ascents[0], ascent)).count();
        OwnFit { fit, starts, replications }
    }
}

fn climb_from(
    stepper: &mut Stepper,
    mut free: Vec<f64>,
    samples: Samples,
    most_iterations: usize,
) -> Option<Ascent> {
    stepper.repair(&mut free);
    let model = &stepper.scorer.model;
    let has_own_intercept = |(slot, parameter): (&Slot, &Option<usize>)| {
        parameter.is_some() == matches!(*slot, Slot::Effect { to, .. } if to < model.indicators)
            || !slot.is_intercept()
    };
    // A start's means are the sample's, unless the model restricts them.
    if samples.sizes.len() > 1
        || !model.slots.iter().zip(stepper.scorer.table().parameters(0)).all(has_own_intercept)
    {
        stepper.fit_intercepts(&mut free, samples)?;
        stepper.approach(&mut free, samples)?;
        stepper.fit_intercepts(&mut free, samples)?;
    }
    stepper.climb(free, samples, most_iterations)
}
