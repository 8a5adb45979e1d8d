//! A factor model as a graph, apart from any data (McArdle & McDonald 1984).
//!
//! The nodes are the indicators and then the factors. They follow `v = A v + G z + e`, where `z`
//! is 1 and the given columns, and `e` is normal with covariance `S`.

use crate::spec::Table;

/// An entry of one of the model's matrices that is not simply zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// In `A`: a loading, or a regression on another node.
    Path { to: usize, from: usize },
    /// In `G`: an intercept for column 0, and otherwise a covariate's slope.
    Effect { to: usize, column: usize },
    /// In `S`.
    Covariance(usize, usize),
}

impl Slot {
    pub fn is_intercept(self) -> bool {
        matches!(self, Self::Effect { column: 0, .. })
    }

    /// The node whose equation the slot is in; for a covariance, the first of the two.
    pub fn target(self) -> usize {
        let (Self::Path { to, .. } | Self::Effect { to, .. } | Self::Covariance(to, _)) = self;
        to
    }

    /// The other node, if there is one.
    pub fn source(self) -> Option<usize> {
        match self {
            Self::Path { from, .. } | Self::Covariance(_, from) => Some(from),
            Self::Effect { .. } => None,
        }
    }

    /// Whether the slot's value changes sign when the factor does.
    pub fn turns_with(self, factor: usize) -> bool {
        (self.target() == factor) != (self.source() == Some(factor))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Estimator {
    MaximumLikelihood,
    LeastSquares,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub estimator: Estimator,
    /// Whether `S` is kept positive definite.
    pub is_bounded: bool,
    /// Whether the classes are known groups, whose sizes are not part of the likelihood.
    pub is_grouped: bool,
    pub is_numbered: bool,
}

/// A slot's derivative of the indicators' covariance: `half * (a b' + b a')` for two columns of
/// [`super::implied::Shape::basis`].
#[derive(Clone, Copy)]
pub(super) struct Dyad {
    pub slot: usize,
    pub a: usize,
    pub b: usize,
    pub half: f64,
}

/// Nodes whose residuals covary with each other and with no others.
pub(super) struct Block {
    pub nodes: Vec<usize>,
    /// Each slot, with its row and column within the block.
    pub entries: Vec<(usize, usize, usize)>,
}

pub struct Specification {
    pub indicators: usize,
    pub nodes: usize,
    pub given: usize,
    pub slots: Vec<Slot>,
    pub options: Options,
    /// One for each class count.
    pub tables: Vec<Table>,
    /// `(slot, to, from)`, with the paths out of a node before those into it.
    pub(super) paths: Vec<(usize, usize, usize)>,
    /// The nodes that paths leave, those nearest the indicators first.
    pub(super) sources: Vec<usize>,
    pub(super) dyads: Vec<Dyad>,
    pub(super) blocks: Vec<Block>,
    /// Whether classes differ in nothing but intercepts.
    pub(super) is_shared: bool,
}

impl Specification {
    /// The paths must have no cycle, and every node must have a slot for its variance.
    pub fn new(
        [indicators, nodes, given]: [usize; 3],
        slots: Vec<Slot>,
        tables: Vec<Table>,
        options: Options,
    ) -> Self {
        let paths = ordered_paths(&slots, nodes);
        let mut sources: Vec<usize> = paths.iter().map(|&(_, _, from)| from).collect();
        sources.dedup();
        let dyad = |(slot, kind): (usize, &Slot)| match *kind {
            Slot::Path { to, from } => {
                let b = nodes + sources.iter().position(|&source| source == from)?;
                Some(Dyad { slot, a: to, b, half: 1.0 })
            }
            Slot::Covariance(a, b) => {
                Some(Dyad { slot, a, b, half: if a == b { 0.5 } else { 1.0 } })
            }
            Slot::Effect { .. } => None,
        };
        let varies = |slot: usize| tables.iter().any(|table| table.varies(slot));
        Self {
            dyads: slots.iter().enumerate().filter_map(dyad).collect(),
            blocks: blocks(&slots, nodes, &tables),
            is_shared: (0..slots.len()).all(|slot| slots[slot].is_intercept() || !varies(slot)),
            indicators,
            nodes,
            given,
            slots,
            options,
            tables,
            paths,
            sources,
        }
    }

    pub fn table(&self, class_count: usize) -> &Table {
        let table = self.tables.iter().find(|table| table.class_count() == class_count);
        table.expect("a table for every class count")
    }
}

fn ordered_paths(slots: &[Slot], nodes: usize) -> Vec<(usize, usize, usize)> {
    let path = |(slot, kind): (usize, &Slot)| match *kind {
        Slot::Path { to, from } => Some((slot, to, from)),
        _ => None,
    };
    let mut paths: Vec<_> = slots.iter().enumerate().filter_map(path).collect();
    let mut heights = vec![0; nodes];
    for _ in 0..nodes {
        paths.iter().for_each(|&(_, to, from)| heights[from] = heights[from].max(heights[to] + 1));
    }
    paths.sort_by_key(|&(_, _, from)| (heights[from], from));
    paths
}

fn blocks(slots: &[Slot], nodes: usize, tables: &[Table]) -> Vec<Block> {
    let entry = |(slot, kind): (usize, &Slot)| match *kind {
        Slot::Covariance(a, b) if !tables.iter().all(|table| table.is_zero(slot)) => {
            Some((slot, a, b))
        }
        _ => None,
    };
    let entries: Vec<_> = slots.iter().enumerate().filter_map(entry).collect();
    let mut block_of: Vec<usize> = (0..nodes).collect();
    for &(_, a, b) in &entries {
        let (kept, merged) = (block_of[a], block_of[b]);
        block_of.iter_mut().filter(|block| **block == merged).for_each(|block| *block = kept);
    }
    let block = |name: usize| {
        let nodes: Vec<usize> = (0..nodes).filter(|&node| block_of[node] == name).collect();
        let place = |node| nodes.iter().position(|&own| own == node);
        let own = entries.iter().filter_map(|&(slot, a, b)| Some((slot, place(a)?, place(b)?)));
        let entries: Vec<_> = own.collect();
        (!entries.is_empty()).then_some(Block { nodes, entries })
    };
    (0..nodes).filter_map(block).collect()
}
