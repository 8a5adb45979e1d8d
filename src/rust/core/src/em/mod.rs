//! The one EM driver. The likelihood never falls: an accelerated step is kept only if it rises.

mod classification;
mod pass;
mod quasi_newton;

pub use classification::Classification;
pub use pass::{Pass, Results, RowPosterior};

use crate::component::{Collapse, Component};
use crate::linalg::{add_scaled, dot};
use crate::model::{Mixture, Model, check_sizes};
use crate::monitor::Monitor;
pub(crate) use quasi_newton::{QuasiNewton, Slope};

/// Log-likelihoods this close are the same maximum.
pub const SAME_MAXIMUM: f64 = 0.005;
/// Plain steps come first, while they are large and decide which maximum is climbed.
const PLAIN_STEPS: usize = 2;
/// How many shorter steps are tried when an accelerated one fails.
const BACKTRACKS: usize = 3;
/// How often a plain step that overshoots is halved.
const HALVINGS: usize = 16;
/// How often in one climb a plain step may leave the admissible region. A collapsing class does so
/// again and again, and must not creep up to the guard.
const MOST_REFUSALS: usize = 12;
/// The share of the objective that rounding can take away.
const ROUNDING: f64 = 1e-13;

#[derive(Clone, Copy, Debug, Default)]
pub struct Control {
    /// The gain in log-likelihood, per row, below which the climb has converged.
    pub tolerance: f64,
    /// Whether the tolerance is instead a share of the log-likelihood, as mclust's is.
    pub is_relative: bool,
    /// The most passes over the data after the first.
    pub max_iterations: usize,
    /// Acceleration begins when a step gains less than this per row: 0 for plain EM. Early
    /// acceleration is fastest, but may climb another maximum than plain EM would.
    pub accelerate_below: f64,
}

impl Control {
    pub fn accelerated(tolerance: f64, max_iterations: usize) -> Self {
        Self { tolerance, is_relative: false, max_iterations, accelerate_below: f64::INFINITY }
    }

    fn least_gain(self, objective: f64, total_weight: f64) -> f64 {
        self.tolerance * if self.is_relative { 1.0 + objective.abs() } else { total_weight }
    }
}

/// Where a climb ended.
pub struct Fit<C: Component> {
    pub mixture: Mixture<C>,
    /// What EM climbs: the log-likelihood, plus the log prior if there is one.
    pub objective: f64,
    pub log_prior: f64,
    pub iterations: usize,
    pub converged: bool,
    /// What the last step added to the objective.
    pub last_gain: f64,
}

impl<C: Component> Fit<C> {
    pub fn log_likelihood(&self) -> f64 {
        self.objective - self.log_prior
    }
}

impl<C: Component> Clone for Fit<C> {
    fn clone(&self) -> Self {
        Self { mixture: self.mixture.clone(), ..*self }
    }
}

/// A mixture after a pass at it.
struct Point<C: Component> {
    mixture: Mixture<C>,
    objective: f64,
    log_prior: f64,
    sizes: Vec<f64>,
    /// Where an EM step leads.
    next: Mixture<C>,
    slope: Slope,
}

impl<C: Component> Point<C> {
    fn at(start: &Mixture<C>, spare: Option<Self>) -> Self {
        let Some(mut point) = spare else {
            let (mixture, next, sizes) = (start.clone(), start.clone(), start.proportions.clone());
            let (objective, slope) = (f64::NEG_INFINITY, Slope::default());
            return Self { mixture, objective, log_prior: 0.0, sizes, next, slope };
        };
        point.mixture.clone_from(start);
        point.next.clone_from(start);
        point.slope.gradient.clear();
        Self { objective: f64::NEG_INFINITY, ..point }
    }
}

/// Climbs from any number of starts with one class count, reusing its working space.
pub struct Climber<'a, C: Component> {
    pass: Pass<'a, C>,
    quasi_newton: QuasiNewton,
    direction: Vec<f64>,
    /// Those of the last climb, for their memory.
    points: Vec<Point<C>>,
    iterations: usize,
    refusals: usize,
    /// Slopes cost as much as a pass over few rows, so plain steps go without.
    wants_slopes: bool,
    /// The objective at which the last climb ended, if the guard then refused it.
    pub set_aside: Option<f64>,
    /// How often the guard is asked before the end, to give up a class that is slowly collapsing.
    pub passes_per_check: usize,
}

impl<'a, C: Component> Climber<'a, C> {
    pub fn new(model: &'a Model<'a, C>, class_count: usize, monitor: &'a Monitor) -> Self {
        let pass = Pass::new(model, class_count, monitor);
        Self {
            pass,
            quasi_newton: QuasiNewton::default(),
            direction: Vec::new(),
            points: Vec::new(),
            iterations: 0,
            refusals: 0,
            wants_slopes: false,
            set_aside: None,
            passes_per_check: usize::MAX,
        }
    }

    /// The passes over the data that the last climb took, even if it collapsed.
    pub fn passes(&self) -> usize {
        self.iterations + 1
    }

    /// Constrains `start` and climbs from it. The result has passed the guard.
    pub fn climb(&mut self, mut start: Mixture<C>, control: Control) -> Result<Fit<C>, Collapse> {
        let model = self.pass.model;
        (self.iterations, self.set_aside) = (0, None);
        model.component.begin_climb(&mut self.pass.work);
        model.constrain(&mut start, &mut self.pass.work)?;
        let [mut current, mut trial] = [(); 2].map(|()| Point::at(&start, self.points.pop()));
        let ended = self.ascend([&mut current, &mut trial], control);
        let Point { objective, log_prior, .. } = current;
        std::mem::swap(&mut start, &mut current.mixture);
        self.points.extend([current, trial]);
        let ((converged, last_gain), iterations) = (ended?, self.iterations);
        Ok(Fit { mixture: start, objective, log_prior, iterations, converged, last_gain })
    }

    /// Moves `current` up. Returns whether it converged, and the last step's gain.
    fn ascend(
        &mut self,
        [current, trial]: [&mut Point<C>; 2],
        control: Control,
    ) -> Result<(bool, f64), Collapse> {
        let model = self.pass.model;
        self.wants_slopes = control.accelerate_below.is_infinite();
        self.visit(current)?;
        (self.iterations, self.refusals) = (0, 0);
        self.quasi_newton.forget();
        let (mut gain, mut next_check) = (0.0, self.passes_per_check);
        let (mut stretch, mut converged, mut may_leap) = (1.0, false, false);
        while !converged && self.iterations < control.max_iterations && !self.pass.is_cancelled() {
            // A small plain step proves little until an accelerated one has been tried.
            let is_untried = control.accelerate_below > 0.0 && !may_leap;
            let mut expected_gain = if is_untried { f64::INFINITY } else { 0.0 };
            let mut is_accelerated = may_leap;
            if is_accelerated {
                self.quasi_newton.direction(&current.slope, &mut self.direction);
                expected_gain = dot(&self.direction, &current.slope.gradient);
                is_accelerated = expected_gain > 0.0
                    && self.leap(current, trial, stretch, expected_gain, control);
            }
            if !is_accelerated {
                if may_leap {
                    self.quasi_newton.forget();
                }
                std::mem::swap(&mut trial.mixture, &mut current.next);
                let refusals = self.refusals;
                self.step(current, trial)?;
                if self.refusals > refusals {
                    expected_gain = f64::INFINITY;
                }
            }
            gain = trial.objective - current.objective;
            let threshold = control.least_gain(trial.objective, model.data.total_weight());
            let mut is_concave = true;
            if !current.slope.gradient.is_empty() {
                is_concave = self.quasi_newton.learn(&current.slope, &trial.slope);
                // On a convex stretch no secant helps, and longer steps cross it sooner.
                stretch = if is_concave || !is_accelerated { 1.0 } else { 2.0 * stretch };
            }
            let is_level = gain <= 0.0 || (is_concave && expected_gain < 2.0 * threshold);
            converged = gain < threshold && is_level && control.tolerance > 0.0;
            may_leap = self.wants_slopes && self.iterations >= PLAIN_STEPS;
            self.wants_slopes |= gain.abs() < control.accelerate_below * model.data.total_weight();
            std::mem::swap(current, trial);
            if self.iterations >= next_check {
                self.check(current)?;
                next_check += self.passes_per_check;
            }
        }
        self.check(current).map(|()| (converged, gain))
    }

    fn check(&mut self, point: &Point<C>) -> Result<(), Collapse> {
        let checked = self.pass.model.component.check(&point.mixture.classes, &point.sizes);
        checked.inspect_err(|_| self.set_aside = Some(point.objective))
    }

    /// Visits the plain step's end, which is in `trial`. One that overshoots is halved, and at last
    /// taken back.
    fn step(&mut self, current: &Point<C>, trial: &mut Point<C>) -> Result<(), Collapse> {
        let (model, mut visited) = (self.pass.model, self.visit(trial));
        if !C::MAY_OVERSHOOT {
            return visited;
        }
        let (least, mut refusal) = (current.objective - ROUNDING * current.objective.abs(), Ok(()));
        for halvings in 0..=HALVINGS {
            match visited {
                Ok(()) if trial.objective > current.objective => return Ok(()),
                Ok(()) if trial.objective >= least => return refusal,
                Ok(()) => {}
                Err(Collapse::Singular(_)) if self.refusals < MOST_REFUSALS => {
                    self.refusals += 1;
                    refusal = visited;
                }
                Err(_) => return visited,
            }
            model.pack(&current.mixture, &mut trial.slope.position);
            if halvings < HALVINGS {
                model.pack(&trial.mixture, &mut self.direction);
                let pairs = trial.slope.position.iter_mut().zip(&self.direction);
                pairs.for_each(|(position, end)| *position = 0.5 * (*position + end));
            }
            visited = self.visit_position(trial);
        }
        refusal.and(visited)
    }

    /// Looks along `self.direction` for a higher point, and leaves it in `trial`.
    fn leap(
        &mut self,
        current: &Point<C>,
        trial: &mut Point<C>,
        mut length: f64,
        slope: f64,
        control: Control,
    ) -> bool {
        let model = self.pass.model;
        for _ in 0..=BACKTRACKS {
            trial.slope.position.clone_from(&current.slope.position);
            add_scaled(&mut trial.slope.position, length, &self.direction);
            let visited = self.visit_position(trial);
            let gain = trial.objective - current.objective;
            if visited.is_ok() && gain > 0.0 {
                return true;
            }
            if length * slope < control.least_gain(current.objective, model.data.total_weight()) {
                break;
            }
            // The top of the parabola through what is known, kept within safe bounds.
            let top = 0.5 * length * slope / (length * slope - gain);
            length *= if visited.is_ok() { top.clamp(0.1, 0.5) } else { 0.4 };
        }
        false
    }

    /// Visits the model's nearest point to `point.slope.position`.
    fn visit_position(&mut self, point: &mut Point<C>) -> Result<(), Collapse> {
        self.pass.model.unpack(&point.slope.position, &mut point.mixture);
        self.pass.model.constrain(&mut point.mixture, &mut self.pass.work)?;
        self.visit(point)
    }

    /// An E-step and an M-step at `point.mixture`.
    fn visit(&mut self, point: &mut Point<C>) -> Result<(), Collapse> {
        let Model { component, structure, .. } = self.pass.model;
        let log_likelihood = self.pass.expect(&point.mixture)?;
        point.log_prior = component.log_prior(&point.mixture.classes, &mut self.pass.work);
        point.objective = log_likelihood + point.log_prior;
        self.iterations += 1;
        let Results { sizes, cases, sums, work } = self.pass.results();
        // A class with nothing to estimate may be empty.
        if !sums.is_empty() {
            check_sizes(&cases.sizes[..point.mixture.class_count()])?;
        }
        component.maximize(sums, sizes, &point.mixture.classes, &mut point.next.classes, work)?;
        point.sizes.copy_from_slice(sizes);
        structure.maximize(cases, point.mixture.mixing_mut(), point.next.mixing_mut());
        if self.wants_slopes {
            self.measure_slope(point);
        }
        Ok(())
    }

    fn measure_slope(&mut self, point: &mut Point<C>) {
        let model = self.pass.model;
        let Slope { position, em_step, gradient } = &mut point.slope;
        model.pack(&point.mixture, position);
        model.pack(&point.next, em_step);
        add_scaled(em_step, -1.0, position);
        gradient.resize(position.len(), 0.0);
        let (end, results) = (point.mixture.mixing_length(), self.pass.results());
        model.structure.slope(results.cases, &mut em_step[..end], &mut gradient[..end]);
        let (step, out) = (&em_step[end..], &mut gradient[end..]);
        model.component.step_gradient(&point.sizes, step, out, results.work);
    }
}
