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
}

impl Sampling<'_> {
    pub fn draw<C: Searchable>(
        &self,
        model: &Model<C>,
        mixture: &Mixture<C>,
        rng: &mut Generator,
    ) -> Result<Draw, Collapse> {
        let (pool_rows, rows) = (self.draw_pool_rows(rng), self.size);
        let normals: Vec<Vec<f64>> = (0..self.normal_count)
            .map(|_| (0..rows).map(|_| rng.sample(StandardNormal)).collect())
            .collect();
        let fill = |source: &Source| match source {
            Source::Normal(index) => normals[*index].clone(),
            Source::Pool(column) => pool_rows.iter().map(|&row| column[row]).collect(),
        };
        let conditions: Vec<Vec<f64>> =
            self.covariates.iter().chain(&self.given).map(fill).collect();
        let mut covariates: Vec<&[f64]> = conditions.iter().map(Vec::as_slice).collect();
        let given = covariates.split_off(self.covariates.len());
        let Sample { columns: mut table, classes } =
            Sample::draw(model, mixture, &Frame { rows, covariates, given }, rng)?;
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
        Ok(Draw { table, classes, pool_rows })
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
