//! Model-based hierarchical clustering (Fraley 1998): greedy merges by classification likelihood.

use crate::component::gaussian::{Freedom, Structure};
use crate::linalg::{Symmetric, add_scaled, squared_distance};
use crate::monitor::Monitor;
use rayon::prelude::*;

#[derive(Clone)]
struct Group {
    size: f64,
    mean: Vec<f64>,
    scatter: Symmetric,
    trace: f64,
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
    /// The term of a group too small or too simple for a determinant, and a bound below any other's.
    fn spherical_term(&self, size: f64, trace: f64) -> f64 {
        size * ((trace + self.ridge) / size).ln()
    }

    fn is_spherical(&self, size: f64, scratch: &Scratch) -> bool {
        self.structure.is_diagonal() || size <= scratch.gap.len() as f64
    }

    /// The term of the group whose scatter is in `scratch`, which this destroys.
    fn term(&self, size: f64, scratch: &mut Scratch) -> f64 {
        let spherical = self.spherical_term(size, scratch.scatter.trace());
        if self.is_spherical(size, scratch) {
            return spherical;
        }
        let Ok(log_determinant) = scratch.scatter.invert() else { return spherical };
        let excess = log_determinant - scratch.gap.len() as f64 * size.ln() - spherical / size;
        spherical + size * (excess.max(0.0) + (-excess.abs()).exp().ln_1p())
    }

    /// The weight in the joint scatter of the gap between the means.
    fn gap_weight(a: &Group, b: &Group) -> f64 {
        a.size * b.size / (a.size + b.size)
    }

    fn write_gap(a: &Group, b: &Group, scratch: &mut Scratch) {
        scratch.gap.copy_from_slice(&b.mean);
        add_scaled(&mut scratch.gap, -1.0, &a.mean);
    }

    fn joint_scatter(a: &Group, b: &Group, scratch: &mut Scratch) {
        Self::write_gap(a, b, scratch);
        scratch.scatter.assign(&a.scatter);
        scratch.scatter.add_scaled(1.0, &b.scatter);
        scratch.scatter.add_outer(Self::gap_weight(a, b), &scratch.gap);
    }

    /// What a merge costs or, if that is plainly not below `bar`, any amount that is not.
    fn cost(&self, [a, b]: [&Group; 2], bar: f64, scratch: &mut Scratch) -> f64 {
        let weight = Self::gap_weight(a, b);
        if let Some(precision) = &self.pooled_precision {
            Self::write_gap(a, b, scratch);
            return weight * precision.quadratic(&scratch.gap);
        }
        let gain = weight * squared_distance(&a.mean, &b.mean);
        if self.structure.volume != Freedom::Varying {
            return gain;
        }
        let (size, before) = (a.size + b.size, a.term + b.term);
        let least = self.spherical_term(size, a.trace + b.trace + gain) - before;
        if least >= bar || self.is_spherical(size, scratch) {
            return least;
        }
        Self::joint_scatter(a, b, scratch);
        self.term(size, scratch) - before
    }

    /// The cheapest merge of `group` with one of `others`, and the first such.
    fn cheapest(
        &self,
        group: &Group,
        (groups, others): (&[Group], &[usize]),
        scratch: &mut Scratch,
    ) -> (f64, usize) {
        let (mut best, mut single_gap) = ((f64::INFINITY, others[0]), f64::INFINITY);
        let is_by_distance =
            self.pooled_precision.is_none() && self.is_spherical(group.size + 1.0, scratch);
        for &other in others {
            // Of the single rows, which are most groups, only the nearest can be the cheapest.
            if is_by_distance && groups[other].size == 1.0 {
                let gap = squared_distance(&groups[other].mean, &group.mean);
                if gap >= single_gap {
                    continue;
                }
                single_gap = gap;
            }
            let cost = self.cost([&groups[other], group], best.0, scratch);
            if cost < best.0 {
                best = (cost, other);
            }
        }
        best
    }

    fn absorb(&self, a: &mut Group, b: &Group, scratch: &mut Scratch) {
        Self::joint_scatter(a, b, scratch);
        a.size += b.size;
        add_scaled(&mut a.mean, b.size / a.size, &scratch.gap);
        a.scatter.assign(&scratch.scatter);
        a.trace = a.scatter.trace();
        a.term = self.term(a.size, scratch);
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
    let empty = Group {
        size: 0.0,
        mean: vec![0.0; columns.len()],
        scatter: blank.clone(),
        trace: 0.0,
        term: 0.0,
    };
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
    criterion.ridge = all.trace / (all.size * columns.len() as f64);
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
            Some(criterion.cheapest(&groups[living[at]], (&groups, earlier), scratch))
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
            let Some(known @ (bar, partner)) = nearest[other] else { continue };
            let cost = criterion.cost([&groups[i], &groups[other]], bar, &mut space);
            nearest[other] = if cost < bar {
                Some((cost, i))
            } else {
                (partner != i && partner != j).then_some(known)
            };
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
