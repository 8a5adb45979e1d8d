//! The analysis of variance of an outcome on a study's design, with type II sums of squares. It is
//! fitted to the cells' means, which with the sum of squares within cells is exact and far smaller.

use super::Moments;
use crate::linalg::{add_scaled, dot};
use std::collections::BTreeMap;

/// A column that keeps less than this share of its length beside the earlier ones adds nothing.
const LEAST_NEW_SHARE: f64 = 1e-7;

/// A line of the table. The residual's has no `statistic` or `partial_eta_squared`.
pub struct Source {
    pub df: usize,
    pub squares: f64,
    pub statistic: f64,
    pub eta_squared: f64,
    pub partial_eta_squared: f64,
}

/// A line for each of `effects`, which list their factors, and then one for the residual. Each of
/// `factors` has a level for every value.
pub fn metamodel(values: &[f64], factors: &[Vec<usize>], effects: &[Vec<usize>]) -> Vec<Source> {
    let overall = Moments::of(values.iter().copied());
    let cells = cells(values, factors);
    let fit = |effects: &mut dyn Iterator<Item = &Vec<usize>>| {
        let mut fit = Projection::new(&cells, overall.mean);
        for effect in effects {
            fit.add_effect(&cells, effect);
        }
        fit
    };
    let whole = fit(&mut effects.iter());
    let residual_df = values.len() - whole.basis.len();
    let residual = whole.unexplained() + cells.iter().map(|cell| cell.moments.squares).sum::<f64>();

    let line = |df: usize, squares: f64| Source {
        df,
        squares,
        statistic: squares / df as f64 / (residual / residual_df as f64),
        eta_squared: squares / overall.squares,
        partial_eta_squared: squares / (squares + residual),
    };
    let of_effect = |effect: &Vec<usize>| {
        let is_apart = |other: &&Vec<usize>| !effect.iter().all(|factor| other.contains(factor));
        let (df, squares) = fit(&mut effects.iter().filter(is_apart)).add_effect(&cells, effect);
        line(df, squares)
    };
    let last = Source {
        statistic: f64::NAN,
        partial_eta_squared: f64::NAN,
        ..line(residual_df, residual)
    };
    effects.iter().map(of_effect).chain([last]).collect()
}

struct Cell {
    /// One for each factor.
    levels: Vec<usize>,
    moments: Moments,
}

impl Cell {
    /// Its factor in weighted least squares.
    fn scale(&self) -> f64 {
        (self.moments.count as f64).sqrt()
    }
}

fn cells(values: &[f64], factors: &[Vec<usize>]) -> Vec<Cell> {
    let mut members = BTreeMap::<Vec<usize>, Vec<f64>>::new();
    for (row, &value) in values.iter().enumerate() {
        members.entry(factors.iter().map(|levels| levels[row]).collect()).or_default().push(value);
    }
    members
        .into_iter()
        .map(|(levels, values)| Cell { levels, moments: Moments::of(values) })
        .collect()
}

/// A least-squares fit to the cells' means that grows a column at a time, by Gram-Schmidt.
struct Projection {
    basis: Vec<Vec<f64>>,
    residuals: Vec<f64>,
}

impl Projection {
    /// The fit of an intercept, which is `mean`.
    fn new(cells: &[Cell], mean: f64) -> Self {
        let residuals =
            cells.iter().map(|cell| cell.scale() * (cell.moments.mean - mean)).collect();
        let mut fit = Self { basis: Vec::new(), residuals };
        fit.add_effect(cells, &[]);
        fit
    }

    /// Adds a column for each combination of these factors' levels, and returns the gains in rank
    /// and in the explained sum of squares.
    fn add_effect(&mut self, cells: &[Cell], factors: &[usize]) -> (usize, f64) {
        let mut columns = BTreeMap::<Vec<usize>, Vec<f64>>::new();
        for (at, cell) in cells.iter().enumerate() {
            let levels = factors.iter().map(|&factor| cell.levels[factor]).collect();
            columns.entry(levels).or_insert_with(|| vec![0.0; cells.len()])[at] = cell.scale();
        }
        let gains = columns.into_values().filter_map(|column| self.add_column(column));
        gains.fold((0, 0.0), |(rank, squares), gain| (rank + 1, squares + gain))
    }

    fn add_column(&mut self, mut column: Vec<f64>) -> Option<f64> {
        let least = LEAST_NEW_SHARE * dot(&column, &column).sqrt();
        for axis in &self.basis {
            let along = dot(axis, &column);
            add_scaled(&mut column, -along, axis);
        }
        let length = dot(&column, &column).sqrt();
        if length < least {
            return None;
        }
        column.iter_mut().for_each(|value| *value /= length);
        let along = dot(&column, &self.residuals);
        add_scaled(&mut self.residuals, -along, &column);
        self.basis.push(column);
        Some(along * along)
    }

    /// A saturated fit leaves nothing, not even rounding errors.
    fn unexplained(&self) -> f64 {
        let is_saturated = self.basis.len() == self.residuals.len();
        if is_saturated { 0.0 } else { dot(&self.residuals, &self.residuals) }
    }
}
