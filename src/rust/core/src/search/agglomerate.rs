//! Model-based hierarchical clustering (Fraley 1998): greedy merges by classification likelihood.

use crate::component::gaussian::{Freedom, Structure};
use crate::linalg::{Symmetric, add_scaled};
use crate::monitor::Monitor;
use rayon::prelude::*;

#[derive(Clone)]
struct Group {
    size: f64,
    mean: Vec<f64>,
    scatter: Symmetric,
    /// Its own term in the criterion.
    term: f64,
}

struct Criterion {
    structure: Structure,
    /// The mean variance of the data, which keeps a singleton's term finite.
    ridge: f64,
    /// For a shared covariance: the inverse of the pooled scatter, once that exists.
    pooled_precision: Option<Symmetric>,
}

/// Space in which to try a merge.
struct Scratch {
    gap: Vec<f64>,
    scatter: Symmetric,
}

impl Criterion {
    /// Destroys `scatter`.
    fn term(&self, size: f64, scatter: &mut Symmetric) -> f64 {
        let spread = ((scatter.trace() + self.ridge) / size).ln();
        let dim = scatter.dim() as f64;
        let log_determinant = if self.structure.is_diagonal() || size <= dim {
            f64::NEG_INFINITY
        } else {
            scatter.invert().map_or(f64::NEG_INFINITY, |log| log - dim * size.ln())
        };
        size * (spread.max(log_determinant) + (-(spread - log_determinant).abs()).exp().ln_1p())
    }

    /// Leaves the gap between the means in `scratch`, and returns its weight in the scatter.
    fn gap(a: &Group, b: &Group, scratch: &mut Scratch) -> f64 {
        scratch.gap.copy_from_slice(&b.mean);
        add_scaled(&mut scratch.gap, -1.0, &a.mean);
        a.size * b.size / (a.size + b.size)
    }

    fn joint_scatter(a: &Group, b: &Group, scratch: &mut Scratch) {
        let weight = Self::gap(a, b, scratch);
        scratch.scatter.assign(&a.scatter);
        scratch.scatter.add_scaled(1.0, &b.scatter);
        scratch.scatter.add_outer(weight, &scratch.gap);
    }

    fn cost(&self, a: &Group, b: &Group, scratch: &mut Scratch) -> f64 {
        if self.structure.volume == Freedom::Varying {
            Self::joint_scatter(a, b, scratch);
            return self.term(a.size + b.size, &mut scratch.scatter) - a.term - b.term;
        }
        let weight = Self::gap(a, b, scratch);
        let euclidean = || crate::linalg::dot(&scratch.gap, &scratch.gap);
        weight
            * self.pooled_precision.as_ref().map_or_else(euclidean, |p| p.quadratic(&scratch.gap))
    }

    fn absorb(&self, a: &mut Group, b: &Group, scratch: &mut Scratch) {
        Self::joint_scatter(a, b, scratch);
        a.size += b.size;
        add_scaled(&mut a.mean, b.size / a.size, &scratch.gap);
        a.scatter.assign(&scratch.scatter);
        a.term = self.term(a.size, &mut scratch.scatter);
    }
}

/// The pairs `(i, j)`, `i < j`, merged in turn until `fewest` groups remain; `i` names the result.
/// `partition` numbers each row's first group from 0, without gaps. Memory is linear in the rows.
pub fn agglomerate(
    columns: &[&[f64]],
    partition: &[usize],
    (structure, fewest): (Structure, usize),
    monitor: &Monitor,
) -> Vec<(usize, usize)> {
    let blank = Symmetric::zeros(columns.len(), structure.is_diagonal());
    let scratch = || Scratch { gap: vec![0.0; columns.len()], scatter: blank.clone() };
    let mut criterion = Criterion { structure, ridge: 0.0, pooled_precision: None };
    let empty =
        Group { size: 0.0, mean: vec![0.0; columns.len()], scatter: blank.clone(), term: 0.0 };
    let gather = |criterion: &Criterion, group_of: &dyn Fn(usize) -> usize, count| {
        let (mut groups, mut scratch) = (vec![empty.clone(); count], scratch());
        for row in 0..partition.len() {
            let mean = columns.iter().map(|column| column[row]).collect();
            criterion.absorb(
                &mut groups[group_of(row)],
                &Group { size: 1.0, mean, ..empty.clone() },
                &mut scratch,
            );
        }
        groups
    };
    let all = gather(&criterion, &|_| 0, 1).remove(0);
    criterion.ridge = all.scatter.trace() / (all.size * columns.len() as f64);
    let count = partition.iter().max().map_or(0, |last| last + 1);
    let mut groups = gather(&criterion, &|row| partition[row], count);

    // For each living group, its cheapest merge with an earlier one; `None` once out of date.
    let mut nearest: Vec<Option<(f64, usize)>> = vec![None; count];
    let (mut living, mut merges): (Vec<usize>, _) = ((0..count).collect(), Vec::new());
    let mut space = scratch();
    monitor.plan(count.saturating_sub(fewest));
    while living.len() > fewest.max(1) && !monitor.is_cancelled() {
        // Until half the rows are merged, the pooled scatter's shape is mostly noise.
        if structure.is_shared() && !structure.is_diagonal() && 2 * living.len() <= partition.len()
        {
            criterion.pooled_precision = pooled_precision(&groups, &living);
            if criterion.pooled_precision.is_some() {
                nearest.fill(None);
            }
        }
        let stale: Vec<usize> =
            (1..living.len()).filter(|&at| nearest[living[at]].is_none()).collect();
        let search = |scratch: &mut Scratch, &at: &usize| {
            let earlier = if monitor.is_cancelled() { &living[..1] } else { &living[..at] };
            let costs = earlier
                .iter()
                .map(|&i| (criterion.cost(&groups[i], &groups[living[at]], scratch), i));
            costs.min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let found: Vec<_> = stale.par_iter().with_min_len(8).map_init(scratch, search).collect();
        stale.iter().zip(found).for_each(|(&at, found)| nearest[living[at]] = found);
        let offers = living[1..].iter().filter_map(|&j| nearest[j].map(|(cost, i)| (cost, i, j)));
        let Some((_, i, j)) = offers.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let (earlier, later) = groups.split_at_mut(j);
        criterion.absorb(&mut earlier[i], &later[0], &mut space);
        living.retain(|&group| group != j);
        nearest[i] = None;
        for &other in living.iter().filter(|&&other| other > i) {
            let offer = (criterion.cost(&groups[i], &groups[other], &mut space), i);
            nearest[other] = nearest[other].and_then(|known| match known {
                _ if offer.0 < known.0 => Some(offer),
                (_, partner) => (partner != i && partner != j).then_some(known),
            });
        }
        merges.push((i, j));
        monitor.advance(1);
    }
    merges
}

fn pooled_precision(groups: &[Group], living: &[usize]) -> Option<Symmetric> {
    let mut pooled = groups[living[0]].scatter.clone();
    living[1..].iter().for_each(|&group| pooled.add_scaled(1.0, &groups[group].scatter));
    let mut precision = pooled.clone();
    precision.invert().ok()?;
    (0..pooled.dim()).all(|j| pooled.at(j, j) * precision.at(j, j) < 1e10).then_some(precision)
}
