//! The default family from its settings, and what it reports.

use super::{Auto, Class, Measure};
use crate::component::gaussian::{Strictness, UnknownStructure};
use crate::data::{Data, Input};
use crate::latent::Recording;
use crate::spec::{Family, Parameter, Range};

impl Family for Auto {
    type Settings = Vec<Measure>;

    fn build(
        measures: &Vec<Measure>,
        code: &str,
        strictness: Strictness,
        data: &Data,
    ) -> Result<Self, UnknownStructure> {
        Self::new(code, measures.clone(), strictness, data)
    }

    /// The moments of the recorded values, and the probabilities of unordered categories.
    fn parameters(&self) -> Vec<Parameter> {
        let mut columns: Vec<usize> = self.variables.iter().map(|own| own.column).collect();
        columns.sort_unstable();
        let mut parameters = Parameter::moments(&columns, &self.entries);
        for category in &self.categories {
            let probability = Parameter::new("probability", Range::Unit, category.column);
            parameters.extend(probability.by_level(category.codes.len()));
        }
        parameters
    }

    fn report(&self, classes: &[Class]) -> Option<Vec<f64>> {
        self.rounded(&classes[0]).is_none().then(|| self.reports(classes))
    }

    fn for_sample(measures: &Vec<Measure>, input: &Input) -> Option<Vec<Measure>> {
        let counts = input.row_counts();
        let read_again = |(measure, column): (&Measure, &&[f64])| match measure {
            Measure::Latent(_) => Measure::Latent(Recording::of_column(column, &counts)),
            other => other.clone(),
        };
        Some(measures.iter().zip(&input.columns).map(read_again).collect())
    }
}
