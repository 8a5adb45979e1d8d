//! Limited-memory BFGS with the EM step as its preconditioner (after Jamshidian & Jennrich 1997).
//!
//! The EM step is the gradient times the inverse complete-data information. The remembered
//! secants supply what that leaves out, the missing information, along the slow directions.

use crate::linalg::{add_scaled, dot};

const MEMORY: usize = 10;

/// A point in packed coordinates, with the way up from it.
#[derive(Clone, Default)]
pub struct Slope {
    pub position: Vec<f64>,
    pub em_step: Vec<f64>,
    pub gradient: Vec<f64>,
}

/// The difference between two points, signed so that a concave stretch has positive curvature.
#[derive(Default)]
struct Secant {
    change: Slope,
    curvature: f64,
    weight: f64,
}

#[derive(Default)]
pub struct QuasiNewton {
    /// Oldest first; those past `count` are spare buffers.
    secants: Vec<Secant>,
    count: usize,
    residual: Vec<f64>,
}

impl QuasiNewton {
    pub fn forget(&mut self) {
        self.count = 0;
    }

    /// Remembers a step, unless the likelihood was not concave along it.
    pub fn learn(&mut self, from: &Slope, to: &Slope) -> bool {
        if self.secants.len() == self.count {
            self.secants.push(Secant::default());
        }
        let Secant { change, curvature, .. } = &mut self.secants[self.count];
        difference(&to.position, &from.position, &mut change.position);
        difference(&from.em_step, &to.em_step, &mut change.em_step);
        difference(&from.gradient, &to.gradient, &mut change.gradient);
        *curvature = dot(&change.position, &change.gradient);
        let is_concave = *curvature > 0.0 && dot(&change.em_step, &change.gradient) > 0.0;
        if is_concave && self.count == MEMORY {
            self.secants.rotate_left(1);
        } else if is_concave {
            self.count += 1;
        }
        is_concave
    }

    /// The two-loop recursion, carrying the preconditioned residual along with the residual.
    pub fn direction(&mut self, at: &Slope, direction: &mut Vec<f64>) {
        crate::simd::arch().dispatch(
            #[inline(always)]
            || self.recur(at, direction),
        );
    }

    #[inline(always)]
    fn recur(&mut self, at: &Slope, direction: &mut Vec<f64>) {
        direction.clone_from(&at.em_step);
        self.residual.clone_from(&at.gradient);
        let secants = &mut self.secants[..self.count];
        for secant in secants.iter_mut().rev() {
            secant.weight = dot(&secant.change.position, &self.residual) / secant.curvature;
            add_scaled(&mut self.residual, -secant.weight, &secant.change.gradient);
            add_scaled(direction, -secant.weight, &secant.change.em_step);
        }
        if let Some(Secant { change, curvature, .. }) = secants.last() {
            let scale = (curvature / dot(&change.em_step, &change.gradient)).clamp(1.0, 20.0);
            direction.iter_mut().for_each(|value| *value *= scale);
        }
        for secant in secants {
            let correction = dot(&secant.change.gradient, direction) / secant.curvature;
            add_scaled(direction, secant.weight - correction, &secant.change.position);
        }
    }
}

fn difference(a: &[f64], b: &[f64], out: &mut Vec<f64>) {
    out.clear();
    out.extend(a.iter().zip(b).map(|(a, b)| a - b));
}
