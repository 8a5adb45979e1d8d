//! What follows from a fit: the covariance of its estimates, criteria, tests and later steps.
//!
//! Information and scores are taken along [`Directions`] that span the parameter space at the
//! estimate. So one derivation serves every constraint.

mod covariance;
pub mod criteria;
mod directions;
mod few_sets;
mod interval;
mod observed;
mod scores;
mod separation;
pub mod steps;
mod vuong;

pub use covariance::{Covariance, Errors, Information};
pub use directions::Directions;
pub use interval::interval;
pub use scores::in_shards;
pub use separation::separated_logits;
pub use vuong::{Vuong, chi_square_sum_tail};
