//! R values from the core's results. The R code adds dimensions and names.

use extendr_api::prelude::*;
use latentmix_core::component::Collapse;
use latentmix_core::component::gaussian::Gaussian;
use latentmix_core::model::Mixture;

/// The parameters of one or more mixtures, each kind end to end.
pub fn parameters(mixtures: &[&Mixture<Gaussian>]) -> Robj {
    let (mut proportions, mut logits, mut means, mut covariances) =
        (vec![], vec![], vec![], vec![]);
    for mixture in mixtures {
        proportions.extend_from_slice(&mixture.proportions);
        logits.extend_from_slice(&mixture.logits);
        for class in &mixture.classes {
            let dim = class.mean.len();
            means.extend_from_slice(&class.mean);
            covariances.extend((0..dim * dim).map(|at| class.covariance.at(at / dim, at % dim)));
        }
    }
    list!(proportions = proportions, logits = logits, means = means, covariances = covariances)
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
