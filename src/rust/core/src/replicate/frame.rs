//! The rows of a sample before their classes and indicators are drawn.

use crate::data::Data;
use crate::random::Generator;
use rand::RngExt;
use rand_distr::StandardNormal;

pub struct Frame {
    pub row_count: usize,
    /// A column for each of the mixture's logit coefficients, and the family's given columns.
    pub covariates: Vec<Vec<f64>>,
    pub given: Vec<Vec<f64>>,
    /// Where rows share their class: each one's unit, as a whole number.
    pub units: Option<Vec<f64>>,
    /// The row of the pool, or the stored row, that each stands for; empty if there is none.
    pub sources: Vec<usize>,
    /// Independent standard normal variables, with one value in each unit.
    pub normals: Vec<Vec<f64>>,
}

impl Frame {
    /// `count` rows like those of `real`, which are taken in turn. Each round makes new units.
    pub fn like(real: &Data, count: usize) -> Self {
        let (sources, round) = (
            Vec::from_iter(real.cases().cycle().take(count)),
            real.total_weight().round() as usize,
        );
        let covariate = |j| sources.iter().filter_map(|&row| real.covariates(row).nth(j)).collect();
        let given = |j| sources.iter().filter_map(|&row| real.row(row).nth(j)).collect();
        let unit = |(at, &row)| (at / round * real.row_count() + real.unit_of(row)) as f64;
        Self {
            row_count: count,
            covariates: (0..real.covariate_count()).map(covariate).collect(),
            given: (real.indicator_count()..real.variable_count()).map(given).collect(),
            units: real.grouping().map(|_| sources.iter().enumerate().map(unit).collect()),
            normals: Vec::new(),
            sources,
        }
    }
}

/// Where a column that the indicators are drawn given comes from.
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    /// This one of the frame's normal variables.
    Normal(usize),
    /// A value for each row of the pool.
    Pool(&'a [f64]),
}

impl Condition<'_> {
    pub fn column(self, frame: &Frame) -> Vec<f64> {
        match self {
            Self::Normal(index) => frame.normals[index].clone(),
            Self::Pool(column) => frame.sources.iter().map(|&row| column[row]).collect(),
        }
    }
}

/// Which of a pool's cases a sample has.
pub enum Picks<'a> {
    /// With replacement, by the running total of their weights; none if that is empty.
    Random(&'a [f64]),
    /// Counted from 0.
    Listed(Vec<usize>),
}

/// How a population's frames are made.
pub struct Pool<'a> {
    /// The cases in a sample.
    pub size: usize,
    pub picks: Picks<'a>,
    pub covariates: Vec<Condition<'a>>,
    pub given: Vec<Condition<'a>>,
    pub normal_count: usize,
    /// Where rows share their class: the rows of each unit, counted from 1.
    pub unit_rows: Vec<&'a [f64]>,
}

impl Pool<'_> {
    pub fn frame(&self, rng: &mut Generator) -> Frame {
        let (sources, units) = self.expand(self.pick(rng));
        let normal = |_| {
            let values: Vec<f64> = (0..self.size).map(|_| rng.sample(StandardNormal)).collect();
            match &units {
                Some(units) => units.iter().map(|&unit| values[unit as usize - 1]).collect(),
                None => values,
            }
        };
        let mut frame = Frame {
            row_count: units.as_ref().map_or(self.size, Vec::len),
            normals: (0..self.normal_count).map(normal).collect(),
            covariates: Vec::new(),
            given: Vec::new(),
            sources,
            units,
        };
        frame.covariates = self.covariates.iter().map(|own| own.column(&frame)).collect();
        frame.given = self.given.iter().map(|own| own.column(&frame)).collect();
        frame
    }

    fn pick(&self, rng: &mut Generator) -> Vec<usize> {
        match &self.picks {
            Picks::Listed(cases) => cases.clone(),
            Picks::Random([]) => Vec::new(),
            Picks::Random(ends @ [.., total]) => {
                let draw = |_| {
                    let at = rng.random::<f64>() * total;
                    ends.partition_point(|&end| end <= at)
                };
                (0..self.size).map(draw).collect()
            }
        }
    }

    /// From the cases that were picked to their rows, and their units if there are any.
    fn expand(&self, picked: Vec<usize>) -> (Vec<usize>, Option<Vec<f64>>) {
        if self.unit_rows.is_empty() {
            return (picked, None);
        }
        let rows = |(at, &unit): (usize, &usize)| {
            self.unit_rows[unit].iter().map(move |&row| (row as usize - 1, (at + 1) as f64))
        };
        let (rows, units) = picked.iter().enumerate().flat_map(rows).unzip();
        (rows, Some(units))
    }
}
