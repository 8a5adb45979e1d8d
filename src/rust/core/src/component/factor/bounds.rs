//! Keeps the covariance of the residuals and factors positive definite.
//!
//! For any direction `v`, `v' S v >= floor` is linear in the parameters. A step that would cross
//! the boundary is solved again under those cuts, and what they miss is repaired.

use super::specification::{Block, Specification};
use crate::linalg::{Symmetric, eigen};
use crate::spec::Table;

/// The least variance in any direction, in units of the nodes' own.
pub const FLOOR: f64 = 1e-6;

/// A linear function of the parameters that must rise by `shortfall`.
pub struct Cut {
    pub slopes: Vec<(usize, f64)>,
    pub shortfall: f64,
}

/// The blocks of `S` in every class.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub model: &'a Specification,
    pub table: &'a Table,
    /// A standard deviation that is typical of each node.
    pub units: &'a [f64],
}

impl<'a> Bounds<'a> {
    fn blocks(self) -> impl Iterator<Item = (usize, &'a Block)> {
        let classes = 0..if self.model.is_shared { 1 } else { self.table.class_count() };
        classes.flat_map(move |class| self.model.blocks.iter().map(move |block| (class, block)))
    }

    fn unit(self, block: &Block, i: usize, j: usize) -> f64 {
        self.units[block.nodes[i]] * self.units[block.nodes[j]]
    }

    /// A block's least variance and its direction, if that is below `least`.
    fn thinnest(
        self,
        (class, block): (usize, &Block),
        free: &[f64],
        least: f64,
    ) -> Option<(f64, Vec<f64>)> {
        let scaled = |&(slot, i, j): &(usize, usize, usize)| {
            self.table.value(class, slot, free) / self.unit(block, i, j)
        };
        let dim = block.nodes.len();
        if dim == 1 {
            let variance = scaled(&block.entries[0]);
            return (variance < least).then(|| (variance, vec![1.0]));
        }
        let mut margin = Symmetric::zeros(dim, false);
        block.entries.iter().for_each(|entry| margin.set(entry.1, entry.2, scaled(entry)));
        (0..dim).for_each(|j| margin.set(j, j, margin.at(j, j) - least));
        margin.clone().invert().err()?;
        let (mut axes, values) = eigen::decompose(dim, margin.values());
        Some((values[dim - 1] + least, axes.split_off((dim - 1) * dim)))
    }

    /// The nodes, by class, that have a part in a direction with less variance than `least`.
    pub fn thin_nodes(self, free: &[f64], least: f64) -> Vec<(usize, usize)> {
        let mut nodes = Vec::new();
        for (class, block) in self.blocks() {
            let Some((_, direction)) = self.thinnest((class, block), free, least) else { continue };
            let involved =
                block.nodes.iter().zip(direction).filter(|(_, weight)| weight.abs() > 0.01);
            nodes.extend(involved.map(|(&node, _)| (class, node)));
        }
        nodes
    }

    pub fn cuts(self, free: &[f64]) -> Vec<Cut> {
        let cut = |(class, block): (usize, &Block)| {
            let (variance, direction) = self.thinnest((class, block), free, 0.99 * FLOOR)?;
            let slope = |&(slot, i, j): &(usize, usize, usize)| {
                let weight = direction[i] * direction[j] * if i == j { 1.0 } else { 2.0 };
                Some((self.table.parameters(class)[slot]?, weight / self.unit(block, i, j)))
            };
            let slopes: Vec<_> = block.entries.iter().filter_map(slope).collect();
            slopes
                .iter()
                .any(|slope| slope.1 != 0.0)
                .then_some(Cut { slopes, shortfall: FLOOR - variance })
        };
        self.blocks().filter_map(cut).collect()
    }

    /// Raises the free variances of each block that is too thin or, failing that, shrinks its
    /// free covariances.
    pub fn repair(self, free: &mut [f64]) {
        for (class, block) in self.blocks() {
            let parameter = |slot: usize| self.table.parameters(class)[slot];
            for _ in 0..8 {
                let Some((variance, _)) = self.thinnest((class, block), free, 0.99 * FLOOR) else {
                    break;
                };
                let variances = || block.entries.iter().filter(|(_, i, j)| i == j);
                let can_raise = variances().all(|&(slot, ..)| parameter(slot).is_some());
                for &(slot, i, j) in &block.entries {
                    let Some(parameter) = parameter(slot) else { continue };
                    if i == j {
                        free[parameter] += (FLOOR - variance) * self.unit(block, i, j);
                    } else if !can_raise {
                        free[parameter] /= 1.0 + FLOOR - variance;
                    }
                }
            }
        }
    }
}
