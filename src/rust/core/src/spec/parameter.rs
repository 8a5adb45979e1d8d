//! The parameters that a class reports, by name.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    Real,
    Positive,
    /// From 0 to 1.
    Unit,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// Such as "mean" or "rate".
    pub kind: &'static str,
    pub range: Range,
    /// The columns that it belongs to: none, one, or two for a covariance.
    pub variables: Vec<usize>,
    /// Among its variable's categories.
    pub level: Option<usize>,
}

impl Parameter {
    pub fn new(kind: &'static str, range: Range, variable: usize) -> Self {
        Self { kind, range, variables: vec![variable], level: None }
    }

    /// One for each of a variable's first `count` categories.
    pub fn by_level(self, count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |level| Self { level: Some(level), ..self.clone() })
    }

    /// A mean for each of `columns`, and then these `(i, j)`, `j <= i`, of their covariances.
    pub fn moments(columns: &[usize], entries: &[(usize, usize)]) -> Vec<Self> {
        let entry = |&(i, j): &(usize, usize)| match i == j {
            true => Self::new("variance", Range::Positive, columns[i]),
            false => Self {
                variables: vec![columns[j], columns[i]],
                ..Self::new("covariance", Range::Real, 0)
            },
        };
        let means = columns.iter().map(|&column| Self::new("mean", Range::Real, column));
        means.chain(entries.iter().map(entry)).collect()
    }
}
