//! What a class's values imply, apart from any fitted component.

use super::implied::joint;
use super::specification::Specification;
use crate::component::gaussian::Normal;
use crate::linalg::Symmetric;

impl Specification {
    /// The first `dim` nodes and then the given columns, where those are like the last variables
    /// of `sample`.
    pub fn joint_moments(&self, values: &[f64], dim: usize, sample: &Normal) -> Normal {
        let (shape, regressions) = self.implied(values);
        let covariance = (0..dim).flat_map(|j| &shape.nodes.col_as_slice(j)[..dim]);
        let (size, skipped) = (dim + self.given, sample.mean.len() - self.given);
        let mut padded = Normal::new(vec![0.0; size], Symmetric::zeros(size, false));
        for i in 0..self.given {
            padded.mean[dim + i] = sample.mean[skipped + i];
            for j in 0..=i {
                let value = sample.covariance.at(skipped + i, skipped + j);
                padded.covariance.set(dim + i, dim + j, value);
            }
        }
        joint(&Symmetric::new(dim, covariance.copied().collect()), &regressions, &padded)
    }

    /// A class's covariance and regressions, column by column, as another model would hold them.
    /// `rows` has the place here of each of its indicators, and `columns` that of each of its
    /// given columns, if this model has it.
    pub fn rearranged(
        &self,
        values: &[f64],
        rows: &[usize],
        columns: &[Option<usize>],
    ) -> [Vec<f64>; 2] {
        let (shape, regressions) = &self.implied(values);
        let covariances = |&j: &usize| rows.iter().map(move |&i| shape.nodes[(i, j)]);
        let slopes = |column: &Option<usize>| {
            let column = *column;
            rows.iter().map(move |&i| column.map_or(0.0, |j| regressions[(i, j + 1)]))
        };
        let intercepts = rows.iter().map(|&i| regressions[(i, 0)]);
        [
            rows.iter().flat_map(covariances).collect(),
            intercepts.chain(columns.iter().flat_map(slopes)).collect(),
        ]
    }
}
