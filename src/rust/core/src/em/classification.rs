//! How cleanly a mixture sorts the rows, or their units, without storing their posteriors.

use super::Pass;
use crate::component::{Collapse, Component};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;

/// A posterior below this adds nothing to the entropy that a sum of doubles would keep.
const NEGLIGIBLE: f64 = 1e-20;

#[derive(Default)]
pub struct Classification {
    /// `-sum p log p` over rows and classes.
    pub entropy: f64,
    /// `-sum log max p` over rows.
    pub modal_entropy: f64,
    /// The weight of the rows for which each class is the most probable.
    pub modal_sizes: Vec<f64>,
}

impl Classification {
    pub fn new<C: Component>(
        model: &Model<C>,
        mixture: &Mixture<C>,
        monitor: &Monitor,
    ) -> Result<Self, Collapse> {
        let modal_sizes = vec![0.0; mixture.proportions.len()];
        let mut totals = Self { entropy: 0.0, modal_entropy: 0.0, modal_sizes };
        let classified = model.data.classified();
        let mut is_counted = vec![false; classified.row_count()];
        Pass::new(model, mixture.class_count(), monitor).for_each_row(mixture, |row| {
            let unit = model.data.unit_of(row.row);
            if std::mem::replace(&mut is_counted[unit], true) {
                return;
            }
            let weight = classified.weight(unit);
            let (mut modal, mut largest_log) = (0, f64::MIN);
            for (k, &probability) in row.posterior.iter().enumerate() {
                if probability > NEGLIGIBLE {
                    let log = probability.ln();
                    totals.entropy -= weight * probability * log;
                    if log > largest_log {
                        (modal, largest_log) = (k, log);
                    }
                }
            }
            totals.modal_entropy -= weight * largest_log;
            totals.modal_sizes[modal] += weight;
        })?;
        Ok(totals)
    }
}
