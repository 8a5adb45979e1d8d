//! k-means, for the one start that suits compact classes best.

use crate::random::{Generator, draw_weighted};

const LLOYD_STEPS: usize = 6;
/// A move must lower the sum of squares by this share.
const LEAST_GAIN: f64 = 5e-4;

/// Points as columns, so that distances to all of them take vector instructions.
pub struct Points {
    columns: Vec<Vec<f64>>,
}

struct Partition {
    centers: Vec<Vec<f64>>,
    nearest: Vec<usize>,
    /// Each cluster's sum of squared distances, and what the total would gain without its centre.
    spreads: Vec<f64>,
    uses: Vec<f64>,
}

impl Points {
    pub fn new(dim: usize, rows: impl Iterator<Item = impl Iterator<Item = f64>>) -> Self {
        let mut columns = vec![Vec::new(); dim];
        rows.for_each(|row| columns.iter_mut().zip(row).for_each(|(column, x)| column.push(x)));
        Self { columns }
    }

    fn count(&self) -> usize {
        self.columns[0].len()
    }

    fn point(&self, at: usize) -> Vec<f64> {
        self.columns.iter().map(|column| column[at]).collect()
    }

    #[inline(always)]
    fn squared_distances(&self, center: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count()];
        for (column, at) in self.columns.iter().zip(center) {
            sums.iter_mut().zip(column).for_each(|(sum, x)| *sum += (x - at) * (x - at));
        }
        sums
    }

    /// Points that lie far apart, each the best of `trials` draws: k-means++ (Arthur &
    /// Vassilvitskii 2007).
    pub fn seeds(&self, count: usize, trials: u32, rng: &mut Generator) -> Vec<usize> {
        let mut seeds = Vec::new();
        let mut nearest = vec![f64::MAX / self.count() as f64; self.count()];
        for _ in 0..count {
            let trial = |_| {
                let seed = draw_weighted(&nearest, rng);
                let mut closer = self.squared_distances(&self.point(seed));
                closer.iter_mut().zip(&nearest).for_each(|(new, known)| *new = new.min(*known));
                (total(&closer), seed, closer)
            };
            if let Some((_, seed, closer)) =
                (0..trials).map(trial).min_by(|a, b| a.0.total_cmp(&b.0))
            {
                seeds.push(seed);
                nearest = closer;
            }
        }
        seeds
    }

    /// Each point's cluster. Lloyd's steps often leave two centres in one clump and one across two,
    /// so one of the least useful centres moves to one of the widest clusters for as long as that helps.
    pub fn k_means(&self, count: usize, rng: &mut Generator) -> Vec<usize> {
        let seeds = self.seeds(count, 2 + count.ilog2(), rng);
        let mut best = self.settle(seeds.into_iter().map(|seed| self.point(seed)).collect());
        let mut failures = 0;
        while failures <= count / 4 {
            let ranked = |key: &dyn Fn(usize) -> f64| {
                let mut order: Vec<usize> = (0..count).collect();
                order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
                order
            };
            let idle = ranked(&|k| best.uses[k])[0];
            let wide = ranked(&|k| -best.spreads[k])[failures / 2];
            let is_inside: Vec<f64> = best.nearest.iter().map(|&k| f64::from(k == wide)).collect();
            // Next to the cluster's own centre, it takes half of the points.
            let towards =
                self.point(draw_weighted(&is_inside, rng)).into_iter().zip(&best.centers[wide]);
            let mut centers = best.centers.clone();
            centers[idle] = towards.map(|(x, center)| center + 0.01 * (x - center)).collect();
            let trial = self.settle(centers);
            if total(&trial.spreads) < (1.0 - LEAST_GAIN) * total(&best.spreads) {
                best = trial;
            } else {
                failures += 1;
            }
        }
        best.nearest
    }

    fn settle(&self, centers: Vec<Vec<f64>>) -> Partition {
        let mut partition = self.assign(centers);
        for _ in 1..LLOYD_STEPS {
            let Partition { mut centers, nearest, .. } = partition;
            let mut sizes = vec![0.0; centers.len()];
            for (at, &k) in nearest.iter().enumerate() {
                sizes[k] += 1.0;
                let share = 1.0 / sizes[k];
                let pairs = centers[k].iter_mut().zip(&self.columns);
                pairs.for_each(|(center, column)| *center += share * (column[at] - *center));
            }
            partition = self.assign(centers);
        }
        partition
    }

    fn assign(&self, centers: Vec<Vec<f64>>) -> Partition {
        let mut nearest = vec![0; self.count()];
        let (mut least, mut second) = (vec![f64::MAX; self.count()], vec![f64::MAX; self.count()]);
        crate::simd::arch().dispatch(
            #[inline(always)]
            || {
                for (k, center) in centers.iter().enumerate() {
                    let known = nearest.iter_mut().zip(&mut least).zip(&mut second);
                    for (((nearest, least), second), distance) in
                        known.zip(self.squared_distances(center))
                    {
                        let is_nearer = distance < *least;
                        *second = second.min(if is_nearer { *least } else { distance });
                        (*nearest, *least) =
                            if is_nearer { (k, distance) } else { (*nearest, *least) };
                    }
                }
            },
        );
        let (mut spreads, mut uses) = (vec![0.0; centers.len()], vec![0.0; centers.len()]);
        for ((&k, least), second) in nearest.iter().zip(least).zip(second) {
            spreads[k] += least;
            uses[k] += second - least;
        }
        Partition { centers, nearest, spreads, uses }
    }
}

fn total(values: &[f64]) -> f64 {
    values.iter().sum()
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
                    .into_iter()
            };
            let nearest = Points::new(2, (0..1000).map(point)).k_means(25, &mut rng);
            assert_eq!(nearest[..25].iter().collect::<BTreeSet<_>>().len(), 25);
            assert!(nearest.chunks(25).all(|round| round == &nearest[..25]));
        }
    }

    #[test]
    fn identical_points_share_a_cluster() {
        let points = Points::new(1, (0..30).map(|_| std::iter::once(1.0)));
        let nearest = points.k_means(3, &mut Stream::new(1).generator());
        assert_eq!(nearest, vec![0; 30]);
    }
}
