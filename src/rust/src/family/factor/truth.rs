//! A study's true values and estimates, on the scales of a `family` with some count of `classes`.

use super::syntax::read_terms;
use super::{matrix, places};
use crate::family::Family;
use crate::job::Outcome;
use crate::read::Fields;
use latentmix_core::component::factor::{Factor, Reported, Scaling};

/// The `truth`, which is slots by classes, in the family's units and origins.
pub fn rescale(request: &Fields) -> Outcome {
    let (model, terms) = (Factor::settings(request)?, read_terms(request.list("family")?)?);
    let (class_count, width) = (request.count("classes")?, terms.len());
    let truth = Scaling::new(&model, &terms, class_count).rescale(request.numbers("truth")?);
    Ok(matrix(width, class_count, |slot, class| truth[class * width + slot]))
}

/// The `estimate`, whose columns have a `truth` and a place among all classes' `slots`, with the
/// factors turned the true way.
pub fn orient(request: &Fields) -> Outcome {
    let (model, terms) = (Factor::settings(request)?, read_terms(request.list("family")?)?);
    let (mut estimate, width) = (request.numbers("estimate")?.to_vec(), terms.len());
    let described = places(request, "slots")?.into_iter().zip(request.numbers("truth")?);
    let columns = estimate.chunks_exact_mut(request.count("replications")?).zip(described);
    let mut columns: Vec<_> = columns
        .filter_map(|(estimates, (at, &truth))| {
            Some(Reported { class: at? / width, slot: at? % width, truth, estimates })
        })
        .collect();
    Scaling::new(&model, &terms, request.count("classes")?).orient(&mut columns);
    Ok(estimate.into())
}
