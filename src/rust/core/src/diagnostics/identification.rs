//! Whether a model of categorical and binomial variables is identified, by the rank of the Jacobian
//! of its pattern probabilities at a generic point (Goodman 1974). Counting parameters misses some:
//! three classes on four binary items have 14 parameters and 15 degrees of freedom, but rank 13.

use crate::linalg::dot;
use crate::structure;
use faer::Mat;
use std::collections::HashSet;
use std::f64::consts::PI;

/// The most multiplications to spend on a rank. Beyond it, parameters are only counted.
const MOST_WORK: f64 = 2e9;
/// Singular values below this share of the largest count as 0.
const LEAST_SINGULAR_VALUE: f64 = 1e-11;

#[derive(Clone, Copy)]
pub enum Variable {
    Categorical { levels: usize },
    Binomial { trials: usize },
}

pub struct LatentClasses<'a> {
    pub variables: &'a [Variable],
    pub class_count: usize,
    pub parameter_count: usize,
    /// The columns that membership is regressed on, if any, and the weights of their rows.
    pub covariates: &'a [&'a [f64]],
    pub weights: &'a [f64],
}

impl LatentClasses<'_> {
    /// The rank, if it is known to be less than the number of parameters.
    pub fn deficient_rank(&self) -> Option<usize> {
        if self.meets_kruskal() {
            return None;
        }
        let parameters = self.parameter_count as f64;
        let df = self.cell_counts().map(|cells| cells as f64).product::<f64>() - 1.0;
        let design = self.varied_design_rows((2.0 * parameters / df).ceil().min(2.0 * parameters));
        let rank = match design.len() as f64 * parameters.powi(3) <= MOST_WORK {
            true => numeric_rank(self.jacobian(&design))?,
            false if design[0].len() == 1 => df as usize,
            false => return None,
        };
        (rank < self.parameter_count).then_some(rank)
    }

    /// No more than 2K moments of a binomial variable can matter.
    fn cell_counts(&self) -> impl Iterator<Item = usize> {
        self.variables.iter().map(|variable| match *variable {
            Variable::Categorical { levels } => levels,
            Variable::Binomial { trials } => trials.min(2 * self.class_count) + 1,
        })
    }

    /// A sufficient condition (Allman, Matias and Rhodes 2009): three groups of variables, each
    /// with enough patterns. It spares all but small models the rank.
    fn meets_kruskal(&self) -> bool {
        let mut cell_counts: Vec<_> = self.cell_counts().collect();
        cell_counts.sort_unstable();
        let mut groups = [1_usize; 3];
        for &cells in cell_counts.iter().rev() {
            groups[0] = groups[0].saturating_mul(cells);
            groups.sort_unstable();
        }
        let ranks = groups.map(|patterns| patterns.min(self.class_count));
        ranks.iter().sum::<usize>() >= 2 * self.class_count + 2
    }

    /// Standardised rows of the covariates that span them all, and at least `count` in all where
    /// there are so many. Without covariates, a lone intercept.
    fn varied_design_rows(&self, count: f64) -> Vec<Vec<f64>> {
        if self.covariates.is_empty() {
            return vec![vec![1.0]];
        }
        let mut seen = HashSet::<Vec<u64>>::new();
        let bits = |row: usize| self.covariates.iter().map(|x| (x[row] + 0.0).to_bits()).collect();
        let is_new = |&row: &usize| self.weights[row] > 0.0 && seen.insert(bits(row));
        let distinct: Vec<usize> = (0..self.weights.len()).filter(is_new).collect();
        let value = |row: usize, term: usize| self.covariates[term][distinct[row]];
        let basis =
            Mat::from_fn(distinct.len(), self.covariates.len(), value).qr().compute_thin_Q();

        let mut rows = basis.transpose().col_piv_qr().P().arrays().0[..basis.ncols()].to_vec();
        let steps = 2 * basis.ncols() + count as usize - 1;
        for step in 0..=steps {
            let row = (step as f64 * (distinct.len() - 1) as f64 / steps as f64).round() as usize;
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        let largest = rows.iter().map(|&row| basis.row(row).norm_max()).fold(0.0, f64::max);
        rows.iter().map(|&row| basis.row(row).iter().map(|x| x / largest).collect()).collect()
    }

    /// There can be too many patterns to list, but generic linear combinations of their
    /// probabilities have the same rank, and each is a product over the variables. A few more than
    /// there are parameters are taken at each row of `design`.
    fn jacobian(&self, design: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let (count, classes) = (self.parameter_count + 5, self.class_count);
        let mut generic = Generic::default();
        let of_variable = |(variable, cells): (&Variable, usize)| {
            let weights = generic.matrix(count, cells);
            match variable {
                Variable::Categorical { .. } => {
                    Factor::categorical(&weights, classes, &mut generic)
                }
                Variable::Binomial { .. } => Factor::binomial(&weights, classes, &mut generic),
            }
        };
        let factors: Vec<_> =
            self.variables.iter().zip(self.cell_counts()).map(of_variable).collect();
        let logits: Vec<f64> = (0..design[0].len() * classes).map(|_| generic.draw()).collect();

        let (mut jacobian, mut priors) = (Vec::new(), vec![0.0; classes]);
        for covariates in design {
            structure::probabilities(&logits, covariates, &mut priors);
            for at in 0..count {
                let product = |k| factors.iter().map(|f| f.values[(at, k)]).product::<f64>();
                let joint: Vec<f64> = (0..classes).map(|k| priors[k] * product(k)).collect();
                let total: f64 = joint.iter().sum();
                let mut row = Vec::new();
                for covariate in covariates {
                    row.extend((1..classes).map(|k| covariate * (joint[k] - total * priors[k])));
                }
                for log_slopes in factors.iter().flat_map(|factor| &factor.log_slopes) {
                    row.extend((0..classes).map(|k| joint[k] * log_slopes[(at, k)]));
                }
                jacobian.push(row);
            }
        }
        jacobian
    }
}

/// One variable's part in the combinations. Each matrix is combinations by classes.
struct Factor {
    values: Mat<f64>,
    /// The derivatives of the values' logarithms, for each of a class's parameters.
    log_slopes: Vec<Mat<f64>>,
}

impl Factor {
    /// `weights` is combinations by cells.
    fn categorical(weights: &Mat<f64>, classes: usize, generic: &mut Generic) -> Self {
        let mut odds = Mat::ones(weights.ncols(), classes);
        odds.subrows_mut(1, weights.ncols() - 1)
            .copy_from(generic.matrix(weights.ncols() - 1, classes));
        let values = weights * odds;
        let of_level = |level| {
            Mat::from_fn(values.nrows(), classes, |at, k| weights[(at, level)] / values[(at, k)])
        };
        Self { log_slopes: (1..weights.ncols()).map(of_level).collect(), values }
    }

    /// A binomial's probabilities span the polynomials in p, and so do cos(y acos(p)).
    fn binomial(weights: &Mat<f64>, classes: usize, generic: &mut Generic) -> Self {
        let spaced = |k| PI * (k as f64 + 0.5 + 0.4 * generic.draw()) / classes as f64;
        let angles: Vec<f64> = (0..classes).map(spaced).collect();
        let combine = |term: fn(f64, f64) -> f64| {
            weights * Mat::from_fn(weights.ncols(), classes, |y, k| term(y as f64, angles[k]))
        };
        let values = combine(|y, angle| (y * angle).cos());
        let slopes = combine(|y, angle| y * (y * angle).sin());
        let ratios =
            Mat::from_fn(values.nrows(), classes, |at, k| slopes[(at, k)] / values[(at, k)]);
        Self { values, log_slopes: vec![ratios] }
    }
}

/// Irregular numbers between -1 and 1, the same on every call.
#[derive(Default)]
struct Generic {
    drawn: f64,
}

impl Generic {
    fn draw(&mut self) -> f64 {
        self.drawn += 1.0;
        (1e5 * (self.drawn * self.drawn).sin()).rem_euclid(2.0) - 1.0
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> Mat<f64> {
        Mat::from_fn(rows, columns, |_, _| self.draw())
    }
}

fn numeric_rank(rows: Vec<Vec<f64>>) -> Option<usize> {
    let lengths: Vec<f64> = rows.iter().map(|row| dot(row, row).sqrt()).collect();
    let scaled = Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j] / lengths[i]);
    let values = scaled.singular_values().ok()?;
    Some(values.iter().filter(|&&value| value > LEAST_SINGULAR_VALUE * values[0]).count())
}
