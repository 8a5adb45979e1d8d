//! Means, variances and covariances that are fixed, or equal across classes.

use super::structure::Structure;
use crate::simd::terms::Terms;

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

#[derive(Clone, Copy)]
pub enum Slot {
    Free(usize),
    Fixed(f64),
}

/// The table of parameters for the means, or for the covariances: what fills each class's slots.
pub struct Ties {
    /// `[class][slot]`
    pub slots: Vec<Slot>,
    pub slots_per_class: usize,
    pub free_count: usize,
}

impl Ties {
    pub fn of_means(dim: usize, class_count: usize, constraints: &[Constraint]) -> Self {
        Self::new(&(0..dim).map(Target::Mean).collect::<Vec<_>>(), class_count, false, constraints)
    }

    /// For a structure whose covariances are entry by entry either shared or free.
    pub fn of_covariances(
        terms: &Terms,
        structure: Structure,
        class_count: usize,
        constraints: &[Constraint],
    ) -> Self {
        let targets: Vec<_> =
            terms.products.iter().map(|&(i, j)| Target::Covariance(i, j)).collect();
        Self::new(&targets, class_count, structure.is_shared(), constraints)
    }

    fn new(
        targets: &[Target],
        class_count: usize,
        all_equal: bool,
        constraints: &[Constraint],
    ) -> Self {
        let mut slots = vec![Slot::Fixed(0.0); class_count * targets.len()];
        let mut free_count = 0;
        for (at, &target) in targets.iter().enumerate() {
            let on_target = || constraints.iter().filter(|constraint| constraint.target == target);
            let is_equal = all_equal || on_target().any(|constraint| constraint.values.is_empty());
            let values =
                on_target().map(|constraint| &constraint.values).find(|values| !values.is_empty());
            let first = free_count;
            for k in 0..class_count {
                slots[k * targets.len() + at] = match values.map(|values| values[k % values.len()])
                {
                    Some(value) if !value.is_nan() => Slot::Fixed(value),
                    _ if is_equal && free_count > first => Slot::Free(first),
                    _ => {
                        free_count += 1;
                        Slot::Free(free_count - 1)
                    }
                };
            }
        }
        Self { slots, slots_per_class: targets.len(), free_count }
    }

    /// Each free slot as its class, its place in the class, and its parameter.
    pub fn free(&self) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        self.slots.iter().enumerate().filter_map(|(at, slot)| match slot {
            Slot::Free(parameter) => {
                Some((at / self.slots_per_class, at % self.slots_per_class, *parameter))
            }
            Slot::Fixed(_) => None,
        })
    }
}
