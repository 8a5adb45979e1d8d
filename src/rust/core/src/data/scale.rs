//! How one variable was recorded: its location, spread, steps, floor and ceiling.

/// With no more distinct values than this, stepped scores are taken for a bounded rating scale.
const MOST_RATING_POINTS: usize = 11;

#[derive(Clone, Debug)]
pub struct Scale {
    /// The median, which an outlier cannot drag away from the other values.
    pub center: f64,
    pub variance: f64,
    /// The spacing of the values, if they lie on a grid. The grid passes through `mode`.
    pub step: Option<f64>,
    mode: f64,
    /// The step, or else the smallest gap between values.
    pub resolution: f64,
    /// The extreme values, where scores pile up at them.
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
}

/// A distinct value and the number of rows that have it.
type Level = (f64, usize);

impl Scale {
    pub fn measure(column: &[f64], weights: Option<&[f64]>) -> Self {
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let center = sorted[sorted.len() / 2];
        // 0.1 + 0.2 and 0.3 are the same score.
        let is_same = |a: &f64, b: &f64| b - a <= 8.0 * f64::EPSILON * a.abs();
        let levels: Vec<Level> = sorted.chunk_by(is_same).map(|run| (run[0], run.len())).collect();
        let step = grid_step(&common_levels(&levels, column.len())).or_else(|| grid_step(&levels));
        let is_rating = step.is_some() && levels.len() <= MOST_RATING_POINTS;
        let pile = |end: &Level, next: Option<&Level>| {
            let is_piled =
                end.1 >= 3.max(column.len() / 100) && next.is_some_and(|next| 2 * end.1 > next.1);
            (is_rating || is_piled).then_some(end.0)
        };
        Self {
            center,
            variance: variance(weights.map_or(&sorted, |_| column), weights, center),
            step,
            mode: levels.iter().max_by_key(|level| level.1).map_or(center, |level| level.0),
            resolution: step.or_else(|| smallest_gap(&levels)).unwrap_or(0.0),
            floor: pile(&levels[0], levels.get(1)),
            ceiling: pile(&levels[levels.len() - 1], levels.iter().nth_back(1)),
        }
    }

    /// The variance that rounding to this resolution would itself add.
    pub fn rounding_variance(&self) -> f64 {
        self.resolution.powi(2) / 12.0
    }

    /// Whether [`Scale::record`] changes a distribution enough to matter.
    pub fn is_coarse(&self) -> bool {
        self.floor.or(self.ceiling).is_some() || self.rounding_variance() > 1e-4 * self.variance
    }

    /// A continuous value as it would have been recorded.
    pub fn record(&self, value: f64) -> f64 {
        let on_grid = |step: f64| self.mode + ((value - self.mode) / step).round() * step;
        let rounded = self.step.map_or(value, on_grid);
        rounded.max(self.floor.unwrap_or(f64::MIN)).min(self.ceiling.unwrap_or(f64::MAX))
    }
}

fn variance(column: &[f64], weights: Option<&[f64]>, center: f64) -> f64 {
    let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (row, value) in column.iter().enumerate() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        total += weight;
        sum += weight * (value - center);
        squares += weight * (value - center).powi(2);
    }
    squares / total - (sum / total).powi(2)
}

fn smallest_gap(levels: &[Level]) -> Option<f64> {
    levels.windows(2).map(|pair| pair[1].0 - pair[0].0).reduce(f64::min)
}

/// The commonest values that hold nine rows in ten, so that a few stray values, such as an
/// imputed mean, do not hide the steps. Empty unless such values exist and are heavily tied.
fn common_levels(levels: &[Level], row_count: usize) -> Vec<Level> {
    if 4 * levels.len() > row_count {
        return Vec::new();
    }
    let mut counts: Vec<usize> = levels.iter().map(|level| level.1).collect();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let mut covered = 0;
    let least = counts.into_iter().find(|count| {
        covered += count;
        10 * covered >= 9 * row_count
    });
    let common: Vec<Level> = levels.iter().copied().filter(|l| Some(l.1) >= least).collect();
    if common.len() >= 3 { common } else { Vec::new() }
}

/// The step, if every gap is close to a multiple of the smallest. The allowance admits steps
/// that were themselves rounded, such as thirds written as 0.33 and 0.67.
fn grid_step(levels: &[Level]) -> Option<f64> {
    let smallest = smallest_gap(levels)?;
    let mut steps = 0.0;
    for pair in levels.windows(2) {
        let multiple = (pair[1].0 - pair[0].0) / smallest;
        if (multiple - multiple.round()).abs() > 0.05 {
            return None;
        }
        steps += multiple.round();
    }
    Some((levels[levels.len() - 1].0 - levels[0].0) / steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repeated(levels: &[Level]) -> Scale {
        let column: Vec<f64> = levels.iter().flat_map(|&(x, n)| vec![x; n]).collect();
        Scale::measure(&column, None)
    }

    #[test]
    fn a_rating_scale_keeps_its_step_despite_an_imputed_mean() {
        let scale = repeated(&[(1., 2), (2., 12), (3., 30), (3.47, 3), (4., 40), (5., 33)]);
        assert_eq!((scale.step, scale.floor, scale.ceiling), (Some(1.), Some(1.), Some(5.)));
        assert_eq!([0.2, 3.49, 3.51, 7.0].map(|x| scale.record(x)), [1., 3., 4., 5.]);
    }

    #[test]
    fn rounded_thirds_are_steps() {
        let scale = repeated(&[(0., 5), (0.33, 5), (0.67, 5), (1., 5)]);
        assert!((scale.step.unwrap() - 1. / 3.).abs() < 1e-12);
    }

    #[test]
    fn continuous_values_have_a_floor_only_where_they_pile_up() {
        let scale = repeated(&[(0., 9), (0.371, 1), (0.9, 1), (2.113, 1), (5.5, 1)]);
        assert_eq!((scale.step, scale.floor, scale.ceiling), (None, Some(0.), None));
    }
}
