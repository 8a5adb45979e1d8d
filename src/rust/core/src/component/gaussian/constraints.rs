//! Means, variances and covariances that are fixed, or equal across classes.

use super::structure::Structure;
use crate::simd::terms::Terms;
use crate::spec::{Numbering, Rule, Table};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Mean(usize),
    /// `(i, j)` with `j <= i`.
    Covariance(usize, usize),
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub target: Target,
    /// None to be equal across classes, one value for all, or one for each with NaN for free.
    pub values: Vec<f64>,
}

impl Constraint {
    pub fn is_on_mean(&self) -> bool {
        matches!(self.target, Target::Mean(_))
    }

    /// Whether every model with this structure and these constraints obeys this one.
    pub fn follows_from(&self, structure: Structure, constraints: &[Self]) -> bool {
        let asks_equal = self.values.is_empty();
        let by_structure = match self.target {
            Target::Covariance(i, j) if i != j && structure.is_diagonal() => {
                asks_equal || self.values == [0.0]
            }
            Target::Covariance(..) => asks_equal && structure.is_shared(),
            Target::Mean(_) => false,
        };
        let implies = |other: &Self| {
            let mut pairs = self.values.iter().zip(other.values.iter().cycle());
            let has_values = !other.values.is_empty() && other.values.len() <= self.values.len();
            match asks_equal {
                true => other.values.len() <= 1,
                false => has_values && pairs.all(|(own, other)| own.is_nan() || own == other),
            }
        };
        by_structure
            || constraints.iter().any(|other| other.target == self.target && implies(other))
    }
}

pub fn mean_table(dim: usize, class_count: usize, constraints: &[Constraint]) -> Table {
    table((0..dim).map(Target::Mean), class_count, false, constraints)
}

/// For a structure whose covariances are entry by entry either shared or free.
pub fn covariance_table(
    terms: &Terms,
    structure: Structure,
    class_count: usize,
    constraints: &[Constraint],
) -> Table {
    let targets = terms.products.iter().map(|&(i, j)| Target::Covariance(i, j));
    table(targets, class_count, structure.is_shared(), constraints)
}

fn table(
    targets: impl Iterator<Item = Target>,
    class_count: usize,
    all_equal: bool,
    constraints: &[Constraint],
) -> Table {
    let rule = |target| {
        let own = constraints.iter().filter(|constraint| constraint.target == target);
        let mut values = own.map(|constraint| &constraint.values);
        Rule {
            varies: !all_equal && !values.clone().any(Vec::is_empty),
            fixed: values.find(|values| !values.is_empty()).cloned().unwrap_or_default(),
            ..Rule::default()
        }
    };
    Table::from_rules(&targets.map(rule).collect::<Vec<_>>(), class_count, Numbering::SlotBySlot)
}
