//! Which distribution each variable has.

use crate::component::gaussian::Strictness;

/// A count's exposure, or its number of trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Fixed(f64),
    /// The position of a given column among all the columns.
    Column(usize),
}

impl Size {
    pub fn of(self, row: &[f64]) -> f64 {
        match self {
            Self::Fixed(size) => size,
            Self::Column(at) => row[at],
        }
    }
}

/// One variable's distribution within a class. Each names the coordinates that it packs, where a
/// root is the square root of the parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Margin {
    /// The root of the probability of each of the values that the variable can have.
    Categorical { codes: Vec<f64>, has_thresholds: bool },
    /// The roots of the probabilities of failure and success.
    Binomial { trials: Size },
    /// The root of the rate.
    Poisson { exposure: Size },
    /// The roots of the rate and the dispersion. The variance is `mean + dispersion * mean^2`.
    NegativeBinomial { exposure: Size },
    /// The mean and the variance.
    Normal,
    /// The mean and the variance of the logarithm.
    LogNormal,
    /// The roots of the probabilities of zero and of more, and then as [`Self::LogNormal`].
    Hurdle,
}

impl Margin {
    pub fn size(&self) -> Size {
        match *self {
            Self::Binomial { trials } => trials,
            Self::Poisson { exposure } | Self::NegativeBinomial { exposure } => exposure,
            _ => Size::Fixed(1.0),
        }
    }
}

#[derive(Clone)]
pub struct Specification {
    pub margins: Vec<Margin>,
    /// Whether the classes share the variance of each normal or log-normal variable.
    pub has_equal_variances: bool,
    pub strictness: Strictness,
}
