//! The slant of a skew-normal class (Azzalini & Capitanio 1999). Its size is `sqrt(eta' scale eta)`,
//! which does not depend on the units.

use super::Shaped;
use super::density::Sums;
use crate::component::Collapse;
use crate::component::gaussian::Normal;
use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled, dot};
use std::f64::consts::FRAC_2_PI;

/// In many samples the likelihood rises without end towards a half-normal edge. At this size the
/// edge is as sharp as makes a difference.
const MOST_SLANT: f64 = 100.0;
/// Sizes for start values: one that [`step`] may still reverse, and one that commits itself.
pub const SLIGHT: f64 = 0.9;
pub const CLEAR: f64 = 2.0;
/// The location and a small slant do nearly the same, so full steps in both would go twice too far.
const DAMPING: f64 = 1.4;

/// The size, squared.
pub fn square(class: &Shaped) -> f64 {
    class.normal.covariance.quadratic(&class.shape)
}

pub fn bound(class: &mut Shaped) {
    let factor = MOST_SLANT / square(class).sqrt();
    if factor < 1.0 {
        class.shape.iter_mut().for_each(|value| *value *= factor);
    }
}

pub fn is_at_bound(class: &Shaped) -> bool {
    square(class).sqrt() > 0.99 * MOST_SLANT
}

/// Rejects an edge that is sharper than rounding to a coarse variable's steps would leave it: the
/// class leans on a pile of tied scores.
pub fn check_edge(class: &Shaped, steps: &[f64]) -> Result<(), Collapse> {
    let leans = |&j: &usize| {
        let is_coarse = steps[j] > 0.25 * class.normal.covariance.at(j, j).sqrt();
        is_coarse && (class.shape[j] * steps[j]).powi(2) > 12.0
    };
    (0..steps.len()).find(leans).map_or(Ok(()), |j| Err(Collapse::BelowResolution(j)))
}

/// The mean less the location, as a multiple of `scale eta`.
fn shift_factor(square: f64) -> f64 {
    (FRAC_2_PI / (1.0 + square)).sqrt()
}

/// The mean and variance of `eta' (y - location)`.
pub fn projection(square: f64) -> (f64, f64) {
    let mean = shift_factor(square) * square;
    (mean, square - mean * mean)
}

pub fn moments(class: &Shaped) -> Normal {
    let Shaped { normal, shape } = class;
    let (mut shift, factor) = (shape.clone(), shift_factor(square(class)));
    normal.covariance.multiply(shape, &mut shift);
    // The slant correlates the variables even where the scale matrix is diagonal.
    let mut moments = Normal::new(normal.mean.clone(), Symmetric::zeros(shape.len(), false));
    moments.covariance.assign(&normal.covariance);
    moments.covariance.add_outer(-factor * factor, &shift);
    add_scaled(&mut moments.mean, factor, &shift);
    moments
}

/// The class with these moments whose slant has this direction and size.
pub fn with_moments(mut normal: Normal, direction: &[f64], size: f64) -> Shaped {
    let (mut shift, spread) = (direction.to_vec(), normal.covariance.quadratic(direction));
    if !spread.is_normal() {
        return Shaped { normal, shape: vec![0.0; shift.len()] };
    }
    let (mean, variance) = projection(size * size);
    normal.covariance.multiply(direction, &mut shift);
    let factor = mean / (variance * spread).sqrt();
    add_scaled(&mut normal.mean, -factor, &shift);
    normal.covariance.add_outer(factor * factor, &shift);
    let factor = size / normal.covariance.quadratic(direction).sqrt();
    Shaped { normal, shape: direction.iter().map(|value| factor * value).collect() }
}

/// Third moments of weighted rows, for start values.
pub struct Skewness {
    pub by_variable: Vec<f64>,
    /// The slant's direction, were the rows skew-normal (Móri, Rohatgi & Székely 1993).
    pub direction: Vec<f64>,
}

impl Skewness {
    pub fn new(data: &Data, shares: &[(usize, f64)], moments: &Normal) -> Self {
        let dim = moments.mean.len();
        let mut precision = moments.covariance.clone();
        if precision.invert().is_err() {
            precision.assign_identity(0.0);
        }
        let mut result = Self { by_variable: vec![0.0; dim], direction: vec![0.0; dim] };
        let (mut deviation, mut pull) = (Vec::new(), vec![0.0; dim]);
        for &(row, share) in shares {
            deviation
                .splice(.., data.row(row).zip(&moments.mean).map(|(value, mean)| value - mean));
            data.missing(row).iter().for_each(|&j| deviation[j] = 0.0);
            precision.multiply(&deviation, &mut pull);
            add_scaled(&mut result.direction, share * dot(&deviation, &pull), &pull);
            for (j, (sum, deviation)) in result.by_variable.iter_mut().zip(&deviation).enumerate() {
                *sum += share * (deviation / moments.covariance.at(j, j).sqrt()).powi(3);
            }
        }
        result
    }
}

/// A row's information about the slant, across it and along it, in the units of the scale matrix.
#[derive(Clone, Copy)]
pub struct Curvature {
    across: f64,
    along: f64,
}

impl Curvature {
    /// Bayes & Branco's (2007) approximation.
    pub fn expected(square: f64) -> Self {
        let width = 1.0 + 2.0 * FRAC_2_PI.powi(2) * square;
        Self { across: FRAC_2_PI / width.sqrt(), along: FRAC_2_PI / (width * width.sqrt()) }
    }

    /// Few rows lie near a sharp edge, so a part of the expectation is a floor.
    fn observed(square: f64, (sums, size): &(Sums, f64)) -> Self {
        let expected = Self::expected(square);
        Self {
            across: (sums.extra[0] / size).max(0.5 * expected.across),
            along: (sums.extra[1] / (size * square)).max(0.5 * expected.along),
        }
    }

    /// Completes a class's packed `out`, which holds the normal information times `step`.
    pub fn apply(
        self,
        (scale, slant): (&Symmetric, &[f64]),
        size: f64,
        step: &[f64],
        out: &mut [f64],
        image: &mut [f64],
    ) {
        let (dim, first) = (slant.len(), step.len() - slant.len());
        add_scaled(&mut out[..dim], size * self.across * dot(slant, step), slant);
        out[..dim].iter_mut().for_each(|value| *value *= DAMPING);
        let (step, out) = (&step[first..], &mut out[first..]);
        scale.multiply(slant, image);
        scale.multiply(step, out);
        let along = dot(image, step) / dot(image, slant).max(f64::MIN_POSITIVE);
        add_scaled(out, (self.along / self.across - 1.0) * along, image);
        out.iter_mut().for_each(|value| *value *= DAMPING * size * self.across);
    }
}

/// Scoring steps for the location and the slant, each from its own sums and size. The extra sums
/// are the curvatures across and along the slant, and the rows' skewness along it.
pub fn step(
    [(own, size), pooled]: [&(Sums, f64); 2],
    current: &Shaped,
    next: &mut Shaped,
    image: &mut [f64],
) -> Curvature {
    let (scale, slant) = (&current.normal.covariance, &current.shape);
    let square = square(current).max(f64::MIN_POSITIVE);
    let curvature = Curvature::observed(square, pooled);
    let Curvature { across, along } = curvature;
    scale.multiply(own.location, image);
    let length = (DAMPING * size).recip();
    add_scaled(&mut next.normal.mean, length, image);
    let resisted = across * dot(slant, image) / (1.0 + across * square);
    scale.multiply(slant, image);
    add_scaled(&mut next.normal.mean, -length * resisted, image);

    let (gradient, length) = (pooled.0.shape, (DAMPING * pooled.1).recip());
    let radial = dot(image, gradient) / square;
    // Where few rows hold the slant back, a step may change it by no more than its own size.
    let room = (1.0 + 0.5 * square.sqrt()) / square.sqrt();
    let growth = (length * radial / along).clamp(-room, room.min(MOST_SLANT / square.sqrt() - 1.0));
    for ((next, slant), gradient) in next.shape.iter_mut().zip(slant).zip(gradient) {
        *next = (1.0 + growth) * slant + length * (gradient - radial * slant) / across;
    }
    if square < 1.0 && pooled.0.extra[2] < 0.0 {
        reflect(next, image);
    }
    curvature
}

/// Mirrors a class about its mean. A slant of 0 is always a stationary point, at which a climb from
/// the wrong side would end.
fn reflect(class: &mut Shaped, image: &mut [f64]) {
    class.normal.covariance.multiply(&class.shape, image);
    let factor = 2.0 * shift_factor(square(class));
    add_scaled(&mut class.normal.mean, factor, image);
    class.shape.iter_mut().for_each(|value| *value = -*value);
}
