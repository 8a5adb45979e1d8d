//! Models as data, apart from any rows.

mod table;

pub use table::{Label, Numbering, Rule, Table};
