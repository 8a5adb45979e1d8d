//! A Gaussian model, apart from any data.

use super::{Constraint, Prior, Strictness, Structure, Target, UnknownStructure};

#[derive(Clone)]
pub struct Specification {
    pub name: String,
    pub structure: Structure,
    /// Those on covariances need a structure that [`Structure::is_entrywise`].
    pub constraints: Vec<Constraint>,
    pub strictness: Strictness,
    /// At most one for each class count.
    pub priors: Vec<Prior>,
}

impl Specification {
    /// A structure's code, or one of the two models between EEE and VVV.
    pub fn named(name: &str, dim: usize) -> Result<Self, UnknownStructure> {
        let (code, equal): (_, fn(usize, usize) -> bool) = match name {
            "equal_variances" => ("VVV", |i, j| i == j),
            "equal_covariances" => ("VVV", |i, j| i != j),
            code => (code, |_, _| false),
        };
        let entries = (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j)));
        let tie = |(i, j)| Constraint { target: Target::Covariance(i, j), values: Vec::new() };
        Ok(Self {
            name: name.into(),
            structure: code.parse()?,
            constraints: entries.filter(|&(i, j)| equal(i, j)).map(tie).collect(),
            strictness: Strictness::Full,
            priors: Vec::new(),
        })
    }

    /// Whether `other` is this model with constraints lifted, as far as their form shows.
    pub fn is_nested_in(&self, other: &Self) -> bool {
        let holds =
            |constraint: &Constraint| constraint.follows_from(self.structure, &self.constraints);
        self.structure.is_nested_in(other.structure) && other.constraints.iter().all(holds)
    }
}
