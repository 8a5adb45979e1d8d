//! k-means, for the one start that suits compact classes best.

use crate::random::{Generator, draw_weighted};

const LLOYD_STEPS: usize = 6;

struct Partition {
    centers: Vec<Vec<f64>>,
    nearest: Vec<usize>,
    /// Each cluster's sum of squared distances, and what the total would gain without its centre.
    spreads: Vec<f64>,
    uses: Vec<f64>,
}

/// Each point's cluster. Lloyd's steps often leave two centres in one clump and one across two,
/// so the least useful centre moves to the widest cluster for as long as that helps.
pub fn k_means(points: &[Vec<f64>], count: usize, rng: &mut Generator) -> Vec<usize> {
    let mut best = settle(points, seeds(points, count, rng));
    let mut failures = 0;
    while failures <= count / 4 {
        let least = |key: &dyn Fn(usize) -> f64| {
            (0..count).min_by(|&a, &b| key(a).total_cmp(&key(b))).unwrap_or(0)
        };
        let (idle, widest) = (least(&|k| best.uses[k]), least(&|k| -best.spreads[k]));
        let in_widest: Vec<f64> = best.nearest.iter().map(|&k| f64::from(k == widest)).collect();
        // Next to the cluster's own centre, it takes half of the points.
        let towards = points[draw_weighted(&in_widest, rng)].iter().zip(&best.centers[widest]);
        let mut centers = best.centers.clone();
        centers[idle] = towards.map(|(x, center)| center + 0.01 * (x - center)).collect();
        let trial = settle(points, centers);
        if total(&trial.spreads) < 0.998 * total(&best.spreads) {
            best = trial;
        } else {
            failures += 1;
        }
    }
    best.nearest
}

/// Greedy k-means++ (Arthur & Vassilvitskii 2007).
fn seeds(points: &[Vec<f64>], count: usize, rng: &mut Generator) -> Vec<Vec<f64>> {
    let (mut centers, mut distances) =
        (Vec::new(), vec![f64::MAX / points.len() as f64; points.len()]);
    for _ in 0..count {
        let trial = |_| {
            let center = &points[draw_weighted(&distances, rng)];
            let closer = points
                .iter()
                .zip(&distances)
                .map(|(point, known)| known.min(squared_distance(point, center)));
            (center.clone(), closer.collect::<Vec<f64>>())
        };
        if let Some((center, closer)) =
            (0..2 + count.ilog2()).map(trial).min_by(|a, b| total(&a.1).total_cmp(&total(&b.1)))
        {
            centers.push(center);
            distances = closer;
        }
    }
    centers
}

fn settle(points: &[Vec<f64>], centers: Vec<Vec<f64>>) -> Partition {
    let mut partition = assign(points, centers);
    for _ in 1..LLOYD_STEPS {
        let Partition { mut centers, nearest, .. } = partition;
        let mut sizes = vec![0.0; centers.len()];
        for (&k, point) in nearest.iter().zip(points) {
            sizes[k] += 1.0;
            let share = 1.0 / sizes[k];
            centers[k]
                .iter_mut()
                .zip(point)
                .for_each(|(center, x)| *center += share * (x - *center));
        }
        partition = assign(points, centers);
    }
    partition
}

fn assign(points: &[Vec<f64>], centers: Vec<Vec<f64>>) -> Partition {
    let (mut spreads, mut uses) = (vec![0.0; centers.len()], vec![0.0; centers.len()]);
    let nearest_to = |point: &Vec<f64>| {
        let (mut nearest, mut least, mut second) = (0, f64::INFINITY, f64::INFINITY);
        for (k, center) in centers.iter().enumerate() {
            let distance = squared_distance(point, center);
            second = second.min(distance.max(least));
            if distance < least {
                (nearest, least) = (k, distance);
            }
        }
        spreads[nearest] += least;
        uses[nearest] += second - least;
        nearest
    };
    let nearest = points.iter().map(nearest_to).collect();
    Partition { centers, nearest, spreads, uses }
}

fn total(values: &[f64]) -> f64 {
    values.iter().sum()
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;
    use rand::RngExt;
    use std::collections::BTreeSet;

    #[test]
    fn every_clump_of_a_grid_gets_one_center() {
        for seed in 0..20 {
            let mut rng = Stream::new(seed).generator();
            let point = |at: usize| {
                [at % 5, at % 25 / 5]
                    .map(|step| step as f64 + rng.random_range(-0.25..0.25))
                    .to_vec()
            };
            let points: Vec<_> = (0..1000).map(point).collect();
            let nearest = k_means(&points, 25, &mut rng);
            assert_eq!(nearest[..25].iter().collect::<BTreeSet<_>>().len(), 25);
            assert!(nearest.chunks(25).all(|round| round == &nearest[..25]));
        }
    }

    #[test]
    fn identical_points_share_a_cluster() {
        let nearest = k_means(&vec![vec![1.0]; 30], 3, &mut Stream::new(1).generator());
        assert_eq!(nearest, vec![0; 30]);
    }
}
