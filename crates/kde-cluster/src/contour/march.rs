//! The boundary of each core, as the grid edges that lead out of it.

use std::collections::HashSet;

use super::Border;
use super::refine::{Bracket, crossings};
use crate::Result;
use crate::cut::Regions;
use crate::grid::Offset;

const EAST: Offset = Offset::new(1, 0, 0);

/// An edge from a node in a core to one outside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Exit {
    node: usize,
    outward: Offset,
}

/// The ends of each cluster, in the clusters' order.
pub(super) fn intervals(regions: &Regions) -> Result<Vec<Border>> {
    let mut ends = vec![Vec::new(); regions.partition.cluster_count()];
    for (cluster, exit) in exits(regions, -EAST).chain(exits(regions, EAST)) {
        ends[cluster].push(exit);
    }
    locate(regions, ends.into_iter().enumerate().collect())
}

/// The rings of each cluster, in the clusters' order, each exterior before its holes.
pub(super) fn rings(regions: &Regions) -> Result<Vec<Border>> {
    // Every ring has an exit to the east, and a cluster's furthest one is on its exterior.
    let mut starts: Vec<(usize, Exit)> = exits(regions, EAST).collect();
    let east = |exit: &Exit| regions.lattice.site(exit.node).x;
    starts.sort_by(|a, b| a.0.cmp(&b.0).then(east(&b.1).total_cmp(&east(&a.1))));

    let mut seen = HashSet::new();
    let mut rings = Vec::new();
    for (cluster, mut exit) in starts {
        let mut ring = Vec::new();
        while seen.insert(exit) {
            ring.push(exit);
            exit = next(regions, exit);
        }
        if !ring.is_empty() {
            rings.push((cluster, ring));
        }
    }
    locate(regions, rings)
}

fn core_neighbour(regions: &Regions, node: usize, offset: Offset) -> Option<usize> {
    regions.lattice.neighbour(node, offset).filter(|&other| regions.core(other).is_some())
}

fn exits(regions: &Regions, outward: Offset) -> impl Iterator<Item = (usize, Exit)> {
    let cores = regions.cores();
    cores
        .filter(move |&(node, _)| core_neighbour(regions, node, outward).is_none())
        .map(move |(node, cluster)| (cluster, Exit { node, outward }))
}

/// One step of marching squares, with the core on the left. The diagonal is tried first, so a
/// saddle cell joins its two high corners, as the merge tree does.
fn next(regions: &Regions, Exit { node, outward }: Exit) -> Exit {
    let ahead = Offset::new(-outward.y, outward.x, 0);
    if let Some(node) = core_neighbour(regions, node, ahead + outward) {
        Exit { node, outward: -ahead }
    } else if let Some(node) = core_neighbour(regions, node, ahead) {
        Exit { node, outward }
    } else {
        Exit { node, outward: ahead }
    }
}

/// Puts a vertex on each exit, where the terrain crosses the level of the cluster's core.
fn locate(regions: &Regions, paths: Vec<(usize, Vec<Exit>)>) -> Result<Vec<Border>> {
    let Regions { terrain, lattice, partition, .. } = regions;
    let brackets = paths.iter().flat_map(|(cluster, exits)| {
        exits.iter().map(|exit| Bracket {
            inside: lattice.position(exit.node),
            outside: lattice.site(exit.node) + exit.outward.cast(),
            level: partition.core_level(*cluster),
        })
    });
    let mut vertices = crossings(terrain, brackets.collect())?.into_iter();
    let border = |(cluster, exits): (usize, Vec<Exit>)| Border {
        cluster,
        level: partition.core_level(cluster),
        vertices: vertices.by_ref().take(exits.len()).collect(),
    };
    Ok(paths.into_iter().map(border).collect())
}
