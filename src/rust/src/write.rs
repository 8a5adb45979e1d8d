//! R values from the core's results. The R code adds dimensions and names.

use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::component::gaussian::{Gaussian, Normal};
use latentmix_core::model::Mixture;

pub fn parameters(mixture: &Mixture<Gaussian>) -> Robj {
    let covariance = |class: &Normal| -> Vec<f64> {
        let dim = class.mean.len();
        (0..dim * dim).map(|at| class.covariance.at(at / dim, at % dim)).collect()
    };
    list!(
        proportions = &mixture.proportions,
        logits = &mixture.logits,
        means = mixture.classes.iter().flat_map(|class| class.mean.clone()).collect::<Vec<_>>(),
        covariances = mixture.classes.iter().flat_map(covariance).collect::<Vec<_>>()
    )
    .into()
}

pub fn collapse(collapse: Collapse) -> Robj {
    let (kind, variable) = match collapse {
        Collapse::BelowResolution(variable) => ("below_resolution", Some(variable)),
        Collapse::Singular(variable) => ("singular", Some(variable)),
        Collapse::Spurious => ("spurious", None),
        Collapse::Empty => ("empty", None),
        Collapse::TooFewRows => ("too_few_rows", None),
        Collapse::BelowSimpler => ("below_simpler", None),
    };
    list!(kind = kind, variable = variable.map(|variable| variable as i32 + 1)).into()
}
