//! Variables that are independent within class. `R/independent-family.R` describes their margins.

use super::Family;
use crate::job::{Failure, Outcome};
use crate::parameters::Parameters;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::Component;
use latentmix_core::component::independent::{Class, Independent, Margin, Size};

impl Family for Independent {
    fn settings(problem: &Fields) -> Outcome<Vec<Margin>> {
        let margins = problem.list("family")?.lists("margins")?;
        margins.iter().map(|fields| margin(fields, margins.len())).collect()
    }

    /// R knows an estimate at the boundary by its being exactly 0.
    fn stated_classes(&self, parameters: &Parameters) -> Vec<Class> {
        parameters.values.chunks_exact(self.blank_class().len()).map(<[f64]>::to_vec).collect()
    }
}

fn margin(fields: &Fields, indicator_count: usize) -> Outcome<Margin> {
    let size = match fields.optional("given", Fields::count)? {
        Some(given) => Size::Column(indicator_count + given - 1),
        None => Size::Fixed(fields.optional("size", Fields::number)?.unwrap_or(1.0)),
    };
    Ok(match fields.text("kind")?.as_str() {
        "categorical" => {
            let (codes, is_ordered) =
                (fields.numbers("codes")?.to_vec(), fields.optional("is_ordered", Fields::flag)?);
            Margin::Categorical {
                has_thresholds: is_ordered == Some(true) || codes.len() == 2,
                codes,
            }
        }
        "binomial" => Margin::Binomial { trials: size },
        "poisson" => Margin::Poisson { exposure: size },
        "negbin" => Margin::NegativeBinomial { exposure: size },
        "normal" => Margin::Normal,
        "lognormal" => Margin::LogNormal,
        "hurdle" => Margin::Hurdle,
        kind => return Err(Failure::Request(format!("unknown margin `{kind}`"))),
    })
}

/// For each margin, its natural parameters in each class of `values`; `NULL` if those are too many
/// or too few.
pub fn natural(request: &Fields) -> Outcome {
    let (margins, values) = (Independent::settings(request)?, request.numbers("values")?);
    let length = margins.iter().map(Margin::slot_count).sum();
    if values.len() != length * request.count("classes")? {
        return Ok(r!(NULL));
    }
    let mut first = 0;
    let of_margin = |margin: &Margin| {
        let own = first..first + margin.slot_count();
        first = own.end;
        values
            .chunks_exact(length)
            .flat_map(|class| margin.natural(&class[own.clone()]))
            .collect::<Vec<_>>()
    };
    Ok(List::from_values(margins.iter().map(of_margin).collect::<Vec<_>>()).into())
}

/// The packed values of `classes` classes, from each margin's `natural` parameters in each.
pub fn pack(request: &Fields) -> Outcome {
    let (margins, natural) = (Independent::settings(request)?, request.columns("natural")?);
    let count = request.count("classes")?;
    let of_class = |k: usize| {
        let pairs = margins.iter().zip(&natural);
        pairs.flat_map(move |(margin, own)| {
            margin.packed(&own[k * own.len() / count..][..own.len() / count])
        })
    };
    Ok((0..count).flat_map(of_class).collect::<Vec<_>>().into())
}

/// For each margin, the kinds of its natural parameters.
pub fn kinds(request: &Fields) -> Outcome {
    let kinds =
        |margin: &Margin| margin.parameters(0).iter().map(|own| own.kind).collect::<Vec<_>>();
    Ok(List::from_values(Independent::settings(request)?.iter().map(kinds).collect::<Vec<_>>())
        .into())
}
