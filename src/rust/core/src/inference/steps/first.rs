//! The fit that later steps build on, and how its uncertainty reaches their estimating equations.

use super::columns::Columns;
use crate::data::{Cases, Data, cluster_factor};
use crate::inference::scores::{Scorer, Scores, sum_squares};
use crate::linalg::add_scaled;
use crate::monitor::Monitor;
use faer::{Mat, MatRef};
use rayon::prelude::*;

/// A posterior below this is as good as 0, and keeps a finite logarithm.
pub const LEAST_PROBABILITY: f64 = 1e-300;

/// Fewer cases than this are not worth a thread.
const LEAST_SHARED: usize = 8192;

pub struct FirstStep<'a> {
    pub data: &'a Data,
    pub cases: &'a Cases,
    pub scores: Scores<'a>,
    /// Of the observed information; `None` to take the fit as known.
    pub inverse: Option<Mat<f64>>,
    pub proportions: &'a [f64],
    pub covariates: &'a [&'a [f64]],
    pub monitor: &'a Monitor,
}

/// What one case, at a weight of 1, does to a later step's estimating equations.
pub struct Response {
    /// Its own term.
    pub own: Vec<f64>,
    /// `[class][equation]`: the derivatives in its log-density in each class, which sum to 0.
    pub slopes: Vec<f64>,
}

/// Writes the response of the case at a place, into one that is all zeros.
pub type Responder<'a> = Box<dyn FnMut(usize, &mut Response) + Send + 'a>;

/// How a method's equations depend on the fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Dependence {
    /// Through the densities. The two steps' errors are added case by case, which allows for
    /// their correlation.
    Densities,
    /// Through the posteriors, and likewise case by case.
    Tables,
    /// Through the posteriors. The two steps' variances are added (Bakk et al. 2014).
    Posteriors,
}

struct Shard<'a> {
    respond: Responder<'a>,
    response: Response,
    scorer: Scorer<'a>,
    unit: Vec<f64>,
    score: Vec<f64>,
    /// The equations' derivatives in the fit's free parameters, by columns of equations.
    derivatives: Vec<f64>,
}

impl Response {
    pub fn zeros(width: usize, size: usize) -> Self {
        Self { own: vec![0.0; size], slopes: vec![0.0; width * size] }
    }

    /// From each class's term in `slopes`, for equations that weight those by `posterior`: leaves
    /// the slopes, and returns the weighted term in `mean`.
    pub fn weigh_by(&mut self, posterior: &[f64], mean: &mut [f64]) {
        mean.fill(0.0);
        for (term, &share) in self.slopes.chunks_exact(mean.len()).zip(posterior) {
            add_scaled(mean, share, term);
        }
        for (term, share) in self.slopes.chunks_exact_mut(mean.len()).zip(posterior) {
            term.iter_mut().zip(&*mean).for_each(|(term, mean)| *term = share * (*term - mean));
        }
    }
}

impl FirstStep<'_> {
    pub fn width(&self) -> usize {
        self.scores.width
    }

    pub fn weight(&self, place: usize) -> f64 {
        self.cases.all[place].weight
    }

    pub fn posterior(&self, place: usize) -> &[f64] {
        self.scores.posterior(self.cases.all[place].stored)
    }

    /// For each class, the log-likelihood of the cases at these places, each up to a constant.
    pub fn evidence(&self, places: &[usize]) -> Vec<Vec<f64>> {
        let of_class = |(k, proportion): (usize, &f64)| {
            let ratio =
                |&place: &usize| self.posterior(place)[k].max(LEAST_PROBABILITY) / proportion;
            places.par_iter().with_min_len(LEAST_SHARED).map(|place| ratio(place).ln()).collect()
        };
        self.proportions.iter().enumerate().map(of_class).collect()
    }

    /// The covariance of `size` estimating equations.
    pub fn covariance_of<'a>(
        &'a self,
        (size, columns): (usize, &Columns),
        dependence: Dependence,
        new_responder: impl Fn() -> Responder<'a> + Sync,
    ) -> Mat<f64> {
        let (width, count) = (self.width(), self.inverse.as_ref().map_or(0, Mat::nrows));
        let unused = if dependence == Dependence::Densities { self.scores.mixing_count } else { 0 };
        let new_shard = || Shard {
            respond: new_responder(),
            response: Response::zeros(width, size),
            scorer: self.scores.scorer(),
            unit: vec![0.0; width],
            score: vec![0.0; count],
            derivatives: vec![0.0; count * size],
        };
        let write = |shard: &mut Shard, place: usize, out: &mut [f64]| {
            let Shard { respond, response, scorer, unit, score, derivatives } = shard;
            response.own.fill(0.0);
            response.slopes.fill(0.0);
            respond(place, response);
            out[..size].copy_from_slice(&response.own);
            if count == 0 {
                return;
            }
            let case = self.cases.all[place];
            out[size..].fill(0.0);
            for (k, slopes) in response.slopes.chunks_exact(size).enumerate() {
                unit[k] = 1.0;
                scorer((case.stored, unit), score);
                unit[k] = 0.0;
                add_scaled(&mut out[size..], self.posterior(place)[k], score);
                for (column, &slope) in derivatives.chunks_exact_mut(count).zip(slopes) {
                    add_scaled(&mut column[unused..], case.weight * slope, &score[unused..]);
                }
            }
        };
        let (squares, shards) =
            sum_squares(self.cases, size + count, self.monitor, new_shard, write);
        let (own, across, _, of_fit) = squares.split_at(size, size);
        let factor = cluster_factor(columns.cluster_count(self.cases));
        let Some(inverse) = &self.inverse else { return own * factor };
        let mut derivatives = vec![0.0; count * size];
        shards.iter().for_each(|shard| add_scaled(&mut derivatives, 1.0, &shard.derivatives));
        let pull = MatRef::from_row_major_slice(&derivatives, size, count) * inverse;
        let inherited = &pull * of_fit * pull.transpose();
        if dependence == Dependence::Posteriors {
            return own * factor + inherited * cluster_factor(self.cases.cluster_count(|_| true));
        }
        let across = across * pull.transpose();
        (own + inherited + &across + across.transpose()) * factor
    }
}
