//! What the search and the simulations need of independent variables.

use super::layout::Placed;
use super::{Class, Independent, Margin};
use crate::component::{Collapse, Searchable};
use crate::random::Generator;
use crate::spec::Family;
use rand::RngExt;

/// The share of a class that is kept when it is moved off the boundary, towards all the rows.
const KEPT_SHARE: f64 = 0.95;

impl Independent {
    /// A root of 0 has no room to split, and rules out rows that a new class may need.
    fn softened(&self, class: &Class) -> Class {
        let mut softened = self.merge([class, &self.overall], KEPT_SHARE);
        for slot in self.layout.spreads.iter().flat_map(|spread| [spread.mean, spread.mean + 1]) {
            softened[slot] = class[slot];
        }
        softened
    }
}

impl Searchable for Independent {
    fn name(&self) -> String {
        if self.specification.has_equal_variances { "independent, equal" } else { "independent" }
            .into()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        self.specification.has_equal_variances || !other.specification.has_equal_variances
    }

    fn profile(&self, class: &Class) -> Vec<f64> {
        let position = |Placed { part, slots, .. }: &Placed| {
            let (mean, variance) = part.moments(&self.overall[slots.clone()]);
            (part.moments(&class[slots.clone()]).0 - mean) / variance.max(f64::MIN_POSITIVE).sqrt()
        };
        self.layout.parts.iter().map(position).collect()
    }

    /// The squared distance in the information's metric, halfway between the classes.
    fn divergence(&self, [a, b]: [&Class; 2]) -> f64 {
        let mut information = a.clone();
        self.write_information(&self.merge([a, b], 0.5), &mut information);
        let [a, b] = [a, b].map(|class| self.merge([class, class], 0.5));
        a.iter()
            .zip(b)
            .zip(information)
            .map(|((a, b), information)| information * (a - b).powi(2))
            .sum()
    }

    fn class_at(&self, row: &[f64], like: Option<&Class>, spread: f64) -> Class {
        let mut class = self.softened(like.unwrap_or(&self.overall));
        for Placed { part, variable, size, slots, .. } in &self.layout.parts {
            // A missing count stands in as the median, which may exceed this row's trials.
            let (value, size) = (row[*variable], size.of(row));
            let is_binomial =
                matches!(self.specification.margins[*variable], Margin::Binomial { .. });
            part.place(
                (if is_binomial { value.min(size) } else { value }, size),
                spread,
                &mut class[slots.clone()],
            );
        }
        class
    }

    /// Halves that differ a little on every variable, or else a lot on one.
    fn split(&self, class: &Class, rng: &mut Generator) -> [Class; 2] {
        let (mut first, parts) = (self.softened(class), self.layout.parts.as_slice());
        let (mut second, single) = (first.clone(), rng.random_range(0..parts.len()));
        let parts = if rng.random_bool(0.3) { &parts[single..=single] } else { parts };
        let distance = rng.random_range(0.8..2.0) / (parts.len() as f64).sqrt();
        for Placed { part, slots, base, .. } in parts {
            let halves = [&mut first[slots.clone()], &mut second[slots.clone()]];
            part.split(halves, distance, self.mean_feature(*base), rng);
        }
        [first, second]
    }

    fn merge(&self, [first, second]: [&Class; 2], share: f64) -> Class {
        let mut merged = first.clone();
        for Placed { part, slots, .. } in &self.layout.parts {
            part.merge(&mut merged[slots.clone()], &second[slots.clone()], share);
        }
        merged
    }

    fn settle(&self, classes: &mut [Class], _: Option<&[Class]>) -> bool {
        classes.iter_mut().for_each(|class| self.snap(class));
        true
    }

    /// Rounding a log-normal draw could turn it into an impossible 0.
    fn is_continuous(&self, variable: usize) -> bool {
        self.specification.margins[variable] == Margin::Normal
    }

    fn sampler(
        &self,
        class: &Class,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            // A hurdle's two parts multiply: 0 or 1, times the positive value.
            row[..self.specification.margins.len()].fill(1.0);
            for Placed { part, variable, size, slots, .. } in &self.layout.parts {
                row[*variable] *= part.draw(&class[slots.clone()], size.of(row), rng);
            }
        })
    }
}
