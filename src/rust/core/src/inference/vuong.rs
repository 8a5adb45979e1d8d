//! The Vuong-Lo-Mendell-Rubin test of K against K + 1 classes, as Mplus's TECH11 computes it.

use super::scores::outer_product;
use super::{Errors, Information};
use crate::component::Collapse;
use crate::data::Cases;
use crate::linalg::square_root;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::spec::Family;
use faer::{Mat, Side};
use std::f64::consts::PI;

/// The statistic's distribution under the smaller model: a weighted sum of chi-squares.
pub struct Vuong {
    pub weights: Vec<f64>,
    pub is_singular: bool,
}

impl Vuong {
    /// `pair` has the larger fit first.
    pub fn new<F: Family>(
        model: &Model<F>,
        pair: [&Mixture<F>; 2],
        cases: &Cases,
        monitor: &Monitor,
    ) -> Result<Self, Collapse> {
        let fits = [Information::new(model, pair[0])?, Information::new(model, pair[1])?];
        let scores = [fits[0].scores(monitor)?, fits[1].scores(monitor)?];
        let outer = outer_product(&scores, cases, monitor);
        let (mut signed, mut is_singular) = (Mat::zeros(outer.nrows(), outer.nrows()), false);
        for (fit, first, sign) in [(&fits[0], 0, 1.0), (&fits[1], scores[0].count, -1.0)] {
            let (bread, count) =
                (fit.inverse(Errors::Robust, cases, monitor)?, fit.directions.count());
            let meat = outer.submatrix(first, first, count, count);
            let sandwich = &bread.inverse * meat * &bread.inverse;
            signed.submatrix_mut(first, first, count, count).copy_from(sandwich * sign);
            is_singular |= bread.is_singular();
        }
        let root = square_root(outer.as_ref());
        let weights = (root.transpose() * signed * root).self_adjoint_eigenvalues(Side::Lower);
        Ok(Self { weights: weights.map_err(|_| Collapse::Spurious)?, is_singular })
    }

    /// The distribution's mean and standard deviation.
    pub fn moments(&self) -> (f64, f64) {
        (self.weights.iter().sum(), (2.0 * crate::linalg::dot(&self.weights, &self.weights)).sqrt())
    }

    /// Lo, Mendell and Rubin's (2001) adjustment of the statistic.
    pub fn adjusted(statistic: f64, added_parameters: f64, cases: f64) -> f64 {
        statistic / (1.0 + (added_parameters * cases.ln()).recip())
    }
}

/// `P(sum(weights * chi-square(1)) > x)` for `x >= 0`, by inverting the moment generating function
/// along a ray from its saddle point. The integrand dies out without oscillating, so the far tail
/// keeps its digits.
pub fn chi_square_sum_tail(x: f64, weights: &[f64]) -> f64 {
    const ANGLE: f64 = 3.0 * PI / 8.0;
    const LOG_STEP: f64 = 0.1;
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return 0.0;
    }
    let slope =
        |s: f64| weights.iter().map(|w| w / (1.0 - 2.0 * s * w)).sum::<f64>() - x - s.recip();
    let (mut saddle, mut above) = (0.0, 0.5 / largest);
    for _ in 0..50 {
        let middle = 0.5 * (saddle + above);
        *if slope(middle) < 0.0 { &mut saddle } else { &mut above } = middle;
    }
    let term = |node: i32| {
        let length = saddle * (f64::from(node) * LOG_STEP).exp();
        let (real, imaginary) = (saddle + length * ANGLE.cos(), length * ANGLE.sin());
        let mut log_size = -x * real - real.hypot(imaginary).ln();
        let mut phase = ANGLE - x * imaginary - imaginary.atan2(real);
        for weight in weights {
            let (real, imaginary) = (1.0 - 2.0 * weight * real, -2.0 * weight * imaginary);
            log_size -= 0.5 * real.hypot(imaginary).ln();
            phase -= 0.5 * imaginary.atan2(real);
        }
        length * log_size.exp() * phase.sin()
    };
    ((-400..400).map(term).sum::<f64>() * LOG_STEP / PI).clamp(0.0, 1.0)
}
