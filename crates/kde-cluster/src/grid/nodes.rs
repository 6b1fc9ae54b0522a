//! The nodes of the sparse grid, in blocks that grow outward from seeds while the density is high.
//!
//! Two nodes are neighbours if they are corners of one cell, so a diagonal joins as an edge does.

use kde_core::nalgebra::Vector3;
use rustc_hash::FxHashMap;

use super::{GridDensity, Position, Spot};
use crate::{Clustering, Error, Result};

/// A move to a neighbour: -1, 0 or 1 along each axis.
pub(crate) type Offset = Vector3<i64>;

/// The whole-number coordinates of a node.
pub(crate) type Site = Vector3<i64>;

/// The nodes in a block: 64, 8^2 or 4^3.
const BLOCK: usize = 64;
const ABSENT: u32 = u32::MAX;

/// The largest coordinate of a site. It leaves room to add offsets.
const LIMIT: i64 = i64::MAX / 2;

/// Numbers the 27 offsets. Opposite ones add up to 26.
fn slot(offset: Offset) -> usize {
    (13 + offset.dot(&Offset::new(1, 3, 9))) as usize
}

struct Block {
    /// The coordinates of its first node, over the side of a block.
    key: Vector3<i64>,
    /// The block in each [`slot`].
    around: [u32; 27],
}

/// Nodes are numbered block by block.
pub(crate) struct Nodes {
    side: i64,
    /// For each axis, the blocks in its period.
    periods: [Option<i64>; 3],
    /// The offsets that this dimension has, without 0.
    offsets: Vec<Offset>,
    /// The coordinates of each node within a block.
    places: [Vector3<i64>; BLOCK],
    /// For each place and the slot of a move: the slot of the block reached, and the place in it.
    moves: Vec<[(u8, u8); 27]>,
    blocks: Vec<Block>,
    block_at: FxHashMap<[i64; 3], u32>,
    heights: Vec<f64>,
    /// The displacements of the few nodes that were moved from their sites onto a mode.
    shifts: FxHashMap<usize, Position>,
}

impl Nodes {
    /// The nodes along a block.
    pub(super) fn side(dimension: usize) -> i64 {
        1 << (BLOCK.ilog2() as usize / dimension)
    }

    /// Each period is a multiple of the [side](Self::side).
    pub(super) fn new(dimension: usize, periods: [Option<i64>; 3]) -> Self {
        let side = Self::side(dimension);
        let digits = |number: i64, base: i64| {
            Vector3::new(number % base, number / base % base, number / base / base)
        };
        let all_offsets = std::array::from_fn(|slot| digits(slot as i64, 3).add_scalar(-1));
        let places = std::array::from_fn(|place| digits(place as i64, side));
        let moves_from = |place: &Vector3<i64>| {
            all_offsets.map(|offset| {
                let (key, place) = split(place + offset, side);
                (slot(key) as u8, place as u8)
            })
        };
        let is_used = |offset: &Offset| {
            *offset != Offset::zeros() && offset.iter().skip(dimension).all(|&step| step == 0)
        };
        Self {
            side,
            periods: periods.map(|period| Some(period? / side)),
            offsets: all_offsets.into_iter().filter(is_used).collect(),
            moves: places.iter().map(moves_from).collect(),
            places,
            blocks: Vec::new(),
            block_at: FxHashMap::default(),
            heights: Vec::new(),
            shifts: FxHashMap::default(),
        }
    }

    /// Adds the nodes nearest to the seeds, then the neighbours of each node that `spreads`, until
    /// no more are missing. The test gets the node's position and height.
    pub(super) fn flood(
        &mut self,
        density: &GridDensity,
        seeds: impl IntoIterator<Item = Position>,
        spreads: impl Fn(Position, f64) -> bool,
    ) -> Result<()> {
        for seed in seeds {
            self.add_block(split(nearest_site(seed), self.side).0)?;
        }
        let mut visited = 0;
        while visited < self.blocks.len() * BLOCK {
            let end = self.blocks.len() * BLOCK;
            let fresh =
                density.heights((self.heights.len()..end).map(|node| self.site(node).cast()))?;
            self.heights.extend(fresh);
            for node in visited..end {
                if spreads(self.site(node).cast(), self.heights[node]) {
                    self.surround(node)?;
                }
            }
            visited = end;
        }
        Ok(())
    }

    fn surround(&mut self, node: usize) -> Result<()> {
        for index in 0..self.offsets.len() {
            let offset = self.offsets[index];
            if self.neighbour(node, offset).is_none() {
                self.add_block(split(self.site(node) + offset, self.side).0)?;
            }
        }
        Ok(())
    }

    fn add_block(&mut self, key: Vector3<i64>) -> Result<()> {
        let key = self.wrap(key);
        if self.block(key).is_some() {
            return Ok(());
        }
        if self.blocks.len() * BLOCK >= Clustering::MAX_NODES {
            return Err(Error::RegionTooLarge);
        }
        let number = self.blocks.len() as u32;
        self.blocks.push(Block { key, around: [ABSENT; 27] });
        self.block_at.insert(key.into(), number);
        for &offset in self.offsets.iter().chain([&Offset::zeros()]) {
            if let Some(other) = self.block(key + offset) {
                self.blocks[number as usize].around[slot(offset)] = other;
                self.blocks[other as usize].around[slot(-offset)] = number;
            }
        }
        Ok(())
    }

    fn wrap(&self, key: Vector3<i64>) -> Vector3<i64> {
        Vector3::from_fn(|axis, _| {
            self.periods[axis].map_or(key[axis], |period| key[axis].rem_euclid(period))
        })
    }

    fn block(&self, key: Vector3<i64>) -> Option<u32> {
        self.block_at.get(&<[i64; 3]>::from(self.wrap(key))).copied()
    }

    pub(crate) fn heights(&self) -> &[f64] {
        &self.heights
    }

    pub(super) fn offsets(&self) -> &[Offset] {
        &self.offsets
    }

    fn neighbour(&self, node: usize, offset: Offset) -> Option<usize> {
        let (towards, place) = self.moves[node % BLOCK][slot(offset)];
        let block = self.blocks[node / BLOCK].around[usize::from(towards)];
        (block != ABSENT).then(|| block as usize * BLOCK + usize::from(place))
    }

    pub(super) fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> {
        self.offsets.iter().filter_map(move |&offset| self.neighbour(node, offset))
    }

    pub(crate) fn site(&self, node: usize) -> Site {
        self.blocks[node / BLOCK].key * self.side + self.places[node % BLOCK]
    }

    pub(crate) fn node_at(&self, site: Site) -> Option<usize> {
        let (key, place) = split(site, self.side);
        self.block(key).map(|block| block as usize * BLOCK + place)
    }

    /// From a node's site to where its height was taken: 0, unless it was [raised](Self::raise).
    pub(crate) fn shift(&self, node: usize) -> Position {
        self.shifts.get(&node).copied().unwrap_or_default()
    }

    /// The highest corner of the cell that holds a position, if the grid reaches it.
    pub(super) fn highest_corner(&self, position: Position) -> Option<usize> {
        let site = nearest_site(position);
        let nearest = self.node_at(site)?;
        let towards = (position - site.cast()).map(|x| if x < 0.0 { -1 } else { 1 });
        // A node has 3^d - 1 neighbours, and a cell 2^d corners.
        let corners = (1..1 << (self.offsets.len() + 1).ilog(3)).filter_map(|axes: i64| {
            self.neighbour(nearest, Offset::from_fn(|axis, _| towards[axis] * ((axes >> axis) & 1)))
        });
        Some(corners.fold(nearest, |a, b| if self.heights[b] > self.heights[a] { b } else { a }))
    }

    /// Moves the nearest node onto a spot, if that is higher.
    pub(super) fn raise(&mut self, spot: Spot) {
        let site = nearest_site(spot.position);
        if let Some(node) = self.node_at(site).filter(|&node| self.heights[node] < spot.height) {
            self.heights[node] = spot.height;
            self.shifts.insert(node, spot.position - site.cast());
        }
    }
}

/// For the saved form.
#[cfg(feature = "serde")]
impl Nodes {
    /// `None` unless the blocks are distinct, lie in the density's space and have one height for
    /// each node.
    pub(crate) fn from_parts(
        density: &GridDensity,
        keys: impl Iterator<Item = Vector3<i64>>,
        heights: Vec<f64>,
        shifts: FxHashMap<usize, Position>,
    ) -> Option<Self> {
        let mut nodes = Self::new(density.dimension(), density.periods());
        for key in keys {
            let (used, spare) = key.as_slice().split_at(density.dimension());
            let limit = (LIMIT / nodes.side).unsigned_abs() + 2;
            let is_possible =
                used.iter().all(|x| x.unsigned_abs() <= limit) && spare.iter().all(|&x| x == 0);
            (is_possible && nodes.block(key).is_none()).then(|| nodes.add_block(key))?.ok()?;
        }
        let is_whole = nodes.blocks.len() * BLOCK == heights.len();
        is_whole.then_some(Self { heights, shifts, ..nodes })
    }

    /// Where each block is, in the order of their nodes.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Vector3<i64>> {
        self.blocks.iter().map(|block| block.key)
    }
}

fn nearest_site(position: Position) -> Site {
    position.map(|x| ((x + 0.5f64.copysign(x)) as i64).clamp(-LIMIT, LIMIT))
}

/// A site as the key of its block and its place there. The side is a power of two.
fn split(site: Site, side: i64) -> (Vector3<i64>, usize) {
    let place = site.map(|x| x & (side - 1)).dot(&Vector3::new(1, side, side * side));
    (site.map(|x| x >> side.trailing_zeros()), place as usize)
}
