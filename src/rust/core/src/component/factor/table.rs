//! A factor model's table of parameters, from its terms and what the syntax says of each.

use super::syntax::{Set, Term};
use crate::spec::{Numbering, Rule, Table};

/// `stated` has a rule for each term, whose `varies` holds unless it has labels or, in a mixture,
/// lists values by class. The reference class is the first of known groups, and otherwise the last.
pub fn table(terms: &[Term], stated: &[Rule], class_count: usize, is_grouped: bool) -> Table {
    let reference = if is_grouped { 0 } else { class_count - 1 };
    let rule = |(term, stated): (&Term, &Rule), is_reference: bool| {
        let default = |class| match term.default {
            Some(value) if class == reference || !is_reference => value,
            _ => f64::NAN,
        };
        Rule {
            varies: stated.varies
                || (!is_grouped && (stated.fixed.len() > 1 || stated.labels.len() > 1)),
            fixed: match stated.fixed[..] {
                [] => (0..class_count).map(default).collect(),
                _ => last(&stated.fixed, class_count),
            },
            start: last(&stated.start, class_count),
            labels: last(&stated.labels, class_count),
        }
    };
    let pairs = terms.iter().zip(stated);
    let rules: Vec<_> =
        pairs.map(|pair| rule(pair, is_reference(pair, terms, stated, is_grouped))).collect();
    Table::from_rules(&rules, class_count, Numbering::ClassByClass)
}

/// With fewer classes than a list has values, as for the one-class fit, the last values count.
fn last<T: Copy>(values: &[T], class_count: usize) -> Vec<T> {
    let mut kept: Vec<T> = values.iter().rev().cycle().take(class_count).copied().collect();
    kept.reverse();
    kept
}

/// Whether a term's default of 0 or 1 sets a factor's origin or unit, and need do so in only one
/// class, because a term that all classes share carries it over to the others.
/// With known groups, as in lavaan, labels and fixed values in the syntax free nothing else.
fn is_reference(
    (term, rule): (&Term, &Rule),
    terms: &[Term],
    stated: &[Rule],
    is_grouped: bool,
) -> bool {
    let is_common = |rule: &Rule| {
        !rule.varies || (!is_grouped && (is_constant(&rule.labels) || is_constant(&rule.fixed)))
    };
    let of_set = |set| terms.iter().zip(stated).filter(move |(term, _)| term.set == set);
    let factor = Some(term.slot.target());
    let mut loadings = of_set(Set::Loadings).filter(|(term, _)| term.slot.source() == factor);
    let has_common_intercept = |node| {
        of_set(Set::Intercepts).any(|(term, rule)| term.slot.target() == node && is_common(rule))
    };
    match term.set {
        _ if !rule.varies => false,
        Set::Means => loadings.any(|(term, _)| has_common_intercept(term.slot.target())),
        Set::Variances => loadings.any(|(_, rule)| is_common(rule)),
        _ => false,
    }
}

/// NaN, which stands for a free value, is not.
fn is_constant<T: PartialEq>(values: &[T]) -> bool {
    values.first().is_some_and(|first| values.iter().all(|value| value == first))
}
