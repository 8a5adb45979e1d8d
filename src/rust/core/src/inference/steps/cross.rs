//! The classes' shares in known groups, and Rao's score test that they are the same in all.

use super::first::LEAST_PROBABILITY;
use super::outcomes::Outcomes;
use super::step::{climb, rows_of};
use crate::data::{Cases, Input, cluster_factor};
use crate::em::Pass;
use crate::inference::scores::sum_squares;
use crate::linalg::add_scaled;
use crate::monitor::Monitor;
use faer::{Col, Mat, Side};

pub struct Crossed {
    /// `[group][class]`
    pub counts: Vec<f64>,
    /// NaN if the data are too few for a test.
    pub statistic: f64,
    pub degrees: usize,
}

/// The columns of `input` are each row's likelihood in each class, up to a factor, and every row has
/// a weight. `groups` count from 0. Unless `is_robust`, the rows are a simple random sample.
pub fn cross(
    input: &Input,
    groups: &[usize],
    is_robust: bool,
    monitor: &Monitor,
) -> Option<Crossed> {
    let (width, count) = (input.columns.len(), groups.iter().max()? + 1);
    let rows_among = |rows: &[usize]| {
        let log = |column: &&[f64]| {
            rows.iter().map(|&row| column[row].max(LEAST_PROBABILITY).ln()).collect()
        };
        let weights: Vec<f64> = rows.iter().map(|&row| input.weight(row)).collect();
        rows_of(&Vec::from_iter(input.columns.iter().map(log)), &weights, &[])
    };
    let (mut members, mut counts, mut sizes) = (vec![Vec::new(); count], Vec::new(), Vec::new());
    groups.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
    for rows in members.iter().map(|rows| rows_among(rows)) {
        counts.extend(climb(&rows, Outcomes::none(), monitor)?.1.sizes(&rows));
        sizes.push(rows.total_weight());
    }
    let all = rows_among(&Vec::from_iter(0..groups.len()));
    let ((model, pooled), total) = (climb(&all, Outcomes::none(), monitor)?, all.total_weight());
    let mut posteriors = Pass::new(&model, width, monitor).posteriors(&pooled).ok()?;
    let mut mean = vec![0.0; width];
    posteriors
        .chunks_exact(width)
        .enumerate()
        .for_each(|(row, own)| add_scaled(&mut mean, input.weight(row) / total, own));
    posteriors.chunks_exact_mut(width).for_each(|own| add_scaled(own, -1.0, &mean));

    // A row's scores are the products of its centred groups and posteriors, without the first of each.
    let (cases, size) = (Cases::new(&all, input), (width - 1) * (count - 1));
    let posterior = |row: usize| &posteriors[row * width + 1..][..width - 1];
    let write = |row: usize, out: &mut [f64]| {
        for (at, out) in out.chunks_exact_mut(width - 1).enumerate() {
            let centred = f64::from(groups[row] == at + 1) - sizes[at + 1] / total;
            out.iter_mut().zip(posterior(row)).for_each(|(out, share)| *out = centred * share);
        }
    };
    let (mut score, mut spread) =
        (Col::<f64>::zeros(size), Mat::<f64>::zeros(width - 1, width - 1));
    for (row, &group) in groups.iter().enumerate() {
        for (k, share) in posterior(row).iter().enumerate() {
            add_scaled(spread.col_as_slice_mut(k), input.weight(row) * share, posterior(row));
            if group > 0 {
                score[(group - 1) * (width - 1) + k] += input.weight(row) * share;
            }
        }
    }
    let clusters = cases.cluster_count(|_| true);
    let covariance = if is_robust {
        sum_squares(
            &cases,
            size,
            monitor,
            || (),
            |_, place, out| write(cases.all[place].input, out),
        )
        .0 * cluster_factor(clusters)
    } else {
        let share = |at: usize| sizes[at + 1] / total;
        Mat::from_fn(count - 1, count - 1, |a, b| share(a) * (f64::from(a == b) - share(b)))
            .kron(spread)
    };
    let (mut statistic, mut degrees) = (0.0, 0);
    if let Ok(spectrum) = covariance.self_adjoint_eigen(Side::Lower) {
        let least = 1e-10 * spectrum.S()[size - 1].max(1e-10);
        for at in (0..size).filter(|&at| spectrum.S()[at] > least) {
            statistic += (spectrum.U().col(at).transpose() * &score).powi(2) / spectrum.S()[at];
            degrees += 1;
        }
    }
    // With no more clusters than cells, the statistic is the same whatever the data.
    let is_testable = degrees > 0 && clusters.is_none_or(|count| count > degrees);
    Some(Crossed { counts, statistic: if is_testable { statistic } else { f64::NAN }, degrees })
}
