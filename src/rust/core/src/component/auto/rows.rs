//! The stored rows as places on each variable's warp, and their way to and from the latent scale.

use super::{Category, Variable};
use crate::data::Data;
use crate::latent::{Cell, Place, Pull, Segment};
use std::ops::Range;

/// Stands in for the open end of an interval.
const FAR: f64 = 1e30;
/// Lets the last rows be copied as a whole tile, which needs no call.
const PADDING: [f64; 16] = [0.0; 16];

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Missing,
    Exact,
    Interval,
    Floor,
    Ceiling,
}

/// One end of each row's interval: as it is without a warp, and its place on one.
#[derive(Default)]
struct Cuts {
    plain: Vec<f64>,
    segments: Vec<u8>,
    offsets: Vec<f64>,
}

impl Cuts {
    #[inline(always)]
    fn places(&self, rows: &Range<usize>) -> impl Iterator<Item = Place> + '_ {
        let pairs = self.segments[rows.clone()].iter().zip(&self.offsets[rows.clone()]);
        pairs.map(|(&segment, &offset)| Place { segment: segment.into(), offset })
    }
}

pub struct Column {
    marks: Vec<Mark>,
    /// The marks as [`Cell::kind`] has them.
    kinds: Vec<f64>,
    /// The second is empty for a variable without intervals.
    cuts: [Cuts; 2],
    /// The share of the rows that have the variable.
    pub observed: f64,
    pub has_exact: bool,
    pub is_all_exact: bool,
}

pub struct Rows {
    pub columns: Vec<Column>,
    /// For each category variable, each row's place among a class's logits.
    pub levels: Vec<Vec<Option<u16>>>,
}

impl Rows {
    pub fn new(data: &Data, variables: &[Variable], categories: &[Category]) -> Self {
        let values = |column: usize| {
            let value = move |row| {
                data.row(row).nth(column).filter(|_| !data.missing(row).contains(&column))
            };
            (0..data.row_count()).map(value)
        };
        let levels = |category: &Category| {
            let level = |value: Option<f64>| Some(category.level(value?)? as u16);
            values(category.column).map(level).collect()
        };
        Self {
            columns: variables.iter().map(|own| Column::new(own, values(own.column))).collect(),
            levels: categories.iter().map(levels).collect(),
        }
    }
}

/// What a variable's values take besides their places: see [`Column::write`].
pub struct Lens<'a> {
    /// `None` for no warp.
    pub segments: Option<&'a [Segment]>,
    pub excess: [f64; 2],
}

impl Column {
    fn new(variable: &Variable, values: impl Iterator<Item = Option<f64>>) -> Self {
        let Variable { recording, knots, .. } = variable;
        let (mut marks, mut cuts) = (Vec::new(), [Cuts::default(), Cuts::default()]);
        for value in values {
            let interval = value.map_or([0.0; 2], |value| recording.interval(value));
            marks.push(match value.map(|value| recording.end_of(value)) {
                None => Mark::Missing,
                Some(Some(end)) => [Mark::Floor, Mark::Ceiling][end],
                Some(None) if recording.is_stepped => Mark::Interval,
                Some(None) => Mark::Exact,
            });
            let sides = if recording.has_intervals() { 2 } else { 1 };
            for (cuts, cut) in cuts.iter_mut().zip(interval).take(sides) {
                // An open end is so far along a straight piece that no warp moves it.
                let cut = if cut.is_finite() { cut } else { FAR.copysign(cut) };
                let Place { segment, offset } = knots.place(cut);
                cuts.plain.push(cut);
                cuts.segments.push(segment as u8);
                cuts.offsets.push(offset);
            }
        }
        let count = |wanted: Mark| marks.iter().filter(|&&mark| mark == wanted).count();
        let kind = |mark: &Mark| match mark {
            Mark::Missing => 0.0,
            Mark::Exact => 1.0,
            _ => -1.0,
        };
        cuts.iter_mut()
            .filter(|cuts| !cuts.plain.is_empty())
            .for_each(|cuts| cuts.plain.extend(PADDING));
        Self {
            observed: 1.0 - count(Mark::Missing) as f64 / marks.len() as f64,
            has_exact: count(Mark::Exact) > 0,
            is_all_exact: count(Mark::Exact) == marks.len(),
            kinds: marks.iter().map(kind).chain(PADDING).collect(),
            marks,
            cuts,
        }
    }

    /// Writes up to a tile of rows on the latent scale, and multiplies `factors` by the parts of
    /// their likelihoods that are the same in all classes, apart from the variable's unit.
    #[inline(always)]
    pub fn write(&self, rows: Range<usize>, lens: &Lens, cell: &mut [f64], factors: &mut [f64]) {
        let lanes = factors.len();
        cell.fill(0.0);
        let (kind, rest) = cell.split_at_mut(lanes);
        let (ends, excess) = rest.split_at_mut(2 * lanes);
        let kinds = &self.kinds[rows.start..][..lanes];
        kind.copy_from_slice(kinds);
        for (cuts, out) in self.cuts.iter().zip(ends.chunks_exact_mut(lanes)) {
            match lens.segments {
                _ if cuts.plain.is_empty() => {}
                None => out.copy_from_slice(&cuts.plain[rows.start..][..lanes]),
                Some(segments) => out
                    .iter_mut()
                    .zip(cuts.places(&rows))
                    .for_each(|(out, at)| *out = at.value(segments)),
            }
        }
        if let Some(segments) = lens.segments.filter(|_| self.has_exact) {
            for ((factor, place), &kind) in
                factors.iter_mut().zip(self.cuts[0].places(&rows)).zip(kinds)
            {
                *factor *= if kind > 0.0 { place.slope(segments) } else { 1.0 };
            }
        }
        if lens.excess != [0.0; 2] {
            let share = (1.0 + lens.excess[0] + lens.excess[1]).recip();
            for ((factor, excess), mark) in factors.iter_mut().zip(excess).zip(&self.marks[rows]) {
                *factor *= if *mark == Mark::Missing { 1.0 } else { share };
                *excess = match mark {
                    Mark::Floor => lens.excess[0],
                    Mark::Ceiling => lens.excess[1],
                    _ => 0.0,
                };
            }
        }
    }

    /// Adds the derivatives in each coefficient of the warp's segments.
    #[inline(always)]
    pub fn add_warp_sums(
        &self,
        rows: Range<usize>,
        segments: &[Segment],
        (pull, weights): (&[f64], &[f64]),
        sums: &mut [Segment],
    ) {
        let sides = self.cuts.iter().zip(pull.chunks_exact(weights.len()));
        for (side, (cuts, pulls)) in sides.filter(|(cuts, _)| !cuts.plain.is_empty()).enumerate() {
            let has_slopes = side == 0 && self.has_exact;
            let exact = self.kinds[rows.clone()].iter().zip(weights);
            for ((place, pull), (&kind, weight)) in cuts.places(&rows).zip(pulls).zip(exact) {
                let by_slope =
                    if has_slopes && kind > 0.0 { weight / place.slope(segments) } else { 0.0 };
                let (sum, moment) = (&mut sums[place.segment], pull * place.offset);
                sum[0] += pull;
                sum[1] += moment + by_slope;
                sum[2] += place.offset * (0.5 * moment + by_slope);
            }
        }
    }

    /// Adds the expected rows in the excess at the floor and at the ceiling, and all observed ones.
    #[inline(always)]
    pub fn add_excess_sums(
        &self,
        rows: Range<usize>,
        (pull, weights): (&[f64], &[f64]),
        sums: &mut Segment,
    ) {
        for ((mark, pull), weight) in
            self.marks[rows].iter().zip(&pull[2 * weights.len()..]).zip(weights)
        {
            sums[usize::from(*mark == Mark::Ceiling)] += pull;
            sums[2] += if *mark == Mark::Missing { 0.0 } else { *weight };
        }
    }
}

pub const CELL_LENGTH: usize = size_of::<Cell<f64>>() / size_of::<f64>();
pub const PULL_LENGTH: usize = size_of::<Pull<f64>>() / size_of::<f64>();
