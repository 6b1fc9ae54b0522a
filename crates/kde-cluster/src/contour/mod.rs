//! The outlines of the clusters.

mod cores;
mod march;
mod refine;
mod region;
mod segments;

pub(crate) use cores::Cores;
pub use region::Region;

use crate::Result;
use crate::grid::Position;

/// The outline of one cluster, or of one of the pieces into which the ends of a period cut it.
///
/// After a cut at a level or a mass, it bounds the cluster. After a cut that keeps peaks, it is the
/// lowest contour that holds this cluster's peak and no other's: points outside it that climb to
/// the peak have the label too.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contour {
    /// The cluster's number.
    pub cluster: usize,
    /// The density along the outline.
    pub level: f64,
    /// The shape, in the data's units.
    pub outline: Outline,
}

/// A connected region. Its vertices are found on the estimate itself, to 1e-6 of a grid step.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// In one dimension.
    Interval {
        /// The lower end.
        start: f64,
        /// The upper end.
        end: f64,
    },
    /// In two dimensions. Each ring's last vertex repeats its first, and a smooth curve is within
    /// about 0.002 of a side's length of that side.
    Polygon {
        /// The outer ring, anticlockwise.
        exterior: Vec<[f64; 2]>,
        /// The inner rings, clockwise.
        holes: Vec<Vec<[f64; 2]>>,
    },
}

/// One piece of a core's boundary: in one dimension both its ends, and in two a ring, not closed,
/// with the core on its left.
struct Border {
    cluster: usize,
    /// Whether it is a hole in the last border that is not.
    is_hole: bool,
    /// The height along it.
    level: f64,
    vertices: Vec<Position>,
}

/// The grid has one or two dimensions. `log_peak` is the log density at height 0.
pub(crate) fn trace(cores: &Cores, log_peak: f64) -> Result<Vec<Contour>> {
    let density = &cores.grid.density;
    let contour = |border: &Border, outline| Contour {
        cluster: border.cluster,
        level: (log_peak + border.level).exp(),
        outline,
    };
    if density.dimension() == 1 {
        let interval = |border: &Border| {
            let [start, end] = [0, 1].map(|end| density.frame.coordinate(&border.vertices[end], 0));
            contour(border, Outline::Interval { start, end })
        };
        return Ok(march::intervals(cores)?.iter().map(interval).collect());
    }
    let mut rings = march::rings(cores)?;
    refine::round_off(density, &mut rings)?;
    let closed = |ring: &Border| {
        let vertices = ring.vertices.iter().chain(ring.vertices.first());
        vertices.map(|at| [0, 1].map(|column| density.frame.coordinate(at, column))).collect()
    };
    let polygon = |rings: &[Border]| {
        let holes = rings[1..].iter().map(closed).collect();
        contour(&rings[0], Outline::Polygon { exterior: closed(&rings[0]), holes })
    };
    Ok(rings.chunk_by(|_, next| next.is_hole).map(polygon).collect())
}
