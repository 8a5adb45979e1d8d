//! The one sampler, behind `simulate()`, bootstraps and studies.

use super::Frame;
use crate::component::{Collapse, Searchable};
use crate::data::Scale;
use crate::model::Mixture;
use crate::random::{Generator, draw_weighted};
use crate::structure::probabilities;
use rand::RngExt;
use std::collections::HashMap;

/// What happens to an indicator's values after they are drawn.
#[derive(Clone, Default)]
pub struct Recorder {
    /// The steps and bounds that they are given, if any.
    pub scale: Option<Scale>,
    /// The chance that one is lost.
    pub missing: f64,
}

pub struct Sample {
    pub frame: Frame,
    pub indicators: Vec<Vec<f64>>,
    pub classes: Vec<usize>,
}

impl Sample {
    /// `recorders` has one for each indicator.
    pub fn draw<C: Searchable>(
        (component, mixture): (&C, &Mixture<C>),
        frame: Frame,
        recorders: &[Recorder],
        rng: &mut Generator,
    ) -> Result<Self, Collapse> {
        let samplers = mixture.classes.iter().map(|class| component.sampler(class));
        let (samplers, dim) = (samplers.collect::<Result<Vec<_>, _>>()?, recorders.len());
        let (mut indicators, mut classes) = (vec![vec![0.0; frame.row_count]; dim], Vec::new());
        let mut values = vec![0.0; dim + frame.given.len()];
        let (mut priors, mut design) = (mixture.proportions[..samplers.len()].to_vec(), Vec::new());
        let mut unit_classes = HashMap::new();
        for row in 0..frame.row_count {
            if !frame.covariates.is_empty() {
                design.splice(.., frame.covariates.iter().map(|column| column[row]));
                probabilities(&mixture.logits, &design, &mut priors);
            }
            let mut draw = || draw_weighted(&priors, rng);
            let class = match &frame.units {
                Some(units) => *unit_classes.entry(units[row] as u64).or_insert_with(draw),
                None => draw(),
            };
            values[dim..]
                .iter_mut()
                .zip(&frame.given)
                .for_each(|(value, column)| *value = column[row]);
            samplers[class](rng, &mut values);
            indicators.iter_mut().zip(&values).for_each(|(column, &value)| column[row] = value);
            classes.push(class);
        }
        for (column, Recorder { scale, missing }) in indicators.iter_mut().zip(recorders) {
            if let Some(scale) = scale {
                column.iter_mut().for_each(|value| *value = scale.record(*value));
            }
            if *missing > 0.0 {
                column.iter_mut().filter(|_| rng.random_bool(*missing)).for_each(|x| *x = f64::NAN);
            }
        }
        Ok(Self { frame, indicators, classes })
    }
}

pub fn slices(columns: &[Vec<f64>]) -> Vec<&[f64]> {
    columns.iter().map(Vec::as_slice).collect()
}
