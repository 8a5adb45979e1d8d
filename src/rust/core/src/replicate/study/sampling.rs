//! Samples from a stated population, and the columns of them that an analysis reads.

use crate::component::{Collapse, Searchable};
use crate::data::{Input, Rounding, Scale};
use crate::model::{Mixture, Model};
use crate::random::Generator;
use crate::replicate::{Frame, Sample};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Where a column that the indicators are drawn given comes from.
pub enum Source<'a> {
    /// This one of the sample's independent standard normal variables.
    Normal(usize),
    /// The rows that are drawn from the pool.
    Pool(&'a [f64]),
}

pub struct Sampling<'a> {
    pub size: usize,
    pub covariates: Vec<Source<'a>>,
    pub given: Vec<Source<'a>>,
    pub normal_count: usize,
    /// The running total of the weights of the pool's rows; empty without a pool.
    pub pool_ends: &'a [f64],
    /// Where rows share their class: the rows of each unit, counted from 1. `size` and `pool_ends`
    /// then count units, and a normal variable has one value in each.
    pub unit_rows: Vec<&'a [f64]>,
    /// For each indicator, the chance that a value is missing.
    pub missing: &'a [f64],
    /// For the indicators that are recorded in steps; may be left empty.
    pub recording: Vec<Option<Scale>>,
}

pub struct Draw {
    /// The indicators, the covariates, the given columns, ones, and the class counted from 1.
    pub table: Vec<Vec<f64>>,
    pub classes: Vec<usize>,
    pub pool_rows: Vec<usize>,
    /// Each row's unit, counted from 1.
    pub units: Option<Vec<f64>>,
}

impl Sampling<'_> {
    pub fn draw<C: Searchable>(
        &self,
        model: &Model<C>,
        mixture: &Mixture<C>,
        rng: &mut Generator,
    ) -> Result<Draw, Collapse> {
        let (pool_rows, units) = self.expand(self.draw_pool_rows(rng));
        let rows = units.as_ref().map_or(self.size, Vec::len);
        let normal = |_| {
            let values: Vec<f64> = (0..self.size).map(|_| rng.sample(StandardNormal)).collect();
            match &units {
                Some(units) => units.iter().map(|&unit| values[unit as usize - 1]).collect(),
                None => values,
            }
        };
        let normals: Vec<Vec<f64>> = (0..self.normal_count).map(normal).collect();
        let fill = |source: &Source| match source {
            Source::Normal(index) => normals[*index].clone(),
            Source::Pool(column) => pool_rows.iter().map(|&row| column[row]).collect(),
        };
        let conditions: Vec<Vec<f64>> =
            self.covariates.iter().chain(&self.given).map(fill).collect();
        let mut covariates: Vec<&[f64]> = conditions.iter().map(Vec::as_slice).collect();
        let given = covariates.split_off(self.covariates.len());
        let Sample { columns: mut table, classes } = Sample::draw(
            model,
            mixture,
            &Frame { rows, covariates, given, units: units.as_deref() },
            rng,
        )?;
        for (j, (column, &rate)) in table.iter_mut().zip(self.missing).enumerate() {
            if let Some(Some(scale)) = self.recording.get(j) {
                column.iter_mut().for_each(|value| *value = scale.record(*value));
            }
            if rate > 0.0 {
                column.iter_mut().filter(|_| rng.random_bool(rate)).for_each(|x| *x = f64::NAN);
            }
        }
        table.extend(conditions);
        table.extend([vec![1.0; rows], classes.iter().map(|&class| (class + 1) as f64).collect()]);
        Ok(Draw { table, classes, pool_rows, units })
    }

    /// From what was drawn from the pool to its rows, and their units if there are any.
    fn expand(&self, drawn: Vec<usize>) -> (Vec<usize>, Option<Vec<f64>>) {
        if self.unit_rows.is_empty() {
            return (drawn, None);
        }
        let rows = |(at, &unit): (usize, &usize)| {
            self.unit_rows[unit].iter().map(move |&row| (row as usize - 1, (at + 1) as f64))
        };
        let (rows, units) = drawn.iter().enumerate().flat_map(rows).unzip();
        (rows, Some(units))
    }

    fn draw_pool_rows(&self, rng: &mut Generator) -> Vec<usize> {
        let Some(total) = self.pool_ends.last() else { return Vec::new() };
        let draw = |_| {
            let at = rng.random::<f64>() * total;
            self.pool_ends.partition_point(|&end| end <= at)
        };
        (0..self.size).map(draw).collect()
    }
}

/// An analysis's input, as positions in a draw's table.
pub struct Layout {
    pub indicators: Vec<usize>,
    pub given: Vec<usize>,
    pub covariates: Vec<usize>,
    pub labels: Option<usize>,
    pub is_raw: bool,
    pub rounding: Vec<Option<Rounding>>,
}

impl Layout {
    /// `None` if an indicator or a covariate does not vary in this sample.
    pub fn input<'a>(&self, draw: &'a Draw) -> Option<Input<'a>> {
        let column = |&at: &usize| draw.table[at].as_slice();
        let varies = |values: &[f64]| {
            let mut observed = values.iter().filter(|value| !value.is_nan());
            observed.next().is_some_and(|first| observed.any(|value| value != first))
        };
        let mut variables = self.indicators.iter().chain(self.covariates.iter().skip(1));
        variables.all(|at| varies(column(at))).then(|| Input {
            columns: self.indicators.iter().chain(&self.given).map(column).collect(),
            given: self.given.len(),
            is_raw: self.is_raw,
            covariates: self.covariates.iter().map(column).collect(),
            labels: self.labels.as_ref().map(column),
            rounding: self.rounding.clone(),
            ..Input::default()
        })
    }
}
