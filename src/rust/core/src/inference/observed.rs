//! The observed information, by central differences of the analytic gradient.

use super::Chart;
use crate::component::{Collapse, Scored};
use crate::em::Pass;
use crate::model::Mixture;
use crate::monitor::Monitor;
use rayon::prelude::*;

/// In a chart's units, where this balances truncation and rounding at about nine digits.
const STEP: f64 = 3e-5;

/// Minus the Hessian of the log-likelihood, as a square matrix.
pub fn observed_information<C: Scored>(
    chart: &Chart<C>,
    monitor: &Monitor,
) -> Result<Vec<f64>, Collapse> {
    let (model, count) = (chart.model, chart.tangents.len());
    let mut origin = Vec::new();
    model.pack(chart.estimate, &mut origin);
    let gradient_after = |pass: &mut Pass<C>, direction: usize, step: f64| {
        let (mut packed, mut moved) = (origin.clone(), chart.estimate.clone());
        chart.tangents[direction].iter().for_each(|&(slot, value)| packed[slot] += step * value);
        model.unpack(&packed, &mut moved);
        gradient(pass, &moved, &mut packed)?;
        Ok(chart.project_at(&moved, &packed))
    };
    let row = |pass: &mut Pass<C>, direction: usize| {
        if monitor.is_cancelled() {
            return Ok(vec![0.0; count]);
        }
        let (behind, ahead) =
            (gradient_after(pass, direction, -STEP)?, gradient_after(pass, direction, STEP)?);
        monitor.advance(1);
        Ok(behind
            .iter()
            .zip(ahead)
            .map(|(behind, ahead)| (behind - ahead) / (2.0 * STEP))
            .collect())
    };
    monitor.plan(count);
    let new_pass = || Pass::new(model, chart.estimate.class_count(), monitor);
    let rows: Vec<Vec<f64>> =
        (0..count).into_par_iter().map_init(new_pass, row).collect::<Result<_, _>>()?;
    // Only a direction's own and later fields are sure to stay within the model along it.
    Ok((0..count * count)
        .map(|at| (at / count, at % count))
        .map(|(a, b)| rows[a.min(b)][a.max(b)])
        .collect())
}

/// The packed gradient of the log-likelihood.
fn gradient<C: Scored>(
    pass: &mut Pass<C>,
    mixture: &Mixture<C>,
    out: &mut [f64],
) -> Result<(), Collapse> {
    pass.expect(mixture)?;
    let (component, results) = (&pass.model.component, pass.results());
    let (proportions, rest) = out.split_at_mut(mixture.proportions.len());
    let (logits, classes) = rest.split_at_mut(mixture.logits.len());
    for ((out, size), proportion) in
        proportions.iter_mut().zip(results.members).zip(&mixture.proportions)
    {
        *out = size / proportion;
    }
    results.logit.iter().for_each(|pass| logits.copy_from_slice(&pass.gradient));
    component.gradient(results.sums, results.sizes, &mixture.classes, results.work, classes);
    Ok(())
}
