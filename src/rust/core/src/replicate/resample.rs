//! Refits to resampled data, for bootstrap and jackknife intervals.

use super::{Population, replicate_all};
use crate::component::{Collapse, Searchable};
use crate::data::{Cases, Data};
use crate::em::{Climber, Control};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::search::align_classes;
use rand::RngExt;
use rand_distr::Exp1;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// Units drawn with replacement.
    Rows,
    /// Dirichlet weights on the units (Newton & Raftery 1994).
    Weights,
    /// New rows drawn from the fit.
    Parametric,
    /// Each unit left out in turn.
    Jackknife,
}

pub struct Resampling {
    pub scheme: Scheme,
    /// The replicates before these, which are run elsewhere.
    pub skipped: usize,
    /// For the jackknife, no more are run than there are units.
    pub replicates: usize,
    /// How many samples a replicate may draw before it gives up.
    pub attempts: usize,
    pub control: Control,
}

pub struct Refit<C: Searchable> {
    /// With the original's class numbers.
    pub mixture: Option<Mixture<C>>,
    pub failures: usize,
}

impl Resampling {
    pub fn run<C: Searchable>(
        &self,
        model: &Model<C>,
        fitted: &Mixture<C>,
        cases: &Cases,
        stream: Stream,
        monitor: &Monitor,
    ) -> Vec<Refit<C>> {
        let data = model.data;
        let population = (self.scheme == Scheme::Parametric)
            .then(|| Population::behind(model, fitted, stream.named("calibration"), monitor));
        let copies = |set| std::iter::repeat_n(set, cases.copies(set) as usize);
        let sets: Vec<usize> = (0..cases.set_count()).flat_map(copies).collect();
        let draw = |index: usize, stream: Stream| -> Result<Data, Collapse> {
            let mut rng = stream.generator();
            if let Some(population) = &population {
                return population.draw(&mut rng);
            }
            let mut weights = vec![0.0; data.classified().row_count()];
            for (at, &set) in sets.iter().enumerate() {
                let (set, factor) = match self.scheme {
                    Scheme::Jackknife => (set, f64::from(at != index)),
                    Scheme::Weights => (set, rng.sample(Exp1)),
                    _ => (sets[rng.random_range(0..sets.len())], 1.0),
                };
                for case in &cases.all[cases.set(set)] {
                    weights[case.stored] += factor * case.weight / cases.copies(set);
                }
            }
            if self.scheme == Scheme::Weights {
                let scale = data.classified().total_weight() / weights.iter().sum::<f64>();
                weights.iter_mut().for_each(|weight| *weight *= scale);
            }
            Ok(data.with_case_weights(&weights))
        };
        let refit = |data: Data, monitor: &Monitor| {
            let model = model.for_data(&data);
            let mut fit = Climber::new(&model, fitted.class_count(), monitor)
                .climb(fitted.clone(), self.control)?;
            if !model.has_numbered_classes() {
                align_classes(&model.component, &mut fit.mixture, fitted);
            }
            Ok(fit.mixture)
        };
        let attempts = if self.scheme == Scheme::Jackknife { 1 } else { self.attempts };
        let run = |index, monitor: &Monitor| {
            let stream = stream.index(index);
            let attempt = |failures| {
                let refitted =
                    draw(index, stream.index(failures)).and_then(|data| refit(data, monitor));
                refitted.ok().map(|mixture| Refit { mixture: Some(mixture), failures })
            };
            let mut tries = (0..attempts).take_while(|_| !monitor.is_cancelled());
            tries.find_map(attempt).unwrap_or(Refit { mixture: None, failures: attempts })
        };
        let most = if self.scheme == Scheme::Jackknife { sets.len() } else { usize::MAX };
        let indices = self.skipped..most.min(self.skipped + self.replicates);
        monitor.plan(indices.len());
        replicate_all(indices, monitor, run)
    }
}
