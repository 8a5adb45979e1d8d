//! From the margins to parts, and from the data to their features.

use super::choice::{Choice, Reading};
use super::counts::Counts;
use super::dispersed::{self, Dispersed};
use super::normal::Normal;
use super::part::{Columns, Part};
use super::rate::Rate;
use super::spread::Spread;
use super::{Margin, Size};
use crate::data::{Block, Data};
use crate::linalg::add_scaled;
use crate::simd::{self, Table};
use std::ops::Range;

/// A part, and its place among the variables, the features and a class's coordinates.
pub struct Placed {
    pub part: Box<dyn Part>,
    pub variable: usize,
    pub size: Size,
    pub base: usize,
    pub slots: Range<usize>,
}

#[derive(Default)]
pub struct Layout {
    pub parts: Vec<Placed>,
    /// The parts that are normal, and those that are negative binomial.
    pub spreads: Vec<Spread>,
    pub counts: Vec<Counts>,
    pub feature_count: usize,
    pub slot_count: usize,
    shared_bases: Vec<(Size, usize)>,
}

impl Layout {
    pub fn new(margins: &[Margin], data: &Data) -> Self {
        let mut has_gaps = vec![false; margins.len()];
        (0..data.row_count()).flat_map(|row| data.missing(row)).for_each(|&j| has_gaps[j] = true);
        let mut layout = Self::default();
        for (variable, margin) in margins.iter().enumerate() {
            layout.add_variable(variable, margin, has_gaps[variable], data);
        }
        layout
    }

    fn add_variable(&mut self, variable: usize, margin: &Margin, has_gaps: bool, data: &Data) {
        let (scale, source) = (&data.scales()[variable], margin.size());
        let size = mean_size(source, data);
        let base = self.base((!has_gaps).then_some(source));
        let (place, first_slot) = ((variable, source, base), self.slot_count);
        let mut choose = |reading, count, implied| {
            let columns = self.columns(count, base);
            self.push(Choice { columns, reading, implied, size }, place);
        };
        match margin {
            Margin::Categorical { codes, .. } => {
                let commonest = codes.iter().position(|&code| code == scale.mode).unwrap_or(0);
                choose(Reading::Level(codes.clone()), codes.len() - 1, Some(commonest));
            }
            Margin::Binomial { .. } => choose(Reading::Successes, 2, None),
            Margin::Hurdle => choose(Reading::IsPositive, 1, Some(0)),
            Margin::Poisson { .. } => {
                let columns = self.columns(1, base);
                self.push(Rate { columns, size }, place);
            }
            Margin::NegativeBinomial { .. } => {
                let rate = Rate { columns: self.columns(1, base), size };
                let part =
                    Dispersed { rate, from_end: dispersed::SUM_COUNT * (self.counts.len() + 1) };
                self.counts.push(Counts {
                    part,
                    first_slot,
                    distinct: Vec::new(),
                    ranks: Vec::new(),
                });
                self.push(part, place);
            }
            Margin::Normal | Margin::LogNormal => {}
        }
        if let Margin::Normal | Margin::LogNormal | Margin::Hurdle = margin {
            // After a hurdle, the rows that count are those that its feature marks as positive.
            let hurdle = (*margin == Margin::Hurdle).then_some(first_slot + 1);
            let base = hurdle.map_or(base, |_| self.feature_count - 1);
            let is_logged = *margin != Margin::Normal;
            let typical = if scale.center > 0.0 { scale.center } else { scale.unit() };
            let part = Normal {
                columns: self.columns(2, base),
                variable,
                is_logged,
                center: if is_logged { typical.ln() } else { scale.center },
                rounding_variance: scale.rounding_variance(),
            };
            let is_stepped = scale.step.is_some();
            self.spreads.push(Spread { part, mean: self.slot_count, hurdle, is_stepped });
            self.push(part, (variable, source, base));
        }
    }

    /// The base feature that variables with this size share, or else a new one.
    fn base(&mut self, shared: Option<Size>) -> usize {
        if let Some(&(_, base)) = self.shared_bases.iter().find(|(size, _)| Some(*size) == shared) {
            return base;
        }
        self.shared_bases.extend(shared.map(|size| (size, self.feature_count)));
        self.columns(1, 0).first
    }

    fn columns(&mut self, count: usize, base: usize) -> Columns {
        self.feature_count += count;
        Columns { first: self.feature_count - count, base }
    }

    fn push(&mut self, part: impl Part + 'static, (variable, size, base): (usize, Size, usize)) {
        let slots = self.slot_count..self.slot_count + part.blank().len();
        self.slot_count = slots.end;
        self.parts.push(Placed { part: Box::new(part), variable, size, base, slots });
    }

    /// The length of one class's sums.
    pub fn sum_count(&self) -> usize {
        self.feature_count + dispersed::SUM_COUNT * self.counts.len()
    }
}

fn mean_size(size: Size, data: &Data) -> f64 {
    let total = |at| -> f64 {
        (0..data.row_count())
            .filter_map(|row| Some(data.weight(row) * data.row(row).nth(at)?))
            .sum()
    };
    match size {
        Size::Fixed(size) => size,
        Size::Column(at) => total(at) / data.total_weight(),
    }
}

/// Every stored row's features, padded block by block as the data are.
pub struct Features {
    table: Table,
    /// The part of each row's log-density that has no parameters in it.
    constants: Table,
    pub positions: Vec<u32>,
    pub totals: Vec<f64>,
    pub total_constant: f64,
}

impl Features {
    pub fn new(layout: &mut Layout, data: &Data) -> Self {
        let (mut positions, mut length) = (Vec::new(), 0);
        for block in (0..data.block_count()).map(|index| data.block(index)) {
            positions.extend(length as u32..(length + block.rows.len()) as u32);
            length += block.padded_rows;
        }
        let (count, tile_rows) = (layout.feature_count, simd::tile_rows(data.arch()));
        let (mut table, mut constants) =
            (Table::zeros(length, count, tile_rows), Table::zeros(length, 1, tile_rows));
        let (mut totals, mut total_constant) = (vec![0.0; count], 0.0);
        let (mut values, mut features) = (Vec::new(), totals.clone());
        for (row, &position) in positions.iter().enumerate() {
            values.splice(.., data.row(row));
            data.missing(row).iter().for_each(|&j| values[j] = f64::NAN);
            features.fill(0.0);
            let observed = layout.parts.iter().filter(|placed| !values[placed.variable].is_nan());
            let constant: f64 = observed
                .map(|at| at.part.observe(values[at.variable], at.size.of(&values), &mut features))
                .sum();
            features.iter().enumerate().for_each(|(j, &x)| table.set(position as usize, j, x));
            constants.set(position as usize, 0, constant);
            add_scaled(&mut totals, data.weight(row), &features);
            total_constant += data.weight(row) * constant;
        }
        for Counts { part, distinct, ranks, .. } in &mut layout.counts {
            let counts = || (0..length).map(|at| table.get(at, part.rate.columns.first));
            *distinct = counts().collect();
            distinct.sort_unstable_by(f64::total_cmp);
            distinct.dedup();
            *ranks =
                counts().map(|count| distinct.partition_point(|&x| x < count) as u32).collect();
        }
        Self { table, constants, positions, totals, total_constant }
    }

    #[inline]
    pub fn span(&self, block: &Block) -> Range<usize> {
        let start = self.positions[block.rows.start] as usize;
        start..start + block.padded_rows
    }

    #[inline]
    pub fn of_block(&self, block: &Block) -> &[f64] {
        self.table.rows(self.span(block))
    }

    #[inline]
    pub fn constants(&self, block: &Block) -> &[f64] {
        self.constants.rows(self.span(block))
    }

    pub fn of_row(&self, row: usize) -> impl Iterator<Item = f64> + '_ {
        (0..self.totals.len()).map(move |j| self.table.get(self.positions[row] as usize, j))
    }
}
