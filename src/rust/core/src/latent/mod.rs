//! The normal scale behind recorded values. `docs/methods-auto.md` has the formulas.
//!
//! A [`Recording`] says which interval a value stands for, a [`Warp`] bends the scale, and
//! a [`Kernel`] gives the probability of a row's intervals.

mod conditioning;
mod filter;
mod recording;
mod site;
mod warp;

pub use conditioning::{Conditioned, Layout};
pub use filter::Filter;
pub use recording::{End, Recording};
pub use site::{Cell, Kinds, Pull};
pub use warp::{Knots, Place, Segment, WARP_TERMS, Warp};

use crate::simd::{Tile, apart};
use pulp::Simd;

const WORK_PER_SITE: usize = 100;

macro_rules! for_kernel {
    ($kernel:expr, $method:ident($simd:ident, $($argument:expr),*)) => {
        match $kernel {
            Kernel::Dense(own) => apart($simd, #[inline(always)] || own.$method($simd, $($argument),*)),
            Kernel::Factored(own) => match own.count {
                1 => apart($simd, #[inline(always)] || own.$method::<S, 1>($simd, $($argument),*)),
                2 => apart($simd, #[inline(always)] || own.$method::<S, 2>($simd, $($argument),*)),
                3 => apart($simd, #[inline(always)] || own.$method::<S, 3>($simd, $($argument),*)),
                4 => apart($simd, #[inline(always)] || own.$method::<S, 4>($simd, $($argument),*)),
                5 => apart($simd, #[inline(always)] || own.$method::<S, 5>($simd, $($argument),*)),
                6 => apart($simd, #[inline(always)] || own.$method::<S, 6>($simd, $($argument),*)),
                7 => apart($simd, #[inline(always)] || own.$method::<S, 7>($simd, $($argument),*)),
                8 => apart($simd, #[inline(always)] || own.$method::<S, 8>($simd, $($argument),*)),
                _ => apart($simd, #[inline(always)] || own.$method::<S, 0>($simd, $($argument),*)),
            },
        }
    };
}

/// A normal, ready to give the likelihood of rows. Both kinds give the same values.
#[derive(Clone)]
pub enum Kernel {
    Dense(Conditioned),
    Factored(Filter),
}

impl Kernel {
    /// Whichever takes fewer operations, for a covariance that may be of this many `factors`.
    pub fn new(layout: Layout, factors: Option<usize>) -> Self {
        let dense = Self::Dense(Conditioned::new(layout));
        let factored = factors.map(|count| Self::Factored(Filter::new(layout.dim, count)));
        factored.filter(|own| own.work() < dense.work()).unwrap_or(dense)
    }

    /// What a row costs, forward and backward, roughly in pairs of multiply-adds.
    pub fn work(&self) -> usize {
        match self {
            Self::Dense(Conditioned { layout: Layout { dim, exact, is_diagonal }, .. }) => {
                let algebra =
                    if *is_diagonal { 6 * dim } else { (dim - exact).pow(3) + 2 * dim * dim };
                (algebra + WORK_PER_SITE * (dim - exact)) / 2
            }
            Self::Factored(own) => {
                own.mean.len() * (own.count * (4 * own.count + 10) + WORK_PER_SITE) / 2
            }
        }
    }

    /// The tiles that [`Self::forward`] leaves for [`Self::backward`], those that both need
    /// besides, and the sums over rows, which begin with the weight and the gradient in the mean.
    pub fn lengths(&self) -> [usize; 3] {
        match self {
            Self::Dense(Conditioned { layout, .. }) => {
                [layout.tape_length(), layout.work_length(), layout.sum_count()]
            }
            Self::Factored(own) => [own.tape_length(), own.work_length(), own.sum_count()],
        }
    }

    /// The log-likelihood of a tile of rows.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        cells: (&[Cell<Tile<S>>], &[Kinds]),
        tape: &mut [Tile<S>],
        work: &mut [Tile<S>],
    ) -> Tile<S> {
        for_kernel!(self, forward(simd, cells, tape, work))
    }

    /// Adds a weight times the derivatives of [`Self::forward`] to the sums and the pulls.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        cells: (&[Cell<Tile<S>>], &[Kinds]),
        weighted_tape: (&[Tile<S>], Tile<S>),
        work: &mut [Tile<S>],
        out: (&mut [Tile<S>], &mut [Pull<Tile<S>>]),
    ) {
        for_kernel!(self, backward(simd, cells, weighted_tape, work, out))
    }
}
