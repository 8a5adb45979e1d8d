//! Tables of the probability of each assignment in each class, one for each stratum of cases.

use super::columns::{Columns, Scores};
use super::first::Response;
use super::outcomes::Outcomes;
use super::step::{Step, sum_rows};
use crate::linalg::{add_scaled, dot};
use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

/// A table whose condition number is above this has no usable inverse.
const MOST_CONDITION: f64 = 1e6;

pub struct Tables {
    /// Classes by assignments.
    pub errors: Vec<Mat<f64>>,
    inverses: Vec<Mat<f64>>,
    /// The weight in each class that a table rests on.
    sizes: Vec<Vec<f64>>,
    /// The share of all cases that every table counts besides its own.
    pooling: f64,
}

/// A case's stratum, its weight, its posterior, and its assignment.
pub type Entry<'a> = (usize, f64, &'a [f64], &'a [f64]);

impl Tables {
    /// `None` if some table cannot be inverted.
    pub fn new<'a>(
        (strata, width): (usize, usize),
        pooling: f64,
        entries: impl Iterator<Item = Entry<'a>>,
    ) -> Option<Self> {
        let mut counts = vec![0.0; strata * width * width];
        for (stratum, weight, posterior, assignment) in entries {
            for (row, share) in
                counts[stratum * width * width..].chunks_exact_mut(width).zip(posterior)
            {
                add_scaled(row, weight * share, assignment);
            }
        }
        pool(&mut counts, strata, pooling);
        let sizes: Vec<Vec<f64>> = counts
            .chunks(width * width)
            .map(|table| table.chunks(width).map(|row| row.iter().sum()).collect())
            .collect();
        let table = |at: usize| {
            Mat::from_fn(width, width, |k, s| counts[(at * width + k) * width + s] / sizes[at][k])
        };
        Self::of_errors((0..strata).map(table).collect(), sizes, pooling)
    }

    /// The one table replaced by `[class][assigned]`.
    pub fn with_errors(self, errors: &[f64]) -> Option<Self> {
        let width = self.width();
        Self::of_errors(
            vec![Mat::from_fn(width, width, |k, s| errors[k * width + s])],
            self.sizes,
            0.0,
        )
    }

    fn of_errors(errors: Vec<Mat<f64>>, sizes: Vec<Vec<f64>>, pooling: f64) -> Option<Self> {
        let norm =
            |table: &Mat<f64>| table.col_iter().map(|column| column.norm_l1()).fold(0.0, f64::max);
        let invert = |table: &Mat<f64>| {
            let inverse = table.is_all_finite().then(|| table.partial_piv_lu().inverse())?;
            (inverse.is_all_finite() && norm(table) * norm(&inverse) < MOST_CONDITION)
                .then_some(inverse)
        };
        Some(Self {
            inverses: errors.iter().map(invert).collect::<Option<_>>()?,
            errors,
            sizes,
            pooling,
        })
    }

    fn width(&self) -> usize {
        self.sizes[0].len()
    }

    /// For each class, the weights of these cases that undo the errors: in expectation, a case has 1
    /// in its own class and 0 in the others.
    pub fn weights<'a>(
        &self,
        cases: impl Iterator<Item = (usize, &'a [f64])> + Clone,
    ) -> Vec<Vec<f64>> {
        let of_class = |k: usize| {
            cases
                .clone()
                .map(|(stratum, own)| dot(own, self.inverses[stratum].col_as_slice(k)))
                .collect()
        };
        (0..self.width()).map(of_class).collect()
    }

    /// For a step with those weights as its shares: the derivatives of its equations in the tables'
    /// counts, `[stratum][class][assigned][equation]`.
    pub fn weighted_slopes(
        &self,
        step: &Step,
        weights: &[f64],
        stratum_of: impl Fn(usize) -> usize + Sync,
    ) -> Vec<f64> {
        let (width, size) = (self.width(), step.size());
        let table_length = width * width * size;
        let new_state = || (step.class_scores(), vec![0.0; width * size]);
        let products = sum_rows(
            (weights.len(), self.errors.len() * table_length),
            new_state,
            |(write, scores), row, sums| {
                write(row, scores);
                let by_class =
                    sums[stratum_of(row) * table_length..].chunks_exact_mut(width * size);
                by_class
                    .zip(step.shares(row))
                    .for_each(|(sums, share)| add_scaled(sums, weights[row] * share, scores));
            },
        );
        let mut slopes = vec![0.0; products.len()];
        for (at, out) in slopes.chunks_exact_mut(size).enumerate() {
            let (row, assigned) = (at / width, at % width);
            for (k, products) in
                products[row * width * size..].chunks_exact(size).take(width).enumerate()
            {
                add_scaled(out, -self.inverses[row / width][(assigned, k)], products);
            }
        }
        self.through_counts(slopes)
    }

    /// From derivatives in the tables' entries to those in their counts.
    pub fn through_counts(&self, mut slopes: Vec<f64>) -> Vec<f64> {
        let (width, strata) = (self.width(), self.errors.len());
        let size = slopes.len() / (strata * width * width);
        for (row, slopes) in slopes.chunks_exact_mut(width * size).enumerate() {
            let (stratum, k, mut mean) = (row / width, row % width, vec![0.0; size]);
            for (s, slope) in slopes.chunks_exact(size).enumerate() {
                add_scaled(&mut mean, self.errors[stratum][(k, s)], slope);
            }
            for (slope, mean) in slopes.iter_mut().zip(mean.iter().cycle()) {
                *slope = (*slope - mean) / self.sizes[stratum][k];
            }
        }
        pool(&mut slopes, strata, self.pooling);
        slopes
    }
}

/// Adds to each stratum's values a share of their sum over all strata.
fn pool(values: &mut [f64], strata: usize, share: f64) {
    let mut total = vec![0.0; values.len() / strata];
    values.chunks_exact(total.len()).for_each(|own| add_scaled(&mut total, 1.0, own));
    values.chunks_exact_mut(total.len()).for_each(|own| add_scaled(own, share, &total));
}

/// Replaces a response's slopes by those that a case has through the tables' counts, and leaves in
/// `counted` what it adds to the equations by being counted there.
pub fn respond_through(
    slopes: &[f64],
    (stratum, _, posterior, assignment): Entry,
    response: &mut Response,
    counted: &mut [f64],
) {
    let (width, size) = (posterior.len(), counted.len());
    response.slopes.fill(0.0);
    for (at, slope) in
        slopes[stratum * width * width * size..].chunks_exact(size).take(width * width).enumerate()
    {
        add_scaled(
            &mut response.slopes[at / width * size..][..size],
            assignment[at % width],
            slope,
        );
    }
    response.weigh_by(posterior, counted);
}

/// Runs `fit` with the model that weighted shares call for: least squares for a lone outcome, whose
/// categories are then columns of zeros and ones.
pub fn with_weighted_outcomes<T>(
    columns: &Columns,
    has_varying_slopes: bool,
    fit: impl FnOnce(Outcomes) -> T,
) -> T {
    let dummies: Vec<Scores> = match (columns.has_covariates, columns.categories.first()) {
        (false, Some(own)) => (0..own.count).map(|level| Scores::new(own.dummy(level))).collect(),
        _ => Vec::new(),
    };
    let mut outcomes = match columns.has_covariates {
        true => Outcomes::new(columns, has_varying_slopes),
        false => {
            Outcomes::means(columns, if dummies.is_empty() { &columns.scores } else { &dummies })
        }
    };
    outcomes.has_evidence = false;
    fit(outcomes)
}
