//! The numerical core of latentmix. It knows nothing of R.
//!
//! Every model is `P(y) = sum_k membership_k * component_k(y)`, and each part exists once:
//!
//! | Module | Job |
//! |---|---|
//! | [`data`] | Collapse equal rows into weights and lay them out for vector instructions |
//! | [`component`] | What a family of class distributions provides, and the families |
//! | [`latent`] | Intervals and warps between recorded values and a normal scale |
//! | [`membership`] | Class probabilities before the indicators are seen |
//! | [`model`] | The three above put together, and a point in their parameter space |
//! | [`em`] | The accelerated, monotone EM driver |
//! | [`search`] | Starts, the grid of models and class counts, canonical class order |
//! | [`inference`] | Observed information and case scores |
//! | [`replicate`] | Simulate, refit, keep a row |

pub mod component;
pub mod data;
pub mod em;
pub mod inference;
pub mod latent;
pub mod linalg;
pub mod membership;
pub mod model;
pub mod monitor;
pub mod random;
pub mod replicate;
pub mod search;
pub mod simd;
pub mod spec;
