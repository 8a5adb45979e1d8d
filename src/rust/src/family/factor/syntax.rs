//! A factor model's slots and tables, to and from the fields that `R/factor-slots.R` describes.

use super::{matrix, or_na, places};
use crate::job::{Failure, Outcome};
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::factor::{
    self, Estimator, Fault, Identification, Options, Roles, Set, Slot, Specification, Statement,
    Term,
};
use latentmix_core::spec::{Label, Rule, Table};
use std::sync::Arc;

const SETS: [(Set, &str); 8] = [
    (Set::Loadings, "loadings"),
    (Set::Regressions, "regressions"),
    (Set::Residuals, "residuals"),
    (Set::Variances, "variances"),
    (Set::ResidualCovariances, "residual_covariances"),
    (Set::FactorCovariances, "factor_covariances"),
    (Set::Intercepts, "intercepts"),
    (Set::Means, "means"),
];

fn read_slots(family: &Fields) -> Outcome<Vec<Slot>> {
    let ends = family.counts("to")?.into_iter().zip(family.counts("from")?);
    let slot = |(matrix, (to, from)): (usize, (usize, usize))| match matrix {
        1 => Slot::Path { to: to - 1, from: from - 1 },
        2 => Slot::Effect { to: to - 1, column: from },
        _ => Slot::Covariance(to - 1, from - 1),
    };
    Ok(family.counts("matrix")?.into_iter().zip(ends).map(slot).collect())
}

/// Its `matrix`, `to` and `from`.
fn slot_fields(slot: Slot) -> [usize; 3] {
    match slot {
        Slot::Path { to, from } => [1, to + 1, from + 1],
        Slot::Effect { to, column } => [2, to + 1, column],
        Slot::Covariance(a, b) => [3, a + 1, b + 1],
    }
}

pub fn read_terms(family: &Fields) -> Outcome<Vec<Term>> {
    let term = |((slot, name), &default): ((Slot, String), &f64)| {
        let known = SETS.iter().find(|(_, known)| *known == name);
        let &(set, _) = known.ok_or_else(|| Failure::Request(format!("unknown set `{name}`")))?;
        Ok(Term { slot, set, default: or_na(default) })
    };
    let slots = read_slots(family)?.into_iter().zip(family.texts("set")?);
    slots.zip(family.numbers("default")?).map(term).collect()
}

pub fn specification(family: &Fields, tables: Vec<Table>) -> Outcome<Arc<Specification>> {
    let counts = [family.count("indicators")?, family.count("nodes")?, family.count("given")?];
    let options = Options {
        estimator: match family.text("estimator")?.as_str() {
            "ULS" => Estimator::LeastSquares,
            _ => Estimator::MaximumLikelihood,
        },
        is_bounded: family.flag("is_bounded")?,
        is_grouped: family.flag("is_grouped")?,
        is_numbered: family.flag("is_numbered")?,
    };
    Ok(Arc::new(Specification::new(counts, read_slots(family)?, tables, options)))
}

fn read_statements(request: &Fields) -> Outcome<Vec<Statement>> {
    let statement = |(op, (lhs, rhs)): (String, (usize, usize))| match op.as_str() {
        "=~" => Statement::Loading { factor: lhs, indicator: rhs },
        "~" => Statement::Regression { outcome: lhs, predictor: rhs },
        "~~" => Statement::Covariance(lhs, rhs),
        _ => Statement::Intercept(lhs),
    };
    let sides = request.counts("lhs")?.into_iter().zip(request.counts("rhs")?);
    Ok(request.texts("op")?.into_iter().zip(sides).map(statement).collect())
}

/// Its `lhs`, `op` and `rhs`. R's first name is the empty one.
fn statement_fields(statement: Statement) -> (usize, &'static str, usize) {
    match statement {
        Statement::Loading { factor, indicator } => (factor, "=~", indicator),
        Statement::Regression { outcome, predictor } => (outcome, "~", predictor),
        Statement::Covariance(a, b) => (a, "~~", b),
        Statement::Intercept(variable) => (variable, "~1", 1),
    }
}

fn integers(values: impl IntoIterator<Item = usize>) -> Robj {
    values.into_iter().map(|value| value as i32).collect::<Vec<_>>().into()
}

/// The variables' `roles`, and unless there are more than `most`, either the `slots` or the
/// statement that is `repeated` or in a `loop`. Variables are numbers, so that R keeps their names.
pub fn slots(request: &Fields) -> Outcome {
    let statements = read_statements(request)?;
    let identification = match request.text("identification")?.as_str() {
        "marker" => Identification::Marker,
        "variance" => Identification::Variance,
        _ => Identification::None,
    };
    let roles = Roles::new(&statements);
    let [indicators, factors, given] =
        [&roles.indicators, &roles.factors, &roles.given].map(|own| integers(own.iter().copied()));
    let listed = list!(indicators = indicators, factors = factors, given = given);
    if roles.variable_count() > request.count("most")? {
        return Ok(list!(roles = listed).into());
    }
    let (name, found) = match roles.terms(&statements, identification) {
        Ok(terms) => ("slots", write_terms(&terms, &roles)),
        Err(Fault::Repeated(at)) => ("repeated", integers([at + 1])),
        Err(Fault::Loop(at)) => ("loop", integers([at + 1])),
    };
    Ok(List::from_pairs([("roles", listed.into()), (name, found)]).into())
}

fn write_terms(terms: &[(Term, Option<usize>)], roles: &Roles) -> Robj {
    let (terms, places): (Vec<Term>, Vec<_>) = terms.iter().copied().unzip();
    let [matrix, to, from] =
        [0, 1, 2].map(|field| integers(terms.iter().map(|term| slot_fields(term.slot)[field])));
    let stated: Vec<_> = terms.iter().map(|term| statement_fields(roles.statement(term))).collect();
    let set = |term: &Term| SETS.iter().find(|(set, _)| *set == term.set).map_or("", |set| set.1);
    list!(
        matrix = matrix,
        to = to,
        from = from,
        lhs = integers(stated.iter().map(|fields| fields.0)),
        op = stated.iter().map(|fields| fields.1).collect_robj(),
        rhs = integers(stated.iter().map(|fields| fields.2)),
        set = terms.iter().map(set).collect_robj(),
        default = terms.iter().map(|term| term.default).collect_robj(),
        statement = places.iter().map(|place| place.map(|at| at as i32 + 1)).collect_robj()
    )
    .into()
}

/// From the places of the `varying` slots, and the `modifiers` that some have. Labels are places
/// too: among the slots' terms, and after those among any other names.
fn read_rules(request: &Fields, slot_count: usize) -> Outcome<Vec<Rule>> {
    let mut rules = vec![Rule::default(); slot_count];
    request.counts("varying")?.iter().for_each(|slot| rules[slot - 1].varies = true);
    let label = |at: usize| at.checked_sub(slot_count).map_or(Label::Slot(at), Label::Name);
    for modifier in request.lists("modifiers")? {
        let rule = &mut rules[modifier.count("slot")? - 1];
        rule.fixed = modifier.numbers("fixed")?.to_vec();
        rule.start = modifier.numbers("start")?.to_vec();
        rule.labels = places(modifier, "label")?.iter().map(|at| at.map(label)).collect();
    }
    Ok(rules)
}

/// The `tables` for each count of `classes`. For the counts that are `checked`, each table's
/// `unidentified` parameters, which no data could determine, unless it has more than `most`.
pub fn tables(request: &Fields) -> Outcome {
    let family = request.list("family")?;
    let (terms, is_grouped) = (read_terms(family)?, family.flag("is_grouped")?);
    let rules = read_rules(request, terms.len())?;
    let table = |&count: &usize| factor::table(&terms, &rules, count, is_grouped);
    let model = specification(family, request.counts("classes")?.iter().map(table).collect())?;
    let (checked, most) = (request.counts("checked")?, request.count("most")?);
    let is_small = model.tables.iter().all(|table| table.free_count() <= most);
    let unidentified = |table: &Table| {
        let count = Some(table.class_count()).filter(|count| is_small && checked.contains(count));
        let found = count.into_iter().flat_map(|count| factor::unidentified(&model, count));
        integers(found.map(|at| at + 1))
    };
    Ok(list!(
        tables = List::from_values(model.tables.iter().map(write_table)),
        unidentified = List::from_values(model.tables.iter().map(unidentified))
    )
    .into())
}

fn write_table(table: &Table) -> List {
    let (rows, columns) = (table.slot_count(), table.class_count());
    let number = |slot: usize, class| table.parameters(class)[slot].map_or(0, |at| at as i32 + 1);
    list!(
        parameter = RMatrix::new_matrix(rows, columns, number),
        value = matrix(rows, columns, |slot, class| table.stated(class)[slot])
    )
}
