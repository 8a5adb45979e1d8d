//! Variables that are independent within class. `R/independent-family.R` describes their margins.

use super::Family;
use crate::job::{Failure, Outcome};
use crate::parameters::Parameters;
use crate::read::Fields;
use latentmix_core::component::Component;
use latentmix_core::component::gaussian::Strictness;
use latentmix_core::component::independent::{Class, Independent, Margin, Size, Specification};
use latentmix_core::data::Data;

impl Family for Independent {
    type Settings = Vec<Margin>;

    fn settings(problem: &Fields) -> Outcome<Vec<Margin>> {
        let margins = problem.list("family")?.lists("margins")?;
        margins.iter().map(|fields| margin(fields, margins.len())).collect()
    }

    fn build(
        margins: &Vec<Margin>,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Outcome<Self> {
        let has_equal_variances = code.starts_with('E');
        Ok(Self::new(
            Specification { margins: margins.clone(), has_equal_variances, strictness },
            data,
        ))
    }

    fn blank_class(&self) -> Class {
        self.overall().clone()
    }

    /// R knows an estimate at the boundary by its being exactly 0.
    fn write_classes(&self, classes: &[Class], out: &mut Parameters) {
        let mut classes = classes.to_vec();
        classes.iter_mut().for_each(|class| self.snap(class));
        self.pack(&classes, &mut out.values);
    }
}

fn margin(fields: &Fields, indicator_count: usize) -> Outcome<Margin> {
    let size = match fields.optional("given", Fields::count)? {
        Some(given) => Size::Column(indicator_count + given - 1),
        None => Size::Fixed(fields.optional("size", Fields::number)?.unwrap_or(1.0)),
    };
    Ok(match fields.text("kind")?.as_str() {
        "categorical" => Margin::Categorical { codes: fields.numbers("codes")?.to_vec() },
        "binomial" => Margin::Binomial { trials: size },
        "poisson" => Margin::Poisson { exposure: size },
        "negbin" => Margin::NegativeBinomial { exposure: size },
        "normal" => Margin::Normal,
        "lognormal" => Margin::LogNormal,
        "hurdle" => Margin::Hurdle,
        kind => return Err(Failure::Request(format!("unknown margin `{kind}`"))),
    })
}
