//! The likelihood of [`super::conditioning`] for a covariance of a few factors. All that one
//! variable tells the next is the factors' mean and covariance, so the work is linear in the variables.

use super::site::{self, Cell, Kinds, Product, Pull, SITE_LENGTH, Site};
use crate::simd::gaps::entry_count;
use crate::simd::{Tile, add, combine, dot, mul, mul_add, splat, sub};
use pulp::Simd;

#[derive(Clone)]
pub struct Filter {
    pub(super) count: usize,
    pub mean: Vec<f64>,
    /// By variable.
    pub loadings: Vec<f64>,
    pub unique_variances: Vec<f64>,
}

/// The length of the factors' mean and the lower triangle of their covariance.
#[inline(always)]
fn state_length(count: usize) -> usize {
    count + entry_count(count)
}

/// Row `a` of a symmetric matrix, of which `triangle` is the lower half, times a vector.
#[inline(always)]
fn row_times<S: Simd>(simd: S, triangle: &[Tile<S>], a: usize, vector: &[Tile<S>]) -> Tile<S> {
    let mut sum = splat(simd, 0.0);
    for (b, &own) in vector.iter().enumerate() {
        sum = mul_add(simd, triangle[entry_count(a.max(b)) + a.min(b)], own, sum);
    }
    sum
}

/// Moves the factors' mean by `slope * gain` and their covariance by `change * gain gain'`.
#[inline(always)]
fn update<S: Simd>(
    simd: S,
    state: &mut [Tile<S>],
    gain: &[Tile<S>],
    [slope, change]: [Tile<S>; 2],
) {
    let (mean, covariance) = state.split_at_mut(gain.len());
    for (a, (mean, &own)) in mean.iter_mut().zip(gain).enumerate() {
        *mean = mul_add(simd, slope, own, *mean);
        let scaled = mul(simd, change, own);
        for (entry, &other) in covariance[entry_count(a)..][..=a].iter_mut().zip(gain) {
            *entry = mul_add(simd, scaled, other, *entry);
        }
    }
}

impl Filter {
    pub fn new(dim: usize, count: usize) -> Self {
        let (mean, loadings) = (vec![0.0; dim], vec![0.0; dim * count]);
        Self { count, unique_variances: mean.clone(), mean, loadings }
    }

    /// The number of factors. Loops unroll where `COUNT` gives it, and is not 0.
    #[inline(always)]
    fn known<const COUNT: usize>(&self) -> usize {
        if COUNT == 0 { self.count } else { COUNT }
    }

    /// The last state, each variable's covariances with the factors, and the sites.
    pub fn tape_length(&self) -> usize {
        state_length(self.count) + self.mean.len() * (self.count + SITE_LENGTH)
    }

    pub fn work_length(&self) -> usize {
        2 * state_length(self.count) + self.count
    }

    /// The weight, and the gradient in the mean, the loadings and the unique variances.
    pub fn sum_count(&self) -> usize {
        1 + self.mean.len() * (self.count + 2)
    }

    #[inline(always)]
    pub fn forward<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        (cells, kinds): (&[Cell<Tile<S>>], &[Kinds]),
        tape: &mut [Tile<S>],
        _work: &mut [Tile<S>],
    ) -> Tile<S> {
        let (count, zero) = (self.known::<COUNT>(), splat(simd, 0.0));
        let (state, tape) = tape.split_at_mut(state_length(count));
        let (gains, sites) = tape.split_at_mut(self.loadings.len());
        let sites: &mut [Site<Tile<S>>] = bytemuck::cast_slice_mut(sites);
        state.fill(zero);
        for a in 0..count {
            state[count + entry_count(a) + a] = splat(simd, 1.0);
        }
        let mut product = Product::new(simd, zero);
        for (j, (gain, loadings)) in
            gains.chunks_exact_mut(count).zip(self.loadings.chunks_exact(count)).enumerate()
        {
            for (a, gain) in gain.iter_mut().enumerate() {
                *gain = splat(simd, 0.0);
                for (b, &loading) in loadings.iter().enumerate() {
                    let entry = state[count + entry_count(a.max(b)) + a.min(b)];
                    *gain = mul_add(simd, entry, splat(simd, loading), *gain);
                }
            }
            let mean = add(simd, splat(simd, self.mean[j]), combine(simd, loadings, state));
            let variance =
                add(simd, splat(simd, self.unique_variances[j]), combine(simd, loadings, gain));
            sites[j] = site::observe(simd, (cells[j], kinds[j]), [mean, variance], &mut product);
            update(simd, state, gain, [sites[j].slope, sub(simd, zero, sites[j].precision)]);
        }
        product.log(simd)
    }

    /// Adds `weight` times the derivatives of [`Self::forward`] to `sums` and `pulls`.
    #[inline(always)]
    pub fn backward<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        (cells, kinds): (&[Cell<Tile<S>>], &[Kinds]),
        (tape, weight): (&[Tile<S>], Tile<S>),
        work: &mut [Tile<S>],
        (sums, pulls): (&mut [Tile<S>], &mut [Pull<Tile<S>>]),
    ) {
        let (count, dim, zero) = (self.known::<COUNT>(), self.mean.len(), splat(simd, 0.0));
        let (last, tape) = tape.split_at(state_length(count));
        let (gains, sites) = tape.split_at(self.loadings.len());
        let sites: &[Site<Tile<S>>] = bytemuck::cast_slice(sites);
        let (state, work) = work.split_at_mut(state_length(count));
        let (by_state, by_gain) =
            work[..state_length(count) + count].split_at_mut(state_length(count));
        state.copy_from_slice(last);
        by_state.fill(zero);
        let (by_factors, by_covariance) = by_state.split_at_mut(count);
        sums[0] = add(simd, sums[0], weight);
        for j in (0..dim).rev() {
            let (gain, loadings) =
                (&gains[j * count..][..count], &self.loadings[j * count..][..count]);
            let site = sites[j];
            update(simd, state, gain, [sub(simd, zero, site.slope), site.precision]);
            for (a, image) in by_gain.iter_mut().enumerate() {
                *image = row_times(simd, by_covariance, a, gain);
            }
            let later = [dot(simd, by_factors, gain), sub(simd, zero, dot(simd, by_gain, gain))];
            let [by_mean, by_variance] = site::differentiate(
                simd,
                site,
                (cells[j].kind, kinds[j]),
                later,
                (weight, &mut pulls[j]),
            );
            let narrowing = mul(simd, site.precision, splat(simd, -2.0));
            for ((own, by_factor), &loading) in
                by_gain.iter_mut().zip(by_factors.iter_mut()).zip(loadings)
            {
                let direct = mul_add(simd, site.slope, *by_factor, mul(simd, narrowing, *own));
                *own = mul_add(simd, by_variance, splat(simd, loading), direct);
                *by_factor = mul_add(simd, by_mean, splat(simd, loading), *by_factor);
            }
            for a in 0..count {
                for (b, entry) in by_covariance[entry_count(a)..][..=a].iter_mut().enumerate() {
                    let half = mul_add(simd, by_gain[a], splat(simd, 0.5 * loadings[b]), *entry);
                    *entry = mul_add(simd, by_gain[b], splat(simd, 0.5 * loadings[a]), half);
                }
                let through_gain = row_times(simd, &state[count..], a, by_gain);
                let own = mul_add(
                    simd,
                    by_mean,
                    state[a],
                    mul_add(simd, by_variance, gain[a], through_gain),
                );
                let sum = &mut sums[1 + dim + j * count + a];
                *sum = mul_add(simd, weight, own, *sum);
            }
            sums[1 + j] = mul_add(simd, weight, by_mean, sums[1 + j]);
            let sum = &mut sums[1 + dim * (1 + count) + j];
            *sum = mul_add(simd, weight, by_variance, *sum);
        }
    }
}
