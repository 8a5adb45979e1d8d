//! What a Monte Carlo study adds to the replicate loop: the columns of a sample that an analysis
//! reads, and the row that it keeps of its fits.

mod analysis;
mod layout;

pub use analysis::{Analysis, Bootstrap, Row};
pub use layout::{Layout, Source, Taken};
