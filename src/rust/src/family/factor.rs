//! The factor family, and the tasks that only it has. `R/factor-tables.R` describes the fields.

use super::Family;
use crate::job::{Failure, Job, Outcome};
use crate::parameters::Parameters;
use crate::problem::Problem;
use crate::read::Fields;
use extendr_api::prelude::*;
use latentmix_core::component::Component;
use latentmix_core::component::factor::{
    self, Class, Estimator, Factor, Options, Slot, Specification, Table,
};
use std::sync::Arc;

impl Family for Factor {
    fn settings(problem: &Fields) -> Outcome<Self::Settings> {
        let family = problem.list("family")?;
        let (indicators, nodes, given) =
            (family.count("indicators")?, family.count("nodes")?, family.count("given")?);
        let ends = family.counts("to")?.into_iter().zip(family.counts("from")?);
        let slot = |(matrix, (to, from)): (usize, (usize, usize))| match matrix {
            1 => Slot::Path { to: to - 1, from: from - 1 },
            2 => Slot::Effect { to: to - 1, column: from },
            _ => Slot::Covariance(to - 1, from - 1),
        };
        let slots: Vec<Slot> = family.counts("matrix")?.into_iter().zip(ends).map(slot).collect();
        let table = |fields: &Fields| {
            let parameters =
                fields.counts("parameter")?.iter().map(|number| number.checked_sub(1)).collect();
            Ok(Table::new(slots.len(), parameters, fields.numbers("value")?.to_vec()))
        };
        let tables = family.lists("tables")?.into_iter().map(table).collect::<Outcome<_>>()?;
        let options = Options {
            estimator: match family.text("estimator")?.as_str() {
                "ULS" => Estimator::LeastSquares,
                _ => Estimator::MaximumLikelihood,
            },
            is_bounded: family.flag("is_bounded")?,
            is_grouped: family.flag("is_grouped")?,
            is_numbered: family.flag("is_numbered")?,
        };
        Ok(Arc::new(Specification::new([indicators, nodes, given], slots, tables, options)))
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
        "factor_unidentified" => unidentified(request),
        "factor_implied" => implied(request),
        "factor_sandwich" => sandwich(request, job),
        "factor_can_express" => can_express(request, job),
        _ => Err(Failure::unknown_task(task)),
    }
}

/// For each table, the parameters that no data could determine.
pub fn unidentified(request: &Fields) -> Outcome {
    let model = Factor::settings(request)?;
    let of_table = |table: &Table| {
        factor::unidentified(&model, table.class_count())
            .iter()
            .map(|&at| at as i32 + 1)
            .collect_robj()
    };
    Ok(List::from_values(model.tables.iter().map(of_table)).into())
}

/// For each class's `values`: the nodes' `covariance` given the covariates, and their
/// `regressions` on 1 and the covariates.
pub fn implied(request: &Fields) -> Outcome {
    let model = Factor::settings(request)?;
    let of_class = |values: &[f64]| {
        let [covariance, regressions] = model.node_matrices(values);
        list!(covariance = covariance, regressions = regressions)
    };
    Ok(List::from_values(request.numbers("values")?.chunks_exact(model.slots.len()).map(of_class))
        .into())
}

/// The least-squares estimates' `covariance` and the `traces` for their test, from the rows or
/// from normal theory; `NULL` if the information is singular.
pub fn sandwich(request: &Fields, job: &Job) -> Outcome {
    let (problem, parameters) =
        (Problem::<Factor>::new(request)?, Parameters::read(request.list("parameters")?)?);
    let from_rows = request.flag("from_rows")?;
    let sandwich = job.run(|_| {
        let data = problem.data();
        let component = problem.model("", &data)?.component;
        Ok(component.sandwich(&component.read_classes(&parameters), from_rows.then_some(&data)))
    })?;
    Ok(sandwich.map_or(r!(NULL), |found| {
        list!(covariance = found.covariance, traces = found.traces).into()
    }))
}

/// Whether the model can give each class the indicators' `covariances` and `regressions`.
pub fn can_express(request: &Fields, job: &Job) -> Outcome {
    let (problem, parameters) =
        (Problem::<Factor>::new(request)?, Parameters::read(request.list("parameters")?)?);
    let (covariances, regressions) =
        (request.columns("covariances")?, request.columns("regressions")?);
    let is_possible = job.run(|_| {
        let data = problem.data();
        let component = problem.model("", &data)?.component;
        Ok(component.can_express(&component.read_classes(&parameters), &covariances, &regressions))
    })?;
    Ok(is_possible.into())
}
