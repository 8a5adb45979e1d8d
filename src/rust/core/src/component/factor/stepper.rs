//! Fisher scoring: one step, which serves as the M-step, and the whole fit to known moments.

use super::bounds::{Bounds, Cut};
use super::scorer::{Loss, Samples, Scorer};
use super::specification::Slot;
use crate::em::{QuasiNewton, Slope};
use crate::linalg::{add_scaled, dot};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Mat, MatMut, Side};

const LEAST_DAMPING: f64 = 1e-11;
/// The information is factorised again once a class size has changed by this share, or the
/// parameters by this squared distance in a row's information.
const STALE_SIZE: f64 = 0.25;
const STALE_DISTANCE: f64 = 0.3;
const CUTTING_ROUNDS: usize = 4;
const MOST_HALVINGS: usize = 4;
/// A variance this far below zero, in its node's units, is on its way to minus infinity.
const RUNAWAY: f64 = -100.0;

/// The factorised information, and where it was taken.
struct Metric {
    factor: Llt<f64>,
    free: Vec<f64>,
    sizes: Vec<f64>,
}

pub struct Stepper {
    pub scorer: Scorer,
    /// The last step, and the gradient less its part that the bounds oppose.
    pub slope: Slope,
    units: Vec<f64>,
    is_bounded: bool,
    information: Mat<f64>,
    metric: Option<Metric>,
    damping: f64,
}

/// Where a fit to known moments ended.
#[derive(Clone)]
pub struct Ascent {
    pub free: Vec<f64>,
    pub objective: f64,
    pub iterations: usize,
    pub converged: bool,
}

impl Stepper {
    pub fn new(scorer: Scorer, units: &[f64], is_bounded: bool) -> Self {
        let (slope, information, units) = (Slope::default(), Mat::new(), units.to_vec());
        Self { scorer, slope, units, is_bounded, information, metric: None, damping: LEAST_DAMPING }
    }

    pub fn forget(&mut self) {
        self.metric = None;
    }

    fn bounds(&self) -> Option<Bounds<'_>> {
        self.is_bounded.then(|| Bounds {
            model: &self.scorer.model,
            table: self.scorer.table(),
            units: &self.units,
        })
    }

    pub fn repair(&self, free: &mut [f64]) {
        self.bounds().iter().for_each(|bounds| bounds.repair(free));
    }

    fn is_fresh(&self, free: &[f64], sizes: &[f64]) -> bool {
        self.metric.as_ref().is_some_and(|metric| {
            let moved = |a: usize| self.information[(a, a)] * (free[a] - metric.free[a]).powi(2);
            let smallest = sizes.iter().copied().fold(f64::MAX, f64::min);
            let rows =
                if self.scorer.model.is_shared { sizes.iter().sum() } else { 2.0 * smallest };
            let scale = if self.scorer.loss == Loss::LeastSquares {
                self.least_unit().powi(4)
            } else {
                1.0
            };
            sizes.iter().zip(&metric.sizes).all(|(now, then)| (now / then - 1.0).abs() < STALE_SIZE)
                && (0..free.len()).map(moved).sum::<f64>() < STALE_DISTANCE * rows * scale
        })
    }

    fn least_unit(&self) -> f64 {
        self.units[..self.scorer.model.indicators].iter().copied().fold(f64::MAX, f64::min)
    }

    /// A parameter without information gets a diagonal of 1, and so no step.
    fn factorize(&mut self, samples: Samples, intercepts_only: bool) -> Option<Llt<f64>> {
        self.scorer.information(samples, intercepts_only, &mut self.information);
        for damping in [self.damping, self.damping.max(1e-7), 1.0] {
            for a in 0..self.information.nrows() {
                let entry = &mut self.information[(a, a)];
                if *entry <= 0.0 {
                    (*entry, self.scorer.gradient[a]) = (1.0, 0.0);
                }
                *entry *= 1.0 + damping;
            }
            if let Ok(factor) = self.information.llt(Side::Lower) {
                return Some(factor);
            }
        }
        None
    }

    /// Sets `slope` for the scorer's last comparison, which was at `free`. The step leads uphill
    /// and stays within the bounds, but may overshoot.
    pub fn step(&mut self, free: &[f64], samples: Samples) -> Option<()> {
        self.scorer.differentiate();
        if !self.is_fresh(free, samples.sizes) {
            let factor = self.factorize(samples, false)?;
            self.metric =
                Some(Metric { factor, free: free.to_vec(), sizes: samples.sizes.to_vec() });
        }
        let mut slope = std::mem::take(&mut self.slope);
        slope.position.splice(.., free.iter().copied());
        slope.gradient.clone_from(&self.scorer.gradient);
        slope.em_step.clone_from(&self.scorer.gradient);
        let factor = &self.metric.as_ref()?.factor;
        solve(factor, &mut slope.em_step);
        self.bounds().iter().for_each(|&bounds| keep_within(bounds, factor, &mut slope));
        self.slope = slope;
        self.slope.em_step.iter().all(|step| step.is_finite()).then_some(())
    }

    /// Moves the intercepts to their best values given the rest.
    pub fn fit_intercepts(&mut self, free: &mut [f64], samples: Samples) -> Option<()> {
        self.forget();
        self.scorer.move_to(free).ok()?;
        self.scorer.compare(samples);
        self.scorer.differentiate();
        let factor = self.factorize(samples, true)?;
        solve(&factor, &mut self.scorer.gradient);
        add_scaled(free, 1.0, &self.scorer.gradient);
        Some(())
    }

    /// Column by column, the change of the intercepts that best mimics a change of another
    /// parameter.
    pub fn intercept_equivalents(&mut self, free: &[f64], samples: Samples) -> Option<Mat<f64>> {
        self.scorer.move_to(free).ok()?;
        let mut crossed = Mat::new();
        self.scorer.information(samples, false, &mut crossed);
        let factor = self.factorize(samples, true)?;
        let (slots, firsts) = (&self.scorer.model.slots, self.scorer.table().firsts());
        let is_intercept = |parameter: usize| slots[firsts[parameter] % slots.len()].is_intercept();
        let masked = |matrix: &Mat<f64>| {
            let entry =
                |a, b| if is_intercept(a) && !is_intercept(b) { matrix[(a, b)] } else { 0.0 };
            Mat::from_fn(free.len(), free.len(), entry)
        };
        Some(masked(&factor.solve(masked(&crossed))))
    }

    /// The objective at `to`, which becomes the admissible point along `direction`.
    fn try_along(
        &mut self,
        from: &[f64],
        (direction, length): (&[f64], f64),
        to: &mut Vec<f64>,
        samples: Samples,
    ) -> f64 {
        to.splice(.., from.iter().zip(direction).map(|(from, step)| from + length * step));
        self.repair(to);
        self.scorer.move_to(to).map_or(f64::NAN, |()| self.scorer.compare(samples))
    }

    /// One step that treats the means and covariances as separate targets.
    pub fn approach(&mut self, free: &mut Vec<f64>, samples: Samples) -> Option<()> {
        let loss = self.scorer.loss;
        self.scorer.loss = if loss == Loss::Likelihood { Loss::Linearised } else { loss };
        let before = self.scorer.move_to(free).ok().map(|()| self.scorer.compare(samples));
        if let Some(before) = before.filter(|_| self.step(free, samples).is_some()) {
            let (step, mut trial) = (self.slope.em_step.clone(), Vec::new());
            let mut lengths = (0..=MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings as i32));
            if lengths
                .any(|length| self.try_along(free, (&step, length), &mut trial, samples) > before)
            {
                *free = trial;
            }
        }
        self.scorer.loss = loss;
        before.map(|_| ())
    }

    /// Climbs from `free`, with quasi-Newton steps where they gain and damping where nothing does.
    pub fn climb(
        &mut self,
        mut free: Vec<f64>,
        samples: Samples,
        most_iterations: usize,
    ) -> Option<Ascent> {
        self.forget();
        self.scorer.move_to(&free).ok()?;
        let mut objective = self.scorer.compare(samples);
        let scale =
            if self.scorer.loss == Loss::LeastSquares { self.least_unit().powi(4) } else { 1.0 };
        let threshold = 1e-12 * scale * samples.sizes.iter().sum::<f64>();
        let (mut quasi_newton, mut previous) = (QuasiNewton::default(), None::<Slope>);
        let (mut trial, mut direction, mut iterations, mut converged) =
            (Vec::new(), Vec::new(), 0, false);
        while iterations < most_iterations && self.damping < 1e6 && !self.is_running_away(&free) {
            self.step(&free, samples)?;
            let slope = self.slope.clone();
            previous.iter().for_each(|previous| _ = quasi_newton.learn(previous, &slope));
            quasi_newton.direction(&slope, &mut direction);
            let expected =
                dot(&slope.gradient, &slope.em_step).max(dot(&slope.gradient, &direction));
            if expected * (1.0 + self.damping) < threshold.max(1e-14 * objective.abs()) {
                objective =
                    self.try_along(&slope.position, (&slope.em_step, 1.0), &mut free, samples);
                converged = true;
                break;
            }
            iterations += 1;
            let leap = previous.is_some().then_some((direction.as_slice(), 1.0));
            let steps = (0..=MOST_HALVINGS)
                .map(|halvings| (slope.em_step.as_slice(), 0.5f64.powi(halvings as i32)));
            let mut tries = leap
                .into_iter()
                .chain(steps)
                .map(|along| self.try_along(&free, along, &mut trial, samples))
                .enumerate();
            let gained = tries.find(|&(_, reached)| reached > objective);
            if gained.is_none_or(|(failures, _)| failures > 0) {
                quasi_newton.forget();
                self.forget();
            }
            if let Some((_, reached)) = gained {
                (objective, previous) = (reached, Some(slope));
                std::mem::swap(&mut free, &mut trial);
                self.set_damping(self.damping / 10.0);
            } else {
                previous = None;
                self.set_damping((100.0 * self.damping).max(1e-4));
                self.try_along(&slope.position, (&slope.em_step, 0.0), &mut free, samples);
            }
        }
        self.set_damping(LEAST_DAMPING);
        objective.is_finite().then_some(Ascent { free, objective, iterations, converged })
    }

    fn set_damping(&mut self, damping: f64) {
        let damping = if damping < 1e-6 { LEAST_DAMPING } else { damping };
        if std::mem::replace(&mut self.damping, damping) != damping {
            self.forget();
        }
    }

    fn is_running_away(&self, free: &[f64]) -> bool {
        let slots = &self.scorer.model.slots;
        self.scorer.table().firsts().iter().zip(free).any(|(at, &value)| {
            matches!(slots[at % slots.len()], Slot::Covariance(a, b) if a == b && value < RUNAWAY * self.units[a].powi(2))
        })
    }
}

fn solve(factor: &Llt<f64>, vector: &mut [f64]) {
    let rows = vector.len();
    factor.solve_in_place(MatMut::from_column_major_slice_mut(vector, rows, 1));
}

/// Bends the step to the best one within the bounds, by Hildreth's (1957) method on their cuts.
fn keep_within(
    bounds: Bounds,
    factor: &Llt<f64>,
    Slope { position, em_step: step, gradient }: &mut Slope,
) {
    let along = |cut: &Cut, vector: &[f64]| {
        cut.slopes.iter().map(|&(at, slope)| slope * vector[at]).sum::<f64>()
    };
    // Each cut, the value that it must reach, the way in which it pushes, and how hard.
    let mut cuts: Vec<(Cut, f64, Vec<f64>, f64)> = Vec::new();
    let mut end = position.clone();
    add_scaled(&mut end, 1.0, step);
    for _ in 0..CUTTING_ROUNDS {
        let known = cuts.len();
        for cut in bounds.cuts(&end) {
            let mut push = vec![0.0; end.len()];
            cut.slopes.iter().for_each(|&(at, slope)| push[at] += slope);
            solve(factor, &mut push);
            let wanted = along(&cut, &end) + cut.shortfall;
            cuts.push((cut, wanted, push, 0.0));
        }
        if cuts.len() == known {
            break;
        }
        for _ in 0..if cuts.len() == 1 { 1 } else { 40 } {
            for (cut, wanted, push, force) in &mut cuts {
                let change = ((*wanted - along(cut, &end)) / along(cut, push)).max(-*force);
                add_scaled(&mut end, change, push);
                *force += change;
            }
        }
    }
    if !cuts.is_empty() {
        bounds.repair(&mut end);
        step.splice(.., end.iter().zip(position.iter()).map(|(end, from)| end - from));
        for (cut, _, _, force) in &cuts {
            cut.slopes.iter().for_each(|&(at, slope)| gradient[at] += force * slope);
        }
    }
}
