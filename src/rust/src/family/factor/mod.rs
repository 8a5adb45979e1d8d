//! The factor family, and the tasks that only it has. `R/factor-tables.R` describes the fields.

mod indices;
mod solution;
mod syntax;
mod truth;

use super::Family;
use crate::job::{Failure, Job, Outcome};
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::Component;
use latentmix_core::component::factor::{Class, Factor};
use latentmix_core::spec::Table;

impl Family for Factor {
    fn settings(problem: &Fields) -> Outcome<Self::Settings> {
        let family = problem.list("family")?;
        let slot_count = family.counts("to")?.len();
        let table = |fields: &Fields| {
            let values = fields.numbers("value")?.to_vec();
            Ok(Table::new(slot_count, places(fields, "parameter")?, values))
        };
        let tables = family.lists("tables")?.into_iter().map(table).collect::<Outcome<_>>()?;
        syntax::specification(family, tables)
    }

    fn write_classes(&self, classes: &[Class], out: &mut Parameters) {
        self.pack(classes, &mut out.values);
        classes.iter().for_each(|class| out.push_moments(&self.marginal(class)));
    }

    fn read_classes(&self, parameters: &Parameters) -> Vec<Class> {
        parameters
            .values
            .chunks_exact(self.specification().slots.len())
            .map(|values| self.completed(values))
            .collect()
    }
}

/// The tasks whose names begin with `factor_`.
pub fn run(task: &str, request: &Fields, job: &Job) -> Outcome {
    match task {
        "factor_slots" => syntax::slots(request),
        "factor_tables" => syntax::tables(request),
        "factor_nodes" => solution::nodes(request),
        "factor_moments" => solution::moments(request),
        "factor_standardize" => solution::standardize(request),
        "factor_standardized_variances" => solution::standardized_variances(request, job),
        "factor_defined" => solution::defined(request),
        "factor_scores" => solution::scores(request, job),
        "factor_indices" => indices::indices(request, job),
        "factor_truth" => truth::rescale(request),
        "factor_orient" => truth::orient(request),
        "factor_can_express" => can_express(request, job),
        _ => Err(Failure::unknown_task(task)),
    }
}

/// Places that R counts from 1, with 0 for none.
fn places(fields: &Fields, name: &str) -> Outcome<Vec<Option<usize>>> {
    Ok(fields.counts(name)?.iter().map(|place| place.checked_sub(1)).collect())
}

/// R tells NA from NaN, and prints them differently.
fn or_na(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

fn matrix(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Robj {
    RMatrix::new_matrix(rows, columns, |i, j| or_na(entry(i, j)).unwrap_or(f64::na())).into()
}

/// Whether the model can give each class the moments that it has under `inner`, which has a
/// `family` and `values`. The model's columns are at `indicator_places` and `given_places` there,
/// with 0 for a covariate that is absent.
pub fn can_express(request: &Fields, job: &Job) -> Outcome {
    let (problem, parameters) =
        (Problem::<Factor>::new(request)?, Parameters::read(request.list("parameters")?)?);
    let (inner, rows) = (request.list("inner")?, places(request, "indicator_places")?);
    let rows: Vec<usize> = rows.into_iter().flatten().collect();
    let (model, columns) = (Factor::settings(inner)?, places(request, "given_places")?);
    let classes = inner.numbers("values")?.chunks_exact(model.slots.len());
    let targets: Vec<_> = classes.map(|class| model.rearranged(class, &rows, &columns)).collect();
    let [covariances, regressions] =
        [0, 1].map(|part| targets.iter().map(|target| &target[part][..]).collect::<Vec<_>>());
    let is_possible = job.run(|_| {
        let data = problem.data();
        let component = problem.model("", &data)?.component;
        Ok(component.can_express(&component.read_classes(&parameters), &covariances, &regressions))
    })?;
    Ok(is_possible.into())
}
