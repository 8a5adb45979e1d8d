//! Regression mixtures. `R/regression-family.R` describes their problems.

use super::Family;
use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::component::regression::{self, Design, Line, Regression, Specification};
use latentmix_core::data::Data;

impl Family for Regression {
    type Settings = (regression::Outcome, Design);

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

    fn build(
        (outcome, design): &Self::Settings,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Outcome<Self> {
        let (outcome, design, has_equal_variance) = (*outcome, design.clone(), code == "E");
        Ok(Self::new(Specification { outcome, design, has_equal_variance, strictness }, data))
    }

    fn blank_class(&self) -> Line {
        Regression::blank_class(self)
    }
}
