//! Each margin's parameters as users state and see them.

use super::{Class, Independent, Margin, Specification};
use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::data::Data;
use crate::spec::{Family, Parameter, Range};

impl Margin {
    /// The length of its packed coordinates.
    pub fn slot_count(&self) -> usize {
        match self {
            Self::Categorical { codes, .. } => codes.len(),
            Self::Poisson { .. } => 1,
            Self::Hurdle => 4,
            _ => 2,
        }
    }

    /// The natural parameters, by which it is stated.
    pub fn parameters(&self, variable: usize) -> Vec<Parameter> {
        let kinds: &[(&str, Range)] = match self {
            Self::Categorical { codes, .. } => {
                return Parameter::new("probability", Range::Unit, variable)
                    .by_level(codes.len())
                    .collect();
            }
            Self::Binomial { .. } => &[("probability", Range::Unit)],
            Self::Poisson { .. } => &[("rate", Range::Positive)],
            Self::NegativeBinomial { .. } => {
                &[("rate", Range::Positive), ("dispersion", Range::Positive)]
            }
            Self::Normal => &[("mean", Range::Real), ("variance", Range::Positive)],
            Self::LogNormal => &[("meanlog", Range::Real), ("sdlog", Range::Positive)],
            Self::Hurdle => &[
                ("zero_probability", Range::Unit),
                ("meanlog", Range::Real),
                ("sdlog", Range::Positive),
            ],
        };
        kinds.iter().map(|&(kind, range)| Parameter::new(kind, range, variable)).collect()
    }

    pub fn natural(&self, packed: &[f64]) -> Vec<f64> {
        let square = |at: usize| packed[at] * packed[at];
        match self {
            Self::Binomial { .. } => vec![square(1)],
            Self::Normal => packed.to_vec(),
            Self::LogNormal => vec![packed[0], packed[1].sqrt()],
            Self::Hurdle => vec![square(0), packed[2], packed[3].sqrt()],
            _ => (0..packed.len()).map(square).collect(),
        }
    }

    pub fn packed(&self, natural: &[f64]) -> Vec<f64> {
        let (first, square) = (natural[0], |at: usize| natural[at] * natural[at]);
        match self {
            Self::Binomial { .. } => vec![(1.0 - first).sqrt(), first.sqrt()],
            Self::Normal => natural.to_vec(),
            Self::LogNormal => vec![first, square(1)],
            Self::Hurdle => vec![first.sqrt(), (1.0 - first).sqrt(), natural[1], square(2)],
            _ => natural.iter().map(|value| value.sqrt()).collect(),
        }
    }

    /// Those for which P(level <= j) is the logistic function of threshold j.
    fn threshold_count(&self) -> usize {
        match self {
            Self::Categorical { codes, has_thresholds: true } => codes.len() - 1,
            _ => 0,
        }
    }
}

impl Family for Independent {
    type Settings = Vec<Margin>;

    fn build(
        margins: &Vec<Margin>,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        let (margins, has_equal_variances) = (margins.clone(), code.starts_with('E'));
        Ok(Self::new(Specification { margins, has_equal_variances, strictness }, data))
    }

    fn parameters(&self) -> Vec<Parameter> {
        let of_margin = |(variable, margin): (usize, &Margin)| {
            let thresholds = Parameter::new("threshold", Range::Real, variable);
            margin
                .parameters(variable)
                .into_iter()
                .chain(thresholds.by_level(margin.threshold_count()))
        };
        self.specification.margins.iter().enumerate().flat_map(of_margin).collect()
    }

    /// Makes every root positive, or exactly 0 where it is at the boundary.
    fn snap(&self, class: &mut Class) {
        for placed in &self.layout.parts {
            placed.part.snap(&mut class[placed.slots.clone()], &self.features.totals);
        }
    }

    fn report(&self, classes: &[Class]) -> Option<Vec<f64>> {
        let mut out = Vec::new();
        for class in classes {
            let mut rest = class.as_slice();
            for margin in &self.specification.margins {
                let packed;
                (packed, rest) = rest.split_at(margin.slot_count());
                let mut natural = margin.natural(packed);
                // A class without positive values says nothing about them.
                if *margin == Margin::Hurdle && packed[1] == 0.0 {
                    natural[1..].fill(f64::NAN);
                }
                let log_total = |levels: &[f64]| levels.iter().sum::<f64>().ln();
                let threshold = |cut| log_total(&natural[..cut]) - log_total(&natural[cut..]);
                out.extend(
                    natural.iter().copied().chain((1..=margin.threshold_count()).map(threshold)),
                );
            }
        }
        Some(out)
    }
}
