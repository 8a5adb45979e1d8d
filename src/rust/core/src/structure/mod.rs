//! How rows come by their classes: from a pass's log-densities to each row's class shares.
//!
//! A structure's packed coordinates are the proportions and then the logits.

mod logit;
mod membership;
mod proportions;
mod shared;
mod softmax;
mod tally;

pub use logit::{normalize_odds, probabilities, rebase};
pub use membership::Membership;
pub use softmax::Softmax;
pub use tally::Tally;

use crate::component::Tangent;
use crate::data::{Block, Data};
use logit::Logit;
use proportions::Proportions;
use shared::SharedByUnit;

/// A structure's parameters.
#[derive(Clone, Copy)]
pub struct Mixing<'a> {
    pub proportions: &'a [f64],
    pub logits: &'a [f64],
}

pub struct MixingMut<'a> {
    pub proportions: &'a mut [f64],
    pub logits: &'a mut Vec<f64>,
}

/// A case is what has a class: a row, or a unit of rows. `width` counts the classes and any noise.
pub trait Structure: Send + Sync {
    fn parameter_count(&self, class_count: usize) -> usize;

    /// Turns class sizes into proportions, and completes the other parameters from them.
    fn constrain(&self, mixing: MixingMut);

    /// Working space for blocks of `data`.
    fn tally(&self, data: &Data, width: usize) -> Tally;

    /// Readies a cleared tally for a pass at these parameters.
    fn begin(&self, at: Mixing, tally: &mut Tally);

    /// Turns a block's log-densities, in the tally's table, into shares, as if each row stood alone.
    fn classify(&self, block: &Block, tally: &mut Tally);

    /// Whether a row's shares depend on other rows. A pass then goes through [`Self::link`].
    fn links_rows(&self) -> bool {
        false
    }

    /// Replaces all rows' log-densities, `[class][row]`, by their posteriors, and tallies the cases.
    fn link(&self, _values: &mut [Vec<f64>], _tally: &mut Tally) {}

    /// The M-step after a pass at `current`, in which it may update what the pass implies.
    fn maximize(&self, tally: &Tally, current: MixingMut, next: MixingMut);

    /// The gradient behind the packed M-step `step`, which may be replaced by a bolder one.
    fn slope(&self, tally: &Tally, step: &mut [f64], gradient: &mut [f64]);

    /// The packed gradient of the log-likelihood, from a pass.
    fn gradient(&self, tally: &Tally, at: Mixing, out: &mut [f64]);

    /// Multiplies a packed step by the complete-data information, or by a bound on it.
    fn apply_information(&self, at: Mixing, step: &[f64], out: &mut [f64]);

    /// A direction for each free parameter.
    fn tangents(&self, at: Mixing, class_count: usize) -> Vec<Tangent>;

    /// Fills in, for packed coordinates by directions, those coordinates that follow from others.
    fn complete_jacobian(&self, _at: Mixing, _jacobian: faer::MatMut<f64>) {}

    /// Adds the packed gradient of a case's log class probabilities, each times its share.
    fn add_case_score(&self, at: Mixing, case: usize, shares: &[f64], out: &mut [f64]);
}

/// The structure that the data's covariates and units call for.
pub fn for_data<'a>(data: &'a Data, membership: Membership) -> Box<dyn Structure + 'a> {
    let cases = data.classified();
    let of_cases: Box<dyn Structure> = match cases.covariate_count() {
        0 => Box::new(Proportions { membership, total_weight: cases.total_weight() }),
        _ => Box::new(Logit::new(cases, membership)),
    };
    match data.grouping() {
        Some(grouping) => Box::new(SharedByUnit { grouping, of_cases }),
        None => of_cases,
    }
}
