//! Estimates on the scale where every variable and factor has variance 1 within its class.

use super::specification::{Slot, Specification};
use crate::component::gaussian::Normal;
use crate::linalg::add_scaled;
use crate::monitor::Monitor;

/// Of central differences, in standard errors.
const STEP: f64 = 1e-4;
/// A variance below this is the rounding error of a constant.
const NOISE: f64 = 1e-18;

fn deviation(variance: f64) -> f64 {
    if variance > 0.0 { variance.sqrt() } else { f64::NAN }
}

impl Specification {
    /// One class's values, where `given` has the moments of its given columns. A covariance
    /// becomes the correlation of the residuals. NaN where a variance is not positive.
    pub fn standardize(&self, values: &[f64], given: &Normal) -> Vec<f64> {
        let joint = self.joint_moments(values, self.nodes, given).covariance;
        let total: Vec<f64> = (0..joint.dim()).map(|j| deviation(joint.at(j, j))).collect();
        let mut residual = vec![f64::NAN; self.nodes];
        for (slot, &value) in self.slots.iter().zip(values) {
            if *slot == Slot::Covariance(slot.target(), slot.target()) {
                residual[slot.target()] = deviation(value);
            }
        }
        let scaled = |(slot, value): (&Slot, &f64)| match *slot {
            Slot::Path { to, from } => value / total[to] * total[from],
            Slot::Effect { to, column: 0 } => value / total[to],
            Slot::Effect { to, column } => value / total[to] * total[self.nodes + column - 1],
            Slot::Covariance(a, b) if a == b => value / total[a] * total[a].recip(),
            Slot::Covariance(a, b) => value / (residual[a] * residual[b]),
        };
        self.slots.iter().zip(values).map(scaled).collect()
    }

    /// The variances of those values by the delta method. The `directions` are the columns of a
    /// root of the covariance of `values`.
    pub fn standardized_variances<'a>(
        &self,
        values: &[f64],
        given: &Normal,
        directions: impl Iterator<Item = &'a [f64]>,
        monitor: &Monitor,
    ) -> Vec<f64> {
        let mut variances = vec![0.0; values.len()];
        for direction in directions.take_while(|_| !monitor.is_cancelled()) {
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut moved = values.to_vec();
                add_scaled(&mut moved, step, direction);
                self.standardize(&moved, given)
            });
            for (variance, (above, below)) in variances.iter_mut().zip(above.iter().zip(below)) {
                *variance += ((above - below) / (2.0 * STEP)).powi(2);
            }
        }
        variances.iter().map(|&variance| if variance < NOISE { 0.0 } else { variance }).collect()
    }
}
