//! From a specification and rows to a candidate for each model and class count.

use super::{Family, Grid, OwnFit, Spec};
use crate::component::Collapse;
use crate::component::gaussian::UnknownStructure;
use crate::data::Data;
use crate::em::{Classification, Control, Fit};
use crate::inference::criteria::{self, Measures};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::search::{self, Found, Maximum};
use rayon::prelude::*;

/// One row of the fit table.
pub struct Candidate<F: Family> {
    /// Its place among the models.
    pub model: usize,
    pub class_count: usize,
    pub parameter_count: usize,
    /// NaN if the model has no fit with one class.
    pub one_class_log_likelihood: f64,
    pub starts: usize,
    /// Highest first.
    pub maxima: Vec<Maximum>,
    /// The lowest BIC that the guard refused, and why.
    pub set_aside: Option<(f64, Collapse)>,
    pub competes: bool,
    pub result: Result<Solution<F>, Collapse>,
}

pub struct Solution<F: Family> {
    pub fit: Fit<F>,
    pub classification: Classification,
}

pub struct Estimated<'a, F: Family> {
    pub codes: Vec<String>,
    pub models: Vec<Model<'a, F>>,
    /// By model and then by class count.
    pub candidates: Vec<Candidate<F>>,
}

impl<F: Family> Candidate<F> {
    /// Of the first model, and without a one-class fit.
    pub fn new(model: &Model<F>, class_count: usize, found: Found<F>, monitor: &Monitor) -> Self {
        Self::classified(model, class_count, found, |own| Classification::new(model, own, monitor))
    }

    pub fn classified(
        model: &Model<F>,
        class_count: usize,
        found: Found<F>,
        classify: impl Fn(&Mixture<F>) -> Result<Classification, Collapse>,
    ) -> Self {
        let classify = |fit: Fit<F>| Ok(Solution { classification: classify(&fit.mixture)?, fit });
        let count = |fit: &Fit<F>| model.parameter_count_at(&fit.mixture);
        Self {
            model: 0,
            class_count,
            parameter_count: found.fit.as_ref().map_or(model.parameter_count(class_count), count),
            one_class_log_likelihood: f64::NAN,
            starts: found.starts,
            maxima: found.maxima,
            set_aside: found.set_aside,
            competes: found.competes,
            result: found.fit.and_then(classify),
        }
    }

    pub fn fit(&self) -> Option<&Fit<F>> {
        self.result.as_ref().ok().map(|solution| &solution.fit)
    }

    pub fn measures(&self) -> Measures {
        Measures {
            log_likelihood: self.fit().map_or(f64::NAN, Fit::log_likelihood),
            parameter_count: self.parameter_count as f64,
            class_count: self.class_count as f64,
            entropy: self.result.as_ref().map_or(f64::NAN, |own| own.classification.entropy),
            one_class_log_likelihood: self.one_class_log_likelihood,
        }
    }
}

impl<F: Family> Spec<F> {
    pub fn estimate<'a>(
        &self,
        grid: &Grid,
        data: &'a Data,
        stream: Stream,
        monitor: &Monitor,
    ) -> Result<Estimated<'a, F>, UnknownStructure> {
        let unneeded = &grid.ladder[self.rungs_needed(grid, data, monitor)?..];
        let codes: Vec<_> =
            grid.models.iter().filter(|code| !unneeded.contains(code)).cloned().collect();
        let models = self.models(&codes, data)?;
        let (counts, found) =
            match F::own_fit(&models[0], grid.search.starts, grid.search.control, monitor) {
                Some(own) => (grid.class_counts.clone(), vec![replicated(own)]),
                None => {
                    let mut counts = fitted_counts(grid);
                    let wanted = (&mut counts, grid.partitions.as_ref());
                    let found = search::search(&models, wanted, grid.search, stream, monitor);
                    (counts, found)
                }
            };
        let one_class = |own: &[Found<F>]| match &own[0].fit {
            Ok(fit) if counts[0] == 1 => fit.log_likelihood(),
            _ => f64::NAN,
        };
        let one_class: Vec<f64> = found.chunks(counts.len()).map(one_class).collect();
        let candidate = |(at, found): (usize, Found<F>)| {
            let (model, count) = (at / counts.len(), counts[at % counts.len()]);
            let is_added = grid.class_counts.iter().all(|&asked| asked < count);
            (is_added || grid.class_counts.contains(&count)).then(|| Candidate {
                model,
                one_class_log_likelihood: one_class[model],
                ..Candidate::new(&models[model], count, found, monitor)
            })
        };
        let candidates = found.into_par_iter().enumerate().filter_map(candidate).collect();
        Ok(Estimated { codes, models, candidates })
    }

    pub fn models<'a>(
        &self,
        codes: &[String],
        data: &'a Data,
    ) -> Result<Vec<Model<'a, F>>, UnknownStructure> {
        codes.iter().map(|code| self.model(code, data)).collect()
    }

    /// Climbs the ladder two rungs at a time while one class's BIC falls. A rough maximum will do.
    fn rungs_needed(
        &self,
        grid: &Grid,
        data: &Data,
        monitor: &Monitor,
    ) -> Result<usize, UnknownStructure> {
        if grid.ladder.len() <= 1 {
            return Ok(grid.ladder.len());
        }
        let control = Control::accelerated(1e-5, 50);
        let rough = search::Settings { control, is_rough: true, ..Default::default() };
        let mut bics: Vec<f64> = Vec::new();
        for codes in grid.ladder.chunks(2) {
            let models = self.models(codes, data)?;
            let found = search::search(
                &models,
                (&mut vec![1], None),
                rough,
                Stream::new(0),
                &monitor.without_progress(),
            );
            bics.extend(models.iter().zip(found).map(|(model, found)| {
                let bic = |fit: Fit<F>| {
                    data.bic(fit.log_likelihood(), model.parameter_count_at(&fit.mixture))
                };
                found.fit.map_or(f64::NAN, bic)
            }));
            if !bics.windows(2).all(|pair| pair[1] < pair[0]) {
                break;
            }
        }
        Ok(1 + criteria::lowest(bics.iter().map(|&bic| (bic, true))).unwrap_or(0))
    }
}

/// NEC needs the one-class fit, which costs next to nothing.
fn fitted_counts(grid: &Grid) -> Vec<usize> {
    let is_fitted =
        |count: &usize| *count == 1 || grid.is_stepwise || grid.class_counts.contains(count);
    (1..=grid.class_counts.last().copied().unwrap_or(1)).filter(is_fitted).collect()
}

fn replicated<F: Family>(own: OwnFit<F>) -> Found<F> {
    let mut found = Found { starts: own.starts, ..Found::from(own.fit) };
    found.maxima.iter_mut().for_each(|maximum| maximum.count = own.replications);
    found
}
