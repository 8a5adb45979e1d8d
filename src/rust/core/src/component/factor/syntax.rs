//! From a model's statements to its terms: those stated, and those that lavaan's `cfa()` adds.

use super::specification::Slot;
use std::collections::HashSet;

/// One relation in the syntax. Variables are numbered in any way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statement {
    Loading { factor: usize, indicator: usize },
    Regression { outcome: usize, predictor: usize },
    Covariance(usize, usize),
    Intercept(usize),
}

/// The kinds of terms, as users pick them out to be equal or to vary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Set {
    Loadings,
    Regressions,
    /// The indicators' variances.
    Residuals,
    /// The factors'.
    Variances,
    ResidualCovariances,
    FactorCovariances,
    Intercepts,
    Means,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub slot: Slot,
    pub set: Set,
    /// The value at which it is fixed, unless the syntax gives one or frees it.
    pub default: Option<f64>,
}

/// What gives each factor its unit.
#[derive(Clone, Copy, PartialEq)]
pub enum Identification {
    Marker,
    Variance,
    None,
}

/// With the place of the first statement at fault.
#[derive(Debug, PartialEq)]
pub enum Fault {
    Repeated(usize),
    Loop(usize),
}

/// The variables by what they are. The nodes are the indicators and then the factors.
pub struct Roles {
    pub indicators: Vec<usize>,
    pub factors: Vec<usize>,
    /// Those that only ever predict, and on which the likelihood is conditional.
    pub given: Vec<usize>,
}

impl Roles {
    pub fn new(statements: &[Statement]) -> Self {
        // Each variable has the first of these roles that it appears in.
        let [mut factors, mut measured, mut left, mut right, mut predictors] =
            [const { Vec::new() }; 5];
        for &statement in statements {
            match statement {
                Statement::Loading { factor, indicator } => {
                    factors.push(factor);
                    measured.push(indicator);
                }
                Statement::Regression { outcome, predictor } => {
                    left.push(outcome);
                    predictors.push(predictor);
                }
                Statement::Covariance(a, b) => {
                    left.push(a);
                    right.push(b);
                }
                Statement::Intercept(variable) => left.push(variable),
            }
        }
        let mut seen = HashSet::new();
        let [factors, indicators, given] = [factors, [measured, left, right].concat(), predictors]
            .map(|variables| variables.into_iter().filter(|&one| seen.insert(one)).collect());
        Self { indicators, factors, given }
    }

    pub fn variable_count(&self) -> usize {
        self.node_count() + self.given.len()
    }

    fn node_count(&self) -> usize {
        self.indicators.len() + self.factors.len()
    }

    fn variables(&self) -> impl Iterator<Item = usize> + '_ {
        self.indicators.iter().chain(&self.factors).chain(&self.given).copied()
    }

    /// The model's terms in their usual order, each with the place of its statement if it has one.
    pub fn terms(
        &self,
        statements: &[Statement],
        identification: Identification,
    ) -> Result<Vec<(Term, Option<usize>)>, Fault> {
        let stated: Vec<Term> = statements.iter().map(|&one| self.term(one)).collect();
        let mut slots = HashSet::new();
        if let Some(at) = stated.iter().position(|term| !slots.insert(term.slot)) {
            return Err(Fault::Repeated(at));
        }
        if let Some(at) = first_in_loop(&stated, self.node_count()) {
            return Err(Fault::Loop(at));
        }
        let added = self.usual_slots(&stated).into_iter().filter(|slot| !slots.contains(slot));
        let added = added.map(|slot| (self.term_of(slot), None));
        let mut terms: Vec<_> = stated.iter().copied().zip((0..).map(Some)).chain(added).collect();
        terms.sort_by_key(|(term, _)| rank(term));
        for (term, place) in &mut terms {
            term.default = default(term, place.is_some(), &stated, identification);
        }
        Ok(terms)
    }

    /// How the syntax would state a term.
    pub fn statement(&self, term: &Term) -> Statement {
        let variable = |at| self.variables().nth(at).expect("a slot of this model");
        let target = variable(term.slot.target());
        match term.slot {
            Slot::Path { from, .. } if term.set == Set::Loadings => {
                Statement::Loading { factor: variable(from), indicator: target }
            }
            Slot::Path { from, .. } => {
                Statement::Regression { outcome: target, predictor: variable(from) }
            }
            Slot::Effect { column: 0, .. } => Statement::Intercept(target),
            Slot::Effect { column, .. } => {
                Statement::Regression { outcome: target, predictor: self.given[column - 1] }
            }
            Slot::Covariance(_, other) => Statement::Covariance(target, variable(other)),
        }
    }

    fn term(&self, statement: Statement) -> Term {
        let at = |variable| self.variables().position(|own| own == variable).expect("a role");
        let slot = match statement {
            Statement::Loading { factor, indicator } => {
                let slot = Slot::Path { to: at(indicator), from: at(factor) };
                return Term { slot, set: Set::Loadings, default: None };
            }
            Statement::Regression { outcome, predictor } => {
                match at(predictor).checked_sub(self.node_count()) {
                    Some(given) => Slot::Effect { to: at(outcome), column: given + 1 },
                    None => Slot::Path { to: at(outcome), from: at(predictor) },
                }
            }
            Statement::Covariance(a, b) => Slot::Covariance(at(a).min(at(b)), at(a).max(at(b))),
            Statement::Intercept(variable) => Slot::Effect { to: at(variable), column: 0 },
        };
        self.term_of(slot)
    }

    /// For any slot but a loading.
    fn term_of(&self, slot: Slot) -> Term {
        let [observed, latent] = match slot {
            Slot::Covariance(a, b) if a == b => [Set::Residuals, Set::Variances],
            Slot::Covariance(..) => [Set::ResidualCovariances, Set::FactorCovariances],
            Slot::Effect { column: 0, .. } => [Set::Intercepts, Set::Means],
            _ => [Set::Regressions; 2],
        };
        let set = if slot.target() < self.indicators.len() { observed } else { latent };
        Term { slot, set, default: None }
    }

    /// Every variance and intercept, and the covariances among the exogenous factors and among
    /// the outcomes.
    fn usual_slots(&self, stated: &[Term]) -> Vec<Slot> {
        let of_set = |set| stated.iter().filter(move |term| term.set == set).map(|term| term.slot);
        let is_target = |set, node| of_set(set).any(|slot| slot.target() == node);
        let is_predictor = |node| of_set(Set::Regressions).any(|slot| slot.source() == Some(node));
        let nodes = 0..self.node_count();
        let (mut exogenous, mut outcomes) = (Vec::new(), Vec::new());
        for node in nodes.clone().filter(|&node| !is_target(Set::Loadings, node)) {
            match is_target(Set::Regressions, node) {
                true if !is_predictor(node) => outcomes.push(node),
                false if node >= self.indicators.len() => exogenous.push(node),
                _ => {}
            }
        }
        let mut slots: Vec<Slot> = nodes.clone().map(|node| Slot::Covariance(node, node)).collect();
        for nodes in [exogenous, outcomes] {
            for (at, &second) in nodes.iter().enumerate() {
                slots.extend(nodes[..at].iter().map(|&first| Slot::Covariance(first, second)));
            }
        }
        slots.extend(nodes.map(|to| Slot::Effect { to, column: 0 }));
        slots
    }
}

/// Paths keep the order of their statements, and the other terms go by node.
fn rank(term: &Term) -> (usize, usize) {
    match term.set {
        Set::Loadings => (0, 0),
        Set::Regressions => (1, 0),
        Set::Residuals | Set::Variances => (2, term.slot.target()),
        Set::ResidualCovariances | Set::FactorCovariances => (3, term.slot.target()),
        Set::Intercepts | Set::Means => (4, term.slot.target()),
    }
}

fn default(
    term: &Term,
    is_stated: bool,
    stated: &[Term],
    identification: Identification,
) -> Option<f64> {
    let loadings = || stated.iter().filter(|term| term.set == Set::Loadings).map(|term| term.slot);
    let siblings = |of: Slot| loadings().filter(move |slot| slot.source() == of.source());
    match term.set {
        Set::Loadings if identification == Identification::Marker => {
            (siblings(term.slot).next() == Some(term.slot)).then_some(1.0)
        }
        Set::Variances if identification == Identification::Variance => Some(1.0),
        Set::Means if !is_stated => Some(0.0),
        // A factor with one indicator is that indicator, unless it measures another factor too.
        Set::Residuals if !is_stated => {
            let mut own = loadings().filter(|slot| slot.target() == term.slot.target());
            let is_alone = own.next().is_some_and(|slot| siblings(slot).nth(1).is_none());
            (is_alone && own.next().is_none()).then_some(0.0)
        }
        _ => None,
    }
}

/// Paths that have no other before them or none after them are dropped, until only loops remain.
fn first_in_loop(terms: &[Term], node_count: usize) -> Option<usize> {
    let path = |(at, term): (usize, &Term)| match term.slot {
        Slot::Path { to, from } => Some((at, to, from)),
        _ => None,
    };
    let mut paths: Vec<_> = terms.iter().enumerate().filter_map(path).collect();
    loop {
        let (mut is_entered, mut is_left) = (vec![false; node_count], vec![false; node_count]);
        paths.iter().for_each(|&(_, to, from)| (is_entered[to], is_left[from]) = (true, true));
        let before = paths.len();
        paths.retain(|&(_, to, from)| is_left[to] && is_entered[from]);
        if paths.len() == before {
            return paths.first().map(|&(at, ..)| at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loading(factor: usize, indicator: usize) -> Statement {
        Statement::Loading { factor, indicator }
    }

    fn terms(statements: &[Statement]) -> Result<Vec<(Term, Option<usize>)>, Fault> {
        Roles::new(statements).terms(statements, Identification::Marker)
    }

    #[test]
    fn exogenous_factors_covary_and_a_lone_indicator_has_no_residual() {
        let terms = terms(&[loading(10, 1), loading(10, 2), loading(11, 3)]).unwrap();
        let defaults = |set| -> Vec<_> {
            terms.iter().filter(|(term, _)| term.set == set).map(|(term, _)| term.default).collect()
        };
        assert_eq!(defaults(Set::Loadings), [Some(1.0), None, Some(1.0)]);
        assert_eq!(defaults(Set::Residuals), [None, None, Some(0.0)]);
        assert_eq!(defaults(Set::FactorCovariances), [None]);
        assert_eq!(defaults(Set::Means), [Some(0.0); 2]);
    }

    #[test]
    fn a_fault_names_its_statement() {
        let regression = |outcome, predictor| Statement::Regression { outcome, predictor };
        assert_eq!(terms(&[loading(10, 1), regression(1, 10)]).err(), Some(Fault::Repeated(1)));
        let circle = [loading(10, 1), loading(10, 2), regression(10, 2)];
        assert_eq!(terms(&circle).err(), Some(Fault::Loop(1)));
    }
}
