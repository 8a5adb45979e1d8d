//! The covariance models as volume x shape x orientation (Celeux & Govaert 1995).

use std::str::FromStr;

/// Ordered from the most to the least constrained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    Identity,
    Equal,
    Varying,
}

use Freedom::{Equal, Identity, Varying};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structure {
    pub volume: Freedom,
    pub shape: Freedom,
    pub orientation: Freedom,
}

impl Structure {
    fn parts(self) -> [Freedom; 3] {
        [self.volume, self.shape, self.orientation]
    }

    pub fn is_diagonal(self) -> bool {
        self.orientation == Identity
    }

    /// Whether all classes have the same covariance matrix.
    pub fn is_shared(self) -> bool {
        !self.parts().contains(&Varying)
    }

    /// Whether one class can be narrower than the others, and not merely turned.
    pub fn has_own_spread(self) -> bool {
        self.volume == Varying || self.shape == Varying
    }

    /// Whether shape and orientation must be estimated apart, which needs explicit axes.
    pub fn has_axes(self) -> bool {
        !self.is_diagonal() && self.shape != self.orientation
    }

    /// Whether each entry of the covariance is a parameter, shared or free.
    pub fn is_entrywise(self, dim: usize) -> bool {
        dim == 1 || (self.volume == self.shape && !self.has_axes())
    }

    pub fn is_nested_in(self, other: Self) -> bool {
        self.parts().iter().zip(other.parts()).all(|(&own, other)| own <= other)
    }

    pub fn parameter_count(self, dim: usize, class_count: usize) -> usize {
        let copies = |freedom| match freedom {
            Identity => 0,
            Equal => 1,
            Varying => class_count,
        };
        copies(self.volume)
            + copies(self.shape) * (dim - 1)
            + copies(self.orientation) * dim * (dim - 1) / 2
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a covariance model")]
pub struct UnknownStructure(String);

impl FromStr for Structure {
    type Err = UnknownStructure;

    /// The three-letter codes, and `E` or `V` for one variable.
    fn from_str(code: &str) -> Result<Self, Self::Err> {
        let letter = |letter| match letter {
            'I' => Some(Identity),
            'E' => Some(Equal),
            'V' => Some(Varying),
            _ => None,
        };
        let parts: Option<Vec<Freedom>> = format!("{code:I<3}").chars().map(letter).collect();
        match parts.as_deref() {
            Some(&[volume, shape, orientation])
                if volume != Identity && (shape != Identity || orientation == Identity) =>
            {
                Ok(Self { volume, shape, orientation })
            }
            _ => Err(UnknownStructure(code.into())),
        }
    }
}
