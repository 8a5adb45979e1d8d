//! How a variable was recorded. It is read once, and holds for every model, resample and new row.
//!
//! No rule depends on the units or on which way the scale runs.

use crate::data::{Level, MOST_RATING_POINTS, Scale, distinct_levels, is_pile};

/// Finer steps than this, in standard deviations, count as continuous.
const FINEST_STEP: f64 = 0.1;
/// The chance that two values are equal, at such steps. It finds steps that are uneven, or coarse
/// only where most of a skewed variable's values lie.
const FEWEST_TIES: f64 = 0.03;
/// With no more levels than this, each cut between them is a knot.
const FEW_LEVELS: usize = 16;
/// Values this many standard deviations beyond a pile are mistakes, and count as part of it.
const STRAY_GAP: f64 = 2.0;
/// The share of the values at each end that have no say in where a warp may become steep.
const TAIL: f64 = 0.01;

/// A floor or a ceiling.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub value: f64,
    /// The share of the values that are at it.
    pub share: f64,
    /// Where its interval begins, unless the values come in steps: just short of the nearest others.
    pub cut: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// The latent scale is `(value - center) / unit` until it is warped.
    pub center: f64,
    pub unit: f64,
    /// The spacing of a grid through `anchor`, or 0.
    pub step: f64,
    pub anchor: f64,
    /// The possible values, where their steps are uneven.
    pub levels: Vec<f64>,
    /// Whether each value stands for an interval. Otherwise only those at the ends do.
    pub is_stepped: bool,
    pub ends: [Option<End>; 2],
    pub level_count: usize,
    /// Variables are conditioned on in rising order of this, so that the exact ones come first.
    pub coarseness: f64,
    /// Where a warp's slope is set, on the unwarped latent scale.
    pub knots: Vec<f64>,
    /// The share of the values between the ends that lie below each knot.
    pub ranks: Vec<f64>,
    /// The range of all but the most extreme values, on the unwarped latent scale.
    pub core: [f64; 2],
}

impl Recording {
    /// `counts` says how often each row occurred.
    pub fn of_column(column: &[f64], counts: &[f64]) -> Self {
        let rows = column.iter().copied().zip(counts.iter().copied());
        let observed = rows.filter(|(value, count)| !value.is_nan() && *count > 0.0);
        Self::read(observed.collect(), counts.iter().sum())
    }

    /// From each observed value and how often it occurred, out of `total` rows.
    pub fn read(observed: Vec<Level>, total: f64) -> Self {
        let levels = distinct_levels(observed);
        let (scale, all) = (Scale::measure(levels.clone(), None), Quantiles::new(&levels));
        let spread = (all.at(0.84) - all.at(0.16)) / 2.0;
        let unit = if spread > 0.0 { spread.min(scale.unit()) } else { scale.unit() };
        let mut own = Self { center: all.at(0.5), unit, anchor: scale.mode, ..Self::default() };
        own.step = scale.step.unwrap_or(0.0);
        own.find_ends(&levels, false);
        own.find_steps(&levels);
        if own.is_stepped && levels.len() <= MOST_RATING_POINTS {
            own.find_ends(&levels, true);
        }
        let piled: f64 = own.ends.iter().flatten().map(|end| end.share).sum();
        own.coarseness = match own.is_stepped {
            true => 1.0 + mean_share(&levels, 1) + 1e-3 * mean_share(&levels, 2),
            false if piled > 0.0 => piled,
            false => -all.total / total,
        };
        own.level_count = own.between_ends(&levels).len() + own.ends.iter().flatten().count();
        own.place_knots(&levels);
        own
    }

    /// As the user's `rounding` has it, on the variable's own scale and not to be warped.
    pub fn stated(scale: &Scale) -> Self {
        let end = |value: Option<f64>| {
            Some(End { value: value?, share: 0.0, cut: value? })
                .filter(|_| scale.rounding.is_some())
        };
        Self {
            unit: 1.0,
            step: scale.rounding.map_or(0.0, |rounding| rounding.step),
            anchor: scale.mode,
            is_stepped: scale.rounding.is_some(),
            ends: [end(scale.floor), end(scale.ceiling)],
            knots: vec![scale.center],
            ranks: vec![0.5],
            core: [scale.center - scale.unit(), scale.center + scale.unit()],
            ..Self::default()
        }
    }

    fn find_ends(&mut self, levels: &[Level], is_rating: bool) {
        let total = weight(levels);
        let find = |inwards: Vec<&Level>| {
            let mut beyond = 0.0;
            let mut first = 0;
            for (at, pair) in inwards.windows(2).enumerate() {
                beyond += pair[0].1;
                if beyond > (2.0 * TAIL * total).max(1.0) || at + 3 > inwards.len() {
                    break;
                }
                if (pair[1].0 - pair[0].0).abs() > (STRAY_GAP * self.unit).max(1.5 * self.step) {
                    first = at + 1;
                }
            }
            let is_end = |&at: &usize| is_pile(inwards[at], inwards.get(at + 1).copied(), total);
            let at = [0, first].into_iter().find(is_end).or(is_rating.then_some(first))?;
            let [value, next, fifth] =
                [0, 1, 5].map(|by| inwards[(at + by).min(inwards.len() - 1)].0);
            let margin = ((fifth - next).abs() / 4.0).max(self.step / 2.0);
            let cut =
                value + ((next - value).abs() - margin).max(self.step / 2.0).copysign(next - value);
            Some(End { value, share: inwards[at].1 / total, cut })
        };
        self.ends = [find(levels.iter().collect()), find(levels.iter().rev().collect())];
    }

    fn between_ends(&self, levels: &[Level]) -> Vec<Level> {
        levels.iter().copied().filter(|level| self.end_of(level.0).is_none()).collect()
    }

    fn find_steps(&mut self, levels: &[Level]) {
        let inner = self.between_ends(levels);
        let count = weight(&inner);
        let pairs: f64 = inner.iter().map(|level| level.1 * (level.1 - 1.0)).sum();
        let is_tied =
            pairs >= FEWEST_TIES * count * (count - 1.0) && 3.0 * inner.len() as f64 <= count;
        // A grid that nearly all values skip only says how many decimals were written down.
        let next_to_each_other = |pair: &&[Level]| pair[1].0 - pair[0].0 < 1.5 * self.step;
        let is_grid = 3 * levels.windows(2).filter(next_to_each_other).count() >= levels.len() - 1;
        let is_coarse = self.step >= FINEST_STEP * self.unit * (1.0 - 1e-9);
        self.is_stepped = is_coarse || is_tied;
        if is_tied && !is_coarse && !is_grid {
            (self.step, self.levels) = (0.0, levels.iter().map(|level| level.0).collect());
        }
    }

    fn place_knots(&mut self, levels: &[Level]) {
        let inner = Some(self.between_ends(levels)).filter(|inner| !inner.is_empty());
        let inner = Quantiles::new(inner.as_deref().unwrap_or(levels));
        let cuts = |level: &Level| self.interval(level.0).into_iter().filter(|cut| cut.is_finite());
        let mut knots: Vec<f64> = levels.iter().flat_map(cuts).collect();
        knots.sort_by(f64::total_cmp);
        let tail = TAIL.max(1.5 / inner.total).min(0.25);
        let (first, last) = (knots.first().unwrap_or(&0.0), knots.last().unwrap_or(&0.0));
        let (first, last) = (*first, *last);
        let low = self.interval(inner.at(tail))[0].max(first);
        let high = self.interval(inner.at(1.0 - tail))[1].min(last);
        self.core = if low < high { [low, high] } else { [first - 0.5, last + 0.5] };
        if !self.is_stepped || self.level_count > FEW_LEVELS {
            let by_rank =
                (-14..=14).map(|at| inner.at((1.0 + (-0.5 * f64::from(at)).exp()).recip()));
            let even = (0..=8).map(|at| low + (high - low) * f64::from(at) / 8.0);
            knots = by_rank.map(|value| self.latent(value)).chain(even).collect();
            knots.retain(|&knot| first < knot && knot < last);
            knots.extend([first, last]);
            knots.sort_by(f64::total_cmp);
        }
        knots.dedup_by(|next, kept| *next - *kept < 1e-7);
        self.ranks = knots.iter().map(|knot| inner.rank(self.center + self.unit * knot)).collect();
        self.knots = knots;
    }

    pub fn latent(&self, value: f64) -> f64 {
        (value - self.center) / self.unit
    }

    /// 0 for a value at the floor or below it, and 1 for one at the ceiling or above it.
    pub fn end_of(&self, value: f64) -> Option<usize> {
        let slack = (1e-9 * self.unit).max(0.06 * self.step);
        match self.ends {
            [Some(floor), _] if value <= floor.value + slack => Some(0),
            [_, Some(ceiling)] if value >= ceiling.value - slack => Some(1),
            _ => None,
        }
    }

    /// What a value stands for on the unwarped latent scale: twice the same number if it is exact.
    pub fn interval(&self, value: f64) -> [f64; 2] {
        let end = self.end_of(value);
        let value = end.and_then(|end| self.ends[end]).map_or(value, |end| end.value);
        let half = if self.is_stepped { self.step / 2.0 } else { 0.0 };
        let mut cuts = [value - half, value + half];
        if let [first, second, ..] = self.levels[..] {
            let at = self.nearest_level(value);
            let (own, last) = (self.levels[at], self.levels.len() - 1);
            let below = if at == 0 { second - first } else { own - self.levels[at - 1] };
            let above = if at == last { below } else { self.levels[at + 1] - own };
            cuts = [own - below / 2.0, own + above / 2.0];
        }
        if let Some(end) = end {
            if let Some(own) = self.ends[end].filter(|_| !self.is_stepped) {
                cuts[1 - end] = own.cut;
            }
            cuts[end] = [f64::NEG_INFINITY, f64::INFINITY][end];
        }
        cuts.map(|cut| self.latent(cut))
    }

    fn nearest_level(&self, value: f64) -> usize {
        let above =
            self.levels.partition_point(|&level| level < value).clamp(1, self.levels.len() - 1);
        above - usize::from(value - self.levels[above - 1] < self.levels[above] - value)
    }

    /// The value that is recorded for a point of the unwarped latent scale.
    pub fn record(&self, latent: f64) -> f64 {
        let value = self.center + self.unit * latent;
        let is_within = |end: &&End| {
            let [low, high] = self.interval(end.value);
            low <= latent && latent <= high
        };
        match self.ends.iter().flatten().find(is_within) {
            Some(end) => end.value,
            None if !self.levels.is_empty() => self.levels[self.nearest_level(value)],
            None if self.step > 0.0 => {
                self.anchor + self.step * ((value - self.anchor) / self.step).round()
            }
            None => value,
        }
    }

    /// Whether the likelihood of some values is a probability.
    pub fn has_intervals(&self) -> bool {
        self.is_stepped || self.ends.iter().any(Option::is_some)
    }
}

fn weight(levels: &[Level]) -> f64 {
    levels.iter().map(|level| level.1).sum()
}

/// The mean, over the values, of a power of the share that their level has.
fn mean_share(levels: &[Level], power: i32) -> f64 {
    let total = weight(levels);
    levels.iter().map(|level| (level.1 / total).powi(power + 1)).sum()
}

struct Quantiles<'a> {
    levels: &'a [Level],
    /// The weight up to and including each level.
    running: Vec<f64>,
    total: f64,
}

impl<'a> Quantiles<'a> {
    fn new(levels: &'a [Level]) -> Self {
        let mut total = 0.0;
        let add = |level: &Level| {
            total += level.1;
            total
        };
        Self { levels, running: levels.iter().map(add).collect(), total }
    }

    /// Midway between the quantiles from below and from above, so that reversing mirrors it.
    fn at(&self, share: f64) -> f64 {
        let value = |slack: f64| {
            let at = self.running.partition_point(|&sum| sum < (share + slack) * self.total);
            self.levels[at.min(self.levels.len() - 1)].0
        };
        (value(-1e-12) + value(1e-12)) / 2.0
    }

    /// Strictly between 0 and 1.
    fn rank(&self, value: f64) -> f64 {
        let slack = 1e-10 * (self.at(0.84) - self.at(0.16));
        let below = |value: f64| {
            let count = self.levels.partition_point(|level| level.0 < value);
            count.checked_sub(1).map_or(0.0, |at| self.running[at])
        };
        (below(value - slack) + below(value + slack) + 1.0) / (2.0 * self.total + 2.0)
    }
}
