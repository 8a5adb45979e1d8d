//! The numerical core of latentmix. It knows nothing of R.
//!
//! Every model is `P(y) = sum_k structure_k * component_k(y)`, and each part exists once:
//!
//! | Module | Job |
//! |---|---|
//! | [`spec`] | A model as plain data, its table of parameters, and its estimation |
//! | [`data`] | Collapse equal rows into weights and lay them out for vector instructions |
//! | [`component`] | What a family of class distributions provides, and the families |
//! | [`latent`] | Intervals and warps between recorded values and a normal scale |
//! | [`structure`] | From log-densities to class shares: proportions, logits and shared units |
//! | [`model`] | Data, a component and a structure put together, and a point in their parameter space |
//! | [`em`] | The accelerated, monotone EM driver |
//! | [`policy`] | How hard a search tries, and where |
//! | [`search`] | Starts, the grid of models and class counts, canonical class order |
//! | [`inference`] | Covariance of the estimates, criteria, tests and later steps |
//! | [`replicate`] | Simulate, refit, keep a row: the sampler, bootstraps and studies |
//! | [`diagnostics`] | What data can determine, and what a fit leaves unexplained |
//! | [`monte_carlo`] | Summaries of a study's replications |
//! | [`agreement`], [`imputation`] | Agreement of partitions; draws of missing values |
//! | [`simd`], [`linalg`] | Vector kernels and small matrices |
//! | [`random`], [`monitor`] | Random streams; progress and cancellation |

pub mod agreement;
pub mod component;
pub mod data;
pub mod diagnostics;
pub mod em;
pub mod imputation;
pub mod inference;
pub mod latent;
pub mod linalg;
pub mod model;
pub mod monitor;
pub mod monte_carlo;
pub mod policy;
pub mod random;
pub mod replicate;
pub mod search;
pub mod simd;
pub mod spec;
pub mod structure;

pub use faer::{Mat, MatRef};
