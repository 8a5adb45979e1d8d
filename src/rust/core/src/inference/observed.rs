//! The observed information, by central differences of the analytic gradient.

use super::directions::{Directions, STEP};
use crate::component::{Collapse, Scored};
use crate::em::Pass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use faer::Mat;
use rayon::prelude::*;

/// Minus the Hessian of the log-likelihood.
pub fn observed_information<C: Scored>(
    fit @ (model, estimate): (&Model<C>, &Mixture<C>),
    directions: &Directions,
    monitor: &Monitor,
) -> Result<Mat<f64>, Collapse> {
    let count = directions.count();
    let gradient_after = |pass: &mut Pass<C>, direction: usize, step: f64| {
        let moved = directions.moved(fit, direction, step);
        Ok(directions.project_at(fit, &moved, &gradient(pass, &moved)?))
    };
    let row = |pass: &mut Pass<C>, direction: usize| {
        monitor.check()?;
        let behind = gradient_after(pass, direction, -STEP)?;
        let ahead = gradient_after(pass, direction, STEP)?;
        monitor.advance(1);
        Ok(behind
            .iter()
            .zip(ahead)
            .map(|(behind, ahead)| (behind - ahead) / (2.0 * STEP))
            .collect())
    };
    monitor.plan(count);
    let new_pass = || Pass::new(model, estimate.class_count(), monitor);
    let rows: Vec<Vec<f64>> =
        (0..count).into_par_iter().map_init(new_pass, row).collect::<Result<_, _>>()?;
    // Only a direction's own and later fields are sure to stay within the model along it.
    Ok(Mat::from_fn(count, count, |a, b| rows[a.min(b)][a.max(b)]))
}

/// The packed gradient of the log-likelihood.
pub fn gradient<C: Scored>(pass: &mut Pass<C>, at: &Mixture<C>) -> Result<Vec<f64>, Collapse> {
    pass.expect(at)?;
    let (model, results, mut out) = (pass.model, pass.results(), Vec::new());
    model.pack(at, &mut out);
    let (mixing, classes) = out.split_at_mut(at.mixing_length());
    model.structure.gradient(results.cases, at.mixing(), mixing);
    model.component.gradient(results.sums, results.sizes, &at.classes, results.work, classes);
    Ok(out)
}
