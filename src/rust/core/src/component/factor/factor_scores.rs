//! Each row's expected factor values: the regression method.

use super::implied::means_at;
use super::specification::Specification;
use crate::component::Collapse;
use crate::linalg::dot;
use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use std::collections::BTreeMap;

/// The rows by the indicators that they lack.
fn patterns(columns: &[&[f64]]) -> BTreeMap<Vec<usize>, Vec<usize>> {
    let mut patterns = BTreeMap::<_, Vec<_>>::new();
    for row in 0..columns[0].len() {
        let missing = (0..columns.len()).filter(|&j| columns[j][row].is_nan()).collect();
        patterns.entry(missing).or_default().push(row);
    }
    patterns
}

impl Specification {
    /// Rows by factors, averaged over the classes by `posterior`, which is `[class][row]`. A row
    /// without any indicator, or with NaN in `given` or `posterior`, has NaN.
    pub fn factor_scores(
        &self,
        values: &[f64],
        [columns, given]: [&[&[f64]]; 2],
        posterior: &[f64],
    ) -> Result<Mat<f64>, Collapse> {
        let (dim, row_count) = (self.indicators, columns[0].len());
        let classes: Vec<_> =
            values.chunks_exact(self.slots.len()).map(|values| self.implied(values)).collect();
        let mut scores = Mat::zeros(row_count, self.nodes - dim);
        let (mut means, mut conditions) = (vec![0.0; self.nodes], Vec::new());
        let mut residuals = Vec::new();
        for (missing, rows) in patterns(columns) {
            let seen: Vec<usize> = (0..dim).filter(|j| missing.binary_search(j).is_err()).collect();
            if seen.is_empty() {
                rows.iter().for_each(|&row| scores.row_mut(row).fill(f64::NAN));
                continue;
            }
            for (k, (shape, regressions)) in classes.iter().enumerate() {
                let weights = self.score_weights(&shape.nodes, &seen)?;
                for &row in &rows {
                    conditions.splice(.., given.iter().map(|column| column[row]));
                    means_at(regressions, &conditions, &mut means);
                    residuals.splice(.., seen.iter().map(|&j| columns[j][row] - means[j]));
                    for (factor, mean) in means[dim..].iter().enumerate() {
                        let score = mean + dot(weights.col_as_slice(factor), &residuals);
                        scores[(row, factor)] += posterior[k * row_count + row] * score;
                    }
                }
            }
        }
        Ok(scores)
    }

    /// Each factor's regression on the indicators `seen`, as a column.
    fn score_weights(&self, nodes: &Mat<f64>, seen: &[usize]) -> Result<Mat<f64>, Collapse> {
        let (dim, count) = (self.indicators, seen.len());
        let among = Mat::from_fn(count, count, |i, j| nodes[(seen[i], seen[j])]);
        let crossed = Mat::from_fn(count, self.nodes - dim, |i, j| nodes[(seen[i], dim + j)]);
        Ok(among.llt(Side::Lower).map_err(|_| Collapse::Singular(0))?.solve(crossed))
    }
}
