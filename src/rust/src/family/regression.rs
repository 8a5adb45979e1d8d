//! Regression mixtures. `R/regression-family.R` describes their problems.

use super::Family;
use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::regression::{self, Design, Regression};

impl Family for Regression {
    fn settings(problem: &Fields) -> Outcome<Self::Settings> {
        let family = problem.list("family")?;
        let outcome = match family.text("distribution")?.as_str() {
            "binomial" => regression::Outcome::Binomial,
            "poisson" => regression::Outcome::Poisson,
            _ => regression::Outcome::Normal,
        };
        let varying = family.counts("varying")?;
        let design = Design {
            has_intercept: family.flag("has_intercept")?,
            has_offset: family.flag("has_offset")?,
            has_trials: family.flag("has_trials")?,
            is_equal: (1..=family.texts("terms")?.len())
                .map(|term| !varying.contains(&term))
                .collect(),
        };
        Ok((outcome, design))
    }
}
