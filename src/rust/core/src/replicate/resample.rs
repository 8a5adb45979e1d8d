//! Refits to resampled data, for bootstrap and jackknife intervals.

use super::{Population, replicate};
use crate::component::{Collapse, Component};
use crate::data::Data;
use crate::em::{Climber, Control};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::search::align_classes;
use rand::RngExt;
use rand_distr::Exp1;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// Rows drawn with replacement.
    Rows,
    /// Dirichlet weights on the rows (Newton & Raftery 1994).
    Weights,
    /// New rows drawn from the fit.
    Parametric,
    /// Each input row left out in turn.
    Jackknife,
}

pub struct Resampling {
    pub scheme: Scheme,
    pub replicates: usize,
    /// How many samples a replicate may draw before it gives up.
    pub attempts: usize,
    pub control: Control,
}

pub struct Refit<C: Component> {
    /// With the original's class numbers.
    pub mixture: Option<Mixture<C>>,
    pub failures: usize,
}

impl Resampling {
    pub fn run<C: Component>(
        &self,
        model: &Model<C>,
        fitted: &Mixture<C>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Vec<Refit<C>> {
        let data = model.data;
        let population = (self.scheme == Scheme::Parametric)
            .then(|| Population::behind(model, fitted, stream.named("calibration"), monitor));
        let left_out: Vec<usize> = data.rows_of_input().collect();
        let draw = |index: usize, stream: Stream| -> Result<Data, Collapse> {
            let mut rng = stream.generator();
            let mut weights: Vec<f64> = (0..data.row_count()).map(|row| data.weight(row)).collect();
            match (self.scheme, &population) {
                (_, Some(population)) => return population.draw(&mut rng),
                (Scheme::Jackknife, _) => weights[left_out[index]] -= 1.0,
                (scheme, _) => {
                    let cases: Vec<usize> = data.cases().collect();
                    weights.fill(0.0);
                    for &row in &cases {
                        match scheme {
                            Scheme::Rows => weights[cases[rng.random_range(0..cases.len())]] += 1.0,
                            _ => weights[row] += rng.sample::<f64, _>(Exp1),
                        }
                    }
                    let scale = data.total_weight() / weights.iter().sum::<f64>();
                    weights.iter_mut().for_each(|weight| *weight *= scale);
                }
            }
            Ok(data.reweighted(&weights))
        };
        let refit = |data: Data, monitor: &Monitor| {
            let model = model.for_data(&data);
            let mut fit = Climber::new(&model, fitted.class_count(), monitor)
                .climb(fitted.clone(), self.control)?;
            if !data.has_labels() {
                align_classes(&model.component, &mut fit.mixture, fitted);
            }
            Ok(fit.mixture)
        };
        let attempts = if self.scheme == Scheme::Jackknife { 1 } else { self.attempts };
        let run = |index, stream: Stream, monitor: &Monitor| {
            let attempt = |failures| {
                let refitted =
                    draw(index, stream.index(failures)).and_then(|data| refit(data, monitor));
                refitted.ok().map(|mixture| Refit { mixture: Some(mixture), failures })
            };
            let mut tries = (0..attempts).take_while(|_| !monitor.is_cancelled());
            tries.find_map(attempt).unwrap_or(Refit { mixture: None, failures: attempts })
        };
        monitor.plan(self.replicates);
        replicate(self.replicates, stream, monitor, run, |_| false)
    }
}
