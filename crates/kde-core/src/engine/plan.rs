//! The choice of an engine.

use std::fmt;

use super::Model;

/// An algorithm for the kernel sum. All keep the same error bound and differ only in speed.
///
/// [`Kde::plan`](crate::Kde::plan) tells which one a call would use, and
/// [`KdeBuilder::engine`](crate::KdeBuilder::engine) forces one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Every query against every row, in vector registers. It needs no index.
    Tile,
    /// A kd-tree of tiles, which skips the rows that cannot matter.
    Tree,
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Tile => "tile",
            Self::Tree => "tree",
        })
    }
}

pub(super) fn choose(model: &Model, _queries: usize) -> Engine {
    /// Up to this many rows a tree has too few leaves to skip any.
    const FEW_ROWS: usize = 256;
    if model.sample.len() <= FEW_ROWS { Engine::Tile } else { Engine::Tree }
}
