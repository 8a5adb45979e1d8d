//! The inverse of an information matrix, on the directions that the data determine.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef, Side};

/// Directions with less than this share of the yardstick's information are flat.
const LEAST_INFORMATION: f64 = 1e-6;
/// A quantity with more than this share of its movement along flat directions is not identified.
const MOST_FLAT_SHARE: f64 = 1e-3;

pub struct PartialInverse {
    /// Zero along the flat directions.
    pub inverse: Mat<f64>,
    /// Columns of unit length by the yardstick, the flat ones first. Empty if none is flat.
    directions: Mat<f64>,
    flat_count: usize,
}

impl PartialInverse {
    /// Inverts `information` where it is not negligible beside `yardstick`. Both are square and
    /// of one size. If they cannot be decomposed, every direction is flat.
    pub fn new(information: MatRef<f64>, yardstick: MatRef<f64>) -> Self {
        if let Some(inverse) = whole_inverse(information, yardstick) {
            return Self { inverse, directions: Mat::new(), flat_count: 0 };
        }
        let size = information.nrows();
        let (values, directions) = relative_spectrum(information, yardstick)
            .unwrap_or_else(|| (vec![0.0; size], Mat::identity(size, size)));
        let flat_count = values.partition_point(|&value| value < LEAST_INFORMATION);
        let kept = directions.subcols(flat_count, size - flat_count);
        let scaled = Mat::from_fn(size, kept.ncols(), |i, j| kept[(i, j)] / values[flat_count + j]);
        Self { inverse: scaled * kept.transpose(), directions, flat_count }
    }

    pub fn is_singular(&self) -> bool {
        self.flat_count > 0
    }

    /// Which rows of `jacobian` move along the flat directions.
    pub fn involved(&self, jacobian: MatRef<f64>) -> Vec<bool> {
        if !self.is_singular() {
            return vec![false; jacobian.nrows()];
        }
        let moves = jacobian * &self.directions;
        let is_involved = |row: faer::RowRef<f64>| {
            let flat = row.subcols(0, self.flat_count).squared_norm_l2();
            flat.is_nan() || flat > MOST_FLAT_SHARE * row.squared_norm_l2()
        };
        moves.row_iter().map(is_involved).collect()
    }
}

/// `None` unless every direction is determined, which two Cholesky factors show at little cost.
fn whole_inverse(information: MatRef<f64>, yardstick: MatRef<f64>) -> Option<Mat<f64>> {
    let excess = information - yardstick * LEAST_INFORMATION;
    let is_usable = excess.is_all_finite() && yardstick.diagonal().column_vector().min()? > 0.0;
    excess.llt(Side::Lower).ok().filter(|_| is_usable)?;
    Some(information.llt(Side::Lower).ok()?.inverse())
}

/// The solutions of `information v = value * yardstick v`, with the least value first.
fn relative_spectrum(
    information: MatRef<f64>,
    yardstick: MatRef<f64>,
) -> Option<(Vec<f64>, Mat<f64>)> {
    let size = information.nrows();
    if size == 0 || !information.is_all_finite() || !yardstick.is_all_finite() {
        return None;
    }
    let mut ridged = yardstick.to_owned();
    let mut factorize = |ridge: f64| {
        (0..size).for_each(|at| ridged[(at, at)] = ridged[(at, at)] * (1.0 + ridge) + 1e-200);
        ridged.llt(Side::Lower).ok()
    };
    // A singular yardstick can be indefinite by rounding.
    let factor = factorize(1e-12).or_else(|| factorize(1e-6))?;
    let mut whiten = Mat::<f64>::identity(size, size);
    factor.L().solve_lower_triangular_in_place(&mut whiten);
    let whitened = &whiten * information * whiten.transpose();
    if !whitened.is_all_finite() {
        return None;
    }
    let spectrum = whitened.self_adjoint_eigen(Side::Lower).ok()?;
    let values = spectrum.S().column_vector().iter().copied().collect();
    Some((values, whiten.transpose() * spectrum.U()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    fn involved(inverse: &PartialInverse) -> Vec<bool> {
        let size = inverse.inverse.nrows();
        inverse.involved(Mat::identity(size, size).as_ref())
    }

    #[test]
    fn inverts_a_regular_matrix() {
        let (information, yardstick) = (mat![[2.0, 1.0], [1.0, 3.0]], mat![[4.0, 1.0], [1.0, 9.0]]);
        let found = PartialInverse::new(information.as_ref(), yardstick.as_ref());
        assert!(!found.is_singular());
        assert!((&found.inverse - mat![[0.6, -0.2], [-0.2, 0.4]]).norm_max() < 1e-12);
    }

    #[test]
    fn names_the_parameters_that_trade_off() {
        let information = mat![[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 4.0]];
        let found = PartialInverse::new(information.as_ref(), Mat::identity(3, 3).as_ref());
        assert_eq!(involved(&found), [true, true, false]);
        assert_eq!(found.involved(mat![[1.0, 1.0, 0.0]].as_ref()), [false]);
        assert!((found.inverse[(2, 2)] - 0.25).abs() < 1e-10);
    }

    #[test]
    fn survives_unusable_input() {
        let (broken, regular) = (mat![[f64::NAN, 0.0], [0.0, 1.0]], Mat::<f64>::identity(2, 2));
        for (information, yardstick) in [(&broken, &regular), (&regular, &-&regular)] {
            let found = PartialInverse::new(information.as_ref(), yardstick.as_ref());
            assert_eq!((involved(&found), found.inverse.norm_max()), (vec![true; 2], 0.0));
        }
        let empty = Mat::<f64>::zeros(0, 0);
        assert!(!PartialInverse::new(empty.as_ref(), empty.as_ref()).is_singular());
    }
}
