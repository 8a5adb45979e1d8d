//! Fisher information: observed, and from the outer products of case scores.
//!
//! All matrices are in the coordinates of a [`Chart`], whose directions span the parameter
//! space at the estimate. So one derivation serves every constraint.

mod chart;
mod observed;
mod outer;

pub use chart::Chart;
pub use observed::observed_information;
pub use outer::{CaseScores, outer_product};
