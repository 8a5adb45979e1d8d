//! One model of a later step, fitted on the EM driver.

use super::columns::Columns;
use super::first::Response;
use super::outcomes::Outcomes;
use super::{Estimates, Obstacle};
use crate::data::{Data, Input};
use crate::em::{Climber, Control, Pass};
use crate::inference::Directions;
use crate::inference::directions::{STEP, central_difference};
use crate::inference::observed::{gradient, observed_information};
use crate::inference::scores::{in_shards, scorer};
use crate::linalg::{PartialInverse, add_scaled};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::structure::Membership;
use faer::{Mat, MatRef};

const TOLERANCE: f64 = 1e-14;
const MOST_ITERATIONS: usize = 2000;
/// With more of a gradient than this a row, a climb has not ended at a maximum.
const MOST_GRADIENT: f64 = 1e-4;

/// Rows with a column for each class: their log-densities, or their known shares.
pub fn rows_of(classes: &[Vec<f64>], weights: &[f64], covariates: &[Vec<f64>]) -> Data {
    // A row of no weight would lose its place.
    let weights: Vec<f64> = weights.iter().map(|weight| weight.max(f64::MIN_POSITIVE)).collect();
    Data::as_given(&Input {
        columns: classes.iter().map(Vec::as_slice).collect(),
        covariates: covariates.iter().map(Vec::as_slice).collect(),
        weights: weights.iter().any(|&weight| weight != 1.0).then_some(&weights),
        is_raw: true,
        ..Input::default()
    })
}

pub struct Step<'a> {
    model: Model<'a, Outcomes<'a>>,
    pub mixture: Mixture<Outcomes<'a>>,
    directions: Directions,
    inverse: PartialInverse,
    /// `[row][class]`: the posteriors, or the known shares.
    pub shares: Vec<f64>,
}

/// Without evidence, the rows hold known shares.
pub fn climb<'a>(
    rows: &'a Data,
    outcomes: Outcomes<'a>,
    monitor: &Monitor,
) -> Option<(Model<'a, Outcomes<'a>>, Mixture<Outcomes<'a>>)> {
    let membership =
        Membership { has_known_shares: !outcomes.has_evidence, ..Membership::default() };
    let (model, width) = (Model::new(rows, outcomes, membership), rows.variable_count());
    let blank = crate::component::Component::blank_class(&model.component);
    let start = Mixture::new(vec![1.0 / width as f64; width], vec![blank; width]);
    let control = Control::accelerated(TOLERANCE, MOST_ITERATIONS);
    let mixture = Climber::new(&model, width, monitor).climb(start, control).ok()?.mixture;
    Some((model, mixture))
}

impl<'a> Step<'a> {
    pub fn fit(
        rows: &'a Data,
        outcomes: Outcomes<'a>,
        columns: &Columns,
        monitor: &Monitor,
    ) -> Result<Self, Obstacle> {
        let fit = || {
            let (model, mixture) = climb(rows, outcomes, monitor)?;
            let directions = Directions::new(&model, &mixture).ok()?;
            let mut pass = Pass::new(&model, mixture.class_count(), monitor);
            let slopes = directions.project_at(
                (&model, &mixture),
                &mixture,
                &gradient(&mut pass, &mixture).ok()?,
            );
            slopes
                .iter()
                .all(|slope| slope.abs() < MOST_GRADIENT * rows.total_weight())
                .then_some(())?;
            let shares = pass.posteriors(&mixture).ok()?;
            let observed = observed_information((&model, &mixture), &directions, monitor).ok()?;
            let inverse =
                PartialInverse::new(observed.as_ref(), directions.complete_information.as_ref());
            drop(pass);
            Some(Self { model, mixture, directions, inverse, shares })
        };
        fit().ok_or(Obstacle::Unbounded(columns.model))
    }

    /// The number of free parameters, and so of estimating equations.
    pub fn size(&self) -> usize {
        self.directions.count()
    }

    pub fn width(&self) -> usize {
        self.mixture.class_count()
    }

    pub fn shares(&self, row: usize) -> &[f64] {
        &self.shares[row * self.width()..][..self.width()]
    }

    /// A function that writes a row's score in each class, `[class][equation]`, were that its class.
    pub fn class_scores(&self) -> impl FnMut(usize, &mut [f64]) + Send + '_ {
        let (mut scorer, mut shares) =
            (scorer(&self.model, &self.mixture, &self.directions), vec![0.0; self.width()]);
        move |row, out| {
            // Contrasts with the first class cost least.
            let (first, others) = out.split_at_mut(self.size());
            shares[0] = 1.0;
            scorer((row, &shares), first);
            shares[0] = -1.0;
            for (k, out) in (1..).zip(others.chunks_exact_mut(self.size())) {
                shares[k] = 1.0;
                scorer((row, &shares), out);
                add_scaled(out, 1.0, first);
                shares[k] = 0.0;
            }
        }
    }

    /// A function that writes a row's score and, if it has evidence, that score's slopes in it.
    pub fn responder(&self) -> impl FnMut(usize, &mut Response) + Send + '_ {
        let mut class_scores = self.class_scores();
        move |row, response| {
            class_scores(row, &mut response.slopes);
            let mut own = std::mem::take(&mut response.own);
            response.weigh_by(self.shares(row), &mut own);
            response.own = own;
        }
    }

    /// From other equations' derivatives in this step's parameters, `[parameter][equation]`, to how
    /// far a score of this step moves those equations, likewise.
    pub fn pull(&self, derivatives: &[f64]) -> Vec<f64> {
        let count = derivatives.len() / self.size();
        let pull = MatRef::from_column_major_slice(derivatives, count, self.size())
            * &self.inverse.inverse;
        (0..self.size()).flat_map(|at| pull.col_as_slice(at).to_vec()).collect()
    }

    /// What is reported, given the covariance of the estimating equations.
    pub fn estimates(
        &self,
        columns: &Columns,
        reference: Option<usize>,
        meat: Mat<f64>,
    ) -> Result<Estimates, Obstacle> {
        let (terms, reference) =
            (columns.basis.columns.len(), reference.unwrap_or(self.width() - 1));
        let has_logits =
            columns.has_covariates && self.mixture.logits.len() == terms * self.width();
        let report = |at: &Mixture<Outcomes>| -> Vec<f64> {
            let of_class = |k: usize| {
                let mut logits =
                    if has_logits { at.logits[k * terms..][..terms].to_vec() } else { Vec::new() };
                add_scaled(
                    &mut logits,
                    -1.0,
                    at.logits.get(reference * terms..).unwrap_or_default(),
                );
                [
                    columns.basis.unscale(&logits),
                    self.model.component.report(&at.classes[k], columns),
                ]
                .concat()
            };
            (0..self.width()).flat_map(of_class).collect()
        };
        let (values, fit) = (report(&self.mixture), (&self.model, &self.mixture));
        let mut jacobian = Mat::zeros(values.len(), self.size());
        for a in 0..self.size() {
            let [behind, ahead] =
                [-STEP, STEP].map(|step| report(&self.directions.moved(fit, a, step)));
            (0..values.len())
                .for_each(|at| jacobian[(at, a)] = central_difference(behind[at], ahead[at]));
        }
        let bread = &jacobian * &self.inverse.inverse;
        let (covariance, is_unidentified) =
            (&bread * meat * bread.transpose(), self.inverse.involved(jacobian.as_ref()));
        covariance
            .is_all_finite()
            .then_some(Estimates { values, covariance, is_unidentified })
            .ok_or(Obstacle::Undetermined)
    }
}

/// The sum of what `add` adds for each of `count` rows, with a `state` for each thread.
pub fn sum_rows<State>(
    (count, length): (usize, usize),
    new_state: impl Fn() -> State + Sync,
    add: impl Fn(&mut State, usize, &mut [f64]) + Sync,
) -> Vec<f64> {
    let shard = |rows: std::ops::Range<usize>| {
        let (mut state, mut sums) = (new_state(), vec![0.0; length]);
        rows.for_each(|row| add(&mut state, row, &mut sums));
        sums
    };
    let mut total = vec![0.0; length];
    in_shards(count, shard).iter().for_each(|sums| add_scaled(&mut total, 1.0, sums));
    total
}
