//! What a Monte Carlo study adds to the replicate loop: samples with their own covariates and
//! missing values, classes numbered like the population's, and standard errors.

mod errors;
mod sampling;

pub use errors::robust_variances;
pub use sampling::{Draw, Layout, Sampling, Source};

use crate::component::{Collapse, Searchable};
use crate::em::Pass;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::search::{cheapest_assignment, renumber};

/// Renumbers the classes so that the input rows' posteriors agree most with their `true_classes`.
/// Unlike a comparison of parameters, this holds when the population is of another family.
pub fn align_with_truth<C: Searchable>(
    model: &Model<C>,
    mixture: &mut Mixture<C>,
    true_classes: &[usize],
    monitor: &Monitor,
) -> Result<(), Collapse> {
    let count = mixture.class_count();
    if count == 1 || model.has_numbered_classes() {
        return Ok(());
    }
    let mut posteriors = Vec::new();
    Pass::new(model, count, monitor)
        .for_each_row(mixture, |row| posteriors.extend_from_slice(row.posterior))?;
    let mut costs = vec![0.0; count * count];
    for (input, row) in model.data.inputs().filter(|_| !monitor.is_cancelled()) {
        let of_class = &mut costs[true_classes[input] * count..][..count];
        crate::linalg::add_scaled(of_class, -1.0, &posteriors[row * count..][..count]);
    }
    if let Some(order) = cheapest_assignment(&costs, count) {
        renumber(&model.component, mixture, &order, None);
    }
    Ok(())
}
