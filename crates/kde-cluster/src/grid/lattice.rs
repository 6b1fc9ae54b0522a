//! The sparse grid: blocks of nodes that grow outward from seeds while the terrain is high.
//!
//! Two nodes are neighbours if they are corners of one cell, so a diagonal joins as an edge does.

use std::collections::HashMap;

use kde_core::nalgebra::Vector3;

use super::{Position, Spot, Terrain};
use crate::{Clustering, Error, Result};

/// A move to a neighbour: -1, 0 or 1 along each axis.
pub(crate) type Offset = Vector3<i64>;

/// The nodes in a block: 64, 8^2 or 4^3.
const BLOCK: usize = 64;
const SIDES: [i64; 3] = [64, 8, 4];
const ABSENT: u32 = u32::MAX;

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
pub(crate) struct Lattice {
    side: i64,
    /// The offsets that this dimension has, without 0.
    offsets: Vec<Offset>,
    /// The coordinates of each node within a block.
    places: [Vector3<i64>; BLOCK],
    /// For each place and the slot of a move: the slot of the block reached, and the place in it.
    moves: Vec<[(u8, u8); 27]>,
    blocks: Vec<Block>,
    block_at: HashMap<Vector3<i64>, u32>,
    heights: Vec<f64>,
    /// The few nodes that are not at their own coordinates.
    moved: HashMap<usize, Position>,
}

impl Lattice {
    pub(crate) fn new(dimension: usize) -> Self {
        let side = SIDES[dimension - 1];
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
            offsets: all_offsets.into_iter().filter(is_used).collect(),
            moves: places.iter().map(moves_from).collect(),
            places,
            blocks: Vec::new(),
            block_at: HashMap::new(),
            heights: Vec::new(),
            moved: HashMap::new(),
        }
    }

    /// Adds the nodes nearest to the seeds, then the neighbours of each node that `spreads`, until
    /// no more are missing. The test gets the node's position and height.
    pub(crate) fn flood(
        &mut self,
        terrain: &Terrain,
        seeds: impl IntoIterator<Item = Position>,
        spreads: impl Fn(Position, f64) -> bool,
    ) -> Result<()> {
        for seed in seeds {
            self.add_block(self.locate(seed).0)?;
        }
        let mut visited = 0;
        while visited < self.blocks.len() * BLOCK {
            let end = self.blocks.len() * BLOCK;
            let fresh = terrain.heights((self.heights.len()..end).map(|node| self.site(node)))?;
            self.heights.extend(fresh);
            for node in visited..end {
                if spreads(self.site(node), self.heights[node]) {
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
                self.add_block(split(self.coordinates(node) + offset, self.side).0)?;
            }
        }
        Ok(())
    }

    fn add_block(&mut self, key: Vector3<i64>) -> Result<()> {
        if self.block_at.contains_key(&key) {
            return Ok(());
        }
        if self.blocks.len() * BLOCK >= Clustering::MAX_NODES {
            return Err(Error::RegionTooLarge);
        }
        let number = self.blocks.len() as u32;
        let mut around = [ABSENT; 27];
        around[slot(Offset::zeros())] = number;
        for &offset in &self.offsets {
            if let Some(&other) = self.block_at.get(&(key + offset)) {
                around[slot(offset)] = other;
                self.blocks[other as usize].around[slot(-offset)] = number;
            }
        }
        self.blocks.push(Block { key, around });
        self.block_at.insert(key, number);
        Ok(())
    }

    pub(crate) fn heights(&self) -> &[f64] {
        &self.heights
    }

    pub(crate) fn offsets(&self) -> &[Offset] {
        &self.offsets
    }

    pub(crate) fn neighbour(&self, node: usize, offset: Offset) -> Option<usize> {
        let (towards, place) = self.moves[node % BLOCK][slot(offset)];
        let block = self.blocks[node / BLOCK].around[usize::from(towards)];
        (block != ABSENT).then(|| block as usize * BLOCK + usize::from(place))
    }

    pub(crate) fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> {
        self.offsets.iter().filter_map(move |&offset| self.neighbour(node, offset))
    }

    fn coordinates(&self, node: usize) -> Vector3<i64> {
        self.blocks[node / BLOCK].key * self.side + self.places[node % BLOCK]
    }

    /// The node's own place in the grid.
    pub(crate) fn site(&self, node: usize) -> Position {
        self.coordinates(node).cast()
    }

    /// Where the node's height was taken: at its site, unless it has [moved](Self::move_node).
    pub(crate) fn position(&self, node: usize) -> Position {
        self.moved.get(&node).copied().unwrap_or_else(|| self.site(node))
    }

    /// The block and the place of the site nearest to a position.
    fn locate(&self, position: Position) -> (Vector3<i64>, usize) {
        /// Leaves room to add offsets to a coordinate.
        const LIMIT: f64 = (i64::MAX / 2) as f64;

        split(position.map(|x| x.round().clamp(-LIMIT, LIMIT) as i64), self.side)
    }

    fn nearest(&self, position: Position) -> Option<usize> {
        let (key, place) = self.locate(position);
        self.block_at.get(&key).map(|&block| block as usize * BLOCK + place)
    }

    /// The highest corner of the cell that holds a position, if the grid reaches it.
    pub(crate) fn highest_corner(&self, position: Position) -> Option<usize> {
        let nearest = self.nearest(position)?;
        let side = (position - self.site(nearest)).map(|x| if x < 0.0 { -1 } else { 1 });
        let is_corner = |offset: &&Offset| offset.component_mul(&side).min() >= 0;
        let others = self.offsets.iter().filter(is_corner);
        let corners = others.filter_map(|&offset| self.neighbour(nearest, offset)).chain([nearest]);
        corners.max_by(|&a, &b| self.heights[a].total_cmp(&self.heights[b]))
    }

    /// Moves the nearest node onto a spot, which is at most half a step away along each axis.
    pub(super) fn move_node(&mut self, spot: Spot) {
        if let Some(node) = self.nearest(spot.position) {
            self.heights[node] = spot.height;
            self.moved.insert(node, spot.position);
        }
    }
}

/// A node's coordinates as the key of its block and its place there.
fn split(coordinates: Vector3<i64>, side: i64) -> (Vector3<i64>, usize) {
    let place = coordinates.map(|x| x.rem_euclid(side)).dot(&Vector3::new(1, side, side * side));
    (coordinates.map(|x| x.div_euclid(side)), place as usize)
}
