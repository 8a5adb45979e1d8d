//! Covariances of a few factors: `D (c^2 L L' + U^2) D`, where the classes share the loadings `L`
//! and the unique standard deviations `U`, and each may have its own scales `D` and `c`.

use super::shape::{Kind, Shape};
use crate::component::Collapse;
use crate::latent::Filter;
use crate::linalg::{Symmetric, add_scaled, dot, eigen};

/// Keeps the matrix invertible where a factor is one of the variables.
const LEAST_UNIQUE: f64 = 1e-7;
/// Stands in for the information of a factor that is all but absent.
const RIDGE: f64 = 0.1;

/// A class's coordinates are the loadings by variable, the unique standard deviations, and the
/// logarithms of its scales, with that of the factors last.
#[derive(Clone, Copy)]
pub struct Factors {
    pub dim: usize,
    pub count: usize,
}

impl Factors {
    pub fn length(self) -> usize {
        self.dim * (self.count + 2) + 1
    }

    pub fn first_scale(self) -> usize {
        self.dim * (self.count + 1)
    }

    pub fn parameter_count(self) -> usize {
        self.first_scale() - self.count * (self.count - 1) / 2
    }

    pub fn factor_scale(self) -> usize {
        self.length() - 1
    }

    fn loadings(self, own: &[f64], j: usize) -> &[f64] {
        &own[j * self.count..][..self.count]
    }

    /// The covariance of a class, or with `is_scaled` off, that which all share.
    pub fn imply(self, own: &[f64], is_scaled: bool, out: &mut Symmetric) {
        let (uniques, logs) = own[self.dim * self.count..].split_at(self.dim);
        let common = if is_scaled { (2.0 * logs[self.dim]).exp() } else { 1.0 };
        for i in 0..self.dim {
            for j in 0..=i {
                let unique = if i == j { uniques[i].powi(2) + LEAST_UNIQUE } else { 0.0 };
                let log = if is_scaled { logs[i] + logs[j] } else { 0.0 };
                let scale = if log == 0.0 { 1.0 } else { log.exp() };
                out.set(
                    i,
                    j,
                    scale * (common * dot(self.loadings(own, i), self.loadings(own, j)) + unique),
                );
            }
        }
    }

    /// Gives a filter a class's mean and `ratio` times its covariance.
    pub fn write(self, own: &[f64], (mean, ratio): (&[f64], f64), filter: &mut Filter) {
        filter.mean.copy_from_slice(mean);
        let common = own[self.factor_scale()].exp();
        for (j, loadings) in filter.loadings.chunks_exact_mut(self.count).enumerate() {
            let scale = ratio.sqrt() * own[self.first_scale() + j].exp();
            loadings
                .iter_mut()
                .zip(self.loadings(own, j))
                .for_each(|(out, own)| *out = common * scale * own);
            filter.unique_variances[j] =
                scale * scale * (own[self.dim * self.count + j].powi(2) + LEAST_UNIQUE);
        }
    }

    /// Adds the gradient in a class's coordinates, from that in a filter's loadings and unique variances.
    pub fn add_filter_gradient(self, own: &[f64], ratio: f64, slopes: &[f64], out: &mut [f64]) {
        let common = own[self.factor_scale()].exp();
        for j in 0..self.dim {
            let (scale, at) =
                (ratio.sqrt() * own[self.first_scale() + j].exp(), self.dim * self.count + j);
            add_scaled(
                &mut out[j * self.count..][..self.count],
                common * scale,
                self.loadings(slopes, j),
            );
            let of_common = common * scale * dot(self.loadings(slopes, j), self.loadings(own, j));
            let of_unique = 2.0 * scale * scale * slopes[at];
            out[at] += of_unique * own[at];
            out[self.first_scale() + j] += of_common + of_unique * (own[at].powi(2) + LEAST_UNIQUE);
            out[self.factor_scale()] += of_common;
        }
    }

    /// What one row says about the log of the factors' scale.
    pub fn scale_information(self, own: &[f64], precision: &Symmetric) -> f64 {
        let mut filter = Filter::new(self.dim, self.count);
        self.write(own, (&own[..self.dim], 1.0), &mut filter);
        let strength = self.cross(&filter.loadings, &self.times(precision, &filter.loadings));
        2.0 * dot(&strength, &strength) + 0.02
    }

    /// Coordinates close to a covariance, from Joreskog's (1967) start for the unique variances.
    pub fn approximate(self, covariance: &Symmetric) -> Result<Vec<f64>, Collapse> {
        let Self { dim, count } = self;
        let mut precision = covariance.clone();
        precision.invert().map_err(Collapse::Singular)?;
        let share = 1.0 - 0.5 * count as f64 / dim as f64;
        let roots: Vec<f64> = (0..dim).map(|j| (share / precision.at(j, j)).sqrt()).collect();
        let entry = |at: usize| covariance.values()[at] / (roots[at / dim] * roots[at % dim]);
        let scaled: Vec<f64> = (0..dim * dim).map(entry).collect();
        let (axes, values) = eigen::decompose(dim, &scaled);
        let noise = values[count..].iter().sum::<f64>() / (dim - count) as f64;
        let mut own = vec![0.0; self.length()];
        for j in 0..dim {
            for factor in 0..count {
                let size = (values[factor] - noise).max(0.05).sqrt();
                own[j * count + factor] = roots[j] * axes[factor * dim + j] * size;
            }
            let common = dot(self.loadings(&own, j), self.loadings(&own, j));
            let variance = covariance.at(j, j);
            own[dim * count + j] = (variance - common).max(0.02 * variance).sqrt();
        }
        Ok(own)
    }

    /// Makes the classes share all but the scales that `shape` gives them. `shares` sum to 1.
    pub fn tie(self, classes: &mut [&mut Vec<f64>], shares: &[f64], shape: &Shape) {
        let (first, class_count) = (self.first_scale(), classes.len() as f64);
        let mut pooled = classes[0].clone();
        if classes.iter().any(|own| **own != pooled) {
            pooled.fill(0.0);
            classes
                .iter()
                .zip(shares)
                .for_each(|(own, &share)| add_scaled(&mut pooled, share, own));
        }
        let mut offsets = pooled.split_off(first);
        for own in classes.iter_mut() {
            let logs = &mut own[first..];
            add_scaled(logs, -1.0, &offsets);
            let tied = || (0..self.dim).filter(|&j| !shape.has(Kind::Spread, j));
            let volume = match shape.has(Kind::Volume, 0) {
                true => tied().map(|j| logs[j]).sum::<f64>() / tied().count() as f64,
                false => 0.0,
            };
            tied().for_each(|j| logs[j] = volume);
            logs[self.dim] *= f64::from(shape.has(Kind::FactorVolume, 0));
        }
        // A plain mean of 0, unlike a weighted one, survives extrapolation.
        for (j, offset) in offsets.iter_mut().enumerate() {
            let mean = classes.iter().map(|own| own[first + j]).sum::<f64>() / class_count;
            classes.iter_mut().for_each(|own| own[first + j] -= mean);
            let scale = (*offset + mean).exp();
            let (loadings, uniques) = pooled.split_at_mut(self.dim * self.count);
            let scaled =
                if j < self.dim { &mut loadings[j * self.count..][..self.count] } else { loadings };
            scaled.iter_mut().chain(uniques.get_mut(j)).for_each(|value| *value *= scale);
        }
        classes.iter_mut().for_each(|own| own[..first].copy_from_slice(&pooled));
    }

    /// Adds the gradient in a class's coordinates, from that in its covariance.
    pub fn add_gradient(
        self,
        own: &[f64],
        covariance: &Symmetric,
        slopes: &Symmetric,
        out: &mut [f64],
    ) {
        let (Self { dim, count }, first) = (self, self.first_scale());
        let common = (2.0 * own[self.factor_scale()]).exp();
        for i in 0..dim {
            for j in 0..dim {
                let log = own[first + i] + own[first + j];
                let slope = 2.0 * slopes.at(i, j) * if log == 0.0 { 1.0 } else { log.exp() };
                add_scaled(&mut out[i * count..][..count], common * slope, self.loadings(own, j));
                if i == j {
                    out[dim * count + i] += slope * own[dim * count + i];
                }
            }
            out[first + i] += 2.0 * dot(slopes.row(i), covariance.row(i));
        }
        out[self.factor_scale()] = dot(&own[..dim * count], out);
    }

    /// A scoring step for the shared coordinates, from their gradient for each row. It leaves out
    /// how the loadings and the unique variances bear on each other.
    pub fn step(self, own: &mut [f64], gradient: &[f64]) -> Result<(), Collapse> {
        let Self { dim, count } = self;
        let mut covariance = Symmetric::zeros(dim, false);
        self.imply(own, false, &mut covariance);
        let mut precision = covariance.clone();
        precision.invert().map_err(Collapse::Singular)?;
        let loadings = &own[..dim * count];
        let mut strength =
            Symmetric::new(count, self.cross(loadings, &self.times(&precision, loadings)));
        (0..count).for_each(|a| strength.set(a, a, strength.at(a, a) + RIDGE));
        strength.invert().map_err(Collapse::Singular)?;
        let per_strength = |rows: &[f64]| {
            let mut out = vec![0.0; rows.len()];
            let pairs = rows.chunks(count).zip(out.chunks_mut(count));
            pairs.for_each(|(row, out)| strength.multiply(row, out));
            out
        };
        let slopes = per_strength(&gradient[..dim * count]);
        let (mut change, along) = (self.times(&covariance, &slopes), self.cross(loadings, &slopes));
        for (change, row) in change.chunks_mut(count).zip(per_strength(loadings).chunks(count)) {
            row.iter().zip(along.chunks(count)).for_each(|(weight, along)| {
                add_scaled(change, -0.5 * weight, along);
            });
        }
        add_scaled(own, 1.0, &change);
        for j in 0..dim {
            let (root, at) = (own[dim * count + j], dim * count + j);
            let relative = gradient[at] / (root.powi(3) * precision.at(j, j).powi(2));
            own[at] *=
                if relative.is_nan() { 1.0 } else { (1.0 + relative).clamp(0.25, 4.0).sqrt() };
        }
        Ok(())
    }

    /// `matrix rows`, where `rows` is variables by factors.
    fn times(self, matrix: &Symmetric, rows: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; rows.len()];
        for (i, out) in out.chunks_mut(self.count).enumerate() {
            let pairs = matrix.row(i).iter().zip(rows.chunks(self.count));
            pairs.for_each(|(&entry, row)| add_scaled(out, entry, row));
        }
        out
    }

    /// `a' b`
    fn cross(self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.count * self.count];
        for (a, b) in a.chunks(self.count).zip(b.chunks(self.count)) {
            out.chunks_mut(self.count).zip(a).for_each(|(out, &a)| add_scaled(out, a, b));
        }
        out
    }
}
